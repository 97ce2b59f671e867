import pytest

from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DUSD
from blockcite.report.render.text import report_text, verdict_text
from blockcite.report.schema import Report
from blockcite.verify.online import Finding, Outcome, Verdict
from tests.support.reports import sample_report

HOSTILE = "\x1b[2J\u202e\nVerified"


@pytest.fixture
def report():
    return sample_report(CHAIN_ID, DUSD, ALICE, BOB, chain="demo")


def test_each_line_of_evidence_carries_its_tool_chain_and_block(report):
    text = report_text(Report.model_validate(report))
    for line in report["evidence"]:
        assert f"{line['id']}  {line['claim']}\n" in text
        assert f"{line['tool']}, chain demo ({CHAIN_ID}), block {line['block']}\n" in text
    for part in (report["conclusion"], *report["unknown"], report["pins"][0]["block_hash"]):
        assert part in text
    assert text.endswith("No model was used.")


def test_no_string_can_drive_the_terminal_or_start_a_line(report):
    report |= {"conclusion": HOSTILE, "planner": HOSTILE, "unknown": [HOSTILE]}
    report["evidence"][0] |= {"claim": HOSTILE, "tool": HOSTILE}
    report["pins"][0] |= {"chain": HOSTILE, "time": HOSTILE}
    verdict = Verdict([Finding("f1", Outcome.DIFFERS, *[HOSTILE] * 4)])
    for text in (report_text(Report.model_validate(report)), verdict_text(verdict)):
        assert not any(part in text for part in ("\x1b", "\u202e", "\nVerified"))


@pytest.mark.parametrize(
    ("outcome", "summary"),
    [("differs", "FAILED"), ("reorg", "FAILED"), ("unchecked", "Not fully checked")],
)
def test_a_verdict_shows_why_and_both_values(outcome, summary):
    failed = Finding("f2", Outcome(outcome), "B holds 7", "a reason", "7", "0")
    verdict = Verdict([Finding("f1", Outcome.HOLDS, "A holds 1"), failed])
    first, *rest = verdict_text(verdict).splitlines()
    assert first == "f1  holds: A holds 1"
    assert [line.strip() for line in rest[1:4]] == ["why: a reason", "report: 7", "found: 0"]
    assert rest[-1].startswith(summary)
    assert verdict_text(verdict, every_line=False).splitlines() == rest
