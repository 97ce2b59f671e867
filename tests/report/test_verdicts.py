"""What "Verified" means: code has worded the whole conclusion again, and nothing is left out."""

import json
import re
from pathlib import Path

import pytest

import blockcite
from blockcite.agent.playbooks.profile.wording import Wording
from blockcite.cli.main import main
from blockcite.local.demo_addresses import ALICE, BOB, DEUR, FAKE_DUSD, POOL, SWAP_TX, UNUSED
from blockcite.report.check import fill
from blockcite.report.check.context import Context
from blockcite.report.conclusion import placeholders
from blockcite.report.findings import findings_of
from blockcite.report.schema import Report
from tests.support.models import Scripted, balance, read, run_agent

WARNING = r' \(calling itself (\{f\d+\}|"DUSD" \[imitates_known_symbol\])\)'
_PROFILE = {}


@pytest.fixture
def report():
    if not _PROFILE:
        with blockcite.connect(chain="demo") as chain:
            _PROFILE["json"] = chain.profile(ALICE, BOB, prove=True).to_json()
    return json.loads(_PROFILE["json"])


@pytest.fixture
def verify(capsys):
    def verify(report, *flags):
        Path("r.json").write_text(json.dumps(report), encoding="utf-8")
        code = main(["verify", "r.json", "--json", *flags])
        verdict = json.loads(capsys.readouterr().out)
        faults = [f for f in verdict["findings"] if f["outcome"] == "differs"]
        return code, verdict["headline"], faults, verdict["notes"]

    return verify


def reworded(report, change):
    """As a careful forger would: the template, the conclusion and the findings all agree."""
    report["template"], report["conclusion"] = map(
        change, (report["template"], report["conclusion"])
    )
    return with_findings(report)


def with_findings(report):
    found = findings_of(Report.model_validate(report))
    return report | {"findings": [finding.model_dump() for finding in found]}


def line_of(report, shown):
    return next(line for line in report["evidence"] if line["shown"].startswith(shown))


def swapped(report):
    ours, theirs = line_of(report, "1250 DUSD"), line_of(report, "980.5 DUSD")
    report["template"] = report["template"].replace(f"{{{ours['id']}}}", f"{{{theirs['id']}}}")
    report["conclusion"] = report["conclusion"].replace(ours["shown"], theirs["shown"])
    return with_findings(report)


def without_the_warning_and_its_line(report):
    report["evidence"] = [x for x in report["evidence"] if x["subject"] != FAKE_DUSD]
    return reworded(report, lambda text: re.sub(WARNING, "", text, count=1))


def without_an_approval(report):
    report["evidence"].remove(line_of(report, "750 DUSD"))
    return reworded(report, lambda text: re.sub(r" Standing .*?(\}|DUSD)\.", "", text))


def marked_proven(report):
    next(line for line in report["evidence"] if line["name"] == "count")["proof"] = "proven"
    return report


def worded_again(report):
    """As a forger would who has our code: every word follows from the edited fields."""
    saved = Report.model_validate(report)
    template = Wording("en", saved.recipe, saved.evidence, saved.calls).conclusion()
    context = Context.of(saved)
    shown = placeholders(context.cited, saved.pins, saved.say)
    conclusion = fill(template, context, shown, saved.say)
    return with_findings(report | {"template": template, "conclusion": conclusion})


def calls_to(report, tool):
    return [call for call in report["calls"] if call["tool"] == tool]


def with_balances_not_found(report):
    for call in calls_to(report, "get_erc20_balance"):
        call |= {"status": "not_found", "complete": False}
    report["evidence"] = [x for x in report["evidence"] if x["tool"] != "get_erc20_balance"]
    return worded_again(report)


def with_a_longer_scan(report):
    for call in calls_to(report, "get_holdings"):
        call["covered"]["from_block"] = 0
    return worded_again(report)


def with_a_scan_more(report):
    call = calls_to(report, "get_holdings")[0]
    longer = {
        "arguments": call["arguments"] | {"from_block": "0"},
        "covered": call["covered"] | {"from_block": 0},
    }
    report["calls"].append(call | longer)
    return worded_again(report)


def with_a_line_twice(report):
    report["evidence"].append(line_of(report, "1250 DUSD") | {"id": "f900"})
    return worded_again(report)


def with_pin(**fields):
    return lambda report: report | {"pins": [report["pins"][0] | fields]}


FORGERIES = {
    "owes": lambda r: reworded(r, lambda text: text.replace("holds", "owes")),
    "owes everywhere": lambda r: json.loads(json.dumps(r).replace(" holds ", " owes ")),
    "another address": lambda r: reworded(r, lambda text: text.replace(ALICE, BOB)),
    "another placeholder": swapped,
    "a sentence more": lambda r: reworded(r, lambda text: f"{text} It is audited."),
    "no warning": lambda r: reworded(r, lambda text: re.sub(WARNING, "", text, count=1)),
    "no warning, nor its line": without_the_warning_and_its_line,
    "no approval": without_an_approval,
    "no unknown": lambda r: r | {"unknown": []},
    "no unknown, nor gaps": lambda r: r | {"unknown": [], "gaps": []},
    "an unknown more": lambda r: r | {"unknown": [*r["unknown"], "It is audited."]},
    "no findings": lambda r: r | {"findings": []},
    "another question": lambda r: r | {"question": f"Is {ALICE} or {BOB} solvent?"},
    "another chain": with_pin(chain="Ethereum Mainnet"),
    "another date": with_pin(times={"13": "2026-02-01T00:00:00Z"}),
    "a proven mark": marked_proven,
    "balances not found": with_balances_not_found,
    "a longer scan": with_a_longer_scan,
    "a scan more": with_a_scan_more,
    "a line twice": with_a_line_twice,
    "unsupported words": lambda r: r | {"unsupported": "It is audited."},
}


