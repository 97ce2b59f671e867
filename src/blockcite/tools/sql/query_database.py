"""`query_database`, over what `blockcite sync` stored."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from blockcite.engines.sql.duck import DuckDB, start_worker
from blockcite.evm.named import addresses_in
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.ledger.spans import Extent, Span
from blockcite.ledger.stores import Stores, open_store
from blockcite.measures.stored import Cell
from blockcite.runtime import Fact, Output, Status, Task, Tool, ToolError, tool
from blockcite.runtime.provenance import Provenance
from blockcite.runtime.result import Earlier
from blockcite.tools.contract import SCAN_RATE
from blockcite.tools.derivation import CALCULATION
from blockcite.tools.sql import SQL, cells
from blockcite.tools.sql.cells import AmountColumn, Rows, Unit
from blockcite.tools.sql.shared import Sql, check_role, checked_extent

if TYPE_CHECKING:
    from blockcite.engines.sql.guard import Query
    from blockcite.tools.sql.stored import Answer


@dataclass(frozen=True)
class Transfers(Rows):
    covered: list[Span]
    """Where all that the query can match is stored."""
    complete: bool
    """Whether the query is known to ask for nothing beyond `covered`."""
    lag_blocks: int
    """How far the least current address or token is behind the pin."""
    amounts: list[AmountColumn] = field(default_factory=list)
    units: dict[str, Unit] = field(default_factory=dict)


def transfers_tool(home: Path) -> Tool:
    """`query_database`, over what `blockcite sync` stored in the state folder or in ClickHouse."""
    return tool_over(partial(open_store, home))


def tool_over(stores: Stores) -> Tool:
    @tool(effect="read", group=SQL, rate=SCAN_RATE, timeout=180, untrusted=["error.detail"])
    async def query_database(task: ChainTask, sql: Sql) -> Output[Transfers]:
        """Runs one DuckDB SELECT on synced data of one chain, up to the pinned block, whose time
        is now(). Views: transfers(chain_id, block_number, block_time, tx_hash, log_index, token,
        sender, recipient, raw_amount) of ERC-20s; movements (kind, no log_index) adds wraps, fees
        and ETH (token 'native'); tokens(chain_id, token, decimals, symbol). Never divide
        raw_amount: filter or group by token, and its sum comes in whole tokens. No rows is empty;
        complete=false means rows may be missing; no sync is unavailable. At most 200 rows, 10 s.
        Use for "To whom did 0x… send most?"; for an address not synced use list_recent_transfers.
        """
        for address in addresses_in(sql):
            task.check_address(address, "sql")
        query = await _guarded(task, sql)
        from blockcite.tools.sql.stored import chain_of, run_stored

        if not (query.sources or query.asks_the_time):
            return await _without_reading(query)
        reader = await task.reader(await asyncio.to_thread(chain_of, task, stores, query))
        return await _output(task, reader, query, await run_stored(task, reader, stores, query))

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
            return await _again(task, reader, stores, query, extent, earlier.facts)
        return _as_claimed(reader, query, extent, earlier.facts)

    return replace(query_database, replay=replay)


async def _guarded(task: Task, sql: str) -> "Query":
    start_worker()  # it imports its library while we import ours
    from blockcite.engines.sql.guard import guard
    from blockcite.ledger.views import VIEWS

    return await asyncio.to_thread(guard, sql, "duckdb", VIEWS, task.role, fold_hex=True)


async def _output(
    task: ChainTask, reader: Reader, query: "Query", answer: "Answer"
) -> Output[Transfers]:
    from blockcite.tools.sql import caveats
    from blockcite.tools.sql.units import amounts_of, in_units

    read, suffices, extent = answer.read, answer.suffices, answer.extent
    parsed = cells.parse(answer.rows, is_ours=True)
    data = cells.table(query, answer.rows, parsed)
    values, assets, gaps = await in_units(task, reader, query, parsed)
    amounts, units = await amounts_of(task, reader, query, parsed)
    complete, lag = suffices and not extent.omits_wraps, reader.block.number - read.least_current
    facts = cells.measured(
        query,
        values,
        role=extent.role,
        only_blocks=caveats.only_blocks(read, suffices),
        lacks=caveats.lacks(read, suffices, extent),
        assets=assets,
    )
    gaps += cells.limits(task, query, data)
    gaps += caveats.gaps_of(task, query, read, suffices, extent, lag)
    gaps += await caveats.of_contracts(task, reader, read)
    return Output(
        Transfers(
            data.columns, data.rows, data.truncated, read.covered, complete, lag, amounts, units
        ),
        facts,
        reader.provenance(extent=extent.to_json()),
        unknown=gaps,
        empty=complete and not values,
        brief=["truncated", "complete", "lag_blocks"],
    )


async def _again(
    task: ChainTask,
    reader: Reader,
    stores: Stores,
    query: "Query",
    extent: Extent,
    claimed: Sequence[Fact],
) -> Output[Transfers]:
    """Other rows of the coin can confirm a value, but cannot refute one."""
    from blockcite.tools.sql.stored import run_again

    answer = await run_again(task, reader, stores, query, extent)
    output = await _output(task, reader, query, answer)
    then, now = extent.movements, answer.extent.movements
    found = {(fact.name, fact.value) for fact in output.facts}
    is_confirmed = all((fact.name, fact.value) in found for fact in claimed)
    if then and now and then.coin_rows != now.coin_rows and not is_confirmed:
        message = "the coin's movements that this endpoint shows are not those that it read"
        advice = "Use an endpoint with traces, and the same indexer."
        raise ToolError(Status.UNAVAILABLE, "other_rows", message, advice)
    return output


def _as_claimed(
    reader: Reader, query: "Query", extent: Extent, claimed: Sequence[Fact]
) -> Output[Transfers]:
    """Without every log no history can be built, so only the values' caveats can be checked."""
    from blockcite.tools.sql import caveats
    from blockcite.tools.sql.stored import recorded

    read = recorded(query, reader, extent)
    measures = {fact.name: fact.measure for fact in claimed if isinstance(fact.measure, Cell)}
    if extent.omits_wraps:  # which alone makes them partial
        suffices = not any(cell.only_blocks for cell in measures.values())
    else:
        suffices = not any(fact.partial for fact in claimed)
    facts = cells.measured(
        query,
        claimed,
        role=extent.role,
        only_blocks=caveats.only_blocks(read, suffices),
        lacks=caveats.lacks(read, suffices, extent),
        assets={name: cell.asset for name, cell in measures.items() if cell.asset},
    )
    complete = suffices and not extent.omits_wraps
    return Output(
        Transfers(query.columns, [], False, read.covered, complete, lag_blocks=0),
        facts,
        reader.provenance(extent=extent.to_json()),
    )


async def _without_reading(query: "Query") -> Output[Transfers]:
    raw = await asyncio.to_thread(DuckDB().run, query.sql(now=""), len(query.columns))
    parsed = cells.parse(raw, is_ours=True)
    data, values = cells.table(query, raw, parsed), [c for *_, c in cells.named(parsed)]
    whole = Transfers(data.columns, data.rows, data.truncated, [], complete=True, lag_blocks=0)
    facts = cells.measured(query, values)
    return Output(whole, facts, Provenance(source=CALCULATION), empty=not raw)
