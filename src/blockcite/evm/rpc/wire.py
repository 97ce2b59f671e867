"""JSON-RPC's spellings, parsed strictly: a reply of the wrong shape is a fault, never a zero."""

import re
from binascii import unhexlify
from functools import lru_cache
from typing import Any

from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.values import Address, Block, Log, LogFilter

_QUANTITY = re.compile(r"0x[0-9a-fA-F]{1,64}")
_HASH = re.compile(r"0x[0-9a-f]{64}")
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


def logs(value: Any, block_hashes: dict[int, str]) -> list[Log]:
    """The logs that still stand. All logs of one block must agree with `block_hashes` on it."""
    if not isinstance(value, list):
        raise Fault(Kind.GARBLED)
    parsed, block, number = [], None, 0
    try:
        for item in value:  # a million times in a long scan, so it calls no Python function
            if item.get("removed"):
                continue
            if block != (block := (item["blockNumber"], item["blockHash"])):
                number, block_hash = int(block[0], 16), block[1].lower()
                if block_hashes.setdefault(number, block_hash) != block_hash:
                    raise Fault(Kind.BEHIND)
            tx_hash, topics = item["transactionHash"], []
            for topic in item["topics"]:
                if len(topic) != 66:
                    raise Fault(Kind.GARBLED)
                topics.append(unhexlify(topic[2:]))
            if len(tx_hash) != 66:
                raise Fault(Kind.GARBLED)
            fields = (
                number,
                int(item["logIndex"], 16),
                "0x" + unhexlify(tx_hash[2:]).hex(),
                _emitter(item["address"]),
                tuple(topics),
                unhexlify(item["data"][2:]),
            )
            parsed.append(tuple.__new__(Log, fields))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Fault(Kind.GARBLED) from None
    return parsed


def log_query(wanted: LogFilter, blocks: dict[str, str]) -> dict[str, Any]:
    topics = [["0x" + topic.hex() for topic in choices] or None for choices in wanted.topics]
    addresses = {"address": list(wanted.addresses)} if wanted.addresses else {}
    return {**blocks, **addresses, "topics": topics}


def span(first: int, last: int) -> dict[str, str]:
    return {"fromBlock": hex(first), "toBlock": hex(last)}
