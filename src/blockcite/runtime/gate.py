"""The one door to every tool: check, run, bound, record."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import nullcontext
from contextvars import ContextVar
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pydantic_core

from blockcite.language import Phrase
from blockcite.runtime.actions import Actions, Call
from blockcite.runtime.audit import AuditLog
from blockcite.runtime.database import DATABASE_ERRORS
from blockcite.runtime.outcomes import (
    as_sent,
    as_tool_error,
    describe,
    result_of,
    run_call,
    unrecorded,
)
from blockcite.runtime.rates import Rate, RateLimiter
from blockcite.runtime.redact import HIDDEN
from blockcite.runtime.result import Code, Earlier, Result, Status, ToolError
from blockcite.runtime.roles import Role
from blockcite.runtime.state import State
from blockcite.runtime.task import Task
from blockcite.runtime.together import CALLS_AS_ONE, Asked, Group, collector_put_off, grouped
from blockcite.runtime.tool import Tool
from blockcite.runtime.tracing import span

LONGEST_WAIT = 60
"""Seconds. A rate that frees a call less often than this is a ration, and nobody waits for it."""
_WITHHELD = {"status": Status.UNAVAILABLE.value, "code": Code.AUDIT.value}

_log = logging.getLogger(__name__)
_running: ContextVar["Gate"] = ContextVar("running_gate")


class Gate:
    """A frozen list of tools, with its audit log, rates and approvals in the folder `home`.

    They are in PostgreSQL instead if `BLOCKCITE_STATE_DSN` is set.
    """

    def __init__(
        self, tools: Iterable[Tool], home: Path | str, secrets: Iterable[str] = ()
    ) -> None:
        """`secrets` are kept out of the audit log, beside those that it recognises itself."""
        tools = list(tools)
        self.tools: Mapping[str, Tool] = MappingProxyType({tool.name: tool for tool in tools})
        if len(self.tools) < len(tools):
            raise ValueError("two tools share a name")
        self.state = self._state(Path(home))
        self.audit = AuditLog(self.state.place("audit"), secrets)
        self.rates = RateLimiter(self.state.place("rates"))

    def _state(self, home: Path) -> State:
        return State.as_set(home)

    @cached_property
    def actions(self) -> Actions:
        """Kept requests, and writes whose outcome is unknown."""
        return Actions(self.state.place("actions"), self.audit)

    def tools_for(self, role: Role) -> list[Tool]:
        """All that a model in this role may be shown."""
        return [tool for tool in self.tools.values() if role.grants(tool)]

    async def call(self, task: Task, name: str, arguments: object) -> Result:
        """Make one call. `arguments` is a mapping or JSON text. A failure is a result too."""
        task.enter([result := await self._attempt(task, name, arguments)])
        return result

    async def replay(self, task: Task, name: str, arguments: object, earlier: Earlier) -> Result:
        """Make a call again, over no more than it read the first time."""
        task.enter([result := await self._attempt(task, name, arguments, earlier=earlier)])
        return result

    async def call_all(self, task: Task, calls: Iterable[tuple[str, object]]) -> list[Result]:
        """Make calls concurrently. Facts are numbered in the order asked, not the order done."""
        ended: dict[int, Result] = {}
        alone, groups = grouped(task, self.tools, dict(enumerate(calls)))
        together = [self._attempt_together(task, group, ended) for group in groups]
        with collector_put_off() if groups else nullcontext():
            try:
                await _all_ended([*self._attempts(task, alone, ended), *together])
            finally:
                # One slow call must not cost the task what the others have read.
                task.enter(results := [ended[index] for index in sorted(ended)])
        return results

    def _attempts(
        self, task: Task, asked: Asked, ended: dict[int, Result]
    ) -> list[Awaitable[object]]:
        return [
            self._attempt(task, name, arguments, keep=partial(ended.__setitem__, index))
            for index, (name, arguments) in asked.items()
        ]

    async def _attempt_together(self, task: Task, group: Group, ended: dict[int, Result]) -> None:
        """A call that is refused, fails or is out of the ordinary is then made alone."""
        tool, asked = group.tool, group.asked
        try:
            with span(f"read_together {tool.name}"):
                found = await self._answer_together(task, group)
        except asyncio.CancelledError as cause:
            cut = [self._failure(task, name, given, None, cause) for name, given in asked.values()]
            ended.update(zip(asked, await self._record(task, cut), strict=True))
            raise
        except Exception as cause:
            _log.debug("calls of %s could not be made together", tool.name, exc_info=cause)
            found = {}
        for index, result in zip(found, await self._record(task, [*found.values()]), strict=True):
            with span(f"execute_tool {tool.name}") as traced:
                if traced:
                    describe(traced, task, result, is_known=True)
            ended[index] = result
            task.on_result(result)
        rest = {index: call for index, call in asked.items() if index not in found}
        await _all_ended(self._attempts(task, rest, ended))

    async def _answer_together(self, task: Task, group: Group) -> dict[int, Result]:
        tool, calls = group.tool, await group.admitted(task)
        if not (calls and tool.together):
            return {}
        if tool.rate:
            for _ in range(math.ceil(len(calls) / CALLS_AS_ONE)):
                await self._spend(task, tool.name, tool.rate, tool)
        read = partial(tool.together.function, task, [call.arguments for call in calls.values()])
        async with task.time_limit(tool.timeout):
            outputs = dict(zip(calls, await task.run_together(read), strict=True))
        found = {index: result_of(calls[index], out) for index, out in outputs.items() if out}
        return {index: result for index, result in found.items() if task.charge()}

    async def _attempt(
        self,
        task: Task,
        name: str,
        arguments: object,
        *,
        keep: Callable[[Result], None] = lambda result: None,
        earlier: Earlier | None = None,
    ) -> Result:
        # Any other name is the caller's own text.
        with span(f"execute_tool {name}" if name in self.tools else "execute_tool") as traced:
            result = await self._recorded(task, name[:128], arguments, keep, earlier)
            if traced:
                describe(traced, task, result, is_known=name in self.tools)
        keep(result)
        task.on_result(result)
        return result

    async def _recorded(
        self,
        task: Task,
        name: str,
        arguments: object,
        keep: Callable[[Result], None],
        earlier: Earlier | None,
    ) -> Result:
        spelled = None
        try:
            tool = self._check_granted(task, name)
            _check_task(task, tool)
            valid = _validated(task, tool, arguments)
            spelled = pydantic_core.to_jsonable_python(valid)
            task.role.confine(tool, valid, spelled)
            call = Call(task, tool, valid, spelled, earlier)
            if tool.effect == "read":
                await self._check_bounds(call)
                result = await self._read(call)
            else:
                result = await self._write(call)
        except (Exception, asyncio.CancelledError) as cause:
            result = self._failure(task, name, arguments, spelled, cause)
            if isinstance(cause, asyncio.CancelledError):
                keep((await self._record(task, [result]))[0])
                raise
        return (await self._record(task, [result]))[0]

    def _failure(
        self, task: Task, name: str, arguments: object, spelled: object, cause: BaseException
    ) -> Result:
        error = as_tool_error(name, cause)
        task.has_read_strangers |= error.detail is not None
        if spelled is None:
            takes_secret = name in self.tools and self.tools[name].takes_secret
            spelled = HIDDEN if takes_secret else as_sent(arguments)
        return Result(name, spelled, error.status, error=error)

    async def _read(self, call: Call) -> Result:
        token = _running.set(self)
        try:
            return await run_call(call)
        finally:
            _running.reset(token)

    async def _write(self, call: Call) -> Result:
        check, run = partial(self._check_bounds, call), partial(run_call, call)
        try:
            return await self.actions.perform(call, check, run)
        except DATABASE_ERRORS as cause:  # never the tool's own, which leaves the outcome unknown
            message = Phrase(
                "the write could not be recorded ({cause}), so it was not made", cause=str(cause)
            )
            raise unrecorded(message, cause) from None

    def _check_granted(self, task: Task, name: str) -> Tool:
        if (tool := self.tools.get(name)) and task.role.grants(tool):
            return tool
        names = ", ".join(each.name for each in self.tools_for(task.role))
        choices = Phrase("Use one of: {choices}.", choices=names)
        if tool:
            message = Phrase("role {role} lacks that tool", role=task.role.name)
            raise ToolError(Status.DENIED, Code.ROLE, message, choices)
        raise ToolError(Status.DENIED, Code.UNKNOWN_TOOL, "no tool has that name", choices)

    async def _check_bounds(self, call: Call, charge: bool = True) -> None:
        if call.tool.scope:
            await call.tool.scope(call.task, call.arguments)
        if charge:
            self._check_budget(call.task, call.tool)
            await self._check_rates(call.task, call.tool)

    def _check_budget(self, task: Task, tool: Tool) -> None:
        if not tool.budgeted:
            return
        if tool.free:
            task.free_calls += 1
            task.calls_spent += 1
        elif not task.charge():
            message = Phrase("this task has spent its budget of {budget} calls", budget=task.budget)
            advice = "Answer with what you have, and say what you could not read."
            if free := [each.name for each in self.tools_for(task.role) if each.free]:
                advice = Phrase(
                    "{advice} You can still call {tools}.", advice=advice, tools=", ".join(free)
                )
            raise ToolError(Status.DENIED, Code.BUDGET, message, advice)

    async def _check_rates(self, task: Task, tool: Tool) -> None:
        if rate := task.role.rates.get(tool.name):
            await self._spend(task, f"{task.role.name}/{tool.name}", rate, tool)
        if tool.rate:
            await self._spend(task, tool.name, tool.rate, tool)

    async def _spend(self, task: Task, bucket: str, rate: Rate, tool: Tool) -> None:
        if task.over_rate == "allow":
            return
        if task.over_rate == "wait" and rate.seconds / rate.calls <= LONGEST_WAIT:

            def tell() -> None:
                task.on_progress(Phrase("waiting, as {limit}", limit=_limit(tool, rate)))

            await self.rates.wait_to_spend(bucket, rate, tell)
        elif wait := self.rates.spend(bucket, rate):
            limit = _limit(tool, rate)
            raise ToolError(Status.DENIED, "rate", limit, "Wait, then retry.", retry_after=wait)

    async def _record(self, task: Task, results: list[Result]) -> list[Result]:
        """A record for each of these results of one tool. It gives what the caller may have."""
        if not results:
            return []
        records = [
            task.record("result", result.tool, result.arguments)
            | {"status": str(result.status), "code": result.error and result.error.code}
            for result in results
        ]
        tool = self.tools.get(results[0].tool)
        is_write = tool is not None and tool.effect != "read"
        try:
            task.audit_head = await self.audit.append_all(records, {} if is_write else _WITHHELD)
        except DATABASE_ERRORS as cause:
            if is_write:  # what a write came to must reach the caller
                return results
            message = Phrase(
                "the audit log could not be written ({cause}), so the result is withheld",
                cause=str(cause),
            )
            error = unrecorded(message, cause)
            return [Result(r.tool, r.arguments, error.status, error=error) for r in results]
        return results

    def close(self) -> None:
        self.audit.close()  # first, as its backlog may hold the end of a write
        if "actions" in vars(self):
            self.actions.close()
        self.rates.close()
        self.state.close()


class PrivateGate(Gate):
    """Its records stay in `home`, and out of a team's."""

    def _state(self, home: Path) -> State:
        return State(home)


