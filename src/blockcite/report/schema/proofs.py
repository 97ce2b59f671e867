"""The `proofs` part of a report. Only what hashes to a header counts; the rest is claims."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from blockcite.evm.chains import AddressField
from blockcite.evm.inside import MAX_REVERT_DATA, Cause, Failure, Halt, Inside, Teller
from blockcite.evm.transactions import Authorization, Move, Transaction
from blockcite.evm.trials import MAX_REPLY
from blockcite.evm.values import Log, Reverted
from blockcite.report.schema.limits import MAX_PARTS
from blockcite.runtime.reading import FailsFast

T = TypeVar("T")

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


def _if_known(convert: Callable[[Any], T], value: object) -> T | None:
    return None if value is None else convert(value)


class Part(FailsFast, BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def unchecked(cls, fields: dict[str, Any]) -> Self:
        """From every field, in order, as a valid one had them. `model_construct` is far slower."""
        made, put = object.__new__(cls), object.__setattr__
        put(made, "__dict__", fields)
        put(made, "__pydantic_fields_set__", _names_of_fields(cls))
        put(made, "__pydantic_extra__", None)
        put(made, "__pydantic_private__", None)
        return made


@cache
def _names_of_fields(kind: type[Part]) -> set[str]:
    """One set for all, where each would have two kilobytes of its own."""
    return set(kind.model_fields)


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


ClaimedAuthorization = tuple[Uint, AddressField, Uint, Uint, Uint, Uint]
"""The chain's id, the delegate, the nonce and the signature."""


class ClaimedTransaction(Part):
    hash: Hash
    block: BlockNumber
    block_hash: Hash
    type: Index
    sender: AddressField
    to: AddressField | None
    created: AddressField | None
    value: Uint
    minted: Uint | None
    selector: Hex | None
    succeeded: bool | None
    gas_used: BlockNumber
    fees: dict[Literal["execution", "blob", "l1"], Uint | None]
    has_operator_fee: bool
    logs: list[ClaimedLog] = Field(max_length=MAX_LOGS)
    input: Hex | None = None
    gas_limit: BlockNumber | None = None
    authorizations: list[ClaimedAuthorization] | None = Field(default=None, max_length=MAX_LOGS)
    fee_token: AddressField | None = None
    l1_gas: BlockNumber = 0
    access_gas: BlockNumber | None = None

    @classmethod
    def of(cls, tx: Transaction) -> Self:
        fields = {name: getattr(tx, name) for name in cls.model_fields}
        fields |= {"value": str(tx.value), "minted": _if_known(str, tx.minted)}
        fields["fees"] = {part: _if_known(str, wei) for part, wei in tx.fees.items()}
        fields |= {name: _if_known(to_hex, fields[name]) for name in ("selector", "input")}
        if tx.authorizations is not None:
            fields["authorizations"] = [tuple(map(str, entry)) for entry in tx.authorizations]
        return cls.model_validate(fields | {"logs": [*map(ClaimedLog.of, tx.logs)]})

    def parsed(self) -> Transaction:
        fields: dict[str, Any] = dict(self)
        fields |= {"value": int(self.value), "minted": _if_known(int, self.minted)}
        fields["fees"] = {part: _if_known(int, wei) for part, wei in self.fees.items()}
        fields |= {name: _if_known(from_hex, fields[name]) for name in ("selector", "input")}
        if self.authorizations is not None:
            fields["authorizations"] = tuple(
                Authorization(int(chain_id), delegate, *map(int, numbers))
                for chain_id, delegate, *numbers in self.authorizations
            )
        fields["logs"] = tuple(log.parsed() for log in self.logs)
        return Transaction(**fields)


class ClaimedFailure(Part):
    cause: Cause
    data: Annotated[Hex, Field(max_length=2 + 2 * MAX_REVERT_DATA)] | None
    teller: Teller
    log_index: Index | None
    callee: AddressField | None

    @classmethod
    def of(cls, failure: Failure) -> Self:
        cause, data = failure.halt
        return cls.model_validate(vars(failure) | {"cause": cause, "data": _if_known(to_hex, data)})

    def parsed(self) -> Failure:
        halt = Halt(self.cause, _if_known(from_hex, self.data))
        return Failure(halt, self.teller, self.log_index, self.callee)


class ClaimedInside(Part):
    """What a trace, an indexer or a repeated call told. A fact that rests on it stays unproven."""

    moves: list[tuple[AddressField, AddressField, Uint]] = Field(max_length=MAX_LOGS)
    teller: Teller | None
    confirmed: list[AddressField] | None = Field(max_length=MAX_LOGS)
    failures: list[ClaimedFailure] = Field(max_length=100)

    @classmethod
    def of(cls, inside: Inside) -> Self:
        moves = [tuple(map(str, move)) for move in inside.moves]
        failures = [*map(ClaimedFailure.of, inside.failures)]
        return cls.model_validate(vars(inside) | {"moves": moves, "failures": failures})

    def parsed(self) -> Inside:
        return Inside(
            moves=tuple(Move(sender, to, int(amount)) for sender, to, amount in self.moves),
            teller=self.teller,
            confirmed=_if_known(tuple, self.confirmed),
            failures=tuple(failure.parsed() for failure in self.failures),
        )


class ClaimedTrial(Part):
    """How a simulated call ended. A fact that rests on it stays unproven."""

    reverted: bool
    data: Hex = Field(max_length=2 + 2 * MAX_REPLY)

    @classmethod
    def of(cls, reply: bytes | Reverted) -> Self:
        if isinstance(reply, Reverted):
            return cls(reverted=True, data=to_hex(reply.data))
        return cls(reverted=False, data=to_hex(reply))

    def parsed(self) -> bytes | Reverted:
        return Reverted(from_hex(self.data)) if self.reverted else from_hex(self.data)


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
    insides: dict[Hash, ClaimedInside] = Field(default={}, max_length=1000)
    """By transaction hash."""
    searches: dict[str, JsonValue] = Field(default={}, max_length=100, exclude_if=lambda x: not x)
    """What each statement's or trace's search found, by what it was asked."""
    trials: dict[Hash, ClaimedTrial] = Field(
        default={}, max_length=MAX_LOGS, exclude_if=lambda x: not x
    )
    """By a hash of the block and the call."""


class Proofs(Part):
    chains: list[ChainProofs] = Field(max_length=MAX_PARTS)
    """One for each chain, or for each part of a long profile."""
    preimages: dict[Hash, Hex]
    """Headers, trie nodes and code, each stored once under its Keccak hash."""
