"""Calls that travel as one are answered as each would be alone."""

import asyncio

import pytest

from blockcite.evm.values import ZERO_ADDRESS, Address, Reverted
from tests.support import proxy as f
from tests.support.anvil import run_anvil
from tests.support.product import LOCAL, within
from tests.support.proxy import proxy
from tests.tools.test_inspect_address import with_code

CODES = {
    "word": "60095f5260205ff3",
    "512 bytes": "6102005ff3",
    "513 bytes": "6102015ff3",
    "30,000 bytes": "6175305ff3",
    "begins with 0xef": "60ef5f5360205ff3",
    "echo": "365f5f37365ff3",
    "nothing": "00",
    "revert": "60095f5260205ffd",
    "bare revert": "5f5ffd",
    "writes": "60015f5560095f5260205ff3",
    "invalid": "fe",
}


def is_call(test):
    return lambda call: call["method"] == "eth_call" and test(call["params"][0])


@f.per_call
def caps_gas(call, send):
    if call["method"] == "eth_call":
        call["params"][0]["gas"] = hex(1_000_000)
    return send(call)


REFUSES_MUCH_GAS = f.when(
    is_call(lambda call: int(call["gas"], 16) > 1_000_000), f.fail(-32000, "gas is over the cap")
)
NEEDS_TO = f.when(is_call(lambda call: "to" not in call), f.fail(-32602, "to is required"))
NO_OVERRIDES = f.when(lambda call: len(call["params"]) > 2, f.fail(-32602, "too many arguments"))


def replies(url, asks, at_once=True):
    async def work(session):
        reader = await session.task("test").reader(LOCAL)
        if at_once:
            return await asyncio.gather(*(reader.call_raw(*ask) for ask in asks))
        return [await reader.call_raw(*ask) for ask in asks]

    return within(work, rpc=url)


@pytest.fixture(scope="module")
def contracts(anvil):
    found = {name: Address.parse(with_code(anvil, code)) for name, code in CODES.items()}
    anvil.rpc("evm_mine")
    return found


def test_each_reply_is_that_of_a_plain_call(anvil, contracts):
    asks = [(to, data) for to in contracts.values() for data in (b"", b"\1" * 256, b"\2" * 257)]
    with proxy(anvil.url) as p:
        together = replies(p.url, asks)
    assert together == replies(anvil.url, asks, at_once=False)
    assert Reverted((9).to_bytes(32)) in together
    assert len(p.calls("eth_call")) < len(asks) - 10


@pytest.mark.parametrize(
    ("name", "faults", "most_calls"),
    [
        ("echo", [], 3),
        ("512 bytes", [], 10),
        ("echo", [caps_gas], 12),
        ("echo", [REFUSES_MUCH_GAS], 15),
        ("echo", [NEEDS_TO], 18),
        ("echo", [NEEDS_TO, NO_OVERRIDES], 225),
    ],
    ids=["plain", "long replies", "gas capped", "gas refused", "needs to", "no way"],
)
def test_200_calls_take_few(anvil, contracts, name, faults, most_calls):
    asks = [(contracts[name], number.to_bytes(36)) for number in range(200)]
    with proxy(anvil.url, *faults) as p:
        found = replies(p.url, asks)
    assert found == [data if name == "echo" else bytes(512) for _, data in asks]
    assert len(p.calls("eth_call")) <= most_calls


def balances_and_words(url, holders, contract, chain=LOCAL):
    async def work(session):
        reader = await session.task("test").reader(chain)
        pairs = (
            asyncio.gather(
                reader.balance(holder), reader.call_raw(contract, bytes(holder, "ascii"))
            )
            for holder in holders
        )
        return await asyncio.gather(*pairs)

    return within(work, rpc=url, chain=str(chain))


@pytest.mark.parametrize("faults", [[], [caps_gas], [NEEDS_TO]], ids=["plain", "gas", "needs to"])
def test_balances_travel_among_the_calls(anvil, contracts, faults):
    amounts = {Address.of((0xB000 + n).to_bytes(20)): 3**n - 1 for n in range(160)}
    amounts |= {ZERO_ADDRESS: 7, contracts["word"]: 0xEF << 248}
    for holder, amount in amounts.items():
        anvil.rpc("anvil_setBalance", holder, hex(amount))
    anvil.rpc("evm_mine")
    with proxy(anvil.url, *faults) as p:
        found = balances_and_words(p.url, amounts, contracts["echo"])
    assert found == [[amount, holder.encode()] for holder, amount in amounts.items()]
    assert {call["params"][0] for call in p.calls("eth_getBalance")} == {ZERO_ADDRESS}
    assert len(p.calls("eth_call")) <= 30


def test_balances_go_alone_on_a_chain_with_other_rules():
    holders = [Address.of((0xB000 + n).to_bytes(20)) for n in range(20)]
    with run_anvil("--chain-id", "324") as anvil, proxy(anvil.url) as p:
        balances_and_words(p.url, holders, holders[0], chain=324)
    assert {call["params"][0] for call in p.calls("eth_getBalance")} == {ZERO_ADDRESS, *holders}
