import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated, Any

from pydantic import Field

from blockcite.runtime import Fact, Output, Status, Task, ToolError, tool
from blockcite.runtime.arithmetic import Expression, format_number, format_units
from blockcite.runtime.facts import Quantity
from blockcite.tools.parameters import READ_RATE

_PLACE = ("chain_id", "block_number", "block_hash", "block_timestamp")


@dataclass(frozen=True)
class Calculation:
    value: str
    unit: str | None
    exact: bool


@tool(effect="read", group="core", rate=READ_RATE)
async def calculate(
    task: Task, expression: Annotated[str, Field(description='such as "f1 + f2" or "f1 > f2"')]
) -> Output[Calculation]:
    """Exact arithmetic over fact ids: + - * / ** min max sum abs, or one comparison. Reads no
    chain; the result keeps its inputs' unit and block. A number you type prints as an assumption.
    Mixing different tokens is invalid_argument; it is never empty. Up to 1000 characters.
    Use for "Who holds more?" instead of working out any sum, ratio or comparison yourself.
    """
    try:
        parsed = Expression(expression)
        inputs = [_numeric_fact(task, fact_id) for fact_id in parsed.fact_ids]
        several_chains = len({_place(fact)["chain_id"] for fact in inputs} - {None}) > 1
        answer = parsed.evaluate({fact.id: _quantity(fact, several_chains) for fact in inputs})
    except ValueError as error:
        message, fix = f"expression: {error}", "Correct the expression."
        raise ToolError(Status.INVALID_ARGUMENT, "bad_expression", message, fix) from None

    if isinstance(answer, bool):
        data = Calculation(str(answer).lower(), None, exact=True)
        verdict = task.say("true") if answer else task.say("false")
        fact = Fact("", data.value, kind="boolean", display=f"{verdict} ({_spelled(task, parsed)})")
    else:
        value, exact = format_number(answer.number)
        data = Calculation(value, format_units(answer.units), exact)
        fact = Fact("", value, data.unit, exact=answer)
        fact = fact if exact else replace(fact, display=f"≈{fact.shown}")
    fact = replace(
        fact,
        wording=task.say("Calculated, {expression} is {value}", expression=parsed.source),
        name="result",
        inputs=tuple(parsed.fact_ids),
        partial=any(i.partial for i in inputs),
        assumptions=tuple(
            dict.fromkeys([*(a for i in inputs for a in i.assumptions), *parsed.literals])
        ),
    )
    if caveats := _caveats(task, fact):
        fact = replace(fact, display=f"{fact.shown} ({'; '.join(caveats)})")
    places = [_place(reading) for reading in _readings(task, fact)]
    shared = places[0] if places and all(place == places[0] for place in places) else {}
    return Output(data, [fact], {**shared, "source": "calculation"})


def _numeric_fact(task: Task, fact_id: str) -> Fact:
    if fact_id not in task.facts:
        raise ValueError("names a fact that no tool has issued yet")
    if not task.facts[fact_id].is_numeric:
        raise ValueError(f"{fact_id} is not a number")
    return task.facts[fact_id]


def _quantity(fact: Fact, name_chains: bool) -> Quantity:
    quantity = fact.exact or Quantity(Fraction(fact.value), ((fact.unit, 1),) if fact.unit else ())
    chain_id = _place(fact)["chain_id"]
    if not name_chains or chain_id is None:
        return quantity
    # A testnet's ETH is not the mainnet's.
    return replace(quantity, units=tuple((f"{u} (chain {chain_id})", p) for u, p in quantity.units))


def _place(fact: Fact) -> dict[str, Any]:
    provenance = fact.origin.provenance if fact.origin else {}
    return {key: provenance.get(key) for key in _PLACE}


def _readings(task: Task, fact: Fact) -> list[Fact]:
    """The facts beneath a calculation that were read, and not themselves calculated."""
    seen = list(fact.inputs)
    for fact_id in seen:
        seen += [i for i in task.facts[fact_id].inputs if i not in seen]
    facts = [task.facts[fact_id] for fact_id in seen]
    return [f for f in facts if f.origin and f.origin.provenance.get("source") != "calculation"]


def _spelled(task: Task, parsed: Expression) -> str:
    """The expression with values for ids. Their caveats follow once, so they are left out here."""

    def value_of(match: re.Match[str]) -> str:
        fact = task.facts[match[0]]
        rounded = fact.exact and fact.exact.number != Fraction(fact.value)
        return ("≈" if rounded else "") + replace(fact, display=None).shown

    return re.sub(r"f[0-9]+", value_of, parsed.source)


def _caveats(task: Task, fact: Fact) -> list[str]:
    readings, caveats = _readings(task, fact), []
    if not readings:
        caveats.append(task.say("not a reading"))
    if fact.assumptions:
        caveats.append(task.say("assuming {literals}", literals=", ".join(fact.assumptions)))
    if fact.partial:
        caveats.append(task.say("from an incomplete scan"))
    blocks = sorted({_place(reading)["block_number"] for reading in readings} - {None})
    if len(blocks) > 1:
        caveats.append(task.say("across blocks {blocks}", blocks=", ".join(map(str, blocks))))
    return caveats
