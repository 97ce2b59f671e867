"""How many calls an endpoint takes in a span of time, learned from what it serves and refuses.

No endpoint says, and a refused call may count against us too. So calls go a few at a time wherever
they may be refused, and a refusal costs only those few.
"""

import math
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
_SHARE_AT_RISK = 1 / 16
_REQUESTS_A_WINDOW = 4
_CALM_CALLS = 25
"""After a refusal, trials wait for this many served calls for each refused one..."""
_CALM_WINDOWS = 10
"""...or for this many windows."""
_LOWERED_TO = 0.9
_TOO_MUCH_GROWTH = 1.75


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
    """It may be refused, so no other such request goes until it is answered."""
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
    refused: Counter[str]
    of_whole_request: bool
    rate_before: Rate | None
    probes: int = 0
    """How many have been refused, after a wait."""


class Allowance:
    """It keeps no clock: each method is given the time."""

    def __init__(self, shortest_window: float, rate: Rate | None = None, burst: int = 0) -> None:
        self._shortest, self.rate = shortest_window, rate
        self.burst = burst
        """The most calls that one window has held, while no limit was known."""
        self.pause: Pause | None = None
        self.served = self._refused = 0
        self.dared = 0
        """How many calls may be risked at once, if more than is usual."""
        self._answered: deque[Sent] = deque()
        self._under_way: list[Sent] = []
        self._watched_since = math.inf
        self._ended: tuple[Pause, int] | None = None
        """The last pause, and the count of served calls at which it has proved long enough."""
        self._refuses_at_random = False
        self._trial_size, self._calls_before_trials = 1, 0
        self._calm_at = (0, 0.0)
        """The count of served calls, or else the time, from which trials may be made again."""

    @property
    def window(self) -> float:
        return self.rate.seconds if self.rate else self._shortest

    @property
    def is_limited(self) -> bool:
        return bool(self.rate or self.pause)

    def expect(self, calls: int) -> None:
        """The same share may be risked of a job that is not yet queued, until a call is refused."""
        if not self._refused:
            self.dared = max(self.dared, int(calls * _SHARE_AT_RISK))

    def room(self, now: float, wanted: int) -> int:
        """How many of the wanted calls may be sent now, in one request."""
        if self.pause:
            is_over = now >= self.pause.since + self.pause.length
            size = 1 if self.pause.length else self.pause.refused.total()
            is_probing = any(sent.is_probe for sent in self._under_way)
            return min(size, wanted) if is_over and not is_probing else 0
        if not self.rate and self.burst >= UNLIMITED:
            return wanted
        recent = self._recent(now)
        used, risk = _calls(recent), self._risk(now, wanted)
        if not self.rate:
            low = 2 * _FEW if risk and used < _LOW_LIMIT and not self._refused else 0
            return min(max(self.burst - used, risk, low), wanted)
        return min(self._room_by_rate(self.rate, recent, now), risk, wanted)

    def _room_by_rate(self, rate: Rate, recent: list[Sent], now: float) -> int:
        calls_left = max(rate.calls - _calls(recent), 0)
        requests_left = (rate.requests or UNLIMITED) - len(recent)
        share = math.ceil(rate.calls / min(rate.requests or UNLIMITED, _REQUESTS_A_WINDOW))
        if not self._may_try(now):
            return min(calls_left, share) if requests_left > 0 else 0
        # A trial rides in a window's last request, so batches grow where requests are counted.
        if requests_left == 1 or (requests_left > 1 and not calls_left):
            return min(calls_left, share) + self._trial_size
        return min(calls_left, share)

    def _risk(self, now: float, wanted: int) -> int:
        """How many calls we can afford to have refused."""
        if any(sent.is_risky and sent.at > now - self._shortest for sent in self._under_way):
            return 0
        if self._ended and self.served < self._ended[1]:
            return _FEW
        least = max(_FEW, self.rate.calls // (2 * _REQUESTS_A_WINDOW) if self.rate else self.dared)
        return max(least, int((self.served + wanted) * _SHARE_AT_RISK) - self._refused)

    def _may_try(self, now: float) -> bool:
        is_calm = self.served >= self._calm_at[0] or now >= self._calm_at[1]
        # Any sooner, a limit by the second would refuse it, and a long window never be doubted.
        is_rested = not self._answered or now >= self._answered[-1].at + self._shortest
        is_due = self.window == self._shortest or self._trial_size > 1 or is_rested
        return is_calm and is_due and not self._under_way

    def next_chance(self, now: float, wanted: int) -> float:
        """When to ask for room again, unless a reply comes first."""
        if self.pause and self.pause.since + self.pause.length > now:
            return self.pause.since + self.pause.length
        if not (self.rate and (recent := self._recent(now))) or self._under_way:
            return now + self._shortest
        # Room for a fair part of what waits, and not the first free place, so batches stay large.
        excess = (
            _calls(recent) - self.rate.calls + min(wanted, self.rate.calls / _REQUESTS_A_WINDOW)
        )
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
        sent = Sent(methods, now, is_risky=self.is_limited, is_probe=self.pause is not None)
        self._watched_since = min(self._watched_since, now)
        self._under_way.append(sent)
        if self.rate and not self.pause:
            recent = self._recent(now)
            too_many = len(recent) > (self.rate.requests or UNLIMITED)
            sent.is_trial = too_many or _calls(recent) > self.rate.calls
        elif self.burst < UNLIMITED:
            sent.is_risky |= _calls(self._recent(now)) > self.burst
        return sent

    def answer(self, now: float, sent: Sent, refused: Counter[str], faults: list[Fault]) -> None:
        """`refused` are the calls of `sent` that met the rate limit, with these `faults`."""
        self._under_way.remove(sent)
        self.served += sent.methods.total() - len(faults)
        # A failed trial stays on the books in full, as some endpoints count what they refuse.
        if counted := (sent.methods if sent.is_trial else sent.methods - refused):
            self._answered.append(Sent(counted, now))
        while self._answered and self._answered[0].at < now - 2 * LONGEST_WINDOW * self._shortest:
            self._answered.popleft()
        if faults:
            if sent.is_trial and self.rate and self._trial_size > 1:
                self.rate = _discounted(self.rate, self._calls_before_trials)
            self._refused += len(faults)
            self._trial_size, self.dared = 1, 0
            calm_calls = self.served + _CALM_CALLS * len(faults)
            windows = _CALM_WINDOWS * (len(faults) if self.rate else 1)
            self._calm_at = calm_calls, now + windows * self.window
            self._note_refusal(now, sent, refused, faults)
        elif self.pause:
            if sent.is_probe:
                self._end(self.pause, sent)
        elif self.rate and sent.is_trial:
            self._raise(self.rate, self._answered_within(self.window, now))
        elif not self.rate and sent.is_risky:
            self.burst = max(self.burst, _calls(self._answered_within(self.window, now)))

    def _note_refusal(
        self, now: float, sent: Sent, refused: Counter[str], faults: list[Fault]
    ) -> None:
        fault = faults[0]
        if self.pause:
            if sent.is_probe:
                self._lengthen(self.pause, now, fault)
        elif sent.is_trial and not fault.retry_after:
            pass
        elif pause := self._ended_too_soon(now):
            self.pause, self.rate = pause, pause.rate_before
            self._lengthen(pause, now, fault)
        else:
            length = fault.retry_after or (0 if self._may_be_random(now) else self.window)
            is_whole = len(faults) > 1 and faults[-1] is fault
            self.pause = Pause(now, length, fault, refused, is_whole, self.rate)

    def _ended_too_soon(self, now: float) -> Pause | None:
        """A probe can slip into what little room was left, before the window has passed."""
        if not self._ended:
            return None
        pause, proved_at = self._ended
        return pause if self.served < proved_at and now < pause.since + 2 * pause.length else None

    def _lengthen(self, pause: Pause, now: float, fault: Fault) -> None:
        stated = now - pause.since + fault.retry_after if fault.retry_after else 0
        pause.probes += pause.length > 0
        pause.length, pause.fault = max(2 * pause.length or self.window, stated), fault
        self._refuses_at_random = False

    def _may_be_random(self, now: float) -> bool:
        """Some endpoints refuse now and then at any rate, and slowing down would never end."""
        if not (self.rate and self._has_watched(now, self.window)):
            return self._refuses_at_random
        return _calls(self._recent(now)) < self.rate.calls / 2

    def _has_watched(self, now: float, window: float) -> bool:
        """Until then, an earlier run may have spent part of the allowance."""
        return now - self._watched_since >= window

    def _end(self, pause: Pause, probe: Sent) -> None:
        """The pause that sufficed is the window, and what was served in one is the limit."""
        self.pause, known = None, self.rate
        if not pause.length:
            self.rate, self._refuses_at_random = None, True
            self._refused -= pause.refused.total()
            return
        window = min(max(pause.length, self.window), LONGEST_WINDOW * self._shortest)
        before = [sent for sent in self._answered if 0 <= pause.since - sent.at < window]
        # With nothing served, a bucket had not yet filled again, or someone else had emptied it.
        calls = _calls(before) or (known.calls if known and known.seconds == window else 0)
        if not (calls and probe.methods.keys() <= pause.refused.keys()):
            return
        self._ended = pause, self.served + min(pause.refused.total(), calls - 1)
        if known and known.seconds == window:
            if not self._has_watched(pause.since, window):
                return
            calls = min(calls, max(int(known.calls * _LOWERED_TO), 1))
        self.rate = Rate(calls, window, (len(before) or None) if pause.of_whole_request else None)
        self.burst = min(self.burst, calls)

    def _raise(self, rate: Rate, recent: list[Sent]) -> None:
        """A trial was served."""
        if self._trial_size == 1:
            self._calls_before_trials = rate.calls
        calls, seconds = max(rate.calls, _calls(recent)), rate.seconds
        # So much more fits that the window may have been only the length of an outage.
        if self._trial_size >= _FEW and calls >= _TOO_MUCH_GROWTH * self._calls_before_trials:
            seconds = max(seconds / 2, self._shortest)
        self.rate = Rate(calls, seconds, rate.requests and max(rate.requests, len(recent)))
        if calls > rate.calls:
            self._trial_size = min(2 * self._trial_size, UNLIMITED)

    def _recent(self, now: float) -> list[Sent]:
        return self._answered_within(self.window, now) + self._under_way

    def _answered_within(self, seconds: float, now: float) -> list[Sent]:
        """Oldest first."""
        return [*takewhile(lambda sent: sent.at > now - seconds, reversed(self._answered))][::-1]

    def split_off(self, method: str) -> "Allowance":
        """An allowance for one method, which turns out to be the only one that is refused."""
        own = Allowance(self._shortest)
        own._answered.extend(
            Sent(Counter({method: sent.methods[method]}), sent.at)
            for sent in self._answered
            if sent.methods[method]
        )
        own.served, own._calm_at = _calls(list(own._answered)), self._calm_at
        own.pause, self.pause, self._ended = self.pause, None, None
        own._refused, self._refused = self._refused, 0
        if own.pause:
            own.pause.rate_before = None
        return own


def _discounted(rate: Rate, calls_before: int) -> Rate:
    """Part of a small gain by trials is room that a bucket had saved up, or a window's end gave."""
    if rate.calls > _FEW * calls_before:
        return rate
    return rate._replace(calls=calls_before + math.ceil((rate.calls - calls_before) / 3))


def _calls(sent: list[Sent]) -> int:
    return sum(each.methods.total() for each in sent)
