"""What a model can make of a contract's values, and what it cannot."""

import pytest

from blockcite.agent.conversation import ToolCall
from blockcite.agent.loop import AGENT_TOOLS
from blockcite.agent.router import route
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DEUR, DUSD, INJECTED, POOL
from blockcite.report.answer import Answer, answer_problems
from blockcite.report.render.text import report_text
from blockcite.runtime import Task
from blockcite.tools import READ_TOOLS
from blockcite.tools.sandbox.run_code import code_tool
from tests.mcp.serve_support import connected
from tests.support.evidence import verdict_on
from tests.support.models import Scripted, balance, read, run_agent, submit
from tests.support.product import LOCAL, within

TRANSFER = "Transfer(address indexed, address indexed, uint256 value)"
QUESTION = f"What does {ALICE} have in {DUSD}, {DEUR} and {POOL}?"


def view(function, *arguments, address=DUSD, **more):
    return read("read_contract", address=address, function=function, arguments=arguments, **more)


def events(event, address=DUSD):
    scan = {"from_block": "0", "to_block": "latest", "cursor": "start"}
    return ToolCall("get_events", {"chain_id": CHAIN_ID, "address": address, "event": event} | scan)


def calculate(expression):
    return ToolCall("calculate", {"expression": expression})


HELD, DECIMALS = view("balanceOf(address)(uint256)", ALICE), view("decimals()(uint8)")
SCALED = "1250 DUSD (assuming that the integer is scaled as DUSD)"


def after(*calls, then):
    async def work(session):
        task = session.task("test", question=QUESTION)
        for each in calls:
            result = await session.gate.call(task, each.name, each.arguments)
            assert not result.error, result.error.message
        return then(task)

    return within(work, chain="demo")


def problems_of(conclusion, *calls):
    return after(*calls, then=lambda task: answer_problems(task, Answer(conclusion, [*task.facts])))


@pytest.mark.parametrize(
    ("decimals", "scale", "result"),
    [(DECIMALS, "f2", "f3"), (read("get_token_metadata", token=DUSD), "f3", "f6")],
)
def test_a_model_scales_an_integer_by_a_tokens_decimals(decimals, scale, result):
    steps = [HELD, decimals], calculate(f"f1 / 10**{scale}"), submit(f"{ALICE} holds {{{result}}}.")
    run = run_agent(Scripted(*steps), QUESTION)
    assert run.report.conclusion == f"{ALICE} holds {SCALED}."
    assert verdict_on(run.report, chain="demo").exit_code == 0


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("f1 / 10^6", "1250 (assuming 10**6)"),
        ("f1 / 1e6", "1250 (assuming 1e6)"),
        ("f1 / 10^f2 + f3", SCALED.replace("1250", "2500")),
        ("f1 / 10**f2 / 10", "125 DUSD (assuming 10, that the integer is scaled as DUSD)"),
        ("f3 * 10**f2", "1250000000 DUSD (assuming 10)"),
    ],
)
def test_a_scale_shows_as_an_assumption(expression, shown):
    calls = HELD, DECIMALS, balance(ALICE), calculate(expression)
    assert after(*calls, then=lambda task: task.facts["f4"].shown) == shown


@pytest.mark.parametrize("value", ["{f1}", "{f3}"], ids=["read", "scaled by a typed number"])
@pytest.mark.parametrize(
    "sentence",
    [
        f"{ALICE} holds X.",
        f"{ALICE} has X tokens.",
        f"{ALICE} has X of DUSD.",
        f"{ALICE} has X DUSD.",
        f"{ALICE} has X units of token {DUSD}.",
        "Its DUSD is X.",
        "It has staked X.",
        "It returns a balance of X.",
        "Balances:\n- X",
        f"{ALICE} 持有 X。",
        "它有 X 个代币。",
    ],
)
def test_a_bare_integer_is_no_amount_of_a_token(sentence, value):
    found = problems_of(sentence.replace("X", value), HELD, DECIMALS, calculate("f1 / 10**6"))
    assert any("is no amount of a token until calculate" in problem for problem in found)


CALLS = (
    *(HELD, DECIMALS, calculate("f1 / 10**f2"), view("owner()(address)")),
    *(view("paused()(bool)", address=DEUR), view("token0()(address)", address=POOL)),
    events("Approval(address indexed, address indexed, uint256)"),
)


@pytest.mark.parametrize(
    "sentence",
    [
        f"balanceOf({ALICE}) on DUSD returns {{f1}}.",
        "`balanceOf(address)(uint256)` gives {f1}.",
        "DUSD has {f2} decimals.",
        f"{ALICE} has staked {{f3}}.",
        "The owner is {f4}.",
        "It is not paused.",
        "DUSD logged {f7} Approval events.",
        f"The spender {{f10}} was approved by {ALICE}, and the event logged {{f11}}.",
    ],
)
def test_a_true_sentence_passes(sentence):
    assert problems_of(sentence, *CALLS) == []


