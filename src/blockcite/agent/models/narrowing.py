"""The schema of one constrained step: only the calls that could make sense now."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

from blockcite.agent.models.conversation import Conversation
from blockcite.agent.models.nicknames import Nicknames
from blockcite.runtime import Tool

_MOST_LISTED = 100
# Grammar engines apply a pattern to the JSON text itself, where a quote would end the string.
_WORDS = {"en": r'[^0-9{}"\\\n]', "zh": "[一-龥，。：、 ]"}

# Within a group, a small model takes the first tool that looks near enough.
_ONLY_IF = {
    "get_native_balance": r"(?<![a-z])eth|gas|coin|money|empty|以太|手续费|燃料|钱|空"
    r"|^(?!.*(0x.*0x|token|代币|(?-i:[A-Z]{3})))",  # or no token is named
    "find_block": r"ago\b|last |yesterday|date|days?\b|week|month|year|\d-\d|[年月日天周]",
    "find_token": r"find|which token|address of|哪个|查找|^(?!.*0x)",
}

Schema = dict[str, Any]


def step_schema(conversation: Conversation, tools: Sequence[Tool], names: Nicknames) -> Schema:
    narrowed = _narrowings(conversation, names)
    made = [(call.name, call.arguments) for t in conversation.turns for call in t.reply.calls]
    choices: list[Schema] = []
    for tool in (tool for tool in tools if _is_called_for(tool, conversation, names)):
        properties = {
            name: narrowed.get(f"{tool.name}.{name}") or narrowed.get(name) or spec
            for name, spec in tool.schema["properties"].items()
        }
        arguments = tool.schema | {"properties": properties}
        if prod(len(spec.get("enum", range(10**6))) for spec in properties.values()) < _MOST_LISTED:
            # A small model's favourite next step is its last one. A list can leave that out.
            fresh = [a for a in _each(properties) if (tool.name, _restored(a, names)) not in made]
            arguments = {"enum": fresh}
        if arguments.get("enum", True):
            call = {"tool": {"const": tool.name}, "arguments": arguments}
            closed = {"required": list(call), "additionalProperties": False}
            choices.append({"type": "object", "properties": call, **closed})
    # Left free to, it would answer before it has read anything.
    reads = [c for c in choices if c["properties"]["tool"]["const"] != "submit_answer"]
    is_first = names.long and not conversation.turns and not conversation.task.facts
    return {"anyOf": reads if is_first and reads else choices}


def _is_called_for(tool: Tool, conversation: Conversation, names: Nicknames) -> bool:
    cue = _ONLY_IF.get(tool.name)
    return not cue or bool(re.search(cue, names.shorten(conversation.task.question), re.I))


def _each(properties: dict[str, Schema]) -> Iterator[dict[str, Any]]:
    """Every way to fill the parameters in which no address plays two parts."""
    if all(spec.get("enum") for spec in properties.values()):
        for values in product(*(spec["enum"] for spec in properties.values())):
            addresses = [value for value in values if str(value).startswith("0x")]
            if len(set(addresses)) == len(addresses):
                yield dict(zip(properties, values, strict=True))


def _restored(arguments: dict[str, Any], names: Nicknames) -> dict[str, Any]:
    return {k: names.restore(v) if isinstance(v, str) else v for k, v in arguments.items()}


def _narrowings(conversation: Conversation, names: Nicknames) -> dict[str, Schema]:
    task = conversation.task
    addresses = [short for short, long in names.long.items() if len(long) == 42]
    numbers = re.findall(r"(?<![0-9A-Za-z])[0-9]+(?![0-9A-Za-z])", task.question)
    numbers += [f.value for f in task.facts.values() if f.origin and f.name == "block"]
    cursors = [r.data.get("next_cursor") for r in task.results if isinstance(r.data, dict)]
    listed: dict[str, list[Any]] = {
        **dict.fromkeys(("address", "holder", "token"), addresses),
        "pool": list(names.long),
        "tx_hash": [short for short in names.long if short not in addresses],
        "name": [*re.findall(r"[\w.-]+\.eth", task.question, re.A), *addresses],
        "get_price.token": [*addresses, "native"],
        "list_recent_transfers.token": [*addresses, "any"],
        "chain_id": [int(chain) for chain in re.findall(r"chain_id (\d+)", conversation.setting)],
        **{name: ["latest", *numbers] for name in ("block", "to_block")},
        "from_block": list(dict.fromkeys([*numbers, "0"])),
        "cursor": ["start", *filter(None, cursors[-1:])],
        "evidence": [list(dict.fromkeys(r.facts[0].id for r in task.results if r.facts))],
        "unknown": [[]],  # code lists what failed
    }
    narrowed: dict[str, Schema] = {name: {"enum": values} for name, values in listed.items()}
    operands = [fact.id for fact in task.facts.values() if fact.is_numeric]
    operand = f"({'|'.join(operands + numbers)})"
    narrowed["expression"] = {"type": "string", "pattern": f"^{operand} [<>+*/-] {operand}$"}
    if not operands or len(operands + numbers) < 2:
        narrowed["expression"] = {"enum": []}
    pattern = _conclusion(_WORDS[task.language], list(task.facts), list(names.long))
    return narrowed | {"conclusion": {"type": "string", "pattern": pattern}}


def _conclusion(word: str, facts: list[str], names: list[str]) -> str:
    """Words with no digit, and once anything was read, at least one pointer to it."""
    named = f"{word}*(({'|'.join(names)}){word}+)*" if names else f"{word}*"
    if not facts:
        return f"^{word}{named}$"
    return rf"^{named}(\{{({'|'.join(facts)})\}}{word}{named})+$"
