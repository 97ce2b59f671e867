"""What an address is, and who controls it."""

from dataclasses import dataclass
from enum import StrEnum

from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import ChainMeasure
from blockcite.measures.cast import Recheck, Take, cast_call
from blockcite.runtime.facts import Fact, Kind


@dataclass(frozen=True)
class AddressMeasure(ChainMeasure):
    address: Address


class Nature(AddressMeasure):
    id = "nature"
    name = "summary"

    def wording(self, say: Say) -> str:
        return say("{address} is {value}", address=self.address)

    def title(self, say: Say) -> str:
        return say("What it is")

    def cast(self, block: int) -> Recheck:
        return Recheck([("code", self.address, "--block", block)], Take.SOURCE)


class Relation(StrEnum):
    DELEGATE = "delegate"
    IMPLEMENTATION = "implementation"
    ADMIN = "admin"
    BEACON = "beacon"
    KERNEL = "kernel"
    FACET = "facet"
    OWNER = "owner"
    ASSET = "asset"
    TOKEN0 = "token0"
    TOKEN1 = "token1"


@dataclass(frozen=True)
class Related(AddressMeasure):
    """Another address that this one names."""

    id = "related"
    relation: Relation

    @property
    def name(self) -> str:
        return self.relation.value

    def wording(self, say: Say) -> str:
        address = self.address
        match self.relation:
            case Relation.DELEGATE:
                return say("{address} runs the code of its delegate, {value}", address=address)
            case Relation.IMPLEMENTATION:
                return say("Proxy {address} has the implementation {value}", address=address)
            case Relation.ADMIN:
                return say("Proxy {address} has the admin {value}", address=address)
            case Relation.BEACON:
                return say("Proxy {address} has the beacon {value}", address=address)
            case Relation.KERNEL:
                return say("Proxy {address} has the Aragon kernel {value}", address=address)
            case Relation.FACET:
                return say("Diamond {address} has the facet {value}", address=address)
            case Relation.OWNER:
                return say("{address} gives its owner as {value}", address=address)
            case Relation.ASSET:
                return say("Vault {address} gives its asset as {value}", address=address)
            case Relation.TOKEN0 | Relation.TOKEN1:
                return say("{address} says that it trades token {value}", address=address)

    def title(self, say: Say) -> str:
        return {
            Relation.DELEGATE: say("Its delegate"),
            Relation.IMPLEMENTATION: say("Its implementation"),
            Relation.ADMIN: say("Its admin"),
            Relation.BEACON: say("Its beacon"),
            Relation.KERNEL: say("Its kernel"),
            Relation.FACET: say("A facet"),
            Relation.OWNER: say("Its owner"),
            Relation.ASSET: say("Its asset"),
        }.get(self.relation, say("A token that it trades"))

    def cast(self, block: int) -> Recheck | None:
        match self.relation:
            case Relation.DELEGATE:
                return Recheck([("code", self.address, "--block", block)], Take.SOURCE)
            case Relation.IMPLEMENTATION | Relation.ADMIN:
                return Recheck([(self.relation, self.address, "--block", block)], Take.SLOT)
            case Relation.BEACON:
                return None
            case Relation.FACET:
                getter = "facetAddresses()(address[])"
                return cast_call(self.address, getter, block=block, take=Take.SOURCE)
        return cast_call(self.address, f"{self.relation}()(address)", block=block)


class CanDelegate(AddressMeasure):
    id = "can_delegate"

    def wording(self, say: Say) -> str:
        return say("The code of {address} {value}", address=self.address)

    def display(self, say: Say, fact: Fact) -> str:
        return say("can delegate calls to other code")

    def title(self, say: Say) -> str:
        return say("A power in its code")

    def cast(self, block: int) -> Recheck:
        return Nature(self.address).cast(block)


class Paused(AddressMeasure):
    id = "paused"

    def wording(self, say: Say) -> str:
        return say("{address} says that it is {value}", address=self.address)

    def title(self, say: Say) -> str:
        return say("Its state")

    def cast(self, block: int) -> Recheck:
        return cast_call(self.address, "paused()(bool)", block=block, take=Take.SOURCE)


class SafeThreshold(AddressMeasure):
    id = "safe_threshold"
    name = "threshold"
    value_kind = Kind.COUNT

    def wording(self, say: Say) -> str:
        return say("Safe {address} gives its signature threshold as {value}", address=self.address)

    def title(self, say: Say) -> str:
        return say("Its signature threshold")

    def cast(self, block: int) -> Recheck:
        return cast_call(self.address, "getThreshold()(uint256)", block=block)


class SafeOwnerCount(AddressMeasure):
    id = "safe_owner_count"
    name = "owner_count"
    value_kind = Kind.COUNT

    def wording(self, say: Say) -> str:
        return say("Safe {address} gives its number of owners as {value}", address=self.address)

    def title(self, say: Say) -> str:
        return say("Its number of owners")

    def cast(self, block: int) -> Recheck:
        return cast_call(self.address, "getOwners()(address[])", block=block, take=Take.SOURCE)


@dataclass(frozen=True)
class SafeOwner(AddressMeasure):
    id = "safe_owner"
    index: int

    @property
    def name(self) -> str:
        return f"safe_owner:{self.index}"

    def wording(self, say: Say) -> str:
        return say("Safe {address} lists the owner {value}", address=self.address)

    def title(self, say: Say) -> str:
        return say("An owner that it lists")

    def cast(self, block: int) -> Recheck:
        return SafeOwnerCount(self.address).cast(block)


@dataclass(frozen=True)
class Power(AddressMeasure):
    """The functions in its code that suggest one power."""

    id = "power"
    power: str
    is_built_in_token: bool = False

    @property
    def name(self) -> str:
        return f"power:{self.power}"

    def wording(self, say: Say) -> str:
        powers = {
            "mint": say("minting"),
            "pause": say("pausing"),
            "block_list": say("a block list"),
            "upgrade": say("upgrading"),
        }
        names = {"address": self.address, "power": powers.get(self.power, self.power)}
        if self.is_built_in_token:
            return say("As a B20 token, {address} has functions for {power}: {value}", **names)
        return say("The code behind {address} has selectors that suggest {power}: {value}", **names)

    def title(self, say: Say) -> str:
        return say("A power in its code")
