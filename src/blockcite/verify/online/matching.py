"""Finding a line's fact among those that its call gave when it was made again."""

import json
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from blockcite.report.schema import Evidence
from blockcite.runtime import Fact


class Matcher:
    """It goes by name. Facts that share one, or have none, go by what they mean."""

    def __init__(self, facts: Sequence[Fact]) -> None:
        self._by_name: defaultdict[str, list[Fact]] = defaultdict(list)
        for fact in facts:
            self._by_name[fact.name].append(fact)
        self._by_key: dict[Hashable, Fact] = {}
        for fact in (fact for fact in facts if len(self._by_name[fact.name]) > 1):
            for key in _keys(fact, fact.meaning.to_json()):
                self._by_key.setdefault(key, fact)

    def find(self, line: Evidence) -> Fact | None:
        named = self._by_name[line.name]
        if len(named) < 2:
            return next(iter(named), None)
        found = (self._by_key.get(key) for key in _keys(line, line.measure))
        return next(filter(None, found), named[0])


def _keys(fact: Fact | Evidence, measure: Mapping[str, Any] | None) -> list[Hashable]:
    """The closest match first. A line of format 1 has only its claim to go by."""
    meaning, value = json.dumps(measure, sort_keys=True), (fact.value, fact.unit, fact.subject)
    keys = [(fact.claim, value), (meaning, value), (meaning,), (value,)]
    return [(fact.name, *key) for key in keys]
