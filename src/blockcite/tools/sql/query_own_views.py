"""`query_database`, over the operator's own views."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from blockcite.engines.sql.database import Database
from blockcite.engines.sql.duck import DuckDB
from blockcite.engines.sql.postgres import Postgres
from blockcite.ledger.spans import Extent
from blockcite.runtime import Output, Task, Tool, tool
from blockcite.runtime.provenance import Provenance
from blockcite.runtime.result import Earlier
from blockcite.tools.contract import SCAN_RATE
from blockcite.tools.sql import SQL, cells
from blockcite.tools.sql.cells import Rows
from blockcite.tools.sql.shared import Sql, check_role, checked_extent, filtering_role

if TYPE_CHECKING:
    from blockcite.engines.sql.guard import Query

_OWN_VIEWS = """Runs one read-only SELECT ({dialect}) on the views {views} as they are now; no other
    table, and no chain. {about} SELECT * FROM view LIMIT 0 names a view's columns. Cells become
    facts, as stored; a literal prints as an assumption. No rows is empty; a refused query is
    invalid_argument. At most 200 rows and 10 s. Use for "How many are open?"; for arithmetic on
    facts use calculate."""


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
    @tool(effect="read", group=SQL, rate=SCAN_RATE, untrusted=["rows[]"])
    def query_database(task: Task, sql: Sql) -> Output[Rows]:
        """Described below."""
        return run(task, guarded(task, sql))

    def replay(task: Task, earlier: Earlier, sql: str) -> Output[Rows]:
        if earlier.provenance.extent is None:
            return run(task, guarded(task, sql))
        extent = checked_extent(earlier, is_chain=False)
        query = guarded(task, sql)
        check_role(task, query, extent)
        return run(task, query)

    def guarded(task: Task, sql: str) -> "Query":
        from blockcite.engines.sql.guard import guard

        return guard(sql, database.dialect, database.views(), task.role)

    def run(task: Task, query: "Query") -> Output[Rows]:
        now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
        raw, role = database.run(query.sql(now), len(query.columns)), filtering_role(task, query)
        parsed = cells.parse(raw, is_ours=False)
        data, values = cells.table(query, raw, parsed), [c for *_, c in cells.named(parsed)]
        extent = Extent(chain_id=None, role=role).to_json()
        return Output(
            data,
            cells.measured(query, values, role=role),
            Provenance(source="database", extent=extent),
            unknown=cells.limits(task, query, data),
            empty=not raw,
            brief=["truncated"],
        )

    names = ", ".join(name.rpartition(".")[2] for name in views)
    description = _OWN_VIEWS.format(dialect=database.dialect, views=names, about=about)
    return replace(query_database, description=" ".join(description.split()), replay=replay)
