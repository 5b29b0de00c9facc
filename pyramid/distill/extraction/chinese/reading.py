"""Chinese sentences to candidates. Commas separate the clauses, and a clause often borrows its subject."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pyramid.distill.extraction.candidates import LIKELY, SURE, UNLIKELY, Candidate, Form, display_name
from pyramid.distill.extraction.chinese.dates import WHEN
from pyramid.distill.extraction.english.tidy import EMOJI
from pyramid.distill.extraction.wordlists import CHINESE

_TIME = rf"(?:{CHINESE.any_of('times')}|{re.sub(r'[?]P<[a-z_]+>', '?:', WHEN.pattern)})"
_ADVERB = CHINESE.any_of("adverbs")
_RELATION = rf"(?:[大小前]?{CHINESE.any_of('relations')})"
_PIECE = re.compile(r"(?:《[^》]*》|“[^”]*”|（[^）]*）|\d,\d|[^，,])+")
_FILLER = re.compile(rf"(?:[\s：:～~]|{CHINESE.any_of('filler', 'announcements')})*")
_TIMES = re.compile(rf"{_TIME}{{0,3}}", re.VERBOSE)
_PREDICATE = re.compile(
    rf"(?:{_TIME}|{_ADVERB}){{0,5}}(?:{CHINESE.any_of('predicates')}|\w{{1,3}}岁)", re.VERBOSE
)
_RELATIVE = re.compile(rf"(?:我们?家?的?)?(?P<relation>{_RELATION})(?!们|节|圈|关系)")
_NAMED = re.compile(
    rf"(?P<name>[^\W的也还都就很最不今去每是在有和跟叫]{{2,3}}?)(?={_ADVERB}|是|在|住|喜欢|今年|对|有)"
)
_CONTINUES = re.compile(CHINESE.any_of("continuations"))
_OPENING = re.compile(
    rf"{_TIME}+$|.*(?:的时候|[以之]后|[以之]前|时)$|(?:除了|自从|为了|每当|由于|因为|虽然)", re.VERBOSE
)
_SUPPOSING = re.compile(CHINESE.any_of("supposing") + "|的话(?:，|$)")
_ASKS = re.compile(CHINESE.any_of("questions") + r"|[？?]|^(?:请?帮|请?推荐|给我|麻烦)")
_POINTER = re.compile(
    CHINESE.any_of("pointers") + r"(?!周|月|星期|礼拜|项目|仓库)|(?<![其吉])[他她]|^[这那](?![个周])"
)
_STANDING = re.compile(CHINESE.any_of("standing"))
_ORDER = re.compile(
    rf"你?(?:{CHINESE.any_of('standing')}(?!，?(?:我(?!问|说|让|发)|有机会|再))|{CHINESE.any_of('orders')})"
)
_LINK = re.compile(rf"(?P<subject>.{{2,30}}?)\s*{CHINESE.any_of('links')}")
_CORRECTION = re.compile(
    r"(?:(?:不好意思|抱歉|对不起|不对|说错了|我说错了|更正一下|哦)[，,：]?)+(?P<change>是?[^，我]{1,10}，不是[^，。]{1,10})[。！]?"
)
_ANCHOR = re.compile(r"[A-Za-z\d《]|首都|位于|出生|成立|作者|总部|周[一二三四五六日]")
_EVALUATIVE = re.compile(CHINESE.any_of("evaluative"))
_WORK = re.compile(CHINESE.any_of("work_words") + "|[A-Za-z]")
_OWN_SIDE = re.compile(rf"我的.{{0,4}}?{CHINESE.any_of('attributes')}")
_TITLE = re.compile(r"《[^》]*》|“[^”]*”")


def tidy(text: str) -> str:
    text = EMOJI.sub("", text).strip().replace("其实", "")
    return re.sub(r"(?:[\s。！!.；;…～~，,啊呀啦哦呢嘛哟]|哈哈+|(?<![酒网])吧)+$", "", text)


def subject_of(text: str, speaker: str) -> tuple[Form, str] | None:
    """The form and subject of a clause that names its subject."""
    text = text[_skip(_TIMES, text) :]
    owner = display_name(speaker, chinese=True)
    if relative := _RELATIVE.match(text):
        named = _NAMED.match(text, relative.end())
        is_name = (
            named and not _PREDICATE.match(text, relative.end()) and not WHEN.match(text, relative.end())
        )
        return Form.CIRCLE, named["name"] if named and is_name else f"{owner}的{relative['relation']}"
    if re.match("我们|咱们", text) and _WORK.search(text):
        return Form.TEAM, "团队"
    if text.startswith("我的") and not _OWN_SIDE.match(text) and (link := _LINK.match(text, 2)):
        return Form.CIRCLE, f"{owner}的{link['subject']}"
    if "我" in _TITLE.sub("", text).replace("自我", ""):
        return Form.SELF, speaker
    link = _LINK.match(text)
    return (Form.WORLD, link["subject"]) if link else None


def lacks_subject(text: str) -> bool:
    return _PREDICATE.match(text) is not None


def is_order(text: str) -> bool:
    return _ORDER.match(text) is not None


@dataclass
class Reader:
    """Reads one message's sentences in order, remembering who was last spoken of."""

    speaker: str
    listener: str | None
    # Whether the message is a single sentence, or a list of them: then a plain fact is its whole point.
    terse: bool
    person: str | None = None

    def read(self, offset: int, sentence: str) -> list[Candidate]:
        if fix := _CORRECTION.fullmatch(sentence):
            text, end = f"更正：{fix['change']}。", offset + len(sentence)
            return [Candidate(offset, end, fix["change"], text, self.speaker, Form.CORRECTION, SURE)]
        found = []
        # Who a clause without a subject is about; None after a subject that can't be lent.
        topic: str | None = "我"
        for start, end in _clauses(sentence):
            text = tidy(sentence[start:end])
            if _SUPPOSING.search(text) and not is_order(text):
                break
            text, topic = self._with_subject(text, topic)
            if not _ASKS.search(_TITLE.sub("", text)) and (
                candidate := self.candidate(text, offset + start, offset + end, plain="！" not in sentence)
            ):
                found.append(candidate)
        return found

    def _with_subject(self, text: str, topic: str | None) -> tuple[str, str | None]:
        text = re.sub("^(?:作为|身为)(?=一)", "我是", text)
        if self.person:
            text = re.sub("^[他她](?!们)", self.person, text)
        skipped = _skip(_TIMES, text)
        time, rest = text[:skipped], text[skipped:]
        if mentioned := re.search(f"(?:我的?|[个只条位]){_RELATION}", text):
            self.person = "我的" + mentioned[0].lstrip("我的个只条位")
        if relative := _RELATIVE.match(rest):
            self.person = f"我的{relative['relation']}"
            return self.person + time + rest[
                relative.end() :
            ] if not time else f"{time}{self.person}{rest[relative.end() :]}", self.person
        if is_order(text):
            return text, None
        if re.match("我(?![们的家])", rest):
            return f"我{time}{rest[1:]}", "我"
        if topic and lacks_subject(text):
            return topic + text, topic
        if rest.startswith(("我们", "我")):
            return text, "我们" if rest.startswith("我们") else "我"
        link = _LINK.match(rest)
        return text, None if link or "你" in text or _POINTER.search(text) else topic

    def candidate(self, text: str, start: int, end: int, *, plain: bool = True) -> Candidate | None:
        name, bare = display_name(self.speaker, chinese=True), _TITLE.sub("《》", text)
        if len(text) < 3:
            return None
        if called := re.fullmatch(
            r"(?:以后|请|你|可以|就)*(?:叫我|称呼我)(\w{1,8}?)(?:就好|就行|好了)?了?", text
        ):
            return Candidate(
                start, end, text, f"{name}希望被称为{called[1]}。", self.speaker, Form.SELF, SURE
            )
        if is_order(text):
            lean = UNLIKELY if self.listener else LIKELY if _STANDING.search(text) else UNLIKELY / 2
            worded = in_third_person(text.replace("请你", "请"), name)
            return Candidate(start, end, text, worded, self.speaker, Form.ORDER, lean)
        pointer = _POINTER.search(bare)
        if re.search("[你您]", bare) or (
            pointer and not (pointer[0] in "他她" and re.search(_RELATION, bare[: pointer.start()]))
        ):
            return None
        about = subject_of(text, self.speaker)
        if about is None:
            return None
        form, subject = about
        lean = 0.0
        if form is Form.WORLD:
            factual = plain and _ANCHOR.search(text) and not _EVALUATIVE.search(text)
            lean = (2 * LIKELY if self.terse else LIKELY / 2) if factual else 0.0 if self.terse else UNLIKELY
        return Candidate(
            start,
            end,
            text,
            in_third_person(text, "团队" if form is Form.TEAM else name),
            subject,
            form,
            lean,
        )


