"""A role: which tools a task may use, and within what limits."""

import json
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Protocol

from pydantic import BaseModel, ConfigDict, Field

from blockcite.runtime.errors import UsageError
from blockcite.runtime.rates import Rate
from blockcite.runtime.reading import FailsFast
from blockcite.runtime.result import Code, Status, ToolError


class Grantable(Protocol):
    """What a role needs to know of a tool."""

    @property
    def name(self) -> str: ...
    @property
    def parameters(self) -> Mapping[str, Any]: ...
    @property
    def paths(self) -> tuple[str, ...]: ...
    @property
    def always_ask(self) -> bool: ...
    @property
    def budgeted(self) -> bool: ...


class Role(FailsFast, BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: str = "default"
    tools: frozenset[str] | None = None
    """None is every registered tool."""
    allow: dict[str, list[str | int]] = {}
    """For a parameter of that name, in any tool, the only values allowed."""
    deny: list[Annotated[str, Field(min_length=1)]] = []
    """Text that no argument may contain, in any letter case."""
    folders: list[Path] = []
    """Where a tool's path parameters may point. A relative path starts from the first."""
    trusted_folders: list[Path] = []
    """Text from these is not a stranger's, so reading it does not end pre-approval."""
    row_filters: dict[str, str] = {}
    """For a database view, the SQL condition that each row must meet."""
    hidden_columns: dict[str, list[str]] = {}
    preapproved: frozenset[str] = frozenset()
    calls: int | None = Field(default=None, gt=0)
    """The most calls in one task."""
    rates: dict[str, Rate] = {}
    approval_seconds: float = Field(default=86_400, gt=0, le=30 * 86_400)
    """How long a request can be approved and used, from when it was made."""

    def grants(self, tool: Grantable) -> bool:
        return self.tools is None or tool.name in self.tools or not tool.budgeted

    def check_names(self, tools: Collection[Grantable]) -> None:
        """A mistyped name would silently grant nothing, or limit nothing."""
        by_name = {tool.name: tool for tool in tools}
        parameters = {name for tool in tools for name in tool.parameters}
        for key, names, known in (
            ("tools", self.tools or (), by_name),
            ("preapproved", self.preapproved, by_name),
            ("rates", self.rates, by_name),
            ("allow", self.allow, parameters),
        ):
            for name in sorted(set(names).difference(known)):
                guess = "".join(f"; did you mean {g}?" for g in get_close_matches(name, known, 1))
                what = "parameter" if key == "allow" else "tool"
                raise UsageError(f"role {self.name}, {key}: no {what} is called {name}{guess}")
        for name in sorted(name for name in self.preapproved if by_name[name].always_ask):
            raise UsageError(f"role {self.name}, preapproved: {name} always needs a person")

    def confine(
        self, tool: Grantable, arguments: dict[str, Any], spelled: Mapping[str, Any]
    ) -> None:
        """Refuse arguments beyond the limits, and turn each path into the real one."""
        for name in self.allow.keys() & spelled.keys():
            if spelled[name] not in self.allow[name]:
                choices = f"Use one of: {', '.join(map(str, self.allow[name]))}."
                raise self._refusal(f"does not allow that {name}", choices)
        for name in tool.paths:
            arguments[name] = self._inside(arguments[name], name)
        if self.deny:
            real = [str(arguments[name]) for name in tool.paths]  # a link may hide a denied name
            text = json.dumps([*spelled.values(), *real], ensure_ascii=False).casefold()
            if any(json.dumps(d, ensure_ascii=False)[1:-1].casefold() in text for d in self.deny):
                raise self._refusal("denies one of these arguments", "Do not retry.")

    def _inside(self, path: Path, name: str) -> Path:
        try:
            real = (self.folders[0] / path).resolve() if self.folders else None
        except (OSError, RuntimeError, ValueError):  # a loop of links, or a NUL
            real = None
        if real is None or not _within(real, self.folders):
            raise self._refusal(f"does not reach that {name}", "Stay inside the role's folders.")
        return real

    def trusts(self, files: Iterable[Path]) -> bool:
        real = [file.resolve() for file in files]
        return bool(real) and all(_within(file, self.trusted_folders) for file in real)

    def _refusal(self, what: str, advice: str) -> ToolError:
        return ToolError(Status.DENIED, Code.ROLE, f"role {self.name} {what}", advice)


def _within(real: Path, folders: Iterable[Path]) -> bool:
    return any(real.is_relative_to(folder.resolve()) for folder in folders)
