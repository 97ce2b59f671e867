from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from blockcite.runtime import Output, Task, Tool, Untrusted, tool
from blockcite.runtime.gaps import Gap, GapKind
from blockcite.runtime.provenance import Provenance
from blockcite.tools.documents import DOCUMENTS
from blockcite.tools.documents.sources import RATE, open_index, to_be_read

if TYPE_CHECKING:
    pass

_MOST_LISTED = 5
_WRITTEN = ["sources.title", "sources.snippet", "skipped.file"]


@dataclass(frozen=True)
class Hit:
    source_id: str
    title: Untrusted
    date: str
    part: int
    snippet: Untrusted


@dataclass(frozen=True)
class Skipped:
    file: Untrusted
    why: str


@dataclass(frozen=True)
class Hits:
    sources: list[Hit]
    skipped: list[Skipped]


def search_tool(home: Path) -> Tool:
    """`search_sources`, with its index in the state folder `home`."""

    @tool(effect="read", group=DOCUMENTS, rate=RATE, untrusted=_WRITTEN)
    def search_sources(
        task: Task,
        query: Annotated[str, Field(min_length=1, max_length=300, description="keywords")],
        limit: Annotated[int, Field(ge=1, le=5, description="1 to 5")],
    ) -> Output[Hits]:
        """Searches the operator's documents as they are now, by keywords in the documents' own
        language; reads no chain. Gives at most 5 titles, dates, snippets and source_ids, never
        bodies. No match is empty; files that could not be read are listed as skipped.
        Use for "What does the documentation say about fees?"; for the text use read_source.
        """
        with open_index(task, home) as index:
            left_out = index.refresh()
            matches = index.search(query, limit, left_out)
        listed = [index.files[key] for key in left_out][:_MOST_LISTED]
        hits = [
            Hit(m.file.id, to_be_read(m.title), m.date, m.part, to_be_read(m.snippet))
            for m in matches
        ]
        unknown = [
            task.say("Documents left out of the search: {count} ({why}).", count=count, why=why)
            for why, count in Counter(left_out.values()).items()
        ]
        return Output(
            Hits(hits, [Skipped(to_be_read(file.name), left_out[file.id]) for file in listed]),
            provenance=Provenance(source="documents"),
            unknown=[Gap(GapKind.FAILED, None, text) for text in unknown],
            empty=not hits and not left_out,
            files=[file.path for file in (*listed, *(match.file for match in matches))],
        )

    return search_sources
