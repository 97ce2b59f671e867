"""What the document tools share: the index of the role's folders, and a source from it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from blockcite.runtime import Rate, Status, Task, ToolError, Untrusted
from blockcite.runtime.provenance import Provenance
from blockcite.runtime.untrusted import TO_BE_READ

if TYPE_CHECKING:
    from blockcite.engines.documents.index import Source, SourceIndex

RATE = Rate(calls=600, seconds=60)

SourceId = Annotated[str, Field(pattern=r"^s[0-9a-f]{12}$", description="from search_sources")]


@contextmanager
def open_index(task: Task, home: Path) -> Iterator["SourceIndex"]:
    from blockcite.engines.documents.index import SourceIndex

    try:
        with closing(SourceIndex(task.role, home)) as index:
            yield index
    except sqlite3.Error as cause:
        message = f"the index of the documents cannot be used ({cause})"
        advice = "Delete `sources` in the state folder; it is built again."
        raise ToolError(Status.UNAVAILABLE, "index", message, advice) from None


def load_source(task: Task, home: Path, source_id: str) -> "Source":
    from blockcite.engines.documents.text import Unreadable

    with open_index(task, home) as index:
        if source_id not in index.files:
            message = f"the folders of role {task.role.name} hold no source {source_id}"
            raise ToolError(Status.NOT_FOUND, "no_source", message, "Use search_sources.")
        try:
            return index.read(index.files[source_id])
        except Unreadable as why:
            message = f"source {source_id} gives no text: {why}"
            raise ToolError(Status.UNAVAILABLE, "unreadable", message, "Do not retry.") from None


def to_be_read(text: str) -> Untrusted:
    return Untrusted(text.encode(errors="replace").decode(), (TO_BE_READ,))


def source_provenance(source: "Source") -> Provenance:
    details = {"source_id": source.file.id, "sha256": source.sha256}
    return Provenance(source="documents", details=details)
