"""Format 2: a line means its measure and value, and its sentence is made when it is shown."""

import csv
import io
import json
import re
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import blockcite
from blockcite.agent.conversation import ToolCall
from blockcite.language import translations
from blockcite.local.demo_addresses import (
    ALICE,
    BOB,
    CHAIN_ID,
    DGOLD,
    DUSD,
    FAKE_DUSD,
    POOL,
    SWAP_TX,
)
from blockcite.measures.balances import Balance
from blockcite.report.parts import InParts
from blockcite.report.render.html import report_html
from blockcite.report.render.markdown import report_markdown
from blockcite.report.render.table import csv_pieces
from blockcite.report.render.text import report_text
from blockcite.report.schema import EDITION, Report, load_report
from blockcite.verify.online import words
from tests.support.evidence import report_of, verdict_on
from tests.support.models import Scripted, run_agent, submit
from tests.support.product import blockcite as command

RELEASED = Path(__file__).parents[1] / "released"
AT = {"chain_id": CHAIN_ID, "block": "latest"}


def dollars(language="en"):
    return report_of(
        "get_erc20_balance", AT | {"holder": ALICE, "token": DUSD}, language, chain="demo"
    )


def edited(report, **changes):
    line = report.evidence[0].model_copy(update=changes)
    return report.model_copy(update={"evidence": [line], "findings": []})


def test_a_line_has_its_measure_and_the_report_its_findings():
    saved = json.loads(dollars().to_json())
    assert (saved["format"], saved["complete"]) == (2, True)
    assert saved["evidence"][0]["measure"] == {"id": "balance", "holder": ALICE, "asset": DUSD}
    assert saved["findings"] == [{"text": f"{ALICE} holds 1250 DUSD", "facts": ["f1"]}]
    coin = report_of("get_native_balance", AT | {"address": ALICE}, chain="demo")
    assert coin.evidence[0].measure["asset"] == "native"


def test_format_2_has_every_field_of_format_1():
    old = json.loads(min(RELEASED.glob("0.1.0/report-*.json")).read_text(encoding="utf-8"))
    new = json.loads(dollars().to_json())
    assert new.keys() > old.keys()
    assert new["evidence"][0].keys() > old["evidence"][0].keys()


def test_a_saved_report_outlives_a_change_of_wording_and_is_shown_in_the_new_one(monkeypatch):
    report = dollars()
    monkeypatch.setattr(Balance, "wording", lambda self, say: f"{self.holder} owns {{value}}")
    monkeypatch.setattr(words, "EDITION", EDITION + 1)
    assert verdict_on(report, chain="demo").ok
    for shown in (
        report_text(report),
        report_markdown(report, {}),
        report_html(report, {}),
        "".join(csv_pieces(InParts.of(report))),
    ):
        assert re.search(" owns 1,?250", re.sub("<.*?>", "", shown))
        assert " holds 1250" not in shown


def test_reports_of_both_formats_outlive_a_change_of_translation(monkeypatch):
    new = dollars("zh")
    old = load_report(RELEASED / "0.1.0/report-chinese.json")
    held = next(line.id for line in old.evidence if line.tool == "get_erc20_balance")
    monkeypatch.setitem(translations("zh"), "{holder} holds {value}", "{holder} 现有 {value}")
    monkeypatch.setattr(words, "EDITION", EDITION + 1)
    assert "现有" in dollars("zh").evidence[0].claim
    assert verdict_on(new, chain="demo").ok
    assert [f.outcome for f in verdict_on(old, chain="demo").findings if f.id == held] == ["holds"]


@pytest.mark.parametrize(
    "change",
    [{"holder": BOB}, {"asset": DGOLD}, {"asset": "native"}, {"id": "total_supply"}, {"id": "x"}],
    ids=str,
)
def test_an_edited_measure_fails(change):
    report = dollars()
    forged = edited(report, measure=report.evidence[0].measure | change)
    assert verdict_on(forged, chain="demo").exit_code == 1


@pytest.mark.parametrize(
    "claim",
    [f"{BOB} holds 1250 DUSD", f"{ALICE} holds 9250 DUSD", f"{ALICE} holds 1250 DUSD and 7 ETH"],
)
def test_a_claim_with_other_figures_fails(claim):
    assert verdict_on(edited(dollars(), claim=claim), chain="demo").exit_code == 1


@pytest.mark.parametrize("shown", ["1250 × 1250 DUSD", "less than 1250 DUSD", "1250 DUSDT"])
def test_what_a_conclusion_prints_cannot_be_reworded(shown):
    forged = Report.model_validate_json(dollars().to_json().replace("1250 DUSD", shown))
    assert verdict_on(forged, chain="demo").exit_code == 1


