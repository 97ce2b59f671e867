"""The store as a statement uses it: saving the coin's movements, and reading them back."""

import asyncio
import sys

import pytest

from blockcite.evm.values import Address
from blockcite.ledger import upkeep
from blockcite.ledger.movement import Kind, Movement, Seen
from blockcite.ledger.spans import Span
from blockcite.ledger.store import Book
from blockcite.ledger.stored import Held, keep_coin, stored_coin, stored_tokens
from blockcite.ledger.stores import open_store
from tests.sql.support import pinned, state
from tests.support.product import LOCAL

ME, YOU = Address.of(b"\xab" * 20), Address.of(b"\xcd" * 20)
HASH = "0x" + "e" * 64
MOVED = [
    Movement(2, 0, HASH, None, ME, None, 21_000, Kind.FEE),
    Movement(2, 1, HASH, None, ME, YOU, 2**256 - 1),
    Movement(5, 0, None, None, None, ME, 7, Kind.TRANSFER, Seen.IN_BALANCE),
    Movement(9, 0, None, None, None, ME, 0, Kind.WITHDRAWAL),
]
TIMES = {2: 20, 5: 50, 9: 90}


def span(first, last):
    return Span(address=ME, token=None, from_block=first, to_block=last)


@pytest.fixture
def rpc(anvil):
    snapshot = anvil.rpc("evm_snapshot")
    anvil.rpc("anvil_mine", hex(10 - anvil.head))
    yield anvil.url
    anvil.rpc("evm_revert", snapshot)


def keep(rpc, *spans):
    """All at once."""

    async def work(pin):
        await asyncio.gather(
            *(
                keep_coin(open_store(state(), LOCAL, Book.COIN), pin, Held([s], MOVED, TIMES))
                for s in spans
            )
        )

    pinned(work, rpc=rpc)


def held(rpc, first=0, last=99, block=None):
    return pinned(lambda pin: stored_coin(state(), pin, span(first, last)), block, rpc=rpc)


def test_overlapping_saves_are_read_back_once_and_joined(rpc, monkeypatch, engine):
    monkeypatch.setattr(upkeep, "TIP", 2)
    keep(rpc, span(0, 3), span(2, 6), span(5, 10), span(0, 10))
    assert held(rpc) == Held([span(0, 10)], MOVED, TIMES)
    segments = open_store(state(), LOCAL, Book.COIN).segments()
    if engine == "duckdb":
        assert sorted((s.from_block, s.to_block) for s in segments) == [(0, 8), (9, 10)]
    assert held(rpc, first=3, block=7) == Held([span(3, 7)], MOVED[2:3], {5: 50})
    assert not open_store(state(), LOCAL).exists()


def test_replaced_blocks_are_not_read_and_are_saved_again(anvil, rpc, engine):
    keep(rpc, span(0, 10))
    fork = anvil.rpc("evm_snapshot")
    anvil.rpc("anvil_mine", "0x1")
    keep(rpc, span(0, 11))
    anvil.rpc("evm_revert", fork)
    anvil.token("Token", "TOK", 18)
    assert held(rpc).spans == [span(0, 10)]
    keep(rpc, span(0, 11))
    assert held(rpc) == Held([span(0, 11)], MOVED, TIMES)


def test_a_damaged_or_newer_store_holds_nothing(rpc):
    keep(rpc, span(0, 10))
    folder = open_store(state(), LOCAL, Book.COIN).folder
    (file,) = folder.glob("*.parquet")
    for damage in (b"PAR1" + bytes(99) + b"PAR1", b"PAR1"):
        file.write_bytes(damage)
        assert held(rpc) == Held()
    keep(rpc, span(0, 10))
    assert held(rpc).movements == MOVED
    (folder / "manifest.json").write_text('{"format": 2, "segments": []}')
    assert held(rpc) == Held()
    with pytest.raises(OSError, match="newer blockcite"):
        keep(rpc, span(0, 10))


@pytest.mark.parametrize("read", [stored_coin, stored_tokens])
def test_an_empty_store_costs_nothing(rpc, read, monkeypatch):
    async def work(pin):
        pin.source = None
        return await read(state(), pin, span(0, 10))

    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert pinned(work, rpc=rpc) == Held()
