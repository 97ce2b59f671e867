"""A pinned server's tools as `Tool`s, made from the lock alone."""

import json
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import pydantic_core

from blockcite.foreign.listing import public_name
from blockcite.foreign.lock import Pinned, check_names
from blockcite.foreign.server import Server
from blockcite.runtime.errors import UsageError
from blockcite.runtime.result import Status, ToolError
from blockcite.runtime.tool import MAX_ARGUMENT_BYTES, Tool
from blockcite.runtime.untrusted import TO_BE_READ, Untrusted, escape

GROUP = "third-party"


@dataclass(frozen=True)
class ForeignTool(Tool):
    locked: Mapping[str, Any] = field(default_factory=dict)
    """The tool's fields in the lock file."""

    @cached_property
    def schema(self) -> dict[str, Any]:
        # Model providers want both keys, and an object for each property.
        schema: dict[str, Any] = self.locked["inputSchema"]
        return schema | {"type": "object", "properties": _properties(schema)}

    def validate(self, arguments: object) -> dict[str, Any]:
        from blockcite.foreign.schemas import UnusableSchema, faults

        try:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            if len(text) > MAX_ARGUMENT_BYTES:
                raise self._refusal(f"the arguments are longer than {MAX_ARGUMENT_BYTES} bytes")
            valid = pydantic_core.from_json(text, allow_inf_nan=False)
            json.dumps(valid, allow_nan=False)  # 1e999 parses as infinity
        except (TypeError, ValueError, RecursionError):
            raise self._refusal("the arguments are not JSON") from None
        if not isinstance(valid, dict):
            raise self._refusal("the arguments are not a JSON object")
        try:
            found = faults(self.locked["inputSchema"], valid)
        except UnusableSchema as error:
            message = f"the tool's schema cannot be used: {error}"
            raise ToolError(Status.UNAVAILABLE, "bad_schema", message, "Do not retry.") from None
        if found:
            detail = Untrusted.of("; ".join(found), TO_BE_READ, limit=1500)
            raise self._refusal("the arguments do not fit the tool's schema", detail)
        return valid

    def _refusal(self, message: str, detail: Untrusted | None = None) -> ToolError:
        fix = f"Call {self.name} again with one JSON object that fits its schema."
        return ToolError(Status.INVALID_ARGUMENT, "invalid_argument", message, fix, detail=detail)


def tools_of(server: Server, read_only: Collection[str] = ()) -> list[Tool]:
    """`read_only` is the operator's word, in the server's own names."""
    listed = server.pinned.listing.tools
    for name in sorted(set(read_only).difference(listed)):
        guess = "".join(f"; did you mean {g}?" for g in get_close_matches(name, listed, 1))
        raise UsageError(
            f"[servers.{server.name}] read_only: no pinned tool is called {name}{guess}"
        )
    return [_tool(server, name, writes=name not in read_only) for name in listed]


@asynccontextmanager
async def open_tools(
    name: str,
    pinned: Pinned,
    folder: Path = Path(),
    read_only: Collection[str] = (),
    seconds: float = 60,
) -> AsyncIterator[list[Tool]]:
    """A server's tools, for a gate of your own. A command is run in `folder`."""
    check_names(name, pinned.listing)
    server = Server(name, pinned, folder, seconds)
    try:
        yield tools_of(server, read_only)
    finally:
        await server.close()


def _tool(server: Server, name: str, writes: bool) -> ForeignTool:
    async def call(**arguments: Any) -> str:
        return await server.call(name, arguments, writes)

    async def unchanged(task: object, arguments: object) -> None:
        """Nobody is asked to approve a call that would then be blocked."""
        await server.check(name)

    locked = server.pinned.listing.tools[name]
    properties = _properties(locked["inputSchema"])
    description = locked.get("description") or f"A tool of server {server.name}."
    return ForeignTool(
        name=public_name(server.name, name),
        description="\n".join(map(escape, description.split("\n"))),
        function=call,
        parameters=dict.fromkeys(map(escape, properties), Any),
        takes_task=False,
        effect="write" if writes else "read",
        group=GROUP,
        scope=unchanged if writes else None,
        # Longer than the server's own deadlines, which know whether a call was sent.
        timeout=3 * server.seconds + 30,
        open_ended=not all(map(_is_closed, properties.values())),
        untrusted=("*",),
        third_party=server.name,
        locked=locked,
    )


def _properties(schema: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    specs = schema.get("properties", {})
    return {name: spec if isinstance(spec, dict) else {} for name, spec in specs.items()}


def _is_closed(spec: Mapping[str, Any]) -> bool:
    """Any free text might be a command, a URL or a query."""
    return "enum" in spec or "const" in spec or spec.get("type") in ("boolean", "integer", "number")
