"""One caller, one block: when a pin ends, and what outlives it. The clock is the test's."""

import json
import threading
from pathlib import Path

import pytest

from blockcite.cli.main import main
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID
from blockcite.runtime import Role
from blockcite.serve.mcp import deadline
from blockcite.serve.mcp.callers import Caller
from blockcite.serve.mcp.task import MAX_SEARCHES
from tests.mcp.serve_support import (
    Clock,
    answer,
    ask,
    balance,
    client_at,
    connected,
    on_http,
    outcome,
    settings,
)
from tests.support import proxy as faults
from tests.support.anvil import run_anvil
from tests.support.crowd import addresses
from tests.support.postgres import on_both_back_ends
from tests.support.product import LOCAL, within
from tests.support.proxy import proxy

pytestmark = on_both_back_ends


def read(anvil, block="latest", who=1):
    return balance(anvil.accounts[who], block, LOCAL)


def block_of(view):
    (pin,) = view["pins"]
    assert view["provenance"]["block_hash"] == pin["block_hash"]
    return pin["block_number"]


@pytest.mark.parametrize(
    ("waits", "block_seconds", "moved"),
    [
        ([119, 120], 12, [False, True]),
        ([100] * 5 + [99, 1, 100], 12, [False] * 6 + [True, False]),
        ([24, 1], 0.25, [False, True]),
    ],
    ids=["idle", "in all", "fast chain"],
)
def test_when_a_pin_ends(waits, block_seconds, moved, anvil):
    settings(f"[chains.local]\nblock_seconds = {block_seconds}")
    clock = Clock()

    async def work(client):
        pinned = block_of(await ask(client, read(anvil)))
        for wait, moves in zip(waits, moved, strict=True):
            anvil.rpc("evm_mine")
            clock.now += wait
            pinned = anvil.head if moves else pinned
            assert block_of(await ask(client, read(anvil))) == pinned

    connected(work, clock=clock, rpc=[anvil.url])


@pytest.mark.parametrize(
    ("chain_id", "pace"), [(11155111, 1), (LOCAL, 3)], ids=["faster", "slower"]
)
def test_a_pins_life_goes_by_the_measured_block_time_at_one_request_in_all(chain_id, pace):
    clock, headers, life = Clock(), [], 100 * pace

    def counting(body, send):
        calls = faults.calls_in(body)
        headers.extend(c for c in calls if c["params"] == ["0x1", False])
        return send(body)

    async def work(client):
        call, pins = balance(ALICE, chain_id=chain_id), []
        for clock.now in (*range(0, life, 99), life - 1, life):
            pins.append(block_of(await ask(client, call)))
            node.rpc("evm_mine")
        return pins

    with run_anvil("--chain-id", str(chain_id)) as node:
        node.rpc("anvil_setBlockTimestampInterval", pace)
        node.rpc("anvil_mine", 30)
        with proxy(node.url, counting) as front:
            *early, last = connected(work, clock=clock, rpc=[front.url])
    assert set(early) == {30} and last > 30 and len(headers) == 1


def test_new_moves_the_pin_and_its_budget_and_facts_outlive_it(anvil):
    settings("[limits]\ncalls = 2")

    async def work(client):
        old = await ask(client, read(anvil))
        anvil.transact(to=anvil.accounts[1], value=hex(10**18))
        later = await ask(client, read(anvil, str(anvil.head)))
        assert outcome(later) == "block_after_pin" and '"new"' in later["error"]["next"]
        assert (await ask(client, read(anvil)))["facts"] == old["facts"]
        assert outcome(await ask(client, read(anvil))) == "budget"
        assert outcome(await ask(client, answer("It holds {f1}."))) == "ok"
        new = await ask(client, read(anvil, "new"))
        assert (block_of(new), new["facts"][0]["id"]) == (block_of(old) + 1, "f2")
        assert int(new["data"]["raw_amount"]) == int(old["data"]["raw_amount"]) + 10**18
        gain = await ask(client, ("calculate", {"expression": "f2 - f1"}))
        assert gain["data"]["value"] == "1"
        for mixed in ("It held {f1} and holds {f2}.", "It gained {f3}."):
            assert outcome(await ask(client, answer(mixed))) == "mixed_blocks"
        return old, await ask(client, answer("It holds {f1}."))

    old, checked = connected(work, rpc=[anvil.url])
    report = json.loads(Path(checked["data"]["file"]).read_bytes())
    assert [pin["block"] for pin in report["pins"]] == [block_of(old)]
    assert main(["verify", checked["data"]["file"], "--rpc", anvil.url]) == 0


def test_an_ordinary_session_fits_the_default_budget():
    async def work(client):
        return {outcome(await ask(client, balance(holder))) for holder in addresses(300)}

    assert connected(work) == {"ok"}


