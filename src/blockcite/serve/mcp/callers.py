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
from blockcite.evm.task import ChainTask
from blockcite.runtime import Result, Role, Tool, ToolError
from blockcite.runtime.result import Code
from blockcite.runtime.task import DEFAULT_CALLS
from blockcite.runtime.untrusted import TextMode
from blockcite.serve.mcp.deadline import hurried, start_call
from blockcite.serve.mcp.elicitation import approver
from blockcite.serve.mcp.memory import Memory, slim
from blockcite.session.session import Session
from blockcite.tools.parameters import Part

IDLE_SECONDS = 120
PIN_SECONDS = 600
PIN_BLOCKS = 100
"""A full node keeps the state of about 128 blocks, and the last call needs time to finish."""
LEAST_PIN_SECONDS = 20
"""By a measured pace. A development chain makes its blocks in bursts, and then none."""
_MEASURING_SECONDS = 2
MAX_RESULTS = DEFAULT_CALLS
"""Of one pin, how many calls a report can still list."""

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
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.session, self.name, self.role, self._clock = session, name, role, clock
        settings = session.settings
        self.text_mode: TextMode = settings.text if "text" in settings.model_fields_set else "fence"
        self.facts = Memory(is_local)
        self._running = 0
        self._pin_lives: dict[int, float] = {}
        """In seconds, by chain."""
        self._begin(has_read_strangers=False)

    def _begin(self, has_read_strangers: bool) -> None:
        self.task = self.session.task(
            self.name,
            role=self.role,
            text_mode=self.text_mode,
            approver=approver,
            speaks_for_person=True,
            has_read_strangers=has_read_strangers,
        )
        self.task.facts = self.facts
        self.task.connect = lambda chain: hurried(self.session.connect(chain))
        self._last_used = self._clock()
        self._ends = float("inf")

    async def call(self, name: str, arguments: Mapping[str, Any]) -> tuple[Result, ChainTask]:
        """One call through the gate, and the task that it was made in."""
        start_call()
        earlier, pinned = self.task, set(self.task.pins)
        result, task = await self._call(name, arguments)
        # Only a failed read shows that the endpoint has forgotten a pin, which then simply ends.
        if (
            task is earlier
            and self._is_forgotten(task, result)
            and result.arguments["chain_id"] in pinned
        ):
            return await self._call(name, arguments)
        return result, task

    async def _call(self, name: str, arguments: Mapping[str, Any]) -> tuple[Result, ChainTask]:
        gate, now = self.session.gate, self._clock()
        tool = gate.tools.get(name)
        takes_new = renewing_parameters(tool) if tool and self.role.grants(tool) else []
        renewed = {key: "latest" for key in takes_new if arguments.get(key) == "new"}
        is_idle = not self._running and now - self._last_used >= IDLE_SECONDS
        if renewed or is_idle or now >= self._ends:
            # What a stranger wrote stays in the client's context, whatever the block.
            self._begin(self.task.has_read_strangers)
        task = self.task
        self._running += 1
        try:
            result = await gate.call(task, name, {**arguments, **renewed})
        finally:
            self._running -= 1
            self._last_used = self._clock()
            self.task.has_read_strangers |= task.has_read_strangers
            self._limit_life(task, now)
        self.facts.note(task, result)
        task.results[:] = map(slim, task.results[-MAX_RESULTS:])
        self._heed(task, result)
        for pin in [pin for pin in task.pins.values() if self._is_unmeasured(pin.chain)]:
            await self._measure(pin)
            self._limit_life(task, now)
        return result, task

    def _limit_life(self, task: ChainTask, now: float) -> None:
        if task is self.task:
            chains = (pin.chain for pin in task.pins.values())
            lives = [self._pin_lives.get(c.id, PIN_BLOCKS * c.block_seconds) for c in chains]
            self._ends = min(self._ends, now + min([PIN_SECONDS, *lives]))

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

    def _heed(self, task: ChainTask, result: Result) -> None:
        """End a pin that the endpoint no longer serves, and say how a caller gets a new one."""
        error, arguments = result.error, result.arguments
        if not (error and isinstance(arguments, dict)):
            return
        if error.code == ChainCode.BLOCK_AFTER_PIN:
            error.next = 'Pass "new" as the block of any tool, which pins the newest; then retry.'
        elif error.code == Code.BUDGET:
            self._advise_on_budget(error)
        elif error.code == ChainCode.REORG and (pin := task.pins.get(arguments.get("chain_id", 0))):
            self.facts.orphan(pin)
            error.next = "Call again: that pins a new block."
            self._end(task)
        elif self._is_forgotten(task, result):
            self._end(task)

    def _advise_on_budget(self, error: ToolError) -> None:
        error.retry_after = math.ceil(min(max(self._ends - self._clock(), 1), IDLE_SECONDS))
        error.next += f" The budget starts again after {error.retry_after} s with no call."
        if any(map(renewing_parameters, self.session.gate.tools_for(self.role))):
            error.next += ' To go on now, pass "new" as the block, which pins the newest.'

    def _end(self, task: ChainTask) -> None:
        if task is self.task:
            self._ends = float("-inf")

    def _is_forgotten(self, task: ChainTask, result: Result) -> bool:
        """Whether a read of the pin itself found its state gone. Older history says nothing."""
        if not (result.error and result.error.code == Kind.PRUNED):
            return False
        pin = task.pins.get(result.arguments.get("chain_id"))
        parts = self.session.gate.tools[result.tool].marked(Part)
        blocks = {result.arguments[name] for name, part in parts.items() if part in _REACHING_BACK}
        return pin is not None and blocks <= {"latest", str(pin.block.number)}
