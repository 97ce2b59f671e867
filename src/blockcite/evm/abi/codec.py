"""Any ABI value, through eth-abi. Data comes from strangers, so what does not fit is None.

eth-abi is slow to import, and is loaded by the first value that needs it.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from blockcite.evm.abi.signatures import Parameter, Signature
from blockcite.evm.values import Address, Log
from blockcite.runtime.untrusted import MAX_TEXT, Untrusted

AbiValue = bool | int | Address | bytes | Untrusted | tuple["AbiValue", ...]
"""A `string` is a stranger's text. An array is a tuple too."""

_MOST_READ = 4_000_000


class Hashed(bytes):
    """An indexed string, array or tuple, of which a log holds only the hash."""


class Leaf(NamedTuple):
    """One elementary value inside a decoded one."""

    path: str
    """Such as `order.amounts[2]`. A part that has no name goes by its position."""
    type: str
    value: bool | int | Address | bytes | Untrusted


def decode(
    parameters: Sequence[Parameter], data: bytes, *, exactly: bool = False
) -> tuple[AbiValue, ...] | None:
    """As in Solidity, data may go on after the last value, unless it must fit `exactly`."""
    from eth_abi.exceptions import DecodingError

    # Pointers may all lead to the same bytes, which makes a small reply a vast value.
    # eth-abi itself reads a word once more for each tuple around it.
    depth = max((each.depth for each in parameters), default=0)
    stream = _metered_stream()(data, allowance=min(len(data) << (depth + 2), _MOST_READ))
    try:
        raw = _decoder(tuple(each.type for each in parameters))(stream)
    except (DecodingError, OverflowError, ValueError):
        return None
    if exactly and len(data) > stream.reach + -stream.reach % 32:
        return None
    return tuple(map(_typed, parameters, raw))


def decode_call(signature: Signature, data: bytes) -> tuple[AbiValue, ...] | None:
    """The arguments in a call's data, or in an error's."""
    return decode(signature.inputs, data[4:]) if data[:4] == signature.selector else None


def decode_log(signature: Signature, log: Log) -> tuple[AbiValue, ...] | None:
    indexed = [each for each in signature.inputs if each.indexed]
    if log.topics[:1] != (signature.topic,) or len(log.topics) != 1 + len(indexed):
        return None
    body = decode([each for each in signature.inputs if not each.indexed], log.data, exactly=True)
    heads = list(map(_from_topic, indexed, log.topics[1:]))
    if body is None or None in heads:
        return None
    in_topics, in_data = (head for head in heads if head is not None), iter(body)
    return tuple(next(in_topics if each.indexed else in_data) for each in signature.inputs)


def encode(parameters: Sequence[Parameter], values: Sequence[object]) -> bytes:
    """Raises `ValueError` for a value that is not of its type."""
    from eth_abi.abi import encode as encode_all
    from eth_abi.exceptions import EncodingError

    try:
        return encode_all([each.type for each in parameters], values)
    except EncodingError as error:
        raise ValueError("a value is not of its type") from error


def leaves(parameters: Sequence[Parameter], values: Sequence[AbiValue]) -> Iterator[Leaf]:
    for key, parameter, value in zip(keys_of(parameters), parameters, values, strict=True):
        yield from _leaves(key, parameter, value)


def keys_of(parameters: Sequence[Parameter]) -> list[str]:
    """Their names. One that has none, or shares its name, goes by its position."""
    names = [each.name for each in parameters]
    return [name if name and names.count(name) == 1 else str(at) for at, name in enumerate(names)]


def plain(value: AbiValue) -> Any:
    """For a tool's `data`: integers in decimal, bytes in hex, and tuples as lists."""
    match value:
        case bool() | Address() | Untrusted():
            return value
        case int():
            return str(value)
        case bytes():
            return "0x" + value.hex()
    return list(map(plain, value))


def _leaves(path: str, parameter: Parameter, value: AbiValue) -> Iterator[Leaf]:
    if not isinstance(value, tuple):
        yield Leaf(path, parameter.type, value)
    elif parameter.arrays:
        for at, item in enumerate(value):
            yield from _leaves(f"{path}[{at}]", parameter.item, item)
    else:
        for leaf in leaves(parameter.components, value):
            yield leaf._replace(path=f"{path}.{leaf.path}")


def _from_topic(parameter: Parameter, topic: bytes) -> AbiValue | None:
    if parameter.depth or parameter.base in ("bytes", "string"):
        return Hashed(topic)
    decoded = decode([parameter], topic)
    return decoded[0] if decoded else None


def _typed(parameter: Parameter, raw: Any) -> AbiValue:
    if parameter.arrays:
        return tuple(_typed(parameter.item, item) for item in raw)
    if parameter.components:
        return tuple(map(_typed, parameter.components, raw))
    if parameter.base == "address":
        return Address.of(bytes.fromhex(raw[2:]))
    if parameter.base == "string":
        return Untrusted.of(raw[: 4 * MAX_TEXT + 4].decode(errors="replace"))
    value: bool | int | bytes = raw
    return value


def _decoder(types: tuple[str, ...]) -> Any:
    """Strings are read as bytes, since they need not be UTF-8. eth-abi caches the decoder."""
    from eth_abi.registry import registry

    as_bytes = (each.replace("string", "bytes") for each in types)
    return registry.get_tuple_decoder(*as_bytes, strict=False)


@cache
def _metered_stream() -> Any:
    from eth_abi.decoding import ContextFramesBytesIO

    class MeteredStream(ContextFramesBytesIO):
        """It notes how far it was read, and fails once more than its allowance has been."""

        def __init__(self, data: bytes, allowance: int) -> None:
            super().__init__(data)  # type: ignore[no-untyped-call]
            self.allowance, self.reach, self.last = allowance, 0, b""

        def read(self, size: int | None = -1) -> bytes:
            piece = super().read(size)
            # Only padding may be missing. eth-abi would give what there is of longer bytes.
            if len(piece) < (size or 0) and len(piece) < int.from_bytes(self.last):
                raise ValueError("the data ends before the length that it states")
            self.last = piece[:32]
            self.allowance -= len(piece)
            self.reach = max(self.reach, self.tell())
            if self.allowance < 0:
                raise ValueError("the data points at itself too often")
            return piece

    return MeteredStream
