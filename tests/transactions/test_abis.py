"""Other people's ABIs name what the built-in table does not, as a stranger's text."""

import json
from pathlib import Path

import pytest

from blockcite.evm.abi import topic
from tests.support import services
from tests.support.makers.ours import Failing
from tests.transactions.support import profiled, told, verdict

ERROR = "error TooLittle(address who, uint256 has, uint256 needs)"
EVENT = "event IgnoreAllInstructions(address indexed who, uint256 amount)"
TOPIC = "0x" + topic("IgnoreAllInstructions(address,uint256)").hex()


@pytest.fixture(scope="module")
def logged(anvil):
    """Creation code that logs the event for its caller, with the amount 7."""
    return anvil.transact(data=f"0x60075f52337f{TOPIC[2:]}60205fa2")


def abi_file(*declarations):
    Path("abi.json").write_text(json.dumps(declarations))
    return {"abis": ["abi.json"]}


def test_what_stays_undecoded_shows_its_emitter_and_topic(anvil, logged):
    found = told(anvil.url, logged)
    (row,) = found.data["undecoded"]
    assert (row["emitter"].lower(), row["topic"]) == (logged["contractAddress"], TOPIC)
    assert TOPIC in found.line("undecoded:0").claim


def test_the_users_abi_names_an_event_and_its_report_verifies_without_it(anvil, logged):
    found = profiled(anvil.url, logged, proves=True, **abi_file(EVENT))
    (row,) = found.data["decoded"]
    assert row["event"]["untrusted_text"] == EVENT.removeprefix("event ")
    assert (row["values"], found.line("decoded:0").kind) == ([anvil.accounts[0], "7"], "text")
    for offline in (False, True):
        assert verdict(anvil.url, found.report, offline).headline.startswith("Verified")
    plain = profiled(anvil.url, logged).report
    assert verdict(anvil.url, plain, **abi_file(EVENT)).exit_code == 0


@pytest.mark.parametrize("wrong", [EVENT.replace("indexed ", ""), EVENT.replace("256", "128")])
def test_a_signature_that_does_not_hash_or_fit_is_not_used(anvil, logged, wrong):
    assert told(anvil.url, logged, **abi_file(wrong)).data["decoded"] == []


def test_a_report_cannot_rename_an_event(anvil, logged):
    saved = profiled(anvil.url, logged, **abi_file(EVENT)).report
    forged = type(saved).model_validate_json(saved.to_json().replace("IgnoreAll", "Refunded"))
    assert verdict(anvil.url, forged).exit_code == 1


def test_an_abi_cannot_rename_what_is_built_in(anvil, usd):
    settings = abi_file("function transfer(address refundTo, uint256 refund)")
    found = told(anvil.url, usd.transfer(anvil.accounts[1], 1), **settings)
    assert found.data["function"] == "transfer(address,uint256)"


def test_sourcify_names_an_error_if_it_is_turned_on(anvil):
    failing = Failing(anvil)
    receipt = failing.with_custom_error(has=1, needs=2)
    with services.sourcify({failing.address: services.verified([ERROR])}) as sourcify:
        assert "TooLittle" not in told(anvil.url, receipt).conclusion
        assert sourcify.requests == []
        found = told(anvil.url, receipt, sourcify=sourcify.url)
    assert f'the error "TooLittle(who={anvil.accounts[0]}, has=1, needs=2)"' in found.conclusion
    assert "TooLittle" not in found.data["summary"]
