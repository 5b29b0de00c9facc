"""Time every view of the web page on a copy of a home: the server's answers, and the view in Chromium."""

from __future__ import annotations

import argparse
import shutil
import statistics
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlencode

sys.path.insert(0, str(Path(__file__).parents[1]))

from browsing import chromium, served
from playwright.sync_api import Page

from pyramid import Memory

# From following a link to the frame after the view is drawn, with the longest request on the way.
_OPEN = """async (address) => {
    const main = document.querySelector("main");
    const drawn = new Promise((done) => new MutationObserver(done).observe(main, { childList: true }));
    performance.clearResourceTimings();
    const start = performance.now();
    history.pushState(null, "", address);
    dispatchEvent(new Event("navigate"));
    await drawn;
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const calls = performance.getEntriesByType("resource").filter((each) => !each.name.includes("pulse"));
    const failure = main.querySelector("[role=alert]")?.textContent;
    return [Math.max(0, ...calls.map((each) => each.duration)), performance.now() - start, failure];
}"""


def views_of(home: Path) -> dict[str, Mapping[str, str]]:
    with Memory(home, background=False) as memory:
        atoms = memory.atoms()
        if not atoms:
            raise SystemExit("This home has no atoms, so there is nothing to time.")
        atom, entities, tasks = atoms[len(atoms) // 2], memory.entities(), memory.tasks()
        replaced = {each.superseded_by for each in memory.atoms(status="superseded")}
        successor = next((each.id for each in reversed(atoms) if each.id in replaced), atom.id)
        print(f"{memory.status().messages:,} messages, {len(atoms):,} current atoms")
    source = atom.sources[0]
    largest = max(home.glob("scenarios/*.md"), key=lambda file: file.stat().st_size)
    views: dict[str, Mapping[str, str]] = {
        "persona": {"view": "pyramid"},
        "largest scenario": {"file": f"scenarios/{largest.name}"},
        "layers, from an atom": {"atom": atom.id},
        "layers, after replacements": {"atom": successor},
        "layers, from a message": {"message": source.message},
        "search": {"view": "search", "q": source.quote[:60]},
        "conversation": {"view": "conversation", "name": source.conversation},
        "timeline, by when held": {"view": "timeline", "show": "held"},
        "timeline, by people": {"view": "timeline", "show": "people"},
        "as of a date": {"view": "as-of", "date": str(source.at.date())},
        "as of today": {"view": "as-of"},
    }
    plain = ("conversations", "review", "timeline", "versions", "digests", "entities", "tasks", "health")
    views |= {name: {"view": name} for name in plain}
    if entities:
        views["neighbourhood"] = {"view": "entity", "name": entities[0].name}
    if tasks:
        views["canvas"] = {"view": "task", "name": tasks[0].name}
    return views


def timed(page: Page, values: Mapping[str, str]) -> tuple[float, float]:
    page.evaluate(_OPEN, "?view=import")
    answer, drawn, failure = page.evaluate(_OPEN, f"?{urlencode(values)}")
    if failure:
        raise SystemExit(f"{values}: {failure}")
    return answer, drawn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "home", type=Path, help="a home on SQLite; scripts/benchmarks/growth.py makes large ones"
    )
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if not (options.home / "db").is_dir():
        parser.error(f"{options.home} is not a home")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(shutil.copytree(options.home, Path(folder, "home")))
        views = views_of(home)
        # A worker would spend the whole run on any vectors that the home lacks.
        with served(home, "--no-worker") as url, chromium() as browser:
            page = browser.new_page()
            page.goto(url)
            page.wait_for_selector("main h1")
            print(
                "| View | First answer, ms | Median answer, ms | Median until drawn, ms |\n|---|---|---|---|"
            )
            for name, values in views.items():
                first, *rest = (timed(page, values) for _ in range(max(options.rounds, 1) + 1))
                answer, drawn = (statistics.median(each) for each in zip(*rest, strict=True))
                print(f"| {name} | {first[0]:.0f} | {answer:.0f} | {drawn:.0f} |", flush=True)


if __name__ == "__main__":
    main()
