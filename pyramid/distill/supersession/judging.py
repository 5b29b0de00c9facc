"""Comparing two claims. Each rule gives a judgement or passes, and the first to give one decides."""

from __future__ import annotations

import re

from pyramid.distill.supersession.claims import Claim, Judgement, Verdict
from pyramid.distill.supersession.endings import ENDED, by_ending, by_loss, by_negation, by_parting, calls_off
from pyramid.distill.supersession.gists import GIST_KEY, gives_another_value
from pyramid.distill.supersession.lexicon import listed, pattern, says
from pyramid.distill.supersession.news import (
    ends,
    exchanges_ending,
    moves_on,
    restates,
    revalues,
    rival_values,
)
from pyramid.distill.supersession.reading import Reading, read, renewed_thing
from pyramid.distill.supersession.slots import Slot
from pyramid.distill.supersession.subjects import SHARED, Subject
from pyramid.distill.supersession.terms import stems, terms
from pyramid.records import OWNER

_COMPATIBLE = Judgement(Verdict.COMPATIBLE)
_SAME = Judgement(Verdict.SAME, "Both say the same thing.")
_NEW_VALUE = Judgement(Verdict.REPLACES, "The newer gives another value for something that has only one.")
_NEW_NUMBER = Judgement(Verdict.REPLACES, "The newer gives another figure for the same thing.")
_SWITCHED = Judgement(Verdict.REPLACES, "The newer chooses something else for the same purpose.")
_DOUBT = Judgement(Verdict.CONFLICT, "They give different values, and neither says that anything changed.")

# A part of this many terms is a value ("Real Madrid"); a longer one makes another statement.
_EXCHANGED_TERMS = 2


def keys(claim: Claim) -> set[str]:
    """Two claims are only compared if they share a key."""
    return set(read(claim).keys)


def judge(older: Claim, newer: Claim, adjacent: bool = False) -> Judgement:
    """`adjacent`: the newer was said right after the older, by the same person in the same conversation."""
    old, new = read(older), read(newer)
    if old.normal == new.normal:
        return _SAME
    if not adjacent and old.keys.isdisjoint(new.keys):
        return _COMPATIBLE
    if says("skipped", new.news.text) and says("recurring", old.news.text):
        # One week's class is off, and the habit goes on.
        return _COMPATIBLE
    if verdict := _by_frame(old, new):
        return verdict if verdict is _NEW_VALUE else _by_news(old, new) or verdict
    verdict = _by_grammar(old, new, newer, adjacent)
    return verdict if verdict.verdict is Verdict.REPLACES else _by_news(old, new) or verdict


def _by_news(old: Reading, new: Reading) -> Judgement | None:
    if new.former or new.planned or old.former or not new.news.text:
        return None
    if moves_on(old.news, new.news) or (old.standing and ends(old.news, new.news)):
        return ENDED
    if not old.standing or new.additive:
        return None
    changes = revalues(old.news, new.news) or (
        not new.negated and (restates(old.news, new.news) or exchanges_ending(old.news, new.news))
    )
    return _NEW_VALUE if changes else None


def _by_grammar(old: Reading, new: Reading, newer: Claim, adjacent: bool) -> Judgement:
    if new.former or old.former or new.planned:
        return _COMPATIBLE
    if old.planned:
        return ENDED if calls_off(old, new) else _COMPATIBLE
    if not adjacent and all(key.startswith(GIST_KEY) for key in old.keys & new.keys):
        # One word in common is too little for the rules that assume a common subject.
        return _by_gist(old, new) or _COMPATIBLE
    if verdict := _by_attribute(old, new) or by_loss(old, new):
        return verdict
    if not old.subject.is_same(new.subject):
        return _by_owner(old, new) or by_parting(old, new) or _by_gist(old, new) or _COMPATIBLE
    for rule in (by_ending, by_negation, _by_figure, _by_choice, _by_substitution, by_parting, _by_gist):
        if verdict := rule(old, new):
            return verdict
    if adjacent and _corrects(old, new, newer):
        return Judgement(Verdict.REPLACES, "The newer corrects what was said just before.")
    return _COMPATIBLE


