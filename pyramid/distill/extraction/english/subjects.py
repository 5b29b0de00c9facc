"""Who or what an English clause is about."""

from __future__ import annotations

import re

from pyramid.distill.extraction.candidates import Form
from pyramid.distill.extraction.english.person import speaks_of_self
from pyramid.distill.extraction.english.verbs import BASES, is_adverb, main_verb
from pyramid.distill.extraction.wordlists import ENGLISH

TEAM = "the team"
RELATION = rf"(?:{ENGLISH.any_of('relations')}(?:-in-law)?s?)"
NAME = r"(?:(?:Dr|Mr|Mrs|Ms)\.? )?[A-ZÀ-Þ][\w-]+(?: [A-ZÀ-Þ][\w-]+)?"
_RELATIVE = re.compile(rf"(?i:(?P<relation>(?:[\w'-]+ ){{0,2}}{RELATION}))\b(?:,? \(?(?P<name>{NAME}))?")
_WORK = re.compile(rf"(?i:\b{ENGLISH.any_of('work_words')}(?:s|e?d|ing)?\b)|`|\w[_/]\w|\b[a-z]+[A-Z]")
_STANDING_LEAD = re.compile(
    rf"(?:please,? )?{ENGLISH.any_of('standing_leads')},? (?:please )?", re.IGNORECASE
)
_CONDITION = re.compile(
    r"(?:when(?:ever)?|if|before|after|for|in|every time|unless)\b[^,]{3,100}, (?:please )?", re.IGNORECASE
)
_FRONT = re.compile(
    rf"{ENGLISH.any_of('prepositions', 'fronted', 'subordinators')}\b[^,]{{0,100}}, ", re.IGNORECASE
)


def is_order(text: str) -> bool:
    """Whether the clause is an imperative, perhaps after "From now on" or "When you write tests,"."""
    for lead in (_STANDING_LEAD, _CONDITION):
        if match := lead.match(text):
            text = text[match.end() :]
    words = text.split()
    rest = [word for word in words if word.lower() not in ("please", "no", "not") and not is_adverb(word)]
    if not rest or len(words) < 2:
        return False
    if re.match(r"(?i)no (?:more )?\w+", text) and main_verb(words) is None:
        return True
    # "Work is busy" and "Design reviews happen on Fridays" only look like orders.
    verb = main_verb(words)
    is_subject = (
        verb is not None
        and verb <= 2
        and words[0].lower() not in ("always", "never", "do", "please", "use", "keep", "make")
    )
    is_name = (
        len(words) > 2
        and words[1][0].isupper()
        and verb is not None
        and verb <= 4
        and words[0].lower() not in ENGLISH["request_verbs"] | {"always", "never", "use"}
    )
    return (rest[0].lower() in BASES or rest[0].lower() == "be") and not (is_subject or is_name)


def subject_of(text: str, speaker: str, *, guess: bool = False) -> tuple[Form, str] | None:
    """The form and subject of a statement, or None if no subject and verb can be found."""
    main = (
        text[front.end() :]
        if (front := _FRONT.match(text))
        and not re.match("(?i)my |the |this (?:project|repo|codebase|app|service)", text)
        else text
    )
    if re.match(r"(?i)(?:I|me and|[\w' ]{2,30} and (?:I|me)) ", main) and speaks_of_self(main):
        return Form.SELF, speaker
    if re.match(r"[Ww]e |[Oo]ur ", main) and _WORK.search(main) and not re.search(rf"\b{RELATION}\b", main):
        verb = main_verb(main.split()) if main[0] in "Oo" else None
        return Form.TEAM, " ".join(["the team's", *main.split()[1:verb]]) if verb else TEAM
    if re.match(r"[Ww]e ", main):
        return Form.SELF, speaker
    words = re.sub(r"(?i)^(?:it )?turn(?:s|ed) out,? (?:that )?", "", main).split()
    verb = (
        main_verb(words, guess=guess) if words and words[0].lower() not in ENGLISH["not_subjects"] else None
    )
    if verb is None or (verb == len(words) - 1 and words[0].lower() in ENGLISH["prepositions"]):
        return None
    phrase = " ".join(words[:verb]).rstrip(",")
    has_inner_subject = re.search(r"\b[a-z]+ I\b", phrase) and words[0].lower() not in ENGLISH[
        "determiners"
    ] | {
        "one",
        "all",
    }
    if has_inner_subject or words[verb - 1] in ("that", "who", "which"):
        # The only verb is in a clause that hangs from a fragment: "Best job since I left school".
        return None
    if owned := re.match(r"(?i)(?:(?:one|both|all|two) of )?(?:my|our) (.+)", phrase):
        return _owned(owned[1], speaker)
    if re.match(r"(?i)\w+ing to ", main) and not speaks_of_self(main):
        # "Trying to get the roof fixed" has lost its subject.
        return None
    if speaks_of_self(text):
        is_person = re.fullmatch(NAME, phrase) and not phrase.endswith("ing")
        if is_person and re.search(rf"\bmy (?:\w+ ){{0,2}}{RELATION}\b", main):
            return Form.CIRCLE, phrase
        return Form.SELF, speaker
    if re.fullmatch(rf"(?i)(?:the )?{ENGLISH.any_of('family')}s?", phrase):
        return Form.CIRCLE, f"{speaker}'s {phrase.lower().removeprefix('the ')}"
    phrase = re.sub(r"^(?:The|A|An) (?=[a-z]|[A-Z]{2})", lambda article: article[0].lower(), phrase)
    return Form.WORLD, phrase


def _owned(phrase: str, speaker: str) -> tuple[Form, str]:
    """The subject of "My <phrase> …": someone close, a belonging, or a side of the speaker."""
    phrase = re.sub(r"'s? (?:\w+ )?(?:name|birthday|age|job|favou?rite\b.*)s?$", "", phrase)
    relative = _RELATIVE.match(phrase)
    if relative and not phrase.startswith("favo"):
        rest = phrase[relative.end() :]
        if relative["name"] and not rest.startswith("'"):
            return Form.CIRCLE, relative["name"]
        if not rest or not re.fullmatch(r"(?: \w+)+", rest) or rest.split()[-1] not in ENGLISH["attributes"]:
            return Form.CIRCLE, f"{speaker}'s {phrase.split(',')[0]}"
    if set(phrase.lower().split()) & ENGLISH["attributes"]:
        return Form.SELF, speaker
    return Form.CIRCLE, f"{speaker}'s {phrase.split(',')[0]}"
