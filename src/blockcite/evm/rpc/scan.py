"""Covering a long range of blocks, newest first, with requests that the endpoint will take."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager

from blockcite.evm.rpc.endpoint import Endpoint
from blockcite.evm.rpc.faults import Fault, Kind, stated_limit, suggested_span
from blockcite.evm.rpc.logs import LogReader
from blockcite.evm.values import Chunk
from blockcite.evm.waiting import time_limit
from blockcite.language import Phrase

Clock = Callable[[], float]

_WAVE = 8
_DENSE = 2000
_SPARSE = 100
_LONGEST_WAIT = 5
"""In all, in multiples of the scan's seconds."""
# A time-out or a bare 503 often follows a heavy query, and pruning spares the newest blocks.
_CURED_BY_NARROWING = {Kind.RANGE, Kind.TOO_BIG, Kind.BUSY, Kind.HUNG, Kind.PRUNED, Kind.UNKNOWN}


class Pace:
    """How wide the next ranges are, and how many are asked for at once."""

    def __init__(self, endpoint: Endpoint, blocks: int) -> None:
        self._endpoint = endpoint
        self._cap = endpoint.traits.log_span
        self._unexplained = 0
        self.narrowed_by: Fault | None = None
        self.span = min(blocks, self._cap or blocks)
        self.width = _WAVE if self._cap else 1

    def refused(self, fault: Fault, span: int) -> None:
        self.narrowed_by = fault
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


class Budget:
    """The requests and seconds of one scan. A scan that can finish is given more of both."""

    def __init__(self, endpoint: Endpoint, logs: LogReader, pace: Pace, waited: Clock) -> None:
        self._endpoint, self._limits, self._logs, self._pace = endpoint, endpoint.limits, logs, pace
        self._start, self._waited_in_all, self._waited_before = time.monotonic(), waited, waited()
        self._requests, self._can_finish = self._limits.scan_requests, True
        self.has_covered = False

    def ranges_left(self, blocks: int) -> int:
        """How many more ranges may be asked for, with this many blocks still to cover."""
        limits, made, each = self._limits, self._logs.requests, self._logs.requests_per_range
        most = max(limits.scan_requests, limits.requests_to_finish * max(self._logs.width, 2) // 2)
        self._can_finish = made + math.ceil(blocks / self._pace.span) * each <= most
        self._requests = most if self._can_finish else limits.scan_requests
        return max((self._requests - made) // each, 0 if made else 1)

    def time_limit(self) -> AbstractAsyncContextManager[None]:
        """Waiting for a rate limit is not counted, as long as something will come of it."""
        is_worth_it = self._can_finish or not self.has_covered
        left = self._start + self._limits.scan_seconds - time.monotonic()
        if not is_worth_it:
            return time_limit(left, lambda: 0)
        return time_limit(left + self._waited(), self._waited)

    def _waited(self) -> float:
        waited = self._waited_in_all() - self._waited_before
        return min(waited, _LONGEST_WAIT * self._limits.scan_seconds)

    def spent(self, *, of_time: bool) -> Fault:
        """The error for a budget that has run out, which names what used it up."""
        fault, endpoint = self._pace.narrowed_by, self._endpoint
        if fault and fault.kind is Kind.PRUNED:
            return fault  # it was only looking for where the history ends
        if fault and not self.has_covered and fault.kind not in (Kind.RANGE, Kind.TOO_BIG):
            return fault  # narrowing cured nothing
        budget = (
            Phrase("{seconds:g} s", seconds=self._limits.scan_seconds)
            if of_time
            else Phrase("{count} requests", count=self._requests)
        )
        if of_time and endpoint.traits.rates and self._waited() > 0:
            why = "is limiting the request rate"
        elif fault and fault.kind in (Kind.BUSY, Kind.HUNG):
            why = Phrase(
                "fails or is too slow over more than {span:,} blocks", span=self._pace.span
            )
        elif fault or endpoint.traits.log_span:
            why = Phrase("serves {span:,} blocks a request", span=self._pace.span)
        else:
            why = "answers slowly" if of_time else "was asked for many logs"
        what = Phrase("{why}, so the scan's budget of {budget} is spent", why=why, budget=budget)
        return Fault(
            Kind.BUDGET, what=what, advice="Ask for fewer blocks, or use another endpoint."
        )


async def scan(
    endpoint: Endpoint, logs: LogReader, first: int, last: int, waited: Clock = lambda: 0
) -> AsyncIterator[Chunk]:
    """`waited` gives the seconds for which requests have been held back by a rate limit."""
    pace = Pace(endpoint, last - first + 1)
    budget = Budget(endpoint, logs, pace, waited)
    floor = await logs.oldest_served(first, last)
    done: dict[int, Chunk] = {}  # by last block, waiting for the gap above them to close
    top = last
    while top >= floor:
        if not (affordable := budget.ranges_left(top - floor + 1)):
            raise budget.spent(of_time=False)
        ranges = list(next_ranges(top, floor, pace.span, min(pace.width, affordable), done))
        try:
            async with budget.time_limit():
                reads = (logs.read(low, high) for low, high in ranges)
                outcomes = await asyncio.gather(*reads, return_exceptions=True)
        except TimeoutError:
            raise budget.spent(of_time=True) from None
        chunks = [outcome for outcome in outcomes if isinstance(outcome, Chunk)]
        done |= {chunk.last: chunk for chunk in chunks}
        while top in done:
            chunk = done.pop(top)
            top, budget.has_covered = chunk.first - 1, True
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
