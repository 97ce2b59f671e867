"""What an address can have approved, and reading one such approval."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.assets import Asset
from blockcite.evm.chains import Chain
from blockcite.evm.protocols import permit2
from blockcite.evm.protocols.erc20 import UNLIMITED, is_unlimited, read_decimals
from blockcite.evm.reader import Reader
from blockcite.evm.source import BALANCE_OF
from blockcite.evm.values import Address, Amount, iso_time
from blockcite.measures.balances import Allowance, NftOperator, PermitAllowance
from blockcite.runtime import Fact
from blockcite.runtime.provenance import Basis

_ALLOWANCE = "allowance(address,address)"


@dataclass(frozen=True)
class Approval:
    token: Address
    spender: Address
    allowance: Amount
    unlimited: bool
    balance: Amount
    can_take: Amount
    """As much of the balance as it reaches now."""


@dataclass(frozen=True)
class Permit(Approval):
    """An allowance inside Permit2, which can pass on only what the token lets Permit2 spend."""

    keeper: Address
    expires: str | None


@dataclass(frozen=True)
class Operator:
    collection: Address
    spender: Address
    approved: bool


async def read_approval(
    reader: Reader, token: Address, owner: Address, spender: Address, is_early: bool
) -> Approval | None:
    """An early report knew only the largest numbers as unlimited, and has no proof of a balance."""
    reply, decimals, balance = await asyncio.gather(
        reader.call(token, _ALLOWANCE, owner, spender),
        read_decimals(reader, token),
        reader.hint(token, BALANCE_OF, owner)
        if is_early
        else reader.call(token, BALANCE_OF, owner),
    )
    if (raw := abi.uint(reply)) is None:
        return None
    unlimited = raw >= UNLIMITED if is_early else await is_unlimited(reader, token, raw)
    held = abi.uint(balance) or 0
    return Approval(
        token=token,
        spender=spender,
        allowance=Amount.of(raw, decimals),
        unlimited=unlimited,
        balance=Amount.of(held, decimals),
        can_take=Amount.of(min(raw, held), decimals),
    )


async def read_permit(
    reader: Reader, keeper: Address, token: Address, owner: Address, spender: Address
) -> Permit | None:
    """One that has expired is given as zero."""
    reply, outer, balance, decimals = await asyncio.gather(
        reader.call(keeper, "allowance(address,address,address)", owner, token, spender),
        reader.call(token, _ALLOWANCE, owner, keeper),
        reader.call(token, BALANCE_OF, owner),
        read_decimals(reader, token),
    )
    raw, expiry = abi.uint(reply), abi.uint(reply, 1)
    if raw is None or expiry is None:
        return None
    raw, held = raw if expiry > reader.block.timestamp else 0, abi.uint(balance) or 0
    return Permit(
        token=token,
        spender=spender,
        allowance=Amount.of(raw, decimals),
        unlimited=raw == permit2.UNLIMITED,
        balance=Amount.of(held, decimals),
        can_take=Amount.of(min(raw, abi.uint(outer) or 0, held), decimals),
        keeper=keeper,
        expires=iso_time(expiry) if expiry < permit2.FAR_OFF else None,
    )


async def read_operator(
    reader: Reader, collection: Address, owner: Address, spender: Address
) -> Operator | None:
    reply = await reader.call(collection, "isApprovedForAll(address,address)", owner, spender)
    is_approved = abi.uint(reply, bits=1)
    return None if is_approved is None else Operator(collection, spender, bool(is_approved))


def approval_facts(
    chain: Chain, owner: Address, approvals: Iterable[Approval | Operator]
) -> Iterator[Fact]:
    for each in approvals:
        if isinstance(each, Operator):
            yield Fact.of(NftOperator(owner, each.spender, each.collection), True, Basis.STATE)
            continue
        asset = Asset.of(chain, each.token, each.allowance.decimals)
        measure = Allowance(owner, each.spender, asset, each.unlimited)
        if isinstance(each, Permit):
            measure = PermitAllowance(**vars(measure), keeper=each.keeper, expires=each.expires)
        yield Fact.of(measure, int(each.allowance.raw_amount), Basis.STATE)
