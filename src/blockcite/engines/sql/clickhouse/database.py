"""Guarded queries on views in ClickHouse, with DuckDB's answer or a refusal.

DuckDB first runs the query on views with no rows. So it refuses what it would refuse on its own
store, and says which types the result must have.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sqlglot

from blockcite.engines.sql.allowed import too_complex
from blockcite.engines.sql.clickhouse.connection import Connection, Refused
from blockcite.engines.sql.clickhouse.queries import Printer, Table
from blockcite.engines.sql.clickhouse.values import (
    Kind,
    Value,
    constant,
    kind_of,
    printed,
    unsupported,
)
from blockcite.engines.sql.database import (
    MAX_CELL,
    MEMORY,
    SECONDS,
    Cell,
    Views,
    failure,
    over_memory,
    over_time,
)
from blockcite.engines.sql.duck import DuckDB, stand_ins
from blockcite.runtime import ToolError

_KINDS = {
    "integer": Kind.INTEGER,
    "bigint": Kind.INTEGER,
    "uint256": Kind.UINT256,
    "text": Kind.TEXT,
    "address": Kind.TEXT,
    "timestamp": Kind.TIMESTAMP,
}
_MOST_READS = 64
"""Of views, once each CTE is written out. The time limit does not cover planning them."""
_FAILURES = {
    "ILLEGAL_DIVISION": "by zero",
    "INCORRECT_RESULT_OF_SCALAR_SUBQUERY": "more than one row",
    "CANNOT_CONVERT_TYPE": "out of range",
    "FUNCTION_THROW_IF_VALUE_IS_NON_ZERO": "out of range",
}
_OF_THE_QUERY = re.compile(
    "ILLEGAL_|INVALID_JOIN|NOT_|UNSUPPORTED|BAD_|NO_COMMON|TYPE_MISMATCH|SYNTAX|LOGICAL|TOO_DEEP"
    "|TOO_BIG|UNKNOWN_IDENTIFIER|NUMBER_OF|ARGUMENT_|CANNOT_INSERT_NULL"
)


@dataclass
class ClickHouse:
    connection: Connection
    listed: Views
    definitions: Mapping[str, str]
    """Each view, after any that it reads, in ClickHouse's SQL. A time is in microseconds."""
    dialect: str = "duckdb"
    """Of the queries that it takes."""

    def views(self) -> Views:
        return self.listed

    def run(self, sql: str, width: int) -> list[list[Cell]]:
        empty = stand_ins(self.listed)
        probe = f"SELECT result.* FROM (SELECT 1) LEFT JOIN ({sql}) AS result ON false"
        types = [name for name, _ in DuckDB(setup=empty, stand_ins=empty).run(probe, width)[0]]
        table = self.translated(sql)
        values = [value for _, value in table.columns]
        if not all(map(_is_of_type, values, types)):
            raise unsupported("a result of that type", "Cast it.")
        return [
            [
                (name, _bounded(printed(*cell)))
                for name, *cell in zip(types, values, row, strict=True)
            ]
            for row in self.rows(table.sql[1:-1])
        ]

    def translated(self, sql: str) -> Table:
        """Raises `ToolError` if ClickHouse could not give DuckDB's answer."""
        tables = {
            name: Table(name, [(c, Value(c, _KINDS[type_])) for c, type_ in view.columns.items()])
            for name, view in self.listed.items()
        }
        try:
            table = Printer(_evaluated).table(sqlglot.parse_one(sql, self.dialect), tables)
        except RecursionError:
            raise too_complex() from None
        if sum(table.sql.count(f" {name} AS t") for name in tables) > _MOST_READS:
            raise too_complex()
        return table

    def rows(self, sql: str) -> list[Sequence[Any]]:
        """Of a query in ClickHouse's own SQL, which is never a stranger's."""
        views = ", ".join(f"{name} AS ({each})" for name, each in self.definitions.items())
        limits = {"max_execution_time": SECONDS, "max_memory_usage": MEMORY}
        try:
            return self.connection.rows(f"WITH {views} {sql}", limits)
        except Refused as error:
            raise _told(error) from None


@lru_cache(maxsize=256)
def _evaluated(sql: str) -> Value:
    ((cell,),) = DuckDB().run(f"SELECT {sql}", 1)
    return constant(*cell)


def _is_of_type(value: Value, type_name: str) -> bool:
    kind = Kind.WIDE if value.kind is Kind.UINT256 else value.kind
    return kind is Kind.NULL or (kind, value.scale) == kind_of(type_name)


def _bounded(text: str | None) -> str | None:
    return text and text[: MAX_CELL + 1]


def _told(error: Refused) -> ToolError:
    if error.name in ("TIMEOUT_EXCEEDED", "TOO_SLOW"):
        return over_time(SECONDS)
    if error.name == "MEMORY_LIMIT_EXCEEDED":
        return over_memory(MEMORY)
    if error.name in _FAILURES:
        return failure(_FAILURES[error.name])
    if _OF_THE_QUERY.match(error.name) and error.name != "NOT_ENOUGH_SPACE":
        return unsupported("a part of it", "Write it more simply.")
    return error
