"""ENS names."""

from dataclasses import dataclass

from blockcite.evm.values import Address
from blockcite.language import Say
from blockcite.measures.base import ChainMeasure


@dataclass(frozen=True)
class NamedAddress(ChainMeasure):
    id = "ens_address"
    name = "address"
    ens_name: str

    def wording(self, say: Say) -> str:
        return say("ENS name {name} resolves to {value}", name=self.ens_name)


@dataclass(frozen=True)
class PrimaryName(ChainMeasure):
    id = "ens_name"
    name = "name"
    address: Address

    def wording(self, say: Say) -> str:
        return say("{address} has the primary ENS name {value}", address=self.address)
