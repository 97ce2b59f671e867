"""How many calls an endpoint takes in a span of time, learned from what it serves and refuses.

No endpoint says, and a refused call may count against us too. So calls beyond what it was seen
to take go a few at a time, and a refusal costs only those few.
"""

from collections import Counter, deque
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from blockcite.evm.rpc.faults import Fault

UNLIMITED = 500
"""An endpoint that has served this many calls in one window, and refused none, is not held back."""
LONGEST_WINDOW = 64
"""In shortest windows, so that a limit by the minute is found."""
_FEW = 4
_LOW_LIMIT = 16
"""Few limits are lower, so twice as many calls are risked below it."""
_SHARE_AT_RISK = 16
_CALM_CALLS = 20
_CALM_WINDOWS = 10
_CONVINCING_TRIAL = 4


class Rate(NamedTuple):
    calls: int
    seconds: float
    requests: int | None = None
    """Set where whole requests were refused, since it may be those that are counted."""


@dataclass(eq=False)
class Sent:
    methods: Counter[str]
    at: float
    """When it was sent, and later when it was answered: it was counted between the two."""
    is_risky: bool = False
    """It goes beyond what the endpoint was seen to take."""
    is_trial: bool = False
    """It goes beyond the learned rate, to see whether that is too low."""
    is_probe: bool = False
    """It is to show whether a pause has been long enough."""


@dataclass
class Pause:
    since: float
    length: float
    """0 while the refused calls are repeated at once, to see if the rate had any part in it."""
    fault: Fault
    methods: set[str]
    of_whole_request: bool
    probe_size: int = 1
    probes: int = 0
    """How many have been refused, after a wait."""

    @property
    def is_stated(self) -> bool:
        """Whether the endpoint has named a time to come back."""
        return bool(self.fault.retry_after)


