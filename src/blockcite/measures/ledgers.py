"""What a statement or a trace says: balances, totals, grades, movements and where trails stop."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.ledger.accounts import Grade
from blockcite.ledger.movement import Kind as MovementKind
from blockcite.ledger.trails.trail import Stop
from blockcite.measures.base import AssetAmount, ChainMeasure
from blockcite.measures.cast import Recheck, Take, cast_balance
from blockcite.measures.prices import Price
from blockcite.measures.transfers import ScanTotal
from blockcite.runtime.facts import Fact, Kind, flagged

Part = Literal["inflow", "outflow", "fees", "unexplained"]


class Found(ChainMeasure):
    """It rests on a search for movements, which another endpoint may take further or less far."""

    @property
    def blocks(self) -> tuple[int, ...]:
        """Those that its words name."""
        names = ("block", "from_block", "to_block")
        return tuple(vars(self)[name] for name in names if name in vars(self))


@dataclass(frozen=True)
class PeriodBalance(AssetAmount):
    id = "period_balance"
    holder: Address
    asset: Asset
    block: int
    end: Literal["opening", "closing"]

    @property
    def name(self) -> str:
        return f"{self.end}:{self.asset}"

    def wording(self, say: Say) -> str:
        if self.end == "opening":
            return say("{holder} began the period with {value}", holder=self.holder)
        return say("{holder} ended the period with {value}", holder=self.holder)

    def display(self, say: Say, fact: Fact) -> str:
        """Its line names the period's last block, and this is of another."""
        if self.end == "closing":
            return fact.plain
        return say("{shown} (at block {block})", shown=fact.plain, block=self.block)

    def cast(self, block: int) -> Recheck:
        return cast_balance(self.holder, self.asset, self.block)


@dataclass(frozen=True)
class PeriodTotal(ScanTotal, AssetAmount, Found):
    id = "period_total"
    asset: Asset
    part: Part
    grade: Grade

    @property
    def name(self) -> str:
        return f"{self.part}:{self.asset}"

    def short_wording(self, say: Say) -> str:
        address = self.holder
        if self.part == "unexplained":
            return say("no movement explains a change of {value} at {address}", address=address)
        claim = {
            "inflow": say("{address} received {value}", address=address),
            "outflow": say("{address} sent {value}", address=address),
            "fees": say("{address} paid fees of {value}", address=address),
        }[self.part]
        if self.grade is Grade.COMPLETE:
            return claim
        return say("{claim}, going by the movements found", claim=claim)


@dataclass(frozen=True)
class UnexplainedChange(AssetAmount, Found):
    id = "unexplained_change"
    holder: Address
    asset: Asset
    from_block: int
    to_block: int

    @property
    def name(self) -> str:
        return f"unexplained:{self.asset}:{self.from_block}"

    def wording(self, say: Say) -> str:
        return say(
            "In blocks {first} to {last}, nothing explains a change of {value} at {holder}",
            first=self.from_block,
            last=self.to_block,
            holder=self.holder,
        )


@dataclass(frozen=True)
class StatementGrade(Found):
    id = "statement_grade"
    value_kind = Kind.STATUS
    holder: Address
    asset: Asset
    from_block: int
    to_block: int
    grade: Grade

    @property
    def name(self) -> str:
        return f"grade:{self.asset}"

    def wording(self, say: Say) -> str:
        token = self.asset.token
        return say(
            "In blocks {first} to {last}, the statement of {holder} for {asset} is {value}: "
            "{meaning}",
            first=self.from_block,
            last=self.to_block,
            holder=self.holder,
            asset=say("token {token}", token=token) if token else say("the native coin"),
            meaning=grade_words(say, self.grade)[1],
        )

    def display(self, say: Say, fact: Fact) -> str:
        return grade_words(say, self.grade)[0] if fact.value == self.grade else fact.plain


def grade_words(say: Say, grade: Grade) -> tuple[str, str]:
    """Its name, and what it means."""
    return {
        Grade.COMPLETE: (say("complete"), say("it adds up, and nothing can be missing")),
        Grade.RECONCILED: (
            say("reconciled"),
            say("it adds up, though movements that cancel out could be missing"),
        ),
        Grade.UNEXPLAINED: (say("unexplained"), say("it does not add up")),
    }[grade]


@dataclass(frozen=True)
class MovementCount(ScanTotal, Found):
    id = "movement_count"
    name = "count"
    value_kind = Kind.COUNT

    def short_wording(self, say: Say) -> str:
        return say(
            "the movements found of {address}, with fees, number {value}", address=self.holder
        )


