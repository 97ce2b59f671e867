import pytest
from eth_account import Account
from eth_utils import to_checksum_address
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.abi import bytecode
from blockcite.local.demo_addresses import CHAIN_ID, DEPLOYER, DEUR, DEUR_IMPLEMENTATION, POOL
from blockcite.report.answer import Answer
from blockcite.report.build import build_report
from blockcite.report.schema import Report
from blockcite.verify.online import verify
from tests.support.anvil import artifact, calldata, compiled
from tests.support.makers.aave import AaveV3
from tests.support.makers.openzeppelin import Vault
from tests.support.product import LOCAL, call, within
from tests.support.proxy import calls_in, give, proxy, when
from tests.support.recorded import needs_recorded, recording

ZERO = "0x" + "00" * 20
EIP1967 = "360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc"
EIP1822 = "c5f16f0fcc639fa48a6947836d9850f504798523bf8c9a3a87d5876cf622bcf7"
ZEPPELIN = "7050c9e0f4ca769c69bd3a8ef740bc37934f8e2c036e5a723fd8ee048ed3f8c3"
ZEPPELIN_ADMIN = "10d6a54a4754c8869d6886b5f5d7fbfa5b4522237ea5c60d11bc4e7a1ff9390b"
INITIALIZE = calldata("initialize(string,string,uint8)", "T", "T", 6)
OWNED = "; its stated owner is an ordinary account (EOA)"


def zeppelin(name):
    return artifact(f"@openzeppelin/contracts/build/contracts/{name}.json")


def address_of(number):
    return to_checksum_address(number.to_bytes(20))


def make_safe(anvil, owners, threshold):
    folder = "@safe-global/safe-smart-account/build/artifacts/contracts"
    singleton = anvil.deploy(artifact(f"{folder}/Safe.sol/Safe.json"))
    factory = anvil.deploy(artifact(f"{folder}/proxies/SafeProxyFactory.sol/SafeProxyFactory.json"))
    setup = "setup(address[],uint256,address,bytes,address,address,uint256,address)"
    setup = calldata(setup, owners, threshold, ZERO, b"", ZERO, ZERO, 0, ZERO)
    made = anvil.send(factory, "createProxyWithNonce(address,bytes,uint256)", singleton, setup, 0)
    return to_checksum_address(made["logs"][0]["address"]), singleton


def clone_code(target):
    short = bytes.fromhex(target[2:]).lstrip(b"\0")
    push, jump = 0x5F + len(short), 0x17 + len(short)
    return f"363d3d373d3d3d363d{push:x}{short.hex()}5af43d82803e903d9160{jump:x}57fd5bf3"


def with_code(anvil, code):
    return anvil.deploy(f"60{len(code) // 2:02x}8060095f395ff3{code}")


@pytest.fixture
def inspect(read):
    """`data`, with the facts' values by position and the unknowns beside it."""

    def inspect(address):
        result = read("inspect_address", address=address, block="latest")
        assert result["status"] == "ok", result
        values = [fact["value"] for fact in result["facts"]]
        extra = {"summary": values[0], "values": values, "unknown": " ".join(result["unknown"])}
        return result["data"] | extra

    return inspect


@pytest.fixture(scope="module")
def logic(anvil):
    return anvil.deploy(compiled("demo")["PausableToken"])


@pytest.fixture(scope="module")
def safe(anvil):
    return make_safe(anvil, anvil.accounts[1:4], 2)[0]


@pytest.fixture(scope="module")
def transparent(anvil, logic, safe):
    code = zeppelin("TransparentUpgradeableProxy")
    return anvil.deploy(code, "(address,address,bytes)", logic, safe, INITIALIZE)


def test_accounts(anvil, inspect):
    unused = inspect(address_of(0xABCDEF))
    assert unused["kind"] == "unused"
    assert "may still hold tokens" in unused["unknown"]
    assert inspect(anvil.accounts[5])["values"] == ["an ordinary account (EOA)"]


def test_a_signed_delegation_stays_an_account(anvil, inspect, logic):
    signer = Account.from_key(b"\x07" * 32)
    signed = signer.sign_authorization({"chainId": LOCAL, "address": logic, "nonce": 0})
    numbers = {"chainId": LOCAL, "nonce": 0, "yParity": signed.y_parity, "r": signed.r}
    grant = {key: hex(n) for key, n in (numbers | {"s": signed.s}).items()} | {"address": logic}
    anvil.transact(to=anvil.accounts[0], authorizationList=[grant])
    found = inspect(signer.address)
    assert (found["kind"], found["delegate"], found["powers"]) == ("delegated", logic, {})


