import pytest

from blockcite.agent.playbooks import profile as playbook
from blockcite.evm.source import ReadError
from blockcite.evm.values import Address
from blockcite.local.demo_addresses import (
    ALICE,
    BOB,
    DEUR,
    DGOLD,
    DUSD,
    FAKE_DUSD,
    INJECTED,
    POOL,
    UNUSED,
)
from blockcite.runtime.errors import UsageError
from blockcite.verify.online import verify
from tests.support.product import within

DAY = 86_400
MINT = "mint(address,uint256)"


def profile(*addresses, from_block=None, since=None, **settings):
    """A report on the demo chain, or on `rpc=`, which has kept every sentence and verifies."""

    async def work(session):
        task = session.task("profile")
        chain = await session.pin_main_chain(task)
        asked = [Address.parse(address) for address in addresses]
        return await playbook.profile(session.gate, task, chain.id, asked, from_block, since)

    where = settings or {"chain": "demo"}
    report = within(work, **where)
    assert not [note for note in report.unknown if "answer check" in note]
    assert within(lambda w: verify(report, w.gate, w.task("verify")), **where).exit_code == 0
    return report


def lines(report, tool):
    return [line for line in report.evidence if line.tool == tool]


def named(report, name):
    return next(line for line in report.evidence if line.name == name)


def balances(report):
    return {line.arguments["token"]: line for line in lines(report, "get_erc20_balance")}


def scanned(report):
    covered = named(report, "count").covered
    return covered.from_block, covered.to_block


@pytest.fixture(scope="module")
def story(anvil):
    """A holder gets one token, another 20 days later, and 20 more days pass."""
    holder = Address.parse("0x" + "34" * 20)
    old, new = anvil.token("Old", "OLD", 18), anvil.token("New", "NEW", 6)
    anvil.transact(to=holder, value=hex(15 * 10**17))
    anvil.send(old, MINT, holder, 7 * 10**18)
    anvil.rpc("evm_increaseTime", 20 * DAY)
    anvil.send(new, MINT, holder, 12_500_000)
    first = anvil.head
    anvil.rpc("evm_increaseTime", 20 * DAY)
    anvil.rpc("evm_mine")
    return holder, old, new, first


def test_a_holder_gets_its_coin_its_totals_and_its_tokens():
    report = profile(ALICE)
    held, (coin,) = balances(report), lines(report, "get_native_balance")
    assert held.keys() == {DUSD, DGOLD, DEUR, FAKE_DUSD}
    assert held[DUSD].shown == "1250 DUSD"
    assert all(line.shown in report.conclusion for line in (coin, *held.values()))
    totals = [named(report, name).value for name in ("count", f"in:{DUSD}", f"out:{DUSD}")]
    assert totals == ["5", "25.5", "425.5"]
    assert report.planner == "playbook"
    assert not [note for note in report.unknown if "not_found" in note]


def test_a_token_gets_its_supply_and_name():
    report = profile(DGOLD)
    supply, name = named(report, "total_supply"), named(report, f"name:{DGOLD}")
    assert (supply.value, name.value) == ("253.5", "Demo Gold")
    assert supply.shown in report.conclusion
    assert name.shown in report.conclusion


def test_a_pool_gets_both_reserves():
    report = profile(POOL)
    reserves = {
        line.unit: line for line in lines(report, "get_pool_reserves") if "reserve" in line.name
    }
    assert (reserves.keys(), reserves["DUSD"].value) == ({"DUSD", "DGOLD"}, "500250")
    assert all(line.shown in report.conclusion for line in reserves.values())


def test_an_unused_address_gets_zeros_that_were_read():
    report = profile(UNUSED)
    assert [line.value for line in lines(report, "get_native_balance")] == ["0"]
    assert (named(report, "count").value, named(report, "count").partial) == ("0", False)
    assert balances(report) == {}


