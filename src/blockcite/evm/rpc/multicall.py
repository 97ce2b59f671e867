"""Many `eth_call`s and balances as one call, for endpoints that count calls or cap their batches.

Multicall3 is not called. It lets one sub-call change what the next one reads, lets one burn the gas
of all, and is not on every chain at every block. A program that is sent with the call does its job.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from blockcite.evm.rpc import wire
from blockcite.evm.rpc.coalesce import pieces
from blockcite.evm.rpc.faults import FINAL, Fault, Kind
from blockcite.evm.rpc.request import Ask, Request
from blockcite.evm.source import CALL_GAS
from blockcite.evm.values import ZERO_ADDRESS, Address, keccak

MULTICALL3 = Address.parse("0xcA11bde05977b3631167028862bE2a173976CA11")
_GROUP = 96
_MOST_CALLDATA = 256
_GAS = 10_000_000
_NOWHERE = Address.of(keccak(b"blockcite multicall")[12:])
_OF_ANY_CALL = {*FINAL, Kind.RATE, Kind.PRUNED, Kind.BEHIND, Kind.DOWN, Kind.HUNG}
"""Faults that each call would have met on its own too."""
_PASSES = {Kind.BUSY, Kind.TOO_BIG}

# The calls follow the code: each is a word of its length and its target, and then its data.
# A word with its top bit set asks for the target's balance.
# Each reply is two bytes, 4 * length + 2 * is_usable + succeeded, and then its data. As creation
# code it must return under 24,576 bytes, pay 200 gas for each, and not begin with 0xef.
# The stack holds where the next call is in the code, and where the next reply goes in memory.
_PROGRAM = bytes.fromhex(
    "6100b1 610200 5b"
    "80 60c8 02 6204e200 01 5a 10"  # stop if under 300,000 gas is left beyond what returning costs,
    "81 615ff0 10 17 82 38 14 17 608e 57"  # or if the replies are long enough, or all are made
    "610200 82 6000 39"  # copy the call
    "6000 51 80 60ff 1c 6098 57 50"  # a balance is read further down
    "5a 6000 80"  # note the gas
    "6000 51 60a0 1c 80 6020 01 86 01 95 50 6020 6000 51"  # its length and target; step past it
    "86 60c8 02 620e09c0 01 5a 03 80 6000 13 02 620dbba0 01 fa"  # STATICCALL, 900,000 gas at most
    # A failure that took little gas is a revert. One that took much may be due to this program.
    "90 5a 90 03 620249f0 11 81 17 3d 610201 11 16"  # nor is a reply of over 512 bytes usable
    "80 3d 02 91 90 80 01 01 81 6004 02 01 60f0 1b 82 52"  # write the two bytes
    "90 6002 01 81 6000 82 3e 01 6006 56"  # copy the reply, and go on
    "5b 610200 90 03 610200 f3"  # return the replies
    "5b 31 6083 60f0 1b 82 52 81 6002 01 52"  # write the two bytes and the balance
    "6022 01 90 6020 01 90 6006 56"  # step past both, and go on
)

_FORMS: list[Callable[[str, Any], list[Any]]] = [
    lambda code, block: [{"data": code, "gas": hex(_GAS)}, block],
    lambda code, block: [{"data": code, "gas": hex(CALL_GAS)}, block],
    lambda code, block: [
        {"to": _NOWHERE, "data": "0x", "gas": hex(CALL_GAS)},
        block,
        {_NOWHERE: {"code": code}},
    ],
]
"""Ways to run the program, tried in turn: endpoints may refuse much gas, or a call with no `to`."""


class Multicall:
    def __init__(self, send_again: Callable[[list[Request]], None]) -> None:
        """`send_again` takes the calls that a multicall has left without an answer."""
        self._send_again = send_again
        self._forms_refused = Counter[str]()
        """By block, since a refusal may be of the block: it may be older than `STATICCALL`."""
        self.has_answered = False
        self.reads_balances = False
        """Only on a chain whose `BALANCE` is known to agree with `eth_getBalance`. Hedera's, for
        one, has other decimals."""

    def packed(self, requests: list[Request], fewest: int) -> list[Request]:
        """The requests, with multicalls in place of any `fewest` or more calls at one block."""
        if len(requests) < fewest:
            return requests
        alike: defaultdict[tuple[str, bool], list[Request]] = defaultdict(list)
        for request in filter(self._may_be_packed, requests):
            alike[str(request.ask.params[1]), request.ask.waiter.has_choice].append(request)
        groups = [
            (block, group)
            for (block, _), calls in alike.items()
            if len(calls) >= fewest and self._forms_refused[block] < len(_FORMS)
            for group in pieces(calls, _GROUP)
        ]
        taken = {id(request) for _, group in groups for request in group}
        rest = [request for request in requests if id(request) not in taken]
        return rest + [self._one_for(block, group) for block, group in groups]

    def _may_be_packed(self, request: Request) -> bool:
        method, params, _, alone = request.ask
        if method == "eth_getBalance":  # a node may top up the balance of the call's sender
            return self.reads_balances and not alone and params[0] != ZERO_ADDRESS
        if method != "eth_call" or alone or params[0].keys() != {"to", "data", "gas"}:
            return False
        call = params[0]
        return call["gas"] == hex(CALL_GAS) and len(call["data"]) <= 2 + 2 * _MOST_CALLDATA

    def _one_for(self, block: str, calls: list[Request]) -> Request:
        ask, form = calls[0].ask, self._forms_refused[block]
        code = "0x" + _PROGRAM.hex() + "".join(_encoded(call.ask) for call in calls)
        ask = Ask("eth_call", _FORMS[form](code, ask.params[1]), ask.waiter, alone=True)
        future = asyncio.get_running_loop().create_future()
        future.add_done_callback(partial(self._share_out, block, form, calls))
        return Request(ask, future)

    def _share_out(
        self, block: str, form: int, calls: list[Request], done: "asyncio.Future[Any]"
    ) -> None:
        outcomes: list[str | Exception | None]
        try:
            replies = replies_in(wire.data(done.result()), len(calls))
            outcomes = ["0x" + each.hex() if isinstance(each, bytes) else each for each in replies]
            self.has_answered |= bool(outcomes)
        except Fault as fault:
            of_each = fault if fault.kind in _OF_ANY_CALL else None
            outcomes = [of_each] * len(calls) if of_each or fault.kind in _PASSES else []
        except Exception as error:
            outcomes = [error] * len(calls)
        if not outcomes:
            self._forms_refused[block] = max(self._forms_refused[block], form + 1)
        for call, outcome in zip(calls, outcomes, strict=False):
            if outcome is None:
                call.ask = call.ask._replace(alone=True)
            else:
                call.settle(outcome)
        if left := [call for call in calls if not call.future.done()]:
            self._send_again(left)


def as_one_call(calls: Iterable[tuple[Address, bytes]]) -> dict[str, str]:
    """In the first form. No call's data may be longer than a few words."""
    code = "".join([_spelled(to, data.hex()) for to, data in calls])
    return {"data": f"0x{_PROGRAM.hex()}{code}", "gas": hex(_GAS)}


def _encoded(ask: Ask) -> str:
    if ask.method == "eth_getBalance":
        return f"{1 << 255 | int(ask.params[0], 16):064x}"
    return _spelled(ask.params[0]["to"], ask.params[0]["data"][2:])


def _spelled(to: str, digits: str) -> str:
    return f"{len(digits) // 2:024x}{to[2:].lower()}{digits}"


def replies_in(reply: bytes, most: int) -> Iterator[bytes | Fault | None]:
    """What a node would answer to each call that was made, or None if it must be made alone."""
    start = 0
    for _ in range(most):
        if start == len(reply):
            return
        length, flags = divmod(int.from_bytes(reply[start : start + 2]), 4)
        data, start = reply[start + 2 : start + 2 + length], start + 2 + length
        if start > len(reply) or (length and flags < 2):
            break
        if flags < 2:
            yield None
        else:
            yield data if flags & 1 else Fault(Kind.REVERT, data=data)
    if start != len(reply):
        raise Fault(Kind.GARBLED)
