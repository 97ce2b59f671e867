"""Where a caller stands: its present task, with the pins, budget and writes that go with it."""

import json
import os
from collections.abc import Iterator, MutableSet
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from blockcite.evm.values import Block
from blockcite.runtime.database import Database
from blockcite.serve.mcp.packing import pack

IDLE_SECONDS = 120
PIN_SECONDS = 600

_COLUMNS = "task, ends, spent, has_read_strangers, pins"
_GO_ON = f"""
    UPDATE callers SET last_used = :now
    WHERE name = :name AND ends > :now AND (last_used > :idle_since OR :is_busy = 1)
    RETURNING {_COLUMNS}
"""
# What a stranger wrote stays in the client's context, whatever the block.
_BEGIN = f"""
    INSERT INTO callers (name, task, ends, last_used) VALUES (:name, :task, :ends, :now)
    ON CONFLICT (name) DO UPDATE
    SET task = :task, ends = :ends, last_used = :now, spent = 0, pins = '{{}}', marks = '{{}}'
    RETURNING {_COLUMNS}
"""
# A call that is still under way when its task ends costs the next one nothing.
_CHARGE = """
    UPDATE callers SET spent = spent + CASE WHEN task = :task THEN 1 ELSE 0 END
    WHERE name = :name AND (task != :task OR spent < :budget)
"""


@dataclass(frozen=True)
class Present:
    task_id: str
    ends: float
    spent: int
    has_read_strangers: bool
    pins: dict[int, Block]


class Standing:
    def __init__(self, db: Database, caller: str) -> None:
        self._db, self._caller = db, caller

    def resume(self, now: float, *, renews: bool, is_busy: bool) -> Present:
        """The present task, or a new one if that has ended."""
        values = {"name": self._caller, "now": now, "is_busy": is_busy}
        values |= {"idle_since": now - IDLE_SECONDS, "ends": now + PIN_SECONDS}

        def going_on() -> list[Any]:
            return [] if renews else list(self._db.execute(_GO_ON, values))

        if not (rows := going_on()):
            with self._db.transaction(self._caller):  # another replica may be beginning one too
                new = values | {"task": os.urandom(8).hex()}
                rows = going_on() or list(self._db.execute(_BEGIN, new))
        task_id, ends, spent, has_read_strangers, pins = rows[0]
        blocks = {int(chain_id): Block(*block) for chain_id, block in json.loads(pins).items()}
        return Present(task_id, ends, spent, bool(has_read_strangers), blocks)

    def note_use(self, now: float, has_read_strangers: bool) -> None:
        self._db.execute(
            "UPDATE callers SET last_used = ?, has_read_strangers = has_read_strangers | ?"
            " WHERE name = ?",
            (now, has_read_strangers, self._caller),
        )

    def end_by(self, task_id: str, ends: float) -> None:
        query = (
            "UPDATE callers SET ends = :ends WHERE name = :name AND task = :task AND ends > :ends"
        )
        self._db.execute(query, {"name": self._caller, "task": task_id, "ends": ends})

    def charge(self, task_id: str, budget: int) -> bool:
        values = {"name": self._caller, "task": task_id, "budget": budget}
        return bool(self._db.execute(_CHARGE, values).rowcount)

    def agree_on(self, task_id: str, chain_id: int, block: Block) -> Block:
        """That block, unless another replica has pinned one first."""
        with self.changing(task_id, "pins") as pins:
            fields = [block.number, block.hash, block.timestamp, dict(block.header)]
            return Block(*pins.setdefault(str(chain_id), fields))

    def column(self, task_id: str, name: str) -> dict[str, Any]:
        """Empty once the task has ended."""
        query = f"SELECT {name} FROM callers WHERE name = ? AND task = ?"
        row = self._db.execute(query, (self._caller, task_id)).fetchone()
        return dict(json.loads(row[0])) if row else {}

    @contextmanager
    def changing(self, task_id: str, name: str) -> Iterator[dict[str, Any]]:
        with self._db.transaction(self._caller):
            yield (value := self.column(task_id, name))
            query = f"UPDATE callers SET {name} = ? WHERE name = ? AND task = ?"
            self._db.execute(query, (pack(value), self._caller, task_id))


class Marked(MutableSet[str]):
    """The keys of a task's writes that have one mark, such as `refused`."""

    def __init__(self, standing: Standing, task_id: str, mark: str) -> None:
        self._standing, self._task_id, self._mark = standing, task_id, mark

    def _keys(self) -> list[str]:
        marks = self._standing.column(self._task_id, "marks")
        return [key for key, mark in marks.items() if mark == self._mark]

    def __contains__(self, key: object) -> bool:
        return key in self._keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys())

    def __len__(self) -> int:
        return len(self._keys())

    def add(self, key: str) -> None:
        with self._standing.changing(self._task_id, "marks") as marks:
            marks[key] = self._mark

    def discard(self, key: str) -> None:
        if key in self:
            with self._standing.changing(self._task_id, "marks") as marks:
                marks.pop(key, None)
