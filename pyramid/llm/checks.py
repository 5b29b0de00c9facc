"""The second look: a request of its own, in which the model sees only statements and their evidence.

A local entailment model can't take its place. It does not tell whose voice words are in, and at any threshold
passes half as many wrong statements as right ones.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any

from pyramid.atoms.turns import frame_of
from pyramid.llm import lines, rewrites, steps
from pyramid.llm.batches import as_context, in_order, line_of, turns_before
from pyramid.llm.controls import controls
from pyramid.llm.prompts import TEXT, Fields, array, one_of, record, records_in, size_of, text_in
from pyramid.llm.session import Request, Session
from pyramid.llm.stage import Aliases, Stage, fitting
from pyramid.llm.verifier import NEAR_TURNS, Proposed
from pyramid.models.llm import BadReplyError
from pyramid.records import Message
from pyramid.store.rows import Span
from pyramid.store.space import Store

# What waits for its second look, as JSON: an "atom", a "line" of a page, or a note on a "step".
Claim = Mapping[str, Any]

STATED, INFERRED = "stated", "inferred"
_NOT_OWN = "not own voice"
_REASONS = {
    "unsupported": "It says more than its evidence.",
    "other person": "Its evidence is about someone else.",
    "opposite": "Its evidence says the opposite.",
    "other number": "Its evidence has another number or date.",
    _NOT_OWN: "Its evidence is make-believe, pasted or someone else's words.",
}
_SCHEMA = record(verdicts=array(record(id=TEXT, verdict=one_of((STATED, INFERRED, *_REASONS))), 200))
_RIGHT, _WRONG = "right", "wrong"
_PROMPT = "check"
# Of a message that is quoted, on either side of the quote.
_AROUND = 600
_LINE_TOKENS = 25


class Checking(Stage):
    kind = prompt = _PROMPT
    share = 0.6
    schema = _SCHEMA

    def gather(self, waiting: Sequence[str], eager: bool) -> tuple[Sequence[str], Sequence[str]]:
        claims, seen = self.store.proposals.claims(waiting), dict[str, int]()

        def size(id: str) -> int:
            spans, before = _spans_of(claims[id]), sum(seen.values())
            for message in _turns_for(self.store, spans).values():
                seen[message.id] = max(
                    seen.get(message.id, 0), size_of(_words(message, spans)) + _LINE_TOKENS
                )
            return (
                sum(seen.values()) - before + size_of(_statement(self.store, claims[id], {})) + _LINE_TOKENS
            )

        return fitting(list(claims)[: self.most], size, self.room), [id for id in waiting if id not in claims]

    def request(self, inputs: Sequence[str]) -> Request | None:
        claims = self.store.proposals.claims(inputs)
        return request_for(self.store, claims) if claims else None

    def apply(self, session: Session, reply: Fields) -> None:
        store, verdicts = self.store, verdicts_in(reply, session.job.shown)
        with session.committing():
            for id, claim in store.proposals.claims(verdicts).items():
                reason = _REASONS.get(verdicts[id]) or _keep(store, claim, verdicts[id] == INFERRED)
                if verdicts[id] == _NOT_OWN and "atom" in claim:
                    rewrites.disown(store, _proposed(claim), claim["rewrites"], str(reason), claim["by"])
                session.count(1, bool(reason))
                store.proposals.refuse(id, reason) if reason else store.proposals.drop(id)


def _keep(store: Store, claim: Claim, inferred: bool) -> str | None:
    if "atom" in claim:
        proposed = _proposed(claim)
        proposed = replace(proposed, inferred=proposed.inferred or inferred)
        if proposed.inferred and proposed.type == "instruction":
            return "An instruction must be given, and is never inferred."
        return rewrites.keep(store, proposed, claim["rewrites"], claim["read"], claim["by"])
    if "line" in claim:
        lines.keep(store, claim["line"], inferred)
    else:
        steps.keep(store, claim["step"])
    return None


def _proposed(claim: Claim) -> Proposed:
    spans = {name: [Span(*each) for each in claim["atom"][name]] for name in ("quotes", "borrowed")}
    return Proposed(**{**claim["atom"], **spans})


def _spans_of(claim: Claim) -> list[Span]:
    return (
        [Span(*each) for name in ("quotes", "borrowed") for each in claim["atom"][name]]
        if "atom" in claim
        else []
    )


def _turns_for(store: Store, spans: Sequence[Span]) -> dict[str, Message]:
    """Those that are drawn on, the few before the chief one, and the one that began a role-play."""
    found = store.messages.get(each.message for each in spans)
    if chief := found.get(spans[0].message if spans else ""):
        found |= {
            each.id: each
            for each in (*turns_before(store, chief, NEAR_TURNS), frame_of(store, chief))
            if each
        }
    return found


def _words(message: Message, spans: Sequence[Span]) -> str:
    own = [each for each in spans if each.message == message.id]
    if not own:
        return as_context(message.text)
    # How it begins says whether the rest was pasted.
    around = _AROUND if message.role == "user" else _AROUND // 3
    parts, reached = [], 0
    for start, end in sorted([(0, around // 2), *((s.start - around, s.end + around) for s in own)]):
        if end > reached:
            parts += [" … " * (start > reached), message.text[max(start, reached) : end]]
            reached = end
    return "".join(parts) + " …" * (reached < len(message.text))


def _statement(store: Store, claim: Claim, aliases: Mapping[str, str]) -> dict[str, object]:
    if "atom" in claim:
        atom = claim["atom"]
        cited = dict.fromkeys(aliases.get(each[0], "") for each in atom["quotes"])
        return {
            "text": atom["text"],
            **({"kind": "instruction"} if atom["type"] == "instruction" else {}),
            "from": [*cited],
        }
    if "line" in claim:
        return {"text": claim["line"]["text"], "notes": lines.evidence(store, claim["line"]["atoms"])}
    return {"text": claim["step"]["note"], "notes": steps.evidence(store, claim["step"])}


def request_for(store: Store, claims: Mapping[str, Claim]) -> Request:
    shown, conversations = Aliases(), []
    spans = [_spans_of(each) for each in claims.values()]
    every = [span for each in spans for span in each]
    for turns in in_order(store, (message for each in spans for message in _turns_for(store, each).values())):
        conversations.append(
            [
                line_of(shown.add("m", each.id), each, turns[:place]) | {"text": _words(each, every)}
                for place, each in enumerate(turns)
            ]
        )
    aliases = {id: alias for alias, id in shown.items()}
    listed = [(id, _statement(store, claim, aliases)) for id, claim in claims.items()]
    chance = Random(min(claims))
    for side, control in enumerate(chance.sample(controls("statements"), 2)):
        case = {"text": control[1 + side], "notes": control[:1]}
        listed.insert(chance.randint(0, len(listed)), ((_RIGHT, _WRONG)[side], case))
    statements = [{"id": shown.add("s", id), **each} for id, each in listed]
    return Request(_PROMPT, {"conversations": conversations, "statements": statements}, _SCHEMA, shown)


def verdicts_in(reply: Fields, shown: Mapping[str, str]) -> dict[str, str]:
    """By the id of each claim. Raises BadReplyError unless every one has a verdict, and the controls the right ones."""
    given = {text_in(each, "id"): text_in(each, "verdict").lower() for each in records_in(reply, "verdicts")}
    asked = [alias for alias in shown if alias[0] == "s"]
    if lacking := [alias for alias in asked if given.get(alias) not in (STATED, INFERRED, *_REASONS)]:
        raise BadReplyError(f"The reply has no verdict of the schema's for {', '.join(lacking[:5])}.")
    verdicts = {shown[alias]: given[alias] for alias in asked}
    if verdicts.pop(_RIGHT) in _REASONS or verdicts.pop(_WRONG) not in _REASONS:
        raise BadReplyError(
            "The reply misjudges a statement whose verdict is known. Each must be judged by its evidence."
        )
    return verdicts
