"""Seeded random histories on anvil, and what the node's own traces say of them.

    with random_history("delegated", seed=3) as history:
        ...  # history.node, .subject, .first, .last, .rows

Nothing here imports the product. Addresses are in lower case.
"""

import hashlib
import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import rlp
from eth_abi.packed import encode_packed
from eth_account import Account
from eth_utils import keccak, to_checksum_address

from tests.support.anvil import Anvil, calldata, run_anvil
from tests.support.makers.base import ETHER, NEVER, NOBODY, UNLIMITED, Call, Token, call, fund
from tests.support.makers.ours import Failing, Payer
from tests.support.makers.safe import Safe
from tests.support.makers.uniswap import UniswapV2

NATIVE = "native"
SUBJECTS = ("ordinary", "safe", "delegated", "payer")
"""A `payer` is a contract that logs nothing. A `delegated` account borrows a Safe's code."""

GWEI = 10**9
TRANSFER, DEPOSIT, WITHDRAWAL = (
    "0x" + keccak(text=event).hex()
    for event in (
        "Transfer(address,address,uint256)",
        "Deposit(address,uint256)",
        "Withdrawal(address,uint256)",
    )
)

# The oracle


class Mined(NamedTuple):
    """A transaction, as the node gives its parts."""

    header: dict
    tx: dict
    receipt: dict
    trace: dict


class Row(NamedTuple):
    block: int
    time: int
    tx_hash: str | None
    asset: str
    sender: str | None
    recipient: str | None
    amount: int
    kind: str
    needs_trace: bool = False

    def change_for(self, holder):
        return self.amount * ((self.recipient == holder) - (self.sender == holder))


class Totals(NamedTuple):
    inflow: int
    outflow: int
    fees: int


def mined_in(node, first, last):
    for number in range(first, last + 1):
        header = node.rpc("eth_getBlockByNumber", hex(number), True)
        receipts = header["transactions"] and node.rpc("eth_getBlockReceipts", hex(number))
        for tx, receipt in zip(header["transactions"], receipts, strict=True):
            trace = node.rpc("debug_traceTransaction", tx["hash"], {"tracer": "callTracer"})
            yield Mined(header, tx, receipt, trace)


def payments_in(frame, path=(), is_undone=False):
    """Each frame that sent coin, with its place in the tree and whether it was undone."""
    is_undone = is_undone or "error" in frame
    if int(frame.get("value") or "0x0", 16) and frame["type"] not in ("DELEGATECALL", "CALLCODE"):
        yield frame, path, is_undone
    for index, inner in enumerate(frame.get("calls", ())):
        yield from payments_in(inner, (*path, index), is_undone)


def rows_of(mined, subject, weth):
    """Every movement of the subject, by block. Their order inside a block means nothing."""
    rows, tips = [], Counter()
    for header, tx, receipt, trace in mined:
        when = int(header["number"], 16), int(header["timestamp"], 16)
        moves = (*_fee(receipt), *_coin_moves(trace, weth), *_token_moves(receipt, weth))
        rows += [Row(*when, tx["hash"], *move) for move in moves if subject in move[1:3]]
        if header["miner"] == subject:
            tip = int(receipt["effectiveGasPrice"], 16) - int(header["baseFeePerGas"], 16)
            tips[when] += tip * int(receipt["gasUsed"], 16)
    rows += [Row(*when, None, NATIVE, None, subject, n, "reward") for when, n in tips.items() if n]
    return sorted(rows, key=lambda row: row.block)


def _fee(receipt):
    gas, price, blob_gas, blob_price = (
        int(receipt.get(field) or "0x0", 16)
        for field in ("gasUsed", "effectiveGasPrice", "blobGasUsed", "blobGasPrice")
    )
    yield NATIVE, receipt["from"], None, gas * price + blob_gas * blob_price, "fee"


def _coin_moves(trace, weth):
    for frame, path, is_undone in payments_in(trace):
        if is_undone:
            continue
        move = NATIVE, frame["from"], frame["to"], int(frame["value"], 16)
        if frame["type"] == "SELFDESTRUCT":
            yield *move, "self_destruct", True
        elif weth in move:
            yield *move, "wrap" if frame["to"] == weth else "unwrap"
        else:
            yield *move, "transfer", bool(path)


