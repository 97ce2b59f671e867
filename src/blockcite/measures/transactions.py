"""What one transaction is, and what it moved."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.evm.inside import ToldBy
from blockcite.evm.protocols.permit2 import PERMIT2
from blockcite.evm.values import Address, iso_time
from blockcite.language import Say
from blockcite.measures.base import AssetAmount, ChainMeasure, spell_amount
from blockcite.measures.cast import Recheck, Take
from blockcite.runtime.facts import Fact, Kind, Value, flagged

Field = Literal["status", "sender", "to", "created", "block", "time"]
Purpose = Literal["value", "unmoved_value", "fee", "fee:execution", "fee:blob", "fee:l1", "minted"]

OF_AN_ID = ("erc721", "nft_approval", "unindexed")
"""The events whose number is, or may be, an NFT's id."""
ALLOWANCES = ("approval", "allowance_left", "allowance_logged")
"""An approval, what a spender's transfer left of one, and a log that may be either."""


@dataclass(frozen=True)
class OfTransaction(ChainMeasure):
    tx_hash: str
    block: int

    @property
    def subject(self) -> str | None:
        """Its first address, or else the transaction."""
        return super().subject or self.tx_hash

    def cast(self, block: int) -> Recheck:
        return Recheck([("receipt", self.tx_hash)], Take.SOURCE)


@dataclass(frozen=True)
class TransactionField(OfTransaction):
    id = "transaction"
    field: Field
    failed_inside: tuple[Address, ...] = ()
    """Of a status, the accounts whose operations failed although the transaction stood."""

    @property
    def name(self) -> str:
        return self.field

    def spell(self, value: Value) -> tuple[str, Kind]:
        spelled, kind = super().spell(value)
        return spelled, {"status": Kind.STATUS, "time": Kind.TIME}.get(self.field, kind)

    def wording(self, say: Say) -> str:
        names = {"tx": self.tx_hash, "block": self.block}
        return {
            "status": say("Transaction {tx} of block {block} {value}", **names),
            "sender": say("Transaction {tx} of block {block} came from {value}", **names),
            "to": say("Transaction {tx} of block {block} went to {value}", **names),
            "created": say("Transaction {tx} of block {block} created contract {value}", **names),
            "block": say("Transaction {tx} is in block {value}", **names),
            "time": say("Transaction {tx} of block {block} was mined at {value}", **names),
        }[self.field]

    def short_wording(self, say: Say) -> str:
        return {
            "status": say("Transaction {tx} {value}", tx=self.tx_hash),
            "sender": say("Transaction {tx} came from {value}", tx=self.tx_hash),
            "to": say("Transaction {tx} went to {value}", tx=self.tx_hash),
            "created": say("Transaction {tx} created contract {value}", tx=self.tx_hash),
            "time": say("Transaction {tx} was mined at {value}", tx=self.tx_hash),
        }.get(self.field) or self.wording(say)

    def display(self, say: Say, fact: Fact) -> str:
        if self.failed_inside:
            who = ", ".join(self.failed_inside)
            return say("went through, but logged that what it ran for {who} failed", who=who)
        return outcome(say, fact)

    def cast(self, block: int) -> Recheck:
        command = {
            "sender": ("tx", self.tx_hash, "from"),
            "to": ("tx", self.tx_hash, "to"),
            "block": ("receipt", self.tx_hash, "blockNumber"),
        }.get(self.field)
        return Recheck([command]) if command else super().cast(block)


def outcome(say: Say, fact: Fact) -> str:
    return {"succeeded": say("succeeded"), "failed": say("failed")}.get(fact.value, fact.plain)


def by_whose_word(say: Say, claim: str, told_by: ToldBy | None) -> str:
    return {
        "trace": say("by the node's trace, {claim}", claim=claim),
        "indexer": say("by an indexer's unconfirmed word, {claim}", claim=claim),
        "checked_indexer": say("by an indexer, as balances confirm, {claim}", claim=claim),
    }.get(told_by or "", claim)


