"""A report's calls, made again so that a playbook can go over its plan without new choices."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from blockcite.evm.provenance import ChainProvenance
from blockcite.evm.task import ChainTask
from blockcite.report.schema import CallMade, Report
from blockcite.runtime import Fact, Gate, Result, Status, ToolError
from blockcite.runtime.gaps import Gap
from blockcite.runtime.result import Earlier

_FAILURES = (Status.UNAVAILABLE, Status.DENIED)


class Due(NamedTuple):
    """What a report ought to hold of one result."""

    result: Result
    facts: Sequence[Fact]
    gaps: Sequence[Gap]


@dataclass(frozen=True)
class Rebuilt:
    question: str
    template: str
    due: Sequence[Due]


def call_key(tool: str, arguments: object) -> str:
    return json.dumps([tool, arguments], sort_keys=True)


class Recorded:
    """A call that failed then fails again, and one that the report lacks is not made."""

    def __init__(
        self, report: Report, gate: Gate, task: ChainTask, made: Mapping[str, Result]
    ) -> None:
        """`made` has the calls that checking the evidence has made already, by `call_key`."""
        self._gate, self.task, self._made = gate, task, made
        self._calls = {call_key(call.tool, call.arguments): call for call in report.calls}
        self.chain = task.chains.get(report.pins[0].chain_id) if report.pins else None

    def record_of(self, result: Result) -> CallMade | None:
        return self._calls.get(call_key(result.tool, result.arguments))

    async def call_all(self, calls: Sequence[tuple[str, dict[str, Any]]]) -> list[Result]:
        return await asyncio.gather(*(self._call(*call) for call in calls))

    async def _call(self, tool: str, arguments: dict[str, Any]) -> Result:
        call = self._calls.get(key := call_key(tool, arguments))
        if call is None or call.status in _FAILURES:
            error = ToolError(Status.UNAVAILABLE, "not_recorded", "it gave no result", "")
            return Result(tool, arguments, error.status, error=error)
        if key in self._made:
            return self._made[key]
        earlier = Earlier(ChainProvenance(covered=call.covered))
        return await self._gate.replay(replace(self.task), tool, arguments, earlier)


Playbook = Callable[[Report, Recorded], Awaitable[Rebuilt | None]]
"""Works a report out again, if its recipe is this playbook's."""
