import asyncio
import json
import re
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from starlette.routing import Mount

from pyramid import Memory
from pyramid.home.layout import find_layout
from pyramid.memory.spaces import Spaces
from pyramid.server.app import create_app

SECRET = "My ferret is called Zorblax."
CHAT = {"model": "m", "messages": [{"role": "user", "content": "What is my ferret called?"}]}


@pytest.fixture
def team(home, serving, pyramid):
    """Ana's space holds a secret. Ben has a space of his own, and both may read the team's."""
    with Memory(home, space="Ana", background=False) as ana:
        ana.append(SECRET)
        ana.offload("Zorblax ran", task="t")
        ana.process()
        atom = ana.atoms()[0].id
    for space, text in (
        ("ben", "My ferret is called Bandit."),
        ("team", "The ferret mascot is called Mochi."),
    ):
        with Memory(home, space=space, background=False) as other:
            other.append(text)

    def token(*flags):
        return pyramid("token", "create", *flags, "--json")

    with serving(home, "--no-worker") as server:

        @contextmanager
        def client(made):
            headers = {"X-Pyramid-Token": made["token"]} if made else {}
            with httpx2.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as api:
                yield api

        yield SimpleNamespace(server=server, token=token, client=client, atom=atom)


def every_route(home):
    """From the app itself, so that no route can be added without being walked."""
    with Spaces(find_layout(home, "default", {}), "default", worker=False) as spaces:
        routes = create_app(spaces, "127.0.0.1").routes
    assert not [route for route in routes if isinstance(route, Mount)]
    return [(verb, route.path) for route in routes for verb in route.methods or ["POST"] if verb != "HEAD"]


def filled(schema, atom):
    """A value for each required argument, so that a request gets as far as the check."""
    values = {"messages": [], "version": 1, "to": "ben", "path": "personas/user.md", "node": "t"}
    return {name: values.get(name, atom if "id" in name or name == "item" else "ferret") for name in schema}


def required(described, verb, path):
    operation = described.get(path.replace(":path", ""), {}).get(verb.lower(), {})
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
    in_query = [
        each for each in operation.get("parameters", ()) if each["required"] and each["in"] == "query"
    ]
    return body.get("schema", {}).get("required", []) + [each["name"] for each in in_query]


async def call_every_tool(url, made, atom, space="Ana"):
    headers = {"Authorization": f"Bearer {made['token']}", "X-Pyramid-Space": space}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        results = {
            tool.name: await client.call_tool(tool.name, filled(tool.input_schema.get("required", ()), atom))
            for tool in (await client.list_tools()).tools
        }
        try:
            resource = (await client.read_resource("pyramid://personas/user.md")).contents[0].text
        except Exception as error:
            resource = str(error)
        return results, resource


@pytest.mark.both_stores
def test_no_route_or_tool_gives_anything_to_no_token_a_revoked_one_or_another_spaces(
    team, home, pyramid, upstream
):
    bens, revoked = team.token("--admin", "ben"), team.token("--admin", "Ana")
    pyramid("token", "revoke", revoked["id"])
    before, forwarded = pyramid("--space", "Ana", "log", "--json"), len(upstream.requests)
    routes, open_to = every_route(home), {}
    for name, made in (("none", None), ("revoked", revoked), ("ben", bens)):
        with team.client(made) as api:
            described = api.get("/openapi.json").json()["paths"]
            for verb, path in routes:
                given = {**filled(required(described, verb, path), team.atom), "space": "Ana"}
                if path == "/v1/erase_user":
                    given = {"id": "Ana"}
                address = re.sub(r"{.*?}", "v1/chat/completions" if "proxy" in path else team.atom, path)
                if verb == "GET":
                    reply = api.get(address, params=given)
                else:
                    reply = api.request(
                        verb, address, params={"space": "Ana"} if "space" in given else {}, json=given
                    )
                assert "Zorblax" not in reply.text, (name, verb, path)
                if reply.status_code not in (401, 403):
                    open_to.setdefault(name, set()).add(path)
    public = open_to["none"]
    assert len(routes) > 60 and open_to["revoked"] == public
    assert not [path for path in public if path.startswith(("/v1", "/mcp", "/proxy", "/metrics", "/page"))]
    assert open_to["ben"] - public == {"/v1/spaces", "/v1/users", "/mcp", "/mcp/", "/docs/{name}"}

    results, resource = asyncio.run(call_every_tool(team.server.url, bens, team.atom))
    assert len(results) >= 12 and "no read right" in resource
    assert all(result.is_error and "has no " in result.content[0].text for result in results.values())
    assert pyramid("--space", "Ana", "log", "--json") == before and len(upstream.requests) == forwarded


