from asyncio import run

import pytest

from blockcite.evm.values import iso_time
from blockcite.local import demo_addresses as demo
from blockcite.local.demo_addresses import CAROL, DUSD, STORY_END, THIEF, WETH, WETH_POOL
from tests.local.test_story import balance, view

BYSTANDERS = (demo.ALICE, demo.BOB, demo.STRANGER, demo.POOL, demo.SMALL_POOL, demo.UNUSED)


def ether(chain, holder, block=None):
    return run(chain.balance(holder, run(chain.block(block))))


def fee(chain, tx_hash):
    return sum(run(chain.transaction(tx_hash)).fees.values())


def test_it_happens_on_the_storys_last_day(chain):
    head = run(chain.block(None))
    assert (head.number, iso_time(head.timestamp)) == (demo.HEAD, "2026-03-01T12:14:12Z")


@pytest.mark.parametrize(
    "address", [*BYSTANDERS, demo.DGOLD, demo.DEUR, demo.FAKE_DUSD, demo.INJECTED]
)
def test_an_earlier_account_is_as_the_story_left_it(chain, address):
    def account(block):
        """Its nonce, its balance, and the hashes of its storage and its code."""
        with chain._state(run(chain.block(block))) as state:
            return state._account_db._get_account(address.raw)

    assert account(None) == account(STORY_END)


@pytest.mark.parametrize("holder", BYSTANDERS)
def test_an_earlier_holders_dollars_are_as_the_story_left_them(chain, holder):
    assert balance(chain, DUSD, holder) == balance(chain, DUSD, holder, STORY_END)
    for spender in (demo.POOL, demo.SMALL_POOL, demo.ROUTER, THIEF):
        allowance = (chain, DUSD, "allowance(address,address)", holder, spender)
        assert view(*allowance) == view(*allowance, block=STORY_END)


def test_carols_ether_comes_with_no_transaction(chain):
    assert [ether(chain, CAROL, block) for block in (16, 17)] == [0, 4 * 10**18]
    assert run(chain.block(17)).header["gasUsed"] == "0x0"


def test_her_failed_transaction_costs_a_fee_and_moves_nothing(chain):
    failed = run(chain.transaction(demo.FAILED_TX))
    assert (failed.sender, failed.succeeded, failed.logs) == (CAROL, False, ())
    assert fee(chain, demo.FAILED_TX) > 0


def test_the_thief_takes_her_dollars_and_not_her_wrapped_ether(chain):
    theft = run(chain.transaction(demo.THEFT_TX))
    assert theft.sender == THIEF
    for block, held in [(theft.block - 1, [3000_000000, 0]), (theft.block, [0, 3000_000000])]:
        assert [balance(chain, DUSD, holder, block) for holder in (CAROL, THIEF)] == held
    assert balance(chain, WETH, CAROL) == 15 * 10**17


def test_where_the_money_ends(chain):
    assert ether(chain, demo.KEEPER) == 58 * 10**16
    assert ether(chain, demo.MULE, demo.HEAD - 1) == (200 + 87) * 10**16
    assert ether(chain, demo.EXCHANGE) == 12 * 10**17
    assert balance(chain, DUSD, demo.CUSTOMER) == 1021_918339
    for passage in (demo.ROUTER, demo.SPLITTER):
        assert ether(chain, passage) == 0
        assert balance(chain, DUSD, passage) == balance(chain, WETH, passage) == 0


def test_wrapped_ether_is_backed_and_is_not_trusted(chain):
    assert int.from_bytes(view(chain, WETH, "totalSupply()")) == ether(chain, WETH)
    assert balance(chain, WETH, WETH_POOL) + balance(chain, WETH, CAROL) == ether(chain, WETH)
    assert demo.DEMO_CHAIN.wrapped == WETH
    assert list(demo.DEMO_CHAIN.tokens) == ["DUSD", "DGOLD", "DEUR"]
