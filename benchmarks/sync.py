"""`sync` of 2,000,000 transfers against the release, and what ClickHouse needs for a transfer."""

import asyncio
import json
import os
import random
import time
from collections import Counter
from itertools import accumulate
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.busy_node import ME, TOKEN, busy_node
from benchmarks.harness import ms, serve, timed
from benchmarks.release import RELEASE, version
from blockcite.engines.sql.clickhouse.dsn import STORE_DSN
from blockcite.engines.sql.clickhouse.embedded import ENGINE
from blockcite.ledger.clickhouse_tables import MOVEMENTS
from blockcite.ledger.movement import Movement
from blockcite.ledger.rows import csv_of
from blockcite.ledger.spans import Span
from blockcite.ledger.stores import open_store
from blockcite.ledger.upkeep import SEGMENT_ROWS
from blockcite.session.session import Session
from blockcite.session.settings import Settings, state_folder
from blockcite.tools.sql.query_database import transfers_tool
from tests.support.product import LOCAL

TRANSFERS = 2_000_000
ROUNDS = 3
TOKENS, PER_BLOCK = 10_000, 200
TOTALS = "SELECT count(*), sum(raw_amount), count(DISTINCT sender), max(block_time) FROM transfers"


def synced(code, url, dsn=""):
    """The run of the command, and totals over what it stored."""
    with TemporaryDirectory() as home:
        with patch.dict(os.environ, {STORE_DSN: dsn.format(home=home)}):
            flags = ["--address", ME, "--token", TOKEN, "--from-block", 0, "--rpc", url]
            done = code.blockcite("sync", *flags, home=home)
            totals = code.blockcite("sql", TOTALS, "--rpc", url, home=home)
        return done, json.loads(totals.stdout)["data"]["rows"][0]


def against_the_release(url):
    with version(RELEASE) as then, version() as now:
        rivals = [(then, url), (now, url), (now, url, "chdb://{home}/clickhouse")]
        rounds = [[synced(*rival) for rival in rivals] for _ in range(ROUNDS)]
    totals = [found for each in rounds for _, found in each]
    assert totals[0][0] == TRANSFERS and all(each == totals[0] for each in totals), totals
    runs = [[done for done, _ in rival] for rival in zip(*rounds, strict=True)]
    old, new, there = (median(done.cpu for done in each) for each in runs)
    peaks = [max(done.peak for done in each) for each in runs]
    yield f"{new:.1f} s of CPU, the release {old:.1f} s: {old / new:.1f}x (3x)", old / new >= 3
    yield f"peak memory {peaks[1]:.0f} MB, the release {peaks[0]:.0f} MB", None
    yield f"into embedded ClickHouse: {there:.1f} s of CPU, {peaks[2]:.0f} MB", None


def random_transfers(dice, tokens, first):
    """The worst case for compression: no hash and no party comes twice. Few tokens are common."""
    weights = list(accumulate(1 / rank for rank in range(1, len(tokens) + 1)))
    for index, token in enumerate(dice.choices(tokens, cum_weights=weights, k=SEGMENT_ROWS)):
        tx_hash, sender, recipient = (f"0x{dice.randbytes(n).hex()}" for n in (32, 20, 20))
        block, position = divmod(first + index, PER_BLOCK)
        amount = dice.getrandbits(dice.randrange(20, 90))
        yield Movement(block, position, tx_hash, token, sender, recipient, amount)


def session(url):
    return Session(Settings(rpc=url, desk={"sql"}), [transfers_tool(state_folder())])


async def stock(url, store):
    """The CPU seconds that storing took, each token's total, and one of the transfers."""
    dice, totals, seconds = random.Random(1), Counter(), 0
    tokens = [f"0x{dice.randbytes(20).hex()}" for _ in range(TOKENS)]
    async with session(url) as opened, store.writing(print):
        reader = await opened.task("benchmark").reader(LOCAL)
        for first in range(0, TRANSFERS, SEGMENT_ROWS):
            rows = list(random_transfers(dice, tokens, first))
            for row in rows:
                totals[row.token] += row.amount
            span = Span(address=None, token=None, from_block=rows[0].block, to_block=rows[-1].block)
            end = await reader.header(span.to_block)
            csv = csv_of(rows, {row.block: 12 * row.block for row in rows})
            start = time.process_time()
            store.append(span, end.hash, csv, reader.block)
            seconds += time.process_time() - start
    return seconds, totals, rows[0]


async def ask(url, sql):
    async with session(url) as opened:
        result = await opened.gate.call(opened.task("benchmark"), "query_database", {"sql": sql})
    return [[str(cell).lower() for cell in row] for row in result.data["rows"]]


def in_clickhouse(url):
    store = open_store(state_folder(), LOCAL)
    seconds, totals, one = asyncio.run(stock(url, store))
    store.connection.command(f"OPTIMIZE TABLE {MOVEMENTS} FINAL")
    parts = f"system.parts WHERE active AND table = '{MOVEMENTS}'"
    ((size,),) = store.connection.rows(f"SELECT sum(bytes_on_disk) FROM {parts}")
    rate = f"{TRANSFERS / seconds:,.0f} stored for each second of CPU"
    yield f"random transfers in ClickHouse: {size / TRANSFERS:.0f} bytes each, {rate}", None
    top = [[token, str(total)] for token, total in totals.most_common(10)]
    for name, sql, expected in (
        (
            "a sum for each token",
            "token, sum(raw_amount) {} GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
            top,
        ),
        ("one sender's", f"tx_hash {{}} WHERE sender = '{one.sender}'", [[one.tx_hash]]),
    ):
        whole = f"SELECT {sql.format('FROM transfers')}"
        runs = [timed(lambda whole=whole: asyncio.run(ask(url, whole))) for _ in range(5)]
        assert all(answer == expected for _, answer in runs), "the rows differ from Python's"
        yield f"{name}: {ms(median(seconds for seconds, _ in runs))}", None


def run():
    with serve(busy_node(TRANSFERS)) as url:
        yield from against_the_release(url)
        with patch.dict(os.environ, {STORE_DSN: f"chdb://{state_folder()}/clickhouse"}):
            yield from in_clickhouse(url)
    ENGINE.close()