def test_rights_rise_from_read_through_write_to_admin(team, upstream, pyramid):
    def statuses(right):
        with team.client(team.token(f"--{right}", "Ana")) as api:
            api.headers["X-Pyramid-Space"] = "Ana"
            calls = [("recall", {"query": "x"}), ("messages", {"text": "Hi"}), ("skills", {"drafts": True})]
            assert (api.get("/v1/versions?path=skills/a/SKILL.md").status_code == 403) == (right != "admin")
            found = [api.post(f"/v1/{path}", json=body).status_code for path, body in calls]
            return [*found, api.post("/v1/forget", json={"id": team.atom, "dry_run": True}).status_code]

    with team.client(team.token("--read", "Ana")) as api:
        assert api.post("/proxy/v1/chat/completions?space=Ana", json=CHAT).status_code == 200
    assert b"Zorblax" in upstream.requests[-1].data
    assert "ferret called?" not in pyramid("--space", "Ana", "log").stdout
    assert statuses("read") == [200, 403, 403, 403]
    assert statuses("write") == [200, 200, 403, 403]
    assert statuses("admin") == [200, 200, 200, 200]
    results, resource = asyncio.run(call_every_tool(team.server.url, team.token("--read", "Ana"), team.atom))
    assert "Zorblax" in resource and not results["recall"].is_error
    assert all(results[name].is_error for name in ("remember", "forget", "offload"))


@pytest.mark.both_stores
def test_recall_spans_the_spaces_that_the_caller_may_read(team, pyramid):
    with team.client(team.token("--write", "ben", "--read", "team")) as api:
        assert [(each["name"], each["right"]) for each in api.get("/v1/spaces").json()] == [
            ("ben", "write"),
            ("team", "read"),
        ]
        for asked in ({"spaces": "*"}, {"spaces": ["ben", "team"]}, {"space": "*"}):
            hits = api.post("/v1/recall", json={"query": "ferret", **asked}).json()
            assert sorted((hit["space"], hit["text"].split()[-1]) for hit in hits) == [
                ("ben", "Bandit."),
                ("team", "Mochi."),
            ]
        assert api.get("/v1/recall?query=ferret&spaces=ben,Ana").status_code == 403
        assert api.get("/v1/context?space=ana").text == api.get("/v1/context?space=Ana").text.replace(
            "Ana", "ana"
        )
    owners = pyramid("recall", "ferret", "--spaces", "*", "--json")
    assert {hit["space"] for hit in owners} == {"Ana", "ben", "team"}


def test_sharing_needs_the_right_to_write_in_both_spaces(team):
    body = {"item": team.atom, "to": "team", "space": "Ana"}
    with team.client(team.token("--write", "Ana", "--read", "team")) as api:
        assert api.post("/v1/share", json=body).status_code == 403
    with team.client(team.token("--write", "Ana", "--write", "team")) as api:
        copy = api.post("/v1/share", json=body).json()["copy"]
    with team.client(team.token("--read", "team")) as api:
        assert api.get(f"/v1/trace/{copy}?space=team").json()["sources"][0]["quote"] == SECRET
        assert api.get(f"/v1/trace/{team.atom}?space=team").status_code == 404


@pytest.mark.both_stores
def test_reads_changes_and_refusals_are_in_the_audit_log_without_words(team, pyramid, eventually):
    made = team.token("--write", "Ana")
    with team.client(made) as api:
        api.get("/v1/recall?space=Ana&query=Zorblax")
        api.post("/v1/pin", json={"id": team.atom, "space": "Ana"})
        api.get("/v1/trace/Zorblax.md?space=ben")
    entries = eventually(lambda: (found := pyramid("audit", "--json"))[2:] and found)
    assert [(e["action"], e["space"], e["allowed"], e["ids"]) for e in reversed(entries)] == [
        ("GET /v1/recall", "Ana", True, []),
        ("POST /v1/pin", "Ana", True, [team.atom]),
        ("GET /v1/trace/{id}", "ben", False, []),
    ]
    assert {each["token"] for each in entries} == {made["id"]}
    assert pyramid("audit", "--drop-before", "2999-01-01", "--json") == {"dropped": 3}


