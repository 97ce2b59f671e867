"""What the loop and a model say to each other, in no provider's format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Protocol

from blockcite.agent.prompt import setting
from blockcite.agent.usage import Usage
from blockcite.evm.chains import Chain
from blockcite.language import Phrase
from blockcite.runtime import Task, Tool


class ModelError(Exception):
    """The model gave no usable reply, and asking again will not help."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        detail: str = "",
        advice: str = "Ask again, or use another model.",
        is_own: bool = False,
    ) -> None:
        super().__init__(message)
        self.is_own = is_own
        """The model's own doing, and not its server's."""
        self.status = status
        self.detail = detail
        """The server's own words. They are shown to the person, and kept out of the report."""
        self.advice = advice
        """What the person can do."""

    def refuses(self, pattern: str) -> bool:
        """Whether the server refused the request itself, in words that match."""
        return self.status in (400, 422) and bool(re.search(pattern, self.detail, re.I))

    def explained(self) -> list[str]:
        """What happened, the server's reason and what to do, a line each."""
        reason = (
            [Phrase("The reason given: {reason}", reason=" ".join(self.detail.split()))]
            if self.detail
            else []
        )
        return [Phrase("The model failed: {why}.", why=str(self)), *reason, self.advice]


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Any
    """Exactly as the model sent them. Judging them is the gate's job."""
    id: str = ""


@dataclass(frozen=True)
class Reply:
    calls: Sequence[ToolCall] = ()
    text: str = ""
    tokens: int = 0
    """What it costs under the cap on tokens."""
    raw: Any = None
    """The provider's own message, to be sent back as it came, reasoning and signatures included."""
    request: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The body that this answers."""
    usage: Usage = field(default_factory=Usage)
    failure: ModelError | None = None
    """Why it is of no use, though it was paid for: it was cut off, or refused."""


@dataclass(frozen=True)
class Turn:
    reply: Reply
    results: Sequence[tuple[str, bool]]
    """For each call, its result in compact form and whether it failed."""
    note: str = ""
    """What the loop itself has to say to the model."""


@dataclass
class Conversation:
    task: Task
    rules: str
    chains: Sequence[Chain]
    """Those that the model is told of."""
    prompt: str
    turns: list[Turn] = field(default_factory=list)
    setting: str = field(init=False)
    """The chains and their trusted tokens, in words. It is fixed, for a server's prompt cache."""

    def __post_init__(self) -> None:
        self.prompt = _sendable(self.prompt)
        self.setting = setting(self.task, self.chains)

    @property
    def system(self) -> str:
        return _sendable(f"{self.rules}\n{self.setting}")

    def add(self, reply: Reply, results: Sequence[tuple[str, bool]], note: str) -> None:
        told = [(_sendable(text), failed) for text, failed in results]
        self.turns.append(Turn(reply, told, _sendable(note)))


def _sendable(text: str) -> str:
    """Without the stray bytes of a shell or a file's name, which are no Unicode."""
    return text.encode(errors="replace").decode()


class Listing(Enum):
    """How a model is shown its tools."""

    FIXED = auto()
    """A long list that never changes, for the hosted APIs."""
    SHORT = auto()
    """A short one, which changes only when it must, for servers whose context may be small."""
    NARROWED = auto()
    """A short one that is chosen anew at each step, and in the end holds only the answer."""


class Model(Protocol):
    """It may also have a `listing`."""

    name: str

    async def reply(self, conversation: Conversation, tools: Sequence[Tool]) -> Reply: ...


def listing_of(model: Model) -> Listing:
    return getattr(model, "listing", Listing.NARROWED)
