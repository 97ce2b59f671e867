"""A receipt's logs as rows and facts: events, swaps and net changes, each kind bounded."""

import asyncio
from dataclasses import dataclass, replace

from blockcite.evm import abi
from blockcite.evm.abi.events import Event, decode_event
from blockcite.evm.chains import NATIVE_DECIMALS
from blockcite.evm.protocols.erc20 import Emitter, read_emitter
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.transactions import Swap, Transaction, decode_swap, net_changes
from blockcite.evm.values import Address, Amount
from blockcite.runtime import Fact
from blockcite.tools._facts import address_fact, coin_fact, no_decimals, token_fact

MAX_EVENTS, MAX_SWAPS, MAX_NET = 40, 10, 30
_UNLIMITED = 2**255
"""Wallets ask for the largest number, and some tokens count down from it."""


@dataclass(frozen=True)
class EventRow:
    log_index: int
    kind: str
    token: Address | None
    """None for the native coin."""
    sender: Address
    """For an approval, the owner."""
    recipient: Address
    """For an approval, the spender."""
    amount: Amount | None
    token_id: str | None
    flags: list[str]


@dataclass(frozen=True)
class SwapRow:
    log_index: int
    version: str
    pool: Address
    pool_id: str | None
    tokens: list[Address | None]
    """As the pool names them. V4's log names none."""
    taken: list[Amount]
    """What the pool took in of each token. Negative where it paid out."""


@dataclass(frozen=True)
class NetRow:
    address: Address
    token: Address | None
    change: Amount
    flags: list[str]


@dataclass(frozen=True)
class Activity:
    events: list[EventRow]
    swaps: list[SwapRow]
    net: list[NetRow]
    """Over all the logs, whether listed or not."""
    left_out: dict[str, int]
    emitters: dict[Address, Emitter]


async def read_activity(reader: Reader, tx: Transaction) -> Activity:
    events = [event for log in tx.logs if (event := decode_event(log, reader.chain))]
    swaps = [swap for log in tx.logs if (swap := decode_swap(log))]
    net = list(net_changes(tx, events).items())
    left_out = {
        "events": len(events[MAX_EVENTS:]),
        "swaps": len(swaps[MAX_SWAPS:]),
        "net": len(net[MAX_NET:]),
        "undecoded": len(tx.logs) - len(events) - len(swaps),
    }
    events, swaps, net = events[:MAX_EVENTS], swaps[:MAX_SWAPS], net[:MAX_NET]
    pairs = await asyncio.gather(*(_pair(reader, swap) for swap in swaps))
    named = [
        *(event.log.address for event in events if event.kind != "native"),
        *(token for (_, token), _ in net),
        *(token for pair in pairs for token in pair),
    ]
    tokens = [token for token in dict.fromkeys(named) if token]
    found = await asyncio.gather(*(read_emitter(reader, token, tx.sender) for token in tokens))
    emitters = dict(zip(tokens, found, strict=True))

    def swap_row(swap: Swap, pair: list[Address | None]) -> SwapRow:
        decimals = [emitters[token].decimals if token else None for token in pair]
        taken = list(map(Amount.of, swap.taken, decimals))
        return SwapRow(swap.log.position, swap.version, swap.log.address, swap.pool_id, pair, taken)

    coin = Emitter("token", NATIVE_DECIMALS, False)
    return Activity(
        [_event_row(e, coin if e.kind == "native" else emitters[e.log.address]) for e in events],
        list(map(swap_row, swaps, pairs)),
        [
            NetRow(holder, token, Amount.of(change, emitter.decimals), _flags(emitter))
            for (holder, token), change in net
            if (emitter := emitters[token] if token else coin).kind != "nft"
        ],
        left_out,
        emitters,
    )


async def _pair(reader: Reader, swap: Swap) -> list[Address | None]:
    if swap.version == "V4":
        return [None, None]
    calls = (reader.call(swap.log.address, getter) for getter in ("token0()", "token1()"))
    return list(map(abi.address, await asyncio.gather(*calls)))


def _flags(emitter: Emitter) -> list[str]:
    return ["imitates_known_symbol"] if emitter.is_imitation else []


def _event_row(event: Event, emitter: Emitter) -> EventRow:
    kind: str = event.kind
    if emitter.kind == "nft":  # early collections log an id where a token logs an amount
        kind = {"erc20": "erc721", "unindexed": "erc721", "approval": "nft_approval"}.get(
            kind, kind
        )
    flags, is_id = _flags(emitter), kind in ("erc721", "nft_approval", "unindexed")
    if kind in ("approval", "operator") and not event.amount:
        flags.append("revoked")
    elif kind == "operator" or (kind == "approval" and event.amount >= _UNLIMITED):
        flags.append("unlimited")
    return EventRow(
        event.log.position,
        kind,
        None if kind == "native" else event.log.address,
        Address.of(event.sender),
        Address.of(event.recipient),
        None if is_id or kind == "operator" else Amount.of(event.amount, emitter.decimals),
        str(event.amount) if is_id else None,
        flags,
    )


