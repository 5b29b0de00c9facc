"""The page on a home in PostgreSQL, whose server has no files."""

import httpx2
from browsing import served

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
