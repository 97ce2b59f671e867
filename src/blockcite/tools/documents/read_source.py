from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from blockcite.runtime import Output, Status, Task, Tool, ToolError, Untrusted, tool
from blockcite.tools.documents import DOCUMENTS
from blockcite.tools.documents.sources import (
    RATE,
    SourceId,
    load_source,
    source_provenance,
    to_be_read,
)

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class SourcePart:
    source_id: str
    file: Untrusted
    title: Untrusted
    date: str
    part: int
    parts: int
    text: Untrusted


def read_tool(home: Path) -> Tool:
    """`read_source`, with its index in the state folder `home`."""

    @tool(effect="read", group=DOCUMENTS, rate=RATE, untrusted=["file", "title", "text"])
    def read_source(
        task: Task,
        source_id: SourceId,
        part: Annotated[int, Field(ge=1, description="from 1; search_sources names the best")],
    ) -> Output[SourcePart]:
        """Reads one part of a document as it is now, at most 4000 characters; reads no chain and
        issues no fact. An unknown id or part is not_found; an unreadable file is unavailable.
        Use for "What are the rules in full?"; to cite words or numbers from it use quote_source.
        """
        source = load_source(task, home, source_id)
        if part > (parts := len(source.parts)):
            message = f"the last part of source {source_id} is {parts}"
            raise ToolError(Status.NOT_FOUND, "no_part", message, "Ask for an earlier part.")
        file, title, text = map(
            to_be_read, (source.file.name, source.title, source.parts[part - 1])
        )
        data = SourcePart(source_id, file, title, source.date, part, parts, text)
        return Output(data, provenance=source_provenance(source), files=[source.file.path])

    return read_source