def activity_facts(task: ChainTask, reader: Reader, activity: Activity) -> list[Fact]:
    return [
        *(_net_fact(task, reader, row) for row in activity.net),
        *(_swap_fact(task, reader, row, side) for row in activity.swaps for side in (0, 1)),
        *(_event_fact(task, reader, row) for row in activity.events),
    ]


def _flagged(wording: str, flags: list[str]) -> str:
    return f"{wording} [{', '.join(flags)}]" if flags else wording


def _net_fact(task: ChainTask, reader: Reader, row: NetRow) -> Fact:
    change = int(row.change.raw_amount)
    wording = task.say("the transfers seen give {who} a net gain of {value}", who=row.address)
    if change < 0:
        wording = task.say("the transfers seen give {who} a net loss of {value}", who=row.address)
    name = f"net:{row.address}:{row.token or 'native'}"
    if row.token is None:
        return coin_fact(reader, name, wording, row.address, abs(change))
    amount = Amount.of(abs(change), row.change.decimals)
    wording = _flagged(wording, row.flags)
    return token_fact(task, reader, name, wording, row.address, row.token, amount)


def _swap_fact(task: ChainTask, reader: Reader, row: SwapRow, side: int) -> Fact:
    taken, token = int(row.taken[side].raw_amount), row.tokens[side]
    names = {"pool": f"{row.pool} ({row.pool_id})" if row.pool_id else row.pool, "v": row.version}
    wording = task.say("{pool} logged a {v} swap that took in {value}", **names)
    if taken < 0:
        wording = task.say("{pool} logged a {v} swap that paid out {value}", **names)
    name, amount = f"swap:{row.log_index}:{side}", Amount.of(abs(taken), row.taken[side].decimals)
    if token:
        return token_fact(task, reader, name, wording, row.pool, token, amount)
    unit = task.say("base units of currency{side} of pool {pool}", side=side, **names)
    return Fact(wording, amount.raw_amount, unit, "raw_amount", row.pool, name)


def _event_fact(task: ChainTask, reader: Reader, row: EventRow) -> Fact:
    names = {"a": row.sender, "b": row.recipient, "token": row.token}
    wording = {
        "wrap": task.say("{b} received {value} by wrapping", **names),
        "unwrap": task.say("{a} unwrapped {value}", **names),
        "approval": task.say("{a} set the allowance of {b} to {value}", **names),
        "erc721": task.say("{a} sent {b} NFT {value} of collection {token}", **names),
        "nft_approval": task.say("{a} let {b} move NFT {value} of collection {token}", **names),
        "operator": task.say("{a} set the right of {value} to move its NFTs of {token}", **names),
        "unindexed": task.say("{a} sent {b} the raw amount or id {value} of {token}", **names),
    }.get(row.kind, task.say("{a} sent {value} to {b}", **names))
    wording, name = _flagged(wording, row.flags), f"log:{row.log_index}"
    subject = row.recipient if row.kind == "wrap" else row.sender
    if row.token_id is not None:
        return Fact(wording, row.token_id, None, "id", subject, name)
    if row.amount is None:
        return address_fact(name, wording, subject, row.recipient)
    if row.token is None:
        return coin_fact(reader, name, wording, subject, int(row.amount.raw_amount))
    fact = token_fact(task, reader, name, wording, subject, row.token, row.amount)
    if "unlimited" in row.flags:
        return replace(fact, display=task.say("an unlimited amount ({unit})", unit=fact.unit))
    return fact


def activity_gaps(task: ChainTask, tx: Transaction, activity: Activity) -> list[str]:
    left_out, notes = activity.left_out, []
    if left_out["events"] or left_out["swaps"] or left_out["net"]:
        notes.append(
            task.say(
                "Left out of {tx} for length: {events} events, {swaps} swaps and {net} net "
                "changes. The net changes shown count every transfer.",
                tx=tx.hash,
                **left_out,
            )
        )
    if left_out["undecoded"]:
        notes.append(
            task.say(
                "Logs of other kinds in {tx}, not decoded: {undecoded}.", tx=tx.hash, **left_out
            )
        )
    if activity.swaps:
        notes.append(task.say("Any contract can log a swap; the pools were not checked."))
    for token, emitter in activity.emitters.items():
        amounts = [row.amount for row in activity.events if row.token == token]
        if amounts and not any(amounts):  # only ids and operators, which need no decimals
            continue
        if emitter.kind == "other":
            notes.append(
                task.say(
                    "{token} does not answer as a token, so its transfers may be forged.",
                    token=token,
                )
            )
        elif emitter.decimals is None:
            notes.append(no_decimals(task, token))
    return notes
