"""Embeddings from a loopback server that runs the real model, with every vector pushed the same way."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from pyramid import Memory
from pyramid.models import catalog


@pytest.fixture
def server(monkeypatch):
    state = SimpleNamespace(fault=None, requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            state.requests.append((self.path, self.headers["Authorization"], len(texts)))
            vectors = (catalog.load_embedder().embed(texts) + 0.1).tolist()
            reply = {"data": [{"index": n, "embedding": each} for n, each in enumerate(vectors)][::-1]}
            is_refused = len(texts) > 5 or any("quokka" in each for each in texts)
            status, reply = state.fault or ((413, {}) if is_refused else (200, reply))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    running = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("OLLAMA_HOST", state_address := f"127.0.0.1:{running.server_port}")
    monkeypatch.setenv("OPENAI_API_KEY", "not for this server")
    for name, value in (("_PAUSES", (0.01,)), ("_REST_SECONDS", 0)):
        monkeypatch.setattr(f"pyramid.models.served_embedder.{name}", value)
    monkeypatch.setattr(catalog, "_RETRY_SECONDS", 0)
    state.settings = {"embedding_model": "openai/small", "embedding_base_url": f"http://{state_address}/v1/"}
    yield state
    running.shutdown()
    running.server_close()


def test_ollama_serves_meaning_within_its_limits_and_unrelated_stays_unrelated(server, home):
    with Memory(home, background=False, settings={"embedding_model": "ollama/small"}) as memory:
        for text in (
            "My daughter practises the cello.",
            "A quokka.",
            *(f"Job {n} finished." for n in range(20)),
        ):
            memory.append(text, role="tool")
        memory.process()
        assert "cello" in memory.recall("child learning a string instrument")[0].text
        assert memory.recall("quokka")[0].text == "A quokka." and memory.status().failed == ()
        assert memory.context(query="Explain quantum tunnelling") == memory.context()
    assert {each[:2] for each in server.requests} == {("/v1/embeddings", None)}
    assert sum(size > 5 for *_, size in server.requests) <= 3


@pytest.mark.parametrize(
    ("fault", "said"),
    [((401, {}), "refused the key"), ((429, {}), "answered 429"), ((200, {"data": []}), "not a vector")],
)
def test_fault_is_named_and_the_texts_wait(server, home, fault, said, caplog):
    with Memory(home, background=False, settings=server.settings) as memory:
        server.fault = fault
        memory.append("I play the oboe.", role="tool")
        assert memory.recall("oboe") and said in caplog.text
        server.fault = None
        assert memory.recall("woodwind instrument")
        server.fault = fault
        memory.append("My cat is ill.", role="tool")
        memory.process()
        assert said in memory.status().failed[0] and memory.recall("cat")
        assert caplog.text.count("Working with keywords") == 2
        server.fault = None
        memory.process()
        assert memory.status().failed == () and "cat" in memory.recall("sick pet")[0].text
