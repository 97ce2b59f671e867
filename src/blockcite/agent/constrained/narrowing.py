"""The schema of one constrained step: only the calls that could make sense now."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any

from blockcite.agent.constrained.candidates import Mentions, candidates, ens_names, rivals
from blockcite.agent.constrained.nicknames import Nicknames
from blockcite.agent.constrained.sentences import conclusion_pattern
from blockcite.agent.conversation import Conversation
from blockcite.agent.router import ROUTER
from blockcite.agent.submit_answer import SUBMIT_ANSWER
from blockcite.runtime import Tool
from blockcite.runtime.toolset import CORE
from blockcite.tools.history import PERIOD
from blockcite.tools.parameters import Part

_MOST_LISTED = 100
_ROUTINE = (
    *(Part.CHAIN, Part.BLOCK, Part.LAST_BLOCK, Part.CURSOR, Part.HOPS),
    *(Part.CITED, Part.UNKNOWN),
)
"""Where one of these has a single sensible value, code fills it in."""
_LEFT_OUT = object()
_ANSWER = SUBMIT_ANSWER.name
_COMPARES = r"\b(more|most|less|larger|deeper|richer|compare)\b|更[多少深大]|比较|相比"

Schema = dict[str, Any]


def called_for(tools: Sequence[Tool], question: str) -> list[Tool]:
    """Given the router's switch, a small model would only browse. Cues stand in for it.

    Within a group, too, it takes the first tool that looks near enough.
    """
    if all(tool.group != ROUTER.name for tool in tools):
        return list(tools)
    short = Nicknames().shorten(question)
    return [t for t in tools if t.group != ROUTER.name and (t.suits is None or t.suits(short))]


class Choices:
    """What a model may say at one step."""

    def __init__(self, conversation: Conversation, tools: Sequence[Tool], names: Nicknames) -> None:
        self._task, self._names, self._turns = conversation.task, names, conversation.turns
        self._tools = {tool.name: tool for tool in tools}
        self._met = Mentions(conversation, names)
        conclusion = {"type": "string", "pattern": conclusion_pattern(self._task, names)}
        self._narrowed = candidates(conversation, self._met) | {Part.CONCLUSION: conclusion}

    def schema(self) -> Schema:
        options = {name: self._arguments(tool) for name, tool in self._tools.items()}
        options = {name: spec for name, spec in options.items() if spec.get("enum", True)}
        options = next(filter(None, self._before_answering(options)), options)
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

    def _before_answering(self, options: dict[str, Schema]) -> Iterator[dict[str, Schema]]:
        """What must come before an answer, most pressing first. A small model answers too soon."""
        task, results = self._task, self._task.results
        takes = {
            part: (name, parameter)
            for name in options
            for parameter, part in self._tools[name].marked(Part).items()
        }
        if results and (error := results[-1].error) and error.retry_after is not None:
            name, sent = results[-1].tool, self._turns[-1].reply.calls[-1].arguments
            if sum((r.tool, r.arguments) == (name, results[-1].arguments) for r in results) == 1:
                yield self._again(name, sent)
        if Part.NAME in takes:
            yield self._resolving(*takes[Part.NAME], options)
        if Part.MOMENT in takes and not self._turns and re.search(PERIOD, task.question, re.I):
            name, _ = takes[Part.MOMENT]
            yield {name: options[name]}
        yield self._reading_the_rest(options)
        is_open = Part.EXPRESSION in takes and not any(fact.inputs for fact in task.facts.values())
        if is_open and re.search(_COMPARES, task.question, re.I) and (pairs := rivals(task)):
            name, parameter = takes[Part.EXPRESSION]
            yield {
                name: {"enum": [{parameter: f"{a.id} > {b.id}"} for a, b in pairs[:_MOST_LISTED]]}
            }
        if self._names.long and not self._turns and not task.facts:
            yield {name: spec for name, spec in options.items() if name != _ANSWER}

    def _resolving(
        self, name: str, parameter: str, options: dict[str, Schema]
    ) -> dict[str, Schema]:
        """The calls that resolve an ENS name of the question, and that have not been made."""
        made = [r.arguments for r in self._task.results if isinstance(r.arguments, dict)]
        resolved = [arguments.get(parameter) for arguments in made]
        names = [each for each in ens_names(self._task.question) if each not in resolved]
        ways = [way for way in options[name].get("enum", ()) if way[parameter] in names]
        return {name: {"enum": ways}} if ways else {}

    def _again(self, name: str, sent: Any) -> dict[str, Schema]:
        if name not in self._tools or not isinstance(sent, dict):
            return {}
        free = sent.keys() - self._forced(self._tools[name]).keys()
        shorten = self._names.shorten
        way = {k: shorten(v) if isinstance(v, str) else v for k, v in sent.items() if k in free}
        return {name: {"enum": [way]}}

    def _reading_the_rest(self, options: dict[str, Schema]) -> dict[str, Schema]:
        """The calls about something that the question names, and that no call has touched."""
        about = [
            each for fact in self._task.facts.values() if not fact.text for each in fact.mentions
        ]
        touched = " ".join([*about, *(str(r.arguments) for r in self._task.results)]).lower()
        rest = {name for name in self._met.asked if self._names.long[name].lower() not in touched}
        due = {}
        for name, spec in options.items():
            ways = [(len(rest & set(map(str, way.values()))), way) for way in spec.get("enum", ())]
            if most := max((count for count, _ in ways), default=0):
                due[name] = {"enum": [way for count, way in ways if count == most]}
            elif rest and "enum" not in spec and self._tools[name].group != CORE.name:
                due[name] = spec
        return due if any("enum" in spec for spec in due.values()) else {}

    def completed(self, name: str, arguments: Any) -> Any:
        """With the values that were no choice, which the model was spared from typing."""
        if name not in self._tools or not isinstance(arguments, dict):
            return arguments
        return self._forced(self._tools[name]) | arguments

    def _properties(self, tool: Tool) -> dict[str, Schema]:
        """A parameter whose type names no part, as in anyone else's tool, may mean anything."""
        narrowed = {name: self._narrowed.get(part) for name, part in tool.marked(Part).items()}
        return {
            name: narrowed.get(name) or spec for name, spec in tool.schema["properties"].items()
        }

    def _forced(self, tool: Tool) -> dict[str, Any]:
        parts = tool.marked(Part)
        return {
            name: spec["enum"][0]
            for name, spec in self._properties(tool).items()
            if parts.get(name) in _ROUTINE and len(spec.get("enum", ())) == 1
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
