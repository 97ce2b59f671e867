"""Saved reports, in the state folder. Each is a plain report file that `verify` reads."""

import hashlib
import os
import re
from pathlib import Path

from blockcite.report.schema import Report
from blockcite.runtime.writing import write_whole

MAX_REPORTS = 1000
"""For one owner. Past that, the oldest go."""


class ReportStore:
    def __init__(self, home: Path) -> None:
        self._root = home / "reports"

    def save(self, owner: str, report: Report) -> Path:
        """The file's stem is the report's id."""
        folder = self._folder(owner)
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_whole(path := folder / f"{os.urandom(8).hex()}.json", report.to_json())
        for old in self.ids(owner)[MAX_REPORTS:]:
            (folder / f"{old}.json").unlink(missing_ok=True)
        return path

    def ids(self, owner: str) -> list[str]:
        """Newest first."""
        paths = self._folder(owner).glob("*.json")
        return [path.stem for path in sorted(paths, key=lambda p: -p.stat().st_mtime_ns)]

    def find(self, owner: str, report_id: str) -> Path | None:
        path = self._folder(owner) / f"{report_id}.json"
        return path if re.fullmatch(r"[0-9a-f]{16}", report_id) and path.is_file() else None

    def _folder(self, owner: str) -> Path:
        # Hashed: an owner's name may hold anything, and some file systems ignore letter case.
        return self._root / hashlib.sha256(owner.encode()).hexdigest()[:24]
