"""The page on a home in PostgreSQL, whose server has no files."""

import httpx2
from browsing import served
from playwright.sync_api import expect

from pyramid import Memory
from pyramid.server.page.routes import ROUTES


def test_every_view_answers_and_a_save_is_merged(tmp_path, database_url):
    (tmp_path / "config.toml").write_text(f'database_url = "{database_url}"\nworking_copy = false\n')
    with Memory(tmp_path, background=False) as memory:
        memory.append(
            "I live in Berlin. My sister Mira works at Helix Labs.", conversation="Mira", at="2026-01-05"
        )
        memory.offload("Done", task="Mira", command="make")
        memory.process()
        given = {"name": "Mira", "file": "personas/user.md", "at": "2026-02-01", "subject": "user"}
        with (
            served(tmp_path, "--no-worker") as url,
            httpx2.Client(base_url=url, timeout=60, trust_env=False) as api,
        ):
            asked = [(name, given) for verb, name, *_ in ROUTES if verb == "GET"]
            asked += [("timeline", {"show": show}) for show in ("held", "people", "replaced")]
            asked += [("pyramid", {"atom": memory.atoms()[0].id})]
            assert [name for name, values in asked if api.get(f"/page/{name}", params=values).is_error] == []
            assert "I live in Berlin" in api.get("/page/as-of", params=given).text
            base = api.get("/page/pyramid").json()["document"]["source"]
            saves = [
                {**given, "base": base, "text": base.replace("Berlin", city)} for city in ("Oslo", "Rome")
            ]
            assert [api.post("/page/save", json=each).status_code for each in saves] == [200, 409]
        assert "Oslo" in memory.context()
    assert not list(tmp_path.rglob("*.md"))


def test_page_behind_a_pooler_shows_and_erases_only_its_own_space(
    tmp_path, pooled_url, tab, click, rows_holding
):
    (tmp_path / "config.toml").write_text(f'database_url = "{pooled_url}"\nworking_copy = false\n')
    for space, city in (("ana", "Zagreb"), ("ben", "Utrecht")):
        with Memory(tmp_path, space=space, background=False) as memory:
            memory.append(f"I live in {city}.")
            memory.process()
    with served(tmp_path, "--no-worker") as url:
        for space, city, other in (("ben", "Utrecht", "Zagreb"), ("ana", "Zagreb", "Utrecht")):
            tab.goto(f"{url}/?space={space}")
            expect(tab.get_by_role("main")).to_contain_text(city)
            expect(tab.get_by_role("main")).not_to_contain_text(other)
        click("Zagreb", "link")
        click("Forget")
        click("Forget for good")
        expect(tab.locator("#notice")).to_contain_text("Erased")
        tab.goto("about:blank")
    assert rows_holding("Zagreb", pooled_url) == [] and rows_holding("Utrecht", pooled_url)
