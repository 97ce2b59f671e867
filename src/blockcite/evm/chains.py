"""What is known of each chain before anything is read from it."""

import os
import tomllib
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
    field_validator,
)

from blockcite.evm.values import Address
from blockcite.runtime.reading import FailsFast
from blockcite.runtime.urls import is_http_url

NATIVE_DECIMALS = 18
NATIVE = "native"
"""Stands for the chain's own coin where a token's address is expected."""
_MOST_QUOTES = 6


def _parse_address(value: object) -> Address:
    return Address.parse(value.strip() if isinstance(value, str) else "")


AddressField = Annotated[
    Address, PlainValidator(_parse_address), WithJsonSchema({"type": "string"})
]
Symbol = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9.]{0,15}$")]
Urls = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Feed(BaseModel):
    """A Chainlink feed that prices one token in US dollars."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    address: AddressField
    heartbeat: int = Field(gt=0)
    """The most seconds that the feed lets pass between two updates."""


class IndexerSettings(BaseModel):
    """An Etherscan-style API. The settings say where its key is, and never hold it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    url: str = Field(repr=False)
    key_env: str | None = None

    @field_validator("url")
    @classmethod
    def _is_a_url(cls, url: str) -> str:
        if not is_http_url(url):
            raise ValueError("must be a URL that starts with http:// or https://")
        return url

    @field_validator("key_env")
    @classmethod
    def _is_a_variable(cls, name: str | None) -> str | None:
        if name is not None and not (name.isascii() and name.isidentifier()):
            raise ValueError("must be the name of the variable that holds the key")
        return name

    @property
    def key(self) -> str:
        return os.environ.get(self.key_env or "", "").strip()


def _parse_indexer(value: object) -> IndexerSettings | Literal[False] | None:
    if value is None or value is False:
        return value
    if not isinstance(value, dict | IndexerSettings):
        raise ValueError('must be false, or a table such as { url = "…", key_env = "…" }')
    return IndexerSettings.model_validate(value)


def parse_asset(value: object) -> str:
    return NATIVE if value == NATIVE else _parse_address(value)


class Chain(FailsFast, BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    id: int = Field(gt=0)
    aliases: tuple[str, ...] = ()
    testnet: bool = False
    coin: Symbol = "ETH"
    block_seconds: float = Field(default=12, gt=0)
    """Only a first guess, when looking for the block of a date."""
    rpc: Urls = Field(default=(), repr=False)
    explorer: str | None = None
    indexer: Annotated[IndexerSettings | Literal[False] | None, PlainValidator(_parse_indexer)] = (
        None
    )
    """False for none, even where Etherscan's key is in the environment."""
    tokens: dict[Symbol, AddressField] = {}
    """The trusted list."""
    always_read: tuple[Symbol, ...] | None = None
    """The trusted tokens that holdings list even at zero. None is all of them."""
    namesakes: tuple[AddressField, ...] = ()
    """Real tokens that share a trusted one's symbol, and so are no imitations."""
    wrapped: AddressField | None = None
    """The WETH9 contract. Unrelated contracts log the same Deposit and Withdrawal events."""
    native_alias: AddressField | None = None
    """A contract that shows the native coin as an ERC-20 token."""
    coin_logs: Literal["none", "transfer", "other"] | None = None
    """What a plain transfer of the coin logs, if that is known."""
    evm: Literal["ethereum", "op", "arbitrum", "other"] = "ethereum"
    """Whose rules it runs by, which limits what can be replayed from proofs."""
    uniswap_v2_factory: AddressField | None = None
    uniswap_v3_factory: AddressField | None = None
    uniswap_v4_manager: AddressField | None = None
    uniswap_v3_positions: AddressField | None = None
    """The NonfungiblePositionManager."""
    aave_v3_pool: AddressField | None = None
    feeds: dict[Annotated[str, PlainValidator(parse_asset)], Feed] = {}
    """By the token's address, or `native`."""
    sequencer_feed: AddressField | None = None
    """Chainlink's record of whether an L2's sequencer is up."""
    ens_resolver: AddressField | None = None
    """ENS's universal resolver."""

    @cached_property
    def symbols(self) -> dict[Address, str]:
        return {address: symbol for symbol, address in self.tokens.items()}

    @property
    def main_tokens(self) -> dict[str, Address]:
        wanted = self.tokens if self.always_read is None else self.always_read
        return {symbol: token for symbol, token in self.tokens.items() if symbol in wanted}

    @property
    def quote_tokens(self) -> list[Address]:
        """The few that most pools have on one side."""
        wanted = filter(None, [self.wrapped, *self.main_tokens.values()])
        return list(dict.fromkeys(wanted))[:_MOST_QUOTES]

    def is_own_symbol(self, token: Address) -> bool:
        """Whether a token is known to have its symbol by right, whichever other has it too."""
        return token in self.symbols or token in self.namesakes or token == self.native_alias

    def is_called(self, name: str | int) -> bool:
        return folded(name) in map(folded, (self.name, str(self.id), *self.aliases))

    def replace(self, /, **changes: Any) -> "Chain":
        """Another trusted list is read whole, unless `always_read` comes with it."""
        if changes.get("tokens", self.tokens) != self.tokens:
            changes = {"always_read": None} | changes
        return Chain(**{name: getattr(self, name) for name in Chain.model_fields} | changes)


def folded(name: str | int) -> str:
    """A chain's name, however it was typed."""
    return str(name).strip().lower().replace("_", "-").replace(" ", "-")


@cache
def known_chains() -> tuple[Chain, ...]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return tuple(Chain(name=name, **fields) for name, fields in table.items())
