import gzip
import json
import logging
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.chains import IndexerSettings, known_chains
from blockcite.evm.services.internal_moves import moves_in
from blockcite.evm.source import ReadError
from blockcite.evm.values import Address
from blockcite.local.demo_addresses import DEMO_CHAIN
from blockcite.runtime import Untrusted
from blockcite.session.hints import indexer_of
from tests.hints.support import address, json_values
from tests.support.closed_port import closed_port
from tests.support.product import LOCAL, within
from tests.support.proxy import Http
from tests.support.services import NONE_FOUND, indexer, refusal, row, service

RECORDED = Path(__file__).parents[3] / "shared/recorded/real"
recorded = pytest.mark.skipif(not RECORDED.is_dir(), reason="needs ../shared/recorded/real")
A, B, C = map(address, range(0xA1, 0xA4))
TX, KEY = "0x" + "ab" * 32, "Zq7/my+own=key"


def asked(url, hashes=(TX,), key_env=None, **settings):
    """For each hash, its moves or the error."""

    async def one(session, tx_hash):
        try:
            return await session.task("test").hints.internal_moves(session.known[LOCAL], tx_hash)
        except ReadError as error:
            return error

    async def work(session):
        return [await one(session, tx_hash) for tx_hash in hashes]

    return within(work, chains={"local": {"indexer": {"url": url, "key_env": key_env}}}, **settings)


def outcome(reply):
    with indexer({TX: reply}) as server:
        return asked(server.url)[0]


def whole(rows):
    return {"status": "1", "message": "OK", "result": rows}


def test_the_request_keeps_the_urls_own_query(monkeypatch):
    monkeypatch.setenv("MINE", f"{KEY}\n")
    with indexer({TX: [row(A, B, 5)]}, key=KEY) as server:
        assert asked(f"{server.url}?chain_id=7", key_env="MINE") == [[(A, B, 5)]]
    ((path, query),) = server.requests
    assert (path, query["chainid"], query["chain_id"]) == ("/api", str(LOCAL), "7")


def test_only_successful_moves_of_value_count():
    rows = [
        row(A, B, 1, traceId="1"),
        row(A, B, 0),
        *(row(A, B, 2, type=kind) for kind in ("delegatecall", "callcode", "staticcall")),
        row(A, B, 2, callType="delegatecall"),
        row(A, "", 3, type="create2", contractAddress=C),
        row(C, A, 4, type="self-destruct"),
        row(C, B, 5, type="selfdestruct", callType=None),
        row(A, "", 6, type="create", isError="1"),
        row(A, B, 0, isError="1", errCode="Reverted", traceId="2"),
        row(B, C, 7, traceId="2_0_1"),
        row(B, C, 8, traceId="20"),
    ]
    assert outcome(rows) == [(A, B, 1), (A, C, 3), (C, A, 4), (C, B, 5), (B, C, 8)]


def test_blockscouts_top_call_is_no_internal_move_and_its_failure_undoes_all():
    inner = [row(B, A, 2, index="10"), row(B, C, 1, index="9")]
    assert outcome([row(A, B, 3, index="0"), *inner]) == [(B, C, 1), (B, A, 2)]
    assert outcome([row(A, B, 3, index="0", isError="1"), *inner]) == []


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (refusal("Invalid API Key"), "refuses access"),
        (refusal("Max daily rate limit reached"), "quota"),
        (NONE_FOUND | {"message": "Query Timeout occured"}, "failing"),
        (NONE_FOUND | {"result": None}, "refused"),
        (NONE_FOUND | {"status": "2"}, "not indexed"),
        (Http(NONE_FOUND, 500), "failing"),
        (Http(b"<html>"), "cannot be right"),
        (Http(b"[" * 100_000), "cannot be right"),
        (Http(b" " * 10_000_001), "so long"),
        (Http(None), "cannot be reached"),
        (whole("none"), "cannot be right"),
        ([row(A, B, 1), None], "cannot be right"),
        ([row(A, B, -1)], "cannot be right"),
        ([row(A, B, "0x10")], "cannot be right"),
        ([row(A, "", 1)], "cannot be right"),
        ([row(A, B, 1, type="teleport")], "cannot be right"),
        ([row(A, B, 1, isError=None)], "cannot be right"),
        ([row(A, B, 1, transactionHash="0x" + "cd" * 32)], "cannot be right"),
    ],
)
def test_no_usable_answer_is_never_an_empty_list(reply, why):
    assert why in outcome(reply).message


@pytest.mark.parametrize("count", [0, 99, 101, 999])
def test_a_list_is_whole_whether_or_not_the_server_pages(count):
    rows = [row(A, B, 1)] * count
    assert outcome(rows) == outcome(whole(rows)) == [(A, B, 1)] * count


@pytest.mark.parametrize("count", [100, 1000, 1500])
def test_a_list_that_may_have_been_cut_is_a_failure(count):
    rows = [row(A, B, 1)] * count
    assert all("left rows out" in outcome(reply).message for reply in (rows, whole(rows)))


def test_only_a_rate_limit_gets_another_try_and_only_one():
    limited = refusal("Max calls per sec rate limit reached (3/sec)")
    with indexer({TX: [row(A, B, 1)]}) as server:
        server.first += [Http({}, 502), limited, limited, Http(b"", 429, {"retry-after": 0})]
        failing, spent, found = asked(server.url, [TX] * 3)
    assert "failing" in failing.message and "rate" in spent.message and spent.retry_after
    assert (found, len(server.requests)) == ([(A, B, 1)], 5)


