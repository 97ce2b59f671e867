"""A mined transaction, and what its logs add up to."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from blockcite.evm.abi import topic
from blockcite.evm.abi.events import SYSTEM_EMITTER, Event
from blockcite.evm.values import ZERO_ADDRESS, Address, Log

BLOB = 0x03
OP_DEPOSIT = 0x7E

Version = Literal["V2", "V3", "V4"]

# By topic and length of data. All three have two indexed fields.
_SWAPS: dict[tuple[bytes, int], Version] = {
    (topic("Swap(address,uint256,uint256,uint256,uint256,address)"), 128): "V2",
    (topic("Swap(address,address,int256,int256,uint160,uint128,int24)"), 160): "V3",
    (topic("Swap(bytes32,address,int128,int128,uint160,uint128,int24,uint24)"), 192): "V4",
}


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
    minted: int
    """What an OP Stack deposit credits to its sender, even if it fails."""
    selector: bytes | None
    succeeded: bool | None
    """None before Byzantium, when receipts did not say."""
    gas_used: int
    fees: dict[str, int]
    """In wei: `execution`, and `blob` and `l1` where they apply."""
    has_operator_fee: bool
    """An OP Stack charge that `fees` lacks: receipts give its inputs, and forks its formula."""
    logs: tuple[Log, ...]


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


def net_changes(
    tx: Transaction, events: Iterable[Event]
) -> dict[tuple[Address, Address | None], int]:
    """Gains and losses by holder and token, the sender's first. The coin's token is None."""
    net: Counter[tuple[bytes, Address | None]] = Counter()

    def move(sender: bytes, recipient: bytes, token: Address | None, amount: int) -> None:
        net[sender, token] -= amount
        net[recipient, token] += amount

    # Where the protocol logs native transfers, the transaction's own value is among them.
    value_is_logged = any(log.address == SYSTEM_EMITTER for log in tx.logs)
    if tx.succeeded and not value_is_logged:
        move(tx.sender.raw, (tx.to or tx.created or ZERO_ADDRESS).raw, None, tx.value)
    move(ZERO_ADDRESS.raw, tx.sender.raw, None, tx.minted)
    for event in events:
        if event.kind in ("erc20", "wrap", "unwrap", "native"):
            token = None if event.kind == "native" else event.log.address
            move(event.sender, event.recipient, token, event.amount)
    sender, nobody = tx.sender.raw, ZERO_ADDRESS.raw
    rows = sorted(net.items(), key=lambda row: row[0][0] != sender)
    return {(Address.of(who), token): n for (who, token), n in rows if n and who != nobody}
