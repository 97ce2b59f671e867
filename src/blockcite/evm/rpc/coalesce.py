"""Gathering the requests that concurrent coroutines make into one list."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Ask = TypeVar("Ask")
T = TypeVar("T")

# Requests that belong together arrive a few turns of the event loop apart, one for each layer
# of `gather`. Counting turns, unlike a timer, adds no delay and ignores how busy the CPU is.
_QUIET_TURNS = 16


@dataclass(slots=True)
class Pending(Generic[Ask]):
    ask: Ask
    future: "asyncio.Future[Any]"

    def settle(self, outcome: Any) -> None:
        if self.future.done():
            return
        if isinstance(outcome, BaseException):
            self.future.set_exception(outcome)
        else:
            self.future.set_result(outcome)


class Coalescer(Generic[Ask]):
    """Hands `send` all that was submitted, once submissions pause. `send` settles each."""

    def __init__(self, send: Callable[[list[Pending[Ask]]], Coroutine[Any, Any, None]]) -> None:
        self._send = send
        self._queue: list[Pending[Ask]] = []
        self._flushes: set[asyncio.Task[None]] = set()

    def submit(self, ask: Ask) -> "asyncio.Future[Any]":
        pending = Pending(ask, asyncio.get_running_loop().create_future())
        self._queue.append(pending)
        if len(self._queue) == 1:
            flush = asyncio.create_task(self._flush())
            self._flushes.add(flush)
            flush.add_done_callback(self._flushes.discard)
        return pending.future

    async def _flush(self) -> None:
        quiet = 0
        while quiet < _QUIET_TURNS:
            size = len(self._queue)
            await asyncio.sleep(0)
            quiet = quiet + 1 if len(self._queue) == size else 0
        batch, self._queue = self._queue, []
        try:
            await self._send(batch)
        except Exception as error:
            for pending in batch:
                pending.settle(error)

    def cancel(self) -> None:
        for flush in self._flushes:
            flush.cancel()


def pieces(items: Sequence[T], size: int) -> list[list[T]]:
    return [list(items[start : start + size]) for start in range(0, len(items), size)]
