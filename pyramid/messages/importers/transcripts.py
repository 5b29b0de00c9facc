"""Plain transcripts: `Speaker: text`, with continuation lines and optional times."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pyramid.messages.importers.blocks import content_parts, merged
from pyramid.messages.importers.drafts import Draft, Fault, Item, LeftOut
from pyramid.messages.importers.fields import role_of_label, voice
from pyramid.text.limits import MESSAGE_CHARACTERS

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AaPp](?:\.\s?)?[Mm]\.?(?!\w))?"
_ZONE = r"(?:Z|\s?(?:UTC|GMT)?[+-]\d\d:?\d\d|\s(?:UTC|GMT))?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DATE = (
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}年\d{1,2}月\d{1,2}日"
    rf"|\d{{1,2}}[ -]{_MONTH},?[ -]\d{{2,4}}|{_MONTH} \d{{1,2}}(?:st|nd|rd|th)?,? \d{{4}})"
)
_TIME = rf"{_DATE}(?:(?:T|,?\s+(?:at )?){_CLOCK}{_ZONE})?|{_CLOCK}"
_BRACKETED = r"(?=[^\])]*(?:\d[:/.年-]\d|\d{4}))[^\])]{4,60}"
_TURN = re.compile(
    rf"\s*(?:[\[(](?P<bracketed>{_BRACKETED})[\])]\s*(?:[-–|]\s*)?|(?P<bare>{_TIME})\s+(?:[-–|]\s*)?)?"
    r"(?P<bold>\*\*|__)?(?:~\s*)?(?P<name>[^\W\d_][\w .'’@&\xa0-]{0,48}?"
    r"(?:[\u2600-\u27bf\ufe0f\u200d\U0001f000-\U0001faff]{1,12}|(?<= )\([^\W\d][\w ]{0,20}\))?"
    r"|\+\d[\d ()-]{6,20})(?:\*\*|__)?"
    rf"(?:\s*[\[(](?P<after>{_BRACKETED})[\])])?\s*(?::(?!//|\\)|：)(?(bold)(?:\*\*|__)?)"
)
# After a chat app's time, a contact may be called anything. Its notices have quotes where they have colons.
_ANY_CONTACT = re.compile(
    rf"(?:\[(?P<bracketed>{_TIME})\] |(?P<bare>{_DATE},? {_CLOCK}) - )"
    rf"(?:~\s*)?(?P<name>[^:\"“]{{1,80}}?)(?P<after>)(?::(?: |$)|：)"
)
# Direction marks, and a terminal's colours.
_UNSEEN = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]|\x1b\\[[0-9;]*m")
_ONLY_CLOCK = re.compile(_CLOCK)
_DATE_LINE = re.compile(rf"[-=#*\[\s]*(?:Date:\s*)?({_DATE})[-=#*\]\s]*")
# A chat app's own notice: a time, and then no speaker.
_NOTICE = re.compile(rf"{_DATE},? {_CLOCK} - |\[{_DATE},? {_CLOCK}\] ")
# WhatsApp puts a direction mark before its own words on an iPhone, and angle brackets around them on Android.
_BY_THE_APP = re.compile(
    r"\u200e|(?:<(?:[^\W\d]+(?: [^\W\d]+){1,3}|[^\x00-\x7f]{2,20})>|This message was deleted|You deleted this message"
    r"|Diese Nachricht wurde gelöscht|Se eliminó este mensaje|Ce message a été supprimé|Mensagem apagada)\.?$"
)
_EDITED = re.compile(r" \u200e?<This message was edited>$")
_NO_SPEAKER = LeftOut("lines with no speaker, such as a title or a chat app's notice")
_LONGEST_LABEL = 200
_TITLE_LINES = 5
_PARTICLES = frozenset({"de", "da", "del", "di", "du", "la", "le", "van", "von", "der", "den", "bin", "al"})
# Words that start a line with a colon without being anybody.
_HEADING_WORDS = """
    note notes nb ps p.s. warning error tip tips example examples step option summary todo edit update
    answer question title subject date time topic location participants attendees agenda source sources
    output input result results reason pros cons ingredients instructions important reminder address
    phone email url link price total status name description usage first second third finally also re
    to from cc day chapter section part traceback exception conclusion goal plan problem solution
    monday tuesday wednesday thursday friday saturday sunday morning afternoon evening
    注意 备注 例如 比如 提示 总结 步骤 标题 时间 日期 地点 地址 原因 问题 答案 优点 缺点