class UnrecordedGate(Gate):
    """It keeps its records in memory, and so is only for calls that touch nothing outside."""

    def _state(self, home: Path) -> State:
        return State(None)


def inner_gate(tools: Iterable[Tool]) -> Gate:
    """For a read that makes calls of its own: its gate's log and rates, with only these tools."""
    gate = copy(_running.get())
    gate.tools = MappingProxyType({tool.name: tool for tool in tools})
    return gate


async def _all_ended(attempts: list[Awaitable[object]]) -> None:
    """It waits for every attempt even when cancelled, so that each is recorded."""
    for outcome in await asyncio.gather(*attempts, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


def _limit(tool: Tool, rate: Rate) -> str:
    return Phrase(
        "{tool} allows {calls} calls in {seconds:g} s",
        tool=tool.name,
        calls=rate.calls,
        seconds=rate.seconds,
    )


def _check_task(task: Task, tool: Tool) -> None:
    if not isinstance(task, tool.task_type):
        message = Phrase(
            "{tool} needs a {kind}, which this task is not",
            tool=tool.name,
            kind=tool.task_type.__name__,
        )
        advice = "Call a chain's tools through blockcite.connect(), or give them to an Agent."
        raise ToolError(Status.DENIED, "wrong_task", message, advice)


def _validated(task: Task, tool: Tool, arguments: object) -> dict[str, Any]:
    try:
        return tool.validate(arguments)
    except ToolError as error:
        if tool.advise and isinstance(sent := as_sent(arguments), dict):
            error.next = f"{tool.advise(tool, task, sent)} {error.next}".strip()
        raise
