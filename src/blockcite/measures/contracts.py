"""What any contract returns or logs, read by a signature that the caller gave.

No hash covers the names of a signature's parameters, so a value goes by its position. The name of
a function or an event is kept only where the chain bears it out.
"""

import re
from dataclasses import dataclass

from blockcite.evm.values import Address, keccak
from blockcite.language import Say
from blockcite.measures.base import ChainMeasure
from blockcite.measures.cast import Command, Recheck, Take, cast_call
from blockcite.measures.transfers import LogPlace, ScanTotal
from blockcite.runtime.facts import Fact, Kind, Measure, Value

_LONGEST_ARGUMENT = 140


@dataclass(frozen=True, kw_only=True)
class Position:
    """Where a value is among those of a reply or a log."""

    path: tuple[int, ...]
    """Its index, and then those inside tuples and arrays. All count from zero."""
    type: str
    """For an array, the value is its length."""
    is_cut: bool = False
    """Of `bytes`, only the beginning is given."""
    is_hashed: bool = False
    """A log holds only the hash of an indexed string, array or tuple."""

    @property
    def is_length(self) -> bool:
        return self.type.endswith("]") and not self.is_hashed

    @property
    def is_integer(self) -> bool:
        return bool(re.fullmatch("u?int[0-9]+", self.type))

    def __str__(self) -> str:
        return "".join(f"[{index}]" for index in self.path)


@dataclass(frozen=True)
class DecodedValue(ChainMeasure):
    """One value. Only its contract knows what it means."""

    contract: Address
    position: Position
    parties: tuple[Address, ...]
    """The first few addresses among the call's arguments, or among the event's values."""

    def spell(self, value: Value) -> tuple[str, Kind]:
        text, kind = super().spell(value)
        if self.position.is_length:
            return text, Kind.COUNT
        return text, Kind.ID if kind is Kind.DESCRIPTION else kind

    def display(self, say: Say, fact: Fact) -> str:
        if self.position.is_hashed:
            return say("{shown} (its hash)", shown=fact.plain)
        if self.position.is_cut:
            return say("{shown} (its beginning)", shown=fact.plain)
        if self.position.is_integer:
            return say("{shown} (no unit)", shown=fact.plain)
        return fact.plain


@dataclass(frozen=True)
class ContractValue(DecodedValue):
    id = "contract_value"
    function: str
    """With types alone. Its selector, where the contract answers any function alike."""
    returns: str
    arguments: tuple[str, ...]
    calldata: str | None = None
    """Set where `cast` could not be given the function and arguments as they are spelled."""
    has_more: bool = False
    """Whether the reply goes on after the types that were asked for."""

    @property
    def name(self) -> str:
        return f"value{self.position}"

    @property
    def call(self) -> str:
        """Such as `balanceOf(0x…)`."""
        shown = (each if len(each) <= _LONGEST_ARGUMENT else "…" for each in self.arguments)
        return f"{self.function.partition('(')[0]}({', '.join(shown)})"

    @property
    def called(self) -> str:
        """The call, and where in its reply the value is, if it is not the only one."""
        is_alone = self.returns == f"({self.position.type})"
        return self.call if is_alone else f"{self.call}{self.position}"

    @property
    def is_named(self) -> bool:
        return "(" in self.function

    def wording(self, say: Say) -> str:
        names = {"contract": self.contract, "call": self.called}
        if self.position.is_length:
            claim = say("{contract} returns a list of length {value} for {call}", **names)
        else:
            claim = say("{contract} returns {value} for {call}", **names)
        if not self.is_named:
            claim = say("{claim}, as it does for a function that it lacks", claim=claim)
        return say("{claim}, and further data", claim=claim) if self.has_more else claim

    def cast(self, block: int) -> Recheck:
        if self.calldata:
            return cast_call(self.contract, self.calldata, block=block, take=Take.SOURCE)
        is_alone = self.called == self.call and not self.position.is_length
        take = Take.ALL if is_alone else Take.POSITION
        function = self.function + self.returns
        return cast_call(self.contract, function, *self.arguments, block=block, take=take)


def _logs(contract: Address, event: str, first: int, last: int) -> Command:
    return ("logs", "--from-block", first, "--to-block", last, "--address", contract, event)


@dataclass(frozen=True)
class EventValue(DecodedValue):
    id = "event_value"
    event: str
    """With types alone."""
    at: LogPlace

    @property
    def name(self) -> str:
        return f"event:{self.at.block}-{self.at.log_index}{self.position}"

    def wording(self, say: Say) -> str:
        names = _logged(self) | {"position": self.position}
        if self.position.is_length:
            return say(
                "{contract} logged {event} in block {block}, transaction {tx}, "
                "with a list of length {value} at {position}",
                **names,
            )
        return say(
            "{contract} logged {event} in block {block}, transaction {tx}, "
            "with {value} at {position}",
            **names,
        )

    def cast(self, block: int) -> Recheck:
        return _cast_log(self)


@dataclass(frozen=True)
class EventTime(ChainMeasure):
    """That an event was logged. Its value is the time of its block."""

    id = "event_time"
    value_kind = Kind.TIME
    contract: Address
    event: str
    at: LogPlace

    @property
    def name(self) -> str:
        return f"event:{self.at.block}-{self.at.log_index}"

    def wording(self, say: Say) -> str:
        return say(
            "{contract} logged {event} at {value}, in block {block}, transaction {tx}",
            **_logged(self),
        )

    def cast(self, block: int) -> Recheck:
        logs = _cast_log(self)
        return logs._replace(commands=[*logs.commands, ("block", self.at.block)])


def _logged(measure: EventValue | EventTime) -> dict[str, object]:
    event, at = measure.event.partition("(")[0], measure.at
    return {"contract": measure.contract, "event": event, "block": at.block, "tx": at.tx_hash}


def _cast_log(measure: EventValue | EventTime) -> Recheck:
    at = measure.at
    command = _logs(measure.contract, measure.event, at.block, at.block)
    return Recheck([command], Take.EVENT, log_index=at.log_index)


@dataclass(frozen=True)
class EventCount(ScanTotal):
    """`holder` is the contract."""

    id = "event_count"
    name = "count"
    value_kind = Kind.COUNT
    event: str
    """With types alone. Its topic, where no log bears the name out."""

    def is_of(self, canonical: str) -> bool:
        return self.event in (canonical, f"0x{keccak(canonical.encode()).hex()}")

    def short_wording(self, say: Say) -> str:
        event, is_named, _ = self.event.partition("(")
        names = {"contract": self.holder, "event": event}
        if is_named:
            return say("{contract} logged {event} events: {value}", **names)
        return say("{contract} logged events with the topic {event}: {value}", **names)

    def cast(self, block: int) -> Recheck:
        return Recheck([_logs(self.holder, self.event, self.from_block, self.to_block)], Take.LOGS)


def is_bare_integer(measure: Measure | None) -> bool:
    """Whether it may be an amount of some token, in units that nothing has told."""
    is_integer = isinstance(measure, DecodedValue) and measure.position.is_integer
    return is_integer and not is_decimals(measure)


def is_decimals(measure: Measure | None) -> bool:
    return (
        isinstance(measure, ContractValue)
        and measure.function == "decimals()"
        and measure.position.is_integer
        and measure.position.path == (0,)
    )
