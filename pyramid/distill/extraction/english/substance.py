"""How much a clause says: the words left when grammar, feeling and talk about the talk are taken out."""

from __future__ import annotations

import re
from functools import lru_cache

from pyramid.distill.extraction.english.dates import WHEN
from pyramid.distill.extraction.english.verbs import is_adverb
from pyramid.distill.extraction.wordlists import ENGLISH

_EMPTY = frozenset[str]().union(
    *(ENGLISH[name] for name in ("auxiliaries", "determiners", "prepositions", "subordinators")),
    *(ENGLISH[name] for name in ("evaluative", "abstract", "conversational", "generic")),
)
_ENDINGS = (("s", ""), ("ing", ""), ("ing", "e"), ("ed", ""), ("ed", "e"), ("ies", "y"), ("ied", "y"))


def concrete_words(text: str) -> list[str]:
    """The words that name something in particular. A capital inside the clause always does."""
    words = re.findall(r"[^\W_]+", WHEN.sub("", text).replace("'s", ""))
    return [
        word
        for index, word in enumerate(words)
        if (index and word != "I" and word[0].isupper()) or not _is_empty(word.lower())
    ]


@lru_cache(maxsize=1 << 14)
def _is_empty(word: str) -> bool:
    stems = (word.removesuffix(ending) + instead for ending, instead in _ENDINGS if word.endswith(ending))
    return word in _EMPTY or is_adverb(word) or any(stem in _EMPTY for stem in stems)
