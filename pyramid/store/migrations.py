"""The schema of all that can't be rebuilt, for both stores. Add a migration; never edit a released one."""

from __future__ import annotations

from sqlite_utils import Database, Migrations

messages = Migrations("messages")
memory = Migrations("memory")
home = Migrations("home")
ALL = {"messages": messages, "memory": memory, "home": home}


@messages()
def first_messages_schema(db: Database) -> None:
    db.create_table("meta", {"key": str, "value": str}, pk="key")
    # AUTOINCREMENT never reuses a number, so a gap with no erasure record shows a removed message.
    db.execute(
        """CREATE TABLE messages (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
            conversation TEXT NOT NULL, external_id TEXT, role TEXT NOT NULL, speaker TEXT NOT NULL,
            kind TEXT NOT NULL, at TEXT NOT NULL, at_us INTEGER NOT NULL, recorded_us INTEGER NOT NULL,
            seal TEXT NOT NULL, text TEXT NOT NULL)"""
    )
    db.table("messages").create_index(["conversation", "external_id"], unique=True)
    db.table("messages").create_index(["conversation", "at_us"])
    db.table("messages").create_index(["at_us"])
    # A row with no span erased the whole message. `identity` is a hash of its conversation and external id.
    erasures = db.create_table(
        "erasures",
        {
            "seq": int,
            "message": str,
            "message_seq": int,
            "identity": str,
            "start": int,
            "end": int,
            "at_us": int,
            "seal": str,
        },
        pk="seq",
    )
    erasures.create_index(["message"])
    erasures.create_index(["identity"])
    db.execute("PRAGMA user_version = 1")


@memory()
def first_memory_schema(db: Database) -> None:
    db.create_table("meta", {"key": str, "value": str}, pk="key")
    _atoms(db)
    _entities(db)
    _documents(db)
    db.create_table(
        "jobs",
        {"id": int, "first": int, "last": int, "attempts": int, "lease_us": int, "failed": int, "error": str},
        pk="id",
    )
    db.execute("PRAGMA user_version = 1")


def _atoms(db: Database) -> None:
    db.execute(
        """CREATE TABLE atoms (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, text TEXT NOT NULL,
            type TEXT NOT NULL, subject TEXT NOT NULL, subject_key TEXT NOT NULL,
            owner TEXT NOT NULL, owner_key TEXT NOT NULL, personal INTEGER NOT NULL,
            origin TEXT NOT NULL, made_by TEXT NOT NULL, weight REAL NOT NULL, mentions INTEGER NOT NULL,
            strength REAL NOT NULL, status TEXT NOT NULL, pinned INTEGER NOT NULL, superseded_by TEXT,
            first_said TEXT NOT NULL, last_said TEXT NOT NULL, said_us INTEGER NOT NULL,
            valid_from TEXT NOT NULL, from_us INTEGER NOT NULL,
            valid_until TEXT, until_us INTEGER, stated_until TEXT,
            recorded_at TEXT NOT NULL, changed_at TEXT NOT NULL, changed_us INTEGER NOT NULL,
            scenario TEXT, typed_in TEXT, section TEXT, prose INTEGER NOT NULL)"""
    )
    atoms = db.table("atoms")
    for columns in (
        ["owner_key", "status", "personal", "type", "strength"],
        ["owner_key", "status", "personal", "type", "said_us"],
        ["owner_key", "status", "prose", "scenario"],
        ["origin", "owner_key"],
        ["subject_key"],
        ["scenario"],
        ["typed_in"],
        ["pinned"],
        ["superseded_by"],
        ["changed_us"],
    ):
        atoms.create_index(columns)
    db.create_table(
        "sources",
        {
            "atom": str,
            "message": str,
            "start": int,
            "end": int,
            "wording": str,
            "origin": str,
            "said": str,
            "prompted_by": str,
            "recorded_us": int,
        },
        pk=("atom", "message", "start"),
    )
    db.table("sources").create_index(["message"])
    db.table("sources").create_index(["prompted_by"])
    db.execute(
        """CREATE TABLE changes (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, atom TEXT NOT NULL, at_us INTEGER NOT NULL,
            action TEXT NOT NULL, by TEXT NOT NULL, message TEXT, document TEXT,
            status TEXT NOT NULL, superseded_by TEXT, valid_until TEXT, until_us INTEGER)"""
    )
    db.table("changes").create_index(["atom"])
    keys = db.create_table("atom_keys", {"key": str, "said_us": int, "atom": str})
    keys.create_index(["key", "said_us"])
    keys.create_index(["atom"])
    db.create_table("erased_atoms", {"id": str}, pk="id")
    conflicts = db.create_table(
        "conflicts",
        {"id": str, "older": str, "newer": str, "reason": str, "resolution": str, "note": str, "at_us": int},
        pk="id",
    )
    conflicts.create_index(["older"])
    conflicts.create_index(["newer"])


