"""One read of a chain, for all the calls that ask for it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from blockcite.evm.source import answered_by

T = TypeVar("T")


class SharedRead(Generic[T]):
    """A caller that times out does not cancel it for the others.

    `asyncio.shield` would do that too, with two more callbacks on the event loop for each caller.
    """

    __slots__ = ("_callers", "_task", "answer", "endpoints")

    def __init__(self, endpoints: set[str]) -> None:
        self.endpoints = endpoints
        """Those that answered it."""
        self.answer: asyncio.Future[T] | None = None
        self._callers: list[asyncio.Future[T]] | None = None
        self._task: asyncio.Task[None] | None = None

    @classmethod
    def begun(cls, read: Callable[[], Awaitable[T]]) -> "SharedRead[T]":
        shared = cls(set())
        shared._task = asyncio.create_task(shared._make(read))
        return shared

    @classmethod
    def done(cls, found: T, endpoints: set[str]) -> "SharedRead[T]":
        shared = cls(endpoints)
        shared.answer = asyncio.Future()
        shared.answer.set_result(found)
        return shared

    @property
    def has_failed(self) -> bool:
        return self.answer is None and (self._task is None or self._task.done())

    def outcome(self) -> asyncio.Future[T]:
        """A future that is the caller's to await or to cancel."""
        if self.answer:
            return self.answer
        self._callers = self._callers or []
        self._callers.append(caller := asyncio.get_running_loop().create_future())
        return caller

    async def _make(self, read: Callable[[], Awaitable[T]]) -> None:
        answered_by.set(self.endpoints)
        try:
            found = await read()
        except asyncio.CancelledError:
            for caller in self._end():
                caller.cancel()
            raise
        except Exception as error:
            for caller in self._end():
                caller.set_exception(error)
        else:
            self.answer = asyncio.get_running_loop().create_future()
            for caller in (self.answer, *self._end()):
                caller.set_result(found)

    def _end(self) -> list[asyncio.Future[T]]:
        """The callers that still wait. The task goes, since it keeps its first caller alive."""
        waiting = [caller for caller in self._callers or () if not caller.done()]
        self._task, self._callers = None, None
        return waiting


@contextmanager
def under_way(reads: Iterable[asyncio.Future[Any]]) -> Iterator[None]:
    """For reads that have begun and are awaited in turn, which is far cheaper than `gather`.

    After a failure, nobody waits for the rest.
    """
    try:
        yield
    finally:
        for read in reads:
            read.cancel()
