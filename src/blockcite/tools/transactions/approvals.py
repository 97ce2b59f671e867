"""Telling an approval from a permit, and from the log that many tokens make when one is spent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from blockcite.evm import abi
from blockcite.evm.abi.catalog import built_in
from blockcite.evm.transactions import Transaction
from blockcite.tools.transactions.calls import TRANSFER_FROM, Call
from blockcite.tools.transactions.token_events import TokenEvent

_LARGEST = 2**256 - 1
_APPROVE = abi.selector("approve(address,uint256)")
_ADJUSTING = [
    abi.selector(f"{name}(address,uint256)")
    for name in ("increaseAllowance", "decreaseAllowance", "increaseApproval", "decreaseApproval")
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
    )
]


def with_approvals_told_apart(
    events: Sequence[TokenEvent], tx: Transaction, calls: Sequence[Call]
) -> list[TokenEvent]:
    approvals = _Approvals(events, tx, [call for call in calls if call.has_stood])
    return list(map(approvals.told_apart, events))


class _Approvals:
    def __init__(
        self, events: Sequence[TokenEvent], tx: Transaction, calls: Sequence[Call]
    ) -> None:
        self._tx, self._data = tx, tx.input or b""
        self._transfers: defaultdict[object, set[int]] = defaultdict(set)
        self._approvals: defaultdict[object, list[int]] = defaultdict(list)
        for e in events:
            if e.kind == "erc20":
                self._transfers[e.token, e.sender].add(e.log.position)
            elif e.kind == "approval" and not e.keeper:
                self._approvals[e.token, e.sender, e.recipient].append(e.log.position)
        self._asked = {(c.data[:4], c.to, c.caller, *_two_words(c.data)) for c in calls}
        self._has_permit = any(selector in self._data for selector in _PERMITS) or any(
            "permit" in found.signature.name.lower()
            for found in (built_in().function(call.data) for call in calls)
            if found
        )

    def told_apart(self, event: TokenEvent) -> TokenEvent:
        if event.kind != "approval" or event.keeper or self._was_asked_for(event):
            return event
        if self._is_signed(event):
            return replace(event, is_permit=True)
        if not self._may_be_a_remainder(event):
            return event
        spending = (TRANSFER_FROM, event.token, event.recipient, event.sender.word)
        is_sure = any(asked[:4] == spending for asked in self._asked)
        return replace(event, kind="allowance_left" if is_sure else "allowance_logged")

    def _places(self, event: TokenEvent) -> list[int]:
        return self._approvals[event.token, event.sender, event.recipient]

    def _is_first(self, event: TokenEvent) -> bool:
        return self._places(event)[0] == event.log.position

    def _is_beside_a_transfer(self, event: TokenEvent) -> bool:
        at = event.log.position
        return not self._transfers[event.token, event.sender].isdisjoint((at - 1, at + 1))

    def _was_asked_for(self, event: TokenEvent) -> bool:
        whose = (event.token, event.sender, event.recipient.word)
        if (_APPROVE, *whose, abi.word(event.amount)) in self._asked:
            return self._is_first(event) or not self._is_beside_a_transfer(event)
        return self._is_first(event) and any(
            asked[0] in (_APPROVE, *_ADJUSTING) and asked[1:4] == whose for asked in self._asked
        )

    def _is_signed(self, event: TokenEvent) -> bool:
        """The data must name the owner and the amount. A contract approves by a call."""
        if not (self._has_permit and self._is_first(event)) or event.sender == self._tx.to:
            return False
        is_named = event.sender == self._tx.sender or event.sender.word in self._data
        is_stated = event.amount == _LARGEST or abi.word(event.amount) in self._data
        return is_named and is_stated and bool(event.amount or not self._may_be_a_remainder(event))

    def _may_be_a_remainder(self, event: TokenEvent) -> bool:
        """One is logged just before or after its Transfer, unless the token logs more between."""
        if self._is_beside_a_transfer(event):
            return True
        is_last = self._places(event)[-1] == event.log.position
        has_paid = bool(self._transfers[event.token, event.sender])
        return is_last and has_paid and event.amount != _LARGEST


def _two_words(data: bytes) -> tuple[bytes, bytes]:
    return data[4:36], data[36:68]
