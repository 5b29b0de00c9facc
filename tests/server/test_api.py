import inspect
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from pyramid import Memory
from pyramid.server.routes import ROUTES

# The other public methods, each with the reason why it has no route.
NOT_ROUTED = {
    "import_files": "It takes paths. POST /v1/import takes the file itself.",
    "ingest": "It reads a folder on the server's disk.",
    "export": "It takes a path. GET /v1/export returns the file itself.",
    "share": "It reaches a second space. POST /v1/share checks the right to both.",
    "backup": "It writes to the server's disk, and holds every space and the settings.",
    "restore": "It reads from the server's disk, and replaces every space and the settings.",
    "install_skills": "It writes to a folder on the server's disk.",
    "watch": "The server runs the worker and the watcher itself.",
    "close": "The server opens and closes spaces.",
}


def result(response):
    assert response.status_code == 200, response.text
    return response.json()


def test_every_public_method_is_routed_or_left_out_for_a_reason():
    public = {name for name, _ in inspect.getmembers(Memory, inspect.isfunction) if not name.startswith("_")}
    assert public == {route.method for route in ROUTES} | NOT_ROUTED.keys(), (
        "add it to pyramid/server/routes.py"
    )


def test_every_route_is_in_the_manual_and_the_openapi_page(api):
    manual = (Path(__file__).parents[2] / "docs/http.md").read_text(encoding="utf-8")
    paths = result(api.get("/openapi.json"))["paths"]
    assert [path for path in paths if f"`{path}`" not in manual] == []
    body = paths["/v1/messages"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert list(body["properties"]) == [
        *list(inspect.signature(Memory.append).parameters)[1:],
        "space",
        "user_id",
    ]


def test_openapi_page_loads_nothing_from_elsewhere(api):
    page = api.get("/docs").text
    assert "//" not in page
    for file in re.findall(r'"(docs/[^"]+)"', page):
        assert len(api.get(file).content) > 100_000


def test_a_message_becomes_a_fact_that_traces_back_without_being_asked(api, eventually):
    body = {"text": "I moved to Lisbon last week.", "at": "2026-03-09T10:00Z", "external_id": 17}
    message = result(api.post("/v1/messages", json=body))
    assert result(api.post("/v1/messages", json=body)) == message
    assert (
        result(api.post("/v1/recall", json={"query": "Lisbon", "layer": "message"}))[0]["id"] == message["id"]
    )
    eventually(lambda: "Lisbon" in result(api.get("/v1/context")))
    (atom,) = result(api.get("/v1/atoms"))
    assert result(api.get(f"/v1/trace/{atom['id']}"))["sources"][0]["external_id"] == "17"
    assert result(api.get("/v1/trace/personas/user.md"))["sources"][0]["message"] == message["id"]
    assert "Lisbon" in result(api.post("/v1/answer", json={"question": "Where did I move to?"}))["text"]


def test_query_strings_carry_lists_numbers_switches_and_pages(api):
    ids = [
        result(api.post("/v1/remember", json={"text": text, "type": type}))["id"]
        for text, type in (
            ("I play the oboe.", "fact"),
            ("I love jazz.", "preference"),
            ("Ship on Friday.", "goal"),
        )
    ]
    assert result(api.post("/v1/retract", json={"id": ids[0]}))["status"] == "retracted"
    assert [atom["id"] for atom in result(api.get("/v1/atoms?types=fact,goal&status=all"))] == ids[::2]
    page = api.get("/v1/atoms?type=goal&type=preference&limit=1&offset=1")
    assert ([atom["id"] for atom in result(page)], page.headers["x-total-count"]) == (ids[2:], "2")
    assert result(api.post(f"/v1/forget?id={ids[1]}&dry_run=true"))["atoms"] == [ids[1]]
    assert result(api.post("/v1/forget", json={"id": ids[1], "dry_run": "false"}))["atoms"] == [ids[1]]
    assert api.get(f"/v1/trace/{ids[1]}").status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "says"),
    [
        ("messages", b"{", 400, "not valid JSON"),
        ("messages", b"[]", 400, "JSON object"),
        ("messages", b"[" * 100_000, 400, "nested"),
        ("messages", b'{"text": "\xff"}', 400, "UTF-8"),
        ("messages", b"{}", 400, '"text" is required'),
        ("messages", b'{"text": 5}', 400, "must be text"),
        ("messages", b'{"text": "Hi", "at": "soon"}', 400, "ISO 8601"),
        ("messages", b'{"text": "Hi", "space": "../up"}', 400, "two different spaces"),
        ("recall", b'{"query": "Hi", "limit": -1}', 400, "whole number"),
        ("forget", b'{"conversation": "default", "dryrun": true}', 400, "dry_run"),
        ("pin", b'{"id": "a-0000000"}', 404, "no atom"),
        ("backup", b'{"path": "copy.zip"}', 404, "Not Found"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_say_what_is_wrong_and_store_nothing(api, path, body, status, says):
    response = api.post(f"/v1/{path}", content=body)
    assert (response.status_code, says in response.json()["error"]["message"]) == (status, True), (
        response.text
    )
    assert result(api.get("/v1/messages")) == []


def test_text_arrives_as_it_was_sent_but_for_private_parts_and_half_characters(api):
    sent = '\ufeff{"text": "Tôi sống ở Đà Lạt \\ud83e 🥾 <private>PIN 4417</private>"}\r\n'
    assert (
        result(api.post("/v1/messages", content=sent.encode()))["text"]
        == "Tôi sống ở Đà Lạt \ufffd 🥾 [private]"
    )


def test_spaces_share_nothing_and_stay_within_the_home(server):
    with httpx2.Client(base_url=server.url, trust_env=False) as api:
        result(api.post("/v1/remember", json={"text": "I keep bees.", "space": "Ana Lúcia"}))
        assert "bees" in result(api.get("/v1/context", params={"space": "Ana Lúcia"}))
        assert "bees" in result(api.get("/v1/context", headers={"X-Pyramid-Space": "Ana Lúcia".encode()}))
        assert result(api.post("/v1/recall", json={"query": "bees", "space": "ben"})) == []
        assert api.get("/v1/context?space=../outside").status_code == 400
    assert not (server.home / "outside").exists()


def test_paths_outside_the_space_are_never_opened(api, tmp_path):
    (file := tmp_path / "diary.md").write_text("- I hid the key under the mat.")
    for response in (
        api.get("/v1/versions", params={"path": str(file)}),
        api.post("/v1/trace", json={"id_or_location": f"{file}:1"}),
        api.post("/v1/retract_file", json={"path": str(file)}),
        api.post("/v1/import", params={"paths": str(file)}),
        api.get("/v1/export", params={"file": str(tmp_path / "copy")}),
    ):
        assert response.status_code in (400, 404) and "mat." not in response.text
    assert [each.name for each in tmp_path.iterdir()] == ["diary.md"]


def test_a_download_uploads_into_another_space_whole(api, space):
    chat = json.dumps({"content": "I play the oboe."})
    assert result(api.post("/v1/import?conversation=music", content=chat))["added"] == 1
    export = api.get("/v1/export").content
    other = {"X-Pyramid-Space": f"{space}-copy"}
    result(api.post("/v1/import", content=export, headers=other))
    assert result(api.get("/v1/log", headers=other)) == result(api.get("/v1/messages?conversation=music"))
    assert "upload" in api.post("/v1/import", content=b"\x89PNG\0\0\0").json()["error"]["message"]


def test_32_clients_at_once_lose_no_write(api, memory):
    def write(client):
        return [
            result(api.post("/v1/messages", json={"text": f"{client} {n}", "role": "tool"}))["id"]
            for n in range(10)
        ]

    with ThreadPoolExecutor(32) as clients:
        acknowledged = [id for ids in clients.map(write, range(32)) for id in ids]
    assert len(set(acknowledged)) == 320
    assert {message.id for message in memory.log()} == set(acknowledged)


def test_one_worker_distils_more_spaces_than_it_holds_at_once(api, space, eventually):
    spaces = [{"X-Pyramid-Space": f"{space}-{number}"} for number in range(18)]
    for headers in spaces:
        result(api.post("/v1/messages", json={"text": "I play the oboe."}, headers=headers))
    for headers in spaces:
        eventually(lambda headers=headers: result(api.get("/v1/atoms", headers=headers)))


def test_an_offloaded_output_comes_back_by_its_lines(api):
    step = result(
        api.post("/v1/offload", json={"output": "one\ntwo\nthree\n", "command": "count", "exit_code": 0})
    )
    assert "count" in result(api.get("/v1/canvas"))
    for lines in ("2-2", "2,2"):
        shown = result(api.get("/v1/drill", params={"node": step["id"], "lines": lines}))
        assert "two" in shown and "three" not in shown


def test_records_are_written_and_queried(api):
    old = result(api.post("/v1/remember", json={"text": "Use MySQL.", "concerns": ["billing"]}))
    new = result(api.post("/v1/remember", json={"text": "Use Postgres.", "lifecycle": "proposed"}))
    result(api.post("/v1/amend", json={"id": new["id"], "lifecycle": "accepted", "supersedes": old["id"]}))
    reply = api.get("/v1/atoms?type=decision&lifecycle=superseded&concerns=billing&has_rationale=false")
    assert (result(reply)[0]["superseded_by"], reply.headers["x-total-count"]) == (new["id"], "1")


def test_null_in_the_body_does_not_undo_a_dry_run_in_the_query(api, memory):
    atom = memory.remember("I keep bees.")
    assert result(api.post("/v1/forget?dry_run=true", json={"id": atom.id, "dry_run": None}))["atoms"] == [
        atom.id
    ]
    assert [each.id for each in memory.atoms()] == [atom.id]


def test_query_keeps_a_reason_whole_and_takes_both_names_of_an_argument(api):
    record = result(api.post("/v1/remember?text=Use+Kafka.&because=It+is+fast,+cheap+and+known"))
    assert record["why"] == "It is fast, cheap and known"
    assert len(result(api.get("/v1/atoms?type=decision&types=rationale"))) == 2


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("split_entity", {"name": "Jonas", "atoms": 5.5}),
        ("messages?text=caf%E9", {}),
        ("log", {"limit": True}),
    ],
)
def test_argument_of_the_wrong_kind_is_refused(api, path, body):
    assert api.post(f"/v1/{path}", json=body).status_code == 400
