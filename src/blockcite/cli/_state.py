"""The state, for the commands that only read it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from blockcite.cli._output import tell
from blockcite.runtime.audit import AuditLog
from blockcite.runtime.state import State, shared_dsn
from blockcite.session.settings import state_folder


def is_missing() -> bool:
    return not (shared_dsn() or state_folder().is_dir())


def folder_to_read() -> Path:
    """A mistyped folder would otherwise pass for an empty one."""
    folder = state_folder()
    if is_missing():
        tell(f"There is no state folder at {folder.absolute()}. BLOCKCITE_HOME says where it is.")
    return folder


def state_to_read() -> closing[State]:
    return closing(State.as_set(folder_to_read()))


@contextmanager
def audit_log() -> Iterator[AuditLog]:
    with state_to_read() as state, closing(AuditLog(state.place("audit"), only_reads=True)) as log:
        yield log


def audit_log_name() -> str:
    return "the audit log in PostgreSQL" if shared_dsn() else str(state_folder() / "audit.db")
