"""A real PostgreSQL server, which listens only on a socket in its own folder."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

on_both_back_ends = pytest.mark.usefixtures("back_end")


class Server:
    def __init__(self, programs, folder, durable):
        self._programs, self._folder = programs, folder
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._settings = ["-c", "listen_addresses=", "-c", f"fsync={durable}"]
        self.dsn = f"host={folder} port=5432 user=owner dbname=postgres"
        if self._user:
            shutil.chown(folder, self._user)
        flags = ["--no-sync", "--auth=trust", "--username=owner", "-E", "UTF8", "--locale=C"]
        assert self._run("initdb", *flags).wait() == 0

    def _run(self, program, *args):
        command = [self._programs / program, "-D", f"{self._folder}/data", *args]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, user=self._user, cwd=self._folder, **quiet)

    def start(self):
        self._process = None
        for _ in range(3000):
            # After a kill it refuses to start until the last of the old processes is gone.
            if self._process is None or self._process.poll() is not None:
                self._process = self._run("postgres", "-k", self._folder, *self._settings)
            with suppress(psycopg.OperationalError):
                return psycopg.connect(self.dsn).close()
            time.sleep(0.02)
        raise TimeoutError("PostgreSQL did not start")

    def signal(self, number):
        """To each of its processes."""
        self._process.send_signal(signal.SIGSTOP)  # so that it starts no more of them
        children = subprocess.run(["pgrep", "-P", str(self._process.pid)], capture_output=True)
        for pid in [*map(int, children.stdout.split()), self._process.pid]:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self):
        """As a crash does: nothing is flushed, and no client is told."""
        self.signal(signal.SIGKILL)
        self._process.wait()

    def stop(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def empty(self):
        """The DSN of a state that holds nothing yet."""
        return f"{self.dsn} options=-csearch_path=s{os.urandom(6).hex()}"


@contextmanager
def run_postgres(durable="off"):
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        assert not os.environ.get("CI"), "CI must have PostgreSQL: .ci/run installs it"
        pytest.skip("PostgreSQL's server programs are not installed")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        server = Server(Path(found).resolve().parent, folder, durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def in_state(statement, *values):
    """Run a statement in the database that BLOCKCITE_STATE_DSN names. Gives any rows."""
    with closing(psycopg.connect(os.environ["BLOCKCITE_STATE_DSN"], autocommit=True)) as db:
        rows = db.execute(statement, values or None)
        return rows.fetchall() if rows.description else None
