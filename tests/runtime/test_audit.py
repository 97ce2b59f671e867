import hashlib
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from blockcite.runtime.audit import AuditLog

WRITER = """
import asyncio, pathlib, sys
from blockcite.runtime.audit import AuditLog

async def main():
    print(flush=True)
    sys.stdin.read()
    log = AuditLog(pathlib.Path(sys.argv[1]))
    for _ in range(50):
        await asyncio.gather(*(log.append({"agent": sys.argv[2]}) for _ in range(3)))

asyncio.run(main())
"""


def test_processes_that_race_for_a_new_log_leave_one_unbroken_chain(home):
    path, pipes = home / "audit.db", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path, n], **pipes) for n in "abc"]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0, 0]

    previous = "0" * 64
    with closing(sqlite3.connect(path)) as db:
        for seq, (body, digest) in enumerate(db.execute("SELECT body, hash FROM records"), 1):
            previous = hashlib.sha256(f"{previous}:{seq}:{body}".encode()).hexdigest()
            assert digest == previous
    with closing(AuditLog(path)) as log:
        assert log.head() == (450, previous)
        assert sorted(record["agent"] for record in log.records()) == sorted("abc" * 150)


def test_a_log_from_a_newer_release_is_refused(home):
    with closing(sqlite3.connect(home / "audit.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(sqlite3.DatabaseError, match="newer blockcite"):
        AuditLog(home / "audit.db")
