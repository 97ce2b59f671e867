"""Checks against a stranger's JSON Schema, which can neither fetch anything nor run for long."""

from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import extend, validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

MAX_STEPS = 100_000
_BY_PATTERN = ("patternProperties", "additionalProperties", "unevaluatedProperties")


class UnusableSchema(ValueError):
    """The message is ours, and holds nothing of the schema."""


def check_schema(schema: dict[str, Any]) -> None:
    try:
        _dialect(schema).check_schema(_tamed(schema))
    except (SchemaError, RecursionError):
        raise UnusableSchema("it is not valid JSON Schema") from None


def faults(schema: dict[str, Any], arguments: dict[str, Any]) -> list[str]:
    """What is wrong with the arguments. The words may quote the schema."""
    check_schema(schema)
    dialect, steps = _dialect(schema), count()

    def counted(keyword: Callable[..., Any]) -> Callable[..., Any]:
        def check(*given: Any) -> Iterator[Any]:
            if next(steps) > MAX_STEPS:
                raise UnusableSchema(f"checking against it takes more than {MAX_STEPS} steps")
            yield from keyword(*given) or ()

        return check

    bounded = extend(dialect, {name: counted(check) for name, check in dialect.VALIDATORS.items()})
    try:
        errors = bounded(_tamed(schema), registry=Registry()).iter_errors(arguments)
        return [f"{error.json_path}: {error.message[:200]}" for error in islice(errors, 6)]
    except (Unresolvable, RecursionError):
        raise UnusableSchema("a $ref in it leads nowhere, or round in a circle") from None


def _dialect(schema: dict[str, Any]) -> Any:
    named = isinstance(schema.get("$schema"), str)
    return validator_for(schema, Draft202012Validator) if named else Draft202012Validator


def _tamed(node: Any) -> Any:
    """Without regular expressions, which cannot be interrupted: the server applies its own.

    `$schema` goes too, as an inner one would switch to a validator that counts no steps.
    """
    if isinstance(node, list):
        return [_tamed(item) for item in node]
    if not isinstance(node, dict):
        return node
    for key in ("$ref", "$dynamicRef"):
        if isinstance(node.get(key), str) and not node[key].startswith("#"):
            raise UnusableSchema("a $ref in it points outside it")
    dropped = [key for key in ("pattern", "$schema") if isinstance(node.get(key), str)]
    dropped += _BY_PATTERN if "patternProperties" in node else ()
    return {key: _tamed(item) for key, item in node.items() if key not in dropped}
