"""What `mcp pin` shows, writes and refuses."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.cli.main import main
from blockcite.foreign.listing import public_name
from blockcite.foreign.lock import read_lock
from blockcite.foreign.target import Target
from tests.mcp.foreign_support import COMMAND, ECHO, LOCK, SAVE, SCHEMA, pin, serve_state

SECRET = "hunter2hunter2"


def test_it_shows_and_keeps_every_field_of_every_page(capsys, monkeypatch):
    monkeypatch.setenv("MY_KEY", SECRET)
    hidden = ECHO | {"description": "好\u202e\x1b[2J\U000e0041"}
    assert pin("--env", "MY_KEY", tools=[SAVE, hidden]) == 0
    for text in (capsys.readouterr().out, LOCK.read_text(encoding="utf-8")):
        assert r"好\u202e\u001b[2J\udb40\udc41" in text and "Be kind." in text
        assert "MY_KEY" in text and SECRET not in text
    assert read_lock(LOCK)["x"].listing.definitions() == [hidden, SAVE]
    assert main(["mcp", "pin", "y", "--yes", "--", *COMMAND, "--", "--yes"]) == 0
    lock = json.loads(LOCK.read_bytes())
    assert (lock["format"], list(lock["servers"])) == (1, ["x", "y"])
    assert lock["servers"]["y"]["target"] == {"command": [*COMMAND, "--", "--yes"]}
    assert main(["mcp", "diff"]) == 0


def test_with_no_terminal_and_no_yes_nothing_is_written():
    serve_state()
    assert main(["mcp", "pin", "x", "--", *COMMAND]) == 1
    assert not LOCK.exists()


@pytest.mark.parametrize(("typed", "code"), [(b"y\n", 0), (b"\n", 1)])
def test_a_person_confirms_on_a_terminal(typed, code):
    serve_state()
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "blockcite", "mcp", "pin", "x", "--", *COMMAND]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"[y/N]" not in shown:
            shown += os.read(ours, 4096)
        assert b"Says it back." in shown and not LOCK.exists()
        os.write(ours, typed)
        assert process.wait(60) == code
    os.close(ours)
    assert LOCK.exists() == (code == 0)


@pytest.mark.parametrize(
    "words",
    [
        ["--url", f"http://me:{SECRET}@127.0.0.1/mcp"],
        ["--url", f"http://127.0.0.1/mcp?api_key={SECRET}"],
        ["--url", f"http://127.0.0.1/v2/{SECRET}{SECRET}"],
        ["--url", "http://127.0.0.1/mcp", "--header", f"Authorization: Bearer {SECRET}"],
        ["--env", f"KEY={SECRET}", "--", "server"],
        ["--", "server", "--token", SECRET],
        ["--", "server", f"--password={SECRET}"],
        ["--", "server", f"sk-{SECRET}"],
    ],
)
def test_a_secret_is_refused_and_not_repeated(words, capsys):
    assert main(["mcp", "pin", "x", "--yes", *words]) == 2
    said = capsys.readouterr().err
    assert "variable" in said and SECRET not in said and not LOCK.exists()


def test_a_reference_is_the_way_out(monkeypatch):
    monkeypatch.setenv("K", SECRET)
    for words in (["s", "--token", "${K}"], ["s", "--key=${K}", "Authorization: Bearer ${K}"]):
        target = Target(command=words)
        target.refuse_secrets()
        assert target.expanded() == [word.replace("${K}", SECRET) for word in words]


@pytest.mark.parametrize(
    ("state", "code", "why"),
    [
        ({"tools": [SAVE, SAVE]}, 3, "repeats a tool's name"),
        ({"cursor": "", "endless": True}, 3, "repeats a cursor"),
        ({"endless": True}, 3, "more than 100 pages"),
        ({"tools": [SAVE | {"description": "x" * 70_000}]}, 3, "longer than 64000"),
        ({"tools": [{"name": "bare"}]}, 3, "malformed"),
        ({"tools": [SAVE | {"inputSchema": SCHEMA | {"$ref": "other.json"}}]}, 2, "outside"),
        ({"tools": [SAVE | {"inputSchema": SCHEMA | {"allOf": 1}}]}, 2, "not valid JSON Schema"),
        ({"instructions": SECRET}, 2, "the value of MY_KEY"),
    ],
)
def test_a_bad_list_is_not_pinned(state, code, why, capsys, monkeypatch):
    monkeypatch.setenv("MY_KEY", SECRET)
    assert pin("--env", "MY_KEY", **state) == code
    assert why in capsys.readouterr().err and not LOCK.exists()


def test_a_server_that_cannot_start_is_not_called_unchanged(capsys):
    pin()
    Path("state.json").unlink()
    assert main(["mcp", "diff"]) == 3
    assert "could not be checked" in capsys.readouterr().out


@pytest.mark.parametrize("text", ["", "[]", "[" * 9999, '{"format": 2, "servers": {}}'], ids=len)
def test_a_broken_lock_is_explained(text, capsys):
    LOCK.write_text(text)
    assert main(["mcp", "diff"]) == 2
    assert "not a lock file" in capsys.readouterr().err


@given(st.sets(st.text(max_size=90) | st.text("a._", max_size=3), max_size=8))
def test_public_names_are_valid_and_distinct(tools):
    names = {public_name("x", tool) for tool in tools}
    assert len(names) == len(tools)
    assert all(re.fullmatch(r"x__[A-Za-z0-9_-]{0,61}", name) for name in names)
