"""Who can use a token's powers, and who stands behind them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from blockcite.evm.control.actors import ActorKind, Post
from blockcite.evm.control.powers import Right
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import ChainMeasure, Surveyed
from blockcite.measures.cast import Recheck, Take, cast_call
from blockcite.measures.identity import AddressMeasure
from blockcite.runtime.facts import Fact

PowerName = Literal["mint", "pause", "block_list", "upgrade"]

_DAY = 86_400


class Standing(StrEnum):
    """Of one power."""

    HELD = "held"
    ANYONE = "anyone"
    UNGUARDED = "unguarded"
    RENOUNCED = "renounced"
    UNKNOWN = "unknown"
    UNSEEN = "unseen"


def deed(say: Say, power: str) -> str:
    return {
        "mint": say("mint it"),
        "pause": say("pause it"),
        "block_list": say("block its holders"),
        "upgrade": say("upgrade it"),
    }[power]


def kind_words(say: Say, kind: ActorKind) -> str:
    return {
        ActorKind.ACCOUNT: say("an ordinary account"),
        ActorKind.BURN: say("a burn address"),
        ActorKind.SAFE: say("a Safe"),
        ActorKind.TIMELOCK: say("a timelock"),
        ActorKind.CONTRACT: say("a contract"),
        ActorKind.UNREAD: say("an address that was not followed"),
    }[kind]


@dataclass(frozen=True)
class PowerHolder(Surveyed):
    """Its value is the holder."""

    id = "power_holder"
    token: Address
    power: PowerName
    holder: Address
    holder_kind: ActorKind
    right: Right
    called: Annotated[str, Field(pattern=r"^[A-Za-z_]{1,40}$")] | None

    @property
    def name(self) -> str:
        return f"{self.power}:{self.holder}"

    def grounds(self, say: Say) -> str:
        role = self.called or say("the role for that")
        return {
            Right.PROXY_ADMIN: say("its proxy's admin"),
            Right.BEACON: say("its proxy's beacon"),
            Right.KERNEL: say("its Aragon kernel"),
            Right.ROLE: say("it has {role}", role=role),
            Right.OFFICE: say("named as its {office}", office=self.called),
            Right.OWNER: say("its owner"),
            Right.ADMITTED: say("the function let it in when it was tried"),
            Right.ROLE_ADMIN: say("it can grant {role}", role=role),
            Right.APPOINTS: say("it can appoint whoever does"),
            Right.HEIR: say("it can make itself the owner"),
        }[self.right]

    def wording(self, say: Say) -> str:
        return say(
            "Of token {token}, {value} ({kind}; {grounds}) can {deed}",
            token=self.token,
            kind=kind_words(say, self.holder_kind),
            grounds=self.grounds(say),
            deed=deed(say, self.power),
        )


@dataclass(frozen=True)
class PowerStanding(Surveyed):
    """Stated where naming its holders would not say it."""

    id = "power_standing"
    token: Address
    power: PowerName

    @property
    def name(self) -> str:
        return f"standing:{self.power}"

    def wording(self, say: Say) -> str:
        return say("Of token {token}, {value}", token=self.token)

    def display(self, say: Say, fact: Fact) -> str:
        to = deed(say, self.power)
        phrases: dict[str, str] = {
            Standing.ANYONE: say("anyone can {deed}, as a stranger's trial call worked", deed=to),
            Standing.UNGUARDED: say(
                "anyone may be able to {deed}: a stranger's trial call did not fail, though no "
                "effect was seen",
                deed=to,
            ),
            Standing.RENOUNCED: say(
                "the power to {deed} leads to a burn address, and nobody else was found to have it",
                deed=to,
            ),
            Standing.UNKNOWN: say("there is a way to {deed}, and who has it is unknown", deed=to),
            Standing.UNSEEN: say("no function to {deed} was recognised", deed=to),
        }
        return phrases.get(fact.value, fact.value)


@dataclass(frozen=True)
class Officer(ChainMeasure):
    """An account with a say in a contract that stands between it and a power. That is its value."""

    id = "officer"
    contract: Address
    post: Post
    account: Address
    account_kind: ActorKind

    @property
    def name(self) -> str:
        return f"{self.post}:{self.contract}:{self.account}"

    def wording(self, say: Say) -> str:
        names = {"contract": self.contract, "kind": kind_words(say, self.account_kind)}
        return {
            Post.OWNER: say("{contract} gives its owner as {value} ({kind})", **names),
            Post.ADMIN: say("{contract} can be upgraded by {value} ({kind})", **names),
            Post.PROPOSER: say("In timelock {contract}, {value} ({kind}) can propose", **names),
            Post.ROLE_ADMIN: say(
                "In timelock {contract}, {value} ({kind}) names proposers", **names
            ),
            Post.SIGNER: say("Safe {contract} has the signer {value} ({kind})", **names),
            Post.MODULE: say(
                "Safe {contract} has the module {value} ({kind}), which needs no signature", **names
            ),
        }[self.post]

    def cast(self, block: int) -> Recheck | None:
        if self.post is Post.OWNER:
            return cast_call(self.contract, "owner()(address)", block=block)
        if self.post is Post.SIGNER:
            return cast_call(self.contract, "getOwners()(address[])", block=block, take=Take.SOURCE)
        return None


class TimelockDelay(AddressMeasure):
    id = "timelock_delay"

    @property
    def name(self) -> str:
        return f"delay:{self.address}"

    def wording(self, say: Say) -> str:
        return say("Timelock {address} has a delay of {value}", address=self.address)

    def unit(self, say: Say) -> str:
        return "s"

    def display(self, say: Say, fact: Fact) -> str:
        seconds = int(fact.value) if fact.value.isdecimal() and len(fact.value) < 80 else 0
        if seconds > _DAY and not seconds % _DAY:
            return say("{seconds} ({n} days)", seconds=fact.plain, n=seconds // _DAY)
        if seconds > 3600 and not seconds % 3600:
            return say("{seconds} ({n} hours)", seconds=fact.plain, n=seconds // 3600)
        return fact.plain
