import socket
from urllib.parse import urlsplit

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation
from starlette.testclient import TestClient

from pyramid.home.layout import find_layout
from pyramid.memory.spaces import Spaces
from pyramid.server.app import create_app

CHAT = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ],
    ids=str,
)
def test_other_sites_pages_are_refused(api, headers):
    for path in ("/v1/messages", "/mcp", "/proxy/v1/messages"):
        assert api.post(path, json={"text": "Hi"}, headers=headers).status_code == 403


def test_the_servers_own_page_is_admitted(api, server):
    for origin in (server.url, server.url.replace("127.0.0.1", "localhost")):
        assert api.post("/v1/messages", json={"text": "Hi"}, headers={"Origin": origin}).status_code == 200


def test_a_body_past_the_limit_is_refused_declared_or_not(api, server):
    assert api.post("/v1/messages", content=(b" " * 1_000_000 for _ in range(17))).status_code == 413
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as link:
        link.sendall(b"POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99000000\r\n\r\n")
        assert link.recv(100).startswith(b"HTTP/1.1 413")


def test_from_its_first_token_a_running_server_asks_for_one_everywhere(
    serving, home, pyramid, upstream, files_holding
):
    with serving(home) as server, httpx2.Client(base_url=server.url, trust_env=False) as api:
        described = api.get("/openapi.json").json()["paths"]
        routes = [
            (verb, path) for path, verbs in described.items() for verb in verbs if not path.endswith("z")
        ]
        routes += [("post", "/mcp"), ("post", "/proxy/v1/messages"), ("get", "/proxy/openai/v1/models")]

        def statuses(headers):
            return {api.request(verb, path, headers=headers).status_code for verb, path in routes}

        assert api.get("/v1/context").status_code == 200
        made = pyramid("token", "create", "laptop", "--json")
        bearer = {"Authorization": f"Bearer {made['token']}"}
        assert statuses({}) == statuses({"Authorization": "Bearer guess"}) == {401}
        assert api.get("/healthz").status_code == api.get("/v1/context", headers=bearer).status_code == 200

        assert api.post("/proxy/v1/chat/completions", json=CHAT, headers=bearer).status_code == 401
        both = {"Authorization": "Bearer upstream-key", "X-Pyramid-Token": made["token"]}
        assert api.post("/proxy/v1/chat/completions", json=CHAT, headers=both).status_code == 200
        assert upstream.requests[-1].headers["authorization"] == "Bearer upstream-key"
        assert made["token"] not in str(upstream.requests[-1].headers)
        assert files_holding(made["token"]) == []

        pyramid("token", "revoke", "laptop")
        assert statuses(bearer | both) == statuses({}) == {401}
        assert [(each["id"], bool(each["revoked_at"])) for each in pyramid("token", "list", "--json")] == [
            (made["id"], True)
        ]


@pytest.mark.parametrize("address", ["0.0.0.0", "127.0.0.1"])
def test_under_another_address_or_name_only_health_answers_without_a_token(home, upstream, address):
    settings = {
        "openai_upstream": upstream.url,
        "anthropic_upstream": upstream.url,
        "allowed_hosts": "memory.test",
    }
    # The app is told of the address, and called in this process. Nothing listens on it.
    with Spaces(find_layout(home, "default", settings), "default") as spaces:
        api = TestClient(create_app(spaces, address), base_url="http://memory.test")
        assert [api.get(path).status_code for path in ("/healthz", "/v1/context")] == [200, 401]
        assert api.get("/healthz", headers={"Host": "other.test"}).status_code == 403


def test_a_port_in_use_and_a_bad_upstream_are_named(pyramid, server, upstream):
    taken = pyramid("serve", "--port", urlsplit(server.url).port, "--upstream", upstream.url, status=1)
    assert "--port" in taken.stderr
    assert "not a URL" in pyramid("serve", "--port", 0, "--upstream", "localhost", status=1).stderr


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_mcp_over_http_serves_the_space_that_the_request_names(server, space, memory, mode):
    async def talk():
        async with httpx2.AsyncClient(
            headers={"X-Pyramid-Space": space}, trust_env=False, timeout=60
        ) as http:
            transport = streamable_http_client(f"{server.url}/mcp", http_client=http)
            async with Client(
                transport, client_info=Implementation(name="scribe", version="1"), mode=mode
            ) as client:
                await client.call_tool("remember", {"text": "User keeps bees."})
                return (await client.read_resource("pyramid://personas/user.md")).contents[0].text

    assert "bees" in anyio.run(talk)
    assert [(atom.origin, atom.made_by) for atom in memory.atoms()] == [("reported", "scribe")]
