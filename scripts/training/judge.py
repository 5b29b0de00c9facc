"""Train the judge: a vector for the matter that a statement is about, and a verdict on each pair."""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from histories import FILLINGS, History
from torch import Tensor, nn
from torch.nn import functional
from tuning import Tunable, batched, emphasis, fit, histories, options, padded

from pyramid.atoms.labels import Verdict
from pyramid.atoms.pairs import Pair, alone, together
from pyramid.atoms.statement_text import with_reference
from pyramid.models.catalog import ENGLISH

_VERDICTS = list(Verdict)
_WIDTH, _HIDDEN = 384, 256
_BATCH_PIECES = 900
# Each epoch, a statement meets at most this many of its most alike earlier ones on other matters.
_LOOK_ALIKES, _IN_A_LONG_LIFE, _LONG_LIFE = 2, 3, 70
# Of those below this cosine, which the judge hardly ever meets, only a few are shown.
_NEAR, _FAR_SHARE = 0.4, 0.12
_HALF_SHARE, _AGAIN_SHARE = 0.08, 0.05
_BEFORE_DETAIL = re.compile(r",? (?:and|for|with|because|since|so) |[,，] ?")
_TEMPERATURE = 0.07
_GROUP, _POOLED, _GROUPS_SHARE = 48, 5, 0.6
# Each epoch shows this share of the bare pairs, and the multilingual judge this share of the English.
_PAIRS_SHARE, _ENGLISH_SHARE = 0.4, 0.15
_FILLINGS_SHOWN = 6
# Their changes are not marked, and would be learned as no change.
_WITHOUT_MATTERS = ("clauses", "years", "plans", "pairing")


@dataclass(frozen=True)
class Said:
    text: str
    matter: str | None
    link: str | None
    # It is one of several that might have followed the first statement, and is set against that alone.
    is_fork: bool


def lives(history: History) -> Iterator[list[Said]]:
    """Each speaker's statements, in order."""
    said: dict[str, list[Said]] = {}
    for turn in (turn for conversation in history.conversations for turn in conversation):
        for mark in turn.marks:
            text = with_reference(turn.text[mark.start : mark.end], mark.points_at)
            said.setdefault(turn.speaker, []).append(Said(text, mark.matter, mark.link, history.is_fork))
    return (each for each in said.values() if len(each) > 1)


def linked(life: Sequence[Said]) -> Iterator[tuple[int, int, Verdict]]:
    """What a link says of the latest statement on its matter also goes for those that said the same."""
    latest: dict[str | None, list[int]] = {}
    for number, said in enumerate(life):
        older = latest.get(said.matter, []) if said.link else []
        yield from ((each, number, Verdict(said.link or "")) for each in older)
        if said.link == Verdict.NEWER and older and life[older[0]].link == Verdict.NEWER and not said.is_fork:
            # Progress on progress leaves the first statement standing too.
            first = max(
                n for n in range(older[0]) if life[n].matter == said.matter and life[n].link != said.link
            )
            yield first, number, Verdict.NEWER
        if not (said.is_fork and older):
            latest[said.matter] = [*older, number] if said.link == Verdict.SAME else [number]


class Judge(Tunable):
    def vectors(self, texts: Sequence[str]) -> Tensor:
        ids = [alone(text, self.vocabulary) for text in texts]
        order = sorted(range(len(ids)), key=lambda n: len(ids[n]))
        parts = []
        for start in range(0, len(order), 16):
            part = [ids[n] for n in order[start : start + 16]]
            parts.append(_mean(*self.states(part, [len(each) for each in part])))
        return functional.normalize(torch.cat(parts)[torch.tensor(order).argsort()])

    def scores(self, pairs: Sequence[Pair]) -> Tensor:
        added = self.heads["shared"](padded([each.shared for each in pairs], 0))
        states, present = self.states([each.ids for each in pairs], [each.second for each in pairs], added)
        is_newer = torch.arange(states.shape[1]) >= torch.tensor([each.second for each in pairs])[:, None]
        older, newer = _mean(states, present & ~is_newer), _mean(states, present & is_newer)
        features = torch.cat([older, newer, older * newer, (older - newer).abs()], 1)
        return self.heads["verdict"](self.heads["hidden"](features).relu())

    def verdict_loss(self, batch: Sequence[tuple[Pair, Verdict]]) -> Tensor:
        labels = torch.tensor([_VERDICTS.index(verdict) for _, verdict in batch])
        return functional.cross_entropy(self.scores([pair for pair, _ in batch]), labels)

    def matter_loss(self, group: Sequence[Said]) -> Tensor:
        """Statements on one matter are drawn together, and the rest of that life is pushed away."""
        vectors = self.vectors([each.text for each in group])
        cosines = (vectors @ vectors.T).fill_diagonal_(-1)
        same = torch.tensor(
            [[a is not b and bool(a.matter) and a.matter == b.matter for b in group] for a in group]
        )
        shares = (cosines / _TEMPERATURE).log_softmax(1)
        return -0.5 * ((shares * same).sum(1) / same.sum(1).clamp(min=1))[same.any(1)].mean()

    @torch.no_grad()
    def mined(self, life: Sequence[Said]) -> Iterator[tuple[Pair, Verdict]]:
        """The pairs that the judge would meet, as it finds them now."""
        found = list(linked(life))
        most = _IN_A_LONG_LIFE if len(life) >= _LONG_LIFE else _LOOK_ALIKES
        vectors = self.vectors([each.text for each in life])
        for newer, cosines in enumerate((vectors @ vectors.T).tolist()):
            others = [n for n in range(newer) if not life[n].matter or life[n].matter != life[newer].matter]
            others = [n for n in others if not (n and life[n].is_fork)]
            for older in sorted(others, key=lambda n: -cosines[n])[:most]:
                if (
                    cosines[older] >= _NEAR
                    or len(life) == 2
                    or life[0].is_fork
                    or random.random() < _FAR_SHARE
                ):
                    found.append((older, newer, Verdict.UNRELATED))
        pairs = [(life[a].text, life[b].text, verdict) for a, b, verdict in found]
        pairs += [*_half_replaced(life, found), *_said_again(life)]
        return ((together(older, newer, self.vocabulary), verdict) for older, newer, verdict in pairs)

    def check(self, held_out: Sequence[Sequence[Said]]) -> str:
        counts: Counter[tuple[Verdict, Verdict]] = Counter()
        pairs = [pair for life in held_out for pair in self.mined(life)]
        for batch in batched(pairs, lambda each: len(each[0].ids), _BATCH_PIECES):
            found = self.scores([pair for pair, _ in batch]).argmax(1).tolist()
            counts.update((wanted, _VERDICTS[n]) for (_, wanted), n in zip(batch, found, strict=True))
        return "".join(f"\n  {wanted:12}{[counts[wanted, each] for each in Verdict]}" for wanted in Verdict)


