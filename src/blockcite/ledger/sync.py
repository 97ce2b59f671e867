"""Filling the store from a chain: only what it lacks, newest first, a segment at a time."""

import asyncio
import time
from collections.abc import Callable
from itertools import groupby

from blockcite.evm.abi.events import TRANSFER, decode_event
from blockcite.evm.reader import Pin
from blockcite.evm.source import ChainCode, ReadError, Source
from blockcite.evm.values import Log, LogFilter
from blockcite.ledger.spans import MAX_SPANS, Span, gaps, merged
from blockcite.ledger.store import Row, Segment, Store
from blockcite.runtime.errors import UsageError

SEGMENT_ROWS = 100_000
_SAVE_SECONDS = 5.0
_TIP = 64
"""The newest blocks get a segment of their own, so that a reorg costs only that one."""
_HEADERS_AT_ONCE = 100

Progress = Callable[[str], None]


async def sync(
    store: Store, pin: Pin, wanted: Span, progress: Progress, warn: Progress | None = None
) -> int:
    """Returns how many transfers it stored. If it fails, what it had stored stays.

    It also fetches again, whoever it is about, any segment whose file is lost, and `warn`s of that.
    """
    warn = warn or progress
    async with store.writing(progress):
        listed = store.segments()
        if len(merged([*listed, wanted])) > MAX_SPANS:
            raise UsageError(f"a chain's store holds at most {MAX_SPANS} addresses and tokens")
        kept = await canonical(listed, pin.source)
        if len(kept) < len(listed):
            progress("dropping stored blocks that are no longer on the chain")
        lost = [segment for segment in kept if not store.is_intact(segment)]
        if (kept := [segment for segment in kept if segment not in lost]) != listed:
            store.commit(kept)
        for segment in lost:
            why = f"The file of {_described(segment)} is missing or damaged"
            last = min(segment.to_block, pin.block.number)
            warn(f"{why}. It is fetched again, up to block {last}.")
        before, settled = sum(segment.rows for segment in kept), pin.block.number - _TIP
        for span in merged([*lost, wanted], pin.block.number):
            await _complete(store, pin, span, settled, progress)
        await asyncio.to_thread(_compact, store, wanted, settled)
        return sum(segment.rows for segment in store.segments()) - before


def _described(span: Span) -> str:
    whose = " and ".join(filter(None, span.subject))
    return f"blocks {span.from_block} to {span.to_block} of {whose}"


async def _complete(store: Store, pin: Pin, wanted: Span, settled: int, progress: Progress) -> None:
    while missing := gaps(wanted, store.segments()):
        gap = missing[-1]
        if gap.from_block <= settled < gap.to_block:
            gap = gap.over(settled + 1, gap.to_block)
        try:
            await fill(store, pin, gap, progress)
        except ReadError as error:
            # The budget bounds one question. A sync goes on for as long as it gains ground.
            if error.code != ChainCode.SCAN_BUDGET or gaps(wanted, store.segments()) == missing:
                raise


async def canonical(segments: list[Segment], source: Source) -> list[Segment]:
    """Those still on the chain. All were on one fork, so a good block vouches for those below."""
    ends = sorted({(segment.to_block, segment.block_hash) for segment in segments})
    good, bad, trial = -1, len(ends), len(ends) - 1
    while bad - good > 1:
        good, bad = (trial, bad) if await _stands(source, *ends[trial]) else (good, trial)
        trial = (good + bad) // 2
    return [segment for segment in segments if good >= 0 and segment.to_block <= ends[good][0]]


async def _stands(source: Source, number: int, block_hash: str) -> bool:
    try:
        return (await source.block(number)).hash == block_hash
    except ReadError as error:
        if error.code != ChainCode.BLOCK_UNKNOWN:
            raise
        return False


async def fill(store: Store, pin: Pin, span: Span, progress: Progress) -> None:
    """Store a span that the store lacks altogether, within one scan's budget."""
    rows: list[Row] = []
    top, low, saved_at = span.to_block, span.to_block + 1, time.monotonic()

    async def save() -> None:
        nonlocal rows, top, saved_at
        if low > top:
            return
        end = await pin.source.block(top)
        await pin.source.confirm(pin.block)  # so the headers just read are its ancestors'
        file = await asyncio.to_thread(store.write, rows[::-1])
        segment = Segment(
            **dict(span.over(low, top)), block_hash=end.hash, rows=len(rows), file=file
        )
        store.add(segment)
        done = (span.to_block - low + 1) / (span.to_block - span.from_block + 1)
        progress(f"stored {len(rows)} transfers of blocks {low} to {top}, {done:.0%} of this range")
        rows, top, saved_at = [], low - 1, time.monotonic()

    try:
        async for chunk in pin.source.scan(_filters(span), span.from_block, top, pin.block):
            for first, logs in _batches(chunk.logs, chunk.first):
                rows += await _rows(pin, logs)
                low = first
                if len(rows) >= SEGMENT_ROWS or time.monotonic() - saved_at >= _SAVE_SECONDS:
                    await save()
    except ReadError as error:
        if error.code != ChainCode.REORG:
            await save()
        raise
    await save()


def _filters(span: Span) -> list[LogFilter]:
    emitters = (span.token,) if span.token else ()
    if span.address is None:
        return [LogFilter(emitters, ((TRANSFER,),))]
    party = (span.address.word,)
    return [LogFilter(emitters, ((TRANSFER,), *where)) for where in ((party,), ((), party))]


def _batches(logs: list[Log], first: int) -> list[tuple[int, list[Log]]]:
    """A chunk in parts of whole blocks, each with the block that it reaches down to."""
    blocks = [list(group) for _, group in groupby(logs, key=lambda log: log.block)]
    parts = [
        [log for block in blocks[start : start + _HEADERS_AT_ONCE] for log in block]
        for start in range(0, len(blocks), _HEADERS_AT_ONCE)
    ] or [[]]
    return [*((part[-1].block, part) for part in parts[:-1]), (first, parts[-1])]


async def _rows(pin: Pin, logs: list[Log]) -> list[Row]:
    events = [e for log in logs if (e := decode_event(log, pin.chain)) and e.kind == "erc20"]
    headers = await asyncio.gather(*map(pin.source.block, {event.log.block for event in events}))
    times = {header.number: header.timestamp for header in headers}
    return [
        (
            *(log.block, times[log.block], log.tx_hash, log.position, log.address.lower()),
            *(f"0x{sender.hex()}", f"0x{recipient.hex()}", amount),
        )
        for _, sender, recipient, amount, log in events
    ]


def _compact(store: Store, subject: Span, settled: int) -> None:
    """Join small neighbours, or a sync each minute would leave a file for each minute."""
    runs: list[list[Segment]] = []
    old = (s for s in store.segments() if s.subject == subject.subject and s.to_block <= settled)
    for segment in sorted(old, key=lambda segment: segment.from_block):
        run = runs[-1] if runs else []
        adjoins = run and run[-1].to_block + 1 == segment.from_block
        if adjoins and sum(each.rows for each in run) + segment.rows <= SEGMENT_ROWS:
            run.append(segment)
        else:
            runs.append([segment])
    for run in (run for run in runs if len(run) > 1):
        files = [each.file for each in run if each.file]
        file = store.copy(store.rows_of(run)) if len(files) > 1 else next(iter(files), None)
        whole = {"from_block": run[0].from_block, "rows": sum(s.rows for s in run), "file": file}
        store.add(run[-1].model_copy(update=whole), in_place_of=run)
