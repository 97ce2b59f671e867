"""The documents in a role's folders. An id is looked up among them, and never becomes a path."""

import hashlib
import os
import stat
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from blockcite.engines.documents.text import READERS, Unreadable
from blockcite.runtime import Role, Status, ToolError

MAX_FILES = 20_000
MAX_BYTES = 30_000_000


@dataclass(frozen=True)
class SourceFile:
    name: str
    """Its folder's name and its path from there, which another machine's copy has too."""
    path: Path
    seen: os.stat_result

    @property
    def id(self) -> str:
        return "s" + hashlib.sha256(self.name.encode(errors="backslashreplace")).hexdigest()[:12]

    @property
    def stamp(self) -> str:
        seen = self.seen
        return f"{seen.st_ino} {seen.st_size} {seen.st_mtime_ns} {seen.st_ctime_ns}"

    def content(self) -> bytes:
        if self.seen.st_size > MAX_BYTES:
            raise Unreadable(f"it is larger than {MAX_BYTES // 10**6} MB; split it")
        try:
            with open(self.path, "rb", opener=_without_waiting) as file:
                # A link may have taken its place, or a folder's, since it was listed.
                is_same = os.path.samestat(os.fstat(file.fileno()), self.seen)
                if not is_same or self.path.resolve() != self.path:
                    raise Unreadable("it was replaced while it was read")
                return file.read(self.seen.st_size)
        except OSError as error:
            raise Unreadable(f"it cannot be opened ({error.strerror})") from None


def source_files(role: Role) -> dict[str, SourceFile]:
    if not role.folders:
        message = f"role {role.name} has no folders, and so no sources"
        raise ToolError(Status.DENIED, "no_folders", message, "Use a role that has `folders`.")
    found: dict[Path, SourceFile] = {}
    names: Counter[str] = Counter()
    denied = [text.casefold() for text in role.deny]
    for folder in role.folders:
        if not (root := folder.resolve()).is_dir():
            message = f"role {role.name} has a folder that does not exist"
            raise ToolError(Status.UNAVAILABLE, "no_folders", message, "Correct its `folders`.")
        names[root.name] += 1
        label = root.name if names[root.name] == 1 else f"{root.name}~{names[root.name]}"
        for path, seen in _walk(root):
            if not any(text in str(path).casefold() for text in denied):
                name = f"{label}/{path.relative_to(root).as_posix()}"
                found.setdefault(path, SourceFile(name, path, seen))
            if len(found) > MAX_FILES:
                message = f"the role's folders hold more than {MAX_FILES:,} documents"
                raise ToolError(Status.UNAVAILABLE, "too_many", message, "Name smaller folders.")
    return {file.id: file for file in found.values()}


def _walk(root: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """No link is followed, and hidden files and folders are left out."""
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            try:
                seen = path.lstat() if path.suffix.lower() in READERS else None
            except OSError:  # gone since it was listed
                continue
            if seen and stat.S_ISREG(seen.st_mode):
                yield path, seen


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
