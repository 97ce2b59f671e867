"""What a list holds, and the lines of it that were passed over."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple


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
        return [f"{self.place(lines)}: {why}." for why, lines in self.skipped.items()]

    def place(self, lines: list[int]) -> str:
        numbered = enumerate(sorted(set(lines)))
        runs = [[n for _, n in run] for _, run in groupby(numbered, lambda at: at[1] - at[0])]
        spans = [f"{run[0]} to {run[-1]}" if run[2:] else ", ".join(map(str, run)) for run in runs]
        return f"{self.path}, {'lines' if len(set(lines)) > 1 else 'line'} {', '.join(spans)}"
