"""What the two plans share: how one becomes a report, and how `verify` works it out again."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from blockcite.evm.task import ChainTask
from blockcite.language import Say
from blockcite.report.answer import Answer
from blockcite.report.build import assemble
from blockcite.report.pins import read_times
from blockcite.report.schema import Recipe, Report
from blockcite.report.unknown import gaps_of
from blockcite.runtime import Fact, Gate, Result
from blockcite.runtime.gaps import Gap
from blockcite.verify.online.recorded import Due, Rebuilt, Recorded

CallAll = Callable[[Sequence[tuple[str, dict[str, Any]]]], Awaitable[list[Result]]]
Point = Callable[[Fact], str]
"""Gives a fact's placeholder."""


@dataclass(frozen=True)
class Found:
    results: list[Result]
    question: str
    template: str
    gaps: list[Gap] = field(default_factory=list)
    """The plan's own, beside those of its results."""

    def cited(self) -> Iterator[tuple[Result, list[Fact]]]:
        """Each fact once, though every page repeats its count."""
        seen: set[str] = set()
        for result in self.results:
            yield result, [fact for fact in result.facts if fact.name not in seen]
            seen.update(fact.name for fact in result.facts)


@dataclass(frozen=True)
class Plan:
    name: str
    """As a report's recipe has it."""
    follow: Callable[[CallAll, Say, Point, dict[str, Any]], Awaitable[Found]]
    """Starts from the arguments of its first call, and raises that call's error if it fails."""


async def run_plan(plan: Plan, gate: Gate, task: ChainTask, arguments: dict[str, Any]) -> Report:
    task.dates_early, task.over_rate = True, "wait"
    found = await plan.follow(
        partial(gate.call_all, task), task.say, lambda f: f"{{{f.id}}}", arguments
    )
    task.question = found.question
    await read_times(task, list(task.facts.values()))
    gaps = [*gaps_of(task, found.results), *found.gaps]
    recipe = Recipe(name=plan.name)
    answer = Answer(found.template, [fact.id for _, facts in found.cited() for fact in facts])
    return assemble(task, "playbook", answer, found.results, gaps, recipe=recipe)


async def plan_again(plan: Plan, report: Report, recorded: Recorded) -> Rebuilt | None:
    """A fact that the report leaves out gets no placeholder, so the words then differ."""
    first = report.calls[0].arguments if report.calls else None
    if not (isinstance(first, dict) and len(report.pins) == 1):
        return None
    ids = {line.name: line.id for line in reversed(report.evidence)}
    found = await plan.follow(
        recorded.call_all, report.say, lambda f: f"{{{ids.get(f.name)}}}", first
    )
    due = [Due(result, facts, [*result.gaps, *found.gaps]) for result, facts in found.cited()]
    return Rebuilt(found.question, found.template, due)


async def first_call(call_all: CallAll, tool: str, arguments: dict[str, Any]) -> Result:
    (result,) = await call_all([(tool, arguments)])
    if result.error:
        raise result.error
    return result
