"""The schema of one constrained step: only the calls that could make sense now."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

from blockcite.agent.constrained.candidates import Cast, candidates, ens_names, rivals
from blockcite.agent.constrained.nicknames import Nicknames
from blockcite.agent.constrained.sentences import conclusion_pattern, without_repeats
from blockcite.agent.conversation import Conversation
from blockcite.runtime import Tool

_MOST_LISTED = 100
_ROUTINE = ("chain_id", "block", "to_block", "cursor", "evidence", "unknown")
_LEFT_OUT = object()
_ANSWER = "submit_answer"
_PERIOD = r"\bago\b|yesterday|\b(hour|day|week|month|year)s?\b|\d-\d\d-\d|小时|[年月日天周]"
_COMPARES = r"\b(more|most|less|larger|deeper|richer|compare)\b|更[多少深大]|比较|相比"
_ONLY_MOVEMENTS = (
    r"^(?!.*(balance|hold|left|enough|gas|余额|持有|剩|够))"
    r".*(\bsen[dt]\b|receiv|transfer|转|收到|发送)"
)

# Within a group, a small model takes the first tool that looks near enough.
_ONLY_IF = {
    "get_native_balance": r"(?<![a-z])eth|gas|coin|money|empty|以太|手续费|燃料|钱|空"
    r"|^(?!.*(0x.*0x|token|代币|(?-i:[A-Z]{3})))",  # or no token is named
    "get_erc20_balance": r"token|代币|(?-i:(?!ETH)[A-Z]{3})|^(?!.*((?<![a-z])eth|gas|以太))",
    "find_block": rf"{_PERIOD}|last |date",
    "find_token": r"find|which token|address of|哪个|查找|^(?!.*0x)",
}

Schema = dict[str, Any]


def called_for(tools: Sequence[Tool], question: str) -> list[Tool]:
    """Given the router's switch, a small model would only browse. Cues stand in for it."""
    if all(tool.group != "router" for tool in tools):
        return list(tools)
    short = Nicknames().shorten(question)
    hidden = ("router", "balances") if re.search(_ONLY_MOVEMENTS, short, re.I) else ("router",)
    return [
        tool
        for tool in tools
        if tool.group not in hidden and re.search(_ONLY_IF.get(_kind(tool), ""), short, re.I)
    ]


def _kind(tool: Tool) -> str:
    """What it runs, under whatever name it is shown."""
    return str(getattr(tool.function, "__name__", ""))


def _is_ours(tool: Tool) -> bool:
    return tool.group == "core" or (
        "chain_id" in tool.parameters and "error.detail" in tool.untrusted
    )


