"""Commands that give agents and programs this memory."""

from __future__ import annotations

import sys
from argparse import SUPPRESS, ArgumentTypeError, Namespace
from contextlib import closing

from pyramid.cli.flags import Add, whole_number
from pyramid.cli.hook import run_hook
from pyramid.cli.output import show, warn
from pyramid.home.layout import Layout, find_layout
from pyramid.memory.home import Home

_PORT = 7437
_CLIENTS = ("claude-code", "claude-desktop", "codex", "cursor", "gemini")


def declare(add: Add) -> None:
    command = add(
        "connect",
        connect,
        "set up an agent to use this memory",
        "It shows the change, leaves the rest of each file as it is, and is safe to repeat.",
        opens_home=False,
    )
    command.add_argument("client", type=_client, choices=_CLIENTS, metavar="CLIENT", help=", ".join(_CLIENTS))
    command.add_argument("--undo", "--remove", action="store_true", help="take it out again")
    command.add_argument("--dry-run", action="store_true", help="only show the change")
    # Nothing is asked, but scripts pass this by habit.
    command.add_argument("--yes", "-y", action="store_true", help=SUPPRESS)

    command = add(
        "mcp", mcp, "serve MCP on standard input and output", "`serve` offers it over HTTP.", opens_home=False
    )
    command.add_argument("--project", action="store_true", help="also reach the working folder's project")

    command = add(
        "hook",
        lambda _: run_hook(sys.argv[1:]),
        "answer a coding agent's hook",
        "It reads the hook's JSON from standard input and always exits 0. `doctor` shows what went wrong.",
        opens_home=False,
    )
    command.add_argument(
        "event",
        metavar="EVENT",
        help="such as SessionStart, UserPromptSubmit or Stop",
    )

    command = add("serve", serve, "serve the HTTP API, MCP and the proxy", opens_home=False)
    command.add_argument(
        "--port", type=_port, default=_PORT, metavar="N", help=f"default: {_PORT}; 0 picks one"
    )
    command.add_argument(
        "--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1; any other needs a token"
    )
    command.add_argument("--openai-upstream", metavar="URL", help="where the proxy sends OpenAI requests")
    command.add_argument("--anthropic-upstream", metavar="URL", help="where it sends Anthropic requests")
    command.add_argument("--upstream", metavar="URL", help="where it sends both")
    command.add_argument("--no-worker", action="store_true", help="leave distilling to `pyramid worker`")


def _client(text: str) -> str:
    return "-".join(text.lower().replace("_", " ").split())


def _port(text: str) -> int:
    if (port := whole_number(text)) > 65535:
        raise ArgumentTypeError(f"{port} is not a port; the highest is 65535")
    return port


def connect(options: Namespace) -> None:
    from pyramid.agents import connections

    layout = find_layout(options.home, options.space, {})
    changes = connections.connect(
        options.client, layout, options.space, undo=options.undo, dry_run=options.dry_run
    )
    if not changes:
        outcome = (
            f"{options.client} is {'not' if options.undo else 'already'} connected. Nothing was changed."
        )
    elif options.dry_run:
        outcome = "This is a dry run. Nothing was changed."
    elif options.undo:
        outcome = f"Disconnected {options.client}. The memory in {layout.home} is as it was."
    else:
        outcome = f"Connected {options.client} to {layout.home}. Restart it to begin; --undo takes this back."
    if changes and options.client == "codex" and not (options.undo or options.dry_run):
        outcome += " Codex runs the hooks once you have approved them with /hooks."
    files = [{"path": str(change.path), "diff": change.diff} for change in changes]
    result = {"client": options.client, "changed": bool(changes) and not options.dry_run, "files": files}
    show(options, result, [*(f"{file['diff']}\n" for file in files), outcome])


def mcp(options: Namespace) -> None:
    from pyramid.agents.mcp_server import serve_stdio

    serve_stdio(find_layout(options.home, options.space, {}), options.space, options.project)


def serve(options: Namespace) -> None:
    from pyramid.server import listener
    from pyramid.server.guard import is_loopback

    flags = {
        name: getattr(options, name) or options.upstream for name in ("openai_upstream", "anthropic_upstream")
    }
    layout = find_layout(options.home, options.space, {name: url for name, url in flags.items() if url})
    if not is_loopback(options.host) and not _has_tokens(layout):
        warn(
            f"On {options.host} every request needs a token, and there is none yet. Run `pyramid token create`."
        )

    def ready(url: str) -> None:
        show(options, {"url": url}, [])
        sys.stdout.flush()
        if not layout.settings.json_logs:
            warn(f"Open {url} to see {layout.root}. The API is described at {url}/docs. Ctrl-C stops.")

    listener.serve(layout, options.space, options.host, options.port, not options.no_worker, ready)


def _has_tokens(layout: Layout) -> bool:
    with closing(Home(layout)) as home:
        return home.tokens.exist()
