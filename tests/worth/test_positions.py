"""`get_positions`, held to each protocol's own views and to what withdrawing really pays."""

import re
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm import abi
from blockcite.evm.positions import uniswap_v3
from blockcite.evm.protocols import ticks
from blockcite.evm.values import Reverted
from tests.support import proxy as f
from tests.support.anvil import NODE_MODULES, calldata, compiled, encode
from tests.support.economy import DOLLAR, ETH_PRICE
from tests.support.makers.base import ETHER, NOBODY, UNLIMITED, Contract, Token
from tests.support.makers.chainlink import Feed
from tests.support.makers.openzeppelin import MultiToken, Vault

NO_OVERRIDES = f.when(lambda call: call["params"][2:], f.fail(-32602, "too many arguments"))


def positions(economy, holder, **options):
    result = economy.call("get_positions", address=holder, **options)
    assert result["status"] == "ok", result["error"]
    return result["data"] | {"unknown": " ".join(result["unknown"]), "facts": result["facts"]}


def amounts(found, kind):
    rows = (row for row in found["positions"] if row["kind"] == kind)
    return {row["asset"]: int(row["amount"]["raw_amount"]) for row in rows}


def beside_the_coin(found):
    """The total, without the ETH that pays for gas."""
    (coin,) = (row for row in found["positions"] if row["asset"] == "native")
    return Fraction(found["total_usd"]) - Fraction(coin["usd"])


def paid_by(act, holder, *tokens):
    before = [token.balance_of(holder) for token in tokens]
    assert act()["status"] == "0x1"
    gains = {t.address: t.balance_of(holder) - had for t, had in zip(tokens, before, strict=True)}
    return {token: gain for token, gain in gains.items() if gain}


def ours(economy, name, *constructor):
    return economy.node.deploy(compiled("positions")[name], *constructor)


@pytest.fixture(scope="module")
def borrower(economy):
    holder = economy.newcomer(weth=100)
    economy.aave.supply(economy.weth.address, 100 * ETHER, holder)
    economy.aave.borrow(economy.usdc.address, 90_000 * DOLLAR, holder)
    economy.wait(days=45)
    return holder


def test_aave_agrees_with_its_own_views_and_needs_no_scan(economy, borrower):
    weth, usdc, aave = economy.weth.address, economy.usdc.address, economy.aave
    found = positions(economy, borrower, from_block="latest")
    getter, views = (
        "getUserReserveData(address,address)",
        Contract(economy.node, aave.data_provider),
    )
    supplied = views.view(getter, weth, borrower)
    owed = views.view(getter, usdc, borrower, returns="uint256[3]")[2]
    assert owed > 90_000 * DOLLAR
    assert (amounts(found, "supplied"), amounts(found, "debt")) == ({weth: supplied}, {usdc: -owed})
    health = aave.view("getUserAccountData(address)", borrower, returns="uint256[6]")[5]
    assert Fraction(found["health_factor"]) == Fraction(health, ETHER)
    worth = Fraction(supplied * ETH_PRICE, ETHER) + 90_000 - Fraction(owed, DOLLAR)
    assert beside_the_coin(found) == worth
    (claim,) = (
        fact["claim"]
        for fact in found["facts"]
        if fact["claim"].endswith("USDC") and "-" in fact["value"]
    )
    assert claim.startswith(f"{borrower} has a debt to Aave V3, which counts as -90")


def test_aaves_tokens_are_counted_once_and_the_parts_add_up(economy, borrower):
    found = positions(economy, borrower)
    assert set(amounts(found, "wallet")) == {"native", economy.usdc.address}
    assert (found["unpriced"], found["at_least"]) == ([], False)
    assert sum(Fraction(row["usd"]) for row in found["positions"]) == Fraction(found["total_usd"])
    assert [row["asset"] for row in found["assets"][:2]] == [
        economy.weth.address,
        economy.usdc.address,
    ]
    assert sum(float(row["share"]) for row in found["assets"]) == pytest.approx(1)


