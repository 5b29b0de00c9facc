"""Keeping the index in step with messages, atoms and erasures. Any process may do it, at any time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pyramid.recall.traits import atom_traits, message_traits
from pyramid.records import OWNER, Message
from pyramid.store.atoms import AtomFilter
from pyramid.store.entries import Entry
from pyramid.store.index import indexed
from pyramid.store.links import people
from pyramid.store.rows import StoredAtom
from pyramid.store.space import EMBEDDER_FAULT, Store

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder, Vectors

_WORDS_BATCH = 2_000
_EMBEDDED_CHARACTERS = 2_000
# About a third of a second of model time.
VECTOR_BATCH = 128


def index_words(store: Store) -> None:
    """Index everything stored so far.

    Rows are read inside the index's transaction. An erasure changes its rows first and takes this transaction
    afterwards, so erased words can't arrive late.
    """
    index = store.index
    goal = (store.messages.last_seq(), store.atoms.last_change(), store.messages.last_erasure())
    while any(
        index.db.setting(c) < end for c, end in zip(("messages", "changes", "erasures"), goal, strict=True)
    ):
        with index.db.transaction():
            _follow_erasures(store)
            _follow_messages(store)
            _follow_atoms(store)
        # A restore may have shortened the history meanwhile.
        now = (store.messages.last_seq(), store.atoms.last_change(), store.messages.last_erasure())
        goal = (min(goal[0], now[0]), min(goal[1], now[1]), min(goal[2], now[2]))


def _follow_erasures(store: Store) -> None:
    last = store.messages.last_erasure()
    done = store.index.db.setting("messages")
    seqs = {seq for seq in store.messages.erased_seqs(store.index.db.setting("erasures")) if seq <= done}
    redacted = _message_entries(store.messages.by_seq(seqs))
    store.index.remove("message", seqs - redacted.keys())
    store.index.put("message", redacted)
    store.index.db.set("erasures", last)


def _follow_messages(store: Store) -> None:
    last = store.messages.last_seq()
    messages = store.messages.after(store.index.db.setting("messages"), _WORDS_BATCH, last)
    store.index.put("message", _message_entries(messages))
    store.index.db.set("messages", max(messages) if len(messages) == _WORDS_BATCH else last)


def _follow_atoms(store: Store) -> None:
    last = store.atoms.last_change()
    changes = store.atoms.changes_after(store.index.db.setting("changes"), _WORDS_BATCH)
    atoms = store.atoms.get(change["atom"] for change in changes).values()
    store.index.put("atom", {atom.seq: _atom_entry(atom) for atom in atoms if atom.seq})
    store.index.db.set("changes", changes[-1]["seq"] if len(changes) == _WORDS_BATCH else last)


def drop_removed_atoms(store: Store) -> None:
    index_words(store)
    with store.index.db.transaction():
        store.index.remove("atom", store.index.seqs("atom") - set(store.atoms.select_seqs(AtomFilter())))


def drop_erased(store: Store) -> bool:
    """Take erased words out of the index's bytes. False if a reader kept its log from being emptied."""
    drop_removed_atoms(store)
    with store.index.db.transaction():
        store.index.keep_speakers(people(store))
    return store.index.scrub()


def index_vectors(store: Store, embedder: Embedder | None) -> int:
    """Embed one batch of waiting texts, and say how many there were."""
    index = store.index
    if embedder is None or not index.holds_vectors:
        return 0
    model = index.use_model(embedder.name, embedder.dimensions)
    build = index.db.setting("build")
    waiting = index.unembedded(VECTOR_BATCH)
    if not waiting or (store.memory_db.setting(EMBEDDER_FAULT, None) and not is_working(store, embedder)):
        return 0
    messages = store.messages.by_seq(each.seq for each in waiting if each.layer == "message")
    atoms = store.atoms.select(AtomFilter(seqs=[each.seq for each in waiting if each.layer == "atom"]))
    texts = {("message", seq): message_text(message) for seq, message in messages.items()}
    texts |= {("atom", atom.seq or 0): atom_text(atom) for atom in atoms}
    vectors = dict(zip(texts, embed_each(embedder, list(texts.values())), strict=True))
    if any(each is None for each in vectors.values()) and not is_working(store, embedder):
        return 0
    with index.db.transaction():
        if (model, build) == (index.model, index.db.setting("build")):
            index.put_vectors({each: vectors.get((each.layer, each.seq)) for each in waiting})
    index.settle()
    return len(waiting)


def is_working(store: Store, embedder: Embedder) -> bool:
    """Tells a broken model from a text that it refuses. Until it works again, `status` says so and texts wait."""
    fault = None
    try:
        embedder.embed(["A short sentence."])
    except Exception as error:
        fault = f"The embedding model fails, so new texts are found only by their words: {error!r}"[:300]
    if fault != store.memory_db.setting(EMBEDDER_FAULT, None):
        store.memory_db.set(EMBEDDER_FAULT, fault)
    return fault is None


def index_few_vectors(store: Store, embedder: Embedder | None) -> None:
    """A short queue is finished now. A long one is the worker's, and its texts are found by their words."""
    if 0 < len(store.index.unembedded(VECTOR_BATCH + 1)) <= VECTOR_BATCH:
        index_vectors(store, embedder)


def embed_each(embedder: Embedder, texts: list[str]) -> list[Vectors | None]:
    """A text that the model refuses goes without a vector, and is still found by its words."""
    try:
        return list(embedder.embed([text[:_EMBEDDED_CHARACTERS] for text in texts]))
    except Exception:
        return [None] if len(texts) == 1 else [embed_each(embedder, [text])[0] for text in texts]


def index_faults(store: Store) -> Iterator[str]:
    """Where the index and the rows it was made from disagree."""
    index_words(store)
    yield from store.index.db.faults()
    with store.index.db.transaction():
        seen: set[int] = set()
        wrong, cursor, last = 0, 0, store.index.db.setting("messages")
        while messages := store.messages.after(cursor, _WORDS_BATCH, last or -1):
            wanted = {seq: message.text for seq, message in messages.items() if message.kind != "action"}
            wrong += _differing(store, "message", wanted)
            seen |= wanted.keys()
            cursor = max(messages)
        atoms = {atom.seq or 0: atom_text(atom) for atom in store.atoms.select(AtomFilter())}
        wrong += _differing(store, "atom", atoms)
        wrong += len(store.index.seqs("message") - seen) + len(store.index.seqs("atom") - atoms.keys())
    if wrong:
        yield f"The search index differs from memory in {wrong} entries. Run `pyramid reindex`."


def _differing(store: Store, layer: str, wanted: dict[int, str]) -> int:
    return len(store.index.differing(layer, {seq: indexed(text) for seq, text in wanted.items()}))


def _message_entries(messages: dict[int, Message]) -> dict[int, Entry]:
    return {
        seq: Entry(m.text, m.at, m.speaker, message_traits(m), m.conversation if m.kind == "said" else None)
        for seq, m in messages.items()
        if m.kind != "action"
    }


def _atom_entry(atom: StoredAtom) -> Entry:
    return Entry(atom_text(atom), atom.valid_from, atom.owner, atom_traits(atom))


def message_text(message: Message) -> str:
    return message.text if message.speaker == message.role else f"{message.speaker}: {message.text}"


def atom_text(atom: StoredAtom) -> str:
    """A line typed into a file leaves out whom it is about, and what its heading has already said."""
    text = atom.text if atom.subject == OWNER or atom.subject in atom.text else f"{atom.subject}: {atom.text}"
    return f"{atom.section}: {text}" if atom.section else text
