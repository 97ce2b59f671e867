"""What a Uniswap pool holds and trades. A V4 pool goes by its id, and has no address."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.protocols.uniswap_v2 import GET_PAIR
from blockcite.evm.protocols.uniswap_v3 import GET_POOL
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import AssetAmount, ChainMeasure
from blockcite.measures.cast import Recheck, Take, cast_balance, cast_call
from blockcite.measures.prices import Price
from blockcite.runtime.facts import Fact

Side = Literal[0, 1]
Version = Literal["uniswap_v2", "uniswap_v3", "uniswap_v4"]

_RESERVES = "getReserves()(uint112,uint112,uint32)"
_SLOT0 = "slot0()(uint160,int24,uint16,uint16,uint16,uint8,bool)"


@dataclass(frozen=True)
class PoolMeasure(ChainMeasure):
    pool: str
    version: Version

    @property
    def subject(self) -> str:
        return self.pool

    def _getter(
        self, function: str, block: int, take: Take = Take.ALL, decimals: int | Asset = 0
    ) -> Recheck | None:
        if self.version == "uniswap_v4":
            return None
        return cast_call(self.pool, function, block=block, take=take, decimals=decimals)


@dataclass(frozen=True)
class Reserve(PoolMeasure, AssetAmount):
    """V3 keeps no reserves, so there it is the pool's balance."""

    id = "reserve"
    side: Side
    asset: Asset

    @property
    def name(self) -> str:
        return f"reserve{self.side}"

    def wording(self, say: Say) -> str:
        if self.version == "uniswap_v2":
            return say("Pool {pool} has a reserve of {value}", pool=self.pool)
        return say("Pool {pool} holds, in all price ranges and fees, {value}", pool=self.pool)

    def title(self, say: Say) -> str:
        return say("Its reserve")

    def cast(self, block: int) -> Recheck | None:
        if self.version != "uniswap_v2":
            return cast_balance(self.pool, self.asset, block)
        return self._getter(_RESERVES, block, (Take.FIRST, Take.SECOND)[self.side], self.asset)


@dataclass(frozen=True)
class PoolToken(PoolMeasure):
    id = "pool_token"
    side: Side
    is_coin: bool

    @property
    def name(self) -> str:
        return f"token{self.side}"

    def wording(self, say: Say) -> str:
        if self.is_coin:
            return say("Pool {pool} trades the native coin, written {value}", pool=self.pool)
        return say("Pool {pool} trades token {value}", pool=self.pool)

    def title(self, say: Say) -> str:
        return say("A token that it trades")

    def cast(self, block: int) -> Recheck | None:
        return self._getter(f"token{self.side}()(address)", block)


@dataclass(frozen=True)
class SpotPrice(PoolMeasure, Price):
    """Of one `base`, which is the token on `side`, in `quote`."""

    id = "spot_price"
    side: Side
    base: Asset
    quote: Asset
    is_rounded: bool = field(compare=False)

    @property
    def name(self) -> str:
        return f"price{self.side}"

    def wording(self, say: Say) -> str:
        return say("Pool {pool} has a spot price of {value}", pool=self.pool)

    def title(self, say: Say) -> str:
        return say("Its price")

    def cast(self, block: int) -> Recheck | None:
        return self._getter(
            _RESERVES if self.version == "uniswap_v2" else _SLOT0, block, Take.SOURCE
        )


class Liquidity(PoolMeasure):
    id = "liquidity"

    def wording(self, say: Say) -> str:
        return say("The in-range liquidity, which is no token amount, is {value}")

    def unit(self, say: Say) -> str:
        """Each pool's liquidity has a scale of its own, so the unit keeps it out of token sums."""
        return say("liquidity units of pool {pool}", pool=self.pool)

    def title(self, say: Say) -> str:
        return say("Its liquidity")

    def cast(self, block: int) -> Recheck | None:
        return self._getter("liquidity()(uint128)", block)


class SwapFee(PoolMeasure):
    """As a share of a swap's input."""

    id = "swap_fee"
    name = "fee"

    def wording(self, say: Say) -> str:
        return say("Pool {pool} has a swap fee of {value}", pool=self.pool)

    def display(self, say: Say, fact: Fact) -> str:
        if not re.fullmatch(r"[0-9]{1,2}(\.[0-9]{1,6})?", fact.value):  # as in a damaged report
            return fact.plain
        return f"{(Decimal(fact.value) * 100).normalize():f}%"

    def title(self, say: Say) -> str:
        return say("Its swap fee")

    def cast(self, block: int) -> Recheck | None:
        return self._getter("fee()(uint24)", block, decimals=6)


class PoolManager(PoolMeasure):
    id = "pool_manager"
    name = "manager"

    def wording(self, say: Say) -> str:
        return say("Pool {pool} is kept by the known PoolManager {value}", pool=self.pool)


class PoolHooks(PoolMeasure):
    id = "pool_hooks"
    name = "hooks"

    def wording(self, say: Say) -> str:
        return say("Pool {pool} calls the hook contract {value}", pool=self.pool)


@dataclass(frozen=True)
class MadeByFactory(PoolMeasure):
    id = "made_by_factory"
    name = "genuine"
    factory: Address
    tokens: tuple[Address, Address]
    fee: int | None
    """In millionths, for V3."""

    def wording(self, say: Say) -> str:
        return say("Pool {pool} was {value}", pool=self.pool)

    def display(self, say: Say, fact: Fact) -> str:
        if fact.value == "true":
            return say("made by the known factory {factory}", factory=self.factory)
        return say("not made by the known factory {factory}", factory=self.factory)

    def title(self, say: Say) -> str:
        return say("Its origin")

    def cast(self, block: int) -> Recheck:
        getter, key = (GET_PAIR, ()) if self.fee is None else (GET_POOL, (self.fee,))
        function = f"{getter}(address)"
        return cast_call(self.factory, function, *self.tokens, *key, block=block, take=Take.SOURCE)
