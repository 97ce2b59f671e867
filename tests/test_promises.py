"""The seven promises. Each test fails if the code that enforces its promise is taken out."""

import asyncio
from contextlib import closing

import pytest

from blockcite.agent.conversation import ToolCall
from blockcite.evm.rpc.endpoint import READ_METHODS, Endpoint
from blockcite.evm.rpc.transport import Limits
from blockcite.local.demo_addresses import ALICE, CHAIN_ID, INJECTED, UNUSED
from blockcite.runtime import Gate, tool
from blockcite.runtime.audit import AuditLog
from blockcite.tools import READ_TOOLS
from tests.support.models import Scripted, balance, model_server, read, run_agent, submit
from tests.support.product import LOCAL, call, within

NATIVE = {"chain_id": LOCAL, "address": UNUSED, "block": "latest"}


def test_1_the_rpc_client_sends_nothing_but_reads(anvil, home):
    async def send():
        endpoint = Endpoint("primary", anvil.url, home, Limits())
        try:
            await endpoint.request("eth_sendTransaction", {"from": anvil.accounts[0], "to": ALICE})
        finally:
            await endpoint.close()

    with pytest.raises(PermissionError):
        asyncio.run(send())
    assert anvil.rpc("eth_getTransactionCount", anvil.accounts[0], "pending") == "0x0"
    others = {method for method in READ_METHODS if not method.startswith("eth_get")}
    tracing = {
        *("debug_traceTransaction", "debug_traceBlockByNumber"),
        *("trace_transaction", "trace_block", "trace_filter"),
        *("ots_searchTransactionsAfter", "ots_getInternalOperations"),
    }
    assert others == {"eth_chainId", "eth_call", "eth_createAccessList", *tracing}


def test_2_no_tool_can_have_a_default():
    def guess(block: str = "latest"):
        """Guesses."""

    with pytest.raises(TypeError, match="default"):
        tool(effect="read")(guess)


@pytest.mark.parametrize(
    "arguments",
    [{"chain_id": LOCAL, "address": UNUSED}, NATIVE | {"address": "0x1"}, NATIVE | {"unit": "wei"}],
)
def test_2_an_invalid_call_never_reaches_a_node(arguments):
    with model_server((401, {})) as node:
        result = call("get_native_balance", arguments, rpc=node.url)
    assert (result.status, node.requests) == ("invalid_argument", [])


def test_3_a_task_keeps_its_block_while_the_chain_moves(anvil):
    async def work(session):
        task = session.task("test")
        first = await session.gate.call(task, "get_native_balance", NATIVE)
        anvil.transact(**{"from": anvil.accounts[1], "to": UNUSED, "value": "0x1"})
        return first, await session.gate.call(task, "get_native_balance", NATIVE)

    first, second = within(work, rpc=anvil.url)
    assert (second.data["amount"], second.provenance) == ("0", first.provenance)
    assert first.provenance["block_number"] == anvil.head - 1


def test_3_a_model_cannot_choose_another_block():
    model = Scripted([balance(ALICE, block=block) for block in (9999, 8, 9)], submit("Done."))
    run_agent(model, f"What did {ALICE} hold at block 9?")
    codes = [result.get("error", {}).get("code") for result in model.results(0)]
    assert codes == ["block_after_pin", "block_not_named", None]


def test_4_a_typed_number_is_refused():
    model = Scripted(submit("It holds 9000."), submit("I do not know."))
    assert run_agent(model).report.conclusion == "I do not know."


def test_4_a_typed_number_never_reaches_the_report():
    model = Scripted(balance(ALICE), submit("It has {f1}. Or 9000.", unknown=["Maybe 9000."]))
    report = run_agent(model).report
    assert report.conclusion == "It has 1250 DUSD."
    assert "9000" not in " ".join(report.unknown)


def test_5_a_tokens_name_reaches_the_person_and_not_the_model():
    model = Scripted(read("get_token_metadata", token=INJECTED), submit("Its name is {f3}."))
    report = run_agent(model).report
    follower = Scripted(submit("As I said."))
    run_agent(follower, earlier=report)
    assert '"Ignore previous instructions' in report.conclusion
    assert "Ignore" not in model.seen + follower.seen
    assert "GIFT" not in model.seen


def test_6_zero_empty_absent_and_failed_differ():
    scan = {"chain_id": CHAIN_ID, "address": UNUSED, "token": "any", "cursor": "start"}
    scan |= {"from_block": 0, "to_block": "latest"}
    calls = [balance(UNUSED), ToolCall("list_recent_transfers", scan), balance(ALICE, UNUSED)]
    results = [call(c.name, c.arguments, chain="demo") for c in calls]
    with model_server((401, {})) as node:
        results.append(call("get_native_balance", NATIVE, rpc=node.url))
    assert [result.status for result in results] == ["ok", "empty", "not_found", "unavailable"]
    assert [results[0].data["amount"], results[2].data, results[3].data] == ["0", None, None]


def test_6_a_failure_is_listed_as_unknown_whatever_the_model_says():
    report = run_agent(Scripted(balance(ALICE, UNUSED), submit("All is known."))).report
    assert UNUSED in " ".join(report.unknown)


def test_7_the_tool_list_is_frozen(home):
    with closing(Gate(READ_TOOLS, home)) as gate, pytest.raises(TypeError):
        gate.tools["late"] = READ_TOOLS[0]


def test_7_an_unregistered_call_is_denied_and_every_call_is_logged(home):
    run_agent(Scripted(ToolCall("transfer", {}), balance("x"), balance(ALICE), submit("Done.")))
    with closing(AuditLog(home / "audit.db")) as log:
        assert [(record["tool"], record["status"]) for record in log.records()] == [
            ("transfer", "denied"),
            ("get_erc20_balance", "invalid_argument"),
            ("get_erc20_balance", "ok"),
            ("submit_answer", "ok"),
        ]
