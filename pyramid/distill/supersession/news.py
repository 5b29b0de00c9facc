"""Changes told as news: something has ended, has a new value, or has given way to the next stage of life.

The other rules line up the grammar of two statements. These find the thing that the newer one speaks of,
and look for it anywhere in the older.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from pyramid.distill.supersession.gists import GIST_KEY
from pyramid.distill.supersession.lexicon import kinds, listed, pattern, says, stages, value_classes, wordings
from pyramid.distill.supersession.subjects import SHARED, Subject
from pyramid.distill.supersession.terms import is_number, stem, stems, terms, tokens
from pyramid.records import OWNER

# Enough for the content words of a usual statement; each key costs a look-up for every new atom.
_WORD_KEYS = 5
# As many as there are cached readings.
_CACHED_TEXTS = 8192
# A value with no class of its own ("main", "the day shift") has at most this many terms.
_PLAIN_VALUE_TERMS = 3


@dataclass(frozen=True)
class News:
    text: str
    # Whose affair it is, and which of their people it is about, if any.
    owner: str
    people: frozenset[str]
    words: frozenset[str]
    # It has a word of change, and tells of more than one occasion.
    fresh: bool
    # The things that hold no longer, and the things that have a new value, each with that value's wording.
    ended: tuple[frozenset[str], ...]
    revalued: tuple[tuple[frozenset[str], str], ...]
    # The stages that it tells of being in, and of leaving, each with the value that it names.
    within: dict[str, frozenset[str]]
    beyond: dict[str, frozenset[str]]


def news_of(text: str, subject: Subject) -> News:
    undated = pattern("{when}").sub("", text)
    owner = OWNER if subject.owner.partition(" ")[0] in (SHARED, "instruction") else subject.owner
    kin = pattern("{kin}").findall(subject.role) or pattern("^用户的({kin})").findall(text)
    if says("impersonal", text):
        owner = OWNER
    if says("agent", text) and not (kin and kin[0] in listed("siblings") | listed("family")):
        owner, kin = OWNER if "User" in text else owner, []
    real = not says("unreal", text)
    ended = (found["thing"] for each in wordings("ended") if real and (found := each.search(undated)))
    revalued = (found for each in wordings("revalued") if real and (found := each.search(text)))
    return News(
        text=text,
        owner=owner,
        people=frozenset(terms(" ".join(kin))),
        words=frozenset(terms(text)),
        fresh=real and says("fresh", text) and not says("once", text),
        ended=tuple(filter(None, map(_thing, ended))),
        revalued=tuple(
            (thing, pattern("{remark}").sub("", found["value"]))
            for found in revalued
            if (thing := _thing(pattern("{when}").sub("", found["thing"])))
        ),
        within={each.name: _value(found) for each in stages() if (found := each.older.search(undated))},
        beyond={
            each.name: _value(found) for each in stages() if real and (found := each.newer.search(undated))
        },
    )


def _thing(phrase: str) -> frozenset[str]:
    named = frozenset(terms(pattern("{remark}").sub("", phrase))) - stems("light")
    if re.match("an? ", phrase):
        # "Dropped a class at Yale" leaves the rest of Yale.
        return named
    return named - stems("sorts") or named & stems("telling_sorts")


def _value(found: re.Match[str]) -> frozenset[str]:
    """What a wording captured. A group that is not `v` stands for its own name."""
    return frozenset(
        text.lower() if name.startswith("v") else name.rstrip("0123456789")
        for name, text in found.groupdict().items()
        if text
    )


def news_keys(news: News, *, standing: bool) -> set[str]:
    """Only a `standing` statement can be ended, so only it is filed under its words."""
    things = [*news.ended, *(thing for thing, _ in news.revalued)]
    words = {word for thing in things for word in _telling(thing)[:2]}
    if standing or news.fresh:
        words.update(_telling(news.words - stems("light") - stems("sorts"))[:_WORD_KEYS])
        words.update(news.words & stems("telling_sorts"))
    return {GIST_KEY + word for word in words} | {
        f"{GIST_KEY}stage {name}" for name in (*news.within, *news.beyond)
    }


def _telling(words: frozenset[str]) -> list[str]:
    return sorted((word for word in words if not is_number(word)), key=lambda word: (-len(word), word))


def ends(old: News, new: News) -> bool:
    if not new.ended or says("lasting", old.text) or says("once", new.text):
        return False
    if says("disposed", new.text) and says("skill", old.text):
        return False
    return any(
        thing <= old.words and thing not in old.ended and _same_affair(old, new, thing) for thing in new.ended
    )


def moves_on(old: News, new: News) -> bool:
    for stage in stages() if new.beyond and old.within else ():
        ours, theirs = old.within.get(stage.name), new.beyond.get(stage.name)
        if (
            ours is None
            or theirs is None
            or (ours and ours == theirs)
            or old.beyond.get(stage.name) == theirs
        ):
            continue
        if stage.linked:
            if _is_linked(old, new, exactly=stage.name in listed("exact_stages")):
                return True
        elif old.owner == new.owner and (old.people == new.people or _is_household(old, new, stage.anyone)):
            return True
    return False


def _is_linked(old: News, new: News, *, exactly: bool) -> bool:
    shared = (old.words & new.words) - stems("light") - stems("sorts") - {old.owner}
    if not shared or (exactly and not _matter(new.text) - stems("getting") <= old.words):
        return False
    known = old.owner == new.owner or new.owner.rpartition(" ")[2] in tokens(old.text) or _in_chinese(new)
    return known and new.people <= old.words


def _in_chinese(news: News) -> bool:
    return not news.text.isascii()


def _is_household(old: News, new: News, anyone: bool) -> bool:
    """A birth or a new housemate is told of with the other person as its subject."""
    return anyone and new.people <= stems("household") and old.people <= stems("household")


def revalues(old: News, new: News) -> bool:
    return any(
        thing <= old.words
        and _same_affair(old, new, thing)
        and (not thing & stems("several") or bool(thing & stems("singling")))
        and _is_another_value(old, new, thing, value)
        for thing, value in new.revalued
    )


def restates(old: News, new: News) -> bool:
    """The newer says over again what the older did, with a word of change and another value."""
    if not new.fresh:
        return False
    ours, theirs = _matter(old.text), _matter(new.text)
    shared = ours & theirs
    if (shared != theirs and (shared != ours or len(ours) == 1)) or not (
        shared or _counted(old.text) & _counted(new.text)
    ):
        return False
    if (shared and shared <= stems("several")) or not _same_affair(old, new, shared):
        return False
    adds = says("adding", old.text) or says("adding", new.text) or ours - theirs - stems("placing")
    return _is_another_value(
        old, new, shared, new.text, by_name=not adds and not theirs - ours - stems("placing")
    )


def exchanges_ending(old: News, new: News) -> bool:
    """The same words up to a last "in" or "as", then others: "writes messages in the imperative now"."""
    if not new.fresh:
        return False
    ours, theirs = (
        pattern("{manner}").fullmatch(pattern("{aside}| ?{lately},?").sub("", each.text))
        for each in (old, new)
    )
    if not ours or not theirs or not says("lately", new.text) or says("adding", new.text):
        return False
    before, after = set(terms(ours["how"])), set(terms(theirs["how"]))
    return (
        len(terms(ours["what"])) > 1
        and (terms(ours["what"]), ours["link"]) == (terms(theirs["what"]), theirs["link"])
        and _values(ours["how"]).keys() == _values(theirs["how"]).keys()
        and not (before <= after or after <= before)
    )


def rival_values(old: News, new: News) -> bool:
    """Whether the two give different values of one class, whatever they are values of."""
    return _is_another_value(old, new, _matter(old.text) & _matter(new.text), new.text)


@lru_cache(maxsize=_CACHED_TEXTS)
def _matter(text: str) -> frozenset[str]:
    """What a statement is about: its words without values, remarks and words of change."""
    text = pattern("{when}|{aside}|{fresh}|{unit}").sub(" ", text)
    text = text[:1].lower() + text[1:]
    for _, wording in value_classes():
        text = wording.sub(" ", text)
    return frozenset(terms(text)) - stems("light") - stems("sorts") - {"$", "€", "£", "%"}


def _counted(text: str) -> set[str]:
    return set(pattern(r"\b\w+s (?:a|per) (?:day|week|month)").findall(text))


def _same_affair(old: News, new: News, thing: frozenset[str]) -> bool:
    ours, theirs = old.words & stems("occasions"), new.words & stems("occasions")
    if (old.people and new.people and old.people != new.people) or (ours and theirs and not ours & theirs):
        return False
    if old.people and old.people <= thing & new.words and old.owner == new.owner:
        return new.people <= thing
    names_them = not new.people and (
        new.text.startswith("更正") or thing <= _values(old.text).get("name", set())
    )
    if names_them and old.owner == new.owner and (_in_chinese(new) or not old.people & stems("family")):
        return True
    if old.people - thing != new.people - thing:
        return False
    if old.owner == new.owner:
        return True
    # A subject with no article ("Standup moved") reads as someone's name, and so does the holder of a post.
    return all(
        each.owner == OWNER
        or frozenset(terms(each.owner)) - stems("sorts") <= thing
        or (says("holder", each.text) and bool(new.revalued))
        for each in (old, new)
    )


@lru_cache(maxsize=_CACHED_TEXTS)
def _values(text: str) -> dict[str, frozenset[str]]:
    found = {}
    for name, wording in value_classes():
        if spans := wording.findall(text):
            found[name] = frozenset(
                stem(word) for span in spans for word in (tokens(span) if span.isascii() else [span])
            )
            text = wording.sub(" ", text)
    return found


def _is_another_value(
    old: News, new: News, thing: frozenset[str], value: str, *, by_name: bool = True
) -> bool:
    held, given = (
        _values(old.text),
        dict(
            _values(
                pattern("{when}").sub("", value)
                if value == new.text and "day" not in _values(old.text) and "date" not in _values(old.text)
                else value
            )
        ),
    )
    for name in ("clock", "port"):
        # A bare figure is of the class that the older gives: "moved standup to 10".
        if name in held and "number" not in held and "number" in given and not says("labelled", value):
            given[name] = given.pop("number")
    for name, theirs in given.items():
        ours, theirs = held.get(name, frozenset()) - thing, theirs - thing
        if name == "name":
            if not says("holder", old.text):
                # A first word has its capital whether or not it is a name.
                ours -= {stem(word) for word in tokens(old.text)[:1]}
            if not by_name or len(given) > 1 or not _names_compete(old, new, thing, value):
                continue
        elif thing <= stems("people") or (name == "number" and _units_differ(old.text, value)):
            continue
        if ours and theirs and not (ours <= theirs or theirs <= ours):
            return True
    return not given and _is_another_word(old, new, thing, value)


def _units_differ(older: str, value: str) -> bool:
    ours, theirs = (
        {*terms(" ".join(pattern("{counted}").findall(each))), *(["time"] if says("timed", each) else [])}
        for each in (older, value)
    )
    return bool(ours and theirs and not ours & theirs)


def _names_compete(old: News, new: News, thing: frozenset[str], value: str) -> bool:
    """Whether two names fill the same place: two hosts or two holders, and not a host and a language."""
    if says("holder", new.text) or says("holder", old.text):
        return says("holder", old.text) and says("holder", new.text)
    if thing & stems("people") or says("lasting", old.text) or says("naming", old.text):
        return False
    if (
        value != new.text
        and set(terms(re.split("[A-Z]", value)[0])) - stems("placing") - stems("light") - old.words
    ):
        # "Is now available in German" says something else of it.
        return False
    if says("written", old.text) != says("written", new.text):
        return False
    ours, theirs = ({kinds()[w][0] for w in tokens(text) if w in kinds()} for text in (old.text, value))
    if says("written", new.text) or not (ours or theirs):
        return True
    return bool(ours & theirs) if (ours and theirs) or "language" in ours | theirs else True


def _is_another_word(old: News, new: News, thing: frozenset[str], value: str) -> bool:
    """The older says just what the thing is, and the newer exchanges that: "renamed the branch to main"."""
    said = pattern("(.+?)(?: is | are |是|叫|用(?!户)|(?<!现)在)(.+)").fullmatch(old.text)
    if "负责" in old.text:
        return says("holder", new.text) and not frozenset(terms(value)) <= old.words
    if not said or _thing(said[1]) != thing or _values(said[2]).keys() - {"name"}:
        return False
    ours, theirs = frozenset(terms(said[2])), frozenset(terms(value))
    fixed = _in_chinese(old) or says("single", said[1]) or "new " in new.text
    return fixed and 0 < len(theirs) <= _PLAIN_VALUE_TERMS and not (ours <= theirs or theirs <= ours)
