"""Settings: flags first, then the environment, then `blockcite.toml`."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    StrictInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from blockcite.evm.chains import Chain, Urls, known_chains
from blockcite.evm.values import Address
from blockcite.runtime.errors import UsageError
from blockcite.runtime.rates import Rate
from blockcite.runtime.tool import describe_errors
from blockcite.runtime.untrusted import TextMode
from blockcite.session.labels import read_labels
from blockcite.session.roles import RoleSettings

FILE_NAME = "blockcite.toml"
_ENVIRONMENT = {
    "ETH_RPC_URL": "rpc",
    "BLOCKCITE_RPC": "rpc",
    "BLOCKCITE_CHAIN": "chain",
    "BLOCKCITE_MODEL": "model",
    "BLOCKCITE_BASE_URL": "base_url",
    "BLOCKCITE_TOOL_MODE": "tool_mode",
    "BLOCKCITE_ROLE": "role",
    "BLOCKCITE_TEXT": "text",
}

Count = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class LimitSettings(_Table):
    steps: Count = 12
    calls: Count = 50
    tokens: Count = 200_000
    seconds: Seconds = 600
    request_seconds: Seconds = 20
    scan_requests: Count = 200
    scan_seconds: Annotated[Seconds, Field(le=150)] = 60


class TokenSettings(_Table):
    """A bearer token. The file says where it is or what it hashes to, and never holds it."""

    token_env: Annotated[str, Field(min_length=1)] | None = None
    token_sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    role: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.token_env is None) == (self.token_sha256 is None):
            raise ValueError("needs either token_env or token_sha256")
        return self


class McpSettings(_Table):
    tokens: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")], TokenSettings] = {}
    hosts: tuple[str, ...] = ()
    rate: Rate = Rate(calls=600, seconds=60)


class ServerSettings(_Table):
    read_only: tuple[str, ...] = ()
    seconds: Seconds = 60


class DatabaseSettings(_Table):
    """The operator's own views in PostgreSQL. The file never holds the connection string."""

    dsn_env: Annotated[str, Field(min_length=1)]
    views: Annotated[tuple[str, ...], Field(min_length=1)]
    about: Annotated[str, Field(max_length=1000)] = ""


def _one_or_more(value: object) -> object:
    return [value] if isinstance(value, str) else value


class Settings(_Table):
    format: Literal[1] = 1
    chain: str | StrictInt | None = None
    rpc: Urls = Field(default=(), repr=False)
    model: str | None = None
    base_url: str | None = Field(default=None, repr=False)
    tool_mode: Literal["native", "constrained"] = "native"
    extra_body: dict[str, Any] = {}
    text: TextMode = "withhold"
    token_lists: Annotated[tuple[Path, ...], Field(max_length=20)] = ()
    labels: Annotated[tuple[Path, ...], BeforeValidator(_one_or_more), Field(max_length=20)] = ()
    chains: dict[str, dict[str, Any]] = Field(default={}, repr=False)
    desk: frozenset[Literal["sql", "sandbox"]] = frozenset()
    """Groups that a role with no `tools` key gets too. It gets `documents` if it has folders."""
    limits: LimitSettings = Field(default=LimitSettings(), validate_default=True)
    role: str | None = None
    roles: dict[str, RoleSettings] = {}
    database: DatabaseSettings | None = None
    mcp: McpSettings = McpSettings()
    lock: Path = Path("blockcite.lock.json")
    servers: dict[str, ServerSettings] = {}
    _folder: Path = PrivateAttr(default_factory=Path)

    @field_validator("limits")
    @classmethod
    def _room_for_loops(cls, limits: LimitSettings, info: ValidationInfo) -> LimitSettings:
        """Each call that code makes spends the task's budget."""
        if "sandbox" in info.data.get("desk", ()) and "calls" not in limits.model_fields_set:
            return limits.model_copy(update={"calls": 500})
        return limits

    @property
    def folder(self) -> Path:
        """Where relative paths start: beside the settings file."""
        return self._folder

    @property
    def lock_file(self) -> Path:
        return self._folder / self.lock

    def read_labels(self) -> dict[Address, str]:
        return read_labels(self._folder / file for file in self.labels)

    def chain_table(self) -> dict[str, Chain]:
        """The known chains, with the settings' own laid over them."""
        table = {chain.name: chain for chain in known_chains()}
        for name, fields in self.chains.items():
            known = find_chain(table, name)
            try:
                chain = (
                    known.replace(**fields)
                    if known
                    else Chain.model_validate({"name": name} | fields)
                )
            except ValidationError as error:
                raise UsageError(f"[chains.{name}] {describe_errors(error)}") from None
            table = {n: other for n, other in table.items() if other.id != chain.id} | {
                chain.name: chain
            }
        return table


def find_chain(table: Mapping[str, Chain], name: str | int) -> Chain | None:
    return next((chain for chain in table.values() if chain.is_called(name)), None)


def state_folder() -> Path:
    if moved := os.environ.get("BLOCKCITE_HOME"):
        return Path(moved).expanduser()
    from platformdirs import user_data_path

    return user_data_path("blockcite", appauthor=False)


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given."""
    path = next((p for p in (Path(FILE_NAME), state_folder() / FILE_NAME) if p.is_file()), None)
    try:
        from_file = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    from_environment = {key: os.environ[v] for v, key in _ENVIRONMENT.items() if os.environ.get(v)}
    given = {key: value for key, value in flags.items() if value is not None}
    try:
        settings = Settings.model_validate(from_file | from_environment | given)
    except ValidationError as error:
        raise UsageError(f"settings ({path or 'environment'}): {describe_errors(error)}") from None
    for url in (
        *settings.rpc,
        *(url for chain in settings.chain_table().values() for url in chain.rpc),
    ):
        _check_url(url)
    folder = path.parent.absolute() if path else Path()
    lists = tuple(folder / file for file in settings.token_lists)
    settings._folder = folder
    return settings.model_copy(update={"token_lists": lists})


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:  # the URL is not repeated: it may hold a key
        raise UsageError(
            "an endpoint must be a URL that starts with http:// or https://; "
            f"check --rpc, BLOCKCITE_RPC, ETH_RPC_URL and {FILE_NAME}"
        )
