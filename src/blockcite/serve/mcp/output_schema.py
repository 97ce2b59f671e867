"""The schema of a tool's results, from its return annotation."""

import typing
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from blockcite.runtime import Output, Status, Tool
from blockcite.serve.mcp.read_more import READ_MORE

Schema = dict[str, Any]


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


_TEXT, _INTEGER = {"type": "string"}, {"type": "integer"}
_UNTRUSTED = _object(untrusted_text=_TEXT, flags=_list(_TEXT))
_FACT = _object(
    id=_TEXT,
    claim=_TEXT,
    value=_TEXT,
    kind=_TEXT,
    unit=_or_null(_TEXT),
    subject=_or_null(_TEXT),
    inputs=_list(_TEXT),
    partial={"type": "boolean"},
)
_SPAN = _object(**dict.fromkeys(("from", "shown", "of"), _INTEGER))
_CUT = _object(
    part=_INTEGER,
    next_cursor=_or_null(_TEXT),
    totals={"type": "object", "additionalProperties": _INTEGER},
    spans={"type": "object", "additionalProperties": _SPAN},
)


def output_schema(tool: Tool) -> Schema:
    is_anyones = tool.third_party or tool.name == READ_MORE.name
    schema = _object(
        status={"type": "string", "enum": [status.value for status in Status]},
        data=_or_null({} if is_anyones else _data(tool.function, tuple(tool.untrusted))),
        facts=_list(_FACT),
        provenance=_or_null({"type": "object"}),
        error=_or_null(_object(code=_TEXT, message=_TEXT, next=_TEXT)),
        unknown=_list(_TEXT),
        pins=_list(_object(chain_id=_INTEGER, block_number=_INTEGER, block_hash=_TEXT)),
    )
    return schema | {"properties": schema["properties"] | {"cut": _CUT}}


class _Generator(GenerateJsonSchema):
    def is_instance_schema(self, schema: core_schema.IsInstanceSchema) -> Schema:
        return dict(_TEXT) if issubclass(schema["cls"], str) else {}


@lru_cache(maxsize=1024)  # every caller lists the same tools, and pydantic is slow at this
def _data(function: Callable[..., Any], untrusted: tuple[str, ...]) -> Schema:
    hint = typing.get_type_hints(function).get("return", Any)
    if Output in (hint, typing.get_origin(hint)):
        hint = next(iter(typing.get_args(hint)), Any)
    # In a list, because pydantic takes no config for a bare dataclass.
    adapter = TypeAdapter(list[hint], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
    whole = adapter.json_schema(mode="serialization", schema_generator=_Generator)
    schema = _inlined(whole["items"], whole.get("$defs", {}))
    for path in untrusted:
        if path != "error.detail":
            schema = _marked(schema, [] if path == "*" else path.split("."))
    return schema


def _inlined(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """Without references, or the titles and docstrings that were written for programmers."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        others = {key: item for key, item in definitions.items() if key != name}
        return _inlined(definitions.get(name, {}), others)  # inside itself, a type is left open
    dropped = ("title", "description", "default", "discriminator")
    schema = {key: item for key, item in schema.items() if key not in dropped}
    for key, item in schema.items():
        if key in ("items", "additionalProperties", "propertyNames") and isinstance(item, dict):
            schema[key] = _inlined(item, definitions)
        elif key in ("anyOf", "oneOf", "prefixItems"):
            schema[key] = [_inlined(choice, definitions) for choice in item]
        elif key == "properties":
            schema[key] = {field: _inlined(spec, definitions) for field, spec in item.items()}
    return schema


def _marked(schema: Schema, path: Sequence[str]) -> Schema:
    """What the gate's `mark` does to a value, done to its schema."""
    if "anyOf" in schema:
        return {"anyOf": [_marked(choice, path) for choice in schema["anyOf"]]}
    if "oneOf" in schema or "prefixItems" in schema:
        return {}
    if "items" in schema:
        return _list(_marked(schema["items"], path))
    if schema.get("type") == "string" or (schema.get("type") == "object" and not path):
        return _UNTRUSTED
    if path and path[0] in (fields := schema.get("properties", {})):
        return schema | {"properties": fields | {path[0]: _marked(fields[path[0]], path[1:])}}
    return {"type": "object"} if "additionalProperties" in schema else schema
