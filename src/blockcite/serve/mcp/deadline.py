"""Clients give up on a slow call, so a scan stops in time to return what it has."""

import asyncio
import math
from collections.abc import AsyncIterator, Sequence
from contextvars import ContextVar

from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.source import ChainCode, ReadError, Source
from blockcite.evm.values import Block, Chunk, LogFilter
from blockcite.evm.waiting import time_limit

SCAN_SECONDS = 18
"""From the call's start, over all endpoints. This leaves 7 of 25 s to read what was found."""
_LONGEST_WAIT = 25
"""Added for a rate limit, so that the call still ends within a client's usual minute."""

_scans_end: ContextVar[float | None] = ContextVar("scans_end", default=None)


def start_call() -> None:
    _scans_end.set(asyncio.get_running_loop().time() + SCAN_SECONDS)


def hurried(source: Source) -> Source:
    if not isinstance(source, RpcSource):
        return source
    return _Hurried(source.chain_id, [node.endpoint for node in source.nodes])


class _Hurried(RpcSource):
    def check_has_time(self) -> None:
        if asyncio.get_running_loop().time() > (_scans_end.get() or math.inf):
            message = f"the search's budget of {SCAN_SECONDS:g} s is spent"
            raise ReadError(ChainCode.SCAN_BUDGET, message, "Call again: it goes on from there.")

    async def scan(
        self, filters: Sequence[LogFilter], first: int, last: int, at: Block
    ) -> AsyncIterator[Chunk]:
        chunks = super().scan(filters, first, last, at)
        loop, waited_before = asyncio.get_running_loop(), self.waited()

        def waited() -> float:
            is_limited = any(node.endpoint.throttle.is_limited for node in self.nodes)
            return min(self.waited() - waited_before, _LONGEST_WAIT) if is_limited else 0

        end = _scans_end.get() or math.inf
        while True:
            try:
                async with time_limit(end + waited() - loop.time(), waited):
                    chunk = await anext(chunks, None)
            except TimeoutError:
                message = f"the scan's budget of {SCAN_SECONDS:g} s is spent"
                message += ", as an endpoint is limiting the request rate" if waited() else ""
                raise ReadError(ChainCode.SCAN_BUDGET, message, "Ask for fewer blocks.") from None
            if chunk is None:
                return
            yield chunk
