"""Values from a database or a document."""

from dataclasses import dataclass
from enum import StrEnum

from blockcite.evm.assets import Asset
from blockcite.language import Say
from blockcite.measures.derived import with_notes
from blockcite.runtime.facts import Fact, Measure
from blockcite.runtime.untrusted import TO_BE_READ, TextMode


class Lack(StrEnum):
    """What a query may have missed, even in the blocks whose transfers are stored."""

    WRAPS = "wraps"
    COIN = "coin"


@dataclass(frozen=True)
class Cell(Measure):
    """One cell of a query's result."""

    id = "cell"
    row: int
    column: int
    """Both count from one."""
    heading: str
    is_reading: bool
    is_rounded: bool
    assumptions: tuple[str, ...]
    role: str | None
    """The role whose row filters applied."""
    only_blocks: tuple[int, int] | None
    """The first and last block stored, where the query asks for more."""
    asset: Asset | None = None
    lacks: tuple[Lack, ...] = ()

    @property
    def name(self) -> str:
        return f"cell:{self.row}:{self.column}"

    def wording(self, say: Say) -> str:
        return say(
            "Query, row {row}, column `{column}`: {value}", row=self.row, column=self.heading
        )

    def display(self, say: Say, fact: Fact) -> str:
        notes = [] if self.is_reading else [say("not a reading")]
        if self.assumptions:
            notes.append(say("assuming {literals}", literals=", ".join(self.assumptions)))
        if self.role:
            notes.append(say("in the rows open to role {role}", role=self.role))
        if self.only_blocks:
            first, last = self.only_blocks
            notes.append(
                say(
                    "may be incomplete: only transfers stored from blocks {first} to {last}",
                    first=first,
                    last=last,
                )
            )
        if Lack.WRAPS in self.lacks:
            notes.append(say("may be incomplete: wraps and unwraps may be left out"))
        if Lack.COIN in self.lacks:
            notes.append(say("may be incomplete: the coin is not stored for every block"))
        return with_notes(f"≈{fact.plain}" if self.is_rounded else fact.plain, notes)


@dataclass(frozen=True)
class Quotation(Measure):
    id = "quotation"
    quiet_flags = (TO_BE_READ, "non_ascii")
    source_id: str
    file: str
    sha256: str

    @property
    def subject(self) -> str:
        return self.source_id

    def wording(self, say: Say) -> str:
        names = {"name": self.file, "sha256": self.sha256}
        return say("Document {name} (SHA-256 {sha256}) says {value}", **names)

    def for_model(self, fact: Fact, mode: TextMode) -> str:
        """Only a person is told the file's name, as a stranger may have chosen it."""
        return f"{self.source_id}: {fact.shown_to_model(mode)}"
