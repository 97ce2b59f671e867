"""A mined transaction, with its receipt. A field that the endpoint left out is None, never zero."""

from collections.abc import Iterable, Sized
from dataclasses import dataclass
from typing import Literal, NamedTuple

from blockcite.evm.abi import topic
from blockcite.evm.values import Address, Log

BLOB = 0x03
SET_CODE = 0x04
ARBITRUM_DEPOSIT = 0x64
ARBITRUM_RETRY = 0x68
ARBITRUM_TICKET = 0x69
ARBITRUM_INTERNAL = 0x6A
CELO_FEE_IN_TOKEN = (0x7B, 0x7C)
OP_DEPOSIT = 0x7E
ZKSYNC_DEPOSIT = 0xFF
DEPOSITS = (ARBITRUM_DEPOSIT, ARBITRUM_RETRY, ARBITRUM_TICKET, OP_DEPOSIT)
"""They credit their sender with coin from L1 before they run."""

Version = Literal["V2", "V3", "V4"]

# By topic and length of data. All three have two indexed fields.
_SWAPS: dict[tuple[bytes, int], Version] = {
    (topic("Swap(address,uint256,uint256,uint256,uint256,address)"), 128): "V2",
    (topic("Swap(address,address,int256,int256,uint160,uint128,int24)"), 160): "V3",
    (topic("Swap(bytes32,address,int128,int128,uint160,uint128,int24,uint24)"), 192): "V4",
}


class Authorization(NamedTuple):
    """One signed entry of an EIP-7702 transaction. Its signer is the account that delegates."""

    chain_id: int
    delegate: Address
    nonce: int
    y_parity: int
    r: int
    s: int


@dataclass(frozen=True, slots=True)
class Transaction:
    """A transaction and its receipt. `rpc.wire.transaction` makes it, for every source."""

    hash: str
    block: int
    block_hash: str
    type: int
    sender: Address
    to: Address | None
    """None for a contract creation."""
    created: Address | None
    value: int
    """What it offered, which moved only if it succeeded."""
    minted: int | None
    """What a deposit credits to its sender. On the OP Stack it does so even if it fails."""
    selector: bytes | None
    succeeded: bool | None
    """None before Byzantium, when receipts did not say."""
    gas_used: int
    fees: dict[str, int | None]
    """In base units: `execution`, and `blob` and `l1` where the receipt shows that they apply."""
    has_operator_fee: bool
    """An OP Stack charge that `fees` lacks: receipts give its inputs, and forks its formula."""
    logs: tuple[Log, ...]
    input: bytes | None = None
    """None, like the two below, in the proofs of an earlier release."""
    gas_limit: int | None = None
    authorizations: tuple[Authorization, ...] | None = None
    fee_token: Address | None = None
    """What it paid its fee in, where a chain such as Celo lets that be a token."""
    l1_gas: int = 0
    """The part of `gas_used` by which Arbitrum charges for L1 data."""
    access_gas: int | None = None
    """The part of `gas_used` that pays for its access list."""


def access_gas_of(keys: Iterable[Sized]) -> int:
    """From the storage keys of each address in an access list, by EIP-2930."""
    return sum(2400 + 1900 * len(each) for each in keys)


def minted_by(kind: int, value: int, stated: int | None, succeeded: bool | None) -> int | None:
    """`stated` is an OP deposit's `mint`, or an Arbitrum ticket's `depositValue`."""
    if kind == ARBITRUM_DEPOSIT:
        return value
    if kind == ARBITRUM_RETRY:  # out of the ticket's escrow, to which a failure returns it
        return value if succeeded else 0
    return stated if kind in DEPOSITS else 0


class Move(NamedTuple):
    """Coin that went from one address to another, in wei."""

    sender: Address
    recipient: Address
    amount: int


class Swap(NamedTuple):
    version: Version
    pool_id: str | None
    """V4 pools share one contract, and go by an id."""
    taken: tuple[int, int]
    """Of each of its two tokens, what the pool took in. Negative where it paid out."""
    log: Log


def decode_swap(log: Log) -> Swap | None:
    version = _SWAPS.get((log.topics[0], len(log.data))) if len(log.topics) == 3 else None
    if version is None:
        return None
    a, b, c, d = (
        int.from_bytes(log.data[at : at + 32], signed=version != "V2") for at in range(0, 128, 32)
    )
    if version == "V4":  # which signs amounts from the trader's side, unlike V3
        return Swap(version, "0x" + log.topics[1].hex(), (-a, -b), log)
    return Swap(version, None, (a - c, b - d) if version == "V2" else (a, b), log)
