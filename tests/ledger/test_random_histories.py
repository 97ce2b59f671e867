"""A statement must equal the node's own traces to the wei, whatever it had to go by."""

from collections import Counter, defaultdict
from datetime import datetime

import pytest
import requests

from tests.support.histories import NATIVE, Row, payments_in, random_history, totals_of, untraced
from tests.support.indexers import (
    NO_TRACES,
    ONLY_TRACES,
    account_indexer,
    lists_of,
    spoiled,
)
from tests.support.product import LOCAL, within
from tests.support.proxy import proxy

HISTORIES = {
    "ordinary-1": ("ordinary", 1, True),
    "ordinary-2": ("ordinary", 2),
    "safe-1": ("safe", 1),
    "payer-1": ("payer", 1),
    "delegated-1": ("delegated", 1),
    "delegated-2": ("delegated", 2),
}
AMOUNTS = ("opening", "inflow", "outflow", "fees", "closing", "unexplained")


@pytest.fixture(scope="module", params=HISTORIES)
def history(request):
    with random_history(*HISTORIES[request.param]) as made:
        yield made


def statement(history, *faults, **chain):
    """By asset its totals and grade, and the rows of every page."""
    span = {"from_block": str(history.first), "to_block": str(history.last)}
    arguments = {"chain_id": LOCAL, "address": history.subject, **span}

    async def work(session):
        task, pages, cursor = session.task("test", speaks_for_person=True), [], "start"
        while cursor:
            result = await session.gate.call(task, "get_statement", arguments | {"cursor": cursor})
            assert result.error is None, result.error
            pages.append(result.data)
            cursor = result.data["next_cursor"]
        return pages

    with proxy(history.node.url, *faults) as front:
        pages = within(work, rpc=front.url, chains={"local": {"wrapped": history.weth, **chain}})
    assert all(page["assets"] == pages[0]["assets"] for page in pages)
    assets = {
        line["asset"].lower(): {name: int(line[name]["raw_amount"]) for name in AMOUNTS}
        | {"grade": line["grade"]}
        for line in pages[0]["assets"]
    }
    return assets, [as_row(each) for page in pages for each in page["movements"]]


def as_row(movement):
    names = ("tx_hash", "asset", "sender", "recipient")
    return Row(
        movement["block"],
        int(datetime.fromisoformat(movement["time"]).timestamp()),
        *(movement[name] and movement[name].lower() for name in names),
        int(movement["amount"]["raw_amount"]),
        movement["kind"],
    )


def overlooked(history, expected, found):
    """The blocks whose coin is missing, and that no reading of a balance or nonce could show.

    Between two blocks that were found, they must cancel out, and hold no fee.
    """
    seen, by_block = {row.block for row in found if row.asset == NATIVE}, defaultdict(list)
    for row in expected:
        if row.asset == NATIVE:
            by_block[row.block].append(row)
    blocks, run, net = set(), [], 0
    for block, rows in by_block.items():
        if block in seen or any(row.kind == "fee" for row in rows):
            run, net = [], 0
            continue
        run, net = [*run, block], net + sum(row.change_for(history.subject) for row in rows)
        blocks.update(run if net == 0 else ())
    return blocks


def unclear_to_otterscan(history):
    """Blocks. Its operations do not say what was undone, and anvil's search lists no heir."""
    me = history.subject
    for header, _, _, trace in history.mined:
        own = [
            (frame["from"] == me, is_undone or (frame["type"], frame["to"]) == ("SELFDESTRUCT", me))
            for frame, path, is_undone in payments_in(trace)
            if path and me in (frame["from"], frame["to"]) and "error" not in trace
        ]
        goes_both_ways = len({is_out for is_out, _ in own}) > 1
        if goes_both_ways or any(is_hidden for _, is_hidden in own):
            yield int(header["number"], 16)


