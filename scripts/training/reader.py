"""Train the reader: which words of a message are worth keeping, and what they are."""

from __future__ import annotations

import random
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

import torch
from histories import EXAMPLES, History, Mark
from torch import Tensor, nn
from torch.nn import functional
from tuning import IGNORED, Tunable, batched, emphasis, fit, histories, options, padded

from pyramid.atoms.labels import ABOUT, ENDINGS, FACETS, FRAMINGS, LASTS, MARKS, TYPES
from pyramid.atoms.passages import PASSAGE, TURNS_BEFORE, Passage, Turn, alone, passages
from pyramid.models.catalog import ENGLISH
from pyramid.models.tuned import Vocabulary
from pyramid.records import Message
from pyramid.text.prose import split_sentences

_KINDS = {"kind": TYPES, "about": ABOUT, "lasts": LASTS, "facet": FACETS, "ending": ENDINGS}
_TOP_GRADE, _ALONE_HELD_OUT = 3, 300
_WIDTH, _POINTER = 384, 64
_BATCH_PIECES = 900
# How often a message is shown without the turns before it, in short passages, or without its commas and stops.
_BARE, _CUT, _UNPUNCTUATED = 0.4, 0.1, 0.06
# Each epoch shows this share of the plainest examples, and the multilingual reader this share of the English.
_PLAIN_SHARE, _ENGLISH_SHARE = 0.3, 0.22
_PLAIN = ("clauses", "lives", "work", "threads", "forks", "retellings")
# These are for the judge: nobody says them in a chat.
_NOT_READ = ("pairs", "notes", "blanks", "themes", "echoes")
_WITH_REPORTS = "pairing"
_JOINTS = {
    "en": (" and ", " and ", ", and ", ", ", ". ", " but ", " "),
    "zh": ("，", "，", "。", " "),
    "ja": ("。",),
}
_COMPOUND_SHARE = 0.45
# Each epoch, this share of the English histories of each kind is also shown inside other words.
_SURROUNDED = {"lives": 0.25, "basics": 0.5, "voices": 0.5, "replies": 0.5, "forks": 0.02}
_OWN_SHARE = 0.65
# Few messages open a frame, and fewer close one.
_FRAMING_WEIGHTS = torch.tensor([1.0, 2.0, 5.0])
_LOSS_WEIGHTS = {"keep": 3.0, "begin": 3.0, "end": 3.0, "subject": 1.5, "leans": 0.7, "worth": 5.0}
_LOSS_WEIGHTS |= {"kind": 0.7, "about": 0.5, "lasts": 0.5, "facet": 1.2, "ending": 1.5}


@dataclass
class Example:
    passage: Passage
    framing: int
    # For each head, a label for each piece.
    labels: dict[str, list[int]] = field(default_factory=dict)
    # For each span that leans: its first and last piece, and those of what it points at.
    pointers: list[tuple[int, int, int, int]] = field(default_factory=list)


def compounded(history: History) -> History:
    """Plain messages run together in pairs, which teaches where one fact ends and the next begins."""
    turns = [turn for conversation in history.conversations for turn in conversation]
    alone = [
        turn
        for turn in turns
        if not any(mark.points_at for mark in turn.marks) and turn.text[-1] not in "?？"
    ]
    random.shuffle(alone)
    joined = []
    for first, second in zip(alone[::2], alone[1::2], strict=False):
        if {mark.matter for mark in first.marks} & {mark.matter for mark in second.marks} - {None}:
            continue
        lead = first.text.rstrip(".!。！") + random.choice(_JOINTS.get(history.language, (". ", ", ")))
        moved = (
            replace(m, start=m.start + len(lead), end=m.end + len(lead), subject=None, about=None)
            for m in second.marks
        )
        marks = [replace(mark, end=min(mark.end, len(first.text.rstrip(".!。！")))) for mark in first.marks]
        joined.append([replace(first, text=lead + second.text, marks=(*marks, *moved))])
    return replace(history, conversations=joined)


def surrounded(history: History) -> History:
    """Plain messages inside words that do, or don't, make them someone else's."""
    forms = tomllib.loads(EXAMPLES.with_name("surroundings.toml").read_text(encoding="utf-8"))
    turns = (turn for conversation in history.conversations for turn in conversation)
    made = []
    for turn in (t for t in turns if t.marks and not any(m.points_at for m in t.marks)):
        whose = "own" if random.random() < _OWN_SHARE else "borrowed"
        before, after = random.choice(forms[whose]).split("{}")
        marks = (replace(m, start=m.start + len(before), end=m.end + len(before)) for m in turn.marks)
        made.append(
            [replace(turn, text=before + turn.text + after, marks=(*marks,) if whose == "own" else ())]
        )
    return replace(history, conversations=made)


