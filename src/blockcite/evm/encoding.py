"""From JSON-RPC objects back to the bytes that were hashed: headers, transactions and receipts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import rlp
from rlp.codec import consume_length_prefix

from blockcite.evm.transactions import BLOB, OP_DEPOSIT
from blockcite.evm.values import Block, keccak

HEADER = (
    *("parentHash", "sha3Uncles", "miner", "stateRoot", "transactionsRoot", "receiptsRoot"),
    *("logsBloom", "difficulty", "number", "gasLimit", "gasUsed", "timestamp", "extraData"),
    *("mixHash", "nonce"),
    "baseFeePerGas",  # London
    "withdrawalsRoot",  # Shanghai
    *("blobGasUsed", "excessBlobGas", "parentBeaconBlockRoot"),  # Cancun
    "requestsHash",  # Prague
    *("blockAccessListHash", "slotNumber"),  # Amsterdam
)
_HEADER_LENGTHS = (23, 21, 20, 17, 16, 15)
_HEADER_NUMBERS = {
    *("difficulty", "number", "gasLimit", "gasUsed", "timestamp"),
    *("baseFeePerGas", "blobGasUsed", "excessBlobGas", "slotNumber"),
}

_CALL, _SIGNATURE = ("gas", "to", "value", "input"), ("yParity", "r", "s")
_DYNAMIC = ("chainId", "nonce", "maxPriorityFeePerGas", "maxFeePerGas", *_CALL, "accessList")
TRANSACTIONS = {
    0: ("nonce", "gasPrice", *_CALL, "v", "r", "s"),
    1: ("chainId", "nonce", "gasPrice", *_CALL, "accessList", *_SIGNATURE),
    2: (*_DYNAMIC, *_SIGNATURE),
    BLOB: (*_DYNAMIC, "maxFeePerBlobGas", "blobVersionedHashes", *_SIGNATURE),
    4: (*_DYNAMIC, "authorizationList", *_SIGNATURE),
    OP_DEPOSIT: ("sourceHash", "from", "to", "mint", "value", "gas", "isSystemTx", "input"),
}


def encode_header(block: Block) -> bytes | None:
    """None if no known layout gives the block's hash: a new fork, or a chain with its own."""
    for length in _HEADER_LENGTHS:
        try:
            raw: bytes = rlp.encode([_header_field(block.header, name) for name in HEADER[:length]])
        except (KeyError, ValueError):
            continue
        if "0x" + keccak(raw).hex() == block.hash:
            return raw
    return None


def _header_field(header: Mapping[str, str], name: str) -> int | bytes:
    return int(header[name], 16) if name in _HEADER_NUMBERS else _bytes(header[name])


def decode_header(raw: bytes) -> Block:
    """Raises `ValueError` for what is no header."""
    fields: list[bytes] = []
    # Field by field: `rlp.decode` takes minutes over a stranger's long or deep list.
    with suppress(rlp.RLPException, IndexError):
        start = consume_length_prefix(raw, 0)[3]
        while start < len(raw) and len(fields) < len(HEADER):
            _, _, length, start = consume_length_prefix(raw, start)
            fields.append(raw[start : start + length])
            start += length
    if len(fields) not in _HEADER_LENGTHS or rlp.encode(fields) != raw:
        raise ValueError("not a header of a known layout")
    header = {
        name: hex(int.from_bytes(field)) if name in _HEADER_NUMBERS else "0x" + field.hex()
        for name, field in zip(HEADER, fields, strict=False)
    }
    number, timestamp = int(header["number"], 16), int(header["timestamp"], 16)
    return Block(number, "0x" + keccak(raw).hex(), timestamp, header)


def encode_transaction(tx: Mapping[str, Any]) -> bytes:
    """Raises `LookupError`, `TypeError` or `ValueError` for an unknown type or shape."""
    kind = int(tx.get("type") or "0x0", 16)
    return _typed(kind, [_transaction_field(tx, name) for name in TRANSACTIONS[kind]])


def _transaction_field(tx: Mapping[str, Any], name: str) -> object:
    match name:
        case "to" | "from" | "input" | "sourceHash" | "address":
            return _bytes(tx.get(name) or "0x")
        case "accessList":
            return [[_bytes(e["address"]), [*map(_bytes, e["storageKeys"])]] for e in tx[name]]
        case "blobVersionedHashes":
            return [*map(_bytes, tx[name])]
        case "authorizationList":
            parts = ("chainId", "address", "nonce", *_SIGNATURE)
            return [[_transaction_field(entry, part) for part in parts] for entry in tx[name]]
        case "isSystemTx":
            return int(bool(tx.get(name)))
        case "yParity":
            return int(tx.get(name) or tx["v"], 16)
    return int(tx.get(name) or "0x0", 16)


def encode_receipt(receipt: Mapping[str, Any]) -> bytes:
    status = receipt.get("status")
    fields = [
        _bytes(receipt["root"]) if status is None else int(status, 16),
        int(receipt["cumulativeGasUsed"], 16),
        _bytes(receipt["logsBloom"]),
        [
            [_bytes(log["address"]), [*map(_bytes, log["topics"])], _bytes(log["data"])]
            for log in receipt["logs"]
        ],
    ]
    if receipt.get("depositReceiptVersion"):
        fields += [int(receipt[name], 16) for name in ("depositNonce", "depositReceiptVersion")]
    return _typed(int(receipt.get("type") or "0x0", 16), fields)


def untyped(raw: bytes) -> tuple[int, list[Any]]:
    """A transaction's or receipt's type, and its fields."""
    return (raw[0], rlp.decode(raw[1:])) if raw[0] < 0x80 else (0, rlp.decode(raw))


def _typed(kind: int, fields: Sequence[object]) -> bytes:
    return (bytes([kind]) if kind else b"") + bytes(rlp.encode(fields))


def _bytes(text: str) -> bytes:
    return bytes.fromhex(text[2:])
