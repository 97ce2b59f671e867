"""Facts: a measure, its value, and what that rests on. A fact's sentence is only a view of it."""

import inspect
import json
import re
from abc import ABCMeta, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import TypeAdapter

from blockcite.language import Say, speaker
from blockcite.runtime.errors import ToolDefect
from blockcite.runtime.provenance import Basis, Included, Origin
from blockcite.runtime.reading import FailsFast
from blockcite.runtime.untrusted import TextMode, Untrusted, escape

Value = bool | int | Decimal | str | Untrusted


class Kind(StrEnum):
    """What sort of value a fact has."""

    AMOUNT = "amount"
    RAW_AMOUNT = "raw_amount"
    COUNT = "count"
    NUMBER = "number"
    ADDRESS = "address"
    BOOLEAN = "boolean"
    DESCRIPTION = "description"
    ID = "id"
    LITERAL = "literal"
    """A number that a query states and did not read, which no calculation may use."""
    NULL = "null"
    STATUS = "status"
    TEXT = "text"
    """A stranger's."""
    TIME = "time"


NUMERIC = (Kind.AMOUNT, Kind.RAW_AMOUNT, Kind.COUNT, Kind.NUMBER)


@dataclass(frozen=True, slots=True)
class Quantity:
    """An exact number and the power of each of its units."""

    number: Fraction
    units: tuple[tuple[str, int], ...] = ()
    is_rounded: bool = False
    """Whether it was worked out from a value that `round` changed."""


class _MeasureType(ABCMeta):
    """`ABCMeta` looks for registered classes too, which makes each `isinstance` far slower."""

    __instancecheck__ = type.__instancecheck__


class Measure(metaclass=_MeasureType):
    """What was read. Each kind is a frozen dataclass with an `id`, and reports save its fields."""

    id: ClassVar[str]
    value_kind: ClassVar[Kind | None] = None
    """Set where the value's type does not tell."""
    quiet_flags: ClassVar[tuple[str, ...]] = ()
    """Flags of a stranger's text that are no warning here, and are not printed."""
    _by_id: ClassVar[dict[str, type["Measure"]]] = {}

    def __init_subclass__(cls) -> None:
        for name in inspect.get_annotations(cls):
            inherited = getattr(super(cls, cls), name, None)
            if callable(inherited) or isinstance(inherited, property):
                raise ToolDefect(f"{cls.__name__}: every measure has a `{name}`; rename the field")
        if "id" in vars(cls):
            taken = Measure._by_id.get(cls.id, cls)
            # A class of the same name is this one defined again, as in a notebook's rerun cell.
            if taken is not cls and (taken.__name__ != cls.__name__ or taken.is_built_in()):
                raise ToolDefect(f"{cls.__name__}: {taken.__name__} has the id {cls.id} already")
            Measure._by_id[cls.id] = cls

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("blockcite.")

    @abstractmethod
    def wording(self, say: Say) -> str:
        """The sentence that states it, with `{value}` left open and no full stop."""

    def short_wording(self, say: Say) -> str:
        """The same for a conclusion, where a block's number would count as a typed number."""
        return self.wording(say)

    def display(self, say: Say, fact: "Fact") -> str:
        """What stands for `{value}`."""
        return fact.plain

    def for_model(self, fact: "Fact", mode: TextMode) -> str:
        return fact.wording.replace("{value}", fact.shown_to_model(mode))

    def unit(self, say: Say) -> str | None:
        return None

    @property
    def name(self) -> str:
        return self.id

    @property
    def subject(self) -> str | None:
        """Whom or what it is about."""
        return None

    def spell(self, value: Value) -> tuple[str, Kind]:
        """A value as exact text, and its kind."""
        match value:
            case Untrusted():
                return escape(value.untrusted_text), Kind.TEXT
            case bool():
                return str(value).lower(), Kind.BOOLEAN
            case int() | Decimal() if Decimal(value).is_finite():
                return f"{Decimal(value):f}", self.value_kind or Kind.NUMBER
            case str():
                return value, self.value_kind or Kind.DESCRIPTION
        raise ToolDefect(
            f"a fact's value is exact and finite, which this {type(value).__name__} is not"
        )

    def to_json(self, **context: object) -> dict[str, Any]:
        fields = _adapter(type(self)).serializer.to_python(
            self, mode="json", context=context or None
        )
        return {"id": self.id, **fields}

    @staticmethod
    def parse(saved: Mapping[str, Any], **context: object) -> "Measure | None":
        """A saved measure, or None if it is damaged or of a kind that is not known here."""
        if (known := measure_class(saved)) is None:
            return None
        try:
            measure: Measure = _adapter(known).validator.validate_python(saved, context=context)
        except ValueError:
            return None
        return measure


def measure_class(saved: Mapping[str, Any]) -> type[Measure] | None:
    """The class that a saved measure says it is of, if that is known here."""
    return Measure._by_id.get(str(saved.get("id")))


def _check_survives_saving(measure: Measure) -> None:
    """Otherwise an honest report would fail to verify, or be shown in other words."""
    name, say = type(measure).__name__, speaker("en")
    try:
        hash(measure)
        saved = measure.to_json()
    except (AttributeError, TypeError, ValueError):
        raise ToolDefect(
            f"{name} must be a frozen dataclass with an `id`, whose fields are addresses, assets, "
            "strings, numbers or tuples of them"
        ) from None
    loaded = Measure.parse(saved)
    if loaded is None or type(loaded).__name__ != name or loaded.to_json() != saved:
        raise ToolDefect(
            f"{name} needs an `id` of its own, and each field a value of its type; "
            "make an address with Address.parse"
        )
    if loaded.wording(say) != measure.wording(say):
        raise ToolDefect(f"{name} is worded from what no report saves, such as an asset's symbol")


