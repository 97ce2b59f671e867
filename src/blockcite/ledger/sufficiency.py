"""Whether the stored spans hold every movement that a query could match."""

import asyncio
from collections.abc import Iterator

from sqlglot import exp

from blockcite.engines.sql.duck import DuckDB
from blockcite.engines.sql.guard import Query, printed
from blockcite.engines.sql.lineage import conditions, equated, place_of
from blockcite.evm.chains import NATIVE
from blockcite.evm.reader import Reader
from blockcite.evm.values import iso_time
from blockcite.ledger.selection import Selection
from blockcite.ledger.spans import Span

_ORDERED = ("block_number", "block_time")
_LOWER, _UPPER = (exp.GT, exp.GTE, exp.EQ), (exp.LT, exp.LTE, exp.EQ)


async def sufficient(query: Query, stored: Selection, reader: Reader) -> Selection | None:
    """Spans that suffice, or None if that cannot be shown from the query's WHERE clauses."""
    needed, tables = [], [*query.reads("transfers"), *query.reads("movements")]
    for table in tables:
        for span in stored.transfers:
            if await _suffices(span, stored, table, reader):
                needed.append(span)
                break
        else:
            return None
    # `tokens` lists the tokens of all stored transfers, so only a join can narrow it.
    selects = {id(table.parent_select) for table in tables}
    for table in query.reads("tokens"):
        if stored.wrapped or stored.needs_coin or not _is_joined(table, selects):
            return None
    return stored.only([span for span in stored.transfers if span in needed])


def may_match(query: Query, view: str, token: str) -> bool:
    """Whether any use of a view can match rows of this token."""
    return any(_may_match(table, token) for table in query.reads(view))


def may_sum_wraps(query: Query, wrapped: str) -> bool:
    """Whether it may add up the wrapped coin's transfers."""
    is_summed = not query.summed.isdisjoint((None, wrapped.lower()))
    return is_summed and may_match(query, "transfers", wrapped)


def tokens_named(query: Query, view: str) -> set[str]:
    """The texts that its WHERE clauses require the view's `token` to be."""
    found = (_options(test, table.alias) for table in query.reads(view) for test in _given(table))
    return {text for options in found for text in options or ()}


def chains_named(query: Query) -> set[int]:
    return {
        int(test.expression.name)
        for test in query.tree.find_all(exp.EQ)
        if test.this.name == "chain_id" and test.expression.is_int
    }


async def _suffices(span: Span, stored: Selection, table: exp.Table, reader: Reader) -> bool:
    given = _given(table)

    async def any_holds(spans: list[Span]) -> bool:
        for each in spans:
            if await _within(each, table.alias, given, reader):
                return True
        return False

    if not (_keeps_to(span, table.alias, given) and await any_holds([span])):
        return False
    if table.name == "transfers":
        return True
    beside = stored.only([span])
    if stored.wrapped and _may_match(table, stored.wrapped) and not await any_holds(beside.wraps):
        return False
    return not _may_match(table, NATIVE) or await any_holds(beside.coin)


def _given(table: exp.Table) -> list[exp.Expr]:
    assert table.parent_select
    return conditions(table.parent_select.args.get("where"))


def _may_match(table: exp.Table, token: str) -> bool:
    return not any(_shuts_out(test, table.alias, token.lower()) for test in _given(table))


def _shuts_out(test: exp.Expr, alias: str, token: str) -> bool:
    """Whether no row of the token passes."""
    test = test.unnest()
    if isinstance(test, exp.Or | exp.And):
        sides = (_shuts_out(side, alias, token) for side in (test.this, test.expression))
        return all(sides) if isinstance(test, exp.Or) else any(sides)
    if isinstance(test, exp.Not):
        return token in (_options(test.this.unnest(), alias) or ())
    if isinstance(test, exp.NEQ):
        equal = exp.EQ(this=test.this.copy(), expression=test.expression.copy())
        return token in (_options(equal, alias) or ())
    options = _options(test, alias)
    return options is not None and token not in options


def _options(test: exp.Expr, alias: str) -> set[str] | None:
    """The texts in `token = 'text'` or `token IN ('text', ...)`."""
    if pair := equated(test):
        return {pair[1]} if place_of(pair[0]) == (alias, "token") else None
    if isinstance(test, exp.In) and place_of(test.this) == (alias, "token"):
        texts = test.expressions
        return {each.name for each in texts} if texts and all(e.is_string for e in texts) else None
    return None


def _is_joined(tokens: exp.Table, selects: set[int]) -> bool:
    join = tokens.parent
    if not (
        isinstance(join, exp.Join) and id(join.parent) in selects and join.side in ("", "LEFT")
    ):
        return False
    assert join.parent
    first = join.parent.args["from_"].this
    pair = {(tokens.alias, "token"), (first.alias, "token")}
    return first.name in ("transfers", "movements") and any(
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
