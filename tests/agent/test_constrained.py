import json
import re

from blockcite.agent.models import open_model
from blockcite.agent.models.nicknames import Nicknames
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DUSD, SWAP_TX
from tests.support.models import model_server, openai_reply, run_agent

QUESTION = f"How much of {DUSD} does {ALICE} hold?"
READ = {"holder": "0xB", "token": "0xA"}


def step(tool, **arguments):
    return openai_reply(content=json.dumps({"tool": tool, "arguments": arguments}))


BALANCE = step("get_erc20_balance", **READ)
ANSWER = step("submit_answer", conclusion="0xB holds {f1}.", evidence=["f1"], unknown=[])


def run(*replies):
    with model_server(*replies) as server:
        outcome = run_agent(open_model("openai:small", server.url, "constrained", {}), QUESTION)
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
    assert READ not in offered(bodies[1])["get_erc20_balance"]["enum"]


def test_a_conclusion_must_point_at_a_fact_and_cannot_hold_a_digit():
    _, bodies = run(BALANCE, ANSWER)
    pattern = offered(bodies[1])["submit_answer"]["properties"]["conclusion"]["pattern"]
    assert re.match(pattern, "0xB holds {f1}.")
    for text in ("0xB holds 1250.", "0xB holds {f2}.", "It is rich."):
        assert not re.match(pattern, text)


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