def _token_moves(receipt, weth):
    for log in receipt["logs"]:
        token, event = log["address"], log["topics"][0]
        parties = ["0x" + topic[-40:] for topic in log["topics"][1:]]
        if event == TRANSFER:
            yield token, *parties, int(log["data"], 16), "transfer"
        elif (token, event) == (weth, DEPOSIT):
            yield token, NOBODY, *parties, int(log["data"], 16), "wrap"
        elif (token, event) == (weth, WITHDRAWAL):
            yield token, *parties, NOBODY, int(log["data"], 16), "unwrap"


def untraced(rows, subject):
    """What can be known with no trace: what code moved in a block becomes one row, its net."""
    known, nets = [row for row in rows if not row.needs_trace], Counter()
    for row in rows:
        if row.needs_trace:
            nets[row.block, row.time] += row.change_for(subject)
    for when, net in nets.items():
        parties = (None, subject) if net > 0 else (subject, None)
        known += [Row(*when, None, NATIVE, *parties, abs(net), "transfer")] if net else []
    return sorted(known, key=lambda row: row.block)


def totals_of(rows, subject, asset):
    own = [row for row in rows if row.asset == asset]
    fees = sum(row.amount for row in own if row.kind == "fee")
    inflow = sum(row.amount for row in own if row.recipient == subject)
    return Totals(inflow, sum(row.amount for row in own if row.sender == subject) - fees, fees)


@dataclass
class History:
    node: Anvil
    kind: str
    subject: str
    weth: str
    token: str
    first: int
    last: int
    mined: list[Mined]
    """With the blocks just outside the range, in which the subject is active too."""
    events: dict[int, list[str]]
    """By block, what the generator did."""

    @property
    def assets(self):
        return NATIVE, self.weth, self.token

    @property
    def rows(self):
        rows = rows_of(self.mined, self.subject, self.weth)
        return [row for row in rows if self.first <= row.block <= self.last]

    def balance(self, asset, block):
        if asset == NATIVE:
            return int(self.node.rpc("eth_getBalance", self.subject, hex(block)), 16)
        data = "0x" + calldata("balanceOf(address)", self.subject).hex()
        return int(self.node.rpc("eth_call", {"to": asset, "data": data}, hex(block)), 16)


# The generator

_INFINITY = b"\xc0" + bytes(47)
"""The commitment to a blob of zeros, and its proof."""


