"""Stored text stays text, and the page's routes keep to the caller's rights."""

import json
import subprocess
import sys

import httpx2
import pytest
from browsing import served
from playwright.sync_api import expect

from pyramid import Memory
from pyramid.server.page.routes import ROUTES

MARKUP = '<img src="/picture" onerror="window.ran=1"><script>window.ran=1</script>'


def test_markup_links_and_images_neither_run_nor_load(known, tell, persona, tab, visit, shown, atom_with):
    message = tell(f"I love kites {MARKUP}", conversation=MARKUP)
    persona.add(
        "Facts", f"- Paints {MARKUP} [here](javascript:window.ran=1) ![cat](http://127.0.0.1:9/picture)"
    )
    known.sync()
    requested = []
    tab.on("request", lambda request: requested.append(request.url))
    for values in (
        {},
        {"atom": atom_with("Paints").id},
        {"message": message.id},
        {"view": "conversation", "name": MARKUP},
        {"view": "search", "q": "kites", "layer": "message"},
        *({"view": view} for view in ("conversations", "timeline", "versions", "health")),
    ):
        visit(**values)
        shown.to_contain_text("<script>window.ran=1</script>")
        expect(tab.locator("main img, main script, main [href^=javascript]")).to_have_count(0)
        assert tab.evaluate("window.ran") is None
    assert [url for url in requested if url.endswith("/picture")] == []


def test_page_has_a_strict_policy_and_serves_only_its_own_files(api):
    policy = api.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert {api.get(f"/web/{name}").status_code for name in ("%2e%2e/report.html", "absent.js")} == {404}
    assert not [
        path for path in api.get("/openapi.json").json()["paths"] if path.startswith(("/page", "/web"))
    ]


def test_another_site_cannot_save(known, api, persona):
    body = {"file": "personas/user.md", "base": persona.text, "text": persona.text.replace("Berlin", "Oslo")}
    assert api.post("/page/save", json=body, headers={"origin": "http://127.0.0.1:9"}).status_code == 403
    assert "Oslo" not in persona.text


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"text": "# user\n\n<!-- unclosed"}, "a comment is not closed"),
        ({"text": " "}, "is empty"),
        ({"file": "../config.toml"}, "There is no document"),
    ],
)
def test_bad_save_is_refused_with_its_cause(known, api, persona, change, said):
    before = persona.text
    reply = api.post("/page/save", json={"file": "personas/user.md", "base": before, "text": "- x", **change})
    assert said in reply.json()["error"]["message"]
    assert persona.text == before


def test_page_asks_for_a_token_and_offers_only_what_it_may_do(tmp_path, tab, click):
    error = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'\n"
    with Memory(tmp_path, space="team", background=False) as memory:
        memory.remember("I live in Berlin.")
        for command, output in (
            ("pytest", error),
            ("pip install yaml", "Done"),
            ("pytest", "3 passed in 0.1s"),
        ):
            memory.offload(output, command=command)
        memory.process()
        (draft,) = memory.skills(drafts=True)
    creating = [
        sys.executable,
        "-m",
        "pyramid",
        "--home",
        tmp_path,
        "token",
        "create",
        "--json",
        "--read",
        "team",
    ]
    secret = json.loads(subprocess.check_output(creating))["token"]
    with served(tmp_path, "--no-worker") as url, httpx2.Client(base_url=url, trust_env=False) as api:
        assert {api.request(verb, f"/page/{name}").status_code for verb, name, *_ in ROUTES} == {401}
        api.headers.update({"authorization": f"Bearer {secret}", "x-pyramid-space": "team"})
        refused = {name for verb, name, *_ in ROUTES if api.request(verb, f"/page/{name}").status_code == 403}
        assert refused == {"skills", "save", "erasure-preview"}
        assert api.get("/page/pyramid", params={"file": draft.path}).status_code == 403
        assert draft.path not in api.get("/page/pyramid").text + api.get("/page/documents").text
        tab.goto(url)
        tab.get_by_label("Token").fill(secret)
        click("Sign in")
        click("Berlin", "link")
        expect(tab.locator("mark")).to_have_text("I live in Berlin.")
        expect(tab.get_by_role("main").get_by_role("button")).to_have_count(0)
        assert secret not in tab.url
        tab.close()
