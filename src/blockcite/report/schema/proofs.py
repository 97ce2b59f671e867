"""The `proofs` part of a report. Only what hashes to a header counts; the rest is claims."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from blockcite.evm.chains import AddressField
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Log
from blockcite.report.schema.limits import MAX_PARTS
from blockcite.runtime.reading import FailsFast

MAX_LOGS = 20_000

BlockNumber = Annotated[int, Field(ge=0, lt=2**63)]
Hash = Annotated[str, Field(pattern=r"^0x[0-9a-f]{64}$")]
Hex = Annotated[str, Field(pattern=r"^0x([0-9a-f]{2})*$")]
Index = Annotated[int, Field(ge=0, lt=2**32)]
Uint = Annotated[str, Field(pattern=r"^(0|[1-9][0-9]{0,77})$")]


def to_hex(raw: bytes) -> str:
    return "0x" + raw.hex()


def from_hex(text: str) -> bytes:
    return bytes.fromhex(text[2:])


class Part(FailsFast, BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)


class ClaimedLog(Part):
    block: BlockNumber
    position: Index
    tx_hash: Hash
    address: AddressField
    topics: list[Hash] = Field(max_length=4)
    data: Hex

    @classmethod
    def of(cls, log: Log) -> Self:
        spelled = {"topics": [*map(to_hex, log.topics)], "data": to_hex(log.data)}
        return cls.model_validate(log._asdict() | spelled)

    def parsed(self) -> Log:
        topics, data = tuple(map(from_hex, self.topics)), from_hex(self.data)
        return Log(self.block, self.position, self.tx_hash, self.address, topics, data)


class ClaimedTransaction(Part):
    hash: Hash
    block: BlockNumber
    block_hash: Hash
    type: Index
    sender: AddressField
    to: AddressField | None
    created: AddressField | None
    value: Uint
    minted: Uint
    selector: Hex | None
    succeeded: bool | None
    gas_used: BlockNumber
    fees: dict[Literal["execution", "blob", "l1"], Uint]
    has_operator_fee: bool
    logs: list[ClaimedLog] = Field(max_length=MAX_LOGS)

    @classmethod
    def of(cls, tx: Transaction) -> Self:
        fields = {name: getattr(tx, name) for name in cls.model_fields}
        fields |= {"value": str(tx.value), "minted": str(tx.minted)}
        fields["fees"] = {part: str(wei) for part, wei in tx.fees.items()}
        fields["selector"] = to_hex(tx.selector) if tx.selector else None
        return cls.model_validate(fields | {"logs": [*map(ClaimedLog.of, tx.logs)]})

    def parsed(self) -> Transaction:
        fields: dict[str, Any] = dict(self) | {"value": int(self.value), "minted": int(self.minted)}
        fields["fees"] = {part: int(wei) for part, wei in self.fees.items()}
        fields["selector"] = from_hex(self.selector) if self.selector else None
        fields["logs"] = tuple(log.parsed() for log in self.logs)
        return Transaction(**fields)


class Place(Part):
    """Where to look for a transaction in its block's two tries."""

    block: BlockNumber
    index: Index
    first_log: Index
    """The position of its first log in the block. A label: proving it would take every receipt."""


class ChainProofs(Part):
    chain_id: int
    headers: list[Hash] = Field(max_length=2000)
    logs: list[ClaimedLog] = Field(max_length=MAX_LOGS)
    transactions: list[ClaimedTransaction] = Field(max_length=1000)
    places: dict[Hash, Place] = Field(max_length=5000)
    """By transaction hash."""
    diverging: list[Hash] = Field(max_length=MAX_LOGS)
    """Calls, by the hash of target and data, that an honest node ended differently."""


class Proofs(Part):
    chains: list[ChainProofs] = Field(max_length=MAX_PARTS)
    """One for each chain, or for each part of a long profile."""
    preimages: dict[Hash, Hex]
    """Headers, trie nodes and code, each stored once under its Keccak hash."""
