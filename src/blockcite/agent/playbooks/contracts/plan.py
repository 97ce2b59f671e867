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
    call_all = partial(gate.call_all, task)
    found = await _follow(plan, call_all, task.say, lambda f: f"{{{f.id}}}", arguments)
    task.question = found.question
    await read_times(task, list(task.facts.values()))
    gaps = [*gaps_of(task, found.results), *found.gaps]
    recipe = Recipe(name=plan.name)
    answer = Answer(found.template, [fact.id for _, facts in found.cited() for fact in facts])
    return assemble(task, "playbook", answer, found.results, gaps, recipe=recipe)


async def plan_again(plan: Plan, report: Report, recorded: Recorded) -> Rebuilt | None:
    """A fact that the report leaves out gets no placeholder, so the words then differ."""
    if (asked := _asked(report)) is None or len(report.pins) != 1:
        return None
    ids = {line.name: line.id for line in reversed(report.evidence)}
    found = await _follow(
        plan, recorded.call_all, report.say, lambda f: f"{{{ids.get(f.name)}}}", asked
    )
    due = [Due(result, facts, [*result.gaps, *found.gaps]) for result, facts in found.cited()]
    return Rebuilt(found.question, found.template, due)


def _asked(report: Report) -> dict[str, Any] | None:
    """The arguments that its plan was given."""
    match [(call.tool, call.arguments) for call in report.calls[:2]]:
        case [("resolve_name", {"name": name}), (_, dict(arguments))]:
            return {**arguments, "address": name}
        case [(_, dict(arguments)), *_]:
            return arguments
    return None


async def _follow(
    plan: Plan, call_all: CallAll, say: Say, point: Point, arguments: dict[str, Any]
) -> Found:
    """`address` may be an ENS name, which is resolved first, and cited."""
    if "." not in str(name := arguments.get("address")):
        return await plan.follow(call_all, say, point, arguments)
    asked = {"chain_id": arguments.get("chain_id"), "name": name, "block": "latest"}
    named = await first_call(call_all, "resolve_name", asked)
    (address,), name = named.facts, named.arguments["name"]
    found = await plan.follow(call_all, say, point, arguments | {"address": address.value})
    resolved = say("{name} resolves to {address}.", name=name, address=point(address))
    question = say("About {name}: {question}", question=found.question, name=name)
    return Found([named, *found.results], question, f"{resolved}\n{found.template}", found.gaps)


async def first_call(call_all: CallAll, tool: str, arguments: dict[str, Any]) -> Result:
    (result,) = await call_all([(tool, arguments)])
    if result.error:
        raise result.error
    return result
