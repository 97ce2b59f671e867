"""What one transaction is, and what it moved."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import AssetAmount, ChainMeasure, spell_amount
from blockcite.measures.cast import Recheck, Take
from blockcite.runtime.facts import Fact, Kind, Value, flagged

Field = Literal["status", "sender", "to", "created", "block", "time"]
Purpose = Literal["value", "unmoved_value", "fee", "fee:blob", "fee:l1", "minted"]

OF_AN_ID = ("erc721", "nft_approval", "unindexed")
"""The events whose number is, or may be, an NFT's id."""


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
        statuses = {"succeeded": say("succeeded"), "failed": say("failed")}
        return statuses.get(fact.value, fact.plain)

    def cast(self, block: int) -> Recheck:
        command = {
            "sender": ("tx", self.tx_hash, "from"),
            "to": ("tx", self.tx_hash, "to"),
            "block": ("receipt", self.tx_hash, "blockNumber"),
        }.get(self.field)
        return Recheck([command]) if command else super().cast(block)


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
    """Coin that the sender attached, paid as a fee, or was credited by a deposit."""

    id = "payment"
    sender: Address
    asset: Asset
    purpose: Purpose

    @property
    def name(self) -> str:
        return self.purpose.removeprefix("unmoved_")

    @property
    def is_fee(self) -> bool:
        return self.purpose in ("fee", "fee:blob", "fee:l1")

    def happening(self, say: Say) -> str:
        sender = self.sender
        return {
            "value": say("{sender} attached {value}", sender=sender),
            "unmoved_value": say("{sender} attached {value}, which did not move", sender=sender),
            "fee": say("the fee was {value}"),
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

    @property
    def name(self) -> str:
        return f"net:{self.holder}:{self.asset}"

    def happening(self, say: Say) -> str:
        change = say("the transfers seen give {who} a net change of {value}", who=self.holder)
        return flagged(change, self.flags)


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

    @property
    def name(self) -> str:
        return f"log:{self.log_index}"

    @property
    def subject(self) -> str:
        return self.recipient if self.event == "wrap" else self.sender

    @property
    def is_amount(self) -> bool:
        return self.event not in (*OF_AN_ID, "operator")

    def spell(self, value: Value) -> tuple[str, Kind]:
        if self.event in OF_AN_ID:
            return str(value), Kind.ID
        return spell_amount(self.asset, value) if self.is_amount else super().spell(value)

    def unit(self, say: Say) -> str | None:
        return self.asset.unit(say) if self.is_amount else None

    def display(self, say: Say, fact: Fact) -> str:
        if self.is_amount and Flag.UNLIMITED in self.flags:
            return say("an unlimited amount ({unit})", unit=fact.unit)
        return fact.plain

    def happening(self, say: Say) -> str:
        names = {"a": self.sender, "b": self.recipient, "token": self.asset}
        clause = {
            "wrap": say("{b} received {value} by wrapping", **names),
            "unwrap": say("{a} unwrapped {value}", **names),
            "approval": say("{a} set the allowance of {b} to {value}", **names),
            "erc721": say("{a} sent {b} NFT {value} of collection {token}", **names),
            "nft_approval": say("{a} let {b} move NFT {value} of collection {token}", **names),
            "operator": say("{a} set the right of {value} to move its NFTs of {token}", **names),
            "unindexed": say("{a} sent {b} the raw amount or id {value} of {token}", **names),
        }.get(self.event, say("{a} sent {value} to {b}", **names))
        return flagged(clause, self.flags)
