"""The page's reports, each with its notes: how it was asked for, how that went, and its checks."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ValidationError

from blockcite.evm.values import Address
from blockcite.report.render.checks import Check, Checks, with_check
from blockcite.report.render.words import Said
from blockcite.report.schema import Report
from blockcite.report.store import Kept, ReportStore
from blockcite.serve.web.orders import Order
from blockcite.serve.web.trouble import Trouble

# The store's owners. A report from a file is kept apart, so that it is always shown as one.
MADE, OPENED = "web page", "web page, from a file"


class Notes(BaseModel):
    """They lie beside the report and never in it, where they would be one more claim."""

    format: Literal[1] = 1
    sha256: str = ""
    """Of the report's file. Notes on a file that has changed are void."""
    order: Order | None = None
    trouble: Trouble | None = None
    remarks: list[Said] = []
    """On how its text was read."""
    labels: dict[Address, str] = {}
    """Those that were typed beside its addresses."""
    usage: Said | None = None
    checks: list[Check] = []

    def standing(self) -> Checks:
        return Checks(self.checks, self.trouble.lines[0] if self.trouble else None)


@dataclass(frozen=True)
class Saved:
    store: ReportStore
    kept: Kept
    is_from_a_file: bool

    @property
    def id(self) -> str:
        return self.kept.id

    def load(self) -> Report:
        return self.store.load(self.kept)


class SavedReports:
    def __init__(self, store: ReportStore) -> None:
        self._store = store

    def save(self, owner: str, report: Report, notes: Notes) -> Saved:
        saved = Saved(self._store, self._store.save(owner, report), owner == OPENED)
        self._write(saved, notes)
        return saved

    def find(self, report_id: str) -> Saved | None:
        for owner in (MADE, OPENED):
            if kept := self._store.find(owner, report_id):
                return Saved(self._store, kept, owner == OPENED)
        return None

    def newest(self) -> list[Saved]:
        store, owners = self._store, (MADE, OPENED)
        found = [Saved(store, kept, o == OPENED) for o in owners for kept in store.newest(o)]
        return sorted(found, key=lambda saved: -saved.kept.saved_at)

    def notes(self, saved: Saved) -> Notes:
        """Without them a report still opens, as one that is not verified."""
        with suppress(ValidationError):
            notes = Notes.model_validate_json(self._store.notes(saved.kept))
            if notes.sha256 == self._store.sha256(saved.kept):
                return notes
        return Notes()

    def add_check(self, saved: Saved, check: Check) -> None:
        notes = self.notes(saved)
        self._write(saved, notes.model_copy(update={"checks": with_check(notes.checks, check)}))

    def _write(self, saved: Saved, notes: Notes) -> None:
        tied = notes.model_copy(update={"sha256": self._store.sha256(saved.kept)})
        self._store.keep_notes(saved.kept, tied.model_dump_json().encode())
