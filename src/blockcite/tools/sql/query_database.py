"""`query_database`, over stored transfers."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from blockcite.engines.sql.duck import DuckDB, start_worker
from blockcite.evm.named import addresses_in
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.ledger.spans import Extent, Span
from blockcite.measures.stored import Cell
from blockcite.runtime import Fact, Output, Task, Tool, tool
from blockcite.runtime.gaps import Gap, GapKind
from blockcite.runtime.provenance import Provenance
from blockcite.runtime.result import Earlier
from blockcite.tools.contract import SCAN_RATE
from blockcite.tools.derivation import CALCULATION
from blockcite.tools.sql import SQL, cells
from blockcite.tools.sql.cells import AmountColumn, Rows, Unit
from blockcite.tools.sql.shared import Sql, check_role, checked_extent, filtering_role

if TYPE_CHECKING:
    from blockcite.engines.sql.guard import Query


@dataclass(frozen=True)
class Transfers(Rows):
    covered: list[Span]
    complete: bool
    """Whether the query is known to ask for nothing beyond `covered`."""
    lag_blocks: int
    """How far the least current address or token is behind the pin."""
    amounts: list[AmountColumn] = field(default_factory=list)
    units: dict[Address, Unit] = field(default_factory=dict)


def transfers_tool(home: Path) -> Tool:
    """`query_database`, over the transfers that `blockcite sync` stored in the state folder."""

    @tool(effect="read", group=SQL, rate=SCAN_RATE, timeout=180, untrusted=["error.detail"])
    async def query_database(task: ChainTask, sql: Sql) -> Output[Transfers]:
        """Runs one DuckDB SELECT on synced ERC-20 transfers (not ETH) of one chain, up to the
        pinned block, whose time is now(). Views: transfers(chain_id, block_number, block_time,
        tx_hash, log_index, token, sender, recipient, raw_amount), tokens(chain_id, token,
        decimals, symbol). Never divide raw_amount: filter or group by token, and its sum comes in
        whole tokens. No rows is empty; complete=false means rows may be missing; no sync is
        unavailable. At most 200 rows, 10 s. Use for "To whom did 0x… send most?"; for an address
        that is not synced use list_recent_transfers.
        """
        for address in addresses_in(sql):
            task.check_address(address, "sql")
        query = await _guarded(task, sql)
        from blockcite.tools.sql.stored import chain_of

        if not (query.sources or query.asks_the_time):
            return await _without_reading(query)
        reader = await task.reader(chain_of(task, home, query))
        return await _from_store(task, reader, home, query, spans=None)

    async def replay(task: ChainTask, earlier: Earlier, sql: str) -> Output[Transfers]:
        """Over the spans that the first call read, however much has been stored since."""
        if earlier.provenance.extent is None:
            first: Output[Transfers] = await query_database.function(task, sql)
            return first
        extent = checked_extent(earlier, is_chain=True)
        query = await _guarded(task, sql)
        check_role(task, query, extent)
        reader = await task.reader(extent.chain_id or 0)
        if reader.pin.source.has_every_log:
            return await _from_store(task, reader, home, query, extent.spans)
        return _as_claimed(reader, query, extent, earlier.facts)

    return replace(query_database, replay=replay)


async def _guarded(task: Task, sql: str) -> "Query":
    start_worker()  # it imports its library while we import ours
    from blockcite.engines.sql.guard import guard
    from blockcite.ledger.views import VIEWS

    return await asyncio.to_thread(guard, sql, "duckdb", VIEWS, task.role, fold_hex=True)


async def _from_store(
    task: ChainTask, reader: Reader, home: Path, query: "Query", spans: list[Span] | None
) -> Output[Transfers]:
    from blockcite.tools.sql.stored import amounts_of, in_units, run_stored

    raw, spans, complete = await run_stored(task, reader, home, query, spans)
    parsed = cells.parse(raw, is_ours=True)
    data, role = cells.table(query, raw, parsed), filtering_role(task, query)
    values, assets, gaps = await in_units(task, reader, query, parsed)
    amounts, units = await amounts_of(task, reader, query, parsed)
    only_blocks = None if complete else _blocks(spans)
    ends = {span.subject: span.to_block for span in spans}
    lag = reader.block.number - min(ends.values(), default=0)
    extent = Extent(chain_id=reader.chain.id, spans=spans, role=role)
    return Output(
        Transfers(data.columns, data.rows, data.truncated, spans, complete, lag, amounts, units),
        cells.measured(query, values, role=role, only_blocks=only_blocks, assets=assets),
        reader.provenance(extent=extent.model_dump(mode="json")),
        unknown=gaps
        + cells.limits(task, query, data)
        + ([] if complete else _held(task, spans, lag)),
        empty=complete and not values,
        brief=["truncated", "complete", "lag_blocks"],
    )


def _as_claimed(
    reader: Reader, query: "Query", extent: Extent, claimed: Sequence[Fact]
) -> Output[Transfers]:
    """Without every log no history can be built, so only the values' caveats can be checked."""
    complete = not any(fact.partial for fact in claimed)
    measures = {fact.name: fact.measure for fact in claimed}
    assets = {name: m.asset for name, m in measures.items() if isinstance(m, Cell) and m.asset}
    only_blocks = None if complete else _blocks(extent.spans)
    return Output(
        Transfers(query.columns, [], False, extent.spans, complete, lag_blocks=0),
        cells.measured(query, claimed, role=extent.role, only_blocks=only_blocks, assets=assets),
        reader.provenance(extent=extent.model_dump(mode="json")),
    )


async def _without_reading(query: "Query") -> Output[Transfers]:
    raw = await asyncio.to_thread(DuckDB().run, query.sql(now=""), len(query.columns))
    parsed = cells.parse(raw, is_ours=True)
    data, values = cells.table(query, raw, parsed), [c for *_, c in cells.named(parsed)]
    whole = Transfers(data.columns, data.rows, data.truncated, [], complete=True, lag_blocks=0)
    facts = cells.measured(query, values)
    return Output(whole, facts, Provenance(source=CALCULATION), empty=not raw)


def _blocks(spans: list[Span]) -> tuple[int, int]:
    first = min((span.from_block for span in spans), default=0)
    return first, max((span.to_block for span in spans), default=0)


def _held(task: Task, spans: list[Span], lag: int) -> list[Gap]:
    held = "; ".join(
        task.say(
            "{subject} in blocks {first} to {last}",
            subject=" + ".join(filter(None, span.subject)),
            first=span.from_block,
            last=span.to_block,
        )
        for span in spans
    )
    texts = [task.say("The database holds only the transfers of {held}.", held=held)]
    if lag:
        texts.append(task.say("The database is {lag} blocks behind the pinned block.", lag=lag))
    return [Gap(GapKind.NOT_SCANNED, None, text) for text in texts]
