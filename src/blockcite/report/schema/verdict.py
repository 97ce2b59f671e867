"""What a verifier found, line by line, and the exit code that it adds up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from blockcite.language import Phrase


class Outcome(StrEnum):
    HOLDS = "holds"
    DIFFERS = "differs"
    REORG = "reorg"
    UNCHECKED = "unchecked"
    PROVEN = "proven"
    UNPROVEN = "unproven"


class Headline(StrEnum):
    VERIFIED = "Verified"
    EVIDENCE_ONLY = "Evidence verified; the wording is not checked"
    NOTHING = "Nothing to verify"
    NOT_FULLY_CHECKED = "Not fully checked"
    FAILED = "FAILED"


@dataclass(frozen=True, slots=True)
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
class Used:
    """Whose word a verifier took on one chain."""

    chain: str
    endpoint: str | None
    """Where it was set. None if none was asked."""
    tokens: str
    """Where the list of trusted tokens is from."""

    def __str__(self) -> str:
        endpoint = "no endpoint"
        if self.endpoint:
            endpoint = Phrase("the endpoint from {origin}", origin=self.endpoint)
        return Phrase(
            "For {chain} it used {endpoint}, and the token list from {tokens}.",
            chain=self.chain,
            endpoint=endpoint,
            tokens=self.tokens,
        )


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    notes: Sequence[str] = ()
    is_rebuilt: bool = False
    """Whether code worded the whole conclusion again."""
    complete: bool | None = None
    """The report's own field."""
    has_evidence: bool = True
    used: Sequence[Used] = ()

    @property
    def exit_code(self) -> int:
        codes = {finding.exit_code for finding in self.findings}
        return 1 if 1 in codes else max(codes)

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def standing(self) -> Headline:
        if self.exit_code == 1:
            return Headline.FAILED
        if self.exit_code:
            return Headline.NOT_FULLY_CHECKED if self.has_evidence else Headline.NOTHING
        return Headline.VERIFIED if self.is_rebuilt else Headline.EVIDENCE_ONLY

    @property
    def headline(self) -> str:
        return self.standing + ("; the report is incomplete" if self.complete is False else "")
