import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, ValidationError

from blockcite.engines.sql.database import Database
from blockcite.engines.sql.duck import DuckDB, start_worker
from blockcite.engines.sql.postgres import Postgres
from blockcite.evm.task import ChainTask
from blockcite.ledger.spans import Extent, Span
from blockcite.runtime import Output, Status, Task, Tool, ToolError, tool
from blockcite.tools.parameters import SCAN_RATE
from blockcite.tools.sql import cells as _cells
from blockcite.tools.sql.cells import Rows

if TYPE_CHECKING:
    from blockcite.engines.sql.guard import Query

Sql = Annotated[str, Field(max_length=4000, description="one SELECT, up to 4000 characters")]

_OWN_VIEWS = """Runs one read-only SELECT ({dialect}) on the views {views} as they are now; no other
    table, and no chain. {about} SELECT * FROM view LIMIT 0 names a view's columns. Cells become
    facts, as stored; a literal prints as an assumption. No rows is empty; a refused query is
    invalid_argument. At most 200 rows and 10 s. Use for "How many are open?"; for arithmetic on
    facts use calculate."""


@dataclass(frozen=True)
class Transfers(Rows):
    covered: list[Span]
    complete: bool
    """Whether the query is known to ask for nothing beyond `covered`."""
    lag_blocks: int
    """How far the least current address or token is behind the pin."""


def transfers_tool(home: Path) -> Tool:
    """`query_database`, over the transfers that `blockcite sync` stored in the state folder."""

    @tool(effect="read", group="sql", rate=SCAN_RATE, timeout=180, untrusted=["error.detail"])
    async def query_database(task: ChainTask, sql: Sql) -> Output[Transfers]:
        """Runs one DuckDB SELECT on synced ERC-20 transfers (not ETH) of one chain, up to the
        pinned block, whose time is now(). Views: transfers(chain_id, block_number, block_time,
        tx_hash, log_index, token, sender, recipient, raw_amount), tokens(chain_id, token,
        decimals, symbol). Never divide raw_amount: filter or group by token, and its sum comes in
        whole tokens. No rows is empty; complete=false means rows may be missing; no sync is
        unavailable. At most 200 rows, 10 s. Use for "To whom did 0x… send most?"; for an address
        that is not synced use list_recent_transfers.
        """
        start_worker()  # it imports its library while we import ours
        from blockcite.engines.sql.guard import guard
        from blockcite.ledger.views import VIEWS
        from blockcite.tools.sql.stored import chain_of, in_units, run_stored

        like = _earlier(task, is_chain=True)
        query = await asyncio.to_thread(guard, sql, "duckdb", VIEWS, task.role, fold_hex=True)
        role = _filtering_role(task, query, like)
        if not (query.sources or query.asks_the_time):
            return await _without_reading(task, query)
        reader = await task.reader((like and like.chain_id) or chain_of(task, home, query))
        if like and reader.pin.source.kind == "proofs":
            # No proof shows that a history is whole, so only the wording can be checked.
            spans, cells, notes = like.spans, list(task.claimed), list[str]()
            complete = not any(cell.partial for cell in cells)
            data = Rows(query.columns, [], truncated=False)
        else:
            raw, spans, complete = await run_stored(task, reader, home, query, like)
            parsed = _cells.parse(raw, is_ours=True)
            data = _cells.table(query, raw, parsed)
            cells, notes = await in_units(task, reader, query, parsed)

        caveats = _role_caveat(task, role) + ([] if complete else [_incomplete(task, spans)])
        cells = [replace(cell, partial=not complete, basis=("stored",)) for cell in cells]
        ends = {span.subject: span.to_block for span in spans}
        lag = reader.block.number - min(ends.values(), default=0)
        notes += _cells.limits(task, query, data) + ([] if complete else _held(task, spans, lag))
        extent = Extent(chain_id=reader.chain.id, spans=spans, role=role).model_dump(mode="json")
        return Output(
            Transfers(data.columns, data.rows, data.truncated, spans, complete, lag),
            _cells.worded(task, query, cells, caveats),
            reader.provenance() | {"extent": extent},
            notes,
            empty=complete and not cells,
            brief=["truncated", "complete", "lag_blocks"],
        )

    return query_database


