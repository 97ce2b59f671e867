"""A guarded query, printed for ClickHouse.

Every source and column gets a new name of ours, since ClickHouse lets an alias shadow a column
anywhere in its SELECT. So no name that a stranger wrote reaches it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from sqlglot import exp

from blockcite.engines.sql.allowed import too_complex
from blockcite.engines.sql.clickhouse.expressions import LONGEST, Expressions, check_parts, truth
from blockcite.engines.sql.clickhouse.values import (
    Value,
    column,
    common,
    converted,
    unsupported,
)
from blockcite.engines.sql.lineage import conditions

_ENDING = "with_ order limit offset"
_CLAUSES = f"{_ENDING} distinct expressions from_ joins where group having qualify"
_JOINS = {
    ("", ""): "INNER",
    ("", "INNER"): "INNER",
    ("", "CROSS"): "CROSS",
    **{(side, kind): side for side in ("LEFT", "RIGHT", "FULL") for kind in ("", "OUTER")},
}


@dataclass(frozen=True)
class Table:
    sql: str
    """A name, or a query in parentheses."""
    columns: list[tuple[str, Value]]
    """By the name that the query knows. Each value's `sql` is the name that it has here."""

    def under(self, alias: str) -> list[tuple[str, Value]]:
        return [(name, value.named(f"{alias}.{value.sql}")) for name, value in self.columns]


@dataclass
class Printer:
    evaluate: Callable[[str], Value]
    _numbers: Iterator[int] = field(default_factory=count)

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def table(self, query: exp.Expr, tables: Mapping[str, Table]) -> Table:
        """`tables` are the views, and the CTEs in scope, which are written out at each use."""
        while isinstance(query, exp.Subquery):
            check_parts(query, "alias")
            query = query.this
        if not isinstance(query, exp.Select | exp.SetOperation):
            raise unsupported(query.key.upper())
        for cte in query.ctes:
            tables = {**tables, cte.alias: self.table(cte.this, tables)}
        select = _Select(self, tables)
        found = select.plain(query) if isinstance(query, exp.Select) else select.combined(query)
        if len(found.sql) > LONGEST:
            raise too_complex()
        return found

    def selected(self, table: Table, values: Callable[[list[Value]], list[Value]]) -> str:
        """A query for other values, made of the table's."""
        alias = self.name("t")
        made = values([value for _, value in table.under(alias)])
        listed = ", ".join(f"{each.sql} AS {self.name('c')}" for each in made)
        return f"(SELECT {listed} FROM {table.sql} AS {alias})"


