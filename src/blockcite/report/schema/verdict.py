"""What a verifier found, line by line, and the exit code that it adds up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    HOLDS = "holds"
    DIFFERS = "differs"
    REORG = "reorg"
    UNCHECKED = "unchecked"
    PROVEN = "proven"
    UNPROVEN = "unproven"


@dataclass(frozen=True)
class Finding:
    id: str
    """A fact's id, `pin`, `block`, `proofs` or `conclusion`."""
    outcome: Outcome
    claim: str
    why: str = ""
    reported: str | None = None
    found: str | None = None
    tolerated: bool = False
    """True of history that no proof could cover."""

    @property
    def exit_code(self) -> int:
        if self.outcome in (Outcome.DIFFERS, Outcome.REORG):
            return 1
        is_open = self.outcome in (Outcome.UNCHECKED, Outcome.UNPROVEN)
        return 3 if is_open and not self.tolerated else 0


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    notes: Sequence[str] = ()

    @property
    def exit_code(self) -> int:
        codes = {finding.exit_code for finding in self.findings}
        return 1 if 1 in codes else max(codes)

    @property
    def ok(self) -> bool:
        return self.exit_code == 0
