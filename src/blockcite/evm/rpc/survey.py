"""What an endpoint can do, found out with a few dozen small requests."""

import asyncio
from collections.abc import Awaitable, Callable, Container
from dataclasses import dataclass, field
from typing import Any, TypeVar

from blockcite.evm.abi.events import TRANSFER
from blockcite.evm.clock import block_time
from blockcite.evm.rpc import wire
from blockcite.evm.rpc.allowance import Rate
from blockcite.evm.rpc.faults import PASSING, Fault, Kind, stated_limit, suggested_span
from blockcite.evm.rpc.multicall import MULTICALL3
from blockcite.evm.rpc.node import Node
from blockcite.evm.rpc.source import RpcSource
from blockcite.evm.source import ReadError
from blockcite.evm.values import ZERO_ADDRESS, Address, Block, LogFilter, keccak

T = TypeVar("T")

_STEPS = [digit * 10**power for power in range(9) for digit in (1, 2, 5)]
_BATCHES = (2, 12, 101)
"""Tried in turn, so that an endpoint that refuses batches is not sent a hundred requests."""
_NOBODY = Address.of(keccak(b"blockcite doctor")[12:])
"""No log names it, so a filter for it tests the range and never the size of the reply."""
_NO_VERDICT = (PASSING - {Kind.BEHIND}) | {Kind.QUOTA}


@dataclass(frozen=True)
class Reach:
    """The most that was served. Without `capped`, nothing that was tried was refused."""

    served: int
    capped: bool


@dataclass
class Survey:
    """A field is None where it was not found out."""

    id: str
    reachable: bool = False
    chain_id: int | None = None
    head: int | None = None
    block_seconds: float | None = None
    batch_size: Reach | None = None
    state_depth: Reach | None = None
    log_range: Reach | None = None
    addressless_logs: bool | None = None
    pins_by_hash: bool | None = None
    proofs: bool | None = None
    multicall3: bool | None = None
    rates: dict[str, Rate] = field(default_factory=dict)
    """The rate limits met, now or within the last day, as in the traits."""
    errors: list[ReadError] = field(default_factory=list)


async def survey(node: Node, chain_ids: Container[int]) -> Survey:
    """An endpoint that serves none of `chain_ids` is asked for its chain and its head only."""
    endpoint, found = node.endpoint, Survey(node.endpoint.id)

    async def attempt(probe: Callable[..., Awaitable[T]], *args: Any) -> T | None:
        if any(error.code in (Kind.QUOTA, Kind.RATE, Kind.DOWN) for error in found.errors):
            return None
        try:
            return await probe(*args)
        except Fault as fault:
            found.errors.append(fault.as_error(endpoint.id, endpoint.secrets))
        except ReadError as error:
            found.errors.append(error)
        return None

    await attempt(node.greet)
    head = None if node.chain_id is None else await attempt(node.block, None)
    found.reachable, found.chain_id = head is not None, node.chain_id
    found.head = head.number if head else None
    if head and node.chain_id in chain_ids:
        found.block_seconds = await attempt(_block_seconds, node, head)
        found.batch_size = await attempt(_batch_size, node)
        found.pins_by_hash = await attempt(_pins_by_hash, node, head)
        found.multicall3 = await attempt(_has_multicall3, node, head)
        found.proofs = await attempt(_serves_proofs, node, head)
        found.state_depth = await attempt(_state_depth, node, head)
        found.log_range = await attempt(_log_range, node, head)
        if found.log_range:
            found.addressless_logs = await attempt(_addressless_logs, node, head)
    found.rates = {method: Rate(*rate) for method, rate in endpoint.traits.rates.items()}
    return found


async def _block_seconds(node: Node, head: Block) -> float | None:
    source = RpcSource(node.chain_id, [node.endpoint])
    source.nodes = [node]  # it has been greeted
    seconds = await block_time(source, head)
    return seconds and round(seconds, 3)


