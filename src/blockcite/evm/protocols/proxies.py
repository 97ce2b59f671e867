"""Where a proxy sends its calls, and who its storage says can change that."""

import asyncio
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.abi.bytecode import can_delegate, clone_target
from blockcite.evm.reader import Reader
from blockcite.evm.values import Address, keccak


def _slot(name: str) -> int:
    return int.from_bytes(keccak(name.encode()))


_ADMIN = _slot("eip1967.proxy.admin") - 1
_SLOTS = {  # standard: the slots of its target and of its admin, in order of precedence
    "eip1967": (_slot("eip1967.proxy.implementation") - 1, _ADMIN),
    "beacon": (_slot("eip1967.proxy.beacon") - 1, _ADMIN),
    "zeppelinos": (
        _slot("org.zeppelinos.proxy.implementation"),
        _slot("org.zeppelinos.proxy.admin"),
    ),
    "eip1822": (_slot("PROXIABLE"), _ADMIN),
}
_MASTER_COPY = abi.selector("masterCopy()")


@dataclass(frozen=True)
class Proxy:
    standard: str
    implementation: Address | None
    """None where a beacon names none."""
    admin: Address | None = None
    beacon: Address | None = None

    @property
    def is_upgradeable(self) -> bool:
        return self.standard in _SLOTS


async def read_proxy(reader: Reader, address: Address, code: bytes) -> Proxy | None:
    if target := clone_target(code):
        # A clone of a proxy runs that proxy on its own storage, so it can be upgraded after all.
        inner = await _read_slots(reader, address, await reader.code(target))
        return inner or Proxy("eip1167", target)
    return await _read_slots(reader, address, code)


async def _read_slots(reader: Reader, address: Address, code: bytes) -> Proxy | None:
    if not can_delegate(code):  # whatever its slots hold is a decoy
        return None
    slots = sorted({0}.union(*_SLOTS.values()))
    words, master_copy = await asyncio.gather(
        asyncio.gather(*(reader.storage(address, slot) for slot in slots)),
        reader.call_raw(address, _MASTER_COPY),
    )
    held = {slot: _address(word) for slot, word in zip(slots, words, strict=True)}
    for standard, (target_slot, admin_slot) in _SLOTS.items():
        if target := held[target_slot]:
            if standard != "beacon":
                return Proxy(standard, target, held[admin_slot])
            named = abi.uint(await reader.call(target, "implementation()"))
            return Proxy(standard, _address(named or 0), held[admin_slot], target)
    # Safe's proxy keeps its target in slot 0, where any contract may keep any address.
    if held[0] and _MASTER_COPY in code and abi.address(master_copy) == held[0]:
        return Proxy("safe", held[0])
    return None


def _address(word: int) -> Address | None:
    return Address.of(word.to_bytes(20)) if 0 < word < 2**160 else None
