"""The gate's path for a tool that acts: never twice, never unapproved, never unrecorded."""

import asyncio
import hashlib
import json
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

from blockcite.language import Phrase
from blockcite.runtime import approvals, write_log
from blockcite.runtime.approvals import Approvals, Decision, Request
from blockcite.runtime.audit import AuditLog
from blockcite.runtime.database import DATABASE_ERRORS, Place, open_database, open_to_read
from blockcite.runtime.errors import UsageError
from blockcite.runtime.gaps import note
from blockcite.runtime.result import Code, Earlier, Result, Status, ToolError
from blockcite.runtime.task import Task
from blockcite.runtime.tool import Tool
from blockcite.runtime.write_log import OpenWrite, WriteLog

MIGRATIONS = [approvals.SCHEMA, *write_log.SCHEMA]
_POLL_SECONDS = 0.2
_TWIN_SECONDS = 3
_SETTLE = "Do not repeat it. A person must check, and run `blockcite approvals settle {id}`."


@dataclass(frozen=True)
class Call:
    task: Task
    tool: Tool
    arguments: dict[str, Any]
    """As the function gets them."""
    spelled: dict[str, Any]
    """As JSON, with secrets masked."""
    earlier: Earlier | None = None

    def record(self, event: str, **more: Any) -> dict[str, Any]:
        return self.task.record(event, self.tool.name, self.spelled) | {"status": event} | more


def waiting(place: Place) -> tuple[list[Request], list[OpenWrite]]:
    """The unused requests and the unsettled writes, read without writing anything."""
    with closing(open_to_read(place, MIGRATIONS)) as db:
        return Approvals(db).unused(), WriteLog(db).unsettled()


