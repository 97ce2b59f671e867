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
