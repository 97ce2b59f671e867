"""Save a team's tables, for later versions to open: python -m scripts.keep_shared_state FOLDER

Run it into a new folder under tests/released whenever one of those tables gets a new version.
"""

import asyncio
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from blockcite.local.demo_addresses import BOB
from tests.mcp import replica
from tests.mcp.serve_support import answer, ask, balance
from tests.support.postgres import run_postgres
from tests.support.replicas import client_of, run_replicas, token_settings

SETTINGS = """
[roles.default]
tools = ["get_native_balance", "notes", "calculate", "create_todo"]
"""


async def fill(server):
    """Gives the cursor of a result that is read only in part."""
    todo = "create_todo", {"task_title": "Check the pool", "priority": "high"}
    async with client_of([server], "secret-ada") as client:
        await ask(client, balance())
        await ask(client, answer("It holds {f1}."))
        await ask(client, balance(BOB))
        await ask(client, ("calculate", {"expression": "f1 / f2"}))
        pending = await ask(client, todo)
        request = pending["error"]["message"].split()[-3]
        approve = [sys.executable, "-m", "blockcite", "approvals", "approve", request]
        await asyncio.to_thread(subprocess.run, approve, check=True)
        assert not (await ask(client, todo))["error"]
        long = await ask(client, ("notes", {"count": 1500}))
        return long["cut"]["next_cursor"]


if __name__ == "__main__":
    kept = Path(sys.argv[1])
    kept.mkdir()
    with TemporaryDirectory() as folder, run_postgres() as database:
        os.environ |= {"BLOCKCITE_STATE_DSN": database.dsn, "LOGNAME": "analyst"}
        Path(folder, "blockcite.toml").write_text(SETTINGS + token_settings("ada"))
        with run_replicas(1, folder, ["--chain", "demo"], command=[replica.__file__]) as (server,):
            (kept / "cursor").write_text(asyncio.run(fill(server)))
        dump = ["pg_dump", "--inserts", "--no-owner", "--schema=blockcite", database.dsn]
        lines = subprocess.check_output(dump, text=True).splitlines()
    statements = (line for line in lines if line and not line.startswith(("--", "\\")))
    (kept / "state.sql").write_text("\n".join(statements) + "\n")
