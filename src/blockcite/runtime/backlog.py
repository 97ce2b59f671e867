"""What could not be recorded while the database was away, kept until it is back."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from blockcite.runtime.database import DATABASE_ERRORS

MAX_OWED = 10_000
_RETRY_SECONDS = 1
_LOST = (
    "Entries lost while the audit log could not be written: %d. "
    "`blockcite approvals list` shows any write that was left unsettled."
)

_log = logging.getLogger(__name__)


class Backlog:
    def __init__(self) -> None:
        self._owed: deque[Callable[[], None]] = deque()
        self._dropped = 0
        self._timer: asyncio.TimerHandle | None = None

    def add(self, step: Callable[[], None]) -> None:
        """`step` must be safe to repeat: a lost connection does not say whether it committed."""
        if len(self._owed) < MAX_OWED:
            self._owed.append(step)
        else:
            self._dropped += 1
        with suppress(RuntimeError):  # a log that is being closed may have no event loop
            self._retry_later()

    def catch_up(self) -> None:
        while self._owed:
            try:
                self._owed[0]()
            except DATABASE_ERRORS:
                return
            self._owed.popleft()
        self._report_losses()

    def _report_losses(self) -> None:
        if self._dropped:
            _log.warning(_LOST, self._dropped)
            self._dropped = 0

    def _retry_later(self) -> None:
        if self._owed and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._retry)

    def _retry(self) -> None:
        self._timer = None
        self.catch_up()
        self._retry_later()

    def close(self) -> None:
        self.catch_up()
        self._dropped += len(self._owed)
        self._owed.clear()
        self._report_losses()
