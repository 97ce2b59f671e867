"""Every fact of every chain tool passes `verify`, and fails it once its value is changed."""

import pytest

import blockcite
from blockcite.local.demo_addresses import ALICE, CHAIN_ID, DEUR
from blockcite.tools import READ_TOOLS
from tests.support.arguments import sample_arguments
from tests.support.evidence import report_of, verdict_on

RICHER = {"inspect_address": {"address": DEUR}}
# The demo chain has no ENS and no feeds: tests/markets verifies these, and a calculation.
ELSEWHERE = {"resolve_name", "get_price", "calculate"}


each_tool = pytest.mark.parametrize(
    "tool", [tool for tool in READ_TOOLS if tool.name not in ELSEWHERE], ids=lambda tool: tool.name
)


@each_tool
def test_only_a_scan_or_a_simulation_leaves_a_tools_fact_unproven(tool):
    with blockcite.connect(chain="demo") as chain:
        result = chain.call(tool.name, **sample_arguments(tool))
        report = chain.cite(result, prove=True)
        assert chain.verify(report, offline=True).ok
    unproven = [line.id for line in report.evidence if line.proof != "proven"]
    assert unproven == [fact.id for fact in result.facts if fact.basis in ("scanned", "simulated")]


@each_tool
@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_tools_evidence_verifies_until_any_line_is_edited(tool, language):
    arguments = sample_arguments(tool) | RICHER.get(tool.name, {})
    report = report_of(tool.name, arguments, language, chain="demo")
    assert verdict_on(report, chain="demo").exit_code == 0
    for index, line in enumerate(report.evidence):
        edited = line.model_copy(update={"value": line.value + "1"})
        lines = [*report.evidence[:index], edited, *report.evidence[index + 1 :]]
        verdict = verdict_on(report.model_copy(update={"evidence": lines}), chain="demo")
        assert [(f.id, f.exit_code) for f in verdict.findings if f.exit_code] == [(line.id, 1)]


@pytest.mark.parametrize("name", ["chain_id", "address", "block"])
@pytest.mark.parametrize("value", [[[]], {"a": None}, None, 1.5], ids=str)
def test_an_argument_of_the_wrong_shape_never_verifies(name, value):
    arguments = {"chain_id": CHAIN_ID, "address": ALICE, "block": "latest"}
    report = report_of("get_native_balance", arguments, chain="demo")
    report.evidence[0].arguments[name] = value
    assert verdict_on(report, chain="demo").exit_code != 0
