"""A number that the chain holds after each block, set against what the known movements predict."""

import asyncio
from bisect import bisect_left, bisect_right, insort
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import NamedTuple

ROUND = 100
"""Reads in one round of a search, which most endpoints take as one request."""
_MOST_PARTS = 10
"""Halving takes the fewest reads. While a round has room, more parts save rounds."""


class Drift(NamedTuple):
    """In these blocks the number changed by `amount` more than was predicted."""

    first: int
    last: int
    amount: int

    @property
    def is_one_block(self) -> bool:
        return self.first == self.last


class Gauge:
    def __init__(self, read: Callable[[int], Awaitable[int]]) -> None:
        self._read = read
        self.readings: dict[int, int] = {}
        self._marks: list[int] = []
        """The blocks that were read, in order."""
        self._changes: dict[int, int] = {}
        self._changed: list[int] = []
        self._drifts: dict[int, Drift] = {}
        """By last block."""

    async def sample(self, blocks: Iterable[int]) -> None:
        """If a read fails, the others are kept."""
        new = sorted(set(blocks).difference(self.readings))
        found = await asyncio.gather(*map(self._read, new), return_exceptions=True)
        for block, value in zip(new, found, strict=True):
            if isinstance(value, int):
                self.note(block, value)
        for failure in (each for each in found if isinstance(each, BaseException)):
            raise failure

    def note(self, block: int, value: int) -> None:
        if block not in self.readings:
            insort(self._marks, block)
        self.readings[block] = value
        self._compare_at(block)
        self._compare_at(block + 1)

    def expect(self, block: int, change: int) -> None:
        """Predict a block's change, in place of any earlier prediction."""
        if block not in self._changes:
            insort(self._changed, block)
        self._changes[block] = change
        self._compare_at(block)

    def change_in(self, block: int) -> int | None:
        """What it really did, if that block and the one before were read."""
        before, after = self.readings.get(block - 1), self.readings.get(block)
        return None if before is None or after is None else after - before

    def drifts(self) -> list[Drift]:
        """Newest first."""
        return sorted(self._drifts.values(), reverse=True)

    def _compare_at(self, block: int) -> None:
        """Between the two readings that enclose the block."""
        index = bisect_left(self._marks, block)
        if not 0 < index < len(self._marks):
            return
        before, last = self._marks[index - 1], self._marks[index]
        inside = slice(bisect_right(self._changed, before), bisect_right(self._changed, last))
        predicted = sum(self._changes[each] for each in self._changed[inside])
        if amount := self.readings[last] - self.readings[before] - predicted:
            self._drifts[last] = Drift(before + 1, last, amount)
        else:
            self._drifts.pop(last, None)


def cuts(drifts: Sequence[Drift], room: int = ROUND) -> list[int]:
    """At most `room` blocks to read, which split the first of these ranges."""
    parts = min(max(room // max(len(drifts), 1), 1) + 1, _MOST_PARTS)
    blocks = (
        first - 1 + (last - first + 1) * part // parts
        for first, last, _ in drifts[:room]
        for part in range(1, parts)
    )
    return list(dict.fromkeys(blocks))
