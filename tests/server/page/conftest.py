"""One server and one Chromium for all the tests. Each test has a space and a browser tab of its own."""

import re
from urllib.parse import urlencode

import httpx2
import pytest
from browsing import chromium, find_chromium, served
from playwright.sync_api import expect

from pyramid import Memory

PATIENCE_MILLISECONDS = 30_000
# Within the open page, as a link does. Loading it again for every view would double the tests' time.
FOLLOW = """(address) => new Promise((drawn) => {
    new MutationObserver(() => drawn()).observe(document.querySelector("main"), { childList: true });
    history.pushState(null, "", address);
    dispatchEvent(new Event("navigate"));
})"""
expect.set_options(timeout=PATIENCE_MILLISECONDS)


# Playwright keeps an event loop running in this thread, which would break later tests that start their own.
@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("needs Chromium on PATH, or in CHROMIUM")
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web") / "My Files (old)"
    # The tests process for themselves, and a worker would only load the models a second time.
    with served(folder, "--no-worker") as url:
        yield url, folder


@pytest.fixture
def space(tmp_path):
    return re.sub(r"\W", "-", tmp_path.name.lower())


@pytest.fixture
def memory(site, space):
    with Memory(site[1], space=space, background=False) as opened:
        yield opened


@pytest.fixture
def home(memory):
    """The folder of the test's space, for the fixtures that handle its files."""
    return memory.path


@pytest.fixture
def api(site, space):
    with httpx2.Client(
        base_url=site[0], headers={"X-Pyramid-Space": space}, timeout=60, trust_env=False
    ) as client:
        yield client


@pytest.fixture
def tab(browser):
    """No test may end with a script error, a breach of the security policy or a request to another host."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}, timezone_id="UTC") as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        opened.on("request", lambda request: "127.0.0.1" not in request.url and faults.append(request.url))
        yield opened
    assert faults == []


@pytest.fixture
def visit(tab, site, space):
    def go(**values):
        address = f"{site[0]}/?{urlencode({'space': space, **values})}"
        if tab.url.startswith(site[0]):
            tab.evaluate(FOLLOW, address)
        else:
            tab.goto(address)
        expect(tab.get_by_role("heading", level=1)).to_be_attached()

    return go


@pytest.fixture
def click(tab):
    return lambda name, role="button": tab.get_by_role(role, name=name, exact=role == "button").first.click()


@pytest.fixture
def shown(tab):
    return expect(tab.get_by_role("main"))