class InTransaction(OfTransaction):
    """Something that happened in it."""

    @abstractmethod
    def happening(self, say: Say) -> str:
        """The clause that states it."""

    def wording(self, say: Say) -> str:
        return self.placed(say, self.happening(say))

    def placed(self, say: Say, claim: str) -> str:
        names = {"tx": self.tx_hash, "block": self.block}
        return say("In transaction {tx} of block {block}, {claim}", claim=claim, **names)

    def short_wording(self, say: Say) -> str:
        return say("In transaction {tx}, {claim}", tx=self.tx_hash, claim=self.happening(say))


@dataclass(frozen=True)
class Payment(InTransaction, AssetAmount):
    """What the sender attached, paid as a fee, or was credited by a deposit."""

    id = "payment"
    sender: Address
    asset: Asset
    purpose: Purpose

    @property
    def name(self) -> str:
        return self.purpose.removeprefix("unmoved_")

    @property
    def is_fee(self) -> bool:
        return self.purpose.startswith("fee")

    def happening(self, say: Say) -> str:
        sender = self.sender
        return {
            "value": say("{sender} attached {value}", sender=sender),
            "unmoved_value": say("{sender} attached {value}, which did not move", sender=sender),
            "fee": say("the fee was {value}"),
            "fee:execution": say("the fee included {value} for execution"),
            "fee:blob": say("the fee included {value} for blobs"),
            "fee:l1": say("the fee included {value} for L1 data"),
            "minted": say("a deposit from L1 credited {sender} with {value}", sender=sender),
        }[self.purpose]

    def cast(self, block: int) -> Recheck:
        if self.purpose in ("value", "unmoved_value"):
            return Recheck([("tx", self.tx_hash, "value")], decimals=self.asset)
        return super().cast(block)


@dataclass(frozen=True)
class NetChange(InTransaction, AssetAmount):
    """What one address gained of one asset. A loss is negative."""

    id = "net_change"
    holder: Address
    asset: Asset
    flags: tuple[Flag, ...] = ()
    told_by: ToldBy | None = None

    @property
    def name(self) -> str:
        return f"net:{self.holder}:{self.asset}"

    def happening(self, say: Say) -> str:
        change = say("the transfers seen give {who} a net change of {value}", who=self.holder)
        return flagged(by_whose_word(say, change, self.told_by), self.flags)


@dataclass(frozen=True)
class SwapLeg(InTransaction):
    """What a pool took in of one of its two tokens. What it paid out is negative."""

    id = "swap"
    log_index: int
    version: Literal["V2", "V3", "V4"]
    pool: Address
    pool_id: str | None
    side: int
    asset: Asset | None
    """None where the pool names no token, as V4's log does not."""

    @property
    def name(self) -> str:
        return f"swap:{self.log_index}:{self.side}"

    @property
    def full_pool(self) -> str:
        return f"{self.pool} ({self.pool_id})" if self.pool_id else self.pool

    def spell(self, value: Value) -> tuple[str, Kind]:
        return spell_amount(self.asset, value)

    def unit(self, say: Say) -> str:
        if self.asset:
            return self.asset.unit(say)
        names = {"side": self.side, "pool": self.full_pool}
        return say("base units of currency{side} of pool {pool}", **names)

    def happening(self, say: Say) -> str:
        names = {"pool": self.full_pool, "v": self.version}
        return say("{pool} logged a {v} swap that changed its holdings by {value}", **names)


