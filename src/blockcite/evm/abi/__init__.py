"""The little of the ABI that getters need. Replies come from strangers: nothing here raises."""

from functools import cache

from blockcite.evm.values import Address, Reverted, keccak
from blockcite.runtime.untrusted import MAX_TEXT, Untrusted

Reply = bytes | Reverted


@cache
def topic(signature: str) -> bytes:
    return keccak(signature.encode())


@cache
def selector(signature: str) -> bytes:
    return topic(signature)[:4]


def encode_call(signature: str, *arguments: Address | int | bytes) -> bytes:
    """Calldata for static arguments. `bytes` is a bytesN, padded on the right."""
    return selector(signature) + b"".join(map(word, arguments))


def word(value: Address | int | bytes) -> bytes:
    if isinstance(value, Address):
        return value.word
    if isinstance(value, int):
        return value.to_bytes(32, signed=value < 0)
    return value.ljust(32, b"\0")


def tail(data: bytes) -> bytes:
    """A dynamic `bytes` value: its length, then its content padded to whole words."""
    return word(len(data)) + data + bytes(-len(data) % 32)


def uint(reply: Reply, index: int = 0, bits: int = 256) -> int | None:
    """Word `index` of a reply, if it is there and fits."""
    # Some nodes deliver a revert as a result. Its selector makes the length uneven.
    if isinstance(reply, Reverted) or len(reply) % 32 or len(reply) < 32 * (index + 1):
        return None
    value = int.from_bytes(reply[32 * index : 32 * (index + 1)])
    return None if value >> bits else value


def address(reply: Reply, index: int = 0) -> Address | None:
    value = uint(reply, index, bits=160)
    return None if value is None else Address.of(value.to_bytes(20))


def addresses(reply: Reply, index: int = 0) -> list[Address] | None:
    """The `address[]` that word `index` points at."""
    offset = uint(reply, index)
    if offset is None or offset % 32 or (at := offset // 32) <= index:
        return None
    if (count := uint(reply, at)) is None or uint(reply, at + count) is None:
        return None
    found = [address(reply, at + 1 + position) for position in range(count)]
    return list(filter(None, found)) if all(found) else None


def signed(reply: Reply, index: int = 0) -> int | None:
    value = uint(reply, index)
    return None if value is None else int.from_bytes(word(value), signed=True)


def dynamic(reply: Reply, index: int = 0, base: int = 0) -> bytes | None:
    """The `bytes` that word `index` points at, by an offset counted from word `base`."""
    offset = uint(reply, index)
    if offset is None or offset % 32 or isinstance(reply, Reverted):
        return None
    at = base + offset // 32
    length, start = uint(reply, at), 32 * (at + 1)
    if at <= index or length is None or start + length > len(reply):
        return None
    return reply[start : start + length]


def text(reply: Reply) -> Untrusted | None:
    """A `string`, or the `bytes32` that older tokens return in its place."""
    raw = reply if isinstance(reply, bytes) and len(reply) == 32 else dynamic(reply)
    if raw is None:
        return None
    return Untrusted.of(raw.rstrip(b"\0")[: 4 * MAX_TEXT + 4].decode(errors="replace"))


def revert_reason(reply: Reply) -> Untrusted | None:
    data = reply.data if isinstance(reply, Reverted) else reply
    return text(data[4:]) if data[:4] == selector("Error(string)") else None
