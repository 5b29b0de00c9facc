"""The rules by which the newer claim ends or denies the older, and gives no other value."""

from __future__ import annotations

import re

from pyramid.distill.supersession.claims import Judgement, Verdict
from pyramid.distill.supersession.lexicon import pattern, says
from pyramid.distill.supersession.reading import Reading
from pyramid.distill.supersession.subjects import SHARED
from pyramid.distill.supersession.terms import stems, terms
from pyramid.records import OWNER

ENDED = Judgement(Verdict.REPLACES, "The newer says that this has ended.")
_OPPOSITE = Judgement(Verdict.REPLACES, "The newer says the opposite.")


def calls_off(old: Reading, new: Reading) -> bool:
    object_ = new.dropped - {"trip", "plan", "visit"}
    cancelled = re.search("cancel|called off|取消", new.predicate) is not None
    return cancelled and bool(object_) and object_ <= old.terms and old.subject.is_same(new.subject)


def by_loss(old: Reading, new: Reading) -> Judgement | None:
    """A pet that died is no longer kept, and a meeting that was cancelled has no date."""
    if (
        not new.gone
        or old.event
        or old.gone
        or (says("once", new.news.text) and says("recurring", old.news.text))
    ):
        return None
    if old.subject.is_same(new.subject):
        return ENDED if any(slot.attribute != "name" for slot in old.slots) else None
    name = re.escape(new.subject.name or new.subject.role or new.subject.owner)
    is_theirs = new.subject.owner in (old.subject.owner, SHARED) or not new.subject.role
    if is_theirs and re.match(
        rf"(?:has|owns|养了|有)[^,，]*(?:called |named |叫){name}(?:$|的.{{1,2}}$)", old.predicate
    ):
        return ENDED
    kept = (
        old.predicate.startswith(("has a", "owns a", "养了一", "有一"))
        and old.subject.owner == new.subject.owner
    )
    named = frozenset(terms(new.subject.name or new.subject.role))
    return ENDED if kept and not old.subject.role and named and named <= old.terms else None


def by_ending(old: Reading, new: Reading) -> Judgement | None:
    if not new.dropped or old.negated or re.search("allergic|intolerant|过敏", old.predicate):
        return None
    if (
        old.event
        and not old.slots
        and not re.match("decided|chose|started|switched|joined|bought", old.predicate)
    ):
        return None
    if not new.dropped <= old.terms:
        sold_the_kind = any(new.dropped == {kind} for kind, _, _ in old.members)
        return ENDED if sold_the_kind and old.predicate.startswith(("has", "owns", "drives")) else None
    # Leaving a town, or selling a guitar, ends neither the liking nor the playing.
    if re.match("sold|lost|left|moved|got rid|gave away|graduated|把|卖|离开", new.predicate) and re.match(
        "like|love|enjoy|play|miss|is from|喜欢|爱", old.predicate
    ):
        return None
    return ENDED


def by_negation(old: Reading, new: Reading) -> Judgement | None:
    if old.negated == new.negated or (new.dropped and new.negated):
        return None
    if old.negated:
        denied = old.dropped or old.topic
        if old.terms == new.terms and old.event == new.event and not old.event:
            return _OPPOSITE
        lacked = re.match(r"(?:does not (?:have|own)|has no|cannot|没有)", old.predicate) is not None
        resumed = pattern("{acquired}").match(new.predicate) and (
            lacked or new.changed or "start" in new.predicate
        )
        if denied and lacked and resumed and denied == {"pet"}:
            return _OPPOSITE if new.terms & stems("pets") else None
        exact = denied == new.topic and not lacked and (new.order or (new.changed and not new.event))
        return (
            _OPPOSITE
            if denied and (exact or (resumed and denied <= new.terms and len(new.topic - denied) < 3))
            else None
        )
    if old.event or new.event or not new.topic:
        return None
    if new.terms == old.terms or (new.topic == old.topic and (new.changed or new.order)):
        return _OPPOSITE
    # A denial covers the narrower statement only if it marks a change: "not on Sundays" leaves other days.
    return _OPPOSITE if new.changed and new.topic - {"need"} <= old.terms and new.topic != {"need"} else None


def by_parting(old: Reading, new: Reading) -> Judgement | None:
    if old.subject.owner != new.subject.owner and old.subject.owner not in new.gist.matter | {OWNER}:
        return None
    if (
        (new.negated and not new.dropped)
        or says("parting", old.predicate)
        or not says("parting", new.predicate)
    ):
        return None
    about_the_couple = says("coupled", old.subject.role) and old.predicate.startswith(("is ", "叫", "是"))
    names = new.dropped or new.gist.values["name"] or new.gist.matter
    coupled = about_the_couple or (not old.subject.role and says("coupled", old.predicate))
    return ENDED if coupled and old.terms & names - stems("people") else None
