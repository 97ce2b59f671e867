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
from blockcite.runtime import Fact, Task, Untrusted
from blockcite.runtime.arithmetic import format_number
from blockcite.runtime.result import MAX_FACTS_SHOWN
from blockcite.runtime.untrusted import TextMode, escape
from blockcite.tools.core.calculate import _caveats, _place, _readings

_MAX_STRING, _MAX_CODE_SHOWN, _MAX_LITERALS = 200, 1000, 12
_HEX = r"0[xX][0-9a-fA-F]{3,}|\b(?=[0-9]*[a-fA-F])[0-9a-fA-F]{40,}"
_QUOTED_HEXES = re.compile(rf"""(['"](?:{_HEX})['"])(?:,\s*['"](?:{_HEX})['"])+""")
_AMOUNT = ("raw_amount", "decimals", "unit")


@dataclass(frozen=True)
class _Amount:
    raw: Any
    decimals: Any
    unit: Any


class _Computed(Fact):
    """A person is shown the code with each value. The model wrote it, and is spared it."""

    def claim_for_model(self, mode: TextMode) -> str:
        return f"{self.name} is {self.text.for_model(mode) if self.text else self.shown}"


def facts_of(task: Task, code: str, program: Program, calls: Calls, result: Any) -> list[Fact]:
    values = list(islice(_values("result", result), MAX_FACTS_SHOWN + 1))
    if len(values) > MAX_FACTS_SHOWN:
        raise CodeError(f"its result holds more than {MAX_FACTS_SHOWN} values")
    shared, caveats = _origin(task, program, calls)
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
        fact = replace(shared, name=name, **_fields(task, value, calls, texts, known))
        wording = task.say(
            "Computed, {name} is {value}. The code: {code}",
            name=_inert(name),
            code=_inert(Untrusted(shown_code).quoted()),
        )
        facts.append(replace(fact, wording=wording, display=_inert(f"{fact.shown} ({caveats})")))
    return facts


def shared_place(task: Task, fact: Fact) -> dict[str, Any]:
    places = [_place(reading) for reading in _readings(task, fact)]
    return places[0] if places and all(place == places[0] for place in places) else {}


def _origin(task: Task, program: Program, calls: Calls) -> tuple[Fact, str]:
    """What all of a run's facts have in common, and the words that follow each value."""
    inputs = {fact.id: fact for result in calls.made for fact in result.facts}
    passed = {str(v).lower() for r in calls.made if r.facts for v in r.arguments.values()}
    typed = program.literals(passed | {result.tool for result in calls.made})
    typed = [escape(text[:40]) + "…" * (len(text) > 40) for text in map(_without_hex, typed)]
    assumed = list(dict.fromkeys([*(a for i in inputs.values() for a in i.assumptions), *typed]))
    uncited = sorted({result.tool for result in calls.made if not result.facts})
    shared = _Computed(
        *("", ""),
        inputs=tuple(inputs),
        partial=any(fact.partial for fact in inputs.values()),
        assumptions=(*assumed[:_MAX_LITERALS], *["…"] * (len(assumed) > _MAX_LITERALS)),
        basis=("uncited",) if uncited else (),
    )
    caveats = [task.say("computed by code"), *_caveats(task, shared)]
    if uncited:
        caveats.append(task.say("also from {tools}, which gave no fact", tools=", ".join(uncited)))
    return shared, "; ".join(caveats)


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


def _fields(
    task: Task, value: Any, calls: Calls, texts: dict[str, Untrusted], known: dict[str, str]
) -> dict[str, Any]:
    match value:
        case _Amount(int(raw), int() | None as decimals, str() | None as unit) if (
            unit,
            decimals,
        ) in calls.units:
            digits, _ = format_number(Fraction(raw, 10 ** (decimals or 0)))
            kind = "raw_amount" if decimals is None else "amount"
            return {"value": digits, "unit": unit, "kind": kind if unit else "number"}
        case _Amount():
            raise CodeError("an amount needs a whole raw_amount, and the unit and decimals it had")
        case bool():
            verdict = task.say("true") if value else task.say("false")
            return {"value": str(value).lower(), "kind": "boolean", "display": verdict}
        case int():
            return {"value": str(value)}
        case str() if value in texts:
            text = texts[value]
            return {"value": escape(text.untrusted_text), "kind": "text", "text": text}
        case str() if len(value) > _MAX_STRING:
            raise CodeError(f"its result has a string of more than {_MAX_STRING} characters")
        case str() if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value):
            return {"value": value}
        case str() if value.lower() in known:
            return {"value": known[value.lower()], "kind": "address"}
        case str():
            quoted = _inert(Untrusted(value).quoted())
            return {"value": escape(value), "kind": "description", "display": quoted}
    return {"value": "none", "kind": "description", "display": task.say("nothing")}


def _without_hex(text: str) -> str:
    """An address in a claim may be repeated in the answer, so one that was only typed goes."""
    return re.sub(_HEX, "0x…", _QUOTED_HEXES.sub(r"\1, …", text))


def _inert(text: str) -> str:
    return text.replace("{value}", "{ value }")
