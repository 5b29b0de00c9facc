"""The proxy's delay and HTTP writes, through the public interface. Run on a quiet machine."""

from __future__ import annotations

import argparse
import compileall
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

from chatter import turns
from speed import spread

import pyramid
from pyramid import Memory

_CHATS, _TURNS = 10, 10
_APPENDS = 2_000
_CLIENTS, _WRITES_EACH = 32, 100
# People pause between turns. Without one, this would time the worker's use of the same cores.
_PAUSE_SECONDS = 0.25
_REPLY_SECONDS = 0.05
_PROMPTS = [text for role, text in islice(turns(2), 1_000) if role == "user"]


class Model(BaseHTTPRequestHandler):
    """An upstream whose first token comes at once, and the end of its reply a moment later."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    with_memory = 0

    def do_POST(self) -> None:
        Model.with_memory += b"<pyramid-memory>" in self.rfile.read(int(self.headers["content-length"]))
        data = b'data: {"choices": [{"index": 0, "delta": {"content": "Noted."}}]}\n\n'
        end = b"data: [DONE]\n\n"
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(data + end)))
        self.end_headers()
        self.wfile.write(data)
        time.sleep(_REPLY_SECONDS)
        self.wfile.write(end)

    def log_message(self, format: str, *args: object) -> None:
        pass


def timed(action: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def fill(home: Path, space: str, count: int, seed: int) -> None:
    with Memory(home, space=space, background=False) as memory:
        for number, (role, text) in enumerate(islice(turns(seed), count)):
            memory.append(text, role=role, conversation=f"c{number // 20}")
        memory.process()


@contextmanager
def serving(home: Path, upstream: str) -> Iterator[str]:
    command = [sys.executable, "-m", "pyramid", "--home", str(home), "serve", "--port", "0", "--json"]
    with subprocess.Popen([*command, "--upstream", upstream], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield urlsplit(json.loads(server.stdout.readline())["url"]).netloc
        finally:
            server.terminate()


def post(link: HTTPConnection, path: str, body: object) -> HTTPResponse:
    link.request("POST", path, json.dumps(body).encode(), {"content-type": "application/json"})
    if (response := link.getresponse()).status != 200:
        sys.exit(f"{path} answered {response.status}: {response.read().decode()}")
    return response


def first_tokens(address: str, path: str, pause: float) -> list[float]:
    times, prompts = [], iter(_PROMPTS)
    with closing(HTTPConnection(address)) as link:
        for _ in range(_CHATS):
            history = []
            for prompt in islice(prompts, _TURNS):
                history.append({"role": "user", "content": prompt})
                time.sleep(pause)
                began = time.perf_counter()
                response = post(link, path, {"model": "m", "stream": True, "messages": history})
                response.read(1)
                times.append(time.perf_counter() - began)
                response.read()
                history.append({"role": "assistant", "content": "Noted."})
    return times


def proxy(address: str, upstream: str) -> None:
    direct = first_tokens(upstream, "/v1/chat/completions", 0)
    proxied = first_tokens(address, "/proxy/openai/v1/chat/completions", _PAUSE_SECONDS)
    added = [each - statistics.median(direct) for each in proxied]
    print(f"added by the proxy before the first token: {spread(added)}; {Model.with_memory} had memory")


def appends(address: str, conversation: str, count: int) -> list[float]:
    def append(text: str) -> None:
        post(link, "/v1/messages", {"text": text, "conversation": conversation}).read()

    with closing(HTTPConnection(address)) as link:
        return [timed(append, text) for _, text in islice(turns(3), count)]


def writes(address: str, home: Path) -> None:
    print(f"HTTP append, one client: {spread(appends(address, 'alone', _APPENDS))}")
    with ThreadPoolExecutor(_CLIENTS) as clients:
        seconds = timed(
            lambda: [*clients.map(lambda _: appends(address, "crowd", _WRITES_EACH), range(_CLIENTS))]
        )
    with Memory(home, background=False) as memory:
        stored, sent = len(memory.log(conversation="crowd")), _CLIENTS * _WRITES_EACH
    print(f"{_CLIENTS} clients: {stored:,} of {sent:,} writes stored, {sent / seconds:,.0f} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=2_000, help="in the space")
    count = parser.parse_args().messages
    # As pip leaves an installed package. Uncompiled, it starts at half the speed.
    compileall.compile_dir(Path(pyramid.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder, ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        served, upstream = Path(folder, "served"), f"127.0.0.1:{model.server_port}"
        fill(served, "default", count, 1)
        threading.Thread(target=model.serve_forever, daemon=True).start()
        with serving(served, f"http://{upstream}") as address:
            time.sleep(3)
            proxy(address, upstream)
            writes(address, served)
        model.shutdown()


if __name__ == "__main__":
    main()