def _by_owner(old: Reading, new: Reading) -> Judgement | None:
    """People end and change things of their own ("User's laptop is ...") and of their team."""
    owners = {old.subject.owner, new.subject.owner}
    if new.subject.role or not (len(owners) == 1 or owners == {OWNER, SHARED}):
        return None
    if not old.subject.role:
        moved_on = pattern("{switch}").match(new.predicate)
        return by_ending(old, new) or ((_by_figure(old, new) or _by_choice(old, new)) if moved_on else None)
    if old.subject.name:
        lost = new.predicate.startswith("lost ") and new.dropped == frozenset(terms(old.subject.name))
        return ENDED if lost and old.slots else None
    if not old.predicate.startswith(("is ", "是")) or not old.slots:
        return None
    if new.changed and not new.negated and not new.additive:
        if re.match("uses|switched|migrated|writes", new.predicate) and _rival_kinds(old, new):
            return _SWITCHED
        if new.predicate.startswith("upgraded") and (verdict := _by_figure(old, new)):
            return verdict
    return by_ending(old, new)


def _by_frame(old: Reading, new: Reading) -> Judgement | None:
    if not old.frame or not new.frame or old.frame.wording != new.frame.wording:
        return None
    ours, theirs = old.frame.value, new.frame.value
    # "Paris" and "Paris, France" are one value, given in more or less detail.
    shorter = min(len(ours), len(theirs))
    if ours[:shorter] == theirs[:shorter] or new.additive:
        return _COMPATIBLE
    return _DOUBT if new.frame.repeatable and not new.changed else _NEW_VALUE


def _by_attribute(old: Reading, new: Reading) -> Judgement | None:
    found = None
    for held in old.slots:
        for given in new.slots:
            if held.attribute == given.attribute and held.subject.is_same(given.subject):
                verdict = _compare_values(held, given, old, new)
                if verdict and verdict.verdict is Verdict.REPLACES:
                    return verdict
                found = verdict or found
    return found


def _compare_values(held: Slot, given: Slot, old: Reading, new: Reading) -> Judgement | None:
    if held.ended:
        return None
    if given.ended:
        both_end = any(slot.ended and slot.attribute == held.attribute for slot in old.slots)
        return ENDED if given.value <= held.value | old.terms and not both_end else None
    if held.attribute == "named" and says("written", old.predicate) and "moved" in new.predicate:
        # What a thing is written in does not change when it is hosted elsewhere.
        return None
    if new.additive or held.value == given.value or ((held.several or given.several) and not new.changed):
        return None
    if not (new.changed or new.event or given.subject.name) and given.subject.role in listed("siblings"):
        # Another name or age is most likely another child; another town may be either.
        return None if held.attribute in ("name", "named", "age") else _DOUBT
    if held.attribute == "name" and "name" in old.subject.role and not new.changed and not new.subject.role:
        # A nickname stands beside the full name.
        return None
    if held.value < given.value or given.value < held.value:
        # A title with one more word is a promotion; a place or name with one more is only more exact.
        return (
            _NEW_VALUE
            if held.attribute == "occupation" and new.changed and held.value < given.value
            else None
        )
    # "A bank" may be the named employer, and a country may hold the town.
    restated = held.attribute in ("home", "employer") and not new.changed and not new.event
    if restated and _is_vague(old, held) != _is_vague(new, given):
        return None
    return _DOUBT if (given.doubt or held.doubt) and not new.changed else _NEW_VALUE


def _is_vague(reading: Reading, slot: Slot) -> bool:
    if slot.attribute == "home":
        return says("region", reading.predicate)
    return re.search(r"\b(?:at|for) (?:an?|the) |一家", reading.predicate) is not None


def _by_figure(old: Reading, new: Reading) -> Judgement | None:
    if not old.numbers or not new.numbers or old.numbers <= new.numbers or new.numbers <= old.numbers:
        return None
    if old.negated or new.negated or new.additive or ((old.event or new.event) and not new.changed):
        return None
    if old.event and not old.changed:
        return None
    if not new.changed and (says("cumulative", new.predicate) or says("numbered", new.predicate) or new.bare):
        return None
    if re.match("(?:like|love|enjoy|support)s ", new.predicate):
        return None
    # Where both give one attribute, that rule has already had its say.
    if {slot.attribute for slot in old.slots} & {slot.attribute for slot in new.slots} & {"age", "name"}:
        return None
    ignored = stems("figure")
    ours, theirs = old.topic - old.numbers - ignored, new.topic - new.numbers - ignored
    # "A 4-year-old" and "a meeting at 3" are one among several; a count or a setting is the only one.
    if re.match(r"(?:has|owns) an? |有一", new.predicate) and not new.changed:
        return None
    if ours and (ours == theirs or (new.changed and theirs and theirs <= ours)):
        return _NEW_NUMBER
    return None


