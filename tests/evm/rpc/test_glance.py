"""A profile looks at all blocks only where the endpoint gives them at once."""

import pytest

from blockcite.agent.playbooks.profile import profile
from blockcite.evm.rpc import glance
from blockcite.evm.values import Address
from tests.support import proxy as f
from tests.support.product import LOCAL, within

HOLDER = Address.of(b"\x79" * 20)


def of_all_blocks(call):
    return call["method"] == "eth_getLogs" and call["params"][0].get("fromBlock") == "0x0"


@pytest.fixture(scope="module", autouse=True)
def old_token(anvil):
    token = anvil.token("Old", "O", 0)
    for _ in range(40):
        anvil.send(token, "mint(address,uint256)", HOLDER, 1)
    anvil.rpc("evm_increaseTime", 40 * 86_400)
    anvil.rpc("anvil_mine", 3)


def profiled(url):
    report = within(lambda s: profile(s.gate, s.task("t"), LOCAL, [HOLDER], None), rpc=url)
    assert report.complete
    return "40 units" in report.conclusion, "sought only in blocks" in report.conclusion


def test_an_endpoint_that_answers_gives_the_old_token(anvil):
    assert profiled(anvil.url) == (True, False)


@f.per_call
def silently_pruned(call, send):
    reply = send(call)
    if call["method"] == "eth_getLogs":
        reply["result"] = [log for log in reply["result"] if int(log["blockNumber"], 16) > 41]
    return reply


@pytest.mark.parametrize(
    ("fault", "is_slow"),
    [
        (f.when(of_all_blocks, f.fail(-32602, "Archive requests require a token", 403)), False),
        (f.when(of_all_blocks, f.delay(0.3)), True),
        (silently_pruned, False),
    ],
    ids=["refused", "slow", "pruned"],
)
def test_one_that_does_not_is_asked_only_once(anvil, monkeypatch, fault, is_slow):
    if is_slow:
        monkeypatch.setattr(glance, "_SECONDS", 0.1)
    with f.proxy(anvil.url, fault) as front:
        assert profiled(front.url) == (False, True)
        front.requests.clear()
        assert profiled(front.url) == (False, True)
    assert not list(filter(of_all_blocks, front.calls()))


def test_a_busy_history_is_left_to_the_30_days(anvil, monkeypatch):
    monkeypatch.setattr(glance, "_MOST_LOGS", 39)
    assert profiled(anvil.url) == (False, True)