def test_a_transparent_proxy_is_followed_to_the_safe(anvil, inspect, transparent, logic, safe):
    found = inspect(transparent)
    assert found["summary"] == (
        "an upgradeable ERC-20 token; its admin is a contract whose stated owner is a 2-of-3 Safe"
        + OWNED
    )
    assert found["implementation"] == logic
    assert found["admin"].lower() == anvil.cast("admin", transparent).lower()
    assert safe in found["values"]
    assert {"mint", "pause"} <= set(found["powers"])


def test_a_bare_1967_proxy_that_is_paused(anvil, inspect, logic):
    token = anvil.deploy(zeppelin("ERC1967Proxy"), "(address,bytes)", logic, INITIALIZE)
    assert inspect(token)["paused"] is False
    anvil.send(token, "pause()")
    found = inspect(token)
    assert found["summary"] == f"an upgradeable ERC-20 token{OWNED}; it says that it is paused"
    assert "records no admin" in found["unknown"]


def test_a_beacon_proxy(anvil, inspect, logic, safe):
    beacon = anvil.deploy(zeppelin("UpgradeableBeacon"), "(address,address)", logic, safe)
    found = inspect(anvil.deploy(zeppelin("BeaconProxy"), "(address,bytes)", beacon, INITIALIZE))
    assert (found["implementation"], found["beacon"]) == (logic, beacon)
    assert "its beacon is a contract whose stated owner is a 2-of-3 Safe" in found["summary"]
    assert inspect(beacon)["powers"] == {"upgrade": ["upgradeTo(address)"]}


def slot_proxy(anvil, slot, target, admin):
    slots = bytes.fromhex(slot), target, bytes.fromhex(ZEPPELIN_ADMIN), admin
    types = "(bytes32,address,bytes32,address)"
    return anvil.deploy(compiled("identity")["SlotProxy"], types, *slots)


def test_the_older_slots(anvil, inspect, logic, safe):
    found = inspect(slot_proxy(anvil, ZEPPELIN, logic, safe))
    assert (found["proxy_standard"], found["implementation"]) == ("zeppelinos", logic)
    assert found["summary"].startswith("an upgradeable ERC-20 token; its admin is a 2-of-3 Safe;")
    found = inspect(slot_proxy(anvil, EIP1822, address_of(0xDEAD), safe))
    assert (found["kind"], found["proxy_standard"], found["admin"]) == ("proxy", "eip1822", None)
    assert "has no code" in found["unknown"]


@pytest.mark.parametrize("size", [20, 16, 3])
def test_clones(anvil, inspect, logic, size):
    target = address_of(2 ** (8 * size) - 5)
    anvil.rpc("anvil_setCode", target, anvil.rpc("eth_getCode", logic, "latest"))
    found = inspect(with_code(anvil, clone_code(target)))
    assert (found["kind"], found["proxy_standard"]) == ("erc20", "eip1167")
    assert found["implementation"] == target
    assert "upgradeable" not in found["summary"]
    assert set(found["powers"]) == {"mint", "pause"}


OTHER_CLONES = {
    "0age": "3d3d3d3d363d3d37363d73{}5af43d3d93803e602a57fd5bf3",
    "ERC-7511": "365f5f375f5f365f73{}5af43d5f5f3e5f3d91602a57fd5bf3",
    "Solady": "5f5f365f5f37365f73{}5af43d5f5f3e6029573d5ffd5b3d5ff3",
    "Vyper": "366000600037611000600036600073{}5af4602c57600080fd5b6110006000f3",
    "EIP-3448": "363d3d373d3d3d3d60368038038091363936013d73{}5af43d3d93803e603457fd5bf3"
    + "07" * 64,
}


@pytest.mark.parametrize("form", [*OTHER_CLONES, "compiled"])
def test_other_forms_of_clone(anvil, inspect, logic, form):
    if form == "compiled":
        clone = anvil.deploy(compiled("identity")["Forwarder"], "(address)", logic)
    else:
        clone = with_code(anvil, OTHER_CLONES[form].format(logic[2:]))
    found = inspect(clone)
    assert (found["implementation"], found["proxy_standard"]) == (logic, "clone")
    assert (found["kind"], found["can_delegate"]) == ("erc20", True)
    assert set(found["powers"]) == {"mint", "pause"} and "upgradeable" not in found["summary"]


def test_a_diamond_has_the_powers_of_its_facets(anvil, inspect, logic):
    found = inspect(anvil.deploy(compiled("identity")["Diamond"], "(address)", logic))
    assert (found["proxy_standard"], found["facets"][1:]) == ("eip2535", [logic])
    assert found["summary"].startswith("an upgradeable ERC-20 token")
    assert set(found["powers"]) == {"mint", "pause"} and logic in found["values"]