def _clauses(sentence: str) -> Iterator[tuple[int, int]]:
    """Spans of clauses, each with the pieces that only set its scene or complete it."""
    span: tuple[int, int] | None = None
    waits = False
    for piece in _PIECE.finditer(sentence):
        start = piece.start() + _skip(_FILLER, piece[0])
        text = tidy(sentence[start : piece.end()])
        if not text:
            continue
        completes = (
            _CONTINUES.match(text)
            and not _ASKS.search(text)
            and not _POINTER.search(text)
            and "你" not in text
        )
        if span and (waits or completes):
            span = (span[0], piece.end())
        else:
            if span:
                yield span
            span = (start, piece.end())
        waits = bool(_OPENING.match(text) or _STANDING.fullmatch(text)) and not completes
    if span:
        yield span


def _skip(pattern: re.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return match.end() if match else 0


def in_third_person(text: str, name: str) -> str:
    named = False

    def rename(match: re.Match[str]) -> str:
        nonlocal named
        if _TITLE.fullmatch(match[0]):
            return match[0]
        was_named, named = named, True
        if was_named and match[0] == "我的":
            return "自己的"
        return name + "的" * match[0].endswith("的")

    return re.sub(rf"{_TITLE.pattern}|(?<!自)(?:我们?|咱们)(?:团队)?的?", rename, text) + "。"
