"""The one decoder of token logs. Anything can log anything, so shapes are checked exactly."""

from typing import Literal, NamedTuple

from blockcite.evm.abi import topic
from blockcite.evm.chains import Chain
from blockcite.evm.values import Address, Log

TRANSFER = topic("Transfer(address,address,uint256)")
APPROVAL = topic("Approval(address,address,uint256)")
APPROVAL_FOR_ALL = topic("ApprovalForAll(address,address,bool)")
DEPOSIT = topic("Deposit(address,uint256)")
WITHDRAWAL = topic("Withdrawal(address,uint256)")

SYSTEM_EMITTER = Address.of(b"\xff" * 19 + b"\xfe")
"""From EIP-7708 on, native transfers log an ERC-20-shaped Transfer from here."""

_NOBODY = bytes(20)


class Event(NamedTuple):
    """Parties stay as bytes: a checksum costs a hash, and most events are only summed."""

    kind: Literal[
        "erc20", "erc721", "native", "unindexed", "wrap", "unwrap", "approval", "operator"
    ]
    sender: bytes
    """For an approval, the owner."""
    recipient: bytes
    """For an approval, the spender."""
    amount: int
    """For ERC-721, the token's id. An `unindexed` Transfer may hold either.

    For an `operator` of all the owner's NFTs, zero revokes.
    """
    log: Log


def decode_event(log: Log, chain: Chain) -> Event | None:
    topics, data = log.topics, log.data
    shape = (topics[0], len(topics), len(data)) if topics else None
    if shape == (TRANSFER, 3, 32):
        native = log.address in (SYSTEM_EMITTER, chain.native_alias)
        kind, amount = "native" if native else "erc20", int.from_bytes(data)
        # The usual case skips the constructor, which would double this function's time.
        return tuple.__new__(Event, (kind, topics[1][12:], topics[2][12:], amount, log))
    if shape == (TRANSFER, 4, 0):
        return Event("erc721", topics[1][12:], topics[2][12:], int.from_bytes(topics[3]), log)
    if shape == (TRANSFER, 1, 96):
        return Event("unindexed", data[12:32], data[44:64], int.from_bytes(data[64:]), log)
    if shape == (APPROVAL, 3, 32):
        return Event("approval", topics[1][12:], topics[2][12:], int.from_bytes(data), log)
    if shape == (DEPOSIT, 2, 32) and log.address == chain.wrapped:
        return Event("wrap", _NOBODY, topics[1][12:], int.from_bytes(data), log)
    if shape == (WITHDRAWAL, 2, 32) and log.address == chain.wrapped:
        return Event("unwrap", topics[1][12:], _NOBODY, int.from_bytes(data), log)
    if shape == (APPROVAL_FOR_ALL, 3, 32):
        return Event("operator", topics[1][12:], topics[2][12:], int.from_bytes(data), log)
    return None
