"""JSON-RPC's spellings, parsed strictly: a reply of the wrong shape is a fault, never a zero."""

import re
from binascii import unhexlify
from functools import lru_cache, partial
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from blockcite.evm.bulk import collector_paused
from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.transactions import (
    BLOB,
    CELO_FEE_IN_TOKEN,
    OP_DEPOSIT,
    SET_CODE,
    Authorization,
    Transaction,
    access_gas_of,
    minted_by,
)
from blockcite.evm.values import Address, Block, Log, LogFilter

_QUANTITY = re.compile(r"0x[0-9a-fA-F]{1,64}")
_HASH = re.compile(r"0x[0-9a-f]{64}")
_HASHES = re.compile(r"(?:0x[0-9a-f]{64})*+")
_HEX = re.compile(r"0x[0-9a-fA-F]*")


def quantity(value: Any) -> int:
    if not isinstance(value, str) or not _QUANTITY.fullmatch(value):
        raise Fault(Kind.GARBLED)
    return int(value, 16)


def data(value: Any) -> bytes:
    if not isinstance(value, str) or len(value) % 2 or not _HEX.fullmatch(value):
        raise Fault(Kind.GARBLED)
    return bytes.fromhex(value[2:])


def digest(value: Any) -> str:
    if not isinstance(value, str) or not _HASH.fullmatch(value.lower()):
        raise Fault(Kind.GARBLED)
    return value.lower()


def block(value: Any) -> Block:
    if value is None:
        raise Fault(Kind.BEHIND)
    if not isinstance(value, dict):
        raise Fault(Kind.GARBLED)
    header = {k: v for k, v in value.items() if isinstance(v, str) and _HEX.fullmatch(v)}
    number, timestamp = quantity(value.get("number")), quantity(value.get("timestamp"))
    return Block(number, digest(value.get("hash")), timestamp, header)


@lru_cache(maxsize=4096)
def _emitter(value: str) -> Address:
    return Address.of(data(value))


@collector_paused()
def logs(value: Any, block_hashes: dict[int, str]) -> list[Log]:
    """The logs that still stand. All logs of one block must agree with `block_hashes` on it."""
    if not isinstance(value, list):
        raise Fault(Kind.GARBLED)
    try:
        return _by_column([item for item in value if not item.get("removed")], block_hashes)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Fault(Kind.GARBLED) from None


def _by_column(items: list[Any], block_hashes: dict[int, str]) -> list[Log]:
    """Each field for all logs at once: the loops run in C, and what repeats is parsed once."""

    def column(*keys: str) -> list[Any]:
        return list(map(itemgetter(*keys), items))

    blocks, numbers = column("blockNumber", "blockHash"), {}
    for block in set(blocks):
        numbers[block], block_hash = int(block[0], 16), block[1].lower()
        if block_hashes.setdefault(numbers[block], block_hash) != block_hash:
            raise Fault(Kind.BEHIND)
    topic_lists, tx_hashes = column("topics"), list(map(str.lower, column("transactionHash")))
    topics = {topic: unhexlify(topic[2:]) for topic in set(chain.from_iterable(topic_lists))}
    if set(map(len, chain(topics, tx_hashes))) - {66} or not _HASHES.fullmatch("".join(tx_hashes)):
        raise Fault(Kind.GARBLED)
    rows = zip(
        map(numbers.__getitem__, blocks),
        map(int, column("logIndex"), repeat(16)),
        tx_hashes,
        map(_emitter, column("address")),
        map(tuple, map(map, repeat(topics.__getitem__), topic_lists)),
        [unhexlify(body[2:]) for body in column("data")],
        strict=True,
    )
    return list(map(partial(tuple.__new__, Log), rows))


