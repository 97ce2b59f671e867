"""The `data` of `explain_transaction`."""

from dataclasses import dataclass
from typing import Any, Literal

from blockcite.evm.abi.catalog import Decoded
from blockcite.evm.chains import NATIVE_DECIMALS
from blockcite.evm.inside import ToldBy
from blockcite.evm.transactions import DEPOSITS
from blockcite.evm.values import Address, Amount, iso_time
from blockcite.measures.calls import OperationKind
from blockcite.measures.inside import ReasonKind, ReasonSource
from blockcite.runtime.untrusted import Untrusted
from blockcite.tools.transactions.calls import Call
from blockcite.tools.transactions.decoder import Name, name_of, values_of
from blockcite.tools.transactions.delegations import DelegationRow
from blockcite.tools.transactions.findings import Findings
from blockcite.tools.transactions.other_logs import DecodedRow, UndecodedRow, decoded_row
from blockcite.tools.transactions.reasons import Reason
from blockcite.tools.transactions.rows import EventRow, NetRow, SwapRow


@dataclass(frozen=True)
class OperationRow:
    kind: OperationKind
    account: Address
    succeeded: bool
    revert_reason: Untrusted | None


@dataclass(frozen=True)
class CallRow:
    caller: Address
    to: Address
    is_delegate: bool
    """The caller runs the code at `to` as its own."""
    value: Amount
    selector: str | None
    function: Name | None
    arguments: list[Any] | None
    succeeded: bool | None
    """As its operation did, or else the transaction."""


@dataclass(frozen=True)
class MoveRow:
    sender: Address
    recipient: Address
    amount: Amount


@dataclass(frozen=True)
class Explanation:
    summary: str
    status: Literal["succeeded", "failed"] | None
    """The receipt's. One of `operations` can fail in a transaction that succeeds."""
    block: int
    time: str
    type: int
    sender: Address
    to: Address | None
    created: Address | None
    selector: str | None
    function: Name | None
    arguments: list[Any] | None
    revert_reason: Untrusted | None
    revert_kind: ReasonKind | None
    revert_source: ReasonSource | None
    operations: list[OperationRow]
    calls: list[CallRow]
    delegations: list[DelegationRow]
    value: Amount
    """What it offered, which moved only if it succeeded."""
    minted: Amount | None
    gas_used: int
    fee: Amount | None
    fee_token: Address | None
    fee_parts: dict[str, Amount]
    events: list[EventRow]
    swaps: list[SwapRow]
    coin_source: ToldBy | Literal["receipt"] | None
    """How the coin that code moved is known. With None, `net` has no coin."""
    internal: list[MoveRow]
    net: list[NetRow]
    decoded: list[DecodedRow]
    undecoded: list[UndecodedRow]
    left_out: dict[str, int]


def explanation(found: Findings, summary: str) -> Explanation:
    tx, fee, coin = found.tx, found.fee, found.coin
    own, inner = (found.functions[0][1], found.functions[1:]) if found.functions else (None, [])
    reasons = {id(each.operation): each.text for each in found.reasons}
    first = next(iter(found.reasons), None)
    parts = {part: amount for part, amount in fee.parts.items() if amount is not None}
    return Explanation(
        summary=summary,
        status=None if tx.succeeded is None else "succeeded" if tx.succeeded else "failed",
        block=tx.block,
        time=iso_time(found.header.timestamp),
        type=tx.type,
        sender=tx.sender,
        to=tx.to,
        created=tx.created,
        selector="0x" + tx.selector.hex() if tx.selector else None,
        function=name_of(own) if own else None,
        arguments=values_of(own, tx.input or b"") if own else None,
        revert_reason=first.text if first else None,
        revert_kind=_kind_of(first) if first else None,
        revert_source=first.source if first else None,
        operations=[
            OperationRow(each.kind, each.account, each.succeeded, reasons.get(id(each)))
            for each in found.operation_rows
        ],
        calls=[_call_row(call, decoded, tx.succeeded) for call, decoded in inner],
        delegations=list(found.delegations),
        value=_coins(tx.value),
        minted=_coins(tx.minted) if tx.type in DEPOSITS and tx.minted is not None else None,
        gas_used=tx.gas_used,
        fee=None if fee.total is None else found.tokens.amount(tx.fee_token, fee.total),
        fee_token=tx.fee_token,
        fee_parts={part: found.tokens.amount(tx.fee_token, n) for part, n in parts.items()},
        events=[row for _, row in found.event_rows],
        swaps=found.swap_rows,
        coin_source=coin.told_by or ("receipt" if coin.is_whole else None),
        internal=[MoveRow(*move[:2], _coins(move.amount)) for _, move in found.move_rows],
        net=found.net_rows,
        decoded=[decoded_row(*each) for each in found.decoded_rows],
        undecoded=found.undecoded_rows,
        left_out=found.left_out,
    )


def _kind_of(reason: Reason) -> ReasonKind:
    return "no_reason" if reason.is_beside_the_point else reason.kind


def _call_row(call: Call, decoded: Decoded | None, succeeded: bool | None) -> CallRow:
    return CallRow(
        caller=call.caller,
        to=call.to,
        is_delegate=call.is_delegate,
        value=_coins(call.value),
        selector=f"0x{call.data[:4].hex()}" if len(call.data) >= 4 else None,
        function=name_of(decoded) if decoded else None,
        arguments=values_of(decoded, call.data) if decoded else None,
        succeeded=call.operation.succeeded if call.operation else succeeded,
    )


def _coins(wei: int) -> Amount:
    return Amount.of(wei, NATIVE_DECIMALS)
