"""`statement` over a year of 2,628,000 blocks, with no traces, 50 ms added to each request."""

import csv
import json
import os
import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import requests

from benchmarks.harness import ms, serve
from benchmarks.release import IN_PLACE
from benchmarks.year_node import DELAY, HEAD, ME, OPENING, TOKEN, Year, year_node
from tests.support.histories import NATIVE, untraced
from tests.support.indexers import account_indexer, lists_of, without_blocks

ACTIVE, MISSED = 300, 5


@dataclass
class Cost:
    requests: int
    state_reads: int
    seconds: float
    peak: float

    def __str__(self):
        counts = f"{self.state_reads:,} state reads, {self.requests:,} HTTP requests"
        return f"{counts}, {ms(self.seconds)}"


@contextmanager
def fresh_state(settings=""):
    with TemporaryDirectory() as folder, patch.dict(os.environ, BLOCKCITE_HOME=folder):
        Path(folder, "blockcite.toml").write_text(settings)
        yield Path(folder)


def as_told(line):
    unit = 10 ** (18 if line["token"] == NATIVE else 6)
    place = int(line["block"]), int(datetime.fromisoformat(line["time"]).timestamp())
    names = (line[name].lower() or None for name in ("tx_hash", "token", "counterparty", "kind"))
    return *place, *names, Fraction(line["amount"]) * unit


def as_it_was(row):
    other = row.recipient if row.sender == ME else row.sender
    return row.block, row.time, row.tx_hash, row.asset, other, row.kind, row.change_for(ME)


def check(year, report, ledger):
    """The ledger has the true movements and no other, and its grades are the best there are."""
    told, true = Counter(map(as_told, ledger)), Counter(map(as_it_was, untraced(year.rows, ME)))
    missing, extra = list(true - told), list(told - true)
    assert told == true, f"{len(missing)} missing, as {missing[:2]}; {len(extra)} more, {extra[:2]}"
    grades = {(line["token"].lower(), line["grade"]) for line in ledger}
    assert grades == {(NATIVE, "complete"), (TOKEN, "reconciled")}, grades
    closing = [line["balance"] for line in ledger if line["token"] == NATIVE][-1]
    assert Fraction(closing) * 10**18 == year.balance(NATIVE, HEAD)
    count = next(line["value"] for line in report["evidence"] if line["name"] == "count")
    assert report["complete"] and int(count) == len(ledger), report["unknown"]


def cost_of(year, url, folder):
    """Of the whole process, whose answer must be right."""
    report, ledger = folder / "report.json", folder / "ledger.csv"
    words = ["statement", ME, "--since", OPENING, "--rpc", url, "--out", report, "--csv", ledger]
    done = IN_PLACE.blockcite(*words, home=os.environ["BLOCKCITE_HOME"])
    with ledger.open(encoding="utf-8-sig", newline="") as file:
        check(year, json.loads(report.read_text(encoding="utf-8")), list(csv.DictReader(file)))
    counts = Counter(requests.get(url, timeout=5).json())
    return Cost(counts["requests"], counts["state_reads"], done.seconds, done.peak)


def with_an_indexer(year, url):
    lists = lists_of(year.mined, ME)
    listed = sorted({int(row["blockNumber"]) for rows in lists.values() for row in rows})
    lists = without_blocks(lists, random.Random(1).sample(listed, MISSED))
    with (
        account_indexer(ME, lists, seconds=DELAY) as indexer,
        fresh_state(f'[chains.local]\nindexer = {{ url = "{indexer.url}" }}\n') as folder,
    ):
        cost = cost_of(year, url, folder)
    assert indexer.requests, "the indexer was not asked"
    cost.requests += len(indexer.requests)
    return cost


def run():
    year = Year(ACTIVE)
    with serve(year_node(year)) as url:
        with fresh_state() as folder:
            alone = cost_of(year, url, folder)
            yield (
                f"{ACTIVE} active blocks, no hints: {alone} (at most 6,000 and 150)",
                alone.state_reads <= 6000 and alone.requests <= 150,
            )
            yield f"again, from the store: {cost_of(year, url, folder)}", None
        hinted = with_an_indexer(year, url)
    yield f"an indexer that misses {MISSED}: {hinted} (at most 50 requests)", hinted.requests <= 50
    year = Year(10 * ACTIVE)
    with serve(year_node(year)) as url, fresh_state() as folder:
        busy = cost_of(year, url, folder)
    yield f"{10 * ACTIVE:,} active blocks, no hints: {busy}", None
    growth = [getattr(busy, x) / getattr(alone, x) for x in ("state_reads", "requests", "seconds")]
    yield (
        "{:.1f}x the reads, {:.1f}x the requests, {:.1f}x the time (linear is 10x)".format(*growth),
        max(growth) < 11,
    )
    yield f"peak memory {busy.peak:.0f} MB (under 300)", busy.peak < 300
