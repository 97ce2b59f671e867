"""What a tool returns or raises, and the result that the gate makes of either."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Generic, TypeVar

from blockcite.language import Phrase
from blockcite.runtime.excerpts import excerpt, most_that_fit, turns
from blockcite.runtime.facts import Fact
from blockcite.runtime.gaps import Gap, GapKind
from blockcite.runtime.provenance import Origin, Provenance
from blockcite.runtime.room import ONE_RESULT
from blockcite.runtime.untrusted import TextMode, Untrusted, with_each_text

Data = TypeVar("Data")

_FIRST_OF_EACH = 10
MAX_FACTS_SHOWN = 60
_ASK_FOR_LESS = "This result was cut for length. Ask for less, or say that you saw only a part."


class Status(StrEnum):
    OK = "ok"
    EMPTY = "empty"
    INVALID_ARGUMENT = "invalid_argument"
    NOT_FOUND = "not_found"
    DENIED = "denied"
    UNAVAILABLE = "unavailable"
    UNKNOWN_OUTCOME = "unknown_outcome"


class Code(StrEnum):
    """The error codes that other code acts on. A tool's own may be any string."""

    ANSWER_REFUSED = "answer_refused"
    AUDIT = "audit"
    BUDGET = "budget"
    NOT_FOUND = "not_found"
    RESULT_TOO_LARGE = "result_too_large"
    ROLE = "role"
    UNKNOWN_TOOL = "unknown_tool"


class ToolError(Exception):
    """A call's failure: what happened, and what to do next. Strangers' words go in `detail`."""

    def __init__(
        self,
        status: Status,
        code: str,
        message: str,
        next: str,
        *,
        retry_after: float | None = None,
        detail: Untrusted | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.message, self.next = status, str(code), message, next
        self.retry_after, self.detail = retry_after, detail

    @property
    def gap(self) -> GapKind:
        """What it leaves in a report. An absent thing or a malformed call hides nothing."""
        is_answer = self.status in (Status.NOT_FOUND, Status.INVALID_ARGUMENT)
        return GapKind.NOTE if is_answer else GapKind.FAILED

    def explained(self) -> str:
        """What happened, and then what to do."""
        return Phrase("{message}. {next}", message=self.message, next=self.next)

    def to_json(self) -> dict[str, Any]:
        error: dict[str, Any] = {"code": self.code, "message": self.message, "next": self.next}
        if self.retry_after is not None:
            error["retry_after"] = self.retry_after
        if self.detail:
            text, flags = self.detail.untrusted_text, list(self.detail.flags)
            error["detail"] = {"untrusted_text": text, "flags": flags}
        return error


@dataclass(slots=True)
class Output(Generic[Data]):
    """A tool's answer. The first fact is its main value."""

    data: Data
    facts: Sequence[Fact] = ()
    provenance: Mapping[str, Any] | None = None
    """A `Provenance`, or JSON of the tool's own. A chain tool may leave it to its reader."""
    unknown: Sequence[Gap | str] = ()
    """What this call could not learn. Reports repeat it, whatever the planner says."""
    empty: bool = False
    brief: Sequence[str] = ()
    """The keys of `data` that a model needs beside the facts. With no facts it sees them all."""
    files: Sequence[Path] = ()
    """Where its untrusted text came from, if from files: the role may trust their folder."""

    def grounded(self, facts: Sequence[Fact], read: Mapping[str, Any] | None) -> "Output[Data]":
        """The same answer, with the facts and the provenance that its task vouches for."""
        return Output(self.data, facts, read, self.unknown, self.empty, self.brief, self.files)


@dataclass(slots=True)
class Result:
    tool: str
    arguments: Any
    status: Status
    data: Any = None
    facts: Sequence[Fact] = ()
    provenance: Mapping[str, Any] | None = None
    error: ToolError | None = None
    unknown: Sequence[str] = ()
    brief: Sequence[str] = field(default=(), repr=False)
    origin: Origin | None = field(default=None, repr=False)
    """The call, with `provenance` as a typed value."""
    gaps: Sequence[Gap] = field(default=(), repr=False)
    """`unknown` as typed values."""

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status.value,
            "data": self.data,
            "facts": [fact.to_json() for fact in self.facts],
            "provenance": self.provenance,
            "error": self.error and self.error.to_json(),
            "unknown": list(self.unknown),
        }

    def for_model(self, mode: TextMode) -> str:
        """The compact form. This is the only road from a result to a model's context."""
        facts = {fact.id: fact.claim_for_model(mode) for fact in self._facts_shown()}
        view = {
            "status": self.status.value,
            "facts": facts,
            "facts_left_out": len(self.facts) - len(facts),
            "data": self._brief_data() if facts else self.data,
            "unknown": list(self.unknown),
            "error": self.error and self.error.to_json(),
        }
        # With no facts, a bare 0, false or [] in `data` is the answer and must not vanish.
        keep_data = not facts and not self.error
        view = {key: item for key, item in view.items() if item or (key == "data" and keep_data)}
        view = mask(view, mode)
        text = json.dumps(view, ensure_ascii=False)
        return text if ONE_RESULT.holds(text) else _beginning_of(view)

    def _facts_shown(self) -> list[Fact]:
        """The first few of each measure, so that many balances hide no approval; then others."""
        seen, is_late = Counter[str](), []
        for fact in self.facts:
            seen[fact.meaning.id] += 1
            is_late.append(seen[fact.meaning.id] > _FIRST_OF_EACH)
        chosen = sorted(range(len(self.facts)), key=is_late.__getitem__)[:MAX_FACTS_SHOWN]
        return [self.facts[position] for position in sorted(chosen)]

    def _brief_data(self) -> Any:
        if self.brief and "untrusted_text" in self.data:  # all of it was marked, keys and all
            return self.data
        return {key: self.data[key] for key in self.brief}


def _beginning_of(view: dict[str, Any]) -> str:
    """The head of each list and text in a view that is too long, and how long they are in all."""
    whole = view | {"facts": [{i: claim} for i, claim in view.get("facts", {}).items()]}
    turn_of = turns(whole)
    order = sorted(turn_of, key=turn_of.__getitem__)

    def first(count: int) -> str:
        part, spans = excerpt(whole, order[:count])
        part["facts"] = {i: claim for fact in part["facts"] for i, claim in fact.items()}
        if left_out := view.get("facts_left_out", 0) + len(whole["facts"]) - len(part["facts"]):
            part["facts_left_out"] = left_out
        spans.pop("facts", None)
        return json.dumps(part | {"cut": spans, "next": _ASK_FOR_LESS}, ensure_ascii=False)

    if count := most_that_fit(len(order), lambda count: ONE_RESULT.holds(first(count))):
        return first(count)
    return json.dumps({"status": view["status"], "cut": "all of it", "next": _ASK_FOR_LESS})


@dataclass(frozen=True)
class Earlier:
    """What is known of a call that is to be made again."""

    provenance: Provenance
    facts: Sequence[Fact] = ()
    """What it is said to have given. Nothing here has been checked."""
    inputs: Sequence[Result] = ()
    """The results that it worked from, as they have just been read again."""


def mask(value: Any, mode: TextMode) -> Any:
    """Withhold or fence every piece of untrusted text in a JSON value."""
    return with_each_text(value, lambda text: text.for_model(mode))
