"""The finished parts of a profile, kept in a temporary file that has no name."""

import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Self

from blockcite.report.schema import Report

_IN_MEMORY = 10_000_000


class Spool:
    def __enter__(self) -> Self:
        self._file = SpooledTemporaryFile(_IN_MEMORY)
        self._starts: list[int] = []
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # on a full disk, closing would fail as the write has
            self._file.close()

    def add(self, part: Report) -> None:
        try:
            self._starts.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(part, self._file)
            self._file.flush()
        except OSError as error:
            raise OSError(error.errno, error.strerror, gettempdir()) from None

    def parts(self) -> Iterator[Report]:
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)
