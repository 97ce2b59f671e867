import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from blockcite.engines.sandbox import interpreter
from blockcite.engines.sandbox.calls import Calls
from blockcite.engines.sandbox.program import CodeError, Program
from blockcite.evm.task import ChainTask
from blockcite.runtime import Output, Rate, Status, Tool, ToolError, tool
from blockcite.runtime.gate import inner_gate
from blockcite.runtime.result import Earlier, Result
from blockcite.tools.derivation import derived_provenance
from blockcite.tools.sandbox import SANDBOX
from blockcite.tools.sandbox.values import facts_of

_AT_ONCE = 4
_MAX_NOTES = 10


@dataclass(frozen=True)
class Run:
    values: int
    calls: int


def code_tool(tools: Sequence[Tool]) -> Tool:
    """`run_code`, whose programs can call those of `tools` that only read.

    Their gate has nothing else registered. The audit log, rates, role, budget and pin are those of
    the call that runs the program.
    """
    reads = [each for each in tools if each.effect == "read" and not each.third_party]
    workers = asyncio.Semaphore(_AT_ONCE)

    @tool(
        effect="read",
        group=SANDBOX,
        rate=Rate(calls=600, seconds=60),
        timeout=180,
        open_ended=True,
        untrusted=["error.detail"],
        risk="run its own Python, with no files or network, over the role's read-only tools",
    )
    async def run_code(
        task: ChainTask, code: Annotated[str, Field(max_length=50_000, description="Python")]
    ) -> Output[Run]:
        """Runs Python for 5 s, with no files, network, floats or /. Read-only tools are functions
        that return their data, at the pinned block; call_all("tool", [arguments, ...]) makes many
        calls at once. Each spends budget; a failed one ends the run. An amount is {"raw_amount":
        int, "decimals", "unit"}; strangers' text is hidden. The last expression's values (up to
        60) become facts; a number you type prints as an assumption. Example: bs =
        call_all("get_native_balance", [dict(chain_id=1, address=a, block="latest") for a in
        addresses]); sorted(zip(addresses, bs), key=lambda p: -p[1]["raw_amount"])[:3]
        Use for "Which of these hold most?"; for one sum or ratio use calculate.
        """
        return await compute(task, code, known=())

    async def replay(task: ChainTask, earlier: Earlier, code: str) -> Output[Run]:
        return await compute(task, code, known=earlier.inputs)

    async def compute(task: ChainTask, code: str, known: Sequence[Result]) -> Output[Run]:
        try:
            program = Program(code)
            async with workers:
                calls = Calls(inner_gate(reads), task, known)
                result = await interpreter.run(program, calls.answer)
            if result is None:
                raise CodeError("its last line must be an expression that gives the result")
            facts = facts_of(task, code, program, calls, result)
        except CodeError as error:
            message = f"code: {error}"
            raise ToolError(Status.INVALID_ARGUMENT, "bad_code", message, "Correct it.") from None
        gaps = list(dict.fromkeys(gap for made in calls.made for gap in made.gaps))
        gaps.sort(key=lambda gap: not gap.kind.is_incomplete)
        data, provenance = (
            Run(len(facts), len(calls.made)),
            derived_provenance(task, facts[0].inputs),
        )
        return Output(data, facts, provenance, gaps[:_MAX_NOTES])

    return replace(run_code, replay=replay)