def test_a_finding_in_other_words_fails_and_is_shown_beside_the_true_one():
    saved = json.loads(dollars().to_json())
    saved["findings"][0]["text"] = f"{ALICE} owes 1250 DUSD"
    fault = verdict_on(Report.model_validate(saved), chain="demo").findings[-1]
    assert (fault.outcome, "owes" in fault.reported, "holds" in fault.found) == (
        "differs",
        True,
        True,
    )


def test_a_claim_in_other_words_is_never_shown_and_the_verdict_says_so():
    forged = edited(dollars(), claim=f"{ALICE} stole 1250 DUSD")
    verdict = verdict_on(forged, chain="demo")
    assert "words f1 differently" in verdict.notes[0]
    assert "stole" not in repr(verdict) + report_text(forged) + report_html(forged, {})


def test_a_finding_or_a_claim_to_be_complete_cannot_be_forged():
    saved = json.loads(dollars().to_json())
    failed = {"kind": "failed", "about": None, "text": "A read failed."}
    for change in (
        {"findings": [{"text": f"{ALICE} holds 9 DUSD", "facts": ["f1"]}]},
        {"findings": [{"text": "It is safe", "facts": []}]},
        {"gaps": [failed]},
    ):
        assert verdict_on(Report.model_validate(saved | change), chain="demo").exit_code == 1


def test_a_failed_read_is_a_typed_gap_and_an_absent_thing_hides_nothing():
    def report_after(**arguments):
        call = ToolCall("get_erc20_balance", AT | {"holder": ALICE} | arguments)
        return run_agent(Scripted(call, submit("That is unknown."))).report

    refused, absent = report_after(token=DUSD, block="99"), report_after(token=BOB)
    assert [(gap.kind, gap.about) for gap in refused.gaps] == [("failed", ALICE)]
    assert (refused.complete, absent.complete) == (False, True)
    assert refused.unknown == [gap.text for gap in refused.gaps]


def test_a_loss_is_negative_in_sums_and_in_csv():
    with blockcite.connect(chain="demo") as chain:
        facts = chain.call("explain_transaction", tx_hash=SWAP_TX).facts
        net = {f.subject: f for f in facts if f.meaning.id == "net_change" and f.unit == "DUSD"}
        assert (net[ALICE].value, net[POOL].value) == ("-250", "250")
        total = chain.call("calculate", expression=f"{net[ALICE].id} + {net[POOL].id}")
        assert total.data["value"] == "0"
        assert chain.verify(chain.cite(total, prove=True), offline=True, strict=True).ok
        legs = [Decimal(f.value) for f in facts if f.meaning.id == "swap"]
        assert sorted(leg > 0 for leg in legs) == [False, True]
    rows = csv.DictReader(
        io.StringIO(command("profile", SWAP_TX, "--chain", "demo", "--csv").stdout)
    )
    changes = [
        row["value"] for row in rows if row["name"].startswith("net:") and row["unit"] == "DUSD"
    ]
    assert sorted(changes) == ["-250", "250"]


def test_an_imitated_symbol_has_one_name_in_facts_and_both_in_data():
    scan = {"token": FAKE_DUSD, "from_block": 0, "to_block": "latest", "cursor": "start"}
    with blockcite.connect(chain="demo") as chain:
        result = chain.call("list_recent_transfers", address=ALICE, **scan)
    (transfer,) = (fact for fact in result.facts if fact.meaning.id == "transfer")
    assert transfer.claim.endswith("[imitates_known_symbol]")
    assert set(result.data["transfers"][0]["flags"]) == {
        "imitates_known_symbol",
        "look_alike_symbol",
    }


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BLOCKCITE_HOME", str(tmp_path_factory.mktemp("home")))
        with blockcite.connect(chain="demo") as chain:
            return chain.profile(ALICE, POOL, SWAP_TX, since=12)


JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text(max_size=8)
    | st.sampled_from([BOB, "native", "{value}", "{x}"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


@given(data=st.data(), junk=JUNK)
def test_no_damaged_measure_or_value_crashes_a_view(rich, data, junk):
    line = data.draw(st.sampled_from(rich.evidence))
    key = data.draw(st.sampled_from(sorted(line.measure)))
    value = data.draw(st.just(line.value) | st.text(max_size=8))
    line = line.model_copy(update={"measure": line.measure | {key: junk}, "value": value})
    report = rich.model_copy(update={"evidence": [line]})
    for shown in (
        report_text(report),
        report_markdown(report, {}),
        report_html(report, {}),
        "".join(csv_pieces(InParts.of(report))),
    ):
        assert line.id in shown
