import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass, field, replace

from blockcite.evm import abi
from blockcite.evm.protocols.erc20 import ERC721, read_balance, read_decimals, read_label, supports
from blockcite.evm.reader import Reader
from blockcite.evm.source import ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Amount, Coverage
from blockcite.ledger.history import History
from blockcite.runtime import Fact, Output, Untrusted
from blockcite.tools._facts import label_fact, no_decimals, token_fact
from blockcite.tools.parameters import SCAN_RATE, Account, BlockRef, ChainId, chain_tool
from blockcite.tools.scans import busiest_tokens, gaps, scan, scan_provenance

MAX_EACH = 100
"""Of collections, and of approvals."""
_UNLIMITED = 2**255  # some tokens count the maximum down


@dataclass(frozen=True)
class Holding:
    token: Address
    balance: Amount
    listed_as: str | None
    symbol: Untrusted | None
    name: Untrusted | None


@dataclass(frozen=True)
class Collection:
    collection: Address
    count: str
    name: Untrusted | None


@dataclass(frozen=True)
class Approval:
    token: Address
    spender: Address
    allowance: Amount
    unlimited: bool


@dataclass(frozen=True)
class Holdings:
    covered: Coverage
    complete: bool
    tokens: list[Holding] = field(default_factory=list)
    nfts: list[Collection] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)


@chain_tool("holdings", SCAN_RATE, ["tokens.symbol", "tokens.name", "nfts.name"])
async def get_holdings(
    task: ChainTask, chain_id: ChainId, address: Account, from_block: BlockRef, block: BlockRef
) -> Output[Holdings]:
    """Lists an address's ERC-20 balances (whole tokens), NFT counts and standing approvals on one
    chain at one block; no ETH, no prices. Finds only trusted tokens and what moved since
    from_block. Nothing held is empty; a failed read is listed as unknown. Slow: scans logs.
    Use for "What does 0x… hold?"; for one known token use get_erc20_balance.
    """
    reader = await task.reader(chain_id, block)
    history = await _history(task, reader, address, from_block)
    tokens = dict.fromkeys([*reader.chain.symbols, *busiest_tokens(reader, history)])
    collections, approvals = sorted(history.collections), list(history.approvals)
    reads: list[tuple[Address, Awaitable[Holding | Collection | Approval | None]]] = [
        *((t, _token(reader, t, address)) for t in tokens),
        *((c, _collection(reader, c, address)) for c in collections[:MAX_EACH]),
        *((t, _approval(reader, t, address, Address.of(s))) for t, s in approvals[:MAX_EACH]),
    ]
    outcomes = await asyncio.gather(*(read for _, read in reads), return_exceptions=True)

    errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    for error in errors:
        if not isinstance(error, ReadError) or error.code == "reorg" or len(errors) == len(reads):
            raise error
    data = Holdings(history.covered, history.complete and not errors)
    unknown = gaps(task, history) + _limits(task, history)
    for (contract, _), found in zip(reads, outcomes, strict=True):
        match found:
            case Holding():
                data.tokens.append(found)
                unknown += [no_decimals(task, contract)] if found.balance.decimals is None else []
            case Collection() if found.count != "0":
                data.nfts.append(found)
            case Approval() if found.allowance.raw_amount != "0":
                data.approvals.append(found)
            case None | ReadError():
                why = found.message if found else task.say("it gave no answer")
                unknown.append(task.say("{token} was not read: {why}.", token=contract, why=why))
    data.tokens.sort(key=lambda holding: holding.balance.raw_amount == "0")
    holds_some = any(holding.balance.raw_amount != "0" for holding in data.tokens)
    empty = (
        data.complete and None not in outcomes and not (holds_some or data.nfts or data.approvals)
    )
    provenance = scan_provenance(reader, history)
    if not data.complete:
        provenance["unread"] = "the scan or some of the reads did not finish"
    facts = _facts(task, reader, address, data)
    return Output(data, facts, provenance, unknown, empty, brief=["complete"])


async def _history(task: ChainTask, reader: Reader, address: Address, from_block: str) -> History:
    """An endpoint that serves no logs can still give the balances of the trusted tokens."""
    try:
        return await scan(task, reader, address, None, from_block)
    except ReadError as error:
        if error.code == "reorg" or not reader.chain.symbols:
            raise
        last = reader.block.number
        first = last if from_block == "latest" else int(from_block)
        return History(address, first, Coverage(last + 1, last), error)


async def _token(reader: Reader, token: Address, holder: Address) -> Holding | Collection | None:
    listed_as = reader.chain.symbols.get(token)
    labels = [] if listed_as else [read_label(reader, token, key) for key in ("symbol", "name")]
    (raw, decimals), texts = await asyncio.gather(
        read_balance(reader, token, holder), asyncio.gather(*labels)
    )
    if raw is not None:
        symbol, name = texts or (None, None)
        return Holding(token, Amount.of(raw, decimals), listed_as, symbol, name)
    # Early collections log their transfers as tokens do.
    is_nft = await supports(reader, token, ERC721)
    return await _collection(reader, token, holder) if is_nft else None


async def _collection(reader: Reader, contract: Address, holder: Address) -> Collection | None:
    reply, name = await asyncio.gather(
        reader.call(contract, "balanceOf(address)", holder), read_label(reader, contract, "name")
    )
    count = abi.uint(reply)
    return None if count is None else Collection(contract, str(count), name)


async def _approval(
    reader: Reader, token: Address, owner: Address, spender: Address
) -> Approval | None:
    reply, decimals = await asyncio.gather(
        reader.call(token, "allowance(address,address)", owner, spender),
        read_decimals(reader, token),
    )
    if (raw := abi.uint(reply)) is None:
        return None
    return Approval(token, spender, Amount.of(raw, decimals), raw >= _UNLIMITED)


def _facts(task: ChainTask, reader: Reader, holder: Address, data: Holdings) -> list[Fact]:
    holds = task.say("{holder} holds {value}", holder=holder)
    facts = [
        token_fact(task, reader, f"balance:{h.token}", holds, holder, h.token, h.balance)
        for h in data.tokens
    ]
    for nft in data.nfts:
        unit = task.say("NFTs of collection {collection}", collection=nft.collection)
        facts.append(Fact(holds, nft.count, unit, "count", holder, f"nfts:{nft.collection}"))
    for a in data.approvals:
        wording = task.say(
            "{holder} lets {spender} spend {value}", holder=holder, spender=a.spender
        )
        name = f"approval:{a.token}:{a.spender}"
        fact = token_fact(task, reader, name, wording, holder, a.token, a.allowance)
        if a.unlimited:
            fact = replace(fact, display=task.say("any amount of {unit}", unit=fact.unit))
        facts.append(fact)
    labels = [(h.token, key, getattr(h, key)) for h in data.tokens for key in ("symbol", "name")]
    labels += [(nft.collection, "name", nft.name) for nft in data.nfts]
    return facts + [label_fact(task, token, key, text) for token, key, text in labels if text]


def _limits(task: ChainTask, history: History) -> list[str]:
    notes = [
        task.say(
            "Not searched for: ERC-1155 items, positions inside protocols, and approvals of NFTs "
            "or by signature."
        )
    ]
    if history.first:
        notes.append(
            task.say(
                "Unlisted assets and approvals with no log since block {first} were not found.",
                first=history.first,
            )
        )
    if max(len(history.collections), len(history.approvals)) > MAX_EACH:
        notes.append(
            task.say("Only {most} collections and approvals each were read.", most=MAX_EACH)
        )
    return notes
