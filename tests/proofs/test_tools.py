"""Every tool's facts are proven on anvil, and then verify with no node."""

import pytest
from eth_account import Account
from eth_utils import keccak

from blockcite.evm.values import ZERO_ADDRESS, iso_time
from tests.markets.test_names import Ens
from tests.proofs.helpers import (
    assert_agree,
    at_pin,
    balance,
    coins,
    explain,
    gaps,
    offline,
    proven,
    transfers,
)
from tests.support.anvil import artifact, compiled, encode
from tests.support.makers.chainlink import Feed
from tests.support.product import LOCAL
from tests.tools.test_inspect_address import INITIALIZE, clone_code, make_safe, with_code, zeppelin

KEY = "(address,address,uint24,int24,address)"
HISTORY = "that a history is complete cannot be proven"


def assert_proven(anvil, *calls, **chain):
    report = proven(anvil.url, *calls, **chain)
    assert gaps(report) == {}
    assert_agree(report, 0, **chain)
    return {line["name"]: line["value"] for line in report["evidence"]}


def delegation(anvil, key, target):
    signer = Account.from_key(bytes([key]) * 32)
    signed = signer.sign_authorization({"chainId": LOCAL, "address": target, "nonce": 0})
    numbers = {"chainId": LOCAL, "nonce": 0, "yParity": signed.y_parity, "r": signed.r}
    grant = {name: hex(n) for name, n in (numbers | {"s": signed.s}).items()} | {"address": target}
    return signer.address, anvil.transact(to=anvil.accounts[0], authorizationList=[grant])


def test_balances_metadata_holdings_and_a_sum(anvil, world):
    anvil.send(world.token, "approve(address,uint256)", world.bob, 7, sender=world.alice)
    values = assert_proven(
        anvil,
        balance(world.alice, world.token),
        balance(world.bob, world.token),
        ("calculate", {"expression": "f1 + f2"}),
        coins(world.alice),
        coins("0x" + "77" * 20),
        balance(world.alice, world.token, block=2),
        at_pin("get_token_metadata", token=world.token),
        at_pin("get_holdings", address=world.alice, from_block=0),
        ("find_token", {"chain_id": LOCAL, "query": "gold"}),
        tokens={"GOLD": world.token},
    )
    assert values[f"approval:{world.token}:{world.bob}"] == "0.000007"


def test_proxies_a_safe_and_a_delegation(anvil):
    logic = anvil.deploy(compiled("demo")["PausableToken"])
    safe, _ = make_safe(anvil, anvil.accounts[1:4], 2)
    beacon = anvil.deploy(zeppelin("UpgradeableBeacon"), "(address,address)", logic, safe)
    transparent = zeppelin("TransparentUpgradeableProxy"), "(address,address,bytes)"
    proxies = [
        anvil.deploy(*transparent, logic, safe, INITIALIZE),
        anvil.deploy(zeppelin("BeaconProxy"), "(address,bytes)", beacon, INITIALIZE),
        with_code(anvil, clone_code(logic)),
    ]
    delegated, _ = delegation(anvil, 7, logic)
    others = [safe, delegated, anvil.accounts[5], "0x" + "78" * 20]
    calls = [at_pin("inspect_address", address=address) for address in proxies + others]
    assert_proven(anvil, *calls, balance(safe, proxies[0]), balance(safe, delegated))


def test_pools_of_each_version(anvil):
    pair = sorted([anvil.token("A", "A", 6), anvil.token("B", "B", 18)], key=str.lower)
    v2, v2_factory = anvil.v2_pool(pair[0], 10**12, pair[1], 10**20)
    path = "@uniswap/v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory.json"
    v3_factory = anvil.deploy(artifact(path))
    anvil.send(v3_factory, "createPool(address,address,uint24)", *pair, 3000)
    v3 = anvil.cast("call", v3_factory, "getPool(address,address,uint24)(address)", *pair, 3000)
    anvil.send(v3, "initialize(uint160)", 3 * 2**96)
    code = artifact("@uniswap/v4-core/out/PoolManager.sol/PoolManager.json")
    manager, key = anvil.deploy(code, "(address)", ZERO_ADDRESS), (*pair, 500, 10, ZERO_ADDRESS)
    anvil.send(manager, f"initialize({KEY},uint160)", key, 3 * 2**96)
    makers = {"uniswap_v2_factory": v2_factory, "uniswap_v3_factory": v3_factory}
    for pool in (v2, v3, "0x" + keccak(encode(KEY, *key)).hex()):
        call = at_pin("get_pool_reserves", pool=pool)
        assert "price0" in assert_proven(anvil, call, **makers, uniswap_v4_manager=manager)


