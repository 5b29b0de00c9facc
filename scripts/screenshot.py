"""Take the README's picture of the web page, from the example conversation."""

from __future__ import annotations

import tempfile
from pathlib import Path

from browsing import chromium, served

from pyramid import Memory

ROOT = Path(__file__).resolve().parent.parent

with tempfile.TemporaryDirectory() as folder:
    with Memory(folder, background=False) as memory:
        memory.import_files(ROOT / "memory_home" / "conversation.jsonl")
        memory.process()
    with served(Path(folder)) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 720}, device_scale_factor=1.5)
        page.goto(url)
        page.get_by_role("link", name="moved to Lisbon").click()
        page.wait_for_selector("mark")
        page.screenshot(path=ROOT / "docs" / "web.png")
