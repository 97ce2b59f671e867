"""Real transactions of five chains, encoded back to their hashes and their blocks' roots."""

import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

from blockcite.evm.encoding import encode_receipt, encode_transaction
from blockcite.evm.rpc import wire
from blockcite.evm.values import ZERO_ADDRESS, keccak
from blockcite.local.inclusion import add_body, included
from tests.support.anvil import calldata
from tests.support.arbitrum import ARB_OS, root

SETS = Path(__file__).parents[3] / "shared/recorded/real/sets"
pytestmark = pytest.mark.skipif(
    not SETS.is_dir(), reason="needs the recorded transactions in ../shared/recorded/real"
)


def load(name):
    return json.loads(gzip.decompress((SETS / f"{name}.json.gz").read_bytes()))


def why_it_cannot_hash(tx):
    if tx["type"] == "0x78":
        return "before Nitro"
    if tx["type"] == "0x7e" and "sourceHash" not in tx:
        return "no sourceHash"
    if tx["from"] == tx["to"] == ZERO_ADDRESS:
        return "a state sync, which is in no trie"
    return None


@pytest.mark.parametrize(
    ("name", "exceptions"),
    [
        ("colibri-22432102", {}),
        ("pevm-17034869", {}),
        ("pevm-19929064", {}),
        ("rotki-ethereum", {}),
        ("rotki-op", {}),
        ("rotki-base", {"no sourceHash": 1}),
        ("rotki-arbitrum", {"before Nitro": 3}),
        ("rotki-polygon", {"a state sync, which is in no trie": 2}),
    ],
)
def test_transactions_encode_to_their_hashes(name, exceptions):
    txs = load(name)["txs"]
    assert Counter(filter(None, map(why_it_cannot_hash, txs))) == exceptions
    for tx in txs:
        if not why_it_cannot_hash(tx):
            assert "0x" + keccak(encode_transaction(tx)).hex() == tx["hash"]


def opening(block, seconds):
    """The transaction that opens a block which is so much later than its parent."""
    numbers = (int(block[name], 16) for name in ("l1BlockNumber", "number"))
    data = calldata("startBlock(uint256,uint64,uint64,uint64)", 0, *numbers, seconds)
    return encode_transaction({"type": "0x6a", "chainId": "0xa4b1", "input": "0x" + data.hex()})


def test_real_arbitrum_blocks_rebuild_both_roots():
    """The set has one transaction of each block. Where the only other opens it, that is enough."""
    recorded, rebuilt = load("rotki-arbitrum"), 0
    blocks = {block["hash"]: block for block in recorded["blocks"]}
    empty = {"status": "0x1", "cumulativeGasUsed": "0x0", "logsBloom": "0x" + "00" * 256}
    opened = encode_receipt(empty | {"type": "0x6a", "logs": []})
    for tx, receipt in zip(recorded["txs"], recorded["receipts"], strict=True):
        block = blocks[tx["blockHash"]]
        if (tx["transactionIndex"], receipt["gasUsed"]) != ("0x1", block["gasUsed"]):
            continue
        bodies = ([opening(block, seconds), encode_transaction(tx)] for seconds in (0, 1))
        (sent,) = (body for body in bodies if root(body) == block["transactionsRoot"])
        nodes, at = {}, wire.block(block)
        add_body(nodes, at, sent, [opened, encode_receipt(receipt)])
        first, second = included(nodes, at, 0, 0), included(nodes, at, 1, 0)
        assert (first.sender.raw, first.to.raw, first.value) == (ARB_OS, ARB_OS, 0)
        stated = wire.transaction(tx, receipt)
        for name in ("hash", "sender", "to", "value", "gas_used", "logs"):
            assert getattr(second, name) == getattr(stated, name)
        rebuilt += 1
    assert rebuilt == 9
