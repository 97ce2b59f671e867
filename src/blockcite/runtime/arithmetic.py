"""Exact arithmetic on quantities with units. An expression is parsed, and never executed."""

import ast
import operator
import re
from collections import Counter
from collections.abc import Callable, Mapping
from decimal import Context, Decimal
from fractions import Fraction
from functools import reduce
from math import floor

from blockcite.runtime.facts import Quantity

MAX_LENGTH = 1000
MAX_BITS = 2048
_MAX_DEPTH = 150
_ROUNDED_DIGITS = 18
_LITERAL = re.compile(r"[0-9_]*\.?[0-9_]*(e[+-]?[0-9]{1,2})?", re.I)
_COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_GRAMMAR = (
    "only fact ids, numbers, + - * / **, min, max, sum, abs, percent(part, whole), "
    "round(value, places) and one comparison are allowed"
)
_MAX_PLACES = 77

Units = tuple[tuple[str, int], ...]
PERCENT = "%"


class Expression:
    """Raises `ValueError`, in words for the caller, for whatever it cannot work out."""

    def __init__(self, source: str) -> None:
        self.is_rounded = False
        """Whether `round` has changed a value."""
        self.equated: dict[str, str] = {}
        """The units that were counted as others, so that values could be added or compared."""
        self.scaled_by: set[str] = set()
        """The facts that were taken for a token's decimals."""
        self._twins: Mapping[str, str] = {}
        self._decimals: Mapping[str, Units] = {}
        if len(source) > MAX_LENGTH:
            raise ValueError(f"is longer than {MAX_LENGTH} characters")
        # Models write fact ids as they do in answers, in braces.
        self.source = " ".join(re.sub(r"\{(f[0-9]+)\}", r"\1", source).split())
        self.source = re.sub(r"(?<![\w.])10 ?\^", "10**", self.source)
        if not re.fullmatch(r"[a-zE0-9_ .,+\-*/()<>=!]+", self.source):
            raise ValueError(_GRAMMAR)
        try:
            self._tree = ast.parse(self.source, mode="eval").body
        except (SyntaxError, RecursionError, MemoryError):
            raise ValueError(f"cannot be parsed: {_GRAMMAR}") from None
        nodes = [n for n in ast.walk(self._tree) if isinstance(n, ast.Name | ast.Constant)]
        calls = (n for n in ast.walk(self._tree) if isinstance(n, ast.Call))
        rounding = (n for call in calls if self._text(call.func) == "round" for n in call.args[1:])
        places = {node for argument in rounding for node in ast.walk(argument)}
        nodes = [node for node in nodes if node not in places]  # they assume nothing
        self._words = sorted(nodes, key=lambda node: node.col_offset)
        words = dict.fromkeys(map(self._text, self._words))
        self.fact_ids = [word for word in words if re.fullmatch(r"f[0-9]+", word)]
        self.literals = [word for word in words if _LITERAL.fullmatch(word)]

    def literals_and_scales(self) -> list[str]:
        """As `literals`, but `10**6` is one, and ten to a token's decimals is none."""
        instead: dict[ast.AST, str] = {}
        for node in ast.walk(self._tree):
            match node:
                case ast.BinOp(ast.Constant(10) as ten, ast.Pow(), ast.Constant() as places):
                    instead |= {ten: f"10**{self._text(places)}", places: ""}
                case ast.BinOp(ast.Constant(10) as ten, ast.Pow(), ast.Name(name)):
                    instead |= {ten: ""} if name in self.scaled_by else {}
        typed = (node for node in self._words if self._text(node) in self.literals)
        return list(filter(None, dict.fromkeys(instead.get(n, self._text(n)) for n in typed)))

    def evaluate(
        self,
        facts: dict[str, Quantity],
        twins: Mapping[str, str] | None = None,
        decimals: Mapping[str, Units] | None = None,
    ) -> Quantity | bool:
        """`twins` maps a unit to another that is worth the same, as a wrapped coin to the coin.

        `decimals` maps the facts that are a token's decimals to its unit, which a number gains
        when it is divided by ten to that power.
        """
        self._twins, self._decimals = twins or {}, decimals or {}
        if not isinstance(self._tree, ast.Compare):
            return self._value(self._tree, facts, 0)
        compare = _COMPARISONS.get(type(self._tree.ops[0]))
        if not compare or len(self._tree.ops) > 1:
            raise ValueError(_GRAMMAR)
        sides = [self._tree.left, self._tree.comparators[0]]
        numbers, _ = self._alike(sides, facts, 0)
        return bool(compare(*numbers))

    def _value(self, node: ast.expr, facts: dict[str, Quantity], depth: int) -> Quantity:
        if depth > _MAX_DEPTH:
            raise ValueError("is nested too deeply")
        found = self._reduce(node, facts, depth + 1)
        if (
            max(found.number.numerator.bit_length(), found.number.denominator.bit_length())
            > MAX_BITS
        ):
            raise ValueError("gives a number that is too large")
        return found

    def _reduce(self, node: ast.expr, facts: dict[str, Quantity], depth: int) -> Quantity:
        match node:
            case ast.Name(id=name) if name in facts:
                return facts[name]
            case ast.Constant() if _LITERAL.fullmatch(text := self._text(node)):
                return Quantity(Fraction(Decimal(text)))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                value = self._value(operand, facts, depth)
                return Quantity(-value.number, value.units)
            case ast.BinOp(op=ast.Add() | ast.Sub() as op, left=left, right=right):
                (a, b), units = self._alike([left, right], facts, depth)
                return Quantity(a + b if isinstance(op, ast.Add) else a - b, units)
            case ast.BinOp(op=ast.Mult() | ast.Div() as op, left=left, right=right):
                factor = _power(
                    self._value(right, facts, depth), 1 if isinstance(op, ast.Mult) else -1
                )
                return _product(self._value(left, facts, depth), factor)
            case ast.BinOp(op=ast.Pow(), left=left, right=right):
                exponent = self._value(right, facts, depth)
                if exponent.units or exponent.number.denominator > 1 or abs(exponent.number) > 256:
                    raise ValueError("needs a small whole number as the exponent")
                power = _power(self._value(left, facts, depth), int(exponent.number))
                if self._text(left) == "10" and (token := self._decimals.get(self._text(right))):
                    self.scaled_by.add(self._text(right))
                    return Quantity(power.number, tuple((unit, -n) for unit, n in token))
                return power
            case ast.Call(func=ast.Name(id="abs"), args=[operand], keywords=[]):
                value = self._value(operand, facts, depth)
                return Quantity(abs(value.number), value.units)
            case ast.Call(func=ast.Name(id="percent"), args=[_, _] as args, keywords=[]):
                (part, whole), _ = self._alike(args, facts, depth)
                return _percent(_product(Quantity(part), _power(Quantity(whole), -1)))
            case ast.Call(func=ast.Name(id="percent"), args=[ratio], keywords=[]):
                return _percent(self._value(ratio, facts, depth))
            case ast.Call(func=ast.Name(id="round"), args=[operand, *places], keywords=[]):
                return self._round(self._value(operand, facts, depth), places)
            case ast.Call(func=ast.Name(id=name), args=[_, *_] as args, keywords=[]) if (
                name in _FOLDS
            ):
                numbers, units = self._alike(args, facts, depth)
                return Quantity(_FOLDS[name](numbers), units)
        raise ValueError(_GRAMMAR)

    def _round(self, value: Quantity, places: list[ast.expr]) -> Quantity:
        """Halves go away from zero, as people round."""
        digits = ", ".join(map(self._text, places)) or "0"
        if not re.fullmatch(r"-?[0-9]{1,2}", digits) or abs(int(digits)) > _MAX_PLACES:
            raise ValueError(f"round takes a value, and a number of places up to {_MAX_PLACES}")
        scale = Fraction(10) ** int(digits)
        size = floor(abs(value.number) * scale + Fraction(1, 2)) / scale
        self.is_rounded |= size != abs(value.number)
        return Quantity(size if value.number > 0 else -size, value.units)

    def _alike(
        self, nodes: list[ast.expr], facts: dict[str, Quantity], depth: int
    ) -> tuple[list[Fraction], Units]:
        """Values that must share one unit. A bare literal takes the unit of the others."""
        values = [self._value(node, facts, depth) for node in nodes]
        read = [
            v
            for node, v in zip(nodes, values, strict=True)
            if re.search(r"f[0-9]", self._text(node))
        ]
        units = list(dict.fromkeys(value.units for value in read))
        if len(units) > 1 and len(same := set(map(self._untwinned, units))) == 1:
            used = (unit for each in units for unit, _ in each if unit in self._twins)
            self.equated |= {unit: self._twins[unit] for unit in used}
            units = list(same)
        if len(units) > 1:
            first, second = (format_units(u) or "a plain number" for u in units[:2])
            raise ValueError(f"mixes different units: {first}, and {second}")
        return [value.number for value in values], units[0] if units else ()

    def _untwinned(self, units: Units) -> Units:
        factors = (Quantity(Fraction(1), ((self._twins.get(u, u), power),)) for u, power in units)
        return reduce(_product, factors, Quantity(Fraction(1))).units

    def _text(self, node: ast.expr) -> str:
        return self.source[node.col_offset : node.end_col_offset]


