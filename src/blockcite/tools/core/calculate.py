import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Annotated

from pydantic import Field

from blockcite.evm.provenance import on_chain
from blockcite.measures.derived import Calculation
from blockcite.runtime import Fact, Output, Status, Task, ToolError, tool
from blockcite.runtime.arithmetic import Expression, format_number, format_units
from blockcite.runtime.facts import Quantity
from blockcite.runtime.provenance import Basis
from blockcite.runtime.toolset import CORE
from blockcite.tools.contract import READ_RATE
from blockcite.tools.derivation import caveats_of, derived_provenance
from blockcite.tools.parameters import (
    Part,
)

Source = Annotated[str, Field(description='such as "f1 + f2" or "f1 > f2"'), Part.EXPRESSION]


@dataclass(frozen=True)
class Calculated:
    value: str
    unit: str | None
    exact: bool


@tool(effect="read", group=CORE, rate=READ_RATE)
async def calculate(task: Task, expression: Source) -> Output[Calculated]:
    """Exact arithmetic over fact ids: + - * / ** min max sum abs, or one comparison. Reads no
    chain; the result keeps its inputs' unit and block. A number you type prints as an assumption.
    Mixing different tokens is invalid_argument; it is never empty. Up to 1000 characters.
    Use for "Who holds more?" instead of working out any sum, ratio or comparison yourself.
    """
    try:
        parsed = Expression(expression)
        inputs = [_numeric_fact(task, fact_id) for fact_id in parsed.fact_ids]
        several_chains = len({_chain_id(fact) for fact in inputs} - {None}) > 1
        answer = parsed.evaluate({fact.id: _quantity(fact, several_chains) for fact in inputs})
    except ValueError as error:
        message, fix = f"expression: {error}", "Correct the expression."
        raise ToolError(Status.INVALID_ARGUMENT, "bad_expression", message, fix) from None

    ids = tuple(parsed.fact_ids)
    assumed = dict.fromkeys([*(a for fact in inputs for a in fact.assumptions), *parsed.literals])
    caveats = caveats_of(task, ids, list(assumed))
    inherited = {"inputs": ids, "partial": caveats.partial, "assumptions": caveats.assumptions}
    if isinstance(answer, bool):
        data = Calculated(str(answer).lower(), None, exact=True)
        measure = Calculation(parsed.source, _spelled(task, parsed), False, caveats)
        fact = Fact.of(measure, answer, Basis.DERIVED, **inherited)
    else:
        value, exact = format_number(answer.number)
        data = Calculated(value, format_units(answer.units), exact)
        measure = Calculation(parsed.source, None, not exact, caveats)
        fact = Fact.of(
            measure, Decimal(value), Basis.DERIVED, unit=data.unit, exact=answer, **inherited
        )
    return Output(data, [fact], derived_provenance(task, ids))


def _numeric_fact(task: Task, fact_id: str) -> Fact:
    if fact_id not in task.facts:
        raise ValueError("names a fact that no tool has issued yet")
    if not task.facts[fact_id].is_numeric:
        raise ValueError(f"{fact_id} is not a number")
    return task.facts[fact_id]


def _quantity(fact: Fact, name_chains: bool) -> Quantity:
    quantity = fact.exact or Quantity(Fraction(fact.value), ((fact.unit, 1),) if fact.unit else ())
    chain_id = _chain_id(fact)
    if not name_chains or chain_id is None:
        return quantity
    # A testnet's ETH is not the mainnet's.
    return replace(quantity, units=tuple((f"{u} (chain {chain_id})", p) for u, p in quantity.units))


def _chain_id(fact: Fact) -> int | None:
    place = on_chain(fact.origin).place
    return place.chain_id if place else None


def _spelled(task: Task, parsed: Expression) -> str:
    """The expression with values for ids. Their caveats follow once, so they are left out here."""

    def value_of(match: re.Match[str]) -> str:
        fact = task.facts[match[0]]
        rounded = fact.exact and fact.exact.number != Fraction(fact.value)
        return ("≈" if rounded else "") + fact.plain

    return re.sub(r"f[0-9]+", value_of, parsed.source)