class Choices:
    """What a model may say at one step."""

    def __init__(self, conversation: Conversation, tools: Sequence[Tool], names: Nicknames) -> None:
        self._task, self._names, self._turns = conversation.task, names, conversation.turns
        self._tools = {tool.name: tool for tool in tools}
        self._cast = Cast(conversation, names)
        conclusion = {"type": "string", "pattern": conclusion_pattern(self._task, names)}
        self._narrowed = candidates(conversation, self._cast) | {
            "submit_answer.conclusion": conclusion
        }

    def schema(self) -> Schema:
        options = {name: self._arguments(tool) for name, tool in self._tools.items()}
        options = {name: spec for name, spec in options.items() if spec.get("enum", True)}
        options = next(filter(None, self._due(options)), options)
        closed = {
            "type": "object",
            "required": ["tool", "arguments"],
            "additionalProperties": False,
        }
        return {
            "anyOf": [
                {"properties": {"tool": {"const": name}, "arguments": spec}, **closed}
                for name, spec in options.items()
            ]
        }

    def _due(self, options: dict[str, Schema]) -> Iterator[dict[str, Schema]]:
        """What must come before an answer, most pressing first. It would answer far too soon."""
        task, results = self._task, self._task.results
        by_kind = {_kind(self._tools[name]): name for name in options}
        if results and (error := results[-1].error) and error.retry_after is not None:
            name, sent = results[-1].tool, self._turns[-1].reply.calls[-1].arguments
            if sum((r.tool, r.arguments) == (name, results[-1].arguments) for r in results) == 1:
                yield self._again(name, sent)
        resolved = [r.arguments.get("name") for r in results if isinstance(r.arguments, dict)]
        if "resolve_name" in by_kind and (
            names := set(ens_names(task.question)).difference(resolved)
        ):
            name = by_kind["resolve_name"]
            ways = [way for way in options[name].get("enum", ()) if way["name"] in names]
            yield {name: {"enum": ways}} if ways else {}
        if re.search(_PERIOD, task.question, re.I) and not self._turns and "find_block" in by_kind:
            yield {by_kind["find_block"]: options[by_kind["find_block"]]}
        yield self._reading_the_rest(options)
        is_open = "calculate" in by_kind and not any(fact.inputs for fact in task.facts.values())
        if is_open and re.search(_COMPARES, task.question, re.I) and (pairs := rivals(task)):
            ways = [{"expression": f"{a.id} > {b.id}"} for a, b in pairs[:_MOST_LISTED]]
            yield {by_kind["calculate"]: {"enum": ways}}
        if self._names.long and not self._turns and not task.facts:
            yield {name: spec for name, spec in options.items() if name != _ANSWER}

    def _again(self, name: str, sent: Any) -> dict[str, Schema]:
        if name not in self._tools or not isinstance(sent, dict):
            return {}
        free = sent.keys() - self._forced(self._tools[name]).keys()
        shorten = self._names.shorten
        way = {k: shorten(v) if isinstance(v, str) else v for k, v in sent.items() if k in free}
        return {name: {"enum": [way]}}

    def _reading_the_rest(self, options: dict[str, Schema]) -> dict[str, Schema]:
        """The calls about something that the question names, and that no call has touched."""
        claims = [fact.claim for fact in self._task.facts.values() if not fact.text]
        touched = " ".join([*claims, *(str(r.arguments) for r in self._task.results)]).lower()
        rest = {name for name in self._cast.asked if self._names.long[name].lower() not in touched}
        due = {}
        for name, spec in options.items():
            ways = [(len(rest & set(map(str, way.values()))), way) for way in spec.get("enum", ())]
            if most := max((count for count, _ in ways), default=0):
                due[name] = {"enum": [way for count, way in ways if count == most]}
            elif rest and "enum" not in spec and self._tools[name].group != "core":
                due[name] = spec
        return due if any("enum" in spec for spec in due.values()) else {}

    def completed(self, name: str, arguments: Any) -> Any:
        """With the values that were no choice, which the model was spared from typing."""
        if name not in self._tools or not isinstance(arguments, dict):
            return arguments
        if name == _ANSWER and isinstance(arguments.get("conclusion"), str):
            arguments = arguments | {"conclusion": without_repeats(arguments["conclusion"])}
        return self._forced(self._tools[name]) | arguments

    def _properties(self, tool: Tool) -> dict[str, Schema]:
        """In anyone else's tool, a `name` or a `block` may mean anything."""
        narrowed = self._narrowed if _is_ours(tool) else {}
        return {
            name: narrowed.get(f"{_kind(tool)}.{name}") or narrowed.get(name) or spec
            for name, spec in tool.schema["properties"].items()
        }

    def _forced(self, tool: Tool) -> dict[str, Any]:
        return {
            name: spec["enum"][0]
            for name, spec in self._properties(tool).items()
            if _is_ours(tool) and name in _ROUTINE and len(spec.get("enum", ())) == 1
        }

    def _arguments(self, tool: Tool) -> Schema:
        forced = self._forced(tool)
        properties = {n: spec for n, spec in self._properties(tool).items() if n not in forced}
        required = [name for name in tool.schema.get("required", ()) if name in properties]
        sizes = [len(spec.get("enum", range(_MOST_LISTED))) for spec in properties.values()]
        if prod(sizes) >= _MOST_LISTED:
            return tool.schema | {"properties": properties, "required": required}
        # A small model's favourite next step is its last one. A list can leave that out.
        calls = [call for turn in self._turns for call in turn.reply.calls]
        made = [call.arguments for call in calls if call.name == tool.name]
        ways = _each(properties, required) if all(sizes) else ()
        return {"enum": [way for way in ways if forced | _restored(way, self._names) not in made]}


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