class _Stage:
    """The contracts, and ways to act that leave the mining to the caller."""

    def __init__(self, node, kind, seed):
        self.node, self.kind, self.random = node, kind, random.Random(f"{kind} {seed}")
        self.owner, self.module, *self.strangers = node.accounts[:6]
        self.key = Account.from_key(keccak(text=f"{kind} {seed}"))
        self.nonce, self.meant_to_fail = 0, {}
        self.router, self.payer, self.failing = UniswapV2(node), Payer(node), Failing(node)
        self.weth, self.token = self.router.weth.address, node.token("Dollar", "USD", 6)
        self.safe = Safe(node, self.owner) if kind in ("safe", "delegated") else None
        self.me = self.key.address
        if kind == "safe":
            self.me = self.safe.address
            self.safe.enable_module(self.module)
        elif kind == "payer":
            self.me = Payer(node).address
        self.has_key, self.has_wallet = kind in ("ordinary", "delegated"), kind == "safe"
        for holder in (self.owner, self.me):
            Token(node, self.token).mint(holder, 10**13)
        self.router.add_liquidity_eth(self.token, 10**12, 500 * ETHER)
        self.router.weth.wrap(100 * ETHER)
        self.router.weth.transfer(self.me, 50 * ETHER)
        if kind != "payer":
            fund(node, self.me, 200 * ETHER)

    def wei(self):
        return self.random.randrange(1, 10 ** self.random.choice((6, 12, 17, 18, 18)))

    def units(self):
        return self.random.randrange(10**6, 10**9)

    def stranger(self):
        return self.random.choice(self.strangers)

    def prices(self, may_be_legacy=True):
        if may_be_legacy and self.random.random() < 0.25:
            return {"gasPrice": self.random.randrange(2 * GWEI, 5 * GWEI)}
        tip = self.random.choice((0, 1, 1, 1)) * self.random.randrange(GWEI)
        return {"maxFeePerGas": 5 * GWEI, "maxPriorityFeePerGas": tip}

    def other(self, inner, sender=None, fails=False):
        """Someone else's transaction."""
        to, value, data = inner
        numbers = {"value": value, "gas": 1_000_000, **self.prices()}
        fields = {"from": sender or self.stranger(), "to": to, "data": "0x" + data.hex()}
        fields |= {name: hex(number) for name, number in numbers.items()}
        self.meant_to_fail[self.node.rpc("eth_sendTransaction", fields)] = fails

    def signed(self, inner, **fields):
        to, value, data = inner
        prices = {} if "gasPrice" in fields else self.prices(may_be_legacy="type" not in fields)
        fields = {"chainId": 31337, "nonce": self.nonce, "gas": 1_000_000, **prices, **fields}
        self.nonce += 1
        to = to_checksum_address(to) if to else b""
        signed = self.key.sign_transaction(fields | {"to": to, "value": value, "data": data})
        return bytes(signed.raw_transaction)

    def raw(self, transaction, fails=False):
        tx_hash = self.node.rpc("eth_sendRawTransaction", "0x" + transaction.hex())
        self.meant_to_fail[tx_hash] = fails

    def by_code(self, inner, operation=0):
        """The subject's code acts for a module, who pays the fee. A failure is caught."""
        signature = "execTransactionFromModule(address,uint256,bytes,uint8)"
        self.other(call(self.me, signature, *inner, operation), self.module)

    def act(self, inner, fails=False):
        """The subject acts, in any way that it has."""
        if self.has_wallet and (not self.has_key or self.random.random() < 0.6):
            self.by_code(inner)
        else:
            self.raw(self.signed(inner), fails)

    def delegate(self, code, inner=None):
        """The subject sends its own authorization, or a sponsor does."""
        inner = inner or Call(self.stranger())
        is_own = self.random.random() < 0.5
        fields = {"chainId": 31337, "address": code, "nonce": self.nonce + is_own}
        listed = {"type": 4, "authorizationList": [self.key.sign_authorization(fields)]}
        if is_own:
            self.raw(self.signed(inner, **listed))
        else:
            sponsor = Account.from_key(keccak(text=f"sponsor {self.nonce}"))
            self.other(Call(sponsor.address, ETHER))
            self.node.rpc("evm_mine")
            fields = {"chainId": 31337, "nonce": 0, "gas": 1_000_000, **self.prices(False)}
            fields |= {"to": inner.to, "data": inner.data, **listed}
            self.raw(bytes(sponsor.sign_transaction(fields).raw_transaction))
        self.nonce += 1
        self.has_wallet = code != NOBODY

    def become_a_safe(self):
        signature = "setup(address[],uint256,address,bytes,address,address,uint256,address)"
        setup = call(self.me, signature, [self.owner], 1, NOBODY, b"", NOBODY, NOBODY, 0, NOBODY)
        self.delegate(self.safe.singleton, setup)
        self.node.rpc("evm_mine")
        self.raw(self.signed(call(self.me, "enableModule(address)", self.module)))


_EVENTS = []
"""Each with the subjects that it suits."""
_WALLETS, _KEYS = ("safe", "delegated"), ("ordinary", "delegated")
_ACTORS = ("ordinary", *_WALLETS)


def _event(subjects=SUBJECTS):
    def register(event):
        _EVENTS.append((event, subjects))
        return event

    return register


@_event(_ACTORS)
def paid(s):
    s.other(Call(s.me, s.wei()))


@_event(_ACTORS)
def paid_nothing(s):
    s.other(Call(s.me))


@_event(_ACTORS)
def pays(s):
    s.act(Call(s.stranger(), s.wei()))


@_event(_ACTORS)
def pays_nothing(s):
    s.act(Call(s.stranger()))


@_event(_ACTORS)
def pays_itself(s):
    s.act(Call(s.me, s.wei()))


@_event(_ACTORS)
def fails_with_value(s):
    s.act(call(s.failing.address, "bare()", value=s.wei()), fails=True)


@_event()
def is_paid_in_a_failed_transaction(s):
    s.other(call(s.payer.address, "payAndRevert(address)", s.me, value=s.wei()), fails=True)


@_event(_KEYS)
def creates_with_value(s):
    s.raw(s.signed(Call(None, s.wei(), b"\0")))


