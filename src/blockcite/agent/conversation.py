"""What the loop and a model say to each other, in no provider's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from blockcite.agent.prompt import setting
from blockcite.evm.chains import Chain
from blockcite.runtime import Task, Tool


class ModelError(Exception):
    """The model gave no usable reply, and asking again will not help."""

    def __init__(
        self, message: str, *, status: int | None = None, detail: str = "", is_own: bool = False
    ) -> None:
        super().__init__(message)
        self.is_own = is_own
        """The model's own doing, and not its server's."""
        self.status = status
        self.detail = detail
        """The server's own words. They are shown to the person, and kept out of the report."""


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
    raw: Any = None
    """The provider's own message, to be sent back as it came, reasoning and signatures included."""
    request: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The body that this answers."""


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
        self.setting = setting(self.task, self.chains)

    @property
    def system(self) -> str:
        return f"{self.rules}\n{self.setting}"


class Model(Protocol):
    name: str

    async def reply(self, conversation: Conversation, tools: Sequence[Tool]) -> Reply: ...
