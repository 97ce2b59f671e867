"""A role's documents as resources: what `read_source` gives, for a role that has it."""

import json

from blockcite.engines.documents.files import source_files
from blockcite.runtime import Tool, ToolError
from blockcite.runtime.result import mask
from blockcite.serve.mcp.callers import Caller

MAX_LISTED = 1000


def source_ids(caller: Caller) -> list[str]:
    try:
        return list(source_files(caller.role))[:MAX_LISTED] if _reader(caller) else []
    except ToolError:
        return []


async def source_part(caller: Caller, key: str) -> str | None:
    """`key` is a source's id, with `/2` after it for its second part."""
    if not _reader(caller):
        return None
    source_id, _, part = key.partition("/")
    result, _ = await caller.call("read_source", {"source_id": source_id, "part": part or 1})
    if result.error:
        return None
    return json.dumps(mask(result.data, caller.text_mode), ensure_ascii=False)


def _reader(caller: Caller) -> Tool | None:
    tool = caller.session.gate.tools.get("read_source")
    return tool if tool and tool.group == "documents" and caller.role.grants(tool) else None
