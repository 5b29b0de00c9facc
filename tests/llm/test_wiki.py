def test_wiki_page_gets_a_summary_that_goes_with_its_records(memory, provider, page, tmp_path):
    summary = "The shop uses Postgres and Redis."
    atoms = [
        memory.remember(f"The shop uses {each}.", lifecycle="accepted")
        for each in ("Postgres", "Redis", "Go")
    ]
    provider.lines = [("", ["Postgres", "Redis"], summary)]
    (tmp_path / "shop").mkdir()
    for _ in range(2):
        memory.ingest(tmp_path / "shop")
        assert summary in page("wiki/decisions.md").text
    assert len(provider.asked("summary")) == 1
    memory.amend(atoms[1].id, lifecycle="rejected")
    assert summary not in page("wiki/decisions.md").text