@_event(_KEYS)
def fails_to_create(s):
    s.raw(s.signed(Call(None, s.wei(), bytes.fromhex("5f5ffd"))), fails=True)


def sends_a_blob(s):
    versioned = b"\x01" + hashlib.sha256(_INFINITY).digest()[1:]
    fields = {"type": 3, "maxFeePerBlobGas": GWEI, "blobVersionedHashes": [versioned]}
    body = rlp.decode(s.signed(Call(s.stranger(), s.wei()), **fields)[1:])
    s.raw(b"\x03" + rlp.encode([body, [bytes(2**17)], [_INFINITY], [_INFINITY]]))


@_event(_ACTORS)
def is_forwarded_coin(s):
    s.other(call(s.payer.address, "forward(address)", s.me, value=s.wei()))


@_event(_ACTORS)
def gets_its_own_coin_back(s):
    s.act(call(s.payer.address, "forward(address)", s.me, value=s.wei()))


def _caught_revert(s, payer, undone, paid):
    signature = "payAfterCaughtRevert(address,address,address)"
    s.other(call(payer, signature, s.payer.helper, undone, paid, value=s.wei()))


@_event(_ACTORS)
def is_paid_in_a_caught_revert(s):
    _caught_revert(s, s.payer.address, s.me, s.stranger())


@_event(_ACTORS)
def is_paid_after_a_caught_revert(s):
    _caught_revert(s, s.payer.address, s.me, s.me)


@_event(_ACTORS)
def is_paid_by_delegatecall(s):
    signature = "payByDelegateCall(address,address)"
    s.other(call(s.payer.address, signature, s.payer.helper, s.me, value=s.wei()))


@_event(_WALLETS)
def pays_several_by_delegatecall(s):
    if not s.has_wallet:
        return pays(s)
    types = ["uint8", "address", "uint256", "uint256"]
    packed = b"".join(encode_packed(types, [0, s.stranger(), s.wei(), 0]) for _ in range(3))
    return s.by_code(call(s.safe.multi_send, "multiSend(bytes)", packed), operation=1)


@_event()
def inherits(s):
    s.other(call(s.payer.address, "destroy(address)", s.me, value=s.wei()))


@_event()
def inherits_from_a_constructor(s):
    s.other(Call(None, s.wei(), b"\x73" + bytes.fromhex(s.me[2:]) + b"\xff"))


@_event(_ACTORS)
def wraps(s):
    s.act(call(s.weth, "deposit()", value=s.wei()))


@_event(_ACTORS)
def fails_to_unwrap(s):
    s.act(call(s.weth, "withdraw(uint256)", 1000 * ETHER), fails=True)


@_event(_ACTORS)
def unwraps(s):
    s.act(call(s.weth, "withdraw(uint256)", s.wei()))


@_event(_ACTORS)
def buys_with_a_refund(s):
    signature = "swapETHForExactTokens(uint256,address[],address,uint256)"
    path = [s.weth, s.token]
    s.act(call(s.router.address, signature, s.units(), path, s.me, NEVER, value=ETHER + s.wei()))


@_event(_ACTORS)
def sells_for_coin(s):
    signature = "swapExactTokensForETH(uint256,uint256,address[],address,uint256)"
    s.act(call(s.router.address, signature, s.units(), 0, [s.token, s.weth], s.me, NEVER))


@_event()
def receives_tokens(s):
    token = s.random.choice((s.token, s.weth))
    s.other(call(token, "transfer(address,uint256)", s.me, s.units()), s.owner)


@_event(_ACTORS)
def sends_tokens(s):
    token = s.random.choice((s.token, s.weth))
    s.act(call(token, "transfer(address,uint256)", s.stranger(), s.units()))


@_event(_ACTORS)
def sends_itself_tokens(s):
    s.act(call(s.token, "transfer(address,uint256)", s.me, s.units()))


@_event(["payer"])
def passes_coin_on(s):
    s.other(call(s.me, "forward(address)", s.stranger(), value=s.wei()))


@_event(["payer"])
def passes_coin_on_after_a_caught_revert(s):
    _caught_revert(s, s.me, s.stranger(), s.stranger())