class _Select(Expressions):
    def __init__(self, printer: Printer, tables: Mapping[str, Table]) -> None:
        self._printer, self._tables = printer, tables
        self._sources: dict[str, list[tuple[str, Value]]] = {}
        self._results: list[tuple[str, Value]] = []
        self._subqueries: dict[tuple[str, bool], Value] = {}

    def evaluated(self, sql: str) -> Value:
        return self._printer.evaluate(sql)

    def of_name(self, node: exp.Column) -> Value:
        sources = (s for alias, s in self._sources.items() if node.table in (alias, ""))
        found = [value for source in sources for name, value in source if name == node.name]
        if not (found or node.table):
            found = self._named(node.name)
        if len(found) != 1:
            raise unsupported("a subquery that uses the outer query's columns", "Use a join.")
        return found[0]

    def plain(self, query: exp.Select) -> Table:
        check_parts(query, _CLAUSES)
        clauses = [self._from(query)]
        self._results = [(e.alias_or_name, column(self.value(e))) for e in query.expressions]
        if where := query.args.get("where"):
            clauses.append(f"WHERE {self.test(where.this)}")
        if keys := self._groups(query):
            clauses.append(f"GROUP BY {', '.join(keys)}")
        elif (query.args.get("having") or query.args.get("group")) and not _aggregates(query):
            raise unsupported("GROUP BY or HAVING with no column and no aggregate")
        for clause in filter(None, map(query.args.get, ("having", "qualify"))):
            clauses.append(f"{clause.key.upper()} {self.test(clause.this)}")
        return self._ended(query, clauses, is_distinct=bool(query.args.get("distinct")))

    def combined(self, query: exp.SetOperation) -> Table:
        check_parts(query, f"{_ENDING} distinct")
        is_distinct = query.args.get("distinct")
        if not (is_distinct or isinstance(query, exp.Union)):
            raise unsupported(f"{query.key.upper()} ALL")
        if isinstance(query, exp.Intersect) and isinstance(query.this, exp.Union | exp.Except):
            raise unsupported("INTERSECT after UNION or EXCEPT", "Put one part in parentheses.")
        left, right = (self._printer.table(q, self._tables) for q in (query.this, query.expression))
        pairs = zip(left.columns, right.columns, strict=True)
        columns = [(n, common([a, b]).named(self._printer.name("c"))) for (n, a), (_, b) in pairs]

        def side(table: Table) -> str:
            alias = self._printer.name("t")
            both = zip(table.under(alias), columns, strict=True)
            cells = (f"{converted(value, to).sql} AS {to.sql}" for (_, value), (_, to) in both)
            return f"(SELECT {', '.join(cells)} FROM {table.sql} AS {alias})"

        operator = f"{query.key.upper()} {'DISTINCT' if is_distinct else 'ALL'}"
        source = self._source("", Table(f"({side(left)} {operator} {side(right)})", columns))
        self._results = self._sources[""]
        return self._ended(query, [f"FROM {source}"], is_distinct=False)

    def of_subquery(self, node: exp.Subquery | exp.Exists | exp.In, is_filter: bool) -> Value:
        """Printed once, so that ClickHouse knows it again in GROUP BY."""
        if (key := (node.sql("duckdb"), is_filter)) not in self._subqueries:
            self._subqueries[key] = self._subquery(node, is_filter)
        return self._subqueries[key]

    def _subquery(self, node: exp.Subquery | exp.Exists | exp.In, is_filter: bool) -> Value:
        if isinstance(node, exp.Exists):
            return self._exists(node.this.unnest())
        if isinstance(node, exp.Subquery):
            table = self._printer.table(node, self._tables)
            return table.columns[0][1].named(table.sql)
        table, one = self._printer.table(node.args["query"], self._tables), self.value(node.this)
        is_in = self._among([one], table)
        if is_filter:
            return truth(is_in)
        # ClickHouse says false where SQL says NULL.
        is_null = f"isNull({column(one).sql})"
        has_rows, has_null = (self._any(table, test) for test in ("1", "isNull({})"))
        return truth(f"multiIf({is_in}, 1, {has_null} OR ({is_null} AND {has_rows}), NULL, 0)")

    def _among(self, values: list[Value], table: Table) -> str:
        """Never NULL."""
        pairs = zip(values, table.columns, strict=True)
        ours = [self.alike([value, theirs])[0] for value, (_, theirs) in pairs]
        rows = self._printer.selected(table, lambda theirs: [*map(converted, theirs, ours)])
        return f"ifNull(({', '.join(each.sql for each in ours)}) IN {rows}, 0)"

    def _any(self, table: Table, test: str) -> str:
        alias = self._printer.name("t")
        where = test.format(table.under(alias)[0][1].sql)
        return f"(ifNull((SELECT 1 FROM {table.sql} AS {alias} WHERE {where} LIMIT 1), 0) = 1)"

    def _exists(self, query: exp.Expr) -> Value:
        """One that equates its columns with the outer query's is the same as an IN."""
        inner = {each.alias_or_name for each in query.find_all(exp.Table, exp.Subquery)}

        def is_outer(node: exp.Expr) -> bool:
            tables = {each.table for each in node.find_all(exp.Column)}
            return bool(tables) and tables.isdisjoint(inner)

        pairs, rest = [], []
        for test in conditions(query.args.get("where")):
            if isinstance(test, exp.EQ) and is_outer(test.this) != is_outer(test.expression):
                pairs.append(sorted((test.this, test.expression), key=is_outer))
            else:
                rest.append(test)
        if not pairs or _aggregates(query):
            return truth(self._any(self._printer.table(query, self._tables), "1"))
        apart, limit = query.copy(), query.args.get("limit")
        if not limit or int(limit.expression.name):
            for idle in ("distinct", "order", "limit"):  # which cannot take its last row away
                apart.set(idle, None)
        check_parts(apart, "expressions from_ joins where")
        apart.set("expressions", [theirs.copy() for theirs, _ in pairs])
        apart.set("where", exp.Where(this=exp.and_(*rest)) if rest else None)
        table = self._printer.table(apart, self._tables)
        return truth(self._among([self.value(ours) for _, ours in pairs], table))

    def _from(self, query: exp.Select) -> str:
        if not query.args.get("from_"):
            return ""
        clauses, has_comma = [f"FROM {self._read(query.args['from_'].this)}"], False
        for join in query.args.get("joins") or ():
            check_parts(join, "on side kind")
            kind, on = _JOINS.get((join.side, join.kind)), join.args.get("on")
            if kind is None or (has_comma and kind in ("RIGHT", "FULL")):
                raise unsupported("that kind of join")
            has_comma |= not (on or join.kind)
            source = self._read(join.this)
            clauses.append(
                f"{kind} JOIN {source} ON {self.test(on)}" if on else f"CROSS JOIN {source}"
            )
        return " ".join(clauses)

    def _read(self, source: exp.Expr) -> str:
        if not isinstance(source, exp.Table):
            return self._source(source.alias, self._printer.table(source, self._tables))
        check_parts(source, "alias")
        return self._source(source.alias_or_name, self._tables[source.name])

    def _source(self, alias: str, table: Table) -> str:
        ours = self._printer.name("t")
        self._sources[alias] = table.under(ours)
        return f"{table.sql} AS {ours}"

    def _groups(self, query: exp.Select) -> list[str]:
        if not (group := query.args.get("group")):
            return []
        check_parts(group, "expressions all")
        if not group.args.get("all"):
            return [self._key(each).sql for each in group.expressions]
        both = zip(query.expressions, self._results, strict=True)
        return [v.sql for e, (_, v) in both if e.find(exp.Column) and not _aggregates(e)]

    def _key(self, node: exp.Expr) -> Value:
        """What is grouped or ordered by, which may be a result's position."""
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if isinstance(node, exp.Literal) and node.is_int:
            return self._results[int(node.name) - 1][1]
        return column(self.value(node))

    def _named(self, name: str) -> list[Value]:
        return [value for each, value in self._results if each == name]

    def _ended(self, query: exp.Query, clauses: list[str], *, is_distinct: bool) -> Table:
        keys = []
        for each in query.args["order"].expressions if query.args.get("order") else ():
            node = each.this.unnest() if isinstance(each.this, exp.Paren) else each.this
            named = (
                self._named(node.name) if isinstance(node, exp.Column) and not node.table else []
            )
            if len(set(named)) > 1:
                raise unsupported("ordering by a name that two columns have")
            key = named[0] if named else self._key(node)
            if is_distinct and key.sql not in {value.sql for _, value in self._results}:
                raise unsupported("ordering DISTINCT rows by what is not selected")
            keys.append(self.ordering(each, key))
        clauses += [f"ORDER BY {', '.join(keys)}"] if keys else []
        for clause in filter(None, map(query.args.get, ("limit", "offset"))):
            clauses.append(f"{clause.key.upper()} {int(clause.expression.name)}")
        names = [self._printer.name("c") for _ in self._results]
        both = list(zip(self._results, names, strict=True))
        cells = ", ".join(f"{value.sql} AS {ours}" for (_, value), ours in both)
        sql = f"(SELECT {'DISTINCT ' if is_distinct else ''}{cells} {' '.join(clauses)})"
        return Table(sql, [(name, value.named(ours)) for (name, value), ours in both])


def _aggregates(node: exp.Expr) -> bool:
    """Whether it has an aggregate of its own SELECT that is no window's function."""
    own = node.walk(prune=lambda each: isinstance(each, exp.Query) and each is not node)
    return any(isinstance(each, exp.AggFunc) and not _is_windowed(each) for each in own)


def _is_windowed(function: exp.Expr) -> bool:
    whole = function.parent if isinstance(function.parent, exp.Filter) else function
    return isinstance(whole.parent, exp.Window) and whole.arg_key == "this"
