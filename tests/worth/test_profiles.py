"""What an analyst reads: `profile` of a wallet and of a token, and checking the saved report."""

import json
import re
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import pytest

from blockcite.agent.playbooks.profile import profile
from blockcite.evm.values import Address
from blockcite.session import jobs
from tests.support import proxy as f
from tests.support.anvil import compiled
from tests.support.economy import DOLLAR
from tests.support.makers.base import ETHER, UNLIMITED, Contract, Token
from tests.support.makers.openzeppelin import MultiToken, Vault
from tests.support.makers.permit2 import Permit2
from tests.support.product import LOCAL, within
from tests.worth.test_control import NOBODY, A, B, C, governed, renounced
from tests.worth.test_market import listed
from tests.worth.test_positions import NO_OVERRIDES

STRANGER = Address.of(b"\x5e\x01" * 10)
NO_OLD_LOGS = f.when(
    lambda call: call["method"] == "eth_getLogs" and call["params"][0].get("fromBlock") == "0x0",
    f.fail(-32602, "Archive requests require a personal token"),
)


def investor(economy):
    """Aave, a V3 position, V2 shares, a vault, spam and approvals, all older than 30 days."""
    node, weth, usdc = economy.node, economy.weth.address, economy.usdc.address
    holder, vault = economy.newcomer(weth=180, usdc=200_000), Vault(node, usdc)
    economy.aave.supply(weth, 100 * ETHER, holder)
    economy.aave.borrow(usdc, 90_000 * DOLLAR, holder)
    economy.v2.add_liquidity(weth, 20 * ETHER, usdc, 40_000 * DOLLAR, holder)
    economy.v3.mint({weth: 25 * ETHER, usdc: 50_000 * DOLLAR}, (-40, 40), holder)
    economy.v3.swap(usdc, weth, 500 * DOLLAR)
    vault.deposit(30_000 * DOLLAR, holder)
    economy.usdc.approve(STRANGER, UNLIMITED, holder)
    permit2, items = Permit2(node), MultiToken(node)
    permit2.enable(weth, holder)
    permit2.approve(weth, holder, A, 3 * ETHER, 4_000_000_000)
    items.mint(holder, 7, 2)
    items.approve_all(B, sender=holder)
    spam = [node.token("Visit claim-usd.com", "GIFT", 6) for _ in range(5)]
    for token in spam:
        Token(node, token).mint(holder, 10**12)
    economy.wait(days=45)
    return SimpleNamespace(address=holder, vault=vault.address, spam=spam)


@pytest.fixture(scope="module")
def wallet(economy):
    return investor(economy)


def lines(report, measure):
    return [line for line in report["evidence"] if line["measure"]["id"] == measure]


def verdict(economy, capsys, *flags, **options):
    capsys.readouterr()
    code = economy.run("verify", "report.json", "--json", *flags, **options)
    found = json.loads(capsys.readouterr().out)["findings"]
    return code, {finding["id"]: finding for finding in found}


def test_an_old_wallet_is_told_whole_and_proven(economy, wallet, capsys):
    report = economy.profile(wallet.address, "--prove")
    conclusion, (total,) = report["conclusion"], lines(report, "worth")
    assert 560_000 < Fraction(total["value"]) < 564_000 and total["proof"] == "proven"
    assert Fraction(total["value"]) == sum(
        Fraction(x["value"]) for x in lines(report, "position_value")
    )
    for said in (
        r"worth at least 56[\d.]+ USD, after debt; there is no price for 2 of item 7",
        r"Its priced assets are ≈5[\d.]+% in WETH, ≈4[\d.]+% in USDC",
        r"Its debt to Aave V3 is -90[\d.]+ USDC, with a health factor of 1\.7",
        r"It has supplied 100[\d.]* WETH to Aave V3",
        r"Its liquidity in Uniswap V2 comes to [\d.]+ \w+, [\d.]+ \w+\.",
        r"It has yet to collect [\d.]+ USDC from Uniswap V3",
        r"Its shares in ERC-4626 vaults come to 30000 USDC, by their own count",
        rf"let {STRANGER} spend any amount of USDC; it could now take up to 1[67]\d\d\d\d",
        rf"let {A} spend 3 WETH through Permit2, until 2096-10-02T07:06:40Z; .{{40,60}} 6000 USD",
        rf"let {B} spend all its NFTs",
        r"likely spam: .*, and more in the evidence\. ERC-20 transfers",
    ):
        assert re.search(said, conclusion), said
    receipts = [t.address for t in economy.aave.tokens_of(economy.usdc.address)] + [wallet.vault]
    assert not [token for token in receipts if token in conclusion]
    assert not [
        line for line in lines(report, "balance") if line["measure"]["asset"] == receipts[1]
    ]
    assert report["complete"] and "only in blocks" not in conclusion
    for flags in ((), ("--offline",)):
        code, found = verdict(economy, capsys, *flags)
        assert (code, found["conclusion"]["claim"]) == (0, "code words it the same")

    for measure in ("worth", "position", "position_value", "exposure", "health_factor"):
        forged = json.loads(json.dumps(report))
        line = lines(forged, measure)[0]
        line["value"] = "1" + line["value"].lstrip("-")
        Path("report.json").write_text(json.dumps(forged))
        code, found = verdict(economy, capsys, "--offline")
        assert (code, found[line["id"]]["outcome"]) == (1, "differs")


