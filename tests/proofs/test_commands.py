"""`--prove` and `verify --offline` as a person runs them. The node is stopped before the check."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from blockcite.agent.conversation import ToolCall
from tests.proofs.helpers import balance, coins, explain, proven
from tests.support.anvil import run_anvil
from tests.support.closed_port import closed_port
from tests.support.models import model_server, openai_reply, submit
from tests.support.proxy import proxy

WRONG = "0x" + "ab" * 32


def save(report):
    Path("r.json").write_text(json.dumps(report))
    return "verify", "r.json", "--offline"


def test_profile_since_and_ask_verify_once_the_node_is_gone(run):
    with run_anvil() as node:
        alice, token = node.accounts[1], node.token("Gold", "G", 6)
        for amount in (2_000_000, 500_000):
            tx = node.send(token, "mint(address,uint256)", alice, amount)["transactionHash"]
        flags = "--rpc", node.url, "--prove", "--out"
        code, out, _ = run("profile", alice, token, tx, *flags, "profile.json")
        assert (code, "; proven" in out, "; unproven: that a history" in out) == (0, True, True)
        assert run("profile", alice, "--since", 2, *flags, "since.json")[0] == 0
        steps = ToolCall(*balance(alice, token)), ToolCall("calculate", {"expression": "f1 + f1"})
        with model_server(*map(openai_reply, [*steps, submit("It is {f2}.")])) as model:
            ask = (
                "ask",
                f"And doubled, for {alice} and {token}?",
                "--model",
                "openai:m",
                "--base-url",
                model.url,
            )
            assert run(*ask, *flags, "ask.json")[0] == 0
    for name in ("profile.json", "since.json", "ask.json"):
        code, out, _ = run("verify", name, "--offline")
        assert (code, "were NOT checked" in out) == (0, True), out
        assert json.loads(Path(name).read_text())["pins"][0]["block_hash"] in out
    assert "Unproven history: f" in run("verify", "profile.json", "--offline")[1]
    assert run("verify", "profile.json", "--offline", "--strict")[0] == 3
    code, out, _ = run("verify", "ask.json", "--offline", "--strict", "--json")
    outcomes = [finding["outcome"] for finding in json.loads(out)["findings"]]
    assert (code, outcomes) == (0, ["proven", "proven", "holds"])


@pytest.fixture
def report(anvil, world):
    return proven(anvil.url, balance(world.alice, world.token), explain(world.sent))


def test_offline_contacts_nothing_whatever_the_environment_names(anvil, report, run, monkeypatch):
    with proxy(anvil.url) as watched:
        for url in (watched.url, "ws://localhost/for-another-program"):
            monkeypatch.setenv("ETH_RPC_URL", url)
            assert run(*save(report))[0] == 0
            assert run(*save(report), "--trust-hash", report["pins"][0]["block_hash"])[0] == 0
        assert watched.requests == []


def test_a_report_without_proofs_and_flags_without_offline(report, run):
    code, out, _ = run(*save(report | {"proofs": None}))
    assert (code, "holds no proofs" in out) == (3, True)
    assert run("verify", "r.json", "--strict")[0] == 2
    assert run("verify", "r.json", "--offline", "--trust-hash", "0x12")[0] == 2


def test_the_pins_hash_vouches_for_the_blocks_near_it(report, run):
    pin = report["pins"][0]["block_hash"]
    code, out, _ = run(*save(report), "--strict", "--trust-hash", pin[2:].upper())
    assert (code, "you trust this hash" in out, "NOT checked" in out) == (0, True, False)
    assert run(*save(report), "--trust-hash", WRONG)[0] == 1
    empty = report | {"evidence": [], "findings": [], "template": "Fine.", "conclusion": "Fine."}
    assert (run(*save(empty))[0], run(*save(empty), "--trust-hash", WRONG)[0]) == (3, 1)


def test_a_true_hash_of_an_earlier_block_confirms_too_little(report, world, run):
    assert run(*save(report), "--trust-hash", world.sent["blockHash"])[0] == 3


def test_rpc_is_asked_for_headers_only(anvil, report, run):
    with proxy(anvil.url) as watched:
        code, out, _ = run(*save(report), "--rpc", watched.url)
    assert (code, "the endpoint has the same hash" in out) == (0, True)
    assert not {call["method"] for call in watched.calls()} & {"eth_call", "eth_getProof"}
    with closed_port() as down:
        assert run(*save(report), "--rpc", down)[0] == 3


def test_far_back_blocks_need_their_own_hashes(anvil, world, run):
    anvil.rpc("anvil_mine", 70)
    old = SimpleNamespace(number=int(world.sent["blockNumber"], 16), hash=world.sent["blockHash"])
    for call, alone in ((coins(world.alice, block=old.number), 3), (explain(world.sent), 0)):
        report = proven(anvil.url, call)
        pinned = *save(report), "--trust-hash", report["pins"][0]["block_hash"]
        code, out, _ = run(*pinned)
        assert (code, "whose hash was not confirmed" in out) == (alone, True)
        assert run(*pinned, "--strict")[0] == 3
        assert run(*pinned, "--trust-hash", WRONG)[0] == 3
        assert run(*pinned, "--strict", "--trust-hash", old.hash)[0] == 0
        assert run(*save(report), "--strict", "--rpc", anvil.url)[0] == 0


def test_a_wholly_forged_chain_passes_until_its_hash_is_checked(anvil, world, run):
    with run_anvil() as fake:
        fake.rpc("anvil_setBalance", world.alice, hex(10**30))
        fake.rpc("anvil_mine", 3)
        forged = save(proven(fake.url, coins(world.alice)))
    code, out, _ = run(*forged)
    assert (code, "were NOT checked" in out) == (0, True)
    real = anvil.rpc("eth_getBlockByNumber", "0x3", False)["hash"]
    assert run(*forged, "--trust-hash", real)[0] == 1
    assert run(*forged, "--rpc", anvil.url)[0] == 1


def test_the_demo_ends_by_proving_its_report_and_catching_a_forgery(run):
    code, out, _ = run("demo", "--out", "demo.json")
    honest, forged = out.split("With only the report's proofs: ")[1].split("A forged copy")
    assert (code, honest[:8], "DIFFERS" in forged, "FAILED" in forged) == (
        0,
        "Verified",
        True,
        True,
    )
    assert run("verify", "demo.json", "--offline")[0] == 0
