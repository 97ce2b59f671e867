"""The page's reports, each with its notes: how it was asked for, how that went, and its checks."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from blockcite.evm.values import Address
from blockcite.report.render.checks import Check, Checks, with_check
from blockcite.report.render.words import Said
from blockcite.report.schema import Report
from blockcite.report.store import ReportStore
from blockcite.runtime.writing import write_whole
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
    path: Path
    is_from_a_file: bool

    @property
    def id(self) -> str:
        return self.path.stem

    def sha256(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()


class SavedReports:
    def __init__(self, home: Path) -> None:
        self._store, self._notes = ReportStore(home), home / "web" / "notes"

    def save(self, owner: str, report: Report, notes: Notes) -> Saved:
        saved = Saved(self._store.save(owner, report), owner == OPENED)
        self._write(saved, notes)
        kept = {each.id for each in self.newest()}
        for path in self._notes.glob("*.json"):
            if path.stem not in kept:
                path.unlink(missing_ok=True)
        return saved

    def find(self, report_id: str) -> Saved | None:
        found = ((self._store.find(owner, report_id), owner) for owner in (MADE, OPENED))
        return next((Saved(path, owner == OPENED) for path, owner in found if path), None)

    def newest(self) -> list[Saved]:
        found = map(self.find, [*self._store.ids(MADE), *self._store.ids(OPENED)])
        return sorted(filter(None, found), key=lambda saved: -saved.path.stat().st_mtime_ns)

    def notes(self, saved: Saved) -> Notes:
        """Without them a report still opens, as one that is not verified."""
        with suppress(FileNotFoundError, ValidationError):
            notes = Notes.model_validate_json((self._notes / saved.path.name).read_bytes())
            if notes.sha256 == saved.sha256():
                return notes
        return Notes()

    def add_check(self, saved: Saved, check: Check) -> None:
        notes = self.notes(saved)
        self._write(saved, notes.model_copy(update={"checks": with_check(notes.checks, check)}))

    def _write(self, saved: Saved, notes: Notes) -> None:
        for folder in (self._notes.parent, self._notes):
            folder.mkdir(exist_ok=True, mode=0o700)
        text = notes.model_copy(update={"sha256": saved.sha256()}).model_dump_json()
        write_whole(self._notes / saved.path.name, text)
