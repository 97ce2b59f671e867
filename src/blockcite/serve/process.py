"""What a server needs of its process, which a short command does not."""

import gc
import signal
from collections.abc import Iterator
from contextlib import contextmanager


def collect_often() -> None:
    """A command seldom does, as it soon ends. In a server, what ended pins read would pile up."""
    gc.set_threshold(2000, 5, 5)


@contextmanager
def orderly_stop() -> Iterator[None]:
    """uvicorn raises SIGTERM again once it has stopped, and spans and records may still be owed."""
    before = signal.signal(signal.SIGTERM, lambda number, frame: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
