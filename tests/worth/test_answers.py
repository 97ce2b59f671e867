"""What a model may say of positions and of a token's powers."""

import pytest

from blockcite.agent.loop import AGENT_TOOLS
from blockcite.agent.router import route
from blockcite.report.answer import Answer, answer_problems
from blockcite.runtime import Task
from blockcite.tools import READ_TOOLS
from tests.support.economy import DOLLAR
from tests.support.makers.base import ETHER, NOBODY
from tests.support.product import LOCAL, within
from tests.worth.test_control import A, B, renounced
from tests.worth.test_market import listed


def refused(economy, tool, sentences, **arguments):
    """Which of the sentences the check refuses. `<word>` is the first fact whose name starts so."""

    async def work(session):
        task = session.task("test", question=f"Tell me about {', '.join(arguments.values())}.")
        asked = {"chain_id": LOCAL, "from_block": "0", "block": "latest"} | arguments
        facts = (await session.gate.call(task, tool, asked)).facts

        def filled(sentence):
            for fact in facts:
                start = fact.name.partition(":0x")[0]
                sentence = sentence.replace(f"<{start}>", f"{{{fact.id}}}")
            return sentence

        return {s for s in sentences if answer_problems(task, Answer(filled(s), [*task.facts]))}

    return within(work, rpc=economy.node.url, chains={"local": economy.chain})


def test_a_debt_is_no_holding_and_a_total_is_no_debt(economy):
    holder = economy.newcomer(weth=2)
    economy.aave.supply(economy.weth.address, 2 * ETHER, holder)
    economy.aave.borrow(economy.usdc.address, 100 * DOLLAR, holder)
    true = {
        "It is worth <worth> after debt.",
        "Its debt is <debt>, and its health factor is <health:aave_v3>.",
        "It has supplied <supplied> to Aave V3.",
    }
    false = {"It holds <debt>.", "It owes <worth>.", "It owes <supplied>.", "It has no debt."}
    assert refused(economy, "get_positions", true | false, address=holder) == false


def test_a_power_is_said_only_of_whoever_has_it(economy):
    token = renounced(economy, "RoleMints", NOBODY, A, B)
    true = {
        "<mint> can mint it.",
        "<pause> can pause it.",
        "It can be minted.",
        "<mint> 可以增发。",
    }
    true |= {
        "Whether it can be sold is unknown.",
        "No function that can upgrade it was recognised.",
    }
    false = {"<pause> can mint it.", "Nobody can mint it.", "It cannot be minted.", "它无法增发。"}
    false |= {"Anyone can mint it.", "It cannot be upgraded.", "It can be sold."}
    assert refused(economy, "inspect_token", true | false, token=token) == false


@pytest.mark.parametrize("trap", ["", "sales"])
def test_a_sale_is_said_to_be_as_the_simulation_found_it(economy, trap):
    yes, no = "In a simulation, it could be sold.", "In a simulation, it could not be sold."
    token = listed(economy, trap)[0].address
    assert refused(economy, "inspect_token", {yes, no}, token=token) == {yes if trap else no}


@pytest.mark.parametrize(
    ("question", "tool"),
    [
        (f"What is {A} worth?", "get_positions"),
        (f"How much does {A} owe on Aave?", "get_positions"),
        (f"{A} 有多少债务？", "get_positions"),
        (f"Who can mint {A}?", "inspect_token"),
        (f"Is {A} a honeypot?", "inspect_token"),
        (f"{A} 能卖出吗？", "inspect_token"),
    ],
)
def test_the_router_shows_the_tool(question, tool):
    shown = route(Task(question=question), [*READ_TOOLS, *AGENT_TOOLS])
    assert tool in {each.name for each in shown}
