"""What a transaction cost. A part that its receipt leaves out makes the whole unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

from blockcite.evm.chains import Chain
from blockcite.evm.transactions import OP_DEPOSIT, Transaction
from blockcite.evm.values import Block
from blockcite.ledger.token_events import TokenEvent

_OP_FEE_VAULT = "0x4200000000000000000000000000000000000011"
"""Every block of the OP Stack names it as its miner."""
_ADAPTER_SCALES = (1, 10**12)
"""Celo counts a fee in 18 decimals, also for a token that has 6."""


@dataclass(frozen=True)
class Fee:
    parts: dict[str, int | None]
    """In base units of the coin, or of the transaction's `fee_token`."""

    @property
    def total(self) -> int | None:
        return None if self.missing else sum(filter(None, self.parts.values()))

    @property
    def missing(self) -> list[str]:
        return [part for part, amount in self.parts.items() if amount is None]


def fee_of(tx: Transaction, chain: Chain, header: Block | None = None) -> Fee:
    """The header shows a rollup that the settings take for Ethereum."""
    is_op = chain.evm == "op" or (
        chain.evm == "ethereum" and header and header.header.get("miner") == _OP_FEE_VAULT
    )
    parts = dict(tx.fees)
    if is_op and tx.type != OP_DEPOSIT:
        parts.setdefault("l1", None)
    return Fee(parts | {"operator": None} if tx.has_operator_fee else parts)


def fee_transfers(tx: Transaction, events: Sequence[TokenEvent]) -> Sequence[TokenEvent]:
    """A token that pays the fee logs that last, as up to three transfers from the sender."""
    fee = tx.fees.get("execution")
    if not (tx.fee_token and fee):
        return ()
    for last in (events[-count:] for count in (1, 2, 3)):
        is_alike = len({(e.kind, e.sender, e.token) for e in last}) == 1
        if is_alike and (last[0].kind, last[0].sender) == ("erc20", tx.sender):
            paid = sum(event.amount for event in last)
            if any(abs(paid * scale - fee) <= 3 * (scale - 1) for scale in _ADAPTER_SCALES):
                return last
    return ()
