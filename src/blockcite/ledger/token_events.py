"""A receipt's transfers and approvals, by the shape of their logs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from blockcite.evm import abi
from blockcite.evm.abi.codec import decode_log
from blockcite.evm.abi.events import APPROVAL, decode_event
from blockcite.evm.abi.signatures import parse_signature
from blockcite.evm.chains import Chain
from blockcite.evm.protocols import erc20, permit2
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import ZERO_ADDRESS, Address, Log

FUNGIBLE = ("erc20", "wrap", "unwrap")
_PARTIES = "address indexed, address indexed, address indexed"
_SINGLE = parse_signature(f"TransferSingle({_PARTIES}, uint256, uint256)", "event")
_BATCH = parse_signature(f"TransferBatch({_PARTIES}, uint256[], uint256[])", "event")
ITEM_TOPICS = (_SINGLE.topic, _BATCH.topic)
"""ERC-1155's transfers."""
_SAFE_RECEIVED = abi.topic("SafeReceived(address,uint256)")


@dataclass(frozen=True, slots=True)
class TokenEvent:
    log: Log
    kind: str
    token: Address | None
    """None for the native coin."""
    sender: Address
    """For an approval, the owner."""
    recipient: Address
    """For an approval, the spender."""
    amount: int
    """For ERC-721, the token's id. For an operator, zero revokes."""
    item: int | None = None
    """The id of an ERC-1155 token."""
    part: int = 0
    is_permit: bool = False
    keeper: Address | None = None
    expires: int | None = None
    is_largest: bool = False
    """Whether it is the largest allowance that a token with fewer bits can store."""

    @property
    def is_unlimited(self) -> bool:
        if self.kind == "operator":
            return self.amount > 0
        least = permit2.UNLIMITED if self.keeper else erc20.UNLIMITED
        return self.kind.startswith(("approval", "allowance")) and (
            self.amount >= least or self.is_largest
        )


def standard_events(tx: Transaction, chain: Chain) -> list[TokenEvent]:
    """Those of ERC-20, ERC-721 and the wrapped coin, by their shape alone."""
    return [event for log in tx.logs if (event := _standard(log, chain))]


def token_events(tx: Transaction, chain: Chain) -> list[TokenEvent]:
    events = []
    for log in tx.logs:
        events += [event] if (event := _standard(log, chain)) else list(_others(log))
    return events


def _standard(log: Log, chain: Chain) -> TokenEvent | None:
    if (event := decode_event(log, chain)) is None:
        return None
    token = None if event.kind == "native" else log.address
    parties = Address.of(event.sender), Address.of(event.recipient)
    return TokenEvent(log, event.kind, token, *parties, event.amount)


def _others(log: Log) -> Iterator[TokenEvent]:
    shape = (log.topics[0], len(log.topics), len(log.data)) if log.topics else (b"", 0, 0)
    parties = [Address.of(topic[12:]) for topic in log.topics[1:]]
    if kept := permit2.approval_in(log):
        event = TokenEvent(log, "approval", kept.token, kept.owner, kept.spender, kept.amount)
        yield replace(event, is_permit=kept.is_permit, keeper=log.address, expires=kept.expires)
    elif shape == (APPROVAL, 4, 0) and parties[1] != ZERO_ADDRESS:  # a transfer logs it as zero
        owner, spender, _ = parties
        yield TokenEvent(log, "nft_approval", log.address, owner, spender, _number(log.topics[3]))
    elif shape == (_SAFE_RECEIVED, 2, 32):
        yield TokenEvent(log, "receipt_logged", None, parties[0], log.address, _number(log.data))
    elif shape[0] in ITEM_TOPICS:
        for part, (item, amount) in enumerate(items_in(log)):
            _, sender, recipient = parties
            yield TokenEvent(log, "erc1155", log.address, sender, recipient, amount, item, part)


def _number(word: bytes) -> int:
    return int.from_bytes(word)


def items_in(log: Log) -> list[tuple[int, int]]:
    """The ids and amounts of an ERC-1155 transfer."""
    match decode_log(_SINGLE, log) or decode_log(_BATCH, log):
        case (_, _, _, int(item), int(amount)):
            return [(item, amount)]
        case (_, _, _, tuple(items), tuple(amounts)) if len(items) == len(amounts):
            pairs = zip(items, amounts, strict=True)
            return [(i, n) for i, n in pairs if isinstance(i, int) and isinstance(n, int)]
    return []
