import gc
import os
import socket

import pytest
from hypothesis import settings

from tests.support.anvil import run_anvil
from tests.support.postgres import run_postgres

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

LONGEST_FIRST = ("web/", "mcp/", "sql/", "ledger/", "cli/", "report/", "test_", "transactions/")
"""Folders with files that take half a minute. Begun last, one would leave the other cores idle."""


def pytest_collection_modifyitems(items):
    def rank(item):
        name = item.nodeid.removeprefix("tests/")
        return [not name.startswith(start) for start in LONGEST_FIRST]

    items.sort(key=rank)


def pytest_collection_finish():
    """The collector would walk through every module and test again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def demo_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("demo-cache")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, demo_cache):
    """A fresh state folder and working folder, and none of the developer's own settings."""
    for name in list(os.environ):
        if name.startswith(
            (
                "BLOCKCITE_",
                "OPENAI_",
                "ANTHROPIC_",
                "GEMINI_",
                "GOOGLE_",
                "ETH_RPC_",
                "ETHERSCAN_",
                "OTEL_",
            )
        ):
            monkeypatch.delenv(name)
    folder = tmp_path / "blockcite-home"
    folder.mkdir()
    (folder / "cache").symlink_to(demo_cache)
    monkeypatch.setenv("BLOCKCITE_HOME", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """A test that reaches for a default endpoint fails before any name is looked up."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost", b"localhost"):
            pytest.fail(f"tests talk to loopback only, not to {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture(scope="module")
def anvil():
    with run_anvil() as node:
        yield node


@pytest.fixture(scope="session")
def postgres_server():
    with run_postgres() as server:
        yield server


@pytest.fixture
def shared_state(home, postgres_server, monkeypatch):
    monkeypatch.setenv("BLOCKCITE_STATE_DSN", postgres_server.empty())


@pytest.fixture(params=["sqlite", "postgres"])
def back_end(request, home):
    if request.param == "postgres":
        request.getfixturevalue("shared_state")
    return request.param
