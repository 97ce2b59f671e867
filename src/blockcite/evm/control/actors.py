"""Following a power's holder through owners, timelocks and Safes."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from blockcite.evm import abi
from blockcite.evm.control.roles import Roles
from blockcite.evm.identity import Identity, ask, identify, without_catch_all
from blockcite.evm.protocols.safe import MAX_MODULES, Safe, read_modules
from blockcite.evm.reader import Reader
from blockcite.evm.values import BURN_ADDRESSES, Address

MAX_DEPTH = 8
MAX_ACTORS = 200

_TIMELOCK = ("getMinDelay()", "delay()", "GRACE_PERIOD()", "admin()")
_OF_ADMINS = {
    abi.selector(function)
    for function in (
        *("owner()", "isOwner()", "transferOwnership(address)", "renounceOwnership()"),
        *("upgrade(address,address)", "upgradeAndCall(address,address,bytes)"),
        *("getProxyAdmin(address)", "changeProxyAdmin(address,address)"),
        *("getProxyImplementation(address)", "UPGRADE_INTERFACE_VERSION()"),
        *("implementation()", "upgradeTo(address)"),
    )
}
"""All the functions of OpenZeppelin's ProxyAdmin and beacon, in any version."""


class ActorKind(StrEnum):
    ACCOUNT = "account"
    BURN = "burn"
    SAFE = "safe"
    TIMELOCK = "timelock"
    CONTRACT = "contract"
    UNREAD = "unread"
    """Beyond the limits."""


class Post(StrEnum):
    """What one account is to a contract."""

    OWNER = "owner"
    ADMIN = "admin"
    """It can change the contract's code."""
    PROPOSER = "proposer"
    ROLE_ADMIN = "role_admin"
    """It can name a timelock's proposers."""
    SIGNER = "signer"
    MODULE = "module"


class Link(NamedTuple):
    post: Post
    address: Address


@dataclass(frozen=True)
class Actor:
    kind: ActorKind
    links: Sequence[Link] = ()
    delay: int = 0
    safe: Safe | None = None
    may_lack_links: bool = False
    only_upgrades: bool = False
    """Whether it is a ProxyAdmin or a beacon, which does nothing but what its owner tells it."""


@dataclass
class Actors:
    reader: Reader
    first: int
    """The block from which logs of roles are scanned."""
    leads: Mapping[Address, Sequence[Address]]
    """By contract, whom to ask about."""
    found: dict[Address, Actor] = field(default_factory=dict)

    def __getitem__(self, address: Address) -> Actor:
        return self.found.get(address) or Actor(ActorKind.UNREAD, may_lack_links=True)

    async def follow(self, addresses: Iterable[Address]) -> None:
        for _ in range(MAX_DEPTH):
            new = sorted(set(addresses).difference(self.found))[: MAX_ACTORS - len(self.found)]
            actors = await asyncio.gather(*map(self._read, new))
            self.found |= zip(new, actors, strict=True)
            addresses = [link.address for actor in actors for link in actor.links]

    async def _read(self, address: Address) -> Actor:
        if address in BURN_ADDRESSES:
            return Actor(ActorKind.BURN)
        identity = await identify(self.reader, address)
        if not identity.code_size or identity.delegate:  # a key outranks its delegate
            return Actor(ActorKind.ACCOUNT)
        if identity.safe:
            return await self._safe(address, identity.safe)
        replies = without_catch_all(await ask(self.reader, address, _TIMELOCK), identity.selectors)
        least, delay, grace = (abi.uint(replies[getter]) for getter in _TIMELOCK[:3])
        links, admin = _upgraders(identity), abi.address(replies["admin()"])
        if least is not None:
            return await self._timelock(address, least, links)
        if delay is not None and grace is not None and admin:  # Compound's
            return Actor(ActorKind.TIMELOCK, [Link(Post.PROPOSER, admin), *links], delay)
        owner = identity.controllers.get("owner")
        links = [Link(Post.OWNER, owner.address), *links] if owner else links
        is_plain = identity.selectors <= _OF_ADMINS and not identity.can_delegate
        return Actor(ActorKind.CONTRACT, links, only_upgrades=is_plain)

    async def _safe(self, address: Address, safe: Safe) -> Actor:
        modules = await read_modules(self.reader, address)
        links = [Link(Post.SIGNER, each) for each in safe.owners]
        links += [Link(Post.MODULE, each) for each in (modules or [])[:MAX_MODULES]]
        is_cut = (
            modules is None or len(modules) > MAX_MODULES or len(safe.owners) < safe.owner_count
        )
        return Actor(ActorKind.SAFE, links, safe=safe, may_lack_links=is_cut)

    async def _timelock(self, address: Address, delay: int, links: list[Link]) -> Actor:
        """OpenZeppelin's. It is its own admin, which adds nobody."""
        roles = await Roles.read(self.reader, address, self.first, self.leads.get(address, ()))
        proposer = await roles.named("PROPOSER_ROLE")
        admin = proposer and await roles.admin_of(proposer)
        for post, role in {Post.PROPOSER: proposer, Post.ROLE_ADMIN: admin}.items():
            members = await roles.members(role) if role else []
            links += [Link(post, member) for member in members if member != address]
        return Actor(ActorKind.TIMELOCK, links, delay, may_lack_links=bool(roles.may_lack))


def _upgraders(identity: Identity) -> list[Link]:
    named = (identity.controllers.get(role) for role in ("admin", "beacon", "kernel"))
    return [Link(Post.ADMIN, each.address) for each in named if each]
