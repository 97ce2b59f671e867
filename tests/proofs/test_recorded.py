"""Headers, receipts and a state proof recorded from mainnet."""

import json
from asyncio import run
from pathlib import Path

import pytest
from trie import HexaryTrie

from blockcite.evm import abi
from blockcite.evm.chains import known_chains
from blockcite.evm.encoding import decode_header, encode_header, encode_receipt
from blockcite.evm.protocols.erc20 import read_decimals
from blockcite.evm.reader import Pin, Reader
from blockcite.evm.rpc import wire
from blockcite.evm.values import Address
from blockcite.local.inclusion import add_body
from blockcite.local.replay import Preimages, Replay
from blockcite.local.strict_evm import Missing
from blockcite.report.schema.proofs import from_hex, to_hex

RECORDED = Path(__file__).parents[3] / "shared/recorded"
pytestmark = pytest.mark.skipif(
    not RECORDED.is_dir(), reason="needs the recorded replies in ../shared/recorded"
)


def load(name):
    return json.loads((RECORDED / name).read_text())


def test_the_weth_balance_is_proven_and_its_decimals_are_not():
    proof, header = (
        load("weth-proof/storage_proof.json"),
        wire.block(load("weth-proof/header.json")),
    )
    items = [*proof["accountProof"], *proof["storageProof"][0]["proof"]]
    preimages = Preimages()
    preimages.add([*map(from_hex, [*items, load("weth-proof/code.json")]), encode_header(header)])
    chain = next(chain for chain in known_chains() if chain.id == 1)
    source, weth = Replay(chain, preimages, [header.hash]), Address.parse(proof["address"])
    holder = Address.parse("0xDe5ae63A348C4d63343C8E20Fb6286909418c8A4")

    async def read():
        block = await source.block(23_223_655)
        reader = Reader(Pin(chain, source, block), block)
        with pytest.raises(Missing, match="slot 0x2 "):
            await read_decimals(reader, weth)
        return abi.uint(await reader.call(weth, "balanceOf(address)", holder))

    assert run(read()) == 2_921_291_143_473_600_000


def test_all_18_headers_hash_correctly():
    blocks = [*map(wire.block, load("mainnet-headers.json").values())]
    assert len(blocks) == 18
    for block in blocks:
        decoded = decode_header(encode_header(block))
        assert (decoded.number, decoded.hash) == (block.number, block.hash)


def test_the_receipts_rebuild_their_root():
    block = load("mainnet-block/block.json") | {
        "transactionsRoot": to_hex(HexaryTrie({}).root_hash)
    }
    receipts, nodes = [*map(encode_receipt, load("mainnet-block/receipts.json"))], {}
    add_body(nodes, wire.block(block), [], receipts)
    assert (len(receipts), from_hex(block["receiptsRoot"]) in nodes) == (202, True)
