"""Each adapter in its real framework, with a loopback model that speaks OpenAI's Responses API."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import openai
import pytest
from starlette.testclient import TestClient

from pyramid import AsyncMemories, Memories, PyramidError
from pyramid.home.layout import find_layout
from pyramid.memory.spaces import Spaces
from pyramid.server.app import create_app

os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", PYDANTIC_AI_NO_BANNER="1")
SAID = {"type": "output_text", "text": "Noted.", "annotations": []}
REPLY = {
    "id": "resp_1",
    "object": "response",
    "created_at": 1,
    "model": "m",
    "status": "completed",
    "output": [
        {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [SAID]}
    ],
}


@pytest.fixture
def model():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            event = f"data: {json.dumps({'type': 'response.completed', 'response': REPLY})}\n\n"
            self.send_response(200)
            self.send_header(
                "Content-Type", "text/event-stream" if body.get("stream") else "application/json"
            )
            self.end_headers()
            self.wfile.write((event if body.get("stream") else json.dumps(REPLY)).encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    yield SimpleNamespace(requests=requests, url=url, client=openai.AsyncOpenAI(base_url=url, api_key="none"))
    server.shutdown()
    server.server_close()


def test_openai_agents_session(home, model):
    from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, Session

    from pyramid.adapters.openai_agents import MemorySession

    async def use():
        agent = Agent("helper", instructions="Be brief.", model=OpenAIResponsesModel("m", model.client))
        async with AsyncMemories(home, background=False) as memories:

            async def say(user, chat, text):
                session = MemorySession(memories[user], chat)
                config = RunConfig(call_model_input_filter=session.with_memory)
                await Runner.run(agent, text, session=session, run_config=config)
                return session

            await say("ana", "one", "I am allergic to peanuts.")
            assert "peanuts" not in model.requests[-1]["instructions"]
            first = await say("ana", "one", "Thanks.")
            assert [each["content"] for each in model.requests[-1]["input"]][1:] == ["Noted.", "Thanks."]
            await memories["ana"].process()
            await say("ana", "two", "Dinner ideas?")
            await say("ben", "two", "Dinner ideas?")
            assert ["peanuts" in each["instructions"] for each in model.requests[-2:]] == [True, False]
            assert isinstance(first, Session) and (await first.pop_item())["content"] == "Noted."
            assert await first.get_items(1) == [{"role": "user", "content": "Thanks."}]
            await first.clear_session()
            assert await first.get_items() == [] and "peanuts" not in await memories["ana"].context()

    asyncio.run(use())


def test_pydantic_ai_capability_and_its_saved_history(home, model, tmp_path):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from pyramid.adapters.pydantic_ai import LongTermMemory

    async def use():
        async with AsyncMemories(home, background=False) as memories:
            served = OpenAIResponsesModel("m", provider=OpenAIProvider(openai_client=model.client))
            agent = Agent(
                served, deps_type=str, capabilities=[LongTermMemory(lambda run: memories[run.deps])]
            )
            first = await agent.run("I am allergic to peanuts.", deps="ana")
            await memories["ana"].process()
            both = await agent.run("Thanks.", deps="ana", message_history=first.all_messages())
            said = ["I am allergic to peanuts.", "Noted.", "Thanks.", "Noted."]
            assert [each.text for each in await memories["ana"].log()] == said
            for user in ("ana", "ben"):
                await agent.run("Dinner ideas?", deps=user)
            assert ["peanuts" in json.dumps(each) for each in model.requests[-2:]] == [True, False]
            (file := tmp_path / "history.json").write_bytes(both.all_messages_json())
            await memories["copy"].import_files(file)
            assert [each.text for each in await memories["copy"].log()] == said
            for _ in range(2):
                await agent.run("yes", deps="cy", conversation_id="one")
            assert len(await memories["cy"].log()) == 4

    asyncio.run(use())


def test_langgraph_store_in_a_graph(home):
    from langgraph.config import get_store
    from langgraph.graph import START, MessagesState, StateGraph

    from pyramid.adapters.langgraph import MemoryStore

    def note(state, config):
        user = config["configurable"]["user"]
        get_store().put(("notes", user), "diet", {"text": state["messages"][-1].content})
        memories[user].add(state["messages"], "chat")

    with Memories(home, background=False) as memories:
        store, space = MemoryStore(memories, user_at=1), ("notes", "a|1")
        graph = StateGraph(MessagesState).add_node(note).add_edge(START, "note").compile(store=store)
        graph.invoke({"messages": ["I am allergic to peanuts."]}, {"configurable": {"user": "a|1"}})
        assert [each.role for each in memories["a|1"].log(conversation="chat")] == ["user"]
        store.put(space, "car", {"make": "Volvo", "year": 2011})
        created = store.get(space, "car").created_at
        asyncio.run(store.aput(space, "car", {"make": "Saab", "year": 2009}))
        item = store.get(space, "car")
        assert (item.value, item.created_at) == ({"make": "Saab", "year": 2009}, created)
        assert [each.key for each in store.search(space, query="food allergy")] == ["diet", "car"]
        assert [each.key for each in store.search(space, filter={"year": {"$lt": 2010}})] == ["car"]
        assert store.search(("notes", "ben"), query="food allergy") == []
        assert store.list_namespaces() == store.list_namespaces(suffix=("*",)) == [space]
        store.delete(space, "car")
        assert store.get(space, "car") is None and "Volvo" not in str(memories["a|1"].log())
        with pytest.raises(PyramidError, match="no user's id"):
            store.search(("notes",))


@pytest.mark.parametrize("stream", [False, True])
def test_proxy_gives_memory_to_the_responses_api_by_a_users_id(home, model, stream):
    layout, user = find_layout(home, "default", {"openai_upstream": model.url}), {"X-Pyramid-User": "Auth0|7"}
    with Memories(home, background=False) as memories, Spaces(layout, "default", worker=False) as spaces:
        with TestClient(
            create_app(spaces, "127.0.0.1"), "http://127.0.0.1", client=("127.0.0.1", 1)
        ) as client:
            body = {
                "messages": [{"role": "user", "content": "I am allergic to peanuts."}],
                "metadata": {"n": 1},
            }
            assert client.post("/v1/add", json=body, headers=user).json()[0]["metadata"] == {"n": 1}
            assert client.post("/v1/process", headers=user).is_success and memories.ids() == ["Auth0|7"]
            assert (
                client.post("/v1/recall", json={"query": "nuts", "where": {"n": 2}}, headers=user).json()
                == []
            )
            asked = {"model": "m", "input": "Dinner ideas?", "instructions": "Be brief.", "stream": stream}
            assert "Noted." in client.post("/proxy/openai/v1/responses", json=asked, headers=user).text
            assert client.get("/v1/log", headers={"X-Pyramid-User": ""}).status_code == 400
            (sent,) = model.requests
            for earlier in ("resp_1", "resp_2", "resp_2"):
                chained = {"model": "m", "input": "yes", "previous_response_id": earlier}
                client.post(
                    "/proxy/openai/v1/responses",
                    json=chained,
                    headers={"X-Pyramid-User": "bo", "X-Pyramid-Conversation": "one"},
                )
            assert [each.text for each in memories["bo"].log()] == ["yes", "Noted."] * 2
        assert sent.keys() == asked.keys() and sent["instructions"].startswith("Be brief.")
        assert "peanuts" in sent["instructions"]
        assert [each.text for each in memories["Auth0|7"].log()][1:] == ["Dinner ideas?", "Noted."]


def test_example_app_keeps_two_users_apart(tmp_path):
    script = Path(__file__).parents[2] / "scripts/two_users.py"
    ana, ben = subprocess.check_output([sys.executable, script, tmp_path / "app"], text=True).split("== ")[1:]
    assert ("peanuts" in ana, "Lima" in ana, "peanuts" in ben, "Lima" in ben) == (True, False, False, True)
