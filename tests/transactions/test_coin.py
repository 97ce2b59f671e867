"""Coin that code moved: by a trace, by logs or by an indexer, and never stated without one."""

import pytest

from tests.support import proxy as f
from tests.support import services
from tests.support.makers.base import Call
from tests.support.makers.ours import Payer, Stranger
from tests.support.makers.safe import Safe
from tests.support.makers.uniswap import UniswapV2
from tests.support.product import LOCAL, within
from tests.support.proxy import proxy
from tests.transactions.support import ENDPOINTS, ETHER, NO_TRACES, profiled, told, verdict

UNSEEN = "Any native coin that code passed on is not counted, as there is no trace."


@pytest.fixture(scope="module")
def payer(anvil):
    return Payer(anvil)


@pytest.fixture(scope="module")
def router(anvil, usd):
    router = UniswapV2(anvil)
    router.add_liquidity_eth(usd.address, 10**12, 1000 * ETHER)
    return router


def changes(anvil, receipt, *holders):
    """What the node's balances say, with the fee put back."""
    block, fee = int(receipt["blockNumber"], 16), fee_of(receipt)

    def change(holder):
        old, new = (
            int(anvil.rpc("eth_getBalance", holder, hex(n)), 16) for n in (block - 1, block)
        )
        return new - old + fee * (holder.lower() == receipt["from"])

    return {holder: wei for holder in holders if (wei := change(holder))}


def fee_of(receipt):
    return int(receipt["gasUsed"], 16) * int(receipt["effectiveGasPrice"], 16)


@pytest.mark.parametrize("way", ["forward", "pay_by_delegatecall", "self_destruct", "caught"])
def test_the_net_is_the_change_in_balances_or_is_not_stated(anvil, payer, tell, endpoint, way):
    me, paid, undone = anvil.accounts[:3]
    if way == "caught":
        receipt = payer.pay_after_caught_revert(undone, paid, 37 * ETHER)
    else:
        receipt = getattr(payer, way)(paid, 37 * ETHER)
    found = tell(receipt)
    true = changes(anvil, receipt, me, paid, undone, payer.address, payer.helper)
    assert true == {me: -37 * ETHER, paid: 37 * ETHER}
    if endpoint == "untraced":
        assert (found.net(), found.data["coin_source"]) == ({}, None)
        assert UNSEEN in found.conclusion
    else:
        assert found.net() == true
        assert f"{me} sent 37 ETH to {paid}." in found.conclusion


def test_a_sale_for_the_coin_shows_both_sides(anvil, usd, router, tell, endpoint):
    me, weth = anvil.accounts[0], router.weth.address
    receipt = router.tokens_for_eth(usd.address, 150_000 * 10**6)
    found = tell(receipt, wrapped=weth)
    (unwrapped,) = (e["amount"]["amount"] for e in found.data["events"] if e["kind"] == "unwrap")
    if endpoint == "untraced":
        assert "swapped 150000 USD, and the transfers seen do not show for what" in found.conclusion
        assert f"{router.address} unwrapped {unwrapped}" in found.conclusion
    else:
        assert found.net() == changes(anvil, receipt, me, weth, router.address)
        assert f"{me} swapped 150000 USD for {unwrapped} ETH." in found.conclusion


def test_a_refund_is_counted_or_the_value_is_an_upper_bound(anvil, usd, router, tell, endpoint):
    found = tell(router.eth_for_exact_tokens(usd.address, 10**9, 5 * ETHER))
    assert ("swapped at most 5 ETH for 1000 USD" in found.conclusion) == (endpoint == "untraced")
    assert -found.net().get(anvil.accounts[0], 0) < ETHER


def test_what_needs_no_trace_asks_for_none(anvil, router):
    me, other, weth = *anvil.accounts[:2], router.weth
    listed = [{"address": weth.address, "storageKeys": ["0x" + "00" * 32] * 3}]
    receipts = {
        "a payment": (anvil.transact(to=other, value="0x5"), {me: -5, other: 5}),
        "with a note": (
            anvil.transact(to=other, value="0x5", data="0x68690a21"),
            {me: -5, other: 5},
        ),
        "with an access list": (
            anvil.transact(to=other, value="0x5", gasPrice=hex(10**10), accessList=listed),
            {me: -5, other: 5},
        ),
        "a wrap": (weth.wrap(7), {me: -7, weth.address: 7}),
        "an unwrap": (weth.unwrap(3), {me: 3, weth.address: -3}),
    }
    for receipt, net in receipts.values():
        with proxy(anvil.url) as front:
            found = told(front.url, receipt, chains={"local": {"wrapped": weth.address}})
        assert (found.net(), found.data["coin_source"]) == (net, "receipt")
        assert front.calls("debug_traceTransaction") == []


