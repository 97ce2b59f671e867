import asyncio
import re
from dataclasses import dataclass, replace
from typing import Annotated

from blockcite.evm.abi.events import Event
from blockcite.evm.protocols.erc20 import Emitter, read_balance, read_emitter
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Amount, Coverage
from blockcite.ledger import poisoning
from blockcite.ledger.history import MAX_KEPT, Flow, History
from blockcite.runtime import Fact, Output
from blockcite.tools._facts import at_least, coin_fact, no_decimals, not_a, token_fact
from blockcite.tools.parameters import (
    SCAN_RATE,
    Account,
    BlockRef,
    ChainId,
    TokenOrAny,
    chain_tool,
    text_parameter,
)
from blockcite.tools.scans import busiest_tokens, gaps, scan, scan_provenance

PAGE = 10
_COUNTERPARTIES = 5


def _cursor(text: str) -> str:
    if not re.fullmatch(r"start|[0-9]{1,18}-[0-9]{1,9}", text):
        raise ValueError('must be "start", or a next_cursor exactly as it was given')
    return text


Cursor = Annotated[str, *text_parameter(_cursor, '"start" or next_cursor')]


@dataclass(frozen=True)
class Transfer:
    block: int
    tx_hash: str
    log_index: int
    token: Address
    sender: Address
    recipient: Address
    amount: Amount
    flags: list[str]


@dataclass(frozen=True)
class Counterparty:
    address: Address
    transfers: int


@dataclass(frozen=True)
class Transfers:
    transfers: list[Transfer]
    count: int
    totals: dict[Address, dict[str, Amount]]
    """For each token, `in` and `out`."""
    counterparties: list[Counterparty]
    covered: Coverage
    complete: bool
    next_cursor: str | None


@chain_tool("history", SCAN_RATE)
async def list_recent_transfers(
    task: ChainTask,
    chain_id: ChainId,
    address: Account,
    token: TokenOrAny,
    from_block: BlockRef,
    to_block: BlockRef,
    cursor: Cursor,
) -> Output[Transfers]:
    """Scans an address's ERC-20 transfers in a block range on one chain; not ETH, not NFTs.
    Gives the count and in/out totals (whole tokens) for the whole range, so do not page to add up;
    pages hold 10, newest first. None found is empty; complete=false means lower bounds; a failed
    scan is unavailable. Slow. Use for "How much did 0x… send?"; for balances use get_erc20_balance.
    """
    reader = await task.reader(chain_id, to_block)
    only = None if token == "any" else Address.parse(token)
    history = await scan(task, reader, address, only, from_block)
    totalled = [only] if only else busiest_tokens(reader, history)
    emitters = await _emitters(reader, address, totalled, _after(history.recent, cursor)[:PAGE])
    # Early NFT collections log an id where a token logs an amount.
    nfts = {t for t in totalled if emitters[t].kind == "nft"}
    if only and (
        nfts or (not history.erc20 and await read_balance(reader, only, address) == (None, None))
    ):
        raise await not_a(reader, "an ERC-20 token", only, b"")

    totalled = [t for t in totalled if t not in nfts]
    recent = [event for event in history.recent if event.log.address not in nfts]
    rest = _after(recent, cursor)
    page = rest[:PAGE]
    if nfts:
        emitters = await _emitters(reader, address, totalled, page)
    decimals = {t: emitter.decimals for t, emitter in emitters.items()}
    fakes = {t for t, emitter in emitters.items() if emitter.is_imitation}
    forgers = [t for t, emitter in emitters.items() if emitter.kind == "other"]
    checked = set(totalled).difference(forgers)
    me = address.raw
    twins = poisoning.look_alikes(recent, me, fakes.union(forgers))
    credible = [event for event in recent if event.log.address in checked]
    parties = poisoning.busiest(credible, me, fakes, twins, _COUNTERPARTIES)

    flows = {t: history.erc20.get(t, Flow()) for t in totalled}
    data = Transfers(
        [_transfer(e, decimals, poisoning.flags_of(e, me, fakes, twins)) for e in page],
        count=sum(flow.count for t, flow in history.erc20.items() if t not in nfts),
        totals={
            t: {"in": Amount.of(f.received, decimals[t]), "out": Amount.of(f.sent, decimals[t])}
            for t, f in flows.items()
        },
        counterparties=[Counterparty(*party) for party in parties],
        covered=history.covered,
        complete=history.complete,
        next_cursor=f"{page[-1].log.block}-{page[-1].log.position}" if rest[PAGE:] else None,
    )
    task.blocks_given |= {(chain_id, transfer.block) for transfer in data.transfers}
    facts = [
        replace(f, basis=("history",)) for f in _summary_facts(task, reader, history, data, only)
    ]
    facts += [_transfer_fact(task, reader, address, transfer) for transfer in data.transfers]
    unknown = gaps(task, history) + _limits(task, history, data.count)
    unknown += [no_decimals(task, t) for t in emitters if decimals[t] is None]
    unknown += [
        task.say("{token} does not answer as a token, so its transfers may be forged.", token=t)
        for t in forgers
    ]
    if only and not data.count and only not in reader.chain.symbols:
        unknown.append(task.say("Transfers logged without indexing their parties were not seen."))
    empty = data.complete and not data.count
    provenance = scan_provenance(reader, history)
    return Output(data, facts, provenance, unknown, empty, brief=["complete", "next_cursor"])


