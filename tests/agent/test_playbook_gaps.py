"""A profile's conclusion is true when read alone, whatever could not be read."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from blockcite.cli.main import main
from blockcite.evm.values import Address
from blockcite.local.demo_addresses import ALICE, DUSD, FAKE_DUSD, POOL, UNUSED
from blockcite.tools.history.list_recent_transfers import PAGE
from tests.support.proxy import fail, log_range, on, proxy, range_cap, when

MINT, TRANSFER = "mint(address,uint256)", "transfer(address,uint256)"
NO_LOGS = on("eth_getLogs", fail(-32601, "the method eth_getLogs does not exist"))


@pytest.fixture
def run(capsys):
    def run(*args):
        return main(list(map(str, args))), capsys.readouterr().out

    return run


@pytest.fixture
def profile(run):
    def profile(*args):
        code, out = run("profile", *args, "--json", "--out", "r.json")
        return SimpleNamespace(code=code, **json.loads(out))

    return profile


@pytest.fixture(scope="module")
def rich(anvil):
    """One ether and five tokens, and then twenty quiet blocks."""
    holder = Address.parse("0x" + "45" * 20)
    anvil.transact(to=holder, value=hex(10**18))
    tokens = [anvil.token(f"Token {n}", f"T{n}", 6) for n in range(5)]
    for token in tokens:
        anvil.send(token, MINT, holder, 10**6)
    anvil.rpc("anvil_mine", 20)
    return SimpleNamespace(holder=holder, tokens=tokens)


def test_when_the_scans_fail_the_sentence_says_so_and_strict_exits_3(anvil, rich, profile, run):
    whole = profile(rich.holder, "--rpc", anvil.url, "--strict")
    assert (whole.code, whole.complete, "at least" in whole.conclusion) == (0, True, False)
    with proxy(anvil.url, NO_LOGS) as front:
        assert profile(rich.holder, "--rpc", front.url, "--strict").code == 3
        report = profile(rich.holder, "--rpc", front.url)
    assert (report.code, report.complete) == (0, False)
    assert "It holds at least 1 ETH; its tokens could not be read." in report.conclusion
    assert "Its transfers could not be read." in report.conclusion
    code, out = run("verify", "r.json", "--rpc", anvil.url)
    assert (code, "\nVerified; the report is incomplete (" in out) == (0, True)


@pytest.mark.parametrize(
    "hidden", [{"complete": True}, {"complete": True, "unknown": [], "gaps": []}]
)
def test_a_gap_cannot_be_edited_out(anvil, rich, profile, run, hidden):
    with proxy(anvil.url, NO_LOGS) as front:
        profile(rich.holder, "--rpc", front.url)
    Path("r.json").write_text(json.dumps(json.loads(Path("r.json").read_text()) | hidden))
    assert run("verify", "r.json", "--rpc", anvil.url)[0] == 1


def test_with_no_logs_the_trusted_tokens_are_a_lower_bound(anvil, rich, profile, run):
    Path("blockcite.toml").write_text(f'[chains.local]\ntokens.GOLD = "{rich.tokens[0]}"')
    with proxy(anvil.url, NO_LOGS) as front:
        report = profile(rich.holder, "--rpc", front.url, "--from-block", 2)
    assert "It holds at least 1 ETH, 1 GOLD; no logs could be scanned" in report.conclusion
    assert not [line for line in report.unknown if "no log since" in line]
    assert run("verify", "r.json", "--rpc", anvil.url)[0] == 0


def test_a_scan_that_stops_names_the_block_that_it_reached(anvil, rich, profile, run):
    oldest = anvil.head - 12
    pruned = when(
        lambda call: (log_range(call) or [oldest])[0] < oldest,
        fail(-32000, "pruned history unavailable"),
    )
    with proxy(
        anvil.url, range_cap(5, -32005, "block range is too large, max is 5"), pruned
    ) as front:
        report = profile(rich.holder, "--rpc", front.url, "--from-block", 2)
    reached = next(x["covered"]["from_block"] for x in report.evidence if x["covered"])
    assert oldest <= reached < anvil.head and not report.complete
    assert f"stopped early, at block {reached}." in report.conclusion
    assert any(f"no log since block {reached} " in line for line in report.unknown)
    assert run("verify", "r.json", "--rpc", anvil.url)[0] == 0


def test_a_balance_that_fails_is_said_to_be_missing(anvil, rich, profile):
    with proxy(anvil.url, on("eth_getBalance", fail(-32000, "missing trie node"))) as front:
        report = profile(rich.holder, "--rpc", front.url)
    assert "It holds at least 1 units of token" in report.conclusion
    assert "its coin could not be read" in report.conclusion and not report.complete


def test_a_list_that_was_cut_says_so_and_keeps_its_flagged_rows(anvil, profile, run):
    holder, token = anvil.accounts[3], anvil.token("Dollar", "D", 6)
    friend, twin = (Address.parse(f"0xabcd{digit * 32}9876") for digit in "12")
    anvil.send(token, MINT, holder, 10**9)
    for to, amount in [(friend, 50), (twin, 0), *[(anvil.accounts[4], 1)] * (PAGE + 1)]:
        anvil.send(token, TRANSFER, to, amount, sender=holder)
    report = profile(holder, "--rpc", anvil.url, "--prove", "--strict")
    rows = [line["measure"] for line in report.evidence if line["measure"]["id"] == "transfer"]
    assert (report.code, report.complete, len(rows)) == (3, False, PAGE + 1)
    assert (rows[-1]["recipient"], rows[-1]["flags"]) == (
        twin,
        ["zero_value", "look_alike_address"],
    )
    assert "Only the newest are listed" in report.conclusion and "imitates" in report.conclusion
    for where in (["--rpc", anvil.url], ["--offline"]):
        code, out = run("verify", "r.json", *where)
        assert (code, "\nVerified; the report is incomplete" in out) == (0, True), out
    assert (
        f"Shown here: {PAGE + 1}, of {PAGE + 4}"
        in run("report", "r.json", "--format", "markdown")[1]
    )


def test_a_long_sentence_is_cut_and_keeps_the_token_that_carries_a_warning(anvil, profile):
    holder = Address.parse("0x" + "67" * 20)
    for n in range(13):
        token = anvil.token("Spam", f"S{n}", 0)
        for _ in "12":  # the busiest come first
            anvil.send(token, MINT, holder, 1)
    anvil.send(anvil.token("Ether", "ETH", 0), MINT, holder, 7)
    conclusion = profile(holder, "--rpc", anvil.url).conclusion
    held, spam = conclusion.split("It also holds likely spam")
    assert held.count("calling itself") == 11 and held.endswith("), and more in the evidence. ")
    assert '"ETH" [imitates_known_symbol])' in spam


def test_a_busy_tokens_report_gives_no_count_of_zero(profile):
    report = profile(DUSD, "--chain", "demo")
    assert "transfers to or from" not in report.conclusion
    assert "transfer_count" not in [line["measure"]["id"] for line in report.evidence]
    assert any("moved between its holders is not listed" in line for line in report.unknown)


def test_a_tokens_own_report_shows_that_it_is_an_imitation(profile):
    conclusion = profile(FAKE_DUSD, "--chain", "demo").conclusion
    assert (
        '"DUSD" [imitates_known_symbol]' in conclusion
        and "it imitates a trusted token" in conclusion
    )
    assert "imitates" not in profile(DUSD, "--chain", "demo").conclusion


def test_an_approval_names_its_spender(profile):
    assert f"let {POOL} spend 750 DUSD" in profile(ALICE, "--chain", "demo").conclusion


def test_unknown_holds_what_bears_on_the_subject(profile):
    wallet, token, pool, unused = (
        " ".join(profile(each, "--chain", "demo").unknown) for each in (ALICE, DUSD, POOL, UNUSED)
    )
    for words in ("single NFTs", "native coin"):
        assert [words in each for each in (wallet, token, pool, unused)] == [
            True,
            False,
            False,
            False,
        ]
    assert ["selectors" in each for each in (wallet, token, pool, unused)] == [
        False,
        True,
        True,
        False,
    ]