def _half_replaced(
    life: Sequence[Said], found: Sequence[tuple[int, int, Verdict]]
) -> Iterator[tuple[str, str, Verdict]]:
    """A statement of two facts must outlive the change of one."""
    for older, newer, verdict in found:
        others = [
            each.text for each in life if each.matter != life[older].matter and each.text.startswith("I ")
        ]
        if (
            verdict is Verdict.REPLACES
            and len(life) > _GROUP // 2
            and others
            and random.random() < _HALF_SHARE
        ):
            first, second = random.sample([life[older].text, random.choice(others)], 2)
            yield (
                f"{first} and {second.removeprefix(random.choice(('I ', '')))}",
                life[newer].text,
                Verdict.NEWER,
            )


def _said_again(life: Sequence[Said]) -> Iterator[tuple[str, str, Verdict]]:
    """A statement is not changed by being said again, whole or without its last detail."""
    for said in (each for each in life if random.random() < _AGAIN_SHARE):
        cuts = [each.start() for each in _BEFORE_DETAIL.finditer(said.text)]
        end = random.choice([len(said.text), *(cut for cut in cuts if cut > len(said.text) / 2)])
        yield said.text, said.text[:end], Verdict.SAME


def _mean(states: Tensor, among: Tensor) -> Tensor:
    return (states * among[..., None]).sum(1) / among.sum(1, keepdim=True)


def _groups(life: Sequence[Said]) -> Iterator[list[Said]]:
    order = {each.matter: random.random() for each in life}
    mixed = sorted(life, key=lambda each: order[each.matter] if each.matter else random.random())
    for start in range(0, len(mixed), _GROUP):
        group = mixed[start : start + _GROUP]
        matters = [each.matter for each in group if each.matter]
        if len(group) > 8 and len(matters) > len(set(matters)):
            yield group


@torch.no_grad()
def _pooled(model: Judge, forks: Sequence[list[Said]]) -> Iterator[list[Said]]:
    """A fork is too short to learn a vector from, so a few on different matters are taken for one life."""
    forks = random.sample(forks, len(forks))
    vectors = model.vectors([life[0].text for life in forks])
    pool: list[int] = []
    for number, vector in enumerate(vectors):
        if all(vector @ vectors[each] < _NEAR for each in pool):
            pool.append(number)
        if len(pool) == _POOLED:
            yield [replace(said, matter=f"{n} {said.matter}") for n in pool for said in forks[n]]
            pool = []


def main() -> None:
    given = options(__doc__, "judge", epochs=4)
    shared = nn.Embedding(2, _WIDTH, padding_idx=0)
    shared.weight.data *= 0.015
    heads = {
        "hidden": nn.Linear(4 * _WIDTH, _HIDDEN),
        "verdict": nn.Linear(_HIDDEN, len(Verdict)),
        "shared": shared,
    }
    model = Judge(given.language, heads, given.start)
    model.heads["shared"].requires_grad_(given.language == ENGLISH)
    learned, held_out = (
        [h for h in part if h.kind not in _WITHOUT_MATTERS] for part in histories(given.language)
    )

    def share(history: History) -> float:
        if history.kind == "blanks":
            return emphasis(history, given) * _FILLINGS_SHOWN / FILLINGS
        english = _ENGLISH_SHARE if given.language != ENGLISH and history.language == "en" else 1
        return emphasis(history, given) * english * (_PAIRS_SHARE if history.kind == "pairs" else 1)

    def losses() -> list[partial[Tensor]]:
        shown = [life for history in learned if random.random() < share(history) for life in lives(history)]
        pairs = batched(
            (p for life in shown for p in model.mined(life)), lambda p: len(p[0].ids), _BATCH_PIECES
        )
        forks = [life for life in shown if life[0].is_fork]
        whole = [*(life for life in shown if not life[0].is_fork), *_pooled(model, forks)]
        groups = [
            partial(model.matter_loss, group)
            for life in whole
            for group in _groups(life)
            if random.random() < _GROUPS_SHARE
        ]
        return [*groups, *(partial(model.verdict_loss, batch) for batch in pairs)]

    held_out = [each for each in held_out if each.kind in given.focus] or held_out
    fit(model, given, losses, partial(model.check, [life for history in held_out for life in lives(history)]))


if __name__ == "__main__":
    main()
