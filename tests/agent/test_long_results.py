"""What our own model is shown of a result with too many facts, and what it may then say."""

import pytest

from blockcite.evm.values import Address
from tests.support.models import Scripted, read, run_agent, submit
from tests.support.product import LOCAL

SPENDER = Address.of(b"\x55" * 20)


@pytest.fixture(scope="module")
def holder(anvil):
    for number in range(62):
        token = anvil.token(f"T{number}", f"T{number}", 0)
        anvil.send(token, "mint(address,uint256)", anvil.accounts[0], 5)
    anvil.send(token, "approve(address,uint256)", SPENDER, 3)
    return anvil.accounts[0]


def ask(anvil, holder, conclusion):
    holdings = read("get_holdings", chain_id=LOCAL, address=holder, from_block="0")
    model = Scripted(holdings, submit(conclusion))
    return model, run_agent(model, f"What does {holder} hold?", rpc=anvil.url)


def test_many_balances_hide_no_approval_and_the_report_says_that_it_saw_a_part(anvil, holder):
    model, run = ask(anvil, holder, "It holds {f1}.")
    (told,) = model.results(0)
    assert SPENDER in str(told["facts"]) and told["facts_left_out"] == 62 * 3 + 1 - 60
    assert run.answered and not run.report.complete
    assert "The model read only a part of what get_holdings gave." in run.report.unknown


@pytest.mark.parametrize("text", ["It holds only {f1} and {f2}.", "Its sole token is {f1}."])
def test_a_part_is_not_delivered_as_the_whole(anvil, holder, text):
    model, run = ask(anvil, holder, text)
    assert "not all read" in model.seen and not run.answered


def test_an_empty_reply_is_explained():
    run = run_agent(Scripted(""))
    assert "The model's reply was empty." in run.report.unknown
    assert "use another model" in run.advice
