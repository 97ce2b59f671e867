"""The rules that all chain tools share: which chain, which block, and failure."""

import pytest

from blockcite.local.demo_addresses import CHAIN_ID
from blockcite.runtime import tool
from blockcite.tools import READ_TOOLS, BlockRef, ChainId, ChainTask, Toolset, chain_tool
from tests.support.arguments import sample_arguments
from tests.support.closed_port import closed_port
from tests.support.product import LOCAL, call, within

HOLDER = "0x" + "12" * 20
BALANCE = {"chain_id": LOCAL, "address": HOLDER, "block": "latest"}
CHAIN_TOOLS = [tool for tool in READ_TOOLS if "chain_id" in tool.parameters]
each_chain_tool = pytest.mark.parametrize("tool", CHAIN_TOOLS, ids=lambda tool: tool.name)


def arguments_for(tool, chain_id):
    return sample_arguments(tool, CHAIN=chain_id, ASSET=HOLDER, NAME=HOLDER)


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


@chain_tool(Toolset("closing"))
async def by_any_name(task: ChainTask, chain_id: ChainId, closing_block: BlockRef) -> int:
    """Reads a block."""
    return (await task.reader(chain_id, closing_block)).block.number


@tool(effect="read")
async def by_a_plain_number(task: ChainTask, chain_id: int, closing_block: int) -> int:
    """Reads a block."""
    return (await task.reader(chain_id, closing_block)).block.number


@tool(effect="read")
async def by_its_header(task: ChainTask, chain_id: int, closing_block: int) -> int:
    """Reads a block."""
    return (await (await task.reader(chain_id)).header(closing_block)).number


def read_under_a_pin_at_ten(own, number, question=""):
    async def work(session):
        task = session.task("test", 10, question=question)
        return await session.gate.call(
            task, own.name, {"chain_id": CHAIN_ID, "closing_block": number}
        )

    result = within(work, [own], chain="demo")
    return result.error.code if result.error else result.data


@pytest.mark.parametrize(
    "own",
    [by_any_name, by_a_plain_number, by_its_header],
    ids=lambda t: t.name,
)
def test_no_tool_reads_past_the_pin_whatever_its_parameter_is_called(own):
    assert read_under_a_pin_at_ten(own, 15, "At block 15?") == "block_after_pin"
    assert read_under_a_pin_at_ten(own, 10) == 10


@pytest.mark.parametrize("own", [by_any_name, by_a_plain_number], ids=lambda t: t.name)
def test_an_earlier_block_must_be_named_whatever_the_parameter_is_called(own):
    assert read_under_a_pin_at_ten(own, 7) == "block_not_named"
    assert read_under_a_pin_at_ten(own, 7, "At block 7?") == 7