def check(history, told, expected, *, is_indexed=False):
    """With no index, what cancels out may be missing, unless the coin's grade is `complete`."""
    assets, found = told
    if history.kind != "ordinary" and not is_indexed:
        excused = overlooked(history, expected, found)
        expected = [row for row in expected if row.asset != NATIVE or row.block not in excused]
    wanted, got = Counter(row._replace(needs_trace=False) for row in expected), Counter(found)
    wrong = [
        f"{what} {row} in {history.events.get(row.block)}"
        for what, rows in (("missing", wanted - got), ("extra", got - wanted))
        for row in rows.elements()
    ]
    if wrong:
        pytest.fail("\n".join([f"{len(wrong)} rows differ", *wrong[:4], *wrong[4:][-4:]]))
    assert [row.block for row in found] == [row.block for row in expected]
    assert {row.asset for row in expected} <= set(assets) <= set(history.assets)
    for asset, line in assets.items():
        is_complete = (history.kind, asset) == ("ordinary", NATIVE)
        assert line == {
            "opening": history.balance(asset, history.first - 1),
            **totals_of(expected, history.subject, asset)._asdict(),
            "closing": history.balance(asset, history.last),
            "unexplained": 0,
            "grade": "complete" if is_complete else "reconciled",
        }, asset


def bad_indexer(history):
    lists = lists_of(history.mined, history.subject)
    return account_indexer(history.subject, *spoiled(lists, history.first, history.last))


def test_the_oracle_explains_every_change_of_a_balance(history):
    blocks = range(history.first, history.last + 1)
    for asset in history.assets:
        balances = {n: history.balance(asset, n) for n in (history.first - 1, *blocks)}
        for rows in (history.rows, untraced(history.rows, history.subject)):
            changes = dict.fromkeys(blocks, 0)
            for row in rows:
                changes[row.block] += row.change_for(history.subject) * (row.asset == asset)
            assert changes == {n: balances[n] - balances[n - 1] for n in blocks}


def test_the_honest_indexer_pages_through_the_oracles_payments(history):
    def listed(url, action):
        query = {"module": "account", "action": action, "address": history.subject, "offset": 7}
        query |= {"startblock": history.first, "endblock": history.last, "sort": "desc"}
        for page in range(1, 20):
            yield from (rows := requests.get(url, query | {"page": page}).json()["result"])
            if not rows:
                return

    lists = lists_of(history.mined, history.subject)
    with account_indexer(history.subject, lists) as server:
        rows = [row for action in lists for row in listed(server.url, action)]
    paid = [(r["hash"], int(r["value"])) for r in rows if r["isError"] == "0" and r["value"] != "0"]
    coin = [row for row in history.rows if row.asset == NATIVE]
    assert sorted(paid) == sorted(
        (row.tx_hash, row.amount) for row in coin if row.kind not in ("fee", "reward")
    )


def test_with_every_trace(history):
    check(history, statement(history), history.rows, is_indexed=True)


@pytest.mark.parametrize("family", ["debug", "trace"])
def test_with_one_family_of_traces(history, family):
    told = statement(history, ONLY_TRACES[family])
    check(history, told, history.rows, is_indexed=family == "trace")


def test_with_otterscans_methods_alone(history):
    """Where they leave doubt, a true row may be named or netted. Everywhere else it is named."""
    told, doubtful = statement(history, ONLY_TRACES["ots"]), set(unclear_to_otterscan(history))

    def is_netted(row):
        named = row._replace(needs_trace=False)
        return row.needs_trace and row.block in doubtful and named not in told[1]

    rows = [row._replace(needs_trace=is_netted(row)) for row in history.rows]
    check(history, told, untraced(rows, history.subject), is_indexed=True)


def test_with_no_traces(history):
    check(history, statement(history, NO_TRACES), untraced(history.rows, history.subject))


def test_with_a_bad_indexer_and_no_traces(history):
    with bad_indexer(history) as server:
        told = statement(history, NO_TRACES, indexer={"url": server.url})
    assert server.requests
    check(history, told, untraced(history.rows, history.subject))


def test_with_a_bad_indexer_and_traces_of_transactions(history):
    with bad_indexer(history) as server:
        told = statement(history, ONLY_TRACES["debug"], indexer={"url": server.url})
    assert server.requests
    check(history, told, history.rows)
