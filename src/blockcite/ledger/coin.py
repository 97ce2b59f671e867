"""The native coin that a transaction moved, and how far that is known."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from blockcite.evm import abi
from blockcite.evm import transactions as types
from blockcite.evm.abi.events import SYSTEM_EMITTER
from blockcite.evm.chains import Chain
from blockcite.evm.inside import Inside, ToldBy
from blockcite.evm.transactions import Move, Transaction
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.ledger.token_events import TokenEvent

_BOOTLOADER = Address.of((0x8001).to_bytes(20))
"""zkSync's fee goes to it, and comes back in part, as transfers of the coin."""
_ARB_SYS = Address.of((0x64).to_bytes(20))
"""What Arbitrum is to send to L1 is paid to it, and destroyed."""
_LOG_TRANSFER = abi.topic(f"LogTransfer(address,address,address{',uint256' * 5})")
_MINT = abi.topic("Mint(address,uint256)")
_LEAST_GAS_TO_MOVE_COIN = 5000
"""That of SELFDESTRUCT. A call that sends coin costs more."""


@dataclass(frozen=True)
class Coin:
    outer: Sequence[Move]
    """A deposit's credit, which is from the zero address, and the transaction's own value."""
    inner: Sequence[Move] = ()
    """What code moved, as far as it is known."""
    is_whole: bool = True
    """False where code could have moved more."""
    told_by: ToldBy | None = None
    confirmed: frozenset[Address] | None = None
    """If set, it is whole for these addresses alone."""
    unsure: Address | None = None
    """The sender of a deposit that does not say what it credited."""

    @property
    def moves(self) -> list[Move]:
        return [*self.outer, *self.inner]

    def knows(self, holder: Address) -> bool:
        """Whether the holder's net change can be stated."""
        is_confirmed = self.confirmed is None or holder in self.confirmed
        return self.is_whole and is_confirmed and holder != self.unsure


def coin_by_receipt(tx: Transaction, chain: Chain, events: Sequence[TokenEvent]) -> Coin:
    """Whole where the chain logs every move, or no code could have made one."""
    outer, logged = _outer(tx), _logged(tx, chain, events)
    unsure = tx.sender if tx.minted is None else None
    if tx.type == types.ARBITRUM_TICKET:  # it shares its deposit out by rules that leave no trace
        return Coin((), is_whole=False)
    if tx.succeeded is False:
        return Coin(outer, unsure=unsure)
    if _logs_every_move(tx, chain) and (rest := _without_own_value(tx, logged)) is not None:
        return Coin(outer, rest, unsure=unsure)
    if tx.to and tx.to == chain.wrapped:
        unwraps = [move for move in wraps_in(events) if move.sender == tx.to]
        return Coin(outer, unwraps, is_whole=bool(tx.succeeded), unsure=unsure)
    is_whole = ran_no_code(tx) or (tx.to is not None and tx.to == chain.native_alias)
    return Coin(outer, _beside_a_trace(tx, chain, logged), is_whole, unsure=unsure)


def needs_a_trace(tx: Transaction, chain: Chain, coin: Coin) -> bool:
    """Polygon logs every move but a self-destruct's."""
    has_a_hole = chain.coin_logs == "other" and tx.succeeded is not False and not ran_no_code(tx)
    return tx.type != types.ARBITRUM_TICKET and (has_a_hole or not coin.is_whole)


def coin_by_inside(
    tx: Transaction, chain: Chain, events: Sequence[TokenEvent], inside: Inside
) -> Coin:
    known = coin_by_receipt(tx, chain, events)
    if inside.teller is None:
        return known
    logged = _beside_a_trace(tx, chain, _logged(tx, chain, events))
    told_by: ToldBy = "trace" if inside.teller == "trace" else "indexer"
    moves, confirmed = inside.moves, None
    if inside.confirmed is not None:
        told_by, confirmed = "checked_indexer", frozenset(inside.confirmed)
        moves = tuple(move for move in moves if not confirmed.isdisjoint(move[:2]))
    outer = known.outer if tx.succeeded else _outer(tx, has_stood=inside.teller == "trace")
    return Coin(outer, [*moves, *logged], True, told_by, confirmed, known.unsure)


def coin_as_seen(tx: Transaction, chain: Chain, events: Sequence[TokenEvent]) -> Coin:
    """The value and the logged transfers, as if there were no others. Early reports cite that."""
    logged = _as_transfers(tx, events)
    rest = _without_own_value(tx, logged) if _logs_every_move(tx, chain) else None
    unsure = tx.sender if tx.minted is None else None
    return Coin(_outer(tx), logged if rest is None else rest, unsure=unsure)


