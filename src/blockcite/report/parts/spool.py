"""The finished parts of a profile, kept in a temporary file that has no name."""

import os
import pickle
from collections.abc import Collection, Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any, Self

from blockcite.report.parts import LISTS, InParts, Outline, join_outlined
from blockcite.report.schema import Report
from blockcite.report.schema.proofs import Part

_IN_MEMORY = 10_000_000


class Spool:
    """Each list of a part is kept apart, so that a reader of one does not load the others."""

    def __enter__(self) -> Self:
        self._file = SpooledTemporaryFile(_IN_MEMORY)
        self._outline = Outline()
        self._starts: list[dict[str, int]] = []
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # on a full disk, closing would fail as the write has
            self._file.close()

    def add(self, part: Report) -> None:
        self._outline.add(part)
        lists = {key: _rows(getattr(part, key)) for key in LISTS}
        rest = part.model_copy(update={key: [] for key in LISTS})
        self._starts.append({key: self._put(v) for key, v in (lists | {"rest": rest}).items()})

    def joined(self) -> InParts:
        return join_outlined(self._outline, self._parts)

    def _parts(self, lists: Collection[str] = LISTS) -> Iterator[Report]:
        for starts in self._starts:
            entries = {key: _entries(self._get(starts[key])) for key in lists}
            yield self._get(starts["rest"]).model_copy(update=entries)

    def _put(self, value: object) -> int:
        try:
            start = self._file.seek(0, os.SEEK_END)
            pickle.dump(value, self._file)
            self._file.flush()
        except OSError as error:
            raise OSError(error.errno, error.strerror, gettempdir()) from None
        return start

    def _get(self, start: int) -> Any:
        self._file.seek(start)
        return pickle.load(self._file)


Row = tuple[type[Part], dict[str, Any]]


def _rows(entries: list[Part]) -> list[Row]:
    """A model's own pickle also has the set of its fields' names, and is twice as slow to load."""
    return [(type(entry), vars(entry)) for entry in entries]


def _entries(rows: list[Row]) -> list[Part]:
    return [kind.unchecked(fields) for kind, fields in rows]