class Allowance:
    """It keeps no clock: each method is given the time."""

    def __init__(self, shortest_window: float, rate: Rate | None = None, burst: int = 0) -> None:
        self._shortest, self.rate = shortest_window, rate
        self.sure = 0 if rate else burst
        """The most calls that one window has held since the last refusal."""
        self.pause: Pause | None = None
        self.served = 0
        self.dared = 0
        """How many calls may be risked at once, if more than is usual."""
        self._answered: deque[Sent] = deque()
        self._under_way: list[Sent] = []
        self._refuses_at_random = False
        self._trial_size = 1
        self._calm_at = (0, 0.0)
        """The count of served calls, or else the time, from which trials may be made again."""

    @property
    def window(self) -> float:
        return self.rate.seconds if self.rate else self._shortest

    @property
    def is_limited(self) -> bool:
        return bool(self.rate or self.pause)

    def room(self, now: float, wanted: int) -> int:
        """How many of the wanted calls may be sent now, in one request."""
        if self.pause:
            is_over = now >= self.pause.since + self.pause.length
            is_probing = any(sent.is_probe for sent in self._under_way)
            return min(self.pause.probe_size, wanted) if is_over and not is_probing else 0
        if not self.rate and self.sure >= UNLIMITED:
            return wanted
        recent = self._recent(now)
        used = _calls(recent)
        has_risk = any(s.is_risky and s.at > now - self._shortest for s in self._under_way)
        few = 2 * _FEW if used < _LOW_LIMIT and not self.rate else _FEW
        risk = 0 if has_risk else max(few, self.dared, (self.served + wanted) // _SHARE_AT_RISK)
        room = max(self.sure - used, risk)
        if self.rate and used >= self.rate.calls:
            room = min(risk, self._trial_size) if self._may_try(now) else 0
        elif self.rate:
            room = min(room, self.rate.calls - used)
            if len(recent) >= (self.rate.requests or UNLIMITED):
                room = min(room, risk) if self._may_try(now) else 0
        return min(room, wanted)

    def next_chance(self, now: float, wanted: int) -> float:
        """When to ask for room again, unless a reply comes first."""
        if self.pause:
            return max(self.pause.since + self.pause.length, now + self._shortest / 100)
        recent = self._recent(now)
        if not (self.rate and recent) or self._under_way:
            return now + self._shortest
        # Room for all that waits, and not the first free place, so that batches stay large.
        excess = _calls(recent) - max(self.rate.calls - wanted, 0)
        for sent in recent:
            if (excess := excess - sent.methods.total()) <= 0:
                break
        return sent.at + self.window

    def wait_for(self, now: float, wanted: int) -> float:
        """About how long the last of the wanted calls has to wait."""
        if self.pause:
            return self.pause.since + self.pause.length - now
        if not (self.rate and (recent := self._recent(now))):
            return 0
        windows = (_calls(recent) + wanted - 1) // self.rate.calls
        return max(recent[0].at + windows * self.window - now, 0)

    def send(self, now: float, methods: Counter[str]) -> Sent:
        sent = Sent(methods, now, is_probe=self.pause is not None)
        if self.is_limited or self.sure < UNLIMITED:
            recent = [*self._recent(now), sent]
            if self.rate and not self.pause:
                too_many = len(recent) > (self.rate.requests or UNLIMITED)
                sent.is_trial = too_many or _calls(recent) > self.rate.calls
            sent.is_risky = sent.is_trial or _calls(recent) > self.sure
        self._under_way.append(sent)
        return sent

    def answer(self, now: float, sent: Sent, refused: Counter[str], faults: list[Fault]) -> None:
        """`refused` are the calls of `sent` that met the rate limit, with these `faults`."""
        self._under_way.remove(sent)
        self.served += sent.methods.total() - len(faults)
        # A failed trial stays on the books in full, as some endpoints count what they refuse.
        counted = sent.methods if sent.is_trial else sent.methods - refused
        if counted:
            self._answered.append(Sent(counted, now))
        while self._answered and self._answered[0].at < now - 2 * LONGEST_WINDOW * self._shortest:
            self._answered.popleft()
        if faults:
            self._note_refusal(now, sent, set(refused), faults)
        elif self.pause and sent.is_probe:
            self._learn_from(self.pause, sent)
        elif not self.pause and sent.is_risky:
            self._note_success(now, sent)

    def _note_refusal(self, now: float, sent: Sent, methods: set[str], faults: list[Fault]) -> None:
        fault = faults[0]
        self._trial_size = 1
        calm_calls = _CALM_CALLS * len(faults)
        self._calm_at = (self.served + calm_calls, now + _CALM_WINDOWS * self.window)
        if (pause := self.pause) and sent.is_probe:
            stated = now - pause.since + fault.retry_after if fault.retry_after else 0
            pause.probes += pause.length > 0
            self._refuses_at_random = False
            pause.length = max(2 * pause.length or self.window, stated)
            pause.fault, pause.probe_size = fault, 1
        elif not pause and (fault.retry_after or not sent.is_trial):
            is_whole = len(faults) > 1 and faults[-1] is fault
            self.pause = Pause(now, fault.retry_after or self.window, fault, methods, is_whole)
            self.dared = 0
            if not fault.retry_after and self._may_be_random(is_whole or len(faults) == 1):
                self.pause.length, self.pause.probe_size = 0, len(faults)

    def _may_be_random(self, is_one_error: bool) -> bool:
        """Some endpoints refuse now and then at any rate, and slowing down would never end."""
        return self._refuses_at_random or bool(self.rate and self.served and is_one_error)

    def _learn_from(self, pause: Pause, probe: Sent) -> None:
        """The pause that sufficed is the window, and what was served in one is the limit."""
        if not pause.length:
            self.pause, self.rate, self._refuses_at_random = None, None, True
            return
        window = min(max(pause.length, self.window), LONGEST_WINDOW * self._shortest)
        before = [sent for sent in self._answered if 0 <= pause.since - sent.at < window]
        # With nothing served, someone else spent the allowance, which shows nothing of its size.
        if before and pause.methods.issuperset(probe.methods):
            requests = len(before) if pause.of_whole_request else None
            self.rate = Rate(_calls(before), window, requests)
        self.pause, self.sure = None, 0

    def _note_success(self, now: float, sent: Sent) -> None:
        recent = self._answered_lately(now)
        self.sure = max(self.sure, _calls(recent))
        if not (self.rate and sent.is_trial):
            return
        calls, seconds, requests = self.rate
        if self._trial_size >= _CONVINCING_TRIAL:  # the window may have been an outage's length
            seconds = max(seconds / 2, self._shortest)
        calls, requests = max(calls, self.sure), requests and max(requests, len(recent))
        self.rate = Rate(calls, seconds, requests)
        self._trial_size = min(2 * self._trial_size, UNLIMITED)

    def _may_try(self, now: float) -> bool:
        is_calm = self.served >= self._calm_at[0] or now >= self._calm_at[1]
        # Sooner, even a limit by the second would refuse it, and a long window never be doubted.
        is_rested = self.window == self._shortest or (
            self._trial_size > 1
            or not self._answered
            or now >= self._answered[-1].at + self._shortest
        )
        return is_calm and is_rested and not self._under_way

    def _recent(self, now: float) -> list[Sent]:
        return self._answered_lately(now) + self._under_way

    def _answered_lately(self, now: float) -> list[Sent]:
        """Within the last window, oldest first."""
        start = now - self.window
        return [*takewhile(lambda sent: sent.at > start, reversed(self._answered))][::-1]

    def split_off(self, method: str) -> "Allowance":
        """An allowance for one method, which turns out to be the only one that is refused."""
        own = Allowance(self._shortest)
        own._answered.extend(
            Sent(Counter({method: sent.methods[method]}), sent.at)
            for sent in self._answered
            if sent.methods[method]
        )
        own.served, own._calm_at = _calls(list(own._answered)), self._calm_at
        own.pause, self.pause = self.pause, None
        return own


def _calls(sent: list[Sent]) -> int:
    return sum(each.methods.total() for each in sent)
