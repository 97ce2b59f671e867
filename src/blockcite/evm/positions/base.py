"""What a protocol gives of a holder's positions, and the interface that each one has."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction

from blockcite.evm.assets import Asset
from blockcite.evm.chains import NATIVE, Chain
from blockcite.evm.protocols.chainlink import read_price
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode
from blockcite.evm.values import Address
from blockcite.runtime import ToolError


class PositionKind(StrEnum):
    WALLET = "wallet"
    SUPPLIED = "supplied"
    DEBT = "debt"
    LIQUIDITY = "liquidity"
    FEES = "fees"
    VAULT = "vault"


@dataclass(frozen=True)
class Quote:
    """An asset, with the dollars that its feed gives for one whole token."""

    asset: Asset
    price: Fraction | None = None
    error: ToolError | None = None
    """Why its feed gave none."""

    def worth(self, amount: int) -> Fraction | None:
        if self.price is None or self.asset.decimals is None:
            return None
        return self.price * Fraction(amount, 10**self.asset.decimals)


async def read_quote(reader: Reader, token: Address | None) -> Quote:
    """Ask for it beside the last reads of a position, and it costs no round of its own."""
    chain = reader.chain

    async def asset() -> Asset:
        return await Asset.read(reader, token) if token else Asset.coin(chain)

    async def price() -> tuple[Fraction | None, ToolError | None]:
        if not (
            feed := chain.feeds.get(token if token and token != chain.native_alias else NATIVE)
        ):
            return None, None
        try:
            latest, decimals = await read_price(reader, feed)
        except ToolError as error:
            if error.code == ChainCode.REORG:
                raise
            return None, error
        return Fraction(latest.answer, 10**decimals), None

    found, priced = await asyncio.gather(asset(), price())
    return Quote(found, *priced)


@dataclass(frozen=True)
class Stake:
    """An amount of one asset that a holder could take out of a protocol, or owes to it."""

    kind: PositionKind
    quote: Quote
    amount: int
    """In base units. A debt is negative."""
    via: Address | None = None
    """The token or collection that stands for it in the wallet, and is then not counted there."""
    item: int | None = None
    """The id of its NFT."""
    is_confirmed: bool = True
    """False where it rests on a stranger's word. It is then in no total."""
    is_simulated: bool = False
    untried: ToolError | None = None
    """Why a withdrawal that would have tested it could not be tried."""


@dataclass(frozen=True)
class Listing:
    stakes: Sequence[Stake] = ()
    health: Fraction | None = None
    """Under 1, the holder can be liquidated."""
    is_cut_short: bool = False


class Protocol:
    """A subclass overrides either method, or both. What both find is counted once."""

    id: str
    title: str
    setting: str | None = None
    """The chain key that has the address of its main contract, if it has one."""
    spends: bool = False
    """Whether its users approve that contract for their tokens."""
    lends: bool = False
    """If so, there is no total unless `listed` succeeds."""

    def contract(self, chain: Chain) -> Address | None:
        address: Address | None = getattr(chain, self.setting) if self.setting else None
        return address

    def signs(self, chain: Chain) -> Sequence[str]:
        """Getters that give an address in any token for which `behind` finds something."""
        return ()

    async def listed(self, reader: Reader, contract: Address, holder: Address) -> Listing:
        """The positions that its main contract leads to, with no scan."""
        return Listing()

    async def behind(self, reader: Reader, token: Address, holder: Address) -> list[Stake]:
        """What a token that the holder may have stands for. Any with the `signs` is passed."""
        return []
