"""The implementations that the built-in arms choose from."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from blockcite.evm.reader import Pin
from blockcite.lab.coarse import look_up
from blockcite.ledger.parquet_store import ParquetStore
from blockcite.ledger.spans import Span
from blockcite.ledger.sync import sync
from blockcite.local.chain import LocalChain
from blockcite.local.demo_addresses import DEMO_CHAIN
from blockcite.runtime import Tool
from blockcite.tools import READ_TOOLS
from blockcite.tools.sql.query_database import tool_over


def our_tools(home: Path) -> tuple[dict[str, Tool], list[str]]:
    """All of them, and the names of those that the product has. The demo chain needs no rates."""
    every = (*READ_TOOLS, look_up, tool_over(partial(ParquetStore, home)))
    return {t.name: replace(t, rate=None) for t in every}, [t.name for t in READ_TOOLS]


async def store_transfers(chain: LocalChain, home: Path) -> None:
    """Those of the listed tokens, for an arm that has SQL. Each query is cut off at its own pin."""
    pin = Pin(DEMO_CHAIN, chain, await chain.block(None))
    for token in DEMO_CHAIN.tokens.values():
        span = Span(address=None, token=token, from_block=0, to_block=pin.block.number)
        await sync(ParquetStore(home, DEMO_CHAIN.id), pin, span, lambda message: None)
