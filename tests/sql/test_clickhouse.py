"""What only the store in ClickHouse has: writers with no lock, a connection string, and HTTP."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from blockcite.cli.main import main
from blockcite.engines.sql.clickhouse import connection
from blockcite.engines.sql.clickhouse.dsn import STORE_DSN, Folder, Server, parse
from blockcite.ledger import clickhouse_store, upkeep
from blockcite.ledger.clickhouse_store import ClickHouseStore
from blockcite.ledger.spans import Span
from blockcite.ledger.stores import open_store
from blockcite.ledger.sync import fill, sync
from blockcite.local.demo_addresses import ALICE, CHAIN_ID, DUSD
from blockcite.runtime import ToolError
from tests.sql.support import in_clickhouse, lose_the_rows, pinned, query, rows, state, synced
from tests.sql.test_reports import answered, edited, verdict
from tests.support.clickhouse_front import clickhouse_front
from tests.support.closed_port import closed_port
from tests.support.product import LOCAL

TOTAL = "SELECT count(*), sum(raw_amount) FROM transfers"
ALL = [[6, "63"]]
PASSWORD = "hunter2/@#?"
STOPPING = """
import sys
from blockcite.cli.main import main
from blockcite.ledger import sync
from blockcite.ledger.clickhouse_store import ClickHouseStore

def stopping(self, stages, add=ClickHouseStore._list):
    if len(self.segments()) == 2:  # the third's rows are written, and not yet listed
        print(flush=True)
        input()
    add(self, stages)

