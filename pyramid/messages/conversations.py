"""Conversations as things: a title, dates and a summary.

Only an export's title and an LLM's summary are stored. The rest is cut from the messages each time.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from pyramid.documents.line_text import own_words
from pyramid.errors import PyramidError
from pyramid.frozen import changed
from pyramid.records import Conversation, Hit, Message
from pyramid.store.conversations import Conversations
from pyramid.store.messages import BLACKOUT
from pyramid.store.space import Store
from pyramid.text.names import fold, make_id
from pyramid.text.prose import sentences
from pyramid.text.words import content_words, stop_words

SUMMARY = "conversation"
_DEFAULT = "default"
_PARTS = 4
# How many of a person's first messages may give the title, and how much of each.
_OPENING = 4
_OPENING_CHARACTERS = 1_500
# Fewer words than this are a greeting.
_TELLING = 3
_TITLE_CHARACTERS = 60
_LINE_CHARACTERS = 220
_ASKED, _NOTED = 2, 2
_MESSAGES_READ = 200
_CLAUSE_END = re.compile(r"[,;:] | [-–—] |[，；：]")
# The start of an id that a machine made up. A name that a program chose is never taken for another's start.
_RANDOM_ID = re.compile(r"(?:[a-z]+-)?(?=[0-9a-f-]{6})[0-9a-f-]+", re.IGNORECASE)
_CANDIDATES = 200


def list_conversations(store: Store, limit: int | None, offset: int) -> list[Conversation]:
    stored = Conversations(store.messages_db)
    extents = stored.latest(limit, offset)
    given = stored.titles(each.id for each in extents)
    return [
        Conversation(
            id, given.get(id) or _made_title(stored, id), started, ended, count, summary_of(store, id)
        )
        for id, count, started, ended in extents
    ]


def titles_of(store: Store, ids: Iterable[str]) -> dict[str, str]:
    """To show in place of the ids. The default conversation never ends, so its opening says nothing of it."""
    stored, wanted = Conversations(store.messages_db), set(ids)
    given = stored.titles(wanted) if wanted - {_DEFAULT} else {}
    return {id: given.get(id) or (id if id == _DEFAULT else _made_title(stored, id)) for id in wanted}


def with_places(store: Store, hits: Sequence[Hit]) -> list[Hit]:
    """With their space, and the title of their conversation."""
    titles = titles_of(store, (hit.sources[-1].conversation for hit in hits if hit.sources))
    return [
        changed(
            hit,
            space=store.layout.name,
            conversation_title=titles[hit.sources[-1].conversation] if hit.sources else None,
        )
        for hit in hits
    ]


def find_conversation(store: Store, name: str) -> str:
    """The id that a filter means: by an id, a title, or the start of either. Else the name itself."""
    stored, sought = Conversations(store.messages_db), fold(name.strip().rstrip("…"))
    if stored.exists(name):
        return name
    found = stored.starting_with(name) if _RANDOM_ID.fullmatch(name) else []
    if not found and sought:
        # A made title has a capital that its message may lack.
        made = stored.saying(name.strip().rstrip("…")[1:], _CANDIDATES)
        titles = {id: _made_title(stored, id) for id in made} | stored.titles()
        start = re.compile(rf"{re.escape(sought)}(?![a-z0-9])")
        found = [id for id, title in titles.items() if fold(title.rstrip("…")) == sought]
        found = found or [id for id, title in titles.items() if start.match(fold(title))]
    if len(found) > 1:
        raise PyramidError(
            f'"{name}" fits {len(found)} conversations. Give more of it, or an id from `pyramid conversations`.'
        )
    return found[0] if found else name


def summary_key(conversation: str) -> str:
    """Not its name, which might have to be erased."""
    return make_id("c", conversation)


def llm_summaries(store: Store, id: str) -> list[tuple[Message, str, tuple[str, ...]]]:
    """One for each part that was read, between the part's first message and the ids of all. Oldest first."""
    parts = [each for each in store.proposals.of_document(summary_key(id)) if not each.retired]
    first = store.messages.get(each.read[0] for each in parts) if parts else {}
    return sorted(
        ((first[each.read[0]], each.text, each.read) for each in parts if each.read[0] in first),
        key=lambda part: part[0].at,
    )


def summary_of(store: Store, id: str) -> str:
    if parts := llm_summaries(store, id):
        return "\n".join(text for _, text, _ in parts[-_PARTS:])
    stored = Conversations(store.messages_db)
    said, replies = stored.said(id, "user", _MESSAGES_READ), stored.said(id, "assistant", _OPENING, True)
    opening = _telling(list(said.values())[:_OPENING])
    first = next(filter(None, (_telling([text]) for text in list(said.values())[:_OPENING])), [])
    asked = " ".join(first[:_ASKED])
    atoms = store.atoms.get(each.atom for each in store.atoms.citing(said)).values()
    kept = sorted(
        (each for each in atoms if each.status != "retracted"), key=lambda each: (-each.weight, each.id)
    )
    noted = [each.text for each in kept if not replies or own_words(each).rstrip(".。") not in asked]
    advice = (each for each in _telling(replies.values(), 2 * _TELLING) if each[-1] not in ":?：？")
    lines = [
        *[f"Asked: {asked}"] * bool(asked and replies),
        *noted[: _NOTED + (not replies)],
        *(f"Assistant: {each}" for each in [next(advice, "")] if each),
    ]
    return "\n".join(_cut(line, _LINE_CHARACTERS) for line in lines or opening[:1])


def _made_title(stored: Conversations, id: str) -> str:
    opening = stored.said(id, "user", _OPENING).values()
    return _title_from(tuple(text[:_OPENING_CHARACTERS] for text in opening)) or id


@lru_cache(maxsize=512)
def _title_from(opening: tuple[str, ...]) -> str:
    """The first clause that says enough, or else the one that says most."""
    clause, most = "", -1
    for each in (each for sentence in _sentences(opening) for each in _CLAUSE_END.split(sentence)):
        if (count := len(content_words(each))) > most:
            clause, most = each, count
        if most > _TELLING:
            break
    words = clause.rstrip(".!。！").split()
    while clause[-1:] != "?" and len(words) > _TELLING and _is_small(words[0]):
        del words[0]
    title = _cut(" ".join(words), _TITLE_CHARACTERS)
    return title[:1].upper() + title[1:]


def _is_small(word: str) -> bool:
    """A title can do without it, as it can't without "not" or "don't"."""
    return not content_words(word) and not re.fullmatch(r"no|nor|not|.*n['’]t", word.lower())


def _sentences(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        found = (
            " ".join(each.replace("**", "").split()) for _, each in sentences(text[:_OPENING_CHARACTERS])
        )
        yield from (each for each in found if each and BLACKOUT not in each and not each.startswith("#"))


def _telling(texts: Iterable[str], words: int = _TELLING) -> list[str]:
    return [each for each in _sentences(texts) if len(content_words(each)) >= words]


def _cut(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    words = text[: length + 1].split(" ")[:-1] or [text[:length]]
    while len(words) > 1 and words[-1].lower() in stop_words():
        words.pop()
    return f"{' '.join(words)}…"
