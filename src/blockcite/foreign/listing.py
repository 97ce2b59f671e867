"""All that a server says about itself, and how two such listings differ."""

import hashlib
import json
import re
from difflib import unified_diff
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from blockcite.runtime.reading import FailsFast
from blockcite.runtime.untrusted import to_safe_json

MAX_TOOLS = 500
MAX_TOOL_BYTES = 64_000
MAX_LISTING_BYTES = 2_000_000
MAX_NAME = 64


class Listing(FailsFast, BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    instructions: str | None = None
    tools: dict[str, dict[str, Any]] = {}
    """By the server's own name: every other field of the tool, as the protocol spells it."""

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if len(self.tools) > MAX_TOOLS:
            raise ValueError(f"there are more than {MAX_TOOLS} tools")
        sizes = [len(_canonical([*item])) for item in self.tools.items()]
        if max(sizes, default=0) > MAX_TOOL_BYTES:
            raise ValueError(f"a tool's definition is longer than {MAX_TOOL_BYTES} bytes")
        if sum(sizes) + len(self.instructions or "") > MAX_LISTING_BYTES:
            raise ValueError(f"the list is longer than {MAX_LISTING_BYTES} bytes")
        for tool in self.tools.values():
            schema, description = tool.get("inputSchema"), tool.get("description", "")
            if not (isinstance(schema, dict) and isinstance(schema.get("properties", {}), dict)):
                raise ValueError("a tool's inputSchema does not describe an object")
            if not isinstance(description, str):
                raise ValueError("a tool's description is not text")
        return self

    def definitions(self) -> list[dict[str, Any]]:
        """The tools as `tools/list` gives them."""
        return [tool | {"name": name} for name, tool in self.tools.items()]

    def changed_tools(self, now: "Listing") -> set[str]:
        """Which of these tools `now` no longer vouches for. New instructions touch them all."""
        if now.instructions != self.instructions:
            return set(self.tools)
        return {
            n for n, tool in self.tools.items() if _canonical(now.tools.get(n)) != _canonical(tool)
        }

    def diff(self, now: "Listing") -> list[str]:
        """Lines that are safe to print. None if nothing has changed."""
        parts: list[tuple[str, Any, Any]] = [("instructions", self.instructions, now.instructions)]
        for name in sorted(self.tools.keys() | now.tools.keys()):
            parts.append((f"tool {to_safe_json(name)}", self.tools.get(name), now.tools.get(name)))
        lines = []
        for what, old, new in parts:
            if _canonical(old) != _canonical(new):
                verb = "added" if old is None else "removed" if new is None else "changed"
                before, after = ([] if v is None else readable(v).split("\n") for v in (old, new))
                lines += [f"{what}: {verb}", *list(unified_diff(before, after, lineterm=""))[2:]]
        return lines


def readable(value: Any) -> str:
    """Sorted and indented JSON, with invisible characters spelled out."""
    return to_safe_json(json.loads(_canonical(value)), indent=2)


def _canonical(value: Any) -> str:
    """Compared as text, because Python holds `true` equal to `1`."""
    return json.dumps(value, sort_keys=True)


def public_name(server: str, tool: str) -> str:
    """`SERVER__tool`. A name that model providers would refuse is cut, and ends in its digest."""
    name = f"{server}__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if plain == name and len(name) <= MAX_NAME:
        return name
    digest = hashlib.sha256(_canonical(tool).encode()).hexdigest()[:8]
    return f"{plain[: MAX_NAME - 9]}-{digest}"
