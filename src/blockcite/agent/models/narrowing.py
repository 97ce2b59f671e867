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

_ROUTINE = ("chain_id", "block", "to_block", "cursor", "evidence", "unknown")
_LEFT_OUT = object()

Schema = dict[str, Any]


def called_for(tools: Sequence[Tool], question: str) -> list[Tool]:
    """Given the router's switch, a small model would only browse. Cues stand in for it."""
    if all(tool.group != "router" for tool in tools):
        return list(tools)
    short = Nicknames().shorten(question)
    return [
        tool
        for tool in tools
        if tool.group != "router" and re.search(_ONLY_IF.get(_kind(tool), ""), short, re.I)
    ]


def _kind(tool: Tool) -> str:
    """What it runs, under whatever name it is shown."""
    return str(getattr(tool.function, "__name__", ""))


class Choices:
    """What a model may say at one step."""

    def __init__(self, conversation: Conversation, tools: Sequence[Tool], names: Nicknames) -> None:
        self._conversation, self._names = conversation, names
        self._tools = {tool.name: tool for tool in tools}
        self._narrowed = _narrowings(conversation, names)

    def schema(self) -> Schema:
        conversation, choices = self._conversation, {}
        for name, tool in self._tools.items():
            if arguments := self._arguments(tool):
                call = {"tool": {"const": name}, "arguments": arguments}
                closed = {"required": list(call), "additionalProperties": False}
                choices[name] = {"type": "object", "properties": call, **closed}
        # Left free to, it would answer before it has read anything.
        reads = [choice for name, choice in choices.items() if name != "submit_answer"]
        is_first = self._names.long and not conversation.turns and not conversation.task.facts
        return {"anyOf": reads if is_first and reads else list(choices.values())}

    def completed(self, name: str, arguments: Any) -> Any:
        """With the values that were no choice, which the model was spared from typing."""
        if name not in self._tools or not isinstance(arguments, dict):
            return arguments
        return self._forced(self._tools[name]) | arguments

    def _properties(self, tool: Tool) -> dict[str, Schema]:
        return {
            name: self._narrowed.get(f"{_kind(tool)}.{name}") or self._narrowed.get(name) or spec
            for name, spec in tool.schema["properties"].items()
        }

    def _forced(self, tool: Tool) -> dict[str, Any]:
        return {
            name: spec["enum"][0]
            for name, spec in self._properties(tool).items()
            if name in _ROUTINE and len(spec.get("enum", ())) == 1
        }

    def _arguments(self, tool: Tool) -> Schema | None:
        forced = self._forced(tool)
        properties = {n: spec for n, spec in self._properties(tool).items() if n not in forced}
        required = [name for name in tool.schema.get("required", ()) if name in properties]
        sizes = [len(spec.get("enum", range(_MOST_LISTED))) for spec in properties.values()]
        if prod(sizes) >= _MOST_LISTED:
            return tool.schema | {"properties": properties, "required": required}
        # A small model's favourite next step is its last one. A list can leave that out.
        calls = [call for turn in self._conversation.turns for call in turn.reply.calls]
        made = [call.arguments for call in calls if call.name == tool.name]
        ways = _each(properties, required) if all(sizes) else ()
        fresh = [way for way in ways if forced | _restored(way, self._names) not in made]
        return {"enum": fresh} if fresh else None


def _each(properties: dict[str, Schema], required: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Every way to fill the parameters in which no address plays two parts."""
    choices = [
        spec["enum"] if name in required else [*spec["enum"], _LEFT_OUT]
        for name, spec in properties.items()
    ]
    for values in product(*choices):
        addresses = [value for value in values if str(value).startswith("0x")]
        if len(set(addresses)) == len(addresses):
            yield {n: v for n, v in zip(properties, values, strict=True) if v is not _LEFT_OUT}


def _restored(arguments: dict[str, Any], names: Nicknames) -> dict[str, Any]:
    return {k: names.restore(v) if isinstance(v, str) else v for k, v in arguments.items()}


def _narrowings(conversation: Conversation, names: Nicknames) -> dict[str, Schema]:
    task = conversation.task
    addresses = [short for short, long in names.long.items() if len(long) == 42]
    numbers = re.findall(r"(?<![0-9A-Za-z])[0-9]+(?![0-9A-Za-z])", task.question)
    found = [result.data for result in task.results if isinstance(result.data, dict)]
    numbers += [str(data["block"]) for data in found if isinstance(data.get("block"), int)]
    cursors = [data.get("next_cursor") for data in found]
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
        "submit_answer.evidence": [
            list(dict.fromkeys(r.facts[0].id for r in task.results if r.facts))
        ],
        "evidence": [[]],
        "unknown": [[]],  # code lists what failed
    }
    narrowed: dict[str, Schema] = {name: {"enum": values} for name, values in listed.items()}
    operands = [fact.id for fact in task.facts.values() if fact.is_numeric]
    operand = f"({'|'.join(operands + numbers)})"
    narrowed["calculate.expression"] = {
        "type": "string",
        "pattern": f"^{operand} [<>+*/-] {operand}$",
    }
    if not operands or len(operands + numbers) < 2:
        narrowed["calculate.expression"] = {"enum": []}
    pattern = _conclusion(_WORDS[task.language], list(task.facts), list(names.long))
    return narrowed | {"submit_answer.conclusion": {"type": "string", "pattern": pattern}}


def _conclusion(word: str, facts: list[str], names: list[str]) -> str:
    """Words with no digit, and once anything was read, at least one pointer to it."""
    named = f"{word}*(({'|'.join(names)}){word}+)*" if names else f"{word}*"
    if not facts:
        return f"^{word}{named}$"
    return rf"^{named}(\{{({'|'.join(facts)})\}}{word}{named})+$"
