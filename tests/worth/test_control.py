"""Who can mint, pause, block or upgrade, on OpenZeppelin's and Safe's contracts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.control.roles import role_missed
from blockcite.evm.values import Address, Reverted
from tests.support import proxy as f
from tests.support.anvil import calldata, compiled
from tests.support.economy import DAY
from tests.support.makers.base import NOBODY, Contract, call
from tests.support.makers.openzeppelin import UupsProxy, built
from tests.support.makers.safe import Safe

A, B, C, MODULE = (Address.of(bytes([0xC0, n]) * 10) for n in range(1, 5))
INITIALIZE = calldata("initialize(string,string,uint8)", "T", "T", 6)
NARROW_LOGS = f.range_cap(3, -32602, "exceed maximum block range 3")


def renounced(economy, name, *accounts):
    types = f"({','.join(['address'] * len(accounts))})"
    token = economy.node.deploy(compiled("control")[name], types, *accounts)
    economy.node.send(token, "renounceOwnership()")
    return token


def inspect(economy, token, **options):
    result = economy.call("inspect_token", token=token, **options)
    assert result["status"] == "ok", result
    return result["data"] | {"unknown": " ".join(result["unknown"])}


def who(found, power):
    return {row["holder"]: row["right"] for row in found["controllers"] if row["power"] == power}


@pytest.mark.parametrize(
    ("name", "right"),
    [("MinterInStorage", "admitted"), ("MinterInCode", "admitted"), ("ListsItsRoles", "role")],
)
def test_a_minter_is_found_behind_a_renounced_owner_with_no_logs(economy, name, right):
    token = renounced(economy, name, A)
    economy.wait(days=1)
    with f.proxy(economy.node.url, NARROW_LOGS) as front:
        found = inspect(economy, token, from_block="latest", url=front.url)
    assert (who(found, "mint"), found["powers"]["mint"]) == ({A: right}, "held")


def test_roles_are_confirmed_at_the_block_and_their_admins_count(economy):
    admin = economy.newcomer()
    token = Contract(economy.node, renounced(economy, "RoleMints", admin, A, B))
    minter, before = token.view("MINTER_ROLE()", returns="bytes32"), economy.node.head
    token.attempt("grantRole(bytes32,address)", minter, C, sender=admin)
    token.attempt("revokeRole(bytes32,address)", minter, A, sender=admin)
    found = inspect(economy, token.address, from_block="latest")
    assert who(found, "mint") == {C: "role", admin: "role_admin"}
    assert who(found, "pause") == {B: "role", admin: "role_admin"}  # a role of no known name
    assert set(who(inspect(economy, token.address, block=str(before)), "mint")) == {A, admin}


def test_roles_that_may_have_been_missed_are_said_to_be(economy):
    token = renounced(economy, "RoleMints", NOBODY, A, B)
    economy.wait(days=1)
    with f.proxy(economy.node.url, NARROW_LOGS) as front:
        found = inspect(economy, token, from_block="latest", url=front.url)
    assert (found["controllers"], found["powers"]["mint"]) == ([], "unknown")
    assert not found["complete"] and "others may have its powers" in found["unknown"]


@pytest.mark.parametrize(
    ("name", "accounts", "standing"),
    [
        ("Plain", [], "unseen"),
        ("OwnerMints", [], "renounced"),
        ("AnyoneMints", [], "anyone"),
        ("MinterInAMapping", [A], "unknown"),
    ],
)
def test_what_is_said_where_no_holder_is_named(economy, name, accounts, standing):
    found = inspect(economy, renounced(economy, name, *accounts))
    assert found["powers"]["mint"] == standing
    assert list(who(found, "mint")) == ["anyone"] * (standing == "anyone")


def test_a_former_owner_who_kept_the_power_is_found(economy):
    maker = economy.node.accounts[0]
    assert who(inspect(economy, renounced(economy, "MinterInAMapping", maker)), "mint") == {
        maker: "admitted"
    }


@pytest.mark.parametrize(("minimum", "standing"), [(10**18, "held"), (10**30, "unknown")])
def test_one_who_is_refused_otherwise_than_a_stranger_is_never_overlooked(
    economy, minimum, standing
):
    token = economy.node.deploy(
        compiled("control")["WithAMinimum"], "(address,uint256)", A, minimum
    )
    economy.node.send(token, "renounceOwnership()")
    found = inspect(economy, token)
    assert found["powers"]["mint"] == standing
    assert who(found, "mint") == ({A: "admitted"} if standing == "held" else {})
    assert (f"{A} may be able to mint it" in found["unknown"]) == (standing == "unknown")


def test_an_owner_that_can_come_back_has_not_renounced(economy):
    token, maker = (
        economy.node.deploy(compiled("control")["OwnerReturns"]),
        economy.node.accounts[0],
    )
    economy.node.send(token, "lock(uint256)", DAY)
    found = inspect(economy, token)
    assert found["powers"]["mint"] == "unknown" and f"{maker} may be able" in found["unknown"]
    economy.wait(days=2)
    assert who(inspect(economy, token), "mint") == {maker: "heir"}


def test_anyone_has_a_power_only_if_a_strangers_call_had_its_effect(economy):
    node = economy.node
    found = inspect(economy, node.deploy(compiled("control")["Quiet"]))
    assert who(found, "pause") == {node.accounts[0]: "owner"}
    assert (found["powers"]["block_list"], who(found, "block_list")) == ("unguarded", {})
    token = node.deploy(compiled("control")["AnyonePauses"])
    assert inspect(economy, token)["powers"]["pause"] == "anyone"
    node.send(token, "pause()")
    found = inspect(economy, token)
    assert found["powers"]["mint"] == "unknown" and "can make every trial fail" in found["unknown"]


def test_an_owner_has_only_the_powers_that_let_it_in(economy):
    node, maker = economy.node, economy.node.accounts[0]
    found = inspect(economy, node.deploy(compiled("control")["AtItsCap"]))
    assert who(found, "mint") == {maker: "owner"}
    found = inspect(economy, node.deploy(compiled("control")["MinterInStorage"], "(address)", A))
    assert who(found, "mint") == {A: "admitted"}
    found = inspect(
        economy, node.deploy(compiled("control")["WithOffices"], "(address,address)", A, B)
    )
    assert who(found, "pause") == {A: "office", maker: "appoints"}
    assert who(found, "block_list") == {B: "office"}


def governed(economy):
    """A token, its ProxyAdmin, a timelock of two days, and a 2-of-3 Safe with a module."""
    node, safe = economy.node, Safe(economy.node)
    safe.enable_module(MODULE)
    for signer, threshold in ((A, 1), (B, 2)):
        safe.execute(
            call(safe.address, "addOwnerWithThreshold(address,uint256)", signer, threshold)
        )
    roles = ("(uint256,address[],address[],address)", 2 * DAY, [safe.address], [NOBODY], NOBODY)
    timelock = built(node, "TimelockController", *roles)
    parts = ("(address,address,bytes)", node.deploy(compiled("demo")["PausableToken"]), timelock)
    token = built(node, "TransparentUpgradeableProxy", *parts, INITIALIZE)
    return token, Address.parse(node.cast("admin", token)), timelock, safe.address


def test_an_upgrade_is_followed_through_a_proxy_admin_a_timelock_and_a_safe(economy):
    token, *between = governed(economy)
    found, maker = inspect(economy, token, from_block="latest"), economy.node.accounts[0]
    rows = [row for row in found["controllers"] if row["power"] == "upgrade"]
    assert {(tuple(row["through"]), row["delay_seconds"]) for row in rows} == {
        (tuple(between), 2 * DAY)
    }
    ends = {
        row["holder"]: (row["steps"][-1]["post"], row["steps"][-1]["threshold"]) for row in rows
    }
    assert ends == dict.fromkeys([maker, A, B], ("signer", 2)) | {MODULE: ("module", None)}
    assert who(found, "mint") == who(found, "pause") == {maker: "owner"}
    assert found["complete"]


def test_a_beacon_and_compounds_timelock(economy):
    node = economy.node
    timelock = node.deploy(compiled("control")["CompoundTimelock"], "(address)", A)
    code = node.deploy(compiled("demo")["PausableToken"])
    beacon = built(node, "UpgradeableBeacon", "(address,address)", code, timelock)
    found = inspect(economy, built(node, "BeaconProxy", "(address,bytes)", beacon, INITIALIZE))
    (row,) = (row for row in found["controllers"] if row["power"] == "upgrade")
    assert (row["holder"], row["through"], row["delay_seconds"]) == (A, [beacon, timelock], 3 * DAY)


def test_a_proxy_admin_whose_owner_is_burnt_holds_nothing(economy):
    node = economy.node
    parts = ("(address,address,bytes)", node.deploy(compiled("demo")["PausableToken"]))
    token = built(node, "TransparentUpgradeableProxy", *parts, node.accounts[0], INITIALIZE)
    node.send(node.cast("admin", token), "renounceOwnership()")
    found = inspect(economy, token)
    assert (found["powers"]["upgrade"], who(found, "upgrade")) == ("renounced", {})


def test_a_uups_token_is_upgraded_by_its_owner(economy):
    node = economy.node
    code = node.deploy(compiled("control")["UupsToken"])
    token = built(node, "ERC1967Proxy", "(address,bytes)", code, calldata("initialize(address)", A))
    assert who(inspect(economy, token), "upgrade") == {A: "owner"}


def test_a_proxy_with_no_admin_that_was_found_is_unknown(economy):
    code = economy.node.deploy(compiled("demo")["PausableToken"])
    token = built(economy.node, "ERC1967Proxy", "(address,bytes)", code, INITIALIZE)
    found = inspect(economy, token)
    assert found["powers"]["upgrade"] == "unknown"
    assert "who can upgrade it was not found" in found["unknown"]


def test_a_b20_tokens_roles_are_read_though_it_has_no_bytecode(economy):
    token = renounced(economy, "LikeB20", A, B)
    code = f.when(
        lambda c: c["method"] == "eth_getCode" and c["params"][0] == token, f.give("0xef")
    )
    with f.proxy(economy.node.url, code) as front:
        found = inspect(economy, token, url=front.url)
    assert who(found, "mint") == {A: "role_admin", B: "role"}
    assert who(found, "pause") == who(found, "block_list") == {A: "role_admin"}


def test_owners_in_a_circle_end(economy):
    node = economy.node
    token, first, second = (node.deploy(compiled("control")["OwnerMints"]) for _ in range(3))
    for owned, owner in ((token, first), (first, second), (second, first)):
        node.send(owned, "transferOwnership(address)", owner)
    (row,) = inspect(economy, token)["controllers"]
    assert (row["holder"], row["through"], row["holder_kind"]) == (second, [first], "contract")


def test_what_is_no_token_is_not_found(economy):
    for address in (A, UupsProxy(economy.node).address, economy.v3.address):
        assert economy.call("inspect_token", token=address)["status"] == "not_found"


@given(st.binary(max_size=120), st.binary(min_size=32, max_size=32))
def test_the_role_in_a_refusal(noise, role):
    assert role_missed(noise) is None and len(role_missed(Reverted(noise)) or role) == 32
    older = calldata("Error(string)", f"AccessControl: account {A} is missing role 0x{role.hex()}")
    assert role_missed(Reverted(older)) == role
