"""Checking the audit log's chain, in the database or in an export."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from blockcite.language import Phrase
from blockcite.runtime.audit import GENESIS, Row, chain_hash, encode

_MAX_LINE = 1_000_000


@dataclass(frozen=True)
class AuditVerdict:
    records: int
    head: str
    problem: str | None = None
    at: int | None = None
    """The number of the record where it shows."""


def check_chain(rows: Iterable[Row], kept_head: str | None = None) -> AuditVerdict:
    """A chain that was cut short, or forged anew, still links. Only `kept_head` shows those."""
    count, previous, reached = 0, GENESIS, kept_head in (None, GENESIS)
    for seq, body, digest in rows:
        if not body or type(seq) is not int:
            problem = Phrase("what follows record {last} is no record", last=count)
            return AuditVerdict(count, previous, problem, count + 1)
        if seq != count + 1:
            problem = Phrase(
                "record {seq} follows record {last}: some were removed or reordered",
                seq=seq,
                last=count,
            )
            return AuditVerdict(count, previous, problem, seq)
        if digest != chain_hash(previous, seq, body):
            problem = Phrase(
                "record {seq} does not match its hash: it was edited or replaced", seq=seq
            )
            return AuditVerdict(count, previous, problem, seq)
        count, previous, reached = seq, digest, reached or digest == kept_head
    cut = "no record has the head that you kept: the tail was cut, or the log was rewritten"
    return AuditVerdict(count, previous, None if reached else cut)


def exported_rows(path: Path) -> Iterator[Row]:
    """A line that is no record comes out with an empty body."""
    with path.open("rb") as file:
        while line := file.readline(_MAX_LINE):
            if not line.strip():
                continue
            try:
                record = json.loads(line, object_pairs_hook=_without_twins)
                seq, digest = record.pop("seq"), record.pop("hash")
                yield seq, encode(record), digest
            except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
                yield 0, "", ""


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a key given twice, a reader might see one value while the other is hashed."""
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return record
