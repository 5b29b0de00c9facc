"""Keeping the index in step with messages, atoms and erasures. Any process may do it, at any time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pyramid.errors import EmbedderDownError
from pyramid.recall.passages import passages_of
from pyramid.recall.priority import fading_of
from pyramid.recall.traits import atom_traits, message_traits
from pyramid.records import OWNER, Message
from pyramid.store.atoms import AtomFilter
from pyramid.store.entries import FOREVER, IN_ITS_BURST, Claim, Turn
from pyramid.store.index import Unembedded
from pyramid.store.links import people, quoted_shares
from pyramid.store.reader import CURSORS, View
from pyramid.store.rows import StoredAtom
from pyramid.store.space import EMBEDDER_FAULT, Store
from pyramid.store.stems import indexed
from pyramid.text.times import micros

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pyramid.models.embedder import Embedder, Vectors

_WORDS_BATCH = 2_000
_EMBEDDED_CHARACTERS = 2_000
# About a third of a second of model time.
VECTOR_BATCH = 128
# Later passages, and all but the first of a tool's output, are found by their words alone.
_EMBEDDED_PASSAGES = 16
# A person's message of up to so many characters is also read in its burst, with so much of each turn before it.
_SHORT_CHARACTERS, _BURST_CHARACTERS = 60, 200


def _ends(store: Store) -> tuple[int, int, int]:
    """As CURSORS. The changes are read first, so that every message which their atoms cite is counted."""
    changes = store.atoms.last_change()
    return store.messages.last_seq(), changes, store.messages.last_erasure()


def current_view(store: Store) -> View:
    """With everything in it that is stored so far."""
    view = store.index.reader.current()
    if any(done < end for done, end in zip(view.cursors, _ends(store), strict=True)):
        index_words(store)
        return store.index.reader.current()
    return view


def index_words(store: Store) -> None:
    """Index everything stored so far.

    Rows are read inside the index's transaction. An erasure changes its rows first and takes this transaction
    afterwards, so erased words can't arrive late.
    """
    index, goal = store.index, list(_ends(store))
    while any(index.db.setting(name) < end for name, end in zip(CURSORS, goal, strict=True)):
        with index.writing():
            messages, changes, erasures = _ends(store)
            _follow_erasures(store, erasures)
            if _follow_messages(store, messages):
                _follow_atoms(store, changes)
        # A restore may have shortened the history meanwhile.
        goal = list(map(min, goal, _ends(store)))


def _follow_erasures(store: Store, last: int) -> None:
    index = store.index
    if (followed := index.db.setting("erasures")) < last:
        done = index.db.setting("messages")
        seqs = {seq for seq in store.messages.erased_seqs(followed) if seq <= done}
        left = _turns(store, store.messages.by_seq(seqs | index.followers(seqs)))
        index.put_messages(left, sorted(seqs - left.keys()))
        index.db.set("erasures", last)


def _follow_messages(store: Store, last: int) -> bool:
    """Whether it has caught up."""
    if messages := store.messages.after(store.index.db.setting("messages"), _WORDS_BATCH, last or -1):
        store.index.put_messages(_turns(store, messages))
    store.index.db.set("messages", max(messages) if len(messages) == _WORDS_BATCH else last)
    return len(messages) < _WORDS_BATCH


def _follow_atoms(store: Store, last: int) -> None:
    following = store.atoms.changes_after(store.index.db.setting("changes"), _WORDS_BATCH)
    if changes := [each for each in following if each["seq"] <= last]:
        store.index.put_atoms(_claims(store, store.atoms.get(each["atom"] for each in changes).values()))
    store.index.db.set("changes", changes[-1]["seq"] if len(changes) == _WORDS_BATCH else last)


def drop_removed_atoms(store: Store) -> None:
    """Removing an atom, or some of its sources, leaves no change to follow."""
    index_words(store)
    with store.index.writing():
        view = store.index.reader.afresh()
        seqs = store.atoms.select_seqs(AtomFilter())
        relinked = store.atoms.select(AtomFilter(seqs=_wrongly_linked(store, view, seqs)))
        store.index.put_atoms(
            _claims(store, relinked), {*view.atoms["first"].nonzero()[0].tolist()} - {*seqs}
        )


def _wrongly_linked(store: Store, view: View, atoms: Iterable[int]) -> list[int]:
    links = view.links[view.links["message"] > 0]
    held = set(zip(links["atom"].tolist(), links["message"].tolist(), strict=True))
    has_texts = set(view.turns["texts"].nonzero()[0].tolist())
    cited = {
        (atom, seq) for atom, each in quoted_shares(store, atoms).items() for seq in each if seq in has_texts
    }
    return sorted({atom for atom, _ in held ^ cited})


def drop_erased(store: Store) -> bool:
    """Take erased words out of the index's bytes. False if a reader kept its log from being emptied."""
    drop_removed_atoms(store)
    with store.index.writing():
        store.index.keep_speakers(people(store))
    return store.index.scrub()


def index_vectors(store: Store, embedder: Embedder | None) -> int:
    """Embed one batch of waiting texts, and say how many there were."""
    index = store.index
    if embedder is None:
        return 0
    model = index.use_model(embedder.name, embedder.dimensions)
    build = index.db.setting("build")
    waiting = index.unembedded(VECTOR_BATCH)
    if not waiting or (store.memory_db.setting(EMBEDDER_FAULT, None) and not is_working(store, embedder)):
        return 0
    texts = _texts(store, waiting)
    vectors = dict(zip(texts, embed_each(embedder, list(texts.values())), strict=True))
    if any(each is None for each in vectors.values()) and not is_working(store, embedder):
        return 0
    with index.writing():
        if (model, build) == (index.model, index.db.setting("build")):
            index.put_vectors({each: vectors.get(each) for each in waiting})
    index.settle()
    return len(waiting)


