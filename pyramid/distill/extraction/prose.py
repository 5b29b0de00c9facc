"""Finding the sentences that a speaker wrote in their own voice.

Everything else is blanked out rather than cut, so offsets into the result are offsets into the message.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from pyramid.distill.extraction.wordlists import CHINESE, ENGLISH
from pyramid.text.unicode import CJK

# People rarely type more than this (about 1,200 words). Of a longer message, only the short paragraph at
# either end is read: that is where someone's own words stand around what they pasted.
TYPED_CHARACTERS = 7_000
EDGE_CHARACTERS = 600
# A longer sentence makes no readable atom. The cap also bounds the work of every later pattern.
SENTENCE_CHARACTERS = 500
# A quotation this long is someone's speech; a shorter one is usually a title or a label.
QUOTED_WORDS = 9

_BLOCKS = re.compile(
    r"(```|~~~|\"\"\").*?(?:\1|\Z)|<([A-Za-z][\w-]{0,40})(?:\s[^<>\n]{0,200})?>.*?</\2>", re.DOTALL
)
_ASIDES = re.compile(
    r"(?<![\w\]])\[[^\[\]\n]{0,400}\](?!\()|【[^【】\n]{0,200}】|(?<!\S)\*[a-z][a-z ]{2,40}\*(?!\S)"
)
_FOREIGN_LINE = re.compile(
    r"""^(?:[ ]{0,3}(?:>|\$[ ]|\#|//|\||@@|[+-]{3}|</?\w|[{}])
    |(?:[ ]{4}|\t)(?![ \t]*(?:[-*•]|\d+[.)]|(?:I|My|We)\b))
    |[ \t]*(?:\[?\d{4}-\d\d-\d\d[T ]\d|\[?\d\d:\d\d:\d\d|\[?(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)\b
        |Traceback|File[ ]"|[\w.]*(?:Error|Exception):|(?:def|class|import|const|let|var|func|fn)
            [ ]\w+[ ]?[(=:.]
        |[\w.\[\]]+[ ]?[+:]?=[ ]?\S|(?:SELECT|INSERT|UPDATE)[ ])
    |.*(?:[{}]|\);)[ \t\r]*$).*""",
    re.MULTILINE | re.VERBOSE,
)
_TASK, _DOCUMENT = ENGLISH.any_of("text_tasks"), ENGLISH.any_of("documents")
_ASK = r"(?:^|(?<=[.!?,]\ ))(?:(?:please|now|just|and|(?:can|could|would)\ you|help\ me(?:\ to)?|pls)\ ){0,3}"
# After any of these, the rest of the message is material to work on, or a game.
_HANDOVER = re.compile(
    rf"""{_ASK}{_TASK}\b[^:\n]{{0,120}}(?::(?!//|\d)|\n)
    |{_ASK}{_TASK}\ (?:this|these|the\ following)\b[^.?!\n]{{0,80}}[.?!]
    |\b(?:this|these|following|here(?:'s|\ is|\ are)|below\ is|got|received|sent\ me)\b[^:.\n]{{0,40}}
        \b{_DOCUMENT}s?\b[^:\n]{{0,60}}(?::(?!//|\d)|[.?]?\n)
    |\b(?:wrote|writes|said|says|reads|replied|texted|posted|sent|asked|say)(?:\ (?:me|us|this|back)){{0,2}}:
    |^(?:from|subject|to|cc):\ |^dear\ [^\n]{{1,40}}[,:]\s|^-+\ ?(?:forwarded|original)\ message
    |^(?:hi|hello)\ [^\n.!?]{{1,30}},\r?\n(?=[\s\S]*^(?:best|regards|kind\ regards|sincerely|cheers)\b)
    |(?:^|(?<=[.!?,]\ ))(?:i\ want\ (?:you\ )?to\ |let's\ |please\ |now\ )?{ENGLISH.any_of("make_believe")}\b
    |{CHINESE.any_of("text_tasks")}[^：:\n。]{{0,30}}[：:\n]|(?:写道|说|如下|原文|邮件|短信)[：:]
    |{CHINESE.any_of("make_believe")}""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_LOOKS_BACK = re.compile(
    rf"\n\s*{_ASK}{_TASK}\b[^\n]{{0,30}}\b(?:above|this|that)\b[^\n]{{0,60}}\s*\Z"
    rf"|\n[^\n]{{0,10}}{CHINESE.any_of('text_tasks')}[^\n]{{0,6}}(?:上面|以上|上述)[^\n]{{0,30}}\s*\Z",
    re.IGNORECASE | re.MULTILINE,
)
_TRANSCRIPT_LINE = re.compile(
    r"^(?:\[[^\]\n]{1,30}\] )?([A-Z][a-z]+|[AB]): .*\b(?:I|[Mm]y|[Yy]ou)\b.*", re.MULTILINE
)
_QUOTED = re.compile(
    r'"[^"]{1,3000}"|“[^“”]{1,3000}”|「[^「」]{1,3000}」|(?<!\w)\'(?:I|My)\b[^\n]{1,300}?\'(?!\w)'
)
_VOICE = re.compile(r"\b(?:I|i|[Mm]y|[Ww]e)\b(?! [A-Z])|我|\n|[.!?] |。.")
_KIDDING = re.compile(
    rf"\W*(?:(?:lol|haha|no|nah)\W+)?{ENGLISH.any_of('kidding')}\b|\W*(?:哈)*\W*{CHINESE.any_of('kidding')}",
    re.I,
)
_ENDS_IN_JEST = re.compile(
    rf"\b{ENGLISH.any_of('kidding')}\W*$|{CHINESE.any_of('kidding')}\w?\W*$| /s$", re.I
)

_END = re.compile(rf"[.!?…]+[\"”')]*(?=\s|$)|[。！？；]+[”」）]*|[!?]+(?=[{CJK}])|\n|\0+")
_LAST_WORD = re.compile(r"[\w.]+$")
_MARKER = re.compile(r"[\s\0]*(?:(?:[-*•–]|\d{1,6}[.)])\s+|\d{1,3}、)?")
_BLANK = "\0"


def sentences(message: str) -> list[tuple[int, str]]:
    """Each sentence of the speaker's own, with its offset."""
    found: list[tuple[int, str]] = []
    for offset, part in _typed_parts(message):
        for start, sentence in split_sentences(_own_words(part.replace("’", "'"))):
            if _KIDDING.match(sentence):
                del found[-1:]
            elif len(sentence) <= SENTENCE_CHARACTERS and not _ENDS_IN_JEST.search(sentence):
                found.append((offset + start, sentence))
    return found


def split_sentences(text: str) -> Iterator[tuple[int, str]]:
    start = _past_marker(text, 0)
    for end in _END.finditer(text):
        if end.start() < start or _continues(text, end):
            continue
        if sentence := text[start : end.end()].rstrip(_BLANK).rstrip():
            yield start, sentence
        start = _past_marker(text, end.end())
    if rest := text[start:].rstrip():
        yield start, rest


def _past_marker(text: str, position: int) -> int:
    marker = _MARKER.match(text, position)
    return marker.end() if marker else position


def _continues(text: str, end: re.Match[str]) -> bool:
    """Whether this mark belongs to an abbreviation, an initial or a name such as "Yahoo!"."""
    if re.search("《[^》]*$", text[max(0, end.start() - 30) : end.start()]):
        return True
    following = text[end.end() : end.end() + 12].lstrip(" ")
    word = _LAST_WORD.search(text[max(0, end.start() - 20) : end.start()])
    if end[0][0] not in ".!" or not word or not following:
        return False
    next_word = re.split(r"[^\w]", following)[0]
    if word[0][0].isupper() and next_word in ("is", "was", "plays", "works"):
        return True
    if end[0] != ".":
        return False
    if word[0].lower() in ENGLISH["titles"]:
        return next_word != "I"
    is_short = word[0].lower() in ENGLISH["abbreviations"] or re.fullmatch(r"(?:\w{1,2}\.)+\w|[A-Z]", word[0])
    starts_sentence = next_word[:1].isupper() and next_word.lower() in ENGLISH["sentence_starters"]
    return bool(is_short) and (not starts_sentence or following[:2] in ("A.", "I."))


def _typed_parts(message: str) -> Iterator[tuple[int, str]]:
    if len(message) <= TYPED_CHARACTERS:
        yield 0, message
        return
    head, newline, _ = message[:EDGE_CHARACTERS].partition("\n")
    if newline:
        yield 0, head
    _, gap, tail = message[-EDGE_CHARACTERS:].rpartition("\n\n")
    # The end of something handed over, or of an unclosed code block, is still not the speaker's.
    if gap and not _HANDOVER.search(message[:EDGE_CHARACTERS]) and message.count("```") % 2 == 0:
        yield len(message) - len(tail), tail


def _own_words(text: str) -> str:
    text = _BLOCKS.sub(_blank, text)
    if back := _LOOKS_BACK.search(text):
        text = _BLANK * back.start() + text[back.start() :]
    if handover := _HANDOVER.search(text):
        text = text[: handover.start()] + (_BLANK if _is_whole(handover) else _SPOILT)
    if len(set(_TRANSCRIPT_LINE.findall(text))) > 1:
        text = _TRANSCRIPT_LINE.sub(_blank, text)
    text = _FOREIGN_LINE.sub(_blank, text)
    text = _ASIDES.sub(_blank, text)
    return _QUOTED.sub(_blank_speech, text)


# A sentence that lost its quotation ("My boss said …") ends as a question does, so that its last
# clause is dropped and a complete one before it is kept.
_SPOILT = "?"


def _is_whole(handover: re.Match[str]) -> bool:
    return handover.string[: handover.start()].rstrip(" ")[-1:] in ("", *".!?,\n。！？，")


def _blank(match: re.Match[str]) -> str:
    return _BLANK * len(match[0])


def _blank_speech(quote: re.Match[str]) -> str:
    if _VOICE.search(quote[0]) or len(quote[0].split()) >= QUOTED_WORDS:
        return _SPOILT + _BLANK * (len(quote[0]) - 1)
    return quote[0]
