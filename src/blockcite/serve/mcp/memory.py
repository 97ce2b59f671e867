"""A caller's facts and calls, which outlive its pins."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

from blockcite.evm.provenance import on_chain
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Block
from blockcite.runtime import Fact, Result
from blockcite.runtime.database import Database
from blockcite.runtime.fact_book import FactBook
from blockcite.runtime.task import DEFAULT_CALLS
from blockcite.serve.mcp.packing import pack, pack_call, pack_fact, unpack_call, unpack_fact

MAX_FACTS = 20_000
MAX_LISTED = DEFAULT_CALLS
"""Of one pin, how many calls a report can still list."""
MAX_CALLS = 8 * MAX_LISTED
_MAX_PINS = 100
"""Of one reading."""
_PAGE = 64
"""Facts that are cited together were mostly issued together, so they are fetched together."""


@dataclass(frozen=True)
class Trace:
    """What a report needs to know of a fact once its task is gone."""

    result: Result
    task_id: str
    pins: dict[str, Block]
    """By hash. A reading of an earlier block can be made under several."""


class Memory(FactBook):
    """Keeps the newest facts. The id of a forgotten one is not issued again."""

    def __init__(self, db: Database, caller: str) -> None:
        super().__init__()
        self._db, self._caller = db, caller
        self._rows: dict[str, tuple[str, str]] = {}
        """By a fact's id, its reading's mark and its text."""
        self._traces: dict[str, Trace] = {}

    def refresh(self) -> None:
        """Drop what was fetched, which another replica may have changed."""
        self._by_id, self._rows, self._traces = {}, {}, {}

    def __getitem__(self, fact_id: str) -> Fact:
        if fact_id not in self._by_id:
            origin = self.trace(fact_id).result.origin
            if (fact := unpack_fact(self._rows[fact_id][1], fact_id, origin)) is None:
                raise KeyError(fact_id)
            self._by_id[fact_id] = fact
        return self._by_id[fact_id]

    def __iter__(self) -> Iterator[str]:
        query = "SELECT number FROM facts WHERE caller = ? ORDER BY number"
        return iter([f"f{number}" for (number,) in self._db.execute(query, [self._caller])])

    def __len__(self) -> int:
        query = "SELECT count(*) FROM facts WHERE caller = ?"
        return int(self._db.execute(query, [self._caller]).fetchone()[0])

    def trace(self, fact_id: str) -> Trace:
        if fact_id not in self._rows and re.fullmatch("f[0-9]{1,15}", fact_id):
            self._fetch(int(fact_id[1:]) // _PAGE * _PAGE)
        return self._traces[self._rows[fact_id][0]]

    def _fetch(self, first: int) -> None:
        page = "FROM facts WHERE caller = :caller AND number BETWEEN :first AND :last"
        values = {"caller": self._caller, "first": first, "last": first + _PAGE - 1}
        facts = list(self._db.execute(f"SELECT number, reading, body {page}", values))
        readings = self._db.execute(
            "SELECT mark, task, pins, body FROM readings"
            f" WHERE caller = :caller AND mark IN (SELECT reading {page})",
            values,
        )
        for mark, task_id, pins, body in readings:
            blocks = {key: Block(number, key, at) for key, (number, at) in json.loads(pins).items()}
            self._traces[mark] = Trace(unpack_call(body), task_id, blocks)
        self._rows |= {f"f{n}": (mark, body) for n, mark, body in facts if mark in self._traces}

    def enter(self, task: ChainTask, results: Sequence[Result]) -> None:
        """Number their facts, and keep those and the calls. It needs the caller's transaction."""
        query = "SELECT last_fact, last_call FROM callers WHERE name = ?"
        facts, calls = self._db.execute(query, [self._caller]).fetchone()
        self._last, bodies = facts, list(map(pack_call, results))
        for result, body in zip(results, bodies, strict=True):
            if result.origin and result.facts:
                self._issue(result, *self._keep_reading(task, result, body))
        self._db.executemany(
            "INSERT INTO tried VALUES (?, ?, ?, ?)",
            [(self._caller, n, task.id, body) for n, body in enumerate(bodies, calls + 1)],
        )
        self._db.execute(
            "UPDATE callers SET last_fact = ?, last_call = ? WHERE name = ?",
            (self._last, calls + len(results), self._caller),
        )
        if _passes_a_quarter(facts, self._last, MAX_FACTS):
            self._forget_facts(self._last - MAX_FACTS)
        if _passes_a_quarter(calls, calls + len(results), MAX_CALLS):
            old = (self._caller, calls - MAX_CALLS)
            self._db.execute("DELETE FROM tried WHERE caller = ? AND number <= ?", old)
        self.refresh()

    def _keep_reading(self, task: ChainTask, result: Result, body: str) -> tuple[str, bool]:
        """Its mark, and whether the same call was made before."""
        call = json.dumps([result.tool, result.arguments, result.provenance], sort_keys=True)
        mark = sha256(call.encode()).hexdigest()[:32]
        query = "SELECT pins FROM readings WHERE caller = ? AND mark = ?"
        known = self._db.execute(query, (self._caller, mark)).fetchone()
        pins = json.loads(known[0]) if known else {}
        place = on_chain(result.origin).place
        if place and (pin := task.pins.get(place.chain_id)):
            pins[pin.block.hash] = pin.block.number, pin.block.timestamp
        self._db.execute(
            "INSERT INTO readings VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (caller, mark) DO UPDATE SET task = excluded.task, pins = excluded.pins",
            (self._caller, mark, task.id, pack(dict([*pins.items()][-_MAX_PINS:])), body),
        )
        return mark, bool(known)

    def _issue(self, result: Result, mark: str, is_a_repeat: bool) -> None:
        """A repeated call gets its old ids back."""
        query = "SELECT body, number FROM facts WHERE caller = ? AND reading = ?"
        numbers = dict(self._db.execute(query, (self._caller, mark))) if is_a_repeat else {}
        oldest = {inputs: self._oldest(inputs) for inputs in {f.inputs for f in result.facts}}
        issued, new = [], []
        for fact in result.facts:
            if (body := pack_fact(fact)) not in numbers:
                number = numbers[body] = self._last = self._last + 1
                new.append((self._caller, number, oldest[fact.inputs] or number, mark, body))
            issued.append(fact.but(id=f"f{numbers[body]}", origin=result.origin))
        self._db.executemany("INSERT INTO facts VALUES (?, ?, ?, ?, ?)", new)
        result.facts = issued

    def _oldest(self, inputs: Sequence[str]) -> int | None:
        if not inputs:
            return None
        numbers = ", ".join(str(int(each[1:])) for each in inputs)
        query = f"SELECT min(oldest) FROM facts WHERE caller = ? AND number IN ({numbers})"
        found: int | None = self._db.execute(query, [self._caller]).fetchone()[0]
        return found

    def _forget_facts(self, through: int) -> None:
        values = {"caller": self._caller, "through": through}
        self._db.execute("DELETE FROM facts WHERE caller = :caller AND oldest <= :through", values)
        self._db.execute(
            "DELETE FROM readings WHERE caller = :caller"
            " AND mark NOT IN (SELECT reading FROM facts WHERE caller = :caller)",
            values,
        )

    def orphan(self, block_hash: str) -> None:
        """What was read under that pin alone can no longer be cited."""
        with self._db.transaction(self._caller):
            query = "SELECT mark, pins FROM readings WHERE caller = ? AND pins LIKE ?"
            for mark, text in list(self._db.execute(query, (self._caller, f"%{block_hash}%"))):
                pins = {key: pin for key, pin in json.loads(text).items() if key != block_hash}
                change = "UPDATE readings SET pins = ? WHERE caller = ? AND mark = ?"
                self._db.execute(change, (pack(pins), self._caller, mark))
        self.refresh()

    def tried(self, task_ids: Iterable[str]) -> dict[int, Result]:
        """By number, those tasks' calls that no report has listed yet."""
        query = (
            "SELECT number, body FROM tried WHERE caller = ? AND task = ?"
            " ORDER BY number DESC LIMIT ?"
        )
        found = (self._db.execute(query, (self._caller, each, MAX_LISTED)) for each in task_ids)
        return {number: unpack_call(body) for rows in found for number, body in sorted(rows)}

    def unlist(self, task_ids: Iterable[str], through: int) -> None:
        query = "DELETE FROM tried WHERE caller = ? AND task = ? AND number <= ?"
        for task_id in task_ids:
            self._db.execute(query, (self._caller, task_id, through))

    def withdraw(self, result: Result) -> None:
        """So that no report lists it."""
        query = "DELETE FROM tried WHERE caller = ? AND body = ?"
        self._db.execute(query, (self._caller, pack_call(result)))


def _passes_a_quarter(before: int, after: int, most: int) -> bool:
    """Forgetting scans a caller's rows, so it is done only now and then."""
    return before * 4 // most != after * 4 // most