@dataclass(frozen=True)
class Flow(AssetAmount, Found):
    """One movement. A party is None where it is not known, or is nobody."""

    sender: Address | None
    recipient: Address | None
    asset: Asset
    block: int
    position: int
    tx_hash: str | None
    time: str
    kind: MovementKind
    flags: tuple[Flag, ...]

    def wording(self, say: Say) -> str:
        names = {"claim": self._happening(say), "time": self.time, "block": self.block}
        sentence = say("At {time}, {claim}, in block {block}", **names)
        if self.tx_hash:
            sentence = say("{claim}, transaction {tx}", claim=sentence, tx=self.tx_hash)
        return flagged(sentence, self.flags)

    def _happening(self, say: Say) -> str:
        a, b, is_token = self.sender, self.recipient, self.asset.token is not None
        match self.kind:
            case _ if Flag.FORGED in self.flags:
                return say(
                    "a log that moved no balance says that {a} sent {value} to {b}", a=a, b=b
                )
            case MovementKind.FEE:
                return say("{a} paid a fee of {value}", a=a)
            case MovementKind.WRAP if is_token:
                return say("{b} got {value} by wrapping", b=b)
            case MovementKind.UNWRAP if is_token:
                return say("{a} gave up {value} by unwrapping", a=a)
            case MovementKind.WITHDRAWAL:
                return say("{b} received {value} as a validator's withdrawal", b=b)
            case MovementKind.REWARD:
                return say("{b} received {value} for making the block", b=b)
            case MovementKind.DEPOSIT:
                return say("{b} received {value} from the parent chain", b=b)
            case MovementKind.SELF_DESTRUCT:
                return say("{a} left {value} to {b} by self-destructing", a=a, b=b)
        if a and b:
            return say("{a} sent {value} to {b}", a=a, b=b)
        if b:
            return say("{b} gained a net {value} whose sender is unknown", b=b)
        return say("{a} lost a net {value} whose recipient is unknown", a=a)

    def cast(self, block: int) -> Recheck | None:
        if Flag.FROM_BALANCE in self.flags:
            holder = self.recipient or self.sender
            ends = [("balance", holder, "--block", self.block - back) for back in (1, 0)]
            return Recheck(ends, Take.SOURCE)
        if self.tx_hash is None:
            return Recheck([("block", self.block)], Take.SOURCE)
        is_value = not self.asset.token and self.kind is not MovementKind.FEE
        command = "run" if Flag.TRACED in self.flags else "tx" if is_value else "receipt"
        return Recheck([(command, self.tx_hash)], Take.SOURCE)


@dataclass(frozen=True)
class StatementRow(Flow):
    id = "movement"
    holder: Address

    @property
    def name(self) -> str:
        return f"movement:{self.block}:{'log' if self.asset.token else 'coin'}:{self.position}"

    @property
    def subject(self) -> str:
        return self.holder

    @property
    def sign(self) -> int:
        return (self.recipient == self.holder) - (self.sender == self.holder)

    @property
    def counterparty(self) -> Address | None:
        return self.recipient if self.sender == self.holder else self.sender

    @property
    def is_net(self) -> bool:
        return Flag.FROM_BALANCE in self.flags and self.kind is MovementKind.TRANSFER

    def is_among(self, addresses: Container[str]) -> bool:
        """Whether it is a real movement between its holder and another of these."""
        return bool(self.sign) and self.counterparty in addresses and Flag.FORGED not in self.flags


@dataclass(frozen=True)
class MovementValue(Price, Found):
    id = "movement_value"
    holder: Address
    asset: Asset
    block: int
    row: str
    """The name of its movement."""
    is_rounded: bool

    @property
    def name(self) -> str:
        return f"usd:{self.row}"

    def wording(self, say: Say) -> str:
        return say(
            "By Chainlink's price in block {block}, that movement of {holder} was worth {value}",
            block=self.block,
            holder=self.holder,
        )

    def unit(self, say: Say) -> str:
        return "USD"


@dataclass(frozen=True)
class TraceEdge(Flow):
    id = "trace_edge"
    hop: int
    is_first: bool
    """Whether it leaves a holder, and not a contract along the way."""
    is_last: bool
    """Whether its recipient kept some of it."""

    @property
    def name(self) -> str:
        return f"edge:{self.tx_hash or self.sender}:{self.block}:{self.asset}:{self.position}"

    def wording(self, say: Say) -> str:
        return say("Hop {hop}. {claim}", hop=self.hop, claim=super().wording(say))


@dataclass(frozen=True)
class EdgeCount(Found):
    id = "trace_count"
    name = "count"
    value_kind = Kind.COUNT
    start: str
    """An address, or a transaction's hash."""
    from_block: int
    to_block: int
    complete: bool

    @property
    def subject(self) -> str:
        return self.start

    def display(self, say: Say, fact: Fact) -> str:
        if self.complete:
            return fact.plain
        return say("{shown} (not all of the money could be followed)", shown=fact.plain)

    def wording(self, say: Say) -> str:
        return say(
            "In blocks {first} to {last}, the transfers followed from {start} number {value}",
            first=self.from_block,
            last=self.to_block,
            start=self.start,
        )


@dataclass(frozen=True)
class TrailEnd(Found):
    id = "trail_end"
    value_kind = Kind.STATUS
    address: Address
    hop: int
    reason: Stop

    @property
    def name(self) -> str:
        return f"end:{self.address}:{self.reason}"

    def wording(self, say: Say) -> str:
        return say("A trail stops at {address}: {value}", address=self.address)

    def display(self, say: Say, fact: Fact) -> str:
        reasons: dict[str, str] = {
            Stop.HELD: say("at the last block it still held money that the trail brought"),
            Stop.MAYBE_HELD: say("at the last block it may still have held some of the money"),
            Stop.LABELLED: say("the asker has labelled it, so it was not followed further"),
            Stop.BUSY: say("it is too busy for its payments to be tied to this money"),
            Stop.POOL: say("it is a contract that holds other people's funds too"),
            Stop.EXCHANGED: say("it is a pool or a vault, and what it gave in return was followed"),
            Stop.RETURNED: say(
                "money came back to where it had left, in the same or another asset"
            ),
            Stop.FORGED: say("a log names it as a recipient, but no balance moved"),
            Stop.BURNED: say("what is sent there is destroyed"),
            Stop.DUST: say("what it got is dust, and was not followed"),
            Stop.HOPS: say("the last hop was reached, so what it did next was not followed"),
            Stop.BUDGET: say("the budget was spent before all that it sent was followed"),
            Stop.UNSEEN: say("it passed coin on to someone whom only a node's trace would show"),
            Stop.UNREAD: say("not all of its history could be read"),
        }
        return reasons.get(fact.value, fact.plain)
