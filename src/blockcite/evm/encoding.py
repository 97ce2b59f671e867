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
_FROM_L1 = ("chainId", "requestId", "from")
_DEPOSIT, _UNSIGNED, _CONTRACT, _RETRY, _TICKET, _INTERNAL = 0x64, 0x65, 0x66, 0x68, 0x69, 0x6A
_CELO = 0x7B
# Two types are left out on purpose. The JSON of Polygon's state sync (0x7f) lacks its payload.
# The tries hold Arbitrum's from before Nitro (0x78) as type 0 and with less gas than its receipt
# states, so a proof of one would contradict an honest endpoint.
TRANSACTIONS = {
    0: ("nonce", "gasPrice", *_CALL, "v", "r", "s"),
    1: ("chainId", "nonce", "gasPrice", *_CALL, "accessList", *_SIGNATURE),
    2: (*_DYNAMIC, *_SIGNATURE),
    BLOB: (*_DYNAMIC, "maxFeePerBlobGas", "blobVersionedHashes", *_SIGNATURE),
    4: (*_DYNAMIC, "authorizationList", *_SIGNATURE),
    OP_DEPOSIT: ("sourceHash", "from", "to", "mint", "value", "gas", "isSystemTx", "input"),
    _CELO: (*_DYNAMIC, "feeCurrency", *_SIGNATURE),
    # Arbitrum's, none of which is signed
    _DEPOSIT: (*_FROM_L1, "to", "value"),
    _UNSIGNED: ("chainId", "from", "nonce", "maxFeePerGas", *_CALL),
    _CONTRACT: (*_FROM_L1, "maxFeePerGas", *_CALL),
    _RETRY: (
        *("chainId", "nonce", "from", "maxFeePerGas", *_CALL),
        *("ticketId", "refundTo", "maxRefund", "submissionFeeRefund"),
    ),
    _TICKET: (
        *(*_FROM_L1, "l1BaseFee", "depositValue", "maxFeePerGas", "gas", "retryTo", "retryValue"),
        *("beneficiary", "maxSubmissionFee", "refundTo", "retryData"),
    ),
    _INTERNAL: ("chainId", "input"),
}
_TRANSACTION_BYTES = {
    *("to", "from", "input", "sourceHash", "address", "feeCurrency"),
    *("requestId", "ticketId", "refundTo", "retryTo", "beneficiary", "retryData"),
}

_ARB_OS, _ARB_RETRYABLE_TX = (0xA4B05).to_bytes(20), (0x6E).to_bytes(20)
_SUBMIT_RETRYABLE = bytes.fromhex("c9f95d32")
_SUBMIT_RETRYABLE_WORDS = (
    *("requestId", "l1BaseFee", "depositValue", "retryValue", "maxFeePerGas", "gas"),
    *("maxSubmissionFee", "refundTo", "beneficiary", "retryTo"),
)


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
    if name in _TRANSACTION_BYTES:
        return _bytes(tx.get(name) or "0x")
    match name:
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


def named_fields(kind: int, values: Sequence[Any]) -> dict[str, Any]:
    """A transaction's fields by their JSON names, with those that its type only implies."""
    tx = dict(zip(TRANSACTIONS[kind], values, strict=True))
    if kind == _DEPOSIT:
        tx |= {"gas": b"", "input": b""}
    elif kind == _INTERNAL:
        tx |= {"from": _ARB_OS, "to": _ARB_OS, "gas": b"", "value": b""}
    elif kind == _TICKET:  # its value and call are carried out by a retry
        tx |= {"to": _ARB_RETRYABLE_TX, "value": b"", "input": _ticket_input(tx)}
    elif kind == _RETRY:  # this counts the ticket's tries, and gives no created contract's address
        del tx["nonce"]
    return tx


def _ticket_input(tx: Mapping[str, bytes]) -> bytes:
    """Nodes show a ticket as a call of `submitRetryable`."""
    data, offset = tx["retryData"], 32 * (len(_SUBMIT_RETRYABLE_WORDS) + 1)
    words = [tx[name].rjust(32, b"\0") for name in _SUBMIT_RETRYABLE_WORDS]
    words += [offset.to_bytes(32), len(data).to_bytes(32)]
    return b"".join([_SUBMIT_RETRYABLE, *words, data, bytes(-len(data) % 32)])


def encode_receipt(receipt: Mapping[str, Any]) -> bytes:
    kind, status = int(receipt.get("type") or "0x0", 16), receipt.get("status")
    fields = [
        _bytes(receipt["root"]) if status is None else int(status, 16),
        int(receipt["cumulativeGasUsed"], 16),
        _bytes(receipt["logsBloom"]),
        [
            [_bytes(log["address"]), [*map(_bytes, log["topics"])], _bytes(log["data"])]
            for log in receipt["logs"]
        ],
    ]
    if receipt.get("depositReceiptVersion"):  # before Canyon, the root leaves the nonce out
        fields += [int(receipt[name], 16) for name in ("depositNonce", "depositReceiptVersion")]
    if kind == _CELO and receipt.get("baseFee"):  # in the fee's currency
        fields.append(int(receipt["baseFee"], 16))
    return _typed(kind, fields)


def encode_withdrawal(withdrawal: Mapping[str, str]) -> bytes:
    index, validator, gwei = (int(withdrawal[k], 16) for k in ("index", "validatorIndex", "amount"))
    return bytes(rlp.encode([index, validator, _bytes(withdrawal["address"]), gwei]))


def untyped(raw: bytes) -> tuple[int, list[Any]]:
    """A transaction's or receipt's type, and its fields."""
    return (raw[0], rlp.decode(raw[1:])) if raw[0] < 0x80 else (0, rlp.decode(raw))


def _typed(kind: int, fields: Sequence[object]) -> bytes:
    return (bytes([kind]) if kind else b"") + bytes(rlp.encode(fields))


def _bytes(text: str) -> bytes:
    return bytes.fromhex(text[2:])
