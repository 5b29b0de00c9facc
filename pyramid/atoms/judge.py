"""The trained judge: which matter a statement is about, and how a newer one bears on an older."""

from __future__ import annotations

import numpy as np

from pyramid.atoms.claims import Claim
from pyramid.atoms.labels import Verdict
from pyramid.atoms.pairs import alone, together
from pyramid.models.tuned import Floats, Tuned, softmax
from pyramid.text.mentions import names_in
from pyramid.text.words import content_words, words

# The odds that it takes to retire a fact. They double with each close statement, up to a limit: what a person
# says again and again gives the judge many chances to be wrong, and seldom changes.
_LEAST_ODDS, _MOST_ODDS = 6, 1_000
# Probabilities. Like the odds, they were set on whole histories.
_CONTRADICTS = 0.9
# An agent would follow both of two instructions, so a change that is only likely goes to a person.
_RULES_DISAGREE = 0.4
_ONE_SUBJECT = 0.67
_NEWS = ("event", "relationship", "goal", "commitment")
_SAME = 0.85
_SAME_MATTER = 0.7


class Judge:
    def __init__(self, model: Tuned) -> None:
        self._model, self.name = model, model.name

    def matter(self, claim: Claim) -> bytes:
        """A vector, one byte for each number, that is close to those of other statements on its matter."""
        ids = alone(claim.text, self._model.vocabulary)
        mean = self._model.states(ids, len(ids)).mean(axis=0)
        return bytes(np.rint(mean * 127 / np.abs(mean).max()).astype(np.int8))

    def odds(self, older: Claim, newer: Claim) -> dict[Verdict, float]:
        model = self._model
        pair = together(older.text, newer.text, model.vocabulary)
        states = model.states(pair.ids, pair.second, model.heads["shared.weight"][pair.shared])
        old, new = states[: pair.second].mean(axis=0), states[pair.second :].mean(axis=0)
        features: Floats = np.concatenate([old, new, old * new, np.abs(old - new)])
        shares = softmax(model.head("verdict", np.maximum(model.head("hidden", features), 0)))
        return dict(zip(Verdict, shares.tolist(), strict=True))

    def verdict(self, older: Claim, newer: Claim, crowd: int) -> Verdict:
        """`crowd` is how many statements on close matters there are."""
        odds, needed = self.odds(older, newer), min(_LEAST_ODDS * 2**crowd, _MOST_ODDS)
        becomes_a_rule = newer.type == "instruction" and older.type != newer.type
        if odds[Verdict.SAME] >= _SAME and _adds_no_detail(older, newer) and not becomes_a_rule:
            return Verdict.SAME
        are_rules = older.type == newer.type == "instruction"
        if are_rules and (said := words(older.text)) == words(newer.text)[: len(said)]:
            # The rule again, in full.
            return Verdict.REPLACES
        if (
            are_rules
            and odds[Verdict.REPLACES] >= _RULES_DISAGREE
            and not self._share_a_subject(older, newer)
        ):
            return Verdict.UNRELATED
        # Nothing undoes what happened, and no news of a life undoes a rule.
        may_end = older.type != "event" and (older.type != "instruction" or newer.type not in _NEWS)
        if odds[Verdict.REPLACES] >= needed / (needed + 1) and may_end:
            return Verdict.REPLACES
        if odds[Verdict.CONTRADICTS] >= _CONTRADICTS or (
            are_rules and odds[Verdict.REPLACES] >= _RULES_DISAGREE
        ):
            return Verdict.CONTRADICTS
        return Verdict.NEWER if 1 - odds[Verdict.UNRELATED] >= _SAME_MATTER else Verdict.UNRELATED

    def _share_a_subject(self, older: Claim, newer: Claim) -> bool:
        """Any rule that begins "from now on" sounds like a change to the one before."""
        one, other = (np.frombuffer(self.matter(each), np.int8).astype(np.float32) for each in (older, newer))
        is_close = one @ other >= _ONE_SUBJECT * np.linalg.norm(one) * np.linalg.norm(other)
        return bool(is_close or set(content_words(older.text)) & set(content_words(newer.text)))


def _adds_no_detail(older: Claim, newer: Claim) -> bool:
    """A repeat keeps the older wording, so it must lose no name, number or date by that."""
    names = words(" ".join(newer.text[start:end] for start, end in names_in(newer.text)))
    numbers = [word for word in words(newer.text) if any(map(str.isdigit, word))]
    return {*names, *numbers} <= set(words(older.text)) and set(newer.dates) <= set(older.dates)
