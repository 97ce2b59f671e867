"""One movement of the coin or of a token, wherever it was learned."""

from enum import StrEnum
from typing import Annotated, NamedTuple

from pydantic import Field, PlainSerializer

from blockcite.evm.abi.events import Event
from blockcite.evm.values import Address

BlockNumber = Annotated[int, Field(ge=0, lt=2**62)]
BaseUnits = Annotated[int, Field(gt=-(2**300), lt=2**300), PlainSerializer(str)]
"""JSON holds it as text, which no reader rounds."""
TxHash = Annotated[str, Field(pattern=r"^0x[0-9a-f]{64}$")]


class Kind(StrEnum):
    TRANSFER = "transfer"
    FEE = "fee"
    WRAP = "wrap"
    UNWRAP = "unwrap"
    WITHDRAWAL = "withdrawal"
    """From the beacon chain."""
    REWARD = "reward"
    """For making a block."""
    SELF_DESTRUCT = "self_destruct"
    DEPOSIT = "deposit"
    """Onto a rollup, from its parent chain."""
    UNEXPLAINED = "unexplained"
    """A change of the coin's balance that nothing in its block can have made."""


class Seen(StrEnum):
    """What shows a movement."""

    IN_BLOCK = "in_block"
    """A transaction, a receipt or a block's list of withdrawals."""
    IN_TRACE = "in_trace"
    IN_BALANCE = "in_balance"
    """Only the balance before and after its block. It may be the net of several."""


class Movement(NamedTuple):
    block: BlockNumber
    position: Annotated[int, Field(ge=0, lt=2**32)]
    """A log's index in its block. The coin's movements count from zero in each block."""
    tx_hash: TxHash | None
    token: Address | None
    """None is the chain's coin."""
    sender: Address | None
    """None where it is not known, or is nobody, as for a reward."""
    recipient: Address | None
    amount: Annotated[BaseUnits, Field(ge=0)]
    kind: Kind = Kind.TRANSFER
    seen: Seen = Seen.IN_BLOCK

    @staticmethod
    def logged(event: Event) -> "Movement":
        """Of an ERC-20 transfer, or of a wrap, whose token comes from the zero address."""
        kind, sender, recipient, amount, log = event
        parties = Address.of(sender), Address.of(recipient)
        place = log.block, log.position, log.tx_hash
        return Movement(*place, log.address, *parties, amount, _LOGGED_KINDS[kind])

    @property
    def order(self) -> tuple[int, bool, int]:
        """Oldest first. In a block the coin comes first, as it shares no order with logs."""
        return self.block, self.token is not None, self.position

    @property
    def is_unseen(self) -> bool:
        """Whether code moved it, and no trace showed the other party."""
        return self.seen is Seen.IN_BALANCE and self.kind is Kind.TRANSFER

    def change_for(self, holder: Address) -> int:
        return self.amount * ((self.recipient == holder) - (self.sender == holder))

    def counterparty(self, holder: Address) -> Address | None:
        return self.recipient if self.sender == holder else self.sender


_LOGGED_KINDS = {"erc20": Kind.TRANSFER, "wrap": Kind.WRAP, "unwrap": Kind.UNWRAP}
TOKEN_EVENTS = frozenset(_LOGGED_KINDS)
"""The kinds of `Event` that move a token."""
