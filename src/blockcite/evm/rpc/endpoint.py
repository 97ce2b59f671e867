"""A JSON-RPC client that can only read: it batches, keeps to the rate limit, and retries."""

import asyncio
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from blockcite.evm.rpc.allowance import UNLIMITED
from blockcite.evm.rpc.coalesce import Coalescer, pieces
from blockcite.evm.rpc.faults import (
    FINAL,
    PASSING,
    TRACE_METHODS,
    Fault,
    Kind,
    classify,
    stated_limit,
)
from blockcite.evm.rpc.multicall import Multicall
from blockcite.evm.rpc.request import Ask, Request
from blockcite.evm.rpc.throttle import NotSent, Throttle
from blockcite.evm.rpc.traits import load_traits, save_traits, traits_path
from blockcite.evm.rpc.transport import HttpReply, Limits, Transport, secrets_in
from blockcite.evm.waiting import current_waiter
from blockcite.runtime.tracing import note_status, span

READ_METHODS = frozenset(
    {
        "eth_chainId",
        "eth_getBlockByNumber",
        "eth_getBalance",
        "eth_getTransactionCount",
        "eth_getCode",
        "eth_getStorageAt",
        "eth_call",
        "eth_getLogs",
        "eth_getProof",
        "eth_createAccessList",
        "eth_getBlockReceipts",
        "eth_getTransactionByHash",
        "eth_getTransactionReceipt",
        *TRACE_METHODS,
    }
)
MAX_BATCH = 500
_SMALL_BATCH = 50
_FEW_CALLS = 8
_PARALLEL_REQUESTS = 4
_MOST_REFUSALS = 20
_MAY_BE_THE_BATCH = {Kind.BATCH, Kind.TOO_BIG, Kind.BUSY, Kind.METHOD, Kind.GARBLED, Kind.UNKNOWN}
_OUTAGE = {*PASSING, *FINAL, Kind.HUNG}


