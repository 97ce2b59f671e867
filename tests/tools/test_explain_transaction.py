from dataclasses import replace

import pytest

from blockcite.evm.abi import topic
from blockcite.evm.rpc import wire
from blockcite.local.demo_addresses import ALICE, CHAIN_ID, DGOLD, DUSD, POOL, SWAP_TX
from tests.support.anvil import encode
from tests.support.evidence import report_of, verdict_on
from tests.support.product import LOCAL, call, within

TRANSFER = "ddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"


@pytest.fixture
def explain(read):
    return lambda receipt: read("explain_transaction", tx_hash=receipt["transactionHash"])


def net(data):
    return {(row["address"], row["token"]): row["change"]["amount"] for row in data["net"]}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_demos_swap_is_explained_and_verifies(language):
    arguments = {"chain_id": CHAIN_ID, "tx_hash": SWAP_TX}
    data = call("explain_transaction", arguments, chain="demo").data
    assert (data["status"], data["sender"], data["to"]) == ("succeeded", ALICE, POOL)
    assert (net(data)[ALICE, DUSD], net(data)[POOL, DUSD]) == ("-250", "250")
    assert net(data)[POOL, DGOLD] == "-" + net(data)[ALICE, DGOLD]

    def wei(block):
        at = {"chain_id": CHAIN_ID, "address": ALICE, "block": block}
        return int(call("get_native_balance", at, chain="demo").data["raw_amount"])

    assert int(data["fee"]["raw_amount"]) == wei(data["block"] - 1) - wei(data["block"])
    report = report_of("explain_transaction", arguments, language, chain="demo")
    assert verdict_on(report, chain="demo").exit_code == 0


def test_a_swap_on_uniswaps_own_pair(anvil, explain):
    a, b, me = anvil.token("A", "A", 6), anvil.token("B", "B", 18), anvil.accounts[1]
    pair, _ = anvil.v2_pool(a, 10**12, b, 10**22)
    anvil.send(a, "mint(address,uint256)", pair, 200 * 10**6)
    out = (0, 10**18) if a.lower() < b.lower() else (10**18, 0)
    receipt = anvil.send(pair, "swap(uint256,uint256,address,bytes)", *out, me, b"")
    data = explain(receipt)["data"]
    (swap,) = data["swaps"]
    taken = dict(zip(swap["tokens"], (side["amount"] for side in swap["taken"]), strict=True))
    assert (swap["version"], taken) == ("V2", {a: "200", b: "-1"})
    assert net(data) == {(pair, b): "-1", (me, b): "1"}
    assert [row["event"] for row in data["decoded"]] == ["Sync(uint112 reserve0, uint112 reserve1)"]
    assert data["left_out"]["undecoded"] == 0
    arguments = {"chain_id": LOCAL, "tx_hash": receipt["transactionHash"]}
    report = report_of("explain_transaction", arguments, rpc=anvil.url)
    anvil.rpc("anvil_mine", 2)
    assert verdict_on(report, rpc=anvil.url).exit_code == 0


def test_value_moves_only_on_success_and_the_fee_is_paid_either_way(anvil, explain, no_token):
    me, other = anvil.accounts[:2]
    paid = explain(anvil.transact(to=other, value=hex(10**18)))["data"]
    assert net(paid) == {(me, None): "-1", (other, None): "1"}
    before = int(anvil.cast("balance", me))
    result = explain(anvil.transact(to=no_token, value=hex(10**18)))
    assert (result["status"], result["data"]["status"], net(result["data"])) == ("ok", "failed", {})
    assert int(result["data"]["fee"]["raw_amount"]) == before - int(anvil.cast("balance", me))
    assert any("1 ETH, which did not move" in fact["claim"] for fact in result["facts"])


def test_only_a_creation_that_succeeded_names_a_contract(anvil, explain):
    receipt = anvil.transact(data="0x00")
    assert explain(receipt)["data"]["created"].lower() == receipt["contractAddress"]
    assert explain(anvil.transact(data="0x60006000fd"))["data"]["created"] is None