def test_a_safes_logs_tell_of_coin_as_its_own_word(anvil, payer, tell_on):
    safe, other = Safe(anvil), anvil.accounts[1]
    found = tell_on("untraced", payer.forward(safe.address, 2 * ETHER))
    assert (
        f"By its own log, {safe.address} received 2 ETH from {payer.address}." in found.conclusion
    )
    found = tell_on("untraced", safe.execute(Call(other, ETHER)))
    assert f"data alone, {safe.address} sent 1 ETH to {other}." in found.conclusion
    assert found.net() == {}


def edited(method, edit):
    def fault(call, send):
        reply = send(call)
        return f.result(call, edit(reply["result"])) if call["method"] == method else reply

    return f.per_call(fault)


@pytest.mark.parametrize(
    ("endpoint", "method", "edit"),
    [
        ("geth", "debug_traceTransaction", lambda trace: None),
        ("geth", "debug_traceTransaction", lambda trace: {"structLogs": [], "gas": 1}),
        ("geth", "debug_traceTransaction", lambda trace: trace | {"value": "0x1"}),
        ("geth", "debug_traceTransaction", lambda trace: trace | {"error": "out of gas"}),
        ("parity", "trace_transaction", lambda trace: []),
        ("parity", "trace_transaction", lambda trace: trace[:1]),
    ],
)
def test_a_trace_that_cannot_be_the_transactions_is_none(
    anvil, payer, tell_on, endpoint, method, edit
):
    found = tell_on(endpoint, payer.forward(anvil.accounts[1], ETHER), edited(method, edit))
    assert (found.net(), UNSEEN in found.conclusion) == ({}, True)


def test_nor_is_one_that_lacks_what_the_logs_show(usd, router, tell_on):
    top_only = edited("debug_traceTransaction", lambda trace: trace | {"calls": []})
    for receipt in (
        router.tokens_for_eth(usd.address, 10**9),
        router.eth_for_exact_tokens(usd.address, 10**9, 5 * ETHER),
    ):
        assert tell_on("geth", receipt, top_only, wrapped=router.weth.address).net() == {}


@pytest.mark.parametrize("endpoint", ["geth", "parity"])
def test_coin_that_a_contract_leaves_to_itself_is_nobodys(anvil, tell_on, endpoint):
    found = tell_on(endpoint, Stranger(anvil).attempt("incinerate()", value=ETHER))
    assert found.net() == {anvil.accounts[0]: -ETHER}


@pytest.mark.parametrize(
    "refusal",
    [
        f.refuse(-32000, "Unauthorized: upgrade your plan", status=403),
        f.refuse(-32600, "payment required", status=402),
        f.answer(b"<html>Bad gateway</html>", status=502),
        f.answer(None),
    ],
)
def test_a_gateway_that_refuses_whatever_holds_a_trace_still_serves_the_rest(anvil, usd, refusal):
    faults = (f.on(method, refusal) for method in ("debug_traceTransaction", "trace_transaction"))
    with proxy(anvil.url, *faults) as front:
        found = told(front.url, usd.transfer(anvil.accounts[1], 10**6))
    assert (found.report.complete, found.data["events"][0]["amount"]["amount"]) == (True, "1")


def test_an_endpoint_without_traces_is_asked_once_for_many_transactions(anvil, payer):
    hashes = [payer.forward(anvil.accounts[1], n)["transactionHash"] for n in range(1, 9)]
    calls = [("explain_transaction", {"chain_id": LOCAL, "tx_hash": each}) for each in hashes]
    with proxy(anvil.url, NO_TRACES) as front:
        results = within(lambda s: s.gate.call_all(s.task("test"), calls), rpc=front.url)
    assert {result.data["coin_source"] for result in results} == {None}
    assert [len(front.calls(m)) for m in ("debug_traceTransaction", "trace_transaction")] == [1, 1]


def test_a_backup_endpoints_trace_is_used(anvil, payer):
    receipt = payer.forward(anvil.accounts[1], 9)
    with proxy(anvil.url, NO_TRACES) as front:
        assert profiled([front.url, anvil.url], receipt).net()[anvil.accounts[1]] == 9


