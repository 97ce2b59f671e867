"""A token's holders and pools, and the sell test, which is held to really buying and selling."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm import abi, round_trip
from blockcite.evm.values import BURN_ADDRESSES, Address
from blockcite.local.demo_addresses import CHAIN_ID, DGOLD
from blockcite.measures.base import percent
from tests.support import product
from tests.support import proxy as f
from tests.support.anvil import compiled
from tests.support.economy import DOLLAR, ETH_PRICE
from tests.support.makers.base import ETHER, NEVER, UNLIMITED, Token
from tests.support.makers.openzeppelin import built
from tests.worth.test_control import INITIALIZE, inspect
from tests.worth.test_positions import NO_OVERRIDES

DEAD = BURN_ADDRESSES[1]
KINDS = ["", "sales", "purchases", "approvals", "gas", "contracts", "relayers"]
"""What `Trap` can stand in the way of."""


def listed(economy, trap="", taxes=(0, 0), quote=None):
    """A renounced token with 400,000 of its million in a V2 pair, against 10 WETH."""
    node, quote = economy.node, quote or economy.weth.address
    token = Token(node, node.deploy(compiled("control")["Trap"]))
    economy.v2.add_liquidity(token.address, 400_000 * ETHER, quote, 10 * ETHER)
    pair = economy.v2.pair(token.address, quote)
    node.send(token.address, "arm(address,uint8,uint256,uint256)", pair, KINDS.index(trap), *taxes)
    node.send(token.address, "renounceOwnership()")
    return token, Token(node, pair)


def really_lost(economy, token, paid):
    buyer, weth, router = economy.newcomer(weth=1), economy.weth, economy.v2
    swap = "swapExactTokensForTokensSupportingFeeOnTransferTokens"
    swap += "(uint256,uint256,address[],address,uint256)"
    for sold, taken in ((weth, token), (token, weth)):
        sold.approve(router.address, UNLIMITED, buyer)
        amount = paid if sold is weth else token.balance_of(buyer)
        path = [sold.address, taken.address]
        if router.attempt(swap, amount, 0, path, buyer, NEVER, sender=buyer)["status"] != "0x1":
            return None
    return Fraction(ETHER - weth.balance_of(buyer), paid)


def test_holders_are_confirmed_marked_and_accounted_for(economy):
    (token, pair), maker = listed(economy), economy.node.accounts[0]
    crowd = [Address.of(bytes([0xB0, n]) * 10) for n in range(1, 13)]
    for n, holder in enumerate(crowd, 1):
        token.transfer(holder, n * 1000 * ETHER)
    token.transfer(DEAD, 100_000 * ETHER)
    locked = pair.balance_of(maker) * 3 // 4
    pair.transfer(DEAD, locked)
    found = inspect(economy, token.address)
    rows = [(row["address"], row["share"], row["kind"]) for row in found["top_holders"]]
    assert rows[:4] == [
        (maker, "0.422", "account"),
        (pair.address, "0.4", "pool"),
        (DEAD, "0.1", "burn"),
        (crowd[-1], "0.012", "account"),
    ]
    assert (len(rows), found["listed_share"], found["scanned_share"]) == (10, "0.985", "1")
    (pool,) = found["pools"]
    assert (pool["address"], pool["amount"]["amount"]) == (pair.address, "400000")
    assert pool["other_usd"] == str(10 * ETH_PRICE)
    burnt, kept, least = pool["share_holders"]
    assert (burnt["kind"], int(burnt["amount"]["raw_amount"])) == ("burn", locked)
    assert (kept["address"], least["amount"]["raw_amount"]) == (maker, "1000")


def test_a_short_scan_says_how_little_it_accounts_for(economy):
    token, pair = listed(economy)
    token.transfer(holder := economy.newcomer(), 50_000 * ETHER)
    found = inspect(economy, token.address, from_block="latest")
    held = {row["address"]: row["share"] for row in found["top_holders"]}
    assert held == {economy.node.accounts[0]: "0.55", pair.address: "0.4", holder: "0.05"}
    assert found["scanned_share"] == "0.05"
    assert found["pools"][0]["share_holders"][0]["address"] == economy.node.accounts[0]


@pytest.mark.parametrize("taxes", [(0, 0), (5, 10), (0, 99)])
def test_what_the_simulation_loses_is_what_a_buyer_really_loses(economy, taxes):
    token, _ = listed(economy, taxes=taxes)
    head = economy.node.head
    with f.proxy(economy.node.url) as front:
        test = inspect(economy, token.address, url=front.url)["sell_test"]
    assert (test["outcome"], test["simulated"], economy.node.head) == ("sold", True, head)
    assert all(call["method"].startswith(("eth_get", "eth_c")) for call in front.calls())
    lost = really_lost(economy, token, int(test["paid"]["raw_amount"]))
    assert float(test["lost"]) == pytest.approx(float(lost), rel=1e-12)


@pytest.mark.parametrize(
    ("trap", "taxes", "end"),
    [
        ("sales", (0, 0), "sale_blocked"),
        ("gas", (0, 0), "sale_blocked"),
        ("", (0, 100), "sale_blocked"),
        ("approvals", (0, 0), "approval_blocked"),
        ("purchases", (0, 0), "purchase_blocked"),
    ],
)
def test_a_trap_is_blocked_and_says_where(economy, trap, taxes, end):
    token, _ = listed(economy, trap, taxes)
    test = inspect(economy, token.address)["sell_test"]
    assert (test["outcome"], test["end"], test["lost"]) == ("blocked", end, None)
    assert trap != "sales" or "reads_like_instruction" in test["reason"]["flags"]
    assert really_lost(economy, token, ETHER // 1000) is None


@pytest.mark.parametrize("trap", ["contracts", "relayers"])
def test_a_token_that_only_keeps_bots_out_is_not_called_blocked(economy, trap):
    token, _ = listed(economy, trap)
    assert inspect(economy, token.address)["sell_test"]["outcome"] == "sold"


def test_the_deepest_pool_is_tested_and_may_be_v3(economy):
    (token, pair), usdc = listed(economy), economy.usdc.address
    deposit = {token.address: 500_000 * ETHER, usdc: 25_000 * DOLLAR}
    economy.v3.mint(deposit, (-100, 100), economy.node.accounts[0], fee=10_000)
    found = inspect(economy, token.address)
    assert [pool["kind"] for pool in found["pools"]] == ["uniswap_v3", "uniswap_v2"]
    assert found["sell_test"]["pool"] == found["pools"][0]["address"] != pair.address
    assert float(found["sell_test"]["lost"]) == pytest.approx(0.0199, abs=1e-4)


def test_a_launch_just_outside_its_range_is_tested_and_an_emptied_pool_blocks_nothing(economy):
    node, weth, v3 = economy.node, economy.weth.address, economy.v3
    token, maker = Token(node, node.deploy(compiled("control")["Trap"])), node.accounts[0]
    side = (1, 50) if token.address.lower() < weth.lower() else (-50, -1)
    item = v3.mint({token.address: 500_000 * ETHER, weth: 10 * ETHER}, side, maker)
    found = inspect(economy, token.address)
    assert found["pools"][0]["other_amount"]["amount"] == "0"
    assert float(found["sell_test"]["lost"]) == pytest.approx(0.006, abs=1e-4)
    arm = "arm(address,uint8,uint256,uint256)"
    node.send(token.address, arm, found["pools"][0]["address"], KINDS.index("purchases"), 0, 0)
    assert inspect(economy, token.address)["sell_test"]["end"] == "purchase_blocked"
    v3.decrease(item, v3.liquidity_of(item), maker)  # the tokens stay until they are collected
    assert inspect(economy, token.address)["sell_test"]["end"] == "too_shallow"


def test_a_pool_with_any_other_token_is_found_among_the_holders(economy):
    node = economy.node
    code = node.deploy(compiled("demo")["PausableToken"])
    other = Token(node, built(node, "ERC1967Proxy", "(address,bytes)", code, INITIALIZE))
    other.mint(node.accounts[0], 10 * ETHER)
    token, pair = listed(economy, quote=other.address)
    found = inspect(economy, token.address)
    assert [(pool["address"], pool["other_usd"]) for pool in found["pools"]] == [
        (pair.address, None)
    ]
    assert found["sell_test"]["outcome"] == "sold"


@f.per_call
def ignores_overrides(call, send):
    return send(call | {"params": call["params"][:2]} if call["method"] == "eth_call" else call)


@f.per_call
def little_gas(call, send):
    if call["method"] == "eth_call" and call["params"][2:]:
        call["params"][0]["gas"] = hex(150_000)
    return send(call)


PAID_PLANS_ONLY = f.when(lambda call: call["params"][2:], f.fail(-32000, "forbidden on this plan"))


@pytest.mark.parametrize("fault", [NO_OVERRIDES, ignores_overrides, little_gas, PAID_PLANS_ONLY])
def test_an_endpoint_that_cannot_simulate_gives_unknown_and_spoils_nothing_else(economy, fault):
    token, pair = listed(economy)
    with f.proxy(economy.node.url, fault) as front:
        found = inspect(economy, token.address, url=front.url)
    assert (found["sell_test"]["outcome"], found["sell_test"]["lost"]) == ("unknown", None)
    assert "sell test" in found["unknown"] and not found["complete"]
    assert found["pools"][0]["address"] == found["top_holders"][1]["address"] == pair.address


def test_an_endpoint_that_refuses_much_gas_is_asked_with_less(economy):
    def is_much(call):
        return call["method"] == "eth_call" and int(call["params"][0].get("gas", "0"), 16) > 10**6

    with f.proxy(economy.node.url, f.when(is_much, f.fail(-32000, "gas limit too high"))) as front:
        found = inspect(economy, listed(economy)[0].address, url=front.url)
    assert found["sell_test"]["outcome"] == "sold"


def test_a_token_with_no_pool_is_unknown(economy):
    found = inspect(economy, economy.node.deploy(compiled("control")["Plain"]))
    assert (found["pools"], found["sell_test"]["end"]) == ([], "no_pool")
    assert (found["sell_test"]["outcome"], found["complete"]) == ("unknown", True)


@given(st.binary(max_size=400) | st.lists(st.integers(0, 200).map(abi.word)).map(b"".join))
def test_any_reply_of_the_probe_is_read(reply):
    trip = round_trip._trip_of(reply)
    assert (trip.lost is not None) == (trip.end.outcome == "sold")


@given(st.fractions(0, 1))
def test_a_percentage_is_never_rounded_up_or_to_nothing(share):
    assert share * Fraction(999, 10) <= Fraction(percent(share)) <= share * 100


def test_the_demo_chain_runs_the_same_simulation():
    asked = {"chain_id": CHAIN_ID, "token": DGOLD, "from_block": "0", "block": "latest"}
    test = product.call("inspect_token", asked, chain="demo").data["sell_test"]
    assert (test["outcome"], float(test["lost"])) == ("sold", pytest.approx(0.006, abs=1e-4))