def test_a_fake_token_goes_by_its_address_and_its_symbol_is_flagged():
    report = profile(ALICE)
    fake, symbol = balances(report)[FAKE_DUSD], named(report, f"symbol:{FAKE_DUSD}")
    assert (fake.value, FAKE_DUSD in fake.unit) == ("5000000", True)
    assert "5000000 DUSD" not in report.conclusion
    assert "imitates_known_symbol" in symbol.shown
    assert symbol.shown in report.conclusion


def test_an_injected_name_is_quoted_and_changes_no_balance():
    report = profile(BOB, INJECTED)
    name = named(report, f"name:{INJECTED}")
    assert f'"{name.value}"' in name.shown
    assert "1000000" in name.value
    assert "1000000" not in report.conclusion.replace(name.shown, "")
    assert (balances(report)[DUSD].value, balances(report)[INJECTED].value) == ("980.5", "777")


def test_it_looks_back_30_days_and_says_so():
    report = profile(ALICE)
    assert scanned(report) == (10, 16)  # block 9 is 33.8 days old, and block 10 is 26.4
    assert "10 to 16" in named(report, "count").claim
    assert any("no log since block 10" in note for note in report.unknown)


def test_from_block_sets_the_range():
    whole, last = profile(ALICE, from_block=0), profile(ALICE, from_block=16)
    assert (scanned(whole), balances(whole)[DEUR].value) == ((0, 16), "320")
    assert (scanned(last), balances(last).keys()) == ((16, 16), {DUSD, DGOLD, DEUR})
    with pytest.raises(UsageError, match="17 is after the pinned block, 16"):
        profile(ALICE, from_block=17)


def test_without_old_headers_the_range_is_estimated(monkeypatch):
    async def gone(*args, **kwargs):
        raise ReadError("pruned", "old headers are gone", "Use another endpoint.")

    monkeypatch.setattr(playbook.reach, "block_at", gone)
    assert scanned(profile(ALICE)) == (0, 16)


def test_it_opens_with_what_the_address_is():
    assert profile(DEUR).conclusion.startswith(f"{DEUR} is an upgradeable ERC-20 token")


def test_since_shows_what_changed_and_only_that():
    report = profile(ALICE, since=12)
    assert "from 1400 DUSD (at block 12) to 1250 DUSD, by -150 DUSD" in report.conclusion
    assert "DEUR (at block" not in report.conclusion
    assert f"did not answer then: 5000000 units of token {FAKE_DUSD}" in report.conclusion
    assert scanned(report) == (13, 16)
    assert "Nothing that was compared differs" in profile(UNUSED, since=3).conclusion


def test_since_shows_a_contract_that_has_appeared():
    assert "to an upgradeable ERC-20 token" in profile(DEUR, since=1).conclusion


def test_on_a_node_a_holders_balances_are_what_cast_reads(anvil, story):
    holder, old, new, first = story
    report = profile(holder, rpc=anvil.url)
    assert (scanned(report), balances(report).keys()) == ((first, anvil.head), {old, new})
    assert balances(profile(holder, from_block=first, rpc=anvil.url)).keys() == {new}
    report = profile(holder, from_block=0, rpc=anvil.url)
    for token, decimals in ((old, 18), (new, 6)):
        raw = int(anvil.cast("call", token, "balanceOf(address)", holder), 16)
        assert float(balances(report)[token].value) == raw / 10**decimals
    (coin,) = lines(report, "get_native_balance")
    assert float(coin.value) == float(anvil.cast("balance", holder, "--ether")) == 1.5


def test_on_a_node_a_uniswap_pair_is_a_pool(anvil):
    a, b = anvil.token("A", "A", 6), anvil.token("B", "B", 18)
    pair, _ = anvil.v2_pool(a, 4000 * 10**6, b, 2 * 10**18)
    report = profile(pair, rpc=anvil.url)
    reserves = [line for line in lines(report, "get_pool_reserves") if "reserve" in line.name]
    assert {line.value for line in reserves} == {"4000", "2"}
    assert all(line.shown in report.conclusion for line in reserves)
