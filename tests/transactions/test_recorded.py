"""Real transactions of five chains, held to their true internal transfers and fees."""

import json
from functools import cache

import pytest

from blockcite.evm.inside import moves_in
from blockcite.evm.rpc.traces import frames_of
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Address
from tests.support import services
from tests.support.product import within
from tests.support.recorded import CHAINS, REAL, SETS, needs_recorded, recording
from tests.transactions.support import told

pytestmark = needs_recorded

SALE = "0x1b6c3fe84ed4f8f273a54c3e3f6ba80f843522c6a19220a05089104fc54b09ba"
STATE_SYNC = "0x962b5ec3701a4441ceca761c77879ae112e5052d53e80b3a2948fc52abdf8aee"
"""Polygon's logs show it crediting coin. The explorer, and so the set, lists no such move."""


def explained(name, hashes, traces=False, **settings):
    recorded = recording(name)

    async def work(session):
        calls = [
            ("explain_transaction", {"chain_id": recorded.chain_id, "tx_hash": h}) for h in hashes
        ]
        return await session.gate.call_all(session.task("test"), calls)

    with recorded.node(traces=traces) as node:
        results = within(work, rpc=node.url, chain=CHAINS[recorded.chain_id], **settings)
    assert [result.error for result in results if result.error] == []
    assert all(len({fact.name for fact in r.facts}) == len(r.facts) for r in results)
    return {result.arguments["tx_hash"]: result.data for result in results}


@cache
def plainly(name):
    return explained(name, recording(name).txs)


def coin_net(data):
    rows = (row for row in data["net"] if row["token"] is None)
    return {row["address"].lower(): int(row["change"]["raw_amount"]) for row in rows}


def assert_true(name, found):
    """Each net change of the coin is true, and if the coin is called known, none is missing."""
    for tx_hash, data in found.items():
        true = recording(name).true_net(tx_hash)
        if true is not None and tx_hash != STATE_SYNC:
            assert coin_net(data).items() <= true.items(), tx_hash
            if data["coin_source"] and not data["left_out"]["net"]:
                assert coin_net(data) == true, tx_hash


@pytest.mark.parametrize("name", SETS)
def test_with_receipts_alone_nothing_untrue_is_stated(name):
    found, recorded = plainly(name), recording(name)
    assert_true(name, found)
    for tx_hash, fee in recorded.fields.get("fees", {}).items():
        stated = found[tx_hash]["fee"]
        assert stated is None or int(stated["raw_amount"]) == int(fee), tx_hash
    logs = sum(len(receipt["logs"]) for receipt in recorded.receipts.values())
    assert sum(data["left_out"]["undecoded"] for data in found.values()) < logs / 4


@pytest.mark.parametrize("name", [name for name in SETS if name.startswith("pevm")])
def test_with_traces_all_the_coin_is_known(name):
    found = explained(name, recording(name).txs, traces=True)
    assert_true(name, found)
    assert all(data["coin_source"] for data in found.values())
    assert all(data["revert_reason"] for data in found.values() if data["status"] == "failed")


@pytest.mark.parametrize("name", [name for name in SETS if name.startswith("rotki")])
def test_with_the_explorers_replies_all_the_coin_is_known(name):
    replies = recording(name).fields["explorer"]
    with services.indexer(replies) as indexer:
        chains = {CHAINS[recording(name).chain_id]: {"indexer": {"url": indexer.url}}}
        found = explained(name, replies, chains=chains)
    assert_true(name, found)
    assert all(data["coin_source"] for data in found.values())


def test_the_sale_of_150000_usdc():
    recorded, receipt = recording("rotki-ethereum"), {"transactionHash": SALE}
    with recorded.node() as node, services.indexer(recorded.fields["explorer"]) as indexer:
        plain = told(node.url, receipt, chain="ethereum")
        chains = {"ethereum": {"indexer": {"url": indexer.url}}}
        indexed = told(node.url, receipt, chain="ethereum", chains=chains)
    assert "unwrapped 150.306972002256248665 WETH" in plain.conclusion
    assert "swapped 150000 USDC for 150.306972002256248665 ETH." in indexed.conclusion
    assert "to spend 150000 USDC, by a signed permit" in indexed.conclusion


def test_blockscouts_receipts_and_a_real_delegation():
    no_l1_fee = plainly("rotki-op")[
        "0xa1cf038ca08b51971314b4f8e006b455f2a82f113899e5eb7818ac1528605bfc"
    ]
    assert (no_l1_fee["fee"], list(no_l1_fee["fee_parts"])) == (None, ["execution"])
    deposits = [data for data in plainly("rotki-base").values() if data["type"] == 0x7E]
    assert [data["minted"] and data["minted"]["amount"] for data in deposits].count(None) == 1
    (type_4,) = (data for data in plainly("rotki-ethereum").values() if data["type"] == 4)
    assert [each["account"] for each in type_4["delegations"]] == [type_4["sender"]]


def test_erigons_flat_traces_skip_what_was_reverted():
    def moves(number):
        path = REAL / f"erigon/trace_transaction/test_{number}.json"
        calls = json.loads(path.read_text())[0]["response"]["result"]
        top, tx = calls[0]["action"], dict.fromkeys(Transaction.__slots__)
        tx |= {"sender": Address.parse(top["from"]), "value": int(top["value"], 16)}
        tx |= {"succeeded": "error" not in calls[0], "block_hash": calls[0]["blockHash"]}
        failed = [tuple(call["traceAddress"]) for call in calls if "error" in call]
        standing = [
            int(call["action"].get("value", "0x0"), 16)
            for call in calls[1:]
            if call["action"].get("callType", "call") == "call"
            if not any(tuple(call["traceAddress"][: len(each)]) == each for each in failed)
        ]
        found = [move.amount for move in moves_in(frames_of(calls, Transaction(**tx)))]
        assert found == list(filter(None, standing))
        return len(found)

    assert sum(map(moves, ("02", "27", "32", "33", "37"))) > 0
