from fractions import Fraction
from types import SimpleNamespace

import pytest
from eth_utils import keccak
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.protocols.uniswap_v4 import INITIALIZE, key_of
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError
from blockcite.evm.values import ZERO_ADDRESS, Address, Log
from blockcite.local import demo_addresses as demo
from tests.support.anvil import artifact, compiled, encode
from tests.support.product import call

TOOL = "get_pool_reserves"
KEY = "(address,address,uint24,int24,address)"
SQRT_PRICE = 3 * 2**96 + 12345
RAW_PRICE = Fraction(SQRT_PRICE**2, 2**192)


@pytest.fixture(scope="module")
def pair(anvil):
    """Two tokens in a pool's order, and the factor from a raw price to one in whole tokens."""
    six, eighteen = anvil.token("Dollar", "D", 6), anvil.token("Gold", "G", 18)
    tokens = sorted([six, eighteen], key=str.lower)
    return *tokens, Fraction(10) ** (-12 if tokens[0] == six else 12)


@pytest.fixture(scope="module")
def v3(anvil, pair):
    path = "@uniswap/v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory.json"
    factory = anvil.deploy(artifact(path))
    anvil.send(factory, "createPool(address,address,uint24)", *pair[:2], 3000)
    created = anvil.head
    pool = anvil.cast("call", factory, "getPool(address,address,uint24)(address)", *pair[:2], 3000)
    anvil.send(pool, "initialize(uint160)", SQRT_PRICE)
    depositor = anvil.deploy(compiled("markets")["V3Depositor"])
    for token in pair[:2]:
        anvil.send(token, "mint(address,uint256)", depositor, 10**30)
    for ticks, liquidity in [((0, 60000), 10**15), ((-600, -60), 10**12)]:
        anvil.send(depositor, "deposit(address,int24,int24,uint128)", pool, *ticks, liquidity)
    return SimpleNamespace(pool=pool, factory=factory, created=created)


@pytest.fixture(scope="module")
def v4(anvil, pair):
    def deploy(name, argument):
        code = artifact(f"@uniswap/v4-core/out/{name}.sol/{name}.json")
        return anvil.deploy(code, "(address)", argument)

    def initialise(*key):
        anvil.send(manager, f"initialize({KEY},uint160)", key, SQRT_PRICE)
        return "0x" + keccak(encode(KEY, *key)).hex()

    manager = deploy("PoolManager", anvil.accounts[0])
    router, key = deploy("PoolModifyLiquidityTest", manager), (*pair[:2], 500, 10, ZERO_ADDRESS)
    pool = initialise(*key)
    for token in pair[:2]:
        anvil.send(token, "mint(address,uint256)", anvil.accounts[0], 10**30)
        anvil.send(token, "approve(address,uint256)", router, 10**30)
    signature = f"modifyLiquidity({KEY},(int24,int24,int256,bytes32),bytes)"
    anvil.send(router, signature, key, (0, 60000, 10**15, bytes(32)), b"")
    return SimpleNamespace(pool=pool, manager=manager, initialise=initialise)


def test_v3_agrees_with_cast(anvil, market, pair, v3):
    market.chain = {"uniswap_v3_factory": v3.factory}
    result = market.read(TOOL, pool=v3.pool)
    data = result["data"]
    assert (data["kind"], data["genuine"], data["fee"]) == ("uniswap_v3", True, "0.003")
    assert data["liquidity"] == str(10**15)
    assert Fraction(data["spot_price"]) == RAW_PRICE * pair[2]
    for side in (0, 1):
        held = anvil.cast("call", pair[side], "balanceOf(address)(uint256)", v3.pool)
        assert data[f"reserve{side}"]["raw_amount"] == held.split()[0] != "0"
    assert result["unknown"] == []


def test_a_v3_pool_has_no_price_until_it_is_initialised(market, v3):
    result = market.read(TOOL, pool=v3.pool, block=v3.created)
    assert (result["status"], result["data"]["spot_price"]) == ("ok", None)
    assert "no spot price" in result["unknown"][0]


def test_an_amount_times_the_spot_price_is_in_the_other_token(market, pair, v3):
    market.chain = {"uniswap_v3_factory": v3.factory, "tokens": {"A": pair[0], "B": pair[1]}}
    report = market.report((TOOL, {"pool": v3.pool}), calculate="{reserve0} * {price0}")
    first, product = report.evidence[0], report.evidence[-1]
    assert product.unit == "B"
    assert Fraction(product.value) == Fraction(first.value) * RAW_PRICE * pair[2]
    assert market.verify(report).exit_code == 0


