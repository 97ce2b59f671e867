"""A caller's results that did not fit, kept until it asks for the rest."""

import json
import re
import secrets
from functools import partial
from hashlib import sha256
from typing import Any

from blockcite.runtime import Result, Status, ToolError
from blockcite.runtime.backlog import Backlog
from blockcite.runtime.database import Database, StateError
from blockcite.runtime.result import Code
from blockcite.serve.mcp.packing import pack
from blockcite.serve.mcp.parts import Part, Parts, Whole
from blockcite.verify.online.recorded import call_key

MAX_CHARACTERS = 8_000_000
"""Of JSON, in all of one caller's kept results. Each is about 30,000 or more."""
MAX_UNREAD = 10_000

_MAKE_ROOM = """
    DELETE FROM shelf WHERE caller = :caller AND key IN (
        SELECT key FROM (
            SELECT key, sum(characters) OVER (ORDER BY turn DESC) AS taken
            FROM shelf WHERE caller = :caller
        ) AS newest WHERE taken > :most)
"""
_KEEP_NEWEST_UNREAD = """
    DELETE FROM unread WHERE caller = :caller AND turn <= (
        SELECT turn FROM unread WHERE caller = :caller ORDER BY turn DESC LIMIT 1 OFFSET :most)
"""


class Shelf:
    """The result that was read longest ago is the first to go."""

    def __init__(self, db: Database, caller: str) -> None:
        self._db, self._caller = db, caller
        self._open: Parts | None = None
        """The one that was last read here. Putting a result's slices in order takes long."""

    def first_part(self, result: Result, view: dict[str, Any], later: Backlog | None) -> Part:
        """All of a result if that fits. `view` is its whole structured content.

        With `later` it is given even if it cannot be kept now, as a write's result must be.
        """
        parts = Parts(whole := Whole.of(result, view), key=f"{secrets.randbelow(10**9):09}")
        if all_of_it := parts.whole():
            return all_of_it
        if parts.characters > MAX_CHARACTERS:
            message = f"the result is larger than {MAX_CHARACTERS} characters"
            raise ToolError(Status.UNAVAILABLE, Code.RESULT_TOO_LARGE, message, "Ask for less.")
        part = parts.numbered(1)
        keep = partial(self._keep, parts, mark_of(result), pack(vars(whole)))
        try:
            keep()
        except StateError:
            if later is None:
                raise
            later.add(keep)
        return part

    def _keep(self, parts: Parts, mark: str, body: str) -> None:
        with self._db.transaction(self._caller):
            self._db.execute(
                "INSERT INTO shelf VALUES (?, ?, ?, 0, ?, '', ?) ON CONFLICT DO NOTHING",
                (self._caller, parts.key, mark, parts.characters, body),
            )
            self._note_given(parts, mark, 1)
            self._db.execute(_MAKE_ROOM, {"caller": self._caller, "most": MAX_CHARACTERS})

    def part_at(self, cursor: str) -> Part:
        found = re.fullmatch(r"([0-9]+)-([0-9]{1,9})", cursor)
        key, number = (found[1], int(found[2])) if found else ("", 0)
        mark, starts = self._row("mark, starts", key)
        if not 0 < number <= len(starts := json.loads(starts)):
            raise _unknown_cursor()
        parts = self._open
        if parts is None or parts.key != key:
            parts = Parts(Whole(**json.loads(*self._row("body", key))), key)
        parts.starts = starts
        part = parts.numbered(number)
        with self._db.transaction(self._caller):
            self._note_given(parts, mark, number)
        return part

    def unread(self) -> dict[str, str]:
        """By a call's mark, the cursor to go on from, if not all of its result has been shown."""
        query = "SELECT mark, next_cursor FROM unread WHERE caller = ?"
        return dict(self._db.execute(query, [self._caller]))

    def _row(self, columns: str, key: str) -> Any:
        query = f"SELECT {columns} FROM shelf WHERE caller = ? AND key = ?"
        if row := self._db.execute(query, (self._caller, key)).fetchone():
            return row
        raise _unknown_cursor()

    def _note_given(self, parts: Parts, mark: str, number: int) -> None:
        self._open, db = parts, self._db
        known = json.loads(self._row("starts", parts.key)[0] or "[]")
        query = "SELECT max(turn) + 1 FROM shelf WHERE caller = ?"
        (turn,) = db.execute(query, [self._caller]).fetchone()
        db.execute(
            "UPDATE shelf SET turn = ?, starts = ? WHERE caller = ? AND key = ?",
            (turn, pack(max(known, parts.starts, key=len)), self._caller, parts.key),
        )
        if number < len(known):  # it was given before
            return
        db.execute("DELETE FROM unread WHERE caller = ? AND mark = ?", (self._caller, mark))
        if not parts.is_told_before(number + 1):
            row = (self._caller, mark, turn, f"{parts.key}-{number + 1}")
            db.execute("INSERT INTO unread VALUES (?, ?, ?, ?)", row)
            db.execute(_KEEP_NEWEST_UNREAD, {"caller": self._caller, "most": MAX_UNREAD})


def _unknown_cursor() -> ToolError:
    return ToolError(
        Status.NOT_FOUND,
        "unknown_cursor",
        "no result that is still kept has that cursor",
        "Copy cut.next_cursor exactly, or make the first call again. A next_cursor in data "
        "is for the tool that gave it.",
    )


def mark_of(result: Result) -> str:
    """It tells a call at one block from every other."""
    block = (result.provenance or {}).get("block_hash")
    return sha256(call_key(result.tool, [result.arguments, block]).encode()).hexdigest()[:32]
