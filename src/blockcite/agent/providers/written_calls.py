"""Calls that a model wrote out as text, without the marks by which its server finds them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from blockcite.runtime import Tool

_MOST_TRIED = 50


def written_calls(text: str, tools: Sequence[Tool]) -> list[dict[str, Any]]:
    """As `name` and `arguments`. Only a tool that reads is called on the strength of a text."""
    named = [t for t in tools if t.effect == "read" and re.search(rf"\b{t.name}\b", text)]
    calls, decoder, start = [], json.JSONDecoder(), 0
    for _ in range(_MOST_TRIED):
        if (start := text.find("{", start)) < 0:
            break
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            found = {}
        if call := _as_call(found, named):
            calls.append(call)
        start = end if call else start + 1
    return calls


def _as_call(found: dict[str, Any], named: Sequence[Tool]) -> dict[str, Any] | None:
    """The whole call, or only the arguments of a tool that the text names."""
    arguments = found.get("arguments")
    if isinstance(arguments, dict) and any(tool.name == found.get("name") for tool in named):
        return {"name": found["name"], "arguments": arguments}
    is_a_schema = any(isinstance(value, dict) for value in found.values())
    fitting = [tool for tool in named if found and found.keys() == tool.parameters.keys()]
    is_clear = len(fitting) == 1 and not is_a_schema
    return {"name": fitting[0].name, "arguments": found} if is_clear else None
