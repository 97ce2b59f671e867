import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.agent.conversation import ToolCall
from blockcite.agent.loop import AGENT_TOOLS
from blockcite.agent.router import route
from blockcite.local.demo_addresses import ALICE, DUSD, POOL, SWAP_TX
from blockcite.runtime import Result, Status, Task, tool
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


def made(group, count, size=0):
    def function() -> str:
        """Does a thing."""

    one = tool(effect="read", group=group)(function)
    return [
        replace(one, name=f"{group}_{n}", description="x" * size or "Does.") for n in range(count)
    ]


@pytest.mark.parametrize(
    "big",
    [made("crm", 8), made("crm", 6), made("crm", 30), made("crm", 3, 2500), made("crm", 1, 9000)],
    ids=["eight", "six", "thirty", "wordy", "one huge"],
)
def test_every_tool_of_a_large_group_can_be_reached(big):
    task, seen = Task(question="Hello"), set()
    for _ in range(8):
        offered = route(task, [*READ_TOOLS, *AGENT_TOOLS, *big])
        ours = {each.name for each in offered if each.group == "crm"}
        assert ours
        assert len(offered) <= 8
        seen |= ours
        task.results.append(Result("show_tools", {"group": "crm"}, Status.OK))
    assert seen == {each.name for each in big}


def test_show_tools_lists_what_is_hidden_and_takes_a_tools_name():
    model = Scripted(ToolCall("show_tools", {"group": "crm_29"}), submit("Hello."))
    run_agent(model, "Hello", tools=made("crm", 30))
    assert ["crm_29" in step for step in model.offered] == [False, True]
    offered = route(Task(question="Hello"), [*AGENT_TOOLS, *made("crm", 8)])
    (switch,) = (each for each in offered if each.name == "show_tools")
    assert switch.description.endswith("Groups: crm (crm_6, crm_7).")


@pytest.mark.parametrize("group", ["history", "prices"])
def test_a_users_routes_win_over_built_in_cues_of_the_same_name(group):
    tools = [*READ_TOOLS, *AGENT_TOOLS]

    def is_shown(question):
        return any(
            t.group == group for t in route(Task(question=question), tools, {group: "archive"})
        )

    assert is_shown("What is in the archive?")
    assert not is_shown("What is its balance, its price and its transfer history?")
