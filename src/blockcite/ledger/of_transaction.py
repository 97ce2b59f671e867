"""The movements of one transaction, whoever made them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from blockcite.evm.abi.events import decode_event
from blockcite.evm.chains import Chain
from blockcite.evm.inside import Frame, Inside, moves_in
from blockcite.evm.transactions import DEPOSITS, ZKSYNC_DEPOSIT, Move, Transaction
from blockcite.evm.values import ZERO_ADDRESS, Address, Block, Log
from blockcite.ledger.coin import coin_by_inside, coin_by_receipt, needs_a_trace, wraps_in
from blockcite.ledger.fees import fee_of
from blockcite.ledger.movement import TOKEN_EVENTS, Kind, Movement, Seen
from blockcite.ledger.token_events import standard_events


def may_hide_coin(tx: Transaction, chain: Chain) -> bool:
    """Whether code could have moved coin that its receipt does not show."""
    return needs_a_trace(tx, chain, coin_by_receipt(tx, chain, standard_events(tx, chain)))


def coin_movements(tx: Transaction, chain: Chain, frames: Sequence[Frame] = ()) -> list[Movement]:
    """Without the fee, and not yet numbered. With no `frames`, only what the receipt shows."""
    events = standard_events(tx, chain)
    moves = coin_by_receipt(tx, chain, events).moves
    moves += (Counter(wraps_in(events)) - Counter(moves)).elements()
    shown = Counter(moves)
    if frames and not frames[0].halt:
        moves = coin_by_inside(tx, chain, events, Inside(moves_in(frames), "trace")).moves
    destroyed = {(each.sender, each.value) for each in frames if each.kind == "destroy"}
    movements = []
    for move in (move for move in moves if move.amount):
        seen = Seen.IN_BLOCK if shown[move] > 0 else Seen.IN_TRACE
        shown[move] -= 1
        is_left = seen is Seen.IN_TRACE and (move.sender, move.amount) in destroyed
        kind = Kind.SELF_DESTRUCT if is_left else _kind(move, tx, chain)
        sender = None if kind is Kind.DEPOSIT else move.sender
        movements.append(Movement(tx.block, 0, tx.hash, None, sender, *move[1:], kind, seen))
    return movements


def _kind(move: Move, tx: Transaction, chain: Chain) -> Kind:
    if move.sender == ZERO_ADDRESS and tx.type in (*DEPOSITS, ZKSYNC_DEPOSIT):
        return Kind.DEPOSIT
    if move.recipient == chain.wrapped:
        return Kind.WRAP
    return Kind.UNWRAP if move.sender == chain.wrapped else Kind.TRANSFER


def fee_movement(tx: Transaction, chain: Chain, header: Block) -> Movement | None:
    """If the receipt leaves a part out, this holds the others, and a balance tells the rest."""
    fee = fee_of(tx, chain, header)
    known = sum(filter(None, fee.parts.values()))
    if tx.fee_token or not (known or fee.missing):
        return None
    seen = Seen.IN_BALANCE if fee.missing else Seen.IN_BLOCK
    return Movement(tx.block, 0, tx.hash, None, tx.sender, None, known, Kind.FEE, seen)


def token_movements(logs: Iterable[Log], chain: Chain) -> list[Movement]:
    events = (decode_event(log, chain) for log in logs)
    return [Movement.logged(event) for event in events if event and event.kind in TOKEN_EVENTS]


def token_movements_of(
    holder: Address, transactions: Iterable[Transaction], chain: Chain
) -> list[Movement]:
    moved = token_movements((log for tx in transactions for log in tx.logs), chain)
    return [each for each in moved if holder in (each.sender, each.recipient)]