async def _emitters(
    reader: Reader, holder: Address, totalled: list[Address], page: list[Event]
) -> dict[Address, Emitter]:
    tokens = dict.fromkeys(totalled + [event.log.address for event in page])
    emitters = await asyncio.gather(*(read_emitter(reader, t, holder) for t in tokens))
    return dict(zip(tokens, emitters, strict=True))


def _after(newest_first: list[Event], cursor: str) -> list[Event]:
    """A cursor is a place in the chain, so it stays right when the range's end moves on."""
    if cursor == "start":
        return newest_first
    place = tuple(map(int, cursor.split("-")))
    return [event for event in newest_first if event.log[:2] < place]


def _transfer(event: Event, decimals: dict[Address, int | None], flags: list[str]) -> Transfer:
    log, sender, recipient = event.log, Address.of(event.sender), Address.of(event.recipient)
    amount = Amount.of(event.amount, decimals[log.address])
    return Transfer(
        log.block, log.tx_hash, log.position, log.address, sender, recipient, amount, flags
    )


def _summary_facts(
    task: ChainTask, reader: Reader, history: History, data: Transfers, only: Address | None
) -> list[Fact]:
    address, first, last = history.address, history.covered.from_block, history.covered.to_block
    names = {"address": address, "token": only, "first": first, "last": last}
    count = task.say("{address} took part in ERC-20 transfers: {value}", **names)
    if only:
        count = task.say("{address} took part in transfers of token {token}: {value}", **names)
    facts = [Fact(count, str(data.count), kind="count", subject=address, name="count")]
    received, sent = (
        task.say("{address} received {value}", **names),
        task.say("{address} sent {value}", **names),
    )
    for token, total in data.totals.items():
        facts.append(token_fact(task, reader, f"in:{token}", received, address, token, total["in"]))
        facts.append(token_fact(task, reader, f"out:{token}", sent, address, token, total["out"]))
    others = [
        ("wrapped", history.wraps.received, task.say("{address} wrapped {value}", **names)),
        ("unwrapped", history.wraps.sent, task.say("{address} unwrapped {value}", **names)),
        (
            "in:native",
            history.native.received,
            task.say("Logs show {address} receiving {value}", **names),
        ),
        (
            "out:native",
            history.native.sent,
            task.say("Logs show {address} sending {value}", **names),
        ),
    ]
    facts += [coin_fact(reader, name, words, address, wei) for name, wei, words in others if wei]
    if not history.complete:
        return [at_least(task, fact, first, last) for fact in facts]
    return [
        replace(
            fact,
            wording=task.say("In blocks {first} to {last}, {claim}", claim=fact.wording, **names),
        )
        for fact in facts
    ]


def _transfer_fact(task: ChainTask, reader: Reader, address: Address, transfer: Transfer) -> Fact:
    wording = task.say(
        "{sender} sent {value} to {recipient} in block {block}, transaction {tx}",
        sender=transfer.sender,
        recipient=transfer.recipient,
        block=transfer.block,
        tx=transfer.tx_hash,
    )
    wording += f" [{', '.join(transfer.flags)}]" if transfer.flags else ""
    name = f"transfer:{transfer.block}-{transfer.log_index}"
    fact = token_fact(task, reader, name, wording, address, transfer.token, transfer.amount)
    return replace(fact, basis=("log", transfer.block, transfer.log_index))


def _limits(task: ChainTask, history: History, count: int) -> list[str]:
    notes = [task.say("Plain transfers of the native coin leave no log, and were not seen.")]
    if history.native.count:
        notes = [task.say("Fees, and native transfers that left no log, were not seen.")]
    if count > MAX_KEPT:
        notes.append(
            task.say(
                "Pages and counterparties of {address} hold only its newest {most} transfers.",
                address=history.address,
                most=MAX_KEPT,
            )
        )
    return notes
