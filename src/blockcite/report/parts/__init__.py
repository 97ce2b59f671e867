"""A long profile in parts, each of them a report on a few targets, so that memory holds only one.

Saved, it is one ordinary report: the parts' lists joined, and an index that cuts them apart again.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol, Self

from pydantic_core import PydanticSerializationError

from blockcite.language import Phrase, Say
from blockcite.report.schema import MAX_TIMES, PartSize, Report
from blockcite.report.schema.limits import MAX_ENTRIES, check_size
from blockcite.report.schema.proofs import Proofs
from blockcite.runtime.errors import UsageError
from blockcite.runtime.untrusted import escape_lines, to_safe_json

LISTS = ("evidence", "calls", "findings", "gaps")
"""The fields that are held a part at a time."""
_ENTRIES_A_PIECE = 200


def question_for(say: Say, targets: Iterable[str]) -> str:
    return say("What is {addresses}?", addresses=", ".join(targets))


class Parts(Protocol):
    def __call__(self, lists: Collection[str] = LISTS) -> Iterable[Report]:
        """The parts in order. Of their `LISTS`, any but these may be left empty."""


@dataclass(frozen=True)
class InParts:
    head: Report
    """The whole report, except that one of several parts may lack its `LISTS`."""
    parts: Parts

    @classmethod
    def of(cls, report: Report) -> Self:
        if not has_parts(report):
            return cls(report, lambda lists=LISTS: [report])
        entries = {key: getattr(report, key) for key in LISTS}
        return cls(report, lambda lists=LISTS: split(report, entries))

    @property
    def lines(self) -> int:
        """How many lines of evidence it has."""
        return len(self.head.evidence) or sum(size.evidence for size in self.head.parts)

    def whole(self) -> Report:
        if not has_parts(self.head):
            return self.head
        return self.head.model_copy(update={key: list(self._entries(key)) for key in LISTS})

    def to_json(self) -> Iterator[str]:
        """In pieces, what `whole().to_json()` would give."""
        if not has_parts(self.head):
            yield self.head.to_json()
            return
        for index, (key, value) in enumerate(self.head.model_dump(mode="json").items()):
            yield f'{"," if index else "{"}\n  "{key}": '
            yield from self._list_json(key) if key in LISTS else [_indented(value, "  ")]
        yield "\n}\n"

    def _list_json(self, key: str) -> Iterator[str]:
        before, opening, closing = "[", f'{{\n  "{key}": [', "\n  ]\n}"
        for part in self.parts([key]):
            for start in range(0, len(entries := getattr(part, key)), _ENTRIES_A_PIECE):
                piece = {key: entries[start : start + _ENTRIES_A_PIECE]}
                text = _json_of_field(part.model_copy(update=piece), key)
                yield before + text[len(opening) : -len(closing)]
                before = ","
        yield "[]" if before == "[" else "\n  ]"

    def _entries(self, key: str) -> Iterator[Any]:
        return (entry for part in self.parts([key]) for entry in getattr(part, key))


def _json_of_field(report: Report, key: str) -> str:
    """Pydantic indents ten times as fast as `json`, but refuses half of a surrogate pair."""
    try:
        return escape_lines(report.model_dump_json(include={key}, indent=2))
    except PydanticSerializationError:
        return to_safe_json(report.model_dump(mode="json", include={key}), indent=2)


def _indented(value: Any, margin: str) -> str:
    return to_safe_json(value, indent=2).replace("\n", f"\n{margin}")


def has_parts(report: Report) -> bool:
    return bool(report.parts and report.recipe)


class Outline:
    """What is needed of each part to join them, which is all but their long lists."""

    def __init__(self) -> None:
        self.sizes: list[PartSize] = []
        self.heads: list[Report] = []
        self.preimages: dict[str, str] = {}

    def add(self, part: Report) -> None:
        self.sizes.append(_size_of(part))
        proofs = part.proofs and part.proofs.model_copy(update={"preimages": {}})
        self.heads.append(part.model_copy(update={key: [] for key in LISTS} | {"proofs": proofs}))
        self.preimages |= part.proofs.preimages if part.proofs else {}


def join(parts: Sequence[Report]) -> InParts:
    """`parts` are profiles of different targets at one pin, with rising fact ids."""
    outline = Outline()
    for part in parts:
        outline.add(part)
    return join_outlined(outline, lambda lists=LISTS: parts)


def join_outlined(outline: Outline, parts: Parts) -> InParts:
    heads = outline.heads
    if len(heads) == 1:
        return InParts.of(*parts())
    last = heads[-1]
    assert last.recipe
    targets = [each for head in heads if head.recipe for each in head.recipe.targets]
    times = dict(dated for head in heads for dated in head.pins[0].times.items())
    chains = [chain for head in heads if head.proofs for chain in head.proofs.chains]
    whole = {
        "question": question_for(last.say, targets),
        "conclusion": "\n".join(head.conclusion for head in heads),
        "template": "\n".join(head.template for head in heads),
        "unknown": list(dict.fromkeys(text for head in heads for text in head.unknown)),
        "pins": [last.pins[0].model_copy(update={"times": dict(islice(times.items(), MAX_TIMES))})],
        "proofs": last.proofs and Proofs(chains=chains, preimages=outline.preimages),
        "complete": all(head.complete for head in heads),
        "recipe": last.recipe.model_copy(update={"targets": targets}),
        "parts": outline.sizes,
    }
    return InParts(last.model_copy(update=whole), parts)


def _size_of(part: Report) -> PartSize:
    return PartSize(
        targets=len(part.recipe.targets) if part.recipe else 0,
        lines=part.template.count("\n") + 1,
        preimages=list(part.proofs.preimages) if part.proofs else [],
        **{key: len(getattr(part, key)) for key in LISTS},
    )


def split(head: Report, lists: Mapping[str, Iterable[Any]]) -> Iterator[Report]:
    """The last part takes all that is left, so a false index can hide nothing from a verifier."""
    assert head.recipe
    lines = {key: getattr(head, key).split("\n") for key in ("conclusion", "template")}
    left = {k: iter(v) for k, v in {**lists, **lines, "targets": head.recipe.targets}.items()}
    last_id = 0
    for index, size in enumerate(head.parts):
        is_last = index == len(head.parts) - 1
        counts = dict(size) | dict.fromkeys(lines, size.lines)
        taken = {
            key: list(islice(rest, MAX_ENTRIES + 1 if is_last else counts[key]))
            for key, rest in left.items()
        }
        part = _part(head, index, taken)
        message = Phrase("part {number} of the report", number=index + 1)
        check_size(dict(part) | taken | {"template": part.template}, message)
        for line in part.evidence:
            if int(line.id[1:]) <= last_id or not line.measure:
                message = Phrase(
                    "the report is damaged: {line} is out of order, or not whole", line=line.id
                )
                raise UsageError(message)
            last_id = int(line.id[1:])
        yield part


def _part(head: Report, index: int, taken: Mapping[str, list[Any]]) -> Report:
    assert head.recipe
    has_gaps = any(gap.kind.is_incomplete for gap in taken["gaps"])
    is_whole = not (has_gaps or any(line.partial for line in taken["evidence"]))
    undated = [pin.model_copy(update={"times": {}}) for pin in head.pins]
    fields = {
        "question": question_for(head.say, taken["targets"]),
        "conclusion": "\n".join(taken["conclusion"]),
        "template": "\n".join(taken["template"]),
        "unknown": list(dict.fromkeys(gap.text for gap in taken["gaps"])),
        "pins": undated if index else head.pins,  # so that each date is checked once
        "proofs": head.proofs and _proofs_of(head.proofs, index, head.parts[index]),
        "complete": head.complete or is_whole,
        "recipe": head.recipe.model_copy(update={"targets": taken["targets"]}),
        "parts": [],
    }
    return head.model_copy(update=fields | {key: taken[key] for key in LISTS})


def _proofs_of(proofs: Proofs, index: int, size: PartSize) -> Proofs:
    own = {key: proofs.preimages[key] for key in size.preimages if key in proofs.preimages}
    return proofs.model_copy(update={"chains": proofs.chains[index : index + 1], "preimages": own})
