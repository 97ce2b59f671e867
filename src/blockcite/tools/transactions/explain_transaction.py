import re
from dataclasses import dataclass
from typing import Annotated, Literal

from blockcite.evm.assets import Asset
from blockcite.evm.chains import NATIVE_DECIMALS
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.transactions import OP_DEPOSIT, Transaction
from blockcite.evm.values import Address, Amount, iso_time
from blockcite.measures.transactions import Field, OfTransaction, Payment, Purpose, TransactionField
from blockcite.runtime import Fact, Output
from blockcite.runtime.facts import Value
from blockcite.runtime.gaps import Gap, note
from blockcite.runtime.provenance import Basis, Included
from blockcite.tools.contract import chain_tool
from blockcite.tools.parameters import (
    ChainId,
    Part,
    text_parameter,
)
from blockcite.tools.transactions import TRANSACTIONS
from blockcite.tools.transactions.receipts import (
    EventRow,
    NetRow,
    SwapRow,
    activity_gaps,
    measured,
    read_activity,
)


def _tx_hash(text: str) -> str:
    if not re.fullmatch(r"0x[0-9a-f]{64}", text.lower()):
        raise ValueError("must be a transaction's hash, 0x and 64 hex digits; an address has 40")
    return text.lower()


TxHash = Annotated[str, *text_parameter(_tx_hash, "0x and 64 hex digits"), Part.TRANSACTION]


@dataclass(frozen=True)
class Explanation:
    status: Literal["succeeded", "failed"] | None
    block: int
    time: str
    type: int
    sender: Address
    to: Address | None
    created: Address | None
    selector: str | None
    value: Amount
    """What it offered, which moved only if it succeeded."""
    minted: Amount | None
    gas_used: int
    fee: Amount
    fee_parts: dict[str, Amount]
    events: list[EventRow]
    swaps: list[SwapRow]
    net: list[NetRow]
    left_out: dict[str, int]


@chain_tool(TRANSACTIONS)
async def explain_transaction(
    task: ChainTask, chain_id: ChainId, tx_hash: TxHash
) -> Output[Explanation]:
    """Reads one mined transaction on one chain, up to the pin: status, sender, fee, value, logged
    transfers, approvals, swaps and net change per address (whole tokens); not internal ETH
    transfers, not why it failed. A reverted one is ok; a pending or unknown hash is unavailable.
    A few reads; lists 40 events, then flagged ones. Use for "What did transaction 0x… do?";
    for an address's history use list_recent_transfers.
    """
    reader = await task.reader(chain_id)
    tx = await reader.transaction(tx_hash)
    time = iso_time((await reader.header(tx.block)).timestamp)
    activity = await read_activity(reader, tx)
    task.blocks_given.add((chain_id, tx.block))
    data = Explanation(
        status=None if tx.succeeded is None else "succeeded" if tx.succeeded else "failed",
        block=tx.block,
        time=time,
        type=tx.type,
        sender=tx.sender,
        to=tx.to,
        created=tx.created,
        selector="0x" + tx.selector.hex() if tx.selector else None,
        value=_coins(tx.value),
        minted=_coins(tx.minted) if tx.type == OP_DEPOSIT else None,
        gas_used=tx.gas_used,
        fee=_coins(sum(tx.fees.values())),
        fee_parts={part: _coins(wei) for part, wei in tx.fees.items()},
        events=activity.events,
        swaps=activity.swaps,
        net=activity.net,
        left_out=activity.left_out,
    )
    readings = [*_outline(tx, data), *_payments(reader, tx), *measured(reader.chain, tx, activity)]
    facts = [_fact(measure, value) for measure, value in readings]
    return Output(data, facts, unknown=_gaps(task, tx) + activity_gaps(task, tx, activity))


def _fact(measure: OfTransaction, value: Value) -> Fact:
    is_fee = isinstance(measure, Payment) and measure.is_fee
    included = Included(transactions=(measure.tx_hash,), with_fees=is_fee)
    return Fact.of(measure, value, Basis.INCLUDED, included=included)


def _coins(wei: int) -> Amount:
    return Amount.of(wei, NATIVE_DECIMALS)


def _outline(tx: Transaction, data: Explanation) -> list[tuple[TransactionField, Value]]:
    fields: dict[Field, Value | None] = {
        "status": data.status,
        "sender": tx.sender,
        "to": tx.to,
        "created": tx.created if tx.succeeded else None,
        "block": tx.block,
        "time": data.time,
    }
    return [
        (TransactionField(tx.hash, tx.block, field), value)
        for field, value in fields.items()
        if value is not None
    ]


def _payments(reader: Reader, tx: Transaction) -> list[tuple[Payment, int]]:
    payments: dict[Purpose, int | None] = {
        "unmoved_value" if tx.succeeded is False and tx.value else "value": tx.value,
        "fee": sum(tx.fees.values()),
        "fee:blob": tx.fees.get("blob"),
        "fee:l1": tx.fees.get("l1"),
        "minted": tx.minted or None,
    }
    coin = Asset.coin(reader.chain)
    return [
        (Payment(tx.hash, tx.block, tx.sender, coin, purpose), wei)
        for purpose, wei in payments.items()
        if wei is not None
    ]


def _gaps(task: ChainTask, tx: Transaction) -> list[Gap]:
    gaps = [
        (
            tx.succeeded is not False,
            task.say("Native coin that contracts passed on without a log was not seen."),
        ),
        (
            tx.succeeded is False,
            task.say("The receipt of {tx} does not say why it failed.", tx=tx.hash),
        ),
        (
            tx.succeeded is None,
            task.say(
                "The receipt of {tx} has no status, so its value may not have moved.", tx=tx.hash
            ),
        ),
        (tx.type == OP_DEPOSIT, task.say("What deposit {tx} cost on L1 was not read.", tx=tx.hash)),
        (tx.has_operator_fee, task.say("The fee of {tx} leaves out an operator fee.", tx=tx.hash)),
    ]
    return [note(tx.hash, text) for applies, text in gaps if applies]
