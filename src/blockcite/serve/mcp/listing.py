"""A tool as MCP lists it."""

import mcp_types as types

from blockcite.runtime import Tool
from blockcite.serve.mcp.callers import renewing_parameters
from blockcite.serve.mcp.output_schema import output_schema

_BLOCK = '"latest" (your pin), "new" (pin anew) or a number'


def listed(tool: Tool) -> types.Tool:
    definition = tool.definition()
    schema = definition["input_schema"]
    if names := renewing_parameters(tool):
        blocks = {name: {"type": "string", "description": _BLOCK} for name in names}
        schema = schema | {"properties": schema["properties"] | blocks}
    reads = tool.effect == "read"
    return types.Tool(
        name=definition["name"],
        description=definition["description"],
        input_schema=schema,
        output_schema=output_schema(tool),
        annotations=types.ToolAnnotations(
            read_only_hint=reads,
            # Nothing is known of what someone else's write overwrites.
            destructive_hint=tool.effect == "destructive" or bool(tool.third_party and not reads),
            # A repeated write is the same write only under one pin, which a client cannot count on.
            idempotent_hint=reads,
            open_world_hint=bool(
                tool.open_ended or tool.third_party or "chain_id" in tool.parameters
            ),
        ),
    )
