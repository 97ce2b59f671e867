"""The facts that a task has been given, by id."""

from collections.abc import Iterator, Mapping

from blockcite.runtime.facts import Fact
from blockcite.runtime.provenance import Origin


class FactBook(Mapping[str, Fact]):
    """An id is never reused, and a repeated call gets its old ids back."""

    def __init__(self) -> None:
        self._by_id: dict[str, Fact] = {}
        self._alike: dict[tuple[str | None, ...], list[Fact]] = {}
        self._last = 0

    def issue(self, fact: Fact, origin: Origin) -> Fact:
        alike = self._like(fact)
        for known in alike:
            if known.origin == origin and known == fact:
                return known
        self._last += 1
        alike.append(issued := fact.but(id=f"f{self._last}", origin=origin))
        self._by_id[issued.id] = issued
        return issued

    def adopt(self, fact: Fact) -> Fact:
        """Take in a fact under the id that it already has."""
        self.reserve(fact.id)
        self._by_id[fact.id] = fact
        self._like(fact).insert(0, fact)  # a repeat gets this id
        return fact

    def _like(self, fact: Fact) -> list[Fact]:
        """The facts that read the same. A few strings are quicker to hash than a whole fact."""
        return self._alike.setdefault((fact.wording, fact.value, fact.unit, fact.name), [])

    def reserve(self, fact_id: str) -> None:
        self._last = max(self._last, int(fact_id[1:]))

    def __getitem__(self, fact_id: str) -> Fact:
        return self._by_id[fact_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_id)

    def __len__(self) -> int:
        return len(self._by_id)
