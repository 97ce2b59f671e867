"""A transaction's events, swaps and net changes as rows, each kind bounded."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from blockcite.evm.flags import Flag
from blockcite.evm.transactions import Swap, Version
from blockcite.evm.values import Address, Amount, iso_time
from blockcite.ledger.token_events import FUNGIBLE, TokenEvent
from blockcite.measures.transactions import ALLOWANCES, OF_AN_ID
from blockcite.tools.transactions.flows import shares
from blockcite.tools.transactions.tokens import Tokens

T = TypeVar("T")

MAX_EVENTS, MAX_SWAPS, MAX_NET, MAX_MOVES = 40, 10, 30, 20
_FEW = 20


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
    through: str | None
    """For an approval, `permit` if it was signed, or `permit2` if Permit2 keeps it."""
    expires: str | None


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


def kept(
    rows: Sequence[T],
    most: int,
    size: Callable[[T], tuple[object, int]],
    matters: Callable[[T], int],
) -> list[T]:
    """The first rows, and as many again of the later ones that matter or are larger.

    `size` gives a row's asset and amount. A row is larger if it exceeds the least of its asset
    among the first.
    """
    sizes = list(map(size, rows))
    parts, least = shares(sizes), defaultdict[object, list[int]](list)
    for asset, amount in sizes[:most]:
        least[asset].append(abs(amount))
    later = [
        at
        for at, (asset, amount) in enumerate(sizes[most:], most)
        if matters(rows[at]) or abs(amount) > min(least[asset], default=0)
    ]
    flagged = sorted((at for at in later if matters(rows[at])), key=lambda at: -matters(rows[at]))
    # So that a flood of warnings cannot push out the row that carries the value, nor the reverse.
    largest = sorted(later, key=lambda at: -parts[at])
    extra = {*flagged[:most], *largest[: max(most - len(flagged), most // 4)]}
    return [*rows[:most], *(rows[at] for at in sorted(extra))]


def kept_events(events: Sequence[TokenEvent], tokens: Tokens) -> list[TokenEvent]:
    def size(event: TokenEvent) -> tuple[object, int]:
        return event.token, event.amount if event.kind in (*FUNGIBLE, "native") else 0

    return kept(events, MAX_EVENTS, size, lambda e: e.is_unlimited or bool(tokens.flags(e.token)))


def net_rows(
    net: Sequence[tuple[Address, Address | None, int]], actors: Collection[Address], tokens: Tokens
) -> list[NetRow]:
    """`net` has the sender's rows first. Of many, the actors' and then the largest lead."""
    rows = kept(
        net,
        MAX_NET,
        size=lambda row: row[1:],
        matters=lambda row: 2 * bool(tokens.flags(row[1])) + (row[0] in actors),
    )
    if len(rows) > _FEW:
        part = dict(zip(net, shares([row[1:] for row in net]), strict=True))
        rows.sort(key=lambda row: (0, 0) if row[0] in actors else (1, -part[row]))
    return [
        NetRow(holder, token, tokens.amount(token, change), [*tokens.flags(token)])
        for holder, token, change in rows
    ]


def swap_row(swap: Swap, tokens: Tokens) -> SwapRow:
    pair = (swap.version != "V4" and tokens.pairs.get(swap.log.address)) or [None, None]
    decimals = [tokens.asset(token).decimals if token else None for token in pair]
    taken = list(map(Amount.of, swap.taken, decimals))
    return SwapRow(swap.log.position, swap.version, swap.log.address, swap.pool_id, pair, taken)


def event_row(event: TokenEvent, tokens: Tokens, flags_zero: bool) -> EventRow:
    kind, flags = event.kind, [str(flag) for flag in tokens.flags(event.token)]
    if kind in ("approval", "operator") and not event.amount:
        flags.append(Flag.REVOKED)
    elif kind in (*ALLOWANCES, "operator") and event.is_unlimited:
        flags.append(Flag.UNLIMITED)
    elif flags_zero and kind == "erc20" and not event.amount:
        flags.append(Flag.ZERO_VALUE)
    token_id = event.amount if kind in OF_AN_ID else event.item
    amount = (
        Amount.of(event.amount, 0)
        if kind == "erc1155"
        else tokens.amount(event.token, event.amount)
    )
    return EventRow(
        log_index=event.log.position,
        kind=kind,
        token=event.token,
        sender=event.sender,
        recipient=event.recipient,
        amount=None if kind in (*OF_AN_ID, "operator") else amount,
        token_id=None if token_id is None else str(token_id),
        flags=flags,
        through="permit2" if event.keeper else "permit" if event.is_permit else None,
        expires=iso_time(event.expires) if event.expires else None,
    )
