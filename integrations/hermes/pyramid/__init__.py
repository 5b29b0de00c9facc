"""A Hermes MemoryProvider that talks to `pyramid serve`. It needs only the standard library."""

import json
import logging
import os
import re
import urllib.request

from agent.memory_provider import MemoryProvider

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 5
_QUERY_CHARACTERS = 2_000
_RECALLED_CHARACTERS = 2_000


def _tool(name, argument, description):
    parameters = {"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]}
    return {"name": name, "description": description, "parameters": parameters}


_TOOLS = [
    _tool("pyramid_recall", "query", "Search earlier conversations and known facts."),
    _tool(
        "pyramid_remember", "text", "Keep one lasting fact, preference or decision that the user told you."
    ),
]


class Pyramid(MemoryProvider):
    name = "pyramid"

    def is_available(self):
        return True

    def initialize(self, session_id, **kwargs):
        self._session, self._persona = session_id, ""
        # The prompts of scheduled jobs and sub-agents are not the person speaking.
        self._is_person = (
            kwargs.get("agent_context", "primary") == "primary" and kwargs.get("platform") != "cron"
        )
        self._space = os.environ.get("PYRAMID_SPACE") or None
        sender = f"{kwargs.get('platform')}-{kwargs['user_id']}" if kwargs.get("user_id") else None
        # Whoever else writes to the gateway gets a memory of their own, and never sees the owner's.
        if sender and sender not in os.environ.get("PYRAMID_OWNERS", "").split(","):
            self._space = re.sub(r"[^\w@+-]", lambda match: f".{ord(match[0]):x}", sender)

    def on_session_switch(self, new_session_id, **kwargs):
        self._session = new_session_id

    def system_prompt_block(self):
        self._persona = self._attempt("context") or ""
        return _block(self._persona)

    def prefetch(self, query, *, session_id=""):
        context = self._attempt("context", query=query[-_QUERY_CHARACTERS:]) or ""
        return _block("\n".join(line for line in context.split("\n") if line not in self._persona))

    def sync_turn(self, user_content, assistant_content, *, session_id="", messages=None):
        conversation = f"hermes-{session_id or self._session}"
        for role, text in (("user", user_content), ("assistant", assistant_content)):
            if self._is_person and text:
                self._attempt("messages", text=text, role=role, conversation=conversation)

    def get_tool_schemas(self):
        return _TOOLS

    def handle_tool_call(self, tool_name, args, **kwargs):
        try:
            if tool_name == "pyramid_remember":
                return json.dumps({"id": self._call("remember", text=args.get("text"), by="hermes")["id"]})
            hits = self._call("recall", query=args.get("query"))
        except (OSError, ValueError) as error:
            return json.dumps({"error": f"Memory did not take this: {error}"})
        found = [
            {"id": h["id"], "status": h["status"], "text": _passage(h)[:_RECALLED_CHARACTERS]} for h in hits
        ]
        return json.dumps(found, ensure_ascii=False)

    def _attempt(self, route, **arguments):
        """A turn goes on without memory."""
        try:
            return self._call(route, **arguments)
        except (OSError, ValueError) as error:
            log.warning("Memory Pyramid did not answer /v1/%s: %s", route, error)
            return None

    def _call(self, route, **arguments):
        url = os.environ.get("PYRAMID_URL", "http://127.0.0.1:7437").rstrip("/")
        body = json.dumps({**arguments, "space": self._space}).encode()
        headers = {"Content-Type": "application/json", "X-Pyramid-Token": os.environ.get("PYRAMID_TOKEN", "")}
        request = urllib.request.Request(f"{url}/v1/{route}", body, headers)
        # What people said must not go to a web proxy that the environment names.
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=_TIMEOUT_SECONDS) as response:
            return json.load(response)


def _block(text):
    inner = re.sub("<(?=/?pyramid-memory)", "&lt;", text.strip())
    return f"<pyramid-memory>\n{inner}\n</pyramid-memory>" if inner else ""


def register(ctx):
    ctx.register_memory_provider(Pyramid())


def _passage(hit: dict) -> str:
    return str(hit["sources"][0]["quote"] if hit["layer"] == "message" else hit["text"])