async def _without_reading(task: Task, query: "Query") -> Output[Transfers]:
    raw = await asyncio.to_thread(DuckDB().run, query.sql(now=""), len(query.columns))
    parsed = _cells.parse(raw, is_ours=True)
    data, cells = _cells.table(query, raw, parsed), [c for *_, c in _cells.named(parsed)]
    whole = Transfers(data.columns, data.rows, data.truncated, [], complete=True, lag_blocks=0)
    facts = _cells.worded(task, query, cells, [])
    return Output(whole, facts, {"source": "calculation"}, empty=not raw)


def database_tool(
    views: Sequence[str],
    *,
    duckdb: Path | str | None = None,
    postgres: str | None = None,
    about: str = "",
) -> Tool:
    """`query_database`, over your own views in a DuckDB file or behind a PostgreSQL DSN.

    `about` joins the description, which every role that has the tool can read.
    """
    if (duckdb is None) == (postgres is None) or isinstance(views, str) or not views:
        raise TypeError("give a list of views, and either duckdb or postgres")
    database: Database = DuckDB(Path(duckdb), views) if duckdb else Postgres(postgres or "", views)

    # Cells of text mark themselves. Naming `rows` would mark dates and decimals too.
    @tool(effect="read", group="sql", rate=SCAN_RATE, untrusted=["rows[]"])
    def query_database(task: Task, sql: Sql) -> Output[Rows]:
        """Described below."""
        from blockcite.engines.sql.guard import guard

        like = _earlier(task, is_chain=False)
        query = guard(sql, database.dialect, database.views(), task.role)
        role = _filtering_role(task, query, like)
        now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
        raw = database.run(query.sql(now), len(query.columns))
        parsed = _cells.parse(raw, is_ours=False)
        data, cells = _cells.table(query, raw, parsed), [c for *_, c in _cells.named(parsed)]
        extent = Extent(chain_id=None, role=role).model_dump(mode="json")
        return Output(
            data,
            _cells.worded(task, query, cells, _role_caveat(task, role)),
            {"source": "database", "extent": extent},
            _cells.limits(task, query, data),
            empty=not raw,
            brief=["truncated"],
        )

    names = ", ".join(name.rpartition(".")[2] for name in views)
    description = _OWN_VIEWS.format(dialect=database.dialect, views=names, about=about)
    return replace(query_database, description=" ".join(description.split()))


def _earlier(task: Task, is_chain: bool) -> Extent | None:
    """What the same call read when it was first made, if a verifier is making it again."""
    recorded: Any = getattr(task, "extent", None)
    if recorded is None:
        return None
    try:
        like = Extent.model_validate(recorded)
    except ValidationError:
        message = "its extent is damaged, or from a newer blockcite"
        raise ToolError(Status.UNAVAILABLE, "extent", message, "Upgrade.") from None
    if (like.chain_id is not None) != is_chain:
        message = "it was read from another database than these settings give"
        raise ToolError(Status.UNAVAILABLE, "other_database", message, "Check [database].")
    return like


def _filtering_role(task: Task, query: "Query", like: Extent | None) -> str | None:
    role = task.role.name if query.is_filtered else None
    if like and like.role != role:
        message = "it was read under other row filters; give the role that its claim names, or none"
        raise ToolError(Status.UNAVAILABLE, "other_role", message, "Check --role.")
    return role


def _role_caveat(task: Task, role: str | None) -> list[str]:
    return [task.say("in the rows open to role {role}", role=role)] if role else []


def _incomplete(task: Task, spans: list[Span]) -> str:
    return task.say(
        "may be incomplete: only transfers stored from blocks {first} to {last}",
        first=min((span.from_block for span in spans), default=0),
        last=max((span.to_block for span in spans), default=0),
    )


def _held(task: Task, spans: list[Span], lag: int) -> list[str]:
    held = "; ".join(
        task.say(
            "{subject} in blocks {first} to {last}",
            subject=" + ".join(filter(None, span.subject)),
            first=span.from_block,
            last=span.to_block,
        )
        for span in spans
    )
    notes = [task.say("The database holds only the transfers of {held}.", held=held)]
    if lag:
        notes.append(task.say("The database is {lag} blocks behind the pinned block.", lag=lag))
    return notes
