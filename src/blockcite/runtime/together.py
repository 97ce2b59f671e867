"""Which of many calls their tool may answer at once. Each is still checked, and recorded, alone."""

import asyncio
import gc
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter

import pydantic_core

from blockcite.runtime.actions import Call
from blockcite.runtime.result import Status, ToolError
from blockcite.runtime.task import Task
from blockcite.runtime.tool import Tool

CALLS_AS_ONE = 100
"""Fewer go alone. So many together load an endpoint as one does, and spend the tool's rate so."""
_MOST = 1200
"""In one group, which has one time limit and one transaction of the audit log."""
_TURNS_TO_SEND = 100
"""Of the event loop, in which the request of the group before can leave."""
_SECONDS_UNCOLLECTED = 2

Asked = dict[int, tuple[str, object]]
"""Each call's tool and arguments, by its place."""


@dataclass(frozen=True)
class Group:
    tool: Tool
    asked: Asked
    turn: asyncio.Lock
    """Groups are checked one by one, so that the first are read while the last are checked."""

    async def admitted(self, task: Task) -> dict[int, Call]:
        """Those that are valid, within the role and in scope, and alike with the first of them."""
        assert self.tool.together
        async with self.turn:
            for _ in range(_TURNS_TO_SEND):
                await asyncio.sleep(0)
            calls = await self._checked(task)
        key = itemgetter(*self.tool.together.alike)
        first = next((key(call.arguments) for call in calls.values()), None)
        return {index: call for index, call in calls.items() if key(call.arguments) == first}

    async def _checked(self, task: Task) -> dict[int, Call]:
        tool, calls = self.tool, {}
        for index, (_, arguments) in self.asked.items():
            try:
                valid = tool.validate(arguments)
                spelled = pydantic_core.to_jsonable_python(valid)
                task.role.confine(tool, valid, spelled)
                if tool.scope:
                    await tool.scope(task, valid)
            except ToolError as error:
                if error.status is Status.UNAVAILABLE:  # as it would be for each of the others
                    raise
            else:
                calls[index] = Call(task, tool, valid, spelled)
        return calls


def grouped(task: Task, tools: Mapping[str, Tool], asked: Asked) -> tuple[Asked, list[Group]]:
    """The calls that go alone, and the groups."""
    # A budget that runs out must go to the calls in the order asked.
    if not CALLS_AS_ONE <= len(asked) <= task.calls_left:
        return asked, []
    places = defaultdict(list)
    for index, (name, _) in asked.items():
        places[name].append(index)
    alone, groups, turn = dict(asked), [], asyncio.Lock()
    for name, alike in places.items():
        if len(alike) >= CALLS_AS_ONE and (tool := tools.get(name)) and _may_group(task, tool):
            for start in range(0, len(alike), _MOST):
                taken = {index: alone.pop(index) for index in alike[start : start + _MOST]}
                groups.append(Group(tool, taken, turn))
    return alone, groups


def _may_group(task: Task, tool: Tool) -> bool:
    """A rate that the role sets counts every call, in turn."""
    is_open = task.role.grants(tool) and isinstance(task, tool.task_type)
    return bool(tool.together) and is_open and tool.name not in task.role.rates


@contextmanager
def collector_put_off() -> Iterator[None]:
    """Results hold no cycles, yet searching thousands of them for some would double their cost."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    at_the_latest = asyncio.get_running_loop().call_later(_SECONDS_UNCOLLECTED, gc.enable)
    try:
        yield
    finally:
        at_the_latest.cancel()
        gc.enable()
