"""Requests for a person's approval. Each is bound to its arguments, used once, and expires."""

import getpass
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from blockcite.language import Phrase
from blockcite.runtime.database import Database
from blockcite.runtime.errors import UsageError
from blockcite.runtime.terminal import confirm
from blockcite.runtime.untrusted import escape, to_safe_json

SCHEMA = """CREATE TABLE approvals (
    id TEXT PRIMARY KEY, binding TEXT NOT NULL, tool TEXT NOT NULL, effect TEXT NOT NULL,
    arguments TEXT NOT NULL, agent TEXT NOT NULL, role TEXT NOT NULL, after_untrusted INT NOT NULL,
    expires REAL NOT NULL, state TEXT NOT NULL, decided_by TEXT, reason TEXT)"""
MAX_PENDING = 200
"""For one agent, so that a looping model cannot bury a real request."""


@dataclass(frozen=True)
class Request:
    id: str
    tool: str
    effect: str
    arguments: dict[str, Any]
    agent: str
    role: str
    after_untrusted: bool
    """Whether a stranger's text had entered the task, and so may be what is asking."""
    expires: float
    state: str = "pending"

    def __str__(self) -> str:
        """For the person: every argument in full, with nothing in it that a screen would obey."""
        lines = [f"{self.agent} (role {self.role}) asks to run {self.tool} ({self.effect}) with:"]
        lines += [f"  {name} = {to_safe_json(value)}" for name, value in self.arguments.items()]
        if self.after_untrusted:
            lines.append("Text written by strangers has entered this task, and may be behind this.")
        return "\n".join(map(escape, lines))


@dataclass(frozen=True)
class Decision:
    approved: bool
    by: str
    reason: str = ""


Approver = Callable[[Request], Awaitable[Decision | None]]
"""None means that nobody could be asked, and the request is kept."""


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container whose user has no name
        return "unknown"


async def ask_in_terminal(request: Request) -> Decision | None:
    answer = await confirm(f"\n{request}\nApprove? [y/N, then a reason if you like] ")
    return answer and Decision(answer[0], current_user(), answer[1] or "at the prompt")


class Approvals:
    def __init__(self, db: Database) -> None:
        self._db = db

    def open(self, binding: str, draft: Request) -> Request | None:
        """The live request with this binding, or else `draft`. None if too many are waiting."""
        with self._db.transaction():
            if found := self._select("binding = ? AND state IN ('pending', 'approved')", binding):
                return found[0]
            if len(self._select("state = 'pending' AND agent = ?", draft.agent)) >= MAX_PENDING:
                return None
            row = vars(draft) | {"arguments": json.dumps(draft.arguments), "binding": binding}
            names = ", ".join(row)
            self._db.execute(f"INSERT INTO approvals ({names}) VALUES (:{', :'.join(row)})", row)
        return draft

    def pending(self) -> list[Request]:
        return self._select("state = 'pending'")

    def unused(self, and_id: str = "") -> list[Request]:
        """Those that are pending or approved, and in its place among them the one with that id."""
        return self._select("(state IN ('pending', 'approved') OR id = ?)", and_id)

    def decision_on(self, request_id: str) -> Decision | None:
        query = (
            "SELECT state, decided_by, reason FROM approvals WHERE id = ? AND state != 'pending'"
        )
        row = self._db.execute(query, (request_id,)).fetchone()
        return row and Decision(row[0] != "denied", row[1], row[2])

    def get(self, request_id: str) -> Request:
        """A request that can still be decided, or an approval that can still be withdrawn."""
        for request in self._select("id = ? AND state IN ('pending', 'approved')", request_id):
            return request
        why = Phrase(
            "no open request has the id {id}: decided, used or expired", id=request_id[:40]
        )
        raise UsageError(why)

    def decide(self, request_id: str, decision: Decision) -> bool:
        """False if it was used or denied first."""
        state = "approved" if decision.approved else "denied"
        with self._db.transaction():
            changed = self._db.execute(
                "UPDATE approvals SET state = ?, decided_by = ?, reason = ?"
                " WHERE id = ? AND state IN ('pending', 'approved')",
                (state, decision.by, decision.reason, request_id),
            )
        return bool(changed.rowcount)

    def use(self, request_id: str) -> bool:
        """Spend an approval. Of several processes, one succeeds."""
        usable = "id = ? AND state = 'approved' AND expires > ?"
        spend = f"UPDATE approvals SET state = 'used' WHERE {usable}"
        return bool(self._db.execute(spend, (request_id, time.time())).rowcount)

    def _select(self, where: str, *values: object) -> list[Request]:
        rows = self._db.execute(
            "SELECT id, tool, effect, arguments, agent, role, after_untrusted, expires, state"
            f" FROM approvals WHERE {where} AND expires > ? ORDER BY rowid",
            (*values, time.time()),
        )
        return [
            Request(id_, tool, effect, json.loads(arguments), agent, role, bool(after), ends, state)
            for id_, tool, effect, arguments, agent, role, after, ends, state in rows
        ]
