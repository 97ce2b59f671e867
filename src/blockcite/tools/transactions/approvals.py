"""Telling an approval from a permit, and from the log that many tokens make when one is spent."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from blockcite.evm import abi
from blockcite.evm.abi.catalog import built_in
from blockcite.evm.protocols.erc20 import is_all_ones, is_unlimited
from blockcite.evm.reader import Reader
from blockcite.evm.transactions import Transaction
from blockcite.evm.values import Address, Log
from blockcite.ledger.token_events import TokenEvent
from blockcite.tools.transactions.calls import TRANSFER_FROM, Call
from blockcite.tools.transactions.tokens import Tokens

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
_MOST_ASKED = 20

Signers = Collection[tuple[Address | None, Address]]
"""Tokens, each with an owner that has used a permit on it."""


async def read_signers(events: Sequence[TokenEvent], tx: Transaction, tokens: Tokens) -> Signers:
    """ERC-2612 counts an owner's permits. It is not asked of a call to the token itself."""
    approvals = (e for e in events if e.kind == "approval" and e.amount and not e.keeper)
    pairs = dict.fromkeys((e.log.address, e.sender) for e in approvals if e.token != tx.to)
    asked = list(pairs)[:_MOST_ASKED]
    counts = await asyncio.gather(*(tokens.ask(t, "nonces(address)", who) for t, who in asked))
    return {pair for pair, count in zip(asked, counts, strict=True) if abi.uint(count)}


async def read_largest(events: Sequence[TokenEvent], reader: Reader) -> set[Log]:
    """The logs of approvals that are unlimited only because their token stores fewer bits."""
    asked = [e for e in events if e.kind == "approval" and not (e.keeper or e.is_unlimited)]
    asked = [e for e in asked if is_all_ones(e.amount)][:_MOST_ASKED]
    answers = await asyncio.gather(*(is_unlimited(reader, e.log.address, e.amount) for e in asked))
    return {e.log for e, answer in zip(asked, answers, strict=True) if answer}


def with_approvals_told_apart(
    events: Sequence[TokenEvent], tx: Transaction, calls: Sequence[Call], signers: Signers
) -> list[TokenEvent]:
    return list(map(_Approvals(events, tx, calls, signers).told_apart, events))


class _Approvals:
    def __init__(
        self, events: Sequence[TokenEvent], tx: Transaction, calls: Sequence[Call], signers: Signers
    ) -> None:
        self._signers = signers
        self._tx, self._data = tx, tx.input or b""
        self._transfers: defaultdict[object, set[int]] = defaultdict(set)
        self._approvals: defaultdict[object, list[int]] = defaultdict(list)
        for e in events:
            if e.kind == "erc20":
                self._transfers[e.token, e.sender].add(e.log.position)
            elif e.kind == "approval" and not e.keeper:
                self._approvals[e.token, e.sender, e.recipient].append(e.log.position)
        self._asked = {(c.data[:4], c.to, c.caller, *_two_words(c.data)) for c in calls}
        self._asked_of = {asked[:4] for asked in self._asked}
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
        spending = (TRANSFER_FROM, event.token, event.recipient, event.sender.word)
        if self._transfers[event.token, event.sender] and spending in self._asked_of:
            return replace(event, kind="allowance_left")
        return replace(event, kind="allowance_logged") if self._may_be_a_remainder(event) else event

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
            (selector, *whose) in self._asked_of for selector in (_APPROVE, *_ADJUSTING)
        )

    def _is_signed(self, event: TokenEvent) -> bool:
        """The owner has used a permit, or else the data shows one with this owner and amount."""
        if not self._is_first(event) or event.sender == self._tx.to:
            return False
        if (event.token, event.sender) in self._signers and not self._may_be_a_remainder(event):
            return True
        if not self._has_permit:
            return False
        is_named = event.sender == self._tx.sender or event.sender.word in self._data
        is_stated = event.amount == _LARGEST or abi.word(event.amount) in self._data
        return is_named and is_stated and bool(event.amount or not self._may_be_a_remainder(event))

    def _may_be_a_remainder(self, event: TokenEvent) -> bool:
        """One is logged just before or after its Transfer, unless the token logs more between."""
        if event.amount == _LARGEST:
            return False
        if self._is_beside_a_transfer(event):
            return True
        is_last = self._places(event)[-1] == event.log.position
        has_paid = bool(self._transfers[event.token, event.sender])
        return is_last and has_paid


def _two_words(data: bytes) -> tuple[bytes, bytes]:
    return data[4:36], data[36:68]
