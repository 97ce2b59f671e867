"""Who holds a token, where it trades, and whether it could be sold."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.round_trip import End
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import AssetAmount, ChainMeasure, Dollars, Percentage, Surveyed
from blockcite.measures.cast import Recheck, Take, cast_balance
from blockcite.runtime.facts import Fact


class Mark(StrEnum):
    """What a holder is."""

    ACCOUNT = "account"
    CONTRACT = "contract"
    POOL = "pool"
    UNKNOWN_POOL = "unknown_pool"
    BURN = "burn"
    ITSELF = "token"

    def words(self, say: Say) -> str:
        return {
            Mark.ACCOUNT: say("an ordinary account"),
            Mark.CONTRACT: say("a contract"),
            Mark.POOL: say("a pool"),
            Mark.UNKNOWN_POOL: say("a pool of no known factory"),
            Mark.BURN: say("a burn address"),
            Mark.ITSELF: say("the token's own contract"),
        }[self]


@dataclass(frozen=True)
class LargeHolding(AssetAmount, Surveyed):
    id = "large_holding"
    holder: Address
    asset: Asset
    mark: Mark

    @property
    def name(self) -> str:
        return f"holding:{self.holder}"

    def wording(self, say: Say) -> str:
        return say("{holder} ({mark}) holds {value}", holder=self.holder, mark=self.mark.words(say))

    def cast(self, block: int) -> Recheck:
        return cast_balance(self.holder, self.asset, block)


@dataclass(frozen=True)
class SupplyShare(Percentage, Surveyed):
    """Of a token, or of a pool's shares."""

    id = "supply_share"
    holder: Address
    token: Address
    mark: Mark

    @property
    def name(self) -> str:
        return f"share:{self.token}:{self.holder}"

    def wording(self, say: Say) -> str:
        names = {"holder": self.holder, "mark": self.mark.words(say), "token": self.token}
        return say("{holder} ({mark}) holds {value} of the supply of {token}", **names)

    def cast(self, block: int) -> Recheck:
        return cast_balance(self.holder, Asset(0, self.token), block)._replace(
            take=Take.SOURCE, decimals=0
        )


@dataclass(frozen=True)
class ListedShare(Percentage, Surveyed):
    id = "listed_share"
    token: Address

    @property
    def name(self) -> str:
        return f"listed:{self.token}"

    def wording(self, say: Say) -> str:
        return say("The listed holders have {value} of the supply of {token}", token=self.token)


@dataclass(frozen=True)
class ScannedShare(Percentage, Surveyed):
    """What the logs leave with those who received more than they sent."""

    id = "scanned_share"
    token: Address

    def wording(self, say: Say) -> str:
        return say(
            "The transfers scanned account for {value} of the supply of {token}", token=self.token
        )


@dataclass(frozen=True)
class Venue(ChainMeasure):
    """A pool that a known factory made."""

    pool: Address
    version: Literal["V2", "V3"]


@dataclass(frozen=True)
class Depth(Venue, AssetAmount):
    id = "pool_depth"
    asset: Asset

    @property
    def name(self) -> str:
        return f"depth:{self.pool}:{self.asset}"

    def wording(self, say: Say) -> str:
        return say(
            "Uniswap {version} pool {pool} holds {value}", version=self.version, pool=self.pool
        )

    def cast(self, block: int) -> Recheck:
        return cast_balance(self.pool, self.asset, block)


@dataclass(frozen=True)
class DepthValue(Venue, Dollars, Surveyed):
    """Of the side that a seller is paid from."""

    id = "pool_depth_value"
    asset: Asset

    @property
    def name(self) -> str:
        return f"usd:{self.pool}"

    def wording(self, say: Say) -> str:
        return say(
            "By Chainlink's price, what pool {pool} holds of {asset} is worth {value}",
            pool=self.pool,
            asset=self.asset,
        )


@dataclass(frozen=True)
class SellTest(Surveyed):
    """Its value is an `End`."""

    id = "sell_test"
    token: Address
    pool: Address | None

    def wording(self, say: Say) -> str:
        return say("Of token {token}, in a simulation at this block, {value}", token=self.token)

    def display(self, say: Say, fact: Fact) -> str:
        phrases: dict[str, str] = {
            End.SOLD: say("a small purchase could be sold again"),
            End.PURCHASE_BLOCKED: say("a small purchase was blocked, so no sale could be tried"),
            End.APPROVAL_BLOCKED: say(
                "a small purchase could not be sold: the approval was blocked"
            ),
            End.SALE_BLOCKED: say("a small purchase could not be sold: the sale was blocked"),
            End.NO_POOL: say("no sale could be tried, as no pool was found to trade in"),
            End.TOO_SHALLOW: say("no sale could be tried, as its pools hold too little"),
            End.UNFUNDED: say("no sale could be tried, as the buyer could not be given funds"),
            End.UNFINISHED: say("the test did not finish, so whether it can be sold is unknown"),
        }
        return phrases.get(fact.value, fact.value)


@dataclass(frozen=True)
class RoundTripLoss(Percentage, Surveyed):
    id = "round_trip_loss"
    token: Address
    pool: Address
    fee: int
    """The pool's, for one swap, in millionths."""

    def wording(self, say: Say) -> str:
        return say(
            "In a simulation at this block, buying and selling {token} in pool {pool} lost {value}",
            token=self.token,
            pool=self.pool,
        )

    def display(self, say: Say, fact: Fact) -> str:
        return say(
            "{lost} (the pool's own fees come to about {fees}%)",
            lost=super().display(say, fact),
            fees=f"{Decimal(2 * self.fee).scaleb(-4).normalize():f}",
        )


@dataclass(frozen=True)
class SellRefusal(ChainMeasure):
    id = "sell_refusal"
    token: Address

    def wording(self, say: Say) -> str:
        return say("The simulated trade of {token} was refused with {value}", token=self.token)
