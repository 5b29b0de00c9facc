"""An app's users, over HTTP."""

import httpx2
import pytest

from pyramid import Memories
from pyramid.home.users import space_of

pytestmark = pytest.mark.both_stores


def client(server, **headers):
    return httpx2.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60)


def test_server_takes_the_ids_of_memories_and_lists_and_erases_them(home, serving, pyramid):
    ids = ["Ana", "ana", "ana ", "auth0|1", "名前🙂"]
    with serving(home, "--no-worker") as server, client(server) as api:
        for id in ids:
            api.post("/v1/add", json={"messages": f"I am <{id}>.", "space": id})
        for id in ("../ana", "default", " 名前", space_of("auth0|1")):
            api.post("/v1/add", json={"messages": f"I am <{id}>.", "user_id": id})
            assert api.get("/v1/log", params={"user_id": id}).json()[0]["text"] == f"I am <{id}>."
            ids.append(id)
        assert len(api.get("/v1/log", headers={"X-Pyramid-User": "../ana"}).json()) == 1
        assert api.post("/v1/add", json={"messages": "Whose?", "user_id": None}).status_code == 400
        assert api.post("/v1/forget", json={"subject": "Bo", "user_id": "never|seen"}).is_error
        assert (
            api.post("/v1/recall", json={"query": "I", "user_id": "ana", "spaces": ["*"]}).status_code == 400
        )
        assert api.get("/v1/export", params={"user_id": "never|seen"}).is_success
        assert api.post(
            "/v1/import?user_id=new|1", json=[{"role": "user", "content": "I am <new|1>."}]
        ).is_success
        ids.append("new|1")
        assert api.get("/v1/log", params={"space": "never|seen"}).json() == []
        assert [each["id"] for each in api.get("/v1/users").json()] == sorted(ids)
        with Memories(home, background=False) as memories:
            assert [memories[id].log()[0].text for id in ids] == [f"I am <{id}>." for id in ids]
        api.headers["X-Pyramid-Token"] = pyramid("token", "create", "--admin", "auth0|1", "--json")["token"]
        assert api.post("/v1/erase_user", json={"id": "ana"}).status_code == 403
        assert api.post("/v1/erase_user", json={"id": "auth0|1", "dry_run": True}).json()["messages"] == 1
        assert [each["id"] for each in api.get("/v1/users").json()] == ["auth0|1"]
        assert api.post("/v1/erase_user", json={"id": "auth0|1"}).json()["messages"] == 1
    assert len(pyramid("users", "--json")) == len(ids) - 1
    assert "auth0" not in (audit := pyramid("audit").stdout) and "erase_user  (erased)" in audit


def test_next_server_finishes_the_work_of_users_who_never_return(home, serving, pyramid, eventually):
    def waiting():
        return "pyramid_queue_spaces 0.0" not in api.get("/metrics").text

    with serving(home) as server, client(server) as api:
        api.post("/v1/add", json={"messages": "I live in Oslo.", "space": "first"})
        eventually(lambda: not waiting())
    with serving(home, "--no-worker") as server, client(server, **{"X-Pyramid-User": "a|2"}) as api:
        chat = {"model": "m", "messages": [{"role": "user", "content": "I live in Lima."}]}
        assert api.post("/proxy/v1/chat/completions", json=chat).status_code == 200
        eventually(waiting)
    with serving(home) as server, client(server) as api:
        eventually(lambda: not waiting())
    assert "Lima" in pyramid("--space", "a|2", "list").stdout
