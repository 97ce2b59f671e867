"""What random histories do not make: odd tokens, prices, several addresses, and weak endpoints."""

from decimal import Decimal

import pytest

from blockcite.agent.conversation import ToolCall
from blockcite.ledger import token_search
from blockcite.runtime import ToolError
from blockcite.session import money
from tests.ledger.support import (
    block_of,
    fee_of,
    local,
    made,
    newcomer,
    one_block,
    pay,
    raw,
    stated,
    verdict,
)
from tests.support import proxy as f
from tests.support.anvil import calldata, compiled
from tests.support.histories import mined_in
from tests.support.indexers import NO_TRACES, account_indexer, lists_of
from tests.support.makers.base import ETHER, NOBODY
from tests.support.makers.chainlink import Feed
from tests.support.makers.delegations import Delegations
from tests.support.makers.ours import Payer
from tests.support.makers.uniswap import Weth
from tests.support.models import Scripted, run_agent, submit
from tests.support.product import call
from tests.support.services import refusal

MINT, TRANSFER = "mint(address,uint256)", "transfer(address,uint256)"
SPOOF = "spoof(address,address,uint256)"
PRUNED = f.fail(-32000, "missing trie node")


@pytest.fixture
def me(anvil):
    return newcomer(anvil, 10 * ETHER)


def odd(anvil, name):
    return anvil.deploy(compiled("odd")[name])


def test_coin_from_a_contract_is_a_dated_row_with_or_without_a_trace(anvil, me):
    payer, since = Payer(anvil), anvil.head
    sent, got = pay(anvil, me, anvil.accounts[1]), payer.forward(me, 5)
    with f.proxy(anvil.url, NO_TRACES) as front:
        blind = stated(front.url, me, since=since)
    found = stated(anvil.url, me, since=since)
    paid = [("transfer", me, anvil.accounts[1], ETHER), ("fee", me, None, fee_of(sent))]
    assert found.moves() == [*paid, ("transfer", payer.address, me, 5)]
    assert blind.moves() == [*paid, ("transfer", None, me, 5)]
    assert (blind.rows[-1]["block"], blind.rows[-1]["time"]) == (
        block_of(got),
        found.rows[-1]["time"],
    )
    assert blind.asset()["grade"] == found.asset()["grade"] == "complete"
    assert "known only as a block's net change" in blind.said
    # A better endpoint bears out the poorer report. A poorer one cannot check the better.
    assert verdict(anvil.url, blind.report).exit_code == 0
    with f.proxy(anvil.url, NO_TRACES) as front:
        assert verdict(front.url, found.report).exit_code == 3


def test_an_unused_address_and_one_that_delegated_are_only_reconciled(anvil):
    unused, seven = newcomer(anvil), Delegations(anvil)
    signer, sponsor, code = seven.signer(ETHER), seven.signer(ETHER), Payer(anvil).address
    since = anvil.head
    pay(anvil, anvil.accounts[0], unused)
    for delegate in (code, NOBODY):
        seven.send(sponsor, [seven.authorization(signer, delegate)])
    assert anvil.rpc("eth_getCode", signer.address, "latest") == "0x"
    grades = [stated(anvil.url, a, since=since).asset()["grade"] for a in (unused, signer.address)]
    assert grades == ["reconciled", "reconciled"]
    assert stated(anvil.url, sponsor.address, since=since).asset()["grade"] == "complete"


def test_a_balance_that_changes_in_an_empty_block_is_unexplained(anvil, me):
    pay(anvil, me, me)
    since = anvil.head
    anvil.rpc("anvil_mine", 3)
    anvil.rpc("anvil_setBalance", me, hex(int(anvil.rpc("eth_getBalance", me, "latest"), 16) + 7))
    anvil.rpc("anvil_mine", 3)
    found = stated(anvil.url, me, since=since)
    assert (found.asset()["grade"], found.asset()["unexplained"], found.rows) == (
        "unexplained",
        7,
        [],
    )
    assert [row["kind"] for row in found.csv()] == ["unexplained"]


def test_a_rebase_is_unexplained_in_its_own_block(anvil, me):
    token, since = odd(anvil, "Rebasing"), anvil.head
    anvil.send(token, MINT, me, 100)
    anvil.rpc("anvil_mine", 9)
    block = block_of(anvil.send(token, "rebase(uint256)", 3))
    anvil.rpc("anvil_mine", 9)
    for settings in (None, local(tokens={"R": token})):
        found = stated(anvil.url, me, since=since, settings=settings)
        asset = found.asset(token)
        assert [asset[k] for k in ("inflow", "closing", "unexplained", "grade")] == [
            100,
            300,
            200,
            "unexplained",
        ]
        assert [(r["from_block"], r["to_block"]) for r in asset["unexplained_in"]] == [
            (block, block)
        ]
        assert [(row["amount"], row["balance"]) for row in found.csv()] == [
            ("100", "100"),
            ("200", "300"),
        ]


