"""Token transfers, one by one and in total."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import AssetAmount, ChainMeasure
from blockcite.measures.cast import Command, Recheck, Take
from blockcite.runtime.facts import Fact, Kind, flagged

_EVENT = "Transfer(address indexed,address indexed,uint256)"


def _logs(first: int, last: int, token: str | None, *parties: str) -> Command:
    only = ("--address", token) if token else ()
    return ("logs", "--from-block", first, "--to-block", last, *only, _EVENT, *parties)


@dataclass(frozen=True)
class LogPlace:
    block: int
    log_index: int
    tx_hash: str


@dataclass(frozen=True)
class Transfer(AssetAmount):
    id = "transfer"
    sender: Address
    recipient: Address
    asset: Asset
    at: LogPlace
    flags: tuple[Flag, ...] = ()

    @property
    def name(self) -> str:
        return f"transfer:{self.at.block}-{self.at.log_index}"

    def wording(self, say: Say) -> str:
        sentence = say(
            "{sender} sent {value} to {recipient} in block {block}, transaction {tx}",
            sender=self.sender,
            recipient=self.recipient,
            block=self.at.block,
            tx=self.at.tx_hash,
        )
        return flagged(sentence, self.flags)

    def cast(self, block: int) -> Recheck:
        at = self.at
        command = _logs(at.block, at.block, self.asset.token, self.sender, self.recipient)
        return Recheck([command], Take.LOG, self.asset, at.log_index)


@dataclass(frozen=True)
class ScanTotal(ChainMeasure):
    """A count or a sum over one holder's logs. One more log can only raise it."""

    holder: Address
    from_block: int
    to_block: int
    complete: bool
    """False if more was asked for than these blocks, or than the tokens scanned."""

    @abstractmethod
    def short_wording(self, say: Say) -> str: ...

    def wording(self, say: Say) -> str:
        claim, first, last = self.short_wording(say), self.from_block, self.to_block
        if not self.complete:
            return claim
        return say("In blocks {first} to {last}, {claim}", claim=claim, first=first, last=last)

    def display(self, say: Say, fact: Fact) -> str:
        if self.complete:
            return fact.plain
        names = {"shown": fact.plain, "first": self.from_block, "last": self.to_block}
        return say("at least {shown} in blocks {first} to {last}", **names)

    def _logs(self, token: str | None, incoming: bool) -> Command:
        parties = ("", self.holder) if incoming else (self.holder,)
        return _logs(self.from_block, self.to_block, token, *parties)


@dataclass(frozen=True)
class TransferCount(ScanTotal):
    id = "transfer_count"
    name = "count"
    value_kind = Kind.COUNT
    token: Address | None
    """None is every ERC-20 token."""

    def short_wording(self, say: Say) -> str:
        names = {"address": self.holder, "token": self.token}
        if self.token:
            return say("{address} took part in transfers of token {token}: {value}", **names)
        return say("{address} took part in ERC-20 transfers: {value}", **names)

    def cast(self, block: int) -> Recheck:
        return Recheck([self._logs(self.token, way) for way in (False, True)], Take.COUNT)


@dataclass(frozen=True)
class TransferTotal(ScanTotal, AssetAmount):
    id = "transfer_total"
    asset: Asset
    direction: Literal["in", "out", "wrapped", "unwrapped"]

    @property
    def name(self) -> str:
        is_transfer = self.direction in ("in", "out")
        return f"{self.direction}:{self.asset}" if is_transfer else self.direction

    def short_wording(self, say: Say) -> str:
        address = self.holder
        match self.direction, self.asset.token:
            case "wrapped", _:
                return say("{address} wrapped {value}", address=address)
            case "unwrapped", _:
                return say("{address} unwrapped {value}", address=address)
            case "in", None:
                return say("Logs show {address} receiving {value}", address=address)
            case "out", None:
                return say("Logs show {address} sending {value}", address=address)
            case "in", _:
                return say("{address} received {value}", address=address)
        return say("{address} sent {value}", address=address)

    def cast(self, block: int) -> Recheck | None:
        if (token := self.asset.token) is None:
            return None
        return Recheck([self._logs(token, self.direction == "in")], Take.SUM, self.asset)
