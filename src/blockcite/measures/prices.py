"""Prices. Their units cancel, so that `calculate` can multiply an amount by one."""

from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction

from blockcite.evm.assets import Asset
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import ChainMeasure
from blockcite.measures.cast import Recheck, Take, cast_call
from blockcite.runtime.arithmetic import format_number, format_units
from blockcite.runtime.facts import Fact, Quantity
from blockcite.runtime.provenance import Basis

_DIGITS_SHOWN = 18


class Price(ChainMeasure):
    is_rounded: bool

    def display(self, say: Say, fact: Fact) -> str:
        return f"≈{fact.plain}" if self.is_rounded else fact.plain


def rounded(price: Fraction) -> Decimal:
    """A price as it is stated, since a square over 2**192 has 192 places."""
    context = Context(prec=_DIGITS_SHOWN)
    return context.create_decimal(format_number(price)[0]).normalize(context)


def price_fact(measure: Price, price: Fraction, of: str, in_: str) -> Fact:
    """The price of one unit `of`. Calculations use it exactly."""
    exact = Quantity(price, () if of == in_ else tuple(sorted([(in_, 1), (of, -1)])))
    return Fact.of(
        measure, rounded(price), Basis.STATE, unit=format_units(exact.units), exact=exact
    )


@dataclass(frozen=True)
class FeedReading(ChainMeasure):
    asset: Asset
    called: str
    """The coin's symbol, or the token's address."""
    feed: Address

    @property
    def subject(self) -> str:
        return self.asset.token or self.feed

    def cast(self, block: int) -> Recheck:
        function = "latestRoundData()(uint80,int256,uint256,uint256,uint80)"
        return cast_call(self.feed, function, block=block, take=Take.SOURCE)


@dataclass(frozen=True)
class FeedPrice(FeedReading, Price):
    id = "price"
    is_rounded: bool

    def wording(self, say: Say) -> str:
        return say("Chainlink prices {token} at {value}", token=self.called)


class FeedAge(FeedReading):
    id = "price_age"
    name = "age"

    def wording(self, say: Say) -> str:
        return say("The price of {token} was {value} old at this block", token=self.called)

    def unit(self, say: Say) -> str:
        return "s"


class FeedAddress(FeedReading):
    id = "price_feed"
    name = "feed"

    def wording(self, say: Say) -> str:
        return say("The price of {token} comes from feed {value}", token=self.called)
