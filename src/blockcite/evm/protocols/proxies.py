"""Where a proxy sends its calls, and who its storage says can change that."""

import asyncio
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm.abi import bytecode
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
_TARGET_GETTERS = (
    "implementation()",
    "getImplementation()",
    "comptrollerImplementation()",
    "target()",
)
_FORWARDING = 1
"""EIP-897's `proxyType()` of one that cannot be upgraded."""
_FIXED = ("eip1167", "clone", "eip897_fixed", "safe")
MAX_FACETS = 40


@dataclass(frozen=True)
class Proxy:
    standard: str
    implementation: Address | None
    """None where a beacon names none, and for a diamond with several facets."""
    admin: Address | None = None
    beacon: Address | None = None
    facets: tuple[Address, ...] = ()
    kernel: Address | None = None
    """The contract that tells an Aragon app which code to run."""

    @property
    def is_upgradeable(self) -> bool:
        return self.standard not in _FIXED

    @property
    def targets(self) -> tuple[Address, ...]:
        """The contracts whose code it runs, up to `MAX_FACETS`."""
        return self.facets[:MAX_FACETS] or tuple(filter(None, [self.implementation]))


async def read_proxy(reader: Reader, address: Address, code: bytes) -> Proxy | None:
    if target := bytecode.clone_target(code) or bytecode.fixed_target(code):
        # A clone of a proxy runs that proxy on its own storage, so it can be upgraded after all.
        inner = await _read_target(reader, address, await reader.code(target))
        return inner or Proxy("eip1167" if bytecode.clone_target(code) else "clone", target)
    return await _read_target(reader, address, code)


async def read_early_proxy(reader: Reader, address: Address, code: bytes) -> Proxy | None:
    """As for reports up to edition 3, which knew only slots and EIP-1167."""
    target = bytecode.clone_target(code)
    code = await reader.code(target) if target else code
    inner = (
        await _read_slots(reader, address, code) if bytecode.has_delegatecall_byte(code) else None
    )
    return inner or (Proxy("eip1167", target) if target else None)


async def _read_target(reader: Reader, address: Address, code: bytes) -> Proxy | None:
    if not bytecode.can_delegate(code):  # whatever its slots hold is a decoy
        return None
    proxy = await _read_slots(reader, address, code)
    if proxy or not bytecode.forwards(code):
        return proxy
    diamond, named = await asyncio.gather(
        _read_diamond(reader, address), _read_getters(reader, address, code)
    )
    return diamond or named


async def _read_diamond(reader: Reader, address: Address) -> Proxy | None:
    """By EIP-2535's loupe. zkSync's diamond has the same."""
    listed = abi.addresses(await reader.call(address, "facetAddresses()")) or ()
    if not (facets := tuple(dict.fromkeys(listed))):
        return None
    return Proxy("eip2535", None if facets[1:] else facets[0], facets=facets)


async def _read_getters(reader: Reader, address: Address, code: bytes) -> Proxy | None:
    """Only the proxy's own functions count: any other call is answered by the code behind it."""
    own = bytecode.selectors(code)

    async def ask(getter: str) -> int:
        is_own = abi.selector(getter) in own
        return abi.uint(await reader.call(address, getter) if is_own else b"") or 0

    proxy_type, kernel, *named = await asyncio.gather(
        *map(ask, ("proxyType()", "kernel()", *_TARGET_GETTERS))
    )
    if not (target := next(filter(None, map(_address, named)), None)):
        return None
    if proxy_type == _FORWARDING:
        return Proxy("eip897_fixed", target)
    standard = "aragon" if kernel else "eip897" if proxy_type else "getter"
    return Proxy(standard, target, kernel=_address(kernel))


async def _read_slots(reader: Reader, address: Address, code: bytes) -> Proxy | None:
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
