"""A node that lies fails the run. A node or chain that lacks something only leaves gaps."""

import subprocess

import pytest

from blockcite.evm.rpc.multicall import MULTICALL3
from blockcite.runtime.errors import Contradiction
from tests.proofs.helpers import (
    assert_agree,
    at_pin,
    balance,
    coins,
    explain,
    gaps,
    proven,
    transfers,
)
from tests.support.anvil import Anvil, compiled, foundry
from tests.support.proxy import batch_cap, fail, give, on, per_call, proxy, result, when
from tests.tools.test_inspect_address import EIP1967, slot_proxy, with_code

WORD = "0x" + "00" * 31 + "09"
ONLY_BALANCE_OF = "60243610600a57600e565b5f5ffd5b"  # reverts on any shorter call
RETURN_TOP = "5f5260205ff3"


def edit(method, change):
    return on(method, per_call(lambda call, send: result(call, change(send(call)["result"]))))


def without(method):
    return on(method, fail(-32601, f"the method {method} does not exist/is not available"))


def is_balance_of(call):
    return call["method"] == "eth_call" and call["params"][0]["data"].startswith("0x70a08231")


def each_log(**changes):
    return edit("eth_getLogs", lambda logs: [log | changes for log in logs])


def receipt(**changes):
    return edit("eth_getTransactionReceipt", lambda receipt: receipt | changes)


