"""What an address can hold or have approved, and reading one such thing."""

import asyncio
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.protocols.erc20 import ERC721, read_balance, read_decimals, read_label, supports
from blockcite.evm.reader import Reader
from blockcite.evm.values import Address, Amount
from blockcite.runtime import Untrusted

_UNLIMITED = 2**255  # some tokens count the maximum down


@dataclass(frozen=True)
class Holding:
    token: Address
    balance: Amount
    listed_as: str | None
    symbol: Untrusted | None
    name: Untrusted | None


@dataclass(frozen=True)
class Collection:
    collection: Address
    count: str
    name: Untrusted | None


@dataclass(frozen=True)
class Approval:
    token: Address
    spender: Address
    allowance: Amount
    unlimited: bool


async def read_token(
    reader: Reader, token: Address, holder: Address
) -> Holding | Collection | None:
    listed_as = reader.chain.symbols.get(token)
    labels = [] if listed_as else [read_label(reader, token, key) for key in ("symbol", "name")]
    (raw, decimals), texts = await asyncio.gather(
        read_balance(reader, token, holder), asyncio.gather(*labels)
    )
    if raw is not None:
        symbol, name = texts or (None, None)
        return Holding(token, Amount.of(raw, decimals), listed_as, symbol, name)
    # Early collections log their transfers as tokens do.
    is_nft = await supports(reader, token, ERC721)
    return await read_collection(reader, token, holder) if is_nft else None


async def read_collection(reader: Reader, contract: Address, holder: Address) -> Collection | None:
    reply, name = await asyncio.gather(
        reader.call(contract, "balanceOf(address)", holder), read_label(reader, contract, "name")
    )
    count = abi.uint(reply)
    return None if count is None else Collection(contract, str(count), name)


async def read_approval(
    reader: Reader, token: Address, owner: Address, spender: Address
) -> Approval | None:
    reply, decimals = await asyncio.gather(
        reader.call(token, "allowance(address,address)", owner, spender),
        read_decimals(reader, token),
    )
    if (raw := abi.uint(reply)) is None:
        return None
    return Approval(token, spender, Amount.of(raw, decimals), raw >= _UNLIMITED)
