from enum import StrEnum
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from blockcite.runtime import Status, Task, ToolError, tool


class Floor(StrEnum):
    LOW = "low"
    HIGH = "high"


class Room(BaseModel):
    seats: int


@tool(effect="read")
def book(
    task: Task,
    schema: Annotated[str, Field(description="a plan")],
    floors: list[Floor],
    hours: float,
    kind: Literal["a", "b"],
):
    """Books a room.
    Costs nothing."""


GOOD = {"schema": "s", "floors": ["low"], "hours": 1.5, "kind": "a"}


def test_a_typed_function_becomes_a_flat_schema_with_every_parameter_required():
    assert book.definition() == {
        "name": "book",
        "description": "Books a room. Costs nothing.",
        "input_schema": {
            "type": "object",
            "properties": {
                "schema": {"type": "string", "description": "a plan"},
                "floors": {"type": "array", "items": {"type": "string", "enum": ["low", "high"]}},
                "hours": {"type": "number"},
                "kind": {"type": "string", "enum": ["a", "b"]},
            },
            "required": ["schema", "floors", "hours", "kind"],
            "additionalProperties": False,
        },
    }
    assert book.validate(GOOD)["floors"][0] is Floor.LOW


def test_a_declaration_that_breaks_the_contract_is_refused():
    def default(a: int = 1):
        "Doc."

    def hidden_default(a: Annotated[int, Field(default=1)]):
        "Doc."

    def untyped(a):
        "Doc."

    def starred(*a: int):
        "Doc."

    def nested(a: list[Room]):
        "Doc."

    def 读(a: int):
        "Doc."

    def undescribed(a: int):
        return a

    for function, why in [
        (default, "has a default"),
        (hidden_default, "has a default"),
        (untyped, "type annotation"),
        (starred, "by name"),
        (nested, "flat"),
        (读, "letters"),
        (undescribed, "docstring"),
    ]:
        with pytest.raises(TypeError, match=why):
            tool(effect="read")(function).definition()


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({}, "schema: is required"),
        (GOOD | {"extra": 1}, "extra: is not a known name"),
        (GOOD | {"floors": ["roof"]}, "floors.0"),
        (GOOD | {"hours": float("nan")}, "hours"),
        (GOOD | {"schema": object()}, "not JSON"),
        (GOOD | {"schema": "x" * 70_000}, "longer than"),
        ('{"schema": ', "Invalid JSON"),
        (None, "object"),
    ],
)
def test_a_fault_in_the_arguments_is_named(arguments, why):
    with pytest.raises(ToolError, match=why) as caught:
        book.validate(arguments)
    assert caught.value.status is Status.INVALID_ARGUMENT