"""
_HEADINGS = frozenset(_HEADING_WORDS.split())


@dataclass
class _Turn:
    line: int
    label: str
    at: str | None
    is_stamped: bool
    has_only_clock: bool
    lines: list[str] = field(default_factory=list)
    size: int = 0

    def add(self, line: str) -> None:
        # Past the limit the message is refused, so there is no point in holding more of it.
        if self.size <= 2 * MESSAGE_CHARACTERS:
            self.lines.append(line)
            self.size += len(line) + 1

    def draft(self) -> Draft | LeftOut:
        role, speaker = voice(None, self.label)
        text = "\n".join(self.lines).strip()
        if self.is_stamped and _BY_THE_APP.match(text):
            return LeftOut("a chat app's notices and stand-ins for attachments")
        parts = merged(content_parts(_EDITED.sub("", text) if self.is_stamped else text, role), role)
        return Draft(
            self.line, role, parts, speaker, at=self.at, at_field="time", has_only_clock=self.has_only_clock
        )


def is_transcript(head: str, named: bool) -> bool:
    """Whether the text is a conversation. A file that was merely found in a folder must show it clearly."""
    lines = head.split("\n")[:2000]
    turns = [turn for turn in _turns(lines) if isinstance(turn, _Turn)]
    if not turns:
        return False
    title = sum(bool(line.strip()) for line in lines[: turns[0].line - 1])
    labels = [turn.label for turn in turns]
    roles = {role_of_label(label) for label in labels}
    if roles >= {"user", "assistant"} or all(turn.is_stamped for turn in turns[:2]):
        return title <= _TITLE_LINES or (named and len(turns) > 1)
    takes_turns = 1 < len(set(labels)) < len(labels)
    # Settings files have lines like these too, with keys in lower case that do not repeat.
    has_names = not labels[0].islower()
    if named:
        return title <= _TITLE_LINES and (takes_turns or (has_names and (len(turns) > 1 or not title)))
    only_turns = len(turns) == sum(bool(line.strip()) for line in lines)
    return title <= 1 and has_names and (takes_turns or only_turns)


def read_transcript(lines: Iterable[str]) -> Iterator[Item]:
    for turn in _turns(lines):
        yield turn.draft() if isinstance(turn, _Turn) else turn


def _turns(lines: Iterable[str]) -> Iterator[_Turn | Fault | LeftOut]:
    turn: _Turn | None = None
    speakers: dict[str, str] = {}
    day: str | None = None
    fence: int | None = None
    title = 0
    for number, line in enumerate(lines, 1):
        line = line.rstrip("\n\x1a").lstrip("\u200e")
        label_end = line.find(": ", 0, _LONGEST_LABEL) + 1
        line = _UNSEEN.sub("", line[:label_end]) + line[label_end:]
        start = line[:_LONGEST_LABEL]
        is_chat_app = not turn or turn.is_stamped
        match = None if fence else _label(start, is_chat_app)
        label = " ".join(match["name"].split()).removesuffix(" said") if match else ""
        stamp = match and (match["bracketed"] or match["bare"] or match["after"])
        if match and _starts_turn(label, bool(stamp), line, turn, speakers):
            if turn:
                yield turn
            at = stamp or day
            if is_clock := bool(stamp and _ONLY_CLOCK.fullmatch(stamp)):
                at = day and f"{day} {stamp}"
            turn = _Turn(number, speakers.setdefault(label.casefold(), label), at, bool(stamp), is_clock)
            line = line[match.end() :]
        elif not fence and (heading := _date_heading(start, turn)):
            day = heading
            continue
        elif not fence and is_chat_app and _NOTICE.match(start):
            yield _NO_SPEAKER
            continue
        if turn:
            turn.add(line)
            if line.count("```") % 2 and (fence or line.lstrip().startswith("```")):
                fence = None if fence else number
        elif line.strip():
            title += 1
            yield _NO_SPEAKER
            if title == _TITLE_LINES + 1:
                yield Fault(number, 'text before the first "Speaker: text" line was left out.')
    if turn:
        yield turn
    if fence:
        yield Fault(fence, "this code block is never closed, so all that follows it was read as one message.")


def _label(line: str, is_chat_app: bool) -> re.Match[str] | None:
    """Of two readings, the one that takes more of the line for the time: "AM - " is no part of a name."""
    found = [each for each in (_TURN.match(line), is_chat_app and _ANY_CONTACT.match(line)) if each]
    return max(found, key=lambda each: len(each["bracketed"] or each["bare"] or ""), default=None)


def _date_heading(line: str, turn: _Turn | None) -> str | None:
    match = _DATE_LINE.fullmatch(line)
    # A bare date straight under a speaker's line is part of what they said.
    stands_apart = (
        turn is None or line.lstrip()[:1] in "-=#[" or (turn.size > 1 and not turn.lines[-1].strip())
    )
    return match[1] if match and stands_apart else None


def _starts_turn(
    label: str, is_stamped: bool, line: str, turn: _Turn | None, speakers: dict[str, str]
) -> bool:
    """Whether a label is a speaker. Only earlier lines decide, so a grown file reads the same."""
    if is_stamped or label.casefold() in speakers:
        return True
    if turn and line[:1].isspace():
        return False
    if role := role_of_label(label):
        # "Model: T-800" and "Function: sorts a list" are more often headings than speakers.
        is_heading = label.casefold() in ("model", "function", "developer")
        return not (turn and is_heading and (len(turn.lines) > 1 or role != "assistant"))
    words = label.split()
    if len(words) > 4 or words[0].casefold() in _HEADINGS or label.endswith(("Error", "Exception")):
        return False
    if turn is None:
        return len(words) == 1 or _is_capitalised(words)
    said = [text for text in turn.lines[-50:] if text.strip()]
    if turn.is_stamped or not said or said[-1].rstrip().endswith((":", "：")):
        return False
    # A line of a long answer must not become a person's own words.
    if role_of_label(turn.label) not in (None, "user") and len(said) > 1:
        return False
    return _is_capitalised(words) or (turn.label.islower() and len(words) == 1)


def _is_capitalised(words: list[str]) -> bool:
    # Scripts without case or spaces show a name only by its shortness.
    if words[0].upper() == words[0].lower() and words[0].isalpha() and len(words[0]) > 8:
        return False
    return not words[0][0].islower() and all(not w[0].islower() or w in _PARTICLES for w in words)
