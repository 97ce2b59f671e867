"""A transaction's calls, from geth's `callTracer` or from Parity's flat list, and retries."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

from blockcite.evm.inside import MAX_REVERT_DATA, Cause, Frame, FrameKind, Halt, Message
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.faults import TRACE_METHODS, Fault, Kind
from blockcite.evm.rpc.node import Node
from blockcite.evm.transactions import Transaction

CALL_TRACER = {"tracer": "callTracer"}

_TRIES = 3
"""For an endpoint whose refusal does not say that it lacks the method."""
_SENDING: dict[str, FrameKind] = {
    "call": "call",
    "create": "create",
    "create2": "create",
    "selfdestruct": "destroy",
    "suicide": "destroy",
}
_OPERATIONS = {0: "call", 1: "selfdestruct", 2: "create", 3: "create2"}
_SENDS_NOTHING = ("delegatecall", "callcode", "staticcall")
_CAUSES: dict[Cause, str] = {
    "out_of_gas": r"out ?of ?gas|\boog\b|memory(limit)?oog",
    "invalid_opcode": r"(invalid|bad|undefined) ?(fe)? ?(opcode|instruction)|opcodenotfound",
    "too_little_coin": r"insufficient (balance|funds)|out ?of ?funds",
    "revert": r"revert",
}


class Tracer:
    """One trace method of one endpoint. Until it has served, it is asked one at a time."""

    def __init__(self, node: Node, method: str, needs: "Tracer | None" = None) -> None:
        """An endpoint that refuses the method it `needs` is not asked for this one."""
        self.node, self.method, self._needs = node, method, needs
        self._has_served, self._tries_left, self._turn = False, _TRIES, asyncio.Lock()

    @property
    def is_refused(self) -> bool:
        return not self._tries_left or bool(self._needs and self._needs.is_refused)

    async def frames(self, tx: Transaction) -> list[Frame]:
        options = [CALL_TRACER] if self.method.startswith("debug_") else []
        frames: list[Frame] = await self.request(tx.hash, *options, parse=partial(frames_of, tx=tx))
        return frames

    async def request(self, *params: Any, parse: Callable[[Any], Any] = lambda reply: reply) -> Any:
        async def ask() -> Any:
            return parse(await self.node.endpoint.request(self.method, *params, attempts=1))

        async with self._turn:
            if not self._has_served:
                return await self._first(ask)
        return await ask()

    async def _first(self, ask: Callable[[], Awaitable[Any]]) -> Any:
        if self.is_refused:
            raise Fault(Kind.METHOD)
        try:
            reply = await ask()
        except Fault as fault:
            self._tries_left = 0 if fault.kind in (Kind.METHOD, Kind.HUNG) else self._tries_left - 1
            raise
        self._has_served = True
        return reply


def tracers_of(node: Node) -> list[Tracer]:
    """One for each method, with the lightest of each family first."""
    made: dict[str, Tracer] = {}
    for method in TRACE_METHODS:
        family = (each for name, each in made.items() if name[:4] == method[:4])
        made[method] = Tracer(node, method, next(family, None))
    return list(made.values())


def operations_of(reply: Any, tx: Transaction) -> list[Frame]:
    """Otterscan's list of what code sent. It may hold calls that a revert undid."""
    try:
        frames = [
            _frame(1, _OPERATIONS[each["type"]], each["from"], each["to"], each["value"], None)
            for each in reply
        ]
    except (LookupError, TypeError):
        raise Fault(Kind.GARBLED) from None
    own = tx.sender, tx.to or tx.created, tx.value
    return frames[1:] if frames and frames[0][1:4] == own else frames  # anvil lists that too


def frames_of(reply: Any, tx: Transaction) -> list[Frame]:
    """A trace whose first call is not the transaction's, or that ends otherwise, is a fault."""
    try:
        frames = list(_flat(reply, tx) if isinstance(reply, list) else _nested(reply))
        top = frames[0]
    except (AttributeError, LookupError, TypeError):
        raise Fault(Kind.GARBLED) from None
    is_its_own = (top.sender, top.value) == (tx.sender, tx.value) and tx.to in (None, top.to)
    if not is_its_own or tx.succeeded is bool(top.halt):
        raise Fault(Kind.GARBLED)
    return frames


def _nested(root: Any) -> Iterator[Frame]:
    waiting = [(0, root)]
    while waiting:
        depth, call = waiting.pop()
        # geth leaves out an empty `output`.
        halt = _halt(call.get("error"), call.get("output") or "0x")
        yield _frame(depth, call["type"], call["from"], call.get("to"), call.get("value"), halt)
        waiting += [(depth + 1, each) for each in reversed(call.get("calls") or ())]


def _flat(calls: list[Any], tx: Transaction) -> Iterator[Frame]:
    calls = sorted(calls, key=lambda call: call["traceAddress"])
    is_whole = sum(call["subtraces"] for call in calls) == len(calls) - 1
    if not is_whole or any(call.get("blockHash") not in (None, tx.block_hash) for call in calls):
        raise Fault(Kind.GARBLED)
    for call in calls:
        action, result = call["action"], call.get("result") or {}
        yield _frame(
            len(call["traceAddress"]),
            kind=action.get("callType") or call["type"],
            sender=action.get("from") or action["address"],
            to=action.get("to") or action.get("refundAddress") or result.get("address"),
            value=action.get("value") or action.get("balance"),
            halt=_halt(call.get("error"), result.get("output")),
        )


def _frame(depth: int, kind: str, sender: Any, to: Any, value: Any, halt: Halt | None) -> Frame:
    sending = _SENDING.get(kind.lower())
    amount = wire.quantity(value) if value not in (None, "0x") else 0
    if amount and not (halt or kind.lower() in _SENDS_NOTHING or (sending and to)):
        raise Fault(Kind.GARBLED)  # coin went somewhere, and this does not say where
    ends = wire.address(sender), wire.address(to) if to else None
    return Frame(depth, *ends, amount, halt, sending) if sending else Frame(depth, *ends, 0, halt)


def _halt(error: Any, output: Any) -> Halt | None:
    if not error:
        return None
    if (cause := _cause(error)) != "revert":
        return Halt(cause)
    return Halt(cause, None if output is None else wire.data(output)[:MAX_REVERT_DATA])


def _cause(words: str) -> Cause:
    """A revert's words go on with the contract's own, which may name any other cause."""
    own = re.split("(?<=revert)", words, maxsplit=1, flags=re.I)[0]
    return next((cause for cause, rule in _CAUSES.items() if re.search(rule, own, re.I)), "other")


async def try_call(node: Node, message: Message, number: int) -> Halt | None:
    call = {
        "from": message.sender,
        "value": hex(message.value),
        "data": "0x" + message.data.hex(),
        "gas": hex(message.gas),
    } | ({"to": message.to} if message.to else {})
    try:
        await node.endpoint.request("eth_call", call, hex(number), attempts=1)
    except Fault as fault:
        cause = "revert" if fault.data else _cause(fault.words)
        if fault.kind is not Kind.REVERT and cause != "too_little_coin":
            raise
        # A node may give the reason in its message alone.
        is_withheld = not fault.data and re.search(r"reverted: +(?!0x$)\S", fault.words)
        has_data = cause == "revert" and not is_withheld
        return Halt(cause, fault.data[:MAX_REVERT_DATA] if has_data else None)
    return None
