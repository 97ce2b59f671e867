"""What the audit log says of each tool, and what that suggests."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

ENOUGH = 20
"""Tasks or calls, before a pattern is worth a suggestion."""
_NEARLY_ALWAYS, _OFTEN = 0.9, 0.25
_ASKED_FOR = 3
_LOOP_TOOLS = ("submit_answer", "check_answer", "read_more", "show_tools")


@dataclass
class Usage:
    statuses: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    tasks: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each tool, its calls in each task."""
    missing: Counter[str] = field(default_factory=Counter)
    """Names that were called, and that no tool has."""

    def add(self, records: Iterable[Mapping[str, Any]]) -> "Usage":
        """`verify` and the playbook choose no tools, so only their failures would tell anything."""
        for record in (r for r in records if r.get("event") == "result"):
            name = str(record.get("tool"))
            if record.get("code") == "unknown_tool":
                self.missing[name] += 1
                continue
            self.statuses[name][str(record.get("status"))] += 1
            if record.get("agent") not in ("verify", "profile", "demo"):
                self.tasks[name][str(record.get("task"))] += 1
        return self

    def rows(self, listed: Collection[str]) -> list[dict[str, Any]]:
        rows = []
        for name in dict.fromkeys([*self.statuses, *listed]):
            counts = self.statuses.get(name, Counter())
            failed = counts.total() - counts["ok"] - counts["empty"]
            share = round(failed / counts.total(), 4) if counts else None
            row = {"tool": name, "calls": counts.total(), "failed": failed, "failure_rate": share}
            rows.append(row | {"statuses": dict(counts)})
        return sorted(rows, key=lambda row: -int(str(row["calls"])))

    def suggestions(self, listed: Collection[str]) -> Iterator[str]:
        tasks = {name: set(t) for name, t in self.tasks.items() if name not in _LOOP_TOOLS}
        total = len(set().union(*tasks.values()))
        for first, second in combinations(tasks, 2):
            both, either = len(tasks[first] & tasks[second]), len(tasks[first] | tasks[second])
            if both >= ENOUGH and both >= _NEARLY_ALWAYS * either:
                yield f"Merge {first} and {second}: {both} of the {either} tasks with one use both."
        for name in (name for name in listed if name not in tasks and total >= ENOUGH):
            yield f"Drop {name}, or reword it: none of {total} tasks chose it."
        for name, count in self.missing.most_common():
            if count >= _ASKED_FOR:
                yield f"Add {name}, or say what to use instead: it was called {count} times."
        for name, calls in self.tasks.items():
            if len(calls) >= ENOUGH and calls.total() >= 10 * len(calls):
                yield f"Add a form of {name} that takes a list: a task calls it 10 times or more."
        for name, counts in self.statuses.items():
            if counts.total() >= ENOUGH and counts["invalid_argument"] >= _OFTEN * counts.total():
                wrong = f"{counts['invalid_argument']} of {counts.total()}"
                yield f"Reword the parameters of {name}: {wrong} calls were malformed."
