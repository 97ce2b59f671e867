"""A plan of calls and sentences: how it becomes a report, and how `verify` works it out again."""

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
        seen: set[tuple[str, str]] = set()
        for result in self.results:
            yield result, [fact for fact in result.facts if _mark(fact) not in seen]
            seen.update(map(_mark, result.facts))


@dataclass(frozen=True)
class Plan:
    name: str
    """As a report's recipe has it."""
    follow: Callable[[CallAll, Say, Point, dict[str, Any]], Awaitable[Found]]
    """Starts from the arguments of its first call, and raises that call's error if it fails."""
    takes_several: bool = False
    """Whether `address` is a list."""


async def run_plan(plan: Plan, gate: Gate, task: ChainTask, arguments: dict[str, Any]) -> Report:
    task.dates_early, task.over_rate = True, "wait"
    call_all = partial(gate.call_all, task)
    found = await _follow(plan, call_all, task.say, lambda f: f"{{{f.id}}}", arguments)
    task.question = found.question
    await read_times(task, list(task.facts.values()))
    gaps = [*gaps_of(task, found.results), *found.gaps]
    recipe = Recipe(name=plan.name, targets=arguments["address"] if plan.takes_several else [])
    answer = Answer(found.template, [fact.id for _, facts in found.cited() for fact in facts])
    return assemble(task, "playbook", answer, found.results, gaps, recipe=recipe)


async def plan_again(plan: Plan, report: Report, recorded: Recorded) -> Rebuilt | None:
    """A fact that the report leaves out gets no placeholder, so the words then differ."""
    if (asked := _asked(plan, report)) is None or len(report.pins) != 1:
        return None
    ids = {(_about(line.arguments), line.name): line.id for line in reversed(report.evidence)}
    found = await _follow(
        plan, recorded.call_all, report.say, lambda f: f"{{{ids.get(_mark(f))}}}", asked
    )
    due = [Due(result, facts, [*result.gaps, *found.gaps]) for result, facts in found.cited()]
    return Rebuilt(found.question, found.template, due)


def _mark(fact: Fact) -> tuple[str, str]:
    """What tells it from the plan's other facts."""
    return _about(fact.origin.arguments if fact.origin else {}), fact.name


def _about(arguments: Any) -> str:
    return str(arguments.get("address") or arguments.get("name"))


def _asked(plan: Plan, report: Report) -> dict[str, Any] | None:
    """The arguments that its plan was given."""
    names = [call.argument("name") for call in report.calls if call.tool == "resolve_name"]
    others = (call.arguments for call in report.calls if call.tool != "resolve_name")
    if not isinstance(arguments := next(others, None), dict):
        return None
    if plan.takes_several:
        targets = report.recipe.targets if report.recipe else []
        return {**arguments, "address": targets} if targets else None
    return {**arguments, "address": names[0]} if names else arguments


async def _follow(
    plan: Plan, call_all: CallAll, say: Say, point: Point, arguments: dict[str, Any]
) -> Found:
    """An address may be an ENS name, which is resolved first, and cited."""
    given = arguments["address"] if plan.takes_several else [arguments.get("address")]
    addresses, named = [], []
    for each in given:
        if "." in str(each):
            asked = {"chain_id": arguments.get("chain_id"), "name": each, "block": "latest"}
            named.append(await first_call(call_all, "resolve_name", asked))
        addresses.append(named[-1].facts[0].value if "." in str(each) else each)
    address = list(dict.fromkeys(addresses)) if plan.takes_several else addresses[0]
    found = await plan.follow(call_all, say, point, arguments | {"address": address})
    if not named:
        return found
    resolved = [
        say("{name} resolves to {address}.", name=r.arguments["name"], address=point(r.facts[0]))
        for r in named
    ]
    names = ", ".join(each.arguments["name"] for each in named)
    question = say("About {name}: {question}", question=found.question, name=names)
    return Found(
        [*named, *found.results], question, "\n".join([*resolved, found.template]), found.gaps
    )


async def first_call(call_all: CallAll, tool: str, arguments: dict[str, Any]) -> Result:
    (result,) = await call_all([(tool, arguments)])
    if result.error:
        raise result.error
    return result