def test_imitations_and_forks_are_read_and_flagged(anvil, market, pair, v3):
    v2, factory = anvil.v2_pool(pair[0], 10**9, pair[1], 3 * 10**9)
    fork, _ = anvil.v2_pool(pair[0], 10**9, pair[1], 10**9)
    assert market.read(TOOL, pool=v2)["data"]["genuine"] is None
    market.chain = {"uniswap_v2_factory": factory, "uniswap_v3_factory": v3.factory}
    data = market.read(TOOL, pool=v2)["data"]
    assert (data["genuine"], Fraction(data["spot_price"])) == (True, 3 * pair[2])
    fakes = [anvil.deploy(compiled("markets")["Imitation"], "(address)", p) for p in (v2, v3.pool)]
    assert anvil.cast("call", fakes[0], "factory()(address)") == factory
    for pool in (fork, *fakes):
        result = market.read(TOOL, pool=pool)
        assert (result["status"], result["data"]["genuine"]) == ("ok", False)
        assert "not made by the known factory" in result["facts"][-1]["claim"]
        assert "imitation" in result["unknown"][-1]
    assert market.verify(market.report((TOOL, {"pool": fork}))).exit_code == 0


def test_the_demo_chains_own_factory_is_the_known_one():
    arguments = {"chain_id": demo.CHAIN_ID, "pool": demo.POOL, "block": "latest"}
    assert call(TOOL, arguments, chain="demo").data["genuine"] is True


def test_v4_is_read_by_id_and_has_no_reserves(market, pair, v4):
    market.chain = {"uniswap_v4_manager": v4.manager}
    result = market.read(TOOL, pool=v4.pool.upper())
    data = result["data"]
    assert (data["kind"], data["token0"], data["token1"]) == ("uniswap_v4", *pair[:2])
    assert (data["liquidity"], data["fee"], data["reserve0"]) == (str(10**15), "0.0005", None)
    assert Fraction(data["spot_price"]) == RAW_PRICE * pair[2]
    assert "no reserves of its own" in result["unknown"][0]
    assert market.verify(market.report((TOOL, {"pool": v4.pool}))).exit_code == 0


def test_v4_with_the_native_coin_hooks_and_a_dynamic_fee(anvil, market, v4):
    token, hooks = anvil.token("Dollar", "D", 6), Address.of(b"\x11" * 18 + bytes(2))
    market.chain = {"uniswap_v4_manager": v4.manager, "tokens": {"D": token}}
    result = market.read(TOOL, pool=v4.initialise(ZERO_ADDRESS, token, 0x800000, 60, hooks))
    assert Fraction(result["data"]["spot_price"]) == RAW_PRICE * 10**12
    assert result["data"]["hooks"] == hooks
    assert "D / ETH" in [fact["unit"] for fact in result["facts"]]
    assert "dynamic fee" in result["unknown"][-1]


def test_v4_without_its_log_still_gives_its_state(market, v4, monkeypatch):
    market.chain = {"uniswap_v4_manager": v4.manager}
    whole = market.report((TOOL, {"pool": v4.pool}))

    def refuse(*_):
        raise ReadError("pruned", "old logs are gone", "Use another endpoint.")

    monkeypatch.setattr(Reader, "scan", refuse)
    result = market.read(TOOL, pool=v4.pool)
    assert (result["data"]["liquidity"], result["data"]["token0"]) == (str(10**15), None)
    assert "old logs are gone" in result["provenance"]["unread"]
    outcomes = {finding.id: finding.outcome for finding in market.verify(whole).findings}
    assert outcomes["f1"] == "holds"
    assert set(outcomes.values()) == {"holds", "unchecked"}


def test_ids_that_name_no_pool(anvil, market, v4):
    assert market.read(TOOL, pool=v4.pool)["error"]["code"] == "no_manager"
    market.chain = {"uniswap_v4_manager": anvil.accounts[1]}
    assert market.read(TOOL, pool=v4.pool)["error"]["code"] == "no_contract"
    market.chain = {"uniswap_v4_manager": v4.manager}
    assert market.read(TOOL, pool="0x" + "ab" * 32)["error"]["code"] == "not_found"
    assert market.read(TOOL, pool=v4.pool[:-1])["status"] == "invalid_argument"


@given(st.integers(0, 159), st.integers(1, 255), st.integers(0, 159))
def test_a_key_that_does_not_hash_to_the_id_is_refused(place, flip, cut):
    words = encode(KEY, demo.DUSD, demo.DGOLD, 500, 10, ZERO_ADDRESS)
    pool_id = keccak(words)

    def key(raw):
        topics = (INITIALIZE, pool_id, raw[:32], raw[32:64])
        return key_of(Log(1, 0, "0x", ZERO_ADDRESS, topics, raw[64:]), pool_id)

    assert key(words).currency1 == demo.DGOLD
    assert key(words[:place] + bytes([words[place] ^ flip]) + words[place + 1 :]) is None
    assert key(words[:cut]) is None


@pytest.mark.parametrize(("is_stable", "price"), [(True, Fraction(14, 13)), (False, 2)])
def test_a_stable_pair_is_priced_by_its_curve(anvil, market, is_stable, price):
    sides = anvil.token("A", "A", 6), 1000 * 10**6, anvil.token("B", "B", 18), 2000 * 10**18
    types = "(address,uint256,address,uint256,bool)"
    pool = anvil.deploy(compiled("markets")["SolidlyPair"], types, *sides, is_stable)
    result = market.read(TOOL, pool=pool)
    assert Fraction(result["data"]["spot_price"]) == price
    assert ("stable curve" in " ".join(result["unknown"])) == is_stable
