"""The queue in front of an endpoint: it lets requests go as fast as their allowance has room."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from blockcite.evm.rpc.allowance import LONGEST_WINDOW, Allowance, Pause, Rate, Sent
from blockcite.evm.rpc.faults import FINAL, Fault, Kind
from blockcite.evm.rpc.request import Ask, Request
from blockcite.evm.rpc.traits import ALL_METHODS, Traits
from blockcite.evm.rpc.transport import Limits
from blockcite.evm.waiting import Waiter
from blockcite.language import Phrase

# Each of these is in shortest windows, which are seconds.
_BEFORE_MOVING_ON = 2
_BEFORE_ANY_ANSWER = 4
_BEFORE_ANY_LOGS = 2
_BETWEEN_NOTICES = 5
_LONGEST_SLEEP = 2
_OUTAGE = {*FINAL, Kind.DOWN}
_LIMITED_APART = ("eth_getLogs", "eth_call")
"""The methods that are likeliest to have a limit of their own."""


class NotSent(Fault):
    """The rate limit would hold a request longer than it can wait."""


class Outlet(Protocol):
    id: str
    limits: Limits
    traits: Traits

    async def send_now(self, requests: list[Request]) -> None: ...
    def packed(self, requests: list[Request], is_tight: bool) -> list[Request]: ...
    def learn(self, **traits: Any) -> None: ...


@dataclass
class _Lane:
    """The requests that share an allowance: those of one method, or of all the others."""

    method: str
    allowance: Allowance
    queue: list[Request] = field(default_factory=list)
    is_in_doubt: bool = False
    """Set while it is found out whether a refusal is of one method only."""


class Throttle:
    def __init__(self, outlet: Outlet) -> None:
        self._outlet, self._second = outlet, outlet.limits.shortest_window
        traits = outlet.traits
        self._lanes = {
            method: _Lane(method, Allowance(self._second, rate and Rate(*rate), traits.burst))
            for method, rate in {ALL_METHODS: None, **traits.rates}.items()
        }
        self._was_served_before = traits.burst > 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._waited, self._told_at = 0.0, -math.inf
        self._waiting_since: float | None = None

    @property
    def shared(self) -> Allowance:
        """That of every method which has none of its own."""
        return self._lanes[ALL_METHODS].allowance

    @property
    def is_limited(self) -> bool:
        return any(lane.allowance.is_limited for lane in self._lanes.values())

    def waited(self) -> float:
        """For how many seconds, in all, some request has been held back."""
        since = self._waiting_since
        return self._waited + (0 if since is None else time.monotonic() - since)

    def add(self, requests: list[Request]) -> None:
        for request in requests:
            self._lane_of(request.ask.method).queue.append(request)
        self._dispatch()

    def _lane_of(self, method: str) -> _Lane:
        return self._lanes.get(method, self._lanes[ALL_METHODS])

    def _dispatch(self) -> None:
        now = time.monotonic()
        for lane in self._lanes.values():
            self._send_what_fits(lane, now)
            self._turn_away(lane, now)
        held = [lane for lane in self._lanes.values() if lane.queue]
        self._waited, self._waiting_since = self.waited(), now if held else None
        if self._timer:
            self._timer.cancel()
        if held:
            wake = min(lane.allowance.next_chance(now, len(lane.queue)) for lane in held)
            delay = min(wake - now, _LONGEST_SLEEP * self._second)
            self._timer = asyncio.get_running_loop().call_later(delay, self._dispatch)
            self._tell(held, now)

    def _send_what_fits(self, lane: _Lane, now: float) -> None:
        allowance = lane.allowance
        lane.queue = [request for request in lane.queue if not request.future.done()]
        room = allowance.room(now, len(lane.queue))
        # Packed no sooner, so that more can join, and only in the lane where `eth_call` counts.
        if room and self._lane_of("eth_call") is lane:
            is_tight = allowance.is_limited or room < len(lane.queue)
            lane.queue = self._outlet.packed(lane.queue, is_tight)
        while lane.queue and not lane.is_in_doubt:
            if not (room := allowance.room(now, len(lane.queue))):
                return
            if allowance.pause:
                lane.queue.sort(key=partial(_fitness_as_probe, allowance.pause), reverse=True)
            batch, lane.queue = lane.queue[:room], lane.queue[room:]
            self._start(self._send(lane, batch, allowance.send(now, _methods(batch))))

    async def _send(self, lane: _Lane, batch: list[Request], sent: Sent) -> None:
        await self._outlet.send_now(batch)
        faults = [_fault_of(request) for request in batch]
        if all(fault and fault.kind in _OUTAGE for fault in faults):
            sent.methods.clear()  # it shows nothing of how many calls are taken
            for request in lane.queue:
                request.settle(faults[0])
        refused = {n: fault for n, fault in enumerate(faults) if fault and fault.kind is Kind.RATE}
        methods = _methods([batch[n] for n in refused])
        lane.allowance.answer(time.monotonic(), sent, methods, list(refused.values()))
        if refused and sent.is_probe and lane.method == ALL_METHODS:
            await self._split_if_others_are_served(lane, batch[0].ask.method)
        rates = {m: rate for m, each in self._lanes.items() if (rate := each.allowance.rate)}
        if rates != {m: Rate(*rate) for m, rate in self._outlet.traits.rates.items()}:
            self._outlet.learn(rates=rates)
        self._dispatch()

    async def _split_if_others_are_served(self, lane: _Lane, method: str) -> None:
        pause = lane.allowance.pause
        if not pause or pause.probes != 1 or pause.fault.retry_after or method == "eth_chainId":
            return
        loop = asyncio.get_running_loop()
        other = Request(Ask("eth_chainId", [], Waiter()), loop.create_future())
        lane.is_in_doubt = True
        await self._outlet.send_now([other])
        lane.is_in_doubt = False
        if other.future.exception() is None:
            own = [request for request in lane.queue if request.ask.method == method]
            lane.queue = [request for request in lane.queue if request.ask.method != method]
            self._lanes[method] = _Lane(method, lane.allowance.split_off(method), own)

    def _turn_away(self, lane: _Lane, now: float) -> None:
        """Fail the requests that have another endpoint to go to, or that would wait in vain."""
        allowance, pause = lane.allowance, lane.allowance.pause
        if not (lane.queue and allowance.is_limited) or lane.is_in_doubt:
            return
        wait = allowance.wait_for(now, len(lane.queue))
        is_hopeless = pause and pause.length > self._patience(lane) and wait > 0
        is_slow = wait > _BEFORE_MOVING_ON * self._second or (pause and pause.probes)
        fault = NotSent(Kind.RATE, pause.fault.words if pause else "")
        fault.retry_after = (pause and pause.fault.retry_after) or math.ceil(wait)
        if is_hopeless and not allowance.served and lane.method != ALL_METHODS:
            fault.what = Phrase("refuses every {method} as over its rate limit", method=lane.method)
            fault.advice = "Use another endpoint."
        for request in lane.queue:
            if is_hopeless or (is_slow and request.ask.waiter.has_choice):
                request.settle(fault)
        lane.queue = [request for request in lane.queue if not request.future.done()]

    def _patience(self, lane: _Lane) -> float:
        """The longest pause. It is short where nothing shows that the endpoint ever serves."""
        allowance = lane.allowance
        if (
            allowance.served
            or allowance.rate
            or (allowance.pause and allowance.pause.fault.retry_after)
        ):
            return LONGEST_WINDOW * self._second
        if lane.method == "eth_getLogs":
            return _BEFORE_ANY_LOGS * self._second
        return (LONGEST_WINDOW if self._was_served_before else _BEFORE_ANY_ANSWER) * self._second

    def _tell(self, held: list[_Lane], now: float) -> None:
        lane = next((lane for lane in held if lane.allowance.is_limited), None)
        if not lane or now < self._told_at + _BETWEEN_NOTICES * self._second:
            return
        self._told_at, rate = now, lane.allowance.rate
        limit = "is limiting the request rate"
        if rate:
            of = "" if lane.method == ALL_METHODS else Phrase(" of {method}", method=lane.method)
            limit = Phrase(
                "takes about {calls:,} calls{of} in {seconds:.3g} s",
                calls=rate.calls,
                of=of,
                seconds=rate.seconds,
            )
        seconds = max(round(lane.allowance.wait_for(now, len(lane.queue))), 1)
        for tell in {request.ask.waiter.tell for request in lane.queue}:
            if tell:
                message = Phrase(
                    "waiting {seconds:,} s, as endpoint {endpoint} {limit}",
                    seconds=seconds,
                    endpoint=self._outlet.id,
                    limit=limit,
                )
                tell(message)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def cancel(self) -> None:
        for each in (*self._tasks, self._timer):
            if each:
                each.cancel()


def _fitness_as_probe(pause: Pause, request: Request) -> list[bool]:
    """A probe should be a request that the limit applies to."""
    method = request.ask.method
    return [method in pause.refused, *(method == each for each in _LIMITED_APART)]


def _methods(requests: list[Request]) -> Counter[str]:
    return Counter(request.ask.method for request in requests)


def _fault_of(request: Request) -> Fault | None:
    fault = None if request.future.cancelled() else request.future.exception()
    return fault if isinstance(fault, Fault) else None
