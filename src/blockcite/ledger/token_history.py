"""A holder's tokens over a period: their logs, from the store or a scan, held to their balances."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from blockcite.evm.protocols.erc20 import ERC721, supports
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.values import Address, Coverage
from blockcite.ledger.gauge import ROUND, Drift
from blockcite.ledger.history import read_history
from blockcite.ledger.leads import indexed_leads
from blockcite.ledger.means import Means, Progress, TooBusy
from blockcite.ledger.movement import Movement
from blockcite.ledger.of_transaction import token_movements_of
from blockcite.ledger.spans import Span
from blockcite.ledger.stored import Held, stored_tokens
from blockcite.ledger.token_search import TokenSearch, search_tokens

MOST_TOKENS = 200
"""Anyone can send an address any number of tokens, and each costs reads."""
MOST_DRIFTS = 12


@dataclass(frozen=True)
class TokenLogs:
    movements: list[Movement]
    covered: Coverage
    stopped_by: ReadError | None = None


@dataclass
class TokenHistory:
    movements: list[Movement] = field(default_factory=list)
    forged: list[Movement] = field(default_factory=list)
    drifts: dict[Address, list[Drift]] = field(default_factory=dict)
    """For each token whose balances were read, where it does not add up, oldest first."""


async def read_token_logs(
    reader: Reader, wanted: Span, means: Means, progress: Progress
) -> TokenLogs:
    """A scan that fails covers nothing, which leaves tokens to leads and to the search."""
    assert wanted.address
    last = wanted.to_block
    floor = max(wanted.from_block, reader.reach.from_block if reader.reach else 0)
    found = TokenLogs([], Coverage(last + 1, last))
    if floor <= last:
        found = await _stored_or_scanned(reader, wanted.over(floor, last), means, progress)
    top = last if found.covered.only_tokens else found.covered.from_block - 1
    if wanted.from_block <= top:
        led_to = await _by_leads(reader, wanted.over(wanted.from_block, top), means, progress)
        found = replace(found, movements=list(dict.fromkeys(found.movements + led_to)))
    if len(found.movements) > means.most:
        raise TooBusy(wanted.address, means.most)
    return replace(found, movements=await _without_nfts(reader, found.movements))


async def _by_leads(reader: Reader, span: Span, means: Means, progress: Progress) -> list[Movement]:
    """For blocks that the scan missed. A lead counts only as far as its receipt bears it out."""
    assert span.address
    holder, leads = span.address, means.token_leads
    if not means.is_a_check:
        leads = await indexed_leads(reader.pin, span, means, progress, of_tokens=True)
    by_block: defaultdict[int, set[str | None]] = defaultdict(set)
    for number, tx_hash in (lead for lead in leads if span.holds_block(lead.block)):
        by_block[number].add(tx_hash)

    async def read(number: int) -> list[Movement]:
        found = await reader.pin.source.contents(number, lambda tx: tx.hash in by_block[number])
        return token_movements_of(holder, found.transactions, reader.chain)

    movements, numbers = [], sorted(by_block, reverse=True)[: means.most + 1]
    for start in range(0, len(numbers), ROUND):
        for found in await asyncio.gather(*map(read, numbers[start : start + ROUND])):
            movements += found
    return movements


async def _stored_or_scanned(
    reader: Reader, wanted: Span, means: Means, progress: Progress
) -> TokenLogs:
    assert wanted.address
    floor, last, held = wanted.from_block, wanted.to_block, Held()
    if means.home and not (reader.reach and reader.reach.only_tokens):
        held = await stored_tokens(means.home, reader.pin, wanted)
    top = held.spans[0].to_block if held.spans and held.spans[0].from_block == floor else floor - 1
    found = TokenLogs([], Coverage(last + 1, last))
    if top < last:
        found = await _scanned(reader, wanted.address, top + 1, means, progress)
    if top >= floor and found.covered == Coverage(top + 1, last):
        stored = [each for each in held.movements if each.block <= top]
        found = TokenLogs(stored + found.movements, Coverage(floor, last))
    return found


async def _scanned(
    reader: Reader, holder: Address, first: int, means: Means, progress: Progress
) -> TokenLogs:
    try:
        history = await read_history(reader, holder, None, first, progress=progress)
    except ReadError as error:
        if error.code == ChainCode.REORG or means.is_a_check:
            raise
        return TokenLogs([], Coverage(reader.block.number + 1, reader.block.number), error)
    if sum(flow.count for flow in (history.wraps, *history.erc20.values())) > means.most:
        raise TooBusy(holder, means.most)
    return TokenLogs([*history.recent, *history.recent_wraps], history.covered, history.stopped_by)


async def _without_nfts(reader: Reader, movements: list[Movement]) -> list[Movement]:
    """Early collections log an id where a token logs an amount."""
    tokens = [each for each in _by_weight(reader, movements) if each not in reader.chain.symbols]
    newest = Reader(reader.pin, reader.pin.block)
    asked = tokens[:MOST_TOKENS]
    found = await asyncio.gather(*(supports(newest, token, ERC721) for token in asked))
    nfts = {token for token, is_nft in zip(asked, found, strict=True) if is_nft}
    return [each for each in movements if each.token not in nfts]


def _by_weight(reader: Reader, movements: list[Movement]) -> list[Address]:
    """Trusted tokens, and then those that logged most."""
    chain, counts = reader.chain, Counter(each.token for each in movements if each.token)
    known = dict.fromkeys([*chain.symbols, *filter(None, [chain.wrapped])])
    others = sorted(counts.keys() - known, key=lambda token: (-counts[token], token))
    return [token for token in (*known, *others) if token != chain.native_alias]


async def reconcile_tokens(
    reader: Reader, period: Span, logged: list[Movement], progress: Progress
) -> TokenHistory:
    """Movements from before the period, and of tokens past the limit, stay as they were logged."""
    assert period.address
    inside: defaultdict[Address | None, list[Movement]] = defaultdict(list)
    for movement in (each for each in logged if each.block >= period.from_block):
        inside[movement.token].append(movement)
    ranked = _by_weight(reader, [each for group in inside.values() for each in group])
    searches = [
        TokenSearch(reader.pin, period.address, token, inside.pop(token, []))
        for token in ranked[: len(reader.chain.symbols) + MOST_TOKENS]
    ]
    await search_tokens(searches, period.from_block, period.to_block, progress)
    history = TokenHistory([each for each in logged if each.block < period.from_block])
    history.movements += (each for group in inside.values() for each in group)
    for search in searches:
        found = [each for group in search.by_block.values() for each in group]
        history.movements += found
        history.forged += sorted(search.forged, key=lambda movement: movement.order)
        if found or any(search.gauge.readings.values()):
            history.drifts[search.token] = _fewer(search.gauge.drifts()[::-1])
    return history


def _fewer(drifts: list[Drift]) -> list[Drift]:
    """Neighbours are joined, until few enough are left to list."""
    size = -(-len(drifts) // MOST_DRIFTS) or 1
    groups = (drifts[start : start + size] for start in range(0, len(drifts), size))
    joined = (Drift(g[0].first, g[-1].last, sum(each.amount for each in g)) for g in groups)
    return [drift for drift in joined if drift.amount]
