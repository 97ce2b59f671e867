"""A receipt's logs as rows and measures: events, swaps and net changes, each kind bounded."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import TypeVar

from blockcite.evm import abi
from blockcite.evm.abi.events import Event, decode_event
from blockcite.evm.assets import Asset
from blockcite.evm.chains import NATIVE_DECIMALS, Chain
from blockcite.evm.flags import Flag
from blockcite.evm.protocols.erc20 import Emitter, is_imitation, read_emitter
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.transactions import Swap, Transaction, Version, decode_swap, net_changes
from blockcite.evm.values import Address, Amount
from blockcite.measures.transactions import OF_AN_ID, LoggedEvent, NetChange, OfTransaction, SwapLeg
from blockcite.runtime.facts import Value
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.tools.gaps import no_decimals, not_a_token

T = TypeVar("T")

MAX_EVENTS, MAX_SWAPS, MAX_NET = 40, 10, 30
_MOST_SCREENED = 200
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
    version: Version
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
    beyond = [e.log.address for e in events[MAX_EVENTS:]] + [t for (_, t), _ in net[MAX_NET:] if t]
    fakes = await _imitations(reader, beyond)
    left_out = {
        "events": len(events),
        "swaps": len(swaps[MAX_SWAPS:]),
        "net": len(net),
        "undecoded": len(tx.logs) - len(events) - len(swaps),
    }
    events = _cut(events, MAX_EVENTS, lambda e: _is_a_risk(e) or e.log.address in fakes)
    swaps, net = swaps[:MAX_SWAPS], _cut(net, MAX_NET, lambda row: row[0][1] in fakes)
    left_out["events"] -= len(events)
    left_out["net"] -= len(net)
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


def _cut(rows: list[T], most: int, is_flagged: Callable[[T], bool]) -> list[T]:
    """The first rows, and as many again of the later ones that carry a warning."""
    return rows[:most] + list(filter(is_flagged, rows[most:]))[:most]


def _is_a_risk(event: Event) -> bool:
    return event.amount >= {"approval": _UNLIMITED, "operator": 1}.get(event.kind, inf)


async def _imitations(reader: Reader, tokens: list[Address]) -> set[Address]:
    """One that cannot be read is left out, as an older report's proofs hold none of these."""

    async def is_fake(token: Address) -> bool:
        with suppress(ReadError):
            return await is_imitation(reader, token)
        return False

    distinct = list(dict.fromkeys(tokens))[:_MOST_SCREENED]
    found = await asyncio.gather(*map(is_fake, distinct))
    return {token for token, is_found in zip(distinct, found, strict=True) if is_found}


async def _pair(reader: Reader, swap: Swap) -> list[Address | None]:
    if swap.version == "V4":
        return [None, None]
    calls = (reader.call(swap.log.address, getter) for getter in ("token0()", "token1()"))
    return list(map(abi.address, await asyncio.gather(*calls)))


def _flags(emitter: Emitter) -> list[str]:
    return [Flag.IMITATES_KNOWN_SYMBOL] if emitter.is_imitation else []


def _event_row(event: Event, emitter: Emitter) -> EventRow:
    kind: str = event.kind
    if emitter.kind == "nft":  # early collections log an id where a token logs an amount
        kind = {"erc20": "erc721", "unindexed": "erc721", "approval": "nft_approval"}.get(
            kind, kind
        )
    flags, is_id = _flags(emitter), kind in OF_AN_ID
    if kind in ("approval", "operator") and not event.amount:
        flags.append(Flag.REVOKED)
    elif kind == "operator" or (kind == "approval" and event.amount >= _UNLIMITED):
        flags.append(Flag.UNLIMITED)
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


def measured(
    chain: Chain, tx: Transaction, activity: Activity
) -> Iterator[tuple[OfTransaction, Value]]:
    """Each net change, each side of a swap and each event, with its value."""
    at = (tx.hash, tx.block)
    for net in activity.net:
        asset = Asset.of(chain, net.token, net.change.decimals)
        change = NetChange(*at, net.address, asset, tuple(map(Flag, net.flags)))
        yield change, int(net.change.raw_amount)
    for swap in activity.swaps:
        for side, (token, taken) in enumerate(zip(swap.tokens, swap.taken, strict=True)):
            leg = SwapLeg(
                *at,
                log_index=swap.log_index,
                version=swap.version,
                pool=swap.pool,
                pool_id=swap.pool_id,
                side=side,
                asset=Asset.of(chain, token, taken.decimals) if token else None,
            )
            yield leg, int(taken.raw_amount)
    for row in activity.events:
        event = LoggedEvent(
            *at,
            log_index=row.log_index,
            event=row.kind,
            sender=row.sender,
            recipient=row.recipient,
            asset=Asset.of(chain, row.token, row.amount.decimals if row.amount else None),
            flags=tuple(map(Flag, row.flags)),
        )
        yield event, int(row.amount.raw_amount) if row.amount else row.token_id or row.recipient


def activity_gaps(task: ChainTask, tx: Transaction, activity: Activity) -> list[Gap]:
    left_out, gaps = activity.left_out, []
    if left_out["events"] or left_out["swaps"] or left_out["net"]:
        text = task.say(
            "Left out of {tx} for length: {events} events, {swaps} swaps and {net} net "
            "changes. The net changes shown count every transfer.",
            tx=tx.hash,
            **left_out,
        )
        gaps.append(Gap(GapKind.CUT_SHORT, tx.hash, text))
    if left_out["undecoded"]:
        text = task.say(
            "Logs of other kinds in {tx}, not decoded: {undecoded}.", tx=tx.hash, **left_out
        )
        gaps.append(note(tx.hash, text))
    if activity.swaps:
        text = task.say("Any contract can log a swap; the pools were not checked.")
        gaps.append(note(tx.hash, text))
    for token, emitter in activity.emitters.items():
        amounts = [row.amount for row in activity.events if row.token == token]
        if amounts and not any(amounts):  # only ids and operators, which need no decimals
            continue
        if emitter.kind == "other":
            gaps.append(not_a_token(task, token))
        elif emitter.decimals is None:
            gaps.append(no_decimals(task, token))
    return gaps
