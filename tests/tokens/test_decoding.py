import json
from fractions import Fraction
from pathlib import Path

import eth_abi
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.abi import events
from blockcite.evm.chains import known_chains
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.faults import Kind, classify
from blockcite.evm.values import Address, Amount, Log
from blockcite.ledger.history import Flow, History
from blockcite.ledger.spans import Span

RECORDED = Path(__file__).parents[3] / "shared/recorded"
recorded = pytest.mark.skipif(not RECORDED.is_dir(), reason="needs ../shared/recorded")
MAINNET = next(chain for chain in known_chains() if chain.id == 1)
TOKEN, ME, OTHER = (Address.of(bytes([fill]) * 20) for fill in (1, 2, 3))
UINT, PARTY = st.integers(0, 2**256 - 1), st.binary(min_size=20, max_size=20)
SIGNATURES = [events.TRANSFER, events.APPROVAL, events.DEPOSIT, events.WITHDRAWAL]


def transfer(sender, recipient, amount, indexed=2):
    words = eth_abi.encode(["address", "address", "uint256"], [sender, recipient, amount])
    topics = [words[32 * at : 32 * at + 32] for at in range(indexed)]
    return Log(1, 0, "0x", TOKEN, (events.TRANSFER, *topics), words[32 * indexed :])


@given(PARTY, PARTY, UINT, st.sampled_from([(0, "unindexed"), (2, "erc20"), (3, "erc721")]))
def test_what_eth_abi_encodes_is_decoded(sender, recipient, amount, shape):
    event = events.decode_event(transfer(sender, recipient, amount, shape[0]), MAINNET)
    assert event[:4] == (shape[1], sender, recipient, amount)


@given(
    st.lists(st.sampled_from(SIGNATURES) | st.binary(min_size=32, max_size=32), max_size=4),
    st.sampled_from([0, 1, 31, 32, 33, 64, 96]).flatmap(
        lambda n: st.binary(min_size=n, max_size=n)
    ),
    st.sampled_from([TOKEN, MAINNET.wrapped, events.SYSTEM_EMITTER]),
)
def test_any_log_is_nothing_or_a_whole_event(topics, data, emitter):
    if event := events.decode_event(Log(1, 0, "0x", emitter, tuple(topics), data), MAINNET):
        assert len(event.sender) == len(event.recipient) == 20
        assert 32 * len(topics) + len(data) == (96 if "wrap" in event.kind else 128)


@given(st.lists(st.tuples(*[st.sampled_from([ME, OTHER])] * 2, UINT, st.sampled_from([0, 2, 3]))))
def test_totals_are_exact_and_hold_only_erc20_transfers(moves):
    history = History(Span(address=ME, token=None, from_block=0, to_block=1))
    history.add([transfer(*move) for move in moves], MAINNET)
    real = [move for move in moves if move[3] == 2]
    received, sent = (sum(move[2] for move in real if move[side] == ME) for side in (1, 0))
    assert history.erc20[TOKEN] == Flow(len(real), received, sent)
    assert history.wraps == history.native == Flow()


@given(st.integers(0, 2**280), st.integers(0, 77))
def test_a_total_beyond_uint256_is_exact_too(raw, decimals):
    assert Fraction(Amount.of(raw, decimals).amount) == Fraction(raw, 10**decimals)


@pytest.mark.parametrize("size", [97, 280])
def test_long_extra_data_is_kept(size):
    header = {"number": "0x1", "timestamp": "0x2", "hash": "0x" + "ab" * 32}
    block = wire.block(header | {"extraData": "0x" + "cd" * size})
    assert (block.number, len(wire.data(block.header["extraData"]))) == (1, size)


@recorded
def test_a_mainnet_blocks_logs_decode_as_in_web3():
    from eth_abi.exceptions import DecodingError
    from web3 import Web3
    from web3._utils.method_formatters import log_entry_formatter
    from web3.exceptions import Web3Exception

    def decoder(name, types, indexed):
        inputs = [{"name": f"a{i}", "type": t, "indexed": i < indexed} for i, t in enumerate(types)]
        abi = [{"type": "event", "name": name, "inputs": inputs, "anonymous": False}]
        return Web3().eth.contract(abi=abi).events[name]()

    three = ["address", "address", "uint256"]
    decoders = {
        "erc20": decoder("Transfer", three, 2),
        "erc721": decoder("Transfer", three, 3),
        "approval": decoder("Approval", three, 2),
        "operator": decoder("ApprovalForAll", ["address", "address", "bool"], 2),
        "wrap": decoder("Deposit", three[1:], 1),
        "unwrap": decoder("Withdrawal", three[1:], 1),
    }

    def second_opinion(item):
        for kind, event in decoders.items():
            try:
                args = event.process_log(log_entry_formatter(item))["args"]
            except (Web3Exception, DecodingError):
                continue
            *parties, amount = (args[key] for key in sorted(args))
            if "wrap" in kind and item["address"] != MAINNET.wrapped.lower():
                return None
            parties = [bytes.fromhex(party[2:]) for party in parties]
            sides = {"wrap": [bytes(20), *parties], "unwrap": [*parties, bytes(20)]}
            return kind, *sides.get(kind, parties), amount
        return None

    receipts = json.loads((RECORDED / "mainnet-block/receipts.json").read_text())
    items = [item for receipt in receipts for item in receipt["logs"]]
    ours = [events.decode_event(log, MAINNET) for log in wire.logs(items, {})]
    assert [event and event[:4] for event in ours] == list(map(second_opinion, items))
    assert len(ours) == 463
    assert {event.kind for event in ours if event} >= {"erc20", "approval", "wrap", "unwrap"}


@recorded
def test_every_forks_header_is_parsed():
    for header in json.loads((RECORDED / "mainnet-headers.json").read_text()).values():
        block = wire.block(header)
        assert (hex(block.number), block.hash) == (header["number"], header["hash"])


@recorded
@pytest.mark.parametrize(
    "method", ["eth_getBalance", "eth_getStorageAt", "eth_getCode", "eth_call", "eth_getLogs"]
)
def test_the_conformance_replies_are_parsed(method):
    paths = list((RECORDED / "execution-apis" / method).glob("*.io"))
    assert paths
    for path in paths:
        reply = json.loads(next(x for x in path.read_text().splitlines() if x[:2] == "<<")[3:])
        if error := reply.get("error"):
            fault = classify(method, error)
            assert (fault.kind is Kind.REVERT) == ("revert" in path.name)
            assert "0x" + fault.data.hex() == error.get("data", "0x")
        elif method == "eth_getLogs":
            logs = wire.logs(reply["result"], {})
            assert [
                (hex(log.block), hex(log.position), log.address.lower(), "0x" + log.data.hex())
                for log in logs
            ] == [
                (i["blockNumber"], i["logIndex"], i["address"], i["data"]) for i in reply["result"]
            ]
        elif method in ("eth_getCode", "eth_call"):
            assert "0x" + wire.data(reply["result"]).hex() == reply["result"]
        else:
            assert wire.quantity(reply["result"]) == int(reply["result"], 16)
