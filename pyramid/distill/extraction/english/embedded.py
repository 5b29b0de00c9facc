"""Facts that a question or request takes for granted: "a gift for my wife Anneke, who loves pottery"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pyramid.distill.extraction.english.dates import WHEN
from pyramid.distill.extraction.english.subjects import NAME, RELATION
from pyramid.distill.extraction.english.tidy import filler_length
from pyramid.distill.extraction.wordlists import ENGLISH

# The rest of a clause, up to where the request takes over again.
_REST = r"(?:(?! (?:and|but|so) (?:I|what|how|can|could|please)\b)[^,.?!;:]|\.\d)+"
_AGE = r"(?:\d\d?|[a-z]{3,6})[- ](?:year|month)[- ]old"
_RELATIVE = re.compile(
    rf"\b[Mm]y (?:(?P<age>{_AGE}) )?(?P<relation>(?:(?:best|little|big|older|younger) )?{RELATION})\b(?!')"
    rf"(?:,? (?P<name>(?!I\b){NAME}))?(?:,? who(?P<clause>(?: |'s ){_REST}))?"
)
_COUNTED = re.compile(rf"\bmy (?P<owned>(?:two|three|four|five|[2-9]) (?:young |little )?{RELATION})\b(?!')")
# A make or model, and perhaps the kind of thing that it is.
_BELONGING = re.compile(
    r"\bmy (?:new |old )?(?P<model>(?:(?:19|20)\d\d )?(?:[A-Z]|i(?=[A-Z]))[\w-]+(?: [A-Z\d][\w-]*){0,3})"
    rf"(?:(?P<kind> {ENGLISH.any_of('belongings')})\b|(?=[,.?!]|'s |$| {ENGLISH.any_of('prepositions')} ))"
)
_MODEL = re.compile(r"^(?:i[A-Z]|\d{4} )|^[A-Z][a-z]+ (?:\w+ )?(?:[A-Z-]*\d[\w-]*|GT\w?|Pro|Air|Mini|Max)$")
_UPKEEP = re.compile(rf"(?i)\b{ENGLISH.any_of('upkeep')} $")
_CONDITION = re.compile(
    rf"\bmy (?P<condition>(?:(?:chronic|severe|mild|type [12]) )?"
    rf"(?:{ENGLISH.any_of('conditions')}|\w+ (?:allergy|intolerance)))(?=[,.?!]|$| (?:and|in|at|when|with)\b)"
)
_OCCASION = re.compile(
    rf"\bmy (?:upcoming )?(?P<occasion>(?:first )?{ENGLISH.any_of('occasions')}(?: (?:to|at|with) {NAME})?) "
    r"(?=(?:in|on|next) )"
)
_PREMISE = re.compile(
    r"(?:\b(?:(?:keep|bear)(?:ing)? in mind|seeing as|taking into account|given|considering|tell my \w+)(?: that)? "
    rf"|, (?=I(?:'m| am) (?!not sure|wonder|curious)))(?P<premise>(?:I|my)\b{_REST})"
)
_ROLE = re.compile(
    r"(?:\bfor (?=.* like me\b)|(?:(?<= I )|(?<=way )).{3,60}(?<!such)(?<!well) as (?=.*\?))"
    rf"an? (?P<role>(?:[\w-]+ ){{0,2}}{ENGLISH.any_of('roles')})(?: like me\b|(?=\?))"
)
_MEDICINE = re.compile(r"\bthe (?P<medicine>[a-z]{5,}) (?:that )?I(?:'m| am) on(?=[,.?!]|$)")
_DONE = re.compile(
    r"\bthe (?P<thing>(?:[\w-]+ ){0,2}[\w-]+?) (?:that )?I "
    r"(?P<deed>attended|bought|adopted|joined|visited|signed up for|booked)(?P<rest>(?: [\w ]{1,25})?)(?=\?)"
)
_UNREAL = re.compile(r"(?i)\b(?:if|whether|suppose|imagine|wish|character|story|example)\b")


def presupposed(sentence: str) -> Iterator[tuple[int, int, str]]:
    """Each fact as a span of the sentence, and as the speaker would have stated it."""
    for pattern in (
        _RELATIVE,
        _COUNTED,
        _BELONGING,
        _CONDITION,
        _OCCASION,
        _PREMISE,
        _ROLE,
        _MEDICINE,
        _DONE,
    ):
        for match in pattern.finditer(sentence):
            # "I was wondering if you could" only asks; any other "if" makes what follows a supposition.
            before = re.sub(r"(?i)\b(?:if|whether) you\b", "", sentence[: match.start()])
            if not _UNREAL.search(before) and (said := _stated(match)):
                yield match.start() + 2 * match[0].startswith(", "), match.end(), said


def _stated(match: re.Match[str]) -> str | None:
    parts, before = match.groupdict(), match.string[: match.start()]
    if match.re is _RELATIVE:
        # "Hello my friend John" addresses him.
        is_address = not match["clause"] and filler_length(before) == len(before)
        return None if is_address else _of_relative(match)
    if match.re is _BELONGING:
        # Capitals alone as often mark a language or a document: "my Spanish", "my Cover Letter".
        is_product = parts["kind"] or _MODEL.search(parts["model"]) or _UPKEEP.search(before)
        is_named_day = WHEN.search(parts["model"].lstrip("0123456789"))
        return (
            f"I have {_a(parts['model'])}{parts['kind'] or ''}" if is_product and not is_named_day else None
        )
    if match.re is _DONE:
        # One bare noun, such as "the thing I bought", says too little.
        is_dated = WHEN.fullmatch(parts["rest"].strip())
        is_clear = is_dated or (" " in parts["thing"] and not parts["rest"])
        return f"I {parts['deed']} {_a(parts['thing'])}{parts['rest']}" if is_clear else None
    if match.re is _OCCASION:
        when = WHEN.match(match.string, match.end())
        return when and f"I have my {parts['occasion']} {when[0]}"
    if condition := parts.get("condition"):
        return f"I have {_a(condition) if condition.endswith(('allergy', 'intolerance')) else condition}"
    if medicine := parts.get("medicine"):
        return f"I am on {medicine}" if re.search("(?:in|ine|ol|ide|pril|pam|one)$", medicine) else None
    if parts.get("role"):
        return f"I am {_a(parts['role'])}"
    return f"I have {parts['owned']}" if parts.get("owned") else parts.get("premise")


def _of_relative(match: re.Match[str]) -> str | None:
    relation, name = match["relation"], match["name"]
    if name and WHEN.fullmatch(name):
        return None
    described = " ".join(filter(None, (match["age"], relation)))
    if match["clause"]:
        predicate = re.sub("^'s ", " is ", match["clause"])
        return f"my {described}{f' {name}' if name else ''}{predicate}"
    if relation.endswith(("s", "family", "children")) and relation != "boss":
        return None
    if name:
        return f"I have {_a(described)} called {name}"
    return f"I have {_a(described)}" if match["age"] else None


def _a(phrase: str) -> str:
    return f"{'an' if re.match(r'(?i)[aeio]|8|11|18', phrase) else 'a'} {phrase}"
