"""Movements as a store takes and gives them: lines of CSV in, and rows of these columns out."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from blockcite.evm.abi.events import SYSTEM_EMITTER, TRANSFER
from blockcite.evm.chains import Chain
from blockcite.evm.values import Address, Log
from blockcite.ledger.movement import Kind, Movement, Seen
from blockcite.ledger.of_transaction import token_movements

COLUMNS = (
    *("block_number", "unix_time", "tx_hash", "log_index"),
    *("token", "sender", "recipient", "amount", "kind", "seen"),
)


class Csv(NamedTuple):
    """Oldest first. Hex is in lower case, an empty cell is NULL, and every line is ended."""

    rows: int
    text: str


def csv_of(movements: Iterable[Movement], times: Mapping[int, int]) -> Csv:
    return joined([dated(m.block, times[m.block], [_undated(m)]) for m in movements])


def joined(parts: Sequence[Csv]) -> Csv:
    return Csv(sum(part.rows for part in parts), "".join(part.text for part in parts))


def dated(block: int, unix_time: int, lines: Sequence[str]) -> Csv:
    start = f"{block},{unix_time},"
    return Csv(len(lines), start + start.join(lines))


def undated_by_block(logs: Sequence[Log], chain: Chain) -> dict[int, list[str]]:
    """The lines of the movements among logs that are newest first, for `dated`.

    A plain transfer skips the decoder, whose objects and checksums would treble the time.
    """
    emitters = set(map(attrgetter("address"), logs)) - {SYSTEM_EMITTER, chain.native_alias}
    tokens = {each: each.lower() for each in emitters}
    end, number, found = f"{Kind.TRANSFER},{Seen.IN_BLOCK}\n", int.from_bytes, {}
    for block, its_logs in groupby(reversed(logs), attrgetter("block")):
        lines = []
        for log in its_logs:
            _, position, tx_hash, emitter, topics, data = log
            if len(topics) == 3 and len(data) == 32 and topics[0] == TRANSFER and emitter in tokens:
                lines.append(
                    f"{tx_hash},{position},{tokens[emitter]},0x{topics[1].hex()[24:]},"
                    f"0x{topics[2].hex()[24:]},{number(data)},{end}"
                )
            else:
                lines += map(_undated, token_movements([log], chain))
        if lines:
            found[block] = lines
    return found


def _undated(movement: Movement) -> str:
    _, position, tx_hash, *rest = movement
    cells = ("" if cell is None else str(cell) for cell in (tx_hash, position, *rest))
    return ",".join(cells).lower() + "\n"


def movement_of(row: Sequence[Any]) -> Movement:
    block, _, tx_hash, position, *addresses, amount, kind, seen = row
    token, sender, recipient = (a and Address.of(bytes.fromhex(a[2:])) for a in addresses)
    moved = token, sender, recipient, int(amount)
    return Movement(block, position, tx_hash, *moved, Kind(kind), Seen(seen))
