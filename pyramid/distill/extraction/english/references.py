"""Words that point elsewhere: resolved from the same or the previous turn when that is clear, and otherwise fatal."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pyramid.distill.extraction.english.dates import WHEN
from pyramid.distill.extraction.english.subjects import NAME, RELATION
from pyramid.distill.extraction.english.tidy import spelled_out
from pyramid.distill.extraction.english.verbs import AUXILIARIES, main_verb
from pyramid.distill.extraction.wordlists import ENGLISH

_PERSON = re.compile(
    rf"\b(?:[Mm]y|[Oo]ur|(?:have|adopted|got) an?) (?P<relation>(?:[\w-]+ )??{RELATION})\b(?!'s (?!name))"
    rf"(?:(?:,| named| called|'s name is| is called| is named)? (?P<name>{NAME}))?"
)
_THING = re.compile(
    r"^(?:I (?:\w+ )?(?:bought|got|have|own|adopted|drive) an? (?:new )?|[Mm]y )"
    r"(?P<thing>[a-z]+)(?= is\b| last\b| yesterday|$)"
)
_PLACE = re.compile(rf"\b(?:in|to|at|visited) (?P<place>{NAME})")
_NAMED_OBJECT = re.compile(
    rf"(?:I|[Ww]e) (?:[a-z]+ ){{1,3}}?(?P<owned>an? (?:new )?)?(?P<name>{NAME})(?: (?:last|this) \w+| yesterday)?$"
)
# After other verbs, "it" is often empty: "I made it", "I get it".
_OBJECT = re.compile(
    r"((?:I|[Ww]e) (?:(?:\w+ly|have|been|do not|still|now|just|never|stopped) )*"
    r"(?:us(?:e|ed|ing)|ride|drive|play|speak|wear|prefer|hate|sold|dropped|cancell?ed|uninstalled|quit) )it\b"
)
_AT_HAND = ENGLISH.any_of("periods", "workplaces")
_POINTER = re.compile(
    rf"""\b(?:it|its|them|they|their|he|she|him|his|her|those|here|such|both|the\ same|the\ other\ one|so(?=$)
    |(?:this|these)(?!\ (?:\w+day|{_AT_HAND})\b)|there(?!\ (?:is|are|was|were)\b)
    |that(?=$|,|\ (?:one|way|too|kind|sort|type|much|stuff|before
        |in|for|with|to|at|on|as|when|a\ lot|every|all)\b)
    |(?:(?<=^)|(?<=\bof\ )|(?<=\bto\ )|(?<=\bfor\ )|(?<=\bwith\ )|(?<=\babout\ )|(?<=\blike\ )|(?<=\bon\ )
        |(?<=\bin\ )|(?<=\bat\ )|(?<=\blove\ )|(?<=\bfrom\ )|(?<=\bdo\ )|(?<=\btry\ ))that
    |(?:one|ones|some|any)(?=$|\ (?:too|yet|before|for|in|last|yesterday|myself)\b))\b""",
    re.VERBOSE | re.IGNORECASE,
)
# A pronoun after a noun and then a link points at that noun: "I bought a bike and ride it daily".
_ANTECEDENT = re.compile(
    r"(?:\b(?:a|an|the|[Mm]y|[Oo]ur|The|two|three|\w{3,}[^s\W]s)\b|(?<=\s)[A-Z]\w)"
    r".*\b(?:and|but|because|when|since|who|that|so|to|until|before|after|if|while)\b"
)
_OWN_PERSON = re.compile(rf"\b{RELATION}\b|\b(?!I\b|My\b|We\b|The\b)[A-Z]\w+ \w")
_PLURAL = re.compile(r"\b(?:people|children|(?!always|sometimes|this)[a-z]{2,}[^\Wsu]s)\b")
# Only the words before the clause could finish it: "So am I", "I go twice a year".
_ELLIPTICAL = re.compile(
    r"(?i)^(?:(?:so|neither|nor) )?(?:am|do|does|did|have|was) (?:I|my)\b"
    r"|^(?:since|when|while|until|because|after|before) I [^,]*$|\bthat (?:pic|photo|picture)|^I am yes"
    r"|^mine |^I (?:do|am|have|did)(?: not)?(?:,| after all)|\b(?:something|a project)(?: lately)?$"
    r"|^I (?:think|guess) (?:\S+ ?){1,2}$|\b(?:for|about|of|to|with|in) (?:it|them)$"
    r"|\b(?:read|saw|watched|got|bought|love|like|loved|tried) that \w+$| a (?:few|couple)$"
    r"|\b(?:had|got|have) one (?:done|made)\b|\b(?:be|is|was|are) mine$|^I have no idea\b"
    r"|\b(?:two|three|four|five|\d+|dozen) (?:so far|since|already|stocked)\b|^I do not \w+ yet\b"
    r"|^I (?:own|run|have) the \w+$|\b(?:other favou?rite|(?:huge|big) fan|let me \w+)$"
    r"|\bbeen (?:going|playing|doing so) (?:every|once|twice|\w+ times)\b"
    r"|\b(?:other|local|different|more) (?:options|genres|ones|things)$"
    r"|\bthe (?:first|second|third|last|other) (?:option|version|suggestion)$"
    r"|^I (?:am|got|was) allergic$|^my (?:\w+ )?favou?rites? (?:is|are) |\banother (?:at|in|from|last|yesterday)\b"
    r"|\bin (?:a )?few (?:hours|minutes)$|\bweekends? later$|\b(?:a|my) (?:\w+ )?copy$|^I (?:\w+ )?went to a place\b"
    r"|(?<!of )(?<!a )(?<!the )(?<!coal )(?<!gold )\bmine\b"
    r"|\b(?:to|with|of) then\b|\bsomething (?:similar|like)\b|^[Mm]y (?:(?!\b(?:and I|because|when|so)\b).)* him\b"
    r"|\bto go (?:every|again|back$)|, I (?:go|do|play)$|\b(?:leave|keep|make|take|put|add|get|use) that (?:out|off|up)"
    r"|^I (?:\w+ly |do not |just )?(?:go|went|play|started|tried|won|lost|use|watch|like|love|got|finished)"
    r"(?:$| (?:once|twice|a (?:few|couple of) times|every|a lot|all the time|sometimes|when|often|last|yesterday)\b)"
)
_LITERAL = re.compile(r'\b(?:s?he|they)/\w+|"[^"]*"|`[^`]*`|“[^”]*”')
_STUB = (
    ENGLISH["prepositions"] - {"out", "up", "off", "over", "around", "in", "on", "before"}
    | AUXILIARIES
    | {"not", "and", "but", "a", "the", "my"}
)


@dataclass(frozen=True)
class Referents:
    """What "she", "it" and "there" would mean in the next clause."""

    person: str | None = None
    thing: str | None = None
    place: str | None = None
    # What "it" would mean as an object: "I tried Obsidian. I use it daily."
    named: str | None = None
    # One works "at" a firm and "in" a town.
    preposition: str = "in"


def referents(text: str, before: Referents) -> Referents:
    people = {
        f"my {match['relation'].removeprefix('new ')}" + (f" {match['name']}" if match["name"] else "")
        for match in _PERSON.finditer(text)
        if not match["relation"].endswith("family")
    }
    words = text.split()
    verb = main_verb(words)
    if (
        verb
        and re.fullmatch(r"[A-Z]\w+ [A-Z]\w+", name := " ".join(words[:verb]))
        and not people
        and words[0] not in ("My", "The", "Our")
    ):
        people = {name}
    # With two people in play, or a stranger's name, a pronoun is no longer clear.
    person = next(iter(people)) if len(people) == 1 else None
    if not people and not re.search(r"\b(?:with|met|saw|and|told) (?:an? |[A-Z])", text):
        person = before.person
    thing, places = _THING.match(text), _PLACE.findall(text)
    named = _NAMED_OBJECT.match(text)
    return Referents(
        person,
        f"my {thing['thing']}" if thing else None,
        places[0] if len(places) == 1 else None,
        (f"my {named['name']}" if named["owned"] else named["name"]) if named and not people else None,
        "at" if len(places) == 1 and f"at {places[0]}" in text else "in",
    )


def carried_over(turn: str, *, own: bool) -> Referents:
    """What the last sentence of the turn before leaves a pronoun to mean. `own` if the speaker wrote it."""
    last = re.split(r"(?<=[.!?])\s+", turn.strip())[-1].rstrip(".!? ")
    if own:
        return referents(spelled_out(last), Referents())
    if re.search(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b", last):
        # The other person's sister is not the speaker's.
        return Referents()
    person = referents(re.sub(r"\b[Yy]our\b", "my", last), Referents()).person if "our " in last else None
    # A name after a comma is the speaker's own, as they were addressed.
    names = re.findall(rf"(?<=[a-z] ){NAME}(?!')", last)
    name = names[0] if len(names) == 1 and not person and not WHEN.fullmatch(names[0]) else None
    return Referents(person, None, name, name, "at" if f"at {name}" in last else "in")


def resolved(text: str, known: Referents) -> str:
    if known.person and (match := re.match(r"(?i)(?:(s?he|they)|his|her|their)\b", text)):
        plural = (
            known.person.endswith(("s", "children"))
            and not known.person.endswith("ss")
            and known.person.islower()
        )
        if plural == (match[0].lower() in ("they", "their")):
            owner = re.sub(f" {NAME}$", "", known.person) if " name " in text else known.person
            return (owner if match[1] else owner + ("'" if plural else "'s")) + text[match.end() :]
    if known.thing and (match := re.match(r"(?i)it(?= is (?:an? |called |named ))|(its)(?= name)", text)):
        return known.thing + ("'s" if match[1] else "") + text[match.end() :]
    if known.named and (match := _OBJECT.match(text)):
        return match[1] + known.named + text[match.end() :]
    if known.place:
        text = re.sub(
            r"\b(moved|moving|went|been|going) there\b", lambda verb: f"{verb[1]} to {known.place}", text
        )
        return re.sub(
            r"\b((?:live|living|work|stud|stay|teach|start)\w*|grew up|born) there\b",
            lambda match: f"{match[1]} {known.preposition} {known.place}",
            text,
        )
    return text


def dangles(text: str) -> bool:
    """Whether the clause leans on something that it doesn't name."""
    text = _LITERAL.sub("Title", text)
    if _ELLIPTICAL.search(text):
        return True
    if text.rsplit(" ", 1)[-1] in _STUB and not re.search(r"\b(?:that|what|who|where|as|than|\w+ I) ", text):
        return True
    for match in _POINTER.finditer(text):
        word, before = match[0].lower(), text[: match.start()]
        if before and match[0][0].isupper():
            continue
        if word in ("he", "she", "him", "his", "her", "their", "its") and _OWN_PERSON.search(before):
            continue
        # The subject can't be its own object: "My kids love them".
        others = re.sub(r"^(?:[Mm]y|[Oo]ur) \w+", "", before) if word == "them" else before
        if word in ("them", "their", "they") and _PLURAL.search(others):
            continue
        is_unnamed = word in ("this", "these", "those", "here", "them", "he", "she", "him", "his", "her")
        if is_unnamed or not _ANTECEDENT.search(before):
            return True
    return False
