"""The frozen records that the layers pass to each other and to callers."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from pyramid.frozen import frozen

OWNER = "user"
ROLES = ("user", "assistant", "tool", "system")
RESOLUTIONS = ("supersede", "retain", "annotate")
REPORT_FORMATS = ("html", "csv")
CANVAS_TOKENS = 500
SURE = 0.5
LAYERS = ("message", "atom", "scenario", "persona", "skill")
STATUSES = ("current", "superseded", "retracted")
ATOM_TYPES = (
    "fact",
    "preference",
    "decision",
    "commitment",
    "goal",
    "event",
    "instruction",
    "relationship",
    "context",
    "learning",
    "observation",
    "error",
    "artifact",
)
# The types that have a lifecycle and links. Only a decision is also picked up from conversation.
RECORD_TYPES = ("decision", "constraint", "lesson", "rationale")
ALL_TYPES = (*ATOM_TYPES, *RECORD_TYPES[1:])
TYPE_ALIASES = {
    "adr": "decision",
    "choice": "decision",
    "requirement": "constraint",
    "invariant": "constraint",
    "gotcha": "lesson",
    "pitfall": "lesson",
    "reason": "rationale",
    "justification": "rationale",
}
LIFECYCLES = ("proposed", "accepted", "rejected", "superseded")


class Metadata(dict[str, Any]):
    """A caller's own JSON object. It has a hash, so that the records which hold it keep theirs."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))


@frozen
class Message:
    """What was said, verbatim. `at` keeps the offset it was given with."""

    id: str
    text: str
    role: str
    speaker: str
    conversation: str
    at: datetime
    external_id: str | None = None
    # "said" in a conversation, "remembered" through `remember`, a hand "edit", or a line "synced" from another home.
    kind: str = "said"
    metadata: dict[str, Any] | None = None


@frozen
class Work:
    """Where a coding agent's message was said, and its part in the work."""

    # The project's key, once that is known.
    project: str | None = None
    branch: str = ""
    # A tool's "call", its "result" or "failure"; or a person's "correction", said on stopping the agent.
    part: str = ""
    # What a call and its result share.
    call: str = ""


@frozen
class Incoming:
    """A message on its way into L0. With no `at`, it is dated when it is stored."""

    text: str
    role: str = "user"
    speaker: str | None = None
    conversation: str = "default"
    at: datetime | None = None
    external_id: str | None = None
    work: Work | None = None
    metadata: Mapping[str, Any] | None = None
    # In a file: whose memory it belongs in, and the program that distilled it, if it is not what was said.
    user: str | None = None
    distilled_by: str | None = None


@frozen
class Problem:
    """Input that could not be read. The rest of the input is still used."""

    file: str
    line: int | None
    reason: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.reason}"


@frozen
class Statement:
    """A proposed atom: `message.text[start:end]`, written so that it stands alone."""

    message: Message
    start: int
    end: int
    text: str
    type: str
    # Who or what it is about: the speaker, "user's sister", "Mira", "the dashboard".
    subject: str
    # True if it is about the speaker or their circle, and so may go on their persona.
    personal: bool = True
    # How durable and worth keeping it is, from 0 (a passing remark) to 1.
    weight: float = 0.5
    # When it began and ceased to hold, if the words say so.
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    # The earlier message whose words completed this one, such as the question it answers.
    prompted_by: str | None = None
    # How sure its reader is that it is the speaker's own, and worth keeping.
    certainty: float = 1.0
    # What it tells of the speaker: "name", "home", "work", "health" or "answering". Or "shared", for their part in a
    # plan with the listeners.
    facet: str | None = None
    # "done" or "dropped", if it ends an undertaking.
    ending: str | None = None


@frozen
class Conversation:
    id: str
    # The export's, or else its first request.
    title: str
    started: datetime
    ended: datetime
    messages: int
    # A few lines on what was asked and what came of it.
    summary: str


@frozen
class Source:
    """The words behind an item: `quote` is the message's `text[start:end]`."""

    message: str
    external_id: str | None
    conversation: str
    role: str
    speaker: str
    at: datetime
    quote: str
    start: int
    end: int
    metadata: dict[str, Any] | None = None


@frozen
class Atom:
    """One typed statement that stands alone."""

    id: str
    text: str
    type: str
    status: str
    sources: tuple[Source, ...]
    subject: str
    valid_from: datetime
    valid_until: datetime | None
    recorded_at: datetime
    superseded_by: str | None
    pinned: bool
    # "extracted" from a message, "remembered", "reported" by an agent, "typed" into a file, or "ingested".
    origin: str
    # The reader or LLM, the reporting agent, or "person".
    made_by: str
    # For a record: its lifecycle, its reasons in words, and its links. `concerns` has paths and components.
    lifecycle: str | None = None
    why: str | None = None
    supersedes: tuple[str, ...] = ()
    because: tuple[str, ...] = ()
    concerns: tuple[str, ...] = ()


