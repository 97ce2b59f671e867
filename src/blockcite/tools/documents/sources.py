"""`search_sources`, `read_source` and `quote_source`, over the documents in the role's folders."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from blockcite.runtime import Fact, Output, Rate, Status, Task, Tool, ToolError, Untrusted, tool
from blockcite.runtime.untrusted import TO_BE_READ, TextMode, escape

if TYPE_CHECKING:
    from blockcite.engines.documents.index import Source, SourceIndex

_RATE = Rate(calls=600, seconds=60)
_MOST_LISTED = 5

SourceId = Annotated[str, Field(pattern=r"^s[0-9a-f]{12}$", description="from search_sources")]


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


@dataclass(frozen=True)
class SourcePart:
    source_id: str
    file: Untrusted
    title: Untrusted
    date: str
    part: int
    parts: int
    text: Untrusted


@dataclass(frozen=True)
class Quoted:
    source_id: str
    sha256: str
    quotation: Untrusted


class _Quotation(Fact):
    """A person is told the file's name too. A stranger may have chosen it, so a model is not."""

    @property
    def shown(self) -> str:
        assert self.text
        flags = [flag for flag in self.text.flags if flag not in (TO_BE_READ, "non_ascii")]
        return self.text.quoted() + (f" [{', '.join(flags)}]" if flags else "")

    def claim_for_model(self, mode: TextMode) -> str:
        assert self.text
        return f"{self.subject}: {self.text.for_model(mode)}"


def document_tools(home: Path) -> list[Tool]:
    """The three tools, with their indexes in the state folder `home`."""
    searched = ["sources.title", "sources.snippet", "skipped.file"]

    @tool(effect="read", group="documents", rate=_RATE, untrusted=searched)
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
        with _index(task, home) as index:
            left_out = index.refresh()
            matches = index.search(query, limit, left_out)
        listed = [index.files[key] for key in left_out][:_MOST_LISTED]
        hits = [Hit(m.file.id, _text(m.title), m.date, m.part, _text(m.snippet)) for m in matches]
        unknown = [
            task.say("Documents left out of the search: {count} ({why}).", count=count, why=why)
            for why, count in Counter(left_out.values()).items()
        ]
        return Output(
            Hits(hits, [Skipped(_text(file.name), left_out[file.id]) for file in listed]),
            provenance={"source": "documents"},
            unknown=unknown,
            empty=not hits and not left_out,
            files=[file.path for file in (*listed, *(match.file for match in matches))],
        )

    @tool(effect="read", group="documents", rate=_RATE, untrusted=["file", "title", "text"])
    def read_source(
        task: Task,
        source_id: SourceId,
        part: Annotated[int, Field(ge=1, description="from 1; search_sources names the best")],
    ) -> Output[SourcePart]:
        """Reads one part of a document as it is now, at most 4000 characters; reads no chain and
        issues no fact. An unknown id or part is not_found; an unreadable file is unavailable.
        Use for "What are the rules in full?"; to cite words or numbers from it use quote_source.
        """
        source = _source(task, home, source_id)
        if part > (parts := len(source.parts)):
            message = f"the last part of source {source_id} is {parts}"
            raise ToolError(Status.NOT_FOUND, "no_part", message, "Ask for an earlier part.")
        file, title, text = map(_text, (source.file.name, source.title, source.parts[part - 1]))
        data = SourcePart(source_id, file, title, source.date, part, parts, text)
        return Output(data, provenance=_provenance(source), files=[source.file.path])

    @tool(effect="read", group="documents", rate=_RATE, untrusted=["quotation"])
    def quote_source(
        task: Task,
        source_id: SourceId,
        quotation: Annotated[str, Field(min_length=1, max_length=500, description="exact words")],
    ) -> Output[Quoted]:
        """Makes a fact of at most 500 characters copied exactly from a document, cited with its
        content hash; reads no chain. Words that are not in it now are not_found; it is never
        empty. It is the only way to put a document's number in an answer.
        Use for "What is the stated fee?"; to find the words use read_source.
        """
        from blockcite.engines.documents.passages import find_quotation

        source = _source(task, home, source_id)
        if (found := find_quotation("".join(source.parts), quotation)) is None:
            message = f"those words are not in source {source_id}"
            advice = "Copy whole words exactly as read_source gives them, with no gaps."
            raise ToolError(Status.NOT_FOUND, "not_found", message, advice)
        # An address in a claim may be repeated in the answer, so a name must not hold one.
        name = re.sub(r"[^\w./~ -]|0[xX]\w+|[0-9a-fA-F]{20,}", "…", source.file.name)
        wording = task.say(
            "Document {name} (SHA-256 {sha256}) says {value}", name=name[-80:], sha256=source.sha256
        )
        text = Untrusted.of(found, TO_BE_READ, limit=len(found))
        fact = _Quotation(wording, escape(found), None, "text", source_id, "quotation", text=text)
        data = Quoted(source_id, source.sha256, text)
        return Output(data, [fact], _provenance(source), files=[source.file.path])

    return [search_sources, read_source, quote_source]


@contextmanager
def _index(task: Task, home: Path) -> Iterator["SourceIndex"]:
    from blockcite.engines.documents.index import SourceIndex

    try:
        with closing(SourceIndex(task.role, home)) as index:
            yield index
    except sqlite3.Error as cause:
        message = f"the index of the documents cannot be used ({cause})"
        advice = "Delete `sources` in the state folder; it is built again."
        raise ToolError(Status.UNAVAILABLE, "index", message, advice) from None


def _source(task: Task, home: Path, source_id: str) -> "Source":
    from blockcite.engines.documents.text import Unreadable

    with _index(task, home) as index:
        if source_id not in index.files:
            message = f"the folders of role {task.role.name} hold no source {source_id}"
            raise ToolError(Status.NOT_FOUND, "no_source", message, "Use search_sources.")
        try:
            return index.read(index.files[source_id])
        except Unreadable as why:
            message = f"source {source_id} gives no text: {why}"
            raise ToolError(Status.UNAVAILABLE, "unreadable", message, "Do not retry.") from None


def _text(text: str) -> Untrusted:
    return Untrusted(text.encode(errors="replace").decode(), (TO_BE_READ,))


def _provenance(source: "Source") -> dict[str, str]:
    return {"source": "documents", "source_id": source.file.id, "sha256": source.sha256}
