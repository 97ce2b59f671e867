"""Multicall3's `aggregate3`: its calldata and its reply."""

from blockcite.evm import abi
from blockcite.evm.values import Address

_AGGREGATE3 = abi.selector("aggregate3((address,bool,bytes)[])")


def encode_aggregate3(calls: list[tuple[Address, bytes]]) -> bytes:
    offsets, items, offset = [], [], 32 * len(calls)
    for to, data in calls:
        items.append(to.word + abi.word(1) + abi.word(96) + abi.tail(data))
        offsets.append(abi.word(offset))
        offset += len(items[-1])
    return b"".join([_AGGREGATE3, abi.word(32), abi.word(len(calls)), *offsets, *items])


def decode_aggregate3(reply: bytes, count: int) -> list[bytes | None] | None:
    """Each sub-call's return data, or None for one that failed. None if the reply is no list."""
    if abi.uint(reply, 0) != 32 or abi.uint(reply, 1) != count:
        return None
    results = []
    for index in range(count):
        item = 2 + (abi.uint(reply, 2 + index) or 0) // 32
        succeeded = abi.uint(reply, item) == 1
        results.append(abi.dynamic(reply, item + 1, base=item) if succeeded else None)
    return results
