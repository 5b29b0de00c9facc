"""The model's reading of messages that the reader has been through: atoms, verdicts on drafts, and summaries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace

from pyramid.documents.line_text import own_words
from pyramid.llm import details
from pyramid.llm.batches import (
    as_context,
    as_read,
    has_own_words,
    in_order,
    line_of,
    speaker_name,
    turns_around,
)
from pyramid.llm.prompts import (
    SWITCH,
    TEXT,
    Fields,
    array,
    line_in,
    one_of,
    record,
    records_in,
    size_of,
    text_in,
    texts_in,
)
from pyramid.llm.rewrites import discard, drafts_of, mark_of
from pyramid.llm.session import Request, Session
from pyramid.llm.stage import Aliases, Stage, fitting
from pyramid.llm.verifier import FACETS, Proposed, UnsupportedError, View, quotes_in, verify
from pyramid.messages.conversations import SUMMARY, summary_key
from pyramid.models.llm import BadReplyError
from pyramid.records import Message
from pyramid.store.proposals import Synthesis
from pyramid.store.rows import Cause, StoredAtom
from pyramid.text.names import make_id

_TYPES = (
    "fact",
    "preference",
    "relationship",
    "goal",
    "commitment",
    "decision",
    "instruction",
    "event",
    "learning",
    "context",
)
_MOST_ATOMS = 150
_LONGEST_SUMMARY = 900
# For a line's id, speaker and brackets.
_LINE_TOKENS = 22
# A draft that the model did not name is rewritten by an atom that quotes this much of it.
_COVERED = 0.8
_JUNK = "The LLM found it wrong, unclear or not worth keeping."


class Reading(Stage):
    kind = prompt = "atoms"
    share = 0.36
    schema = record(
        "atoms",
        atoms=array(
            record(
                *("quotes", "text", "type", "worth"),
                quotes=array(record(message=TEXT, words=TEXT), 4),
                text=TEXT,
                type=one_of(_TYPES),
                worth={"type": "integer", "enum": [1, 2, 3]},
                rewrites=array(TEXT, 6),
                about=TEXT,
                names=array(TEXT, 6),
                tells=one_of((*FACETS, "")),
                inferred=SWITCH,
                **{"from": TEXT, "until": TEXT},
            ),
            _MOST_ATOMS,
        ),
        junk=array(TEXT, _MOST_ATOMS),
        summaries=array(record(conversation=TEXT, text=TEXT), _MOST_ATOMS),
    )

    def gather(self, waiting: Sequence[str], eager: bool) -> tuple[Sequence[str], Sequence[str]]:
        found = self.store.messages.get(waiting)
        readable = [found[id] for id in waiting if id in found and has_own_words(found[id])]
        first = list(dict.fromkeys(each.conversation for each in readable))
        conversations = sorted(
            in_order(self.store, readable), key=lambda each: first.index(each[0].conversation)
        )
        room, seen = self.room, {each.id for each in readable}
        useless = [id for id in waiting if id not in seen]

        def size(message: Message) -> int:
            around = [each for each in turns_around(self.store, message) if each.id not in seen]
            seen.update(each.id for each in around)
            drafts = (each.text for each in drafts_of(self.store, [message.id]).values())
            texts = [as_read(message, room // 2), *drafts, *(as_context(each.text) for each in around)]
            return size_of(texts) + _LINE_TOKENS * len(texts)

        latest = [message for each in conversations for message in reversed(each)]
        chosen = fitting(latest[: self.most], size, room)
        if latest[len(chosen) :]:
            # A conversation is better read in one piece, unless that leaves half of the room empty.
            whole = [each for each in chosen if each.conversation != latest[len(chosen)].conversation]
            chosen = whole if 2 * len(whole) > len(chosen) else chosen
        return [each.id for each in chosen], useless

    def request(self, inputs: Sequence[str]) -> Request | None:
        store, shown, room = self.store, Aliases(), self.room
        read = store.messages.get(inputs)
        around = (each for message in read.values() for each in turns_around(store, message))
        drafts, of_work = drafts_of(store, read), store.work.of(read)
        # One that the local judge took for a repeat is shown once, as it was worded there.
        cited = {each.atom: each for each in reversed(store.atoms.citing(read)) if each.atom in drafts}
        conversations = []
        for turns in in_order(store, [*read.values(), *around]):
            lines = []
            for place, message in enumerate(turns):
                line = line_of(shown.add("m", message.id), message, turns[:place])
                line |= (
                    {"text": as_read(message, room // 2)}
                    if message.id in read
                    else {"context": as_context(message.text)}
                )
                here = sorted((c for c in cited.values() if c.message == message.id), key=lambda c: c.start)
                own = {
                    shown.add("d", c.atom): own_words(replace(drafts[c.atom], text=c.wording)) for c in here
                }
                lines.append(line | ({"drafts": own} if own else {}))
            kind = {"kind": "coding"} if any(each.id in of_work for each in turns) else {}
            conversations.append({"id": shown.add("c", turns[0].id), **kind, "messages": lines})
        return Request(self.prompt, {"conversations": conversations}, self.schema, shown) if read else None

    def apply(self, session: Session, reply: Fields) -> None:
        store, job = self.store, session.job
        found = store.messages.get(job.shown.values())
        messages = {alias: found[id] for alias, id in job.shown.items() if alias[0] == "m" and id in found}
        view = View(messages, frozenset(job.inputs), frozenset(store.work.of(job.inputs)))
        in_view = {each.id: as_read(each, self.room // 2) for each in messages.values()}
        speakers = {speaker_name(each) for each in messages.values()}
        standing = drafts_of(store, job.inputs)
        drafts = {alias: standing[id] for alias, id in job.shown.items() if id in standing}
        listed = {line_in(each, "text"): each for each in records_in(reply, "atoms")[:_MOST_ATOMS]}
        named = {alias for each in listed.values() for alias in texts_in(each, "rewrites")}
        junk = [drafts[alias] for alias in texts_in(reply, "junk") if alias in drafts and alias not in named]
        unnamed = [atom for alias, atom in drafts.items() if alias not in named and atom not in junk]
        if unnamed and "junk" not in reply and not store.settings.calls_llm:
            left = ", ".join(alias for alias, atom in drafts.items() if atom in unnamed)
            raise BadReplyError(
                f'The reply is unfinished. Rewrite these drafts, or list them in "junk": {left}.'
            )
        session.count(len(junk), len(junk))
        citations = store.atoms.citing(job.inputs)
        for text, fields in listed.items():
            session.count()
            alias, quote = quotes_in(fields)[0]
            try:
                proposed = verify(fields, view)
            except UnsupportedError as reason:
                session.hold_back(
                    "atom", text, str(reason), [messages[alias].id] if alias in messages else [], quote
                )
                continue
            old = [
                *(drafts[each] for each in texts_in(fields, "rewrites") if each in drafts),
                *self._covered(proposed, unnamed),
            ]
            claim = {
                "atom": asdict(proposed),
                "rewrites": {each.id: mark_of(each) for each in old},
                "by": job.made_by,
                "read": [c.message for c in citations if c.atom in {a.id for a in old}],
            }
            cites = (each.message for each in (*proposed.quotes, *proposed.borrowed))
            quoted = (found[each.message].text[each.start : each.end] for each in proposed.quotes)
            lenders = details.lenders(text, [*quoted, *speakers], in_view)
            session.put_to_a_second_look("atom", proposed.text, cites, claim, quote, lenders)
        summaries = list(self._summaries(session, reply, found, in_view))
        with session.committing():
            standing = drafts_of(store, job.inputs)
            for draft in (standing[each.id] for each in junk if each.id in standing):
                discard(store, draft, job.inputs, _JUNK, Cause(job.made_by))
            for summary in summaries:
                for earlier in store.proposals.of_document(summary.document):
                    if not earlier.retired and view.read.intersection(earlier.atoms):
                        store.proposals.put(replace(earlier, retired=True))
                store.proposals.put(summary)
            store.llm_jobs.add("changes", (each.id for each in unnamed))

    def _covered(self, proposed: Proposed, drafts: Sequence[StoredAtom]) -> list[StoredAtom]:
        cited = self.store.atoms.citations(each.id for each in drafts)
        return [
            draft
            for draft in drafts
            if any(
                sum(q.shares(c) for q in proposed.quotes) >= _COVERED * (c.end - c.start)
                for c in cited[draft.id]
            )
        ]

    def _summaries(
        self, session: Session, reply: Fields, found: Mapping[str, Message], in_view: Mapping[str, str]
    ) -> Iterable[Synthesis]:
        job = session.job
        for fields in records_in(reply, "summaries"):
            first, text = (
                found.get(job.shown.get(text_in(fields, "conversation"), "")),
                line_in(fields, "text"),
            )
            if first and text:
                turns = [found[id] for id in in_view if found[id].conversation == first.conversation]
                ids, said = (
                    tuple(each.id for each in turns),
                    [f"{speaker_name(each)} {each.text}" for each in turns],
                )
                reason = details.misshapen(text, _LONGEST_SUMMARY)
                session.count()
                if reason or details.unsupported_name(text, said):
                    session.hold_back("summary", text, reason or details.UNKNOWN_NAME, ids[:1])
                    continue
                read = tuple(id for id in ids if id in job.inputs)
                yield Synthesis(
                    make_id("summary", read),
                    summary_key(first.conversation),
                    SUMMARY,
                    text,
                    read,
                    (*ids, *details.lenders(text, said, in_view)),
                    job.made_by,
                )