async def _batch_size(node: Node) -> Reach:
    endpoint = node.endpoint
    endpoint.learn(batch_size=None)  # a limit that is kept to would never be seen to be lifted
    allowance, served = endpoint.throttle.shared, 1
    for size in _BATCHES:
        if allowance.rate and size > allowance.rate.calls:
            break
        allowance.dared, rate = size, allowance.rate
        await asyncio.gather(*(endpoint.request("eth_chainId") for _ in range(size)))
        if endpoint.traits.batch_size:
            return Reach(endpoint.traits.batch_size, capped=True)
        if allowance.rate and not rate:
            break  # the rate limit broke this batch up
        served = size
    return Reach(served, capped=False)


async def _pins_by_hash(node: Node, head: Block) -> bool:
    node.endpoint.learn(rejects_hash=False)
    await node.state("eth_getBalance", ZERO_ADDRESS, at=head)
    return node.reads_by_hash


async def _has_multicall3(node: Node, head: Block) -> bool:
    return bool(wire.data(await node.state("eth_getCode", MULTICALL3, at=head)))


async def _serves_proofs(node: Node, head: Block) -> bool:
    reply = await _ask(node, "eth_getProof", ZERO_ADDRESS, [], hex(head.number))
    return isinstance(reply, dict) and bool(reply.get("accountProof"))


async def _state_depth(node: Node, head: Block) -> Reach:
    async def serves(depth: int) -> bool:
        reply = await _ask(node, "eth_getBalance", ZERO_ADDRESS, hex(head.number - depth))
        return isinstance(reply, str)

    # Block 1, because a pruned node keeps the state of genesis.
    deepest = max(head.number - 1, 0)
    if await serves(deepest):
        return Reach(deepest, capped=False)
    return Reach(await _largest(serves, deepest), capped=True)


async def _log_range(node: Node, head: Block) -> Reach:
    refusals: list[Fault] = []

    async def serves(span: int) -> bool:
        reply = await _ask_logs(node, (_NOBODY,), head.number - span + 1, head.number)
        if isinstance(reply, Fault):
            refusals.append(reply)
        return isinstance(reply, list)

    whole = head.number + 1
    if await serves(whole):
        node.endpoint.learn(log_span=None)
        return Reach(whole, capped=False)
    words = refusals[0].words if refusals and refusals[0].kind is Kind.RANGE else ""
    stated = suggested_span(words) or stated_limit(words, whole) or 0
    span = stated if 0 < stated < whole and await serves(stated) else await _largest(serves, whole)
    # Pruning and time-outs refuse a wide range too, but they are no cap on its width.
    if span and refusals and refusals[-1].kind in (Kind.RANGE, Kind.UNKNOWN):
        node.endpoint.learn(log_span=span)
    return Reach(span, capped=True)


async def _addressless_logs(node: Node, head: Block) -> bool:
    reply = await _ask_logs(node, (), head.number, head.number)
    refused = isinstance(reply, Fault) and reply.kind is Kind.ADDRESS_REQUIRED
    node.endpoint.learn(needs_address=refused)
    return isinstance(reply, list)


async def _largest(serves: Callable[[int], Awaitable[bool]], below: int) -> int:
    """The largest round number that is served, or 0, by bisection: five requests at most."""
    steps, best = [step for step in _STEPS if step < below], 0
    while steps:
        middle = len(steps) // 2
        if await serves(steps[middle]):
            best, steps = steps[middle], steps[middle + 1 :]
        else:
            steps = steps[:middle]
    return best


async def _ask_logs(node: Node, emitters: tuple[Address, ...], first: int, last: int) -> Any:
    wanted = LogFilter(emitters, ((TRANSFER,), (_NOBODY.word,)))
    try:
        return await _ask(node, "eth_getLogs", wire.log_query(wanted, wire.span(first, last)))
    except Fault as fault:
        if fault.kind is Kind.BUSY and first < last:
            return fault  # a time-out is how some endpoints refuse a wide range
        raise


async def _ask(node: Node, method: str, *params: Any) -> Any:
    """The result, or the refusal. An outage is raised: it shows nothing of what can be done."""
    try:
        return await node.endpoint.request(method, *params, attempts=2)
    except Fault as fault:
        if fault.kind in _NO_VERDICT:
            raise
        return fault
