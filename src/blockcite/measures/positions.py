"""What a holder has in its wallet and in protocols, what that is worth, and who could take it."""

from dataclasses import dataclass

from blockcite.evm.assets import Asset
from blockcite.evm.positions import TITLES
from blockcite.evm.positions.base import PositionKind
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import AssetAmount, ChainMeasure, Digits, Dollars, Percentage, Surveyed
from blockcite.measures.cast import Recheck, Take, cast_balance, cast_call
from blockcite.runtime.facts import Fact


@dataclass(frozen=True)
class Placed(Surveyed):
    """One asset in one place."""

    holder: Address
    protocol: str
    kind: PositionKind
    asset: Asset
    via: Address | None = None
    item: Digits | None = None
    is_confirmed: bool = True
    """False for a debt in a market that is not known, and for a vault that only claims assets."""
    is_spam: bool = False
    is_simulated: bool = False

    @property
    def key(self) -> str:
        return ":".join(str(part) for part in (self.kind, self.via, self.item, self.asset) if part)

    def market(self, say: Say) -> str:
        title = TITLES.get(self.protocol, self.protocol)
        return title if self.is_confirmed else say("an unknown market like {title}", title=title)

    def place(self, say: Say) -> str:
        market, pool = self.market(say), say("pool {pool}", pool=self.via)
        pool = pool if self.item is None else say("position #{item}", item=self.item)
        return {
            PositionKind.WALLET: say("in the wallet"),
            PositionKind.SUPPLIED: say("supplied to {market}", market=market),
            PositionKind.DEBT: say("debt to {market}", market=market),
            PositionKind.LIQUIDITY: say("liquidity in {market} {pool}", market=market, pool=pool),
            PositionKind.FEES: say("uncollected in {market} {pool}", market=market, pool=pool),
            PositionKind.VAULT: say("in vault {vault}", vault=self.via),
        }[self.kind]


class Position(Placed, AssetAmount):
    id = "position"

    @property
    def name(self) -> str:
        return self.key

    def wording(self, say: Say) -> str:
        names = {"holder": self.holder, "place": self.place(say)}
        if self.kind is PositionKind.DEBT and not self.is_confirmed:
            return say(
                "Token {token} claims that {holder} has a {place}, which would count as {value}",
                token=self.via,
                **names,
            )
        if self.kind is PositionKind.DEBT:
            return say("{holder} has a {place}, which counts as {value}", **names)
        if self.kind is PositionKind.WALLET and not self.is_confirmed:
            return say(
                "{holder} holds {value}, of a vault whose assets were not confirmed", **names
            )
        if self.kind is PositionKind.WALLET:
            return say("{holder} holds {value}", holder=self.holder)
        return say("{holder} has {value} ({place})", **names)

    def cast(self, block: int) -> Recheck:
        if self.via is None:
            return cast_balance(self.holder, self.asset, block)
        if self.item is not None:
            return cast_call(
                self.via, "positions(uint256)", self.item, block=block, take=Take.SOURCE
            )
        function = "balanceOf(address)(uint256)"
        if self.kind is PositionKind.SUPPLIED:
            return cast_call(self.via, function, self.holder, block=block, decimals=self.asset)
        return cast_call(self.via, function, self.holder, block=block, take=Take.SOURCE)


class PositionValue(Placed, Dollars):
    id = "position_value"

    @property
    def name(self) -> str:
        return f"usd:{self.key}"

    def wording(self, say: Say) -> str:
        return say(
            "By Chainlink's price, what {holder} has of {asset} ({place}) is worth {value}",
            holder=self.holder,
            asset=self.asset.token or say("the coin"),
            place=self.place(say),
        )


@dataclass(frozen=True)
class Worth(Dollars, Surveyed):
    """Assets less debts."""

    id = "worth"
    holder: Address
    at_least: bool
    sought_debts: bool

    def wording(self, say: Say) -> str:
        if not self.sought_debts:
            return say(
                "With no debts sought, what was found of {holder} is worth {value}",
                holder=self.holder,
            )
        return say(
            "After any debt, what was found of {holder} is worth {value}", holder=self.holder
        )

    def display(self, say: Say, fact: Fact) -> str:
        return say("at least {amount}", amount=fact.plain) if self.at_least else fact.plain


@dataclass(frozen=True)
class AssetShare(Percentage, Surveyed):
    """Wherever it is kept, as a part of all priced assets, before debt."""

    id = "asset_share"
    holder: Address
    asset: Asset
    called: str
    """The symbol of a trusted token or of the coin, or else the address."""

    @property
    def name(self) -> str:
        return f"share:{self.asset}"

    def wording(self, say: Say) -> str:
        return say("Of the priced assets of {holder}, there is {value}", holder=self.holder)

    def display(self, say: Say, fact: Fact) -> str:
        return say("{share} in {asset}", share=super().display(say, fact), asset=self.called)


@dataclass(frozen=True)
class HealthFactor(ChainMeasure):
    id = "health_factor"
    holder: Address
    protocol: str

    @property
    def name(self) -> str:
        return f"health:{self.protocol}"

    def wording(self, say: Say) -> str:
        return say(
            "{market} gives the health factor of {holder} as {value}",
            market=TITLES.get(self.protocol, self.protocol),
            holder=self.holder,
        )


@dataclass(frozen=True)
class Takeable(AssetAmount, Surveyed):
    """What a spender's approvals reach of one token's balance."""

    id = "takeable"
    owner: Address
    spender: Address
    asset: Asset

    @property
    def name(self) -> str:
        return f"takeable:{self.asset}:{self.spender}"

    def wording(self, say: Say) -> str:
        names = {"owner": self.owner, "spender": self.spender}
        return say("{spender} could now take up to {value} from {owner}", **names)


@dataclass(frozen=True)
class Exposure(Dollars, Surveyed):
    """What all that a spender could take is worth."""

    id = "exposure"
    owner: Address
    spender: Address
    at_least: bool

    @property
    def name(self) -> str:
        return f"exposure:{self.spender}"

    def wording(self, say: Say) -> str:
        names = {"owner": self.owner, "spender": self.spender}
        return say("What {spender} could now take from {owner} is worth {value}", **names)

    def display(self, say: Say, fact: Fact) -> str:
        return say("at least {amount}", amount=fact.plain) if self.at_least else fact.plain
