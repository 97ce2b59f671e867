"""Aave V3's supplies and debts. Each is the balance of a token that the pool names."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from blockcite.evm import abi
from blockcite.evm.chains import Chain
from blockcite.evm.positions.base import Listing, PositionKind, Protocol, Quote, Stake, read_quote
from blockcite.evm.reader import Reader
from blockcite.evm.source import BALANCE_OF, ReadError, or_error
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.language import Phrase

_RESERVES, _RESERVE = "getReservesList()", "getReserveData(address)"
_UNDERLYING = "UNDERLYING_ASSET_ADDRESS()"
_ID = 7
_TOKENS = {8: PositionKind.SUPPLIED, 9: PositionKind.DEBT, 10: PositionKind.DEBT}
"""By their place in a reserve's data: the aToken, and the stable and the variable debt token."""
_HEALTH = 5


class _Receipt(NamedTuple):
    """One of a reserve's tokens."""

    token: Address
    kind: PositionKind
    asset: Address
    reserve_id: int


class AaveV3(Protocol):
    id, title = "aave_v3", "Aave V3"
    setting = "aave_v3_pool"
    spends = lends = True

    def signs(self, chain: Chain) -> Sequence[str]:
        return [_UNDERLYING]

    async def listed(self, reader: Reader, contract: Address, holder: Address) -> Listing:
        uses, receipts = await asyncio.gather(
            reader.uint(contract, "getUserConfiguration(address)", holder),
            _receipts_held(reader, contract, holder),
        )
        borrowed = {n for n in range(128) if uses >> 2 * n & 1}  # odd bits mark collateral
        stakes, health, _ = await asyncio.gather(
            asyncio.gather(*(_stake(reader, each, holder) for each in receipts)),
            _health(reader, contract, holder, has_debt=bool(borrowed)),
            _prove_hints(reader, contract, receipts),
        )
        if borrowed - {each.reserve_id for each in receipts if each.kind is PositionKind.DEBT}:
            message = "the pool marks a debt that none of its tokens shows"
            raise ReadError("debt_missing", message, "Retry, or use another endpoint.")
        return Listing([stake for stake in stakes if stake.amount], health)

    async def behind(self, reader: Reader, token: Address, holder: Address) -> list[Stake]:
        """Of another market or a fork there is only its own word, so only a debt is taken up."""
        if not (asset := abi.address(await reader.call(token, _UNDERLYING))):
            return []
        if not (pool := abi.address(await reader.call(token, "POOL()"))):
            return []
        receipts = _receipts(asset, await reader.call(pool, _RESERVE, asset))
        receipt = next((each for each in receipts if each.token == token), None)
        if not (receipt and (stake := await _stake(reader, receipt, holder)).amount):
            return []
        if pool == self.contract(reader.chain):
            return [stake]
        doubted = replace(stake, quote=Quote(stake.quote.asset), is_confirmed=False)
        return [doubted] if stake.kind is PositionKind.DEBT else []


async def _receipts_held(reader: Reader, pool: Address, holder: Address) -> list[_Receipt]:
    """A supply that is no collateral shows nowhere in the pool, so every token is asked."""
    assets = abi.addresses(await reader.hint(pool, _RESERVES)) or []
    replies = await asyncio.gather(*(reader.hint(pool, _RESERVE, asset) for asset in assets))
    every = [each for pair in zip(assets, replies, strict=True) for each in _receipts(*pair)]
    tokens = tuple(dict.fromkeys(each.token for each in every))
    held = await or_error(reader.sweep(tokens, holder)) if tokens else []
    if isinstance(held, ReadError):
        balances = await asyncio.gather(*(reader.hint(t, BALANCE_OF, holder) for t in tokens))
        held = [token for token, reply in zip(tokens, balances, strict=True) if abi.uint(reply)]
    return [each for each in every if each.token in held]


def _receipts(asset: Address, reserve: abi.Reply) -> list[_Receipt]:
    named = ((abi.address(reserve, place), kind) for place, kind in _TOKENS.items())
    reserve_id = abi.uint(reserve, _ID) or 0
    return [_Receipt(t, kind, asset, reserve_id) for t, kind in named if t and t != ZERO_ADDRESS]


async def _prove_hints(reader: Reader, pool: Address, receipts: list[_Receipt]) -> None:
    """Those that led somewhere are read again, so that a report's proofs have them."""
    if receipts:
        reserves = (reader.call(pool, _RESERVE, each.asset) for each in receipts)
        await asyncio.gather(reader.call(pool, _RESERVES), *reserves)


async def _stake(reader: Reader, receipt: _Receipt, holder: Address) -> Stake:
    reply, quote = await asyncio.gather(
        reader.call(receipt.token, BALANCE_OF, holder), read_quote(reader, receipt.asset)
    )
    if (amount := abi.uint(reply)) is None:
        message = Phrase("{token} gives no balance", token=receipt.token)
        raise ReadError("no_balance", message, "Retry.")
    is_debt = receipt.kind is PositionKind.DEBT
    return Stake(receipt.kind, quote, -amount if is_debt else amount, receipt.token)


async def _health(
    reader: Reader, pool: Address, holder: Address, has_debt: bool
) -> Fraction | None:
    """By Aave's own oracle. With no debt it is infinite."""
    if not has_debt:
        return None
    health = abi.uint(await reader.call(pool, "getUserAccountData(address)", holder), _HEALTH)
    return None if health in (None, 2**256 - 1) else Fraction(health or 0, 10**18)