ClickHouseStore._list, sync.SEGMENT_ROWS, sync._HEADERS_AT_ONCE = stopping, 1, 1
sys.exit(main())
"""


@pytest.fixture(scope="module")
def token(anvil):
    """Blocks 2 to 7 mint Ann 1, 2, 4 and so on, so a sum shows which of them it counts."""
    token = anvil.token("Token", "TOK", 18)
    for power in range(6):
        anvil.send(token, "mint(address,uint256)", anvil.accounts[0], 2**power)
    return token


@pytest.fixture
def rpc(anvil, token, clickhouse):
    snapshot = anvil.rpc("evm_snapshot")
    yield anvil.url
    anvil.rpc("evm_revert", snapshot)


def stored_rows():
    return in_clickhouse("SELECT count() FROM {db}.blockcite_movements")[0][0]


def listed():
    return sorted((s.from_block, s.to_block) for s in open_store(state(), LOCAL).segments())


def unchecked(token, first, last, rpc):
    """As a writer stores a range when it started before the others had stored theirs."""

    async def work(pin):
        store = open_store(state(), LOCAL)
        async with store.writing(print):
            span = Span(address=None, token=token, from_block=first, to_block=last)
            await fill(store, pin, span, print)

    pinned(work, rpc=rpc)


def sweep(token, rpc, monkeypatch):
    """A sync long afterwards, and the wait for what it deletes."""
    monkeypatch.setattr(clickhouse_store, "GRACE_SECONDS", 0)
    synced(token=token, rpc=rpc)
    lose_the_rows("nothing")


def test_syncs_at_once_store_rows_twice_and_give_them_once(token, rpc, monkeypatch):
    start = asyncio.Barrier(4)
    keep = upkeep.prune

    async def together(store, pin):
        found = await keep(store, pin)
        await start.wait()
        return found

    async def work(pin):
        ranges = [(0, 4), (3, 6), (3, 6), (5, 7)]
        spans = (Span(address=None, token=token, from_block=a, to_block=b) for a, b in ranges)
        return await asyncio.gather(
            *(sync(open_store(state(), LOCAL), pin, s, print) for s in spans)
        )

    with monkeypatch.context() as patch:
        patch.setattr("blockcite.ledger.sync.prune", together)
        assert pinned(work, rpc=rpc) == [3, 4, 4, 3]
    result = query(f"{TOTAL} WHERE token = '{token}'", rpc=rpc).data
    assert (stored_rows(), result["rows"], result["complete"]) == (14, ALL, True)
    assert (synced(token=token, rpc=rpc), listed()) == (0, [(0, 4), (3, 6), (5, 7)])

    monkeypatch.setattr(upkeep, "TIP", 0)
    monkeypatch.setattr(ClickHouseStore, "fewest_joined", 3)
    assert (synced(token=token, rpc=rpc), listed()) == (0, [(0, 7)])
    assert (stored_rows(), rows(TOTAL, rpc=rpc)) == (20, ALL)  # a query may be reading the old
    sweep(token, rpc, monkeypatch)
    assert (stored_rows(), rows(TOTAL, rpc=rpc)) == (6, ALL)


def test_a_segment_from_another_fork_is_not_vouched_for_by_a_later_one(
    anvil, token, rpc, monkeypatch
):
    monkeypatch.setattr(clickhouse_store, "TIP", 1)
    synced(token=token, rpc=rpc)
    fork = anvil.rpc("evm_snapshot")
    anvil.send(token, "mint(address,uint256)", anvil.accounts[0], 1000)
    unchecked(token, 8, 8, rpc)
    anvil.rpc("evm_revert", fork)
    for amount in (64, 128):
        anvil.send(token, "mint(address,uint256)", anvil.accounts[0], amount)
    unchecked(token, 9, 9, rpc)
    short = query(f"{TOTAL} WHERE token = '{token}'", rpc=rpc).data
    assert (short["rows"], short["complete"]) == ([[7, "191"]], False)
    assert (synced(token=token, rpc=rpc), rows(TOTAL, rpc=rpc)) == (1, [[8, "255"]])
    settled = [s.to_block for s in open_store(state(), LOCAL).segments() if not s.fork]
    assert (settled, listed()) == ([7], [(0, 7), (8, 8), (9, 9)])


def test_a_writer_whose_node_lags_drops_nothing_that_is_ahead_of_it(anvil, token, rpc):
    behind = anvil.rpc("evm_snapshot")
    anvil.rpc("anvil_mine", "0x2")
    synced(token=token, rpc=rpc)
    anvil.rpc("evm_revert", behind)
    assert (synced(token=token, rpc=rpc), listed()) == (6, [(0, 7), (0, 9)])
    assert rows(TOTAL, rpc=rpc) == ALL


def test_queries_work_during_another_process_sync_which_can_be_killed(token, rpc, monkeypatch):
    flags = ["sync", "--token", token, "--from-block", "0", "--rpc", rpc]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    assert query(TOTAL, rpc=rpc).error.code == "not_synced"  # and this process has the folder
    with subprocess.Popen([sys.executable, "-c", STOPPING, *flags], **pipes) as stopped:
        try:
            assert stopped.stdout.readline() == b"\n"
            during = query(TOTAL, rpc=rpc)
        finally:
            stopped.kill()
    assert (during.data["rows"], during.facts[0].partial) == ([[2, "48"]], True)
    assert (synced(token=token, rpc=rpc), rows(TOTAL, rpc=rpc), stored_rows()) == (4, ALL, 7)
    sweep(token, rpc, monkeypatch)
    assert (stored_rows(), rows(TOTAL, rpc=rpc)) == (6, ALL)


def test_rows_that_were_deleted_are_missed_and_fetched_again(token, rpc):
    synced(token=token, rpc=rpc)
    deletion = "DELETE WHERE amount = 4 SETTINGS mutations_sync = 1"
    in_clickhouse(f"ALTER TABLE {{db}}.blockcite_movements {deletion}")
    assert "missing or damaged" in query(TOTAL, rpc=rpc).error.message
    assert (synced(token=token, rpc=rpc), rows(TOTAL, rpc=rpc)) == (6, ALL)


def test_a_report_verifies_on_the_other_store(clickhouse, monkeypatch):
    synced(ALICE)
    made_there = answered()
    monkeypatch.delenv(STORE_DSN)
    synced(ALICE)
    made_here = answered()
    assert made_here.conclusion == made_there.conclusion
    assert verdict(made_there).exit_code == 0
    monkeypatch.setenv(STORE_DSN, clickhouse)
    assert verdict(made_here).exit_code == 0
    assert verdict(edited(made_here, "425.5", "525.5")).exit_code == 1


@pytest.fixture
def front(clickhouse, monkeypatch):
    in_clickhouse("SELECT 1")  # the front shares the engine that this opens
    place = parse(clickhouse)
    with clickhouse_front(place.path, "ann", PASSWORD) as server:
        address = f"127.0.0.1:{server.server_port}/{place.database}"
        monkeypatch.setenv(STORE_DSN, f"clickhouse://ann:{quote(PASSWORD, safe='')}@{address}")
        yield server


def test_over_http_a_write_that_is_sent_twice_counts_once(front, capsys):
    sent = []

    def at_first(sql):
        sent.extend([sql] if sql.startswith("INSERT") else [])
        return sent.count(sql) == 1

    front.hangs_up = at_first
    assert main(["sync", "--address", ALICE, "--from-block", "0", "--chain", "demo"]) == 0
    assert len(sent) == 2 * len(set(sent)) > 0
    capsys.readouterr()
    sql = f"{TOTAL} WHERE sender = '{ALICE}' AND token = '{DUSD}'"
    assert main(["sql", sql, "--chain", "demo"]) == 0
    assert json.loads(capsys.readouterr().out)["data"]["rows"] == [[3, "825500000"]]
    assert query("SELECT 1 // (log_index - log_index) FROM transfers").error.code == "bad_query"
    assert not (state() / "transfers").exists()


def test_each_failure_to_connect_says_what_to_do_and_hides_the_password(front, monkeypatch, capsys):
    here = f"127.0.0.1:{front.server_port}"
    Path("file").touch()
    with closed_port() as closed:
        for dsn, said in {
            f"http://ann:hunter2@{here}": "the user and the password",
            f"https://ann:hunter2@{here}": "no ClickHouse server answers",
            closed.replace("//", "//ann:hunter2@"): "no ClickHouse server answers",
            f"clickhouse://ann:1/hunter2@{here}": "no valid host",
            f"postgres://ann:hunter2@{here}": "does not start with",
            f"http://{here}?hunter2=1": "has an option other than",
            "chdb://file/hunter2": "cannot be used",
        }.items():
            monkeypatch.setenv(STORE_DSN, dsn)
            assert main(["sync", "--token", DUSD, "--from-block", "0", "--chain", "demo"]) == 3
            assert main(["sql", TOTAL, "--chain", "demo"]) == 1
            printed = capsys.readouterr()
            assert said in printed.err and said in printed.out, dsn
            assert "hunter2" not in printed.err + printed.out
    assert not any(b"hunter2" in file.read_bytes() for file in state().glob("audit.db*"))


@pytest.mark.parametrize(
    ("dsn", "extra"), [("http://127.0.0.1:1", "clickhouse"), ("chdb://a", "clickhouse-embedded")]
)
def test_a_missing_extra_is_named(dsn, extra, monkeypatch):
    monkeypatch.setattr(connection, "find_spec", lambda module: None)
    with pytest.raises(ToolError) as caught:
        ClickHouseStore(dsn, CHAIN_ID).segments()
    assert f"extra `{extra}`" in caught.value.next


def test_connection_strings_are_read_as_people_write_them():
    for dsn, (port, is_secure, *rest) in {
        "clickhouse://db": (8123, False, "default", "", "default"),
        " CLICKHOUSE://ann:p@ss%2F@db:8443/team/ ": (8443, True, "ann", "p@ss/", "team"),
        "clickhouse://ann:a]b[c@db": (8123, False, "ann", "a]b[c", "default"),
        "clickhouses://:secret@db/": (8443, True, "default", "secret", "default"),
        "clickhouse://db:81?secure=True&database=a": (81, True, "default", "", "a"),
        "https://db:443?user=ann&password=a@b": (443, True, "ann", "a@b", "default"),
        "http://db:8443": (8443, False, "default", "", "default"),
    }.items():
        assert parse(dsn) == Server("db", port, is_secure, *rest, None), dsn
    assert parse("chdb://./a b") == parse(f"chdb://{Path.cwd()}/a b/") == Folder(Path.cwd() / "a b")
    assert parse("clickhouse://ann:[@[::1]:81").host == "::1"
    folders = ("chdb://", "chdb://~no-such-user/store")
    for dsn in ("db:8123", *folders, "http://", "http://db:x", "https://db?secure=0"):
        with pytest.raises(ToolError, match=STORE_DSN):
            parse(dsn)
