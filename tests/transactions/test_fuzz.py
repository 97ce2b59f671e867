"""Traces, call data, logs and revert data are strangers'. None may crash the explanation."""

from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockcite.evm.abi.catalog import known_signatures
from blockcite.evm.abi.events import TRANSFER
from blockcite.evm.inside import Frame, Halt, Inside, failure_at, moves_in
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.faults import Fault
from blockcite.evm.rpc.traces import frames_of
from blockcite.evm.transactions import Move
from blockcite.evm.values import ZERO_ADDRESS, Log
from blockcite.local.chain import LocalChain
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DEMO_CHAIN, DUSD, POOL, SWAP_TX
from blockcite.tools.transactions.calls import _wrappers
from tests.evm.test_transactions import RECEIPT, SENT
from tests.support.product import within

TX = wire.transaction(SENT, RECEIPT)
PARTIES = [ALICE, BOB, POOL, DUSD, ZERO_ADDRESS]
TELLING = (
    "Transfer Approval Swap Deposit Withdraw Borrow Repay Mint Burn Execution UserOp Safe Permit"
)
TOPICS = sorted(
    {x.topic for x in known_signatures() if x.kind == "event" and x.name in TELLING.split()}
    | {
        x.topic
        for x in known_signatures()
        if x.name.startswith(("Execution", "UserOp", "TransferB"))
    }
)

words = st.sampled_from(
    [*(each.word for each in PARTIES), *(n.to_bytes(32) for n in (1, 2, 32, 64, 96, 2**256 - 1))]
)
data = st.lists(words, max_size=12).map(b"".join) | st.binary(max_size=100)
parties = st.sampled_from(PARTIES)
transfers = st.tuples(
    parties,
    st.tuples(
        st.just(TRANSFER),
        words,
        words,
    ),
    words,
)
logs = transfers | st.tuples(
    parties,
    st.builds(lambda t, rest: (t, *rest), st.sampled_from(TOPICS), st.lists(words, max_size=3)),
    data,
)
leaves = st.sampled_from(
    [None, 1, "", "0x", "0x5", "CALL", "call", "revert", ALICE, BOB, [], [0], {}]
)
keys = st.sampled_from(
    [
        "type",
        "from",
        "to",
        "value",
        "error",
        "output",
        "calls",
        "action",
        "result",
        "traceAddress",
        "subtraces",
        "callType",
    ]
)
traces = st.recursive(
    leaves, lambda x: st.lists(x, max_size=3) | st.dictionaries(keys, x), max_leaves=20
)


@given(traces)
def test_a_malformed_trace_is_a_fault(below):
    top = {"type": "CALL", "from": ALICE, "to": BOB, "value": "0x5"}
    for reply in (below, top | {"calls": below}, top | {"calls": [below]}):
        with suppress(Fault):
            assert frames_of(reply, TX)[0].sender == ALICE


@given(st.lists(st.tuples(st.integers(-3, 1), st.booleans()), max_size=30))
def test_a_move_stands_only_if_all_the_calls_above_it_do(steps):
    frames, path, standing = [Frame(0, ALICE, BOB, 5, None)], [True], []
    for amount, (step, fails) in enumerate(steps, 1):
        depth = max(frames[-1].depth + step, 1)
        path[depth:] = [not fails]
        frames.append(Frame(depth, BOB, POOL, amount, Halt("revert", b"") if fails else None))
        standing += [amount] * all(path)
    assert [move.amount for move in moves_in(frames)] == standing
    assert all(bool(failure_at(frames, at, None)) == bool(x.halt) for at, x in enumerate(frames))


@settings(max_examples=150)
@given(
    emitted=st.lists(logs, max_size=8),
    selector=st.sampled_from(sorted(_wrappers())),
    arguments=data,
    moves=st.none()
    | st.lists(st.builds(Move, parties, parties, st.sampled_from([1, 2, 5])), max_size=3),
)
def test_any_receipt_is_explained(emitted, selector, arguments, moves):
    mined = LocalChain.transaction

    async def transaction(self, tx_hash):
        tx = await mined(self, tx_hash)
        made = (Log(tx.block, at, tx_hash, *fields) for at, fields in enumerate(emitted))
        return replace(tx, logs=tuple(made), input=selector + arguments, value=5)

    async def work(session):
        asked = {"chain_id": CHAIN_ID, "tx_hash": SWAP_TX}
        return await session.gate.call(session.task("test"), "explain_transaction", asked)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LocalChain, "transaction", transaction)
        if moves is not None:
            patch.setattr(LocalChain, "inside", lambda *_: Inside(tuple(moves), "trace"))
        result = within(work, chain=DEMO_CHAIN.name)
    assert result.error is None, result.error.detail
    assert len({fact.name for fact in result.facts}) == len(result.facts)
    amounts = (fact.value for fact in result.facts if fact.measure.id == "action")
    assert not any(amount.startswith("-") for amount in amounts)
