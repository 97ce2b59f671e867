"""Keeping a store true and small: its segments' ends, those that a reorg replaced, and joining."""

import asyncio
from collections import defaultdict

from blockcite.evm.reader import Pin
from blockcite.evm.source import ChainCode, ReadError, Source
from blockcite.ledger.spans import Span
from blockcite.ledger.store import TIP, Segment, Store

SEGMENT_ROWS = 100_000


def split_at_tip(span: Span, head: int) -> list[Span]:
    """One span, or its settled blocks and then its newest."""
    settled = head - TIP
    if not span.from_block <= settled < span.to_block:
        return [span]
    return [span.over(span.from_block, settled), span.over(settled + 1, span.to_block)]


async def canonical(segments: list[Segment], source: Source) -> list[Segment]:
    """Those still on the chain."""
    ends = defaultdict[str, set[tuple[int, str]]](set)
    for segment in segments:
        ends[segment.fork].add((segment.to_block, segment.block_hash))
    found = await asyncio.gather(*(_last_standing(sorted(each), source) for each in ends.values()))
    last = dict(zip(ends, found, strict=True))
    return [segment for segment in segments if segment.to_block <= last[segment.fork]]


async def _last_standing(ends: list[tuple[int, str]], source: Source) -> int:
    """These blocks were on one fork, so a good one vouches for those below."""
    good, bad, trial = -1, len(ends), len(ends) - 1
    while bad - good > 1:
        good, bad = (trial, bad) if await _stands(source, *ends[trial]) else (good, trial)
        trial = (good + bad) // 2
    return ends[good][0] if good >= 0 else -1


async def _stands(source: Source, number: int, block_hash: str) -> bool:
    try:
        return (await source.block(number)).hash == block_hash
    except ReadError as error:
        if error.code != ChainCode.BLOCK_UNKNOWN:
            raise
        return False


async def prune(store: Store, pin: Pin) -> tuple[bool, list[Segment]]:
    """Drops the segments that a reorg replaced and those whose rows are lost.

    Returns whether any was replaced, and the lost ones.
    """
    listed = store.segments()
    standing = await canonical(listed, pin.source)
    lost = [segment for segment in standing if not store.is_intact(segment)]
    await asyncio.to_thread(store.keep, list(filter(store.is_intact, standing)), pin.block)
    return len(standing) < len(listed), lost


async def compact(store: Store, subject: Span, head: int) -> None:
    """Join small neighbours, or a sync each minute would leave a segment for each minute."""
    runs: list[list[Segment]] = []
    ours = (s for s in store.segments() if s.subject == subject.subject)
    old = (segment for segment in ours if segment.to_block <= head - TIP)
    for segment in sorted(old, key=lambda segment: segment.from_block):
        run = runs[-1] if runs else []
        adjoins = run and segment.from_block <= run[-1].to_block + 1 <= segment.to_block
        if adjoins and sum(each.rows for each in run) + segment.rows <= SEGMENT_ROWS:
            run.append(segment)
        else:
            runs.append([segment])
    for run in runs:
        if len(run) >= (store.fewest_joined if run is runs[-1] else 2):
            await asyncio.to_thread(store.join, run)