def _entities(db: Database) -> None:
    mentions = db.create_table(
        "mentions",
        {"atom": str, "key": str, "kind": str, "name": str, "is_subject": int, "loose": str, "head": str},
    )
    for columns in (["atom"], ["key", "is_subject"], ["loose", "key", "kind"], ["head", "key"]):
        mentions.create_index(columns)
    db.create_table("rulings", {"key": str, "atom": str, "target": str}, pk=("key", "atom"))


def _documents(db: Database) -> None:
    db.create_table(
        "documents",
        {
            "id": str,
            "kind": str,
            "path": str,
            "key": str,
            "title": str,
            "language": str,
            "aliases": str,
            "hidden": str,
            "hash": str,
            "version": int,
            "stale": int,
            "problem": str,
            "unreadable": int,
        },
        pk="id",
    ).create_index(["kind", "key"])
    db.create_table(
        "versions",
        {"document": str, "number": int, "marker": int, "by": str, "at_us": int, "text": str, "lines": str},
        pk=("document", "number"),
    )
    # Where each atom stands in the files as they are now.
    lines = db.create_table(
        "lines", {"document": str, "atom": str, "number": int, "role": str, "hold": str, "text": str}
    )
    lines.create_index(["document"])
    lines.create_index(["atom"])


@messages()
def resent_turns(db: Database) -> None:
    turns = db.create_table("turns", {"id": str, "conversation": str, "words": str}, pk="id")
    turns.create_index(["words", "conversation"])
    db.execute("PRAGMA user_version = 2")


@memory()
def llm_work_and_shares(db: Database) -> None:
    texts: tuple[str, ...] = ("id", "kind", "inputs", "target", "state", "error", "made_by")
    numbers = ("attempts", "input_tokens", "output_tokens", "proposed", "held_back", "at_us")
    columns = {"seq": int, **dict.fromkeys(texts, str), **dict.fromkeys(numbers, int), "cost": float}
    jobs = db.create_table("llm_jobs", columns, pk="seq")
    jobs.create_index(["id"], unique=True)
    for index in (["state", "kind"], ["target"], ["at_us"]):
        jobs.create_index(index)
    texts = ("id", "kind", "text", "reason", "quote", "cites", "read", "made_by")
    db.create_table("held_back", {**dict.fromkeys(texts, str), "at_us": int}, pk="id")
    texts = ("id", "document", "kind", "text", "atoms", "read", "made_by", "plain_title")
    syntheses = db.create_table("syntheses", {**dict.fromkeys(texts, str), "retired": int}, pk="id")
    syntheses.create_index(["document"])
    # The names that a model found in an atom, which its capital letters may not show.
    db.create_table("named", {"atom": str, "name": str}, pk=("atom", "name"))
    db.create_table(
        "shares", {"original": str, "target": str, "copy": str}, pk=("original", "target", "copy")
    )
    db.execute("PRAGMA user_version = 2")


@home()
def first_home_schema(db: Database) -> None:
    db.create_table("meta", {"key": str, "value": str}, pk="key")
    db.create_table("spending", {"day": str, "tokens": int, "cost": float}, pk="day")
    db.create_table("directory", {"folder": str, "name": str, "kind": str}, pk="folder")
    texts: tuple[str, ...] = ("id", "hash", "name", "created_at", "revoked_at", "rights")
    tokens = db.create_table("tokens", {**dict.fromkeys(texts, str), "metrics": int, "rate": int}, pk="id")
    tokens.create_index(["hash"], unique=True)
    texts = ("token", "action", "space_name", "needed", "ids")
    columns = {"id": int, "at_us": int, "allowed": int, **dict.fromkeys(texts, str)}
    db.create_table("accesses", columns, pk="id").create_index(["at_us"])
    db.execute("PRAGMA user_version = 2")


@memory()
def project_records(db: Database) -> None:
    standing = {"atom": str, "stated": str, "settled": str, "successor": str, "why": int, "said": str}
    db.create_table("standings", standing, pk="atom")
    texts: tuple[str, ...] = ("atom", "kind", "target", "message", "origin")
    links = db.create_table("links", dict.fromkeys(texts, str), pk=("atom", "kind", "target"))
    links.create_index(["target"])
    texts = ("key", "spot", "project", "path", "kind", "fingerprint", "message", "facts")
    db.create_table("ingested", dict.fromkeys(texts, str), pk="key")
    db.execute("PRAGMA user_version = 2")


@memory()
def readers_and_judges(db: Database) -> None:
    texts = ("message", "reader", "awaits", "frame")
    db.create_table("readings", {**dict.fromkeys(texts, str), "framed": int}, pk="message").create_index(
        ["awaits"]
    )
    # Like an index, these can be made again. A worker's copy follows them by number, so none is used twice.
    db.execute(
        """CREATE TABLE matters (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, atom TEXT NOT NULL, judge TEXT NOT NULL, vector BLOB NOT NULL)"""
    )
    db.table("matters").create_index(["atom"])
    db.create_table("unjudged", {"atom": str, "awaits": str}, pk="atom").create_index(["awaits"])
    db.create_table("updates", {"older": str, "newer": str}, pk=("older", "newer")).create_index(["newer"])
    # The atoms that a rereading took from each message. Old versions of the files still show them.
    db.create_table("dropped", {"message": str, "atom": str}, pk=("message", "atom"))
    db.execute("PRAGMA user_version = 3")