def _texts(store: Store, waiting: list[Unembedded]) -> dict[Unembedded, str]:
    """Of those whose rows are still there."""
    messages = store.messages.by_seq({seq for each in waiting if not each.atom for seq in each.messages})
    atoms = {
        a.seq: a for a in store.atoms.select(AtomFilter(seqs=[each.atom for each in waiting if each.atom]))
    }
    passages = {seq: passages_of(message.text) for seq, message in messages.items()}
    texts = {}
    for each in waiting:
        turns = [messages[seq] for seq in reversed(each.messages) if seq in messages and not each.atom]
        if each.atom in atoms:
            texts[each] = atom_text(atoms[each.atom])
        elif turns and each.part == IN_ITS_BURST:
            texts[each] = " ".join(turn.text[-_BURST_CHARACTERS:] for turn in turns)
        elif turns and each.part < len(spans := passages[each.messages[0]]):
            texts[each] = message_text(turns[0], *spans[each.part])
    return texts


def is_working(store: Store, embedder: Embedder) -> bool:
    """Tells a broken model from a text that it refuses. Until it works again, `status` says so and texts wait."""
    fault = None
    try:
        embedder.embed(["A short sentence."])
    except Exception as error:
        fault = f"The embedding model fails, so new texts are found only by their words: {error}"[:400]
    if fault != store.memory_db.setting(EMBEDDER_FAULT, None):
        store.memory_db.set(EMBEDDER_FAULT, fault)
    return fault is None


def index_few_vectors(store: Store, embedder: Embedder | None) -> None:
    """A short queue is finished now. A long one is the worker's, and its texts are found by their words."""
    if 0 < store.index.count_unembedded(VECTOR_BATCH + 1) <= VECTOR_BATCH:
        index_vectors(store, embedder)


def embed_each(embedder: Embedder, texts: list[str]) -> list[Vectors | None]:
    """A text that the model refuses goes without a vector, and is still found by its words."""
    try:
        return list(embedder.embed([text[:_EMBEDDED_CHARACTERS] for text in texts]))
    except EmbedderDownError:
        return [None] * len(texts)
    except Exception:
        return [None] if len(texts) == 1 else [embed_each(embedder, [text])[0] for text in texts]


def index_faults(store: Store) -> Iterator[str]:
    """Where the index and the rows it was made from disagree."""
    index_words(store)
    yield from store.index.db.faults()
    with store.index.db.transaction():
        view, seen = store.index.reader.afresh(), set[int]()

        def differing(texts: Mapping[int, str]) -> int:
            seen.update(texts)
            return len(store.index.differing({slot: indexed(text) for slot, text in texts.items()}))

        wrong, cursor = 0, 0
        while messages := store.messages.after(cursor, _WORDS_BATCH, view.cursors[0] or -1):
            turns, cursor = _turns(store, messages), max(messages)
            firsts = {seq: _first(view.turns, seq) for seq in turns}
            wrong += differing(
                {firsts[seq] + n: p for seq, t in turns.items() for n, p in enumerate(t.passages)}
            )
        atoms = {atom.seq or 0: atom_text(atom) for atom in store.atoms.select(AtomFilter())}
        wrong += differing({_first(view.atoms, seq): text for seq, text in atoms.items()})
        wrong += len(store.index.slots() - seen) + len(_wrongly_linked(store, view, atoms))
    if wrong:
        yield f"The search index differs from memory in {wrong} entries. Run `pyramid reindex`."


def _first(rows: NDArray[Any], seq: int) -> int:
    return int(rows["first"][seq]) if seq < len(rows) else 0


def _turns(store: Store, messages: Mapping[int, Message]) -> dict[int, Turn]:
    recorded = store.messages.recorded(messages)
    return {
        seq: Turn(
            [m.text[start:end] for start, end in passages_of(m.text)],
            _EMBEDDED_PASSAGES if m.role in ("user", "assistant") else 1,
            m.role == "user" and len(m.text) <= _SHORT_CHARACTERS,
            *(m.at, recorded.get(seq, 0), m.speaker, m.conversation),
            is_said=m.kind == "said",
            traits=message_traits(m),
        )
        for seq, m in messages.items()
        if m.kind != "action"
    }


def _claims(store: Store, atoms: Iterable[StoredAtom]) -> dict[int, Claim]:
    by_seq = {atom.seq: atom for atom in atoms if atom.seq}
    sources = quoted_shares(store, by_seq)
    return {
        seq: Claim(
            atom_text(a),
            a.valid_from,
            since=micros(min(a.valid_from, a.first_said)),
            until=micros(a.valid_until) if a.valid_until else FOREVER,
            recorded=micros(a.recorded_at),
            said=micros(a.last_said),
            owner=a.owner,
            subject=a.subject,
            type=a.type,
            traits=atom_traits(a),
            weight=a.weight,
            fading=fading_of(a),
            sources=sources.get(seq, {}),
        )
        for seq, a in by_seq.items()
    }


def message_text(message: Message, start: int, end: int) -> str:
    text = message.text[start:end]
    return text if message.speaker == message.role else f"{message.speaker}: {text}"


def atom_text(atom: StoredAtom) -> str:
    """A line typed into a file leaves out whom it is about, and what its heading has already said."""
    text = atom.text if atom.subject == OWNER or atom.subject in atom.text else f"{atom.subject}: {atom.text}"
    return f"{atom.section}: {text}" if atom.section else text
