"""The product as tests drive it: in one process, or as the real command."""

import asyncio
import os
import subprocess
import sys
from dataclasses import replace

from blockcite.session.session import Session
from blockcite.session.settings import Settings
from blockcite.tools import READ_TOOLS

LOCAL = 31337


def within(work, tools=READ_TOOLS, **settings):
    """Run `await work(session)`, with back-offs too short to slow a test."""

    async def main():
        async with Session(Settings(**settings), tools) as session:
            session.limits = replace(session.limits, first_backoff=0.002)
            return await work(session)

    return asyncio.run(main())


def call(tool, arguments, **settings):
    """One call in a task of its own, as `blockcite call` makes it."""

    async def work(session):
        task = session.task("test", speaks_for_person=True)
        return await session.gate.call(task, tool, arguments)

    return within(work, **settings)


def blockcite(*args, **environment):
    command = [sys.executable, "-m", "blockcite", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
