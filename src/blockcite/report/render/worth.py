"""What a wallet holds and owes, as bars on one scale of dollars."""

from typing import NamedTuple

from blockcite.evm.positions.base import PositionKind
from blockcite.report.render.ledger import number
from blockcite.report.render.view import Account, Placement
from blockcite.report.schema import Evidence

_MOST_BARS = 12
"""Of what it holds. Every debt has one."""


class Bar(NamedTuple):
    amount: Evidence
    usd: Evidence
    where: Placement | None
    is_debt: bool
    length: float
    """In percent of the longest."""


def bars(account: Account) -> list[Bar]:
    """The largest first, and then its debts. What has no price has no bar."""
    priced = [(held.line, held.usd, None) for held in account.holdings if held.usd]
    inside = [(stake.line, stake.usd, stake) for stake in account.stakes if stake.usd]
    sized = [(number(usd).copy_abs(), line, usd, at) for line, usd, at in [*priced, *inside]]
    longest = max((size for size, *_ in sized), default=0)
    found = [
        Bar(line, usd, at, _is_debt(at), round(float(100 * size / longest), 1))
        for size, line, usd, at in sorted(sized, key=lambda each: -each[0])
        if size
    ]
    return [bar for bar in found if not bar.is_debt][:_MOST_BARS] + [b for b in found if b.is_debt]


def _is_debt(stake: Placement | None) -> bool:
    return stake is not None and stake.position.kind is PositionKind.DEBT
