"""PostgreSQL's tables, worked out from the SQLite migrations so that there is one schema to keep.

Every table is in `pyramid_data` and has a `space` column. The store's SQL never names that schema: it sees
views in `pyramid`, which show only the space that the transaction is set to. So no query can forget its space.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyramid.errors import PyramidError
from pyramid.lazy import Lazy
from pyramid.store.postgres import leases
from pyramid.store.postgres.connections import Session

# Only a migration needs these, and they take longer to load than a cold `context` does.
if TYPE_CHECKING:
    import sqlite_utils

    from pyramid.store import entries, files, index, migrations, pages
else:
    sqlite_utils = Lazy("sqlite_utils")
    entries, files, index, migrations, pages = (
        Lazy(f"pyramid.store.{name}") for name in ("entries", "files", "index", "migrations", "pages")
    )

# Raise it with any change to this file.
_LAYOUT = 3
_MIGRATING = 0x7079_7261_6D69_64
_TYPES = {
    "INTEGER": "bigint",
    "TEXT": 'text COLLATE "C"',
    "FLOAT": "float8",
    "REAL": "float8",
    "BLOB": "bytea",
}
_HERE = "current_setting('pyramid.space')::integer"
# A new row in one of these means work for a worker.
_CALLS_FOR_WORK = ("messages", "erasures", "changes", "llm_jobs", "work")

_FOUNDATION = """
CREATE SCHEMA IF NOT EXISTS pyramid;
CREATE SCHEMA IF NOT EXISTS pyramid_data;
CREATE TABLE IF NOT EXISTS pyramid_data.about (format integer, layout text, identity text, tables text);
CREATE TABLE IF NOT EXISTS pyramid_data.space_numbers (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE, seal_key text NOT NULL);
CREATE TABLE IF NOT EXISTS pyramid_data.counters (
    space integer, name text, last bigint NOT NULL, due timestamptz, since timestamptz, PRIMARY KEY (space, name)
) WITH (fillfactor = 50);
CREATE INDEX IF NOT EXISTS counters_due ON pyramid_data.counters (due) WHERE due IS NOT NULL;
CREATE OR REPLACE FUNCTION pyramid.instr(text, text) RETURNS integer
    LANGUAGE sql IMMUTABLE AS 'SELECT strpos($1, $2)';
CREATE OR REPLACE FUNCTION pyramid.json_each(text) RETURNS TABLE (value text)
    LANGUAGE sql IMMUTABLE AS 'SELECT json_array_elements_text($1::json)';
CREATE OR REPLACE FUNCTION pyramid.json_array_length(text) RETURNS integer
    LANGUAGE sql IMMUTABLE AS 'SELECT pg_catalog.json_array_length($1::json)';
CREATE OR REPLACE FUNCTION pyramid.number(here integer, what text, given bigint, work timestamptz)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE taken bigint;
BEGIN
    -- One transaction that updates a row again and again gets slower each time.
    IF given IS NOT NULL AND EXISTS (SELECT FROM pyramid_data.counters
        WHERE space = here AND name = what AND last >= given AND (work IS NULL OR due <= work)) THEN
        RETURN given;
    END IF;
    UPDATE pyramid_data.counters SET last = greatest(last, coalesce(given, last + 1)),
        due = least(due, work), since = coalesce(since, work)
        WHERE space = here AND name = what RETURNING last INTO taken;
    IF NOT FOUND THEN
        IF here != 0 AND NOT EXISTS (SELECT FROM pyramid_data.space_numbers WHERE id = here) THEN
            RAISE foreign_key_violation;
        END IF;
        INSERT INTO pyramid_data.counters VALUES (here, what, 0) ON CONFLICT DO NOTHING;
        RETURN pyramid.number(here, what, given, work);
    END IF;
    RETURN coalesce(given, taken);
END $$;
"""
# What only this store has. The three tables of the index that SQLite shares are made like the others.
_OWN = """
CREATE TABLE IF NOT EXISTS pyramid_data.texts (
    space integer, layer text, seq bigint, part integer, hash bytea, stems tsvector,
    PRIMARY KEY (space, layer, seq, part));
CREATE INDEX IF NOT EXISTS texts_stems ON pyramid_data.texts USING gin (stems) WITH (fastupdate = off);
CREATE TABLE IF NOT EXISTS pyramid_data.vectors (
    space integer, layer text, seq bigint, embedding halfvec, PRIMARY KEY (space, layer, seq));
