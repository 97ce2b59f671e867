"""An operator's views in PostgreSQL, read in a read-only transaction that is never committed."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from blockcite.engines.sql.database import (
    SECONDS,
    Cell,
    View,
    Views,
    as_text,
    failure,
    over_time,
    paired,
    quoted,
    unreachable,
)
from blockcite.runtime import Status, ToolError

if TYPE_CHECKING:
    from psycopg import Connection

_COLUMNS = """
    SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_SETTINGS = {
    "work_mem": "64MB",
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "standard_conforming_strings": "on",  # as the guard assumes when it quotes text
    "jit": "off",  # compiling cannot be interrupted
}


@dataclass
class Postgres:
    dsn: str = field(repr=False)
    listed: Sequence[str]
    dialect: str = "postgres"

    def views(self) -> Views:
        relations = [tuple(name.split(".")) for name in self.listed]
        with self._reading() as db:
            return {r[-1]: View(r, dict(db.execute(_COLUMNS, [quoted(r)]))) for r in relations}

    def run(self, sql: str, width: int) -> list[list[Cell]]:
        with self._reading() as db:
            # A prepared statement cannot be two.
            rows = db.execute(as_text(sql, width, "pg_typeof").encode(), prepare=True)
            return [paired(row) for row in rows]

    @contextmanager
    def _reading(self) -> Iterator["Connection[Any]"]:
        try:
            import psycopg
        except ImportError:
            advice = "Install blockcite with its extra `postgres`."
            raise ToolError(Status.UNAVAILABLE, "database", "psycopg is missing", advice) from None
        if not self.dsn:  # libpq would try its default server
            message, advice = "no connection string is set", "Set the variable that dsn_env names."
            raise ToolError(Status.UNAVAILABLE, "database", message, advice)
        try:
            with closing(psycopg.connect(self.dsn, connect_timeout=10)) as db:
                db.read_only = True
                for setting in {**_SETTINGS, "statement_timeout": f"{SECONDS:g}s"}.items():
                    db.execute("SELECT set_config(%s, %s, true)", setting)
                yield db
        except psycopg.errors.QueryCanceled:
            raise over_time(SECONDS) from None
        except psycopg.Error as error:
            state = error.sqlstate or ""
            # Bad data or a bad query, unless a view is missing or not granted.
            if state[:2] in ("21", "22", "42", "0A") and state not in ("42P01", "42501"):
                raise failure(str(error)) from None
            raise unreachable() from None
