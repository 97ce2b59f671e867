"""Whether the stored spans hold every transfer that a query could match."""

import asyncio
from collections.abc import Iterator

from sqlglot import exp

from blockcite.engines.sql.duck import DuckDB
from blockcite.engines.sql.guard import Query, printed
from blockcite.engines.sql.lineage import conditions, equated, place_of
from blockcite.evm.reader import Reader
from blockcite.evm.values import iso_time
from blockcite.ledger.spans import Span

_ORDERED = ("block_number", "block_time")
_LOWER, _UPPER = (exp.GT, exp.GTE, exp.EQ), (exp.LT, exp.LTE, exp.EQ)


async def sufficient(query: Query, spans: list[Span], reader: Reader) -> list[Span] | None:
    """Spans that suffice, or None if that cannot be shown from the query's WHERE clauses."""
    needed = []
    for table in query.reads("transfers"):
        assert table.parent_select
        given = conditions(table.parent_select.args.get("where"))
        for span in spans:
            if _keeps_to(span, table.alias, given) and await _within(
                span, table.alias, given, reader
            ):
                needed.append(span)
                break
        else:
            return None
    # `tokens` lists the tokens of all that is stored, so only a join can narrow it.
    selects = {id(table.parent_select) for table in query.reads("transfers")}
    if any(not _is_joined(table, selects) for table in query.reads("tokens")):
        return None
    return [span for span in spans if span in needed]


def chains_named(query: Query) -> set[int]:
    return {
        int(test.expression.name)
        for test in query.tree.find_all(exp.EQ)
        if test.this.name == "chain_id" and test.expression.is_int
    }


def _is_joined(tokens: exp.Table, selects: set[int]) -> bool:
    join = tokens.parent
    if not (
        isinstance(join, exp.Join) and id(join.parent) in selects and join.side in ("", "LEFT")
    ):
        return False
    assert join.parent
    first = join.parent.args["from_"].this
    pair = {(tokens.alias, "token"), (first.alias, "token")}
    return first.name == "transfers" and any(
        isinstance(test, exp.EQ) and {place_of(test.this), place_of(test.expression)} == pair
        for test in conditions(join.args.get("on"))
    )


def _keeps_to(span: Span, alias: str, given: list[exp.Expr]) -> bool:
    wanted = ((span.token, ("token",)), (span.address, ("sender", "recipient")))
    return all(
        any(_requires(test, {(alias, name) for name in names}, value.lower()) for test in given)
        for value, names in wanted
        if value
    )


def _requires(test: exp.Expr, places: set[tuple[str, str]], value: str) -> bool:
    """Whether a row passes only if one of these columns holds the value."""
    test = test.unnest()
    if isinstance(test, exp.Or | exp.And):
        sides = (_requires(side, places, value) for side in (test.this, test.expression))
        return all(sides) if isinstance(test, exp.Or) else any(sides)
    if isinstance(test, exp.In) and test.this.is_string and test.expressions:
        return test.this.name == value and {*map(place_of, test.expressions)} <= places
    pair = equated(test)
    return pair is not None and pair[1] == value and place_of(pair[0]) in places


async def _within(span: Span, alias: str, given: list[exp.Expr], reader: Reader) -> bool:
    """Whether the query's bounds shut out the block before the span, and the block after it."""
    edges = [(span.from_block - 1, True), (span.to_block + 1, False)]
    for number, is_below in edges:
        if not 0 <= number <= reader.block.number:
            continue
        bounds = list(_bounds(alias, given, is_below))
        if not bounds:
            return False
        moment = iso_time((await reader.header(number)).timestamp)
        row = exp.select(f"{number} AS block_number", f"TIMESTAMP '{moment}' AS block_time")
        probe = exp.select(exp.and_(*bounds)).from_(row.subquery(exp.to_identifier(alias)))
        sql = printed(probe, "duckdb", iso_time(reader.block.timestamp))
        if await asyncio.to_thread(DuckDB().run, sql, 1) != [[("boolean", "false")]]:
            return False
    return True


def _bounds(alias: str, given: list[exp.Expr], is_lower: bool) -> Iterator[exp.Expr]:
    for test in given:
        if isinstance(test, exp.Between) and not test.args.get("symmetric"):
            kind, limit = (exp.GTE, "low") if is_lower else (exp.LTE, "high")
            test = kind(this=test.this.copy(), expression=test.args[limit].copy())
        if (
            isinstance(test, _LOWER if is_lower else _UPPER)
            and place_of(test.this) in {(alias, name) for name in _ORDERED}
            and not test.expression.find(exp.Column, exp.Query)
        ):
            yield test
