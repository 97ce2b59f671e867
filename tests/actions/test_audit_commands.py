import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from pydantic import SecretStr

from blockcite.local.demo_addresses import UNUSED
from blockcite.runtime import tool
from blockcite.runtime.state import shared_dsn
from tests.actions.office import call, records, yes
from tests.support.postgres import in_state, on_both_back_ends

pytestmark = on_both_back_ends


@pytest.fixture
def lines(cli):
    call(arguments={"text": "你好\x1b\u2028"}, approver=yes)
    call("ping", {"number": 1}, agent="other")
    return cli("audit", "export")[1].splitlines()


def alter(home, statement):
    if shared_dsn():
        in_state(statement)
        return
    with closing(sqlite3.connect(home / "audit.db")) as db, db:
        db.execute(statement)


@pytest.mark.parametrize(
    ("flags", "numbers"),
    [
        ("--tool ping", [5]),
        ("--agent python --event result", [4]),
        ("--status approved", [3]),
        ("--last 2", [4, 5]),
        ("--since 2999-01-01", []),
    ],
)
def test_show_filters(flags, numbers, lines, cli):
    printed = cli("audit", "show", *flags.split())[1]
    assert [int(line.split()[0]) for line in printed.splitlines()] == numbers
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda x: x, "Verified: 5"),
        (lambda x: [line.replace('"ada"', '"eve"') for line in x], "record 3 does not match"),
        (lambda x: x[1:], "removed"),
        (lambda x: [x[0], x[2], x[1], *x[3:]], "reordered"),
        (lambda x: x[:-1], "the tail was cut"),
        (lambda x: [*x[:-1], x[-1][:40]], "no record"),
        (lambda x: ['{"tool": "other", ' + x[0][1:], *x[1:]], "no record"),
        (lambda x: [json.dumps({"seq": "\x1b", "hash": ""})], "no record"),
    ],
)
def test_verify_finds_a_change_in_an_export(change, said, lines, cli):
    Path("log").write_text("\n".join(change(lines)), encoding="utf-8")
    code, printed = cli("audit", "verify", "log", "--head", json.loads(lines[-1])["hash"])
    assert (code, said in printed) == ("Verified" not in said, True)


@pytest.mark.parametrize("body", ["'{'", "'[]'", "'{}'", "''", "x'ff'", "CAST(x'ff' AS TEXT)"])
def test_a_corrupt_body_is_shown_exported_and_found(body, lines, cli, home):
    alter(home, f"UPDATE records SET body = {body} WHERE seq = 2")
    assert len(cli("audit", "show")[1].splitlines()) == 5
    Path("log").write_text(cli("audit", "export")[1], encoding="utf-8")
    assert [cli("audit", "verify")[0], cli("audit", "verify", "log")[0]] == [1, 1]


def test_a_report_carries_a_head_that_shows_a_cut(cli, home):
    assert cli("profile", UNUSED, "--chain", "demo", "--out", "report.json")[0] == 0
    assert cli("audit", "verify", "--head", "report.json")[0] == 0
    alter(home, "DELETE FROM records WHERE seq = (SELECT max(seq) FROM records)")
    assert [cli("audit", "verify")[0], cli("audit", "verify", "--head", "report.json")[0]] == [0, 1]


@tool(effect="write")
def unlock(pin: SecretStr):
    """Unlocks."""


@pytest.mark.parametrize(
    "text",
    ["https://node.example/hunter2", "sk-hunter2hunter2", "password=hunter2", "a\\b'hunter2\""],
)
def test_no_secret_is_logged(text, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "a\\b'hunter2\"")
    call(arguments={"text": text}, approver=yes)
    call(arguments={"text": text, "api_key": "hunter2"})
    call(text, {})
    for arguments in ({"pin": "hunter2"}, {"pin": "hunter2", "more": 1}, '{"pin": "hunter2'):
        call("unlock", arguments, tools=[unlock], approver=yes)
    assert len(records()) == 12
    assert "hunter2" not in json.dumps(records())
