"""Running the server until it is interrupted."""

from __future__ import annotations

import gc
import logging
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from pyramid.errors import PyramidError
from pyramid.home.layout import Layout
from pyramid.home.logs import start_logging
from pyramid.memory.briefings import warm_up
from pyramid.memory.spaces import Spaces
from pyramid.server.app import create_app

log = logging.getLogger("pyramid")

# How long requests get to finish. A stream from a model, or to an MCP client, could go on for ever.
_SHUTDOWN_SECONDS = 3
# Longer than clients keep an idle connection, so that it is never closed under one that is about to send.
_KEEP_ALIVE_SECONDS = 75


def serve(
    layout: Layout, space: str, host: str, port: int, worker: bool, on_ready: Callable[[str], None]
) -> None:
    start_logging(layout.settings)
    # Uvicorn raises the signal again once it has shut down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        _listen(host, port) as listener,
        Spaces(layout, space, is_server=True, worker=worker) as spaces,
    ):
        config = uvicorn.Config(
            create_app(spaces, listener.getsockname()[0]),
            log_config=None,
            # Addresses hold queries, which `forget` could not erase from a log.
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        try:
            threading.Thread(target=warm_up, args=(spaces.open(space),), daemon=True).start()
        except PyramidError as error:
            log.warning("Memory can't be opened, so only the proxy will work, without it: %s", error)
        # A full collection of all that was just imported would hold up a request for tens of milliseconds.
        gc.freeze()
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise PyramidError(
            f"Can't listen on {host}, port {port}: {reason}. Pass another --host or --port."
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
