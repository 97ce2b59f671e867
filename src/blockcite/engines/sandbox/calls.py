"""The tools as a program calls them, and their data as a program sees it."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from blockcite.engines.sandbox.program import CodeError
from blockcite.runtime import Gate, Result, Status, Task, ToolError, Untrusted
from blockcite.runtime.facts import Kind
from blockcite.runtime.result import Code
from blockcite.runtime.untrusted import known_flags

_AMOUNT = {"raw_amount", "decimals", "amount"}
MAX_FREE_CALLS = 2000
"""In one run. No budget stops these, and each leaves a fact and an audit record."""


class Calls:
    """One run's calls. A repeated one is made once, and a failed one ends the run."""

    def __init__(self, gate: Gate, task: Task, known: Sequence[Result]) -> None:
        """A program that asks for one of the `known` results is given it, with no call."""
        self._gate, self._task = gate, task
        self._known = {_key(result.tool, result.arguments): result for result in known}
        self._views: dict[str, Any] = {}
        self._free_calls = 0
        self.made: list[Result] = []
        self.texts: dict[Untrusted, str] = {}
        """Strangers' texts, and what stood in for each."""
        self.units: set[tuple[str | None, int | None]] = set()
        """Each unit that an amount had, with its decimals."""

    async def answer(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if name != "call_all":
            parameters = self._gate.tools[name].parameters if name in self._gate.tools else ()
            named = dict(zip(parameters, args, strict=False))
            if parameters and len(named | kwargs) < len(args) + len(kwargs):
                raise CodeError(f"{name} takes one each of: {', '.join(parameters)}")
            return (await self._call(name, [named | kwargs]))[0]
        match args:
            case [str(tool), [*many]] if all(isinstance(each, dict) for each in many):
                return await self._call(tool, many)
        raise CodeError('call_all takes a name and a list of dicts: call_all("tool", [{...}])')

    async def _call(self, name: str, many: list[dict[str, Any]]) -> list[Any]:
        keys = [self._key_of(name, arguments) for arguments in many]
        new = {key: each for key, each in zip(keys, many, strict=True) if key not in self._known}
        if name in self._gate.tools and self._gate.tools[name].free:
            self._count_free(len(new))
        else:
            self._check_budget(len(new))
        results = await self._gate.call_all(self._task, [(name, each) for each in new.values()])
        for key, result in zip(new, results, strict=True):
            if error := result.error:
                which = name if name in self._gate.tools else "a function that it lacks"
                message = f"the code called {which}, which failed: {error.message}"
                raise ToolError(
                    *(error.status, "call_failed", message, error.next),
                    retry_after=error.retry_after,
                    detail=error.detail,
                )
            self._known[key] = result
        for key in keys:
            if key not in self._views:
                self.made.append(result := self._known[key])
                self._views[key] = self._view(result.data, _units(result))
        return [self._views[key] for key in keys]

    def _key_of(self, name: str, arguments: dict[str, Any]) -> str:
        try:
            return _key(name, to_jsonable_python(self._gate.tools[name].validate(arguments)))
        except (KeyError, ToolError):  # the gate refuses it, and records that
            return name

    def _count_free(self, wanted: int) -> None:
        self._free_calls += wanted
        if self._free_calls > MAX_FREE_CALLS:
            raise CodeError(f"it asks for over {MAX_FREE_CALLS} calculations; do them in the code")

    def _check_budget(self, wanted: int) -> None:
        """A batch that cannot finish must not spend what is left."""
        task = self._task
        if wanted > max(left := task.calls_left, 1):
            key = "the role's `calls`" if task.budget < task.max_calls else "`calls` in [limits]"
            message = (
                f"the code asks for {wanted} calls and the budget has {left} left; "
                f"the operator can raise {key} to {task.budget - left + wanted + 1} or more"
            )
            raise ToolError(
                Status.DENIED, Code.BUDGET, message, "Ask for fewer, or tell the person."
            )

    def _view(self, value: Any, units: dict[str, str | None]) -> Any:
        """What the code never sees, it cannot pass on: not in pieces, and not as an error."""
        if isinstance(value, list):
            return [self._view(item, units) for item in value]
        if not isinstance(value, dict):
            return repr(value) if isinstance(value, float) else value
        if "untrusted_text" in value:
            text = Untrusted(str(value["untrusted_text"]), known_flags(value.get("flags")))
            return self.texts.setdefault(text, f"[a stranger's text #{len(self.texts) + 1}]")
        view = {key: self._view(item, units) for key, item in value.items()}
        if value.keys() >= _AMOUNT:
            # The decimal string goes, as it would sort by its first digit.
            unit = units.get(view.pop("amount") or view["raw_amount"])
            view |= {"raw_amount": int(value["raw_amount"]), "unit": unit}
            self.units.add((unit, value["decimals"]))
        return view


def _key(name: str, arguments: Any) -> str:
    return json.dumps([name, arguments], sort_keys=True)


def _units(result: Result) -> dict[str, str | None]:
    """For an amount's value, its unit, where the result's facts leave no doubt of it."""
    stated: dict[str, list[str | None]] = {}
    for fact in result.facts:
        if fact.kind in (Kind.AMOUNT, Kind.RAW_AMOUNT):
            stated.setdefault(fact.value, []).append(fact.unit)
    amounts = Counter(_amounts(result.data))
    return {v: u[0] for v, u in stated.items() if len(set(u)) == 1 and len(u) >= amounts[v]}


def _amounts(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value.keys() >= _AMOUNT:
        yield value["amount"] or value["raw_amount"]
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _amounts(item)
