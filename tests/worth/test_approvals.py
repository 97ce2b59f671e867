"""Approvals of every kind, by spender, and what each could take now."""

from decimal import Decimal

import pytest

from blockcite.evm.values import Address, iso_time
from tests.support.anvil import compiled
from tests.support.economy import DAY, DOLLAR, ETH_PRICE
from tests.support.makers.base import ETHER, UNLIMITED, Token
from tests.support.makers.openzeppelin import MultiToken, Nft
from tests.support.makers.permit2 import Permit2

FIRST, SECOND, THIRD = (Address.of(bytes([0x5E, n]) * 10) for n in (1, 2, 3))


@pytest.fixture(scope="module")
def permit2(economy):
    return Permit2(economy.node)


def spenders(economy, holder, **options):
    data = economy.call("get_positions", address=holder, **options)["data"]
    return {row["spender"]: row for row in data["approvals"]}


def now(economy):
    return int(economy.node.rpc("eth_getBlockByNumber", "latest", False)["timestamp"], 16)


def test_spenders_are_ranked_by_what_they_could_take(economy):
    holder, weth, usdc = economy.newcomer(weth=2, usdc=500), economy.weth, economy.usdc
    empty = Token(economy.node, economy.node.token("E", "E", 6))
    usdc.approve(FIRST, 100 * DOLLAR, holder)
    for token in (weth, usdc):
        token.approve(SECOND, UNLIMITED, holder)
    empty.approve(THIRD, UNLIMITED, holder)
    found = spenders(economy, holder)
    assert [(who, row["usd"]) for who, row in found.items()] == [
        (SECOND, str(2 * ETH_PRICE + 500)),
        (FIRST, "100"),
        (THIRD, "0"),
    ]
    takes = {each["token"]: each["can_take"]["amount"] for each in found[SECOND]["approvals"]}
    assert takes == {weth.address: "2", usdc.address: "500"}


def test_permit2_passes_on_only_what_the_token_allows_it_and_until_the_expiry(economy, permit2):
    holder, usdc, expiry = economy.newcomer(usdc=900), economy.usdc, now(economy) + 5 * DAY
    usdc.approve(permit2.address, 700 * DOLLAR, holder)
    permit2.approve(usdc.address, holder, FIRST, 2**160 - 1, expiry)
    permit2.approve(usdc.address, holder, SECOND, 600 * DOLLAR)
    usdc.approve(SECOND, 600 * DOLLAR, holder)
    permit2.approve(usdc.address, holder, THIRD, DOLLAR, now(economy) + 60)
    economy.wait(days=1)
    found = spenders(economy, holder)
    assert {who: row["usd"] for who, row in found.items()} == {
        SECOND: "900",  # by both ways, and no more than there is
        FIRST: "700",
        permit2.address: "700",
    }
    (permit,) = found[FIRST]["permits"]
    assert (permit["unlimited"], permit["expires"]) == (True, iso_time(expiry))
    assert found[SECOND]["permits"][0]["expires"] is None
    economy.node.rpc("anvil_impersonateAccount", FIRST)
    economy.node.transact(to=FIRST, value=hex(ETHER))
    for amount, status in ((700 * DOLLAR + 1, "0x0"), (700 * DOLLAR, "0x1")):
        assert permit2.transfer_from(usdc.address, holder, FIRST, amount, FIRST)["status"] == status


def test_a_signed_permit_is_found(economy, permit2):
    holder, relayer, weth = economy.node.accounts[6], economy.node.accounts[0], economy.weth.address
    permit2.permit(weth, holder, FIRST, ETHER, relayer)
    (permit,) = economy.call("get_holdings", address=holder)["data"]["permits"]
    assert (permit["spender"], permit["can_take"]["amount"]) == (FIRST, "0")


def test_an_approval_of_a_position_is_worth_the_position(economy):
    holder, weth, usdc = economy.newcomer(weth=5, usdc=2000), economy.weth, economy.usdc
    economy.aave.supply(weth.address, 4 * ETHER, holder)
    economy.aave.tokens_of(weth.address)[0].approve(FIRST, ETHER, holder)
    economy.v3.mint({weth.address: ETHER, usdc.address: 2000 * DOLLAR}, (-90, 90), holder)
    economy.v3.attempt("setApprovalForAll(address,bool)", SECOND, True, sender=holder)
    data = economy.call("get_positions", address=holder)["data"]
    pooled = sum(Decimal(row["usd"]) for row in data["positions"] if row["id"])
    found = spenders(economy, holder)
    assert found[FIRST]["usd"] == str(ETH_PRICE)
    assert float(found[SECOND]["usd"]) == pytest.approx(float(pooled)) and pooled > 3000


def test_operators_and_erc1155_items(economy):
    holder, pictures, items = economy.newcomer(), Nft(economy.node), MultiToken(economy.node)
    pictures.mint(holder, 1)
    giver = economy.node.accounts[0]
    for item in (7, 8, 9):
        items.mint(giver, item, 10)
    items.transfer_batch(giver, holder, [7, 8, 9], [3, 4, 5])
    items.transfer(holder, giver, 8, 4)
    for collection in (pictures, items):
        collection.approve_all(FIRST, sender=holder)
        collection.approve_all(SECOND, sender=holder)
        collection.approve_all(SECOND, False, sender=holder)
    result = economy.call("get_holdings", address=holder)
    assert {item["id"]: item["count"] for item in result["data"]["items"]} == {"7": "3", "9": "5"}
    granted = {(each["collection"], each["spender"]) for each in result["data"]["operators"]}
    assert granted == {(pictures.address, FIRST), (items.address, FIRST)}
    assert spenders(economy, holder)[FIRST]["at_least"]


def test_96_bits_are_unlimited_only_where_the_supply_fits_in_them(economy):
    node, holder = economy.node, economy.newcomer()
    narrow, vast = (
        Token(node, node.deploy(compiled("positions")["NarrowToken"])),
        node.token("V", "V", 18),
    )
    narrow.approve(FIRST, UNLIMITED, holder)
    narrow.approve(SECOND, 2**96 - 2, holder)
    Token(node, vast).mint(holder, 2**110)
    Token(node, vast).approve(FIRST, 2**96 - 1, holder)
    approvals = economy.call("get_holdings", address=holder)["data"]["approvals"]
    assert {(each["token"], each["spender"]): each["unlimited"] for each in approvals} == {
        (narrow.address, FIRST): True,
        (narrow.address, SECOND): False,
        (vast, FIRST): False,
    }


def test_approvals_of_the_known_protocols_are_found_with_no_scan(economy, permit2):
    holder, known = economy.newcomer(usdc=9), {permit2.address, economy.aave.address}
    for spender in (*known, FIRST):
        economy.usdc.approve(spender, UNLIMITED, holder)
    economy.wait(days=1)
    assert set(spenders(economy, holder, from_block="latest")) == known
