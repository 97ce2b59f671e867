"""The view `movements` against anvil and the real WETH9: syncing, adding up, and verifying."""

import json
from collections import Counter

import pytest

from blockcite.agent.ask import ask
from blockcite.agent.conversation import ToolCall
from blockcite.agent.loop import Caps
from blockcite.cli.main import main
from blockcite.evm.values import Address
from blockcite.ledger import sync
from blockcite.ledger.coin_history import read_coin
from blockcite.ledger.means import Means
from blockcite.ledger.spans import Span
from blockcite.ledger.stored import stored_tokens
from blockcite.report.schema import Report
from blockcite.runtime import Role, Status
from blockcite.verify.online import verify
from blockcite.verify.proofs.offline import verify_offline
from blockcite.verify.proofs.prove import prove
from tests.sql.support import desk, forget_the_store, lose_the_rows, pinned, query, state, synced
from tests.support.histories import SUBJECTS, random_history
from tests.support.indexers import NO_TRACES
from tests.support.makers.base import ETHER, NOBODY, Token
from tests.support.makers.uniswap import Weth
from tests.support.models import Scripted, submit
from tests.support.proxy import error, per_call, proxy


class Bench:
    def __init__(self, node, weth, capsys):
        self.node, self.weth, self._capsys = node, Address.parse(weth), capsys
        self.settings = {"rpc": node.url, "chains": {"local": {"wrapped": self.weth}}}
        (state() / "blockcite.toml").write_text(f'[chains.local]\nwrapped = "{self.weth}"')

    def sync(self, *flags, first=0, rpc=None):
        """The command's JSON, and what it said on stderr."""
        words = ["sync", *flags, "--from-block", first, "--json", "--rpc", rpc or self.node.url]
        self._capsys.readouterr()
        assert main(list(map(str, words))) == 0
        printed = self._capsys.readouterr()
        return json.loads(printed.out), printed.err

    def query(self, sql, **options):
        result = query(sql, **self.settings | options)
        assert result.error is None, result.error.message
        return result

    def coin(self, holder, block):
        return int(self.node.rpc("eth_getBalance", holder, hex(block)), 16)

    def report(self, sql, with_proofs=False):
        async def work(session):
            task = session.task("ask")
            await session.pin_main_chain(task)
            model = Scripted(ToolCall("query_database", {"sql": sql}), submit("It is {f1}.", []))
            report = (await ask(model, session.gate, task, f"What is {sql}?", Caps())).report
            return await prove(report, session.gate, task) if with_proofs else report

        return desk(work, **self.settings)

    def verified(self, report, **options):
        work = lambda s: verify(report, s.gate, s.task("verify"))  # noqa: E731
        return desk(work, **self.settings | options).exit_code

    def offline(self, report):
        work = lambda s: verify_offline(report, s.gate, s.task("verify"), s.known)  # noqa: E731
        return desk(work, **self.settings).exit_code


def net(holder, token, view="movements", also="true"):
    return f"""
        SELECT sum(CASE WHEN recipient = '{holder}' THEN raw_amount ELSE 0 END)
            - sum(CASE WHEN sender = '{holder}' THEN raw_amount ELSE 0 END) AS net
        FROM {view} WHERE '{holder}' IN (sender, recipient) AND token = '{token}' AND {also}
    """


def stated(result):
    return result.facts[0].value, result.data["complete"], result.facts[0].partial


def edited(report, change):
    saved = json.loads(report.to_json())
    change(saved["evidence"][0])
    return Report.model_validate_json(json.dumps(saved))


def no_state_before(oldest):
    @per_call
    def fault(call, send):
        at = call["params"][-1] if call["method"] == "eth_getBalance" else None
        is_old = isinstance(at, str) and at.startswith("0x") and int(at, 16) < oldest
        return error(call, -32000, "missing trie node") if is_old else send(call)

    return fault


@pytest.fixture(scope="module")
def tokens(anvil):
    """In blocks 3 to 8 Ann wraps 5, sends Ben 3, unwraps 1, pays him 2 ETH, and is minted 7."""
    (ann, ben, *_), weth = anvil.accounts, Weth(anvil)
    other = Token(anvil, anvil.token("Token", "TOK", 0))
    weth.wrap(5 * ETHER)
    weth.transfer(ben, 3 * ETHER)
    weth.unwrap(ETHER)
    for _ in range(2):
        anvil.transact(**{"from": ann, "to": ben, "value": hex(ETHER)})
    other.mint(ann, 7)
    assert anvil.head == 8
    return weth.address, Address.parse(other.address)


@pytest.fixture
def bench(anvil, tokens, capsys, engine):
    return Bench(anvil, tokens[0], capsys)


