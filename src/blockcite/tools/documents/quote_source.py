import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from blockcite.measures.stored import Quotation
from blockcite.runtime import Fact, Output, Status, Task, Tool, ToolError, Untrusted, tool
from blockcite.runtime.provenance import Basis
from blockcite.runtime.result import Code
from blockcite.runtime.untrusted import TO_BE_READ
from blockcite.tools.documents import DOCUMENTS
from blockcite.tools.documents.sources import (
    RATE,
    SourceId,
    load_source,
    source_provenance,
)

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class Quoted:
    source_id: str
    sha256: str
    quotation: Untrusted


def quote_tool(home: Path) -> Tool:
    """`quote_source`, with its index in the state folder `home`."""

    @tool(effect="read", group=DOCUMENTS, rate=RATE, untrusted=["quotation"])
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

        source = load_source(task, home, source_id)
        if (found := find_quotation("".join(source.parts), quotation)) is None:
            message = f"those words are not in source {source_id}"
            advice = "Copy whole words exactly as read_source gives them, with no gaps."
            raise ToolError(Status.NOT_FOUND, Code.NOT_FOUND, message, advice)
        # An address in a claim may be repeated in the answer, so a name must not hold one.
        name = re.sub(r"[^\w./~ -]|0[xX]\w+|[0-9a-fA-F]{20,}", "…", source.file.name)
        text = Untrusted.of(found, TO_BE_READ, limit=len(found))
        fact = Fact.of(Quotation(source_id, name[-80:], source.sha256), text, Basis.STORED)
        data = Quoted(source_id, source.sha256, text)
        return Output(data, [fact], source_provenance(source), files=[source.file.path])

    return quote_source
