"""What one call read on a chain, so that none of its facts can claim a firmer basis than that."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from blockcite.runtime import Fact
from blockcite.runtime.provenance import Basis, Included

_UNPROVABLE = (Basis.SCANNED, Basis.TRACED, Basis.SIMULATED, Basis.STORED)


@dataclass(eq=False)
class Trail:
    chains: set[int] = field(default_factory=set)
    state_blocks: set[int] = field(default_factory=set)
    headers: set[int] = field(default_factory=set)
    transactions: set[str] = field(default_factory=set)
    has_scanned: bool = False

    def join(self, other: "Trail") -> None:
        self.chains |= other.chains
        self.state_blocks |= other.state_blocks
        self.headers |= other.headers
        self.transactions |= other.transactions
        self.has_scanned |= other.has_scanned

    def ground(self, fact: Fact) -> Fact:
        """The fact with the basis that it claims, or a weaker one if the call read more or less."""
        if fact.basis in _UNPROVABLE or (fact.basis is Basis.DERIVED and not self.chains):
            return fact
        if len(self.chains) != 1:  # a proof is of one chain
            return replace(fact, basis=Basis.STORED)
        named = fact.included if fact.basis is Basis.INCLUDED else Included()
        if self.has_scanned and not named.logs:
            return replace(fact, basis=Basis.SCANNED)
        if not self._has_read(named):
            return replace(fact, basis=Basis.STORED)
        # Naming what it rests on spares a fact the proof of every header that a search looked at.
        is_named = named != Included()
        included = Included(
            blocks=tuple(self.state_blocks.union(named.blocks if is_named else self.headers)),
            logs=named.logs,
            transactions=tuple(self.transactions),
            with_fees=named.with_fees or not is_named,
        )
        basis = Basis.INCLUDED if is_named or self.transactions else Basis.STATE
        return replace(fact, basis=basis, included=included)

    def _has_read(self, named: Included) -> bool:
        return (
            self.headers.issuperset(named.blocks)
            and self.transactions.issuperset(named.transactions)
            and (self.has_scanned or not named.logs)
        )


_current: ContextVar[Trail] = ContextVar("trail")


def trail_on(chain_id: int) -> Trail:
    """The trail of the running call, which is about to read this chain."""
    trail = _current.get(None) or Trail()
    trail.chains.add(chain_id)
    return trail


@contextmanager
def recording(trail: Trail) -> Iterator[Trail]:
    """Reads that start inside are noted on `trail`, and on no other."""
    token = _current.set(trail)
    try:
        yield trail
    finally:
        _current.reset(token)
