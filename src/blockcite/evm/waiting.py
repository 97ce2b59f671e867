"""Waiting for an endpoint's rate limit: who is told of it, and time limits that leave it out."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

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


@asynccontextmanager
async def time_limit(seconds: float, waited: Callable[[], float]) -> AsyncIterator[None]:
    """Like `asyncio.timeout`, but it ends later by as many seconds as `waited()` grows."""
    loop = asyncio.get_running_loop()
    end = loop.time() + seconds - waited()
    timer: asyncio.TimerHandle

    def check() -> None:
        nonlocal timer
        if (left := end + waited() - loop.time()) > 0:
            timer = loop.call_later(max(left, _SHORTEST_CHECK), check)
        else:
            timeout.reschedule(loop.time())

    async with asyncio.timeout(None) as timeout:
        timer = loop.call_later(seconds, check)
        try:
            yield
        finally:
            timer.cancel()
