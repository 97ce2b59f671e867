"""One connection to a server, through the official SDK, and the bounded reading of its list."""

import asyncio
import json
import logging
import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CallToolResult, ToolListChangedNotification
from pydantic import ValidationError

from blockcite.foreign.listing import MAX_LISTING_BYTES, MAX_TOOLS, Listing
from blockcite.foreign.target import Target
from blockcite.runtime.redact import HIDDEN
from blockcite.runtime.result import Status, ToolError
from blockcite.runtime.tool import describe_errors
from blockcite.runtime.untrusted import Untrusted

MAX_PAGES = 100
MAX_DETAIL = 2000

# With no handler, Python would print the SDK's warnings, which quote the server, to the terminal.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connection:
    """The SDK must be entered and left in one task, so a task of its own holds it open."""

    def __init__(self, target: Target, folder: Path, on_change: Callable[[], None]) -> None:
        self._target, self._folder, self._on_change = target, folder, on_change
        self._words, self._values = target.expanded(), target.values()
        self._stderr, self._cause = b"", ""
        self._client: Client
        self._opened = asyncio.Event()
        self._holder = asyncio.create_task(self._hold())

    @property
    def has_ended(self) -> bool:
        return self._holder.done()

    async def _hold(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                self._client = await stack.enter_async_context(
                    Client(
                        await self._transport(stack),
                        cache=None,
                        message_handler=self._on_message,
                        validate_tool_results=False,  # results are passed on as text
                    )
                )
                self._opened.set()
                await self._listen()
                await asyncio.Future()
        except Exception as error:
            self._cause = _innermost(error)
        finally:
            self._opened.set()

    async def _transport(self, stack: AsyncExitStack) -> Any:
        first, *rest = self._words
        if self._target.url:
            headers = {header: self._values[name] for header, name in self._target.headers.items()}
            http = httpx2.AsyncClient(headers=headers, timeout=None)  # each caller has a deadline
            return streamable_http_client(first, http_client=await stack.enter_async_context(http))
        env = {name: self._values[name] for name in self._target.env}
        child = StdioServerParameters(command=first, args=rest, env=env, cwd=self._folder)
        return stdio_client(child, stack.enter_context(self._stderr_pipe()))

    def _stderr_pipe(self) -> TextIO:
        """A child's stderr never reaches the terminal. Its end is kept, to explain a failure."""
        source, sink = os.pipe()

        def drain() -> None:
            while chunk := os.read(source, 65_536):
                self._stderr = (self._stderr + chunk)[-MAX_DETAIL // 2 :]
            os.close(source)

        threading.Thread(target=drain, daemon=True).start()
        return os.fdopen(sink, "w")

    async def _on_message(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._on_change()

    async def _listen(self) -> None:
        """A stateless server announces changes only to those who subscribe."""
        tools = self._client.server_capabilities.tools
        if self._client.session.discover_result and tools and tools.list_changed:
            with suppress(MCPError):  # every call compares anyway
                async with self._client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._on_change()

    async def listing(self) -> Listing:
        await self._opened.wait()
        if self.has_ended:
            raise ConnectionError(self._cause)
        client = self._client
        instructions = client.instructions
        if client.session.discover_result:  # a stateless server can be asked again
            found = await client.session.send_discover(client.protocol_version)
            instructions = found.get("instructions")
        try:
            return Listing(instructions=instructions, tools=await self._tools())
        except ValidationError as error:
            raise _bad_list(
                "it is malformed or too large", self.said(describe_errors(error))
            ) from None

    async def _tools(self) -> dict[str, dict[str, Any]]:
        tools: dict[str, dict[str, Any]] = {}
        cursors: list[str | None] = [None]
        size = 0
        while len(cursors) <= MAX_PAGES:
            page = await self._client.list_tools(cursor=cursors[-1])
            for tool in page.tools:
                if tool.name in tools:
                    raise _bad_list("it repeats a tool's name", self.said(tool.name))
                fields = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
                tools[fields.pop("name")] = fields
                size += len(json.dumps(fields))
                if len(tools) > MAX_TOOLS or size > MAX_LISTING_BYTES:
                    raise _bad_list(f"it is over {MAX_TOOLS} tools or {MAX_LISTING_BYTES} bytes")
            if page.next_cursor is None:  # an empty cursor is a cursor
                return tools
            if page.next_cursor in cursors:
                raise _bad_list("it repeats a cursor")
            cursors.append(page.next_cursor)
        raise _bad_list(f"it has more than {MAX_PAGES} pages")

    async def call(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        # The session's method, unlike the client's, never sends a call a second time.
        return await self._client.session.call_tool(name, arguments)

    def without_secrets(self, text: str) -> str:
        for value in sorted(self._target.secrets().values(), key=len, reverse=True):
            text = text.replace(value, HIDDEN)
        return text

    def said(self, text: str) -> Untrusted | None:
        return Untrusted.of(self.without_secrets(text), limit=MAX_DETAIL) if text else None

    def last_words(self, error: BaseException) -> Untrusted | None:
        stderr = self._stderr.decode(errors="replace")
        return self.said(f"{self._cause or _innermost(error)} {stderr}".strip())

    async def close(self) -> None:
        if not self._holder.cancelling():  # a second cancellation would cut short the child's end
            self._holder.cancel()
        await asyncio.wait([self._holder])


@asynccontextmanager
async def answering(connection: Connection, seconds: float) -> AsyncIterator[None]:
    """Whatever goes wrong inside, or takes too long, ends the connection and is `unavailable`."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except ToolError:
        raise
    except Exception as error:
        await connection.close()
        late = isinstance(error, TimeoutError)
        raise ToolError(
            Status.UNAVAILABLE,
            "timeout" if late else "server_failed",
            f"the server did not answer in {seconds:g} s" if late else "the server failed",
            "Try again; if it goes on, check the server's command or URL.",
            detail=connection.last_words(error),
        ) from None


async def list_server(target: Target, folder: Path = Path(), seconds: float = 60) -> Listing:
    """Connect, read all that the server lists, and leave. A command is run in `folder`."""
    connection = Connection(target, folder, lambda: None)
    try:
        async with answering(connection, seconds):
            return await connection.listing()
    finally:
        await connection.close()


def _bad_list(why: str, detail: Untrusted | None = None) -> ToolError:
    message = f"the server's list of tools cannot be used: {why}"
    return ToolError(Status.UNAVAILABLE, "bad_list", message, "Tell its maker.", detail=detail)


def _innermost(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error)
