"""The logs that are no transfer or approval: decoded where an ABI fits, or else by their topic."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from blockcite.evm.abi.catalog import Decoded
from blockcite.evm.abi.codec import plain
from blockcite.evm.values import Address, Log
from blockcite.tools.transactions.decoder import Name, name_of

MAX_DECODED, MAX_UNDECODED = 30, 20
_LONGEST_DATA = 2048


@dataclass(frozen=True)
class DecodedRow:
    log_index: int
    emitter: Address
    event: Name
    """With the names of its values. `get_events` takes it as it is."""
    values: list[Any] | None
    """None if they are too long to list."""


@dataclass(frozen=True)
class UndecodedRow:
    log_index: int
    """Of the first with this emitter and topic."""
    emitter: Address
    topic: str | None
    count: int


def kept_decoded(logs: Sequence[tuple[Log, Decoded]]) -> list[tuple[Log, Decoded]]:
    """Each kind of event once before any twice, so that no common one hides a rare one."""
    seen, turns = Counter[bytes](), []
    for log, _ in logs:
        seen[log.topics[0]] += 1
        turns.append(seen[log.topics[0]])
    return [
        logs[at] for at in sorted(sorted(range(len(logs)), key=turns.__getitem__)[:MAX_DECODED])
    ]


def decoded_row(log: Log, decoded: Decoded) -> DecodedRow:
    values = plain(decoded.values) if len(log.data) <= _LONGEST_DATA else None
    return DecodedRow(log.position, log.address, name_of(decoded, str(decoded.signature)), values)


def undecoded_rows(logs: Sequence[Log]) -> list[UndecodedRow]:
    """One for each emitter and topic."""
    counts = Counter((log.address, log.topics[:1]) for log in logs)
    first = {(log.address, log.topics[:1]): log.position for log in reversed(logs)}
    return [
        UndecodedRow(first[key], key[0], f"0x{key[1][0].hex()}" if key[1] else None, count)
        for key, count in counts.items()
    ]
