"""The store against a real node: repeats, overlaps, reorgs, kill -9 and readers during a sync."""

import os
import signal
import subprocess
import sys

import pytest

from blockcite.cli.main import main
from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.source import ReadError
from blockcite.ledger import upkeep
from blockcite.ledger.parquet_store import ParquetStore
from tests.sql.support import query, rows, state, synced
from tests.support.product import LOCAL

HUGE = 2**255 + 1
TOTAL = "SELECT count(*), sum(raw_amount) FROM transfers"
PAUSING = """
import sys
from blockcite.cli.main import main
from blockcite.ledger.parquet_store import ParquetStore
from blockcite.ledger import sync

def pausing(self, segments, commit=ParquetStore._commit):
    if len(segments) == 3:  # the third file is written, and not yet listed
        print(flush=True)
        input()
    commit(self, segments)

ParquetStore._commit, sync.SEGMENT_ROWS, sync._HEADERS_AT_ONCE = pausing, 1, 1
sys.exit(main())
"""


@pytest.fixture(scope="module")
def token(anvil):
    """Ann is minted HUGE, and sends Ben all but 100, then 1 to 4, then herself 5."""
    token, (ann, ben, *_) = anvil.token("Token", "TOK", 18), anvil.accounts
    anvil.send(token, "mint(address,uint256)", ann, HUGE)
    for to, amount in [(ben, HUGE - 100), *((ben, n) for n in (1, 2, 3, 4)), (ann, 5)]:
        anvil.send(token, "transfer(address,uint256)", to, amount)
    return token


ALL = [[7, str(2 * HUGE - 100 + 15)]]  # more than a uint256 holds


@pytest.fixture
def rpc(anvil, token):
    snapshot = anvil.rpc("evm_snapshot")
    yield anvil.url
    anvil.rpc("evm_revert", snapshot)


def test_repeated_and_overlapping_syncs_never_duplicate_a_row(anvil, token, rpc, engine):
    ann, ben, *_ = anvil.accounts
    assert synced(ben, first=4, block=5, rpc=rpc) == 2
    assert synced(ann, first=5, rpc=rpc) == 4
    assert rows("SELECT count(*) FROM transfers", rpc=rpc) == [[5]]
    assert synced(ann, rpc=rpc) == 3
    assert synced(ann, rpc=rpc) == 0
    assert rows(TOTAL, rpc=rpc) == ALL
    assert (synced(token=token, rpc=rpc), synced(ben, token, rpc=rpc)) == (7, 5)
    assert rows(TOTAL, rpc=rpc) == ALL


def test_all_tokens_cover_any_query_on_transfers(anvil, token, rpc, engine):
    ann, other = anvil.accounts[0], anvil.token("Other", "OTH", 0)
    anvil.send(other, "mint(address,uint256)", anvil.accounts[2], 9)
    synced(ann, rpc=rpc)
    assert main(["sync", "--all-tokens", "--from-block", "0", "--rpc", rpc]) == 0
    result = query("SELECT count(*), count(DISTINCT token) FROM transfers", rpc=rpc).data
    assert (result["rows"], result["complete"]) == ([[8, 2]], True)
    moved = query("SELECT count(*) FROM movements", rpc=rpc)
    assert (moved.data["rows"], moved.data["complete"]) == ([[8]], False)  # there is no coin
    assert "of all tokens in blocks 0 to 10" in moved.unknown[0]


def test_a_uint256_stays_exact(anvil, token, rpc, engine):
    ann = anvil.accounts[0]
    synced(ann, rpc=rpc)
    balance = f"""
        SELECT sum(CASE WHEN recipient = '{ann}' THEN raw_amount ELSE 0 END)
            - sum(CASE WHEN sender = '{ann}' THEN raw_amount ELSE 0 END)
        FROM transfers WHERE token = '{token}'
    """
    assert query(balance, rpc=rpc).facts[0].value == "0.00000000000000009"
    assert rows(f"{TOTAL} WHERE raw_amount > {HUGE - 1}", rpc=rpc) == [[1, str(HUGE)]]
    ordered = rows("SELECT raw_amount FROM transfers ORDER BY raw_amount DESC", rpc=rpc)
    assert [int(amount) for (amount,) in ordered] == [HUGE, HUGE - 100, 5, 4, 3, 2, 1]


