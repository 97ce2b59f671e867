"""What happened inside a transaction. No receipt holds it, so no proof can show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from blockcite.evm.transactions import Move
from blockcite.evm.values import ZERO_ADDRESS, Address

MAX_REVERT_DATA = 4096

Cause = Literal["revert", "out_of_gas", "invalid_opcode", "too_little_coin", "other"]
FrameKind = Literal["call", "create", "destroy"]
Teller = Literal["trace", "indexer", "replay"]
"""Who can tell of the inside: a node's trace, an indexer, or the call made again."""
ToldBy = Literal["trace", "indexer", "checked_indexer"]
"""Whose word it is that code moved coin. An indexer is checked where the node has the balances."""


class Halt(NamedTuple):
    """How a call failed."""

    cause: Cause
    data: bytes | None = None
    """What a revert returned. None where the endpoint does not pass that on."""


class Frame(NamedTuple):
    """One call of a trace."""

    depth: int
    sender: Address
    to: Address | None
    """None for a creation that failed."""
    value: int
    """What it sends. Code that is borrowed, as by DELEGATECALL, is sent nothing."""
    halt: Halt | None
    kind: FrameKind = "call"


class Message(NamedTuple):
    """A call to be made again."""

    sender: Address
    to: Address | None
    value: int
    data: bytes
    gas: int


@dataclass(frozen=True)
class Failure:
    halt: Halt
    teller: Teller
    log_index: int | None = None
    """Of the log that reports an operation's failure. None is the transaction itself."""
    callee: Address | None = None
    """Set where it gave no reason, and this is how its last call, to that address, failed."""


@dataclass(frozen=True)
class Inside:
    moves: tuple[Move, ...] = ()
    """The coin that code moved, without the transaction's own value."""
    teller: Teller | None = None
    """Who told of `moves`. With None, they are not known."""
    confirmed: tuple[Address, ...] | None = None
    """Those whose balances bear an indexer out, if the node has that block's balances."""
    failures: tuple[Failure, ...] = ()
    indexer_error: str | None = None

    @property
    def tellers(self) -> set[Teller]:
        return {*filter(None, [self.teller]), *(failure.teller for failure in self.failures)}


def moves_in(frames: Sequence[Frame]) -> tuple[Move, ...]:
    """The coin that calls below the first one moved. A failure undoes all the calls beneath it."""
    moves, failed_at = [], None
    created = {frame.to for frame in frames if frame.kind == "create"}
    for frame in frames:
        if failed_at is None or frame.depth <= failed_at:
            failed_at = frame.depth if frame.halt else None
        if failed_at is None and frame.depth and frame.value and frame.to:
            # A new contract that leaves its coin to itself destroys it.
            is_burnt = frame.kind == "destroy" and frame.sender == frame.to and frame.to in created
            moves.append(Move(frame.sender, ZERO_ADDRESS if is_burnt else frame.to, frame.value))
    return tuple(moves)


def caught_failures(frames: Sequence[Frame], caller: Address) -> list[int]:
    """The places of the calls by `caller` that failed while all the calls above them stood."""
    places, failed_at = [], None
    for place, frame in enumerate(frames):
        if failed_at is None or frame.depth <= failed_at:
            failed_at = frame.depth if frame.halt else None
            if frame.halt and frame.sender == caller:
                places.append(place)
    return places


def failure_at(frames: Sequence[Frame], place: int, log_index: int | None) -> Failure | None:
    """Why that call failed. A bare revert is followed down, as long as the last call failed too."""
    top, last_at_depth = frames[place], dict[int, Frame]()
    for frame in frames[place + 1 :]:
        if frame.depth <= top.depth:
            break
        last_at_depth[frame.depth] = frame
        last_at_depth.pop(frame.depth + 1, None)
    cause = top
    while cause.halt and cause.halt.cause == "revert" and not cause.halt.data:
        below = last_at_depth.get(cause.depth + 1)
        if not (below and below.halt):
            cause = top
            break
        cause = below
    if cause.halt is None or cause.halt == Halt("revert", None):
        return None
    return Failure(cause.halt, "trace", log_index, None if cause is top else cause.to)
