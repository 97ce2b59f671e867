"""Which writes were begun, and how they ended. It is written first, so a crash leaves a trace."""

import json
from dataclasses import dataclass
from typing import Any

from blockcite.language import Phrase
from blockcite.runtime.database import Database
from blockcite.runtime.errors import UsageError

SCHEMA = [
    """CREATE TABLE writes (
        id TEXT PRIMARY KEY, key TEXT NOT NULL, task TEXT NOT NULL, tool TEXT NOT NULL,
        arguments TEXT NOT NULL, state TEXT NOT NULL, data TEXT)""",
    "CREATE UNIQUE INDEX one_open_write ON writes (key) WHERE state = 'open'",
    "CREATE INDEX writes_of_task ON writes (task, key)",
]


@dataclass(frozen=True)
class OpenWrite:
    """Under way, or cut off: nobody knows whether it happened."""

    id: str
    tool: str
    arguments: dict[str, Any]


class WriteLog:
    def __init__(self, db: Database) -> None:
        self._db = db

    def begin(self, write: OpenWrite, key: str, task_id: str) -> None:
        row = (write.id, key, task_id, write.tool, json.dumps(write.arguments))
        names = "id, key, task, tool, arguments, state"
        self._db.execute(f"INSERT INTO writes ({names}) VALUES (?, ?, ?, ?, ?, 'open')", row)

    def end(self, write_id: str, happened: bool, data: Any = None) -> None:
        row = ("done" if happened else "failed", json.dumps(data), write_id)
        with self._db.transaction():
            self._db.execute("UPDATE writes SET state = ?, data = ? WHERE id = ?", row)

    def done(self, key: str, task_id: str) -> list[Any]:
        """The data of this task's finished writes with that key."""
        query = (
            "SELECT data FROM writes WHERE task = ? AND key = ? AND state = 'done' ORDER BY rowid"
        )
        return [json.loads(data) for (data,) in self._db.execute(query, (task_id, key))]

    def state_in(self, task_id: str, write_id: str) -> str | None:
        """None if that write is another task's."""
        query = "SELECT state FROM writes WHERE id = ? AND task = ?"
        row = self._db.execute(query, (write_id, task_id)).fetchone()
        return row[0] if row else None

    def unsettled(self, key: str | None = None) -> list[OpenWrite]:
        query = (
            "SELECT id, tool, arguments FROM writes WHERE state = 'open' AND key = coalesce(?, key)"
            " ORDER BY rowid"
        )
        return [OpenWrite(i, tool, json.loads(a)) for i, tool, a in self._db.execute(query, [key])]

    def get(self, write_id: str) -> OpenWrite:
        for write in self.unsettled():
            if write.id == write_id:
                return write
        raise UsageError(Phrase("no unsettled write has the id {id}", id=write_id[:40]))
