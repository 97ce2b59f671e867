"""Taking turns at the embedded engine's folder, which only one process can have open."""

import atexit
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from blockcite.engines.sql.locks import take

if TYPE_CHECKING:
    from clickhouse_connect.driver import Client

_LOOK_SECONDS = 0.25
_RETRY_SECONDS = 0.02
_WAIT_SECONDS = 60.0


class _Engine:
    """A process has one. It stays open until another process, or another folder, is waiting."""

    def __init__(self) -> None:
        self._in_use = threading.Lock()
        self._held = ExitStack()
        self._open: tuple[Path, Client] | None = None
        atexit.register(self.close)

    @contextmanager
    def client(self, folder: Path, connect: Callable[[], "Client"]) -> Iterator["Client"]:
        with self._in_use:
            if not self._open or self._open[0] != folder:
                self._close()
                self._open = folder, self._start(folder, connect)
            yield self._open[1]

    def close(self) -> None:
        with self._in_use:
            self._close()

    def _close(self) -> None:
        self._open = None
        self._held.close()

    def _start(self, folder: Path, connect: Callable[[], "Client"]) -> "Client":
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            with _locked(folder / "blockcite.queue"):  # which tells the holder that we wait
                held.enter_context(_locked(folder / "blockcite.lock"))
            client, is_closed = held.enter_context(closing(connect())), threading.Event()
            held.callback(is_closed.set)
            self._held = held.pop_all()
        threading.Thread(target=self._give_way, args=(folder, is_closed), daemon=True).start()
        return client

    def _give_way(self, folder: Path, is_closed: threading.Event) -> None:
        while not is_closed.wait(_LOOK_SECONDS):
            with suppress(sqlite3.Error), closing(_lock(folder / "blockcite.queue")) as queue:
                if take(queue):
                    continue
            with self._in_use:
                if not is_closed.is_set():
                    self._close()


def _lock(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=0, check_same_thread=False)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with closing(_lock(path)) as lock:
        end = time.monotonic() + _WAIT_SECONDS
        while not take(lock):
            if time.monotonic() > end:
                raise TimeoutError
            time.sleep(_RETRY_SECONDS)
        yield


ENGINE = _Engine()