@pytest.fixture
def ann(anvil):
    return Address.parse(anvil.accounts[0])


@pytest.fixture
def ben(anvil):
    return Address.parse(anvil.accounts[1])


def test_received_minus_sent_is_the_change_in_balance(bench, ann, ben):
    done, _ = bench.sync("--address", ann)
    assert (done["added"], done["added_wraps"], done["coin"]["error"]) == (2, 2, None)
    bench.sync("--address", ben)
    bench.sync("--token", bench.weth)
    assert stated(bench.query(net(ann, bench.weth))) == ("1", True, False)
    for holder in (ann, ben):
        coin = bench.query(net(holder, "native"))
        assert int(coin.data["rows"][0][0]) == bench.coin(holder, 8) - bench.coin(holder, 0)
        assert (coin.facts[0].unit, coin.data["complete"], coin.unknown) == ("ETH", True, [])
    kinds = bench.query(
        "SELECT token, kind, count(*), count(recipient) FROM movements GROUP BY ALL"
    )
    assert {tuple(row) for row in kinds.data["rows"] if row[0] in ("native", bench.weth)} == {
        *((token, kind, 1, 1) for token in ("native", bench.weth) for kind in ("wrap", "unwrap")),
        (bench.weth, "transfer", 1, 1),
        ("native", "transfer", 2, 2),  # stored for both parties, and given once
        ("native", "fee", 8, 0),
    }
    assert bench.query("SELECT count(*) FROM transfers").data["rows"] == [[2]]
    again, _ = bench.sync("--address", ann)
    assert (again["added"], again["added_wraps"], again["coin"]["added"]) == (0, 0, 0)


def test_in_a_shared_store_a_sync_leaves_other_ranges_to_their_machines(bench, ann, engine):
    synced(ann, block=5, **bench.settings)  # whose wraps and coin are still to come
    done, _ = bench.sync("--address", ann, first=6)
    did = done["added_wraps"], done["coin"]["covered"][0]["from_block"]
    assert did == {"duckdb": (2, 0), "clickhouse": (0, 6)}[engine]
    assert bench.query(net(ann, bench.weth)).data["complete"] is (engine == "duckdb")
    bench.sync("--address", ann, "--block", 5)
    assert stated(bench.query(net(ann, bench.weth))) == ("1", True, False)


@pytest.mark.parametrize("kind", SUBJECTS)
def test_a_random_history_is_the_nodes_traces_row_for_row(kind, capsys):
    with random_history(kind, seed=1) as history:
        bench, me = Bench(history.node, history.weth, capsys), history.subject
        bench.sync("--address", me, "--block", history.last, first=history.first)
        found = bench.query(
            "SELECT block_number, tx_hash, token, sender, recipient, raw_amount FROM movements "
            "WHERE raw_amount > 0 AND coalesce(sender <> recipient, true)"
        )
    rows = [[x.lower() if isinstance(x, str) else x for x in row] for row in found.data["rows"]]
    assert Counter(map(tuple, rows)) == Counter(
        (row.block, row.tx_hash, row.asset, row.sender, row.recipient, str(row.amount))
        for row in history.rows
        if row.change_for(me)
    )


def test_a_sum_over_transfers_says_when_wraps_are_left_out(bench, ann, ben, tokens):
    bench.sync("--address", ann)
    bench.sync("--address", ben)
    wrong = bench.query(net(ann, bench.weth, "transfers"))
    assert stated(wrong) == ("-3", False, True) and "wraps" in wrong.facts[0].shown
    assert len(wrong.unknown) == 1 and "Use `movements`" in wrong.unknown[0]
    hers = f"FROM transfers WHERE '{ann}' IN (sender, recipient)"
    for sql, complete in {
        f"SELECT token, sum(raw_amount) {hers} GROUP BY token": False,
        f"SELECT sum(a) FROM (SELECT raw_amount AS a {hers})": False,
        f"SELECT token {hers} GROUP BY token HAVING sum(raw_amount) > {4 * ETHER}": False,
        f"SELECT count(*), max(raw_amount), sum(log_index) {hers}": True,
        net(ann, tokens[1], "transfers"): True,
        net(ann, bench.weth, "transfers", "block_number = 4"): True,
        net(ben, bench.weth, "transfers"): True,
    }.items():
        assert bench.query(sql).data["complete"] is complete, sql


