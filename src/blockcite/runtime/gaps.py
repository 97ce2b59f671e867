"""Gaps: what a call did not learn, why, and about whom."""

from dataclasses import dataclass
from enum import StrEnum


class GapKind(StrEnum):
    NOT_SCANNED = "not_scanned"
    """Blocks or tokens that were asked for, and that a scan did not reach."""
    CUT_SHORT = "cut_short"
    """A list or a task stopped at a limit."""
    FAILED = "failed"
    UNPRICED = "unpriced"
    NOTE = "note"
    """A caveat, or something that the tool never looks for."""

    @property
    def is_incomplete(self) -> bool:
        """Whether less was read than was asked for."""
        return self in (GapKind.NOT_SCANNED, GapKind.CUT_SHORT, GapKind.FAILED)


class Limit(StrEnum):
    """What a tool never finds, whoever it is asked about. That bears on some subjects only."""

    OTHER_ASSETS = "other_assets"
    POSITIONS = "positions"
    OLDER_ASSETS = "older_assets"
    COIN_TRANSFERS = "coin_transfers"


@dataclass(frozen=True, slots=True)
class Gap:
    kind: GapKind
    about: str | None
    """An address or a hash, if it concerns one."""
    text: str
    limit: Limit | None = None

    @staticmethod
    def of(given: "Gap | str") -> "Gap":
        return given if isinstance(given, Gap) else note(None, given)


def note(about: str | None, text: str, limit: Limit | None = None) -> Gap:
    return Gap(GapKind.NOTE, about, text, limit)