class Endpoint:
    def __init__(self, id: str, url: str, folder: Path, limits: Limits) -> None:
        self.id, self.limits, self.secrets = id, limits, secrets_in(url)
        self._traits_path = traits_path(folder, url)
        self.traits = load_traits(self._traits_path)
        self._transport = Transport(url, limits)
        self.throttle = Throttle(self)
        self.multicall = Multicall(self.throttle.add)
        self._coalescer = Coalescer(self._enqueue)
        self._slots = asyncio.Semaphore(_PARALLEL_REQUESTS)
        self._paused_until = 0.0
        self._is_tracing = False

    async def request(self, method: str, *params: Any, attempts: int | None = None) -> Any:
        """The result, or a `Fault`. `attempts` bounds retries of anything but a rate limit."""
        if method not in READ_METHODS:
            raise PermissionError(f"{method} is not one of the read methods")
        ask, attempt, refusals = Ask(method, list(params), current_waiter.get()), 0, 0
        while True:
            try:
                if method in TRACE_METHODS and not (refusals or self._is_tracing):
                    return await self._trace_aside(ask)
                return await self._coalescer.submit(ask)
            except Fault as fault:
                if fault.kind is Kind.RATE:  # the throttle knows how long to wait
                    if isinstance(fault, NotSent) or (refusals := refusals + 1) > _MOST_REFUSALS:
                        raise
                    continue
                attempt += 1
                wait = self._wait_before_retry(fault, attempt, attempts or self.limits.attempts)
                if wait is None:
                    raise
                if fault.retry_after:
                    self._paused_until = max(self._paused_until, time.monotonic() + wait)
            await asyncio.sleep(wait)

    async def _trace_aside(self, ask: Ask) -> Any:
        """Where no rate limit is known, one trace at a time neither waits nor holds reads up."""
        if self.throttle.is_limited:
            return await self._coalescer.submit(ask)
        request, self._is_tracing = Request(ask, asyncio.get_running_loop().create_future()), True
        try:
            await self.send_now([request])
        finally:
            self._is_tracing = False
        return await request.future

    async def logs_aside(self, queries: list[dict[str, Any]]) -> list[Any]:
        """Tried once, in a batch of their own, so that a slow reply holds no other read up."""
        loop, waiter = asyncio.get_running_loop(), current_waiter.get()
        batch = [Request(Ask("eth_getLogs", [q], waiter), loop.create_future()) for q in queries]
        outcomes = await self._exchange(batch)
        for fault in (outcome for outcome in outcomes if isinstance(outcome, Fault)):
            raise fault
        return outcomes

    def _wait_before_retry(self, fault: Fault, attempt: int, attempts: int) -> float | None:
        if fault.kind in (Kind.UNKNOWN, Kind.DOWN):
            attempts = min(attempts, 3)
        elif fault.kind not in PASSING:
            return None
        # No jitter: requests that failed together should be retried in one batch.
        wait: float = max(self.limits.first_backoff * 2 ** (attempt - 1), fault.retry_after or 0)
        return wait if attempt < attempts and wait <= self.limits.longest_wait else None

    async def _enqueue(self, requests: list[Request]) -> None:
        self.throttle.add(requests)

    def packed(self, requests: list[Request], is_tight: bool) -> list[Request]:
        """With multicalls in place of more calls than the endpoint is known to take at once."""
        if is_tight or (self.traits.batch_size or _SMALL_BATCH) < _SMALL_BATCH:
            return self.multicall.packed(requests, fewest=2)
        if self.traits.burst < UNLIMITED:
            return self.multicall.packed(requests, fewest=max(self.traits.burst, _FEW_CALLS) + 1)
        return requests

    async def send_now(self, requests: list[Request]) -> None:
        """Settle each request, whatever the rate."""
        try:
            await self._send_all(requests)
        except Exception as error:
            for request in requests:
                request.settle(error)

    async def _send_all(self, requests: list[Request], size: int = MAX_BATCH) -> None:
        size = min(size, self.traits.batch_size or MAX_BATCH)
        # A trace goes alone: it can be slow, and some gateways refuse a whole batch for one.
        traces = [[request] for request in requests if request.ask.method in TRACE_METHODS]
        others = [request for request in requests if request.ask.method not in TRACE_METHODS]
        await asyncio.gather(*map(self._send, pieces(others, size) + traces))

    async def _send(self, batch: list[Request]) -> tuple[int, Fault | None]:
        """Settle a batch. Returns the size that was last sent, and the fault if that failed too."""
        outcomes = await self._exchange(batch)
        refusal = _refusal(outcomes)
        if refusal and len(batch) > 1 and _may_be_the_batch(refusal):
            return await self._send_smaller(batch, refusal)
        light = [request for request in batch if request.ask.method != "eth_getLogs"]
        if refusal and refusal.kind is Kind.HUNG and 0 < len(light) < len(batch):
            await self._send(light)  # a heavy log request may have held the others up
        unanswered = []
        for request, outcome in zip(batch, outcomes, strict=True):
            if len(batch) > 1 and isinstance(outcome, Fault) and outcome.kind is Kind.BATCH:
                unanswered.append(request)
            else:
                request.settle(outcome)
        if unanswered:
            await self._send_all(unanswered, len(batch) - len(unanswered))
        return len(batch), refusal

    async def _send_smaller(self, batch: list[Request], why: Fault) -> tuple[int, Fault | None]:
        """Find a size that works on the batch's first part, then send the rest at that size."""
        stated = stated_limit(why.words, len(batch)) if why.kind is Kind.BATCH else None
        first = stated or len(batch) // 2
        size, fault = await self._send(batch[:first])
        if fault and fault.kind in _OUTAGE and batch[0].ask.method != "eth_getLogs":
            # One request alone fails too, so it is an outage and the batch is not to blame.
            for request in batch[first:]:
                request.settle(fault)
            return size, fault
        if fault and fault.kind is Kind.METHOD:  # alone too, so it is the method and not the batch
            for request in batch[first:]:
                if request.ask.method == batch[0].ask.method:
                    request.settle(fault)
            await self._send_all([r for r in batch[first:] if not r.future.done()])
            return size, fault
        await self._send_all(batch[first:], size)
        # Without the word "batch", only a refusal that vanished at a smaller size shows a limit.
        cured = not any(r.future.cancelled() or r.future.exception() for r in batch)
        is_limit = why.kind is Kind.BATCH or (cured and why.kind in (Kind.UNKNOWN, Kind.METHOD))
        if is_limit and size < (self.traits.batch_size or MAX_BATCH):
            self.learn(batch_size=size)
        return size, fault

    async def _exchange(self, batch: list[Request]) -> list[Any]:
        """One result or `Fault` for each request. Replies may come in any order, or not at all."""
        payload = [
            {
                "jsonrpc": "2.0",
                "id": number,
                "method": request.ask.method,
                "params": request.ask.params,
            }
            for number, request in enumerate(batch, 1)
        ]
        async with self._slots:
            if (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            try:
                status, wait, body = await self._post(payload)
            except Fault as fault:
                return [fault] * len(batch)
        items = [i for i in (body if isinstance(body, list) else [body]) if isinstance(i, dict)]
        by_id = {item["id"]: item for item in items if type(item.get("id")) is int}
        if not by_id or (len(items) == 1 < len(batch) and items[0].get("error")):
            error = items[0].get("error", items[0]) if items else body
            method = "" if batch[1:] else batch[0].ask.method
            return [classify(method, error, status, wait)] * len(batch)
        outcomes: list[Any] = []
        for number, request in enumerate(batch, 1):
            item = by_id.get(number)
            if item is None:
                outcomes.append(Fault(Kind.BATCH if batch[1:] else Kind.GARBLED))
            elif item.get("error") or "result" not in item:
                outcomes.append(classify(request.ask.method, item.get("error"), status, wait))
            else:
                outcomes.append(item["result"])
        return outcomes

    async def _post(self, payload: list[dict[str, Any]]) -> HttpReply:
        with span(
            "rpc batch" if payload[1:] else f"rpc {payload[0]['method']}", "CLIENT"
        ) as traced:
            if traced:
                traced.set_attribute("blockcite.endpoint", self.id)
                traced.set_attribute("blockcite.calls", len(payload))
                traced.set_attribute("blockcite.methods", sorted({p["method"] for p in payload}))
            reply = await self._transport.post(payload if payload[1:] else payload[0])
            if traced:
                note_status(traced, reply.status, fails_from=400)
            return reply

    def learn(self, **traits: Any) -> None:
        self.traits = replace(self.traits, **traits)
        save_traits(self._traits_path, self.traits)

    async def close(self) -> None:
        self._coalescer.cancel()
        self.throttle.cancel()
        if (burst := self.throttle.shared.burst) > self.traits.burst:
            self.learn(burst=burst)
        await self._transport.close()


def _may_be_the_batch(fault: Fault) -> bool:
    """An endpoint that names a time to come back is not asking for a smaller batch."""
    return fault.kind in _MAY_BE_THE_BATCH and not fault.retry_after


def _refusal(outcomes: list[Any]) -> Fault | None:
    """The fault that met the whole batch, if one did."""
    first = outcomes[0]
    alike = all(isinstance(o, Fault) and o.kind is first.kind for o in outcomes)
    return first if alike else None
