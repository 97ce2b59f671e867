"""A token's powers as rows, facts and gaps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import cast

from blockcite.evm.control.actors import ActorKind, Actors, Post
from blockcite.evm.control.powers import Holder, Power, read_powers
from blockcite.evm.identity import Identity
from blockcite.evm.reader import Reader
from blockcite.evm.values import BURN_ADDRESSES, Address
from blockcite.measures.control import (
    Officer,
    PowerHolder,
    PowerName,
    PowerStanding,
    Standing,
    TimelockDelay,
    deed,
)
from blockcite.measures.identity import SafeOwnerCount, SafeThreshold
from blockcite.runtime import Fact, Task
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.provenance import Basis

_MOST_ROWS = 100
"""Of one power."""
_MOST_STEPS = 5000


@dataclass(frozen=True)
class Step:
    """A contract between a power and its holder."""

    address: Address
    kind: str
    post: str
    """What the next address is to it."""
    delay_seconds: int
    threshold: int | None
    """How many of a Safe's signers must agree."""


@dataclass(frozen=True)
class ControllerRow:
    power: str
    holder: str
    """The address at the end, or `anyone`."""
    through: list[Address]
    """From the token outwards."""
    delay_seconds: int
    holder_kind: str
    right: str | None
    """By what the first address has the power."""
    steps: list[Step]


