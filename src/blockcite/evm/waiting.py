"""Waiting for an endpoint's rate limit: who is told of it, and time limits that leave it out."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_SHORTEST_CHECK = 0.05


class Waiter(NamedTuple):
    """Whoever makes the current read."""

    tell: Callable[[str], None] | None = None
    has_choice: bool = False
    """Whether it can ask another endpoint, and would rather do that than wait long."""

    async def of(self, read: Awaitable[T]) -> T:
        """Make a read as this waiter."""
        token = current_waiter.set(self)
        try:
            return await read
        finally:
            with suppress(ValueError):  # a read that is abandoned is closed in another context
                current_waiter.reset(token)


current_waiter: ContextVar[Waiter] = ContextVar("current_waiter", default=Waiter())  # noqa: B039


def time_limit(seconds: float, waited: Callable[[], float]) -> AbstractAsyncContextManager[None]:
    """Like `asyncio.timeout`, but it ends later by as many seconds as `waited()` grows."""
    return _TimeLimit(seconds, waited)


class _TimeLimit:
    """A class, since a closure that sets its own timer is a cycle, and would keep a task alive."""

    def __init__(self, seconds: float, waited: Callable[[], float]) -> None:
        self._seconds, self._waited, self._timeout = seconds, waited, asyncio.timeout(None)

    async def __aenter__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._end = self._loop.time() + self._seconds - self._waited()
        await self._timeout.__aenter__()
        self._timer = self._loop.call_later(self._seconds, self._check)

    async def __aexit__(self, *exception: Any) -> None:
        self._timer.cancel()
        await self._timeout.__aexit__(*exception)

    def _check(self) -> None:
        if (left := self._end + self._waited() - self._loop.time()) > 0:
            self._timer = self._loop.call_later(max(left, _SHORTEST_CHECK), self._check)
        else:
            self._timeout.reschedule(self._loop.time())
