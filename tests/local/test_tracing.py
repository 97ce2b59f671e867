from asyncio import run

import pytest

from blockcite.evm.inside import Frame, moves_in
from blockcite.evm.rpc.traces import frames_of
from blockcite.evm.source import ReadError
from blockcite.evm.transactions import Move
from blockcite.evm.values import Address
from blockcite.local import demo_addresses as demo
from blockcite.local.chain import LocalChain
from blockcite.local.miner import Miner

HEIR = Address.parse("0x" + "11" * 20)
TO_HEIR = "73" + "11" * 20
NO_DATA = "5f5f5f5f"
# Each runs as a creation that is given 9 wei.
PROGRAMS = {
    "call": f"{NO_DATA} 6005 {TO_HEIR} 5a f1",
    "call beyond its means": f"{NO_DATA} 600a {TO_HEIR} 5a f1",
    "borrowed code": f"{NO_DATA} 6005 {TO_HEIR} 5a f2 {NO_DATA} {TO_HEIR} 5a f4",
    "static call": f"{NO_DATA} {TO_HEIR} 5a fa",
    "call, then revert": f"{NO_DATA} 6005 {TO_HEIR} 5a f1 60ab 5f 53 6001 5f fd",
    "self-destruct": f"{TO_HEIR} ff",
    "create what destroys itself": "6130ff 5f 52 6002 601e 6003 f0",
    "create what reverts": "625f5ffd 5f 52 5f 6003 601d 6003 f5",
    "invalid opcode": "fe",
    "out of gas": "63ffffffff 51",
}
FAILING = ("call, then revert", "invalid opcode", "out of gas")


def trace(chain, tx_hash):
    return run(chain.trace(run(chain.transaction(tx_hash))))


def mined(code, fails=False):
    """A chain whose one transaction runs the code, and that transaction's hash."""
    miner = Miner(demo.CHAIN_ID)
    sender = miner.account("sender")
    miner.genesis(1, {sender: 10**18})
    with miner.block(2):
        sent = miner._apply(sender, b"", bytes.fromhex(code), 9, fails)
    return LocalChain(miner.records, demo.CHAIN_ID), sent.tx_hash


def test_the_router_passes_on_what_it_unwraps(chain):
    proceeds = 1_473_464_340_783_581_538
    assert moves_in(trace(chain, demo.SALE_TX)) == (
        Move(demo.WETH, demo.ROUTER, proceeds),
        Move(demo.ROUTER, demo.THIEF, proceeds),
    )


def test_a_transaction_runs_after_those_before_it_in_its_block(chain):
    """The splitter is deployed in the block in which it is paid."""
    assert trace(chain, demo.SPLIT_TX) == [
        Frame(0, demo.THIEF, demo.SPLITTER, 145 * 10**16, None),
        Frame(1, demo.SPLITTER, demo.KEEPER, 58 * 10**16, None),
        Frame(1, demo.SPLITTER, demo.MULE, 87 * 10**16, None),
    ]


def test_a_failure_has_its_reason(chain):
    (frame,) = trace(chain, demo.FAILED_TX)
    assert frame.halt.cause == "revert"
    assert b"balance too low" in frame.halt.data


def test_every_transaction_has_a_trace_and_none_is_persisted(chain):
    before = dict(chain.records)
    for number in range(demo.HEAD + 1):
        for tx_hash in chain._chain.get_block_transaction_hashes(chain._header(number)):
            tx = run(chain.transaction("0x" + tx_hash.hex()))
            top = run(chain.trace(tx))[0]
            assert top[:4] == (0, tx.sender, tx.to or tx.created, tx.value)
            assert tx.succeeded is (top.halt is None)
    assert chain.records == before


def test_a_run_that_differs_from_the_receipt_is_no_trace():
    chain, tx_hash = mined("46 6001 14 6008 57 00 5b fe")  # fails where the chain's id is 1
    with pytest.raises(ReadError, match="as it was mined"):
        chain.chain_id = 1
        trace(chain, tx_hash)


@pytest.mark.parametrize("name", PROGRAMS)
def test_its_frames_are_those_of_a_node(anvil, name):
    chain, tx_hash = mined(PROGRAMS[name], fails=name in FAILING)
    tx = run(chain.transaction(tx_hash))
    call = {"from": tx.sender, "data": "0x" + tx.input.hex(), "value": "0x9", "gas": "0x2dc6c0"}
    anvil.rpc("anvil_setBalance", tx.sender, hex(10**18))
    reply = anvil.rpc("debug_traceCall", call, "latest", {"tracer": "callTracer"})
    assert run(chain.trace(tx)) == frames_of(reply, tx)
