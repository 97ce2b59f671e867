"""Statements and traces as a user makes them, each verified before a test looks at it."""

import csv
import io
import itertools
from contextlib import contextmanager
from dataclasses import dataclass

from eth_utils import keccak, to_checksum_address

from blockcite.report.render.ledger_csv import ledger_csv
from blockcite.report.schema import Report
from blockcite.session import jobs, money
from tests.support.makers.base import ETHER, fund
from tests.support.product import within

_NEW = itertools.count()


def newcomer(node, wei=0):
    """An address with no history, in whose name the node sends. Such a block has no proof."""
    address = to_checksum_address(keccak(text=f"newcomer {next(_NEW)}")[:20])
    node.rpc("anvil_impersonateAccount", address)
    if wei:
        fund(node, address, wei)
    return address


def pay(node, sender, to, wei=ETHER, **fields):
    return node.transact(
        **{"from": sender, "to": to, "value": hex(wei), "gas": hex(90_000)} | fields
    )


def fee_of(receipt):
    return int(receipt["gasUsed"], 16) * int(receipt["effectiveGasPrice"], 16)


def block_of(receipt):
    return int(receipt["blockNumber"], 16)


@contextmanager
def one_block(node):
    """Yields a function that sends a transaction without waiting for it."""
    node.rpc("evm_setAutomine", False)
    yield lambda **fields: node.rpc("eth_sendTransaction", {"gas": hex(500_000)} | fields)
    node.rpc("evm_mine")
    node.rpc("evm_setAutomine", True)


@dataclass
class Made:
    pages: list
    report: Report
    progress: list

    @property
    def data(self):
        return self.pages[0]

    @property
    def rows(self):
        return [row for page in self.pages for row in page["movements"]]

    @property
    def said(self):
        return self.report.conclusion

    @property
    def unknown(self):
        return " ".join(self.report.unknown)

    def asset(self, asset="native"):
        """Its amounts as integers."""
        (row,) = (row for row in self.data["assets"] if row["asset"] == asset)
        return {k: int(v["raw_amount"]) if isinstance(v, dict) else v for k, v in row.items()}

    def moves(self, asset="native"):
        return [
            (r["kind"], r["sender"], r["recipient"], raw(r))
            for r in self.rows
            if r["asset"] == asset
        ]

    @property
    def edges(self):
        return [(e["hop"], e["sender"], e["recipient"], e["asset"]) for e in self.data["edges"]]

    @property
    def ends(self):
        return {(end["address"], end["reason"]) for end in self.data["ends"]}

    def csv(self, labels=None):
        return list(csv.DictReader(io.StringIO(ledger_csv(self.report, labels or {}))))


def raw(row):
    return int(row["amount"]["raw_amount"])


def made(job, url, target, language="en", settings=None, **options):
    async def work(session):
        progress = []
        task = session.task("test", language=language, on_progress=progress.append)
        report = await job(session, task, target, **options)
        pages = [result.data for result in task.results if result.tool != "resolve_name"]
        return Made(pages, Report.model_validate_json(report.to_json()), progress)

    return within(work, rpc=url, **settings or {})


def verdict(url, report, settings=None, **options):
    async def work(session):
        return await jobs.verify(session, session.task("verify"), report, **options)

    return within(work, rpc=url, **settings or {})


def _verified(job, url, target, settings, **options):
    for language in ("zh", "en"):
        found = made(job, url, target, language, settings, **options)
        checked = verdict(url, found.report, settings)
        assert checked.headline.startswith("Verified"), [x for x in checked.findings if x.exit_code]
    return found


def stated(url, *addresses, since, settings=None, **options):
    return _verified(money.statement, url, addresses, settings, since=str(since), **options)


def traced(url, start, since=None, settings=None, **options):
    since = None if since is None else str(since)
    return _verified(money.trace, url, start, settings, since=since, **options)


def local(**fields):
    return {"chains": {"local": fields}}
