"""The state folder, for the commands that only read it."""

from contextlib import closing
from pathlib import Path

from blockcite.cli._output import tell
from blockcite.runtime.audit import AuditLog
from blockcite.session.settings import state_folder


def folder_to_read() -> Path:
    """A mistyped folder would otherwise pass for an empty one."""
    if not (folder := state_folder()).is_dir():
        tell(f"There is no state folder at {folder.absolute()}. BLOCKCITE_HOME says where it is.")
    return folder


def audit_log() -> closing[AuditLog]:
    return closing(AuditLog(folder_to_read() / "audit.db", only_reads=True))
