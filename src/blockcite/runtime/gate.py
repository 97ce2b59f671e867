"""The one door to every tool: check, run, bound, record."""

import asyncio
import json
import logging
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pydantic_core

from blockcite.runtime.audit import AuditLog
from blockcite.runtime.facts import Origin
from blockcite.runtime.rates import RateLimiter
from blockcite.runtime.result import Output, Result, Status, ToolError
from blockcite.runtime.task import Task
from blockcite.runtime.tool import MAX_ARGUMENT_BYTES, Tool

MAX_RESULT_BYTES = 1_000_000

_log = logging.getLogger(__name__)


class Gate:
    """A frozen list of tools, with its audit log and rate limits in the folder `home`."""

    def __init__(self, tools: Iterable[Tool], home: Path | str) -> None:
        tools = list(tools)
        self.tools: Mapping[str, Tool] = MappingProxyType({tool.name: tool for tool in tools})
        if len(self.tools) < len(tools):
            raise ValueError("two tools share a name")
        self.audit = AuditLog(Path(home) / "audit.db")
        self._rates = RateLimiter(Path(home) / "rates.db")

    async def call(self, task: Task, name: str, arguments: object) -> Result:
        """Make one call. `arguments` is a mapping or JSON text. A failure is a result too."""
        return _enter(task, await self._attempt(task, name, arguments, lambda result: None))

    async def call_all(self, task: Task, calls: Iterable[tuple[str, object]]) -> list[Result]:
        """Make calls concurrently. Facts are numbered in the order asked, not the order done."""
        ended: dict[int, Result] = {}
        attempts = [
            self._attempt(task, name, arguments, partial(ended.__setitem__, index))
            for index, (name, arguments) in enumerate(calls)
        ]
        try:
            # Waits for every attempt even when cancelled, so that each is recorded.
            outcomes = await asyncio.gather(*attempts, return_exceptions=True)
        finally:
            # One slow call must not cost the task what the others have read.
            results = [_enter(task, ended[index]) for index in sorted(ended)]
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
        return results

    async def _attempt(
        self, task: Task, name: str, arguments: object, keep: Callable[[Result], None]
    ) -> Result:
        name, recorded = name[:128], None
        try:
            tool = self._check_registered(name)
            valid = tool.validate(arguments)
            recorded = pydantic_core.to_jsonable_python(valid)
            async with asyncio.timeout(tool.timeout):
                if tool.scope:
                    await tool.scope(task, valid)
                self._check_budget(task, tool)
                self._check_rate(tool)
                output = await _run(tool, task, valid)
            result = _bounded(tool, recorded, output)
        except (Exception, asyncio.CancelledError) as cause:
            error = _as_tool_error(name, cause)
            result = Result(name, recorded or _as_sent(arguments), error.status, error=error)
            if isinstance(cause, asyncio.CancelledError):
                keep(await self._record(task, result))
                raise
        result = await self._record(task, result)
        keep(result)
        task.on_result(result)
        return result

    def _check_registered(self, name: str) -> Tool:
        if name not in self.tools:
            choices = f"Use one of: {', '.join(self.tools)}."
            raise ToolError(Status.DENIED, "unknown_tool", "no tool has that name", choices)
        return self.tools[name]

    def _check_budget(self, task: Task, tool: Tool) -> None:
        if not tool.budgeted:
            return
        if task.calls_spent >= task.max_calls:
            message = f"this task has spent its budget of {task.max_calls} calls"
            raise ToolError(Status.DENIED, "budget", message, "Answer with what you have.")
        task.calls_spent += 1

    def _check_rate(self, tool: Tool) -> None:
        if tool.rate and (wait := self._rates.spend(tool.name, tool.rate)):
            message = f"{tool.name} allows {tool.rate.calls} calls in {tool.rate.seconds:g} s"
            raise ToolError(Status.DENIED, "rate", message, "Wait, then retry.", retry_after=wait)

    async def _record(self, task: Task, result: Result) -> Result:
        record = {
            "event": "result",
            "agent": task.agent,
            "task": task.id,
            "tool": result.tool,
            "arguments": result.arguments,
            "status": result.status.value,
            "code": result.error and result.error.code,
        }
        try:
            await self.audit.append(record)
        except sqlite3.Error as cause:
            message = f"the audit log could not be written ({cause}), so the result is withheld"
            error = ToolError(Status.UNAVAILABLE, "audit", message, "Check the state folder.")
            return Result(result.tool, result.arguments, error.status, error=error)
        return result

    def close(self) -> None:
        self.audit.close()
        self._rates.close()


async def _run(tool: Tool, task: Task, arguments: dict[str, Any]) -> Output[Any]:
    leading = [task] if tool.takes_task else []
    if tool.is_async:
        returned = await tool.function(*leading, **arguments)
    else:
        returned = await asyncio.to_thread(tool.function, *leading, **arguments)
    return returned if isinstance(returned, Output) else Output(returned)


def _bounded(tool: Tool, arguments: dict[str, Any], output: Output[Any]) -> Result:
    data = pydantic_core.to_json(output.data)
    if len(data) + sum(len(f.wording) + len(f.value) for f in output.facts) > MAX_RESULT_BYTES:
        message = f"the result is larger than {MAX_RESULT_BYTES} bytes"
        raise ToolError(Status.UNAVAILABLE, "result_too_large", message, "Ask for less.")
    return Result(
        tool.name,
        arguments,
        Status.EMPTY if output.empty else Status.OK,
        pydantic_core.from_json(data),
        output.facts,
        output.provenance or {"source": tool.name},
        unknown=output.unknown,
        brief=output.brief,
    )


def _as_tool_error(name: str, cause: BaseException) -> ToolError:
    if isinstance(cause, ToolError):
        return cause
    if isinstance(cause, TimeoutError):
        return ToolError(Status.UNAVAILABLE, "timeout", "the call ran out of time", "Ask for less.")
    if isinstance(cause, asyncio.CancelledError):
        return ToolError(Status.UNAVAILABLE, "cancelled", "the call was cancelled", "Call again.")
    # An exception's text may hold a secret or a stranger's words: only its type goes on.
    _log.debug("%s crashed", name, exc_info=cause)
    message = f"the tool crashed with {type(cause).__name__}"
    return ToolError(Status.UNAVAILABLE, "tool_crashed", message, "Do not retry; report it.")


def _as_sent(arguments: object) -> Any:
    """Arguments that were never validated, in a form that is safe to store."""
    try:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, default=repr)
    except (TypeError, ValueError, RecursionError):
        return "(not JSON)"
    try:
        parsed = pydantic_core.from_json(text[:MAX_ARGUMENT_BYTES], allow_inf_nan=False)
    except (TypeError, ValueError):
        parsed = None
    is_flat = isinstance(parsed, dict) and text.count("{") + text.count("[") < 10
    return parsed if is_flat else text[:1000].encode(errors="replace").decode()


def _enter(task: Task, result: Result) -> Result:
    """Number a result's facts, and add it to the task."""
    if result.facts:
        origin = Origin(result.tool, result.arguments, result.provenance or {})
        result.facts = [task.facts.issue(fact, origin) for fact in result.facts]
    task.results.append(result)
    return result