@pytest.mark.parametrize(("raw", "flags"), [(2**256 - 1, ["unlimited"]), (0, ["revoked"]), (5, [])])
def test_approvals_are_named_and_move_nothing(anvil, explain, raw, flags):
    token = anvil.token("A", "A", 6)
    result = explain(anvil.send(token, "approve(address,uint256)", anvil.accounts[1], raw))
    assert (result["data"]["events"][0]["flags"], result["data"]["net"]) == (flags, [])
    assert ("an unlimited amount" in result["facts"][-1]["claim"]) == (raw > 5)


def test_a_huge_receipt_is_cut_but_netted_in_full(anvil, explain):
    # Creation code that logs Transfer(caller, n, 1) for n from 500 down to 1.
    code = f"0x60016000526101f45b80337f{TRANSFER}60206000a36001900380600857"
    result = explain(anvil.transact(data=code))
    data = result["data"]
    assert data["left_out"] == {"events": 460, "swaps": 0, "net": 471, "undecoded": 0}
    assert data["net"][0]["change"]["raw_amount"] == "-500"
    assert "460 events" in " ".join(result["unknown"])
    assert "may be forged" in " ".join(result["unknown"])


def test_a_cut_receipt_keeps_an_unlimited_approval_that_comes_last(anvil, explain):
    # As above, and then Approval(caller, 1, 2**256 - 1).
    approval = topic("Approval(address,address,uint256)").hex()
    transfers = f"0x60016000526100305b80337f{TRANSFER}60206000a36001900380600857"
    code = f"{transfers}6000196000526001337f{approval}60206000a3"
    data = explain(anvil.transact(data=code))["data"]
    assert (data["left_out"]["events"], data["events"][-1]["flags"]) == (8, ["unlimited"])


def test_an_nft_is_an_id_and_is_not_netted(anvil, explain):
    seven = encode("(uint256)", 7).hex()
    data = explain(anvil.transact(data=f"0x7f{seven}6001337f{TRANSFER}60006000a4"))["data"]
    assert [(e["kind"], e["token_id"], e["amount"]) for e in data["events"]] == [
        ("erc721", "7", None)
    ]
    assert data["net"] == []


def test_the_pin_bounds_it_and_its_block_may_then_be_read(anvil):
    first, second = (anvil.transact(to=anvil.accounts[1]) for _ in range(2))
    number = int(first["blockNumber"], 16)

    async def work(session):
        task = session.task("test", block=number)
        at = {"chain_id": LOCAL}
        calls = [
            ("explain_transaction", at | {"tx_hash": r["transactionHash"]}) for r in (first, second)
        ]
        return await session.gate.call_all(task, calls), task.blocks_given

    (mined, late), given = within(work, rpc=anvil.url)
    assert (mined.status, late.status, late.error.code) == ("ok", "denied", "block_after_pin")
    assert given == {(LOCAL, number)}


def test_a_receipt_from_another_fork_is_refused(anvil, explain, monkeypatch):
    parse = wire.transaction
    monkeypatch.setattr(wire, "transaction", lambda *a: replace(parse(*a), block_hash=SWAP_TX))
    assert explain(anvil.transact(to=anvil.accounts[1]))["error"]["code"] == "orphaned_receipt"


def test_unknown_pending_and_malformed_hashes_differ(anvil, read):
    result = read("explain_transaction", tx_hash=SWAP_TX)
    assert (result["status"], result["error"]["code"]) == ("unavailable", "transaction_unknown")
    assert read("explain_transaction", tx_hash=ALICE)["status"] == "invalid_argument"
    absent = {"chain_id": CHAIN_ID, "tx_hash": "0x" + "1" * 64}
    assert call("explain_transaction", absent, chain="demo").status == "not_found"
    anvil.rpc("evm_setAutomine", False)
    pending = anvil.rpc("eth_sendTransaction", {"from": anvil.accounts[2], "to": ALICE})
    result = read("explain_transaction", tx_hash=pending)
    anvil.rpc("evm_setAutomine", True)
    assert result["error"]["code"] == "transaction_pending"
