from asyncio import run

import pytest
import rlp

from blockcite.evm.source import CALL_GAS, ReadError
from blockcite.evm.values import Address, LogFilter, Reverted, keccak
from blockcite.local.chain import LocalChain
from blockcite.local.demo_addresses import ALICE, BOB, DUSD, HEAD, POOL, SWAP_TX, UNUSED
from blockcite.local.miner import calldata

TRANSFER = keccak(b"Transfer(address,address,uint256)")
SWAP = keccak(b"Swap(address,uint256,uint256,uint256,uint256,address)")
RETURN_TOP = "5f5260205ff3"  # return the word on top of the stack


def scan(chain, filters, first=0, last=HEAD):
    async def collect():
        return [chunk async for chunk in chain.scan(filters, first, last, await chain.block(None))]

    (chunk,) = run(collect())
    assert (chunk.first, chunk.last) == (first, last)
    return chunk.logs


def with_code(chain, code):
    """The head, but for `code` at `UNUSED`."""
    head = run(chain.block(None))
    with chain._state(head) as state:
        state.set_code(UNUSED.raw, bytes.fromhex(code))
        state.persist()
    head.header["stateRoot"] = "0x" + state.state_root.hex()
    return head


def execute(chain, code, data=b""):
    return run(chain.call(UNUSED, data, with_code(chain, code)))


def test_a_header_hashes_to_its_block(chain):
    quantities = {"difficulty", "number", "gasLimit", "gasUsed", "timestamp", "baseFeePerGas"}
    quantities |= {"blobGasUsed", "excessBlobGas"}
    for block in (run(chain.block(0)), run(chain.block(None))):
        fields = [
            int(value, 16) if name in quantities else bytes.fromhex(value[2:])
            for name, value in block.header.items()
        ]
        assert "0x" + keccak(rlp.encode(fields)).hex() == block.hash


def test_a_block_beyond_the_head_is_unknown(chain):
    with pytest.raises(ReadError, match=f"no block {HEAD + 1}"):
        run(chain.block(HEAD + 1))


def test_a_scan_gives_each_log_once_newest_first(chain):
    everything = scan(chain, [LogFilter((), ()), LogFilter((DUSD,), ())])
    places = [(log.block, log.position) for log in everything]
    assert places == sorted(set(places), reverse=True)
    pair = (ALICE.word, BOB.word)
    between = [LogFilter((DUSD,), ((TRANSFER,), pair, pair))]
    assert [log.block for log in scan(chain, between)] == [16, 13, 9, 8]
    assert [log.block for log in scan(chain, between, 9, 13)] == [13, 9]
    assert [log.tx_hash for log in scan(chain, [LogFilter((POOL,), ((SWAP,),))])] == [SWAP_TX]


def test_a_call_leaves_no_trace(chain):
    head = with_code(chain, "5f54600101805f55" + RETURN_TOP)  # return ++slot[0]
    before = dict(chain.db.wrapped_db.kv_store)
    assert [int.from_bytes(run(chain.call(UNUSED, b"", head))) for _ in range(2)] == [1, 1]
    assert chain.db.wrapped_db.kv_store == before


def test_a_call_pays_intrinsic_gas(chain):
    left = int.from_bytes(execute(chain, "5a" + RETURN_TOP, b"\x00\x01"))
    assert left == CALL_GAS - 21_000 - 4 - 16 - 2


@pytest.mark.parametrize("push", ["30", "33", "41", "6001"], ids=["to", "from", "miner", "0x01"])
def test_addresses_start_warm(chain, push):
    left = int.from_bytes(execute(chain, push + "31505a" + RETURN_TOP))
    assert CALL_GAS - 21_000 - left < 200


@pytest.mark.parametrize("code", ["fe", "50", "5f56", "60016301000000f3"])
def test_any_vm_error_is_a_revert(chain, code):
    assert execute(chain, code) == Reverted()


def test_a_contract_may_call_itself_until_the_gas_runs_out(chain):
    assert execute(chain, "5f5f5f5f5f305af1") == b""


def test_blockhash_reaches_ancestors(chain):
    assert "0x" + execute(chain, "600340" + RETURN_TOP).hex() == run(chain.block(3)).hash


def test_blockhash_without_ancestors_is_an_error_and_not_zero(chain, monkeypatch):
    monkeypatch.delattr(LocalChain, "ancestor_hashes")
    with pytest.raises(ReadError, match="hash of a block"):
        execute(chain, "600340" + RETURN_TOP)


def test_missing_state_is_an_error_and_not_a_revert(chain):
    head = run(chain.block(None))
    del chain.db[keccak(run(chain.code(DUSD, head)))]
    with pytest.raises(ReadError, match="lacks part of the state"):
        run(chain.call(DUSD, calldata("decimals()"), head))


def test_the_deferred_bls_precompiles_work(chain):
    g1_add, head = Address.of((0x0B).to_bytes(20)), run(chain.block(None))
    assert run(chain.call(g1_add, bytes(256), head)) == bytes(128)
    assert run(chain.call(g1_add, b"short", head)) == Reverted()
