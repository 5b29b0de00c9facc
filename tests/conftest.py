import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg
import pytest
from hypothesis import settings
from postgres import Postgres, pooler

from pyramid import Memory
from pyramid.models.catalog import BASES, ENGLISH

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PYRAMID_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYRAMID_HOME", str(tmp_path / "default home"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("OLLAMA_HOST", raising=False)


@pytest.fixture(scope="session", autouse=True)
def _english_models():
    """Only processing fetches them, so without this a test would depend on which ran before it."""
    BASES[ENGLISH].fetch()


def pytest_generate_tests(metafunc):
    """A test marked `both_stores` runs on SQLite and on PostgreSQL."""
    if metafunc.definition.get_closest_marker("both_stores"):
        only_one = (
            metafunc.definition.get_closest_marker("sqlite_only") or "store" not in metafunc.fixturenames
        )
        if not only_one:
            metafunc.parametrize("store", ["sqlite", "postgres"])


def pytest_collection_modifyitems(items):
    """For time's sake PostgreSQL gets a sample, but for the folders that are about what is stored."""

    def is_spare(item):
        store = item.callspec.params.get("store") if hasattr(item, "callspec") else None
        if store != "postgres" or item.path.parent.name in ("store", "erasure"):
            return False
        if item.function in seen:
            return True
        seen.add(item.function)
        return item.path.parent.name not in ("agents", "server") and len(seen) % 2 == 0

    seen = set()
    if "ALL_ON_POSTGRES" not in os.environ:
        items[:] = [item for item in items if not is_spare(item)]


@pytest.fixture
def store():
    return "sqlite"


@pytest.fixture(scope="session")
def postgres():
    # Not under pytest's own folder, which the server's user can't enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder), durable=False)
        server.start()
        try:
            with psycopg.connect(server.url(), autocommit=True) as connection:
                connection.execute("CREATE DATABASE prepared")
            making = [sys.executable, "-m", "pyramid", "--home", f"{folder}/home", "spaces"]
            subprocess.run(
                making, env={**os.environ, "PYRAMID_DATABASE_URL": server.url("prepared")}, check=True
            )
            yield server
        finally:
            server.stop("immediate")


@pytest.fixture
def database_url(postgres):
    name = f"test_{os.urandom(8).hex()}"
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE prepared STRATEGY file_copy")
    yield postgres.url(name)
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def pooled_url(database_url):
    """Through PgBouncer, where all clients share one connection to the server."""
    with pooler(database_url, connections=1) as url:
        yield url


@pytest.fixture
def home(tmp_path, store, request):
    folder = tmp_path / "My Files (old)" / "home"
    if store != "sqlite":
        folder.mkdir(0o700, parents=True)
        url = request.getfixturevalue("pooled_url" if store == "pooled" else "database_url")
        (folder / "config.toml").write_text(f'database_url = "{url}"\n')
    return folder


@pytest.fixture
def rows_holding(store, request):
    """The tables in PostgreSQL that have a word, as text or as bytes."""

    def search(word, url=None):
        if store == "sqlite" and not url:
            return []
        with psycopg.connect(url or request.getfixturevalue("database_url")) as connection:
            tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'pyramid_data'")
            forms = [word.lower(), word.encode().hex(), word.lower().encode().hex()]
            sql = "SELECT 1 FROM pyramid_data.{} t, unnest(%s::text[]) form WHERE strpos(lower(t::text), form) > 0"
            return [name for (name,) in tables if connection.execute(sql.format(name), [forms]).fetchone()]

    return search


@pytest.fixture
def memory(home):
    with Memory(home, background=False) as opened:
        yield opened


class Page:
    """A Markdown file, handled as a person would."""

    def __init__(self, path):
        self.path = path

    @property
    def text(self):
        return self.path.read_bytes().decode()

    def write(self, text):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(text.encode())

    def line(self, words):
        return next(line for line in self.text.splitlines(keepends=True) if words in line)

    def number(self, words):
        return self.text.splitlines(keepends=True).index(self.line(words)) + 1

    def replace(self, old, new):
        assert old in self.text
        self.write(self.text.replace(old, new, 1))

    def delete(self, words):
        line = self.line(words)
        self.replace(line, "")
        return line

    def add(self, heading, line):
        self.replace(f"## {heading}\n", f"## {heading}\n{line.rstrip()}\n")


@pytest.fixture
def page(home):
    return lambda path: Page(home / path)


@pytest.fixture
def persona(page):
    return page("personas/user.md")


@pytest.fixture
def scenario_with(home):
    def find(words):
        return next(each for each in map(Page, sorted(home.glob("scenarios/**/*.md"))) if words in each.text)

    return find


@pytest.fixture
def tell(memory):
    def say(*texts, **options):
        messages = [memory.append(text, **options) for text in texts]
        memory.process()
        return messages[-1]

    return say


@pytest.fixture
def known(memory, tell):
    """A memory of five facts, with its files written."""
    tell(
        "I live in Berlin.",
        "I work as a nurse.",
        "I am allergic to peanuts.",
        "I love jazz.",
        "I play the oboe.",
        at="2026-01-05T10:00Z",
    )
    return memory


@pytest.fixture
def atom_with(memory):
    def find(words, status="current"):
        (atom,) = [atom for atom in memory.atoms(status=status) if words in atom.text]
        return atom

    return find


@pytest.fixture
def believed(memory):
    """All the current atoms, as one text."""
    return lambda: "\n".join(atom.text for atom in memory.atoms())


@pytest.fixture
def files_holding(home, rows_holding):
    def search(word, root=home):
        forms = [form.encode(codec) for form in (word, word.lower()) for codec in ("utf-8", "utf-16-le")]
        paths = [path for path in root.rglob("*") if path.is_file()]
        named = [path for path in paths if word.lower() in path.name.lower()]
        # In another process: closing a database file here would drop this process's locks on it.
        script = "import sys; from pathlib import Path as P; forms = eval(sys.argv[1]); "
        script += (
            "[print(p) for p in sys.argv[2:] if P(p).exists() and any(f in P(p).read_bytes() for f in forms)]"
        )
        found = subprocess.check_output([sys.executable, "-c", script, repr(forms), *paths], text=True)
        return [*found.splitlines(), *map(str, named), *(rows_holding(word) if root == home else ())]

    return search


@pytest.fixture
def eventually():
    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)
        return result

    return wait


@pytest.fixture
def pyramid(home):
    def run(*arguments, status=0, stdin="", env=None):
        done = subprocess.run(
            [sys.executable, "-m", "pyramid", "--home", str(home), *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout) if "--json" in arguments and done.stdout else done

    return run
