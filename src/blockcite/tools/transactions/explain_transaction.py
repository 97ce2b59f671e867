import re
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from blockcite.evm.chains import NATIVE_DECIMALS
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.transactions import OP_DEPOSIT, Transaction
from blockcite.evm.values import Address, Amount, iso_time
from blockcite.runtime import Fact, Output
from blockcite.tools._facts import address_fact, coin_fact
from blockcite.tools.parameters import ChainId, chain_tool, text_parameter
from blockcite.tools.transactions.receipts import (
    EventRow,
    NetRow,
    SwapRow,
    activity_facts,
    activity_gaps,
    read_activity,
)


def _tx_hash(text: str) -> str:
    if not re.fullmatch(r"0x[0-9a-f]{64}", text.lower()):
        raise ValueError("must be a transaction's hash, 0x and 64 hex digits; an address has 40")
    return text.lower()


TxHash = Annotated[str, *text_parameter(_tx_hash, "0x and 64 hex digits")]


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


@chain_tool("transactions")
async def explain_transaction(
    task: ChainTask, chain_id: ChainId, tx_hash: TxHash
) -> Output[Explanation]:
    """Reads one mined transaction on one chain, up to the pin: status, sender, fee, value, logged
    transfers, approvals, swaps and net change per address (whole tokens); not internal ETH
    transfers, not why it failed. A reverted one is ok; a pending or unknown hash is unavailable.
    A few reads; lists 40 events at most. Use for "What did transaction 0x… do?"; for an address's
    history use list_recent_transfers.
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
    names = {"tx": tx.hash, "block": tx.block}
    facts = _outline(task, tx, data) + [
        replace(
            fact,
            wording=task.say(
                "In transaction {tx} of block {block}, {claim}", claim=fact.wording, **names
            ),
        )
        for fact in _payments(task, reader, tx) + activity_facts(task, reader, activity)
    ]
    facts = [
        replace(fact, basis=("fee" if fact.name.startswith("fee") else "transaction", tx.hash))
        for fact in facts
    ]
    return Output(
        data, facts, reader.provenance(), _gaps(task, tx) + activity_gaps(task, tx, activity)
    )


def _coins(wei: int) -> Amount:
    return Amount.of(wei, NATIVE_DECIMALS)


def _outline(task: ChainTask, tx: Transaction, data: Explanation) -> list[Fact]:
    names, facts = {"tx": tx.hash, "block": tx.block}, []
    if data.status:
        wording = task.say("Transaction {tx} of block {block} {value}", **names)
        shown = task.say("succeeded") if tx.succeeded else task.say("failed")
        facts.append(Fact(wording, data.status, None, "status", tx.hash, "status", shown))
    parties = [
        (
            "sender",
            tx.sender,
            task.say("Transaction {tx} of block {block} came from {value}", **names),
        ),
        ("to", tx.to, task.say("Transaction {tx} of block {block} went to {value}", **names)),
        (
            "created",
            tx.created if tx.succeeded else None,
            task.say("Transaction {tx} of block {block} created contract {value}", **names),
        ),
    ]
    facts += [address_fact(name, words, tx.hash, party) for name, party, words in parties if party]
    block = task.say("Transaction {tx} is in block {value}", **names)
    time = task.say("Transaction {tx} of block {block} was mined at {value}", **names)
    return [
        *facts,
        Fact(block, str(tx.block), None, "number", tx.hash, "block"),
        Fact(time, data.time, None, "time", tx.hash, "time"),
    ]


def _payments(task: ChainTask, reader: Reader, tx: Transaction) -> list[Fact]:
    value = task.say("{sender} attached {value}", sender=tx.sender)
    if tx.succeeded is False and tx.value:
        value = task.say("{sender} attached {value}, which did not move", sender=tx.sender)
    rows = [
        ("value", tx.value, value),
        ("fee", sum(tx.fees.values()), task.say("the fee was {value}")),
        ("fee:blob", tx.fees.get("blob"), task.say("the fee included {value} for blobs")),
        ("fee:l1", tx.fees.get("l1"), task.say("the fee included {value} for L1 data")),
        (
            "minted",
            tx.minted or None,
            task.say("a deposit from L1 credited {sender} with {value}", sender=tx.sender),
        ),
    ]
    return [
        coin_fact(reader, name, words, tx.sender, wei)
        for name, wei, words in rows
        if wei is not None
    ]


def _gaps(task: ChainTask, tx: Transaction) -> list[str]:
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
    return [note for applies, note in gaps if applies]
