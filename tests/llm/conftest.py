"""A model whose replies each test scripts: behind a loopback server, or inside an agent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pyramid import Memory
from pyramid.llm.controls import controls
from pyramid.models.catalog import BASES, MULTILINGUAL, Published

WRONG = {each[2] for each in controls("statements")}


@pytest.fixture(autouse=True)
def _multilingual_model_refused(monkeypatch):
    """So that only the LLM can read the German in these tests."""
    is_here = Published.is_here
    monkeypatch.setattr(Published, "is_here", lambda model: model != BASES[MULTILINGUAL] and is_here(model))
    monkeypatch.setenv("PYRAMID_FETCH_MULTILINGUAL", "false")


def having(texts, words):
    return [id for id, text in texts.items() if any(each in text for each in words)]


class Provider:
    def __init__(self):
        # (quote, text) or (quote, text, more fields): proposed for whichever message holds the quote.
        self.atoms = []
        # Words of the drafts that are junk, and a summary for every conversation.
        self.junk, self.summary = [], ""
        # By words of a statement: the verdict of its second look, if not "stated".
        self.doubts = dict.fromkeys(WRONG, "unsupported")
        # (words of the older, words of the newer, verdict)
        self.links = [("cycles", "tram", "replaces")]
        # By title: words of its atoms and of the titles that it continues. With no title, the loose atoms.
        self.scenarios = {}
        # (part, words of the atoms that it cites, text), for any page that has them all.
        self.lines = []
        self.answer = lambda data: {"cites": [], "answer": "", "found": False}
        # Takes a request's kind and data. May return (status, body, headers), a reply's text, or None.
        self.fault = lambda kind, data: None
        self.note = ""
        self.wrap = lambda text: text
        self.requests = []
        self.released = threading.Event()

    def asked(self, kind):
        return [data for each, data, _ in self.requests if each == kind]

    def respond(self, body, headers):
        data = json.loads(body["messages"][-1]["content"])
        kind = self.kind_of(data)
        self.requests.append((kind, data, {**body, "headers": headers}))
        fault = self.fault(kind, data)
        if isinstance(fault, tuple):
            return fault
        text = self.wrap(json.dumps(getattr(self, f"_{kind}")(data))) if fault is None else fault
        return 200, self.completion(text), {}

    @staticmethod
    def kind_of(data):
        if "statements" in data:
            return "check" if "conversations" in data else "changes"
        kinds = {"conversations": "atoms", "scenarios": "filing", "pages": "page", "question": "answer"}
        return next(
            kind for field, kind in (kinds | {"step": "steps", "title": "summary"}).items() if field in data
        )

    def reply_to(self, prompt):
        data = json.loads(prompt.splitlines()[-2])
        self.requests.append((kind := self.kind_of(data), data, prompt))
        return getattr(self, f"_{kind}")(data)

    @staticmethod
    def completion(text, finish="stop"):
        choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text}}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        return {"id": "c", "object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}

    def _atoms(self, data):
        lines = [line for conversation in data["conversations"] for line in conversation["messages"]]

        def quoting(words, within=None):
            return [
                {"message": m["id"], "words": words}
                for m in lines
                if (within or words) in m.get("text", m.get("context"))
            ]

        def drafts(words):
            return [
                id
                for line in lines
                for id, text in line.get("drafts", {}).items()
                if any(each in text for each in words)
            ]

        found = []
        for quote, text, *more in self.atoms:
            more = more[0] if more else {}
            leaning = [each for words in more.get("leans", ()) for each in quoting(words)]
            fields = {
                "text": text,
                "type": "fact",
                "worth": 3,
                **more,
                "rewrites": drafts(more.get("rewrites", ())),
            }
            found += [{"quotes": [each, *leaning], **fields} for each in quoting(quote, more.get("within"))]
        summaries = [{"conversation": each["id"], "text": self.summary} for each in data["conversations"]]
        return {"atoms": found, "junk": drafts(self.junk), "summaries": summaries}

    def _check(self, data):
        def verdict(text):
            return next((given for words, given in self.doubts.items() if words in text), "stated")

        return {
            "verdicts": [{"id": each["id"], "verdict": verdict(each["text"])} for each in data["statements"]]
        }

    def _changes(self, data):
        atoms = {each["id"]: each["text"] for each in data["statements"]}
        return {
            "links": [
                {"older": older, "newer": newer, "verdict": verdict}
                for first, second, verdict in self.links
                for older in having(atoms, [first])
                for newer in having(atoms, [second])
            ]
        }

    def _filing(self, data):
        titles = {each["id"]: each["title"] for each in data["scenarios"]}
        scenarios = [
            {
                "title": title,
                "continues": having(titles, [title, *words]),
                "atoms": having(data["atoms"], words),
            }
            for title, words in self.scenarios.items()
            if title
        ]
        return {"scenarios": scenarios, "loose": having(data["atoms"], self.scenarios.get("", ()))}

    def _page(self, data):
        def flat(atoms):
            topics = [each for each in atoms.values() if isinstance(each, dict)]
            return {id: text for each in topics or [atoms] for id, text in each.items()}

        return {
            "pages": [
                {"page": each["page"], **self._summary({"atoms": flat(each["atoms"])})}
                for each in data["pages"]
            ]
        }

    def _summary(self, data):
        fitting = (line for line in self.lines if all(having(data["atoms"], [each]) for each in line[1]))
        return {
            "lines": [
                {"part": part, "cites": having(data["atoms"], words), "text": text}
                for part, words, text in fitting
            ]
        }

    def _answer(self, data):
        return self.answer(data)

    def _steps(self, data):
        return {"note": self.note}


@pytest.fixture
def provider(monkeypatch):
    provider = Provider()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, reply, headers = provider.respond(body, self.headers)
            data = json.dumps(reply).encode()
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        def do_GET(self):
            self.send_response(200 if self.path == "/api/tags" else 404)
            self.end_headers()
            self.wfile.write(
                json.dumps({"models": [{"name": "nomic-embed-text"}, {"name": "qwen3:8b"}]}).encode()
            )

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("PYRAMID_LLM_MODEL", "openai/gpt-4o-mini")
    monkeypatch.setenv("PYRAMID_LLM_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
    monkeypatch.setattr("pyramid.models.llm_api._PAUSES", (0.01, 0.01))
    yield provider
    provider.released.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def memory(home, provider):
    with Memory(home, background=False) as opened:
        yield opened


@pytest.fixture
def reopen(home, provider):
    opened = []

    def with_settings(**settings):
        opened.append(Memory(home, background=False, settings=settings))
        return opened[-1]

    yield with_settings
    for each in opened:
        each.close()


@pytest.fixture
def agent(provider, monkeypatch):
    """Takes a memory, and does its work until the next piece is of the kind `until`, which it returns."""
    monkeypatch.setenv("PYRAMID_LLM_MODEL", "agent")

    def work(memory, until=None):
        for piece in iter(memory.next_work, None):
            reply = provider.reply_to(piece.prompt)
            if provider.requests[-1][0] == until:
                return piece, reply
            memory.submit_work(piece.id, reply)

    return work
