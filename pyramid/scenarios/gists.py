"""What an atom is about, as one vector: its own words and the talk around them, by meaning and by spelling.

An atom alone says too little. "7900 in the end" is about a bathroom only in its conversation.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pyramid.documents.line_text import DATE_NOTE, own_words
from pyramid.models.catalog import reads
from pyramid.recall.indexer import embed_each
from pyramid.records import Message
from pyramid.store.rows import Citation, StoredAtom
from pyramid.store.space import Store
from pyramid.text.words import content_words

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

Floats = NDArray[np.float32]

# A chat with an assistant that is this short is taken to be on one subject.
_SHORT = 12
_AROUND = 250
_CHARACTERS = 900
_FEW_WORDS, _PAUSE = 110, timedelta(minutes=30)
# The shares of an atom's own words beside its talk, and of spelling beside meaning. Set on made-up years of chats.
_OWN = 0.7
_SPELLING = 0.45
_WORD_SLOTS = 512


@dataclass(frozen=True)
class Talk:
    words: str
    # Whom or what the reader found them to be about.
    subject: str
    # All of a short chat, or else its message with the reply.
    whole: str
    # A conversation on one day.
    occasion: tuple[str, date]


def talks_of(store: Store, atoms: Sequence[StoredAtom]) -> dict[str, Talk]:
    cited = {id: each[0] for id, each in store.atoms.citations(atom.id for atom in atoms).items() if each}
    messages = store.messages.get(each.message for each in cited.values())
    wholes: dict[str, str] = {}
    talks = {}
    for atom in atoms:
        words = DATE_NOTE.sub("", own_words(atom))[:_CHARACTERS]
        source = cited.get(atom.id)
        message = messages.get(source.message) if source else None
        if not source or not message or message.kind != "said":
            talks[atom.id] = Talk(words, atom.subject, words, ("", atom.first_said.date()))
            continue
        if message.conversation not in wholes:
            turns = store.messages.log(message.conversation, _SHORT + 1, 0)
            is_one = len(turns) <= _SHORT and any(each.role == "assistant" for each in turns)
            said = (each.text[:_AROUND] for each in turns if each.role in ("user", "assistant"))
            wholes[message.conversation] = "\n".join(said)[:_CHARACTERS] if is_one else ""
        whole = wholes[message.conversation] or _near(store, message, source)
        talks[atom.id] = Talk(words, atom.subject, whole, (message.conversation, message.at.date()))
    return talks


def _near(store: Store, message: Message, source: Citation) -> str:
    """With the assistant's reply. Between friends, a few words come with the turns around them."""
    own = message.text[max(source.start - _AROUND, 0) : source.end + _AROUND]
    after = store.messages.following(message.id, 2)
    if after and after[0].role == "assistant":
        return f"{own}\n{after[0].text[:_AROUND]}"[:_CHARACTERS]
    around = [*after, *store.messages.before(message.id, 2)] if len(own) < _FEW_WORDS else []
    others = [each for each in around if each.role == "user" and abs(each.at - message.at) < _PAUSE]
    is_between_friends = any(each.speaker != message.speaker for each in others)
    return "\n".join([own, *(each.text[:_FEW_WORDS] for each in others if is_between_friends)])


def gists_of(talks: Sequence[Talk], embedder: Embedder | None) -> list[bytes]:
    """One byte for each number."""
    texts = list({text: None for talk in talks for text in (talk.words, talk.whole)})
    meanings = dict(zip(texts, meanings_of(texts, embedder), strict=True))
    spellings = {text: _spelling(text) for text in texts}
    gists = []
    for talk in talks:
        meaning, spelling = (
            unit(_OWN * each[talk.words] + each[talk.whole]) for each in (meanings, spellings)
        )
        gist = np.concatenate([meaning * (1 - _SPELLING) ** 0.5, spelling * _SPELLING**0.5])
        gists.append(np.rint(gist * 127 / (np.abs(gist).max() or 1)).astype(np.int8).tobytes())
    return gists


def meanings_of(texts: Sequence[str], embedder: Embedder | None) -> Floats:
    """Zeros for what the model can't read, which then goes by its spelling alone."""
    found = np.zeros((len(texts), embedder.dimensions if embedder else 0), np.float32)
    readable = [n for n, text in enumerate(texts) if embedder and reads(embedder.name, text)]
    if embedder and readable:
        for number, vector in zip(readable, embed_each(embedder, [texts[n] for n in readable]), strict=True):
            found[number] = 0 if vector is None else vector
    return found


def stem(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 else word


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def _spelling(text: str) -> Floats:
    vector = np.zeros(_WORD_SLOTS, np.float32)
    for word in {stem(each) for each in content_words(text)}:
        if not word.isdigit() and len(word) > (2 if word.isascii() else 1):
            code = zlib.crc32(word.encode(errors="replace"))
            vector[code % _WORD_SLOTS] += 1 if code >> 20 & 1 else -1
    return unit(vector)
