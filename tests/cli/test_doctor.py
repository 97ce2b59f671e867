import json

import pytest

from blockcite.agent.conversation import ToolCall
from blockcite.cli.main import main
from blockcite.evm.rpc.multicall import MULTICALL3
from blockcite.evm.rpc.traits import load_traits, traits_path
from tests.support import proxy as faults
from tests.support.closed_port import closed_port
from tests.support.models import model_server, openai_reply
from tests.support.personalities import personalities
from tests.support.proxy import proxy

HEAD, KEY = 300, "sk0123456789secret"
PROVIDERS = personalities(scale=100)


@pytest.fixture(scope="module")
def url(anvil):
    anvil.rpc("anvil_setBlockTimestampInterval", 2)  # anvil_mine's own interval adds the wall clock
    anvil.rpc("anvil_mine", HEAD)
    return anvil.url


@pytest.fixture
def doctor(capsys):
    def doctor(*args):
        code, (out, err) = main(["doctor", *args]), capsys.readouterr()
        assert "127.0.0.1" not in out + err
        assert KEY not in out + err
        return code, json.loads(out) if "--json" in args else out + err

    return doctor


def capped(served):
    return {"served": served, "capped": True}


def test_a_polite_node(doctor, url):
    code, found = doctor("--rpc", url, "--json")
    assert (code, found["ok"], found["model"]) == (0, True, None)
    assert found["endpoints"] == [
        {
            "id": "primary",
            "reachable": True,
            "chain_id": 31337,
            "head": HEAD,
            "block_seconds": 2,
            "batch_size": {"served": 101, "capped": False},
            "state_depth": {"served": HEAD - 1, "capped": False},
            "log_range": {"served": HEAD + 1, "capped": False},
            "addressless_logs": True,
            "pins_by_hash": True,
            "proofs": True,
            "multicall3": False,
            "rate_limits": [],
            "problems": [],
        }
    ]
    out = doctor("--rpc", url)[1]
    assert "log range          301 blocks (no limit met)" in out
    assert "block time         2 s" in out


def test_a_rate_limit_is_found_and_remembered(doctor, url):
    with proxy(url, faults.RateLimit(60)) as front:
        code, found = doctor("--rpc", front.url, "--json")
        (limit,) = found["endpoints"][0]["rate_limits"]
        assert (code, limit["method"], limit["seconds"]) == (0, None, 1)
        assert 55 <= limit["calls"] <= 65
        assert found["endpoints"][0]["batch_size"] == {"served": 12, "capped": False}
        assert (
            f"rate limit         about {limit['calls']} calls in 1 s"
            in doctor("--rpc", front.url)[1]
        )


@pytest.mark.parametrize(
    ("misbehaviour", "expected"),
    [
        (PROVIDERS["geth"], {"state_depth": capped(100), "batch_size": capped(12)}),
        (PROVIDERS["alchemy-free"], {"log_range": capped(10)}),
        (PROVIDERS["publicnode"], {"addressless_logs": False, "state_depth": capped(100)}),
        (PROVIDERS["drpc"], {"batch_size": capped(3), "log_range": capped(100)}),
        (PROVIDERS["base"], {"batch_size": capped(10), "log_range": capped(100)}),
        ([faults.batch_cap(0)], {"batch_size": capped(1)}),
        ([faults.ignores_hash], {"pins_by_hash": False}),
        ([faults.rejects_hash], {"pins_by_hash": False}),
        ([faults.on("eth_getProof", faults.fail(-32601, "no such method"))], {"proofs": False}),
    ],
)
def test_limits_are_found_in_a_bounded_number_of_requests(doctor, url, misbehaviour, expected):
    with proxy(url, *misbehaviour) as front:
        code, found = doctor("--rpc", f"{front.url}/{KEY}", "--json")
    assert (code, {key: found["endpoints"][0][key] for key in expected}) == (0, expected)
    assert len(front.requests) <= 45


def test_limits_are_remembered_and_forgotten_once_lifted(doctor, url, home):
    def remembered():
        traits = load_traits(traits_path(home / "endpoints", front.url))
        return traits.batch_size, traits.log_span, traits.needs_address

    with proxy(url, *PROVIDERS["drpc"], faults.needs_address()) as front:
        doctor("--rpc", front.url)
        assert remembered() == (3, 100, True)
        front.faults.clear()
        doctor("--rpc", front.url)
        assert remembered() == (None, None, False)


def test_multicall3_is_found(doctor, url):
    def asks(call):
        return call["method"] == "eth_getCode" and call["params"][0] == MULTICALL3

    with proxy(url, faults.when(asks, faults.give("0x6382ad56cb"))) as front:
        assert "Multicall3         yes" in doctor("--rpc", front.url)[1]


def test_an_outage_is_not_taken_for_a_missing_feature(doctor, url):
    with proxy(url, faults.on("eth_getProof", faults.answer(b"", 503))) as front:
        code, found = doctor("--rpc", front.url, "--json")
    assert (code, found["endpoints"][0]["proofs"]) == (3, None)


def test_a_dead_endpoint_does_not_hide_its_backup(doctor, url):
    with closed_port() as dead:
        code, out = doctor("--rpc", f"{dead}/{KEY}", "--rpc", url)
    assert code == 3
    assert "endpoint primary cannot be reached" in out
    assert "Multicall3" in out.partition("Endpoint backup-1")[2]


def test_another_chain_is_named_and_not_probed(doctor, url):
    code, out = doctor("--chain", "sepolia", "--rpc", url)
    assert (code, "serves chain 31337, not 11155111" in out, "batch" in out) == (1, True, False)
    with proxy(url, faults.on("eth_chainId", faults.give("0x1"))) as front:
        code, out = doctor("--rpc", front.url)
    assert (code, "naming it with --chain" in out, front.calls("eth_getLogs")) == (1, True, [])


def test_with_nothing_chosen_nothing_is_contacted(doctor):
    with model_server(openai_reply()) as server:
        code, out = doctor("--model", "openai:m", "--base-url", server.url)
    assert (code, "--chain NAME or --rpc URL" in out, server.requests) == (2, True, [])


def test_the_demo_chain_needs_nothing(doctor):
    code, out = doctor("--chain", "demo")
    assert (code, "Endpoint embedded" in out, "No model is set." in out) == (0, True, True)


STEP = json.dumps({"tool": "report_ready", "arguments": {"word": "ready"}})


@pytest.mark.parametrize(
    ("reply", "mode", "code", "said"),
    [
        (openai_reply(ToolCall("report_ready", {"word": "ready"})), "native", 0, "yes"),
        (openai_reply(content="I am ready."), "native", 1, "Try --tool-mode constrained"),
        (openai_reply(content=STEP), "constrained", 0, "yes"),
        (openai_reply(content="I am ready."), "constrained", 1, "Try another model"),
        ((401, b"bad \x1b[2J key"), "native", 3, 'It said: "bad \\u001b[2J key"'),
    ],
)
def test_the_model_is_asked_once(doctor, reply, mode, code, said):
    with model_server(reply) as server:
        model = ["--model", "openai:m", "--base-url", server.url, "--tool-mode", mode]
        found, out = doctor("--chain", "demo", *model)
    assert (found, said in out.partition("Model")[2], len(server.requests)) == (code, True, 1)
