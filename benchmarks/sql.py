"""A grouped sum over 1,000,000 stored transfers, through `query_database`."""

import asyncio
import random
from collections import Counter
from statistics import median

from benchmarks.harness import ms, timed
from blockcite.ledger.movement import Movement
from blockcite.ledger.rows import csv_of
from blockcite.ledger.spans import Span
from blockcite.ledger.stores import open_store
from blockcite.ledger.upkeep import SEGMENT_ROWS
from blockcite.local.demo_addresses import CHAIN_ID, DGOLD
from blockcite.session.session import Session
from blockcite.session.settings import Settings, state_folder
from blockcite.tools.sql.query_database import transfers_tool

TRANSFERS = 1_000_000
HOLDERS = 10_000
SQL = f"""
    SELECT recipient, sum(raw_amount) FROM transfers WHERE token = '{DGOLD}'
    GROUP BY recipient ORDER BY 2 DESC LIMIT 10
"""


def session():
    return Session(Settings(chain="demo", desk={"sql"}), [transfers_tool(state_folder())])


async def stock():
    """Made-up transfers, stored as a sync stores them. Gives what each recipient got."""
    dice, received = random.Random(1), Counter()
    holders = [f"0x{dice.randbytes(20).hex()}" for _ in range(HOLDERS)]
    store = open_store(state_folder(), CHAIN_ID)
    async with session() as opened, store.writing(print):
        reader = await opened.task("benchmark").reader(CHAIN_ID)
        for number in range(TRANSFERS // SEGMENT_ROWS):
            block, rows = await reader.header(number), []
            for index in range(SEGMENT_ROWS):
                amount = dice.getrandbits(256 if index % 100 == 0 else 80)
                sender, recipient = dice.choices(holders, k=2)
                tx_hash = f"0x{dice.randbytes(32).hex()}"
                rows.append(Movement(number, index, tx_hash, DGOLD, sender, recipient, amount))
                received[recipient] += amount
            span = Span(address=None, token=DGOLD, from_block=number, to_block=number)
            store.append(span, block.hash, csv_of(rows, {number: block.timestamp}), block)
    return received


async def ask():
    async with session() as opened:
        result = await opened.gate.call(opened.task("benchmark"), "query_database", {"sql": SQL})
    return [(recipient.lower(), int(total)) for recipient, total in result.data["rows"]]


def run():
    expected = asyncio.run(stock()).most_common(10)
    times, answers = zip(*(timed(lambda: asyncio.run(ask())) for _ in range(8)), strict=True)
    assert all(answer == expected for answer in answers), "the sums differ from Python's"
    warm = median(times[1:])
    yield f"{ms(warm)} into {HOLDERS:,} groups (target: under 1 s)", warm < 1
    yield f"{ms(times[0])} for a process's first query, which starts the worker", None