def examples(history: History, vocabulary: Vocabulary, varied: bool) -> Iterator[Example]:
    def chance(share: float) -> bool:
        return varied and random.random() < share

    for conversation in history.conversations:
        before: list[Message] = []
        frame = None
        for number, said in enumerate(conversation):
            role = "assistant" if said.speaker == "A" else "user"
            text = said.text
            if chance(_UNPUNCTUATED):
                text = text.replace(", ", "  ").replace(". ", "  ").rstrip(".")
            message = Message(str(number), text, role, said.speaker, "", datetime.now(UTC))
            if role == "user" or history.kind == _WITH_REPORTS:
                bare = role != "user" or (chance(_BARE) and not any(mark.points_at for mark in said.marks))
                turn = Turn(message, () if bare else tuple(before[:TURNS_BEFORE]), frame)
                size = random.randint(12, 40) if chance(_CUT) else PASSAGE
                shown = passages(turn, vocabulary, size)
                for passage in shown:
                    yield _labelled(
                        passage, said.marks, FRAMINGS.index(said.framing) if len(shown) == 1 else IGNORED
                    )
                frame = message if said.framing == "+" else None if said.framing else frame
            before.insert(0, message)


def _labelled(passage: Passage, marks: Sequence[Mark], framing: int) -> Example:
    pieces, own = passage.pieces, passage.own
    example = Example(
        passage, framing, {name: [IGNORED] * len(pieces) for name in (*MARKS, *_KINDS, "worth")}
    )
    message = pieces[own.start].message
    assert message

    def within(start: int, end: int) -> list[int]:
        return [n for n in own if pieces[n].start < end and start < pieces[n].end]

    def label(name: str, places: Sequence[int], value: int) -> None:
        for place in places:
            example.labels[name][place] = value

    label("keep", own, 0)
    # Where a span begins and ends is learned only where there is one, so that doubt about keeping it can't blur that.
    for start, sentence in split_sentences(message.text):
        if any(mark.start < start + len(sentence) and start < mark.end for mark in marks):
            for name in ("begin", "end"):
                label(name, within(start, start + len(sentence)), 0)
    for mark in marks:
        if not (
            span := within(mark.start, mark.start + len(message.text[mark.start : mark.end].rstrip(".!。！")))
        ):
            continue
        label("keep", span, 1)
        label("begin", span[:1], 1)
        label("end", span[-1:], 1)
        label("leans", span, bool(mark.points_at))
        for name, values in _KINDS.items():
            if (value := getattr(mark, name)) is not None:
                label(name, span, values.index(value))
        if mark.grade is not None:
            label("worth", span, mark.grade)
        if mark.about:
            label("subject", span, 0)
            label("subject", within(*mark.subject) if mark.subject else (), 1)
        if mark.points_at and (target := _pointed(passage, span[0], mark.points_at)):
            example.pointers.append((span[0], span[-1], target[0], target[-1]))
    return example


def _pointed(passage: Passage, before: int, words: str) -> list[int]:
    """The pieces of the nearest earlier place that has these words."""
    for last in reversed(passage.pieces[:before]):
        if last.message and last.message.text[: last.end].endswith(words):
            return [
                n
                for n, piece in enumerate(passage.pieces[:before])
                if piece.message == last.message and last.end - len(words) < piece.end <= last.end
            ]
    return []


def _binary_loss(scores: Tensor, labels: Tensor, top: int) -> Tensor:
    known = labels != IGNORED
    each = functional.binary_cross_entropy_with_logits(scores, labels / top, reduction="none")
    # A short message counts for nearly as much as a long one.
    return ((each * known).sum(1) / (known.sum(1) + 4)).mean()


