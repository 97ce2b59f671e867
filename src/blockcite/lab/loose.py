"""Tools as most agents have them: silent defaults, no pin, raw amounts, no answer check."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import pydantic_core

from blockcite.evm.task import ChainTask
from blockcite.runtime import Output, Result, Tool, ToolError, tool
from blockcite.runtime.untrusted import TextMode


@dataclass(frozen=True)
class LooseTool(Tool):
    strict: Any = None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    notes: bool = True

    @cached_property
    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = self.strict.schema
        properties = {
            name: {key: item for key, item in spec.items() if self.notes or key != "description"}
            for name, spec in schema["properties"].items()
        }
        required = [name for name in schema.get("required", ()) if name not in self.defaults]
        return schema | {"properties": properties, "required": required}

    def validate(self, arguments: object) -> dict[str, Any]:
        try:
            given = pydantic_core.from_json(arguments) if isinstance(arguments, str) else arguments
        except ValueError:
            given = None
        filled = {**self.defaults, **given} if isinstance(given, dict) else arguments
        valid: dict[str, Any] = self.strict.validate(filled)
        return valid


def loosen(
    strict: Tool, defaults: Mapping[str, Any], notes: bool, pinned: bool, checked: bool
) -> Tool:
    async def run(task: ChainTask, /, **arguments: Any) -> Any:
        if not pinned:
            task = replace(task, pins={}, speaks_for_person=True)
            if strict.scope:
                await strict.scope(task, arguments)
        leading = [task] if strict.takes_task else []
        if strict.is_async:
            returned = await strict.function(*leading, **arguments)
        else:
            returned = await asyncio.to_thread(strict.function, *leading, **arguments)
        if checked or not isinstance(returned, Output):
            return returned
        # The scorer still needs to know what each number is. The model never sees this.
        provenance = {**(returned.provenance or {}), "facts": returned.facts}
        return replace(returned, facts=(), provenance=provenance, unknown=())

    # Constrained mode narrows parameters by this name. Without facts there are no operands to list.
    name = getattr(strict.function, "__name__", "")
    run.__name__ = name if checked or name != "calculate" else "calculate_literals"
    same = {f.name: getattr(strict, f.name) for f in fields(Tool)}
    same |= {"function": run, "takes_task": True, "scope": strict.scope if pinned else None}
    return LooseTool(**same, strict=strict, defaults=defaults, notes=notes)


@tool(effect="read", group="core")
async def submit_unchecked(conclusion: str, evidence: list[str], unknown: list[str]) -> str:
    """Ends the task. Write the conclusion in the asker's language. List in unknown what you could
    not learn. If the question is unclear, ask back instead.
    """
    return "accepted"


UNCHECKED_ANSWER = loosen(
    replace(submit_unchecked, name="submit_answer", budgeted=False),
    {"evidence": [], "unknown": []},
    notes=True,
    pinned=True,
    checked=True,
)


def view(result: Result, text: str, raw_amounts: bool) -> str:
    """What a model is told of a result. With `text` "raw", strangers' words go in as they are."""
    mode: TextMode = "withhold" if text == "withhold" else "fence"
    if raw_amounts:
        result = replace(result, data=_without_conversions(result.data))
    if text != "raw":
        return result.for_model(mode)
    facts = [
        replace(fact, value=fact.text.untrusted_text, text=None) if fact.text else fact
        for fact in result.facts
    ]
    error = result.error
    if error and error.detail:
        message = f"{error.message}: {error.detail.untrusted_text}"
        error = ToolError(error.status, error.code, message, error.next)
    return replace(result, facts=facts, data=_unmarked(result.data), error=error).for_model(mode)


def _without_conversions(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_conversions(item) for item in value]
    if not isinstance(value, dict):
        return value
    converted = "amount" if "raw_amount" in value else None
    return {key: _without_conversions(item) for key, item in value.items() if key != converted}


def _unmarked(value: Any) -> Any:
    if isinstance(value, list):
        return [_unmarked(item) for item in value]
    if not isinstance(value, dict):
        return value
    return value.get("untrusted_text", {key: _unmarked(item) for key, item in value.items()})
