"""Where to look first for movements. Leads save reads, and can show moves that cancel out."""

import asyncio
from contextlib import suppress

from blockcite.evm.abi.events import DEPOSIT, SYSTEM_EMITTER, TRANSFER, WITHDRAWAL
from blockcite.evm.contents import Lead
from blockcite.evm.reader import Pin
from blockcite.evm.source import ReadError
from blockcite.evm.values import LogFilter
from blockcite.language import Phrase
from blockcite.ledger.means import Means, Progress
from blockcite.ledger.of_block import logs_the_coin
from blockcite.ledger.spans import Span


async def indexed_leads(
    pin: Pin, span: Span, means: Means, progress: Progress, *, of_tokens: bool = False
) -> list[Lead]:
    assert span.address
    try:
        where = span.address, span.from_block, span.to_block
        return await means.hints.leads(pin.chain, *where, of_tokens=of_tokens)
    except ReadError as error:
        progress(Phrase("{why}, so the search goes on without it", why=error.message))
        return []


async def listed_leads(pin: Pin, span: Span, means: Means, progress: Progress) -> list[Lead]:
    """Of the coin: from the indexer, and from the node's index of traces."""
    assert span.address
    where = span.address, span.from_block, span.to_block

    async def traced() -> list[Lead]:
        is_a_range = span.from_block < span.to_block  # one block is traced if it does not add up
        return (await pin.source.traced_leads(*where) or []) if is_a_range else []

    if not means.asks_for_leads:
        return []
    indexed, in_traces = await asyncio.gather(indexed_leads(pin, span, means, progress), traced())
    return indexed + in_traces


async def logged_leads(pin: Pin, span: Span, with_wraps: bool, most: int) -> list[Lead]:
    """From the logs of the coin itself, where it has any, and of its wrapper."""
    assert span.address
    chain, word, filters = pin.chain, (span.address.word,), list[LogFilter]()
    if logs_the_coin(chain, pin.block) and chain.coin_logs != "other":
        emitter = (chain.native_alias or SYSTEM_EMITTER,)
        filters.append(LogFilter(emitter, ((TRANSFER,), (), word)))
        filters.append(LogFilter(emitter, ((TRANSFER,), word)))
    if with_wraps and chain.wrapped:
        filters.append(LogFilter((chain.wrapped,), ((DEPOSIT, WITHDRAWAL), word)))
    leads: list[Lead] = []
    if filters:
        with suppress(ReadError):
            async for chunk in pin.source.scan(filters, span.from_block, span.to_block, pin.block):
                leads += (Lead(log.block, log.tx_hash) for log in chunk.logs)
                if len(leads) > most:
                    break
    return leads
