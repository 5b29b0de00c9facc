"""Chinese sentences to candidates. Commas separate the clauses, and a clause often borrows its subject."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pyramid.distill.extraction.candidates import (
    LIKELY,
    SURE,
    UNLIKELY,
    Candidate,
    Form,
    Setting,
    display_name,
)
from pyramid.distill.extraction.chinese import grammar
from pyramid.distill.extraction.chinese.grammar import POINTER, RELATION, TITLE
from pyramid.distill.extraction.cues import is_milestone
from pyramid.distill.extraction.wordlists import CHINESE, alternatives

_SUPPOSING = re.compile(CHINESE.any_of("supposing") + "|的话(?:，|$)")
_CORRECTION = re.compile(
    r"(?:(?:不好意思|抱歉|对不起|不对|说错了|我说错了|更正一下|哦)[，,：]?)+"
    r"(?P<change>是?[^，我]{1,10}，不是[^，。]{1,10})[。！]?"
)
_CALLED = re.compile(r"(?:以后|请|你|也|可以|就)*(?:叫我|称呼我)(\w{1,8}?)(?:就好|就行|好了)?了?")
_NAMING = re.compile(rf"我[是叫](?P<name>{alternatives(CHINESE['name_starts'])}[^\W人生师员士的工民]{{1,2}})")
_ANCHOR = re.compile(r"[A-Za-z\d《]|首都|位于|出生|成立|作者|总部|周[一二三四五六日]")
_EVALUATIVE = re.compile(CHINESE.any_of("evaluative"))
_EXAMPLE = re.compile("^(?:比如说?|例如|像是?(?=我)|虽然|其实|就是(?=我))")
# After these verbs the next clause may be about their object: 我去了一座古城，有很多老房子.
_DESCRIBING = ("是", "有", "能", "对", "要", "开", "得了")
_OWNS = re.compile(rf"有[一两三四五几]?[个只条位].{{0,4}}{RELATION}|过敏|兴趣|是一?[名个位].{{1,6}}[师员生]$")
# The rest of a thought that began in an earlier clause.
_TAIL = re.compile("[也还更]?(?:并(?!发)|以(?:确保|便)|让|使得|从而|令我|需要我|讲述|讲的是|然后|再[用把加])")
_BURDEN = re.compile("^((?:最近|这段时间)(?:工作|学习|身体|睡眠))")
_SPECIFIC = re.compile(
    rf"(?:喜欢|爱|在[看读学练]|[看读学]会?了|感兴趣|名?叫做?).*(?:《|{CHINESE.any_of('pastimes')}.)"
)
# Hearsay, good intentions, and "a book" or "a problem" that is never named.
_VAGUE = re.compile(
    rf"听说过|想(?:[跟和].)?(?:谈|聊|问|分享)|喜欢让|^我[也还]?会(?:去|试着|尝试|考虑)|(?:一[本部场段些门个项件]|(?:新|重要|上|人生)的)"
    rf"{CHINESE.any_of('unnamed')}$|(?:后|的时候)$|沉浸|一家公司"
    rf"|^我(?!.*(?:每|常|喜欢|习惯|一般|工作|上班|住)).*(?:[去在到]|一[个家场座])[^《]{{0,4}}{CHINESE.any_of('outings')}[^《]{{0,5}}$"
)
_FORMERLY = re.compile("我(?:以前|之前|曾经|过去|小时候)")
_INTENDS = re.compile("我的?(?:[^，是]{0,4}计划是|计划|打算|准备)")
_STEP = re.compile("参加|去|学|买|看|考|做|吃|玩")
# A taste or a wish to travel, with nothing woolly in it.
_LASTING = re.compile(
    rf"(?!.*{CHINESE.any_of('abstract', 'conversational', 'outings')})"
    r"我.{0,5}(?:喜欢|想去(?!一))..|.*是我的生日|我.{0,4}学会了.."
    r"|我(?:最近|去年|上.{1,2})去了(?!一)\w{2,4}$"
)
_CHANGE = re.compile(
    rf"{CHINESE.any_of('changes')}|把.{{1,8}}[卖戒退扔换关停删].{{0,2}}了|[不换上升].{{1,8}}了$|脱单|(?:[改涨降调]|提高|减少|增加)[到成].+了$"
)
_LOST = re.compile("(?:去世|过世|[周天月年]走|离职|搬走|下线|解散|卖|戒|取消|还清)了$")
_TOLD = re.compile(
    "([^我]{2,10}?)(?:上周|昨天|上个月|已经|终于|以后|被)*(?:(?:(?<=[周天月])走|离职|搬走|下线|解散|卖|戒|取消|还清)了$|(?:[换改迁挪涨降调]|改签|提高|推迟|提前)[到成])"
)
_WOOLLY = re.compile(CHINESE.any_of("abstract", "conversational", "evaluative", "moods"))
_NARRATED = re.compile("了|今天|刚|一下|^我们?[想要先来再]")
# A step in a recipe, a thing praised but not named, or a phrase cut off before its noun.
_PASSING = re.compile(
    rf"{CHINESE.any_of('steps', 'passing')}"
    rf"|一[本部场首家个门道款](?:很|非常|特别)?(?:棒|好看|不错|有趣|好|新)的?.{{2,3}}$"
    r"|一个风景.{2}$|^我(?:今天|昨天)?又.{2,3}了$|满满的$|^我(?:现在|马上|待会儿?)就?要去|^我想我会"
    r"|^我.{0,4}想去旅[游行]$|(?:必须|得|要)(?:离开|走)了|一[部本场][^《]{0,6}的(?:电影|书|小说)$"
    r"|^(?:能够?|可以|希望|这?会?[让使令])"
)
_TITLED = re.compile("^我.*(?:[看读听]完?了|发现了|在[看读追]).*《[^》]+》$")
_NARRATES = re.compile("[了过]|喜欢|一[个家座部本款种]")
# With no subject at all, these are about the day or the situation: 今天是个好日子.
_IMPERSONAL = ("是", "有", "能", "会", "要")


@dataclass
class Reader:
    """Reads one message's sentences in order, remembering who was last spoken of."""

    setting: Setting
    person: str | None = None
    # Whether the sentence is one clause, which is then the whole point of saying it.
    alone: bool = False

    def read(self, offset: int, sentence: str) -> list[Candidate]:
        if fix := _CORRECTION.fullmatch(sentence):
            text, end = f"更正：{fix['change']}。", offset + len(sentence)
            return [Candidate(offset, end, fix["change"], text, self.setting.speaker, Form.CORRECTION, SURE)]
        found = []
        # Who a clause without a subject is about; None after a subject that can't be lent.
        topic: str | None = "我"
        before = ""
        spans = list(grammar.clauses(sentence))
        self.alone = sum(not grammar.ASKS.search(sentence, *span) for span in spans) == 1
        for start, end in spans:
            text = _EXAMPLE.sub("", grammar.tidy(sentence[start:end]))
            if _SUPPOSING.search(text) and not grammar.is_order(text):
                break
            if grammar.RELATIVE.fullmatch(text):
                # A form of address: 你好，朋友.
                continue
            text, topic = self._with_subject(text, topic if _may_borrow(text, before) else None)
            if sentence.startswith("其实", start):
                text = re.sub("^我(?![们的家])", "我其实", text)
            if re.search("(?<![其吉])[他她你]", text):
                # 我知道他喜欢旅游，喜欢美食: the rest is about him.
                topic = None
            before = text
            if not grammar.ASKS.search(TITLE.sub("", text)) and (
                candidate := self.candidate(text, offset + start, offset + end, "！" not in sentence)
            ):
                found.append(candidate)
        return found

    def _with_subject(self, text: str, topic: str | None) -> tuple[str, str | None]:
        """The clause with its subject in place, and the subject that the next clause may borrow."""
        # What weighs on someone is theirs unless they say otherwise: 最近工作压力很大.
        text = _BURDEN.sub(r"我\1", text) if topic == "我" else text
        text = re.sub("^(?:作为|身为)(?=一)", "我是", text)
        text = re.sub(r"今年(\d\d)了?$", r"今年\1岁", text)
        text = re.sub("^我希望你(?=回答|回复|以后|不要|别)", "", text)
        text = re.sub("^(?=(?:专业|爱好|职业|老家|生日)[是在])", "我的", text) if topic == "我" else text
        if self.person:
            text = re.sub("^[他她](?!们)", self.person, text)
        skipped = grammar.skip(grammar.TIMES, text)
        time, rest = text[:skipped], text[skipped:]
        if mentioned := re.search(f"(?:我的?|[个只条位]){RELATION}", text):
            self.person = "我的" + mentioned[0].lstrip("我的个只条位")
        if relative := grammar.RELATIVE.match(rest):
            self.person = f"我的{relative['relation']}"
            return time + self.person + rest[relative.end() :], self.person
        if grammar.is_order(text):
            return text, None
        if re.match("我(?![们的家])", rest):
            text = f"我{time}{rest[1:]}"
            # A past time or a plan covers the clauses that follow: 我以前住在北京，在银行工作.
            past = _FORMERLY.match(text)
            lent = past or _INTENDS.match(text)
            return text, lent[0] if lent else "我"
        if topic and grammar.lacks_subject(text):
            ends_plan = _INTENDS.match(topic) and not _STEP.match(text)
            topic = "我" if ends_plan or (time and _FORMERLY.match(topic)) else topic
            return topic + text, topic
        if rest.startswith("我"):
            return text, "我们" if rest.startswith("我们") else "我"
        return text, None if grammar.LINK.match(rest) or "你" in text or POINTER.search(text) else topic

    def candidate(self, text: str, start: int, end: int, plain: bool = True) -> Candidate | None:
        """`plain` is false for an exclamation."""
        speaker = self.setting.speaker
        name = display_name(speaker, chinese=True)
        if len(text) < 3 or re.fullmatch("我在.", text):
            return None
        if called := _CALLED.fullmatch(text):
            return Candidate(start, end, text, f"{name}希望被称为{called[1]}。", speaker, Form.SELF, SURE)
        if naming := _NAMING.fullmatch(text):
            if naming["name"] == speaker:
                return None
            return Candidate(
                start, end, f"我叫{naming['name']}", f"{name}叫{naming['name']}。", speaker, Form.SELF, SURE
            )
        if grammar.is_order(text):
            lean = self.setting.order_lean(standing=grammar.STANDING.search(text) is not None)
            worded = grammar.in_third_person(text.replace("请你", "请"), name)
            return Candidate(start, end, text, worded, speaker, Form.ORDER, lean)
        about = None if _dangles(text) else grammar.subject_of(text, speaker) or _changed_thing(text)
        if about is None or (
            about[0] is Form.WORLD and grammar.lacks_subject(text) and text[0] in "是还也就都又"
        ):
            return None
        form, subject = about
        lean = self._lean(text, form, plain)
        worded = grammar.in_third_person(
            text, "团队" if form is Form.TEAM and "公司" not in text[:6] else name
        )
        return Candidate(start, end, text, worded, subject, form, lean)

    def _lean(self, text: str, form: Form, plain: bool) -> float:
        if form is Form.WORLD and (_LOST.search(text) or (self.setting.terse and _TOLD.match(text))):
            return 2 * LIKELY
        if form is Form.WORLD and not _VAGUE.search(text):
            flat = plain and not _EVALUATIVE.search(text)
            return self.setting.world_lean(flat=flat, anchored=bool(_ANCHOR.search(text)))
        if _TITLED.search(text):
            return LIKELY
        if _VAGUE.search(text) or _PASSING.search(text):
            return 3 * UNLIKELY
        if is_milestone(text):
            return 4 * LIKELY
        if not _WOOLLY.search(text):
            if _CHANGE.search(text):
                return LIKELY
            if self.setting.terse and self.alone and text[0] == "我" and not _NARRATED.search(text):
                return LIKELY / 2
        return LIKELY / 2 * (bool(_SPECIFIC.search(text)) + bool(_LASTING.match(text)))


def _changed_thing(text: str) -> tuple[Form, str] | None:
    """The subject of news whose verb is not among the usual links: 比亚迪卖了."""
    told = _TOLD.match(text)
    return (Form.WORLD, told[1]) if told else None


def _may_borrow(text: str, before: str) -> bool:
    predicate = grammar.PREDICATE.match(text)
    if not predicate or _OWNS.search(text):
        return True
    if "我" not in before:
        return predicate["verb"] not in _IMPERSONAL
    return not (predicate["verb"] in _DESCRIBING and _NARRATES.search(before))


def _dangles(text: str) -> bool:
    """Whether the clause speaks of the listener, or of something that it doesn't name."""
    bare = TITLE.sub("《》", text)
    pointer = POINTER.search(bare)
    is_explained = pointer and pointer[0] in "他她" and re.search(RELATION, bare[: pointer.start()])
    return bool(re.search("[你您]", bare) or _TAIL.match(bare) or (pointer and not is_explained))
