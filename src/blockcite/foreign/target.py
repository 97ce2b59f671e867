"""How to reach a server. Secrets appear here only as the names of environment variables."""

import os
import re
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from blockcite.runtime.errors import UsageError
from blockcite.runtime.reading import FailsFast
from blockcite.runtime.urls import is_http_url

Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,127}$")]
Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,128}$")]
Word = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")]

_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SECRET_NAME = r"(?:key|token|secret|password|passphrase|credentials?|authorization|auth|mnemonic)"
_SECRET_SHAPES = re.compile(
    "|".join(
        [
            r"\b(?:sk-|ghp_|github_pat_|xox[bp]-|AKIA|eyJ)[\w-]{12,}",
            r"\bbearer +[^\s\0]",
            r"://[^/\s:]*:[^/\s\0]+@",  # a password before the host
            r"://\S*[/=](?=[\w-]*\d)[\w-]{20,}",  # where providers put keys in a URL
            r"(?<!sha256:)(?<![0-9a-f])[0-9a-f]{64}",
            r"^(?!0x[0-9a-f]{40}$)(?=[a-z]*\d)[a-z0-9]{32,}$",
            rf"{_SECRET_NAME}[\"']?[=:] *[\"']?(?!bearer +\0)[^\s\0\"'&]",
        ]
    ),
    re.I,
)


class Target(FailsFast, BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    command: tuple[Word, ...] = ()
    url: Word | None = None
    env: tuple[Variable, ...] = ()
    """The variables that a child process is given."""
    headers: dict[Header, Variable] = {}
    """For each header, the variable that holds its value."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command, after --, or --url")
        if self.env if self.url else self.headers:
            raise ValueError("--env goes with a command, and --header with --url")
        return self

    def refuse_secrets(self) -> None:
        """A guess from shapes and names, made before anything is written down."""
        words = [self.url] if self.url else self.command
        for index, word in enumerate(words):
            literal = _REFERENCE.sub("\0", word)
            flagged = index and re.fullmatch(rf"--?[\w-]*{_SECRET_NAME}", words[index - 1], re.I)
            is_known = any(
                len(value) >= 8 and value in literal and re.search(f"{_SECRET_NAME}$", name, re.I)
                for name, value in os.environ.items()
            )
            is_value = flagged and literal != "\0" and not literal.startswith("--")
            if is_value or is_known or _SECRET_SHAPES.search(literal):
                where = "the URL" if self.url else f"word {index + 1} of the command"
                raise UsageError(
                    f"{where} seems to hold a secret, and a lock file must not. Put it in an "
                    "environment variable, and write '${NAME}' in its place, in single quotes"
                )

    def variables(self) -> list[str]:
        referred = _REFERENCE.findall(" ".join([*self.command, self.url or ""]))
        return list(dict.fromkeys([*self.env, *self.headers.values(), *referred]))

    def values(self) -> dict[str, str]:
        """Every variable that this names, from the environment."""
        names = self.variables()
        if unset := [name for name in names if not os.environ.get(name)]:
            raise UsageError(f"the server needs these variables to be set: {', '.join(unset)}")
        return {name: os.environ[name] for name in names}

    def secrets(self) -> dict[str, str]:
        """Those of `values` that must not be passed on. A folder or a time zone is no secret."""
        values = self.values()
        return {
            name: value.removeprefix("Bearer ")
            for name, value in values.items()
            if len(value) >= 8
            and (self.url or re.search(_SECRET_NAME, name, re.I) or _SECRET_SHAPES.search(value))
        }

    def expanded(self) -> list[str]:
        """The command's words, or the URL alone, with each `${NAME}` filled in."""
        values = self.values()
        words = [
            _REFERENCE.sub(lambda m: values[m[1]], w) for w in self.command or [self.url or ""]
        ]
        if self.url and not is_http_url(words[0]):
            raise UsageError("a server's URL starts with http:// or https://, and names a host")
        return words
