"""Shares of an ERC-4626 vault. Any contract can claim to be one, so its word alone never counts."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from blockcite.evm import abi
from blockcite.evm.chains import Chain
from blockcite.evm.positions.base import PositionKind, Protocol, Stake, read_quote
from blockcite.evm.reader import Reader
from blockcite.evm.source import BALANCE_OF, ReadError, or_error
from blockcite.evm.trials import Trial
from blockcite.evm.values import Address

_DUST = 2
"""Base units that a token such as stETH loses in a transfer."""


class Erc4626(Protocol):
    id, title = "erc4626", "ERC-4626"

    def signs(self, chain: Chain) -> Sequence[str]:
        return ["asset()"]

    async def behind(self, reader: Reader, token: Address, holder: Address) -> list[Stake]:
        held, named = await asyncio.gather(
            reader.call(token, BALANCE_OF, holder), reader.call(token, "asset()")
        )
        shares, asset = abi.uint(held), abi.address(named)
        if not (shares and asset) or asset == token:
            return []
        is_trusted = token in reader.chain.symbols
        claimed, backing, paid, quote = await asyncio.gather(
            _claimed(reader, token, shares),
            _backing(reader, token, asset, shares),
            _paid(reader, token, asset, holder, 0 if is_trusted else shares),
            read_quote(reader, asset),
        )
        if claimed is None or backing is None:
            return []
        stake, is_backed = Stake(PositionKind.VAULT, quote, claimed, token), claimed <= backing
        if is_trusted:
            return [stake]
        if isinstance(paid, ReadError):
            return [replace(stake, is_confirmed=is_backed, untried=paid)]
        if is_backed and paid >= claimed - _DUST:
            return [stake]
        if not paid:
            return [replace(stake, is_confirmed=False, is_simulated=is_backed)]
        return [replace(stake, amount=min(paid, claimed), is_simulated=True)]


async def _claimed(reader: Reader, vault: Address, shares: int) -> int | None:
    """After its fee for leaving, if it says what that is."""
    replies = await asyncio.gather(
        reader.call(vault, "previewRedeem(uint256)", shares),
        reader.call(vault, "convertToAssets(uint256)", shares),
    )
    return next((amount for amount in map(abi.uint, replies) if amount is not None), None)


async def _backing(reader: Reader, vault: Address, asset: Address, shares: int) -> int | None:
    """The shares' part of what the asset itself says that the vault has, rounded up."""
    held, supply = map(
        abi.uint,
        await asyncio.gather(
            reader.call(asset, BALANCE_OF, vault), reader.call(vault, "totalSupply()")
        ),
    )
    return None if held is None else -(-held * shares // max(supply or 0, shares))


async def _paid(
    reader: Reader, vault: Address, asset: Address, holder: Address, shares: int
) -> int | ReadError:
    """What arrives when the holder tries to redeem them."""
    data = abi.encode_call("redeemed(address,address,uint256)", vault, asset, shares)
    trial = Trial(holder, holder, data, probes=(holder,))
    reply = await or_error(reader.simulate(trial)) if shares else b""
    return reply if isinstance(reply, ReadError) else abi.uint(reply) or 0