def test_each_token_has_its_own_rate(team):
    with team.client(team.token("--rate", 2)) as slow, team.client(team.token()) as other:
        replies = [slow.get("/v1/status") for _ in range(3)]
        assert [each.status_code for each in replies] == [200, 200, 429]
        assert (
            0 < int(replies[-1].headers["retry-after"]) <= 30 and other.get("/v1/status").status_code == 200
        )


@pytest.mark.both_stores
def test_metrics_show_latency_and_the_queue_to_a_token_that_may_see_nothing_else(team):
    with team.client(team.token()) as api:
        api.post("/v1/messages", json={"text": "Hi"})
        api.get("/v1/recall?query=Hi")
    with team.client(team.token("--metrics")) as api:
        values = dict(re.findall(r"(?m)^(pyramid_\w+) (\S+)$", api.get("/metrics").text))
        assert api.get("/v1/status").status_code == 403
    assert values["pyramid_write_seconds_count"] == values["pyramid_recall_seconds_count"] == "1.0"
    assert float(values["pyramid_queue_spaces"]) >= 3 and float(values["pyramid_queue_age_seconds"]) > 0
    assert values["pyramid_failed_jobs"] == "0.0"


@pytest.mark.both_stores
def test_removed_space_is_gone_from_a_running_server_and_from_its_tokens(team, pyramid, files_holding):
    with team.client(team.token("--admin", "Ana")) as hers, team.client(team.token()) as owners:
        assert "Zorblax" in hers.get("/v1/recall?space=Ana&query=ferret").text
        pyramid("spaces", "remove", "Ana", status=1)
        pyramid("spaces", "remove", "Ana", "--yes")
        assert files_holding("Zorblax") == [] and hers.get("/v1/log?space=Ana").status_code == 403
        assert owners.post("/v1/messages?space=Ana", json={"text": "Anew"}).status_code == 200
    assert [each["text"] for each in pyramid("--space", "Ana", "log", "--json")] == ["Anew"]


def test_json_log_has_a_line_for_each_request_and_none_of_its_words(home, serving):
    home.mkdir(parents=True)
    (home / "config.toml").write_text("json_logs = true")
    with serving(home, "--no-worker") as server:
        httpx2.get(f"{server.url}/v1/trace/Zorblax?query=Zorblax", trust_env=False)
        httpx2.get(f"{server.url}/Zorblax", trust_env=False)
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert [(each["route"], each["status"]) for each in lines] == [
        ("GET /v1/trace/{id}", 400),
        ("GET other", 404),
    ]
    assert "Zorblax" not in server.log.read_text()


def test_mistyped_space_is_not_created_and_the_log_knows_tokens_by_name(team, pyramid):
    with team.client(team.token("owner")) as api:
        for spaces, status in ((["teem"], 404), ([None], 400)):
            assert api.post("/v1/recall", json={"query": "ferret", "spaces": spaces}).status_code == status
        assert {each["name"] for each in api.get("/v1/spaces").json()} <= {"Ana", "ben", "team", "default"}
    assert pyramid("audit", "--token", "owner", "--json")[0]["action"] == "GET /v1/spaces"
    assert "token list" in pyramid("audit", "--token", "ownr", status=1).stderr


def test_reading_a_mistyped_space_creates_nothing(server, api, space, pyramid):
    for path in ("v1/context", "v1/recall?query=tea", "v1/atoms", "v1/status", "page/pulse", "page/pyramid"):
        assert api.get(f"/{path}").status_code == 200
    assert "no memory" in pyramid("--home", server.home, "--space", space, "recall", "tea").stderr
    assert not (server.home / "spaces" / space).exists()
    api.post("/v1/messages", json={"text": "I like tea."})
    assert len(api.get("/v1/log").json()) == 1
