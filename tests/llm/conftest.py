"""A loopback server in the place of a provider, reached through litellm, with replies that each test scripts."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pyramid import Memory
from pyramid.models.catalog import BASES, MULTILINGUAL, Published

CONTROLS = {"plums": "both", "tram": "replaces", "Riga": "both", "Kiwi": "same"}


@pytest.fixture(autouse=True)
def _multilingual_model_refused(monkeypatch):
    """So that only the LLM can read the German in these tests."""
    is_here = Published.is_here
    monkeypatch.setattr(Published, "is_here", lambda model: model != BASES[MULTILINGUAL] and is_here(model))
    monkeypatch.setenv("PYRAMID_FETCH_MULTILINGUAL", "false")


class Provider:
    def __init__(self):
        # (quote, text) or (quote, text, more fields): proposed for whichever message holds the quote.
        self.atoms = []
        # By words of the newer statement.
        self.verdicts = dict(CONTROLS)
        # By words of an atom on the page: a function from "cite these words" to the reply.
        self.pages = {}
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
        kinds = {"conversations": "atoms", "pairs": "changes", "summary": "page", "question": "answer"}
        kinds["step"] = "steps"
        kind = next(kind for field, kind in kinds.items() if field in data)
        self.requests.append((kind, data, {**body, "headers": headers}))
        fault = self.fault(kind, data)
        if isinstance(fault, tuple):
            return fault
        text = self.wrap(json.dumps(getattr(self, f"_{kind}")(data))) if fault is None else fault
        return 200, self.completion(text), {}

    @staticmethod
    def completion(text, finish="stop"):
        choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text}}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        return {"id": "c", "object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}

    def _atoms(self, data):
        lines = [line for conversation in data["conversations"] for line in conversation]
        found = []
        for quote, text, *more in self.atoms:
            more = more[0] if more else {}
            found += [
                {"message": line["id"], "quote": quote, "text": text, "type": "fact", **more}
                for line in lines
                if more.get("within", quote) in line.get("text", line.get("context"))
            ]
        return {"atoms": found}

    def _changes(self, data):
        def verdict(pair):
            return next((given for words, given in self.verdicts.items() if words in pair["newer"]), "both")

        return {"verdicts": [{"id": pair["id"], "verdict": verdict(pair)} for pair in data["pairs"]]}

    def _page(self, data):
        def cite(*words):
            return [atom["id"] for atom in data["atoms"] if any(each in atom["text"] for each in words)]

        reply = next((reply for words, reply in self.pages.items() if cite(words)), None)
        return reply(cite) if reply else {"title": "", "operations": []}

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

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("PYRAMID_LLM_MODEL", "openai/gpt-4o-mini")
    monkeypatch.setenv("PYRAMID_LLM_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
    monkeypatch.setattr("pyramid.models.llm._PAUSES", (0.01, 0.01))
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