@pytest.mark.parametrize("flags", [(), ("--offline",)], ids=["online", "offline"])
@pytest.mark.parametrize("forge", FORGERIES.values(), ids=FORGERIES.keys())
def test_a_playbooks_report_verifies_only_as_code_wrote_it(report, verify, forge, flags):
    code, headline, *_ = verify(forge(report), *flags)
    is_only_unproven = flags and forge is marked_proven
    assert (code, headline) == ((3, "Not fully checked") if is_only_unproven else (1, "FAILED"))


@pytest.mark.parametrize("flags", [(), ("--offline",)], ids=["online", "offline"])
@pytest.mark.parametrize("since", [None, 9, 16])
def test_an_honest_profile_of_anything_is_verified(verify, flags, since):
    with blockcite.connect(chain="demo") as chain:
        report = chain.profile(
            ALICE, UNUSED, DEUR, FAKE_DUSD, POOL, SWAP_TX, since=since, prove=True
        )
    assert verify(json.loads(report.to_json()), *flags)[:2] == (0, "Verified")


def test_what_no_proof_shows_keeps_a_conclusion_from_being_called_verified(verify):
    with blockcite.connect(chain="demo") as chain:  # the fake token "did not answer then"
        report = json.loads(chain.profile(ALICE, since=5, prove=True).to_json())
    code, headline, _, notes = verify(report, "--offline")
    assert (code, headline) == (0, "Evidence verified; the wording is not checked")
    assert "Not checked: that it leaves out nothing of get_erc20_balance." in notes


def test_so_does_a_note_that_no_call_gives(report, verify):
    report["unknown"].append(words := "It is audited.")
    report["gaps"].append({"kind": "note", "about": None, "text": words})
    code, headline, _, notes = verify(report)
    assert (code, headline) == (0, "Evidence verified; the wording is not checked")
    assert f"Not checked, in Unknown: {words}" in notes


def test_a_shorter_trusted_list_is_named(verify):
    with blockcite.connect(chain="demo") as chain:
        report = json.loads(chain.profile(UNUSED).to_json())
    assert "imitations of DUSD, DGOLD, DEUR" in verify(with_pin(listed=[])(report))[3][-1]


def test_the_verdict_shows_where_the_words_differ_and_the_true_text(report, verify):
    (fault,) = verify(reworded(report, lambda text: text.replace("holds", "owes", 1)))[2]
    assert fault["reported"].startswith("It owes 4.2") and fault["found"].startswith("It holds 4.2")
    assert "ordinary account" not in fault["reported"] + fault["found"]


def test_a_proven_mark_in_a_report_with_no_proofs_fails(report, verify):
    assert verify(report | {"proofs": None})[:2] == (1, "FAILED")


def test_a_claim_with_no_evidence_is_nothing_to_verify(report, verify):
    words = f"{ALICE} is audited, solvent and safe."
    empty = report | {"evidence": [], "findings": [], "template": words, "conclusion": words}
    assert verify(empty)[:2] == verify(empty, "--offline")[:2] == (3, "Nothing to verify")


@pytest.mark.parametrize("fields", [{"edition": 99}, {"recipe": None}])
def test_words_that_cannot_be_rebuilt_are_named_as_not_checked(report, verify, fields):
    forged = reworded(report | fields, lambda text: text.replace("holds", "owes"))
    code, headline, _, notes = verify(forged)
    assert (code, headline) == (0, "Evidence verified; the wording is not checked")
    assert any(note.startswith("Not checked") for note in notes)


def test_a_models_words_are_held_to_the_answer_check_again(verify):
    model = Scripted([balance(ALICE), balance(BOB)], f"{ALICE} holds {{f1}}; {BOB} holds {{f2}}.")
    report = json.loads(run_agent(model).report.to_json())
    assert verify(report)[:2] == (0, "Evidence verified; the wording is not checked")
    forged = reworded(report, lambda text: text.replace(ALICE, BOB))
    assert "is not about" in verify(forged)[2][0]["why"]
    assert "would refuse" in verify(forged | {"edition": None})[3][-1]


def test_a_models_report_keeps_the_notes_of_what_it_cites(verify):
    run = run_agent(Scripted(read("inspect_address", address=DEUR), "It is {f1}."))
    report = json.loads(run.report.to_json())
    assert verify(report)[0] == 0
    assert "rests on its own answers" in verify(report | {"unknown": [], "gaps": []})[2][0]["found"]


def test_an_incomplete_report_says_so_in_the_headline(verify):
    run = run_agent(Scripted(balance(ALICE, chain_id=1), balance(ALICE), "It holds {f1}."))
    assert verify(json.loads(run.report.to_json()))[1].endswith("; the report is incomplete")
