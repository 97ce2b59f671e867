"""What each column of a result is: read or typed, exact or rounded, and an amount of which token.

Every rule errs towards saying less: an amount whose token is in doubt gets no unit.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

AMOUNT_TYPE = "uint256"
_TOKEN = "token"

Place = tuple[str, str]
"""A source's alias, and one of its columns."""
Unit = str | Place | None
"""A token's address, the column that holds it, or nothing if the token is not known."""


class UnknownName(Exception):
    pass


@dataclass(frozen=True)
class Meaning:
    is_read: bool
    is_rounded: bool = False
    is_amount: bool = False
    token: str | int | None = None
    """For an amount: its token's address, or the index of the column that holds it."""


class Lineage:
    def __init__(self, tree: exp.Query, views: Mapping[str, Mapping[str, str]]) -> None:
        self._tree, self._views = tree, views
        self._ctes = {cte.alias: cte.this for cte in tree.find_all(exp.CTE)}
        self._known: dict[int, list[Meaning]] = {}
        self._reading: dict[int, bool] = {}

    def of_result(self) -> list[Meaning]:
        """Raises `UnknownName` unless every column, anywhere, is one that a source offers."""
        for column in self._tree.find_all(exp.Column):
            if column.table:
                self._origin(column)
                continue
            # A database would take a bare name for a whole row, or for `current_user`.
            order = column.find_ancestor(exp.Order, exp.Query)
            query = order.parent if isinstance(order, exp.Order) else None
            if not (isinstance(query, exp.Query) and column.name in query.named_selects):
                raise UnknownName
        if any(not isinstance(star.parent, exp.Count) for star in self._tree.find_all(exp.Star)):
            raise UnknownName
        return self._of(self._tree)

    def summed(self) -> frozenset[str | None]:
        """The tokens whose amounts are summed anywhere. None stands for any token."""
        tokens = set[str | None]()
        for total in self._tree.find_all(exp.Sum):
            select = total.find_ancestor(exp.Select)
            if select and any(each.is_amount for each in self._inputs(select, total)):
                whole = total.parent if isinstance(total.parent, exp.Filter) else total
                units = self._units(select, whole, conditions(select.args.get("where")))
                tokens |= {unit if isinstance(unit, str) else None for unit in units or [None]}
        return frozenset(tokens)

    def _of(self, query: exp.Expr) -> list[Meaning]:
        query = query.unnest()
        if id(query) not in self._known:
            if isinstance(query, exp.SetOperation):
                sides = zip(self._of(query.this), self._of(query.expression), strict=False)
                self._known[id(query)] = [_either(*pair) for pair in sides]
            else:
                assert isinstance(query, exp.Select)
                self._known[id(query)] = [self._meaning(query, e) for e in query.expressions]
        return self._known[id(query)]

    def _meaning(self, select: exp.Select, selected: exp.Expr) -> Meaning:
        inputs = list(self._inputs(select, selected))
        meaning = Meaning(
            is_read=any(each.is_read for each in inputs),
            is_rounded=any(e.is_rounded for e in inputs) or bool(selected.find(exp.Div, exp.Avg)),
        )
        units = self._units(select, selected, conditions(select.args.get("where")))
        if not units:
            return meaning
        unit = units.pop() if len(units) == 1 else None
        if not isinstance(unit, tuple):
            return replace(meaning, is_amount=True, token=unit)
        # If the token is selected beside a sum, the database insists that it is grouped by.
        holders = (i for i, e in enumerate(select.expressions) if _holds(select, e, unit))
        return replace(meaning, is_amount=True, token=next(holders, None))

    def _inputs(self, select: exp.Select, selected: exp.Expr) -> Iterator[Meaning]:
        for node in selected.walk(prune=lambda node: isinstance(node, exp.Query)):
            if isinstance(node, exp.Column):
                yield self._origin(node)[0]
            elif isinstance(node, exp.Count | exp.CountIf | exp.Window):
                yield Meaning(any(map(self._reads, _sources(select).values())))
            elif isinstance(node, exp.Query) and isinstance(node.parent, exp.Exists):
                yield Meaning(self._reads(node))
            elif isinstance(node, exp.Query):
                yield from self._of(node)

    def _reads(self, source: exp.Expr) -> bool:
        if id(source) not in self._reading:
            names = {table.name for table in source.find_all(exp.Table)}
            self._reading[id(source)] = any(
                name in self._views or self._reads(self._ctes[name]) for name in names
            )
        return self._reading[id(source)]

    def _origin(self, column: exp.Column) -> tuple[Meaning, list[str]]:
        """A column's meaning in its source, and the names of all that source's columns."""
        select = column.find_ancestor(exp.Select)
        while select and column.table not in _sources(select):
            select = select.find_ancestor(exp.Select)
        if select is None:
            raise UnknownName
        source = _sources(select)[column.table]
        if isinstance(source, exp.Table) and source.name in self._views:
            types = self._views[source.name]
            names = list(types)
            amount = Meaning(True, False, True, names.index(_TOKEN) if _TOKEN in names else None)
            meanings = [amount if t == AMOUNT_TYPE else Meaning(True) for t in types.values()]
        else:
            query = self._ctes[source.name] if isinstance(source, exp.Table) else source
            names, meanings = [each.output_name for each in query.selects], self._of(query)
        if names.count(column.name) != 1 or len(names) != len(meanings):
            raise UnknownName
        return meanings[names.index(column.name)], names

    def _units(self, select: exp.Select, node: exp.Expr, given: list[exp.Expr]) -> set[Unit] | None:
        """The tokens of the amounts that make up a value, or None if it is no amount."""
        parts: list[tuple[exp.Expr, list[exp.Expr]]]
        match node:
            case exp.Column():
                meaning, names = self._origin(node)
                if not isinstance(meaning.token, int):
                    return {meaning.token} if meaning.is_amount else None
                place = (node.table, names[meaning.token])
                return {_fixed(select, place, given) or place}
            case exp.Subquery():
                meaning = self._of(node)[0]
                token = meaning.token if isinstance(meaning.token, str) else None
                return {token} if meaning.is_amount else None
            case exp.Null() | exp.Literal(is_string=False, name="0"):
                return set()
            case exp.Window():
                units, over = self._units(select, node.this, given), node.args.get("partition_by")
                return units and {
                    u
                    if not isinstance(u, tuple) or any(_holds(select, e, u) for e in over or ())
                    else None
                    for u in units
                }
            case exp.Filter():
                parts = [(node.this, given + conditions(node.expression))]
            case exp.Case():
                parts = [(node.args.get("default") or exp.Null(), given)]
                for arm in node.args["ifs"]:
                    implied = [] if node.this else conditions(arm.this)
                    parts.append((arm.args["true"], given + implied))
            case exp.Alias() | exp.Paren() | exp.Neg() | exp.Sum() | exp.Min() | exp.Max():
                parts = [
                    (part, given) for part in node.iter_expressions() if part.arg_key != "alias"
                ]
            case exp.Add() | exp.Sub() | exp.Coalesce() | exp.Greatest() | exp.Least():
                parts = [(part, given) for part in node.iter_expressions()]
            case _:
                return None
        found = [self._units(select, *part) for part in parts]
        return None if None in found else {unit for units in found for unit in units or ()}


