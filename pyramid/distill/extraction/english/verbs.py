"""Enough of English verbs to find a clause's main verb and to change its person."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pyramid.distill.extraction.wordlists import ENGLISH

_PASTS = ENGLISH.pairs("irregular_pasts")
_PAST_FORMS = frozenset(_PASTS.values())
BASES = ENGLISH["verbs"] | frozenset(_PASTS)
AUXILIARIES = ENGLISH["auxiliaries"]
_IRREGULAR_PRESENT = {"am": "is", "are": "is", "were": "was", "have": "has", "do": "does", "go": "goes"}
_NOT_BEFORE_VERB = ENGLISH["determiners"] | ENGLISH["prepositions"]
_FUTURE = re.compile(
    r"\b(?:will|going to|plans?|planning(?! (?:meeting|session|call))"
    r"|due|wants? to|hopes? to|needs? to|ha(?:s|ve) to|starts|leaves"
    r"|(?:is|are|am) (?:\w+ly |also )?\w+ing)\b"
)


def third_person(verb: str) -> str:
    """The form that follows "she", given the one that follows "I"."""
    word = verb.lower()
    if word in _IRREGULAR_PRESENT:
        return _IRREGULAR_PRESENT[word]
    inflected = word.endswith("ing") or (word.endswith("s") and not word.endswith("ss"))
    if (
        word in AUXILIARIES
        or word in ENGLISH["not_present"]
        or is_past(word)
        or (inflected and word not in BASES)
        or not word[-1:].isalpha()
    ):
        return verb
    if re.search(r"(?:s|sh|ch|x|z|[^o]o)$", word):
        return word + "es"
    return word[:-1] + "ies" if re.search(r"[^aeiou]y$", word) else word + "s"


def past(verb: str) -> str:
    if verb in _PASTS:
        return _PASTS[verb]
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ied"
    doubles = re.fullmatch(r"[^aeiou]+[aeiou][bdgmnpt]", verb)
    return verb + verb[-1] + "ed" if doubles else verb.removesuffix("e") + "ed"


def is_past(word: str) -> bool:
    return word in _PAST_FORMS or (len(word) > 3 and word.endswith("ed") and word not in BASES)


def is_adverb(word: str) -> bool:
    word = word.lower()
    return word in ENGLISH["adverbs"] or (word.endswith("ly") and word not in BASES | ENGLISH["nouns_in_ly"])


def is_present(word: str) -> bool:
    """Whether this is the "she" form of a known verb."""
    stems = (word[:-1], word[:-2] if word.endswith("es") else "", word[:-3] + "y")
    return word.endswith("s") and any(stem in BASES and third_person(stem) == word for stem in stems)


def main_verb(words: Sequence[str], *, guess: bool = False) -> int | None:
    """Where the predicate starts, in a clause that opens with a noun phrase.

    With `guess`, an unknown word in -s counts as a verb if nothing else does.
    """
    bare = [word.strip(",.") for word in words]
    found = [index for index in range(1, len(bare)) if _is_finite(bare, index)]
    if not found and guess:
        found = [
            index
            for index, word in enumerate(bare[1:-1], 1)
            if word.islower()
            and re.search("[^s']s$", word)
            and bare[index - 1].lower() not in _NOT_BEFORE_VERB
            and word not in _NOT_BEFORE_VERB
        ]
    if not found:
        return None
    # The first verb after "that" or "who" belongs to the relative clause.
    if any(word in ("that", "who", "where", "which") for word in bare[1 : found[0]]):
        found = [index for index in found[1:] if bare[index] in AUXILIARIES] or found[1:] or found
    index = found[0]
    while index > 1 and bare[index - 1].islower() and is_adverb(bare[index - 1]):
        index -= 1
    return index


def _is_finite(words: Sequence[str], index: int) -> bool:
    word, before = words[index], words[index - 1].lower()
    following = words[index + 1] if index + 1 < len(words) else ""
    if word in AUXILIARIES:
        return before != "to"
    # "The unit tests are slow": a word just before an auxiliary is still part of the subject.
    if not word.islower() or before in _NOT_BEFORE_VERB or before.endswith("'s") or following in AUXILIARIES:
        return False
    if is_past(word):
        return not is_present(following) or word in _PAST_FORMS
    if is_present(word):
        return not (
            following in ENGLISH["plural_verbs"]
            or (
                is_past(following)
                and following[-2:] == "ed"
                and word not in ("gets", "needs", "uses", "loves", "likes")
            )
        )
    head = next((each.lower() for each in reversed(words[:index]) if not is_adverb(each)), "")
    plural = re.search("[^su']s$", head) or head in ENGLISH["plurals"] or "and" in words[: index - 1]
    return word in BASES and bool(plural)


def tense(text: str) -> int:
    """-1 for the past, 1 for the future, and 0 for the present or when unclear."""
    future = _FUTURE.search(text)
    for word in re.finditer(r"\b[a-z]+\b", text[: future.start()] if future else text):
        if word[0] in ("is", "are", "am"):
            return int(bool(future))
        if word[0] in ("was", "were", "been") or is_past(word[0]):
            return 1 if future and word[0] in ("decided", "promised", "agreed") else -1
    return int(bool(future))