def test_a_store_of_transfers_alone_says_so_and_gains_the_rest(bench, ann, ben, tokens, engine):
    for holder in (ann, ben):
        synced(holder, **bench.settings)
    assert stated(bench.query(net(ben, bench.weth, "transfers"))) == ("3", False, True)
    assert stated(bench.query(net(ann, tokens[1]))) == ("7", True, False)
    hers = f"FROM transfers WHERE recipient = '{ann}'"
    for sql in (
        f"SELECT sum(raw_amount) FILTER (WHERE token = '{tokens[1]}') {hers}",
        f"SELECT sum(raw_amount) {hers} AND token <> '{bench.weth}'",
    ):
        assert stated(bench.query(sql)) == ("7", True, False)
    short = bench.query(f"SELECT count(*) FROM movements WHERE sender = '{ann}'")
    assert (short.data["complete"], short.data["covered"]) == (False, [])
    assert all(any(what in line for line in short.unknown) for what in ("the wraps", "the coin's"))
    whole = Span(address=ann, token=None, from_block=0, to_block=8)
    assert pinned(lambda pin: stored_tokens(state(), pin, whole), **bench.settings).spans == []

    done, _ = bench.sync("--address", ann, first=7 if engine == "duckdb" else 0)
    assert (done["added"], done["added_wraps"]) == (0, 2)
    assert done["coin"]["covered"] == [whole.model_dump(mode="json")]
    assert bench.query(f"FROM movements WHERE sender = '{ann}'").data["complete"]
    held = pinned(lambda pin: stored_tokens(state(), pin, whole.over(0, 5)), **bench.settings)
    assert [(m.block, m.kind) for m in held.movements] == [
        (3, "wrap"),
        (4, "transfer"),
        (5, "unwrap"),
    ]


def test_the_zero_address_is_a_party_to_every_wrap(bench):
    bench.sync("--address", NOBODY, "--no-coin")
    assert stated(bench.query(net(NOBODY, bench.weth))) == ("-4", True, False)


def test_where_old_state_is_gone_the_coin_covers_fewer_blocks(bench, ann):
    with proxy(bench.node.url, no_state_before(5)) as front:
        done, said = bench.sync("--address", ann, rpc=front.url)
    assert "stored only for blocks 6 to 8" in said and "archive endpoint" in said
    assert (done["added"], done["coin"]["error"]["code"]) == (2, "history_pruned")
    short = bench.query(net(ann, "native"))
    assert [(s["from_block"], s["to_block"]) for s in short.data["covered"]] == [(6, 8)]
    assert not short.data["complete"] and "the coin is not stored" in short.facts[0].shown
    assert f"It lacks the coin's movements and fees of {ann} in blocks 0 to 5." in short.unknown
    assert bench.query(net(ann, "native", also="block_number >= 6")).data["complete"]
    assert bench.query(net(ann, bench.weth)).data["complete"]
    report = bench.report(net(ann, "native"), with_proofs=True)
    bench.sync("--address", ann)
    assert bench.query(net(ann, "native")).data["complete"]
    assert (bench.verified(report), bench.offline(report)) == (0, 0)


def test_a_sync_without_the_coin_succeeds_and_the_coin_lags(bench, ann, engine):
    bench.sync("--address", ann, "--block", 5)
    assert bench.sync("--address", ann, "--no-coin")[0]["coin"] is None
    lags = [bench.query(net(ann, token)).data["lag_blocks"] for token in ("native", bench.weth)]
    assert lags == [3, 0]
    with proxy(bench.node.url, no_state_before(9)) as front:
        assert "only for blocks 0 to 5" in bench.sync("--address", ann, rpc=front.url)[1]
    if engine == "clickhouse":  # whose books have one format
        return
    (state() / "coin/31337/manifest.json").write_text('{"format": 2, "segments": []}')
    assert "are not stored" in bench.sync("--address", ann)[1]
    assert "newer blockcite" in query(net(ann, "native"), **bench.settings).error.message
    assert bench.query("SELECT count(*) FROM transfers").data["rows"] == [[2]]


@pytest.mark.parametrize("book", ["wraps", "coin"])
def test_lost_rows_are_a_gap_until_the_next_sync(bench, ann, book):
    sql = f"SELECT count(*) FROM movements WHERE '{ann}' IN (sender, recipient)"
    bench.sync("--address", ann)
    whole = stated(bench.query(sql))
    lose_the_rows(book)
    assert stated(bench.query(sql))[1:] == (False, True)
    bench.sync("--address", ann)
    assert stated(bench.query(sql)) == whole


def test_the_coin_that_a_statement_saved_is_no_sync(bench, ann, ben, monkeypatch):
    span = Span(address=ann, token=None, from_block=0, to_block=8)
    means = Means(home=state(), keeps_all=True)
    pinned(lambda pin: read_coin(pin, span, means, lambda message: None), **bench.settings)
    assert query("FROM movements", **bench.settings).error.code == "not_synced"
    monkeypatch.setattr(sync, "MAX_SPANS", 1)
    bench.sync("--address", ben)
    assert bench.query("SELECT count(*) FROM movements WHERE kind = 'fee'").data["rows"] == [[0]]