def test_a_feed_and_a_name(anvil, world):
    ens, feed = Ens(anvil), Feed(anvil, 1.5).address
    ens.point("alice.eth", world.alice)
    ens.claim(world.alice, b"alice.eth")
    values = assert_proven(
        anvil,
        at_pin("get_price", token="native"),
        at_pin("resolve_name", name="alice.eth"),
        at_pin("resolve_name", name=world.alice),
        ens_resolver=ens.address,
        feeds={"native": {"address": feed, "heartbeat": 1000}},
    )
    assert values["price"] == "1.5"


def test_transactions_of_each_type(anvil, world):
    paid = {"to": world.bob, "value": "0x5", "gasPrice": hex(10**10)}
    listed = [{"address": world.token, "storageKeys": ["0x" + "00" * 32]}]
    receipts = [
        anvil.transact(**paid),
        anvil.transact(**paid, accessList=listed),
        world.sent,
        delegation(anvil, 8, world.token)[1],
        anvil.transact(data="0x5f5ff3", value="0x1"),
        anvil.transact(data="0x5f5ffd"),
        anvil.transact(to=world.token, data="0xdeadbeef"),
    ]
    assert [int(receipt["type"], 16) for receipt in receipts[:4]] == [0, 1, 2, 4]
    assert {"created", "fee"} <= set(assert_proven(anvil, *map(explain, receipts[:5])))
    failed = proven(anvil.url, *map(explain, receipts[5:]))
    assert set(gaps(failed)) == {"failure"}
    assert_agree(failed, 0)


def test_transactions_that_share_a_block(anvil, world):
    anvil.rpc("evm_setAutomine", False)
    data = "0x40c10f19" + encode("(address,uint256)", anvil.accounts[7], 9).hex()
    mint = {"from": anvil.accounts[0], "to": world.token, "data": data, "gas": hex(99_000)}
    hashes = [anvil.rpc("eth_sendTransaction", mint) for _ in range(3)]
    anvil.rpc("evm_mine")
    anvil.rpc("evm_setAutomine", True)
    assert "log:2" in assert_proven(anvil, explain({"transactionHash": hashes[2]}))


def test_the_block_of_a_time(anvil, world):
    anvil.rpc("anvil_mine", 100, 12)
    block = anvil.rpc("eth_getBlockByNumber", hex(anvil.head - 80), False)
    when = iso_time(int(block["timestamp"], 16) + 5)
    values = assert_proven(anvil, ("find_block", {"chain_id": LOCAL, "when": when}))
    assert values["block"] == str(anvil.head - 80)


def test_transfers_are_proven_but_not_their_totals_nor_sums_of_those(anvil, world):
    report = proven(anvil.url, transfers(world.alice), ("calculate", {"expression": "f2 - f3"}))
    assert list(gaps(report).values()) == [HISTORY] * 3 + ["it rests on f2"]
    assert [line["proof"] for line in report["evidence"]].count("proven") == 2
    assert "Unproven history: f1, f2, f3, f6." in assert_agree(report, 0).notes
    assert offline(report, strict=True).exit_code == 3


@pytest.fixture
def sprayer(anvil):
    return anvil.deploy(compiled("proofs")["Sprayer"])


def test_only_the_newest_16_blocks_of_transfers_are_proven(anvil, sprayer):
    holder = anvil.accounts[8]
    for _ in range(18):
        anvil.send(sprayer, "spray(address,uint256)", holder, 1)
    report = proven(anvil.url, transfers(holder), transfers(holder, cursor=f"{anvil.head - 9}-0"))
    left = {name: why for name, why in gaps(report).items() if why != HISTORY}
    assert list(left) == [f"transfer:{anvil.head - back}-0" for back in (16, 17)]
    assert all("only the newest 16 blocks" in why for why in left.values())
    assert_agree(report, 0)


def test_totals_may_go_beyond_the_logs_that_a_report_holds(anvil, sprayer):
    holder = anvil.accounts[9]
    anvil.send(sprayer, "spray(address,uint256)", holder, 700)
    anvil.send(sprayer, "spray(address,uint256)", holder, 600)
    holdings = at_pin("get_holdings", address=holder, from_block=0)
    report = proven(anvil.url, transfers(holder), holdings)
    assert report["evidence"][0]["value"] == "1300"
    assert len(report["proofs"]["chains"][0]["logs"]) < 1300
    assert set(gaps(report).values()) == {HISTORY}
    assert_agree(report, 0)
