"""A role: which tools a task may use, and within what limits."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Protocol

from pydantic import BaseModel, ConfigDict, Field, field_validator

from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError
from blockcite.runtime.rates import Rate
from blockcite.runtime.reading import FailsFast
from blockcite.runtime.result import Code, Status, ToolError

_ADDRESS_DIGITS = 40
"""A shorter word, such as "fee", turns up in hex by chance."""


@dataclass(frozen=True)
class Canonical:
    """In a parameter's type: a role compares its values by what `spell` makes of them."""

    spell: Callable[[str], str]
    """Raises `ValueError` for what is no such value."""

    def fault(self, value: object) -> str | None:
        try:
            self.spell(str(value))
        except ValueError as error:
            return str(error)
        return None

    def of_all(self, values: Iterable[object]) -> list[str | int]:
        """Without those that are meant for another tool's parameter of the same name."""
        return [self.spell(str(value)) for value in values if not self.fault(value)]


class Grantable(Protocol):
    """What a role needs to know of a tool."""

    @property
    def name(self) -> str: ...
    @property
    def group(self) -> str: ...
    @property
    def canonical(self) -> Mapping[str, Canonical]: ...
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
    """The only values of `PARAMETER` in any tool, or `SCOPE.PARAMETER` in a group or tool."""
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

    @field_validator("allow", mode="before")
    @classmethod
    def _flat(cls, allow: Any) -> Any:
        """TOML reads `allow.contracts.address` as a table in a table."""
        if not isinstance(allow, dict):
            return allow
        flat = {key: values for key, values in allow.items() if not isinstance(values, dict)}
        for scope in (key for key in allow if key not in flat):
            flat |= {f"{scope}.{name}": values for name, values in allow[scope].items()}
        return flat

    def allowed(self, tool: Grantable, parameter: str) -> list[str | int] | None:
        """The values that every limit on it allows. None if it has no limit."""
        limits = [self.allow[key] for key in keys_for(tool, parameter) if key in self.allow]
        if canonical := tool.canonical.get(parameter):
            limits = list(map(canonical.of_all, limits))
        return [v for v in limits[0] if all(v in each for each in limits[1:])] if limits else None

    def grants(self, tool: Grantable) -> bool:
        return self.tools is None or tool.name in self.tools or not tool.budgeted

    def check_names(self, tools: Collection[Grantable]) -> None:
        """A mistyped name would silently grant nothing, or limit nothing."""
        by_name = {tool.name: tool for tool in tools}
        parameters = {key for t in tools for name in t.parameters for key in keys_for(t, name)}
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
        for key, values in self.allow.items():
            canonical = canonical_under(key, tools)
            for value in values if "." in key else ():  # a bare key may be for tools not here
                if canonical and (fault := canonical.fault(value)):
                    raise UsageError(f"role {self.name}, allow.{key}: {value} {fault}")

    def confine(
        self, tool: Grantable, arguments: dict[str, Any], spelled: Mapping[str, Any]
    ) -> None:
        """Refuse arguments beyond the limits, and turn each path into the real one."""
        for name, value in spelled.items() if self.allow else ():
            allowed, canonical = self.allowed(tool, name), tool.canonical.get(name)
            if allowed is None:
                continue
            if (canonical.spell(value) if canonical else value) not in allowed:
                choices = Phrase("Use one of: {choices}.", choices=", ".join(map(str, allowed)))
                raise self._refusal(Phrase("does not allow that {name}", name=name), choices)
        for name in tool.paths:
            arguments[name] = self._inside(arguments[name], name)
        if self.deny:
            real = [str(arguments[name]) for name in tool.paths]  # a link may hide a denied name
            plain = [way.spell(spelled[name]) for name, way in tool.canonical.items()]
            text = json.dumps([*spelled.values(), *real, *plain], ensure_ascii=False).casefold()
            if any(json.dumps(d, ensure_ascii=False)[1:-1].casefold() in text for d in self.deny):
                raise self._denial()

    def confine_encoded(self, data: bytes) -> None:
        """Refuse data that holds a denied address or hash, as it may if a number spelled that."""
        digits = (text.casefold().removeprefix("0x") for text in self.deny)
        if any(len(each) >= _ADDRESS_DIGITS and each in data.hex() for each in digits):
            raise self._denial()

    def _inside(self, path: Path, name: str) -> Path:
        try:
            real = (self.folders[0] / path).resolve() if self.folders else None
        except (OSError, RuntimeError, ValueError):  # a loop of links, or a NUL
            real = None
        if real is None or not _within(real, self.folders):
            message = Phrase("does not reach that {name}", name=name)
            raise self._refusal(message, "Stay inside the role's folders.")
        return real

    def trusts(self, files: Iterable[Path]) -> bool:
        real = [file.resolve() for file in files]
        return bool(real) and all(_within(file, self.trusted_folders) for file in real)

    def _denial(self) -> ToolError:
        return self._refusal("denies one of these arguments", "Do not retry.")

    def _refusal(self, what: str, advice: str) -> ToolError:
        message = Phrase("role {role} {what}", role=self.name, what=what)
        return ToolError(Status.DENIED, Code.ROLE, message, advice)


def keys_for(tool: Grantable, parameter: str) -> tuple[str, ...]:
    """The keys of `allow` that limit it."""
    return parameter, f"{tool.group}.{parameter}", f"{tool.name}.{parameter}"


def canonical_under(key: str, tools: Iterable[Grantable]) -> Canonical | None:
    """How the values under a key of `allow` are spelled, if all of its tools agree on that."""
    ways = {t.canonical.get(n) for t in tools for n in t.parameters if key in keys_for(t, n)}
    return ways.pop() if len(ways) == 1 else None


def _within(real: Path, folders: Iterable[Path]) -> bool:
    return any(real.is_relative_to(folder.resolve()) for folder in folders)