def test_code_that_can_delegate_says_so_though_no_target_is_found(anvil, inspect, logic, safe):
    hidden = inspect(slot_proxy(anvil, "77" * 32, logic, safe))
    assert "it forwards calls to code that was not found" in hidden["summary"]
    batcher = inspect(anvil.deploy(compiled("identity")["Batcher"]))
    assert batcher["summary"] == "a contract"
    for found in (hidden, batcher):
        assert (found["can_delegate"], found["implementation"]) == (True, None)
        assert "can run code that was not found" in found["unknown"]
    assert not inspect(logic)["can_delegate"] and not inspect(anvil.accounts[1])["can_delegate"]


def test_aaves_debt_token_is_a_token_whose_admin_is_unknown(anvil, inspect):
    aave, asset = AaveV3(anvil), anvil.token("A", "A", 6)
    aave.list_token(asset)
    found = inspect(aave.tokens_of(asset)[1].address)
    assert found["summary"] == "an upgradeable ERC-20 token; its admin is unknown"
    assert (found["kind"], found["admin"]) == ("erc20", None)


def test_a_b20_token_has_powers_and_no_bytecode(anvil):
    token = anvil.token("B", "B", 6)
    built_in = when(
        lambda c: c["method"] == "eth_getCode" and c["params"][0] == token, give("0xef")
    )
    with proxy(anvil.url, built_in) as front:
        arguments = {"chain_id": LOCAL, "address": token, "block": "latest"}
        result = call("inspect_address", arguments, rpc=front.url)
    assert set(result.data["powers"]) == {"mint", "pause", "block_list"}
    assert result.facts[0].value.startswith("an ERC-20 token that is built into the chain")


@needs_recorded
@pytest.mark.parametrize("name", ["pevm-19929064", "pevm-17034869"])
def test_every_mainnet_contract_that_delegated_can_and_weth_cannot(name):
    fields, frames = recording(name).fields, []
    frames += fields["traces"].values()
    for frame in frames:
        frames += frame.get("calls", [])
    code = {a: bytes.fromhex(each.get("code", "0x")[2:]) for a, each in fields["alloc"].items()}
    delegated = {frame["from"] for frame in frames if frame["type"] == "DELEGATECALL"}
    assert len(delegated) > 20 and all(bytecode.can_delegate(code[each]) for each in delegated)
    assert not bytecode.can_delegate(code["0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2"])
    library_and_multicall = {"0x06450dee", "0xc36442b4"}
    assert {a[:10] for a in delegated if not bytecode.forwards(code[a])} <= library_and_multicall


@needs_recorded
def test_steth_is_an_aragon_proxy(anvil, inspect):
    steth, kernel = (
        "0xae7ab96520de3a18e5e111b5eaab095312d7fe84",
        "0xb8ffc3cd6e7cf5a098a1c92f48009765b24088dc",
    )
    code, kernels = (
        "0x17144556fd3424edc8fc8a4c940b2d04936d17eb",
        "0x2b33cf282f867a7ff693a66e11b0fcc5552e4425",
    )
    for address in (steth, kernel, code, kernels):
        account = recording("pevm-19929064").fields["alloc"][address]
        anvil.rpc("anvil_setCode", address, account["code"])
        for slot, value in account.get("storage", {}).items():
            anvil.rpc("anvil_setStorageAt", address, slot, value)
    anvil.rpc("evm_mine")
    found = inspect(steth)
    assert (found["proxy_standard"], found["implementation"].lower()) == ("aragon", code)
    assert found["summary"] == "an upgradeable ERC-20 token; its Aragon kernel is a contract"
    assert "pause" in found["powers"]


def test_a_slot_counts_only_where_the_code_can_delegate(anvil, inspect, logic, transparent):
    decoy, clone = anvil.token("A", "A", 6), with_code(anvil, clone_code(transparent))
    for address in (decoy, clone):
        anvil.rpc("anvil_setStorageAt", address, "0x" + EIP1967, "0x" + logic[2:].zfill(64))
    anvil.rpc("evm_mine")
    assert inspect(decoy)["implementation"] is None
    assert inspect(clone)["implementation"] == logic


def test_safes(anvil, inspect, safe):
    found = inspect(safe)
    assert (found["kind"], found["summary"]) == ("safe", "a 2-of-3 Safe")
    assert found["safe"] == {"threshold": 2, "owner_count": 3, "owners": anvil.accounts[1:4]}
    large, singleton = make_safe(anvil, [address_of(100 + i) for i in range(30)], 8)
    found = inspect(large)
    assert (found["summary"], found["implementation"]) == ("an 8-of-30 Safe", singleton)
    assert len(found["safe"]["owners"]) == 20
    assert "Only the first owners" in found["unknown"]
    assert inspect(singleton)["kind"] == "contract"


