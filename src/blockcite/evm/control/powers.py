"""Who holds each of a token's powers at first hand."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from blockcite.evm import abi
from blockcite.evm.abi import bytecode
from blockcite.evm.control.attempts import Function
from blockcite.evm.control.roles import DEFAULT_ADMIN, Roles, role_missed
from blockcite.evm.identity import Identity, ask, without_catch_all
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError, or_error
from blockcite.evm.values import ZERO_ADDRESS, Address

_SLOTS_SEARCHED = 24
_MOST_SUSPECTS = 30
_ADMIN_LEVELS = 3


class Right(StrEnum):
    """By what an account has a power."""

    PROXY_ADMIN = "proxy_admin"
    BEACON = "beacon"
    KERNEL = "kernel"
    ROLE = "role"
    OFFICE = "office"
    """A getter such as `minter()` names it."""
    OWNER = "owner"
    ADMITTED = "admitted"
    """The function let it in, for a reason that is not known."""
    ROLE_ADMIN = "role_admin"
    APPOINTS = "appoints"
    """A function such as `addMinter` let it in."""
    HEIR = "heir"
    """It can make itself the owner, and the owner has the power."""


class _Signs(NamedTuple):
    roles: tuple[str, ...]
    offices: tuple[str, ...] = ()
    appointments: tuple[str, ...] = ()
    shown_by: str | None = None


SIGNS = {
    "mint": _Signs(
        ("MINTER_ROLE", "MINT_ROLE", "ISSUER_ROLE"),
        ("minter()", "masterMinter()"),
        (
            "addMinter(address)",
            "setMinter(address)",
            "setMinter(address,bool)",
            "configureMinter(address,uint256)",
            "updateMasterMinter(address)",
        ),
        "totalSupply()",
    ),
    "pause": _Signs(
        ("PAUSER_ROLE", "PAUSE_ROLE"),
        ("pauser()",),
        ("addPauser(address)", "setPauser(address)", "updatePauser(address)"),
        "paused()",
    ),
    "block_list": _Signs(
        ("BLACKLISTER_ROLE", "BLOCKLISTER_ROLE", "FREEZER_ROLE", "BURN_BLOCKED_ROLE"),
        ("blacklister()",),
        ("updateBlacklister(address)",),
    ),
    "upgrade": _Signs(("UPGRADER_ROLE",)),
}
"""What shows who has each power, beside the functions in `bytecode.POWERS`."""
_OFFICES = tuple(getter for signs in SIGNS.values() for getter in signs.offices)
_OTHER_OFFICES = ("admin()", "getOwner()", "governance()", "controller()", "operator()")
_TAKEOVERS = ("acceptOwnership()", "claimOwnership()", "unlock()", "unlockOwnership()")
"""With `unlock`, as in SafeMoon's code, an owner that seemed to renounce comes back."""


class Holder(NamedTuple):
    address: Address
    right: Right
    called: str | None = None
    """The name of its role or office."""
    is_simulated: bool = False


@dataclass
class Power:
    is_seen: bool = False
    is_open: bool = False
    """Whether anyone can use it."""
    is_unguarded: bool = False
    """Whether a stranger's call did not fail, though no effect was seen."""
    doubtful: set[Address] = field(default_factory=set)
    """Those who may have it, as they were not turned away as a stranger is."""
    holders: dict[Address, Holder] = field(default_factory=dict)
    was_tried: bool = False
    untried: ReadError | None = None

    def add(self, holder: Holder) -> None:
        self.is_seen = True
        self.holders.setdefault(holder.address, holder)


async def read_powers(
    reader: Reader, token: Address, identity: Identity, first: int, suspects: Sequence[Address]
) -> tuple[dict[str, Power], Roles]:
    """`suspects` are tried beside those whom the token's own getters, logs and storage name."""
    owner = identity.controllers.get("owner")
    known = [*([owner.address] if owner else []), *suspects]
    roles, replies, hidden = await asyncio.gather(
        Roles.read(reader, token, first, known),
        ask(reader, token, (*_OFFICES, *_OTHER_OFFICES)),
        _addresses_inside(reader, token, identity),
    )
    replies = without_catch_all(replies, identity.selectors)
    offices = {
        g: a for g, reply in replies.items() if (a := abi.address(reply)) and a != ZERO_ADDRESS
    }
    officers = [*([owner.address] if owner else []), *offices.values()]
    others = [each for each in (*hidden, *roles.appointed) if each != ZERO_ADDRESS]
    search = _Search(
        reader=reader,
        token=token,
        identity=identity,
        roles=roles,
        offices=offices,
        officers=officers,
        suspects=sorted({*officers, *suspects, *list(dict.fromkeys(others))[:_MOST_SUSPECTS]}),
    )
    return dict(zip(SIGNS, await asyncio.gather(*map(search.power, SIGNS)), strict=True)), roles