class Actions:
    def __init__(self, place: Place, audit: AuditLog) -> None:
        self._db, self._audit = open_database(place, MIGRATIONS, "FULL"), audit
        self.approvals, self.write_log = Approvals(self._db), WriteLog(self._db)

    async def perform(
        self,
        call: Call,
        check: Callable[[bool], Awaitable[None]],
        run: Callable[[], Awaitable[Result]],
    ) -> Result:
        """`check` holds the gate's other rules, which a repeat of a finished write is spared.

        It is told whether to charge the call: a write made again for its approval has paid.
        """
        task, tool = call.task, call.tool
        key = _digest(tool.name, tool.key(call.arguments) if tool.key else call.arguments)
        async with task.one_write:
            try:
                return await self._perform(call, key, check, run)
            except _BegunBefore as begun:
                if await self._is_done_soon(begun.write, task) and (
                    done := self._earlier(call, key)
                ):
                    return done
                raise

    async def _perform(
        self,
        call: Call,
        key: str,
        check: Callable[[bool], Awaitable[None]],
        run: Callable[[], Awaitable[Result]],
    ) -> Result:
        task = call.task
        if earlier := self._earlier(call, key):
            return earlier
        await check(key not in task.waiting)
        task.waiting.discard(key)
        await self._audit.append(call.record("request"))
        request_id = await self._approval(call, key)
        write = OpenWrite(os.urandom(4).hex(), call.tool.name, call.spelled)
        if earlier := self._begin(call, key, write, request_id):
            return earlier
        result = task.writes[key] = await self._run(write, run)
        return result

    async def _is_done_soon(self, write: OpenWrite, task: Task) -> bool:
        """A task that several processes share may be making that write in another, just now."""
        ends = time.monotonic() + (_TWIN_SECONDS if task.is_shared else 0)
        while (state := self.write_log.state_in(task.id, write.id)) == "open":
            if time.monotonic() >= ends:
                break
            await asyncio.sleep(_POLL_SECONDS)
        return state == "done"

    def _begin(
        self, call: Call, key: str, write: OpenWrite, request_id: str | None
    ) -> Result | None:
        """Spend the approval and open the write, unless another process has made it meanwhile."""
        try:
            with self._db.transaction():
                if earlier := self._earlier(call, key):
                    return earlier
                if request_id and not self.approvals.use(request_id):
                    message = "the approval has expired, or was used or withdrawn"
                    raise ToolError(Status.DENIED, "approval_spent", message, "Ask again.")
                self.write_log.begin(write, key, call.task.id)
        except DATABASE_ERRORS:  # which may have come after the commit
            self._end(write, happened=False)
            raise
        return None

    def _end(self, write: OpenWrite, happened: bool, data: Any = None) -> None:
        """Until that can be noted the write stays open, which blocks a repeat."""
        end = partial(self.write_log.end, write.id, happened, data)
        try:
            end()
        except DATABASE_ERRORS:
            self._audit.backlog.add(end)

    def _earlier(self, call: Call, key: str) -> Result | None:
        for write in self.write_log.unsettled(key):
            raise _BegunBefore(write)
        if key in call.task.refused:
            raise _refusal()
        if call.tool.repeatable:
            return None
        first = call.task.writes.get(key)
        for data in self.write_log.done(key, call.task.id):
            if first is None:  # the task was taken up again, and has not seen this data yet
                call.task.has_read_strangers |= '"untrusted_text"' in json.dumps(data)
                first = Result(call.tool.name, call.spelled, Status.OK, data)
            gap = note(None, call.task.say("A repeated write was not done again."))
            return replace(first, unknown=[*first.unknown, gap.text], gaps=[*first.gaps, gap])
        return None

    async def _approval(self, call: Call, key: str) -> str | None:
        """The id of an approved request, or None where the role has approved."""
        task, tool, role = call.task, call.tool, call.task.role
        if tool.name in role.preapproved and not tool.always_ask and not task.has_read_strangers:
            by = f"role {role.name}"
            await self._audit.append(
                call.record("decision", status="approved", by=by, reason="pre-approved")
            )
            if not task.has_read_strangers:  # a parallel read may have ended meanwhile
                return None
        draft = Request(
            os.urandom(4).hex(),
            tool.name,
            tool.effect,
            call.spelled | {name: str(call.arguments[name]) for name in tool.paths},
            task.agent,
            role.name,
            task.has_read_strangers,
            time.time() + role.approval_seconds,
        )
        request = self.approvals.open(
            _digest(tool.name, call.arguments, task.agent, role.name), draft
        )
        if request is None:
            message = "too many requests are waiting for approval"
            raise ToolError(Status.DENIED, "approvals_full", message, "Stop, and tell the person.")
        if request.state == "approved":
            return request.id
        await self._audit.append(call.record("pending_human_approval", request=request.id))
        decision = await self._ask(task, request)
        if decision is None:
            message = Phrase(
                "a person must approve this, and request {id} is waiting", id=request.id
            )
            advice = (
                f"Tell the person: `blockcite approvals approve {request.id}`, then call again."
            )
            task.waiting.add(key)
            raise Pending(request, message, advice)
        if not decision.approved:
            task.refused.add(key)
            raise _refusal()
        return request.id

    async def _ask(self, task: Task, request: Request) -> Decision | None:
        """The task's own person decides, unless someone at another front end does so first."""
        if not task.approver:
            return None
        asking = asyncio.ensure_future(task.approver(request))
        try:
            while not asking.done():
                if elsewhere := self.approvals.decision_on(request.id):
                    return elsewhere
                if time.time() >= request.expires:
                    message = "nobody decided before the request expired"
                    raise ToolError(Status.DENIED, "approval_spent", message, "Ask again.")
                await asyncio.wait([asking], timeout=_POLL_SECONDS)
        finally:
            asking.cancel()
            await asyncio.wait([asking])
        if decision := asking.result():
            await self._decide(request, decision, task.id)
        return decision

    async def _run(self, write: OpenWrite, run: Callable[[], Awaitable[Result]]) -> Result:
        """Only the tool itself can say that nothing happened. Anything else leaves it open."""
        try:
            result = await run()
        except ToolError as error:
            if error.status is Status.UNKNOWN_OUTCOME or error.code == Code.RESULT_TOO_LARGE:
                raise _unknown(write, error.message) from None
            self._end(write, happened=False)
            raise
        except TimeoutError:
            raise _unknown(write, "the write ran out of time") from None
        except asyncio.CancelledError as cancelled:
            cancelled.__cause__ = _unknown(write, "the write was cancelled")
            raise
        except Exception as error:
            raise _unknown(write, f"the tool crashed with {type(error).__name__}") from None
        self._end(write, happened=True, data=result.data)
        return result

    async def decide(
        self, request_id: str, decision: Decision, task_id: str | None = None
    ) -> Request:
        """An approved request runs now if a task waits for it, or when its call is made again."""
        request = self.approvals.get(request_id)
        if not await self._decide(request, decision, task_id):
            why = Phrase("request {id} was used or denied just now, elsewhere", id=request.id)
            raise UsageError(why)
        return request

    async def _decide(self, request: Request, decision: Decision, task_id: str | None) -> bool:
        record = {"event": "decision", "status": "approved" if decision.approved else "denied"}
        about = {key: getattr(request, key) for key in ("agent", "role", "tool", "arguments")}
        why = {"request": request.id, "task": task_id, "by": decision.by, "reason": decision.reason}
        await self._audit.append(record | about | why)  # first: an unrecorded yes must not count
        return self.approvals.decide(request.id, decision)

    async def settle(self, write_id: str, happened: bool, by: str, reason: str = "") -> None:
        """Record what a person found out about a write whose outcome was unknown."""
        write = self.write_log.get(write_id)
        record = {"event": "settled", "status": "happened" if happened else "did_not_happen"}
        about = {"tool": write.tool, "arguments": write.arguments, "agent": by, "write": write.id}
        await self._audit.append(record | about | {"by": by, "reason": reason})
        self.write_log.end(write_id, happened)

    def close(self) -> None:
        self._db.close()


class Pending(ToolError):
    def __init__(self, request: Request, message: str, advice: str) -> None:
        super().__init__(Status.DENIED, "pending_human_approval", message, advice)
        self.request = request


class _BegunBefore(ToolError):
    def __init__(self, write: OpenWrite) -> None:
        message = Phrase("the same write was begun before, and its outcome is not known")
        advice = _SETTLE.format(id=write.id)
        super().__init__(Status.UNKNOWN_OUTCOME, "unsettled", message, advice)
        self.write = write


def _refusal() -> ToolError:
    return ToolError(Status.DENIED, "refused", "the person said no", "Do not retry.")


def _unknown(write: OpenWrite, message: str) -> ToolError:
    return ToolError(Status.UNKNOWN_OUTCOME, "unsettled", message, _SETTLE.format(id=write.id))


def _digest(*parts: Any) -> str:
    def exact(value: object) -> object:
        if isinstance(value, set | frozenset):  # whose order differs from process to process
            return sorted(map(_digest, value))
        reveal = getattr(value, "get_secret_value", None)
        return reveal() if reveal else to_jsonable_python(value)

    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=exact).encode()).hexdigest()
