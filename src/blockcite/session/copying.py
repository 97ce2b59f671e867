"""Copying a state folder into a team's PostgreSQL: all of it or nothing, with no hash changed."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from blockcite.report.store import ReportFolder, ReportTable
from blockcite.runtime import actions, audit, rates
from blockcite.runtime.audit import AuditLog
from blockcite.runtime.audit_check import check_chain
from blockcite.runtime.database import Database, open_database, open_to_read
from blockcite.runtime.errors import UsageError
from blockcite.runtime.state import State
from blockcite.tools.todo import create_todo

_PARTS: dict[str, Sequence[str]] = {
    "actions": actions.MIGRATIONS,
    "audit": audit.MIGRATIONS,
    "rates": rates.MIGRATIONS,
    "todos": create_todo.MIGRATIONS,
}
_APPROVAL = (
    "id binding tool effect arguments agent role after_untrusted expires state decided_by reason"
)
_WRITE = "id key task tool arguments state data"


class BrokenChain(Exception):
    """The folder's audit log does not verify."""


@dataclass(frozen=True)
class Copied:
    counts: dict[str, int]
    """Of what the folder holds, by kind."""
    head: str


def copy_state(home: Path) -> Copied:
    """It can be run again, and then adds what the folder has gained."""
    with ExitStack() as stack:
        state, folder = stack.enter_context(closing(State.as_set(home))), State(home)
        if not state.server:
            raise UsageError("set BLOCKCITE_STATE_DSN to the database that is to get the state")
        if not any((home / name).exists() for name in ("audit.db", "reports")):
            raise UsageError(f"{home} is no state folder: it has no audit.db")
        source = {
            name: stack.enter_context(closing(open_to_read(folder.place(name), migrations)))
            for name, migrations in _PARTS.items()
        }
        log = stack.enter_context(closing(AuditLog(folder.place("audit"), only_reads=True)))
        if (verdict := check_chain(log.rows())).problem:
            raise BrokenChain(verdict.problem)
        target = {name: open_database(state.place(name), each) for name, each in _PARTS.items()}
        shared_log, reports = AuditLog(state.place("audit")), ReportTable(state.place("reports"))
        with target["audit"].transaction(), target["actions"].transaction():
            _copy_log(log, records := verdict.records, shared_log, target["audit"])
            # Each decision there was recorded, and the folder's older state must not undo one.
            replaces = shared_log.head()[0] == records
            ours, theirs = source["actions"], target["actions"]
            counts = {
                "audit records": records,
                "requests for approval": _copy_rows(ours, theirs, "approvals", _APPROVAL, replaces),
                "writes": _copy_rows(ours, theirs, "writes", _WRITE, replaces),
                "rate limits": _copy_rows(
                    source["rates"], target["rates"], "buckets", "key full_at", replaces
                ),
                "follow-up items": _copy_todos(source["todos"], target["todos"]),
                "reports": _copy_reports(ReportFolder(home), reports, replaces),
            }
    return Copied(counts, verdict.head)


def _copy_log(log: AuditLog, records: int, shared: AuditLog, db: Database) -> None:
    there, _ = shared.head()
    in_both = min(there, records)
    if log.hash_at(in_both) != shared.hash_at(in_both):
        raise UsageError(
            "the database has another audit log already, and two chains cannot be joined without "
            "changing their hashes. Nothing was copied. Name an empty database, or keep this "
            "log as a file, with `blockcite audit export` and no BLOCKCITE_STATE_DSN"
        )
    new = (row for row in log.rows(after=there) if row[0] <= records)
    db.executemany("INSERT INTO records VALUES (?, ?, ?)", new)


def _copy_rows(source: Database, target: Database, table: str, names: str, replaces: bool) -> int:
    key, *others = columns = names.split()
    listed, marks = ", ".join(columns), ", ".join("?" * len(columns))
    changes = ", ".join(f"{name} = excluded.{name}" for name in others)
    order = "rowid" if key == "id" else key
    rows = list(source.execute(f"SELECT {listed} FROM {table} ORDER BY {order}"))
    conflict = f"({key}) DO UPDATE SET {changes}" if replaces else "DO NOTHING"
    target.executemany(
        f"INSERT INTO {table} ({listed}) VALUES ({marks}) ON CONFLICT {conflict}", rows
    )
    return len(rows)


def _copy_todos(source: Database, target: Database) -> int:
    query = 'SELECT "user", body FROM todos ORDER BY id'
    rows, there = list(source.execute(query)), set(target.execute(query))
    target.executemany(create_todo.ADD, [row for row in rows if row not in there])
    return len(rows)


def _copy_reports(folder: ReportFolder, table: ReportTable, replaces: bool) -> int:
    saved = list(folder.everyones())
    for kept in saved:
        table.put(kept, folder.content(kept))
        if replaces and (notes := folder.notes(kept)):
            table.keep_notes(kept, notes)
    return len(saved)
