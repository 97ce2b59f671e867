"""A caller: one stdio connection or one bearer token, with its role, its pin and its facts."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from blockcite.evm.chains import Chain
from blockcite.evm.clock import block_time
from blockcite.evm.reader import Pin
from blockcite.evm.rpc.faults import Kind
from blockcite.evm.source import ChainCode
from blockcite.runtime import Result, Role, Tool, ToolError
from blockcite.runtime.database import StateError
from blockcite.runtime.outcomes import state_is_away
from blockcite.runtime.result import Code
from blockcite.runtime.untrusted import TextMode
from blockcite.serve.mcp import check_answer
from blockcite.serve.mcp.deadline import hurried, start_call
from blockcite.serve.mcp.elicitation import approver
from blockcite.serve.mcp.standing import IDLE_SECONDS
from blockcite.serve.mcp.task import CallerTask, Keep
from blockcite.session.session import Session
from blockcite.tools.parameters import Part

PIN_BLOCKS = 100
"""A full node keeps the state of about 128 blocks, and the last call needs time to finish."""
LEAST_PIN_SECONDS = 20
"""By a measured pace. A development chain makes its blocks in bursts, and then none."""
_MEASURING_SECONDS = 2

_RENEWING = (Part.BLOCK, Part.LAST_BLOCK)
_REACHING_BACK = (Part.BLOCK, Part.FIRST_BLOCK, Part.LAST_BLOCK, Part.MOMENT, Part.TRANSACTION)


def renewing_parameters(tool: Tool) -> list[str]:
    """Those that take "new"."""
    return [name for name, part in tool.marked(Part).items() if part in _RENEWING]


class Caller:
    def __init__(
        self,
        session: Session,
        name: str,
        role: Role,
        is_local: bool,
        clock: Callable[[], float] = time.time,
        is_shared: bool = True,
    ) -> None:
        """One that `is_shared` may call other replicas too, if the state is in PostgreSQL."""
        self.session, self.name, self.role, self._clock = session, name, role, clock
        settings = session.settings
        self.text_mode: TextMode = settings.text if "text" in settings.model_fields_set else "fence"
        self.keep = Keep(session, name, is_local=is_local, is_shared=is_shared)
        self._running = 0
        self._pin_lives: dict[int, float] = {}
        """In seconds, by chain."""
        self.task = self._task_called("")

    def _task_called(self, task_id: str) -> CallerTask:
        task = self.session.task_of(
            CallerTask,
            self.name,
            id=task_id,
            role=self.role,
            text_mode=self.text_mode,
            approver=approver,
            speaks_for_person=True,
            keep=self.keep,
            clock=self._clock,
        )
        task.connect = lambda chain: hurried(self.session.connect(chain))
        return task

    def _resume(self, renews: bool = False) -> CallerTask:
        standing, is_busy = self.keep.standing, self._running > 0
        present = standing.resume(self._clock(), renews=renews, is_busy=is_busy)
        if present.task_id != self.task.id:
            self.task = self._task_called(present.task_id)
        self.task.take_up(present)
        return self.task

    def note_strangers(self) -> None:
        """It is being given a stranger's text, by another road than a tool's result."""
        self._resume().has_read_strangers = True
        with self.keep.db.transaction(self.name):
            self.keep.standing.note_use(self._clock(), has_read_strangers=True)

    async def call(self, name: str, arguments: Mapping[str, Any]) -> tuple[Result, CallerTask]:
        """One call through the gate, and the task that it was made in."""
        start_call()
        try:
            result, task, pinned = await self._call(name, arguments)
            # Only a failed read shows that the endpoint has forgotten a pin, which then ends.
            if self._is_forgotten(task, result) and result.arguments["chain_id"] in pinned:
                result, task, _ = await self._call(name, arguments)
        except StateError as cause:
            error = state_is_away(cause)
            return Result(name, None, error.status, error=error), self.task
        return result, task

    async def _call(
        self, name: str, arguments: Mapping[str, Any]
    ) -> tuple[Result, CallerTask, set[int]]:
        """Also gives the chains that were pinned before it."""
        gate, now = self.session.gate, self._clock()
        tool = gate.tools.get(name)
        takes_new = renewing_parameters(tool) if tool and self.role.grants(tool) else []
        renewed = {key: "latest" for key in takes_new if arguments.get(key) == "new"}
        task = self._resume(renews=bool(renewed))
        pinned = set(task.pins)
        if name == check_answer.NAME:  # other replicas have recorded calls of this task too
            task.audit_head = gate.audit.head()[1]
        self._running += 1
        try:
            result = await gate.call(task, name, {**arguments, **renewed})
        finally:
            self._running -= 1
            self.task.has_read_strangers |= task.has_read_strangers
            task.lighten()
            self._limit_life(task, now)
        self._heed(task, result)
        for pin in [pin for pin in task.pins.values() if self._is_unmeasured(pin.chain)]:
            await self._measure(pin)
            self._limit_life(task, now)
        return result, task, pinned

    def _limit_life(self, task: CallerTask, now: float) -> None:
        with suppress(StateError):  # the next call does it
            for chain in (pin.chain for pin in task.pins.values()):
                task.end_by(now + self._pin_lives.get(chain.id, PIN_BLOCKS * chain.block_seconds))

    def _is_unmeasured(self, chain: Chain) -> bool:
        """A pace that the operator has set is believed."""
        own = self.session.settings.chains.items()
        is_set = any(chain.is_called(name) and "block_seconds" in keys for name, keys in own)
        return chain.id not in self._pin_lives and not is_set

    async def _measure(self, pin: Pin) -> None:
        """Once for each chain. If that fails, the table's pace stands."""
        self._pin_lives[pin.chain.id] = PIN_BLOCKS * pin.chain.block_seconds
        with suppress(TimeoutError):
            async with asyncio.timeout(_MEASURING_SECONDS):
                if pace := await block_time(pin.source, pin.block):
                    self._pin_lives[pin.chain.id] = max(PIN_BLOCKS * pace, LEAST_PIN_SECONDS)

    def _heed(self, task: CallerTask, result: Result) -> None:
        """End a pin that the endpoint no longer serves, and say how a caller gets a new one."""
        error, arguments = result.error, result.arguments
        if not (error and isinstance(arguments, dict)):
            return
        if error.code == ChainCode.BLOCK_AFTER_PIN:
            error.next = 'Pass "new" as the block of any tool, which pins the newest; then retry.'
        elif error.code == Code.BUDGET:
            self._advise_on_budget(task, error)
        elif error.code == ChainCode.REORG and (pin := task.pins.get(arguments.get("chain_id", 0))):
            self.keep.memory.orphan(pin.block.hash)
            error.next = "Call again: that pins a new block."
            task.end_by(-math.inf)
        elif self._is_forgotten(task, result):
            task.end_by(-math.inf)

    def _advise_on_budget(self, task: CallerTask, error: ToolError) -> None:
        error.retry_after = math.ceil(min(max(task.ends - self._clock(), 1), IDLE_SECONDS))
        error.next += f" The budget starts again after {error.retry_after} s with no call."
        if any(map(renewing_parameters, self.session.gate.tools_for(self.role))):
            error.next += ' To go on now, pass "new" as the block, which pins the newest.'

    def _is_forgotten(self, task: CallerTask, result: Result) -> bool:
        """Whether a read of the pin itself found its state gone. Older history says nothing."""
        if not (result.error and result.error.code == Kind.PRUNED):
            return False
        pin = task.pins.get(result.arguments.get("chain_id"))
        parts = self.session.gate.tools[result.tool].marked(Part)
        blocks = {result.arguments[name] for name, part in parts.items() if part in _REACHING_BACK}
        return pin is not None and blocks <= {"latest", str(pin.block.number)}
