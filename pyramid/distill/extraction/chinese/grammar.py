"""Enough Chinese grammar to cut a sentence into clauses, find their subjects and change their person."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pyramid.distill.extraction.candidates import Form, display_name
from pyramid.distill.extraction.chinese.dates import WHEN
from pyramid.distill.extraction.english.tidy import EMOJI
from pyramid.distill.extraction.wordlists import CHINESE

_TIME = rf"(?:{CHINESE.any_of('times')}|{re.sub(r'[?]P<[a-z_]+>', '?:', WHEN.pattern)})"
_ADVERB = CHINESE.any_of("adverbs")
RELATION = rf"(?:[大小前]?{CHINESE.any_of('relations')})"
TITLE = re.compile(r"《[^》]*》|“[^”]*”")
TIMES = re.compile(rf"{_TIME}{{0,3}}", re.VERBOSE)
RELATIVE = re.compile(rf"(?:我们?家?的?)?(?P<relation>{RELATION})(?!们|节|圈|关系|粮|砂)")
LINK = re.compile(rf"(?P<subject>.{{2,30}}?)\s*{CHINESE.any_of('links')}")
ASKS = re.compile(CHINESE.any_of("questions") + r"|[？?]|^(?:请?帮|请?推荐|给我|麻烦)")
POINTER = re.compile(
    CHINESE.any_of("pointers")
    + r"(?!周|月|星期|礼拜|项目|仓库)|(?<![其吉])[他她]|^[这那](?![个周]|几天|段时间)"
)
STANDING = re.compile(CHINESE.any_of("standing"))
PREDICATE = re.compile(
    rf"(?:{_TIME}|{_ADVERB}){{0,5}}(?P<verb>{CHINESE.any_of('predicates')}|\w{{1,3}}岁)", re.VERBOSE
)

_PIECE = re.compile(r"(?:《[^》]*》|“[^”]*”|（[^）]*）|\d,\d|[^，,])+")
_FILLER = re.compile(rf"(?:[\s：:～~]|{EMOJI.pattern}|{CHINESE.any_of('filler', 'announcements')})*")
_NAMED = re.compile(
    rf"(?P<name>[^\W的也还都就很最不今去每是在有和跟叫]{{2,3}}?)(?={_ADVERB}|是|在|住|喜欢|今年|对|有)"
)
_CONTINUES = re.compile(CHINESE.any_of("continuations") + "|如《")
_OPENING = re.compile(
    rf"{_TIME}+$|而?在[^，]{{2,12}}[》书片剧][中里]$|.*(?:的时候|[以之]后|[以之]前|(?<![小超准及按])时)$|(?:除了|自从|为了|每当|由于|因为)",
    re.VERBOSE,
)
_ORDER = re.compile(
    rf"你?(?:{STANDING.pattern}(?!，?(?:我(?!问|说|让|发)|有机会|再|都[有很是会能觉]|和你|跟你))|{CHINESE.any_of('orders')})"
)
_UNFINISHED = re.compile("^[^，,]*(?:的时候|后|之前)$")
_WORK = re.compile(CHINESE.any_of("work_words") + "|[A-Za-z]")
_OWN_SIDE = re.compile(rf"我的.{{0,4}}?{CHINESE.any_of('attributes')}")
# People often list with plain commas: 我喜欢跑步，游泳和骑车.
_LISTS = re.compile("喜欢|爱好|包括|比如|例如|擅长|去过|我[还也]?会")
_ITEM = re.compile(
    rf"(?!.*(?:[我你的了是很得让能]|{_ADVERB}))(?:\w{{2,3}}|[听看读弹打玩写做画]\w{{2,4}}|\w{{2,4}}(?:[、和及]\w{{2,5}})+)等?"
)


def tidy(text: str) -> str:
    text = EMOJI.sub("", text).strip()
    return re.sub(r"(?:[\s。！!.；;…～~，,啊呀啦哦呢嘛哟]|哈哈+|(?<![酒网])吧)+$", "", text)


def clauses(sentence: str) -> Iterator[tuple[int, int]]:
    """Spans of clauses, each with the pieces that only set its scene or complete it."""
    span: tuple[int, int] | None = None
    waits = False
    for piece in _PIECE.finditer(sentence):
        start = piece.start() + skip(_FILLER, piece[0])
        text = tidy(sentence[start : piece.end()])
        if not text:
            continue
        listed = span and _ITEM.fullmatch(text) and _LISTS.search(sentence, *span)
        completes = (_CONTINUES.match(text) or listed) and not (
            ASKS.search(text) or POINTER.search(text) or "你" in text
        )
        if span and (waits or completes):
            span = (span[0], piece.end())
        else:
            if span:
                yield span
            span = (start, piece.end())
        waits = bool(_OPENING.match(text) or STANDING.fullmatch(text)) and not completes
    if span and not (waits and _UNFINISHED.search(tidy(sentence[slice(*span)]))):
        yield span


def subject_of(text: str, speaker: str) -> tuple[Form, str] | None:
    """The form and subject of a clause that names its subject."""
    text = text[skip(TIMES, text) :]
    owner = display_name(speaker, chinese=True)
    if relative := RELATIVE.match(text):
        end = relative.end()
        named = None if PREDICATE.match(text, end) or WHEN.match(text, end) else _NAMED.match(text, end)
        is_name = named and (named["name"][0] in CHINESE["name_starts"] or named["name"].isascii())
        return Form.CIRCLE, named["name"] if named and is_name else f"{owner}的{relative['relation']}"
    if re.match("我们|咱们", text) and _WORK.search(text):
        return Form.TEAM, "团队"
    if text.startswith("我的") and not _OWN_SIDE.match(text) and (link := LINK.match(text, 2)):
        return Form.CIRCLE, f"{owner}的{link['subject']}"
    if "我" in TITLE.sub("", text).replace("自我", ""):
        return Form.SELF, speaker
    link = LINK.match(text)
    return (Form.WORLD, link["subject"]) if link else None


def lacks_subject(text: str) -> bool:
    return PREDICATE.match(text) is not None


def is_order(text: str) -> bool:
    return _ORDER.match(text) is not None


def skip(pattern: re.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return match.end() if match else 0


def in_third_person(text: str, name: str) -> str:
    """The first 我 becomes `name`, and later ones 自己 where that is clear."""
    named = False
    # 自己 points at the subject, so in 我的朋友对我很好 it would mean the friend.
    is_subject = re.match("我们?的", text[skip(TIMES, text) :]) is None

    def rename(match: re.Match[str]) -> str:
        nonlocal named
        if TITLE.fullmatch(match[0]):
            return match[0]
        was_named, named = named, True
        owns = match[0].endswith("的") or text.startswith(("公司", "家"), match.end())
        return ("自己" if was_named and is_subject else name) + "的" * owns

    return (
        re.sub(rf"{TITLE.pattern}|(?:(?<!自)|(?<=来自))(?:我们?|咱们)(?:团队|自己)?的?", rename, text) + "。"
    )
