"""A round count of logs in one block is checked against the block's receipts."""

import gzip
import json
from pathlib import Path

import pytest

from tests.support import proxy as f
from tests.support.anvil import calldata
from tests.support.product import call
from tests.support.proxy import proxy

RECORDED = Path(__file__).parents[4] / "shared/recorded/real/sets/pevm-19929064.json.gz"


def without(*methods):
    return f.when(lambda c: c["method"] in methods, f.fail(-32601, "the method does not exist"))


NO_BLOCK_RECEIPTS = without("eth_getBlockReceipts")
NO_RECEIPTS = without("eth_getBlockReceipts", "eth_getTransactionReceipt")


def one_block_of(story, count):
    """Mints to a new holder, and nothing else. Returns the call that scans for them."""
    node, holder = story.node, story.node.accounts[5]
    data = "0x" + calldata("mint(address,uint256)", holder, 1).hex()
    mint = {"from": node.accounts[0], "to": story.token, "gas": hex(100_000), "data": data}
    node.rpc("evm_setAutomine", False)
    for _ in range(count):
        node.rpc("eth_sendTransaction", mint)
    node.rpc("evm_mine")
    node.rpc("evm_setAutomine", True)
    node.rpc("anvil_mine", 3)
    return story.scan_call(address=holder)


def counted(scan, url, *faults):
    with proxy(url, *faults) as p:
        result = call(*scan, rpc=p.url)
    assert result.data["complete"], result.unknown
    return result.data["count"]


@pytest.mark.parametrize("count", [25, 50, 64, 100])
def test_a_round_count_that_is_all_the_block_has_is_whole(young, count):
    scan = one_block_of(young, count)
    for faults in ([], [NO_BLOCK_RECEIPTS], [NO_RECEIPTS]):
        assert counted(scan, young.url, *faults) == count


@pytest.mark.parametrize("cut", [slice(25), slice(-25, None)], ids=["oldest", "newest"])
@pytest.mark.parametrize("count", [25, 30])
def test_what_a_silent_cap_cuts_is_found_in_the_block_and_beside_it(young, count, cut):
    holder = young.node.accounts[5]
    scan, cap = one_block_of(young, count), f.edit_logs(lambda logs: logs[cut])
    assert counted(scan, young.url, cap) == count
    young.node.send(young.token, "mint(address,uint256)", holder, 1)
    young.node.rpc("anvil_mine", 3)
    assert counted(scan, young.url, cap, NO_BLOCK_RECEIPTS) == count + 1


def test_a_cap_that_cannot_be_checked_is_reported(young):
    scan = one_block_of(young, 30)
    with proxy(young.url, f.edit_logs(lambda logs: logs[:25]), NO_RECEIPTS) as p:
        result = call(*scan, rpc=p.url)
    assert not result.data["complete"]
    assert "short at 25 logs, and gives no receipts to check" in result.unknown[0]


@pytest.mark.skipif(not RECORDED.exists(), reason="needs the set in ../shared/recorded/real")
def test_25_transfers_in_a_mainnet_block():
    recorded = json.loads(gzip.decompress(RECORDED.read_bytes()))
    (block,), receipts = recorded["blocks"], recorded["receipts"]
    block = block | {"transactions": [tx["hash"] for tx in recorded["txs"]]}

    def logs(query):
        def matches(log):
            topics = [*log["topics"], None, None, None]
            return all(topics[n] in each for n, each in enumerate(query["topics"]) if each)

        return [log for receipt in receipts for log in receipt["logs"] if matches(log)]

    @f.per_call
    def node(request, send):
        answers = {
            "eth_chainId": lambda: "0x1",
            "eth_getBlockByNumber": lambda *_: block,
            "eth_getBlockReceipts": lambda _: receipts,
            "eth_getLogs": logs,
        }
        answer = answers.get(request["method"], lambda *_: "0x")
        return f.result(request, answer(*request["params"]))

    address, number = "0x794964dc38643410e7274afaac0b715b46c85dc8", int(block["number"], 16)
    asked = {"chain_id": 1, "address": address, "token": "any", "cursor": "start"}
    with proxy("http://127.0.0.1:1", node) as p:  # nothing is passed on
        span = {"from_block": number, "to_block": "latest"}
        result = call("list_recent_transfers", asked | span, rpc=p.url, chain="ethereum")
    assert (result.data["complete"], result.data["count"] >= 25) == (True, True)
    assert p.calls("eth_getBlockReceipts")
