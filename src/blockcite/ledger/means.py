"""What a search for movements may use, beside a node's blocks and balances, and how far it goes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from blockcite.evm.contents import Lead
from blockcite.evm.hints import Hints
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.runtime import Status, ToolError

MAX_MOVEMENTS = 10_000
"""Of one address in one period: of the coin, and again of all its tokens."""

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Means:
    hints: Hints = field(default_factory=Hints)
    home: Path | None = None
    """The state folder, whose store is read and added to."""
    keeps_all: bool = False
    """Whether even a quick search is stored."""
    asks_for_leads: bool = True
    """Of the indexer, and of the node's index of traces."""
    uses_traces: bool = True
    uses_operations: bool = True
    """Otterscan's list for a transaction, which only one holder's balance can bear out."""
    most: int = MAX_MOVEMENTS

    # These let a verifier go by no more and no less than a report's author did.
    is_a_check: bool = False
    oldest: int = 0
    """No earlier block is reconciled."""
    leads: Sequence[Lead] = ()
    token_leads: Sequence[Lead] = ()
    untraced: Collection[int] = ()


class TooBusy(ToolError):
    def __init__(self, address: Address, most: int) -> None:
        message = Phrase(
            "{address} has more than {most:,} movements in these blocks", address=address, most=most
        )
        super().__init__(Status.UNAVAILABLE, "too_busy", message, "Ask for a shorter period.")