_FOLDS: dict[str, Callable[[list[Fraction]], Fraction]] = {
    "min": min,
    "max": max,
    "sum": lambda numbers: sum(numbers, Fraction()),
}


def _product(a: Quantity, b: Quantity) -> Quantity:
    powers = Counter(dict(a.units))
    powers.update(dict(b.units))
    number = a.number * b.number
    if any(power for unit, power in powers.items() if unit != PERCENT):  # a share of an amount
        number /= Fraction(100) ** powers.pop(PERCENT, 0)
    return Quantity(number, tuple(sorted(u for u in powers.items() if u[1])))


def _percent(ratio: Quantity) -> Quantity:
    if ratio.units:
        raise ValueError("percent takes a part and a whole in one unit, as in percent(part, whole)")
    return Quantity(ratio.number * 100, ((PERCENT, 1),))


def _power(base: Quantity, exponent: int) -> Quantity:
    if exponent < 0 and not base.number:
        raise ValueError("divides by zero")
    units = tuple((unit, power * exponent) for unit, power in base.units if exponent)
    return Quantity(base.number**exponent, units)


def format_units(units: Units) -> str | None:
    def side(sign: int) -> str:
        powers = [(unit, power * sign) for unit, power in units if power * sign > 0]
        return " × ".join(unit if power == 1 else f"({unit})^{power}" for unit, power in powers)

    return (f"{side(1)} / {side(-1)}".strip() if side(-1) else side(1)) or None


def format_number(number: Fraction) -> tuple[str, bool]:
    """Decimal digits, and whether they are exact. They are whenever the expansion ends."""
    ends = pow(10, number.denominator.bit_length(), number.denominator) == 0
    whole_digits = len(str(abs(int(number))))
    digits = whole_digits + (number.denominator.bit_length() if ends else _ROUNDED_DIGITS)
    context = Context(prec=digits)
    quotient = context.divide(Decimal(number.numerator), Decimal(number.denominator))
    return f"{quotient.normalize(context):f}", ends
