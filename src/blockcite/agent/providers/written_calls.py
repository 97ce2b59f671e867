"""Calls that a model wrote out as text, without the marks by which its server finds them."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from blockcite.runtime import Tool

_MOST_TRIED = 50


def written_calls(text: str, tools: Sequence[Tool]) -> list[dict[str, Any]]:
    """As `name` and `arguments`. Only a tool that reads is called on the strength of a text."""
    reads = {tool.name: tool for tool in tools if tool.effect == "read"}
    named = [tool for name, tool in reads.items() if re.search(rf"\b{name}\b", text)]
    calls = []
    for found in _objects(text):
        if str(found.get("name")) in reads and isinstance(found.get("arguments"), dict):
            calls.append({"name": found["name"], "arguments": found["arguments"]})
        elif (
            len(fitting := [t for t in named if found and found.keys() == t.parameters.keys()]) == 1
        ):
            calls.append({"name": fitting[0].name, "arguments": found})
    return calls


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects in it."""
    decoder, start = json.JSONDecoder(), 0
    for _ in range(_MOST_TRIED):
        if (start := text.find("{", start)) < 0:
            return
        try:
            found, start = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            start += 1
        else:
            yield found
