"""A receipt's transfers and approvals, each named for what it is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from blockcite.evm import abi
from blockcite.evm.abi.codec import decode_log
from blockcite.evm.abi.events import APPROVAL, decode_event
from blockcite.evm.abi.signatures import parse_signature
from blockcite.evm.chains import Chain
from blockcite.evm.protocols import permit2
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import ZERO_ADDRESS, Address, Log
from blockcite.tools.transactions.calls import Call

FUNGIBLE = ("erc20", "wrap", "unwrap")
_UNLIMITED = 2**255
"""Wallets ask for the largest number, and some tokens count down from it."""
_PARTIES = "address indexed, address indexed, address indexed"
_SINGLE = parse_signature(f"TransferSingle({_PARTIES}, uint256, uint256)", "event")
_BATCH = parse_signature(f"TransferBatch({_PARTIES}, uint256[], uint256[])", "event")
_SAFE_RECEIVED = abi.topic("SafeReceived(address,uint256)")
TRANSFER_FROM = abi.selector("transferFrom(address,address,uint256)")
_APPROVING = [
    abi.selector(f"{name}(address,uint256)")
    for name in ("approve", "increaseAllowance", "decreaseAllowance", "increaseApproval")
]
_SIGNED = "uint8,bytes32,bytes32"
_PERMITS = [
    abi.selector(signature)
    for signature in (
        f"permit(address,address,uint256,uint256,{_SIGNED})",
        f"permit(address,address,uint256,uint256,bool,{_SIGNED})",  # DAI's
        "permit(address,address,uint256,uint256,bytes)",
        f"selfPermit(address,uint256,uint256,{_SIGNED})",
        f"selfPermitIfNecessary(address,uint256,uint256,{_SIGNED})",
        f"selfPermitAllowed(address,uint256,uint256,{_SIGNED})",
        f"selfPermitAllowedIfNecessary(address,uint256,uint256,{_SIGNED})",
        f"supplyWithPermit(address,uint256,address,uint16,uint256,{_SIGNED})",
        f"repayWithPermit(address,uint256,uint256,address,uint256,{_SIGNED})",
    )
]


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

    @property
    def is_unlimited(self) -> bool:
        if self.kind == "operator":
            return self.amount > 0
        least = permit2.UNLIMITED if self.keeper else _UNLIMITED
        return self.kind.startswith(("approval", "allowance")) and self.amount >= least


def standard_events(tx: Transaction, chain: Chain) -> list[TokenEvent]:
    """Those of ERC-20, ERC-721 and the wrapped coin, by their shape alone."""
    return [event for log in tx.logs if (event := _standard(log, chain))]


def token_events(tx: Transaction, chain: Chain, calls: Sequence[Call]) -> list[TokenEvent]:
    events = []
    for log in tx.logs:
        events += [event] if (event := _standard(log, chain)) else list(_others(log))
    return _with_approvals_told_apart(events, tx, [call for call in calls if call.has_stood])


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
    elif shape[0] in (_SINGLE.topic, _BATCH.topic):
        for part, (item, amount) in enumerate(_items(log)):
            _, sender, recipient = parties
            yield TokenEvent(log, "erc1155", log.address, sender, recipient, amount, item, part)


def _number(word: bytes) -> int:
    return int.from_bytes(word)


def _items(log: Log) -> list[tuple[int, int]]:
    match decode_log(_SINGLE, log) or decode_log(_BATCH, log):
        case (_, _, _, int(item), int(amount)):
            return [(item, amount)]
        case (_, _, _, tuple(items), tuple(amounts)) if len(items) == len(amounts):
            pairs = zip(items, amounts, strict=True)
            return [(i, n) for i, n in pairs if isinstance(i, int) and isinstance(n, int)]
    return []


def _with_approvals_told_apart(
    events: list[TokenEvent], tx: Transaction, calls: Sequence[Call]
) -> list[TokenEvent]:
    """Many tokens log an Approval when a spender uses one, just before or after the Transfer."""
    outgoing = {(e.log.position, e.token, e.sender) for e in events if e.kind == "erc20"}
    approved = {
        (call.to, call.caller, abi.address(call.data[4:36]))
        for call in calls
        if call.data[:4] in _APPROVING
    }
    spent = {
        (call.to, abi.address(call.data[4:36]), call.caller)
        for call in calls
        if call.data[:4] == TRANSFER_FROM
    }
    data = tx.input or b""
    has_permit, seen = any(selector in data for selector in _PERMITS), set()

    def told_apart(event: TokenEvent) -> TokenEvent:
        key, at = (event.token, event.sender, event.recipient), event.log.position
        is_first = key not in seen
        seen.add(key)
        is_beside = any((at + step, event.token, event.sender) in outgoing for step in (-1, 1))
        if key in approved and (is_first or not is_beside):
            return event
        # A contract that approves in the course of the call is seldom named beside the token.
        is_named = event.sender == tx.sender or event.sender.word in data
        is_signed = has_permit and is_first and is_named and event.sender != tx.to
        if is_signed and (event.amount == 2**256 - 1 or abi.word(event.amount) in data):
            return replace(event, is_permit=True) if event.amount or not is_beside else event
        if not is_beside:
            return event
        return replace(event, kind="allowance_left" if key in spent else "allowance_logged")

    return [told_apart(e) if e.kind == "approval" and not e.keeper else e for e in events]