def test_a_pair_is_a_pool_before_it_is_a_token(anvil, inspect):
    tokens = anvil.token("A", "A", 6), anvil.token("B", "B", 6)
    found = inspect(anvil.v2_pool(tokens[0], 10**9, tokens[1], 10**9)[0])
    assert (found["kind"], found["pool"]["genuine"], found["powers"]) == ("pool", None, {})
    assert {found["pool"]["token0"], found["pool"]["token1"]} == set(tokens)


def test_vaults_and_collections(anvil, inspect, logic):
    found = inspect(Vault(anvil, logic).address)
    assert (found["kind"], found["asset"]) == ("erc4626", logic)
    for kind, interface in [("erc721", "80ac58cd"), ("erc1155", "d9b67a26")]:
        code = compiled("identity")["Collection"]
        assert inspect(anvil.deploy(code, "(bytes4)", bytes.fromhex(interface)))["kind"] == kind


@pytest.mark.parametrize(
    ("name", "summary", "powers"),
    [
        ("Wrapped", "an ERC-20 token" + OWNED, {"mint"}),
        ("BlockingCatchAll", "an ERC-20 token" + OWNED, {"mint", "block_list"}),
        ("Babbler", "a contract", set()),
        ("MintCaller", "a contract", set()),
    ],
)
def test_look_alikes(anvil, inspect, name, summary, powers):
    found = inspect(anvil.deploy(compiled("identity")[name]))
    assert (found["summary"], set(found["powers"]), found["paused"]) == (summary, powers, None)


@pytest.mark.parametrize("code", ["60015f5260205ff3", "6101005ff3", "00", "fe", "5b5f56"])
def test_code_that_answers_everything_or_nothing_is_only_a_contract(anvil, inspect, code):
    assert inspect(with_code(anvil, code))["values"] == ["a contract"]


def test_rounds(anvil, transparent, safe):
    def rounds(address):
        with proxy(anvil.url) as front:
            arguments = {"chain_id": LOCAL, "address": address, "block": "latest"}
            assert call("inspect_address", arguments, rpc=front.url).status == "ok"
        return [len(calls_in(body)) for body in front.requests[1:]]  # the first one pins

    assert rounds(anvil.accounts[1]) == [3]
    assert len(rounds(safe)) <= 3
    assert len(rounds(transparent)) <= 4


def test_the_demo_chain():
    def data(address):
        arguments = {"chain_id": CHAIN_ID, "address": address, "block": "latest"}
        return call("inspect_address", arguments, chain="demo").data

    euro = data(DEUR)
    assert (euro["implementation"], euro["admin"]) == (DEUR_IMPLEMENTATION, DEPLOYER)
    assert (euro["kind"], set(euro["powers"])) == ("erc20", {"mint", "pause", "upgrade"})
    assert data(POOL)["kind"] == "pool"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_fact_verifies(anvil, transparent, safe, language):
    async def work(session):
        task = session.task("test")
        task.language = language
        calls = [{"chain_id": LOCAL, "address": a, "block": "latest"} for a in (transparent, safe)]
        results = [await session.gate.call(task, "inspect_address", each) for each in calls]
        return build_report(task, "playbook", Answer("{f1}", list(task.facts)), results, [])[0]

    report = Report.model_validate_json(within(work, rpc=anvil.url).to_json())
    assert len(report.evidence) > 12
    assert within(lambda w: verify(report, w.gate, w.task("verify")), rpc=anvil.url).exit_code == 0


@given(st.binary(max_size=200))
def test_any_bytes_after_a_dispatcher_or_a_clone_are_read(tail):
    dispatcher = bytes.fromhex("5f3560e01c80638456cb5914601057005b00")
    assert "pause" in bytecode.powers(bytecode.selectors(dispatcher + tail))
    assert all(len(s) == 4 for s in bytecode.selectors(dispatcher[:5] + tail))
    assert bytecode.clone_target(bytes.fromhex(clone_code(DEUR)) + tail) == DEUR
    assert not bytecode.can_delegate(b"\x7f" + tail[:32])
    assert bytecode.can_delegate(tail) or not (
        bytecode.forwards(tail) or bytecode.fixed_target(tail)
    )
    assert bytecode.forwards(bytes.fromhex(clone_code(DEUR)) + tail)
    assert all(each.raw in tail for each in bytecode.constant_addresses(tail))


@pytest.mark.parametrize(
    "code", ["5b5f56", "5b63ffffffff5f5f375f56", "5f3560e01c5b" + "8063800000001061000557" * 2000]
)
def test_selectors_of_code_that_never_ends(code):
    assert bytecode.selectors(bytes.fromhex(code)) == frozenset()
