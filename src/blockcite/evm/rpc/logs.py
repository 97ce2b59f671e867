"""Reading one range of logs, and not believing a reply merely because it has no error."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from blockcite.evm.abi.events import TRANSFER
from blockcite.evm.bloom import may_hold
from blockcite.evm.bulk import collector_paused
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.coalesce import pieces
from blockcite.evm.rpc.faults import FINAL, PASSING, Fault, Kind
from blockcite.evm.rpc.node import Node
from blockcite.evm.rpc.receipts import logs_of_block
from blockcite.evm.source import reorg_error
from blockcite.evm.values import Block, Chunk, Log, LogFilter
from blockcite.language import Phrase

_SMALLEST_CAP = 10
_CLOSER_LOOK = 48
_NEIGHBOURS = 4
_SLICE = 250
_ANY_TRANSFER = LogFilter((), ((TRANSFER,),))
_ALL_HISTORY = 2**62
_WORTH_REPEATING = {*PASSING, Kind.UNKNOWN}
_NO_VERDICT = {*PASSING, *FINAL, Kind.HUNG} - {Kind.BEHIND}
"""Faults that say nothing of what an endpoint holds."""


class LogReader:
    def __init__(self, node: Node, filters: Sequence[LogFilter], pin: Block) -> None:
        self._node, self._endpoint, self._filters, self._pin = node, node.endpoint, filters, pin
        self.requests, self.width = 0, len(filters)
        self.names_contracts = all(wanted.addresses for wanted in filters)
        self._canonical: asyncio.Future[Block] | None = None

    @property
    def requests_per_range(self) -> int:
        return sum(len(self._parts(wanted)) for wanted in self._filters)

    def _parts(self, wanted: LogFilter) -> list[LogFilter]:
        """The filter, as several if it names more contracts than one request may."""
        most = self._endpoint.traits.log_addresses or len(wanted.addresses) or 1
        groups = pieces(wanted.addresses, most) or [[]]
        return [LogFilter(tuple(group), wanted.topics) for group in groups]

    async def read(self, first: int, last: int) -> Chunk:
        return await self._node.patiently(lambda: self._read(first, last))

    async def _read(self, first: int, last: int) -> Chunk:
        hashes = {self._pin.number: self._pin.hash}
        lists = asyncio.gather(*(self._in_parts(f, first, last, hashes) for f in self._filters))
        # A backend that lags drops the blocks past its head without a word. It cannot show the
        # pin, though, and neither can one that has moved to another fork.
        outcomes = await asyncio.gather(
            self._confirm_pin(), lists, self._newest_logs(first, last), return_exceptions=True
        )
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
        by_place = _by_place(lists.result())
        assert isinstance(outcomes[2], list)
        if any(log[:2] not in by_place for log in outcomes[2]):
            raise Fault(Kind.BEHIND)
        return Chunk(first, last, sorted(by_place.values(), reverse=True))

    async def _confirm_pin(self) -> None:
        """Unlike `Node.confirm`, this travels with the log requests, and so meets their backend."""
        if self._canonical is None or self._canonical.done():
            self._canonical = asyncio.ensure_future(self._node.block_now(self._pin.number))
        if (await self._canonical).hash != self._pin.hash:
            raise reorg_error(self._pin)

    async def _newest_logs(self, first: int, last: int) -> list[Log]:
        """The logs of the two blocks whose hashes the pin gives, asked for by hash.

        A range can lack them with no error: they are indexed last, and a balancer may send one
        call of a batch to a backend that lags. By hash, such a backend has to refuse.
        """
        pin, asks = self._pin, []
        parts = [part for wanted in self._filters for part in self._parts(wanted)]
        if last == pin.number:
            asks += [(f, pin.hash) for f in parts if may_hold(pin, f)]
        if first < pin.number <= last + 1 and "parentHash" in pin.header:
            asks += [(f, pin.header["parentHash"]) for f in parts]
        queries = [wire.log_query(f, {"blockHash": block_hash}) for f, block_hash in asks]
        try:
            replies = await asyncio.gather(
                *(self._endpoint.request("eth_getLogs", query, attempts=1) for query in queries)
            )
        except Fault as fault:
            if fault.kind is Kind.BEHIND:
                raise Fault(Kind.BEHIND) from None
            return []  # not every backend takes a hash here
        found = [log for reply in replies for log in wire.logs(reply, {})]
        in_range = (log for log in found if first <= log.block <= last)
        return [log for log in in_range if any(f.matches(log) for f in self._filters)]

    async def _in_parts(
        self, wanted: LogFilter, first: int, last: int, hashes: dict[int, str]
    ) -> list[Log]:
        """One part goes ahead, so that a range that is refused costs only one request."""
        ahead, *rest = self._parts(wanted)
        try:
            logs = await self._whole(ahead, first, last, hashes)
        except Fault as fault:
            if fault.kind is not Kind.ADDRESSES or len(ahead.addresses) < 2:
                raise
            self._endpoint.learn(log_addresses=len(ahead.addresses) // 2)
            return await self._in_parts(wanted, first, last, hashes)
        if rest:
            others = await asyncio.gather(*(self._whole(p, first, last, hashes) for p in rest))
            logs += [log for found in others for log in found]
        return logs

    async def _whole(
        self, wanted: LogFilter, first: int, last: int, hashes: dict[int, str]
    ) -> list[Log]:
        """Some providers cut a long list short. Asking again for its two ends shows the cut."""
        logs = await self._fetch(wanted, first, last, hashes)
        count, whole = len(logs), self._endpoint.traits.logs_whole
        suspect = _looks_like_cap(count) or count == self._endpoint.traits.logs_cut_at
        if count < max(_SMALLEST_CAP, whole) or (count == whole and not suspect):
            return logs
        low, high = min(logs).block, max(logs).block
        if low == high and suspect:
            return await self._whole_around(logs, wanted, (first, last), hashes)
        ends = await asyncio.gather(
            self._fetch(wanted, first, low, hashes), self._fetch(wanted, high, last, hashes)
        )
        seen = {log for log in logs if log.block in (low, high)}
        if not seen.issuperset(ends[0] + ends[1]):
            self._endpoint.learn(logs_cut_at=count, logs_whole=0)
            raise Fault(Kind.TOO_BIG)
        if count > self._endpoint.traits.logs_whole:
            self._endpoint.learn(logs_whole=count)
        return logs

    async def _whole_around(
        self, logs: list[Log], wanted: LogFilter, span: tuple[int, int], hashes: dict[int, str]
    ) -> list[Log]:
        """The range's logs, given a round count of them that are all in one block."""
        number = logs[0].block
        sides = [(span[0], number - 1), (number + 1, span[1])]
        lists = await asyncio.gather(
            self._whole_block(logs, wanted, hashes),
            *(self._whole(wanted, low, high, hashes) for low, high in sides if low <= high),
        )
        whole = [log for found in lists for log in found]
        if len(whole) > len(logs):
            self._endpoint.learn(logs_cut_at=len(logs), logs_whole=0)
        return whole

    async def _whole_block(
        self, logs: list[Log], wanted: LogFilter, hashes: dict[int, str]
    ) -> list[Log]:
        """One block cannot be asked for in parts, so its receipts are read."""
        number, count = logs[0].block, len(logs)
        with suppress(Fault):
            found = await logs_of_block(self._endpoint, number, hashes)
            return list({*logs, *filter(wanted.matches, found)})
        # With no receipts to be had, any longer list still shows that there is no such cap.
        for wider in (LogFilter(wanted.addresses, ()), _ANY_TRANSFER):
            for low in (number, max(number - _NEIGHBOURS, 0)):
                try:
                    if len(await self._fetch(wider, low, number, {})) > count:
                        return logs
                except Fault as fault:
                    if fault.kind in _NO_VERDICT:
                        raise
        what = Phrase(
            "may have cut block {number} short at {count} logs, and gives no receipts to check",
            number=number,
            count=count,
        )
        raise Fault(Kind.TOO_BIG, what=what, advice="Use another endpoint.")

    async def _fetch(
        self, wanted: LogFilter, first: int, last: int, hashes: dict[int, str]
    ) -> list[Log]:
        self.requests += 1
        query = wire.log_query(wanted, wire.span(first, last))
        # A range that fails is narrowed, which is a better retry than asking for it again.
        try:
            reply = await self._endpoint.request("eth_getLogs", query, attempts=1)
        except Fault as fault:
            narrowable = first < last and fault.kind not in (Kind.BEHIND, Kind.DOWN)
            if fault.kind is Kind.RATE:  # it has been waited for as long as is of use
                raise
            if fault.retry_after and fault.retry_after <= self._endpoint.limits.longest_wait:
                await asyncio.sleep(fault.retry_after)
            elif narrowable or fault.retry_after or fault.kind not in _WORTH_REPEATING:
                raise
            reply = await self._endpoint.request("eth_getLogs", query)
        return _taken(reply, wanted, range(first, last + 1), hashes)

    async def oldest_served(self, first: int, last: int) -> int:
        """Where logs can be trusted from. Some pruned nodes answer `[]` for what they dropped.

        A header whose bloom shows a Transfer, in a block with no such log, gives them away.
        """
        depth = self._pin.number - first
        traits = self._endpoint.traits
        if depth <= traits.log_depth or traits.needs_address:
            return first
        oldest = max(first - depth // 8, 0)  # further than needed, so the next scan need not ask
        spread = {first + (last - first) * eighth // 8 for eighth in range(9)}
        near = {last - 4**power for power in range(8)} | {first + 1, first + 2, first + 4}
        sampled = {oldest} | {n for n in spread | near if first <= n <= last}
        canaries = await self._with_transfers(sampled)
        # On a quiet chain few blocks have one, so look closer at those below the oldest found.
        unproved = max(min(canaries, default=last) - first, 0)
        closer = {first + unproved * step // _CLOSER_LOOK for step in range(_CLOSER_LOOK)}
        canaries = sorted(canaries + await self._with_transfers(closer - sampled))
        silent = None
        for number in canaries:
            try:
                if await self._fetch(_ANY_TRANSFER, number, number, {}):
                    break
            except Fault as fault:
                if fault.kind in _NO_VERDICT:
                    raise
                if fault.kind is Kind.TOO_BIG:
                    break  # it has the logs, then
                if fault.kind is Kind.ADDRESS_REQUIRED:
                    self._endpoint.learn(needs_address=True)
                if silent is None:
                    return first  # an endpoint that refuses aloud is not the silent kind
            silent = number
        else:
            number = last + 1
        if silent is None:
            self._endpoint.learn(log_depth=self._pin.number - oldest if oldest else _ALL_HISTORY)
            return first
        return max(number, first)

    async def _with_transfers(self, numbers: set[int]) -> list[int]:
        headers = await asyncio.gather(*map(self._node.block, numbers), return_exceptions=True)
        for header in headers:
            if isinstance(header, Fault) and header.kind in _NO_VERDICT:
                raise header
        return [h.number for h in headers if isinstance(h, Block) and may_hold(h, _ANY_TRANSFER)]


@collector_paused()
def _taken(reply: object, wanted: LogFilter, blocks: range, hashes: dict[int, str]) -> list[Log]:
    """Empties the reply a slice at a time. A slice fits the CPU's cache, which halves the time."""
    if not isinstance(reply, list):
        raise Fault(Kind.GARBLED)
    logs: list[Log] = []
    while reply:
        found = wire.logs(reply[:_SLICE], hashes)
        del reply[:_SLICE]
        if not (wanted.matches_all(found) and all(n in blocks for n in {x[0] for x in found})):
            raise Fault(Kind.GARBLED)
        logs += found
    return logs


@collector_paused()
def _by_place(lists: Sequence[list[Log]]) -> dict[tuple[int, int], Log]:
    """A log may be repeated, but two different logs cannot share a place."""
    by_place: dict[tuple[int, int], Log] = {}
    for logs in lists:
        for log in logs:
            if (first := by_place.setdefault(log[:2], log)) is not log and first != log:
                raise Fault(Kind.GARBLED)
    return by_place


def _looks_like_cap(count: int) -> bool:
    return count % 25 == 0 or (count >= 64 and count.bit_count() == 1)
