"""`check_answer`: the answer check and the report, for a model that is not ours to drive."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from blockcite.evm.reader import Pin
from blockcite.report.answer import Answer, answer_problems, as_meant, context_of, reads_of
from blockcite.report.build import build_report
from blockcite.report.pins import read_times
from blockcite.report.schema import Evidence, Report
from blockcite.report.store import ReportFolder
from blockcite.runtime import Rate, Status, ToolError, tool
from blockcite.runtime.result import Code
from blockcite.runtime.room import ONE_RESULT
from blockcite.runtime.toolset import CORE
from blockcite.serve.mcp.bearing import bearing
from blockcite.serve.mcp.memory import Trace
from blockcite.serve.mcp.parts import as_json
from blockcite.serve.mcp.read_more import READ_MORE
from blockcite.serve.mcp.task import CallerTask
from blockcite.serve.mcp.unread import Unread
from blockcite.serve.mcp.views import report_view
from blockcite.tools.core.calculate import calculate

NAME = "check_answer"
REPORTS = "blockcite://reports/"
_MAX_PROBLEMS = 8
_SHORT_SECTION = 4000


@dataclass(frozen=True)
class Checked:
    report: str
    uri: str
    file: str | None


@tool(effect="read", group=CORE, rate=Rate(calls=600, seconds=60))
async def check_answer(
    task: CallerTask,
    question: Annotated[str, Field(max_length=4000)],
    conclusion: Annotated[str, Field(max_length=4000)],
    evidence: Annotated[list[str], Field(max_length=500, description="fact ids")],
    unknown: Annotated[list[Annotated[str, Field(max_length=500)]], Field(max_length=20)],
) -> Checked:
    """Checks your conclusion, and returns a saved report to show the person, or what is wrong.
    Write no number, in digits or words, not even the question's: put {f1} where a value goes,
    and code prints it with its unit, as in "It holds {f1}." Cite facts of one pin per chain.
    List in unknown what you could not learn. Reads nothing; for arithmetic use calculate.
    """
    memory, answer = task.keep.memory, Answer(conclusion, evidence, unknown)
    cited = context_of(task, answer).cited
    # Each cited call, and whatever else was tried beside it, even under a pin that has ended.
    traces = {fact_id: memory.trace(fact_id) for fact_id in cited}
    task_ids = dict.fromkeys([*(trace.task_id for trace in traces.values()), task.id])
    tried = memory.tried(task_ids)
    pinned = replace(task, question=question, pins=_shared_pins(task, traces, cited.values()))
    for fact_id in cited:  # and none of another question's
        pinned.facts.adopt(memory[fact_id])
    pinned.audit_head = task.audit_head
    reads = [trace.result for trace in traces.values()]
    calls = [result for result in tried.values() if result.tool != READ_MORE.name]
    unread = Unread(task.keep.shelf, traces, pinned.facts)
    pinned.results = [unread.marked(pinned, r) for r in bearing(pinned, answer, reads, calls)]
    await read_times(pinned, pinned.facts.values())
    answer = as_meant(pinned, answer)
    unread.check(answer.conclusion)
    if found := answer_problems(pinned, answer):
        message = "; ".join(found[:_MAX_PROBLEMS])
        fix = f"Correct this and submit again. {unread.advice(pinned.results)}".strip()
        raise ToolError(Status.INVALID_ARGUMENT, Code.ANSWER_REFUSED, message, fix)
    report, _ = build_report(pinned, "an MCP client", answer, reads_of(pinned), [])
    uri, file = _save(task, report)
    memory.unlist(task_ids, through=max(tried, default=0))
    return Checked(_shortest_first(report_view(report, task.text_mode)), uri, file)


CHECK_ANSWER = replace(check_answer, budgeted=False)


def _save(task: CallerTask, report: Report) -> tuple[str, str | None]:
    """Its URI, and for a caller on this machine its file."""
    reports, files = task.keep.reports, task.keep.files
    kept = reports.save(task.agent, report)
    if files and not isinstance(reports, ReportFolder):
        files.put(kept, report.to_json().encode())
    return REPORTS + kept.id, str(files.path(kept).absolute()) if files else None


def _shortest_first(report: str) -> str:
    """A report that will be cut has its long sections last, so its Unknown and pins are seen."""
    if ONE_RESULT.share(0.45).holds(as_json(report)):  # it is sent twice
        return report
    sections = re.split(r"\n\n(?=\S)", report)
    return "\n\n".join(sorted(sections, key=lambda section: max(len(section), _SHORT_SECTION)))


def _shared_pins(
    task: CallerTask, traces: Mapping[str, Trace], cited: Iterable[Evidence]
) -> dict[int, Pin]:
    """For each chain, the newest pin under which all of its cited facts were read."""
    readings = [line for line in cited if line.tool != calculate.name]
    pins = {}
    for chain_id in dict.fromkeys(line.chain_id for line in readings if line.chain_id):
        under = {x.id: traces[x.id].pins for x in readings if x.chain_id == chain_id}
        if orphans := [fact_id for fact_id, own in under.items() if not own]:
            message = f"{orphans[0]} was read at a block that the chain has since replaced"
            raise ToolError(Status.INVALID_ARGUMENT, "orphaned_fact", message, "Read it again.")
        first, *others = under.values()
        shared = [block for key, block in first.items() if all(key in own for own in others)]
        if not shared:
            blocks = {max(b.number for b in own.values()): i for i, own in under.items()}
            examples = [f"{i} under block {n}" for n, i in blocks.items()][:_MAX_PROBLEMS]
            message = f"mixed blocks on chain {chain_id}: {', '.join(examples)}"
            fix = 'Read the older facts again with block "latest", and cite the new ids.'
            raise ToolError(Status.INVALID_ARGUMENT, "mixed_blocks", message, fix)
        newest = max(shared, key=lambda block: block.number)
        pins[chain_id] = task.pin_of(task.allowed(chain_id), newest)
    return pins
