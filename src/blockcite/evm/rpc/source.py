"""A chain's endpoints as one source: the first that can answer does."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from blockcite.evm import abi
from blockcite.evm.contents import Choice, Contents, Lead
from blockcite.evm.inside import Frame, Halt, Message
from blockcite.evm.rpc import traces, trials, wire
from blockcite.evm.rpc.blame import most_telling, what_stopped_the_scan
from blockcite.evm.rpc.contents import contents
from blockcite.evm.rpc.endpoint import Endpoint
from blockcite.evm.rpc.faults import FINAL, TRACE_METHODS, TRANSACTION_TRACES, Fault, Kind
from blockcite.evm.rpc.glance import glance
from blockcite.evm.rpc.leads import traced_leads
from blockcite.evm.rpc.logs import LogReader
from blockcite.evm.rpc.many import call_many
from blockcite.evm.rpc.node import Node
from blockcite.evm.rpc.scan import scan
from blockcite.evm.rpc.sweep import sweep
from blockcite.evm.source import BALANCE_OF, CALL_GAS, ReadError, Source, answered_by
from blockcite.evm.transactions import Transaction
from blockcite.evm.trials import Trial
from blockcite.evm.values import Address, Block, Chunk, Log, LogFilter, Reverted
from blockcite.evm.waiting import Waiter
from blockcite.language import Phrase

T = TypeVar("T")

_OUT_OF_ORDER = {Kind.DOWN, Kind.BUSY, Kind.HUNG, Kind.GARBLED}
_REVERT_SELECTORS = (bytes.fromhex("08c379a0"), bytes.fromhex("4e487b71"))  # Error and Panic


class RpcSource(Source):
    kind = "rpc"

    def __init__(self, chain_id: int | None, endpoints: Sequence[Endpoint]) -> None:
        """With no `chain_id`, the first endpoint to answer says which chain this is."""
        self.chain_id = chain_id
        self.nodes = [Node(endpoint) for endpoint in endpoints]
        self._tracers = [tracer for node in self.nodes for tracer in traces.tracers_of(node)]
        self._sweeps = asyncio.Semaphore(4)  # each is heavy, and a batch of many would time out
        self._given_up: dict[Node, ReadError] = {}
        self._out_of_order: set[Node] = set()
        self._waited_before = sum(endpoint.throttle.waited() for endpoint in endpoints)

    def waited(self) -> float:
        return sum(node.endpoint.throttle.waited() for node in self.nodes) - self._waited_before

    def expect(self, calls: int) -> None:
        for node in self.nodes:
            node.endpoint.throttle.shared.expect(calls)

    async def block(self, number: int | None) -> Block:
        # The greeting travels in the same request as the task's first read, which is this one.
        return await self.ask(lambda node: node.block(number), greeted_first=False)

    async def balance(self, address: Address, at: Block) -> int:
        return await self._state(wire.quantity, "eth_getBalance", address, at=at)

    async def nonce(self, address: Address, at: Block) -> int:
        return await self._state(wire.quantity, "eth_getTransactionCount", address, at=at)

    async def code(self, address: Address, at: Block) -> bytes:
        return await self._state(wire.data, "eth_getCode", address, at=at)

    async def storage(self, address: Address, slot: int, at: Block) -> int:
        return await self._state(wire.quantity, "eth_getStorageAt", address, hex(slot), at=at)

    async def call(self, to: Address, data: bytes, at: Block) -> bytes | Reverted:
        async def read(node: Node) -> bytes | Reverted:
            try:
                reply = await node.parsed(wire.data, "eth_call", call_object(to, data), at=at)
            except Fault as fault:
                if fault.kind is Kind.REVERT:
                    return Reverted(fault.data)
                raise
            if not reply:
                await node.check_empty_reply(at)
            # Some nodes give a revert's bytes as the result. Return data is whole words.
            is_revert = len(reply) % 32 == 4 and reply.startswith(_REVERT_SELECTORS)
            return Reverted(reply) if is_revert else reply

        return await self.ask(read)

    async def call_many(
        self, calls: Sequence[tuple[Address, bytes]], at: Block
    ) -> Sequence[bytes | None]:
        return await self.ask(lambda node: call_many(node, calls, at))

    async def balance_after(
        self, holder: Address, token: Address | None, number: int
    ) -> int | None:
        if token is None:
            return await self._after(wire.quantity, "eth_getBalance", holder, number)
        call = call_object(token, abi.encode_call(BALANCE_OF, holder))

        async def read(node: Node) -> int | None:
            try:
                return abi.uint(await node.by_number(wire.data, "eth_call", call, number))
            except Fault as fault:
                if fault.kind is Kind.REVERT:
                    return None
                raise

        return await self.ask(read)

    async def nonce_after(self, holder: Address, number: int) -> int:
        return await self._after(wire.quantity, "eth_getTransactionCount", holder, number)

    async def code_after(self, holder: Address, number: int) -> bytes:
        return await self._after(wire.data, "eth_getCode", holder, number)

    def _after(self, parse: Callable[[Any], T], method: str, of: Any, number: int) -> Awaitable[T]:
        return self.ask(lambda node: node.by_number(parse, method, of, number))

    async def contents(self, number: int, is_chosen: Choice) -> Contents:
        return await self.ask(
            lambda node: node.patiently(lambda: contents(node.endpoint, number, is_chosen))
        )

    async def sweep(self, tokens: Sequence[Address], holder: Address, at: Block) -> list[Address]:
        async with self._sweeps:
            return await self.ask(lambda node: sweep(node, tokens, holder, at))

    async def simulate(self, trial: Trial, at: Block) -> bytes | Reverted:
        return await self.ask(lambda node: trials.simulate(node, trial, at))

    async def glance(self, filters: Sequence[LogFilter], at: Block) -> list[Log] | None:
        """Only of the endpoint at which a scan would start."""
        with suppress(Fault, ReadError):
            return await self._ask_at(self.nodes[0], lambda node: glance(node, filters, at), True)
        return None

    async def scan(
        self, filters: Sequence[LogFilter], first: int, last: int, at: Block
    ) -> AsyncIterator[Chunk]:
        errors: dict[str, ReadError] = {}
        covered, turns = Counter[str](), list(self.nodes)
        for turn, node in enumerate(turns, 1):
            endpoint, waiter = node.endpoint, self._waiter(turns[turn:], turn)
            chunks = self._scan_at(node, LogReader(node, filters, at), first, last)
            try:
                while chunk := await waiter.of(anext(chunks, None)):
                    last = chunk.first - 1  # the next endpoint carries on from here
                    covered[endpoint.id] += chunk.last - last
                    answered_by.get(set()).add(endpoint.id)
                    yield chunk
                return
            except (Fault, ReadError) as failure:
                errors[endpoint.id] = error = self._note_failure(node, failure)
                if error.code == Kind.ADDRESS_REQUIRED:
                    endpoint.learn(needs_address=True)
                elif error.code == Kind.RATE and waiter.has_choice:
                    turns.append(node)  # if no other can answer, this one is worth the wait
        raise what_stopped_the_scan(errors, covered)

    async def _scan_at(
        self, node: Node, logs: LogReader, first: int, last: int
    ) -> AsyncIterator[Chunk]:
        await self._admit(node)
        if node.endpoint.traits.needs_address and not logs.names_contracts:
            raise Fault(Kind.ADDRESS_REQUIRED)
        async for chunk in scan(node.endpoint, logs, first, last, node.endpoint.throttle.waited):
            yield chunk

    async def transaction(self, tx_hash: str) -> Transaction:
        return await self.ask(
            lambda node: node.patiently(lambda: _transaction(node.endpoint, tx_hash))
        )

    async def trace(self, tx: Transaction) -> list[Frame]:
        """The first endpoint is asked in geth's form, and then all at once in every other."""

        async def ask(tracer: traces.Tracer) -> list[Frame] | ReadError:
            node, waiter = tracer.node, Waiter(has_choice=True)
            try:  # a refusal does not count against the endpoint, and no rate limit is waited out
                return await waiter.of(self._ask_at(node, lambda _: tracer.frames(tx), False))
            except Fault as fault:
                return fault.as_error(node.endpoint.id, node.endpoint.secrets)
            except ReadError as error:
                return error

        first, *others = self._tracers_of(TRANSACTION_TRACES)
        outcomes = [await ask(first)]
        if isinstance(outcomes[0], ReadError):
            outcomes += await asyncio.gather(*map(ask, others))
        for outcome in outcomes:
            if not isinstance(outcome, ReadError):
                return outcome
        raise most_telling([each for each in outcomes if isinstance(each, ReadError)])

    async def operations(self, tx: Transaction) -> list[Frame] | None:
        for tracer in self._tracers_of(["ots_getInternalOperations"]):
            with suppress(Fault):
                asked = tracer.request(tx.hash, parse=partial(traces.operations_of, tx=tx))
                frames: list[Frame] = await Waiter(has_choice=True).of(asked)
                return frames
        return None

    async def traced_leads(self, address: Address, first: int, last: int) -> list[Lead] | None:
        asked = traced_leads(self._tracers_of(TRACE_METHODS), address, first, last)
        return await Waiter(has_choice=True).of(asked)

    def _tracers_of(self, methods: Sequence[str]) -> list[traces.Tracer]:
        chosen = (each for each in self._tracers if each.method in methods)
        return sorted(chosen, key=lambda each: self.nodes.index(each.node))

    async def try_call(self, message: Message, number: int) -> Halt | None:
        return await self.ask(lambda node: traces.try_call(node, message, number))

    async def ask(self, read: Callable[[Node], Awaitable[T]], greeted_first: bool = True) -> T:
        errors: dict[Node, ReadError] = {}
        turns = list(self.nodes)
        for turn, node in enumerate(turns, 1):
            waiter = self._waiter(turns[turn:], turn)
            try:
                value = await waiter.of(self._ask_at(node, read, greeted_first))
            except (Fault, ReadError) as failure:
                errors[node] = error = self._note_failure(node, failure)
                has_moved_on = error.code == Kind.RATE and waiter.has_choice
                if has_moved_on or (error.code == Kind.HUNG and turns.count(node) == 1):
                    turns.append(node)  # one more try, after all the others
                continue
            answered_by.get(set()).add(node.endpoint.id)
            return value
        raise most_telling(list(errors.values()))

    async def _ask_at(
        self, node: Node, read: Callable[[Node], Awaitable[T]], greeted_first: bool
    ) -> T:
        if greeted_first or node.chain_id is not None or node in self._given_up:
            await self._admit(node)
            return await read(node)
        _, value = await asyncio.gather(self._admit(node), read(node))
        return value

    def _waiter(self, later: list[Node], turn: int) -> Waiter:
        """Only a first turn at an endpoint moves on from a rate limit. A second one waits."""
        has_choice = turn < len(self.nodes) and not self._out_of_order.issuperset(later)
        return Waiter(self.on_wait, has_choice)

    def _state(self, parse: Callable[[Any], T], method: str, *args: Any, at: Block) -> Awaitable[T]:
        return self.ask(lambda node: node.parsed(parse, method, *args, at=at))

    async def _admit(self, node: Node) -> None:
        if node in self._given_up:
            raise self._given_up[node]
        if node.chain_id is None:
            await node.greet()
        self.chain_id = self.chain_id or node.chain_id
        if node.chain_id != self.chain_id:
            message = Phrase(
                "endpoint {endpoint} serves chain {served}, not {wanted}",
                endpoint=node.endpoint.id,
                served=node.chain_id,
                wanted=self.chain_id,
            )
            raise ReadError("wrong_chain", message, "Check --chain and --rpc against each other.")

    def _note_failure(self, node: Node, failure: Fault | ReadError) -> ReadError:
        if isinstance(failure, ReadError):
            return failure
        error = failure.as_error(node.endpoint.id, node.endpoint.secrets)
        if failure.kind in FINAL:
            self._given_up[node] = error
        if failure.kind in FINAL or failure.kind in _OUT_OF_ORDER:
            self._out_of_order.add(node)
            self.nodes.sort(key=lambda other: other is node)
        return error


