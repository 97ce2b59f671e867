"""Reading one range of logs, and not believing a reply merely because it has no error."""

import asyncio
from collections.abc import Sequence

from blockcite.evm.bloom import may_hold
from blockcite.evm.events import TRANSFER
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.rpc.node import Node
from blockcite.evm.values import Block, Chunk, Log, LogFilter

_SMALLEST_CAP = 10
_ANY_TRANSFER = LogFilter((), ((TRANSFER,),))
_ALL_HISTORY = 2**62


class LogReader:
    def __init__(self, node: Node, filters: Sequence[LogFilter], pin: Block) -> None:
        self._node, self._endpoint, self._filters, self._pin = node, node.endpoint, filters, pin
        self.requests = 0

    async def read(self, first: int, last: int) -> Chunk:
        return await self._node.patiently(lambda: self._read(first, last))

    async def _read(self, first: int, last: int) -> Chunk:
        hashes = {self._pin.number: self._pin.hash}
        lists = asyncio.gather(*(self._whole(f, first, last, hashes) for f in self._filters))
        # A backend that lags drops the blocks past its head without a word. It cannot show the
        # pin, though, and neither can one that has moved to another fork.
        outcomes = await asyncio.gather(
            self._node.confirm(self._pin), lists, self._pinned_logs(last), return_exceptions=True
        )
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
        by_place: dict[tuple[int, int], Log] = {}
        for logs in lists.result():
            for log in logs:
                if by_place.setdefault(log[:2], log) != log:
                    raise Fault(Kind.GARBLED)
        assert isinstance(outcomes[2], list)
        if any(log[:2] not in by_place for log in outcomes[2]):
            raise Fault(Kind.BEHIND)
        return Chunk(first, last, sorted(by_place.values(), reverse=True))

    async def _pinned_logs(self, last: int) -> list[Log]:
        """The pin's own logs, by hash. The newest block's can be briefly absent from a range."""
        if last != self._pin.number:
            return []
        wanted = [f for f in self._filters if may_hold(self._pin, f)] or self._filters[:1]
        queries = [wire.log_query(f, {"blockHash": self._pin.hash}) for f in wanted]
        try:
            replies = await asyncio.gather(
                *(self._endpoint.request("eth_getLogs", query, attempts=1) for query in queries)
            )
        except Fault as fault:
            if fault.kind is Kind.BEHIND:
                raise Fault(Kind.BEHIND) from None
            return []  # not every backend takes a hash here
        found = [log for reply in replies for log in wire.logs(reply, {})]
        return [log for log in found if log.block == last and any(f.matches(log) for f in wanted)]

    async def _whole(
        self, wanted: LogFilter, first: int, last: int, hashes: dict[int, str]
    ) -> list[Log]:
        """Some providers cut a long list short. Asking again for its two ends shows the cut."""
        logs = await self._fetch(wanted, first, last, hashes)
        count, whole = len(logs), self._endpoint.traits.logs_whole
        if count < max(_SMALLEST_CAP, whole) or (count == whole and not _looks_like_cap(count)):
            return logs
        low, high = min(logs).block, max(logs).block
        if low == high and _looks_like_cap(count):
            raise Fault(Kind.TOO_BIG)  # one block cannot be asked for in parts
        ends = await asyncio.gather(
            self._fetch(wanted, first, low, hashes), self._fetch(wanted, high, last, hashes)
        )
        seen = {log for log in logs if log.block in (low, high)}
        if not seen.issuperset(ends[0] + ends[1]):
            raise Fault(Kind.TOO_BIG)
        if count > self._endpoint.traits.logs_whole:
            self._endpoint.learn(logs_whole=count)
        return logs

    async def _fetch(
        self, wanted: LogFilter, first: int, last: int, hashes: dict[int, str]
    ) -> list[Log]:
        self.requests += 1
        query = wire.log_query(wanted, wire.span(first, last))
        # A range that fails is narrowed, which is a better retry than asking for it again.
        try:
            reply = await self._endpoint.request("eth_getLogs", query, attempts=1)
        except Fault as fault:
            if first < last and fault.kind not in (Kind.BEHIND, Kind.DOWN):
                raise
            reply = await self._endpoint.request("eth_getLogs", query)
        logs = wire.logs(reply, hashes)
        for log in logs:
            if not (first <= log.block <= last and wanted.matches(log)):
                raise Fault(Kind.GARBLED)
        return logs

    async def oldest_served(self, first: int, last: int) -> int:
        """Where logs can be trusted from. Some pruned nodes answer `[]` for what they dropped.

        A header whose bloom shows a Transfer, in a block with no such log, gives them away.
        """
        depth = self._pin.number - first
        if depth <= self._endpoint.traits.log_depth:
            return first
        oldest = max(
            first - depth // 8, 0
        )  # with room to spare, so that the next scan need not ask
        spread = {first + (last - first) * eighth // 8 for eighth in range(9)}
        near = {last - 4**power for power in range(8)} | {first + 1, first + 2, first + 4}
        numbers = sorted({oldest} | {n for n in spread | near if first <= n <= last})
        headers = await asyncio.gather(*map(self._node.block, numbers), return_exceptions=True)
        canaries = [
            h.number for h in headers if isinstance(h, Block) and may_hold(h, _ANY_TRANSFER)
        ]
        silent = None
        for number in canaries:
            try:
                if await self._fetch(_ANY_TRANSFER, number, number, {}):
                    break
            except Fault:
                return first  # an endpoint that refuses aloud is not the silent kind
            silent = number
        else:
            number = last + 1
        if silent is None:
            self._endpoint.learn(log_depth=self._pin.number - oldest if oldest else _ALL_HISTORY)
            return first
        return max(number, first)


def _looks_like_cap(count: int) -> bool:
    return count % 50 == 0 or (count >= 64 and count.bit_count() == 1)
