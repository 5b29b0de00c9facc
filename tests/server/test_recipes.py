"""The manual's agent loop and the plugins, against a real server."""

import asyncio
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[2]


def test_the_manuals_agent_loop_remembers_between_turns(upstream, home):
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/agents.md").read_text(encoding="utf-8"), re.DOTALL
    )
    environment = {
        "PYRAMID_HOME": str(home),
        "OPENAI_BASE_URL": f"{upstream.url}/v1",
        "OPENAI_API_KEY": "key",
    }
    said = b"I play the oboe.\nWhich instrument do I play?\n\n"
    subprocess.run([sys.executable, "-c", code], input=said, env=os.environ | environment, check=True)
    assert "oboe" in upstream.requests[-1].body["messages"][0]["content"]


def test_tasks_of_an_event_loop_share_one_memory(memory):
    async def turn(number):
        await asyncio.to_thread(memory.append, f"Parcel {number} has arrived.", role="assistant")
        return await asyncio.to_thread(memory.context, query=f"Has parcel {number} arrived?")

    async def turns():
        return await asyncio.gather(*map(turn, range(100, 116)))

    assert all(f"Parcel {number}" in text for number, text in enumerate(asyncio.run(turns()), 100))


def test_the_hermes_provider_serves_the_owner_and_keeps_others_apart(server, space, memory, monkeypatch):
    monkeypatch.setitem(sys.modules, "agent.memory_provider", SimpleNamespace(MemoryProvider=object))
    monkeypatch.setenv("PYRAMID_URL", server.url)
    monkeypatch.setenv("PYRAMID_SPACE", space)
    provider = runpy.run_path(str(ROOT / "integrations/hermes/pyramid/__init__.py"))["Pyramid"]
    owner, stranger = provider(), provider()
    owner.initialize("s1", platform="cli")
    stranger.initialize("s2", platform="matrix", user_id="@ben:chat")
    owner.handle_tool_call("pyramid_remember", {"text": "User keeps bees."})
    owner.sync_turn("Where is the spare key?", "The spare key is under the flowerpot.")
    stranger.sync_turn("I am vegan.", "Noted.")
    assert "bees" in owner.system_prompt_block() and "bees" not in stranger.system_prompt_block()
    recalled = owner.prefetch("spare key")
    assert "flowerpot" in recalled and "bees" not in recalled
    assert "vegan" in stranger.handle_tool_call("pyramid_recall", {"query": "vegan"})
    assert "vegan" not in str(memory.log())


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_openclaw_plugin_stores_a_persons_turn_once_and_no_heartbeat(server, space, memory):
    memory.remember("I keep bees.")
    script = """
        const [url, config] = process.argv.slice(1), hooks = {};
        const api = {pluginConfig: JSON.parse(config), logger: console, on: (name, hook) => hooks[name] = hook};
        (await import(url)).default.register(api);
        const messages = [{role: "assistant", content: [{type: "text", text: "Hi."}]}];
        for (const trigger of ["user", "user", "heartbeat"]) {
          const ctx = {trigger, sessionId: "s", runId: trigger};
          console.log(JSON.stringify(await hooks.before_prompt_build({prompt: "Hello."}, ctx)));
          await hooks.agent_end({success: true, messages}, ctx);
        }"""
    arguments = [
        (ROOT / "integrations/openclaw/index.js").as_uri(),
        json.dumps({"url": server.url, "space": space}),
    ]
    printed = subprocess.check_output(["node", "--input-type=module", "-e", script, *arguments], text=True)
    assert "bees" in json.loads(printed.splitlines()[0])["appendSystemContext"]
    assert [message.text for message in memory.log(conversation="openclaw-s")] == ["Hello.", "Hi."]
