"""What all measures of a chain share."""

from decimal import ROUND_DOWN, Context, Decimal
from fractions import Fraction
from typing import Annotated

from pydantic import Field

from blockcite.evm.assets import Asset
from blockcite.evm.values import Address, shift_point
from blockcite.language import Say
from blockcite.measures.cast import Recheck
from blockcite.runtime.errors import ToolDefect
from blockcite.runtime.facts import Fact, Kind, Measure, Value

Digits = Annotated[str, Field(pattern=r"^[0-9]{1,78}$")]
"""An NFT's id, which can be too large for a reader of JSON."""
_PERCENT = Context(prec=4, rounding=ROUND_DOWN)


class ChainMeasure(Measure):
    """Something read from a chain. Subclass it as a frozen dataclass with an `id`."""

    @property
    def subject(self) -> str | None:
        """Its first address, unless it says otherwise."""
        for field in vars(self).values():
            if isinstance(field, Address):
                return field
        return None

    def spell(self, value: Value) -> tuple[str, Kind]:
        return (value, Kind.ADDRESS) if isinstance(value, Address) else super().spell(value)

    def title(self, say: Say) -> str:
        """What it is called at the start of a sentence about its subject."""
        return say("A reading")

    def cast(self, block: int) -> Recheck | None:
        """How Foundry's `cast` reads it again, if it can."""
        return None


class Surveyed(ChainMeasure):
    """A value that depends on all that its call found, so that other reads may give another."""


class Percentage(ChainMeasure):
    """Its value is what `percent` gives."""

    def unit(self, say: Say) -> str:
        return "%"

    def display(self, say: Say, fact: Fact) -> str:
        is_cut = len(fact.value.replace(".", "").lstrip("-0")) >= _PERCENT.prec
        return f"≈{fact.value}%" if is_cut else f"{fact.value}%"


def percent(share: Fraction) -> Decimal:
    """To four digits, and never up: only the whole is 100."""
    return _PERCENT.divide(share.numerator * 100, share.denominator)


class Dollars(ChainMeasure):
    def unit(self, say: Say) -> str:
        return "USD"


class AssetAmount(ChainMeasure):
    """An amount of the measure's field `asset`. Its value is given in base units, with its sign."""

    asset: Asset

    def unit(self, say: Say) -> str | None:
        return self.asset.unit(say)

    def spell(self, value: Value) -> tuple[str, Kind]:
        return spell_amount(self.asset, value)


def spell_amount(asset: Asset | None, raw: Value) -> tuple[str, Kind]:
    if type(raw) is not int:
        raise ToolDefect("an amount is given as a whole number of base units")
    if asset is None or asset.decimals is None:
        return str(raw), Kind.RAW_AMOUNT
    return shift_point(raw, asset.decimals), Kind.AMOUNT
