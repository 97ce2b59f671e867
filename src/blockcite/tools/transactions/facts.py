"""A transaction's findings as facts, the most telling first."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from blockcite.evm.abi.catalog import Decoded
from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.evm.values import ZERO_ADDRESS, iso_time
from blockcite.ledger.coin import ran_no_code
from blockcite.measures.actions import Action, Side, Verb
from blockcite.measures.calls import (
    CalledFunction,
    DelegateNow,
    Delegation,
    FailedPayment,
    LeftOut,
    Operation,
    OtherLog,
)
from blockcite.measures.inside import CoinMove, CoinSource, FailureReason
from blockcite.measures.transactions import (
    Field,
    LoggedEvent,
    NetChange,
    OfTransaction,
    Payment,
    Purpose,
    SwapLeg,
    TransactionField,
)
from blockcite.runtime import Fact
from blockcite.runtime.facts import Value
from blockcite.runtime.provenance import Basis, Included
from blockcite.tools.transactions.calls import TRANSFER, TRANSFER_FROM, Call
from blockcite.tools.transactions.decoder import Name, name_of, with_values
from blockcite.tools.transactions.findings import Findings
from blockcite.tools.transactions.flows import COIN, Good
from blockcite.tools.transactions.scene import Deed
from blockcite.tools.transactions.verbs import control_changes

MOST_DEEDS, MOST_GOODS, MOST_CHANGES = 10, 4, 10
_TRANSFERS = (TRANSFER, TRANSFER_FROM)

Reading = tuple[OfTransaction, Value]


def facts_of(found: Findings) -> list[Fact]:
    """Without those on a token or a pool that could not be read."""
    groups: Sequence[Callable[[Findings], Iterator[Reading]]]
    groups = (
        _outline,
        _payments,
        _failures,
        _actions,
        _calls,
        _delegations,
        _coin,
        _logs,
        _net,
        _swaps,
        _events,
    )
    if found.is_early:  # a program in such a report names every fact that it was given
        groups = (_outline, _payments, _net, _swaps, _events)
    readings = (reading for group in groups for reading in group(found))
    return [_fact(found, *each) for each in readings if _is_read(found, each[0])]


def _fact(found: Findings, measure: OfTransaction, value: Value) -> Fact:
    is_fee = isinstance(measure, Payment) and measure.is_fee
    included = Included(transactions=(measure.tx_hash,), with_fees=is_fee)
    return Fact.of(measure, value, _basis(found, measure), included=included)


def _basis(found: Findings, measure: OfTransaction) -> Basis:
    # That no code ran on Arbitrum shows in a field of the receipt that no block commits to.
    is_told = bool(found.coin.told_by or (found.tx.l1_gas and found.coin.is_whole))
    match measure:
        case FailureReason(source="replay"):
            return Basis.SIMULATED
        case FailureReason(source="trace"):
            return Basis.TRACED
        case NetChange() | CoinMove() | Action() if measure.asset.token is None and is_told:
            return Basis.TRACED
        case CoinSource() if is_told:
            return Basis.TRACED
    return Basis.INCLUDED


def _is_read(found: Findings, measure: OfTransaction) -> bool:
    if isinstance(measure, SwapLeg) and measure.pool in found.tokens.errors:
        return False
    if isinstance(measure, LoggedEvent | Action) and measure.item is not None:
        return measure.asset.token not in found.tokens.errors
    asset = getattr(measure, "asset", None)
    return asset is None or found.tokens.is_read(asset.token)


def _outline(found: Findings) -> Iterator[Reading]:
    tx = found.tx
    failed = dict.fromkeys(each.account for each in found.operation_rows if not each.succeeded)
    if tx.succeeded is not None:
        inside = () if found.is_early else tuple(failed)
        status = TransactionField(tx.hash, tx.block, "status", inside)
        yield status, "succeeded" if tx.succeeded else "failed"
    fields: dict[Field, Value | None] = {
        "sender": tx.sender,
        "to": tx.to,
        "created": tx.created if tx.succeeded else None,
        "block": tx.block,
        "time": iso_time(found.header.timestamp),
    }
    for field, value in fields.items():
        if value is not None:
            yield TransactionField(tx.hash, tx.block, field), value


def _payments(found: Findings) -> Iterator[Reading]:
    tx, parts = found.tx, found.fee.parts
    payments: dict[Purpose, int | None] = {
        "unmoved_value" if tx.succeeded is False and tx.value else "value": tx.value,
        "fee": found.fee.total,
        "fee:execution": parts["execution"] if len(parts) > 1 and not found.is_early else None,
        "fee:blob": parts.get("blob"),
        "fee:l1": parts.get("l1"),
        "minted": tx.minted or None,
    }
    for purpose, amount in payments.items():
        asset = found.tokens.asset(tx.fee_token if purpose.startswith("fee") else None)
        if amount is not None:
            yield Payment(tx.hash, tx.block, tx.sender, asset, purpose), amount


def _failures(found: Findings) -> Iterator[Reading]:
    at = (found.tx.hash, found.tx.block)
    for each in sorted(found.operation_rows, key=lambda each: each.succeeded):
        operation = Operation(*at, each.account, each.kind, each.log.position, each.log.address)
        yield operation, "succeeded" if each.succeeded else "failed"
    for reason in found.reasons:
        failure = FailureReason(
            *at,
            kind=reason.kind,
            source=reason.source,
            account=reason.operation.account if reason.operation else None,
            log_index=reason.operation.log.position if reason.operation else None,
            callee=reason.callee,
        )
        yield failure, reason.value


def _actions(found: Findings) -> Iterator[Reading]:
    # Which deed is which can turn on whether a token is an NFT.
    if not found.tokens.errors:
        for number, deed in enumerate(found.deeds[:MOST_DEEDS]):
            yield from _parts(found, number, deed)
    yield from islice(control_changes(found.tx, found.scene.known), MOST_CHANGES)


def _parts(found: Findings, number: int, deed: Deed) -> Iterator[Reading]:
    sides: dict[Side, dict[Good, int]] = {"main": deed.main, "gave": deed.gave, "got": deed.got}
    for side, goods in sides.items():
        is_attached = deed.is_coin_at_most and (side == "gave" or not deed.gave)
        for good, amount in islice(goods.items(), MOST_GOODS):
            action = Action(
                found.tx.hash,
                found.tx.block,
                number=number,
                actor=deed.actor,
                verb=deed.verb,
                side=side,
                asset=found.tokens.asset(good.token),
                other=deed.other,
                owner=deed.owner,
                beneficiary=deed.beneficiary,
                is_nft=good.is_nft,
                item=None if good.item is None else str(good.item),
                is_at_most=good == COIN and is_attached and deed.verb is not Verb.PAID,
                is_claimed=deed.is_claimed,
                has_more=len(goods) > MOST_GOODS,
                flags=found.tokens.flags(good.token),
                told_by=found.coin.told_by if good == COIN else None,
            )
            yield action, good.item if good.is_nft and good.item is not None else amount


def _calls(found: Findings) -> Iterator[Reading]:
    tx = found.tx
    for position, (call, decoded) in enumerate(found.functions):
        has_stood = bool(tx.succeeded) and call.has_stood
        is_a_note = not (decoded or position) and has_stood and ran_no_code(tx)
        if call.is_delegate or (len(call.data) >= 4 and not is_a_note):
            is_silent = has_stood and call.data[:4] in _TRANSFERS and not found.events
            called = CalledFunction(
                tx.hash,
                tx.block,
                position=position,
                caller=call.caller,
                to=call.to,
                moved_nothing=is_silent and not call.is_delegate,
                is_delegate=call.is_delegate,
            )
            yield called, _function(call, decoded, has_stood)
        if position and call.value and not has_stood:
            coin = Asset.coin(found.chain)
            yield FailedPayment(tx.hash, tx.block, position, call.caller, call.to, coin), call.value


def _function(call: Call, decoded: Decoded | None, has_stood: bool) -> Name:
    """One that failed left no log of what it asked for, so that is given, if it is short."""
    if decoded is None:
        return f"0x{call.data[:4].hex()}"
    is_short = len(call.data) <= 4 + 3 * 32
    return with_values(decoded) if is_short and not has_stood else name_of(decoded)


def _delegations(found: Findings) -> Iterator[Reading]:
    tx = found.tx
    for position, row in enumerate(found.delegations):
        if row.account:
            delegation = Delegation(
                tx.hash,
                tx.block,
                account=row.account,
                position=position,
                is_clearing=row.delegate == ZERO_ADDRESS,
                is_for_this_chain=row.chain_id in (0, found.chain.id),
            )
            yield delegation, row.delegate
    for account, now in {row.account: row.delegate_now for row in found.delegations}.items():
        if account and now:
            yield DelegateNow(tx.hash, tx.block, account), now


def _coin(found: Findings) -> Iterator[Reading]:
    at, coin = (found.tx.hash, found.tx.block), found.coin
    if coin.told_by and (coin.inner or coin.told_by != "trace"):
        yield CoinSource(*at), coin.told_by
    elif not coin.is_whole and not _is_a_plain_token_call(found):
        yield CoinSource(*at), "unseen"
    for position, (sender, to, amount) in found.move_rows:
        yield CoinMove(*at, position, sender, to, Asset.coin(found.chain), coin.told_by), amount


def _is_a_plain_token_call(found: Findings) -> bool:
    """Nothing in it hints at coin, so that the caveat can stay under Unknown."""
    tx = found.tx
    is_of_a_token = bool(found.events) and {log.address for log in tx.logs} == {tx.to}
    mints_or_burns = any(ZERO_ADDRESS in (e.sender, e.recipient) for e in found.events)
    return is_of_a_token and not (tx.value or mints_or_burns)


def _logs(found: Findings) -> Iterator[Reading]:
    at = (found.tx.hash, found.tx.block)
    if count := sum(found.cut.values()) + len(found.deeds[MOST_DEEDS:]):
        yield LeftOut(*at), count
    for log, decoded in found.decoded_rows:
        yield OtherLog(*at, log.position, log.address, is_decoded=True), with_values(decoded)
    for row in found.undecoded_rows:
        yield OtherLog(*at, row.log_index, row.emitter, is_decoded=False), row.topic or "0x"


def _net(found: Findings) -> Iterator[Reading]:
    for row in found.net_rows:
        change = NetChange(
            found.tx.hash,
            found.tx.block,
            holder=row.address,
            asset=found.tokens.asset(row.token),
            flags=tuple(map(Flag, row.flags)),
            told_by=None if row.token else found.coin.told_by,
        )
        yield change, int(row.change.raw_amount)


def _swaps(found: Findings) -> Iterator[Reading]:
    for swap in found.swap_rows:
        for side, (token, taken) in enumerate(zip(swap.tokens, swap.taken, strict=True)):
            leg = SwapLeg(
                found.tx.hash,
                found.tx.block,
                log_index=swap.log_index,
                version=swap.version,
                pool=swap.pool,
                pool_id=swap.pool_id,
                side=side,
                asset=found.tokens.asset(token) if token else None,
            )
            yield leg, int(taken.raw_amount)


def _events(found: Findings) -> Iterator[Reading]:
    for event, row in found.event_rows:
        logged = LoggedEvent(
            found.tx.hash,
            found.tx.block,
            log_index=row.log_index,
            event=row.kind,
            sender=row.sender,
            recipient=row.recipient,
            asset=Asset.of(found.chain, row.token, row.amount.decimals if row.amount else None),
            flags=tuple(map(Flag, row.flags)),
            is_permit=event.is_permit,
            keeper=event.keeper,
            expires=event.expires,
            item=None if event.item is None else str(event.item),
            part=event.part,
        )
        yield logged, event.amount if row.amount else row.token_id or row.recipient