ALTER TABLE pyramid_data.vectors ALTER embedding SET STORAGE MAIN;
"""


@dataclass(frozen=True)
class Table:
    columns: list[str]
    key: list[str]
    # The column that numbers its rows within a space, if one does.
    numbered: str | None


@dataclass(frozen=True)
class Schema:
    # Tells this database from any other, such as one made anew under the same name.
    identity: str
    tables: dict[str, Table]


def prepare(session: Session, format: int, steps: int) -> Schema:
    """Bring the database up to date. `steps` is the number of migrations that this version has."""
    layout = f"{_LAYOUT}.{steps}"
    about = _about(session)
    if about is None or (about[0] <= format and _numbers(about[1]) < _numbers(layout)):
        with session.connection.transaction():
            session.run("SELECT pg_advisory_xact_lock($1)", [_MIGRATING])
            about = _about(session)
            if about is None or about[1] != layout:
                _migrate(session, format, layout, about[2] if about else None)
        about = _about(session)
    assert about
    if about[0] > format:
        raise PyramidError(
            f"The database was written by a newer version (format {about[0]}; this version reads up to {format}). "
            "Upgrade memory-pyramid. Nothing was changed."
        )
    return Schema(about[2], {name: Table(*fields) for name, fields in json.loads(about[3]).items()})


def _numbers(layout: str) -> list[int]:
    return [int(part) for part in layout.split(".")]


def _about(session: Session) -> Any:
    sql = "SELECT 1 FROM pg_tables WHERE schemaname = 'pyramid_data' AND tablename = 'about'"
    return next(iter(session.run("SELECT * FROM pyramid_data.about")), None) if session.run(sql) else None


def _migrate(session: Session, format: int, layout: str, identity: str | None) -> None:
    """It adds tables, columns and indexes. A migration that changes rows needs a step in `_update_rows`."""
    if session.run("SHOW server_encoding")[0][0] not in ("UTF8", "SQL_ASCII"):
        raise PyramidError("The database must be created with the encoding UTF8.")
    _add_pgvector(session)
    session.run(f"SET LOCAL search_path = pyramid, {session.vectors}; SET LOCAL client_min_messages = error")
    session.run(_FOUNDATION + _OWN + leases.TABLE)
    tables = {}
    for name, table, statements in _shared_tables():
        tables[name] = list(vars(table).values())
        session.run(";\n".join(statements))
    _update_rows(session)
    session.run("DELETE FROM pyramid_data.about")
    session.run(
        "INSERT INTO pyramid_data.about VALUES ($1, $2, coalesce($3, gen_random_uuid()::text), $4)",
        [format, layout, identity, json.dumps(tables)],
    )


def _update_rows(session: Session) -> None:
    """One space at a time, through the views, so that SQLite's statements serve."""
    for (space,) in session.run("SELECT id FROM pyramid_data.space_numbers"):
        session.run("SELECT set_config('pyramid.space', $1, true)", [str(space)])
        session.run(migrations.KINDS_OF_OLD_ATOMS)


def _add_pgvector(session: Session) -> None:
    sql = "SELECT installed_version, default_version FROM pg_available_extensions WHERE name = 'vector'"
    installed, offered = next(iter(session.run(sql)), (None, "0"))
    if _numbers(installed or offered) < [0, 7]:
        raise PyramidError("The PostgreSQL server needs pgvector 0.7 or later. Install or update it there.")
    if not installed:
        session.run("CREATE EXTENSION vector SCHEMA public")


def _shared_tables() -> Iterator[tuple[str, Table, list[str]]]:
    models = [sqlite_utils.Database(memory=True, execute_plugins=False) for _ in (*migrations.ALL, "index")]
    for model, steps in zip(models, migrations.ALL.values(), strict=False):
        steps.apply(model)
    models[-1].executescript(";".join([*pages.SCHEMA, *entries.SCHEMA, index.QUEUE_SCHEMA, files.SCHEMA]))
    for model in models:
        for name in model.table_names():
            if not name.startswith(("_", "sqlite_")):
                yield _table(model.table(name))


def _table(model: Any) -> tuple[str, Table, list[str]]:
    name, stored = model.name, f"pyramid_data.{model.name}"
    key = [each.name for each in sorted(model.columns, key=lambda each: each.is_pk) if each.is_pk]
    types = {each.name: _TYPES[each.type] for each in model.columns}
    numbered = (
        key[0] if key in (["seq"], ["id"], ["stamp"], ["ticket"]) and types[key[0]] == "bigint" else None
    )
    # Only `seq` must count without gaps within a space. The others just have to rise.
    types |= {numbered: "bigserial"} if numbered and numbered != "seq" else {}
    statements = [
        f"CREATE TABLE IF NOT EXISTS {stored} (space integer NOT NULL DEFAULT {_HERE}, rowid bigserial)",
        *(f'ALTER TABLE {stored} ADD IF NOT EXISTS "{column}" {type}' for column, type in types.items()),
        f"DROP VIEW IF EXISTS pyramid.{name}",
        f"CREATE VIEW pyramid.{name} AS SELECT {_quoted(list(types))}, rowid FROM {stored} WHERE space = {_HERE}",
    ]
    indexes = {tuple(each.columns): bool(each.unique) for each in model.indexes}
    indexes |= {tuple(key): True} if key else {}
    indexes |= {} if numbered == "seq" else {("rowid",): False}
    for columns, unique in indexes.items():
        label = f"{name}_{'_'.join(columns)}"[:63]
        kind = "UNIQUE INDEX" if unique else "INDEX"
        statements.append(
            f"CREATE {kind} IF NOT EXISTS {label} ON {stored} (space, {_quoted(list(columns))})"
        )
    if numbered == "seq":
        work = "now()" if name in _CALLS_FOR_WORK else "NULL"
        statements += [
            f"""CREATE OR REPLACE FUNCTION pyramid.number_{name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                NEW.{numbered} := pyramid.number(NEW.space, '{name}', NEW.{numbered}, {work}); RETURN NEW; END $$""",
            f"""CREATE OR REPLACE TRIGGER number BEFORE INSERT ON {stored}
                FOR EACH ROW EXECUTE FUNCTION pyramid.number_{name}()""",
        ]
    return name, Table(list(types), key, numbered), statements


def _quoted(columns: list[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)