def transaction(sent: Any, receipt: Any) -> Transaction:
    """From the objects of `eth_getTransactionByHash` and `eth_getTransactionReceipt`."""
    if not isinstance(sent, dict) or not isinstance(receipt, dict):
        raise Fault(Kind.GARBLED)
    tx_hash, status = digest(sent.get("hash")), receipt.get("status")
    number, block_hash = quantity(receipt.get("blockNumber")), digest(receipt.get("blockHash"))
    emitted = logs(receipt.get("logs"), {number: block_hash})
    if (
        digest(receipt.get("transactionHash")) != tx_hash
        or any((log.block, log.tx_hash) != (number, tx_hash) for log in emitted)
        or len({log.position for log in emitted}) != len(receipt["logs"])
        or (status is not None and quantity(status) > 1)
    ):
        raise Fault(Kind.GARBLED)
    kind, calldata = quantity(sent.get("type") or "0x0"), data(sent.get("input"))
    succeeded = None if status is None else quantity(status) == 1
    to = None if sent.get("to") is None else address(sent["to"])
    # A failed creation's receipt still names the address that the contract would have had.
    created = None if to or succeeded is False else address(receipt.get("contractAddress"))
    value, deposit = quantity(sent.get("value")), _stated(sent, "mint", "depositValue")
    operator_fee = (receipt.get(f"operatorFee{part}") or "0x0" for part in ("Scalar", "Constant"))
    return Transaction(
        hash=tx_hash,
        block=number,
        block_hash=block_hash,
        type=kind,
        sender=address(sent.get("from")),
        to=to,
        created=created,
        value=value,
        minted=minted_by(kind, value, deposit, succeeded),
        selector=calldata[:4] if to and len(calldata) >= 4 else None,
        succeeded=succeeded,
        gas_used=quantity(receipt.get("gasUsed")),
        fees=_fees(kind, sent, receipt),
        has_operator_fee=any(map(quantity, operator_fee)),
        logs=tuple(emitted),
        input=calldata,
        gas_limit=_stated(sent, "gas"),
        authorizations=_authorizations(sent.get("authorizationList")) if kind == SET_CODE else (),
        fee_token=address(sent["feeCurrency"]) if sent.get("feeCurrency") else None,
        l1_gas=_stated(receipt, "gasUsedForL1") or 0,
        access_gas=_access_gas(sent.get("accessList")),
    )


def _access_gas(entries: Any) -> int | None:
    try:
        return access_gas_of(each["storageKeys"] for each in entries)
    except (KeyError, TypeError):  # as when there is no list
        return None


def _stated(fields: dict[str, Any], *names: str) -> int | None:
    """The first of these that is there."""
    return next((quantity(fields[name]) for name in names if fields.get(name) is not None), None)


def _authorizations(entries: Any) -> tuple[Authorization, ...] | None:
    if entries is None:
        return None
    if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        raise Fault(Kind.GARBLED)
    return tuple(
        Authorization(
            chain_id=quantity(each.get("chainId")),
            delegate=address(each.get("address")),
            nonce=quantity(each.get("nonce")),
            y_parity=quantity(each.get("yParity") or each.get("v")),
            r=quantity(each.get("r")),
            s=quantity(each.get("s")),
        )
        for each in entries
    )


def _fees(kind: int, sent: dict[str, Any], receipt: dict[str, Any]) -> dict[str, int | None]:
    if kind == OP_DEPOSIT:  # its gas was bought on L1
        return {"execution": 0}
    price = _stated(sent | receipt, "effectiveGasPrice", "gasPrice")
    if kind in CELO_FEE_IN_TOKEN and "feeCurrency" not in sent:
        price = None  # in what it is counted is not known
    fees = {"execution": _product(quantity(receipt.get("gasUsed")), price)}
    if kind == BLOB:
        fees["blob"] = _product(_stated(receipt, "blobGasUsed"), _stated(receipt, "blobGasPrice"))
    if receipt.get("l1Fee") is not None:
        fees["l1"] = quantity(receipt["l1Fee"])
    return fees


def _product(gas: int | None, price: int | None) -> int | None:
    return None if gas is None or price is None else gas * price


def address(value: Any) -> Address:
    if len(raw := data(value)) != 20:
        raise Fault(Kind.GARBLED)
    return Address.of(raw)


def log_query(wanted: LogFilter, blocks: dict[str, str]) -> dict[str, Any]:
    topics = [["0x" + topic.hex() for topic in choices] or None for choices in wanted.topics]
    addresses = {"address": list(wanted.addresses)} if wanted.addresses else {}
    return {**blocks, **addresses, "topics": topics}


def span(first: int, last: int) -> dict[str, str]:
    return {"fromBlock": hex(first), "toBlock": hex(last)}
