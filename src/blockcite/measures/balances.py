"""What an address holds, and what it lets others spend."""

from dataclasses import dataclass

from blockcite.evm.assets import Asset
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import AssetAmount, ChainMeasure
from blockcite.measures.cast import Recheck, cast_balance, cast_call
from blockcite.runtime.facts import Fact, Kind


@dataclass(frozen=True)
class Balance(AssetAmount):
    id = "balance"
    holder: Address
    asset: Asset

    def wording(self, say: Say) -> str:
        return say("{holder} holds {value}", holder=self.holder)

    def title(self, say: Say) -> str:
        return say("Its balance")

    def cast(self, block: int) -> Recheck:
        return cast_balance(self.holder, self.asset, block)


@dataclass(frozen=True)
class NftCount(ChainMeasure):
    id = "nft_count"
    value_kind = Kind.COUNT
    holder: Address
    collection: Address

    @property
    def name(self) -> str:
        return f"nfts:{self.collection}"

    def wording(self, say: Say) -> str:
        return say("{holder} holds {value}", holder=self.holder)

    def unit(self, say: Say) -> str:
        return say("NFTs of collection {collection}", collection=self.collection)

    def cast(self, block: int) -> Recheck:
        return cast_call(self.collection, "balanceOf(address)(uint256)", self.holder, block=block)


@dataclass(frozen=True)
class Allowance(AssetAmount):
    id = "allowance"
    owner: Address
    spender: Address
    asset: Asset
    unlimited: bool = False

    @property
    def name(self) -> str:
        return f"approval:{self.asset}:{self.spender}"

    def wording(self, say: Say) -> str:
        return say("{holder} lets {spender} spend {value}", holder=self.owner, spender=self.spender)

    def display(self, say: Say, fact: Fact) -> str:
        return say("any amount of {unit}", unit=fact.unit) if self.unlimited else fact.plain

    def cast(self, block: int) -> Recheck:
        function, parties = "allowance(address,address)(uint256)", (self.owner, self.spender)
        return cast_call(str(self.asset), function, *parties, block=block, decimals=self.asset)