def wraps_in(events: Sequence[TokenEvent]) -> list[Move]:
    """The coin that went into the wrapped coin's contract, and out of it."""
    return [
        Move(e.recipient, e.log.address, e.amount)
        if e.kind == "wrap"
        else Move(e.log.address, e.sender, e.amount)
        for e in events
        if e.kind in ("wrap", "unwrap") and e.amount
    ]


def net_of(moves: Iterable[Move]) -> Counter[Address]:
    net = Counter[Address]()
    for sender, recipient, amount in moves:
        net[sender] -= amount
        net[recipient] += amount
    return net


def sinks_of(chain: Chain) -> set[Address]:
    """Where coin comes from or goes to without anyone's balance changing by it."""
    if chain.evm == "arbitrum":
        return {ZERO_ADDRESS, _ARB_SYS}
    if chain.native_alias and chain.coin_logs == "transfer":
        return {ZERO_ADDRESS, _BOOTLOADER, chain.native_alias}
    return {ZERO_ADDRESS}


def _outer(tx: Transaction, has_stood: bool = False) -> list[Move]:
    """`has_stood` is for a receipt with no status, where a trace shows that the value moved."""
    moves = [Move(ZERO_ADDRESS, tx.sender, tx.minted or 0)]
    if tx.succeeded or (tx.succeeded is None and (has_stood or ran_no_code(tx))):
        moves.append(Move(tx.sender, tx.to or tx.created or ZERO_ADDRESS, tx.value))
    return [move for move in moves if move.amount]


def _logs_every_move(tx: Transaction, chain: Chain) -> bool:
    by_alias = chain.native_alias is not None and chain.coin_logs in ("transfer", "other")
    return by_alias or any(log.address == SYSTEM_EMITTER for log in tx.logs)


def _beside_a_trace(tx: Transaction, chain: Chain, logged: list[Move]) -> list[Move]:
    """Celo's token moves the coin itself, by a precompile, which a trace does not show."""
    return [] if _logs_every_move(tx, chain) else logged


def _logged(tx: Transaction, chain: Chain, events: Sequence[TokenEvent]) -> list[Move]:
    if chain.coin_logs == "other":
        return list(_polygon_moves(tx, chain))
    return [*_zksync_mints(tx, chain), *_as_transfers(tx, events)]


def _as_transfers(tx: Transaction, events: Sequence[TokenEvent]) -> list[Move]:
    moves = (Move(e.sender, e.recipient, e.amount) for e in events if e.kind == "native")
    is_paid_on_l1 = tx.type == types.ZKSYNC_DEPOSIT
    return [move for move in moves if is_paid_on_l1 or _BOOTLOADER not in move[:2]]


def _zksync_mints(tx: Transaction, chain: Chain) -> Iterator[Move]:
    for log in tx.logs if chain.coin_logs == "transfer" else ():
        if (log.address, log.topics[:1], len(log.topics)) == (chain.native_alias, (_MINT,), 2):
            yield Move(ZERO_ADDRESS, Address.of(log.topics[1][12:]), abi.uint(log.data) or 0)


def _polygon_moves(tx: Transaction, chain: Chain) -> Iterator[Move]:
    """The node's own logs name the alias as their token. The alias's code logs the same again."""
    for log in tx.logs:
        is_own = log.address == chain.native_alias and len(log.topics) == 4
        if is_own and log.topics[:2] == (_LOG_TRANSFER, log.address.word):
            sender, recipient = (Address.of(topic[12:]) for topic in log.topics[2:])
            yield Move(sender, recipient, abi.uint(log.data) or 0)


def _without_own_value(tx: Transaction, logged: list[Move]) -> list[Move] | None:
    """None if it is not among them, so that the logs cannot be all."""
    own = Move(tx.sender, tx.to or tx.created or ZERO_ADDRESS, tx.value)
    if own in logged:
        at = logged.index(own)
        return logged[:at] + logged[at + 1 :]
    return None if tx.value and tx.succeeded and own.sender != own.recipient else logged


def ran_no_code(tx: Transaction) -> bool:
    """Whether its gas shows that no code ran, or too little to move coin."""
    if tx.type in (types.ARBITRUM_DEPOSIT, types.ARBITRUM_INTERNAL):
        return True
    data = tx.input or b""
    intrinsic = (21_000 if tx.to else 53_000) + 16 * len(data) - 12 * data.count(0)
    spare = tx.gas_used - tx.l1_gas - (tx.access_gas or 0) - intrinsic
    if tx.type < 2:  # it may be from before London, when refunds could hide what was spent
        return spare == 0
    for_logs = sum(375 * (1 + len(log.topics)) + 8 * len(log.data) for log in tx.logs)
    return 0 <= spare - for_logs < _LEAST_GAS_TO_MOVE_COIN
