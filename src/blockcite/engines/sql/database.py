"""What the guard needs of a database, and the limits and refusals that all of them share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from blockcite.runtime import Role, Status, ToolError

MAX_ROWS = 200
MAX_COLUMNS = 30
MAX_CELL = 1000
SECONDS = 10.0
MEMORY = 2 * 2**30

Cell = tuple[str, str | None]
"""The database's name for a value's type, and the value as text."""


@dataclass(frozen=True)
class View:
    relation: tuple[str, ...]
    """Its name in the database, with its schema if it has one."""
    columns: Mapping[str, str]
    """Each column's type."""
    repeats: str | None = None
    """Another view, whose rows are in this one too."""


Views = Mapping[str, View]


class Database(Protocol):
    """Both methods block."""

    dialect: str

    def views(self) -> Views: ...

    def run(self, sql: str, width: int) -> list[list[Cell]]:
        """The rows of a guarded query that has `width` columns."""


def visible(views: Views, role: Role) -> dict[str, dict[str, str]]:
    """The views and columns that exist, as far as a role can tell."""
    for name in {*role.row_filters, *role.hidden_columns}:
        # A mistyped name would hide nothing.
        if name not in views or not views[name].columns.keys() >= {
            *role.hidden_columns.get(name, ())
        }:
            raise bad_role(role)
    shown = {
        name: {c: t for c, t in view.columns.items() if c not in role.hidden_columns.get(name, ())}
        for name, view in views.items()
        if not _would_bypass(name, view, role)
    }
    return {name: columns for name, columns in shown.items() if columns}


def _would_bypass(name: str, view: View, role: Role) -> bool:
    """Whether the role limits the view that this one repeats, and is silent about this one."""
    limits = (role.row_filters, role.hidden_columns)
    return any(view.repeats in each and name not in each for each in limits)


def bad_role(role: Role) -> ToolError:
    message = f"the row_filters or hidden_columns of role {role.name} do not fit the database"
    return ToolError(Status.DENIED, "role", message, "The operator must correct them.")


def refusal(code: str, message: str, advice: str) -> ToolError:
    return ToolError(Status.INVALID_ARGUMENT, code, f"sql: {message}", advice)


def over_time(seconds: float) -> ToolError:
    return _over_limit("timeout", f"{seconds:g} s")


def over_memory(most: int) -> ToolError:
    return _over_limit("memory", f"{most // 2**20} MB of memory")


def _over_limit(code: str, limit: str) -> ToolError:
    message = f"the query went over its limit of {limit}"
    return ToolError(Status.UNAVAILABLE, code, message, "Filter or group sooner, and join less.")


def unreachable() -> ToolError:
    message = "the database, or one of its listed views, could not be read"
    return ToolError(Status.UNAVAILABLE, "database", message, "The operator must check it.")


def quoted(relation: Sequence[str]) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in relation)


def as_text(sql: str, width: int, type_of: str) -> str:
    """A query for each cell's type and bounded text, so that no driver can round a value."""
    names = [f"c{index}" for index in range(width)]
    cells = (f"{type_of}({c})::TEXT, left({c}::TEXT, {MAX_CELL + 1})" for c in names)
    return f"SELECT {', '.join(cells)} FROM ({sql}) AS result({', '.join(names)})"


def paired(row: Sequence[str | None]) -> list[Cell]:
    return [(str(kind).lower(), text) for kind, text in zip(row[::2], row[1::2], strict=True)]


_FAULTS = (
    ("GROUP BY|aggregate", "a column is neither grouped nor aggregated", "Check GROUP BY."),
    ("more than one row", "a subquery gave more than one row", "Aggregate it, or use IN."),
    ("by zero", "it divides by zero", "Divide by NULLIF(x, 0)."),
    ("overflow|out of range", "a value is out of its type's range", "Cast it to a wider type."),
    (
        "conver|cast|invalid input|no function matches|does not exist|cannot",
        "a value has the wrong type for what is done with it",
        "Check the types, and write dates as '2026-03-01'.",
    ),
)


def failure(words: str) -> ToolError:
    """A database's own words can quote a row filter or a row, so they only choose among ours."""
    for sign, message, advice in _FAULTS:
        if re.search(sign, words.partition("\n")[0], re.I):
            return refusal("bad_query", message, advice)
    return refusal("bad_query", "the database could not run it", "Write it more simply.")