@cache
def _adapter(measure: type[Measure]) -> TypeAdapter[Measure]:
    return TypeAdapter(Annotated[measure, FailsFast])  # type: ignore[arg-type]


@dataclass(frozen=True)
class FreeText(Measure):
    """The measure of a fact that was given as a sentence, which is then all that it means."""

    id = "text"
    sentence: str

    def wording(self, say: Say) -> str:
        return self.sentence


@dataclass(frozen=True)
class Fact:
    """One value. `Fact.of` makes a typed one; `Fact("Room A seats {value}", "12")` is free text."""

    wording: str
    """Of a typed fact it is empty, as are `unit` and `display`, until the gate words it."""
    value: str
    unit: str | None = None
    kind: str = Kind.NUMBER
    subject: str | None = None
    name: str = ""
    """Helps to find this fact among the others of its result when the call is made again."""
    display: str | None = None
    """Printed in place of the value and its unit, where those alone would mislead."""
    partial: bool = False
    inputs: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    exact: Quantity | None = None
    """Set where `value` is rounded or `unit` is compound, so that sums built on it stay exact."""
    text: Untrusted | None = None
    basis: Basis | tuple[str | int, ...] = ()
    """Free text need state none. Whatever is not a `Basis` counts as none."""
    id: str = field(default="", compare=False)
    origin: Origin | None = field(default=None, compare=False)
    measure: Measure | None = field(default=None, kw_only=True)
    """None is free text."""
    included: Included = field(default=Included(), kw_only=True)

    @classmethod
    def of(cls, measure: Measure, value: Value, basis: Basis, **fields: Any) -> "Fact":
        """A typed fact. `fields` are set over what the measure gives."""
        if not measure.is_built_in():
            _check_survives_saving(measure)
        spelled, kind = measure.spell(value)
        text = value if isinstance(value, Untrusted) else None
        for name in fields:
            if name not in vars(BLANK_FACT):
                raise TypeError(f"a fact has no field called {name}")
        fact = BLANK_FACT.but(
            measure=measure,
            value=spelled,
            basis=basis if isinstance(basis, Basis) else Basis(basis),
            kind=kind,
            subject=measure.subject,
            name=measure.name,
            text=text,
        )
        return fact.but(**fields) if fields else fact

    @classmethod
    def of_text(cls, wording: str, text: Untrusted, *, subject: str, name: str) -> "Fact":
        value = escape(text.untrusted_text)
        return cls(wording, value, kind=Kind.TEXT, subject=subject, name=name, text=text)

    def but(self, **changes: Any) -> "Fact":
        """As `dataclasses.replace`, which is too slow for the copies that each fact needs."""
        copy = object.__new__(type(self))
        object.__setattr__(copy, "__dict__", self.__dict__ | changes)
        return copy

    def worded(self, say: Say) -> "Fact":
        """The same fact with its sentence made from its measure. Free text stays as it is."""
        if (measure := self.measure) is None:
            return self
        fact = self.but(wording=measure.wording(say), unit=self.unit or measure.unit(say))
        vars(fact)["display"] = measure.display(say, fact)  # nobody else has this copy yet
        return fact

    @property
    def meaning(self) -> Measure:
        return self.measure or FreeText(self.wording)

    @property
    def is_numeric(self) -> bool:
        return self.kind in NUMERIC

    @property
    def warnings(self) -> tuple[str, ...]:
        """The flags that are printed after a stranger's text."""
        quiet = self.meaning.quiet_flags
        return tuple(flag for flag in self.text.flags if flag not in quiet) if self.text else ()

    @property
    def plain(self) -> str:
        """The value in full, with its unit, and no more."""
        if self.text:
            return flagged(self.text.quoted(), self.warnings)
        return f"{self.value} {self.unit}" if self.unit else self.value

    @property
    def shown(self) -> str:
        """What a placeholder prints."""
        if self.measure:
            return self.display or self.plain
        if self.display and not self.text:
            return self.display.replace("{value}", self.value)
        return self.plain

    @property
    def claim(self) -> str:
        return self.wording.replace("{value}", self.shown)

    def shown_to_model(self, mode: TextMode) -> str:
        return self.text.for_model(mode) if self.text else self.shown

    def claim_for_model(self, mode: TextMode) -> str:
        return self.meaning.for_model(self, mode)

    @property
    def mentions(self) -> set[str]:
        """The addresses and hashes that it is about, in lower case."""
        value = "" if self.text else self.value
        data = json.dumps([self.meaning.to_json(), value, self.unit])
        return set(re.findall(r"0x[0-9a-f]{40,64}", data.lower()))

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "claim": self.claim,
            "value": self.value,
            "kind": str(self.kind),
            "unit": self.unit,
            "subject": self.subject,
            "inputs": list(self.inputs),
            "partial": self.partial,
        }


BLANK_FACT = Fact("", "")
"""To make one from with `but`, which is several times quicker than a frozen class's `__init__`."""


def flagged(text: str, flags: tuple[str, ...]) -> str:
    return f"{text} [{', '.join(flags)}]" if flags else text
