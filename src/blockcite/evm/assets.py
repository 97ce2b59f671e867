"""Assets. One is a chain and a token's address, or the chain's coin; a symbol is how it prints."""

from dataclasses import dataclass, field

from pydantic_core import core_schema

from blockcite.evm.chains import NATIVE, NATIVE_DECIMALS, Chain
from blockcite.evm.protocols.erc20 import read_decimals
from blockcite.evm.reader import Reader
from blockcite.evm.values import Address
from blockcite.language import Say


@dataclass(frozen=True, slots=True)
class Asset:
    chain_id: int
    token: Address | None
    """None is the chain's coin."""
    symbol: str | None = field(default=None, compare=False)
    """Only the trusted list can give one. Any other token goes by its address."""
    decimals: int | None = field(default=None, compare=False)
    """Without them, amounts are in base units."""

    @staticmethod
    def coin(chain: Chain) -> "Asset":
        return Asset(chain.id, None, chain.coin, NATIVE_DECIMALS)

    @staticmethod
    def of(chain: Chain, token: Address | None, decimals: int | None) -> "Asset":
        if token is None:
            return Asset.coin(chain)
        return Asset(chain.id, token, chain.symbols.get(token), decimals)

    @staticmethod
    async def read(reader: Reader, token: Address) -> "Asset":
        return Asset.of(reader.chain, token, await read_decimals(reader, token))

    def unit(self, say: Say) -> str:
        if self.decimals is None:
            return say("base units of token {token}", token=self)
        return self.symbol or say("units of token {token}", token=self)

    def __str__(self) -> str:
        return self.token or NATIVE

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        """It is saved as an address or "native". Its chain is that of its line of evidence.

        If the context has `assets`, each is put there whole when saved, and taken when loaded.
        """

        def save(asset: Asset, info: core_schema.SerializationInfo) -> str:
            if info.context:
                info.context["assets"][str(asset)] = asset
            return str(asset)

        def load(saved: str, info: core_schema.ValidationInfo) -> Asset:
            context, token = info.context or {}, None if saved == NATIVE else Address.parse(saved)
            whole: dict[str, Asset] = context.get("assets", {})
            return whole.get(saved) or Asset(context.get("chain_id") or 0, token)

        saving = core_schema.plain_serializer_function_ser_schema(save, info_arg=True)
        return core_schema.with_info_after_validator_function(
            load, core_schema.str_schema(), serialization=saving
        )
