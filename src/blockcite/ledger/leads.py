"""Where to look first for an address's coin. Leads save reads, and can show moves that cancel."""

import asyncio
from contextlib import suppress

from blockcite.evm.abi.events import DEPOSIT, SYSTEM_EMITTER, TRANSFER, WITHDRAWAL
from blockcite.evm.contents import Lead
from blockcite.evm.reader import Pin
from blockcite.evm.source import ReadError
from blockcite.evm.values import Address, LogFilter
from blockcite.ledger.means import Means, Progress
from blockcite.ledger.of_block import logs_the_coin
from blockcite.ledger.spans import Span


async def listed_leads(pin: Pin, span: Span, means: Means, progress: Progress) -> list[Lead]:
    """From the indexer, and from the node's index of traces."""
    assert span.address
    where = span.address, span.from_block, span.to_block

    async def indexed() -> list[Lead]:
        try:
            return await means.hints.leads(pin.chain, *where)
        except ReadError as error:
            progress(f"{error.message}, so the search goes on without it")
            return []

    async def traced() -> list[Lead]:
        is_a_range = span.from_block < span.to_block  # one block is traced if it does not add up
        return (await pin.source.traced_leads(*where) or []) if is_a_range else []

    lists = await asyncio.gather(indexed(), traced()) if means.asks_for_leads else ()
    return [lead for leads in lists for lead in leads]


async def logged_leads(pin: Pin, span: Span, with_wraps: bool, most: int) -> list[Lead]:
    """From the logs of the coin itself, where it has any, and of its wrapper."""
    assert span.address
    chain, word, emitters = pin.chain, (span.address.word,), list[Address]()
    if logs_the_coin(chain, pin.block) and chain.coin_logs != "other":
        emitters.append(chain.native_alias or SYSTEM_EMITTER)
    filters = [LogFilter(tuple(emitters), ((TRANSFER,), (), word))] if emitters else []
    filters += [LogFilter(tuple(emitters), ((TRANSFER,), word))] if emitters else []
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
