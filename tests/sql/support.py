"""Syncing and querying as the commands do, in this process."""

import os
import shutil
from pathlib import Path

from blockcite.agent.loop import AGENT_TOOLS
from blockcite.engines.sql.clickhouse.connection import Connection
from blockcite.engines.sql.clickhouse.dsn import STORE_DSN
from blockcite.ledger.spans import Span
from blockcite.ledger.stores import open_store
from blockcite.ledger.sync import sync
from blockcite.runtime import Role
from blockcite.tools import READ_TOOLS
from blockcite.tools.sql.query_database import transfers_tool
from tests.support.product import within


def state():
    return Path(os.environ["BLOCKCITE_HOME"])


def in_clickhouse(statement):
    """As an operator would run it. `{db}` is the store's database."""
    connection = Connection(os.environ[STORE_DSN])
    sql = statement.format(db=connection.database)
    return connection.rows(sql) if sql.startswith("SELECT") else connection.command(sql)


def forget_the_store():
    if STORE_DSN in os.environ:
        in_clickhouse("DROP DATABASE IF EXISTS {db}")
    for book in ("transfers", "wraps", "coin"):
        shutil.rmtree(state() / book, ignore_errors=True)


def lose_the_rows(book):
    """And leave their segments listed."""
    if STORE_DSN in os.environ:
        which = f"book = '{book}' SETTINGS mutations_sync = 1"
        in_clickhouse(f"ALTER TABLE {{db}}.blockcite_movements DELETE WHERE {which}")
    for file in (state() / book).glob("*/*.parquet"):
        file.unlink()


def make_newer(book, chain_id):
    if STORE_DSN in os.environ:
        in_clickhouse("INSERT INTO {db}.blockcite_format VALUES (2)")
    else:
        (state() / f"{book}/{chain_id}/manifest.json").write_text('{"format": 2, "segments": []}')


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
