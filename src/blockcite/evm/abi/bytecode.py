"""What deployed code shows without being run. None of it says who may call what."""

import re
from collections.abc import Iterator, Set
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

_GAS, _JUMPDEST, _PUSH0, _PUSH32, _CALLCODE, _DELEGATECALL = 0x5A, 0x5B, 0x5F, 0x7F, 0xF2, 0xF4
_OUTSIDE = {0x3C, 0x54, 0x5C, 0xF1, _CALLCODE, 0xFA}
"""EXTCODECOPY, SLOAD, TLOAD and calls: whatever could give a target that changes."""
_GO_ON = {*range(0x01, 0x0C), *range(0x10, 0x21), *range(0x30, 0xA5), *range(0xE6, 0xE9)} - {0x56}
_GO_ON |= {0xF0, 0xF1, _CALLCODE, _DELEGATECALL, 0xF5, 0xFA}
"""The opcodes after which the next one runs. It leaves room for those of coming forks."""
_LONGEST_PATH = 200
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


def _instructions(code: bytes) -> Iterator[tuple[int, bytes]]:
    """Each opcode, and what it pushes."""
    at = 0
    while at < len(code):
        size = code[at] - _PUSH0 if _PUSH0 < code[at] <= _PUSH32 else 0
        yield code[at], code[at + 1 : at + 1 + size]
        at += 1 + size


def _runnable(code: bytes) -> Iterator[tuple[int, bytes]]:
    """Without what no jump can land in, such as text and the compiler's metadata."""
    is_live = True
    for opcode, pushed in _instructions(code):
        if is_live := is_live or opcode == _JUMPDEST:
            yield opcode, pushed
            is_live = opcode in _GO_ON


def has_delegatecall_byte(code: bytes) -> bool:
    """A looser test than `can_delegate`, by which early reports were made."""
    return any(opcode == _DELEGATECALL for opcode, _ in _instructions(code))


@lru_cache(maxsize=32)
def can_delegate(code: bytes) -> bool:
    """Whether it can run other code on its own storage. No is certain, and yes is likely."""
    return any(opcode in (_DELEGATECALL, _CALLCODE) for opcode, _ in _runnable(code))


@lru_cache(maxsize=32)
def forwards(code: bytes) -> bool:
    """Whether it delegates the calls that it has no function for, as a proxy does."""
    if not can_delegate(code):
        return False
    from evmole import contract_info

    info = contract_info(code, selectors=True, control_flow_graph=True)
    functions = {function.bytecode_offset for function in info.functions or ()}
    graph = info.control_flow_graph.blocks if info.control_flow_graph else []
    blocks = {block.id: block for block in graph if block.start not in functions}
    reached = {block.id for block in blocks.values() if block.start == 0}
    for _ in range(_LONGEST_PATH):
        new = {to for each in reached for to in _exits(blocks[each].btype, reached)}
        if not (new := (new - reached) & blocks.keys()):
            break
        reached |= new
    return any(can_delegate(code[blocks[each].start : blocks[each].end + 1]) for each in reached)


def _exits(end: object, reached: Set[int]) -> Iterator[int]:
    """A block that returns goes back only to callers that have been reached."""
    for field in ("to", "true_to", "false_to"):
        targets = getattr(end, field, [])
        if isinstance(targets, int):
            yield targets
        else:
            yield from (jump.to for jump in targets if reached >= set(jump.path))


def constant_addresses(code: bytes) -> list[Address]:
    """Those that are compiled in, as a constant or an immutable is."""
    pushed = (data for _, data in _runnable(code) if len(data) in (20, 32))
    found = (address_in(int.from_bytes(data)) for data in pushed)
    return list(dict.fromkeys(filter(None, found)))


def address_in(word: int) -> Address | None:
    """A word that looks like an address, and not like an amount or a mask."""
    return Address.of(word.to_bytes(20)) if 2**120 < word < 2**160 - 1 else None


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


def fixed_target(code: bytes) -> Address | None:
    """Any other form of clone: it has no function, reads no storage, and calls nothing else."""
    if not can_delegate(code) or selectors(code):
        return None
    steps = list(_runnable(code))
    opcodes = [opcode for opcode, _ in steps]
    if opcodes.count(_DELEGATECALL) != 1 or not _OUTSIDE.isdisjoint(opcodes):
        return None
    match steps[: opcodes.index(_DELEGATECALL)][-2:]:
        case [(_, target), (gas, _)] if gas == _GAS and 0 < len(target) <= 20:
            return Address.of(target.rjust(20, b"\0"))
    constants = constant_addresses(code)
    return constants[0] if len(constants) == 1 else None