def test_a_roles_limits_on_transfers_are_not_bypassed(bench, ann, ben):
    bench.sync("--address", ann)
    his, sql = f"recipient = '{ben}'", "SELECT count(*) FROM movements"
    for limits in (
        {"row_filters": {"transfers": his}},
        {"hidden_columns": {"transfers": ["sender"]}},
        {"row_filters": {"movements": his}, "hidden_columns": {"transfers": ["sender"]}},
    ):
        refused = query(sql, role=Role(**limits), **bench.settings).error
        assert refused.code == "unknown_name" and "movements" not in refused.next
    role = Role(row_filters={"transfers": his, "movements": his})
    assert bench.query(sql, role=role).data["rows"] == [[3]]
    assert query("FROM stored_coin", **bench.settings).error.code == "unknown_name"


def test_what_would_silently_miss_the_coin_is_not_complete(bench, ann, tokens):
    bench.sync("--address", ann)
    assert "'native'" in query(net(ann, "ETH"), **bench.settings).error.next
    joined = f"SELECT * FROM movements JOIN tokens USING (token) WHERE recipient = '{ann}'"
    assert "no row for the coin" in " ".join(bench.query(joined).unknown)
    assert bench.query(f"{joined} AND movements.token = '{tokens[1]}'").data["complete"]
    none = bench.query(f"FROM movements WHERE recipient = '{ann}' AND kind = 'reward'")
    assert none.status is Status.EMPTY


@pytest.mark.parametrize("token", ["native", "wrapped"])
def test_a_report_verifies_with_and_without_the_store(bench, ann, token):
    bench.sync("--address", ann)
    report = bench.report(net(ann, bench.weth if token == "wrapped" else token), with_proofs=True)
    assert report.complete and (bench.verified(report), bench.offline(report)) == (0, 0)
    lose_the_rows("coin" if token == "native" else "wraps")
    assert bench.verified(report) == 0  # from what is left, and the chain
    forget_the_store()
    assert bench.verified(report) == 0 and not (state() / "coin").exists()
    assert bench.verified(edited(report, lambda line: line.update(value="2"))) == 1
    fewer = edited(report, lambda line: line["extent"]["movements"].update(wraps=[], coin=[]))
    assert bench.verified(fewer) in (1, 3)
    assert bench.verified(report, chains={}) == (3 if token == "wrapped" else 0)


def test_a_sum_that_left_wraps_out_verifies_with_its_caveat(bench, ann):
    synced(ann, **bench.settings)
    report = bench.report(net(ann, bench.weth, "transfers"), with_proofs=True)
    assert not report.complete and report.evidence[0].extent["omits_wraps"]
    bench.sync("--address", ann)
    assert (bench.verified(report), bench.offline(report)) == (0, 0)
    whole = edited(report, lambda line: line.update(partial=False))
    assert (bench.verified(whole), bench.offline(whole)) == (1, 1)


def test_parties_that_were_read_with_and_without_traces_both_add_up(bench, ann):
    with proxy(bench.node.url, NO_TRACES) as front:
        bench.sync("--address", ann, rpc=front.url)
    bench.sync("--address", bench.weth)
    for holder in (ann, bench.weth):
        everyone = net(holder, "native").replace(f"'{holder}' IN (sender, recipient) AND", "")
        change = bench.coin(holder, 8) - bench.coin(holder, 0)
        assert int(bench.query(everyone).data["rows"][0][0]) == change


def test_an_endpoint_with_other_traces_confirms_a_value_or_leaves_it_unchecked(capsys):
    with random_history("payer", seed=1) as history, proxy(history.node.url, NO_TRACES) as front:
        bench, me = Bench(history.node, history.weth, capsys), Address.parse(history.subject)
        paid = f"SELECT count(recipient) FROM movements WHERE sender = '{me}' AND token = 'native'"
        bench.sync("--address", me, rpc=front.url)
        assert "show only in a balance" in bench.query(paid).unknown[0]
        assert "An address with code" in bench.query(paid).unknown[1]
        untraced = bench.report(paid)
        forget_the_store()
        bench.sync("--address", me)
        traced, balance = bench.report(paid), bench.report(net(me, "native"))
        assert traced.evidence[0].value != untraced.evidence[0].value
        assert bench.verified(untraced) == 0
        forget_the_store()
        assert [bench.verified(each, rpc=front.url) for each in (traced, balance)] == [3, 0]
