import json
import re

import pytest

from blockcite.agent.constrained.nicknames import Nicknames
from blockcite.agent.model_names import open_model
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DUSD, SWAP_TX
from blockcite.runtime import tool
from tests.support.models import model_server, openai_reply, run_agent

QUESTION = f"How much of {DUSD} does {ALICE} hold?"
READ = {"holder": "0xB", "token": "0xA"}


def step(tool, **arguments):
    return openai_reply(content=json.dumps({"tool": tool, "arguments": arguments}))


BALANCE = step("get_erc20_balance", **READ)
ANSWER = step("submit_answer", conclusion="0xB holds {f1}.", evidence=["f1"], unknown=[])


def run(*replies, question=QUESTION, **options):
    with model_server(*replies) as server:
        outcome = run_agent(
            open_model("openai:small", server.url, "constrained", {}), question, **options
        )
    return outcome, [request.body for request in server.requests]


def offered(body):
    choices = body["response_format"]["json_schema"]["schema"]["anyOf"]
    return {c["properties"]["tool"]["const"]: c["properties"]["arguments"] for c in choices}


def test_the_model_works_with_nicknames_and_the_report_has_whole_addresses():
    outcome, bodies = run(BALANCE, ANSWER)
    assert outcome.report.conclusion == f"{ALICE} holds 1250 DUSD."
    whole = {"chain_id": CHAIN_ID, "holder": ALICE, "token": DUSD, "block": "latest"}
    assert outcome.report.evidence[0].arguments == whole
    assert ALICE not in json.dumps(bodies)
    assert "tools" not in bodies[0]


def test_a_call_that_was_made_is_not_offered_again():
    _, bodies = run(BALANCE, ANSWER)
    assert READ in offered(bodies[0])["get_erc20_balance"]["enum"]
    assert READ not in offered(bodies[1]).get("get_erc20_balance", {}).get("enum", [])


def conclusions(body):
    return re.compile(offered(body)["submit_answer"]["properties"]["conclusion"]["pattern"])


def test_a_conclusion_can_only_give_a_value_to_its_own_subject():
    _, bodies = run(BALANCE, ANSWER)
    assert conclusions(bodies[1]).match("0xB holds {f1}.")
    for text in ("0xB holds 1250.", "0xB holds {f2}.", "0xA holds {f1}.", "0xB sent {f1}."):
        assert not conclusions(bodies[1]).match(text)


def test_a_comparison_reads_both_sides_and_calculates_before_it_may_answer():
    reads = [step("get_erc20_balance", holder=holder, token="0xC") for holder in ("0xA", "0xB")]
    said = "0xA holds {f1}. 0xB holds {f2}. 0xB has more than 0xA."
    ending = [step("calculate", expression="f1 > f2"), step("submit_answer", conclusion=said)]
    outcome, bodies = run(*reads, *ending, question=f"Who holds more DUSD, {BOB} or {ALICE}?")
    assert offered(bodies[1]) == {
        "get_erc20_balance": {"enum": [{"holder": "0xB", "token": "0xC"}]}
    }
    assert list(offered(bodies[2])) == ["calculate"]
    assert conclusions(bodies[3]).match(said)
    assert not conclusions(bodies[3]).match(
        said.replace("0xB has more than 0xA", "0xA has more than 0xB")
    )
    assert [line.value for line in outcome.report.evidence] == ["980.5", "1250", "false"]


def test_a_period_is_found_first_and_its_scan_starts_inside_it():
    scan = step("list_recent_transfers", address="0xA", token="0xB", from_block="13")
    steps = [
        step("find_block", when="15 days ago"),
        scan,
        step("submit_answer", conclusion="0xA 共转出 {f6}。"),
    ]
    outcome, bodies = run(*steps, question=f"{ALICE} 最近 15 天转出了多少 DUSD？")
    assert offered(bodies[0]) == {"find_block": {"enum": [{"when": "15 days ago"}]}}
    assert {way["from_block"] for way in offered(bodies[1])["list_recent_transfers"]["enum"]} == {
        "13"
    }
    assert conclusions(bodies[2]).match("0xA 共转出 {f6}。")
    assert outcome.report.conclusion == f"{ALICE} 共转出 175.5 DUSD（区块 13 至 16）。"


