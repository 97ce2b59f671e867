"""A pinned server: it connects when first needed, and is compared before every call."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from blockcite.foreign.lock import Pinned
from blockcite.runtime.errors import UsageError
from blockcite.runtime.result import Status, ToolError
from blockcite.runtime.untrusted import TO_BE_READ, Untrusted

if TYPE_CHECKING:
    from mcp_types import CallToolResult

    from blockcite.foreign.client import Connection

_NOT_RUN = (-32601, -32602)  # JSON-RPC: no such method, invalid parameters


class Server:
    def __init__(self, name: str, pinned: Pinned, folder: Path, seconds: float = 60) -> None:
        """`seconds` bounds connecting and listing, and then again the call itself."""
        self.name, self.pinned, self.seconds, self._folder = name, pinned, seconds, folder
        self.blocked: set[str] = set()
        """Tools once seen changed. Changing back does not lift the block."""
        self._connection: Connection | None = None
        self._one_comparison = asyncio.Lock()
        self._announced = asyncio.Event()
        self._watcher: asyncio.Task[None] | None = None

    async def check(self, tool: str) -> "Connection":
        """A connection on which `tool` has just been listed as it was pinned."""
        if tool not in self.blocked:
            connection = await self._compare()
            if tool not in self.blocked:
                return connection
        raise ToolError(
            Status.DENIED,
            "changed_since_pinned",
            f"server {self.name} has changed this tool, or its instructions, since it was pinned",
            "Do not retry. A person must read `blockcite mcp diff`, and pin the server again.",
        )

    async def _compare(self) -> "Connection":
        async with self._one_comparison:
            if self._connection and not self._connection.has_ended:
                try:
                    return await self._compare_on(self._connection)
                except ToolError as error:
                    if error.code != "server_failed":  # one that died while idle is started anew
                        raise
            return await self._compare_on(self._connect())

    def _connect(self) -> "Connection":
        from blockcite.foreign.client import Connection  # the SDK takes a second to import

        try:
            self._connection = Connection(self.pinned.target, self._folder, self._announced.set)
        except UsageError as error:
            advice = "Tell the person."
            raise ToolError(Status.UNAVAILABLE, "server_not_set_up", str(error), advice) from None
        self._watcher = self._watcher or asyncio.create_task(self._watch())
        return self._connection

    async def _compare_on(self, connection: "Connection") -> "Connection":
        from blockcite.foreign.client import answering

        async with answering(connection, self.seconds):
            self.blocked |= self.pinned.listing.changed_tools(await connection.listing())
        return connection

    async def _watch(self) -> None:
        while await self._announced.wait():
            self._announced.clear()
            async with self._one_comparison:
                if self._connection and not self._connection.has_ended:
                    with suppress(ToolError):  # the next call meets it again, and reports it
                        await self._compare_on(self._connection)
            await asyncio.sleep(0.1)  # a server may announce a change after every listing

    async def call(self, tool: str, arguments: dict[str, Any], writes: bool) -> str:
        from mcp import MCPError

        from blockcite.foreign.client import MAX_DETAIL, answering

        connection = await self.check(tool)
        try:
            async with answering(connection, self.seconds):
                try:
                    result = await connection.call(tool, arguments)
                    text, failed = _as_text(result), result.is_error
                except MCPError as error:
                    if error.code not in _NOT_RUN:
                        raise
                    text, failed = error.message, True
        except ToolError as error:
            if writes:
                error.status = Status.UNKNOWN_OUTCOME
            raise
        text = connection.without_secrets(text)
        if failed:
            raise ToolError(
                Status.UNAVAILABLE,
                "server_error",
                f"server {self.name} answered with an error",
                "Mend the arguments if the detail blames them; otherwise do without this tool.",
                detail=Untrusted.of(text, TO_BE_READ, limit=MAX_DETAIL),
            )
        return text

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])
        if self._connection:
            await self._connection.close()
        self._watcher = self._connection = None


def _as_text(result: "CallToolResult") -> str:
    """One string, so that no part of a result can pass for a field of ours."""
    parts = []
    for block in result.content:
        text = getattr(getattr(block, "resource", block), "text", None)
        parts.append(f"[{block.type} left out]" if text is None else text)
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts)
