import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Annotated

from pydantic import Field

from blockcite.evm.assets import Asset
from blockcite.evm.chains import NATIVE_DECIMALS
from blockcite.evm.provenance import on_chain
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.measures.contracts import is_bare_integer, is_decimals
from blockcite.measures.derived import Calculation
from blockcite.measures.tokens import Decimals
from blockcite.runtime import Fact, Output, Status, Task, ToolError, tool
from blockcite.runtime.arithmetic import Expression, Units, format_number, format_units
from blockcite.runtime.facts import Quantity
from blockcite.runtime.provenance import Basis
from blockcite.runtime.toolset import CORE
from blockcite.tools.contract import READ_RATE
from blockcite.tools.derivation import caveats_of, derived_provenance, readings_beneath
from blockcite.tools.parameters import (
    Part,
)

Source = Annotated[str, Field(description="over the ids of facts already read"), Part.EXPRESSION]
MAX_ASSUMPTIONS = 1000
"""Each result inherits those of its inputs, and no budget ends a chain of calculations."""


@dataclass(frozen=True)
class Calculated:
    value: str
    unit: str | None
    exact: bool


@tool(effect="read", group=CORE, rate=READ_RATE)
async def calculate(task: Task, expression: Source) -> Output[Calculated]:
    """Exact arithmetic over fact ids, after reading them: + - * / ** min max sum abs,
    percent(part, whole), round(value, places), or one comparison. Reads no chain; the result keeps
    its inputs' unit and block. A number you type prints as an assumption. Mixing different tokens
    is invalid_argument; it is never empty. Up to 1000 characters.
    Use for "What share is that?" instead of working out any sum or ratio yourself.
    """
    try:
        parsed = Expression(expression)
        inputs = [_numeric_fact(task, fact_id) for fact_id in parsed.fact_ids]
        several_chains = len({_chain_id(fact) for fact in inputs} - {None}) > 1
        quantities = {fact.id: _quantity(fact, several_chains) for fact in inputs}
        is_bare = any(is_bare_integer(f.measure) for f in readings_beneath(task, parsed.fact_ids))
        tokens = _tokens_by_decimals(task, inputs, several_chains) if is_bare else {}
        twins = {} if several_chains else _wrapped_coin(task, inputs)
        answer = parsed.evaluate(quantities, twins, tokens)
    except ValueError as error:
        message, fix = f"expression: {error}", _how_to_go_on(task)
        raise ToolError(Status.INVALID_ARGUMENT, "bad_expression", message, fix) from None

    ids = tuple(parsed.fact_ids)
    literals = parsed.literals_and_scales() if is_bare else parsed.literals
    assumed = dict.fromkeys([*(a for fact in inputs for a in fact.assumptions), *literals])
    if parsed.literals and len(assumed) > MAX_ASSUMPTIONS:
        message = f"expression: it would rest on more than {MAX_ASSUMPTIONS} typed numbers"
        fix = "Start again from the facts that were read."
        raise ToolError(Status.INVALID_ARGUMENT, "bad_expression", message, fix)
    assumed |= dict.fromkeys(f"{unit} = {other}" for unit, other in parsed.equated.items())
    assumed |= dict.fromkeys(
        task.say("that the integer is scaled as {unit}", unit=format_units(tokens[fact_id]))
        for fact_id in ids
        if fact_id in parsed.scaled_by
    )
    caveats = caveats_of(task, ids, list(assumed))
    inherited = {"inputs": ids, "partial": caveats.partial, "assumptions": caveats.assumptions}
    if isinstance(answer, bool):
        data = Calculated(str(answer).lower(), None, exact=True)
        measure = Calculation(parsed.source, _spelled(task, parsed), False, caveats)
        fact = Fact.of(measure, answer, Basis.DERIVED, **inherited)
    else:
        is_rounded = parsed.is_rounded or any(each.is_rounded for each in quantities.values())
        value, is_whole = format_number(answer.number)
        answer, exact = replace(answer, is_rounded=is_rounded), is_whole and not is_rounded
        data = Calculated(value, format_units(answer.units), exact)
        measure = Calculation(parsed.source, None, not exact, caveats)
        fact = Fact.of(
            measure, Decimal(value), Basis.DERIVED, unit=data.unit, exact=answer, **inherited
        )
    return Output(data, [fact], derived_provenance(task, ids))


calculate = replace(calculate, free=True)


def _how_to_go_on(task: Task) -> str:
    newest = filter(None, map(task.facts.get, reversed(list(task.facts))))
    if numbers := list(islice((fact.id for fact in newest if fact.is_numeric), 20))[::-1]:
        return f"Correct the expression. The newest facts that are numbers: {', '.join(numbers)}."
    return "Nothing has been read yet. First read each value with another tool."


def _wrapped_coin(task: Task, inputs: list[Fact]) -> dict[str, str]:
    """Its unit, and the coin's. One can always be had for the other."""
    chains = task.chains if isinstance(task, ChainTask) else {}
    return {
        Asset.of(chain, chain.wrapped, NATIVE_DECIMALS).unit(task.say): chain.coin
        for fact in inputs
        if (chain := chains.get(_chain_id(fact) or 0)) and chain.wrapped
    }


def _tokens_by_decimals(task: Task, inputs: list[Fact], name_chains: bool) -> dict[str, Units]:
    """For each fact that is a token's decimals, that token's unit."""
    chains, found = task.chains if isinstance(task, ChainTask) else {}, {}
    for fact in inputs:
        is_of_a_token = isinstance(fact.measure, Decimals) or is_decimals(fact.measure)
        if is_of_a_token and (chain := chains.get(_chain_id(fact) or 0)):
            token = Asset.of(chain, Address.parse(fact.subject or ""), int(fact.value))
            found[fact.id] = _quantity(fact.but(unit=token.unit(task.say)), name_chains).units
    return found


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
        exact = fact.exact
        rounded = exact and (exact.is_rounded or exact.number != Fraction(fact.value))
        return ("≈" if rounded else "") + fact.plain.replace(" %", "%")

    return re.sub(r"f[0-9]+", value_of, parsed.source)