def test_a_spent_budget_leaves_arithmetic_and_says_how_it_comes_back():
    settings("[limits]\ncalls = 1")
    clock = Clock()

    async def work(client):
        await ask(client, balance())
        error = (await ask(client, balance(BOB)))["error"]
        assert error["code"] == "budget"
        assert all(words in error["next"] for words in ("calculate", '"new"', "120 s"))
        assert outcome(await ask(client, ("calculate", {"expression": "f1 + f1"}))) == "ok"
        clock.now += error["retry_after"]
        assert outcome(await ask(client, balance(BOB))) == "ok"

    connected(work, clock=clock)


def test_a_report_lists_failures_from_a_pin_that_has_ended_once(anvil):
    clock = Clock()
    no_token = {"chain_id": LOCAL, "token": anvil.accounts[2], "block": "latest"}

    async def work(client):
        await ask(client, read(anvil))
        await ask(client, ("get_token_metadata", no_token))
        clock.now += 500
        return [(await ask(client, answer("It holds {f1}.")))["data"]["report"] for _ in "12"]

    reports = connected(work, clock=clock, rpc=[anvil.url])
    assert ["gave not_found" in report for report in reports] == [True, False]


def test_a_pin_ends_when_the_endpoint_forgets_its_state(anvil):
    anvil.rpc("anvil_mine", 8)

    async def work(client):
        pinned = block_of(await ask(client, read(anvil)))
        anvil.rpc("evm_mine")
        assert outcome(await ask(client, read(anvil, "1"))) == "history_pruned"
        assert block_of(await ask(client, read(anvil, who=2))) == pinned
        anvil.rpc("anvil_mine", 8)
        assert block_of(await ask(client, read(anvil, who=3))) == anvil.head

    with proxy(anvil.url, faults.older_than(4, faults.fail(-32000, "missing trie node"))) as node:
        connected(work, rpc=[node.url])


def test_a_reorg_ends_the_pin_and_its_facts_cannot_be_cited(anvil):
    snapshot = anvil.rpc("evm_snapshot")
    anvil.transact(to=anvil.accounts[1], value="0x1")

    async def work(client):
        await ask(client, read(anvil))
        anvil.rpc("evm_revert", snapshot)
        anvil.transact(to=anvil.accounts[1], value="0x2")
        assert outcome(await ask(client, read(anvil, who=2))) == "reorg"
        assert outcome(await ask(client, answer("It holds {f1}."))) == "orphaned_fact"
        assert (await ask(client, read(anvil)))["facts"][0]["id"] == "f2"

    connected(work, rpc=[anvil.url])


def test_a_long_scan_returns_what_it_has(anvil, monkeypatch):
    assert deadline.SCAN_SECONDS <= 20
    monkeypatch.setattr(deadline, "SCAN_SECONDS", 2)
    anvil.rpc("anvil_mine", 40)
    token = anvil.token("Token", "T", 0)
    anvil.send(token, "mint(address,uint256)", anvil.accounts[1], 7)
    head, over = anvil.head, threading.Event()

    def hangs_on_old_blocks(body, send):
        ranges = filter(None, map(faults.log_range, faults.calls_in(body)))
        if any(high < head - 5 and low < high for low, high in ranges):
            over.wait(20)
        return send(body)

    async def work(url):
        scan = {"chain_id": LOCAL, "address": anvil.accounts[1], "token": token}
        scan |= {"from_block": "0", "to_block": "latest", "cursor": "start"}
        async with client_at(url) as client:
            return await ask(client, ("list_recent_transfers", scan))

    cap = faults.range_cap(10, -32602, "block range is too wide, the limit is {most} blocks")
    with proxy(anvil.url, hangs_on_old_blocks, cap) as node:
        try:
            view = on_http(work, "--rpc", node.url, "--rpc", node.url)
        finally:
            over.set()
    assert (view["status"], view["data"]["complete"], view["data"]["count"]) == ("ok", False, 1)
    assert view["facts"][0]["partial"] and "at least" in view["facts"][0]["claim"]
    assert "budget of 2 s is spent" in view["unknown"][0]


def test_a_pin_keeps_the_reads_of_only_a_few_scans():
    async def work(session):
        caller, kept = Caller(session, "client", Role(), True), []
        for first in range(3 * MAX_SEARCHES):
            scan = {"chain_id": CHAIN_ID, "address": ALICE, "token": "any", "cursor": "start"}
            scan |= {"from_block": str(first), "to_block": "latest"}
            result, task = await caller.call("list_recent_transfers", scan)
            assert not result.error
            kept.append(sum(key[0] == "history" for key in task.pins[CHAIN_ID].reads))
        return kept

    assert max(within(work, chain="demo")) == MAX_SEARCHES