def test_a_token_that_changes_in_every_block_costs_a_bounded_number_of_reads(anvil, me):
    token, since = odd(anvil, "Accruing"), anvil.head
    anvil.send(token, "greet(address)", me)
    anvil.rpc("anvil_mine", 200)
    with f.proxy(anvil.url) as front:
        found = made(money.statement, front.url, [me], since=str(since))
        reads = len(front.calls("eth_call"))
    asset = found.asset(token)
    assert (asset["grade"], asset["unexplained"]) == ("unexplained", 201)
    assert sum(raw(row) for row in asset["unexplained_in"]) == 201
    assert reads < 12 * token_search.MOST_UNEXPLAINED


def test_forged_transfers_are_flagged_and_in_no_total(anvil, me):
    spoofer, real, since = odd(anvil, "Spoofer"), anvil.token("Gold", "G", 0), anvil.head
    anvil.send(real, MINT, me, 5)
    anvil.send(spoofer, SPOOF, anvil.accounts[1], me, 900)
    anvil.send(spoofer, SPOOF, me, anvil.accounts[1], 900)  # the two cancel out
    found = stated(anvil.url, me, since=since)
    assert [row["flags"] for row in found.rows] == [[], ["forged"], ["forged"]]
    assert [row["asset"] for row in found.data["assets"]] == ["native", real]
    assert [(row["amount"], row["exact_amount"]) for row in found.csv()[1:]] == [("0", "900")] * 2
    assert "moved no balance" in found.said
    assert found.report.complete


def test_a_forged_log_beside_a_real_one_of_the_same_token_is_told_apart(anvil, me):
    token, since = anvil.deploy(compiled("odd")["Boastful"]), anvil.head
    with one_block(anvil) as send:
        for data in (calldata(MINT, me, 5), calldata(SPOOF, anvil.accounts[1], me, 900)):
            send(**{"from": anvil.accounts[0]}, to=token, data="0x" + data.hex())
    found = stated(anvil.url, me, since=since)
    assert [(raw(row), row["flags"]) for row in found.rows] == [(5, []), (900, ["forged"])]
    assert (found.asset(token)["inflow"], found.asset(token)["grade"]) == (5, "reconciled")


def test_a_real_transfer_that_undoes_an_unlisted_wrap_is_not_called_forged(anvil, me):
    weth, since = Weth(anvil), anvil.head
    with one_block(anvil) as send:
        send(**{"from": me}, to=weth.address, value=hex(9), data="0x" + calldata("deposit()").hex())
        send(**{"from": me}, to=weth.address, data="0x" + calldata(TRANSFER, NOBODY, 9).hex())
    found = stated(anvil.url, me, since=since)
    assert [row["flags"] for row in found.rows if row["asset"] == weth.address] == [[]]
    assert found.asset(weth.address)["unexplained"] == 9


def test_logs_that_an_endpoint_drops_or_refuses_are_found_by_the_balance(anvil, me):
    token, since = anvil.token("Gold", "G", 0), anvil.head
    blocks = [block_of(anvil.send(token, MINT, me, amount)) for amount in range(1, 13)]
    anvil.rpc("anvil_mine", 3)
    drops = f.edit_logs(lambda logs: [x for x in logs if int(x["blockNumber"], 16) != blocks[4]])
    with f.proxy(anvil.url, drops) as front:
        found = stated(front.url, me, since=since)
    assert ([raw(row) for row in found.rows], found.report.complete) == ([*range(1, 13)], True)
    with f.proxy(anvil.url, f.on("eth_getLogs", f.fail(-32601, "method not found"))) as front:
        found = stated(front.url, me, since=since, settings=local(tokens={"G": token}))
    assert ([raw(row) for row in found.rows], found.report.complete) == ([*range(1, 13)], False)
    assert "unlisted tokens may be missing" in found.said


def test_a_coin_that_also_logs_as_a_token_is_counted_once(anvil, me):
    alias, since = odd(anvil, "Spoofer"), anvil.head
    anvil.send(alias, SPOOF, anvil.accounts[0], me, 0)
    logged = {"topics": anvil.send(alias, SPOOF, anvil.accounts[0], me, 0)["logs"][0]["topics"]}
    receipt = pay(anvil, anvil.accounts[0], me, 5)
    logged |= {key: receipt[key] for key in ("blockNumber", "blockHash", "transactionHash")}
    logged |= {"address": alias, "data": f"0x{5:064x}", "logIndex": "0x0"}

    @f.per_call
    def logs_the_coin(request, send):
        reply = send(request)
        if request["params"][:1] == [receipt["transactionHash"]] and "logs" in reply.get(
            "result", ()
        ):
            reply["result"]["logs"] = [logged]
        return reply

    with f.proxy(anvil.url, logs_the_coin) as front:
        found = stated(
            front.url, me, since=since, settings=local(native_alias=alias, coin_logs="transfer")
        )
    assert [(row["asset"], raw(row)) for row in found.rows] == [("native", 5)]
    assert [row["asset"] for row in found.data["assets"]] == ["native"]


