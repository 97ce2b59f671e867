"""All the SQL that a query may hold. What is not listed is refused.

Nothing here reads a file or a catalogue, makes text longer, or gives another answer each time.
"""

import math
import re

from sqlglot import exp

from blockcite.engines.sql.database import refusal
from blockcite.runtime import ToolError

MAX_NODES = 5000
_MAX_FAN_OUT = 256

_SYNTAX = """
    Select Union Intersect Except With CTE Subquery From Join Where Group Having Qualify Order
    Ordered Limit Offset Distinct Table TableAlias Alias Column Identifier Star Literal Boolean
    Null Paren And Or Not EQ NEQ GT GTE LT LTE NullSafeEQ NullSafeNEQ Is In Between Like ILike
    Exists Case If Add Sub Mul Div IntDiv Mod Neg Cast DataType DataTypeParam Interval Var Filter
    Window WindowSpec
"""
_FUNCTIONS = """
    Count CountIf Sum Min Max Avg Rank DenseRank RowNumber Coalesce Nullif Greatest Least Abs Round
    Floor Ceil Lower Upper Length Substring Trim Extract Year Month Day Date DateTrunc
    TimestampTrunc TimeToStr CurrentDate CurrentTimestamp
"""
_NODES = {getattr(exp, name) for name in (_SYNTAX + _FUNCTIONS).split()}
_TYPES = {"BOOLEAN", "INT", "BIGINT", "DECIMAL", "TEXT", "VARCHAR", "DATE", "TIMESTAMP"}
_TYPES |= {"TIMESTAMPNTZ", "TIMESTAMPTZ", "INTERVAL"}
# These nodes have further parts, such as FOR UPDATE and DISTINCT ON, that are plain flags or text.
_PARTS: dict[type, str] = {
    exp.Select: "with_ distinct expressions from_ joins where group having qualify order limit "
    "offset",
    exp.Table: "this alias",
    exp.TableAlias: "this",
    exp.Column: "this table",
    exp.With: "expressions",
    exp.CTE: "this alias",
    exp.Subquery: "this alias",
    exp.Union: "with_ this expression distinct order limit offset",
    exp.Intersect: "with_ this expression distinct order limit offset",
    exp.Except: "with_ this expression distinct order limit offset",
    exp.Join: "this on using side kind",
    exp.Group: "expressions all",
    exp.Distinct: "expressions",
    exp.Limit: "expression",
    exp.In: "this expressions query",
    exp.Star: "except_",
}
_ADVICE = (
    "Use one plain SELECT over the views, with joins, CTEs, subqueries, CASE, count, sum, min, "
    "max, avg, rank, coalesce, round, lower, extract and date_trunc."
)


def check_nodes(tree: exp.Expr) -> None:
    for node in tree.walk():
        what = _fault(node)
        if what:
            raise not_allowed(what)


def not_allowed(what: str) -> ToolError:
    return refusal("not_allowed", f"{what} is not allowed", _ADVICE)


def _fault(node: exp.Expr) -> str | None:
    if type(node) not in _NODES:
        name = node.name if isinstance(node, exp.Anonymous) else node.key
        return re.sub(r"\W", "", name)[:40].upper()
    given = {key for key, part in node.args.items() if part}
    if type(node) in _PARTS and (extra := given.difference(_PARTS[type(node)].split())):
        return f"that form of {node.key.upper()} ({min(extra).rstrip('_')})"
    if isinstance(node, exp.DataType) and getattr(node.this, "name", "") not in _TYPES:
        return "a cast to that type"
    if isinstance(node, exp.Subquery) and not isinstance(node.this, exp.Query):
        return "a join in parentheses"
    if isinstance(node, exp.Limit | exp.Offset) and not (
        isinstance(node.expression, exp.Literal) and node.expression.is_int
    ):
        return f"{node.key.upper()} with anything but a whole number"
    # These two are printed without quotes.
    if isinstance(node, exp.Var) and not re.fullmatch(r"\w+", node.name):
        return "that unit"
    if isinstance(node, exp.Interval) and not re.fullmatch(r"[\w .:-]*", node.name):
        return "that interval"
    return None


def check_size(tree: exp.Expr) -> None:
    """Spelling out stars and aliases can double a query at each step, so measure it first."""
    fan_outs = []
    for select in tree.find_all(exp.Select):
        stars = sum(each.is_star for each in select.expressions)
        fan_outs.append(max(stars * (1 + len(select.args.get("joins") or ())), 1))
        sizes: dict[str, int] = {}
        for each in select.expressions:
            sizes[each.alias] = _size(each, sizes)
        if _size(select, sizes) > MAX_NODES or math.prod(fan_outs) > _MAX_FAN_OUT:
            raise too_complex()


def _size(tree: exp.Expr, aliases: dict[str, int]) -> int:
    return sum(aliases.get(n.name, 1) if isinstance(n, exp.Column) else 1 for n in tree.walk())


def too_complex() -> ToolError:
    return refusal("too_complex", "it is too complex", "Split it into simpler queries.")
