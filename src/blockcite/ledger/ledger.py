"""One address's ledger: all that a search found of its coin and its tokens in a period."""

from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from pydantic import Field

from blockcite.evm.reader import Reader
from blockcite.evm.values import Address, Coverage
from blockcite.ledger.coin_history import read_coin
from blockcite.ledger.means import Means, Progress
from blockcite.ledger.movement import BaseUnits, BlockNumber, Movement, TxHash
from blockcite.ledger.spans import Span
from blockcite.ledger.token_history import read_token_logs, reconcile_tokens
from blockcite.runtime import ToolError


class Unexplained(NamedTuple):
    """In these blocks a balance changed by `amount` more than the movements found."""

    token: Address | None
    first: BlockNumber
    last: BlockNumber
    amount: BaseUnits


class Price(NamedTuple):
    """A feed's answer for one whole token, in one block."""

    token: Address | None
    block: BlockNumber
    answer: BaseUnits
    decimals: Annotated[int, Field(ge=0, le=77)]


@dataclass(frozen=True)
class Ledger:
    """A report with proofs carries it as a claim, and the proofs are held against it."""

    holder: Address
    first: Annotated[BlockNumber, Field(ge=1)]
    """The first block that was reconciled. The opening balances are of the one before."""
    scanned: Coverage
    """For the logs of tokens."""
    tokens: list[Address]
    """Those whose balances were read."""
    movements: list[Movement]
    """Oldest first."""
    forged: list[Movement]
    """Those of `movements` that moved no balance."""
    unexplained: list[Unexplained]
    """Of tokens. The coin's are among its movements."""
    sent: dict[TxHash, BlockNumber]
    """The holder's own transactions."""
    times: dict[BlockNumber, BlockNumber]
    prices: list[Price] = field(default_factory=list)


@dataclass(frozen=True)
class Search:
    """How the search for a ledger went."""

    coin_stopped_by: ToolError | None = None
    scan_stopped_by: ToolError | None = None
    had_leads: bool = False
    lacks_traces: bool = False


async def read_ledger(
    reader: Reader, holder: Address, first: int, means: Means, progress: Progress
) -> tuple[Ledger, Search]:
    """From `first` to the reader's block. Only the coin's blocks are dated, and none is priced.

    None of its thousands of reads stays under the task's pin, or will be proven. They go by blocks'
    numbers, so the pin must be confirmed afterwards.
    """
    reader = Reader(reader.pin.bare(), reader.block, reader.reach)
    wanted = Span(address=holder, token=None, from_block=first, to_block=reader.block.number)
    coin = await read_coin(reader.pin, wanted, means, progress)
    logs = await read_token_logs(reader, wanted, means, progress)
    period = wanted.over(min(coin.first, wanted.to_block), wanted.to_block)
    tokens = await reconcile_tokens(reader, period, logs.movements, progress)
    ledger = Ledger(
        holder=holder,
        first=coin.first,
        scanned=logs.covered,
        tokens=list(tokens.drifts),
        movements=sorted(coin.movements + tokens.movements, key=lambda each: each.order),
        forged=tokens.forged,
        unexplained=[Unexplained(t, *d) for t, drifts in tokens.drifts.items() for d in drifts],
        sent=coin.sent,
        times=coin.times,
    )
    return ledger, Search(coin.stopped_by, logs.stopped_by, coin.had_leads, coin.lacks_traces)