def test_each_movement_is_priced_at_its_own_block(anvil, me):
    feed, since = Feed(anvil, 0), anvil.head
    pay(anvil, anvil.accounts[0], me)  # the feed has no answer yet
    for dollars in (2000, 3000):
        now = int(anvil.rpc("eth_getBlockByNumber", "latest", False)["timestamp"], 16)
        feed.set(dollars * 10**8, now)
        pay(anvil, anvil.accounts[0], me, ETHER // 2)
    fee = fee_of(pay(anvil, me, anvil.accounts[0], ETHER))
    settings = local(feeds={"native": {"address": feed.address, "heartbeat": 3600}})
    found = stated(anvil.url, me, since=since, settings=settings)
    assert [row["usd"] for row in found.rows[:4]] == [None, "1000", "1500", "3000"]
    assert Decimal(found.csv()[-1]["usd"]) == -round(Decimal(fee * 3000) / ETHER, 6)
    assert verdict(anvil.url, found.report).exit_code == 3  # these settings lack the feed
    assert verdict(anvil.url, stated(anvil.url, me, since=since).report, settings).exit_code == 0


def test_several_addresses_mark_what_passed_between_them(anvil, me):
    other, since = newcomer(anvil), anvil.head
    pay(anvil, me, other, 3), pay(anvil, me, anvil.accounts[1], 4)
    found = stated(anvil.url, me, other, me.lower(), since=since)
    rows = found.csv({anvil.accounts[1]: "=Landlord"})
    marked = [(row["address"], row["amount"]) for row in rows if "internal" in row["flags"]]
    assert marked == [(me, "-0.000000000000000003"), (other, "0.000000000000000003")]
    assert [row["label"] for row in rows if row["label"]] == ["'=Landlord"]
    assert found.said.count("Internal") == 1


def test_every_page_is_in_the_ledger_and_none_searches_again(anvil, me):
    since = anvil.head
    with one_block(anvil) as send:
        for wei in range(1, 71):
            send(**{"from": me}, to=anvil.accounts[1], value=hex(wei), gas=hex(21_000))
    with f.proxy(anvil.url) as front:
        found = made(money.statement, front.url, [me], since=str(since))
        assert len(front.calls("eth_getBlockReceipts")) == 1
    rows = found.csv()
    assert (len(found.pages), len(rows), found.data["count"]) == (3, 140, 140)
    assert Decimal(rows[-1]["balance"]) * ETHER == found.asset()["closing"]
    assert (
        sum(Decimal(row["amount"]) for row in rows) * ETHER == found.asset()["closing"] - 10 * ETHER
    )
    assert verdict(anvil.url, found.report).headline == "Verified"


def test_where_old_state_is_gone_it_says_what_could_be_reconciled(anvil, me):
    token, since = anvil.token("Gold", "G", 0), anvil.head
    anvil.send(token, MINT, me, 5), pay(anvil, me, anvil.accounts[1], 1)
    anvil.rpc("anvil_mine", 20)
    pay(anvil, me, anvil.accounts[1], 2)
    lists = lists_of([*mined_in(anvil, since + 1, anvil.head)], me.lower())
    with (
        f.proxy(anvil.url, f.older_than(10, PRUNED), NO_TRACES) as front,
        account_indexer(me.lower(), lists) as indexer,
    ):
        settings = local(indexer={"url": indexer.url})
        found = stated(front.url, me, since=since, settings=settings)
        both = stated(front.url, me, anvil.accounts[1], since=since, settings=settings)
        assert both.said.count("in the totals of both") == 1
        with pytest.raises(ToolError, match=f"no balances from before block {anvil.head - 10}"):
            stated(front.url, me, since=since, until=str(since + 3))
    assert found.data["reconciled"] == {"from_block": anvil.head - 9, "to_block": anvil.head}
    older = [(row["asset"], row["kind"]) for row in found.rows if "unreconciled" in row["flags"]]
    assert older == [(token, "transfer"), ("native", "transfer"), ("native", "fee")]
    assert (found.asset()["outflow"], found.asset()["grade"]) == (2, "reconciled")
    assert "only the end of the period" in found.said
    assert "archive endpoint" in found.unknown
    assert (found.report.complete, found.csv()[-1]["kind"]) == (False, "unknown")
    assert verdict(anvil.url, found.report).exit_code == 0


def test_a_failing_indexer_changes_nothing(anvil, me):
    since = anvil.head
    pay(anvil, me, anvil.accounts[1])
    with account_indexer(me.lower(), {}) as indexer:
        indexer.first += [refusal("Free API access is not supported for this chain")] * 2
        settings = local(indexer={"url": indexer.url})
        found = made(money.statement, anvil.url, [me], settings=settings, since=str(since))
    assert (found.asset()["grade"], found.report.complete) == ("complete", True)
    assert any("goes on without it" in line for line in found.progress)


def test_a_search_that_is_stopped_resumes_from_the_store(anvil, me, monkeypatch):
    monkeypatch.setattr("blockcite.ledger.coin_search._BLOCKS_AT_ONCE", 4)
    monkeypatch.setattr("blockcite.ledger.coin_history._TELL_SECONDS", 0)
    since, blocks = anvil.head, []
    for wei in range(1, 13):
        blocks.append(block_of(pay(anvil, anvil.accounts[0], me, wei)))
        anvil.rpc("anvil_mine", 7)

    def is_whole(request, among):
        return request["params"][1:] == [True] and int(request["params"][0], 16) in among

    breaks = f.when(lambda request: is_whole(request, blocks[:4]), f.fail(-32000, "try again"))
    with f.proxy(anvil.url, NO_TRACES, breaks) as front:
        stopped = made(money.statement, front.url, [me], since=str(since))
    assert ([raw(row) for row in stopped.rows], stopped.report.complete) == ([*range(5, 13)], False)
    assert any("of the period adds up" in line for line in stopped.progress)
    with f.proxy(anvil.url, NO_TRACES) as front:
        found = made(money.statement, front.url, [me], since=str(since))
        read = [x for x in front.calls("eth_getBlockByNumber") if is_whole(x, blocks)]
    assert ([raw(row) for row in found.rows], found.report.complete) == ([*range(1, 13)], True)
    assert len(read) == 4
    assert verdict(anvil.url, stopped.report).exit_code == 0


def test_an_address_with_too_many_movements_is_refused_at_once(anvil, me):
    since = anvil.head
    anvil.rpc("anvil_mine", 1)
    anvil.rpc("anvil_setNonce", me, hex(20_000))
    anvil.rpc("anvil_mine", 1)
    asked = {"chain_id": 31337, "address": me, "from_block": since, "to_block": "latest"}
    result = call("get_statement", asked | {"cursor": "start"}, rpc=anvil.url)
    assert (result.error.code, result.error.next) == ("too_busy", "Ask for a shorter period.")


def test_an_indexer_leads_to_unlisted_tokens_where_logs_cannot_be_scanned(anvil, me):
    token, since = anvil.token("Gold", "G", 0), anvil.head
    minted = anvil.send(token, MINT, me, 5)
    row = {"blockNumber": str(block_of(minted)), "hash": minted["transactionHash"], "value": "999"}
    lists = {
        "txlist": [],
        "txlistinternal": [],
        "tokentx": [row, row, row | {"hash": "0x" + "1" * 64}],
    }
    with (
        f.proxy(anvil.url, f.on("eth_getLogs", f.fail(-32601, "method not found"))) as front,
        account_indexer(me.lower(), lists) as indexer,
    ):
        found = stated(front.url, me, since=since, settings=local(indexer={"url": indexer.url}))
    assert (found.moves(token), found.report.complete) == ([("transfer", NOBODY, me, 5)], False)
    assert verdict(anvil.url, found.report).exit_code == 0


@pytest.mark.parametrize("order", [1, -1])
def test_of_a_real_and_a_forged_payment_of_one_amount_the_forged_is_flagged(anvil, me, order):
    token, paid, named = odd(anvil, "Boastful"), newcomer(anvil), newcomer(anvil)
    anvil.send(token, MINT, me, 50)
    since = anvil.head
    with one_block(anvil) as send:
        for data in (calldata(TRANSFER, paid, 7), calldata(SPOOF, me, named, 7))[::order]:
            send(**{"from": me}, to=token, data="0x" + data.hex())
    rows = (row for row in stated(anvil.url, me, since=since).rows if row["asset"] == token)
    assert {row["recipient"]: row["flags"] for row in rows} == {paid: [], named: ["forged"]}


def test_a_report_that_cites_a_total_alone_is_not_refuted_for_want_of_traces(anvil, me):
    payer, since = Payer(anvil), anvil.head
    payer.forward(me, 5)
    asked = {"chain_id": 31337, "address": me, "from_block": str(since), "to_block": "latest"}
    model = Scripted(
        ToolCall("get_statement", asked | {"cursor": "start"}), submit("It received {f5}.")
    )
    report = run_agent(model, f"What did {me} receive?", chain="local", rpc=anvil.url).report
    assert [line.name for line in report.evidence] == ["inflow:native"]
    with f.proxy(anvil.url, NO_TRACES) as front:
        assert verdict(front.url, report).exit_code == 0