@dataclass(frozen=True)
class Control:
    token: Address
    powers: Mapping[str, Power]
    actors: Actors
    may_lack_members: bool
    has_every_log: bool
    is_paused: bool

    @classmethod
    async def read(
        cls,
        reader: Reader,
        token: Address,
        identity: Identity,
        first: int,
        leads: Mapping[Address, Sequence[Address]],
    ) -> "Control":
        powers, roles = await read_powers(reader, token, identity, first, leads.get(token, ()))
        actors = Actors(reader, first, leads)
        await actors.follow(address for power in powers.values() for address in power.holders)
        may_lack, is_paused = bool(roles.may_lack), bool(identity.paused)
        return cls(token, powers, actors, may_lack, roles.has_every_log, is_paused)

    def standing(self, name: str) -> Standing:
        power = self.powers[name]
        if power.is_open:
            return Standing.ANYONE
        if power.is_unguarded:
            return Standing.UNGUARDED
        if any(self._can_act(address) for address in power.holders):
            return Standing.HELD
        if power.holders and not (power.untried or self._doubtful(name)):
            return Standing.RENOUNCED
        return Standing.UNKNOWN if power.is_seen else Standing.UNSEEN

    def _doubtful(self, name: str) -> list[Address]:
        power = self.powers[name]
        return sorted(power.doubtful.difference(power.holders, BURN_ADDRESSES))

    def _can_act(self, address: Address) -> bool:
        """A contract may act with no owner. Only a proxy's admin or beacon is known not to."""
        actor = self.actors[address]
        is_inert = actor.only_upgrades and actor.links and not actor.may_lack_links
        if is_inert:
            return any(self.actors[link.address].kind is not ActorKind.BURN for link in actor.links)
        return actor.kind is not ActorKind.BURN

    def rows(self) -> Iterator[ControllerRow]:
        for name, power in self.powers.items():
            if power.is_open:
                yield ControllerRow(name, "anyone", [], 0, "anyone", None, [])
            holders = (each for each in power.holders.values() if self._can_act(each.address))
            rows = (row for holder in holders for row in self._rows_of(name, holder))
            yield from islice(rows, _MOST_ROWS)

    def _rows_of(self, power: str, holder: Holder) -> Iterator[ControllerRow]:
        """One for each way to an address that nobody was found to stand behind."""
        ways: list[tuple[Address, list[Step]]] = [(holder.address, [])]
        for _ in range(_MOST_STEPS):
            if not ways:
                return
            address, steps = ways.pop(0)
            actor, through = self.actors[address], [step.address for step in steps]
            links = [
                link
                for link in actor.links
                if link.address not in (*through, address)
                and self.actors[link.address].kind is not ActorKind.BURN
            ]
            for post, onward in links:
                needed = actor.safe.threshold if actor.safe and post is Post.SIGNER else None
                delay = 0 if post is Post.ADMIN else actor.delay
                ways.append((onward, [*steps, Step(address, actor.kind, post, delay, needed)]))
            if not links:
                delay = sum(step.delay_seconds for step in steps) + actor.delay
                yield ControllerRow(power, address, through, delay, actor.kind, holder.right, steps)

    def facts(self) -> Iterator[Fact]:
        for name, power in self.powers.items():
            kind = cast(PowerName, name)
            for address, right, called, is_simulated in power.holders.values():
                if self.actors[address].kind is not ActorKind.BURN:
                    held = PowerHolder(
                        self.token, kind, address, self.actors[address].kind, right, called
                    )
                    yield Fact.of(held, address, Basis.SIMULATED if is_simulated else Basis.STATE)
            if (standing := self.standing(name)) is not Standing.HELD:
                basis = Basis.SIMULATED if power.was_tried else Basis.STATE
                yield Fact.of(PowerStanding(self.token, kind), standing.value, basis)
        for address, actor in self.actors.found.items():
            if actor.kind is ActorKind.TIMELOCK:
                yield Fact.of(TimelockDelay(address), actor.delay, Basis.STATE)
            if safe := actor.safe:
                needed, every = SafeThreshold(address), SafeOwnerCount(address)
                yield Fact.of(needed, safe.threshold, Basis.STATE, name=f"threshold:{address}")
                yield Fact.of(every, safe.owner_count, Basis.STATE, name=f"signers:{address}")
            for post, account in actor.links:
                officer = Officer(address, post, account, self.actors[account].kind)
                yield Fact.of(officer, account, Basis.STATE)

    def gaps(self, task: Task) -> Iterator[Gap]:
        say, token = task.say, self.token
        text = say(
            "A token's powers are recognised by the names of its functions and roles. It may have "
            "others, such as to change a tax, and holders that nothing names."
        )
        yield note(token, text)
        for name in self.powers:
            yield from self._gaps_of(task, name)
        is_open = {Standing.UNKNOWN, Standing.RENOUNCED}.intersection(
            map(self.standing, self.powers)
        )
        if self.may_lack_members or (is_open and not self.has_every_log):
            text = say(
                "Not all logs of appointments in {token} were read, so others may have its powers.",
                token=token,
            )
            yield Gap(GapKind.FAILED, token, text)
        linked = [link.address for actor in self.actors.found.values() for link in actor.links]
        for address in dict.fromkeys([*self.actors.found, *linked]):
            actor = self.actors[address]
            if actor.may_lack_links:
                text = say("Not all who stand behind {address} were read.", address=address)
                yield Gap(GapKind.FAILED, address, text)
            elif actor.kind in (ActorKind.CONTRACT, ActorKind.TIMELOCK) and not actor.links:
                yield note(address, say("Who controls {address} was not found.", address=address))

    def _gaps_of(self, task: Task, name: str) -> Iterator[Gap]:
        say, token, power = task.say, self.token, self.powers[name]
        names = {"token": token, "deed": deed(say, name)}
        if power.untried:
            why = task.quote(power.untried.message)
            text = say("Of {token}, who can {deed} could not be tried: {why}.", why=why, **names)
            yield Gap(GapKind.FAILED, token, text)
        elif self.standing(name) is Standing.UNKNOWN:
            yield note(token, say("Of {token}, who can {deed} was not found.", **names))
            if self.is_paused and power.was_tried:
                text = say("{token} is paused, which can make every trial fail.", token=token)
                yield note(token, text)
        for account in self._doubtful(name):
            text = say(
                "Of {token}, {account} may be able to {deed}: its trial call failed, but not as a "
                "stranger's did.",
                account=account,
                **names,
            )
            yield note(token, text)