@dataclass(frozen=True)
class LoggedEvent(InTransaction):
    """A transfer, a wrap or an approval. Its value is an amount, an NFT's id or an operator."""

    id = "event"
    log_index: int
    event: str
    sender: Address
    """For an approval, the owner."""
    recipient: Address
    """For an approval, the spender."""
    asset: Asset
    flags: tuple[Flag, ...] = ()
    is_permit: bool = False
    """Whether the owner approved by a signature, which anyone may have sent."""
    keeper: Address | None = None
    """The contract that keeps the allowance, where that is not the token, as with Permit2."""
    expires: int | None = None
    item: str | None = None
    """The id of an ERC-1155 token."""
    part: int = 0
    """Its place in a log that holds a batch."""

    @property
    def name(self) -> str:
        return f"log:{self.log_index}" + f":{self.part}" * bool(self.part)

    @property
    def subject(self) -> str:
        return self.recipient if self.event in ("wrap", "receipt_logged") else self.sender

    @property
    def is_amount(self) -> bool:
        return self.event not in (*OF_AN_ID, "operator")

    def spell(self, value: Value) -> tuple[str, Kind]:
        if self.event in OF_AN_ID:
            return str(value), Kind.ID
        return spell_amount(self.asset, value) if self.is_amount else super().spell(value)

    def unit(self, say: Say) -> str | None:
        if self.item is not None:
            return items_of(say, self.item, self.asset)
        return self.asset.unit(say) if self.is_amount else None

    def display(self, say: Say, fact: Fact) -> str:
        if self.is_amount and Flag.UNLIMITED in self.flags:
            return say("an unlimited amount ({unit})", unit=fact.unit)
        return fact.plain

    def wording(self, say: Say) -> str:
        claim = self.clause(say)
        if self.expires is not None:
            claim = say("{claim}, until {time}", claim=claim, time=iso_time(self.expires))
        return self.placed(say, flagged(claim, self.flags))

    def happening(self, say: Say) -> str:
        return flagged(self.clause(say), self.flags)

    def approving(self, say: Say) -> str:
        """An approval in words that need no flag to be understood."""
        names = {"a": self.sender, "b": self.recipient, "token": self.asset}
        if self.event == "operator" and Flag.REVOKED in self.flags:
            return say("{a} ended the right of {value} to move its NFTs of {token}", **names)
        if self.event == "operator":
            return say("{a} approved {value} to move all its NFTs of {token}", **names)
        if self.event != "approval":
            return self.clause(say)
        if Flag.REVOKED in self.flags:
            return self._how(say, say("{a} revoked its approval of {b}, leaving {value}", **names))
        return self._how(say, say("{a} approved {b} to spend {value}", **names))

    def clause(self, say: Say) -> str:
        """Without its flags."""
        names = {"a": self.sender, "b": self.recipient, "token": self.asset}
        clause = {
            "wrap": say("{b} received {value} by wrapping", **names),
            "unwrap": say("{a} unwrapped {value}", **names),
            "approval": say("{a} set the allowance of {b} to {value}", **names),
            "allowance_left": say("{b} spent tokens of {a}, and may still spend {value}", **names),
            "allowance_logged": say(
                "a transfer from {a} came with a log of {value} as the allowance of {b}", **names
            ),
            "receipt_logged": say("{b} logged that it got {value} from {a}", **names),
            "erc721": say("{a} sent {b} NFT {value} of collection {token}", **names),
            "nft_approval": say("{a} let {b} move NFT {value} of collection {token}", **names),
            "operator": say("{a} set the right of {value} to move its NFTs of {token}", **names),
            "unindexed": say("{a} sent {b} the raw amount or id {value} of {token}", **names),
        }.get(self.event, say("{a} sent {value} to {b}", **names))
        if Flag.ZERO_VALUE in self.flags:
            clause = say("a log shows a transfer of {value} from {a} to {b}", **names)
        return self._how(say, clause)

    def _how(self, say: Say, clause: str) -> str:
        if self.keeper:
            keeper = "Permit2" if self.keeper in PERMIT2 else self.keeper
            clause = say("{claim}, inside {keeper}", claim=clause, keeper=keeper)
        return say("{claim}, by a signed permit", claim=clause) if self.is_permit else clause


def items_of(say: Say, item: str, collection: Asset) -> str:
    return say("of item {item} of collection {token}", item=item, token=collection)
