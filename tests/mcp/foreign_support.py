"""Sets up the stand-in server in the test's working folder, and calls it through a gate."""

import asyncio
import json
import sys
from argparse import Namespace
from pathlib import Path

from blockcite.cli._flags import open_session
from blockcite.cli.main import main
from blockcite.runtime.approvals import Decision

COMMAND = [sys.executable, "-S", str(Path(__file__).with_name("foreign_server.py"))]
LOCK = Path("blockcite.lock.json")
SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
ECHO = {
    "name": "echo",
    "title": "Echo",
    "description": "Says it back.",
    "inputSchema": SCHEMA,
    "outputSchema": {"type": "object"},
    "annotations": {"readOnlyHint": True, "title": "Echo"},
    "_meta": {"level": 1},
}
SAVE = {"name": "save", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}


def serve_state(file="state.json", **changes):
    draft = Path("draft.json")
    draft.write_text(json.dumps({"instructions": "Be kind.", "tools": [SAVE, ECHO]} | changes))
    draft.replace(file)


def pin(*flags, settings='read_only = ["echo"]', **state):
    serve_state(**state)
    Path("blockcite.toml").write_text(f"[servers.x]\n{settings}\n")
    return main(["mcp", "pin", "x", "--yes", *flags, "--", *COMMAND])


def logged(line):
    return Path("server.log").read_text().splitlines().count(line)


async def approve(request):
    return Decision(True, "tester")


def session(work, approver=approve, **flags):
    """Runs `work(call)`, where `call(tool, text)` gives a result."""

    async def run():
        async with open_session(Namespace(**{"servers": ["x"]} | flags)) as workspace:
            task = workspace.task("test", approver=approver)

            def call(tool, text="hi"):
                arguments = {"text": text} if isinstance(text, str) else text
                return workspace.gate.call(task, f"x__{tool}", arguments)

            return await work(call)

    return asyncio.run(run())


def outcome(result):
    return result.status.value, result.error and result.error.code
