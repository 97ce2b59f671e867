"""An event loop on a thread of its own, so that a call can block where a loop is running."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from blockcite.runtime.errors import UsageError

T = TypeVar("T")
P = ParamSpec("P")


class Background:
    def __init__(self) -> None:
        self._stopped: Future[None] = Future()
        started: Future[asyncio.AbstractEventLoop] = Future()

        async def serve() -> None:
            started.set_result(asyncio.get_running_loop())
            await asyncio.wrap_future(self._stopped)

        self._thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
        self._thread.start()
        self._loop = started.result()

    @property
    def is_stopped(self) -> bool:
        return self._stopped.done()

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if self.is_stopped:
            work.close()
            raise UsageError("this connection is closed; make another with blockcite.connect()")
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        if threading.current_thread() is self._thread:
            work.close()
            raise RuntimeError("this would wait for itself; await the method's `_async` twin")
        running = self.start(work)
        try:
            return running.result()
        finally:
            running.cancel()  # after Ctrl-C

    def stop(self) -> None:
        """Whatever is still running is cancelled."""
        self._stopped.set_result(None)
        self._thread.join()


class HasBackground(Protocol):
    _background: Background


Owner = TypeVar("Owner", bound=HasBackground)


def twins(
    method: Callable[Concatenate[Owner, P], Coroutine[Any, Any, T]],
) -> tuple[Callable[Concatenate[Owner, P], T], Callable[Concatenate[Owner, P], Awaitable[T]]]:
    """A method that blocks and one to await, which both run `method` in the background."""

    @wraps(method)
    def blocking(self: Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._background.wait(method(self, *args, **kwargs))

    @wraps(method)
    async def awaited(self: Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self._background.start(method(self, *args, **kwargs)))

    return blocking, awaited
