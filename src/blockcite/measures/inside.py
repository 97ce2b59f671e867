"""What a receipt does not hold: the coin that code moved, and why a call failed."""

import re
from dataclasses import dataclass
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.inside import ToldBy
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import AssetAmount
from blockcite.measures.cast import Recheck, Take
from blockcite.measures.transactions import InTransaction, by_whose_word
from blockcite.runtime.facts import Fact, Kind

ReasonKind = Literal[
    "reason",
    "panic",
    "custom_error",
    "no_reason",
    "out_of_gas",
    "invalid_opcode",
    "too_little_coin",
    "other",
]
ReasonSource = Literal["trace", "replay", "log", "receipt"]


def _trace_command(tx_hash: str) -> Recheck:
    tracer = '{"tracer":"callTracer"}'
    return Recheck([("rpc", "debug_traceTransaction", tx_hash, tracer)], Take.SOURCE)


@dataclass(frozen=True)
class CoinMove(InTransaction, AssetAmount):
    id = "coin_move"
    position: int
    sender: Address
    recipient: Address
    asset: Asset
    told_by: ToldBy | None

    @property
    def name(self) -> str:
        return f"move:{self.position}"

    def happening(self, say: Say) -> str:
        claim = say("{a} sent {value} to {b}", a=self.sender, b=self.recipient)
        return by_whose_word(say, claim, self.told_by)

    def cast(self, block: int) -> Recheck:
        return _trace_command(self.tx_hash) if self.told_by else super().cast(block)


@dataclass(frozen=True)
class CoinSource(InTransaction):
    """How the coin that code moved is known: a `ToldBy`, or `unseen`."""

    id = "coin_source"
    value_kind = Kind.STATUS

    def display(self, say: Say, fact: Fact) -> str:
        return {
            "trace": say("is counted, from the node's trace"),
            "indexer": say("is counted on an indexer's word, which the node could not confirm"),
            "checked_indexer": say("is counted from an indexer, where balances confirm it"),
            "unseen": say("is not counted, as there is no trace"),
        }.get(fact.value, fact.plain)

    def happening(self, say: Say) -> str:
        return say("any native coin that code passed on {value}")

    def cast(self, block: int) -> Recheck:
        return _trace_command(self.tx_hash)


@dataclass(frozen=True)
class FailureReason(InTransaction):
    """Why it failed, or why an operation in it did. A contract's words are a stranger's text."""

    id = "failure"
    value_kind = Kind.ID
    kind: ReasonKind
    source: ReasonSource
    account: Address | None = None
    log_index: int | None = None
    """With `account`, the operation. With neither, it is the transaction."""
    callee: Address | None = None
    """Set where it gave no reason itself, and this is why its last call failed."""

    @property
    def name(self) -> str:
        return "failure" if self.log_index is None else f"failure:{self.log_index}"

    def display(self, say: Say, fact: Fact) -> str:
        if self.kind == "panic" and re.fullmatch("0x[0-9a-f]{1,64}", fact.value):
            why = panic_meanings(say).get(int(fact.value, 16), say("of an unknown kind"))
            return say("a panic ({code}, {why})", code=fact.value, why=why)
        if self.kind == "out_of_gas" and self.source == "receipt":
            return say("all of its gas used up, as when gas runs out or an opcode is invalid")
        return {
            "reason": say("the reason {text}", text=fact.plain),
            "custom_error": say("the error {text}", text=fact.plain),
            "out_of_gas": say("no gas left (out of gas)"),
            "invalid_opcode": say("an invalid opcode"),
            "too_little_coin": say("too little coin to pay its value"),
            "no_reason": say("no reason given"),
        }.get(self.kind, say("a fault in the EVM"))

    def happening(self, say: Say) -> str:
        what = say("the operation of {account}", account=self.account)
        what = what if self.account else say("the call")
        claim = say("{what} failed with {value}", what=what)
        if self.callee:
            names = {"what": what, "callee": self.callee}
            claim = say(
                "{what} gave no reason, after a call to {callee} failed with {value}", **names
            )
        if self.source == "replay":
            return say("when made again at the block before, {claim}", claim=claim)
        return by_whose_word(say, claim, "trace" if self.source == "trace" else None)

    def cast(self, block: int) -> Recheck:
        if self.source in ("trace", "replay"):
            return Recheck([("run", self.tx_hash)], Take.SOURCE)
        return super().cast(block)


def panic_meanings(say: Say) -> dict[int, str]:
    """Solidity's codes."""
    return {
        0x01: say("a failed assertion"),
        0x11: say("arithmetic overflow or underflow"),
        0x12: say("division by zero"),
        0x21: say("a value outside its enum"),
        0x22: say("badly encoded storage"),
        0x31: say("a pop from an empty array"),
        0x32: say("an index out of bounds"),
        0x41: say("too much memory"),
        0x51: say("a call to an unset function"),
    }
