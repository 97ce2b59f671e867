"""Clients give up on a slow call, so a scan stops in time to return what it has."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextvars import ContextVar

from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.source import ChainCode, ReadError, Source
from blockcite.evm.values import Block, Chunk, LogFilter

SCAN_SECONDS = 18
"""From the call's start, over all endpoints. This leaves 7 of 25 s to read what was found."""

_scans_end: ContextVar[float | None] = ContextVar("scans_end", default=None)


def start_call() -> None:
    _scans_end.set(asyncio.get_running_loop().time() + SCAN_SECONDS)


def hurried(source: Source) -> Source:
    if not isinstance(source, RpcSource):
        return source
    return _Hurried(source.chain_id, [node.endpoint for node in source.nodes])


class _Hurried(RpcSource):
    async def scan(
        self, filters: Sequence[LogFilter], first: int, last: int, at: Block
    ) -> AsyncIterator[Chunk]:
        chunks = super().scan(filters, first, last, at)
        while True:
            try:
                async with asyncio.timeout_at(_scans_end.get()):
                    chunk = await anext(chunks, None)
            except TimeoutError:
                message = f"the scan's budget of {SCAN_SECONDS:g} s is spent"
                raise ReadError(ChainCode.SCAN_BUDGET, message, "Ask for fewer blocks.") from None
            if chunk is None:
                return
            yield chunk