@pytest.mark.parametrize("new_blocks", [0, 1, 3])
def test_replaced_blocks_are_never_served_and_the_next_sync_mends_them(
    anvil, token, rpc, new_blocks, engine
):
    ann, ben, *_ = anvil.accounts
    synced(ann, rpc=rpc)
    fork = anvil.rpc("evm_snapshot")
    anvil.send(token, "transfer(address,uint256)", ben, 50)
    assert synced(ann, rpc=rpc) == 1
    anvil.rpc("evm_revert", fork)
    for _ in range(new_blocks):
        anvil.send(token, "transfer(address,uint256)", ben, 7)
    stale = query(TOTAL, rpc=rpc).data
    assert (stale["rows"], stale["lag_blocks"]) == (ALL, new_blocks)
    assert synced(ann, rpc=rpc) == new_blocks
    assert rows(f"{TOTAL} WHERE raw_amount IN (7, 50)", rpc=rpc)[0][0] == new_blocks


def test_queries_work_during_a_sync_and_a_killed_sync_resumes(anvil, rpc):
    flags = ["sync", "--address", anvil.accounts[0], "--from-block", "0", "--rpc", rpc]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PAUSING, *flags], **pipes) as paused:
        try:
            assert paused.stdout.readline() == b"\n"
            during = query(TOTAL, rpc=rpc)
            assert (during.data["rows"], during.facts[0].partial) == ([[2, "9"]], True)

            def kill_once_waited_for(message):
                if "waiting" in message:
                    os.kill(paused.pid, signal.SIGKILL)

            assert synced(anvil.accounts[0], progress=kill_once_waited_for, rpc=rpc) == 5
            assert paused.wait() == -signal.SIGKILL
        finally:
            paused.kill()
    assert rows(TOTAL, rpc=rpc) == ALL


def test_small_segments_are_joined_and_their_files_go_later(anvil, rpc, monkeypatch):
    monkeypatch.setattr(upkeep, "TIP", 1)
    for block in (3, 5, None):
        synced(anvil.accounts[0], block=block, rpc=rpc)
    store = ParquetStore(state(), LOCAL)
    assert sorted((s.from_block, s.to_block) for s in store.segments()) == [(0, 7), (8, 8)]
    files = list(store.folder.glob("*.parquet"))
    assert len(files) > 2  # a query may still be reading the old ones
    for file in files:
        os.utime(file, (0, 0))
    synced(anvil.accounts[0], rpc=rpc)
    assert (len(list(store.folder.glob("*.parquet"))), rows(TOTAL, rpc=rpc)) == (2, ALL)


def test_a_sync_outlasts_the_budget_of_one_scan(anvil, rpc, monkeypatch, engine):
    scan = RpcSource.scan

    async def two_blocks_at_most(self, filters, first, last, at):
        async for chunk in scan(self, filters, max(first, last - 1), last, at):
            yield chunk
        if last - 1 > first:
            raise ReadError("scan_budget", "spent", "")

    monkeypatch.setattr(RpcSource, "scan", two_blocks_at_most)
    assert synced(anvil.accounts[0], rpc=rpc) == 7
    assert rows(TOTAL, rpc=rpc) == ALL


def test_a_state_folder_may_have_any_name(anvil, rpc, monkeypatch, tmp_path):
    monkeypatch.setenv("BLOCKCITE_HOME", str(tmp_path / "o'brien [1]" / "token=状态"))
    synced(anvil.accounts[0], rpc=rpc)
    assert rows(TOTAL, rpc=rpc) == ALL


def test_wrong_flags_are_named(anvil, rpc, capsys):
    for flags, said in [
        (["--from-block", 0], "--address, --token or both"),
        (["--all-tokens", "--address", anvil.accounts[0], "--from-block", 0], "or else"),
        (["--token", "TOK", "--from-block", 0], "--token must be an address"),
        (["--address", anvil.accounts[0], "--from-block", 999], "after the last block"),
    ]:
        assert main(["sync", *map(str, flags), "--rpc", rpc]) == 2
        assert said in capsys.readouterr().err
