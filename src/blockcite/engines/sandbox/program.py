"""A model's Python, read before it runs: what it may not hold, and what it takes for granted.

The sandbox is what keeps the machine safe. The rules here keep a result exact and repeatable.
"""

import ast
import re
import warnings
from collections.abc import Collection, Iterator

MODULES = ("collections", "functools", "itertools", "re")
NO_FLOATS = "floats are not exact: use whole numbers and //, or divide the facts with calculate"

_INEXACT = {"float", "complex", "pow", "format"}
_UNREADABLE = {"eval", "exec", "compile", "getattr", "globals", "locals", "vars"}
_FLOAT_FORMAT = re.compile(r"%[\d.]*[efg]\b|\{[^{}:]*:[^{}]*[efg%]\}", re.I)
_POWER = """
def __power(base, exponent):
    if exponent < 0:
        raise ValueError({message!r})
    return base ** exponent
"""


class CodeError(Exception):
    """What is wrong with the code, in words for its author."""


class Program:
    def __init__(self, code: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                self._tree, runnable = ast.parse(code), ast.parse(code)
            for node in ast.walk(self._tree):
                if fault := _fault(node):
                    raise CodeError(f"line {getattr(node, 'lineno', 1)}: {fault}")
            rewritten = ast.unparse(_WholePowers().visit(runnable))
        except SyntaxError as error:
            raise CodeError(f"line {error.lineno}: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError):
            raise CodeError("it cannot be parsed, or is nested too deeply") from None
        self.source = _POWER.format(message=NO_FLOATS) + rewritten

    def literals(self, passed: Collection[str]) -> list[str]:
        """What it typed, but for keys, indexes and what it `passed` to tools (in lower case)."""
        found = sorted(self._typed(passed), key=lambda node: (node.lineno, node.col_offset))
        return list(dict.fromkeys(repr(node.value) for node in found))

    def _typed(self, passed: Collection[str]) -> Iterator[ast.Constant]:
        for parent in ast.walk(self._tree):
            for node in ast.iter_child_nodes(parent):
                if isinstance(node, ast.Constant) and _is_assumed(node, parent, passed):
                    yield node


def _is_assumed(node: ast.Constant, parent: ast.AST, passed: Collection[str]) -> bool:
    value = node.value
    if value is None or (isinstance(parent, ast.Subscript) and node is parent.slice):
        return False
    if isinstance(value, bool):
        return not isinstance(parent, ast.keyword)  # such as `reverse=True`
    is_passed = str(value).lower() in passed
    if isinstance(value, str) and not value.isdigit():
        is_key = isinstance(parent, ast.Dict) and node in parent.keys and value.isidentifier()
        return not (is_key or is_passed)
    # A chain's id is no assumption where it is an argument, and is one in a sum.
    return not (is_passed and isinstance(parent, ast.keyword | ast.Dict | ast.Call))


def _fault(node: ast.AST) -> str | None:
    match node:
        case ast.BinOp(op=ast.Div()) | ast.AugAssign(op=ast.Div()):
            return NO_FLOATS
        case ast.Constant(value=float() | complex()):
            return NO_FLOATS
        case ast.Constant(value=str(text)) if _FLOAT_FORMAT.search(text):
            return NO_FLOATS
        case ast.FormattedValue(format_spec=ast.JoinedStr() as spec) if re.search(
            r"[efg%]['\"]$", ast.unparse(spec), re.I
        ):
            return NO_FLOATS
        case ast.AugAssign(op=ast.Pow()):
            return "write x = x ** n"
        case ast.Name(id=name) if name in _INEXACT:
            return NO_FLOATS
        case ast.Name(id=name, ctx=ast.Load()) if name in _UNREADABLE:
            return f"{name} is not available"
        case ast.Name(id=name) | ast.Attribute(attr=name) if name.startswith("__"):
            return "a name may not start with two underscores"
        case ast.Import(names=names) if any(alias.name not in MODULES for alias in names):
            return f"only these can be imported: {', '.join(MODULES)}"
        case ast.ImportFrom(module=module) if module not in MODULES:
            return f"only these can be imported: {', '.join(MODULES)}"
        case ast.Await() | ast.AsyncFunctionDef():
            return "call tools with no await; call_all makes many calls at once"
    return None


class _WholePowers(ast.NodeTransformer):
    """`10 ** -6` is a float, and only a run shows an exponent's sign."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Pow):
            return node
        return ast.Call(ast.Name("__power"), [node.left, node.right], [])
