"""What a token says of itself, and what lists say of it."""

from dataclasses import dataclass
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import AssetAmount, ChainMeasure
from blockcite.measures.cast import Recheck, cast_call
from blockcite.runtime.facts import Fact, Kind, flagged
from blockcite.runtime.provenance import Basis
from blockcite.runtime.untrusted import Untrusted


@dataclass(frozen=True)
class TotalSupply(AssetAmount):
    id = "total_supply"
    asset: Asset

    @property
    def subject(self) -> str | None:
        return self.asset.token

    def wording(self, say: Say) -> str:
        return say("Token {token} has a total supply of {value}", token=self.asset)

    def title(self, say: Say) -> str:
        return say("Its total supply")

    def cast(self, block: int) -> Recheck:
        token = str(self.asset)
        return cast_call(token, "totalSupply()(uint256)", block=block, decimals=self.asset)


@dataclass(frozen=True)
class Decimals(ChainMeasure):
    id = "decimals"
    token: Address

    def wording(self, say: Say) -> str:
        return say("Token {token} has {value} decimals", token=self.token)

    def title(self, say: Say) -> str:
        return say("Its number of decimals")

    def cast(self, block: int) -> Recheck:
        return cast_call(self.token, "decimals()(uint8)", block=block)


@dataclass(frozen=True)
class Label(ChainMeasure):
    id = "label"
    token: Address
    getter: Literal["name", "symbol"]

    @property
    def name(self) -> str:
        return f"{self.getter}:{self.token}"

    def wording(self, say: Say) -> str:
        if self.getter == "name":
            return say("Token {token} gives its name as {value}", token=self.token)
        return say("Token {token} gives its symbol as {value}", token=self.token)

    def title(self, say: Say) -> str:
        return say("Its name") if self.getter == "name" else say("Its symbol")

    def cast(self, block: int) -> Recheck:
        return cast_call(self.token, f"{self.getter}()(string)", block=block)


@dataclass(frozen=True)
class TokenMatches(ChainMeasure):
    id = "token_matches"
    value_kind = Kind.COUNT

    def wording(self, say: Say) -> str:
        return say("Tokens on the lists searched that match the query: {value}")


@dataclass(frozen=True)
class TokenCandidate(ChainMeasure):
    id = "token_candidate"
    token: Address
    listed_as: str | None
    flags: tuple[Flag, ...]

    def wording(self, say: Say) -> str:
        offer = say("A user's token list, which is not trusted, offers {value}")
        if self.listed_as:
            offer = say("The trusted list has {symbol} at {value}", symbol=self.listed_as)
        return flagged(offer, self.flags)


def label_facts(token: Address, **labels: Untrusted | None) -> list[Fact]:
    """A fact for each of `name` and `symbol` that the token gives, in the order passed."""
    measures = {"name": Label(token, "name"), "symbol": Label(token, "symbol")}
    return [Fact.of(measures[key], text, Basis.STATE) for key, text in labels.items() if text]
