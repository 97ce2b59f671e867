"""A replay remembers the accounts that it has read. No read may see another's block or writes."""

import asyncio

from eth.db.account import AccountDB
from eth.db.atomic import AtomicDB
from eth.db.backends.memory import MemoryDB

from blockcite.evm.values import ZERO_ADDRESS, Address, Block
from blockcite.local.demo_addresses import DEMO_CHAIN
from blockcite.local.replay import Preimages, Replay

FACTORY = Address.of(b"\xfa" * 20)
# CREATE(0, 0, 0), which raises the factory's nonce, and return the new address.
CREATES = bytes.fromhex("5f5f5ff0" + "5f52" + "60205ff3")


def block_with(store, number, balance):
    accounts = AccountDB(AtomicDB(MemoryDB(store)))
    accounts.set_code(FACTORY.raw, CREATES)
    accounts.set_balance(FACTORY.raw, balance)
    accounts.persist()
    nothing = "0x" + "00" * 32
    header = {
        "stateRoot": "0x" + accounts.state_root.hex(),
        "number": hex(number),
        "timestamp": "0x1",
        "difficulty": "0x0",
        "gasLimit": hex(30_000_000),
        "miner": ZERO_ADDRESS,
        "mixHash": nothing,
        "parentHash": nothing,
    }
    return Block(number, f"0x{number:064x}", 1, header)


def test_each_block_has_its_own_accounts():
    store = {}
    first, second = block_with(store, 1, balance=5), block_with(store, 2, balance=7)
    replay = Replay(DEMO_CHAIN, Preimages(store.items()))
    balances = [asyncio.run(replay.balance(FACTORY, at)) for at in (first, second, first)]
    assert balances == [5, 7, 5]


def test_what_a_call_writes_ends_with_it():
    store = {}
    block = block_with(store, 1, balance=0)
    replay = Replay(DEMO_CHAIN, Preimages(store.items()))
    made, again = (asyncio.run(replay.call(FACTORY, b"", block)) for _ in range(2))
    assert made == again
    assert int.from_bytes(made) > 0
    assert asyncio.run(replay.nonce(FACTORY, block)) == 0
