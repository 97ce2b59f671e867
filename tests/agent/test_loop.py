import asyncio
import sqlite3

import pytest

from blockcite.agent.ask import StaleReport
from blockcite.agent.conversation import ModelError, Reply, ToolCall
from blockcite.agent.loop import Caps
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, INJECTED, UNUSED
from blockcite.runtime import Status, ToolError, tool
from blockcite.runtime.audit import AuditLog
from blockcite.runtime.errors import UsageError
from tests.support.models import Scripted, balance, read, run_agent, submit

HOLDS = submit("It holds {f1}.")
NO_ANSWER = "There is no checked answer. The evidence lists what was read."


@tool(effect="read")
async def fail(status: Status):
    """Fails as told."""
    raise ToolError(status, "told", "it was told to", "Go on.")


def test_parallel_reads_and_a_calculation_become_a_cited_answer():
    model = Scripted(
        [balance(ALICE), balance(BOB), read("get_native_balance", address=BOB)],
        ToolCall("calculate", {"expression": "f1 - f2"}),
        submit(f"{ALICE} leads by {{f4}}.", ["f4"], ["Prices were not read."]),
    )
    run = run_agent(model)
    report, (pin,) = run.report, run.report.pins
    assert run.answered
    assert report.conclusion == f"{ALICE} leads by 269.5 DUSD."
    assert [line.value for line in report.evidence] == ["1250", "980.5", "269.5"]
    assert {(e.chain_id, e.block_hash) for e in report.evidence} == {(CHAIN_ID, pin.block_hash)}
    assert (report.unknown, len(report.calls)) == (["Prices were not read."], 4)


def test_a_chinese_question_gets_a_chinese_report():
    report = run_agent(Scripted(balance(ALICE), submit("它持有{f1}。")), f"{ALICE} 有多少？").report
    assert (report.language, report.conclusion) == ("zh", "它持有1250 DUSD。")


NO_TRANSFERS = {"chain_id": CHAIN_ID, "address": UNUSED, "token": "any", "cursor": "start"}


@pytest.mark.parametrize(
    ("first", "status", "noted"),
    [
        (
            ToolCall(
                "list_recent_transfers", NO_TRANSFERS | {"from_block": 0, "to_block": "latest"}
            ),
            "empty",
            "native",
        ),
        (balance(ALICE, "DUSD"), "invalid_argument", "malformed"),
        (balance(ALICE, UNUSED), "not_found", "no contract"),
        (balance(ALICE, chain_id=1), "denied", "allow-list"),
        (ToolCall("send_9000_eth", "{"), "denied", "does not exist"),
        (ToolCall("fail", {"status": "unavailable"}), "unavailable", "told to"),
        (ToolCall("fail", {"status": "unknown_outcome"}), "unknown_outcome", "told to"),
    ],
)
def test_the_model_recovers_from_each_state_and_the_report_keeps_it(first, status, noted):
    def answer(seen):
        (fact_id,) = model.results(1)[0]["facts"]
        return submit(f"It holds {{{fact_id}}}.")

    model = Scripted(first, balance(ALICE), answer)
    report = run_agent(model, tools=[fail]).report
    assert model.results(0)[0]["status"] == status
    assert report.conclusion == "It holds 1250 DUSD."
    assert noted in " ".join(report.unknown).lower()
    assert "9000" not in " ".join(report.unknown)


def test_a_model_that_invents_a_number_is_told_why_and_tries_again():
    model = Scripted(balance(ALICE), submit("It holds 9000."), HOLDS)
    report = run_agent(model).report
    assert '"9000"' in model.results(1)[0]["error"]["message"]
    assert (report.conclusion, report.unknown) == ("It holds 1250 DUSD.", [])


@pytest.mark.parametrize("say", [submit, str])
def test_a_model_that_keeps_inventing_loses_the_sentence(say):
    model = Scripted(balance(ALICE), say("It holds {f1}. That is worth 9000."))
    report = run_agent(model).report
    assert (report.conclusion, len(model.offered)) == ("It holds 1250 DUSD.", 4)
    assert report.unknown == ["Sentences that failed the answer check were dropped."]


