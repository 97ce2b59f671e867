"""From a program's result to facts: one for each value in it, all with the run's inputs."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice
from typing import Any

from blockcite.engines.sandbox.calls import Calls
from blockcite.engines.sandbox.program import CodeError, Program
from blockcite.measures.derived import Computed
from blockcite.runtime import Fact, Task, Untrusted
from blockcite.runtime.arithmetic import format_number
from blockcite.runtime.facts import Kind
from blockcite.runtime.provenance import Basis
from blockcite.runtime.result import MAX_FACTS_SHOWN
from blockcite.runtime.untrusted import escape
from blockcite.tools.derivation import caveats_of

_MAX_STRING, _MAX_CODE_SHOWN, _MAX_LITERALS = 200, 1000, 12
_HEX = r"0[xX][0-9a-fA-F]{3,}|\b(?=[0-9]*[a-fA-F])[0-9a-fA-F]{40,}"
_QUOTED_HEXES = re.compile(rf"""(['"](?:{_HEX})['"])(?:,\s*['"](?:{_HEX})['"])+""")
_AMOUNT = ("raw_amount", "decimals", "unit")


@dataclass(frozen=True)
class _Amount:
    raw: Any
    decimals: Any
    unit: Any


def facts_of(task: Task, code: str, program: Program, calls: Calls, result: Any) -> list[Fact]:
    values = list(islice(_values("result", result), MAX_FACTS_SHOWN + 1))
    if len(values) > MAX_FACTS_SHOWN:
        raise CodeError(f"its result holds more than {MAX_FACTS_SHOWN} values")
    inputs = tuple(dict.fromkeys(fact.id for made in calls.made for fact in made.facts))
    caveats = caveats_of(task, inputs, _assumptions(task, inputs, program, calls))
    uncited = tuple(sorted({made.tool for made in calls.made if not made.facts}))
    read = json.dumps([[r.data, r.arguments] for r in calls.made if r.facts], default=str)
    texts = {stand_in: text for text, stand_in in calls.texts.items()}
    for text in calls.texts:  # an address in a stranger's text was not read
        read = read.replace(json.dumps(text.untrusted_text), "")
    known = {found.lower(): found for found in reversed(re.findall(_HEX, read))}
    shown_code = _without_hex(code)
    shown_code = shown_code[:_MAX_CODE_SHOWN] + "…" * (len(shown_code) > _MAX_CODE_SHOWN)
    facts = []
    for name, value in values:
        if any(found.lower() not in known for found in re.findall(_HEX, f"{name} {value}")):
            raise CodeError("its result holds an address or hash that none of its reads holds")
        fact = _fact(Computed(name, shown_code, caveats, uncited), value, calls, texts, known)
        facts.append(
            replace(
                fact,
                inputs=inputs,
                partial=caveats.partial,
                assumptions=caveats.assumptions,
                basis=Basis.STORED
                if uncited
                else Basis.DERIVED,  # a result with no fact has no proof
            )
        )
    return facts


def _assumptions(task: Task, inputs: tuple[str, ...], program: Program, calls: Calls) -> list[str]:
    passed = {str(v).lower() for r in calls.made if r.facts for v in r.arguments.values()}
    typed = program.literals(passed | {result.tool for result in calls.made})
    typed = [escape(text[:40]) + "…" * (len(text) > 40) for text in map(_without_hex, typed)]
    inherited = (each for fact_id in inputs for each in task.facts[fact_id].assumptions)
    assumed = list(dict.fromkeys([*inherited, *typed]))
    return assumed[:_MAX_LITERALS] + ["…"] * (len(assumed) > _MAX_LITERALS)


def _values(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and all(key in value for key in _AMOUNT):
        yield name, _Amount(*(value[key] for key in _AMOUNT))
        value = {key: item for key, item in value.items() if key not in _AMOUNT}
    elif not (value and isinstance(value, dict | list | tuple)):
        yield name, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if len(repr(key)) > 70:
            raise CodeError("its result has a key that is too long")
        yield from _values(f"{name}[{escape(repr(key))}]", item)


def _fact(
    measure: Computed, value: Any, calls: Calls, texts: dict[str, Untrusted], known: dict[str, str]
) -> Fact:
    derived = Basis.DERIVED
    match value:
        case _Amount(int(raw), int() | None as decimals, str() | None as unit) if (
            unit,
            decimals,
        ) in calls.units:
            digits, _ = format_number(Fraction(raw, 10 ** (decimals or 0)))
            kind = Kind.RAW_AMOUNT if decimals is None else Kind.AMOUNT
            return Fact.of(measure, digits, derived, unit=unit, kind=kind if unit else Kind.NUMBER)
        case _Amount():
            raise CodeError("an amount needs a whole raw_amount, and the unit and decimals it had")
        case bool() | int():
            return Fact.of(measure, value, derived)
        case str() if value in texts:
            return Fact.of(measure, texts[value], derived)
        case str() if len(value) > _MAX_STRING:
            raise CodeError(f"its result has a string of more than {_MAX_STRING} characters")
        case str() if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value):
            return Fact.of(measure, value, derived, kind=Kind.NUMBER)
        case str() if value.lower() in known:
            return Fact.of(measure, known[value.lower()], derived, kind=Kind.ADDRESS)
        case str():
            return Fact.of(replace(measure, string=value), escape(value), derived)
    return Fact.of(replace(measure, is_nothing=True), "none", derived)


def _without_hex(text: str) -> str:
    """An address in a claim may be repeated in the answer, so one that was only typed goes."""
    return re.sub(_HEX, "0x…", _QUOTED_HEXES.sub(r"\1, …", text))