@messages()
def messages_of_format_3(db: Database) -> None:
    db.execute("PRAGMA user_version = 3")


@home()
def home_of_format_3(db: Database) -> None:
    db.execute("PRAGMA user_version = 3")


@messages()
def additions_to_chats(db: Database) -> None:
    db.create_table("additions", {"id": str, "text": str, "at_us": int}, pk="id").create_index(["at_us"])
    db.execute("PRAGMA user_version = 4")


@memory()
def memory_of_format_4(db: Database) -> None:
    db.execute("PRAGMA user_version = 4")


@home()
def home_of_format_4(db: Database) -> None:
    db.execute("PRAGMA user_version = 4")


# Until format 5, an atom's kind showed only in its other fields. This serves PostgreSQL and old exports too.
KINDS_OF_OLD_ATOMS = """UPDATE atoms SET kind = CASE
    WHEN prose = 0 THEN 'statement'
    WHEN origin = 'typed' THEN 'paragraph'
    WHEN origin = 'reported' AND type = 'artifact' AND id NOT IN (SELECT atom FROM standings)
        AND id NOT IN (SELECT atom FROM changes WHERE action = 'shared') THEN 'shared line'
    ELSE 'record' END
    WHERE kind IS NULL"""


@memory()
def kinds_of_atoms(db: Database) -> None:
    db.execute("ALTER TABLE atoms ADD COLUMN kind TEXT")
    db.execute(KINDS_OF_OLD_ATOMS)
    db.execute("PRAGMA user_version = 5")


@messages()
def messages_of_format_5(db: Database) -> None:
    db.execute("PRAGMA user_version = 5")


@home()
def home_of_format_5(db: Database) -> None:
    db.execute("PRAGMA user_version = 5")


@messages()
def titles_of_conversations(db: Database) -> None:
    db.create_table("titles", {"conversation": str, "title": str}, pk="conversation")
    db.execute("PRAGMA user_version = 6")


@memory()
def gists_of_atoms(db: Database) -> None:
    # Like an index, these can be made again.
    db.create_table("gists", {"atom": str, "model": str, "vector": bytes}, pk="atom")
    db.execute("PRAGMA user_version = 6")


@home()
def home_of_format_6(db: Database) -> None:
    db.execute("PRAGMA user_version = 6")


@memory()
def facets_and_endings(db: Database) -> None:
    for column in ("facet", "ending"):
        db.execute(f"ALTER TABLE atoms ADD COLUMN {column} TEXT")
    db.table("atoms").create_index(["facet", "owner_key"])
    db.execute("PRAGMA user_version = 7")


@messages()
def work_of_projects(db: Database) -> None:
    db.execute(
        """CREATE TABLE work (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, message TEXT NOT NULL UNIQUE, conversation TEXT NOT NULL,
            project TEXT NOT NULL, branch TEXT NOT NULL, part TEXT NOT NULL, call TEXT NOT NULL)"""
    )
    db.table("work").create_index(["conversation", "project", "branch", "part"])
    db.execute("PRAGMA user_version = 7")


@home()
def home_of_format_7(db: Database) -> None:
    db.execute("PRAGMA user_version = 7")


@memory()
def work_of_a_strong_model(db: Database) -> None:
    for column in ("rank INTEGER", "lease_us INTEGER", "erasure INTEGER", "shown TEXT"):
        db.execute(f"ALTER TABLE llm_jobs ADD COLUMN {column}")
    db.execute("ALTER TABLE sources ADD COLUMN needs TEXT")
    db.execute("ALTER TABLE held_back ADD COLUMN claim TEXT")
    texts = ("document", "lines", "atoms", "made_by")
    db.create_table("compositions", {**dict.fromkeys(texts, str), "at_us": int}, pk="document")
    db.execute("PRAGMA user_version = 8")


@messages()
def messages_of_format_8(db: Database) -> None:
    db.execute("PRAGMA user_version = 8")


@home()
def home_of_format_8(db: Database) -> None:
    db.execute("PRAGMA user_version = 8")


@messages()
def metadata_of_messages(db: Database) -> None:
    db.execute("ALTER TABLE messages ADD COLUMN metadata TEXT")
    db.table("turns").create_index(["conversation"])
    db.execute("PRAGMA user_version = 9")


@memory()
def memory_of_format_9(db: Database) -> None:
    db.execute("PRAGMA user_version = 9")


@home()
def home_of_format_9(db: Database) -> None:
    db.execute("PRAGMA user_version = 9")
