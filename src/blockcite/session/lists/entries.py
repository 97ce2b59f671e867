"""What a list holds, and the lines of it that were passed over."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from blockcite.language import Phrase, joined


class Entry(NamedTuple):
    line: int
    text: str
    label: str | None = None
    chain: str | None = None
    """As the file names it."""


@dataclass
class AddressList:
    path: Path
    entries: list[Entry] = field(default_factory=list)
    skipped: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """By the reason, the lines with something on them that was not read."""

    def notes(self) -> list[str]:
        return [
            Phrase("{place}: {why}.", place=self.place(lines), why=why)
            for why, lines in self.skipped.items()
        ]

    def place(self, lines: list[int]) -> str:
        numbered = enumerate(sorted(set(lines)))
        runs = [[n for _, n in run] for _, run in groupby(numbered, lambda at: at[1] - at[0])]
        if len(set(lines)) == 1:
            return Phrase("{path}, line {number}", path=self.path, number=lines[0])
        return Phrase("{path}, lines {spans}", path=self.path, spans=joined(", ", map(_span, runs)))


def _span(run: list[int]) -> str:
    if run[2:]:
        return Phrase("{first} to {last}", first=run[0], last=run[-1])
    return joined(", ", map(str, run))
