"""Asking the person at the terminal for a yes or a no."""

import asyncio
import os
import sys
import time
from contextlib import suppress
from threading import Lock

_POLL_SECONDS = 0.05
_terminal = Lock()


async def confirm(question: str) -> tuple[bool, str] | None:
    """Whether the person said yes, and what else they typed. None without a terminal."""
    if not _is_attended():
        return None
    # One question at a time, or a yes could go to the wrong one. Tasks may be in any thread.
    while not _terminal.acquire(blocking=False):  # noqa: ASYNC110
        await asyncio.sleep(_POLL_SECONDS)
    try:
        _drop_typed_ahead()
        print(question, end="", file=sys.stderr, flush=True)
        # Polled: a thread that reads would outlive an expired request, and take the next line.
        while not _has_typed():  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        return _answer()
    finally:
        _terminal.release()


def confirm_now(question: str) -> bool | None:
    """As `confirm`, for before any work has begun. It blocks."""
    if not _is_attended() or _is_in_background():
        return None
    print(question, end="", file=sys.stderr, flush=True)
    # Polled, as an event loop's own handler of Ctrl-C would not end a read.
    while not _has_typed():
        if _is_cancelled():
            raise KeyboardInterrupt
        time.sleep(_POLL_SECONDS)
    return _answer()[0]


def _is_cancelled() -> bool:
    with suppress(RuntimeError):  # no loop is running
        return bool((task := asyncio.current_task()) and task.cancelling())
    return False


def _is_attended() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def _answer() -> tuple[bool, str]:
    line = sys.stdin.buffer.readline().decode(errors="replace")
    answer, _, reason = line.strip().partition(" ")
    return answer.lower().rstrip(",") in ("y", "yes"), reason


if sys.platform == "win32":
    import msvcrt

    _has_typed = msvcrt.kbhit

    def _is_in_background() -> bool:
        return False

    def _drop_typed_ahead() -> None:
        while msvcrt.kbhit():
            msvcrt.getwch()

else:
    import select
    import termios

    def _has_typed() -> bool:
        return bool(select.select([sys.stdin], [], [], 0)[0])

    def _is_in_background() -> bool:
        """As after `&`, where nobody sees a question, and reading would stop the process."""
        with suppress(OSError):
            return os.tcgetpgrp(sys.stdin.fileno()) != os.getpgrp()
        return False

    def _drop_typed_ahead() -> None:
        """What was typed before the question was shown is no answer to it."""
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
