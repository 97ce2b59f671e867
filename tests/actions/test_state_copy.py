"""`state copy` moves one person's state to a team's PostgreSQL."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import requests

from tests.actions.office import call, outcome, records, sent
from tests.support.postgres import in_state
from tests.test_released import RELEASES, WITH_THE_PAGE
from tests.web.served import served

PING = "ping", {"number": 1}


@pytest.fixture
def shared(postgres_server, monkeypatch):
    """Inside `with shared():`, the state is in PostgreSQL."""
    dsn = postgres_server.empty()

    @contextmanager
    def inside():
        with monkeypatch.context() as patch:
            patch.setenv("BLOCKCITE_STATE_DSN", dsn)
            yield dsn

    return inside


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_what_a_release_stored_reads_the_same_there(release, shared, home, cli, monkeypatch):
    def all_of_it():
        return [cli(*words.split()) for words in ("audit export", "approvals list", "todo")]

    monkeypatch.setenv("LOGNAME", "analyst")
    shutil.copytree(release / "state", home, dirs_exist_ok=True)
    before = all_of_it()
    with shared():
        for _ in range(2):
            code, printed = cli("state", "copy")
            assert code == 0 and records()[-1]["hash"] in printed
            assert all_of_it() == before
        call(*PING)
        assert cli("audit", "verify", "--head", release / "report-proven.json")[0] == 0


def test_the_pages_reports_keep_their_verdicts(shared, home, cli):
    shutil.copytree(WITH_THE_PAGE[-1], "mine")
    with shared() as dsn:
        assert cli("state", "copy", "mine")[0] == 0
        bodies = {body for (body,) in in_state("SELECT body FROM reports")}
    assert bodies == {path.read_bytes() for path in Path("mine").glob("reports/*/*.json")}
    with served(home, "--chain", "demo", BLOCKCITE_STATE_DSN=dsn) as url:
        listed = requests.get(url).text
    assert all(f">{word}<" in listed for word in ("Verified", "Failed", "follow-up"))


@pytest.mark.parametrize("used", ["here", "there"])
def test_a_second_copy_does_not_bring_a_used_approval_back(used, shared, cli):
    call()
    cli("approvals", "approve", records()[1]["request"])
    with shared():
        cli("state", "copy")
        assert used == "here" or outcome(call()) == "ok"
    assert used == "there" or outcome(call()) == "ok"
    with shared():
        assert cli("state", "copy")[0] == 0
        assert (outcome(call()), sent()) == ("pending_human_approval", ["hello"])


def test_another_log_is_not_joined_and_nothing_is_copied(shared, cli):
    call()
    with shared():
        call(*PING)
        code, printed = cli("state", "copy")
        assert code == 2 and "cannot be joined" in printed
        assert len(records()) == 1 and json.loads(cli("approvals", "list", "--json")[1]) == []


def test_a_broken_chain_is_not_copied(shared, home, cli):
    call()
    with closing(sqlite3.connect(home / "audit.db")) as db, db:
        db.execute("DELETE FROM records WHERE seq = 2")
    with shared():
        code, printed = cli("state", "copy")
        assert (code, "removed" in printed, records()) == (1, True, [])


def test_it_needs_a_folder_and_a_database(shared, cli):
    assert cli("state", "copy") == (
        2,
        "blockcite: set BLOCKCITE_STATE_DSN to the database that is to get the state\n",
    )
    with shared():
        code, printed = cli("state", "copy", "elsewhere")
    assert (code, "no state folder" in printed, Path("elsewhere").exists()) == (2, True, False)
