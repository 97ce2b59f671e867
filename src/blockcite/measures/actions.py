"""What a transaction did for someone, in an analyst's verbs."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.evm.inside import ToldBy
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import spell_amount
from blockcite.measures.transactions import InTransaction, by_whose_word, items_of
from blockcite.runtime.facts import Fact, Kind, Value, flagged

Side = Literal["main", "gave", "got"]
"""`main` is what the verb is said of. The others went out or came in with it."""


class Verb(StrEnum):
    SENT = "sent"
    PAID = "paid"
    """Attached to a call that may have returned some."""
    RECEIVED = "received"
    MOVED = "moved"
    """Another's tokens."""
    SWAPPED = "swapped"
    GAVE = "gave"
    """For something else, with no swap logged."""
    WRAPPED = "wrapped"
    UNWRAPPED = "unwrapped"
    MINTED = "minted"
    BURNED = "burned"
    DEPOSITED = "deposited"
    WITHDREW = "withdrew"
    BORROWED = "borrowed"
    REPAID = "repaid"
    CLAIMED = "claimed"
    BRIDGED = "bridged"
    BRIDGED_IN = "bridged_in"


INCOMING = (
    *(Verb.RECEIVED, Verb.MINTED, Verb.WITHDREW),
    *(Verb.BORROWED, Verb.CLAIMED, Verb.BRIDGED_IN),
)


@dataclass(frozen=True)
class Action(InTransaction):
    """One asset's part in one action. Its value is an amount, or an NFT's id."""

    id = "action"
    number: int
    """The parts of one action share it."""
    actor: Address
    verb: Verb
    side: Side
    asset: Asset
    other: Address | None = None
    """The counterparty, or the contract that logged the action."""
    owner: Address | None = None
    """Whose tokens were moved, if not the actor's."""
    beneficiary: Address | None = None
    is_nft: bool = False
    item: str | None = None
    """The id of an NFT or of an ERC-1155 token."""
    is_at_most: bool = False
    """Coin that was attached, of which code may have returned some unseen."""
    is_claimed: bool = False
    """Coin that only a call's data or the actor's own log vouches for."""
    has_more: bool = False
    """Whether the action has parts that are not listed."""
    flags: tuple[Flag, ...] = ()
    told_by: ToldBy | None = None

    @property
    def name(self) -> str:
        return f"action:{self.number}:{self.side}:{self.asset}:{self.item or ''}"

    @property
    def is_incoming(self) -> bool:
        return self.side == "got" or (self.side == "main" and self.verb in INCOMING)

    def spell(self, value: Value) -> tuple[str, Kind]:
        return (str(value), Kind.ID) if self.is_nft else spell_amount(self.asset, value)

    def unit(self, say: Say) -> str | None:
        if self.item is None:
            return self.asset.unit(say)
        return None if self.is_nft else items_of(say, self.item, self.asset)

    def display(self, say: Say, fact: Fact) -> str:
        if self.is_nft:
            return say("NFT {item} of collection {token}", item=fact.value, token=self.asset)
        return say("at most {shown}", shown=fact.plain) if self.is_at_most else fact.plain

    def happening(self, say: Say) -> str:
        claim = {
            "gave": say("{actor} gave {value}", actor=self.actor),
            "got": say("{actor} got {value}", actor=self.beneficiary or self.actor),
        }.get(self.side) or self.clause(say, "{value}")
        return flagged(by_whose_word(say, claim, self.told_by), self.flags)

    def clause(self, say: Say, what: str) -> str:
        """The verb, said of `what`."""
        names = {"a": self.actor, "what": what, "b": self.other, "owner": self.owner}
        with_other = {
            Verb.SENT: say("{a} sent {what} to {b}", **names),
            Verb.PAID: say("{a} attached {what} to a call to {b}", **names),
            Verb.RECEIVED: say("{a} received {what} from {b}", **names),
            Verb.MOVED: say("{a} had {what} moved from {owner} to {b}", **names),
            Verb.DEPOSITED: say("{a} deposited {what} with {b}", **names),
            Verb.WITHDREW: say("{a} withdrew {what} from {b}", **names),
            Verb.BORROWED: say("{a} borrowed {what} from {b}", **names),
            Verb.REPAID: say("{a} repaid {what} to {b}", **names),
            Verb.CLAIMED: say("{a} claimed {what} from {b}", **names),
            Verb.BRIDGED: say("{a} bridged {what} out through {b}", **names),
        }
        alone = {
            Verb.SENT: say("{a} sent {what} in all to several addresses", **names),
            Verb.RECEIVED: say("{a} received {what} in all from several addresses", **names),
            Verb.SWAPPED: say("{a} swapped {what}", **names),
            Verb.WRAPPED: say("{a} wrapped the native coin into {what}", **names),
            Verb.UNWRAPPED: say("{a} unwrapped {what}", **names),
            Verb.MINTED: say("{what} was minted for {a}", **names),
            Verb.BURNED: say("{a} burned {what}", **names),
            Verb.BRIDGED_IN: say("{what} was bridged in for {a}", **names),
        }
        clause = (alone | with_other if self.other else alone).get(self.verb)
        clause = clause or say("{a} gave {what}", **names)
        if self.beneficiary:
            clause = say("{claim}, for {who}", claim=clause, who=self.beneficiary)
        if self.is_claimed and self.verb is Verb.SENT:
            return say("going by the transaction's data alone, {claim}", claim=clause)
        return say("by its own log, {claim}", claim=clause) if self.is_claimed else clause


class Change(StrEnum):
    UPGRADE = "upgraded"
    OWNER = "owner"
    ADMIN = "admin"
    SIGNER_ADDED = "signer_added"
    SIGNER_REMOVED = "signer_removed"
    MODULE = "module"
    ROLE = "role"


@dataclass(frozen=True)
class ControlChange(InTransaction):
    """A contract's log of a change in its code or in who controls it. Its value is an address."""

    id = "control_change"
    contract: Address
    change: Change
    log_index: int

    @property
    def name(self) -> str:
        return f"control:{self.log_index}"

    def happening(self, say: Say) -> str:
        names = {"a": self.contract}
        return {
            Change.UPGRADE: say("{a} logged that it was upgraded to the code at {value}", **names),
            Change.OWNER: say("{a} logged that its owner became {value}", **names),
            Change.ADMIN: say("{a} logged that its admin became {value}", **names),
            Change.SIGNER_ADDED: say("{a} logged that it added the signer {value}", **names),
            Change.SIGNER_REMOVED: say("{a} logged that it removed the signer {value}", **names),
            Change.MODULE: say("{a} logged that it enabled the module {value}", **names),
            Change.ROLE: say("{a} logged that it granted a role to {value}", **names),
        }[self.change]
