"""Keeping a store true and small: its segments' ends, those that a reorg replaced, and joining."""

import asyncio

from blockcite.evm.source import ChainCode, ReadError, Source
from blockcite.ledger.spans import Span
from blockcite.ledger.store import Segment, Store

SEGMENT_ROWS = 100_000
_TIP = 64
"""The newest blocks get a segment of their own, so that a reorg costs only that one."""


def split_at_tip(span: Span, head: int) -> list[Span]:
    """One span, or its settled blocks and then its newest."""
    settled = head - _TIP
    if not span.from_block <= settled < span.to_block:
        return [span]
    return [span.over(span.from_block, settled), span.over(settled + 1, span.to_block)]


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


async def prune(store: Store, source: Source) -> tuple[list[Segment], list[Segment]]:
    """Drops, and returns, the segments that a reorg replaced and those whose file is lost."""
    listed = store.segments()
    standing = await canonical(listed, source)
    kept = [segment for segment in standing if store.is_intact(segment)]
    if kept != listed:
        store.commit(kept)
    return [s for s in listed if s not in standing], [s for s in standing if s not in kept]


async def compact(store: Store, subject: Span, head: int) -> None:
    """Join small neighbours, or a sync each minute would leave a file for each minute."""
    runs: list[list[Segment]] = []
    ours = (s for s in store.segments() if s.subject == subject.subject)
    old = (segment for segment in ours if segment.to_block <= head - _TIP)
    for segment in sorted(old, key=lambda segment: segment.from_block):
        run = runs[-1] if runs else []
        adjoins = run and run[-1].to_block + 1 == segment.from_block
        if adjoins and sum(each.rows for each in run) + segment.rows <= SEGMENT_ROWS:
            run.append(segment)
        else:
            runs.append([segment])
    for run in (run for run in runs if len(run) > 1):
        files = [each.file for each in run if each.file]
        file = next(iter(files), None)
        if len(files) > 1:
            file = await asyncio.to_thread(store.copy, store.rows_of(run))
        whole = {"from_block": run[0].from_block, "rows": sum(s.rows for s in run), "file": file}
        store.add(run[-1].model_copy(update=whole), in_place_of=run)
