"""The same awkward movements in both stores, and a guarded query run on either."""

import asyncio
import random

from blockcite.engines.sql.guard import guard
from blockcite.evm.values import Address, Block
from blockcite.ledger.clickhouse_store import ClickHouseStore
from blockcite.ledger.movement import Kind, Movement, Seen
from blockcite.ledger.parquet_store import ParquetStore
from blockcite.ledger.querying import database
from blockcite.ledger.rows import csv_of
from blockcite.ledger.selection import Selection
from blockcite.ledger.spans import Span
from blockcite.ledger.store import Book
from blockcite.ledger.views import VIEWS, Shelf
from blockcite.local.demo_addresses import DEMO_CHAIN, DGOLD, DUSD
from blockcite.runtime import Role

ANN, BEN, CAT, ODD = (Address.of(bytes([n]) * 20) for n in (0xA1, 0xB2, 0xC3, 0xD4))
MOST = 2**256 - 1
AMOUNTS = [0, 1, 5, 10**18, 2**128, 2**192 - 1, 2**192, 2**255, MOST, MOST]
BLOCKS = 40
TIMES = {n: 1_703_980_799 + n * 259_201 + n % 3 * 40_000 for n in range(BLOCKS)}
"""From the end of 2023, over a leap day and a change of the clocks."""


def movements():
    dice, moved = random.Random(1), {Book.TRANSFERS: [], Book.COIN: []}
    for block in range(BLOCKS):
        tx = f"0x{dice.randbytes(32).hex()}"
        for index in range(dice.randrange(4)):
            parties = dice.sample([ANN, dice.choice([ANN, BEN, CAT])], 2)
            token, amount = dice.choice([DUSD, DGOLD, ODD]), dice.choice(AMOUNTS)
            moved[Book.TRANSFERS].append(Movement(block, index, tx, token, *parties, amount))
        if block % 4 == 0:
            moved[Book.COIN].append(Movement(block, 0, tx, None, ANN, None, 21_000, Kind.FEE))
        if block % 7 == 0:
            unseen = Kind.TRANSFER, Seen.IN_BALANCE
            moved[Book.COIN].append(Movement(block, 1, None, None, None, ANN, MOST, *unseen))
    return moved


class BothStores:
    def __init__(self, folder, dsn):
        span = Span(address=ANN, token=None, from_block=0, to_block=BLOCKS - 1)
        read, decimals = Selection([span], coin=[span]), {DUSD: 6, DGOLD: 18, ODD: None}
        self.duckdb, self.clickhouse = (
            database(DEMO_CHAIN, asyncio.run(_filled(kind, place, span)), read, decimals)
            for kind, place in ((ParquetStore, folder), (ClickHouseStore, dsn))
        )


async def _filled(kind, place, span):
    shelves, pin = {}, Block(BLOCKS, "0x01", 0)
    for book in Book:
        store = kind(place, DEMO_CHAIN.id, book)
        async with store.writing(print):
            store.append(span, pin.hash, csv_of(movements().get(book, []), TIMES), pin)
        shelves[book] = Shelf(store, store.segments())
    return shelves


def answer(db, sql, role=None):
    query = guard(sql, "duckdb", VIEWS, role or Role(), fold_hex=True)
    return db.run(query.sql(now="2024-04-15T12:00:00Z"), len(query.columns))
