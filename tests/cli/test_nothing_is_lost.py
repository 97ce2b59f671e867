"""Full disks, read-only folders, lost files, and outputs that name an input."""

import errno
import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from blockcite.cli.main import main
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID
from blockcite.runtime.writing import write_whole
from tests.support.forked import blockcite
from tests.support.measured import measured

PROFILE = "profile", ALICE, "--chain", "demo"
SYNC = "sync", "--from-block", 0, "--chain", "demo", "--address"
COUNT = "sql", "SELECT count(*) FROM transfers", "--chain", "demo"
MODEL = "--model", "openai:m", "--base-url", "http://127.0.0.1:9"
RELEASED = Path(__file__).parents[1] / "released/0.1.0"


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_a_write_that_fails_leaves_the_old_file_and_no_other():
    def pieces():
        yield "half"
        raise KeyboardInterrupt

    Path("r.json").write_text("good")
    with pytest.raises(KeyboardInterrupt):
        write_whole(Path("r.json"), pieces())
    assert files() == {Path("r.json"): b"good"}


def test_a_write_keeps_links_permissions_and_pipes():
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    write_whole(Path("link"), "new")
    assert Path("link").is_symlink() and Path("real").read_text() == "new"
    assert stat.S_IMODE(Path("real").stat().st_mode) == 0o600
    assert blockcite(*PROFILE, "--out", "/dev/stdout").stdout.startswith('{\n  "format": 2')


@pytest.mark.parametrize("old", ["short", "long" * 100_000], ids=len)
def test_a_file_in_a_read_only_folder_is_still_written(old):
    Path("shared").mkdir()
    (path := Path("shared/r.json")).write_text(old)
    Path("shared").chmod(0o500)
    assert measured(*PROFILE, "--out", path).returncode == 0
    assert json.loads(path.read_text())["evidence"]


def test_a_file_that_cannot_be_renamed_over_outlasts_a_full_disk(monkeypatch):
    def mounted(draft, path):
        raise OSError(errno.EBUSY, "busy")

    def fills_up(source, target):
        target.write(source.read(3))
        raise OSError(errno.ENOSPC, "full")

    Path("r.json").write_text("good")
    monkeypatch.setattr(Path, "replace", mounted)
    write_whole(Path("r.json"), "better")
    monkeypatch.setattr(shutil, "copyfileobj", fills_up)
    with pytest.raises(OSError, match="full"):
        write_whole(Path("r.json"), "the best of all")
    assert files() == {Path("r.json"): b"better"}


@pytest.mark.parametrize("flag", ["--out", "--csv"])
def test_a_full_disk_keeps_the_good_report_and_prints_the_new_one(flag, monkeypatch, capsys):
    def no_room(descriptor):
        raise OSError(errno.ENOSPC, "full")

    Path("old").write_text("good")
    monkeypatch.setattr(os, "fsync", no_room)
    assert main([*PROFILE, flag, "old", "--json"]) == 2
    out, err = capsys.readouterr()
    assert files() == {Path("old"): b"good"} and json.loads(out)["evidence"]
    assert err.endswith("old: No space left on device\n") and "Saved" not in err


@pytest.mark.parametrize(
    "command",
    [
        ("report", RELEASED / "report-proven.json", "--format", "html", "--out", "old"),
        ("lab", "show", RELEASED / "lab-run.jsonl", "--html", "old"),
    ],
    ids=["report", "lab"],
)
def test_a_full_disk_keeps_what_was_there(command):
    Path("old").write_text("good")
    done = measured(*command, most_bytes=1000)
    assert (done.returncode, files()) == (2, {Path("old"): b"good"})
    assert "old: File too large" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        (*PROFILE, "--from", "list.txt", "--out", "list.txt"),
        (*PROFILE, "--from", "list.txt", "--csv", "link"),
        (*PROFILE, "--from", "list.txt", "--out", "hard"),
        (*PROFILE, "--out", "new", "--csv", "./new"),
        (*PROFILE, "--out", "blockcite.toml"),
        (*PROFILE, "--csv", "labels.csv"),
        (*PROFILE, "--out", "blockcite-home/audit.db"),
        (*PROFILE, "--out", "blockcite-home/todos.db"),
        (*PROFILE, "--out", "blockcite-home/lab/run.jsonl"),
        ("ask", "hi", *MODEL, "--out", "note.md"),
        ("lab", "show", "run.jsonl", "--html", "labels.csv"),
        (*PROFILE, "--csv", "nowhere/new.csv"),
        (*PROFILE, "--out", "locked"),
        (*COUNT, "--csv", "labels.csv"),
        ("ask", "hi", *MODEL, "--continue", "r.json", "--out", "r.json"),
        ("ask", "hi", *MODEL, "--tools", "own.py:TOOLS", "--out", "own.py"),
        ("report", "r.json", "--format", "html", "--out", "r.json"),
        ("lab", "show", "run.jsonl", "--html", "run.jsonl"),
        ("lab", "run", *MODEL, "--questions", "q.toml", "--html", "q.toml"),
        ("lab", "run", *MODEL, "--out", "new", "--html", "new"),
    ],
    ids=lambda command: " ".join(map(str, (command[0], *command[-2:]))),
)
def test_no_output_replaces_an_input_or_another_output(command, home):
    Path("blockcite.toml").write_text('labels = "labels.csv"\nroles.default.folders = ["."]')
    (home / "lab").mkdir()
    for name in ("list.txt", "labels.csv"):
        Path(name).write_text(f"{ALICE},Alice")
    for name in ("own.py", "q.toml", "note.md", home / "audit.db", home / "lab/run.jsonl"):
        Path(name).touch()
    Path("locked").touch(0o400)
    Path("link").symlink_to("list.txt")
    Path("hard").hardlink_to("list.txt")
    shutil.copy(RELEASED / "report-proven.json", "r.json")
    shutil.copy(RELEASED / "lab-run.jsonl", "run.jsonl")
    before, done = files(), measured(*command)
    assert (done.returncode, done.stdout, files()) == (2, "", before)
    assert Path(command[-1]).name in done.stderr.splitlines()[-1]
    assert (home / "audit.db").stat().st_size == 0  # it was refused before any work


