"""Some tools read more, or word a value otherwise, than for reports up to edition 3.

Each newer line says so in its `extent`. A line with none is read again as it was then.
"""

from pydantic import JsonValue

from blockcite.runtime import Status, ToolError
from blockcite.runtime.result import Earlier

_TODAYS: JsonValue = {"rules": 2}


def extent_of(is_early: bool) -> JsonValue:
    return None if is_early else _TODAYS


def was_early(earlier: Earlier) -> bool:
    if earlier.provenance.extent not in (None, _TODAYS):
        message = "the report does not say in a known way how it was read"
        raise ToolError(Status.UNAVAILABLE, "unknown_extent", message, "Read it anew.")
    return earlier.provenance.extent is None and bool(earlier.facts)


def is_of_stored_data(extent: JsonValue) -> bool:
    """Whether it tells of more than the rules and settings that its call went by."""
    return bool(extent) and not (isinstance(extent, dict) and extent.keys() & {"rules", "settings"})
