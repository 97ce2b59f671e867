"""One SELECT's expressions, printed for ClickHouse. What has no rule here is refused."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sqlglot import exp

from blockcite.engines.sql.allowed import too_complex
from blockcite.engines.sql.clickhouse import arithmetic, functions, times
from blockcite.engines.sql.clickhouse.values import (
    AMOUNTS,
    DAY,
    NULL,
    Kind,
    Value,
    column,
    common,
    constant,
    converted,
    expected,
    number,
    text,
    unsupported,
)

LONGEST = 500_000
"""Characters. Many rules repeat an operand, so nesting can double a query at each step."""

_COMPARISONS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "!=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.LT: "<",
    exp.LTE: "<=",
}
_OF_OPERANDS: dict[type, Callable[..., Value]] = {
    exp.Add: partial(arithmetic.added, "+"),
    exp.Sub: partial(arithmetic.added, "-"),
    exp.Mul: arithmetic.multiplied,
    exp.Div: arithmetic.divided,
    exp.IntDiv: arithmetic.quotient,
    exp.Mod: arithmetic.remainder,
    exp.Neg: arithmetic.negated,
    exp.Abs: arithmetic.absolute,
    exp.Floor: partial(arithmetic.whole, "floor"),
    exp.Ceil: partial(arithmetic.whole, "ceil"),
    exp.Lower: partial(functions.of_text, "lowerUTF8"),
    exp.Upper: partial(functions.of_text, "upperUTF8"),
    exp.Length: partial(functions.of_text, "lengthUTF8", gives=Kind.INTEGER),
    exp.Year: partial(times.part, "year"),
    exp.Month: partial(times.part, "month"),
    exp.Day: partial(times.part, "day"),
}
_AGGREGATES: dict[type, str] = {
    exp.Count: "count",
    exp.CountIf: "sum",
    exp.Sum: "sum",
    exp.Min: "min",
    exp.Max: "max",
    exp.Avg: "avg",
}
_RANKS: dict[type, str] = {
    exp.Rank: "rank",
    exp.DenseRank: "dense_rank",
    exp.RowNumber: "row_number",
}
_PARTS: dict[type, str] = {
    exp.Column: "table",
    exp.Cast: "to",
    exp.Case: "ifs default",
    exp.In: "expressions query",
    exp.Between: "low high",
    exp.Like: "negate",
    exp.ILike: "negate",
    exp.Coalesce: "expressions",
    exp.Greatest: "expressions ignore_nulls",
    exp.Least: "expressions ignore_nulls",
    exp.Round: "decimals",
    exp.Substring: "start length",
    exp.Trim: "position",
    exp.DateTrunc: "unit",
    exp.TimestampTrunc: "unit",
    exp.TimeToStr: "format",
    exp.Count: "big_int",
    exp.Window: "partition_by order spec over",
    exp.WindowSpec: "kind start start_side end end_side",
    exp.Ordered: "desc nulls_first",
}
"""The parts that the rules heed, beside `this` and `expression`."""
_VARYING = (exp.Column, exp.Query, exp.AggFunc, exp.Window)


def check_parts(node: exp.Expr, heeded: str | None = None) -> None:
    known = {"this", "expression", *(heeded or _PARTS.get(type(node), "")).split()}
    if any(part for key, part in node.args.items() if key not in known):
        raise unsupported(f"that form of {node.key.upper()}")


def truth(sql: str) -> Value:
    return Value(sql, Kind.BOOLEAN)


class Expressions(ABC):
    @abstractmethod
    def evaluated(self, sql: str) -> Value:
        """DuckDB's own value for a constant."""

    @abstractmethod
    def of_name(self, node: exp.Column) -> Value: ...

    @abstractmethod
    def of_subquery(self, node: exp.Subquery | exp.Exists | exp.In, is_filter: bool) -> Value: ...

    def value(self, node: exp.Expr, *, is_filter: bool = False) -> Value:
        """With `is_filter`, NULL and false need not be told apart."""
        while isinstance(node, exp.Paren | exp.Alias):
            node = node.this
        if not node.find(*_VARYING):
            return self._constant(node)
        check_parts(node)
        if isinstance(node, exp.Predicate) and any(
            isinstance(each, exp.Predicate | exp.Not) for each in node.iter_expressions()
        ):  # DuckDB may group them otherwise than the guard's parser
            raise unsupported("a comparison of a comparison", "Put it in parentheses.")
        found = self._condition(node, is_filter) or self._function(node)
        if len(found.sql) > LONGEST:
            raise too_complex()
        # This makes -0.0 into 0.0, which ClickHouse would group and join apart.
        return found.named(f"({found.sql} + 0)") if found.kind is Kind.DOUBLE else found

    def test(self, node: exp.Expr, *, is_filter: bool = True) -> str:
        return expected(self.value(node, is_filter=is_filter), Kind.BOOLEAN).sql

    def alike(self, values: Sequence[Value]) -> list[Value]:
        """All as one type."""
        like = common([each for each in values if not each.is_literal] or values)
        if like.kind not in (Kind.TEXT, Kind.NULL):
            values = [self._read_as(each, like) if each.is_literal else each for each in values]
        like = common(values)
        return [converted(each, like) for each in values]

    def compared(self, left: Value, operator: str, right: Value) -> str:
        a, b = self.alike([_as_elapsed(left), _as_elapsed(right)])
        return f"({a.sql} {operator} {b.sql})"

    def ordering(self, ordered: exp.Expr, key: Value) -> str:
        check_parts(ordered)
        way = "DESC" if ordered.args.get("desc") else "ASC"
        return f"{key.sql} {way} NULLS {'FIRST' if ordered.args.get('nulls_first') else 'LAST'}"

    def _constant(self, node: exp.Expr) -> Value:
        if isinstance(node, exp.Null):
            return NULL
        if isinstance(node, exp.Boolean):
            return constant(Kind.BOOLEAN, str(node.this).lower())
        if isinstance(node, exp.Literal) and node.is_string:
            return replace(text(node.name), is_literal=True)
        if isinstance(node, exp.Literal) and node.name.isdecimal() and int(node.name) < 2**127:
            return number(int(node.name))
        return self.evaluated(node.sql("duckdb"))

    def _read_as(self, literal: Value, like: Value) -> Value:
        to = f"DECIMAL(38, {like.scale})" if like.kind is Kind.DECIMAL else like.kind
        spelled = exp.Literal.string(literal.known).sql("duckdb")
        # A plan that holds a BIGNUM constant cannot be inspected, so this is not quite one.
        return self.evaluated(f"CAST(TRIM({spelled}) AS {'BIGNUM' if to in AMOUNTS else to})")

    def _known(self, node: exp.Expr | None, kind: Kind, default: Any = None) -> Any:
        if node is None:
            return default
        if (known := expected(self.value(node), kind).known) is None:
            raise unsupported("a pattern, position or unit that is not a constant")
        return known

    def _condition(self, node: exp.Expr, is_filter: bool) -> Value | None:
        match node:
            case exp.And() | exp.Or():
                sides = (self.test(side, is_filter=is_filter) for side in node.flatten())
                return truth(f"{node.key}({', '.join(sides)})")
            case exp.Not():
                return truth(f"not({self.test(node.this, is_filter=False)})")
            case exp.Subquery() | exp.Exists():
                return self.of_subquery(node, is_filter)
            case exp.In() if node.args.get("query"):
                return self.of_subquery(node, is_filter)
            case exp.In():
                one, *others = self.alike([*map(self.value, (node.this, *node.expressions))])
                return truth(f"({' OR '.join(f'{one.sql} = {each.sql}' for each in others)})")
            case exp.Between():
                parts = [_as_elapsed(self.value(node.args[key])) for key in ("this", "low", "high")]
                one, low, high = self.alike(parts)
                return truth(f"({one.sql} >= {low.sql} AND {one.sql} <= {high.sql})")
            case exp.Is() | exp.NullSafeEQ() | exp.NullSafeNEQ():
                left, right = self.value(node.this), self.value(node.expression)
                same = f"isNull({column(left).sql}) AND isNull({column(right).sql})"
                if right.kind is not Kind.NULL:
                    same = f"ifNull({self.compared(left, '=', right)}, {same})"
                return truth(f"not({same})" if isinstance(node, exp.NullSafeNEQ) else f"({same})")
            case exp.Like() | exp.ILike():
                function = f"not{type(node).__name__}" if node.args.get("negate") else node.key
                pattern = self._known(node.expression, Kind.TEXT)
                return functions.like(function, self.value(node.this), pattern)
        if operator := _COMPARISONS.get(type(node)):
            return truth(
                self.compared(self.value(node.this), operator, self.value(node.expression))
            )
        return None

    def _function(self, node: exp.Expr) -> Value:
        if rule := _OF_OPERANDS.get(type(node)):
            return rule(*(self.value(each) for each in (node.this, node.expression) if each))
        match node:
            case exp.Column():
                return self.of_name(node)
            case exp.Window():
                return self._aggregate(node.this, f" OVER ({self._window(node)})")
            case exp.Filter() | exp.AggFunc():
                return self._aggregate(node, "")
            case exp.Case():
                return self._case(node)
            case exp.Coalesce() | exp.Greatest() | exp.Least():
                values = self.alike([*map(self.value, (node.this, *node.expressions))])
                return values[0].named(f"{node.key}({', '.join(each.sql for each in values)})")
            case exp.Nullif():
                one = self.value(node.this)
                is_same = self.compared(one, "=", self.value(node.expression))
                return one.named(f"if({is_same}, NULL, {one.sql})")
            case exp.Extract():
                return times.part(node.name.lower(), self.value(node.expression))
        return self._with_options(node)

    def _with_options(self, node: exp.Expr) -> Value:
        def option(key: str, kind: Kind, default: Any = None) -> Any:
            return self._known(node.args.get(key), kind, default)

        match node:
            case exp.Cast() if not isinstance(node, exp.TryCast):
                sizes = [int(each.name) for each in node.to.expressions]
                return functions.cast(self.value(node.this), node.to.this.name, sizes)
            case exp.Round():
                return arithmetic.rounded(
                    self.value(node.this), option("decimals", Kind.INTEGER, 0)
                )
            case exp.Substring():
                start, length = option("start", Kind.INTEGER, 1), option("length", Kind.INTEGER)
                return functions.substring(self.value(node.this), start, length)
            case exp.Trim():
                characters, side = option("expression", Kind.TEXT, " "), node.args.get("position")
                return functions.trimmed(self.value(node.this), characters, side)
            case exp.DateTrunc() | exp.TimestampTrunc():
                return times.truncated(node.text("unit").lower(), self.value(node.this))
            case exp.TimeToStr():
                return times.formatted(self.value(node.this), option("format", Kind.TEXT))
        raise unsupported("a function in it, or in the role's row filter,")

    def _case(self, node: exp.Case) -> Value:
        arms = node.args["ifs"]
        if node.this:
            one = self.value(node.this)
            tests = [self.compared(one, "=", self.value(arm.this)) for arm in arms]
        else:
            tests = [self.test(arm.this) for arm in arms]
        outcomes = [*(arm.args["true"] for arm in arms), node.args.get("default") or exp.Null()]
        *values, default = self.alike([*map(self.value, outcomes)])
        pairs = (f"{test}, {each.sql}" for test, each in zip(tests, values, strict=True))
        return default.named(f"multiIf({', '.join(pairs)}, {default.sql})")

    def _aggregate(self, node: exp.Expr, over: str) -> Value:
        only = None
        if isinstance(node, exp.Filter):
            node, only = node.this, self.test(node.expression.this)
        check_parts(node)
        if type(node) in _RANKS and not (node.this or only):
            return Value(f"toInt64({_RANKS[type(node)]}(){over})", Kind.INTEGER)
        is_distinct = isinstance(node.this, exp.Distinct)
        taken, *more = node.this.expressions if is_distinct else [node.this]
        if more or type(node) not in _AGGREGATES:
            raise unsupported(f"that form of {node.key.upper()}")
        value = number(1) if taken is None or isinstance(taken, exp.Star) else self.value(taken)
        if isinstance(node, exp.CountIf):
            value = expected(value, Kind.BOOLEAN)
        name = _AGGREGATES[type(node)]
        return functions.aggregate(name, value, is_distinct=is_distinct, only=only, over=over)

    def _window(self, node: exp.Window) -> str:
        parts = [column(self.value(each)).sql for each in node.args.get("partition_by") or ()]
        order = node.args["order"].expressions if node.args.get("order") else []
        keys = [column(self.value(each.this)) for each in order]
        clauses = [f"PARTITION BY {', '.join(parts)}"] if parts else []
        clauses += [f"ORDER BY {', '.join(map(self.ordering, order, keys))}"] if order else []
        if spec := node.args.get("spec"):
            check_parts(spec)
            start, end = (self._bound(spec, side) for side in ("start", "end"))
            clauses.append(f"{spec.text('kind').upper()} BETWEEN {start} AND {end}")
        return " ".join(clauses)

    def _bound(self, spec: exp.WindowSpec, side: str) -> str:
        bound, kind = spec.args.get(side) or "CURRENT ROW", spec.text("kind").upper()
        if kind != "ROWS" and (kind != "RANGE" or not isinstance(bound, str)):
            raise unsupported("a frame of GROUPS, or a RANGE with an offset", "Use ROWS.")
        reach = bound if isinstance(bound, str) else self._known(bound, Kind.INTEGER)
        return f"{reach} {spec.text(f'{side}_side')}".strip().upper()


def _as_elapsed(value: Value) -> Value:
    """Intervals compare as if a month had 30 days."""
    if value.kind is not Kind.PERIOD:
        return value
    months, microseconds = value.known
    return number(30 * DAY * months + microseconds, Kind.ELAPSED)
