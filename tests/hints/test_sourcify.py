import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.rpc.faults import Fault
from blockcite.evm.rpc.transport import HttpReply
from blockcite.evm.services import sourcify as client
from blockcite.evm.values import Address
from blockcite.local.demo_addresses import DEMO_CHAIN
from tests.hints.support import abis, address, json_values, knows
from tests.support.closed_port import closed_port
from tests.support.product import LOCAL, within
from tests.support.proxy import Http
from tests.support.services import service, sourcify, verified

A, B, C, D = map(address, range(0xA1, 0xA5))
PING = [{"type": "function", "name": "ping", "inputs": []}]
PONG = [{"type": "function", "name": "pong", "inputs": []}]


def twice(server, contracts):
    async def work(session):
        chain = session.known[LOCAL]
        return [await session.task(name).hints.abis(chain, contracts) for name in "ab"]

    return within(work, sourcify=server.url)


def test_the_users_catalog_comes_first_and_unverified_is_not_unread():
    Path("own.txt").write_text("function pong()")
    with sourcify({A: verified(PING)}) as server:
        found = abis([A, B, A], sourcify=f"{server.url}/", abis="own.txt")
    assert (knows(found.catalogs, "ping"), found.unread) == ([False, True], [])
    query = {"fields": "abi,proxyResolution"}
    assert sorted(server.requests) == [(f"/server/v2/contract/{LOCAL}/{a}", query) for a in (A, B)]


def test_proxies_are_followed_even_in_a_circle_and_remembered():
    contracts = {A: verified([], B.lower(), D), B: verified(PING, C), C: verified(PONG, A)}
    with sourcify(contracts) as server:
        first, second = twice(server, [A])
    assert (knows(first.catalogs, "pong"), first.unread) == ([False, False, True], [])
    assert (second, len(server.requests)) == (first, 4)


def test_a_proxy_is_unread_if_what_lies_behind_it_is():
    unresolved = verified(PING) | {"proxyResolution": {"proxyResolutionError": {"message": "no"}}}
    with sourcify({A: verified(PING, B), B: Http({}, 500), C: unresolved}) as server:
        found = abis([A, C, D], sourcify=server.url)
    assert (knows(found.catalogs, "ping"), found.unread) == ([True, True], [A, C])
    with sourcify({A: verified([], B), B: verified([], C), C: verified([], D)}) as server:
        assert (abis([A], sourcify=server.url).unread, len(server.requests)) == ([A], 3)


@pytest.mark.parametrize(
    "reply",
    [
        Http({}, 500),
        Http(None),
        Http(b"<html>", 404),
        Http({"customCode": "route_not_found"}, 404),
        Http(b"", 302, {"location": "/server/elsewhere"}),
        Http({}, 429, {"retry-after": 60}),
        Http({"match": "match"}),
        Http(verified([5])),
        Http(verified(PING, "../../admin")),
        Http(verified(PING) | {"padding": "x" * client.MAX_BYTES}),
        Http(b"[" * 100_000),
    ],
)
def test_a_failure_is_unread_and_is_not_remembered(reply):
    with sourcify({A: verified(PING)}) as server:
        server.first.append(reply)
        first, second = twice(server, [A])
    assert first == ([], [A])
    assert (knows(second.catalogs, "ping"), second.unread, len(server.requests)) == ([True], [], 2)


def test_a_rate_limit_gets_one_more_try():
    with sourcify({A: verified(PING)}) as server:
        server.first += [Http({}, 429, {"retry-after": 0})] * 3
        assert [found.unread for found in twice(server, [A])] == [[A], []]


def test_a_server_that_is_down_and_a_chain_that_it_lacks():
    with closed_port() as url:
        assert abis([A], sourcify=url) == ([], [A])
    with sourcify({A: Http({"customCode": "unsupported_chain"}, 400)}) as server:
        assert abis([A], sourcify=server.url) == ([], [])


def test_contracts_are_asked_about_together_up_to_a_number():
    together = threading.Barrier(client.MAX_AT_ONCE)

    def answer(request):
        together.wait(timeout=10)
        return verified(PING)

    contracts = list(map(address, range(client.MAX_IN_A_ROUND + 2)))
    with service(answer) as server:
        found = abis(contracts, sourcify=server.url)
    assert (found.unread, len(server.requests)) == (contracts[-2:], client.MAX_IN_A_ROUND)


def test_the_time_limit_leaves_what_is_known(monkeypatch):
    over = threading.Event()

    async def work(session):
        hints, chain = session.hints, session.known[LOCAL]
        await hints.abis(chain, [A])
        monkeypatch.setattr(client, "MAX_SECONDS", 0.05)
        return await hints.abis(chain, [A, B])

    with service(lambda request: over.wait() and Http(None)) as server:
        server.first.append(verified(PING))
        found = within(work, sourcify=server.url)
        over.set()
    assert (knows(found.catalogs, "ping"), found.unread) == ([True], [B])


def test_it_forgets_the_oldest(monkeypatch):
    monkeypatch.setattr(client, "MAX_REMEMBERED", 1)
    with sourcify({A: verified(PING), B: verified(PONG)}) as server:
        assert [len(found.catalogs) for found in twice(server, [A, B])] == [2, 2]
    assert len(server.requests) == 3


def test_the_demo_chain_is_never_asked_about_nor_a_local_one_in_public(monkeypatch):
    with sourcify({A: verified(PING)}) as server:
        monkeypatch.setattr("blockcite.session.settings._SOURCIFY", server.url)
        assert abis([A], DEMO_CHAIN.id, sourcify=server.url) == ((), ())
        assert abis([A], LOCAL, sourcify=True) == abis([A], 1) == ((), ())
        assert server.requests == []
        assert knows(abis([A], 1, sourcify=True).catalogs, "ping") == [True]


JUNK = json_values("implementations", "address", "proxyResolutionError", "type", "event", A)


@given(st.fixed_dictionaries({"abi": st.just(PING) | JUNK, "proxyResolution": JUNK}) | JUNK)
def test_any_reply_is_a_contract_or_a_fault(body):
    try:
        contract = client._contract(HttpReply(200, "", body))
    except Fault as fault:
        assert fault.words == ""
    else:
        assert contract.catalog and all(type(a) is Address for a in contract.implementations)
