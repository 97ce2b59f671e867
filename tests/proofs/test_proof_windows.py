"""Proofs are fetched while the node has them, on a chain that mines during the run."""

import json
import time
from pathlib import Path

import pytest

import blockcite
from blockcite.agent.conversation import ToolCall
from tests.support import proxy as f
from tests.support.models import model_server, openai_reply, submit
from tests.support.product import LOCAL
from tests.support.proxy import proxy

PAST_THE_WINDOW = f.fail(-32602, "distance to target block exceeds maximum proof window")
RETH = f.older_than(0, PAST_THE_WINDOW, ["eth_getProof"])
GETH = f.older_than(128, f.fail(-32000, "missing trie node"), f.STATE_METHODS)


@pytest.fixture(autouse=True)
def unchanged(anvil, world):
    snapshot = anvil.rpc("evm_snapshot")
    yield
    anvil.rpc("evm_revert", snapshot)


def slow_scan(anvil, world, blocks):
    """During the first log request, Alice is minted 1 more, and the chain goes on."""

    def mine(body, send):
        anvil.send(world.token, "mint(address,uint256)", world.alice, 1_000_000)
        anvil.rpc("anvil_mine", blocks)
        return send(body)

    return f.on("eth_getLogs", f.first(1, mine))


def lines(report, tool):
    return [line for line in report["evidence"] if line["tool"] == tool]


def profile(run, world, url, *flags):
    assert run("profile", world.alice, "--rpc", url, "--prove", "--out", "r.json", *flags)[0] == 0
    return json.loads(Path("r.json").read_text())


@pytest.mark.parametrize(("window", "blocks"), [(RETH, 2), (GETH, 130)], ids=["reth", "geth"])
def test_a_scan_that_outlasts_the_proofs_is_topped_up_at_a_newer_block(
    anvil, world, run, window, blocks
):
    before = anvil.head
    with proxy(anvil.url, slow_scan(anvil, world, blocks), window) as front:
        report = profile(run, world, front.url)
    (balance,) = lines(report, "get_erc20_balance")
    assert (balance["value"], balance["proof"]) == ("2.5", "proven")
    assert report["pins"][0]["block"] == anvil.head
    spans = [span for span in map(f.log_range, front.calls()) if span and span[1] > before]
    assert set(spans) == {(before + 1, anvil.head)}
    assert run("verify", "r.json", "--offline")[0] == 0
    assert run("verify", "r.json", "--rpc", anvil.url)[0] == 0  # its totals are of both scans


def test_a_block_that_the_person_chose_is_kept_and_the_reason_says_what_to_do(anvil, world, run):
    chosen = anvil.head
    with proxy(anvil.url, slow_scan(anvil, world, 2), RETH) as front:
        report = profile(run, world, front.url, "--block", chosen)
    (balance,) = lines(report, "get_erc20_balance")
    assert (report["pins"][0]["block"], balance["value"]) == (chosen, "1.5")
    assert f"no longer gave proofs of block {chosen}" in balance["unproven_because"]
    assert "--rpc.eth-proof-window" in balance["unproven_because"]


def test_a_chain_too_fast_for_any_proof_is_tried_a_few_times(anvil, world, run):
    mines = f.on("eth_getProof", lambda body, send: anvil.rpc("evm_mine") and send(body))
    with proxy(anvil.url, mines, RETH) as front:
        report = profile(run, world, front.url)
    assert {line["proof"] for line in lines(report, "get_erc20_balance")} == {"unproven"}
    assert len(front.calls("eth_getProof")) < 15


def test_python_moves_only_a_pin_that_nothing_has_read(anvil, world):
    with (
        proxy(anvil.url, slow_scan(anvil, world, 2), RETH) as front,
        blockcite.connect(rpc=front.url) as chain,
    ):
        first = chain.profile(world.alice, prove=True)
        assert {x.proof for x in first.evidence if x.tool == "get_erc20_balance"} == {"proven"}
        anvil.rpc("evm_mine")
        assert chain.profile(world.alice, prove=True).pins[0].block == first.pins[0].block


def test_what_a_model_reads_is_proven_while_it_thinks(anvil, world, run):
    asked = {"chain_id": LOCAL, "holder": world.alice, "token": world.token, "block": "latest"}

    def think_for_long(body):
        deadline = time.monotonic() + 10
        while not front.calls("eth_getProof") and time.monotonic() < deadline:
            time.sleep(0.05)
        time.sleep(0.5)  # for that request to be answered
        anvil.rpc("anvil_mine", 5)
        return openai_reply(submit("It holds {f1}.", ["f1"]))

    with (
        model_server(openai_reply(ToolCall("get_erc20_balance", asked)), think_for_long) as model,
        proxy(anvil.url, RETH) as front,
    ):
        flags = "--model", "openai:m", "--base-url", model.url, "--rpc", front.url
        question = f"How much {world.token} has {world.alice}?"
        assert run("ask", question, *flags, "--prove", "--out", "r.json")[0] == 0
    assert [x["proof"] for x in json.loads(Path("r.json").read_text())["evidence"]] == ["proven"]
