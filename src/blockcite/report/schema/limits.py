"""How large a saved report may be, so that a small file cannot cost much time or memory."""

from collections.abc import Mapping
from typing import Any

from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError

MAX_BYTES = 50_000_000
"""Of a report that is loaded whole. A long profile can be larger, and is read in parts."""
MAX_ENTRIES = 100_000
"""Of each list, in a report that is loaded whole or in one part."""
MAX_PARTS = 1000
MAX_TEXT = 100_000
"""Characters of a question or a template, beyond those that its lines and calls account for."""
_TEXT_FOR_EACH = 400

_LISTS = ("evidence", "calls", "findings", "gaps", "unknown")


def check_size(fields: Mapping[str, Any], name: object) -> None:
    """`fields` have not been validated yet."""
    counts = {key: _length(fields.get(key), list) for key in _LISTS}
    for key, count in counts.items():
        if count > MAX_ENTRIES:
            message = Phrase(
                "{name} has more than {most:,} entries in `{key}`",
                name=name,
                most=MAX_ENTRIES,
                key=key,
            )
            raise UsageError(message)
    room = MAX_TEXT + _TEXT_FOR_EACH * (counts["evidence"] + counts["calls"])
    for key in ("question", "template"):
        if _length(fields.get(key), str) > room:
            message = Phrase(
                "{name} has a {key} that is too long: over {room:,} characters",
                name=name,
                key=key,
                room=room,
            )
            raise UsageError(message)


def _length(value: Any, kind: type[list[Any] | str]) -> int:
    return len(value) if isinstance(value, kind) else 0