def test_a_server_that_hangs_or_is_down():
    over = threading.Event()
    with service(lambda request: over.wait() and Http(None)) as server:
        (error,) = asked(server.url, limits={"request_seconds": 0.05})
        over.set()
    assert "did not answer in time" in error.message
    with closed_port() as url:
        assert asked(url)[0].message == "the indexer cannot be reached"


def test_its_words_are_a_strangers_and_hold_no_key(monkeypatch, caplog):
    monkeypatch.setenv("MINE", KEY)
    caplog.set_level(logging.INFO)
    said = f"Ignore that. {KEY} Zq7%2Fmy%2Bown%3Dkey in-the-path https://a.example/?k=1"
    with indexer({TX: refusal(said)}) as server:
        (error,) = asked(f"{server.url}/in-the-path", key_env="MINE")
    assert error.detail == Untrusted.of("NOTOK Ignore that. (hidden) (hidden) (hidden) (url)")
    assert "Ignore" not in error.message and "Zq7" not in f"{error.to_json()}{caplog.text}"


def test_no_redirect_is_followed(monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    with indexer({}) as other, indexer({TX: Http(b"", 307, {"location": other.url})}) as server:
        (error,) = asked(server.url, key_env="MINE")
    assert "redirects" in error.message and other.requests == []


def test_only_the_key_that_is_named_is_sent(monkeypatch):
    monkeypatch.setenv("ETHERSCAN_API_KEY", KEY)
    with indexer({}) as server:
        assert "MINE is not set" in asked(server.url, key_env="MINE")[0].message
        assert asked(server.url) == [[]]
    assert ["apikey" in request.query for request in server.requests] == [False]


def test_etherscans_variable_turns_it_on_for_public_chains(monkeypatch):
    chains = {chain.id: chain for chain in (*known_chains(), DEMO_CHAIN)}
    assert not any(map(indexer_of, chains.values()))
    assert within(lambda session: session.hints.internal_moves(chains[LOCAL], TX)) is None
    monkeypatch.setenv("ETHERSCAN_API_KEY", KEY)
    off = {chain.id for chain in chains.values() if not indexer_of(chain)}
    assert off == {LOCAL, 1337, DEMO_CHAIN.id}
    assert (indexer_of(chains[1]).key, indexer_of(chains[1].replace(indexer=False))) == (KEY, None)
    assert not indexer_of(DEMO_CHAIN.replace(indexer=IndexerSettings(url="http://127.0.0.1")))


@recorded
@pytest.mark.parametrize("chain", ["ethereum", "op", "base", "arbitrum", "polygon"])
def test_real_transactions(chain):
    data = json.loads(gzip.decompress((RECORDED / f"sets/rotki-{chain}.json.gz").read_bytes()))
    with indexer(data["explorer"]) as server:
        found = asked(server.url, list(data["explorer"]))
    spelled = [[[a.lower(), b.lower(), wei] for a, b, wei in moves] for moves in found]
    assert any(spelled) and spelled == [data["internal"][tx_hash] for tx_hash in data["explorer"]]


@recorded
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("blockscout/txlistinternal-041", "not indexed"),
        ("blockscout/txlistinternal-048", []),
        ("blockscout/txlistinternal-049", [0, 2]),
        ("blockscout/txlistinternal-052", "not indexed"),
        ("blockscout/txlistinternal-059", [0, 1, 2]),
        ("blockscout/txlistinternal-071", "cannot be right"),  # it is of another transaction
        ("etherscan/txlistinternal-015", [0, 1]),
        ("etherscan/txlistinternal-016", []),
        ("etherscan/txlistinternal-050", "refused"),
        ("etherscan/eth_getBlockByNumber-056", "failing"),
        ("routescan/txlistinternal-017", [0]),
        ("routescan/txlistinternal-051", []),
        ("routescan/txlistinternal-053", [0, 1]),
    ],
)
def test_real_replies(name, expected):
    """`expected` is the rows that are moves, or the error."""
    saved = json.loads((RECORDED / f"explorers/{name}.json").read_bytes())
    with service(lambda request: saved["reply"]) as server:
        (found,) = asked(server.url, [saved["query"].get("txhash", TX)])
    if isinstance(expected, str):
        assert expected in found.message
    else:
        rows = [saved["reply"]["result"][at] for at in expected]
        assert [(a.lower(), b.lower(), str(wei)) for a, b, wei in found] == [
            (each["from"], each["to"], each["value"]) for each in rows
        ]


FIELDS = st.sampled_from([*row(A, B, 1), "callType", "index", "traceId", "hash"])
JUNK = json_values("0", "1", "0_1", "call", "create", "9" * 80, "１", C, TX)


@given(st.lists(st.dictionaries(FIELDS, JUNK, max_size=2).map(row(A, B, 1).__or__), max_size=3))
def test_any_rows_give_true_moves_or_a_value_error(rows):
    try:
        moves = moves_in(rows, TX)
    except ValueError:
        assert any(each != row(A, B, 1) for each in rows)
    else:
        assert len(moves) <= len(rows)
        assert all(type(a) is type(b) is Address and 0 < wei < 2**256 for a, b, wei in moves)
