import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from blockcite.evm.abi.codec import decode_log, keys_of
from blockcite.evm.abi.signatures import Signature, parse_signature
from blockcite.evm.reader import LOGS_KEPT, Reader
from blockcite.evm.source import ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Coverage, Log, iso_time
from blockcite.measures.contracts import EventCount, EventTime, EventValue
from blockcite.measures.transfers import LogPlace
from blockcite.runtime import Fact, Output
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.provenance import Basis, Included
from blockcite.runtime.result import MAX_FACTS_SHOWN
from blockcite.tools.contract import SCAN_RATE, chain_tool, matching
from blockcite.tools.contracts import CONTRACTS, failures
from blockcite.tools.contracts.parameters import Contract, Event
from blockcite.tools.contracts.scan import MAX_KEPT, Scanned, scan_event
from blockcite.tools.contracts.values import Listing, parties_among
from blockcite.tools.parameters import ChainId, Cursor, FirstBlock, LastBlock, place_of
from blockcite.tools.scans import first_block, not_scanned

PAGE = 10
MAX_VALUES = 200
"""Of one event."""
DATED_AHEAD = 500
_PAGE_SIZE = 100_000
"""Characters of values."""


@dataclass(frozen=True)
class EventRow:
    block: int
    time: str
    tx_hash: str
    log_index: int
    values: dict[str, Any] | None
    """None for a log that does not fit the signature."""


@dataclass(frozen=True)
class Events:
    events: list[EventRow]
    count: int
    covered: Coverage
    complete: bool
    next_cursor: str | None


class _Entry(NamedTuple):
    log: Log
    listing: Listing | None


@chain_tool(CONTRACTS, rate=SCAN_RATE, suits=matching(r"event|\blog|emit|事件|日志"))
async def get_events(
    task: ChainTask,
    chain_id: ChainId,
    address: Contract,
    event: Event,
    from_block: FirstBlock,
    to_block: LastBlock,
    cursor: Cursor,
) -> Output[Events]:
    """Scans one contract on one chain for any event. The count is of the range, not the page;
    newest first. Integers have no unit. None is empty.
    """
    signature, reader = parse_signature(event, "event"), await task.reader(chain_id, to_block)
    first = first_block(reader, from_block)
    found = await scan_event(reader, address, signature.topic, first, task.on_progress)
    if not found.count:
        await _check_is_a_contract(reader, address)
    elif all(decode_log(signature, log) is None for log in found.newest[:LOGS_KEPT]):
        raise failures.unfit_logs(signature, found.newest[0])

    place = place_of(cursor)
    rest = [log for log in found.newest if place is None or log[:2] < place]
    page = _page(signature, rest)
    reader.keep(log for log, _ in page)
    # A report that lists them all would otherwise take a round for each page.
    dated = rest[:DATED_AHEAD] if task.dates_early and place is None else []
    headers, _ = await asyncio.gather(
        asyncio.gather(*(reader.header(log.block) for log, _ in page)),
        reader.fetch_headers({log.block for log in dated}),
    )
    task.blocks_given |= {(chain_id, log.block) for log, _ in page}

    rows, facts = [], [_count(address, signature, found)]
    for entry, header in zip(page, headers, strict=True):
        rows.append(_row(signature, entry, time := iso_time(header.timestamp)))
        facts += _facts(signature, entry, time)
    next_cursor = f"{rows[-1].block}-{rows[-1].log_index}" if rest[len(page) :] else None
    return Output(
        Events(rows, found.count, found.covered, found.complete, next_cursor),
        facts,
        reader.provenance(covered=found.covered),
        unknown=_gaps(task, address, found, page),
        empty=found.complete and not found.count,
        brief=["complete", "next_cursor"],
    )


get_events = replace(get_events, partly_untrusted=("events.values",))


async def _check_is_a_contract(reader: Reader, address: Address) -> None:
    """At the pin, since logs outlast old state. The count does not rest on this."""
    newest = Reader(reader.pin, reader.pin.block)
    with reader.as_hints(), suppress(ReadError):
        if not await newest.code(address):
            raise await newest.not_a("a contract", address, b"")


def _page(signature: Signature, logs: list[Log]) -> list[_Entry]:
    """As many as a model is told the facts of, beside the count, and at least one."""
    page, facts, size = list[_Entry](), 1, 0
    for log in logs[:PAGE]:
        values = decode_log(signature, log)
        listing = None if values is None else Listing(signature.inputs, values, MAX_VALUES)
        facts += 1 + len(listing.found if listing else ())
        size += listing.size if listing else 0
        if page and (facts > MAX_FACTS_SHOWN or size > _PAGE_SIZE):
            break
        page.append(_Entry(log, listing))
    return page


def _count(contract: Address, signature: Signature, found: Scanned) -> Fact:
    event = signature.canonical if found.count else f"0x{signature.topic.hex()}"
    covered = found.covered
    measure = EventCount(contract, covered.from_block, covered.to_block, found.complete, event)
    return Fact.of(measure, found.count, Basis.SCANNED, partial=not found.complete)


def _row(signature: Signature, entry: _Entry, time: str) -> EventRow:
    log, listing = entry
    values = dict(zip(keys_of(signature.inputs), listing.data, strict=False)) if listing else None
    return EventRow(log.block, time, log.tx_hash, log.position, values)


def _facts(signature: Signature, entry: _Entry, time: str) -> list[Fact]:
    log, found = entry.log, entry.listing.found if entry.listing else []
    event, at = signature.canonical, LogPlace(log.block, log.position, log.tx_hash)
    parties = parties_among(value for _, value in found)
    stated = [
        (EventTime(log.address, event, at), time),
        *((EventValue(log.address, where, parties, event, at), value) for where, value in found),
    ]
    included = Included(logs=(log[:2],))
    return [Fact.of(measure, value, Basis.INCLUDED, included=included) for measure, value in stated]


def _gaps(task: ChainTask, contract: Address, found: Scanned, page: list[_Entry]) -> list[Gap]:
    gaps = not_scanned(task, contract, found.first, found.covered, found.stopped_by)
    gaps += [gap for _, listing in page if listing for gap in listing.gaps(task, contract)]
    if not all(listing for _, listing in page):
        text = task.say(
            "Some logs of {contract} do not fit the signature. They are counted, with no values.",
            contract=contract,
        )
        gaps.append(Gap(GapKind.FAILED, contract, text))
    if found.count > MAX_KEPT:
        text = task.say(
            "Pages of {contract} hold only its newest {most} such events.",
            contract=contract,
            most=MAX_KEPT,
        )
        gaps.append(Gap(GapKind.CUT_SHORT, contract, text))
    if not found.count:
        text = task.say("An event whose name or types differ at all from those asked was not seen.")
        gaps.append(note(contract, text))
    return list(dict.fromkeys(gaps))