def call_object(to: Address, data: bytes) -> dict[str, str]:
    return {"to": to, "data": "0x" + data.hex(), "gas": hex(CALL_GAS)}


async def _transaction(endpoint: Endpoint, tx_hash: str) -> Transaction:
    sent, receipt = await asyncio.gather(
        endpoint.request("eth_getTransactionByHash", tx_hash),
        endpoint.request("eth_getTransactionReceipt", tx_hash),
    )
    if sent is None and receipt is None:
        # Nodes index only recent transactions, so this is no proof that there is none.
        message = Phrase(
            "endpoint {endpoint} does not know it, which does not prove it never existed",
            endpoint=endpoint.id,
        )
        advice = "Check the hash and the chain. An old transaction needs an archive endpoint."
        raise ReadError("transaction_unknown", message, advice)
    if isinstance(sent, dict) and receipt is None:
        if sent.get("blockNumber") is None:
            advice = "Once it is mined, start again, which pins a new block."
            raise ReadError("transaction_pending", "it is pending, in no block yet", advice)
        message = Phrase(
            "endpoint {endpoint} has the transaction but not its receipt", endpoint=endpoint.id
        )
        raise ReadError("receipt_missing", message, "Retry, or use an archive endpoint.")
    tx = wire.transaction(sent, receipt)
    if tx.hash != tx_hash:
        raise Fault(Kind.GARBLED)
    return tx