def test_a_follow_up_can_state_the_earlier_facts_and_nothing_else():
    first, _ = run(BALANCE, ANSWER)
    _, bodies = run(step("submit_answer", conclusion="{f1}"), question="So?", earlier=first.report)
    assert conclusions(bodies[0]).match("0xB holds {f1}.")
    assert not conclusions(bodies[0]).match("0xA holds {f1}.")


def test_a_name_is_resolved_before_anything_is_read():
    _, bodies = run(ANSWER, question="How much DUSD does alice.eth hold?")
    assert offered(bodies[0]) == {"resolve_name": {"enum": [{"name": "alice.eth"}]}}


def test_someone_elses_parameters_are_left_as_they_are():
    @tool(effect="read")
    def find_person(name: str, block: str) -> dict:
        """Finds who lives in a block of flats."""
        return {"headers": {"a": "b"}}

    find = step("find_person", name="Ada", block="C")
    outcome, bodies = run(
        find, step("submit_answer", conclusion="Yes."), question="Is Ada in?", tools=[find_person]
    )
    assert offered(bodies[0])["find_person"] == find_person.schema
    assert outcome.report.conclusion == "Yes."


def test_a_server_that_refuses_json_schema_is_asked_the_other_way_from_then_on():
    def reply(body):
        if body["response_format"]["type"] == "json_schema":
            return 400, {"error": "unknown response_format"}
        return ANSWER if "Result:" in body["messages"][-1]["content"] else BALANCE

    outcome, bodies = run(reply)
    assert outcome.answered
    kinds = [body["response_format"]["type"] for body in bodies]
    assert kinds == ["json_schema", "json_object", "json_object"]
    assert bodies[1]["response_format"]["schema"]["anyOf"]


def test_a_server_that_ignores_the_schema_still_meets_the_gate():
    typed = step("submit_answer", conclusion="It holds 99.", evidence=[], unknown=[])
    outcome, _ = run(openai_reply(content="Let me think"), typed, BALANCE, ANSWER)
    assert [call.status for call in outcome.report.calls] == ["denied", "ok"]
    assert "99" not in outcome.report.conclusion


def test_nicknames_come_back_as_what_they_stood_for():
    names = Nicknames()
    many = [f"0x{n:040x}" for n in range(60)]
    text = f"{BOB}有 {SWAP_TX}, {' '.join(many)}"
    assert names.shorten(text).startswith("0xA有 0xB, 0xC")
    assert names.shorten(BOB.lower()) == "0xA"
    assert names.restore(names.shorten(text)) == text


@pytest.mark.parametrize(
    ("question", "asks_for_a_balance"),
    [
        ("How much DUSD did {} send, and how much does it have now?", True),
        ("What does {} have in DUSD after all that it sent?", True),
        ("How much DUSD has {} received, and what is left?", True),
        ("{} 转出了多少 DUSD，现在还有多少？", True),
        ("How much DUSD does {} have compared to what it sent?", True),
        ("How much DUSD does {} have after it sent some?", True),
        ("How much DUSD does {} have available to send?", True),
        ("Can {} afford to send 100 DUSD?", True),
        ("{} 转出了多少 DUSD 现在有多少", True),
        ("{} 有多少笔 DUSD 转账？", False),
        ("How much DUSD did {} send?", False),
        ("How much DUSD has {} sent?", False),
    ],
)
def test_balance_tools_are_hidden_only_where_nothing_but_movements_is_asked(
    question, asks_for_a_balance
):
    _, bodies = run(ANSWER, question=question.format(ALICE))
    assert "list_recent_transfers" in offered(bodies[0])
    assert ("get_erc20_balance" in offered(bodies[0])) == asks_for_a_balance