def conditions(node: exp.Expr | None) -> list[exp.Expr]:
    """The parts of a condition that must all hold."""
    if isinstance(node, exp.Where | exp.Paren):
        return conditions(node.this)
    if isinstance(node, exp.And):
        return conditions(node.this) + conditions(node.expression)
    return [node] if node else []


def equated(condition: exp.Expr) -> tuple[exp.Expr, str] | None:
    """The two sides of `something = 'text'`, however it is written."""
    if isinstance(condition, exp.In) and len(condition.expressions) == 1:
        sides = [condition.this, *condition.expressions]
    elif isinstance(condition, exp.EQ):
        sides = [condition.this, condition.expression]
    else:
        return None
    # Hex is in lower case on both sides already.
    left, right = (side.this if isinstance(side, exp.Lower) else side for side in sides)
    left, right = (right, left) if left.is_string else (left, right)
    return (left, right.name) if right.is_string else None


def place_of(node: exp.Expr) -> Place | None:
    return (node.table, node.name) if isinstance(node, exp.Column) else None


def _fixed(select: exp.Select, place: Place, given: list[exp.Expr]) -> str | None:
    pairs = filter(None, map(equated, given))
    return next((text for side, text in pairs if _holds(select, side, place)), None)


def _holds(select: exp.Select, node: exp.Expr, place: Place) -> bool:
    """Whether a value is that column, or one that a join makes equal to it."""
    node = node.unalias()
    if isinstance(node, exp.Coalesce):  # what USING stands for
        return all(_holds(select, part, place) for part in node.iter_expressions())
    joined = (c for join in select.args.get("joins") or () for c in conditions(join.args.get("on")))
    return place_of(node) == place or any(
        isinstance(c, exp.EQ)
        and place_of(node) is not None
        and {place_of(c.this), place_of(c.expression)} == {place_of(node), place}
        for c in joined
    )


def _sources(select: exp.Select) -> dict[str, exp.Table | exp.Subquery]:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return {clause.this.alias: clause.this for clause in clauses if clause}


def _either(a: Meaning, b: Meaning) -> Meaning:
    is_amount = a.is_amount and b.is_amount
    token = a.token if is_amount and a.token == b.token else None
    return Meaning(a.is_read and b.is_read, a.is_rounded or b.is_rounded, is_amount, token)
