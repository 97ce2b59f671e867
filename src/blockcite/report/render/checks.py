"""What the checks of a report found, in a form that can be kept. The worst of them stands."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import Self

from pydantic import BaseModel

from blockcite.report.render.view import minute_at
from blockcite.report.render.words import Said, Words, headline_words, outcome_words, said
from blockcite.report.schema import Evidence
from blockcite.report.schema.verdict import Headline, Outcome, Verdict

MOST_FAULTS_SHOWN, LONGEST_QUOTE = 20, 400
_BEST_FIRST = (Outcome.HOLDS, Outcome.PROVEN, Outcome.UNPROVEN, Outcome.UNCHECKED)


class Method(StrEnum):
    SOURCE = "source"
    PROOFS = "proofs"
    TRUSTED = "trusted"
    """By its proofs, held to block hashes that the person trusts."""


class Mark(BaseModel):
    """A verifier's finding."""

    id: str
    outcome: Outcome
    exit_code: int = 0
    claim: Said = {}
    """Only where its id does not say which block or proof is meant."""
    why: Said = {}
    reported: str | None = None
    found: str | None = None

    @property
    def is_refuted(self) -> bool:
        return self.exit_code == 1

    @property
    def gravity(self) -> tuple[bool, bool, int]:
        rank = 0 if self.is_refuted else _BEST_FIRST.index(self.outcome)
        return self.is_refuted, bool(self.exit_code), rank


class Check(BaseModel):
    method: Method
    time: datetime
    headline: Headline
    marks: list[Mark]
    notes: list[Said]

    @classmethod
    def of(cls, verdict: Verdict, method: Method) -> Self:
        marks = [
            Mark(
                id=found.id,
                outcome=found.outcome,
                exit_code=found.exit_code,
                claim=said(found.claim) if found.id in ("pin", "block", "proofs") else {},
                why=said(found.why) if found.why else {},
                # Otherwise they differ only because less could be read.
                reported=found.reported if found.exit_code == 1 else None,
                found=found.found if found.exit_code == 1 else None,
            )
            for found in verdict.findings
        ]
        notes = [said(str(note)) for note in (*verdict.used, *verdict.notes)]
        now = datetime.now(UTC)
        return cls(method=method, time=now, headline=verdict.standing, marks=marks, notes=notes)

    @property
    def has_failed(self) -> bool:
        return self.headline is Headline.FAILED

    @property
    def has_passed(self) -> bool:
        return self.headline in (Headline.VERIFIED, Headline.EVIDENCE_ONLY)

    @property
    def is_cut_off(self) -> bool:
        """Whether its endpoint could not even be asked for the pin, so that it shows nothing."""
        pins = [mark.outcome for mark in self.marks if mark.id == "pin"]
        return set(pins) == {Outcome.UNCHECKED} and not self.has_failed

    @property
    def has_unread_lines(self) -> bool:
        """Whether its endpoint failed it, at the pin or later."""
        unread = (x for x in self.marks if x.outcome is Outcome.UNCHECKED and x.id != "conclusion")
        return self.method is Method.SOURCE and any(unread)

    def faults(self) -> list[Mark]:
        """The gravest first. Where it was cut off, every line would repeat the pin's reason."""
        marks = [mark for mark in self.marks if mark.id == "pin"] if self.is_cut_off else self.marks
        return sorted((mark for mark in marks if mark.exit_code), key=lambda mark: mark.exit_code)

    def title(self, t: Words) -> str:
        return {
            Method.SOURCE: t("Read again from its source"),
            Method.PROOFS: t("By its proofs alone"),
            Method.TRUSTED: t("By its proofs and a block hash that you trust"),
        }[self.method]

    @property
    def minute(self) -> str:
        return minute_at(self.time.timestamp())

    def tally(self, t: Words) -> list[str]:
        counts = Counter(mark.outcome for mark in self.marks)
        return [
            t("{count} {outcome}", count=counts[outcome], outcome=name)
            for outcome, name in outcome_words(t).items()
            if counts[outcome]
        ]


def with_check(checks: Sequence[Check], new: Check) -> list[Check]:
    """One for each method. Only a check that passes undoes a failure by the same method."""
    by_method = {check.method: check for check in checks}
    old = by_method.get(new.method)
    if not (old and old.has_failed) or new.has_failed or new.has_passed:
        by_method[new.method] = new
    return list(by_method.values())


@dataclass(frozen=True)
class Checks:
    each: Sequence[Check] = ()
    cut_short_by: Said | None = None
    """What went wrong as the report was made. The report itself may not show it."""

    @cached_property
    def _telling(self) -> Sequence[Check]:
        return [check for check in self.each if not check.is_cut_off] or self.each

    @cached_property
    def deciding(self) -> Check | None:
        """The worst. Of those that pass, one that has checked the block hashes too."""
        return max(
            self._telling,
            key=lambda c: (c.has_failed, not c.has_passed, c.method is not Method.PROOFS),
            default=None,
        )

    @cached_property
    def marks(self) -> dict[str, Mark]:
        """For each id, the first of the gravest."""
        return {id_: max(own, key=lambda mark: mark.gravity) for id_, own in self.all_marks.items()}

    @cached_property
    def all_marks(self) -> dict[str, list[Mark]]:
        by_id: dict[str, list[Mark]] = {}
        for mark in (mark for check in self._telling for mark in check.marks):
            by_id.setdefault(mark.id, []).append(mark)
        return by_id

    def with_faults(self) -> Iterator[tuple[Check, list[Mark]]]:
        """Each check, with the faults that no check before it has found."""
        seen: set[str] = set()
        for check in self.each:
            faults = {repr(mark): mark for mark in check.faults()}
            yield check, [mark for key, mark in faults.items() if key not in seen]
            seen |= faults.keys()

    @cached_property
    def refuted(self) -> set[str]:
        return {id_ for id_, mark in self.marks.items() if mark.is_refuted}

    def is_unproven(self, line: Evidence) -> bool:
        """Whether its report has proofs, and by its own mark or by a check they leave this out."""
        mark = self.marks.get(line.id)
        return line.proof == "unproven" or bool(mark and mark.outcome is Outcome.UNPROVEN)

    def headline(self, t: Words, complete: bool | None = None) -> tuple[str, str]:
        """Its look on a page, and its words. Only what is whole and wholly checked is green."""
        if (check := self.deciding) is None:
            return "", t("Not verified")
        look, text = headline_words(t)[check.headline]
        if check.has_passed and check.method is Method.PROOFS:
            # Anyone can prove anything against a block of their own making.
            look, text = "open", t("Proofs hold, block hashes not checked")
            text += "" if check.headline is Headline.VERIFIED else t("; the wording is not checked")
        if complete is False or self.cut_short_by:
            return "open" if look == "passed" else look, text + t("; the report is incomplete")
        return look, text


NO_CHECKS = Checks()
