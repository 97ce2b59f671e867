import asyncio
import operator
from contextlib import closing
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from blockcite.evm.provenance import ChainProvenance, Place
from blockcite.runtime import Fact, Gate, Role, Task
from blockcite.runtime.provenance import Origin
from blockcite.runtime.surface import surface
from blockcite.tools.core.calculate import calculate

READINGS = [
    (Fact("", "1250", "DUSD", "amount"), 1, 9),
    (Fact("", "980.5", "DUSD", "amount"), 1, 9),
    (Fact("", "3.5", "DGOLD", "amount"), 1, 9),
    (Fact("", "50", "DUSD", "amount", partial=True), 1, 9),
    (Fact("", "1000", "DUSD", "amount"), 1, 4),
    (Fact("", "1", "DUSD", "amount"), 2, 9),
    (Fact("", "123", kind="text"), 1, 9),
]
shares_the_gate = settings(suppress_health_check=list(HealthCheck))


@pytest.fixture
def work_out(home):
    def work_out(*expressions):
        task = Task()
        for fact, chain, block in READINGS:
            place = Place(chain, block, f"0x{block:064x}", "2026-01-01T00:00:00Z")
            task.facts.issue(fact, Origin("read", {}, ChainProvenance(place=place)))
        return [asyncio.run(gate.call(task, "calculate", {"expression": e})) for e in expressions][
            -1
        ]

    with closing(Gate([calculate], home)) as gate:
        yield work_out


@pytest.mark.parametrize(
    ("expressions", "shown"),
    [
        (["{f1} + {f2}"], "2230.5 DUSD"),
        (["abs(f2 - f1)"], "269.5 DUSD"),
        (["sum(f1, -f2, max(f1, f2), -min(f1, f2))"], "539 DUSD"),
        (["f2 / f1"], "0.7844"),
        (["f3 / f1"], "0.0028 DGOLD / DUSD"),
        (["f1 / f3"], "≈357.142857142857142857 DUSD / DGOLD"),
        (["f1 / f3", "f8 * f3"], "1250 DUSD"),
        (["f1 > f2"], "true (1250 DUSD > 980.5 DUSD)"),
        (["f1 / f2", "f8 != f8"], "false (≈1.274859765425803162 != ≈1.274859765425803162)"),
        (["f1 - f1 + 1000000"], "1000000 DUSD (assuming 1000000)"),
        (["f1 * 2", "f8 + f2"], "3480.5 DUSD (assuming 2)"),
        (["0.1 + 0.2"], "0.3 (not a reading; assuming 0.1, 0.2)"),
        (["1e3", "f8"], "1000 (not a reading; assuming 1e3)"),
        (["f1 + f4"], "1300 DUSD (from an incomplete scan)"),
        (["f1 - f5"], "250 DUSD (across blocks 4, 9)"),
    ],
)
def test_a_result_prints_with_its_unit_and_its_caveats(work_out, expressions, shown):
    assert work_out(*expressions).facts[0].shown == shown


def test_a_result_remembers_its_expression_inputs_and_block(work_out):
    result = work_out("f1 - f2")
    assert result.facts[0].claim == "Calculated, f1 - f2 is 269.5 DUSD"
    assert (result.facts[0].inputs, result.provenance["block_number"]) == (("f1", "f2"), 9)
    assert "block_number" not in work_out("f1 - f5").provenance


REFUSED = {
    "mixes different units": ["f1 + f3", "f1 > f3", "max(f1, f3)", "f1 + f6", "f1 + f1 / f2"],
    "no tool has issued": ["f99"],
    "not a number": ["f7"],
    "divides by zero": ["f1 / (f2 - f2)", "0 ** -1"],
    "exponent": ["9 ** 9 ** 9", "2 ** 0.5", "2 ** f1"],
    "too large": ["(9 ** 256) ** 256", "9" * 900],
    "longer than": ["1+" * 500 + "1"],
    "too deeply": ["-" * 400 + "1"],
    "are allowed": ["", "open(f1)", "f1.real", "1 < 2 < 3", "0x10", "1j", "1e999", "１", "'a'"],
}


