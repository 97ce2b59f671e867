import asyncio
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from blockcite.engines.sandbox import interpreter as sandbox
from blockcite.engines.sandbox.calls import Calls, Replay
from blockcite.engines.sandbox.program import CodeError, Program
from blockcite.evm.task import ChainTask
from blockcite.runtime import Gate, Output, Rate, Status, Tool, ToolError, tool
from blockcite.tools.sandbox.values import facts_of, shared_place

_AT_ONCE = 4
_MAX_NOTES = 10


@dataclass(frozen=True)
class Computed:
    values: int
    calls: int


def code_tool(tools: Sequence[Tool], home: Path, secrets: Sequence[str] = ()) -> Tool:
    """`run_code`, whose programs can call those of `tools` that only read.

    Their gate has nothing else registered. Its audit log and rates are those in `home`, and the
    role, budget and pin are the calling task's.
    """
    reads = [each for each in tools if each.effect == "read" and not each.third_party]
    workers = asyncio.Semaphore(_AT_ONCE)

    @tool(
        effect="read",
        group="sandbox",
        rate=Rate(calls=600, seconds=60),
        timeout=180,
        open_ended=True,
        untrusted=["error.detail"],
        risk="run its own Python, with no files or network, over the role's read-only tools",
    )
    async def run_code(
        task: ChainTask, code: Annotated[str, Field(max_length=50_000, description="Python")]
    ) -> Output[Computed]:
        """Runs Python for 5 s, with no files, network, floats or /. Read-only tools are functions
        that return their data, at the pinned block; call_all("tool", [arguments, ...]) makes many
        calls at once. Each spends budget; a failed one ends the run. An amount is {"raw_amount":
        int, "decimals", "unit"}; strangers' text is hidden. The last expression's values (up to
        60) become facts; a number you type prints as an assumption. Example: bs =
        call_all("get_native_balance", [dict(chain_id=1, address=a, block="latest") for a in
        addresses]); sorted(zip(addresses, bs), key=lambda p: -p[1]["raw_amount"])[:3]
        Use for "Which of these hold most?"; for one sum or ratio use calculate.
        """
        replay = Replay([])
        if isinstance(task.extent, Replay):
            replay, task.extent = task.extent, None  # it is not for the tools that the code calls
        try:
            program = Program(code)
            async with workers:
                with closing(Gate(reads, home, secrets)) as gate:
                    calls = Calls(gate, task, replay)
                    result = await sandbox.run(program, calls.answer)
            if result is None:
                raise CodeError("its last line must be an expression that gives the result")
            facts = facts_of(task, code, program, calls, result)
        except CodeError as error:
            message = f"code: {error}"
            raise ToolError(Status.INVALID_ARGUMENT, "bad_code", message, "Correct it.") from None
        if note := getattr(task.facts, "note", None):  # an MCP caller's facts outlive the task
            for made in calls.made:
                note(task, made)
        notes = list(dict.fromkeys(note for made in calls.made for note in made.unknown))
        provenance = {**shared_place(task, facts[0]), "source": "calculation"}
        return Output(Computed(len(facts), len(calls.made)), facts, provenance, notes[:_MAX_NOTES])

    return run_code
