"""`profile` where a chain has ENS and price feeds, on Chainlink's code and a stand-in for ENS."""

import pytest

from blockcite.agent.playbooks.profile import profile
from blockcite.evm.pasted import parse_pasted
from blockcite.evm.values import Address
from blockcite.session import jobs
from tests.markets.test_names import Ens
from tests.support.crowd import addresses
from tests.support.makers.chainlink import Feed
from tests.support.product import within

ALICE = Address.parse("0x" + "56" * 20)


@pytest.fixture(scope="module")
def chain(anvil):
    """Alice has a name and a token. The token's feed is fresh, and the coin's is stale."""
    ens, gold = Ens(anvil), anvil.token("Gold", "G", 6)
    ens.point("alice.eth", ALICE)
    ens.claim(ALICE, b"alice.eth")
    anvil.send(gold, "mint(address,uint256)", ALICE, 2_500_000)
    now, feeds = int(anvil.rpc("eth_getBlockByNumber", "latest", False)["timestamp"], 16), {}
    for asset, updated in ((gold, now), ("native", now - 5000)):
        feed = Feed(anvil).set(150_000_000, updated)
        feeds[asset] = {"address": feed, "heartbeat": 1000}
    return {"ens_resolver": ens.address, "feeds": feeds, "tokens": {"GOLD": gold}}


@pytest.fixture
def profiled(market, chain):
    def profiled(*pasted):
        async def work(session):
            task = session.task("profile")
            main = await session.pin_main_chain(task)
            targets = [parse_pasted(text, main) for text in pasted]
            return await profile(session.gate, task, main.id, targets, None)

        market.chain = chain
        report = within(work, **market.settings)
        assert not [note for note in report.unknown if "answer check" in note]
        assert market.verify(report).exit_code == 0
        return report

    return profiled


def test_a_name_is_profiled_as_its_address(profiled):
    report = profiled(" Alice.ETH ")
    assert report.conclusion.startswith(f"{ALICE} is ")
    assert "2.5 GOLD" in report.conclusion
    assert f"ENS name alice.eth resolves to {ALICE}" in [line.claim for line in report.evidence]


def test_an_address_gets_its_name_and_having_none_is_no_failure(anvil, profiled):
    assert 'Its ENS name is "alice.eth"' in profiled(ALICE).conclusion
    nameless = profiled(anvil.accounts[3])
    assert "ENS" not in nameless.conclusion
    assert not [note for note in nameless.unknown if "resolve_name" in note]


def test_a_name_that_does_not_resolve_is_named_and_hides_no_other(profiled):
    report = profiled("nobody7.eth", "alice.eth")
    assert "2.5 GOLD" in report.conclusion
    assert [note for note in report.unknown if "nobody7.eth" in note]


def test_a_fresh_price_is_cited_and_a_stale_one_is_unknown(profiled):
    report = profiled(ALICE)
    assert [line.shown for line in report.evidence if line.name == "price"] == ["1.5 USD / GOLD"]
    assert [note for note in report.unknown if "no price" in note]


def test_a_name_and_its_address_are_described_once(profiled):
    conclusion = profiled("alice.eth", ALICE).conclusion
    assert (conclusion.count("2.5 GOLD"), conclusion.count("alice.eth resolves to")) == (1, 1)


def test_in_a_long_list_too_a_name_and_its_address_are_described_once(market, chain):
    async def work(session):
        main = await session.pin_main_chain(task := session.task("profile"))
        targets = [parse_pasted(text, main) for text in ("alice.eth", *addresses(25), ALICE)]
        report = await jobs.profile(session, task, main, targets)
        return report, await jobs.verify(session, session.task("verify"), report)

    market.chain = chain
    report, verdict = within(work, **market.settings)
    assert len(report.parts) == 2 and verdict.is_rebuilt
    conclusion = report.conclusion
    assert (conclusion.count("2.5 GOLD"), conclusion.count("alice.eth resolves to")) == (1, 1)
