"""How many rounds an explanation takes, and what it can prove on a lesser endpoint."""

import threading

import pytest

from tests.support import services
from tests.support.makers.base import Call
from tests.support.makers.delegations import Delegations
from tests.support.makers.openzeppelin import Nft
from tests.support.makers.ours import Payer
from tests.support.makers.safe import Safe
from tests.support.makers.uniswap import UniswapV2
from tests.support.proxy import proxy
from tests.transactions.support import ENDPOINTS, ETHER, profiled, verdict, without


class Lockstep:
    """Holds requests until no more come, and then answers them all. Each time is one round."""

    def __init__(self):
        self.rounds, self._waiting, self._lock = 0, 0, threading.Condition()

    def __call__(self, body, send):
        reply = send(body)
        with self._lock:
            self._waiting += 1
            mine, place = self.rounds, self._waiting
            self._lock.wait_for(lambda: self.rounds > mine, timeout=0.4)
            if (self.rounds, self._waiting) == (mine, place):
                self.rounds += 1
                self._lock.notify_all()
            self._lock.wait_for(lambda: self.rounds > mine)
        return reply


@pytest.fixture(scope="module")
def receipts(anvil, usd):
    router, me = UniswapV2(anvil), anvil.accounts[0]
    router.add_liquidity_eth(usd.address, 10**12, 1000 * ETHER)
    found = {
        "sale": router.tokens_for_eth(usd.address, 10**9),
        "failure": router.fail_on_slippage([usd.address, router.weth.address], 10**9),
        "nft": Nft(anvil).mint(me, 7),
        "safe": Safe(anvil).execute_or_log_failure(Call(me, ETHER)),
        "delegations": Delegations(anvil).mixed(Payer(anvil).address).receipt,
    }
    anvil.rpc("anvil_mine", 2)
    return found


@pytest.mark.parametrize("kind", ["sale", "failure", "nft", "safe", "delegations"])
@pytest.mark.parametrize("endpoint", ["geth", "untraced"])
def test_four_rounds_with_the_pin_on_an_endpoint_that_is_new(anvil, receipts, kind, endpoint):
    with (
        proxy(anvil.url, lockstep := Lockstep(), ENDPOINTS[endpoint]) as front,
        services.indexer({}) as indexer,
    ):
        profiled(front.url, receipts[kind], chains={"local": {"indexer": {"url": indexer.url}}})
    assert lockstep.rounds <= 4


def test_without_state_proofs_what_the_receipt_shows_is_still_proven(anvil, usd):
    with proxy(anvil.url, without("eth_getProof")) as front:
        found = profiled(front.url, usd.transfer(anvil.accounts[1], 5), proves=True)
    checked = {
        x.id: x.outcome.value for x in verdict(anvil.url, found.report, offline=True).findings
    }
    proven = {line.name for line in found.report.evidence if checked[line.id] == "proven"}
    assert proven == {"status", "sender", "to", "block", "time", "value", "fee", "function:0"}
    assert all(checked[line.id] == line.proof for line in found.report.evidence)


@pytest.mark.parametrize("kind", ["sale", "failure", "nft", "safe", "delegations"])
def test_only_what_no_block_commits_to_is_unproven(anvil, receipts, kind):
    found = profiled(anvil.url, receipts[kind], proves=True)
    for line in found.report.evidence:
        is_traced = line.measure.get("told_by") or line.measure["id"] in ("failure", "coin_source")
        assert line.proof == ("unproven" if is_traced else "proven"), line.claim
    assert verdict(anvil.url, found.report, offline=True).exit_code == 0
