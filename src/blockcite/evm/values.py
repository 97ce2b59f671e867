"""The typed values that chain data is parsed into at the edge."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from pydantic_core import core_schema
from sha3 import keccak_256

_HEX_ADDRESS = re.compile(r"0[xX][0-9a-fA-F]{40}")
# EIP-55 for all forty digits at once: a letter is a capital where the hash's digit is 8 or more.
_CASE_BIT_IF_HIGH = bytes(0x20 * (char in b"89abcdef") for char in range(256))
_CASE_BIT_IF_LETTER = bytes(0x20 * (char in b"abcdef") for char in range(256))
_LAST_PRINTABLE_TIME = 253_402_300_799  # the end of the year 9999


def keccak(data: bytes) -> bytes:
    digest: bytes = keccak_256(data).digest()
    return digest


class Address(str):
    """Twenty bytes in EIP-55 spelling. Make one with `parse` or `of`."""

    __slots__ = ()

    @staticmethod
    @lru_cache(maxsize=2048)
    def parse(text: str) -> "Address":
        if not _HEX_ADDRESS.fullmatch(text):
            raise ValueError("must be an address, 0x and 40 hex digits; a symbol is not enough")
        digits = text[2:]
        address = Address.of(bytes.fromhex(digits))
        if digits not in (address[2:], digits.lower(), digits.upper()):
            raise ValueError("has a wrong checksum, so it was probably mistyped; copy it again")
        return address

    @staticmethod
    @lru_cache(maxsize=8192)
    def of(raw: bytes) -> "Address":
        if len(raw) != 20:
            raise ValueError("an address has 20 bytes")
        digits = raw.hex().encode()
        marks = keccak(digits)[:20].hex().encode().translate(_CASE_BIT_IF_HIGH)
        letters = digits.translate(_CASE_BIT_IF_LETTER)
        flips = int.from_bytes(marks) & int.from_bytes(letters)
        return Address("0x" + (int.from_bytes(digits) ^ flips).to_bytes(40).decode())

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        """So that a field of this type is checked when it is loaded."""
        return core_schema.no_info_after_validator_function(cls.parse, core_schema.str_schema())

    @property
    def raw(self) -> bytes:
        return bytes.fromhex(self[2:])

    @property
    def word(self) -> bytes:
        """As an ABI argument or a log topic."""
        return bytes.fromhex(self[2:]).rjust(32, b"\0")


ZERO_ADDRESS = Address.of(bytes(20))
BURN_ADDRESSES = (
    ZERO_ADDRESS,
    Address.of((0xDEAD).to_bytes(20)),
    Address.of((1).to_bytes(20)),
    Address.parse("0xdead000000000000000042069420694206942069"),
)
"""Where tokens and ownership are sent to be given up. Nobody has their keys."""


@dataclass(frozen=True, slots=True)
class Amount:
    """Exact decimal strings. Without usable decimals only the raw amount is known."""

    raw_amount: str
    decimals: int | None
    amount: str | None

    @classmethod
    def of(cls, raw: int, decimals: int | None) -> "Amount":
        return cls(str(raw), decimals, None if decimals is None else shift_point(raw, decimals))


def shift_point(raw: int, places: int) -> str:
    """`raw / 10**places` in full. Floats and `Decimal`'s default 28 digits would both round."""
    whole, fraction = divmod(abs(raw), 10**places)
    digits = f"{whole}.{fraction:0{places}d}".rstrip("0") if fraction else str(whole)
    return f"-{digits}" if raw < 0 else digits


@lru_cache(maxsize=64)
def iso_time(timestamp: int) -> str:
    moment = datetime.fromtimestamp(min(timestamp, _LAST_PRINTABLE_TIME), UTC)
    return moment.isoformat().replace("+00:00", "Z")


@dataclass(frozen=True, slots=True)
class Block:
    number: int
    hash: str
    timestamp: int
    header: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """The header's fields, named and spelled as in JSON-RPC."""

    def __hash__(self) -> int:
        """It is in the key of every read."""
        return self.number


class Log(NamedTuple):
    block: int
    position: int
    """The log's index in its block."""
    tx_hash: str
    address: Address
    topics: tuple[bytes, ...]
    data: bytes


@dataclass(frozen=True, slots=True)
class LogFilter:
    """As in `eth_getLogs`: each position lists its choices, and no choices means any."""

    addresses: tuple[Address, ...]
    topics: tuple[tuple[bytes, ...], ...]

    def matches(self, log: Log) -> bool:
        return self.matches_all([log])

    def matches_all(self, logs: list[Log]) -> bool:
        """Column by column, which is several times quicker than log by log."""
        topics = [log.topics for log in logs]
        if logs and min(map(len, topics)) < len(self.topics):
            return False
        columns = [(map(itemgetter(i), topics), choices) for i, choices in enumerate(self.topics)]
        emitters = not self.addresses or {log.address for log in logs} <= set(self.addresses)
        return emitters and all(set(found) <= set(choices) for found, choices in columns if choices)


@dataclass(frozen=True, slots=True)
class Coverage:
    """What a scan really saw."""

    from_block: int
    to_block: int
    only_tokens: tuple[str, ...] | None = None
    """Set where the endpoint would not scan every token, and the known ones were scanned."""

    @property
    def opening_blocks(self) -> tuple[int, int]:
        """Their times show whether a period is all in the scan. Genesis may have none."""
        return self.from_block, self.from_block - 1 if self.from_block else 1


class Chunk(NamedTuple):
    """Every matching log of blocks `first` to `last`, each once, newest first."""

    first: int
    last: int
    logs: list[Log]


@dataclass(frozen=True, slots=True)
class Reverted:
    """The contract itself failed the call. That is an answer, unlike a failed read."""

    data: bytes = b""


def block_hash_in(text: str) -> str | None:
    """As a person types one: in either letter case, with or without its 0x."""
    found = re.fullmatch("(?:0x)?([0-9a-f]{64})", text.strip().lower())
    return f"0x{found[1]}" if found else None
