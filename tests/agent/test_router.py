import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.agent.conversation import ToolCall
from blockcite.agent.loop import AGENT_TOOLS
from blockcite.agent.router import route
from blockcite.local.demo_addresses import ALICE, DUSD, POOL, SWAP_TX
from blockcite.runtime import Task
from blockcite.tools import READ_TOOLS
from tests.support.models import Scripted, balance, read, run_agent, submit

CASES = {
    f"Who holds more of {DUSD}, {ALICE} or {POOL}?": "get_erc20_balance",
    f"What is {ALICE}?": "inspect_address",
    f"{ALICE} 是什么地址？": "inspect_address",
    "How much did it send last month?": "find_block",
    "它上个月转出了多少？": "list_recent_transfers",
    f"Explain {SWAP_TX}": "explain_transaction",
    "What is this token worth?": "get_price",
    "Who is behind alice.eth?": "resolve_name",
    "Compare these pools' depth": "get_pool_reserves",
    "What is the circulating supply?": "get_token_metadata",
    "Which approvals stand?": "get_holdings",
    "Hello": "inspect_address",
}


def shown(question):
    return route(Task(question=question), [*READ_TOOLS, *AGENT_TOOLS])


@pytest.mark.parametrize(("question", "needed"), CASES.items())
def test_a_question_gets_the_tool_it_needs(question, needed):
    assert {needed, "calculate", "submit_answer"} <= {tool.name for tool in shown(question)}


@given(st.lists(st.sampled_from(list(CASES))))
def test_no_question_gets_more_than_eight_tools_or_7000_bytes(questions):
    tools = shown(" ".join(questions))
    sent = [{"type": "function", "function": tool.definition()} for tool in tools]
    assert len(tools) <= 8
    assert len(json.dumps(sent)) <= 7000


def test_the_model_can_ask_for_a_group_that_the_question_did_not_call_for():
    model = Scripted(ToolCall("show_tools", {"group": "pools"}), submit("Nothing."))
    run_agent(model, "Hello")
    assert "get_pool_reserves" not in model.offered[0]
    assert "get_pool_reserves" in model.offered[1]


def test_groups_that_did_not_fit_get_their_turn():
    question = f"What is {POOL}'s liquidity, price, supply and history, and {ALICE}'s balance?"
    first = [read("get_pool_reserves", pool=POOL), read("get_token_metadata", token=DUSD)]
    model = Scripted(first, balance(ALICE), submit("It has {f1}."))
    assert run_agent(model, question).answered
    assert "get_erc20_balance" not in model.offered[0]
    assert "get_erc20_balance" in model.offered[1]
