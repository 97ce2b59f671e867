"""Makes anvil's newest block look like one of Arbitrum's, with each of its own transaction types.

Their bytes follow the structs of OffchainLabs/go-ethereum's `core/types/arb_types.go`. They and
the receipts are encoded here, so that the roots do not depend on the product's encoding.
"""

import json

import rlp
from eth_utils import keccak
from trie import HexaryTrie

from blockcite.evm.encoding import HEADER, encode_header
from blockcite.evm.rpc import wire
from tests.support.anvil import calldata
from tests.support.proxy import per_call, result

ALIAS, PAYEE, REFUNDED, HEIR = (bytes([byte]) * 20 for byte in (0xA1, 0xB2, 0xC3, 0xD4))
ARB_OS, ARB_RETRYABLE_TX = (0xA4B05).to_bytes(20), (0x6E).to_bytes(20)

_CHAIN, _FEE_CAP, _REQUEST, _DATA = 31337, 10**10, (7).to_bytes(32), b"\x12\x34\x56\x78\x9a"
_CALL = {"maxFeePerGas": _FEE_CAP, "gas": 90_000, "to": PAYEE}
_SUBMIT = calldata(
    "submitRetryable"
    "(bytes32,uint256,uint256,uint256,uint256,uint64,uint256,address,address,address,bytes)",
    *(_REQUEST, 11, 10**18, 5000, _FEE_CAP, 90_000, 13, REFUNDED, HEIR, PAYEE, _DATA),
)

# By name: the type, the hashed fields in their order, and what only the JSON shows.
TYPES = {
    "internal": (
        0x6A,
        {
            "chainId": _CHAIN,
            "input": calldata("startBlock(uint256,uint64,uint64,uint64)", *[1] * 4),
        },
        {"from": ARB_OS, "to": ARB_OS},
    ),
    "deposit": (
        0x64,
        {"chainId": _CHAIN, "requestId": _REQUEST, "from": ALIAS, "to": PAYEE, "value": 2000},
        {},
    ),
    "unsigned": (
        0x65,
        {"chainId": _CHAIN, "from": ALIAS, "nonce": 3, **_CALL, "value": 3000, "input": _DATA},
        {},
    ),
    "contract": (
        0x66,
        {"chainId": _CHAIN, "requestId": _REQUEST, "from": ALIAS, **_CALL}
        | {"value": 4000, "input": _DATA},
        {},
    ),
    "ticket": (
        0x69,
        {"chainId": _CHAIN, "requestId": _REQUEST, "from": ALIAS, "l1BaseFee": 11}
        | {"depositValue": 10**18, "maxFeePerGas": _FEE_CAP, "gas": 90_000, "retryTo": PAYEE}
        | {"retryValue": 5000, "beneficiary": HEIR, "maxSubmissionFee": 13, "refundTo": REFUNDED}
        | {"retryData": _DATA},
        {"to": ARB_RETRYABLE_TX, "input": _SUBMIT},
    ),
    "retry": (
        0x68,
        {"chainId": _CHAIN, "nonce": 0, "from": ALIAS, **_CALL, "value": 5000, "input": _DATA}
        | {"ticketId": b"\xee" * 32, "refundTo": REFUNDED, "maxRefund": 17}
        | {"submissionFeeRefund": 19},
        {},
    ),
}


def as_json(fields):
    return {k: hex(v) if isinstance(v, int) else "0x" + v.hex() for k, v in fields.items()}


def transaction(name, **changes):
    """Its bytes, and its JSON. `changes` are to hashed fields."""
    kind, hashed, shown = TYPES[name]
    hashed = hashed | changes
    raw = bytes([kind]) + rlp.encode(list(hashed.values()))
    zeros = dict.fromkeys(("nonce", "gas", "gasPrice", "value", "v", "r", "s"), 0) | {"input": b""}
    return raw, as_json(zeros | hashed | shown | {"type": kind, "hash": keccak(raw)})


def root(items):
    trie = HexaryTrie({})
    for index, item in enumerate(items):
        trie[rlp.encode(index)] = item
    return "0x" + trie.root_hash.hex()


def _bytes(text):
    return bytes.fromhex(text[2:])


def _raw_receipt(receipt):
    logs = [
        [_bytes(log["address"]), [*map(_bytes, log["topics"])], _bytes(log["data"])]
        for log in receipt["logs"]
    ]
    kind, status, gas = (int(receipt[key], 16) for key in ("type", "status", "cumulativeGasUsed"))
    return bytes([kind]) + rlp.encode([status, gas, _bytes(receipt["logsBloom"]), logs])


class ArbitrumBlock:
    """One transaction of each type, and then the one that anvil's newest block really holds.

    `sent` has their JSON by name, the real one as `signed`. `fault` serves the block by a proxy.
    """

    def __init__(self, node):
        block = node.rpc("eth_getBlockByNumber", "latest", True)
        (signed,), (its_receipt,) = (
            block["transactions"],
            node.rpc("eth_getBlockReceipts", "latest"),
        )
        made = {name: transaction(name) for name in TYPES}
        made["signed"] = _bytes(node.rpc("eth_getRawTransactionByHash", signed["hash"])), signed
        self.sent, self._receipts, gas_so_far = {}, {}, 0
        for index, (name, (_, tx)) in enumerate(made.items()):
            place = {"blockHash": block["hash"], "blockNumber": block["number"]}
            place["transactionIndex"] = hex(index)
            receipt = its_receipt
            if tx is not signed:
                receipt = receipt | {key: tx[key] for key in ("type", "from", "to")}
                receipt |= {"transactionHash": tx["hash"], "gasUsed": tx["gas"], "logs": []}
                receipt["logsBloom"] = "0x" + "00" * 256
            gas_so_far += int(receipt["gasUsed"], 16)
            self.sent[name] = tx | place
            self._receipts[tx["hash"]] = receipt | place
            self._receipts[tx["hash"]] |= {
                "cumulativeGasUsed": hex(gas_so_far),
                "effectiveGasPrice": block["baseFeePerGas"],  # Arbitrum takes no tip
            }
        self._header = {
            "transactionsRoot": root(raw for raw, _ in made.values()),
            "receiptsRoot": root(map(_raw_receipt, self._receipts.values())),
        }
        fields = rlp.decode(encode_header(wire.block(block)))
        for name, value in self._header.items():
            fields[HEADER.index(name)] = _bytes(value)
        self._real_hash, self.hash = block["hash"], "0x" + keccak(rlp.encode(fields)).hex()
        self._number = block["number"]

    @property
    def fault(self):
        @per_call
        def fault(call, send):
            call = json.loads(json.dumps(call).replace(self.hash, self._real_hash))
            return json.loads(
                json.dumps(self._reply(call, send)).replace(self._real_hash, self.hash)
            )

        return fault

    def _reply(self, call, send):
        by_hash = {tx["hash"]: tx for tx in self.sent.values()}
        match call["method"], call.get("params"):
            case "eth_getTransactionByHash", [tx_hash] if tx_hash in by_hash:
                return result(call, by_hash[tx_hash])
            case "eth_getTransactionReceipt", [tx_hash] if tx_hash in by_hash:
                return result(call, self._receipts[tx_hash])
            case "eth_getBlockReceipts", [self._number]:
                return result(call, [*self._receipts.values()])
            case "eth_getBlockByNumber" | "eth_getBlockByHash", [_, in_full]:
                block = send(call)["result"]
                if block and block["hash"] == self._real_hash:
                    listed = by_hash.values() if in_full else by_hash
                    block |= self._header | {"transactions": [*listed]}
                return result(call, block)
        return send(call)
