"""What an address can hold, and reading one such thing."""

import asyncio
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.flags import Flag
from blockcite.evm.protocols.erc20 import ERC721, read_balance, read_label, supports
from blockcite.evm.reader import Reader
from blockcite.evm.shared_read import under_way
from blockcite.evm.values import Address, Amount
from blockcite.runtime import Untrusted

_SPAM_FLAGS = {Flag.IMITATES_KNOWN_SYMBOL, "link", "reads_like_instruction", "hidden_characters"}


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
class Item:
    """Of ERC-1155."""

    collection: Address
    id: str
    count: str


def looks_like_spam(*labels: Untrusted | None) -> bool:
    """By a token's name and symbol, which is all that a spammer has to reach anyone with."""
    return any(label and not _SPAM_FLAGS.isdisjoint(label.flags) for label in labels)


def read_token(
    reader: Reader, token: Address, holder: Address
) -> asyncio.Future[Holding | Collection | None]:
    return reader.shared(_token, token, holder)


async def _token(reader: Reader, token: Address, holder: Address) -> Holding | Collection | None:
    listed_as = reader.chain.symbols.get(token)
    labels = [] if listed_as else [read_label(reader, token, key) for key in ("symbol", "name")]
    with under_way(labels):
        raw, decimals = await read_balance(reader, token, holder)
        texts = [await label for label in labels]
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


async def read_item(reader: Reader, contract: Address, item: int, holder: Address) -> Item | None:
    count = abi.uint(await reader.call(contract, "balanceOf(address,uint256)", holder, item))
    return None if count is None else Item(contract, str(item), str(count))