def _by_choice(old: Reading, new: Reading) -> Judgement | None:
    if (
        old.negated
        or new.negated
        or new.additive
        or (old.event and not old.changed and "decided" not in old.predicate)
    ):
        return None
    if old.predicate.startswith("prefers ") and new.predicate.startswith("prefers "):
        rival = re.search(r" (?:to|over) (.+)", new.predicate)
        if rival and old.wording[1:] and terms(rival[1])[:1] == old.wording[1:2] != new.wording[1:2]:
            return _SWITCHED
    for kind, exclusive in _rival_kinds(old, new):
        if kind == "beverage" and old.numbers and new.numbers:
            # Cups of one drink are counted beside those of another.
            continue
        if pattern("{switch}").match(new.predicate) and not re.match(
            "like|love|hate|know|is learning", old.predicate
        ):
            return _SWITCHED
        if says("cumulative", new.predicate) and new.predicate.startswith(("support", "accept", "offer")):
            continue
        choosing = new.order or new.changed or new.predicate.startswith(("prefers", "uses", "works"))
        if choosing and (exclusive or new.changed) and _rest(old, kind) == _rest(new, kind):
            return _SWITCHED
    return None


def _rival_kinds(old: Reading, new: Reading) -> list[tuple[str, bool]]:
    """The kinds of which the newer names another member than the older does."""
    before = {kind for kind, _, _ in old.members} - {kind for kind, _, _ in old.members & new.members}
    return sorted({(kind, exclusive) for kind, _, exclusive in new.members if kind in before})


def _by_substitution(old: Reading, new: Reading) -> Judgement | None:
    """The same sentence with one part exchanged, where a word of change says that the old part is gone."""
    if old.negated or new.negated or new.additive or (old.event and not old.changed):
        return None
    if says("cumulative", old.predicate) or says("cumulative", new.predicate):
        return None
    shared, lost, gained = old.terms & new.terms, old.terms - new.terms, new.terms - old.terms
    if not lost or not gained or not shared:
        return None
    switched = re.match(r"(?:has )?(?:switched|changed|swapped|rewrote|ported)\b|改|换", new.predicate)
    if switched and old.wording[-1] == new.wording[-1] and old.wording[-1] in old.topic:
        return _SWITCHED
    if _differing_phrases(old, new) > 1:
        return None
    most = _EXCHANGED_TERMS * (1 if new.predicate.isascii() else 2)
    if len(lost) > most or len(gained) > most or new.event:
        return None
    alike = old.wording[0] == new.wording[0] or (old.wording[-1] == new.wording[-1] and old.subject.role)
    if new.order:
        # Instructions add up, unless they ask for the same thing "in" two different ways.
        stem, _, _ = new.predicate.rpartition(" in ")
        same_request = len(shared) > 1 and stem and stem == old.predicate.rpartition(" in ")[0]
        return (_SWITCHED if new.changed else _DOUBT) if same_request else None
    return _SWITCHED if new.changed and alike and shared & old.topic else None


def _differing_phrases(old: Reading, new: Reading) -> int:
    """Two make another statement: "stores uploads in S3", "stores logs in Loki"."""
    ours, theirs = (re.split(" (?:in|on|at|with|for|of) ", each.predicate) for each in (old, new))
    return sum(terms(one) != terms(other) for one, other in zip(ours, theirs, strict=False))


def _by_gist(old: Reading, new: Reading) -> Judgement | None:
    if (
        old.negated
        or new.negated
        or new.additive
        or (old.event and not old.changed and not old.gist.announces)
    ):
        return None
    if old.subject == Subject(new.subject.owner, renewed_thing(new) or "-") and old.predicate.startswith(
        ("is ", "是")
    ):
        return None if old.subject.role in listed("several") | listed("siblings") else ENDED
    kind = gives_another_value(old.gist, new.gist, old.subject, new.subject)
    if kind == "name" and (
        says("adding", old.news.text)
        or says("cumulative", old.predicate)
        or says("cumulative", new.predicate)
    ):
        return None
    if kind == "name" and {each for each, _, _ in old.members} != {each for each, _, _ in new.members}:
        # A database and a cache can both be used.
        return None
    return _NEW_VALUE if kind and (not old.news.text or rival_values(old.news, new.news)) else None


def _rest(reading: Reading, kind: str) -> frozenset[str]:
    """What a choice is about, apart from the thing chosen."""
    chosen = {term for each, member, _ in reading.members if each == kind for term in terms(member)}
    return reading.topic - chosen - stems("choosing")


def _corrects(old: Reading, new: Reading, newer: Claim) -> bool:
    flagged = pattern("correction|actually|sorry|更正|其实").match(newer.text) is not None
    return (
        flagged and len(old.terms - new.terms) == 1 and len(old.terms & new.terms) >= len(new.terms) - 1 > 0
    )