def test_another_endpoints_traces_or_lack_of_them_contradict_no_report(anvil, payer):
    receipt = payer.forward(anvil.accounts[1], ETHER)
    with proxy(anvil.url, NO_TRACES) as plain, proxy(anvil.url, ENDPOINTS["parity"]) as parity:
        traced, untraced = (profiled(url, receipt).report for url in (anvil.url, plain.url))
        assert verdict(anvil.url, untraced).headline == verdict(parity.url, traced).headline
        assert verdict(anvil.url, untraced).exit_code == 0
        checked = verdict(plain.url, traced)
    open_ = {x.id for x in checked.findings if x.exit_code}
    assert checked.exit_code == 3
    assert {x.name.split(":")[0] for x in traced.evidence if x.id in open_} == {
        *("action", "coin_source", "move", "net")
    }


@pytest.mark.parametrize("offline", [False, True])
def test_a_changed_amount_of_traced_coin_fails(anvil, payer, offline):
    found = profiled(anvil.url, payer.forward(anvil.accounts[1], ETHER), proves=True)
    line = found.line(f"net:{anvil.accounts[1]}:native")
    assert (line.proof, found.line("status").proof) == ("unproven", "proven")
    assert verdict(anvil.url, found.report, offline).exit_code == 0
    forged = [
        x.model_copy(update={"value": "2"}) if x is line else x for x in found.report.evidence
    ]
    report = found.report.model_copy(update={"evidence": forged})
    assert verdict(anvil.url, report, offline).exit_code == 1


def test_a_report_cannot_pass_for_an_early_one_to_hide_what_is_unseen(anvil, payer):
    with proxy(anvil.url, NO_TRACES) as front:
        report = profiled(front.url, payer.forward(anvil.accounts[1], ETHER)).report
    kept = [x for x in report.evidence if x.measure["id"] in ("transaction", "payment")]
    early = [line.model_copy(update={"extent": None}) for line in kept]
    assert not verdict(anvil.url, report.model_copy(update={"evidence": early})).is_rebuilt


class TestWithAnIndexer:
    @pytest.fixture
    def tell_by(self, anvil, payer, tell_on):
        def tell_by(rows, *faults):
            receipt = payer.forward(anvil.accounts[1], ETHER)
            with services.indexer({receipt["transactionHash"]: rows}) as indexer:
                return tell_on("untraced", receipt, *faults, indexer={"url": indexer.url})

        return tell_by

    def test_balances_confirm_it(self, anvil, payer, tell_by):
        me, paid = anvil.accounts[:2]
        found = tell_by([services.row(payer.address, paid, ETHER)])
        assert (found.net(), found.data["coin_source"]) == (
            {me: -ETHER, paid: ETHER},
            "checked_indexer",
        )

    @pytest.mark.parametrize("lie", ["omits", "repeats", "invents"])
    def test_what_balances_deny_is_not_stated(self, anvil, payer, tell_by, lie):
        me, paid, other = anvil.accounts[:3]
        true = services.row(payer.address, paid, ETHER)
        rows = {"omits": [], "repeats": [true] * 2, "invents": [true | {"to": other}]}[lie]
        found = tell_by(rows)
        assert found.net() == {me: -ETHER}
        assert "do not bear the indexer out" in found.unknown
        assert other not in found.conclusion and f"to {paid}" not in found.conclusion

    def test_without_old_state_it_is_the_indexers_word(self, anvil, payer, tell_by):
        pruned = f.older_than(0, f.fail(-32000, "missing trie node"))
        found = tell_by([services.row(payer.address, anvil.accounts[1], ETHER)], pruned)
        assert found.net()[anvil.accounts[1]] == ETHER
        assert "on an indexer's word, which the node could not confirm" in found.conclusion

    def test_its_refusal_is_named(self, tell_by):
        found = tell_by({"status": "0", "message": "NOTOK", "result": "Invalid API Key"})
        assert (found.net(), found.report.complete) == ({}, False)
        assert "The indexer gave nothing" in found.unknown

    def test_one_that_lacks_an_unwrap_is_not_believed(self, usd, router, tell_on):
        receipt = router.tokens_for_eth(usd.address, 10**9)
        with services.indexer({}) as indexer:
            chain = {"indexer": {"url": indexer.url}, "wrapped": router.weth.address}
            found = tell_on("untraced", receipt, **chain)
        assert (found.net(), "lacks a move" in found.unknown) == ({}, True)
