"""Approvals by spender, and what each could take now."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from blockcite.evm.assets import Asset
from blockcite.evm.chains import Chain
from blockcite.evm.values import Address
from blockcite.tools.holdings.approvals import Approval, Operator
from blockcite.tools.holdings.portfolio import Entry, Portfolio

_PLACES = 10**30
"""A part of a position's worth may have no end, and is cut here."""


@dataclass(frozen=True)
class Spender:
    address: Address
    approvals: list[Approval | Operator]
    takes: dict[Asset, int]
    """Of each token. One that is approved both directly and through Permit2 counts once."""
    worth: Fraction
    has_unpriced: bool


def spenders_of(chain: Chain, portfolio: Portfolio) -> list[Spender]:
    """Whoever could take the most comes first."""
    held, given = portfolio.holdings, defaultdict[Address, list[Approval | Operator]](list)
    approvals: list[Approval | Operator] = [*held.approvals, *held.permits, *held.operators]
    for approval in approvals:
        given[approval.spender].append(approval)
    spenders = (_spender(chain, portfolio, *each) for each in given.items())
    return sorted(spenders, key=lambda s: (-s.worth, not (s.takes or s.has_unpriced), s.address))


def _spender(
    chain: Chain, portfolio: Portfolio, address: Address, approvals: list[Approval | Operator]
) -> Spender:
    reach, takes, parts = Counter[Address](), dict[Asset, int](), list[Fraction | None]()
    of_tokens = [each for each in approvals if isinstance(each, Approval)]
    for each in of_tokens:
        reach[each.token] += int(each.can_take.raw_amount)
    for token, balance in {each.token: each.balance for each in of_tokens}.items():
        if amount := min(reach[token], whole := int(balance.raw_amount)):
            takes[Asset.of(chain, token, balance.decimals)] = amount
            worths = list(_worths(portfolio, token)) or [None]
            parts += [worth and worth * Fraction(amount, whole) for worth in worths]
    for collection in (each.collection for each in approvals if isinstance(each, Operator)):
        parts += _worths(portfolio, collection)
        parts += [None] * (collection in portfolio.collections)
    worth = Fraction(int(sum(filter(None, parts)) * _PLACES), _PLACES)
    return Spender(address, approvals, takes, worth, None in parts)


def _worths(portfolio: Portfolio, token: Address) -> Iterator[Fraction | None]:
    """Of the whole balance of a token, or of all that it stands for."""
    return (entry.worth for entry in portfolio.entries if _token_of(entry) == token)


def _token_of(entry: Entry) -> Address | None:
    return entry.stake.via or entry.stake.quote.asset.token
