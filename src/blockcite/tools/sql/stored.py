"""Running a guarded query on stored transfers, as they stood at the task's pin."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from blockcite.engines.sql.database import Cell, refusal
from blockcite.engines.sql.guard import Query
from blockcite.evm.assets import Asset
from blockcite.evm.protocols.erc20 import read_decimals
from blockcite.evm.reader import Reader
from blockcite.evm.source import ChainCode, ReadError
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, iso_time
from blockcite.ledger.spans import Span, gaps, merged
from blockcite.ledger.store import Segment, Store
from blockcite.ledger.sufficiency import chains_named, sufficient
from blockcite.ledger.sync import fill
from blockcite.ledger.upkeep import canonical
from blockcite.ledger.views import database
from blockcite.measures.base import spell_amount
from blockcite.runtime import Fact, Status, ToolError
from blockcite.runtime.facts import Kind
from blockcite.runtime.gaps import Gap
from blockcite.tools.gaps import no_decimals
from blockcite.tools.sql.cells import AmountColumn, Unit, named

MAX_TOKENS = 2000


def chain_of(task: ChainTask, home: Path, query: Query) -> int:
    """The chain that the query names, or else that the task has pinned, or else the only one."""
    named_ = chains_named(query)
    candidates = [task.allowed(each).id for each in named_ or task.pins or task.chains]
    synced = [each for each in candidates if Store(home, each).exists()]
    if len(synced) > 1 or len(named_) > 1:
        advice = f"Add WHERE chain_id = one of {', '.join(map(str, synced))}."
        raise refusal("which_chain", "a query reads one chain", advice)
    if not synced:
        raise _not_synced()
    return synced[0]


def _not_synced() -> ToolError:
    message = "no transfers are stored for this chain up to the pinned block"
    advice = "A person can run `blockcite sync`; until then use list_recent_transfers."
    return ToolError(Status.UNAVAILABLE, "not_synced", message, advice)


async def run_stored(
    task: ChainTask, reader: Reader, home: Path, query: Query, spans: list[Span] | None
) -> tuple[list[list[Cell]], list[Span], bool]:
    """The rows, the spans that were read, and whether those hold all that the query asks for.

    It reads `spans`, or else all that is stored.
    """
    chain, store = reader.chain, Store(home, reader.chain.id)
    segments = await canonical(store.segments(), reader.pin.source)
    await reader.pin.source.confirm(reader.block)  # so the two are on one fork
    is_replay = spans is not None
    spans = merged(segments if spans is None else spans, reader.block.number)
    if not spans:
        raise _not_synced()
    enough = await sufficient(query, spans, reader)
    spans = enough or spans
    segments = [segment for segment in segments if store.is_intact(segment)]
    if not is_replay and any(gaps(span, segments) for span in spans):
        message = "a file of the stored transfers is missing or damaged"
        advice = "A person can run any `blockcite sync` of this chain, which fetches it again."
        raise ToolError(Status.UNAVAILABLE, "database", message, advice)
    async with _holding(task, reader, store, segments, spans) as (store, segments):
        db = database(store, chain, segments, spans, {})
        listing = f"SELECT DISTINCT token FROM transfers LIMIT {MAX_TOKENS + 1}"
        found = await asyncio.to_thread(db.run, listing, 1) if "tokens" in query.sources else []
        if len(found) > MAX_TOKENS:
            message = f"the stored transfers are of over {MAX_TOKENS} tokens, too many to list"
            advice = "Leave `tokens` out, and group by token: such sums come in whole units."
            raise ToolError(Status.UNAVAILABLE, "too_many_tokens", message, advice)
        tokens = [Address.parse(row[0][1] or "") for row in found]
        db = database(store, chain, segments, spans, await _decimals(reader, tokens))
        sql = query.sql(now=iso_time(reader.block.timestamp))
        return await asyncio.to_thread(db.run, sql, len(query.columns)), spans, bool(enough)


@asynccontextmanager
async def _holding(
    task: ChainTask, reader: Reader, store: Store, segments: list[Segment], spans: list[Span]
) -> AsyncIterator[tuple[Store, list[Segment]]]:
    """Our own store if it holds the spans. A verifier's may not, and gets one from the chain."""
    if not any(gaps(span, segments) for span in spans):
        yield store, segments
        return
    with TemporaryDirectory() as folder:
        scratch = Store(Path(folder), reader.chain.id)
        scratch.folder.mkdir(parents=True)
        try:
            for span in spans:
                await fill(scratch, reader.pin, span, task.on_progress)
        except ReadError as error:
            if error.code == ChainCode.SCAN_BUDGET:
                error.message += "; `blockcite sync` of the same range has no budget"
            raise
        yield scratch, scratch.segments()


async def _decimals(reader: Reader, tokens: Iterable[Address]) -> dict[Address, int | None]:
    unique = sorted(set(tokens))
    found = await asyncio.gather(*(read_decimals(reader, token) for token in unique))
    return dict(zip(unique, found, strict=True))


async def amounts_of(
    task: ChainTask, reader: Reader, query: Query, cells: list[list[Fact]]
) -> tuple[list[AmountColumn], dict[Address, Unit]]:
    """Which columns are amounts of which token, and the units of those tokens in every row."""
    columns = [
        AmountColumn(n, m.token, None)
        if isinstance(m.token, int)
        else AmountColumn(n, None, _address(m.token))
        for n, m in enumerate(query.meanings)
        if m.is_amount
    ]
    tokens = (
        column.token if column.token_column is None else _address(row[column.token_column].value)
        for column in columns
        for row in cells
    )
    decimals = await _decimals(reader, filter(None, tokens))
    assets = {token: Asset.of(reader.chain, token, places) for token, places in decimals.items()}
    return columns, {token: Unit(a.unit(task.say), a.decimals) for token, a in assets.items()}


async def in_units(
    task: ChainTask, reader: Reader, query: Query, cells: list[list[Fact]]
) -> tuple[list[Fact], dict[str, Asset], list[Gap]]:
    """The cells as facts, each amount in its token's units; those tokens; what stood in the way."""
    plain, amounts = {}, {}
    for index, row, cell in named(cells):
        plain[cell.name], meaning = cell, query.meanings[index]
        if meaning.is_amount and cell.is_numeric:
            token = row[meaning.token].value if isinstance(meaning.token, int) else meaning.token
            amounts[cell.name] = _address(token)
    decimals = await _decimals(reader, filter(None, amounts.values()))
    notes = [no_decimals(task, token) for token, places in decimals.items() if places is None]
    assets = {}
    for name, token in amounts.items():
        cell = plain[name]
        if token:
            asset = assets[name] = Asset.of(reader.chain, token, decimals[token])
            value, kind = spell_amount(asset, int(cell.value))
            unit, subject = asset.unit(task.say), cell.subject or token
            plain[name] = replace(cell, value=value, kind=kind, unit=unit, subject=subject)
        else:
            unit = task.say("base units, not of one named token")
            plain[name] = replace(cell, unit=unit, kind=Kind.RAW_AMOUNT)
    return list(plain.values()), assets, notes


def _address(text: str | None) -> Address | None:
    try:
        return Address.parse(text or "")
    except ValueError:
        return None
