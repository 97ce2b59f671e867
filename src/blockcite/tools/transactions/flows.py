"""Everything that changed hands in a transaction, and each holder's net change."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from blockcite.evm.values import Address
from blockcite.ledger.coin import Coin
from blockcite.ledger.token_events import FUNGIBLE, TokenEvent


class Good(NamedTuple):
    """The coin, a token, one NFT, or one id of an ERC-1155 collection."""

    token: Address | None
    item: int | None = None
    is_nft: bool = False


COIN = Good(None)


class Flow(NamedTuple):
    sender: Address
    recipient: Address
    good: Good
    amount: int


def flows_of(coin: Coin, events: Sequence[TokenEvent]) -> Iterator[Flow]:
    yield from (Flow(sender, to, COIN, amount) for sender, to, amount in coin.moves)
    for e in events:
        if e.kind == "erc721":
            yield Flow(e.sender, e.recipient, Good(e.token, e.amount, is_nft=True), 1)
        elif e.kind in (*FUNGIBLE, "erc1155"):
            yield Flow(e.sender, e.recipient, Good(e.token, e.item), e.amount)


def net_changes(flows: Iterable[Flow]) -> dict[tuple[Address, Good], int]:
    """By holder and good, in the order in which they first appear. None is zero."""
    net = Counter[tuple[Address, Good]]()
    for sender, recipient, good, amount in flows:
        net[sender, good] -= amount
        net[recipient, good] += amount
    return {key: change for key, change in net.items() if change}


def shares(sizes: Sequence[tuple[object, int]]) -> list[float]:
    """Each size as a part of all those of its kind. It compares tokens that have no price."""
    totals: defaultdict[object, int] = defaultdict(int)
    for kind, size in sizes:
        totals[kind] += abs(size)
    return [abs(size) / (totals[kind] or 1) for kind, size in sizes]
