"""What anvil cannot make, laid over its replies: withdrawals, mined rewards, rollups."""

import pytest

from tests.ledger.support import block_of, fee_of, local, newcomer, pay, stated
from tests.support import proxy as f
from tests.support.indexers import NO_TRACES
from tests.support.makers.base import ETHER

OP = local(evm="op")


def laid_over(holder, number, wei, fields):
    """From that block on the holder has `wei` more. `fields` go by hash."""

    @f.per_call
    def fault(request, send):
        reply, params = send(request), request["params"]
        found = reply.get("result")
        if request["method"] == "eth_getBalance" and params[0] == holder and found:
            at = params[1]
            if "blockHash" in at:
                at = f.ask(send, "eth_getBlockByHash", at["blockHash"], False)["number"]
            return f.result(request, hex(int(found, 16) + wei * (int(at, 16) >= number)))
        for item in found if isinstance(found, list) else [found]:
            for each in [item, *item.get("transactions", ())] if isinstance(item, dict) else ():
                if isinstance(each, dict):
                    each.update(fields.get(each.get("hash") or each.get("transactionHash"), {}))
        return reply

    return fault


@pytest.fixture
def me(anvil):
    address = newcomer(anvil, 10 * ETHER)
    pay(anvil, address, address, 0)
    return address


def state(anvil, me, receipt, wei, fields, settings=None):
    with f.proxy(anvil.url, NO_TRACES, laid_over(me, block_of(receipt), wei, fields)) as front:
        return stated(front.url, me, since=block_of(receipt) - 1, settings=settings)


def test_withdrawals(anvil, me):
    receipt = pay(anvil, anvil.accounts[0], anvil.accounts[1])
    paid = [{"address": a, "amount": hex(n)} for a, n in ((me, 3), (anvil.accounts[1], 9), (me, 3))]
    found = state(anvil, me, receipt, 6 * 10**9, {receipt["blockHash"]: {"withdrawals": paid}})
    assert found.moves() == [("withdrawal", None, me, 3 * 10**9)] * 2
    assert found.asset()["grade"] == "complete"


def test_a_mined_blocks_reward_beside_its_tips(anvil, me):
    receipt = pay(anvil, anvil.accounts[0], anvil.accounts[1])
    header = anvil.rpc("eth_getBlockByHash", receipt["blockHash"], False)
    tips = fee_of(receipt) - 21_000 * int(header["baseFeePerGas"], 16)
    mined = {receipt["blockHash"]: {"miner": me, "difficulty": "0x9"}}
    found = state(anvil, me, receipt, 2 * ETHER + tips, mined)
    assert sorted(found.moves()) == [("reward", None, me, tips), ("reward", None, me, 2 * ETHER)]


def test_the_fee_for_l1_counts_and_is_told_by_the_balance_where_the_receipt_lacks_it(anvil, me):
    receipt = pay(anvil, me, anvil.accounts[1])
    stating = state(anvil, me, receipt, -77, {receipt["transactionHash"]: {"l1Fee": hex(77)}}, OP)
    lacking = state(anvil, me, receipt, -77, {}, OP)
    assert stating.asset()["fees"] == lacking.asset()["fees"] == fee_of(receipt) + 77
    assert (stating.asset()["grade"], lacking.asset()["grade"]) == ("complete", "reconciled")
    assert lacking.rows[-1]["flags"] == ["from_balance"]


@pytest.mark.parametrize("says_how_much", [True, False])
def test_a_deposit_onto_the_op_stack(anvil, me, says_how_much):
    receipt = pay(anvil, me, anvil.accounts[1], 2)
    fields = {"type": "0x7e"} | ({"mint": hex(5)} if says_how_much else {})
    found = state(anvil, me, receipt, 5 + fee_of(receipt), {receipt["transactionHash"]: fields}, OP)
    assert found.moves() == [("deposit", None, me, 5), ("transfer", me, anvil.accounts[1], 2)]
    assert found.asset()["grade"] == "complete"


@pytest.mark.parametrize("evm", ["arbitrum", "other"])
def test_a_chain_that_can_debit_an_account_with_no_nonce_is_never_complete(anvil, me, evm):
    receipt = pay(anvil, me, anvil.accounts[1])
    assert state(anvil, me, receipt, 0, {}, local(evm=evm)).asset()["grade"] == "reconciled"
