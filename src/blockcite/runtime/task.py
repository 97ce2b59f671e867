"""One piece of work: who asks, what was called, and what was learned."""

import asyncio
import os
from collections.abc import Awaitable, Callable, MutableSet, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from blockcite.language import Language, Say, filled, for_page
from blockcite.runtime.approvals import Approver
from blockcite.runtime.fact_book import FactBook
from blockcite.runtime.result import Earlier, Output, Result
from blockcite.runtime.roles import Role
from blockcite.runtime.untrusted import TextMode

DEFAULT_CALLS = 1000
"""A task's budget. Reading five things about each of 200 tokens or holders is ordinary work."""


@dataclass(kw_only=True)
class Task:
    agent: str = "python"
    """Who makes the calls, as the audit log names them."""
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    """Give a task its old id to take it up after a crash: its finished writes are not repeated."""
    role: Role = field(default_factory=Role.model_construct)
    approver: Approver | None = None
    question: str = ""
    language: Language = "en"
    speaker: Say | None = None
    """Words its sentences, if not in today's wording of `language`."""
    text_mode: TextMode = "withhold"
    max_calls: int = DEFAULT_CALLS
    over_rate: Literal["deny", "wait", "allow"] = "deny"
    """Our own playbooks and verifier wait. A replay of proofs loads nobody, and is allowed."""
    has_read_strangers: bool = False
    """Once untrusted text has entered, the role's pre-approvals no longer count."""
    on_result: Callable[[Result], None] = lambda result: None
    on_progress: Callable[[str], None] = lambda message: None

    facts: FactBook = field(default_factory=FactBook, init=False)
    results: list[Result] = field(default_factory=list, init=False)
    calls_spent: int = field(default=0, init=False)
    free_calls: int = field(default=0, init=False)
    """Those of `calls_spent` that do not count against the budget."""
    audit_head: str | None = field(default=None, init=False)
    """The hash of this task's newest audit record."""
    writes: dict[str, Result] = field(default_factory=dict, init=False, repr=False)
    waiting: MutableSet[str] = field(default_factory=set, init=False, repr=False)
    """The writes that have been charged to the budget and rates, and wait for a person."""
    refused: MutableSet[str] = field(default_factory=set, init=False, repr=False)
    """The writes that a person has said no to."""
    one_write: asyncio.Lock = field(default_factory=asyncio.Lock, init=False, repr=False)

    @property
    def budget(self) -> int:
        return min(self.max_calls, self.role.calls or self.max_calls)

    @property
    def calls_left(self) -> int:
        return self.budget - (self.calls_spent - self.free_calls)

    @property
    def is_shared(self) -> bool:
        """Whether other processes make calls in it too."""
        return False

    def charge(self) -> bool:
        """Spend one call of the budget. False if none is left."""
        if self.calls_left <= 0:
            return False
        self.calls_spent += 1
        return True

    def enter(self, results: Sequence[Result]) -> None:
        """Number their facts, and add them to the task."""
        for result in results:
            if origin := result.origin:
                result.facts = [self.facts.issue(fact, origin) for fact in result.facts]
        self.results += results

    def say(self, template: str, /, **values: object) -> str:
        if self.speaker:
            return self.speaker(template, **values)
        return filled(self.language, template, values)

    def quote(self, message: str) -> str:
        """An error's message in the task's language, for a gap that makes a report incomplete.

        `verify` compares the text of other gaps, which saved reports hold with English messages.
        """
        return message if self.language == "en" else for_page(self.language, message)

    def fork(self, **changes: Any) -> Self:
        """A task with the same facts, and a budget and results of its own."""
        task = replace(self, **changes)
        task.facts = self.facts
        return task

    def time_limit(self, seconds: float) -> AbstractAsyncContextManager[object]:
        """Bounds one call. A kind of task may leave out the time that it has to wait for others."""
        return asyncio.timeout(seconds)

    async def run(
        self, call: Callable[[], Awaitable[Output[Any]]], earlier: Earlier | None
    ) -> Output[Any]:
        """The gate runs every call through this, so that a kind of task can watch what it reads."""
        return await call()

    async def run_together(
        self, calls: Callable[[], Awaitable[Sequence[Output[Any] | None]]]
    ) -> Sequence[Output[Any] | None]:
        """The same for many calls that share their reads."""
        return await calls()

    def record(self, event: str, tool: str, arguments: Any) -> dict[str, Any]:
        """What every audit record of this task starts with."""
        who = {"agent": self.agent, "role": self.role.name, "task": self.id}
        return {"event": event, **who, "tool": tool, "arguments": arguments}
