"""The schema of one constrained step: only the calls that could make sense now."""

import re
from collections.abc import Sequence
from typing import Any

from blockcite.agent.models.conversation import Conversation
from blockcite.runtime import Tool

_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{40}\b")
_ADDRESS_PARAMETERS = ("address", "holder", "token", "pool")
# Grammar engines apply a pattern to the JSON text itself, where a quote would end the string.
_WORDS = r'[^0-9{}"\\\n]'


def step_schema(conversation: Conversation, tools: Sequence[Tool]) -> dict[str, Any]:
    seen = [conversation.prompt, *(r for turn in conversation.turns for r, _ in turn.results)]
    addresses = list(dict.fromkeys(_ADDRESS.findall(" ".join(seen))))
    narrowed = _narrowings(conversation, addresses)
    choices = []
    for tool in tools:
        if tool.name == "calculate" and not conversation.task.facts:
            continue
        properties = {
            name: narrowed.get(f"{tool.name}.{name}") or narrowed.get(name) or spec
            for name, spec in tool.schema["properties"].items()
        }
        call = {"tool": {"const": tool.name}, "arguments": tool.schema | {"properties": properties}}
        choices.append(
            {
                "type": "object",
                "properties": call,
                "required": list(call),
                "additionalProperties": False,
            }
        )
    return {"anyOf": choices}


def _narrowings(conversation: Conversation, addresses: list[str]) -> dict[str, Any]:
    facts = list(conversation.task.facts)
    numbers = re.findall(r"\b[0-9]+\b", conversation.task.question)
    narrowed: dict[str, Any] = {
        name: {"enum": addresses} for name in _ADDRESS_PARAMETERS if addresses
    }
    narrowed["list_recent_transfers.token"] = {"enum": [*addresses, "any"]}
    if chains := re.findall(r"chain_id (\d+)", conversation.system):
        narrowed["chain_id"] = {"enum": [int(chain) for chain in chains]}
    if not numbers:
        narrowed["block"] = narrowed["to_block"] = {"enum": ["latest"]}
    pointers = [rf"\{{{fact}\}}" for fact in facts]
    piece = "|".join([*pointers, *addresses])
    sentence = f"{_WORDS}*(({piece}){_WORDS}+)*" if piece else f"{_WORDS}+"
    narrowed["conclusion"] = {"type": "string", "pattern": f"^{sentence}$"}
    narrowed["evidence"] = {
        "type": "array",
        "items": {"enum": facts or [""]},
        "maxItems": len(facts),
    }
    narrowed["unknown"] = {"type": "array", "items": {"type": "string"}, "maxItems": 2}
    return narrowed
