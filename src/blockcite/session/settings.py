"""Settings: flags first, then the environment, then `blockcite.toml`."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    StrictBool,
    StrictInt,
    ValidationError,
    model_validator,
)

from blockcite.evm.chains import Chain, Urls, known_chains
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError
from blockcite.runtime.rates import Rate
from blockcite.runtime.reading import FailsFast, read_toml
from blockcite.runtime.task import DEFAULT_CALLS
from blockcite.runtime.tool import describe_errors
from blockcite.runtime.untrusted import TextMode
from blockcite.runtime.urls import is_http_url
from blockcite.runtime.writing import real_path
from blockcite.session.labels import read_labels
from blockcite.session.roles import RoleSettings

_ADDED_LATER = (56, 100, 43114)
"""Settings from before these chains were built in may give their names to testnets."""
FILE_NAME = "blockcite.toml"
MAX_CHAINS = 200
_SOURCIFY = "https://sourcify.dev/server"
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


class _Table(FailsFast, BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class LimitSettings(_Table):
    steps: Count = 12
    calls: Count = DEFAULT_CALLS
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
    whole_results: StrictBool = False
    """For programs: no result is cut, and its text is all of its structured content."""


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


def _switch_or_url(value: object) -> bool | str:
    if isinstance(value, bool) or (isinstance(value, str) and is_http_url(value)):
        return value
    raise ValueError("must be true, false, or a URL that starts with http:// or https://")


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
    abis: Annotated[tuple[Path, ...], BeforeValidator(_one_or_more), Field(max_length=100)] = ()
    sourcify: Annotated[bool | str, PlainValidator(_switch_or_url)] = Field(False, repr=False)
    chains: dict[str, dict[str, Any]] = Field(default={}, repr=False, max_length=MAX_CHAINS)
    desk: frozenset[Literal["sql", "sandbox"]] = frozenset()
    """Groups that a role with no `tools` key gets too. It gets `documents` if it has folders."""
    limits: LimitSettings = LimitSettings()
    role: str | None = None
    roles: dict[str, RoleSettings] = {}
    database: DatabaseSettings | None = None
    mcp: McpSettings = McpSettings()
    lock: Path = Path("blockcite.lock.json")
    servers: dict[str, ServerSettings] = {}
    refuse_untrusted: StrictBool = False
    _file: Path | None = PrivateAttr(default=None)
    _in_file: dict[str, Any] = PrivateAttr(default_factory=dict)
    """What the file sets, and nothing overrides."""
    _variables: dict[str, str] = PrivateAttr(default_factory=dict)
    """By key, the variable that sets it."""

    @model_validator(mode="after")
    def _paths_are_usable(self) -> Self:
        folders = self.document_folders
        files = (self.lock, *self.labels, *self.token_lists, *self.abis)
        if any("\0" in str(path) for path in (*files, *folders)):
            raise ValueError("a path cannot hold a NUL")
        for folder in folders:
            try:
                folder.expanduser()
            except RuntimeError:
                raise ValueError(f"the home folder in {str(folder)[:60]} is not known") from None
        return self

    @property
    def folder(self) -> Path:
        """Where relative paths start: beside the settings file."""
        return self._file.parent if self._file else Path()

    @property
    def document_folders(self) -> list[Path]:
        """Of every role, as they were typed."""
        return [f for role in self.roles.values() for f in (*role.folders, *role.trusted_folders)]

    @property
    def file(self) -> Path | None:
        return self._file

    @property
    def is_from_working_folder(self) -> bool:
        return self._file is not None and real_path(self.folder) != real_path(state_folder())

    @property
    def file_keys(self) -> list[str]:
        """Those of `chains` one by one, since they say whom to believe."""
        chains = self._in_file.get("chains", {}).items()
        inner = [f"chains.{name}.{key}" for name, fields in chains for key in fields]
        return [key for key in self._in_file if key != "chains" or not inner] + inner

    def is_in_file(self, key: str) -> bool:
        return key in self._in_file

    def origin(self, key: str) -> str:
        """Where a key was set, for a person."""
        if not self.is_in_file(key):
            return self._variables.get(key, Phrase("your --{key}", key=key))
        if self.is_from_working_folder:
            return Phrase("the working folder's {file}", file=FILE_NAME)
        return Phrase("the state folder's {file}", file=FILE_NAME)

    @property
    def lock_file(self) -> Path:
        return self.folder / self.lock

    @property
    def abi_paths(self) -> list[Path]:
        return [self.folder / path for path in self.abis]

    @property
    def sourcify_url(self) -> str | None:
        return _SOURCIFY if self.sourcify is True else self.sourcify or None

    def read_labels(self, chains: Collection[Chain]) -> dict[Address, str]:
        return read_labels((self.folder / file for file in self.labels), chains)

    def chain_table(self) -> dict[str, Chain]:
        """The known chains, with the settings' own laid over them."""
        table = {chain.name: chain for chain in known_chains()}
        for name, fields in self.chains.items():
            known = find_chain(table, name)
            if known and known.id in _ADDED_LATER and fields.get("id", known.id) != known.id:
                known = None
            try:
                chain = (
                    known.replace(**fields)
                    if known
                    else _with_known_facts(Chain.model_validate({"name": name} | fields))
                )
            except ValidationError as error:
                raise UsageError(f"[chains.{name}] {describe_errors(error)}") from None
            table = {n: other for n, other in table.items() if other.id != chain.id} | {
                chain.name: chain
            }
        return table


def _with_known_facts(chain: Chain) -> Chain:
    """What its coin logs, and which tokens share a symbol, hold under any name."""
    known = next((each for each in known_chains() if each.id == chain.id), chain)
    unset = {"coin_logs", "namesakes"} - chain.model_fields_set
    return chain.replace(**{key: getattr(known, key) for key in unset})


def find_chain(table: Mapping[str, Chain], name: str | int) -> Chain | None:
    called = (chain for chain in table.values() if chain.is_called(name))
    return table.get(str(name)) or next(called, None)


def state_folder() -> Path:
    if moved := os.environ.get("BLOCKCITE_HOME"):
        return Path(moved).expanduser()
    from platformdirs import user_data_path

    return user_data_path("blockcite", appauthor=False)


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given. Front ends come here through `trusted_settings`."""
    path = next((p for p in (Path(FILE_NAME), state_folder() / FILE_NAME) if p.is_file()), None)
    from_file = read_toml(path) if path else {}
    given = {key: value for key, value in flags.items() if value is not None}
    variables = {k: v for v, k in _ENVIRONMENT.items() if os.environ.get(v) and k not in given}
    from_environment = {key: os.environ[variable] for key, variable in variables.items()}
    try:
        settings = Settings.model_validate(from_file | from_environment | given)
    except ValidationError as error:
        raise UsageError(f"settings ({path or 'environment'}): {describe_errors(error)}") from None
    for url in (
        *settings.rpc,
        *(url for chain in settings.chain_table().values() for url in chain.rpc),
    ):
        _check_url(url)
    settings._file, settings._variables = path and path.absolute(), variables
    settings._in_file = {k: v for k, v in from_file.items() if k not in variables | given}
    lists = tuple(settings.folder / file for file in settings.token_lists)
    return settings.model_copy(update={"token_lists": lists})


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:  # the URL is not repeated: it may hold a key
        raise UsageError(
            Phrase(
                "an endpoint must be a URL that starts with http:// or https://; check "
                "--rpc, BLOCKCITE_RPC, ETH_RPC_URL and {file}",
                file=FILE_NAME,
            )
        )