def test_a_supply_that_is_no_collateral_is_what_withdrawing_pays(economy):
    holder, weth, aave = economy.newcomer(weth=7), economy.weth, economy.aave
    aave.supply(weth.address, 7 * ETHER, holder)
    aave.attempt("setUserUseReserveAsCollateral(address,bool)", weth.address, False, sender=holder)
    assert aave.view("getUserConfiguration(address)", holder) == 0
    found = positions(economy, holder, from_block="latest")
    assert found["health_factor"] is None
    paid = paid_by(lambda: aave.withdraw(weth.address, UNLIMITED, holder), holder, weth)
    assert amounts(found, "supplied") == paid == {weth.address: 7 * ETHER}


def test_a_debt_with_no_price_leaves_no_total(economy, borrower):
    feeds = {k: v for k, v in economy.chain["feeds"].items() if k != economy.usdc.address}
    found = positions(economy, borrower, chain={"feeds": feeds})
    assert (found["total_usd"], found["unpriced"]) == (None, [economy.usdc.address])
    assert "no dollar total" in found["unknown"]
    assert not [fact for fact in found["facts"] if "what was found" in fact["claim"]]


def test_a_debt_in_a_market_that_is_not_known_is_still_called_debt(economy, borrower):
    found = positions(economy, borrower, chain={"aave_v3_pool": None})
    assert amounts(found, "debt")[economy.usdc.address] < -90_000 * DOLLAR
    assert found["total_usd"] is None and "aave_v3_pool" in found["unknown"]


@pytest.mark.parametrize(
    ("failing", "fault"),
    [
        ("getUserConfiguration(address)", f.fail(-32000, "missing trie node")),
        ("getUserConfiguration(address)", f.fail(3, "execution reverted")),
        ("getReservesList()", f.give("0x")),
    ],
)
def test_debts_that_were_not_read_are_never_taken_for_none(economy, borrower, failing, fault):
    selector = abi.selector(failing).hex()
    broken = f.when(lambda call: selector in str(call["params"]), fault)
    packed = f.when(
        lambda c: c["params"][2:] or "to" not in c["params"][0], f.fail(3, "execution reverted")
    )
    faults = f.when(lambda call: call["method"] == "eth_call", packed), broken
    with f.proxy(economy.node.url, *faults) as front:
        found = positions(economy, borrower, url=front.url, from_block="latest")
    assert (found["total_usd"], found["complete"]) == (None, False)


def test_a_stale_feed_leaves_its_asset_out(economy):
    holder, stale = economy.newcomer(weth=1, usdc=5), Feed(economy.node).set(10**8, 1)
    feeds = economy.chain["feeds"] | {economy.usdc.address: {"address": stale, "heartbeat": 60}}
    found = positions(economy, holder, chain={"feeds": feeds})
    assert (found["total_usd"], found["unpriced"]) == ("4000", [economy.usdc.address])
    assert found["facts"][0]["claim"].endswith("is worth at least 4000 USD")
    assert "heartbeat" in found["unknown"]


@pytest.mark.parametrize("fee_to", [NOBODY, "0x" + "fe" * 20])
def test_v2_shares_are_what_burning_them_pays(economy, fee_to):
    node, v2, usdc = economy.node, economy.v2, economy.usdc
    holder, gold = economy.newcomer(usdc=50_000), Token(node, node.token("Gold", "G", 8))
    node.send(v2.factory, "setFeeTo(address)", fee_to)
    gold.mint(holder, 25 * 10**8)
    v2.add_liquidity(gold.address, 25 * 10**8, usdc.address, 50_000 * DOLLAR, holder)
    v2.tokens_for_tokens([usdc.address, gold.address], 20_000 * DOLLAR)
    pair = Token(node, v2.pair(gold.address, usdc.address))
    usdc.transfer(pair.address, 7 * DOLLAR)  # no reserve shows it, and a withdrawal pays it
    found = positions(economy, holder)
    assert (found["unpriced"], found["at_least"]) == ([gold.address], True)
    assert list(amounts(found, "wallet")) == ["native"]
    pair.transfer(pair.address, pair.balance_of(holder), sender=holder)
    paid = paid_by(lambda: pair.attempt("burn(address)", holder), holder, gold, usdc)
    assert amounts(found, "liquidity") == paid


