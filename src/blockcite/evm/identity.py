"""What an address is and who controls it, from its code, its storage and its own answers."""

import asyncio
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Literal

from blockcite.evm import abi
from blockcite.evm.abi import bytecode
from blockcite.evm.protocols import b20
from blockcite.evm.protocols.erc20 import ERC721, NO_SUCH_FUNCTION, read_decimals, supports
from blockcite.evm.protocols.pools import Pool, identify_pool
from blockcite.evm.protocols.proxies import Proxy, read_early_proxy, read_proxy
from blockcite.evm.protocols.safe import GETTERS as SAFE_GETTERS
from blockcite.evm.protocols.safe import Safe, safe_of
from blockcite.evm.reader import Reader
from blockcite.evm.values import ZERO_ADDRESS, Address, Reverted

Kind = Literal[
    "unused",
    "eoa",
    "delegated",
    "contract",
    "proxy",
    "safe",
    "erc20",
    "erc721",
    "erc1155",
    "erc4626",
    "pool",
]
Replies = Mapping[str, abi.Reply]

_ERC1155 = bytes.fromhex("d9b67a26")
_CONTROL = ("owner()", *SAFE_GETTERS)
_ALLOWANCE = "allowance(address,address)"
_ERC20 = ("totalSupply()", "balanceOf(address)", _ALLOWANCE)
_GETTERS = (*_CONTROL, *_ERC20, "paused()", "asset()", "totalAssets()")


@dataclass(frozen=True)
class Controller:
    """An admin, a beacon, a kernel or an owner."""

    address: Address
    kind: Literal["zero", "silent", "eoa", "delegated", "safe", "contract"]
    """`silent` has no code and has sent nothing, so it may have no key at all."""
    safe: Safe | None = None
    owner: "Controller | None" = None


@dataclass(frozen=True)
class Identity:
    kind: Kind
    nonce: int
    code_size: int
    delegate: Address | None = None
    proxy: Proxy | None = None
    implementation_is_empty: bool = False
    controllers: Mapping[str, Controller] = field(default_factory=dict)
    """By role: `admin`, `beacon`, `kernel`, `owner`."""
    paused: bool | None = None
    safe: Safe | None = None
    asset: Address | None = None
    pool: Pool | None = None
    powers: Mapping[str, list[str]] = field(default_factory=dict)
    selectors: Set[bytes] = frozenset()
    """Of its own code, and of the code behind it."""
    can_delegate: bool = False
    hides_target: bool = False
    """Whether it, or the code behind it, forwards calls to code that was not found."""
    is_built_in: bool = False
    """Whether the chain itself runs it, so that it has no bytecode to read."""


async def identify(reader: Reader, address: Address, *, is_early: bool = False) -> Identity:
    """`is_early` goes by the rules of reports up to edition 3."""
    code, nonce, balance = await asyncio.gather(
        reader.code(address), reader.nonce(address), reader.balance(address)
    )
    if not code:
        return Identity("eoa" if nonce or balance else "unused", nonce, 0)
    if delegate := bytecode.delegate_of(code):
        return Identity("delegated", nonce, len(code), delegate, can_delegate=True)
    return await _identify_contract(reader, address, code, nonce, is_early)


