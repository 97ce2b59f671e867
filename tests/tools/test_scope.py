"""The rules that all chain tools share: which chain, which block, and failure."""

import pytest

from blockcite.tools import READ_TOOLS
from tests.support.closed_port import closed_port
from tests.support.product import LOCAL, call, within

HOLDER = "0x" + "12" * 20
BALANCE = {"chain_id": LOCAL, "address": HOLDER, "block": "latest"}
CHAIN_TOOLS = [tool for tool in READ_TOOLS if "chain_id" in tool.parameters]
each_chain_tool = pytest.mark.parametrize("tool", CHAIN_TOOLS, ids=lambda tool: tool.name)


def arguments_for(tool, chain_id):
    usual = {"chain_id": chain_id, "cursor": "start", "tx_hash": "0x" + "ab" * 32}
    usual |= {"when": "2 days ago", "query": "USDC"}
    return {p: usual.get(p, "latest" if "block" in p else HOLDER) for p in tool.parameters}


@each_chain_tool
def test_a_failed_read_is_unavailable_and_has_no_data(tool):
    listed = {"feeds": {HOLDER: {"address": HOLDER, "heartbeat": 60}}}  # or no price is read
    with closed_port() as url:
        result = call(tool.name, arguments_for(tool, LOCAL), rpc=url, chains={"local": listed})
    assert (result.status, result.data, list(result.facts)) == ("unavailable", None, [])


@each_chain_tool
def test_a_mainnet_is_denied_unless_the_operator_named_it(anvil, tool):
    result = call(tool.name, arguments_for(tool, 1), rpc=anvil.url)
    assert (result.status, result.error.code) == ("denied", "chain_not_allowed")


@pytest.mark.parametrize(("chain_id", "chain"), [(1, "1"), (11155111, None)])
def test_an_endpoint_of_another_chain_is_refused(anvil, chain_id, chain):
    result = call(
        "get_native_balance", BALANCE | {"chain_id": chain_id}, rpc=anvil.url, chain=chain
    )
    assert (result.status, result.error.code) == ("unavailable", "wrong_chain")


@pytest.mark.parametrize(
    ("name", "value"),
    [("block", v) for v in ("pending", "0x10", -1, 1.5, True, None, "", "١")]
    + [("chain_id", v) for v in ("sepolia", 0, True)]
    + [("address", v) for v in ("vitalik.eth", HOLDER[:-1], "0x" + "aB" * 20, 7)],
)
def test_a_malformed_argument_is_named(anvil, name, value):
    result = call("get_native_balance", BALANCE | {name: value}, rpc=anvil.url)
    assert result.status == "invalid_argument"
    assert result.error.message.startswith(f"{name}: ")


def test_latest_stays_at_the_pin_while_the_chain_moves_on(anvil):
    async def work(session):
        task, pinned = session.task("test"), anvil.head
        await task.pin(LOCAL)
        anvil.transact(to=HOLDER, value="0x1")
        result = await session.gate.call(task, "get_native_balance", BALANCE)
        assert (result.data["amount"], result.provenance["block_number"]) == ("0", pinned)
        later = await session.gate.call(task, result.tool, BALANCE | {"block": pinned + 1})
        assert later.error.code == "block_after_pin"

    within(work, rpc=anvil.url)


def test_an_earlier_block_must_come_from_the_person_or_a_result(anvil):
    anvil.rpc("anvil_mine", 20)
    token = anvil.token("A", "A", 6)
    minted = int(anvil.send(token, "mint(address,uint256)", HOLDER, 1)["blockNumber"], 16)
    anvil.rpc("evm_mine")

    async def work(session):
        task = session.task("test", question=f"{HOLDER} 在区块7的余额, and 3rd?")

        async def statuses(*blocks):
            calls = [("get_native_balance", BALANCE | {"block": block}) for block in blocks]
            return [result.status for result in await session.gate.call_all(task, calls)]

        assert await statuses(7, 3, 12, minted) == ["ok", "denied", "denied", "denied"]
        scan = {"token": "any", "from_block": 2, "to_block": "latest", "cursor": "start"}
        scan |= {"chain_id": LOCAL, "address": HOLDER}
        await session.gate.call(task, "list_recent_transfers", scan)
        assert await statuses(minted, 2) == ["ok", "denied"]

    within(work, rpc=anvil.url)
