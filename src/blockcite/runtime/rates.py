"""Rate limits that hold across processes."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import ClassVar
from weakref import WeakValueDictionary

from blockcite.runtime.database import Place, open_database

MIGRATIONS = ["CREATE TABLE buckets (key TEXT PRIMARY KEY, full_at REAL NOT NULL) WITHOUT ROWID"]
_RUN_SECONDS = 0.1
# A token bucket, kept as the time at which it is full again: one statement checks and spends.
_SPEND = """
    INSERT INTO buckets VALUES (:key, :now + :cost)
    ON CONFLICT (key) DO UPDATE
    SET full_at = CASE WHEN buckets.full_at > :now THEN buckets.full_at ELSE :now END + :cost
    WHERE buckets.full_at + :cost <= :now + :seconds + 0.001
"""


@dataclass(frozen=True, slots=True)
class Rate:
    """A burst of `calls`, refilled evenly over `seconds`."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}  # as a table in the settings

    calls: int
    seconds: float

    def __post_init__(self) -> None:
        if self.calls < 1 or not 0 < self.seconds < inf:
            raise ValueError("a rate needs at least one call and a positive period")


@dataclass(slots=True)
class _Run:
    ends: float
    paid: int = 0
    made: int = 0


class RateLimiter:
    def __init__(self, place: Place) -> None:
        self._db = open_database(place, MIGRATIONS, "OFF")  # a power cut outlasts any bucket
        self._runs: dict[str, _Run] = {}
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def wait_to_spend(self, key: str, rate: Rate, on_wait: Callable[[], None]) -> None:
        """Calls take turns, so that only one asks the database. The first to wait says so."""
        if key not in self._queues:
            if not self.spend(key, rate):
                return
            on_wait()
        async with self._queues.setdefault(key, asyncio.Lock()):
            while wait := self.spend(key, rate):  # noqa: ASYNC110
                await asyncio.sleep(wait)

    def spend(self, key: str, rate: Rate) -> float:
        """Spend one call and return 0, or return the seconds until one is free."""
        now = time.time()
        run = self._runs.get(key)
        if run is None or now > run.ends:
            run = self._runs[key] = _Run(now + _RUN_SECONDS)
        if run.made == run.paid:
            # A run of calls pays ahead, to spare the database. What it leaves unused is lost,
            # so the limit can be stricter than stated, and never looser.
            ahead = min(run.paid, rate.calls // 100)
            paid = next((n for n in (ahead, 1) if n and self._pay(key, rate, n, now)), 0)
            if not paid:
                return self._wait(key, rate, now)
            run.paid += paid
        run.made += 1
        return 0

    def _pay(self, key: str, rate: Rate, calls: int, now: float) -> bool:
        cost = calls * rate.seconds / rate.calls
        values = {"key": key, "now": now, "cost": cost, "seconds": rate.seconds}
        return bool(self._db.execute(_SPEND, values).rowcount)

    def _wait(self, key: str, rate: Rate, now: float) -> float:
        (full_at,) = self._db.execute("SELECT full_at FROM buckets WHERE key = ?", [key]).fetchone()
        return max(round(float(full_at + rate.seconds / rate.calls - rate.seconds - now), 2), 0.01)

    def close(self) -> None:
        self._db.close()
