"""What one call read on a chain, so that none of its facts can claim a firmer basis than that."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property

from blockcite.runtime import Fact
from blockcite.runtime.provenance import Basis, Included

_UNPROVABLE = (Basis.SCANNED, Basis.TRACED, Basis.SIMULATED, Basis.STORED)
_NOTHING = Included()


@dataclass(eq=False)
class Trail:
    """Reads that start inside `with Trail()` are noted on it, and on no other."""

    chains: set[int] = field(default_factory=set)
    state_blocks: set[int] = field(default_factory=set)
    headers: set[int] = field(default_factory=set)
    transactions: set[str] = field(default_factory=set)
    has_scanned: bool = False

    def __enter__(self) -> "Trail":
        self._token = _current.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._token)
        del self._token  # it holds the context of the call, which this trail may outlive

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
            return fact.but(basis=Basis.STORED)
        named = fact.included if fact.basis is Basis.INCLUDED else _NOTHING
        if self.has_scanned and not named.logs:
            return fact.but(basis=Basis.SCANNED)
        # Naming what it rests on spares a fact the proof of every header that a search looked at.
        is_named = named != _NOTHING
        if is_named and not self._has_read(named):
            return fact.but(basis=Basis.STORED)
        if is_named:
            return fact.but(basis=Basis.INCLUDED, included=self._included(named))
        basis = Basis.INCLUDED if self.transactions else Basis.STATE
        return fact.but(basis=basis, included=self._all_included)

    @cached_property
    def _all_included(self) -> Included:
        """Facts are grounded once their call has ended, so they can all share this."""
        return self._included(Included(blocks=tuple(self.headers), with_fees=True))

    def _included(self, named: Included) -> Included:
        blocks = tuple(self.state_blocks.union(named.blocks))
        return Included(blocks, named.logs, tuple(self.transactions), named.with_fees)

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