def test_what_cannot_be_worked_out_is_refused_with_the_reason(work_out):
    for why, expressions in REFUSED.items():
        for expression in expressions:
            result = work_out(expression)
            assert result.status == "invalid_argument", expression
            assert why in result.error.message, expression


OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
DECIMALS = st.builds("{}.{:018}".format, st.integers(1, 2**256), st.integers(0, 10**18 - 1))


@shares_the_gate
@given(DECIMALS, st.lists(st.tuples(st.sampled_from("+-*/"), DECIMALS), max_size=4))
def test_arithmetic_is_exact_and_says_when_its_digits_are_rounded(work_out, text, steps):
    expected = Fraction(text)
    for sign, operand in steps:
        text, expected = f"({text}){sign}{operand}", OPERATORS[sign](expected, Fraction(operand))
    result = work_out(text)
    error = abs(Fraction(result.data["value"]) - expected)
    assert result.facts[0].exact.number == expected
    assert result.data["exact"] == (error == 0)
    assert error <= abs(expected) / 10**17


PIECES = [*"+-*/(),.<=_e09 ", "**", "f1", "f3", "f7", "{f2}", "min(", "abs(", " if ", "1e99"]


@settings(shares_the_gate, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=8))
def test_no_expression_crashes_it(work_out, expression):
    assert work_out(expression).status in ("ok", "invalid_argument")


@pytest.mark.parametrize(
    ("expressions", "shown"),
    [
        (["percent(f5, f1)"], "80% (across blocks 4, 9)"),
        (["percent(f2 / f1)"], "78.44%"),
        (["round(percent(f1, f1 + f2), 1)"], "≈56%"),
        (["round(f2)"], "≈981 DUSD"),
        (["round(-f2)"], "≈-981 DUSD"),
        (["round(f1, -2)"], "≈1300 DUSD"),
        (["round(f2, 1)"], "980.5 DUSD"),
        (["round(f2)", "f8 + f1"], "≈2231 DUSD"),
        (["percent(f2, f1)", "f8 * f1"], "980.5 DUSD"),
        (["percent(f2, f1)", "f8 > 50"], "true (78.44% > 50) (assuming 50)"),
    ],
)
def test_percent_and_round(work_out, expressions, shown):
    assert work_out(*expressions).facts[0].shown == shown


@pytest.mark.parametrize(
    "expression",
    [
        "percent(f1, f3)",
        "percent(f1)",
        "percent(f1, f1 - f1)",
        "round(f1, f2)",
        "round(f1, 1, 2)",
        "round(f1, 99)",
    ],
)
def test_percent_and_round_refuse_what_has_no_meaning(work_out, expression):
    assert work_out(expression).status == "invalid_argument"


def test_it_is_free_yet_a_role_must_grant_it_and_the_surface_lists_it(home):
    def work_out(task, expression="1 + 1"):
        return asyncio.run(gate.call(task, "calculate", {"expression": expression}))

    with closing(Gate([calculate], home)) as gate:
        task = Task(max_calls=1)
        assert [work_out(task).data["value"] for _ in range(3)] == ["2"] * 3
        assert (task.calls_left, task.calls_spent) == (1, 3)
        task.calls_spent += 1
        assert work_out(task, "2 * 3").data["value"] == "6"
        assert work_out(Task(role=Role(tools=frozenset()))).error.code == "role"
    assert surface([calculate], Role())["tools"] == ["calculate"]


def test_a_chain_of_calculations_cannot_gather_assumptions_without_end(work_out):
    def step(n):
        numbers = ",".join(map(str, range(n * 150, (n + 1) * 150)))
        return f"sum(f{len(READINGS) + n if n else 1},{numbers})"

    assert work_out(*map(step, range(6))).status == "ok"
    assert "more than 1000 typed numbers" in work_out(*map(step, range(7))).error.message
