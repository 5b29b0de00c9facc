"""The attributes that a statement gives a value to, or ends."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pyramid.distill.supersession.lexicon import attributes, captured, kinds, listed, pattern, says
from pyramid.distill.supersession.subjects import SHARED, Subject, label
from pyramid.distill.supersession.terms import is_number, terms, tokens
from pyramid.records import OWNER
from pyramid.text.unicode import has_cjk

# Nouns that name an attribute which is more often given with a verb.
_ATTRIBUTE_OF_NOUN = {
    "name": "name",
    "名字": "name",
    "age": "age",
    "manager": "manager",
    "major": "major",
    "employer": "employer",
    "job": "occupation",
    "job title": "occupation",
    "title": "occupation",
    "location": "home",
    "city": "home",
    "phone": "phone",
    "bank": "bank",
    "car": "car",
    "home": "home",
    "flat": "home",
    "house": "home",
    "经理": "manager",
    "girlfriend": "partner",
    "boyfriend": "partner",
    "partner": "partner",
}
# More terms than this are a remark about a thing, not its value.
_VALUE_TERMS = 8


@dataclass(frozen=True)
class Slot:
    subject: Subject
    attribute: str
    value: frozenset[str]
    # The value holds no longer; an empty one ends whichever held.
    ended: bool = False
    # A second value may be an addition, unless the wording says that something changed.
    doubt: bool = False
    # A second value is an addition, unless the wording says that something changed.
    several: bool = False


def slots_of(subject: Subject, predicate: str, dated: str, *, changed: bool) -> tuple[Slot, ...]:
    """`dated` is the predicate with its dates left in, as a date can be the value."""
    is_attribute = subject.role in ("age", "name", "job", "title", "job title")
    known = () if is_attribute else tuple(_known(subject, predicate))
    if (
        subject.role
        and [slot.attribute for slot in known] == ["age"]
        and subject.role not in listed("siblings")
    ):
        # "The retry limit is 3" reads like an age, and is a figure too.
        known += tuple(_assigned(subject, dated, changed=changed))
    return (*_held_post(subject, predicate), *(known or _assigned(subject, dated, changed=changed)))


def _held_post(subject: Subject, predicate: str) -> Iterator[Slot]:
    """A post that has one holder: "Ben is the tech lead", "Maria leads the payments team"."""
    post = pattern(r"(?:is|became|took over as) the (?:new )?(.+)|(?:leads|manages|runs|heads|owns) (the .+)")
    if not subject.role and subject.owner not in (OWNER, SHARED) and (match := post.fullmatch(predicate)):
        holder = frozenset(terms(subject.owner))
        yield Slot(Subject(SHARED, label(match[1] or f"head of {match[2]}")), "named", holder, doubt=True)


def endings_of(subject: Subject, predicate: str) -> tuple[Slot, ...]:
    return tuple(
        Slot(subject, attribute.name, frozenset(terms(captured(match))), ended=True)
        for attribute in attributes()
        for wording in attribute.ends
        if (match := wording.match(predicate))
    )


def _known(subject: Subject, predicate: str) -> Iterator[Slot]:
    for attribute in attributes():
        match = next(filter(None, (wording.match(predicate) for wording in attribute.holds)), None)
        if match and (value := frozenset(terms(captured(match)))):
            # Teams and services move to tools and versions, not only to towns.
            if attribute.name == "home" and _is_technical(subject, captured(match), predicate):
                continue
            yield Slot(subject, attribute.name, value, doubt=attribute.doubt)


def _is_technical(subject: Subject, value: str, predicate: str) -> bool:
    thing = subject.owner == SHARED and bool(subject.role) and "moved" in predicate
    tool = any(word in kinds() or is_number(word) for word in tokens(value))
    return thing or tool or says("calendar", value) or value.lower().endswith((" team", " department"))


def _assigned(subject: Subject, predicate: str, *, changed: bool) -> Iterator[Slot]:
    """Values given to a noun: "the deadline is", "moved the standup to", "uses Vim as their editor"."""
    moved = pattern(r"{setting} (the|their) (.+?) (?:from .+? )?(?:to|until|in(?= (?-i:[A-Z]))) (.+)").match(
        predicate
    ) or pattern(
        r"(?:dyed|painted|has|got|found) (their|a new) (\w+)(?:,| called| named|(?<=hair)) (.+)"
    ).match(predicate)
    if moved:
        owner = SHARED if moved[1] == "the" else subject.owner
        if predicate.startswith("renamed"):
            yield Slot(Subject(owner, label(moved[2])), "name", frozenset(terms(moved[3])))
        noun = label(re.sub(" (?:back|up|forward|down)$", "", moved[2]))
        # "The wedding" may be the speaker's or everyone's.
        for each in dict.fromkeys(
            (owner, subject.owner, SHARED if subject.owner == OWNER and moved[1] != "a new" else owner)
        ):
            yield from _valued(Subject(each, noun), moved[3], changed=True)
    elif regular := pattern(r"has (?:an? |their )?([a-z ]+?) (?:on|every) ({day}s?)$").match(predicate):
        # A second day may be a second lesson, so only "moved to" and the like replace it.
        yield Slot(
            Subject(subject.owner, label(regular[1])), "date", frozenset(terms(regular[2])), several=True
        )
    elif used := pattern(r"(?:uses?|is using|switched to|chose|picked) (.+?) (?:for|as) (.+)").match(
        predicate
    ):
        if changed or not says("additive", predicate):
            yield Slot(
                subject, "tool for " + " ".join(terms(used[2])), frozenset(terms(used[1])), several=True
            )
    elif subject.role and not subject.name and not subject.is_one_of_several:
        given = pattern(
            r"(?:{setting}(?: back| up| down| forward)?(?: from .+?)? (?:to|until|for)|(?:is|are|will be)"
            r"(?: due| scheduled| set| hosted| held| deployed| written)?(?: on| at| for| in)?"
            r"|lives (?:in|at)|(?:starts|ends|expires|opens|closes) (?:at|on|in)) (.+)"
            r"|(?:是|为|在|：|定在|部署在|(?:改|换|变|推迟|提前|延期?|调整|涨|降|升级?)[到成为至在]了?)(.+)"
        ).match(predicate)
        if given:
            yield from _valued(subject, given[1] or given[2], changed=changed)


def _valued(subject: Subject, wording: str, *, changed: bool) -> Iterator[Slot]:
    value = frozenset(terms(wording))
    if not 0 < len(value) <= _VALUE_TERMS * (2 if has_cjk(wording) else 1):
        return
    noun = subject.role
    if noun in _ATTRIBUTE_OF_NOUN and subject.owner != SHARED and _fits(noun, wording):
        yield Slot(Subject(subject.owner), _ATTRIBUTE_OF_NOUN[noun], value)
    elif says("single", noun):
        yield Slot(subject, "value", value)
    elif shape := _shape(wording):
        yield Slot(subject, shape, value, doubt=shape == "named" and has_cjk(wording) and not changed)


def _fits(noun: str, wording: str) -> bool:
    """Tells "User's manager is Priya" from "User's manager is kind"."""
    if noun in ("age", "major", "name", "title", "job title", "名字"):
        return True
    if noun == "job":
        return says("trade", wording)
    if noun in ("flat", "house"):
        return pattern("{name}").fullmatch(wording) is not None and not says("calendar", wording)
    if has_cjk(noun):
        return len(wording) <= len("欧阳娜娜了")
    return not wording.islower() and (
        noun in ("phone", "car") or pattern("{name}").fullmatch(wording) is not None
    )


def _shape(wording: str) -> str:
    """A meeting has a day, an hour and a room at once, so only values of one shape compete."""
    if says("calendar", wording):
        return "date"
    if pattern(r"^\d\d?(?::\d\d|(?::\d\d)? ?[ap]m)|^noon|\d+点").search(wording):
        return "time"
    if pattern(r"^\S*[@/]\S+$").search(wording):
        return "address"
    if pattern(
        r"(?:about |around )?[$€£¥+]?\d[\d.,: -]*(?:[a-z%]+|[元万块千])?(?: (?:a|per) \w+)?了?$"
    ).match(wording):
        return "amount"
    if pattern(r"\d+ {name}").fullmatch(wording):
        return "address"
    if pattern("(?:an? )?{name}|[张王李赵刘陈杨黄周吴徐孙马朱胡林小老]\\w\\w?了?").fullmatch(wording):
        return "named"
    if pattern(r"\w\w云了?").fullmatch(wording):
        return "named"
    numbered = pattern(r"([a-z]+) \d\S*").fullmatch(wording)
    return numbered[1].lower() if numbered else ""