async def _identify_contract(
    reader: Reader, address: Address, code: bytes, nonce: int, is_early: bool
) -> Identity:
    proxy, replies, pool, is_erc721, is_erc1155 = await asyncio.gather(
        (read_early_proxy if is_early else read_proxy)(reader, address, code),
        ask(reader, address, _GETTERS),
        identify_pool(reader, address),
        supports(reader, address, ERC721),
        supports(reader, address, _ERC1155),
    )
    roles = {
        "admin": proxy.admin if proxy else None,
        "beacon": proxy.beacon if proxy else None,
        "kernel": proxy.kernel if proxy else None,
        "owner": abi.address(replies["owner()"]),
    }
    behind, controllers = await asyncio.gather(
        asyncio.gather(*map(reader.code, proxy.targets if proxy else ())),
        _read_controllers(reader, roles),
    )
    known = bytecode.selectors(code).union(*map(bytecode.selectors, behind))
    replies = without_catch_all(replies, known)
    if abi.address(replies["owner()"]) is None:
        controllers.pop("owner", None)

    safe, asset = safe_of(replies), abi.address(replies["asset()"])
    lacks = [getter for getter in _ERC20 if abi.uint(replies[getter]) is None]
    is_erc20 = not lacks
    # A token that cannot be moved, such as a debt, has no allowances.
    if lacks == [_ALLOWANCE] and not (is_early or is_erc721):
        is_erc20 = await read_decimals(reader, address) is not None
    if not is_erc20 or asset == ZERO_ADDRESS or abi.uint(replies["totalAssets()"]) is None:
        asset = None
    most_specific_first: dict[Kind, object] = {
        "pool": pool,
        "erc4626": asset,
        "erc1155": is_erc1155,
        "erc721": is_erc721,
        "erc20": is_erc20,
        "safe": safe,
        "proxy": proxy,
        "contract": True,
    }
    if pool and pool.genuine is not False:  # a pool's `mint` is anyone's deposit
        known -= {abi.selector("mint(address)")}
    paused = abi.uint(replies["paused()"], bits=1)
    is_built_in = code == b20.CODE and not is_early
    last_in_line = behind if proxy else [code]
    return Identity(
        kind=next(kind for kind, found in most_specific_first.items() if found),
        nonce=nonce,
        code_size=len(code),
        proxy=proxy,
        implementation_is_empty=behind == [b""],
        controllers=controllers,
        paused=None if paused is None else bool(paused),
        safe=safe,
        asset=asset,
        pool=pool,
        powers=b20.POWERS if is_built_in and is_erc20 else bytecode.powers(known),
        selectors=known,
        can_delegate=bytecode.can_delegate(code),
        hides_target=not is_early and any(map(bytecode.forwards, last_in_line)),
        is_built_in=is_built_in,
    )


async def _read_controllers(
    reader: Reader, roles: Mapping[str, Address | None]
) -> dict[str, Controller]:
    named = {role: address for role, address in roles.items() if address}
    found = await asyncio.gather(*(_read_controller(reader, at) for at in named.values()))
    return dict(zip(named, found, strict=True))


async def _read_controller(reader: Reader, address: Address, follow: bool = True) -> Controller:
    if address == ZERO_ADDRESS:
        return Controller(address, "zero")
    code, nonce, replies = await asyncio.gather(
        reader.code(address), reader.nonce(address), ask(reader, address, _CONTROL)
    )
    if not code:
        return Controller(address, "eoa" if nonce else "silent")
    if bytecode.delegate_of(code):  # its key outranks whatever the delegate says
        return Controller(address, "delegated")
    replies = without_catch_all(replies, bytecode.selectors(code))
    if safe := safe_of(replies):
        return Controller(address, "safe", safe)
    owner = abi.address(replies["owner()"])
    if follow and owner:
        return Controller(address, "contract", owner=await _read_controller(reader, owner, False))
    return Controller(address, "contract")


async def ask(reader: Reader, address: Address, getters: tuple[str, ...]) -> Replies:
    """A contract is its own argument, because some tokens refuse the zero address."""
    getters = (*getters, NO_SUCH_FUNCTION)
    calls = (reader.call(address, g, *[address] * g.count("address")) for g in getters)
    return dict(zip(getters, await asyncio.gather(*calls), strict=True))


def without_catch_all(replies: Replies, known: Set[bytes]) -> Replies:
    """Where a fallback answers everything, only the functions in the dispatcher count."""
    if abi.uint(replies[NO_SUCH_FUNCTION]) is None:
        return replies
    return {g: reply if abi.selector(g) in known else Reverted() for g, reply in replies.items()}