LIES = {
    "balance": (on("eth_getBalance", give("0x9")), r"balance\(0x\w+\) at block \d+ with 9,"),
    "call": (when(is_balance_of, give(WORD)), r"call\(0x\w+, 0x70a08231"),
    "revert": (when(is_balance_of, fail(3, "execution reverted")), "with a revert"),
    "code": (on("eth_getCode", give("0x6001")), r"code_hash\(0x"),
    "storage": (on("eth_getStorageAt", give(WORD)), r"storage\(0x"),
    "log": (each_log(data=WORD), "sent 0.000009 .* holds no such log"),
    "invented log": (each_log(transactionHash=WORD), f"transaction {WORD} in block"),
    "status": (receipt(status="0x0", logs=[]), "another succeeded"),
    "gas": (receipt(gasUsed="0x9"), "another gas_used"),
    "price": (receipt(effectiveGasPrice="0x9"), "the fee was .* another fees"),
    "receipt's logs": (receipt(logs=[]), "another logs"),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_lie_fails_the_run_and_names_the_read(anvil, world, lie):
    fault, named = LIES[lie]
    calls = [coins(world.alice), transfers(world.bob), explain(world.sent)]
    calls += [at_pin("get_holdings", address=world.alice, from_block=0)]
    calls += [at_pin("inspect_address", address=slot_proxy(anvil, EIP1967, world.token, world.bob))]
    with proxy(anvil.url, fault) as liar, pytest.raises(Contradiction, match=named):
        proven(liar.url, *calls)


def test_a_lie_exits_1_and_leaves_no_report(anvil, world, run, tmp_path):
    with proxy(anvil.url, LIES["balance"][0]) as liar:
        code, out, err = run("profile", world.alice, "--rpc", liar.url, "--prove", "--out", "r")
    assert (code, out, (tmp_path / "r").exists()) == (1, "", False)
    assert f"balance({world.alice})" in err


@pytest.mark.parametrize(
    "fault",
    [
        without("eth_getProof"),
        on("eth_getProof", give({"accountProof": ["0xc0ffee"], "storageProof": []})),
        on("eth_getProof", give(None)),
    ],
    ids=["refused", "junk", "null"],
)
def test_without_proofs_state_is_unproven(anvil, world, fault):
    with proxy(anvil.url, fault) as front:
        report = proven(front.url, coins(world.alice), balance(world.alice, world.token))
    assert all("no valid proof" in line["unproven_because"] for line in report["evidence"])
    assert_agree(report, 3)


def test_the_reason_names_the_endpoints_refusal(anvil, world):
    with proxy(anvil.url, without("eth_getProof")) as front:
        assert "(endpoint primary" in gaps(proven(front.url, coins(world.alice)))["balance"]


def test_without_access_lists_it_only_takes_longer(anvil, world):
    call = at_pin("inspect_address", address=world.token)
    with proxy(anvil.url, without("eth_createAccessList")) as front:
        report = proven(front.url, call)
    assert (gaps(report), report["proofs"]) == ({}, proven(anvil.url, call)["proofs"])


@pytest.mark.parametrize(
    "fault",
    [
        without("eth_getBlockReceipts"),
        edit("eth_getBlockReceipts", lambda found: [r | {"logs": []} for r in found]),
        edit("eth_getBlockReceipts", lambda found: [{} for _ in found]),
    ],
    ids=["refused", "another root", "unknown layout"],
)
def test_without_block_receipts_only_history_is_unproven(anvil, world, fault):
    with proxy(anvil.url, fault) as front:
        report = proven(front.url, coins(world.alice), explain(world.sent))
    assert "balance" not in gaps(report)
    assert "no proof that it is in its block (" in gaps(report)["status"]
    assert_agree(report, 0)


def test_an_unknown_header_layout(anvil, world):
    def renamed(block):
        return block | {"requestsHash": None, "newRoot": block["requestsHash"]}

    with proxy(anvil.url, edit("eth_getBlockByNumber", renamed)) as front:
        report = proven(front.url, coins(world.alice), explain(world.sent))
    assert "known layout" in gaps(report)["balance"]
    assert_agree(report, 3)


def test_a_chain_with_another_evm_proves_balances_but_no_calls(anvil, world):
    calls = coins(world.alice), balance(world.alice, world.token)
    report = proven(anvil.url, *calls, evm="other")
    assert [line["proof"] for line in report["evidence"]] == ["proven", "unproven"]
    assert "EVM of local differs" in gaps(report)["balance"]
    assert_agree(report, 3, evm="other")


def test_a_rollups_fee_is_no_forgery_where_the_settings_say_ethereum(anvil, world):
    with proxy(anvil.url, receipt(l1Fee="0x9")) as front:
        report = proven(front.url, explain(world.sent))
    assert set(gaps(report)) == {"fee", "fee:execution", "fee:l1"}
    assert_agree(report, 0)


def test_an_impersonated_sender_is_no_forgery(anvil, world):
    anvil.rpc("anvil_impersonateAccount", stranger := "0x" + "42" * 20)
    anvil.transact(to=stranger, value=hex(10**18))
    report = proven(anvil.url, explain(anvil.transact(**{"from": stranger, "to": world.bob})))
    assert "sender" in gaps(report)
    assert_agree(report, 0)


def test_returned_bytes_that_read_as_a_revert_are_no_lie(anvil):
    token = anvil.deploy(compiled("proofs")["FalseAlarm"])
    report = proven(anvil.url, at_pin("get_token_metadata", token=token))
    assert "ended otherwise" in gaps(report)["decimals"]
    assert_agree(report, 3)


def test_a_token_that_can_tell_a_multicall_is_no_lie(anvil, world):
    aggregator = anvil.deploy(compiled("multicall")["Aggregator"])
    anvil.rpc("anvil_setCode", MULTICALL3, anvil.rpc("eth_getCode", aggregator, "latest"))
    token = with_code(anvil, ONLY_BALANCE_OF + "33600901" + RETURN_TOP)  # its caller, plus 9
    anvil.rpc("evm_mine")
    holdings = at_pin("get_holdings", address=world.alice, from_block=0)
    tokens = {f"T{n}": anvil.token("T", "T", 6) for n in range(6)} | {"ODD": token}
    with proxy(anvil.url, batch_cap(3)) as front:
        proven(front.url, holdings, tokens=tokens)  # which learns the cap
        report = proven(front.url, holdings, tokens=tokens)
    assert list(gaps(report)) == [f"balance:{token}"]
    assert "ended otherwise" in gaps(report)[f"balance:{token}"]
    assert_agree(report, 3, tokens=tokens)


@pytest.fixture(scope="module")
def osaka():
    command = [foundry("anvil"), "--port", "0", "--hardfork", "osaka"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = next(x for x in process.stdout if x.startswith("Listening on")).split()[-1]
            node = Anvil(f"http://{address}")
            node.rpc("anvil_setLoggingEnabled", False)  # nothing reads the pipe from here on
            node.rpc("anvil_mine", 5)
            yield node
        finally:
            process.kill()


@pytest.mark.parametrize("caught", [False, True], ids=["direct", "in a caught sub-call"])
@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("60091e", "opcode 0x1e, which is newer"),
        ("5f5f5f5f6101005afa600901", "precompile 0x100"),
        ("5f5f5f5f60055afa600901", "precompile 0x5"),
        ("6003430340", "the hash of a block before"),
        ("48600901", "opcode 0x48, whose answer differs"),
        ("6001430340", None),
        ("5a", None),
        ("414243444546323330" + "01" * 8, None),
    ],
    ids=["CLZ", "P256", "MODEXP", "BLOCKHASH", "BASEFEE", "parent", "GAS", "context"],
)
def test_what_this_evm_cannot_run_is_unproven(osaka, code, why, caught):
    if caught:
        helper = with_code(osaka, code + RETURN_TOP)
        token = osaka.deploy(compiled("proofs")["Asker"], "(address)", helper)
    else:
        token = with_code(osaka, ONLY_BALANCE_OF + code + RETURN_TOP)
    report = proven(osaka.url, balance(osaka.accounts[1], token))
    assert why in gaps(report)["balance"] if why else gaps(report) == {}
    assert_agree(report, 3 if why else 0)