def test_shares_of_a_main_pair_are_found_with_no_scan_and_once_with_one(economy):
    holder, weth, usdc = economy.newcomer(weth=1, usdc=2000), economy.weth, economy.usdc
    economy.v2.add_liquidity(weth.address, ETHER, usdc.address, 2000 * DOLLAR, holder)
    economy.wait(days=1)
    for first in ("latest", "0"):
        found = positions(economy, holder, from_block=first)
        assert float(beside_the_coin(found)) == pytest.approx(4000, rel=1e-3)


@pytest.mark.parametrize("spacings", [(-50, 70), (1, 9), (-9, -1), (-3, 3)])
def test_a_v3_position_and_its_fees_are_what_closing_it_pays(economy, spacings):
    node, v3 = economy.node, economy.v3
    holder, tokens = economy.newcomer(), [Token(node, node.token("T", "T", n)) for n in (6, 18)]
    deposit = {tokens[0].address: 10**12, tokens[1].address: 3 * 10**20}
    for token in tokens:
        for each in (holder, node.accounts[0]):
            token.mint(each, 10**30)
    v3.mint(deposit, (-2000, 2000), node.accounts[0])
    item = v3.mint(deposit, spacings, holder)
    for sold, taken, part in [(0, 1, 3), (1, 0, 2), (0, 1, 7)]:
        v3.swap(tokens[sold].address, tokens[taken].address, deposit[tokens[sold].address] // part)
    v3.decrease(item, v3.liquidity_of(item) // 3, holder)  # now owed, like the fees
    v3.swap(tokens[1].address, tokens[0].address, 10**19)
    economy.wait(days=1)
    found = positions(economy, holder, from_block="latest")
    assert {row["id"] for row in found["positions"] if row["via"]} == {str(item)}
    assert amounts(found, "fees") == paid_by(lambda: v3.collect(item, holder), holder, *tokens)
    v3.decrease(item, v3.liquidity_of(item), holder)
    assert amounts(found, "liquidity") == paid_by(lambda: v3.collect(item, holder), holder, *tokens)
    assert v3.address not in positions(economy, holder)["unpriced"]  # the empty NFT


def test_the_tick_factors_are_uniswaps():
    source = (NODE_MODULES / "@uniswap/v3-core/contracts/libraries/TickMath.sol").read_text()
    theirs = re.findall(r"absTick & 0x\w+ != 0.*?(0x\w+)", source)
    assert list(ticks.factors()) == [int(each, 16) for each in theirs]
    bounds = re.findall(r"SQRT_RATIO = (\d+);", source)
    assert [ticks.sqrt_price_at(sign * ticks.MAX_TICK) for sign in (-1, 1)] == [*map(int, bounds)]


def test_a_vault_is_what_redeeming_pays(economy):
    holder, usdc = economy.newcomer(usdc=1000), economy.usdc
    vault = Vault(economy.node, usdc.address)
    vault.deposit(1000 * DOLLAR, holder)
    vault.deposit(333 * DOLLAR)
    usdc.transfer(vault.address, 77 * DOLLAR)
    found = positions(economy, holder)
    with f.proxy(economy.node.url, NO_OVERRIDES) as front:
        untried = positions(economy, holder, url=front.url)
    assert (untried["positions"], untried["complete"]) == (found["positions"], True)
    assert "whether it would pay was not tried" in untried["unknown"]
    paid = paid_by(lambda: vault.redeem(vault.balance_of(holder), holder), holder, usdc)
    assert amounts(found, "vault") == paid and paid[usdc.address] > 1050 * DOLLAR


def test_a_vault_that_invests_counts_only_once_a_withdrawal_was_tried(economy):
    holder, usdc = economy.newcomer(usdc=500), economy.usdc
    vault = Contract(economy.node, ours(economy, "InvestingVault", "(address)", usdc.address))
    vault.be_approved(usdc.address, 500 * DOLLAR, holder)
    vault.attempt("deposit(uint256,address)", 500 * DOLLAR, holder, sender=holder)
    assert amounts(positions(economy, holder), "vault") == {usdc.address: 500 * DOLLAR}
    with f.proxy(economy.node.url, NO_OVERRIDES) as front:
        found = positions(economy, holder, url=front.url)
    assert (amounts(found, "vault"), found["unpriced"]) == ({}, [vault.address])
    assert not found["complete"] and "refuses to simulate" in found["unknown"]


@pytest.mark.parametrize("really_held", [0, 1, 10**6])
def test_a_false_vault_is_worth_nothing_even_if_it_holds_what_it_claims(economy, really_held):
    holder, usdc = economy.newcomer(), economy.usdc
    vault = ours(economy, "FalseVault", "(address,uint256)", usdc.address, DOLLAR)
    Token(economy.node, vault).mint(holder, 10**6)
    usdc.transfer(vault, really_held * DOLLAR)
    found = positions(economy, holder)
    assert (found["total_usd"], found["unpriced"]) == (str(ETH_PRICE), [vault])
    assert f"{vault} claims to be a vault" in found["unknown"]


def test_a_token_that_mimics_a_pair_or_aaves_tokens_is_only_a_token(economy):
    holder, weth, usdc = economy.newcomer(), economy.weth.address, economy.usdc.address
    real = [economy.v2.pair(weth, usdc), *(t.address for t in economy.aave.tokens_of(usdc))]
    mimics = [ours(economy, "Mimic", "(address)", each) for each in real]
    for mimic in mimics:
        Token(economy.node, mimic).mint(holder, ETHER)
    for chain in ({}, {"aave_v3_pool": None}):
        found = positions(economy, holder, chain=chain)
        assert (found["total_usd"], set(found["unpriced"])) == (str(ETH_PRICE), set(mimics))


def test_likely_spam_goes_last_and_items_have_no_price(economy):
    node, holder = economy.node, economy.newcomer(usdc=1)
    spam = [node.token("Visit claim-usd.com", "GIFT", 6), node.token("USD Coin", "USDС", 6)]
    plain, items = node.token("Plain", "PLN", 6), MultiToken(node)
    for token in (*spam, plain):
        Token(node, token).mint(holder, 10**12)
    items.mint(holder, 2**200, 5)
    found = positions(economy, holder)
    rows = [(row["asset"], row["spam"]) for row in found["positions"]]
    assert rows[:3] == [("native", False), (economy.usdc.address, False), (plain, False)]
    assert dict(rows[3:]) == dict.fromkeys(spam, True)
    assert (Decimal(found["total_usd"]), found["unpriced"][-1]) == (ETH_PRICE + 1, items.address)


@given(st.binary(max_size=420) | st.lists(st.integers(0, 70).map(abi.word)).map(b"".join))
def test_any_reply_is_decoded_or_refused(reply):
    listed = abi.addresses(reply)
    assert listed is None or 32 * (len(listed) + 2) <= len(reply)
    position = uniswap_v3._position(reply)
    assert position is None or position.ticks[0] < position.ticks[1]
    assert abi.addresses(Reverted(reply)) is None


@given(st.lists(st.binary(min_size=20, max_size=20), max_size=5), st.integers(-(2**23), 2**23))
def test_lists_of_addresses_and_signed_numbers_agree_with_eth_abi(raw, number):
    assert [each.raw for each in abi.addresses(encode("(address[])", raw))] == raw
    assert abi.encode_call("f(int256)", number) == calldata("f(int256)", number)
    assert abi.signed(encode("(int256)", number)) == number
