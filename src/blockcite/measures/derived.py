"""Values that were worked out from other facts, by `calculate` or by a program."""

from dataclasses import dataclass

from blockcite.language import Say
from blockcite.runtime.facts import Fact, Kind, Measure
from blockcite.runtime.untrusted import TextMode, Untrusted


@dataclass(frozen=True)
class Caveats:
    """What a derived value must not be taken without."""

    is_reading: bool
    """Whether anything beneath it was read."""
    assumptions: tuple[str, ...]
    partial: bool
    blocks: tuple[int, ...]

    def words(self, say: Say) -> list[str]:
        notes = [] if self.is_reading else [say("not a reading")]
        if self.assumptions:
            notes.append(say("assuming {literals}", literals=", ".join(self.assumptions)))
        if self.partial:
            notes.append(say("from an incomplete scan"))
        if len(self.blocks) > 1:
            notes.append(say("across blocks {blocks}", blocks=", ".join(map(str, self.blocks))))
        return notes


def with_notes(shown: str, notes: list[str]) -> str:
    return f"{shown} ({'; '.join(notes)})" if notes else shown


def _truth(say: Say, fact: Fact) -> str:
    return say("true") if fact.value == "true" else say("false")


@dataclass(frozen=True)
class Calculation(Measure):
    id = "calculation"
    name = "result"
    expression: str
    compared: str | None
    """For a comparison, the expression with values for ids."""
    is_rounded: bool
    caveats: Caveats

    def wording(self, say: Say) -> str:
        return say("Calculated, {expression} is {value}", expression=self.expression)

    def display(self, say: Say, fact: Fact) -> str:
        shown = f"{fact.value}%" if fact.unit == "%" else fact.plain
        shown = f"≈{shown}" if self.is_rounded else shown
        if self.compared:
            shown = f"{_truth(say, fact)} ({self.compared})"
        return with_notes(shown, self.caveats.words(say))


@dataclass(frozen=True)
class Computed(Measure):
    """One value of a program's result."""

    id = "computed"
    path: str
    """Where in the result it is."""
    code: str
    """As it is shown: cut short, and without the addresses that it spells."""
    caveats: Caveats
    uncited: tuple[str, ...]
    """The tools that it called and that gave no fact."""
    is_nothing: bool = False
    string: str | None = None
    """Where the value is a string of the program's own making, which prints in quotes."""

    @property
    def name(self) -> str:
        return self.path

    def wording(self, say: Say) -> str:
        names = {"name": _inert(self.path), "code": _inert(Untrusted(self.code).quoted())}
        return say("Computed, {name} is {value}. The code: {code}", **names)

    def display(self, say: Say, fact: Fact) -> str:
        notes = [say("computed by code"), *self.caveats.words(say)]
        if self.uncited:
            notes.append(
                say("also from {tools}, which gave no fact", tools=", ".join(self.uncited))
            )
        if fact.text:
            return fact.plain
        return _inert(with_notes(self._value(say, fact), notes))

    def _value(self, say: Say, fact: Fact) -> str:
        if self.is_nothing:
            return say("nothing")
        if fact.kind == Kind.BOOLEAN:
            return _truth(say, fact)
        return fact.plain if self.string is None else Untrusted(self.string).quoted()

    def for_model(self, fact: Fact, mode: TextMode) -> str:
        """A person is shown the code with each value. The model wrote it, and is spared it."""
        return f"{self.path} is {fact.shown_to_model(mode)}"


def _inert(text: str) -> str:
    return text.replace("{value}", "{ value }")