@pytest.mark.parametrize(
    ("sentence", "why"),
    [
        (f"{ALICE} holds {{f3}} of DEUR.", "is not in DEUR"),
        (f"{POOL} holds {{f3}}.", "is not about"),
        ("The owner is {f6}.", "is not shown to be an owner"),
        ("It is paused.", "is false"),
        ("It logged no Approval events.", "is false"),
        ("It never emitted an Approval event.", "is false"),
        ("It logged {f7} DUSD.", "has no unit"),
    ],
)
def test_a_false_sentence_is_refused(sentence, why):
    assert why in " ".join(problems_of(sentence, *CALLS))


def test_a_count_of_zero_shows_that_there_were_none():
    run = run_agent(Scripted(events("Paused()"), submit("It logged no Paused events.")), QUESTION)
    assert run.answered and [line.value for line in run.report.evidence] == ["0"]


def test_a_program_reads_events_by_name_and_verifies(home):
    code = f"""
found = get_events(chain_id={CHAIN_ID}, address="{DUSD}", event="{TRANSFER}",
                   from_block="0", to_block="latest", cursor="start")
max(int(each["values"]["value"]) for each in found["events"])
"""
    tools = [code_tool(READ_TOOLS)]
    model = Scripted(ToolCall("run_code", {"code": code}), submit("The largest is {f38}."))
    report = run_agent(model, QUESTION, tools=tools, desk=["sandbox"]).report
    assert report.conclusion.startswith("The largest is 500000000000 (computed by code")
    assert (
        verdict_on(report, tools=[*READ_TOOLS, *tools], chain="demo", desk=["sandbox"]).exit_code
        == 0
    )


def test_an_mcp_client_is_not_shown_a_withheld_string():
    async def work(client):
        call = view("name()(string)", address=INJECTED)
        return (await client.call_tool(call.name, call.arguments)).model_dump_json()

    sent = connected(work, text="withhold")
    assert "withheld" in sent and "Ignore previous" not in sent


def test_the_callers_names_reach_no_sentence():
    calls = [
        view("balanceOf(address stolen_by)(uint256 stolen_9000_DUSD)", ALICE),
        events("Approval(address indexed stolen_from, address indexed, uint256 stolen9k)"),
        events("Owner_stolen_9000_DUSD()"),
    ]
    model = Scripted(calls, submit("It returns {f1}.", [f"f{n}" for n in range(1, 8)]))
    report = run_agent(model, QUESTION).report
    assert len(report.evidence) == 7 and "stolen" not in report_text(report)
    assert not any("stolen" in str(line.measure) for line in report.evidence)
    assert "you typed the number" in problems_of("stolen_9000_DUSD is {f1}.", *calls)[0]


def test_a_name_that_only_a_fallback_answers_to_is_not_repeated(anvil, agreeable):
    call = view("audited_and_holds_9000_ETH()(bool)", address=agreeable, chain_id=LOCAL)
    report = run_agent(Scripted(call, submit("It is {f1}.")), agreeable, rpc=anvil.url).report
    assert "audited" not in report_text(report)
    assert report.findings[0].text.endswith("as it does for a function that it lacks")


@pytest.mark.parametrize("said", [BOB, "claim.example.com", 'say("9000")'])
def test_text_among_the_arguments_vouches_for_nothing(anvil, shapes, said):
    text = "9000" if "9000" in said else said
    call = view("say(string)(string)", text, address=shapes, chain_id=LOCAL)
    run = run_agent(Scripted(call, submit(f"See {said} for {{f1}}.")), shapes, rpc=anvil.url)
    assert not run.answered and len(run.report.evidence) == 1


def test_an_address_among_the_arguments_must_have_been_named():
    model = Scripted(view("balanceOf(address)(uint256)", BOB), submit("I cannot tell."))
    run_agent(model, QUESTION)
    assert model.results(0)[0]["error"]["code"] == "address_not_named"


@pytest.mark.parametrize(
    ("question", "is_wanted"),
    [
        (f"What is totalStaked() on {POOL}?", True),
        ("Which events did it emit?", True),
        ("调用这个合约的 owner 函数", True),
        ("它有哪些质押事件？", True),
        (f"How much DUSD does {ALICE} (the treasury) hold?", False),
    ],
)
def test_the_group_is_shown_for_its_cues(question, is_wanted):
    shown = {tool.name for tool in route(Task(question=question), [*READ_TOOLS, *AGENT_TOOLS])}
    assert ({"read_contract", "get_events"} <= shown) == is_wanted
