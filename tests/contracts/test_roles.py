import json
from pathlib import Path

import pytest

from blockcite.agent.conversation import ToolCall
from blockcite.local.demo_addresses import ALICE, CHAIN_ID, DEUR, DUSD
from blockcite.tools import READ_TOOLS
from blockcite.tools.sandbox.run_code import code_tool
from tests.support.models import Scripted, run_agent, submit

DEMO = ("--chain", "demo")
APPROVAL = "Approval(address indexed, address indexed, uint)"
NARROW = f"""
allow.contracts.address = ["{DUSD.lower()}"]
allow.contracts.function = ["balanceOf(address who) view returns (uint)"]
allow.contracts.event = ["Approval(address,address,uint256)"]
"""


def set_role(text):
    Path("blockcite.toml").write_text(f"[roles.default]\n{text}")


@pytest.mark.parametrize(
    "role",
    [NARROW, NARROW.replace("contracts.", ""), NARROW.replace("contracts.f", "read_contract.f")],
)
def test_a_role_narrows_by_address_function_and_event_however_they_are_spelled(cli, role):
    set_role(role)
    for function in (
        "balanceOf(address)(uint256)",
        "function balanceOf( address a ) returns (int)",
    ):
        assert cli("read", DUSD, function, ALICE, *DEMO)[0] == 0
    assert cli("events", DUSD, APPROVAL, *DEMO)[0] == 0
    refused = {
        "that address": ("read", DEUR, "balanceOf(address)(uint256)", ALICE),
        "that function. Use one of: balanceOf(address).": ("read", DUSD, "owner()(address)"),
        "that event": ("events", DUSD, "Paused()"),
        f"that address. Use one of: {DUSD}": ("events", DEUR, APPROVAL),
    }
    for why, args in refused.items():
        assert f"does not allow {why}" in cli(*args, *DEMO)[2]


def test_narrowing_the_group_leaves_other_tools_alone(cli):
    set_role(NARROW)
    arguments = json.dumps({"address": ALICE, "block": "latest"})
    assert cli("call", "get_native_balance", arguments, *DEMO)[0] == 0


def test_every_limit_on_a_parameter_holds(cli):
    set_role(f'allow.address = ["{DUSD}"]\nallow.contracts.address = ["{DUSD}", "{DEUR}"]')
    assert [cli("read", each, "name()(string)", *DEMO)[0] for each in (DUSD, DEUR)] == [0, 2]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('allow.contract.address = ["x"]', "did you mean contracts.address?"),
        ('allow.contracts.function = ["balanceOf"]', "balanceOf must start with a name and its"),
        ('allow.contracts.address = ["DUSD"]', "DUSD must be an address"),
    ],
)
def test_a_mistyped_limit_is_an_error(cli, line, said):
    set_role(line)
    code, _, errors = cli("tools", "surface")
    assert code == 2 and said in errors


def test_a_role_that_limits_tokens_does_not_gain_a_way_round_that(cli):
    set_role(f'allow.token = ["{DUSD}"]')
    assert "lacks that tool" in cli("read", DEUR, "totalSupply()(uint256)", *DEMO)[2]
    set_role(f'allow.token = ["{DUSD}"]\nallow.contracts.address = ["{DEUR}"]')
    assert cli("read", DEUR, "totalSupply()(uint256)", *DEMO)[0] == 0


def test_a_denied_address_is_refused_inside_an_argument(cli):
    set_role(f'denied_addresses = ["{ALICE}"]')
    assert "denies" in cli("read", DUSD, "f(address[])(uint)", f"[{ALICE[2:].lower()}]", *DEMO)[2]


def test_a_denied_address_is_refused_as_a_number(cli):
    set_role(f'denied_addresses = ["{ALICE}"]\ndeny = ["fee"]')
    twin = "branch_passphrase_public(uint256,bytes8)(uint256)"  # it has the selector of balanceOf
    assert "denies" in cli("read", DUSD, twin, int(ALICE, 16), "0x" + "00" * 8, *DEMO)[2]
    assert cli("read", DUSD, twin, 0xFEE, "0x" + "00" * 8, *DEMO)[0] == 0


def test_a_denied_signature_is_refused_however_it_is_spelled(cli):
    set_role('deny = ["allowance(address,address)", "Approval(address,address,uint256)"]')
    function = "allowance(address owner, address)(uint)"
    assert "denies" in cli("read", DUSD, function, ALICE, ALICE, *DEMO)[2]
    assert "denies" in cli("events", DUSD, APPROVAL, *DEMO)[2]


@pytest.mark.parametrize(("address", "function"), [(DEUR, "decimals"), (DUSD, "totalSupply")])
def test_a_program_is_narrowed_too(home, address, function):
    allow = {"contracts": {"address": [DUSD], "function": ["decimals()"]}}
    code = f"""read_contract(chain_id={CHAIN_ID}, address="{address}",
        function="{function}" + "()(uint)", arguments=[], block="latest")"""
    model = Scripted(ToolCall("run_code", {"code": code}), submit("I cannot tell."))
    settings = {"desk": ["sandbox"], "roles": {"default": {"allow": allow}}}
    run = run_agent(model, f"{DUSD} {DEUR}", tools=[code_tool(READ_TOOLS)], **settings)
    assert "does not allow that" in model.seen and not run.report.evidence


def test_the_surface_shows_the_reach(cli):
    assert "read_contract reaches: any address; any function" in cli("tools", "surface")[1]
    set_role(NARROW)
    printed = cli("tools", "surface")[1]
    assert f"read_contract reaches: address {DUSD}; function balanceOf(address)\n" in printed
    assert "read_contract.values" in printed and "get_events.events.values" in printed


@pytest.mark.parametrize(
    ("old", "new", "grown"),
    [
        ("(address who) view returns (uint)", "(address)", None),
        (DUSD.lower(), DUSD, None),
        ("contracts.function", "function", None),
        ('["balanceOf', '["owner()", "balanceOf', "contracts.function allows: owner()"),
        ('address = ["', f'address = ["{DEUR}", "', f"contracts.address allows: {DEUR}"),
        ("allow.contracts.event", "# ", "contracts.event allows: any value"),
        ("contracts.address", "read_contract.address", "contracts.address allows: any value"),
    ],
)
def test_the_check_notices_a_widening_and_no_respelling(cli, old, new, grown):
    set_role(NARROW)
    Path("surface.json").write_text(cli("tools", "surface", "--json")[1])
    set_role(NARROW.replace(old, new))
    code, _, errors = cli("tools", "surface", "--check", "surface.json")
    said = [line for line in errors.splitlines() if line.startswith("GROWN")]
    assert (code, said) == ((1, [f"GROWN, {grown}"]) if grown else (0, []))
