"""Safe multisig wallets."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.reader import Reader
from blockcite.evm.values import Address

GETTERS = ("getThreshold()", "getOwners()")
MAX_OWNERS = MAX_MODULES = 20
_FIRST = Address.of((1).to_bytes(20))


@dataclass(frozen=True)
class Safe:
    threshold: int
    owner_count: int
    owners: tuple[Address, ...]
    """The first `MAX_OWNERS` of them."""


def safe_of(replies: Mapping[str, abi.Reply]) -> Safe | None:
    """The Safe that these replies to `GETTERS` describe, if they describe one."""
    threshold, listed = abi.uint(replies["getThreshold()"]), replies["getOwners()"]
    count = abi.uint(listed, 1) if abi.uint(listed) == 32 else None
    if not threshold or not count or threshold > count or not abi.address(listed, count + 1):
        return None
    owners = [abi.address(listed, 2 + index) for index in range(min(count, MAX_OWNERS))]
    return Safe(threshold, count, tuple(filter(None, owners))) if all(owners) else None


async def read_modules(reader: Reader, safe: Address) -> list[Address] | None:
    """Each acts with no signature. One more than `MAX_MODULES` shows that the list is cut."""
    paged, whole = await asyncio.gather(
        reader.call(safe, "getModulesPaginated(address,uint256)", _FIRST, MAX_MODULES + 1),
        reader.call(safe, "getModules()"),  # before 1.1
    )
    modules = abi.addresses(paged)
    return abi.addresses(whole) if modules is None else modules
