"""The real transactions in ../shared/recorded/real, behind a stand-in for their chains' nodes."""

import gzip
import json
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from tests.support import proxy as f
from tests.support.anvil import calldata, encode

REAL = Path(__file__).parents[3] / "shared/recorded/real"
needs_recorded = pytest.mark.skipif(not REAL.is_dir(), reason="needs ../shared/recorded/real")
CHAINS = {1: "ethereum", 10: "op", 137: "polygon", 8453: "base", 42161: "arbitrum"}
SETS = (
    *(f"rotki-{name}" for name in CHAINS.values()),
    *("pevm-17034869", "pevm-19929064", "colibri-22432102"),
)
_SIX_DECIMALS = {
    "0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48",
    "0xdac17f958d2ee523a2206206994597c13d831ec7",
}


class Recording:
    def __init__(self, fields):
        self.fields, self.chain_id = fields, fields["chain_id"]
        self.txs = {tx["hash"]: tx for tx in fields["txs"]}
        self.receipts = {each["transactionHash"]: each for each in fields["receipts"]}
        self.blocks = {int(block["number"], 16): block for block in fields["blocks"]}

    def true_net(self, tx_hash):
        """The coin's net changes, without the fee. None where the set lacks the internal moves."""
        tx, receipt, net = self.txs[tx_hash], self.receipts[tx_hash], Counter()
        if (internal := self.fields.get("internal", {}).get(tx_hash)) is None:
            return None
        own = [tx["from"], tx["to"] or receipt["contractAddress"], int(tx["value"], 16)]
        for sender, recipient, wei in [own, *internal] if receipt["status"] == "0x1" else ():
            net[sender.lower()] -= int(wei)
            net[recipient.lower()] += int(wei)
        net[tx["from"].lower()] += int(tx.get("mint") or "0x0", 16)
        return {who: wei for who, wei in net.items() if wei}

    @contextmanager
    def node(self, *faults, traces=False, state=None):
        """`state` is a node's URL. With none, each token has 18 decimals, but for two dollars."""
        answers = {
            "eth_chainId": lambda: hex(self.chain_id),
            "eth_getBlockByNumber": self._block,
            "eth_getTransactionByHash": self.txs.get,
            "eth_getTransactionReceipt": self.receipts.get,
            "eth_getCode": lambda *_: "0x",
        }
        if traces:
            answers["debug_traceTransaction"] = lambda tx, _: self.fields["traces"][tx]

        @f.per_call
        def serve(request, send):
            method, params = request["method"], request["params"]
            if method in answers:
                return f.result(request, answers[method](*params))
            if state and method in f.STATE_METHODS and self._is_the_newest(params[1]):
                return send(request | {"params": [params[0], "latest", *params[2:]]})
            if method == "eth_call" and "from" not in params[0]:
                return _getter(request, params[0])
            if method in f.STATE_METHODS:
                return f.error(request, -32000, "missing trie node")
            return f.error(request, -32601, "the method does not exist")

        with f.proxy(state or "http://127.0.0.1:1", *faults, serve) as front:
            yield front

    def _is_the_newest(self, at):
        return isinstance(at, dict) and at["blockHash"] == self.blocks[max(self.blocks)]["hash"]

    def _block(self, tag, _):
        return self.blocks.get(max(self.blocks) if tag == "latest" else int(tag, 16))


def _getter(request, call):
    replies = {
        "decimals()": encode("(uint8)", 6 if call.get("to", "").lower() in _SIX_DECIMALS else 18),
        "symbol()": encode("(string)", "SOME"),
    }
    for getter, reply in replies.items():
        if call["data"] == "0x" + calldata(getter).hex():
            return f.result(request, "0x" + reply.hex())
    return f.error(request, 3, "execution reverted")


@cache
def recording(name):
    return Recording(json.loads(gzip.decompress((REAL / f"sets/{name}.json.gz").read_bytes())))
