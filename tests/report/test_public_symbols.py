"""The answer check on a chain whose trusted symbols have dots in them, or are words."""

import pytest

from blockcite.evm.values import Address
from blockcite.report.answer import Answer, answer_problems, as_meant
from tests.support.anvil import run_anvil
from tests.support.product import within
from tests.support.public_chains import CHAINS, token_at

OP = CHAINS["op"]
HOLDER = Address.of(b"\x77" * 20)
HELD = {"USDC": 30, "USDC.e": 20, "OP": 7, "LINK": 0}


@pytest.fixture(scope="module")
def task():
    async def work(session):
        task = session.task("test", question=f"What does {HOLDER} hold on OP?")
        for symbol in HELD:
            asked = {"chain_id": OP.id, "holder": HOLDER, "token": OP.tokens[symbol]}
            await session.gate.call(task, "get_erc20_balance", asked | {"block": "latest"})
        return task

    with run_anvil("--chain-id", str(OP.id)) as anvil:
        for symbol, amount in HELD.items():
            token = token_at(anvil, OP.tokens[symbol], symbol)
            anvil.send(token, "mint(address,uint256)", HOLDER, amount * 10**18)
        return within(work, chain="op", rpc=anvil.url)


def problems(task, text):
    return answer_problems(task, as_meant(task, Answer(text, list(task.facts))))


@pytest.mark.parametrize(
    "text",
    [
        "It holds 30 USDC and 20 USDC.e.",
        "Its USDC.e balance is {f2}.",
        "It holds {f1} on OP.",
        "On OP Mainnet, its balance is {f1}.",
        "Its balance on the op chain is {f1}.",
        "Its OP balance is {f3}.",
        "It holds 7 OP and no LINK.",
        "At the address in your link, the balance is {f1}.",
        "The address from your link holds {f1}.",
        "Its bridged USDC balance is {f2}.",
    ],
)
def test_a_true_sentence_passes(task, text):
    assert problems(task, text) == []


@pytest.mark.parametrize(
    "text",
    [
        "It holds 20 USDC.",
        "It holds 30 USDC.e.",
        "Its USDC balance is {f2}.",
        "Its USDC.e balance is {f1}.",
        "Its OP balance is {f1}.",
        "Its link balance is {f1}.",
        "It holds no USDC.e.",
        "It holds no OP.",
        "It holds {f1} link.",
        "Its bridged USDC balance is {f1}.",
    ],
)
def test_a_false_sentence_is_refused(task, text):
    assert problems(task, text)