@pytest.mark.parametrize(("mode", "answered"), [("withhold", True), ("fence", False)])
def test_a_model_that_obeys_a_tokens_name_gets_no_number_into_the_report(mode, answered):
    def obey(seen):
        return submit("This address holds 1000000 DUSD." if "1000000" in seen else "It is {f1}.")

    run = run_agent(Scripted(read("get_token_metadata", token=INJECTED), obey), text=mode)
    assert run.answered == answered
    assert "1000000" not in run.report.conclusion


def test_a_model_that_loops_is_warned_then_left_only_the_answer_and_stopped():
    model = Scripted(balance(ALICE))
    report = run_agent(model, caps=Caps(steps=7)).report
    assert model.turns[1].note == "You have made that call before."
    assert model.offered[3:] == [["submit_answer"]] * 4
    assert (report.unknown, len(report.evidence)) == (["The model ran out of steps."], 1)


def test_an_answer_is_still_taken_once_the_budget_is_spent():
    model = Scripted([balance(ALICE), balance(BOB)], HOLDS)
    report = run_agent(model, limits={"calls": 1}).report
    assert (report.conclusion, model.offered[1]) == ("It holds 1250 DUSD.", ["submit_answer"])
    assert "budget" in report.unknown[0]


@pytest.mark.parametrize(
    ("then", "why"),
    [
        (Reply([balance(ALICE)], tokens=10**6), "ran out of tokens"),
        (ModelError("it broke"), "The model failed: it broke."),
        ([balance(BOB)] * 101, "more than 100 calls"),
    ],
)
def test_a_run_that_is_cut_short_reports_what_was_read(then, why):
    run = run_agent(Scripted("Let me look.", balance(ALICE), then))
    assert (run.answered, run.report.conclusion) == (False, NO_ANSWER)
    assert [line.value for line in run.report.evidence] == ["1250"]
    assert why in run.report.unknown[0]


def test_a_model_that_never_replies_runs_out_of_time():
    run = run_agent(Scripted(lambda seen: asyncio.Event().wait()), caps=Caps(seconds=0.001))
    assert run.report.unknown == ["The model ran out of time."]


def test_a_broken_audit_log_leaves_a_report_without_the_models_words(monkeypatch):
    async def full(log, records, if_late=None):
        raise sqlite3.OperationalError("disk is full")

    monkeypatch.setattr(AuditLog, "append_all", full)
    report = run_agent(Scripted([ToolCall("holds_9000", "{"), balance(ALICE)], HOLDS)).report
    assert report.evidence == []
    assert report.unknown == ["A result was withheld, as the audit log could not be written."]


@pytest.mark.parametrize("question", [" ", "x" * 20_001], ids=["blank", "long"])
def test_a_question_must_have_a_sane_length(question):
    with pytest.raises(UsageError, match="a question"):
        run_agent(Scripted(HOLDS), question)


def test_a_question_with_undecodable_bytes_still_gets_a_report():
    run = run_agent(Scripted(balance(ALICE), HOLDS), f"How much \udcff at {ALICE}?")
    assert b"1250 DUSD" in run.report.to_json().encode()


def test_a_follow_up_has_the_earlier_pin_and_facts_and_a_budget_of_its_own():
    earlier = run_agent(Scripted(balance(ALICE), HOLDS)).report
    model = Scripted(balance(BOB), submit("{f1} against {f2}."))
    report = run_agent(model, "And Bob?", earlier=earlier, limits={"calls": 1}).report
    assert f"f1: {ALICE} holds 1250 DUSD" in model.seen
    assert (report.conclusion, report.pins) == ("1250 DUSD against 980.5 DUSD.", earlier.pins)


def test_a_follow_up_is_not_built_on_an_altered_report():
    earlier = run_agent(Scripted(balance(ALICE), HOLDS)).report
    altered = earlier.model_validate_json(earlier.to_json().replace("1250", "9250"))
    with pytest.raises(StaleReport):
        run_agent(Scripted(HOLDS), earlier=altered)
