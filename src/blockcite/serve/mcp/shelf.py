"""A caller's results that did not fit, kept until it asks for the rest."""

import re
import secrets
from hashlib import sha256
from typing import Any

from blockcite.runtime import Result, Status, ToolError
from blockcite.runtime.result import Code
from blockcite.serve.mcp.parts import Part, Parts
from blockcite.verify.online.recorded import call_key

MAX_CHARACTERS = 8_000_000
"""Of JSON, in all of one caller's kept results. Each is about 30,000 or more."""
MAX_UNREAD = 10_000


class Shelf:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[Parts, bytes]] = {}
        """By key, with the call's mark. The one that was read longest ago is first."""
        self._unread: dict[bytes, str] = {}
        """By a call's mark, the cursor of its next part. It outlasts the result."""

    def first_part(self, result: Result, view: dict[str, Any]) -> Part:
        """All of a result if that fits. `view` is its whole structured content."""
        parts = Parts(result, view, key=f"{secrets.randbelow(10**9):09}")
        if whole := parts.whole():
            return whole
        if parts.characters > MAX_CHARACTERS:
            message = f"the result is larger than {MAX_CHARACTERS} characters"
            raise ToolError(Status.UNAVAILABLE, Code.RESULT_TOO_LARGE, message, "Ask for less.")
        self._kept[parts.key] = parts, _mark(result)
        while sum(each.characters for each, _ in self._kept.values()) > MAX_CHARACTERS:
            del self._kept[next(iter(self._kept))]
        return self._give(parts.key, 1)

    def part_at(self, cursor: str) -> Part:
        found = re.fullmatch(r"([0-9]+)-([0-9]{1,9})", cursor)
        if found and found[1] in self._kept and self._kept[found[1]][0].cursor(int(found[2])):
            return self._give(found[1], int(found[2]))
        raise ToolError(
            Status.NOT_FOUND,
            "unknown_cursor",
            "no result that is still kept has that cursor",
            "Copy cut.next_cursor exactly, or make the first call again. A next_cursor in data "
            "is for the tool that gave it.",
        )

    def unread(self, result: Result) -> str | None:
        """The cursor to go on from, if the caller has not been shown all of this call's result."""
        return self._unread.get(_mark(result)) if self._unread else None

    def _give(self, key: str, number: int) -> Part:
        parts, mark = self._kept[key] = self._kept.pop(key)
        is_new = parts.cursor(number + 1) is None
        part = parts.numbered(number)
        if is_new:
            self._unread.pop(mark, None)
            if not parts.is_told_before(number + 1):
                self._unread[mark] = f"{key}-{number + 1}"
        if len(self._unread) > MAX_UNREAD:
            del self._unread[next(iter(self._unread))]
        return part


def _mark(result: Result) -> bytes:
    """It tells a call at one block from every other."""
    block = (result.provenance or {}).get("block_hash")
    return sha256(call_key(result.tool, [result.arguments, block]).encode()).digest()
