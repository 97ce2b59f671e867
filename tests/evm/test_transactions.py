import json
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.abi import topic
from blockcite.evm.abi.events import SYSTEM_EMITTER, TRANSFER
from blockcite.evm.chains import known_chains
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.faults import Fault
from blockcite.evm.transactions import decode_swap
from blockcite.evm.values import Log
from blockcite.ledger.coin import coin_by_receipt
from blockcite.ledger.token_events import token_events
from blockcite.local.demo_addresses import ALICE, BOB, SWAP_TX
from blockcite.tools.transactions.flows import flows_of, net_changes
from tests.support.anvil import encode

RECORDED = Path(__file__).parents[3] / "shared/recorded"
recorded = pytest.mark.skipif(not RECORDED.is_dir(), reason="needs ../shared/recorded")
MAINNET = next(chain for chain in known_chains() if chain.id == 1)
SENT = {"hash": SWAP_TX, "type": "0x2", "from": ALICE, "to": BOB, "value": "0x5", "input": "0x"}
PLACE = {"transactionHash": SWAP_TX, "blockNumber": "0x1", "blockHash": SWAP_TX}
RECEIPT = PLACE | {"status": "0x1", "gasUsed": "0x2", "effectiveGasPrice": "0x3", "logs": []}


def with_receipt(receipt):
    """No transaction was recorded beside these receipts, so one is made of what they repeat."""
    repeated = {key: receipt.get(key) for key in ("from", "to", "type")}
    sent = SENT | repeated | {"hash": receipt["transactionHash"], "value": "0x0"}
    return wire.transaction(sent, receipt)


def net_of(tx):
    events = token_events(tx, MAINNET)
    net = net_changes(flows_of(coin_by_receipt(tx, MAINNET, events), events))
    return {(who, good.token): n for (who, good), n in net.items() if int(who, 16)}


@recorded
def test_a_mainnet_blocks_swaps_agree_with_its_transfers():
    receipts = json.loads((RECORDED / "mainnet-block/receipts.json").read_text())
    block = json.loads((RECORDED / "mainnet-block/block.json").read_text())
    txs, versions = list(map(with_receipt, receipts)), Counter()
    assert sum(tx.gas_used for tx in txs) == int(block["gasUsed"], 16)
    assert sum(len(tx.logs) for tx in txs) == 463
    for tx in txs:
        net, swaps = net_of(tx), list(filter(None, map(decode_swap, tx.logs)))
        if len(swaps) == 1 and swaps[0].version != "V4":
            moved = {n for (who, _), n in net.items() if who == swaps[0].log.address}
            assert moved & set(swaps[0].taken), tx.hash
            versions[swaps[0].version] += 1
    assert set(versions) == {"V2", "V3"}


@recorded
def test_a_recorded_transaction_object_is_read():
    sent = json.loads((RECORDED / "mainnet-block/transaction.json").read_text())
    tx = wire.transaction(sent, RECEIPT | {"transactionHash": sent["hash"]})
    assert (tx.selector.hex(), tx.sender.lower(), tx.value) == ("a9059cbb", sent["from"], 0)


@recorded
def test_recorded_blob_and_pre_byzantium_receipts():
    def read(name):
        lines = (RECORDED / f"execution-apis/eth_getTransactionReceipt/{name}.io").read_text()
        return with_receipt(json.loads(lines.split("<< ")[1])["result"])

    assert read("get-blob-tx").fees["blob"] == 131_072
    assert read("get-legacy-receipt").succeeded is None


def test_op_stack_fees_and_a_failed_deposit():
    tx = wire.transaction(SENT, RECEIPT | {"l1Fee": "0x7", "operatorFeeScalar": "0x1"})
    assert (tx.fees, tx.has_operator_fee) == ({"execution": 6, "l1": 7}, True)
    tx = wire.transaction(SENT | {"type": "0x7e", "mint": "0x9"}, RECEIPT | {"status": "0x0"})
    assert (tx.fees, net_of(tx)) == ({"execution": 0}, {(ALICE, None): 9})


def test_a_value_that_the_protocol_logs_counts_once():
    topics = ["0x" + word.hex() for word in (TRANSFER, ALICE.word, BOB.word)]
    log = {"address": SYSTEM_EMITTER, "topics": topics, "data": f"0x{5:064x}", "logIndex": "0x0"}
    tx = wire.transaction(SENT, RECEIPT | {"logs": [PLACE | log]})
    assert net_of(tx) == {(ALICE, None): -5, (BOB, None): 5}


def test_v4_amounts_are_turned_to_the_pools_side():
    name = topic("Swap(bytes32,address,int128,int128,uint160,uint128,int24,uint24)")
    data = encode("(int128,int128,uint160,uint128,int24,uint24)", -10, 9, 1, 1, 0, 500)
    log = Log(1, 0, SWAP_TX, BOB, (name, bytes(32), ALICE.word), data)
    assert decode_swap(log).taken == (10, -9)
    assert decode_swap(log._replace(data=data[:-32])) is None


@given(
    st.sampled_from([*SENT, *RECEIPT, "l1Fee", "mint", "contractAddress", "gas", "feeCurrency"]),
    st.sampled_from([None, 1, "", "0x", "0x3", "0x7e", [], [None], [{}], {}]) | st.text(),
)
def test_a_malformed_field_is_a_fault_and_never_a_crash(key, value):
    with suppress(Fault):
        assert wire.transaction(SENT | {key: value}, RECEIPT | {key: value}).hash == SWAP_TX
