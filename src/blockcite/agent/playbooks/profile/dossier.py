"""What a report holds on one target: its lines of evidence, and the calls that were made for it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from pydantic import JsonValue

from blockcite.language import Language, listed, speaker
from blockcite.report.schema import CallMade, Evidence
from blockcite.runtime import Status
from blockcite.runtime.facts import Measure, measure_class

M = TypeVar("M")
Item = tuple[str, bool]
"""Its words, and whether it carries a warning."""

MOST_NAMED = 12
"""In one sentence."""

_SUBJECT_OF = {
    "inspect_address": "address",
    "get_native_balance": "address",
    "get_holdings": "address",
    "get_positions": "address",
    "inspect_token": "token",
    "list_recent_transfers": "address",
    "get_erc20_balance": "holder",
    "get_token_metadata": "token",
    "get_pool_reserves": "pool",
    "resolve_name": "name",
    "explain_transaction": "tx_hash",
}
"""By tool, the parameter that says whom a call is about."""


def point(line: Evidence) -> str:
    return f"{{{line.id}}}"


def some_of(language: Language, items: Sequence[Item], most: int = MOST_NAMED) -> str:
    """Beyond `most`, it names only those that carry a warning."""
    say = speaker(language)
    named = [words for n, (words, is_flagged) in enumerate(items) if n < most or is_flagged]
    text = listed(language, named)
    return text if len(named) == len(items) else say("{some}, and more in the evidence", some=text)


@dataclass
class Dossier:
    lines: list[Evidence] = field(default_factory=list)
    calls: list[CallMade] = field(default_factory=list)
    _found: dict[tuple[str, type], list[tuple[Evidence, Any]]] = field(default_factory=dict)

    @cached_property
    def _by_kind(self) -> dict[tuple[str, type[Measure] | None], list[tuple[int, Evidence]]]:
        """By tool and by what they say they are, with their places. Most are never asked for."""
        by_kind = defaultdict(list)
        for place, line in enumerate(self.lines):
            by_kind[line.tool, measure_class(line.measure or {})].append((place, line))
        return by_kind

    def facts(self, tool: str, kind: type[M]) -> list[tuple[Evidence, M]]:
        if (tool, kind) not in self._found:
            lines = sorted(
                placed
                for (its_tool, its_kind), alike in self._by_kind.items()
                if its_tool == tool and its_kind and issubclass(its_kind, kind)
                for placed in alike
            )
            self._found[tool, kind] = [(x, m) for _, x in lines if (m := x.meaning())]
        return list(self._found[tool, kind])

    def call(self, tool: str) -> CallMade | None:
        return next((call for call in reversed(self.calls) if call.tool == tool), None)

    def has_failed(self, *tools: str) -> bool:
        """That a thing is absent is an answer, and no failure."""
        answers = (Status.OK, Status.EMPTY, Status.NOT_FOUND)
        return any(call.tool in tools and call.status not in answers for call in self.calls)


class Dossiers:
    """By target, and apart for the pin and for the earlier block that it is compared with."""

    def __init__(self, lines: Iterable[Evidence], calls: Iterable[CallMade]) -> None:
        self._all: defaultdict[tuple[str, bool], Dossier] = defaultdict(Dossier)
        self.changes: dict[tuple[str, ...], Evidence] = {}
        """By the ids of the later value and the earlier."""
        for line in sorted(lines, key=lambda line: int(line.id[1:])):
            self._of(line.tool, line.arguments).lines.append(line)
            if line.arguments.get("expression") == " - ".join(line.inputs):
                self.changes[tuple(line.inputs)] = line
        for call in calls:
            arguments = call.arguments if isinstance(call.arguments, dict) else {}
            self._of(call.tool, arguments).calls.append(call)

    def _of(self, tool: str, arguments: Mapping[str, JsonValue]) -> Dossier:
        is_now = arguments.get("block", arguments.get("to_block", "latest")) == "latest"
        return self._all[str(arguments.get(_SUBJECT_OF.get(tool, ""))), is_now]

    def now(self, target: str) -> Dossier:
        return self._all[target, True]

    def earlier(self, target: str) -> Dossier:
        return self._all[target, False]
