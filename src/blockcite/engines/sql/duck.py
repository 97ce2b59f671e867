"""DuckDB, at arm's length: each query runs in a worker process that can be lost."""

import atexit
import json
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from blockcite.engines.sql.database import (
    MEMORY,
    SECONDS,
    Cell,
    View,
    Views,
    as_text,
    failure,
    over_memory,
    over_time,
    paired,
    quoted,
    refusal,
    unreachable,
)

_TYPES = {"uint256": "BIGNUM", "address": "TEXT"}

_turns = threading.Semaphore(2)
_idle: list["Popen[str]"] = []
"""Workers are kept, because starting one costs more than most queries."""


@dataclass
class DuckDB:
    file: Path | None = None
    listed: Sequence[str] = ()
    setup: str = ""
    """Our own statements, run before the query."""
    stand_ins: str = ""
    """The views of `setup`, with no rows: a plan that reads Parquet cannot be inspected."""
    folders: Sequence[Path] = ()
    """Where `setup` may read files."""
    dialect: str = "duckdb"
    _described: tuple[int, Views] | None = field(default=None, init=False)

    def views(self) -> Views:
        """Read anew only when the file has changed."""
        try:
            changed = self.file.stat().st_mtime_ns if self.file else 0
        except OSError:
            raise unreachable() from None
        if not self._described or self._described[0] != changed:
            self._described = changed, self._describe()
        return self._described[1]

    def _describe(self) -> Views:
        relations = [tuple(name.split(".")) for name in self.listed]
        each = "(SELECT list([lower(column_name), column_type]) FROM (DESCRIBE {}))"
        asked = ", ".join(each.format(quoted(relation)) for relation in relations)
        described = zip(relations, self._ask(f"SELECT {asked}", exact=False)[0], strict=True)
        return {r[-1].lower(): View(r, dict(columns)) for r, columns in described}

    def run(self, sql: str, width: int) -> list[list[Cell]]:
        return [paired(row) for row in self._ask(as_text(sql, width, "typeof"), exact=True)]

    def _ask(self, sql: str, exact: bool) -> list[list[Any]]:
        request = {
            "file": self.file and str(self.file.absolute()),
            "folders": [str(folder.absolute()) for folder in self.folders],
            "setup": self.setup,
            "stand_ins": self.stand_ins,
            "sql": sql,
            "exact": exact,
            "seconds": SECONDS,
            "memory": MEMORY,
        }
        with _turns:
            reply = _exchange(json.dumps(request))
        match reply.get("fault"):
            case "time":
                raise over_time(SECONDS)
            case "memory":
                raise over_memory(MEMORY)
            case "database":
                raise unreachable()
            case "query":
                raise failure(reply["words"])
            case "inexact":
                raise refusal(
                    "inexact",
                    "it would round a uint256: *, /, %, avg, abs, round, casts and numbers such "
                    "as 1.5 or 1e18 all make it a float",
                    "Use sum, min, max, + and -, and compare with whole digits. Then multiply or "
                    "divide with calculate; a sum over one token already comes in its units.",
                )
        rows: list[list[Any]] = reply["rows"]
        return rows


def stand_ins(views: Views) -> str:
    """Statements that make these views with no rows."""
    statements = []
    for name, view in views.items():
        nulls = (f"NULL::{_TYPES.get(type_, type_)} AS {c}" for c, type_ in view.columns.items())
        statements.append(
            f"CREATE OR REPLACE VIEW {name} AS SELECT {', '.join(nulls)} WHERE false;"
        )
    return "".join(statements)


def start_worker() -> None:
    _idle.append(_worker())


def _exchange(request: str) -> dict[str, Any]:
    worker = _worker()
    assert worker.stdin and worker.stdout
    began, line = time.monotonic(), ""
    with suppress(BrokenPipeError):
        print(request, file=worker.stdin, flush=True)
        line = worker.stdout.readline()
    if not line.endswith("\n"):  # its watchdog ended it, or an allocation that failed did
        _end(worker)
        return {"fault": "time" if time.monotonic() - began >= SECONDS else "memory"}
    reply: dict[str, Any] = json.loads(line)
    if reply.get("fault") == "memory":
        _end(worker)
    else:
        _idle.append(worker)
    return reply


def _worker() -> "Popen[str]":
    with suppress(IndexError):
        while (worker := _idle.pop()).poll() is not None:
            _end(worker)
        return worker
    command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, encoding="utf-8")


def _end(worker: "Popen[str]") -> None:
    with suppress(BrokenPipeError), worker:
        worker.kill()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())