def test_with_no_old_logs_the_protocols_are_still_asked(economy, wallet, capsys):
    with f.proxy(economy.node.url, NO_OLD_LOGS) as front:
        conclusion = economy.profile(wallet.address, url=front.url)["conclusion"]
    for said in ("worth at least 53", "Its debt to Aave V3", "Uniswap V2", "Uniswap V3"):
        assert said in conclusion
    assert "approvals were sought only in blocks" in conclusion and STRANGER not in conclusion
    assert verdict(economy, capsys)[0] == 0


def test_other_settings_leave_the_total_unchecked_and_never_false(economy, wallet, capsys):
    total = lines(economy.profile(wallet.address), "worth")[0]["id"]
    for chain in ({"aave_v3_pool": None}, {"feeds": None}):
        code, found = verdict(economy, capsys, chain=chain)
        assert (code, found[total]["outcome"]) == (3, "unchecked")
        assert "these settings" in found[total]["why"]


def test_a_debt_cannot_be_left_out_of_a_report(economy, wallet, capsys):
    report = economy.profile(wallet.address)
    debts = [x["id"] for x in report["evidence"] if x["measure"].get("kind") == "debt"]
    report["evidence"] = [line for line in report["evidence"] if line["id"] not in debts]
    Path("report.json").write_text(json.dumps(report))
    assert len(debts) == 2 and verdict(economy, capsys)[0] == 1


def test_a_vault_that_rests_on_a_trial_is_unproven_and_the_rest_is_proven(economy, capsys):
    holder, usdc = economy.newcomer(usdc=500), economy.usdc.address
    code = compiled("positions")["InvestingVault"]
    vault = Contract(economy.node, economy.node.deploy(code, "(address)", usdc))
    vault.be_approved(usdc, 500 * DOLLAR, holder)
    vault.attempt("deposit(uint256,address)", 400 * DOLLAR, holder, sender=holder)
    report = economy.profile(holder, "--prove")
    assert [x["proof"] for x in lines(report, "worth") + lines(report, "position")] == [
        "unproven"
    ] * 2
    assert {x["proof"] for x in lines(report, "balance")} == {"proven"}
    assert "400 USDC, by a simulated withdrawal" in report["conclusion"]
    assert verdict(economy, capsys, "--offline")[0] == 0
    with f.proxy(economy.node.url, NO_OVERRIDES) as front:
        conclusion = economy.profile(holder, url=front.url)["conclusion"]
    assert "claims to be a vault" in conclusion and "worth at least" in conclusion
    assert verdict(economy, capsys)[0] == 3


def test_a_false_vault_that_could_not_be_tried_does_not_make_its_report_false(economy, capsys):
    holder, usdc, code = economy.newcomer(), economy.usdc, compiled("positions")["FalseVault"]
    vault = economy.node.deploy(code, "(address,uint256)", usdc.address, DOLLAR)
    Token(economy.node, vault).mint(holder, 10)
    usdc.transfer(vault, 10 * DOLLAR)
    with f.proxy(economy.node.url, NO_OVERRIDES) as front:
        total = lines(economy.profile(holder, url=front.url), "worth")[0]["id"]
    assert verdict(economy, capsys)[1][total]["outcome"] == "unchecked"


def test_the_conclusion_says_what_is_not_known_of_debts(economy, wallet):
    no_aave = {"aave_v3_pool": None}
    conclusion = economy.profile(economy.newcomer(), chain=no_aave)["conclusion"]
    assert "2000 USD. Debts were not sought" in conclusion
    conclusion = economy.profile(wallet.address, chain=no_aave)["conclusion"]
    assert "claims a debt of -90" in conclusion and "Its debt" not in conclusion
    conclusion = economy.profile(wallet.address, "--since", economy.node.head - 1)["conclusion"]
    assert "Positions, debts, NFTs and approvals were not compared." in conclusion


def test_a_loan_that_can_be_liquidated_or_has_no_health_factor_is_said_to(economy):
    node, aave, holder = economy.node, economy.aave, economy.newcomer(weth=1)
    aave.supply(economy.weth.address, ETHER, holder)
    aave.borrow(economy.usdc.address, 1000 * DOLLAR, holder)
    before = node.rpc("evm_snapshot")
    try:
        aave.set_price(economy.weth.address, 900)
        assert "so it can be liquidated." in economy.profile(holder)["conclusion"]
        node.rpc("anvil_setCode", aave.oracle, "0x5f5ffd")
        node.rpc("evm_mine")
        assert "its health factor is unknown." in economy.profile(holder)["conclusion"]
    finally:
        node.rpc("evm_revert", before)