@frozen
class Hit:
    """One result of `recall`. A scenario or persona hit is one line of that file, under its atom's id."""

    id: str
    text: str
    type: str | None
    status: str
    sources: tuple[Source, ...]
    layer: str
    # From 0 to 1. If the first hit's is below SURE, probably nothing fits.
    score: float
    subject: str | None = None
    # Such as "personas/user.md:12", for a hit that is a line of a file.
    location: str | None = None
    # With `explain`, each stage's name and what it added to the score.
    why: tuple[tuple[str, float], ...] = ()
    # For a hit that was reached through shared entities: the atoms on the way, ending with its own.
    path: tuple[str, ...] = ()
    space: str | None = None
    # For a project's record. A proposal is current too, but has not been decided.
    lifecycle: str | None = None
    # That of its latest source's conversation.
    conversation_title: str | None = None

    @property
    def passage(self) -> str:
        """Of a long message, the part that matched. Of any other hit, its text."""
        return self.sources[0].quote if self.layer == "message" and self.sources else self.text


@frozen
class Relation:
    """Another entity, and the atom that names both."""

    entity: str
    atom: str


@frozen
class Entity:
    name: str
    # "person", "place", "organisation" or "thing".
    type: str
    aliases: tuple[str, ...]
    atoms: tuple[str, ...]
    relations: tuple[Relation, ...]


@frozen
class Change:
    """One step in an atom's history."""

    at: datetime
    action: str
    by: str
    status: str
    superseded_by: str | None
    # The L0 entry that caused it, and the file it was made in.
    message: str | None
    file: str | None


@frozen
class Conflict:
    """Two current atoms that may not both hold."""

    id: str
    older: Atom
    newer: Atom
    reason: str
    # "open", or how it ended: "supersede", "retain", "annotate", or "lapsed" when a side ceased to hold.
    status: str
    note: str | None


@frozen
class Trace:
    """An item, the words below it and what rests on it."""

    id: str
    layer: str
    text: str
    status: str
    sources: tuple[Source, ...]
    # For an atom or a line, the atom; for a message, every atom that rests on it.
    atoms: tuple[Atom, ...]
    # Every line that shows those atoms.
    locations: tuple[str, ...]
    # The cited messages and the turns around them.
    messages: tuple[Message, ...]
    replaces: tuple[Atom, ...] = ()
    history: tuple[Change, ...] = ()
    # The id and the title of each conversation that its messages are from.
    conversation_titles: tuple[tuple[str, str], ...] = ()


@frozen
class Erasure:
    """What `forget` or `prune` removed or, in a dry run, would remove."""

    messages: tuple[str, ...]
    # Messages that stay, with some of their words blacked out.
    redacted: tuple[str, ...]
    atoms: tuple[str, ...]
    # Atoms that lose a source but stand on other evidence, and other wordings of lines corrected by hand.
    kept: tuple[str, ...]
    files: tuple[str, ...]
    # Files, backups and exports that may still hold the words.
    not_cleaned: tuple[str, ...] = ()
    # The other spaces from which shared copies go.
    spaces: tuple[str, ...] = ()
    # Words that stay, but probably belong too. `related=True` takes them.
    related: tuple[Source, ...] = ()
    # Pass a dry run's as `shown`, and nothing goes that the dry run did not list.
    fingerprint: str = ""


@frozen
class Shared:
    """All that `share` copies or, in a dry run, would copy."""

    item: str
    to: str
    text: str
    evidence: tuple[Source, ...]
    # Its id or path in the other space. None in a dry run.
    copy: str | None


@frozen
class Imported:
    added: int
    already_known: int
    problems: tuple[Problem, ...]
    # How many records hold no message or were passed over on purpose. The notices say why, and what was guessed.
    left_out: int = 0
    notices: tuple[str, ...] = ()


@frozen
class Removed:
    """What goes when a user is erased."""

    id: str
    messages: int
    files: int


@frozen
class Synced:
    """The files whose edits were read, and those that need a person's attention."""

    files: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


@frozen
class Answer:
    """`text` names each citation by its id in brackets."""

    text: str
    # False if memory does not hold the answer.
    found: bool
    citations: tuple[Hit, ...]
    # The model and its prompt, or "quotes".
    made_by: str


@frozen
class Digest:
    day: date
    # Within the space. None if the day holds nothing, and so has no file.
    path: str | None
    text: str