async def _addresses_inside(reader: Reader, token: Address, identity: Identity) -> list[Address]:
    """In its first slots and in its code, where a minter with no getter is kept."""
    if not identity.powers or identity.is_built_in:
        return []
    targets = identity.proxy.targets if identity.proxy else ()
    words, codes = await asyncio.gather(
        asyncio.gather(*(reader.storage(token, slot) for slot in range(_SLOTS_SEARCHED))),
        asyncio.gather(*map(reader.code, (token, *targets))),
    )
    # An address is often packed into a slot after a flag, or before other small values.
    parts = (word >> shift & 2**160 - 1 for word in words for shift in (0, 8) if word < 2**192)
    stored = filter(None, map(bytecode.address_in, parts))
    return [*stored, *(each for code in codes for each in bytecode.constant_addresses(code))]


@dataclass(frozen=True, kw_only=True)
class _Search:
    reader: Reader
    token: Address
    identity: Identity
    roles: Roles
    offices: dict[str, Address]
    officers: list[Address]
    suspects: list[Address]

    async def power(self, name: str) -> Power:
        """What state shows comes first, as a proof can show that too."""
        signs, power = SIGNS[name], Power(is_seen=name in self.identity.powers)
        if name == "upgrade":
            self._by_proxy(power)
        for getter in (getter for getter in signs.offices if getter in self.offices):
            power.add(Holder(self.offices[getter], Right.OFFICE, getter.removesuffix("()")))
        ids = await asyncio.gather(*map(self.roles.named, signs.roles))
        named = {role: called for role, called in zip(ids, signs.roles, strict=True) if role}
        for role, called in named.items():
            await self._by_role(power, role, called, is_simulated=False)
        functions = [(each, False) for each in self.identity.powers.get(name, ())]
        has = self.identity.selectors
        functions += [(each, True) for each in signs.appointments if abi.selector(each) in has]
        for signature, appoints in () if self.identity.is_built_in else functions:
            power.is_seen = power.was_tried = True
            tried = await or_error(self._by_trial(power, name, signature, appoints))
            power.untried = power.untried or tried
        if any(holder.right is Right.OWNER for holder in power.holders.values()):
            power.untried = power.untried or await or_error(self._by_takeover(power))
        return power

    def _by_proxy(self, power: Power) -> None:
        if (proxy := self.identity.proxy) and proxy.is_upgradeable:
            power.is_seen = True
            named = {Right.PROXY_ADMIN: proxy.admin, Right.BEACON: proxy.beacon}
            for right, address in (named | {Right.KERNEL: proxy.kernel}).items():
                if address:
                    power.add(Holder(address, right))

    async def _by_role(
        self, power: Power, role: bytes, called: str | None, is_simulated: bool
    ) -> None:
        """Its members, and whoever can make themselves one."""
        power.is_seen, ladder = True, [role]
        while len(ladder) <= _ADMIN_LEVELS:
            if (above := await self.roles.admin_of(ladder[-1])) is None or above in ladder:
                break
            ladder.append(above)
        for level, members in enumerate(await asyncio.gather(*map(self.roles.members, ladder))):
            for member in members:
                right = Right.ROLE_ADMIN if level else Right.ROLE
                power.add(Holder(member, right, called, is_simulated))

    async def _by_trial(self, power: Power, name: str, signature: str, appoints: bool) -> None:
        proxy, owner = self.identity.proxy, self.identity.controllers.get("owner")
        target = next(iter(proxy.targets), None) if proxy and name == "upgrade" else None
        shown_by = None if appoints else SIGNS[name].shown_by
        function = Function(self.reader, self.token, signature, shown_by, target)
        # A transparent proxy turns its admin away from every function, in words of its own.
        turned_away = {proxy.admin if proxy else None}
        found = await function.attempt(self.suspects, set(self.officers) - turned_away)
        power.is_open |= found.is_open
        power.is_unguarded |= found.is_unguarded
        power.doubtful.update(set(found.doubtful) - turned_away)
        if self.roles.exist and (role := role_missed(found.refusal)):
            called = "DEFAULT_ADMIN_ROLE" if role == DEFAULT_ADMIN else None
            await self._by_role(power, role, called, is_simulated=True)
        for account in found.admitted:
            right = Right.OWNER if owner and account == owner.address else Right.ADMITTED
            power.add(Holder(account, Right.APPOINTS if appoints else right, is_simulated=True))

    async def _by_takeover(self, power: Power) -> None:
        has = self.identity.selectors
        for signature in (each for each in _TAKEOVERS if abi.selector(each) in has):
            function = Function(self.reader, self.token, signature, "owner()")
            found = await function.attempt(self.suspects, officers=())
            power.is_open |= found.is_open
            power.doubtful.update(found.doubtful)
            for account in found.admitted:
                if await function.has_effect_as(account):
                    power.add(Holder(account, Right.HEIR, is_simulated=True))
