"""Facts: the values that tools issue, models point at, and code prints."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from blockcite.runtime.untrusted import TextMode, Untrusted, escape


@dataclass(frozen=True, slots=True)
class Quantity:
    """An exact number and the power of each of its units."""

    number: Fraction
    units: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True, slots=True)
class Origin:
    """The call that issued a fact, which is all that is needed to read it again."""

    tool: str
    arguments: Mapping[str, Any]
    provenance: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Fact:
    """One value, and the sentence that states it: `Fact("Room A seats {value}", "12")`."""

    wording: str
    value: str
    unit: str | None = None
    kind: str = "number"
    subject: str | None = None
    name: str = ""
    """Tells this fact from the others of its result when the call is made again."""
    display: str | None = None
    """Printed in place of the value and its unit, where those alone would mislead."""
    partial: bool = False
    inputs: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    exact: Quantity | None = None
    """Set where `value` is rounded or `unit` is compound, so that sums built on it stay exact."""
    text: Untrusted | None = None
    basis: tuple[str | int, ...] = ()
    """What it rests on beside its source's present state, in terms that a verifier knows."""
    id: str = field(default="", compare=False)
    origin: Origin | None = field(default=None, compare=False)

    @classmethod
    def of_text(cls, wording: str, text: Untrusted, *, subject: str, name: str) -> "Fact":
        value = escape(text.untrusted_text)
        return cls(wording, value, kind="text", subject=subject, name=name, text=text)

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("amount", "raw_amount", "count", "number")

    @property
    def shown(self) -> str:
        """What a placeholder prints: the value in full, with its unit."""
        if self.text:
            flags = f" [{', '.join(self.text.flags)}]" if self.text.flags else ""
            return self.text.quoted() + flags
        if self.display:
            return self.display.replace("{value}", self.value)
        return f"{self.value} {self.unit}" if self.unit else self.value

    @property
    def claim(self) -> str:
        return self.wording.replace("{value}", self.shown)

    def claim_for_model(self, mode: TextMode) -> str:
        return (
            self.wording.replace("{value}", self.text.for_model(mode)) if self.text else self.claim
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "claim": self.claim,
            "value": self.value,
            "kind": self.kind,
            "unit": self.unit,
            "subject": self.subject,
            "inputs": list(self.inputs),
            "partial": self.partial,
        }


class FactBook(Mapping[str, Fact]):
    """A task's facts by id. An id is never reused, and a repeated call gets its old ids back."""

    def __init__(self) -> None:
        self._by_id: dict[str, Fact] = {}
        self._by_content: dict[Fact, list[Fact]] = {}
        self._last = 0

    def issue(self, fact: Fact, origin: Origin) -> Fact:
        for known in self._by_content.get(fact, ()):
            if known.origin == origin:
                return known
        return self.adopt(replace(fact, id=f"f{self._last + 1}", origin=origin))

    def adopt(self, fact: Fact) -> Fact:
        """Take in a fact under the id that it already has."""
        self.reserve(fact.id)
        self._by_id[fact.id] = fact
        self._by_content.setdefault(fact, []).insert(0, fact)  # a repeat gets this id
        return fact

    def reserve(self, fact_id: str) -> None:
        self._last = max(self._last, int(fact_id[1:]))

    def __getitem__(self, fact_id: str) -> Fact:
        return self._by_id[fact_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_id)

    def __len__(self) -> int:
        return len(self._by_id)