@_event(["payer"])
def passes_coin_on_by_delegatecall(s):
    signature = "payByDelegateCall(address,address)"
    s.other(call(s.me, signature, s.payer.helper, s.stranger(), value=s.wei()))


@_event(["payer"])
def refuses_a_payment(s):
    s.other(Call(s.me, s.wei()), fails=True)


@_event(["payer"])
def self_destructs(s):
    s.other(call(s.me, "destroy(address)", s.stranger(), value=s.wei()))


@_event()
def strangers_trade(s):
    s.other(Call(s.stranger(), s.wei()))


def approves_the_router(s):
    s.act(call(s.token, "approve(address,uint256)", s.router.address, UNLIMITED))


def _cancelling_pair(s):
    """An in and an out, fee included, which leave the balance as it was."""
    wei, price = s.wei(), s.random.randrange(2 * GWEI, 5 * GWEI)
    fee = 21_000 * price if s.kind == "ordinary" else 0

    def cancelling_in(s):
        if s.random.random() < 0.5:
            s.other(Call(s.me, wei + fee))
        else:
            s.other(call(s.payer.address, "forward(address)", s.me, value=wei + fee))

    def cancelling_out(s):
        if fee:
            s.raw(s.signed(Call(s.stranger(), wei), gasPrice=price))
        else:
            s.by_code(Call(s.stranger(), wei))

    return s.random.sample([cancelling_in, cancelling_out], 2)


def makes_the_block(s):
    s.node.rpc("anvil_setCoinbase", s.me)
    strangers_trade(s)


def delegates(s):
    s.become_a_safe()


def clears_its_delegation(s):
    s.delegate(NOBODY)


def _plan(s, with_blob):
    """Blocks, as lists of events. Each event that suits the subject happens at least once."""
    draw = s.random
    suited = [event for event, subjects in _EVENTS if s.kind in subjects]
    deck = [
        *suited,
        *draw.choices(suited, k=8),
        *[makes_the_block] * 3,
        *[sends_a_blob] * with_blob,
    ]
    draw.shuffle(deck)
    scenes = []
    while deck:
        size = draw.choice((1, 1, 1, 2, 3, 5))
        scenes.append([deck[:size]])
        deck = deck[size:]
    if s.kind != "payer":
        one, other = _cancelling_pair(s)
        scenes += [[_cancelling_pair(s)], [[one], *[[]] * draw.randrange(3), [other]]]
    draw.shuffle(scenes)
    blocks = [block for scene in scenes for block in scene + [[]] * draw.choice((0, 0, 1, 4))]
    return [[inherits], *blocks, [inherits]]


def _play(s, with_blob):
    """The range's first and last block, and the events by block."""
    events = {}

    def mine(blocks):
        for block in blocks:
            for event in block:
                event(s)
            s.node.rpc("evm_mine")
            s.node.rpc("anvil_setCoinbase", NOBODY)
            events[s.node.head] = [event.__name__ for event in block]

    s.node.rpc("evm_setAutomine", False)
    s.node.rpc("anvil_setBlockTimestampInterval", 12)
    before, inside = [[inherits]], _plan(s, with_blob)
    if s.kind != "payer":
        before.insert(0, [approves_the_router])
    if s.kind == "delegated" and s.random.random() < 0.5:
        before.insert(0, [delegates])
    elif s.kind == "delegated":  # it has no code at either end of the range
        inside = [[pays], [delegates], *inside, [clears_its_delegation], [pays]]
    mine(before)
    first = s.node.head + 1
    mine(inside)
    last = s.node.head
    mine([[inherits, receives_tokens], []])
    return first, last, events


@contextmanager
def random_history(kind, seed, with_blob=False):
    """A blob needs a subject with a key, and costs three seconds while anvil loads its setup."""
    with run_anvil("--order", "fifo") as node:
        stage = _Stage(node, kind, seed)
        start = node.head + 1
        first, last, events = _play(stage, with_blob)
        mined = list(mined_in(node, start, node.head))
        assert len(mined) == len(stage.meant_to_fail), "a transaction was not mined"
        for header, tx, _, trace in mined:
            what = events.get(int(header["number"], 16))
            assert ("error" in trace) == stage.meant_to_fail[tx["hash"]], (what, trace)
        addresses = (address.lower() for address in (stage.me, stage.weth, stage.token))
        yield History(node, kind, *addresses, first, last, mined, events)
