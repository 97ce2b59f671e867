"""A tool's schema as the hosted APIs take it. One that they refuse fails the whole request.

What is left out only guided the model: the gate holds a call to the whole schema.
"""

from typing import Any

_UNIONS = ("oneOf", "anyOf", "allOf")
_REFUSED_AT_THE_TOP = (*_UNIONS, "enum", "const", "not")
_REFUSED = ("$schema", "discriminator", "examples", "exclusiveMinimum", "exclusiveMaximum")
_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_SCHEMAS = (*_UNIONS, "items", "prefixItems", "additionalProperties", "not")


def portable(schema: dict[str, Any]) -> dict[str, Any]:
    """A union at the top becomes one object, with the properties of all its choices."""
    properties = dict(schema["properties"])
    for choices in (schema[key] for key in _UNIONS if isinstance(schema.get(key), list)):
        for choice in choices:
            if isinstance(choice, dict) and isinstance(choice.get("properties"), dict):
                properties = choice["properties"] | properties
    top = {key: item for key, item in schema.items() if key not in _REFUSED_AT_THE_TOP}
    plain: dict[str, Any] = _plain(top | {"properties": properties})
    return plain


def _plain(spec: Any) -> Any:
    if isinstance(spec, list):
        return [_plain(each) for each in spec]
    if not isinstance(spec, dict):
        return spec
    plain = {key: item for key, item in spec.items() if key not in _REFUSED}
    for key, item in plain.items():
        if key in _SCHEMAS_BY_NAME and isinstance(item, dict):
            plain[key] = {name: _plain(each) for name, each in item.items()}
        elif key in _SCHEMAS:
            plain[key] = _plain(item)
    if "const" in plain:
        plain["enum"] = [plain.pop("const")]
    if plain.get("type") == "array":
        plain.setdefault("items", {})
    return plain