class Reader(Tunable):
    def outputs(self, batch: Sequence[Example]) -> Tensor:
        return self.states([e.passage.ids for e in batch], [e.passage.own.start for e in batch])[0]

    def loss(self, batch: Sequence[Example]) -> Tensor:
        states = self.outputs(batch)
        labels = {name: padded([each.labels[name] for each in batch], IGNORED) for name in batch[0].labels}
        marks, loss = self.heads["marks"](states), states.new_zeros(())
        for number, name in enumerate(MARKS):
            loss += _LOSS_WEIGHTS[name] * _binary_loss(marks[..., number], labels[name], 1)
        loss += _LOSS_WEIGHTS["worth"] * _binary_loss(
            self.heads["worth"](states)[..., 0], labels["worth"], _TOP_GRADE
        )
        for name in _KINDS:
            each = functional.cross_entropy(
                self.heads[name](states).transpose(1, 2), labels[name], reduction="none"
            )
            loss += _LOSS_WEIGHTS[name] * (each.sum(1) / ((labels[name] != IGNORED).sum(1) + 1)).mean()
        framings = torch.tensor([each.framing for each in batch])
        scores = self.heads["framing"](states[:, 0])
        loss += 2 * functional.cross_entropy(scores, framings, _FRAMING_WEIGHTS, reduction="sum") / len(batch)
        for example, row in zip(batch, states, strict=True):
            for first, last, *target in example.pointers:
                loss += functional.cross_entropy(self.pointed(row, first, last), torch.tensor(target)) / len(
                    batch
                )
        return loss

    def worths_alone(self, batch: Sequence[tuple[Passage, int]]) -> Tensor:
        states, present = self.states([p.ids for p, _ in batch], [p.own.start for p, _ in batch])
        own = present & (torch.arange(present.shape[1]) >= batch[0][0].own.start)
        return self.heads["alone"]((states * own[..., None]).sum(1) / own.sum(1, keepdim=True))[:, 0]

    def alone_loss(self, batch: Sequence[tuple[Passage, int]]) -> Tensor:
        grades = torch.tensor([grade / _TOP_GRADE for _, grade in batch])
        return 3 * functional.binary_cross_entropy_with_logits(self.worths_alone(batch), grades)

    def pointed(self, states: Tensor, first: int, last: int) -> Tensor:
        asking = self.heads["asks"](states[first : last + 1].mean(0)).view(2, -1)
        offered = self.heads["offers"](states[:first]).view(first, 2, -1)
        return torch.einsum("si,nsi->sn", asking, offered) / _POINTER**0.5

    def check(self, held_out: Sequence[Example]) -> str:
        kept, wanted, typed, pointed = [], [], [], []
        for batch in batched(held_out, lambda each: len(each.passage.pieces), _BATCH_PIECES):
            for example, states in zip(batch, self.outputs(batch), strict=True):
                own = list(example.passage.own)
                kept += (self.heads["marks"](states)[own, 0] > 0).tolist()
                wanted += [example.labels["keep"][n] for n in own]
                types = zip(
                    self.heads["kind"](states).argmax(1).tolist(), example.labels["kind"], strict=False
                )
                typed += [found == label for found, label in types if label != IGNORED]
                pointed += [
                    self.pointed(states, *p[:2]).argmax(1).tolist() == [*p[2:]] for p in example.pointers
                ]
        right = sum(a and b for a, b in zip(kept, wanted, strict=True))
        return (
            f"precision {right / max(sum(kept), 1):.3f}, recall {right / sum(wanted):.3f}, "
            f"type {sum(typed) / len(typed):.3f}, {sum(pointed)} of {len(pointed)} pointers"
        )


def main() -> None:
    given = options(__doc__, "reader", epochs=4)
    sizes = {
        "marks": len(MARKS),
        "framing": len(FRAMINGS),
        "asks": 2 * _POINTER,
        "offers": 2 * _POINTER,
        "worth": 1,
        "alone": 1,
    }
    sizes |= {name: len(values) for name, values in _KINDS.items()}
    model = Reader(
        given.language, {name: nn.Linear(_WIDTH, size) for name, size in sizes.items()}, given.start
    )
    learned, held_out = ([h for h in part if h.kind not in _NOT_READ] for part in histories(given.language))
    held_out = [each for each in held_out if each.kind in given.focus] or held_out
    checks = [each for history in held_out for each in examples(history, model.vocabulary, varied=False)]

    rows = EXAMPLES.with_name("alone.tsv").read_text(encoding="utf-8").splitlines()
    graded = [
        (alone(row[2:], model.vocabulary), int(row[0]))
        for row in rows
        if row.isascii() or given.language != ENGLISH
    ]
    graded, unseen = graded[_ALONE_HELD_OUT:], graded[:_ALONE_HELD_OUT]

    def check() -> str:
        found = torch.stack(
            [model.worths_alone(unseen).sigmoid(), torch.tensor([grade * 1.0 for _, grade in unseen])]
        )
        return f"{model.check(checks)}, r = {torch.corrcoef(found)[0, 1]:.2f} for statements alone"

    def share(history: History) -> float:
        english = _ENGLISH_SHARE if given.language != ENGLISH and history.language == "en" else 1
        return emphasis(history, given) * english * (_PLAIN_SHARE if history.kind in _PLAIN else 1)

    def losses() -> list[partial[Tensor]]:
        plain = [compounded(h) for h in learned if h.kind in _PLAIN]
        shown = [
            e
            for h in plain
            for e in examples(h, model.vocabulary, True)
            if random.random() < share(h) * _COMPOUND_SHARE
        ]
        shown += [
            e for h in learned for e in examples(h, model.vocabulary, True) if random.random() < share(h)
        ]
        inside = (h for h in learned if h.language == "en" and random.random() < _SURROUNDED.get(h.kind, 0))
        # Some are run together first, or the length alone would tell whose words they are.
        joined = (each for h in inside for each in (h, compounded(h), compounded(compounded(h))))
        shown += [e for h in joined for e in examples(surrounded(h), model.vocabulary, True)]
        batches = batched(shown, lambda e: len(e.passage.pieces), _BATCH_PIECES)
        lines = batched(graded, lambda each: len(each[0].pieces), _BATCH_PIECES)
        return [
            *(partial(model.loss, each) for each in batches),
            *(partial(model.alone_loss, each) for each in lines),
        ]

    fit(model, given, losses, check)


if __name__ == "__main__":
    main()