def test_shares_of_a_pair_whose_holders_were_not_found_are_said_to_be(economy):
    (token, pair), maker = listed(economy), economy.node.accounts[0]
    pair.transfer(C, pair.balance_of(maker) * 9 // 10)
    economy.wait(days=1)
    conclusion = economy.profile(token.address, "--from-block", economy.node.head)["conclusion"]
    assert re.search(r"the holders listed have only [\d.]+% of them, and others have", conclusion)


def test_twenty_tokens_and_three_positions_take_six_rounds_and_eight_requests(economy):
    node, weth, usdc = economy.node, economy.weth.address, economy.usdc.address
    holder = economy.newcomer(weth=9, usdc=9000)
    for n in range(18):
        Token(node, node.token(f"Token {n}", f"T{n}", 6)).mint(holder, DOLLAR)
    economy.aave.supply(weth, 3 * ETHER, holder)
    economy.aave.borrow(usdc, 100 * DOLLAR, holder)
    economy.v3.mint({weth: ETHER, usdc: 2000 * DOLLAR}, (-40, 40), holder)
    Vault(node, usdc).deposit(1000 * DOLLAR, holder)
    with f.proxy(node.url) as front:
        for _ in range(2):
            front.requests.clear()
            report = economy.profile(holder, "--from-block", 0, url=front.url)
    kinds = {line["measure"]["kind"] for line in lines(report, "position")}
    assert kinds == {"supplied", "debt", "liquidity", "vault"}
    assert len(front.requests) <= 6


def test_a_renounced_owner_never_stands_alone(economy, capsys):
    mintable, (trap, pair) = renounced(economy, "RoleMints", NOBODY, A, B), listed(economy, "sales")
    economy.wait(days=45)
    for token, said in (
        (mintable, f"Who can mint it: {A} (an ordinary account; it has MINTER_ROLE)."),
        (trap.address, f"in pool {pair.address}, a small purchase could not be sold"),
        (trap.address, f"{pair.address} (a pool) has 40%"),
    ):
        conclusion = economy.profile(token)["conclusion"]
        assert "the zero address, which does not show that nobody controls it" in conclusion
        assert said in conclusion and "\x1b" not in conclusion + capsys.readouterr().out


def test_a_governed_token_is_told_to_the_end_and_verifies_offline(economy, capsys):
    token, admin, timelock, safe = governed(economy)
    report = economy.profile(token, "--prove")
    for said in (
        f"Who can upgrade it: {admin} (a contract; its proxy's admin).",
        f"Contract {admin} gives its owner as {timelock} (a timelock).",
        f"Timelock {timelock} has a delay of 172800 s (2 days); it takes proposals from {safe}",
        f"Safe {safe} needs 2 of its 3 signers: ",
        "lets a module act with no signature",
    ):
        assert said in report["conclusion"]
    assert {x["proof"] for x in lines(report, "officer") + lines(report, "timelock_delay")} == {
        "proven"
    }
    assert verdict(economy, capsys)[0] == verdict(economy, capsys, "--offline")[0] == 0


def test_a_report_reads_all_that_its_check_will(economy, capsys):
    """A proof of one slot can happen to cover another, and so hide a read that is missing."""
    for token in (governed(economy)[0], renounced(economy, "RoleMints", A, B, C)):
        with f.proxy(economy.node.url) as front:
            economy.profile(token, url=front.url)
            made = str(front.calls())
            front.requests.clear()
            assert verdict(economy, capsys, url=front.url)[0] == 0
        roles = set(re.findall(r"91d14854\w{128}", str(front.calls())))  # hasRole
        assert roles and roles <= set(re.findall(r"91d14854\w{128}", made))


def test_a_sell_test_is_never_proven_and_cannot_be_forged_online(economy, capsys):
    report = economy.profile(listed(economy, "sales")[0].address, "--prove")
    (test,) = lines(report, "sell_test")
    assert test["proof"] == "unproven" and "tried" in test["unproven_because"]
    assert verdict(economy, capsys, "--offline")[0] == 0
    with f.proxy(economy.node.url, NO_OVERRIDES) as front:
        assert verdict(economy, capsys, url=front.url)[1][test["id"]]["outcome"] == "unchecked"
    test["value"] = "sold"
    Path("report.json").write_text(json.dumps(report))
    assert verdict(economy, capsys)[0] == 1


def test_both_are_worded_in_chinese_and_verify(economy, wallet):
    targets = wallet.address, governed(economy)[0], listed(economy, taxes=(5, 5))[0].address

    async def work(session):
        task = session.task("profile", language="zh")
        report = await profile(session.gate, task, LOCAL, [*map(Address.parse, targets)], 0)
        return report, await jobs.verify(session, session.task("verify"), report)

    report, checked = within(work, rpc=economy.node.url, chains={"local": economy.chain})
    assert checked.exit_code == 0 and checked.is_rebuilt
    assert not re.findall(r"\b[a-z]{2,}\b", re.sub(r"0x\w+|\{f\d+\}", "", report.template), re.A)
