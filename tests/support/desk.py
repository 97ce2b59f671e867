"""The product as tests drive it: in one process, or as the real command."""

import asyncio
import os
import subprocess
import sys
from dataclasses import replace

from blockcite.settings import Settings
from blockcite.tools import READ_TOOLS
from blockcite.workspace import Workspace

LOCAL = 31337


def within(work, tools=READ_TOOLS, **settings):
    """Run `await work(workspace)`, with back-offs too short to slow a test."""

    async def main():
        async with Workspace(Settings(**settings), tools) as workspace:
            workspace.limits = replace(workspace.limits, first_backoff=0.002)
            return await work(workspace)

    return asyncio.run(main())


def call(tool, arguments, **settings):
    """One call in a task of its own, as `blockcite call` makes it."""

    async def work(workspace):
        task = workspace.task("test", speaks_for_person=True)
        return await workspace.gate.call(task, tool, arguments)

    return within(work, **settings)


def blockcite(*args, **environment):
    command = [sys.executable, "-m", "blockcite", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
