"""One piece of work: who asks, what was called, and what was learned."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from blockcite.language import Language, say
from blockcite.runtime.facts import FactBook
from blockcite.runtime.result import Result
from blockcite.runtime.untrusted import TextMode


@dataclass(kw_only=True)
class Task:
    agent: str = "python"
    """Who makes the calls, as the audit log names them."""
    question: str = ""
    language: Language = "en"
    text_mode: TextMode = "withhold"
    max_calls: int = 50
    on_result: Callable[[Result], None] = lambda result: None
    on_progress: Callable[[str], None] = lambda message: None

    id: str = field(default_factory=lambda: os.urandom(8).hex(), init=False)
    facts: FactBook = field(default_factory=FactBook, init=False)
    results: list[Result] = field(default_factory=list, init=False)
    calls_spent: int = field(default=0, init=False)

    def say(self, template: str, /, **values: object) -> str:
        return say(self.language, template, **values)
