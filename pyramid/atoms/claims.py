"""An atom as it is compared with others."""

from __future__ import annotations

from dataclasses import dataclass

from pyramid.documents.line_text import DATE_NOTE, own_words
from pyramid.records import OWNER
from pyramid.store.people import People
from pyramid.store.rows import StoredAtom
from pyramid.text.names import make_id
from pyramid.text.owners import project_name
from pyramid.text.unicode import is_chinese
from pyramid.text.words import naming


@dataclass(frozen=True)
class Claim:
    # Without its speaker's name or our dates.
    text: str
    type: str = "fact"
    # The dates in its brackets. "I ran yesterday", said on two days, is two runs.
    dates: tuple[str, ...] = ()

    @property
    def language(self) -> str:
        from pyramid.atoms.languages import language_of

        # An LLM writes "User" in any language.
        return language_of(naming("User").sub("", self.text))


def claim_of(atom: StoredAtom, people: People, person: str | None = None) -> Claim:
    """The judge knows one person, as "I" or "User". That is `person`, by default the atom's owner."""
    said = own_words(atom)
    text = DATE_NOTE.sub("", said)
    for name in people.names(person or atom.owner):
        if name != OWNER and people.key(atom.subject) == people.key(name):
            text = naming(name).sub("用户" if is_chinese(text) else "User", text)
    return Claim(text, atom.type, tuple(DATE_NOTE.findall(said)))


def wording_key(atom: StoredAtom) -> str:
    """Equal for atoms that differ only in case, spacing and a closing mark."""
    text = " ".join(own_words(atom).lower().replace("’", "'").split()).rstrip(".!。！ ")
    return make_id("k", text)


def may_be_rivals(people: People, rival: StoredAtom, new: StoredAtom) -> bool:
    """One person's instructions, and what is said of their own circle, have no bearing on another's."""
    if rival.is_record or rival.id == new.id:
        return False
    if people.key(rival.owner) == people.key(new.owner):
        return True
    if project_name(rival.owner) or project_name(new.owner):
        return False
    same_subject = people.key(rival.subject) == people.key(new.subject)
    impersonal = not rival.personal and not new.personal
    return "instruction" not in (rival.type, new.type) and (same_subject or impersonal)
