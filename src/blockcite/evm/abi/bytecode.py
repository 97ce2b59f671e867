"""What deployed code shows without being run. None of it says who may call what."""

import re
from collections.abc import Set
from functools import lru_cache

from blockcite.evm import abi
from blockcite.evm.values import Address

POWERS = {
    "mint": (
        "mint(address,uint256)",
        "mint(uint256)",
        "mint(address)",
        "mint(address,uint256,uint256,bytes)",
        "mintBatch(address,uint256[],uint256[],bytes)",
        "mintTo(address,uint256)",
        "safeMint(address)",
        "safeMint(address,uint256)",
        "safeMint(address,string)",
        "issue(uint256)",
    ),
    "pause": ("pause()", "unpause()", "setPaused(bool)", "setPause(bool)", "stop()"),
    "block_list": (
        "blacklist(address)",
        "blacklist(address,bool)",
        "addBlackList(address)",
        "addToBlacklist(address)",
        "setBlacklist(address,bool)",
        "addToBlockedList(address)",
        "blockAccount(address)",
        "destroyBlackFunds(address)",
        "freeze(address)",
        "freezeAccount(address,bool)",
    ),
    "upgrade": (
        "upgradeTo(address)",
        "upgradeToAndCall(address,bytes)",
        "upgrade(address,address)",
        "upgradeAndCall(address,address,bytes)",
        "updateCode(address)",
        "setImplementation(address)",
        "diamondCut((address,uint8,bytes4[])[],address,bytes)",
        "deprecate(address)",
    ),
}

_PUSH0, _PUSH32, _DELEGATECALL = 0x5F, 0x7F, 0xF4
_CLONE = re.compile(
    rb"\x36\x3d\x3d\x37\x3d\x3d\x3d\x36\x3d(?P<push>[\x60-\x73])(?P<target>.{1,20}?)"
    rb"\x5a\xf4\x3d\x82\x80\x3e\x90\x3d\x91\x60(?P<jump>.)\x57\xfd\x5b\xf3",
    re.DOTALL,
)


@lru_cache(maxsize=32)
def selectors(code: bytes) -> frozenset[bytes]:
    """Those that the dispatcher tests. A search for the bytes would also find outgoing calls."""
    from evmole import contract_info

    functions = contract_info(code, selectors=True).functions or ()
    return frozenset(bytes.fromhex(function.selector) for function in functions)


def powers(known: Set[bytes]) -> dict[str, list[str]]:
    """The signatures of `POWERS` that are among these selectors, by power."""
    seen = {
        power: [signature for signature in signatures if abi.selector(signature) in known]
        for power, signatures in POWERS.items()
    }
    return {power: signatures for power, signatures in seen.items() if signatures}


def can_delegate(code: bytes) -> bool:
    at = 0
    while at < len(code) and code[at] != _DELEGATECALL:
        at += 1 + (code[at] - _PUSH0 if _PUSH0 < code[at] <= _PUSH32 else 0)
    return at < len(code)


def delegate_of(code: bytes) -> Address | None:
    """EIP-7702: the contract whose code an account has chosen to run."""
    return Address.of(code[3:]) if len(code) == 23 and code[:3] == b"\xef\x01\x00" else None


def clone_target(code: bytes) -> Address | None:
    """EIP-1167. A short form leaves out the target's leading zeros; arguments may follow."""
    found = _CLONE.match(code)
    if not found or found["push"][0] - _PUSH0 != len(found["target"]):
        return None
    lands_on_return = found["jump"][0] == found.end() - 2
    return Address.of(found["target"].rjust(20, b"\0")) if lands_on_return else None
