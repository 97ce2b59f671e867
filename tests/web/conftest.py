import os

import pytest

from tests.web.served import chromium, find_chromium


@pytest.fixture(scope="module")
def browser():
    """For one module only: while it is open, this thread cannot call `asyncio.run`."""
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium is on the PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def state(tmp_path_factory, demo_cache):
    """The state folder of a module's server."""
    folder = tmp_path_factory.mktemp("web-home")
    (folder / "cache").symlink_to(demo_cache)
    return folder


@pytest.fixture
def visit(browser, url):
    """Opens pages. No dialog, error, policy violation or request to elsewhere may follow."""
    contexts, faults = [], []
    ours = ("/".join(url.split("/")[:4]), "file:", "data:")

    def opened(place=url, **options):
        contexts.append(browser.new_context(**{"locale": "en-GB"} | options))
        page = contexts[-1].new_page()
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda x: "status of 400" in x.text or faults.append(x.text))
        page.on("request", lambda x: x.url.startswith(ours) or faults.append(x.url))
        page.goto(place)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []
