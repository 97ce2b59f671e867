"""What all measures of a chain share."""

from blockcite.evm.assets import Asset
from blockcite.evm.values import Address, shift_point
from blockcite.language import Say
from blockcite.measures.cast import Recheck
from blockcite.runtime.errors import ToolDefect
from blockcite.runtime.facts import Kind, Measure, Value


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
