"""Syncing and querying as the commands do, in this process."""

import os
from pathlib import Path

from blockcite.agent.loop import AGENT_TOOLS
from blockcite.ledger.spans import Span
from blockcite.ledger.stores import open_store
from blockcite.ledger.sync import sync
from blockcite.runtime import Role
from blockcite.tools import READ_TOOLS
from blockcite.tools.sql.query_database import transfers_tool
from tests.support.product import within


def state():
    return Path(os.environ["BLOCKCITE_HOME"])


def desk(work, **settings):
    where = {} if "rpc" in settings else {"chain": "demo"}
    tools = [*READ_TOOLS, *AGENT_TOOLS, transfers_tool(state())]
    return within(work, tools, desk={"sql"}, **where | settings)


def pinned(use, block=None, **settings):
    async def work(session):
        task = session.task("sync", block)
        return await use(task.pins[(await session.pin_main_chain(task)).id])

    return desk(work, **settings)


def synced(address=None, token=None, first=0, block=None, progress=print, **settings):
    """Transfers alone, as in a store that has no wraps or coin yet."""

    async def work(pin):
        span = Span(address=address, token=token, from_block=first, to_block=pin.block.number)
        return await sync(open_store(state(), pin.chain.id), pin, span, progress)

    return pinned(work, block, **settings)


def query(sql, block=None, role=None, **settings):
    async def work(session):
        task = session.task("sql", block, role=role or Role())
        await session.pin_main_chain(task)
        return await session.gate.call(task, "query_database", {"sql": sql})

    return desk(work, **settings)


def rows(sql, **options):
    result = query(sql, **options)
    assert result.error is None, result.error.message
    return result.data["rows"]
