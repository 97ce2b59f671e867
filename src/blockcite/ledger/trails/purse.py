"""The followed money among one holder's own. Units are alike, so only bounds can be known."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from blockcite.evm.values import Address
from blockcite.ledger.movement import Kind, Movement
from blockcite.ledger.trails.trail import Edge

_TRIFLE = 100
"""Other money of under one part in this many, as is kept for gas, is not called a mixture."""


class Outflow(NamedTuple):
    movement: Movement
    at_most: int
    """Of the followed money."""
    is_mixed: bool
    has_others: bool
    """Whether the holder had money that no trail brought."""


@dataclass
class Purse:
    """Of one asset. After each movement it holds from `least` to `most` of the followed money."""

    holder: Address
    balance: int
    least: int = 0
    most: int = 0

    def walk(self, movements: Sequence[Movement], arrivals: Iterable[Edge]) -> Iterator[Outflow]:
        """Every outflow that can hold some of what arrived."""
        due = _Due(arrivals)
        for each in self._in_order(movements):
            change = each.change_for(self.holder)
            if change > 0:
                sure, unsure = due.take(each)
                self.least, self.most = self.least + sure, self.most + sure + unsure
            elif change < 0:
                if self.most and each.kind is not Kind.FEE:
                    is_mixed = (self.balance - self.least) * _TRIFLE > each.amount
                    has_others = (self.balance - self.most) * _TRIFLE > each.amount
                    yield Outflow(each, min(each.amount, self.most), is_mixed, has_others)
                self.least = max(self.least - each.amount, 0)
                self.most = min(self.most, max(self.balance - each.amount, 0))
            self.balance += change

    def _in_order(self, movements: Sequence[Movement]) -> Iterator[Movement]:
        """A gain that only a balance shows has no place in its block.

        It comes last, as a refund does, unless the block's payments need it.
        """
        for _, group in groupby(movements, key=lambda each: each.block):
            block = list(group)
            others = [each for each in block if not each.is_unseen or each.recipient != self.holder]
            is_needed = self.balance + sum(each.change_for(self.holder) for each in others) < 0
            yield from block if is_needed else sorted(block, key=lambda each: each not in others)


class _Due:
    """What trails brought, to be recognised in the holder's own ledger."""

    def __init__(self, arrivals: Iterable[Edge]) -> None:
        self._left = Counter[tuple[int, str | None, bool]]()
        for edge in arrivals:
            self._left[edge.movement.block, edge.movement.tx_hash, edge.is_mixed] += (
                edge.movement.amount
            )

    def take(self, inflow: Movement) -> tuple[int, int]:
        """Its unmixed and its mixed part. A row that only a balance shows names no transaction."""
        taken = [0, 0]
        for (block, tx_hash, is_mixed), left in self._left.items():
            if block == inflow.block and inflow.tx_hash in (None, tx_hash):
                amount = min(left, inflow.amount - sum(taken))
                self._left[block, tx_hash, is_mixed] -= amount
                taken[is_mixed] += amount
        return taken[0], taken[1]
