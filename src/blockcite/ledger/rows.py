"""Movements as a store takes and gives them: lines of CSV in, and rows of these columns out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from blockcite.evm.abi.events import Event
from blockcite.evm.values import Address
from blockcite.ledger.movement import LOGGED_KINDS, Kind, Movement, Seen

COLUMNS = (
    *("block_number", "unix_time", "tx_hash", "log_index"),
    *("token", "sender", "recipient", "amount", "kind", "seen"),
)
"""Hex is in lower case, and an empty cell is NULL."""


def lines_of(movements: Iterable[Movement], times: Mapping[int, int]) -> list[str]:
    lines = []
    for block, position, tx_hash, *rest in movements:
        cells = (block, times[block], tx_hash, position, *rest)
        lines.append(",".join("" if cell is None else str(cell) for cell in cells).lower())
    return lines


def lines_of_events(events: Iterable[Event], times: Mapping[int, int]) -> list[str]:
    """The lines of their movements. Making those first would checksum every address."""
    ends = {name: f"{kind},{Seen.IN_BLOCK}" for name, kind in LOGGED_KINDS.items()}
    return [
        f"{block},{times[block]},{tx_hash},{position},{token.lower()},"
        f"0x{sender.hex()},0x{recipient.hex()},{amount},{ends[kind]}"
        for kind, sender, recipient, amount, (block, position, tx_hash, token, _, _) in events
    ]


def movement_of(row: Sequence[Any]) -> Movement:
    block, _, tx_hash, position, *addresses, amount, kind, seen = row
    token, sender, recipient = (a and Address.of(bytes.fromhex(a[2:])) for a in addresses)
    moved = token, sender, recipient, int(amount)
    return Movement(block, position, tx_hash, *moved, Kind(kind), Seen(seen))
