"""Covering a long range of blocks, newest first, with requests that the endpoint will take."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator

from blockcite.evm.rpc.endpoint import Endpoint
from blockcite.evm.rpc.faults import Fault, Kind, stated_limit, suggested_span
from blockcite.evm.rpc.logs import LogReader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.values import Chunk

_WAVE = 8
_DENSE = 2000
_SPARSE = 100
# A time-out or a bare 503 often follows a heavy query, and pruning spares the newest blocks.
_CURED_BY_NARROWING = {Kind.RANGE, Kind.TOO_BIG, Kind.BUSY, Kind.HUNG, Kind.PRUNED, Kind.UNKNOWN}


class Pace:
    """How wide the next ranges are, and how many are asked for at once."""

    def __init__(self, endpoint: Endpoint, blocks: int) -> None:
        self._endpoint = endpoint
        self._cap = endpoint.traits.log_span
        self._unexplained = 0
        self.span = min(blocks, self._cap or blocks)
        self.width = _WAVE if self._cap else 1

    def refused(self, fault: Fault, span: int) -> None:
        hint = suggested_span(fault.words)
        if fault.kind is Kind.RANGE:
            hint = hint or stated_limit(fault.words, span)
        # A stated limit that fails is halved like any other.
        self.span, self.width = hint if hint and 0 < hint < span else span // 2, 1
        self._unexplained += fault.kind is Kind.UNKNOWN
        if fault.kind is Kind.RANGE:
            self._cap = self.span

    def served(self, most_logs: int) -> None:
        if self._unexplained > 1 and most_logs < _SPARSE:
            self._cap = self.span  # refused again and again with few logs in it: a cap on blocks
        self._unexplained = 0
        if self._cap != self._endpoint.traits.log_span:
            self._endpoint.learn(log_span=self._cap)
        if self.width > 1 and most_logs < _SPARSE // 4 and self.span != self._cap:
            self.span, self.width = min(4 * self.span, self._cap or 4 * self.span), 1
        else:
            self.width = 2 if most_logs > _DENSE else _WAVE


async def scan(endpoint: Endpoint, logs: LogReader, first: int, last: int) -> AsyncIterator[Chunk]:
    limits = endpoint.limits
    deadline = time.monotonic() + limits.scan_seconds
    pace = Pace(endpoint, last - first + 1)
    floor = await logs.oldest_served(first, last)
    done: dict[int, Chunk] = {}  # by last block, waiting for the gap above them to close
    top = last
    while top >= floor:
        affordable = (limits.scan_requests - logs.requests) // logs.requests_per_range
        if affordable <= 0 < logs.requests:
            raise _spent(f"{limits.scan_requests} requests")
        ranges = list(next_ranges(top, floor, pace.span, min(pace.width, affordable or 1), done))
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                reads = (logs.read(low, high) for low, high in ranges)
                outcomes = await asyncio.gather(*reads, return_exceptions=True)
        except TimeoutError:
            raise _spent(f"{limits.scan_seconds:g} s") from None
        chunks = [outcome for outcome in outcomes if isinstance(outcome, Chunk)]
        done |= {chunk.last: chunk for chunk in chunks}
        while top in done:
            chunk = done.pop(top)
            top = chunk.first - 1
            yield chunk
        for (low, high), failure in zip(ranges, outcomes, strict=True):
            if isinstance(failure, Fault) and failure.kind in _CURED_BY_NARROWING and low < high:
                pace.refused(failure, high - low + 1)
                break
            if isinstance(failure, BaseException):
                raise failure
        else:
            pace.served(max(len(chunk.logs) for chunk in chunks))
    if floor > first:
        raise Fault(Kind.PRUNED)


def next_ranges(
    top: int, floor: int, span: int, count: int, done: dict[int, Chunk]
) -> Iterator[tuple[int, int]]:
    """The newest `count` ranges of at most `span` blocks that no finished chunk covers."""
    while count and top >= floor:
        if top in done:
            top = done[top].first - 1
            continue
        low = max(floor, top - span + 1, *(last + 1 for last in done if last < top))
        yield low, top
        top, count = low - 1, count - 1


def _spent(budget: str) -> ReadError:
    message = f"the scan's budget of {budget} is spent"
    return ReadError(
        ChainCode.SCAN_BUDGET, message, "Ask for fewer blocks, or use another endpoint."
    )
