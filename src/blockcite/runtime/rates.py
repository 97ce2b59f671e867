"""Rate limits that hold across processes."""

import time
from dataclasses import dataclass
from pathlib import Path

from blockcite.runtime.database import open_database

_MIGRATIONS = ["CREATE TABLE buckets (key TEXT PRIMARY KEY, full_at REAL NOT NULL) WITHOUT ROWID"]
# A token bucket, kept as the time at which it is full again: one statement checks and spends.
_SPEND = """
    INSERT INTO buckets VALUES (:key, :now + :cost)
    ON CONFLICT DO UPDATE SET full_at = max(full_at, :now) + :cost
    WHERE max(full_at, :now) + :cost <= :now + :seconds + 0.001
"""


@dataclass(frozen=True, slots=True)
class Rate:
    """A burst of `calls`, refilled evenly over `seconds`."""

    calls: int
    seconds: float

    def __post_init__(self) -> None:
        if self.calls < 1 or self.seconds <= 0:
            raise ValueError("a rate needs at least one call and a positive period")


class RateLimiter:
    def __init__(self, path: Path) -> None:
        self._db = open_database(path, _MIGRATIONS)
        self._db.execute("PRAGMA synchronous = OFF")  # a power cut outlasts any bucket

    def spend(self, key: str, rate: Rate) -> float:
        """Spend one call and return 0, or return the seconds until one is free."""
        now, cost = time.time(), rate.seconds / rate.calls
        values = {"key": key, "now": now, "cost": cost, "seconds": rate.seconds}
        if self._db.execute(_SPEND, values).rowcount:
            return 0
        (full_at,) = self._db.execute("SELECT full_at FROM buckets WHERE key = ?", [key]).fetchone()
        return max(round(float(full_at + cost - rate.seconds - now), 2), 0.01)

    def close(self) -> None:
        self._db.close()
