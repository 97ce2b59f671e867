import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass, field

from blockcite.evm import well_known
from blockcite.evm.assets import Asset
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Coverage
from blockcite.ledger.history import History
from blockcite.ledger.spans import Span
from blockcite.measures.balances import Allowance, Balance, NftCount
from blockcite.measures.tokens import label_facts
from blockcite.runtime import Fact, Output
from blockcite.runtime.gaps import Gap, GapKind, Limit, note
from blockcite.runtime.provenance import Basis
from blockcite.tools.contract import SCAN_RATE, chain_tool
from blockcite.tools.gaps import no_decimals
from blockcite.tools.holdings import HOLDINGS
from blockcite.tools.holdings.assets import (
    Approval,
    Collection,
    Holding,
    read_approval,
    read_collection,
    read_token,
)
from blockcite.tools.holdings.known import Known, read_known
from blockcite.tools.parameters import (
    Account,
    BlockRef,
    ChainId,
    FirstBlock,
)
from blockcite.tools.scans import busiest_tokens, first_block, scan, scan_gaps

MAX_EACH = 100
"""Of collections, and of approvals."""


@dataclass(frozen=True)
class Holdings:
    covered: Coverage
    complete: bool
    tokens: list[Holding] = field(default_factory=list)
    nfts: list[Collection] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)


@chain_tool(HOLDINGS, rate=SCAN_RATE, untrusted=["tokens.symbol", "tokens.name", "nfts.name"])
async def get_holdings(
    task: ChainTask, chain_id: ChainId, address: Account, from_block: FirstBlock, block: BlockRef
) -> Output[Holdings]:
    """Lists an address's ERC-20 balances (whole tokens), NFT counts and standing approvals on one
    chain at one block; no ETH, no prices. Finds only known tokens and what moved since
    from_block. Nothing held is empty; a failed read is listed as unknown. Slow: scans logs.
    Use for "What does 0x… hold?"; for one known token use get_erc20_balance.
    """
    reader = await task.reader(chain_id, block)
    history, known = await asyncio.gather(
        _history(task, reader, address, from_block), read_known(task, reader, address)
    )
    tokens = dict.fromkeys([*known.tokens, *busiest_tokens(reader, history)])
    collections, approvals = sorted(history.collections), list(history.approvals)
    reads: list[tuple[Address, Awaitable[Holding | Collection | Approval | None]]] = [
        *((t, read_token(reader, t, address)) for t in tokens),
        *((c, read_collection(reader, c, address)) for c in collections[:MAX_EACH]),
        *((t, read_approval(reader, t, address, Address.of(s))) for t, s in approvals[:MAX_EACH]),
    ]
    outcomes = await asyncio.gather(*(read for _, read in reads), return_exceptions=True)

    errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    for error in errors:
        if (
            not isinstance(error, ReadError)
            or error.code == ChainCode.REORG
            or len(errors) == len(reads)
        ):
            raise error
    data = Holdings(history.covered, history.complete and not (errors or known.gaps))
    gaps = scan_gaps(task, history) + known.gaps + _limits(task, history, known)
    for (contract, _), found in zip(reads, outcomes, strict=True):
        match found:
            case Holding():
                data.tokens.append(found)
                gaps += [no_decimals(task, contract)] if found.balance.decimals is None else []
            case Collection() if found.count != "0":
                data.nfts.append(found)
            case Approval() if found.allowance.raw_amount != "0":
                data.approvals.append(found)
            case None | ReadError():
                why = found.message if found else task.say("it gave no answer")
                text = task.say("{token} was not read: {why}.", token=contract, why=why)
                gaps.append(Gap(GapKind.FAILED if found else GapKind.NOTE, contract, text))
    data.tokens.sort(key=known.rank)
    holds_some = any(holding.balance.raw_amount != "0" for holding in data.tokens)
    empty = (
        data.complete and None not in outcomes and not (holds_some or data.nfts or data.approvals)
    )
    unread = None if data.complete else "the scan or some of the reads did not finish"
    provenance = reader.provenance(covered=history.covered, unread=unread)
    facts = _facts(reader, address, data)
    return Output(data, facts, provenance, unknown=gaps, empty=empty, brief=["complete"])


async def _history(task: ChainTask, reader: Reader, address: Address, from_block: str) -> History:
    """An endpoint that serves no logs can still give the balances of the known tokens."""
    try:
        with reader.as_hints():  # logs say which contracts to ask, and every value is their answer
            return await scan(task, reader, address, None, from_block)
    except ReadError as error:
        has_known = reader.chain.symbols or well_known.tokens_of(reader.chain.id)
        if error.code == ChainCode.REORG or not has_known:
            raise
        blocks = {"from_block": first_block(reader, from_block), "to_block": reader.block.number}
        return History(Span(address=address, token=None, **blocks), stopped_by=error)


def _facts(reader: Reader, holder: Address, data: Holdings) -> list[Fact]:
    chain, facts = reader.chain, []
    for held in data.tokens:
        balance = Balance(holder, Asset.of(chain, held.token, held.balance.decimals))
        raw = int(held.balance.raw_amount)
        facts.append(Fact.of(balance, raw, Basis.STATE, name=f"balance:{held.token}"))
    for nft in data.nfts:
        facts.append(Fact.of(NftCount(holder, nft.collection), int(nft.count), Basis.STATE))
    for approval in data.approvals:
        asset = Asset.of(chain, approval.token, approval.allowance.decimals)
        allowance = Allowance(holder, approval.spender, asset, approval.unlimited)
        facts.append(Fact.of(allowance, int(approval.allowance.raw_amount), Basis.STATE))
    for held in data.tokens:
        facts += label_facts(held.token, symbol=held.symbol, name=held.name)
    for nft in data.nfts:
        facts += label_facts(nft.collection, name=nft.name)
    return facts


def _limits(task: ChainTask, history: History, known: Known) -> list[Gap]:
    holder = history.address
    text = task.say(
        "Not searched for: ERC-1155 items, positions inside protocols, and approvals of NFTs "
        "or by signature."
    )
    gaps, covered = [note(holder, text, Limit.OTHER_ASSETS)], history.covered
    if known.checked and (covered.from_block or covered.only_tokens):
        text = task.say(
            "{count} well-known tokens were asked for a balance, whether or not they left a log.",
            count=known.checked,
        )
        gaps.append(note(holder, text, Limit.OLDER_ASSETS))
    if 0 < covered.from_block <= covered.to_block and not covered.only_tokens:
        first = covered.from_block
        text = (
            task.say(
                "Other assets, and approvals, with no log since block {first} were not found.",
                first=first,
            )
            if known.checked
            else task.say(
                "Unlisted assets and approvals with no log since block {first} were not found.",
                first=first,
            )
        )
        gaps.append(note(holder, text, Limit.OLDER_ASSETS))
    if max(len(history.collections), len(history.approvals)) > MAX_EACH:
        text = task.say("Only {most} collections and approvals each were read.", most=MAX_EACH)
        gaps.append(Gap(GapKind.CUT_SHORT, holder, text))
    return gaps
