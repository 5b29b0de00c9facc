"""Which candidates become statements, of what type and weight."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pyramid.distill.extraction.candidates import LIKELY, Candidate, Form
from pyramid.distill.extraction.classifier import Judgement, judge
from pyramid.distill.extraction.cues import IDENTITY, atom_type, cued_label, is_milestone
from pyramid.distill.extraction.languages import resolve_dates
from pyramid.models.embedder import Embedder
from pyramid.records import Message, Statement

# The log-odds that a clause needs. Above even, since junk costs more than a miss; set by reading output.
KEEP_ABOVE = 0.7
# What a clause needs that an LLM has chosen too, and how much more likely the type that it gave becomes.
KEEP_CHOSEN_ABOVE = -0.5
_CHOSEN_ODDS = 4.0
# How long each kind of statement tends to matter. The order is what counts: the persona ranks by it.
DURABILITY = {
    IDENTITY: 1.0,
    "instruction": 0.95,
    "relationship": 0.8,
    "decision": 0.7,
    "preference": 0.68,
    "fact": 0.62,
    "goal": 0.58,
    "commitment": 0.55,
    "learning": 0.5,
    "artifact": 0.5,
    "event": 0.45,
    "error": 0.4,
    "context": 0.38,
    "observation": 0.32,
}
# A move, a new job or a marriage is an event that says who someone now is, so it ranks with their identity.
_MILESTONE = 0.97
# The share of its weight that a clause has however doubtful it is: a doubtful home equals a sure outing.
_DOUBTFUL_SHARE = 0.4
# Log-odds per unit of durability: an event needs about half a point more than a fact. Set by reading output.
_KIND_SLOPE = 4.0
# Wording that names a type multiplies its odds by this: enough to settle a close call, and no more.
_CUE_ODDS = 4.0
# A former home or job is history, and ranks as an event does.
_FORMER = re.compile(r"(?<!am )(?<!get )\bused to\b|^我(?:以前|之前|曾经)")
_IMPERSONAL = frozenset(DURABILITY) - {IDENTITY, "instruction", "relationship", "preference"}
_LABELS = {
    Form.SELF: frozenset(DURABILITY) - {"instruction"},
    Form.CIRCLE: frozenset(DURABILITY) - {IDENTITY, "instruction"},
    Form.TEAM: _IMPERSONAL | {"preference"},
    Form.WORLD: _IMPERSONAL,
    Form.ORDER: frozenset({"instruction"}),
    Form.CORRECTION: frozenset({"fact"}),
}


def select(proposed: Sequence[tuple[Message, Candidate]], embedder: Embedder | None) -> list[Statement]:
    judgements = judge([candidate.said for _, candidate in proposed], embedder)
    kept = [(message, each) for message, each in proposed if _odds(each, judgements[each.said]) > KEEP_ABOVE]
    stated: dict[str, list[Candidate]] = defaultdict(list)
    for message, each in kept:
        if not each.implied:
            stated[message.id].append(each)
    return [
        _statement(message, each, judgements[each.said])
        for message, each in kept
        if not (each.implied and any(_covers(other, each) for other in stated[message.id]))
    ]


def rate(statement: Statement, embedder: Embedder | None) -> Statement | None:
    """The type and weight of what an LLM proposed, with the classifier as a second vote. None if it won't last."""
    said = statement.message.text[statement.start : statement.end]
    judgement = judge([said], embedder)[said]
    shares = {
        label: share * (_CHOSEN_ODDS if atom_type(label) == statement.type else 1)
        for label, share in judgement.labels.items()
        if statement.personal or label in _IMPERSONAL
    }
    # An instruction steers every later answer, so both must take it for one.
    if statement.type != "instruction":
        shares.pop("instruction", None)
    if judgement.keep <= KEEP_CHOSEN_ABOVE:
        return None
    durability = sum(DURABILITY[label] * share for label, share in shares.items()) / sum(shares.values())
    type = atom_type(max(shares, key=shares.__getitem__))
    return replace(statement, type=type, weight=_weight(durability, judgement.keep))


def unrated(statement: Statement) -> Statement:
    """In a language that the classifier can't read, the LLM's type stands."""
    return replace(statement, weight=_weight(DURABILITY[statement.type], KEEP_ABOVE))


def _weight(durability: float, odds: float) -> float:
    certainty = (1 + math.tanh(odds / 4)) / 2
    return round(durability * (_DOUBTFUL_SHARE + (1 - _DOUBTFUL_SHARE) * certainty), 2)


def _covers(stated: Candidate, implied: Candidate) -> bool:
    """A clause that was cut short still has its whole span, so the words are compared too."""
    overlaps = stated.start < implied.end and implied.start < stated.end
    return overlaps and implied.said.split()[-1] in stated.said


def _odds(candidate: Candidate, judgement: Judgement) -> float:
    if candidate.form is Form.ORDER:
        # An imperative that reads like any other type is a task: "Deploy the API on port 80".
        return min(judgement.keep, _logit(judgement.labels["instruction"])) + candidate.lean
    # Who someone is can be said in very few words, which give the classifier little to go on.
    is_identity = candidate.form is Form.SELF and cued_label(candidate.said) == IDENTITY
    lasting = sum(DURABILITY[label] * share for label, share in judgement.labels.items())
    # A doubtful taste is usually worth its place, and a doubtful outing or plan usually isn't.
    by_kind = _KIND_SLOPE * (min(lasting, DURABILITY["preference"]) - DURABILITY["fact"]) * candidate.personal
    return judgement.keep + candidate.lean + LIKELY * is_identity + by_kind


def _logit(probability: float) -> float:
    margin = 1e-6
    return math.log((probability + margin) / (1 - probability + margin))


def _statement(message: Message, candidate: Candidate, judgement: Judgement) -> Statement:
    cued = cued_label(candidate.said) or ("fact" if candidate.form is Form.WORLD else None)
    shares = {
        label: share * (_CUE_ODDS if label == cued else 1)
        for label, share in judgement.labels.items()
        if label in _LABELS[candidate.form]
    }
    if candidate.form is Form.WORLD:
        # "Ada was born in London" is a plain fact, though it would be identity if said of oneself.
        shares["fact"] += judgement.labels[IDENTITY] + judgement.labels["relationship"]
    durability = sum(DURABILITY[label] * share for label, share in shares.items()) / sum(shares.values())
    if _FORMER.search(candidate.said):
        durability = min(durability, DURABILITY["event"])
    elif candidate.form is Form.SELF and is_milestone(candidate.said):
        durability = max(durability, _MILESTONE)
    dated = resolve_dates(candidate.text, message.at)
    return Statement(
        message,
        candidate.start,
        candidate.end,
        dated.text,
        atom_type(max(shares, key=shares.__getitem__)),
        candidate.subject,
        candidate.personal,
        _weight(durability, _odds(candidate, judgement)),
        dated.valid_from,
        dated.valid_until,
        candidate.prompted_by,
    )
