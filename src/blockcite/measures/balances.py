"""What an address holds, and what it lets others spend."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from blockcite.evm.assets import Asset
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import AssetAmount, ChainMeasure, Digits
from blockcite.measures.cast import Recheck, Take, cast_balance, cast_call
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
class ItemCount(ChainMeasure):
    """Of one id in an ERC-1155 collection."""

    id = "item_count"
    value_kind = Kind.COUNT
    holder: Address
    collection: Address
    item: Digits

    @property
    def name(self) -> str:
        return f"items:{self.collection}:{self.item}"

    def wording(self, say: Say) -> str:
        return say("{holder} holds {value}", holder=self.holder)

    def unit(self, say: Say) -> str:
        names = {"item": self.item, "collection": self.collection}
        return say("of item {item} in ERC-1155 collection {collection}", **names)

    def cast(self, block: int) -> Recheck:
        function = "balanceOf(address,uint256)(uint256)"
        return cast_call(self.collection, function, self.holder, self.item, block=block)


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


@dataclass(frozen=True, kw_only=True)
class PermitAllowance(Allowance):
    """One that Permit2 keeps."""

    id = "permit_allowance"
    keeper: Address
    expires: Annotated[str, Field(pattern=r"^[0-9TZ:-]{20}$")] | None

    @property
    def name(self) -> str:
        return f"permit:{self.asset}:{self.spender}"

    def display(self, say: Say, fact: Fact) -> str:
        amount = super().display(say, fact)
        if self.expires is None:
            return say("{amount} through Permit2, with no expiry", amount=amount)
        return say("{amount} through Permit2, until {time}", amount=amount, time=self.expires)

    def cast(self, block: int) -> Recheck:
        function = "allowance(address,address,address)(uint160,uint48,uint48)"
        parties = (self.owner, self.asset, self.spender)
        return cast_call(
            self.keeper, function, *parties, block=block, take=Take.FIRST, decimals=self.asset
        )


@dataclass(frozen=True)
class NftOperator(ChainMeasure):
    id = "nft_operator"
    owner: Address
    spender: Address
    collection: Address

    @property
    def name(self) -> str:
        return f"operator:{self.collection}:{self.spender}"

    def wording(self, say: Say) -> str:
        return say("{holder} lets {spender} spend {value}", holder=self.owner, spender=self.spender)

    def display(self, say: Say, fact: Fact) -> str:
        return say("all its NFTs of collection {collection}", collection=self.collection)

    def cast(self, block: int) -> Recheck:
        function = "isApprovedForAll(address,address)(bool)"
        return cast_call(self.collection, function, self.owner, self.spender, block=block)