@pytest.mark.parametrize("most_bytes", [0, 40_000, 100_000])
def test_the_demo_names_a_full_disk(most_bytes):
    done = measured("demo", most_bytes=most_bytes)
    assert done.returncode == 3 and "state folder" in done.stderr


def stored(home):
    return home / "transfers" / str(CHAIN_ID)


def count():
    return json.loads(blockcite(*COUNT).stdout)


@pytest.mark.parametrize("most_bytes", [1000, 2200], ids=["rows", "parquet"])
def test_a_sync_on_a_full_disk_leaves_nothing_behind(home, most_bytes):
    done = measured(*SYNC, ALICE, most_bytes=most_bytes)
    assert done.returncode == 2 and "too large" in done.stderr
    assert {path.name for path in stored(home).iterdir()} <= {"lock"}
    (stored(home) / "rows.tmp").write_text("of a sync that was killed")
    assert "9 new transfers" in blockcite(*SYNC, ALICE).stdout
    assert not list(stored(home).glob("*.tmp"))


@pytest.mark.parametrize(
    "lose",
    [Path.unlink, lambda p: os.truncate(p, 100), lambda p: p.write_bytes(bytes(900) + b"PAR1")],
    ids=["deleted", "cut", "zeroed"],
)
@pytest.mark.parametrize("next_sync", [ALICE, BOB])
def test_any_sync_mends_a_lost_file(home, lose, next_sync):
    blockcite(*SYNC, ALICE)
    (file,) = stored(home).glob("*.parquet")
    blockcite(*SYNC, BOB)
    whole = count()["data"]["rows"]
    lose(file)
    assert "blockcite sync" in count()["error"]["next"]
    done = blockcite(*SYNC, next_sync)
    assert "9 new transfers" in done.stdout and f"{ALICE} is missing or damaged" in done.stderr
    assert count()["data"]["rows"] == whole


def read_only(folder):
    for path in (*folder.glob("*.db*"), folder):
        path.chmod(path.stat().st_mode & ~0o222)


@pytest.mark.parametrize("copied", [(), ("-wal",), ("-wal", "-shm")], ids=str)
def test_a_read_only_state_folder_can_be_read(home, monkeypatch, copied):
    """A copy that was taken while a server ran has its newest records in a file beside the log."""
    blockcite("call", "calculate", '{"expression": "1"}')
    with closing(sqlite3.connect(home / "audit.db")) as server:
        if copied:
            server.execute("SELECT * FROM records").fetchall()
        blockcite(*PROFILE, "--prove", "--out", "r.json")
        records = blockcite("audit", "export").stdout
        (copy := Path("copy")).mkdir()
        for suffix in ("", *copied):
            shutil.copy(home / f"audit.db{suffix}", copy)
    monkeypatch.setenv("BLOCKCITE_HOME", str(copy))
    read_only(copy)
    assert measured("audit", "export").stdout == records
    verdict = measured("audit", "verify", "--head", "r.json").stdout
    assert verdict.startswith(f"Verified: {records.count(chr(10))} records")
    done = measured("verify", "r.json", "--offline")
    assert done.returncode == 0 and "not in the audit log" in done.stderr
    for command in ("audit show", "tools list", "tools stats", "todo", "approvals list"):
        assert measured(*command.split()).returncode == 0, command
    assert measured(*PROFILE).returncode == 3  # what reads a chain is recorded, or not done


def test_a_mistyped_state_folder_verifies_nothing_and_is_not_made():
    def audit(*words):
        return blockcite("audit", *words, BLOCKCITE_HOME="mistyped")

    done = audit("verify")
    assert done.returncode == 3 and done.stdout.startswith("Nothing to verify: mistyped")
    assert (audit("verify", "--head", "a" * 64).returncode, audit("export").returncode) == (1, 3)
    for command in ("audit show", "todo", "approvals list", "tools stats"):
        assert "no state folder" in blockcite(*command.split(), BLOCKCITE_HOME="mistyped").stderr
    assert not Path("mistyped").exists()
    Path("empty.jsonl").touch()
    assert audit("verify", "empty.jsonl").returncode == 3
