import json

import pytest

from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.source import ReadError
from blockcite.evm.values import Chunk
from blockcite.report.schema import Report
from blockcite.verify.online import verify
from tests.support.closed_port import closed_port
from tests.support.product import LOCAL, within
from tests.support.reports import sample_report

ALICE, BOB = "0x" + "12" * 20, "0x" + "34" * 20
OTHER_HASH = "0x" + "ab" * 32
LINES = ("f1", "f2", "f3", "f4")


@pytest.fixture(scope="module")
def token(anvil):
    token = anvil.token("Dollar", "D", 6)
    anvil.send(token, "mint(address,uint256)", ALICE, 1_250_000_000)
    anvil.send(token, "mint(address,uint256)", BOB, 500_000)
    anvil.rpc("anvil_mine", 3)
    return token


@pytest.fixture
def report(anvil, token):
    return sample_report(LOCAL, token, ALICE, BOB, rpc=anvil.url)


def check(report, url, **settings):
    async def work(session):
        return await verify(Report.model_validate(report), session.gate, session.task("test"))

    return within(work, rpc=url, **settings)


def faults(verdict):
    return {f.id: f.outcome for f in verdict.findings if f.outcome != "holds"}


def test_an_honest_report_holds_even_after_the_chain_has_moved_on(anvil, token, report):
    assert [finding.id for finding in check(report, anvil.url).findings] == [
        "pin",
        *LINES,
        "conclusion",
    ]
    anvil.send(token, "mint(address,uint256)", ALICE, 1)
    verdict = check(report, anvil.url)
    assert (faults(verdict), verdict.exit_code) == ({}, 0)


@pytest.mark.parametrize(
    ("path", "forged", "caught"),
    [
        ("evidence.0.value", "1251", "f1 f3"),
        ("evidence.0.claim", f"{BOB} holds 1250 USDC", "f1 f3"),
        ("evidence.0.unit", "USDC", "f1 f3"),
        ("evidence.0.name", "other", "f1 f3"),
        ("evidence.0.block", 2, "f1 f3"),
        ("evidence.0.block_hash", OTHER_HASH, "f1 f3"),
        ("evidence.0.chain_id", 1337, "f1 f3"),
        ("evidence.0.tool", "get_native_balance", "f1 f3"),
        ("evidence.0.arguments.holder", BOB, "f1 f3"),
        ("evidence.0.arguments.token", BOB, "f1 f3"),
        ("evidence.0.arguments.block", "2", "f1 f3"),
        ("evidence.0.arguments.block", "999999", "f1 f3"),
        ("evidence.2.value", "9", "f3"),
        ("evidence.2.shown", "9", "f3 conclusion"),
        ("evidence.2.block_hash", OTHER_HASH, "f3"),
        ("evidence.2.arguments.expression", "f1 - f2", "f3"),
        ("evidence.2.arguments.expression", "1250.5", "f3"),
        ("evidence.2.inputs", [], "f3"),
        ("evidence.2.inputs", ["f3"], "f3"),
        ("evidence.1.id", "f9", "f3"),
        ("evidence.3.arguments.from_block", "3", "f4"),
        ("evidence.3.covered.from_block", 3, "f4"),
        ("evidence.3.covered.from_block", -1, "f4"),
        ("conclusion", "Together they hold 9999.", "conclusion"),
        ("template", "Together they hold {f1}.", "conclusion"),
        ("template", "Together they hold {f99}.", "conclusion"),
        ("pins.0.time", "2020-01-01T00:00:00Z", "pin"),
        ("pins.0.chain", "Sepolia", "pin"),
        ("pins", [], "f1 f2 f3 f4"),
    ],
)
def test_tampering_is_caught_on_its_own_line(anvil, report, path, forged, caught):
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    part = report
    for step in steps:
        part = part[step]
    part[last] = forged
    verdict = check(report, anvil.url)
    assert (faults(verdict), verdict.exit_code) == (dict.fromkeys(caught.split(), "differs"), 1)


def test_a_forgery_that_agrees_with_itself_is_shown_beside_the_truth(anvil, report):
    truth = report["evidence"][1]["value"]
    forged = json.dumps(report).replace('"0.5', '"7.5').replace(" 0.5 ", " 7.5 ")
    finding = check(json.loads(forged), anvil.url).findings[2]
    assert (finding.outcome, finding.reported, finding.found) == ("differs", "7.5", truth)


def test_a_number_typed_into_both_conclusion_and_template_is_caught(anvil, report):
    report["conclusion"] = report["template"] = "Together they hold 9999."
    assert faults(check(report, anvil.url)) == {"conclusion": "differs"}


def test_a_template_that_would_print_gigabytes_is_not_filled(anvil, report):
    report["template"] = "and {f3} " * 5000
    report["evidence"][2]["shown"] = "x" * 10**6
    assert faults(check(report, anvil.url))["conclusion"] == "differs"


def test_without_the_chain_nothing_holds_and_nothing_differs(report):
    with closed_port() as url:
        verdict = check(report, url)
    assert (faults(verdict), verdict.exit_code) == (dict.fromkeys(["pin", *LINES], "unchecked"), 3)


def test_a_report_cannot_add_a_chain_to_the_allow_list(anvil, report):
    verdict = check(json.loads(json.dumps(report).replace(f": {LOCAL}", ": 1")), anvil.url)
    assert verdict.exit_code == 3
    assert "--chain" in verdict.findings[0].why


@pytest.mark.parametrize("chain_id", [LOCAL, None])
def test_a_tool_that_we_lack_leaves_its_line_unchecked(anvil, report, chain_id):
    report["evidence"][0] |= {"tool": "newer_tool", "chain_id": chain_id}
    verdict = check(report, anvil.url)
    assert faults(verdict) == {"f1": "unchecked", "f3": "unchecked"}
    assert "newer_tool" in verdict.findings[1].why


def test_partial_totals_are_compared_only_over_the_same_blocks(anvil, token, report, monkeypatch):
    async def stops_early(source, filters, first, last, at):
        yield Chunk(last, last, [])
        raise ReadError("pruned", "older logs are gone", "Use an archive node.")

    anvil.rpc("evm_mine")
    with monkeypatch.context() as patch:
        patch.setattr(RpcSource, "scan", stops_early)
        partial = sample_report(LOCAL, token, ALICE, BOB, rpc=anvil.url)
        assert faults(check(report, anvil.url)) == {"f4": "unchecked"}
    assert partial["evidence"][3]["partial"]
    assert faults(check(partial, anvil.url)) == {}


def test_a_longer_trusted_list_words_no_claim_anew(anvil, token, report):
    assert faults(check(report, anvil.url, chains={"local": {"tokens": {"USD": token}}})) == {}


@pytest.mark.parametrize("depth", [1, 2], ids=["the pin", "the token too"])
def test_a_replaced_block_is_named_as_a_reorg(anvil, depth):
    token = anvil.token("Dollar", "D", 6)
    anvil.send(token, "mint(address,uint256)", ALICE, 5)
    report = sample_report(LOCAL, token, ALICE, BOB, rpc=anvil.url)
    anvil.rpc("anvil_reorg", depth, [])
    verdict = check(report, anvil.url)
    assert (faults(verdict), verdict.exit_code) == (dict.fromkeys(["pin", *LINES], "reorg"), 1)
