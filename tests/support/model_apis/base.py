"""What the stand-ins for the model APIs share: a script, a prompt cache, and signatures."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass
from itertools import takewhile

KEY = "sk-test-not-a-key"
THINKING_TOKENS = 5000
"""What every reply spends before its first word."""


class Refused(Exception):
    """Its arguments are the status and the body."""


@dataclass
class Says:
    calls: tuple = ()
    text: str = ""
    stop: str | None = None
    """The API's own word for why the reply ended early."""


class StandIn:
    """Refuses what its API refuses, and else plays its steps in order and repeats the last.

    A step is a call, a list of calls, text, a `Says`, or a function to one of those from the
    names of the tools listed and the results so far.
    """

    def __init__(self, *steps):
        self.steps, self.played, self.refusals = steps, 0, []
        self.input = self.cached = self.output = 0
        self._cache = ""

    def __call__(self, request):
        try:
            self.check(request)
        except Refused as refusal:
            self.refusals.append(refusal.args)
            return refusal.args
        step = self.steps[min(self.played, len(self.steps) - 1)]
        self.played += 1
        if callable(step):
            step = step(self.tools(request.body), [*map(json.loads, self.results(request.body))])
        if isinstance(step, str):
            step = Says(text=step)
        elif not isinstance(step, Says):
            step = Says(step if isinstance(step, list) else [step])
        return self.reply(request.body, step)

    def count(self, prompt, cacheable=None):
        """Input, cached and output tokens. Only an unchanged beginning comes from the cache."""
        text = json.dumps(prompt)
        same = takewhile(bool, map(str.__eq__, text, self._cache))
        read, cached = len(text) // 4, sum(same) // 4
        self._cache = text if cacheable is None else json.dumps(cacheable)
        self.input += read
        self.cached += cached
        self.output += THINKING_TOKENS + 40
        return read, cached, THINKING_TOKENS + 40


def signature(*signed):
    digest = hashlib.sha256(json.dumps(signed).encode()).digest()
    return base64.b64encode(digest).decode()


def is_a_name(name):
    return re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name)


def within(schema):
    """It, and every object inside it."""
    if isinstance(schema, dict):
        yield schema
    if isinstance(schema, dict | list):
        for item in schema.values() if isinstance(schema, dict) else schema:
            yield from within(item)


def lacks_items(schema):
    return any(spec.get("type") == "array" and "items" not in spec for spec in within(schema))
