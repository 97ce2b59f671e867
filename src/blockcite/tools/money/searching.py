"""What the two tools share: one search for all pages, which a verifier makes by the same means."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, JsonValue, TypeAdapter, ValidationError

from blockcite.evm.flags import Flag
from blockcite.evm.reader import Reader
from blockcite.evm.source import Unprovable
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.ledger.means import Means
from blockcite.ledger.movement import BlockNumber, Movement, Seen
from blockcite.ledger.spans import Stored
from blockcite.runtime import Fact, Status, ToolError
from blockcite.runtime.facts import Measure, Value
from blockcite.runtime.provenance import Basis, Included
from blockcite.runtime.result import Earlier

T = TypeVar("T")

LONGEST_SEARCH = 3600
"""Seconds. An agent's and an MCP client's own limits end it far sooner."""
NO_TRACES = "it rests on traces, which this endpoint does not give"
NO_LEADS = "it may rest on leads from an indexer or from traces, which were not to be had here"


class Used(Stored):
    """What a search went by, as each line of a report records it."""

    format: Literal[1] = 1
    traces: bool
    leads: bool
    first: BlockNumber = 0
    """The first block that a statement reconciled."""
    priced: Annotated[tuple[str, ...], Field(max_length=500)] = ()
    labelled: Annotated[tuple[Address, ...], Field(max_length=1000)] = ()
    """Where a trace stopped for the asker's labels."""
    is_short: bool = False
    """Whether a trace could not read all that it wanted to."""

    def to_json(self) -> JsonValue:
        """Short, as every line repeats it."""
        return {"format": self.format, **self.model_dump(mode="json", exclude_defaults=True)}


def used_earlier(earlier: Earlier) -> Used | None:
    """None for a call of which the report has no line."""
    try:
        extent = earlier.provenance.extent
        return None if extent is None else Used.model_validate(extent)
    except ValidationError:
        message = "its extent is damaged, or from a newer blockcite"
        raise ToolError(Status.UNAVAILABLE, "extent", message, "Upgrade.") from None


async def period_reader(task: ChainTask, chain_id: int, to_block: str) -> Reader:
    reader = await task.reader(chain_id, to_block)
    if not (await reader.header(reader.block.number)).number:
        message = "to_block: nothing moves in a chain's first block"
        raise ToolError(Status.INVALID_ARGUMENT, "reversed_range", message, "Give a later one.")
    return reader


def means_for(task: ChainTask, used: Used | None) -> Means:
    if used is None:
        return Means(hints=task.hints, home=task.home)
    return Means(
        hints=task.hints,
        home=task.home,
        asks_for_leads=used.leads,
        uses_traces=used.traces,
        is_a_check=True,
        oldest=used.first,
    )


async def once(reader: Reader, key: tuple[Any, ...], search: Callable[[], Awaitable[T]]) -> T:
    """A search only proposes: what is stated of it has a basis of its own."""
    with reader.as_hints():
        return await reader.once((*key, reader.block, reader.reach), search)


def claimed(reader: Reader, key: str, kind: type[T]) -> T:
    """What a report's proofs say that the search found."""
    try:
        found: T = TypeAdapter(kind).validate_python(reader.pin.source.claimed(key))
    except ValidationError:
        raise Unprovable("the report holds no proofs of these movements") from None
    return found


def found_fact(reader: Reader, measure: Measure, value: Value, **fields: Any) -> Fact:
    """One that blocks and balances can show."""
    included = Included(blocks=(reader.block.number,))
    return Fact.of(measure, value, Basis.INCLUDED, included=included, **fields)


def movement_fact(reader: Reader, measure: Measure, movement: Movement) -> Fact:
    if movement.seen is Seen.IN_TRACE:
        return Fact.of(measure, movement.amount, Basis.TRACED)
    return found_fact(reader, measure, movement.amount)


def how_seen(movement: Movement) -> list[Flag]:
    flags = {Seen.IN_TRACE: Flag.TRACED, Seen.IN_BALANCE: Flag.FROM_BALANCE}
    return [flags[movement.seen]] if movement.seen in flags else []
