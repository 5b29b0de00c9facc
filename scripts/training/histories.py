"""The training examples' markup, as README.md describes it. Run on files, it checks and counts them."""

from __future__ import annotations

import random
import re
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

EXAMPLES = Path(__file__).parent / "examples"
TYPES = {
    "f": "fact",
    "p": "preference",
    "r": "relationship",
    "g": "goal",
    "c": "commitment",
    "d": "decision",
    "i": "instruction",
    "e": "event",
    "l": "learning",
}
ABOUT = {"m": "self", "o": "circle", "w": "world"}
LASTS = {"L": "years", "M": "months", "D": "days"}
FACETS = {"": "", "n": "name", "h": "home", "w": "work", "b": "health", "a": "answering", "s": "shared"}
ENDINGS = {"": "", "+": "done", "x": "dropped"}
LINKS = {"=": "same", "!": "replaces", "~": "newer", "?": "contradicts"}

_TURN = re.compile(r"([^:\s][^:]{0,30}?)([+-]?): (.+)")
_SPAN = re.compile(r"\[\[(.+?)\]\](?!\])")
# A dot stands for a label that was not given.
_HEAD = re.compile(
    r"([fprgcdiel.])([mow.])([LMD.])(?:(?P<grade>[0-3])(?P<facet>[nhwbas]?)(?P<ending>[+x]?))?"
    r"(?: (?P<link>[#=!~?])(?P<matter>[\w.-]+))?"
)
_SUBJECT = re.compile(r"\{([^{}]+)\}")
_POINTED_TURNS = 3
_BLANK = re.compile(r"<([a-z_]+)(\d)(?:\.(\d))?>")
# How many times each history with blanks is filled in.
FILLINGS = 32


@dataclass(frozen=True)
class Mark:
    start: int
    end: int
    kind: str | None
    about: str | None
    lasts: str | None
    subject: tuple[int, int] | None
    points_at: str | None
    matter: str | None
    link: str | None
    grade: int | None
    facet: str | None
    ending: str | None


@dataclass(frozen=True)
class Turn:
    speaker: str
    text: str
    marks: tuple[Mark, ...]
    # "+" if it lends the speaker's voice to someone else from here on, "-" if it takes it back.
    framing: str


@dataclass
class History:
    file: str
    title: str
    conversations: list[list[Turn]] = field(default_factory=list)

    @property
    def language(self) -> str:
        return self.file.split("-")[0]

    @property
    def kind(self) -> str:
        return self.file.split("-")[1]

    @property
    def is_fork(self) -> bool:
        """Its later lines are each set against its first alone."""
        return self.kind in ("forks", "echoes", "blanks")


def _filled(text: str) -> str:
    fillers = tomllib.loads(EXAMPLES.with_name("fillers.toml").read_text(encoding="utf-8"))
    chance = random.Random(1)

    def fields(row: str) -> list[str]:
        groups = [each.split("|") for each in row.strip().split("/")]
        return [each for group in groups for each in chance.sample(group, len(group))]

    def once(history: str) -> str:
        rows = {name: fillers[name].split(",") for name, _, _ in _BLANK.findall(history)}
        drawn = {name: [fields(row) for row in chance.sample(each, 4)] for name, each in rows.items()}
        # Two cities of one country would make "I moved to <city2.1>" no change.
        if any(first[1:2] and first[1:2] == second[1:2] for first, second, *_ in drawn.values()):
            return once(history)
        return _BLANK.sub(lambda blank: drawn[blank[1]][int(blank[2]) - 1][int(blank[3] or 0)], history)

    return "".join(once(history) for _ in range(FILLINGS) for history in re.split("(?m)^(?==)", text))


def read(file: Path) -> list[History]:
    histories: list[History] = []
    faults = []
    matters: dict[tuple[str, str], Mark] = {}
    text = file.read_text(encoding="utf-8")
    for number, line in enumerate((_filled(text) if "-blanks-" in file.name else text).split("\n"), 1):
        try:
            if line.startswith("="):
                histories.append(History(file.name, line[1:].strip(), [[]]))
                matters = {}
            elif line.strip() and not histories:
                raise ValueError("the file must start with a history's = line")
            elif line.strip() == "-":
                histories[-1].conversations.append([])
            elif line.strip():
                conversation = histories[-1].conversations[-1]
                conversation.append(turn := _turn(line.rstrip().replace("\\n", "\n")))
                _check(turn, conversation, dict(matters) if matters and histories[-1].is_fork else matters)
        except ValueError as error:
            faults.append(f"{file}, line {number}: {error}")
    if faults:
        raise ValueError("\n".join(faults))
    return histories


def _turn(line: str) -> Turn:
    head = _TURN.match(line)
    if not head:
        raise ValueError('expected "Speaker: text"')
    marked = line[head.start(3) :]
    text, marks, done = "", [], 0
    for found in _SPAN.finditer(marked):
        text += marked[done : found.start()]
        done = found.end()
        labels, *parts = found[1].split("|")
        if not (label := _HEAD.fullmatch(labels)) or len(parts) not in (1, 2) or "[[" in found[1]:
            raise ValueError(f"bad span: {found[0][:60]}")
        named = _SUBJECT.search(parts[0])
        start, text = len(text), text + _SUBJECT.sub(r"\1", parts[0])
        subject = (start + named.start(), start + named.end() - 2) if named else None
        kinds = TYPES.get(label[1]), ABOUT.get(label[2]), LASTS.get(label[3])
        points_at = parts[1] if len(parts) == 2 else None
        matter = label["matter"], LINKS.get(label["link"])
        grade = int(label["grade"]) if label["grade"] else None
        signs = FACETS.get(label["facet"]), ENDINGS.get(label["ending"])
        marks.append(Mark(start, len(text), *kinds, subject, points_at, *matter, grade, *signs))
    if "[[" in marked[done:]:
        raise ValueError("a span is not closed on its line")
    return Turn(head[1], text + marked[done:], tuple(marks), head[2])


def _check(turn: Turn, conversation: list[Turn], matters: dict[tuple[str, str], Mark]) -> None:
    before = [each.text for each in conversation[-1 - _POINTED_TURNS : -1]]
    for mark in turn.marks:
        older = matters.get((turn.speaker, mark.matter or ""))
        if mark.matter:
            matters[turn.speaker, mark.matter] = mark
        if mark.link and not older:
            raise ValueError(f'{turn.speaker} has no earlier span on "{mark.matter}"')
        if mark.link == "replaces" and older and older.kind == "event":
            raise ValueError(f'the latest span on "{mark.matter}" is an event, which nothing replaces')
        if mark.points_at and not any(mark.points_at in each for each in (*before, turn.text[: mark.start])):
            raise ValueError(f'"{mark.points_at}" is not in the words just before')


def main() -> None:
    counts: Counter[str] = Counter()
    faults = []
    for file in [Path(each) for each in sys.argv[1:]] or sorted(EXAMPLES.glob("*.txt")):
        try:
            histories = read(file)
        except ValueError as error:
            faults.append(str(error))
            continue
        turns = [t for h in histories for c in h.conversations for t in c if t.speaker != "A"]
        counts.update(histories=len(histories), messages=len(turns))
        counts.update("unmarked messages" for turn in turns if not turn.marks)
        counts.update("spans" for turn in turns for _ in turn.marks)
        counts.update(mark.link for turn in turns for mark in turn.marks if mark.link)
    print(", ".join(f"{count} {name}" for name, count in counts.items()))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
