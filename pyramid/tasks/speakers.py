"""Telling a tool's output from a person's words, when both arrive as user messages. In doubt, it is a person."""

from __future__ import annotations

import re
from collections import Counter

from pyramid.tasks.outcomes import LABEL
from pyramid.tasks.vocabulary import any_of
from pyramid.text.unicode import CJK
from pyramid.text.words import stop_words

_ADDRESSING = re.compile(rf"(?i)(?<![\w/.'-]){any_of('addressing')}(?![\w/'-]|\.\w)")
_PERSONAL = re.compile(rf"(?i)(?<![\w/.'-]){any_of('personal')}(?![\w/-]|\.\w)")
_HARNESS = re.compile(rf"(?i){any_of('harness_phrases')}")
_HARNESS_NOTE = re.compile(rf"\s*<({any_of('harness_tags')})>")
_WORD = re.compile(r"[\"'(]?[^\W\d_]+(?:['’-][^\W\d_]+)*[\"')]?[.,;:!?]*")
_CJK_PROSE = re.compile(f"[{CJK}，。]{{6}}")
_NOT_PROSE = re.compile(
    r"\s{2}|\t|\d+[-:|\t]|[\w./-]+:\d|<[A-Z]+>|[#/*=+$>\[{]|[A-Z]{4,}: |(?:import|from|def|class) |[A-Z]{4,} \S*[/.:]"
)
# A sentence has this many words, and no more symbols, numbers and paths than the rest of this share.
_SENTENCE_WORDS = 4
_WORD_SHARE = 0.7
# A person who pastes a log says what they want in the lines before or after it.
_END_LINES = 2
# A line is the harness's own if this share of outputs opens or closes with it.
_FRAME_SHARE = 0.8
# Anything this short costs too little to be worth a mistake.
_SHORT_CHARACTERS = 200


class Speakers:
    """Reads one message list in order, learning the lines with which its harness opens or closes all output."""

    def __init__(self) -> None:
        self._frames: Counter[tuple[int, str]] = Counter()
        self._outputs = 0

    def is_output(self, text: str, path: str) -> bool:
        """Of a user message that answers an action, which was aimed at this path if at any."""
        lines = [line[:1_000] for line in text.splitlines() if line.strip()]
        if not lines:
            return True
        frames = {(0, lines[0].strip()), (-1, lines[-1].strip())}
        framed = any(self._frames[frame] >= max(2, _FRAME_SHARE * self._outputs) for frame in frames)
        # A tool repeats the whole path that it was given, where a person would name the file.
        echoes = path.count("/") > 1 and path in lines[0]
        marked = echoes or LABEL.match(text[:200]) or _HARNESS.search(lines[0])
        labelled = marked and not _addresses(lines[0])
        if output := bool(framed or labelled) or not _is_persons(text, lines):
            self._frames.update(frame for frame in frames if frame[1] != "```")
            self._outputs += 1
        return output and not _has_postscript(text)


def is_labelled(text: str) -> bool:
    """It opens with a label such as "Observation:" on a line of its own, whatever it answers."""
    found = LABEL.match(text[:200])
    return bool(found and text[found.end() :].startswith(("\n", "\r")) and text.count("\n") > _END_LINES)


def is_harness_note(text: str) -> bool:
    found = _HARNESS_NOTE.match(text)
    return bool(found and text.rstrip().endswith(f"</{found[1]}>"))


def _is_persons(text: str, lines: list[str]) -> bool:
    if len(text) < _SHORT_CHARACTERS:
        return any(_is_sentence(line) or _addresses(line) or _WORD.fullmatch(line) for line in lines) or (
            len(lines) == 1 and not _NOT_PROSE.match(lines[0]) and not re.search(r"\d", text)
        )
    # Tools end with advice too, but they don't set it apart, or say "I".
    apart = re.search(r"(?:\n\r?|```\r?)\n[^\n]*\Z", text[-2_000:].rstrip())
    ends = [*lines[:_END_LINES], *(line for line in lines[-_END_LINES:] if apart or _PERSONAL.search(line))]
    if any(_addresses(line) for line in ends):
        return True
    sample = lines[:200]
    prose = sum(len(line) for line in sample if _is_sentence(_unmarked(line)))
    return 2 * prose > sum(map(len, sample)) or (_is_sentence(lines[0]) and not _is_report(lines[0]))


def _has_postscript(text: str) -> bool:
    """Someone wrote below the output, in a paragraph of their own and in the first person."""
    _, gap, last = text.rstrip().replace("\r\n", "\n").rpartition("\n\n")
    personal = _PERSONAL.search(last[:1_000])
    return bool(gap and personal and "\n" not in last and _is_sentence(last))


def _unmarked(line: str) -> str:
    """Without the mark of a list item or heading, or a word of emphasis."""
    return re.sub(r"^(?:[-*]|#+|\d{1,2}[.)]|IMPORTANT:|NOTE:) +", "", line)


def _is_report(line: str) -> bool:
    """Tools open with a sentence too, but it names a path or a count."""
    return bool(re.search(r"[/\\]|\d", line))


def _addresses(line: str) -> bool:
    line = _unmarked(line)
    tokens = line.split()
    worded = 2 * sum(bool(_WORD.fullmatch(token)) for token in tokens) >= len(tokens)
    return worded and not _NOT_PROSE.match(line) and bool(_ADDRESSING.search(line))


def _is_sentence(line: str) -> bool:
    if _NOT_PROSE.match(line):
        return False
    tokens = line.split()
    words = [token.lower() for token in tokens if _WORD.fullmatch(token)]
    if _CJK_PROSE.search(line):
        return True
    # Stop words are English, so a sentence in another language is known by its end.
    fluent = not stop_words().isdisjoint(words) or line.rstrip().endswith((".", "!", "?"))
    return len(words) >= max(_SENTENCE_WORDS, _WORD_SHARE * len(tokens)) and fluent
