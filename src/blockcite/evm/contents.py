"""What a block holds, as far as it was asked for, and where else it may be worth looking."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Address, Block

GWEI = 10**9
"""Withdrawals are counted in it."""


class Entry(NamedTuple):
    """What a block says of a transaction, before its receipt is read."""

    hash: str
    sender: Address
    to: Address | None


Choice = Callable[[Entry], bool]


class Contents(NamedTuple):
    header: Block
    transactions: Sequence[Transaction]
    """Those that were chosen, in the block's order."""
    withdrawals: Sequence[tuple[Address, int]]
    """Each recipient, with its wei."""
    is_empty: bool
    """Whether it has no transaction at all, and no uncle."""


class Lead(NamedTuple):
    """Someone's word that an address took part in a transaction. No number may rest on it."""

    block: int
    tx_hash: str | None = None


@dataclass
class CitedLeads:
    """What a report that is being checked lists of one address's movements."""

    leads: list[Lead] = field(default_factory=list)
    token_leads: list[Lead] = field(default_factory=list)
    untraced: set[int] = field(default_factory=set)
    """The blocks of which its author had no trace."""