@frozen
class Proposal:
    """Something an LLM proposed that verification held back, or an atom that the LLM set aside."""

    id: str
    # "atom", "change", "summary", "title", "step" or "set aside".
    kind: str
    text: str
    reason: str
    quote: str
    # The messages or atoms that it named as its evidence.
    cites: tuple[str, ...]
    made_by: str
    at: datetime


@frozen
class Estimate:
    messages: int
    input_tokens: int
    output_tokens: int
    # In US dollars. None if the model's price is not known.
    cost: float | None


@frozen
class LlmJob:
    id: str
    # "atoms", "check", "changes", "filing", "page", "steps" or "answer".
    kind: str
    # "done", "failed", "split" into smaller jobs, or "given up" for a caller who was waiting.
    state: str
    at: datetime
    made_by: str
    inputs: int
    input_tokens: int
    output_tokens: int
    cost: float
    proposed: int
    held_back: int
    error: str | None


@frozen
class LlmStatus:
    model: str
    # Messages, atoms, steps and pages that the model has yet to read, and why it doesn't now.
    waiting: int
    paused: str | None
    # For the whole home, since local midnight.
    tokens_today: int
    cost_today: float
    daily_tokens: int
    daily_cost: float
    held_back: int
    # The latest, newest first.
    jobs: tuple[LlmJob, ...]
    # False if the model's price is not known, so that only the cap on tokens holds.
    priced: bool = True
    # How many pieces of work agents have taken and not yet handed in.
    leased: int = 0


@frozen
class Assignment:
    """One piece of the LLM's work, for an agent. The reply is JSON that fits `schema`."""

    id: str
    prompt: str
    schema: dict[str, Any]


@frozen
class Status:
    path: str
    messages: int
    # Current atoms; the next two count the rest.
    atoms: int
    superseded: int
    retracted: int
    scenarios: int
    personas: int
    conflicts: int
    # Messages that are still to be distilled, and those that could not be, each with its error.
    waiting: int
    failed: tuple[str, ...]
    problems: tuple[Problem, ...]
    # None if no model is set and none has worked here.
    llm: LlmStatus | None = None
    # Messages that were read without a model, or by an earlier version, and what to do about it.
    notices: tuple[str, ...] = ()


@frozen
class Reread:
    """What `reread` did or, in a dry run, would start from."""

    messages: int
    # The old reader's atoms that go, and those that stay because a person touched them.
    dropped: int
    kept: int
    # The atoms that the trained reader made. 0 in a dry run.
    added: int


@frozen
class Version:
    """A file as it once was."""

    number: int
    at: datetime
    by: str
    text: str


@frozen
class Step:
    """One tool result of a task. Its id is that of the L0 message that holds the output."""

    id: str
    task: str
    number: int
    at: datetime
    tool: str
    command: str
    # "ok" or "failed".
    status: str
    summary: str
    # "rules", or the model that wrote the summary.
    made_by: str
    # The files that it changed, and how many lines its output has.
    files: tuple[str, ...]
    lines: int
    # Such as "refs/m-4hd81c0p.md".
    ref: str
    # What an agent reads in place of the output.
    stand_in: str

    def __str__(self) -> str:
        return self.stand_in


@frozen
class Task:
    name: str
    goal: str
    steps: int
    # When its latest step was taken.
    at: datetime


@frozen
class Skill:
    name: str
    description: str
    # "draft" or "approved".
    status: str
    path: str
    # Its SKILL.md, as an agent should read it.
    text: str
    # The ids of the steps that it rests on.
    steps: tuple[str, ...]
    # Lines that later traces suggest for an approved skill. They wait for another approval.
    proposed: tuple[str, ...] = ()


@frozen
class Ingested:
    """What one `ingest` took that was new or changed, and how many files it did not take."""

    project: str
    decisions: int = 0
    documents: int = 0
    code_files: int = 0
    commits: int = 0
    removed: int = 0
    unchanged: int = 0
    forgotten: int = 0
    problems: tuple[Problem, ...] = ()


@frozen
class Definition:
    # With the names around it, as in "Store.close".
    name: str
    # "function", "method", "class", "type", "variable" or "file".
    kind: str
    project: str
    path: str
    line: int
    # The L0 entry of its file.
    message: str


@frozen
class Use:
    """A call or an import, and the definition that it stands in: "<module>" if none."""

    name: str
    path: str
    line: int
    # False if only the name matches, here or on the way here.
    certain: bool
    # 1 for a direct use, 2 for a use of that, and so on.
    depth: int = 1


@frozen
class Code:
    definitions: tuple[Definition, ...]
    callers: tuple[Use, ...]
    importers: tuple[Use, ...]
    affected: tuple[Use, ...]
    records: tuple[Atom, ...]
