"""The files that a command is to write, checked before its work and not after."""

from argparse import Namespace
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import combinations
from pathlib import Path

from blockcite.runtime.errors import UsageError
from blockcite.runtime.writing import check_writable, is_stream, real_path
from blockcite.session.settings import FILE_NAME, Settings, state_folder

_OUTPUTS = ("out", "csv", "html")
_INPUTS = {
    "file": "the file that it reads",
    "earlier": "the report given with --continue",
    "report": "the report, which `verify` needs",
}
_MOVEMENTS = ("transfers/*/*", "wraps/*/*", "coin/*/*")
_STORED = ("*.db", "*.db-wal", "*.db-shm", "lab/*.db", "trusted/*", *_MOVEMENTS)
_SAVED = ("lab/*.jsonl", "reports/*")


def check_outputs(args: Namespace, settings: Settings) -> None:
    given = {f"--{name}": getattr(args, name, None) for name in _OUTPUTS}
    outputs = {flag: Path(path) for flag, path in given.items() if path and path != "-"}
    for flag, path in outputs.items():
        if path.is_dir() or not path.parent.is_dir():
            raise UsageError(f"{flag}: {path} is not a file in an existing folder")
    files = {flag: path for flag, path in outputs.items() if not is_stream(path)}
    for (flag, path), (other_flag, other) in combinations(files.items(), 2):
        if _is_same(path, other):
            raise UsageError(f"{flag} and {other_flag} both name {path}; give each its own file")
    for flag, path in files.items():
        for what, source in _inputs(args, settings):
            if _is_same(path, source):
                raise UsageError(f"{flag} would overwrite {path}, {what}; name a new file")
        if what_else := _in_a_folder(real_path(path), flag, args, settings):
            raise UsageError(f"{flag} would overwrite {path}, {what_else}; name a new file")
        check_writable(path)


def _inputs(args: Namespace, settings: Settings) -> Iterator[tuple[str, Path]]:
    for name, what in _INPUTS.items():
        if path := getattr(args, name, None):
            yield what, path
    if tools := getattr(args, "tools", None):
        yield "the file given with --tools", Path(tools.rpartition(":")[0])
    for flag in ("arms", "questions"):
        for name in (name for names in getattr(args, flag, None) or () for name in names):
            if name.lower().endswith(".toml"):
                yield f"a file given with --{flag}", Path(name)
    yield from (("the settings", folder / FILE_NAME) for folder in (Path(), state_folder()))
    for path in (settings.lock, *settings.labels, *settings.token_lists, *settings.abis):
        yield "a file that the settings use", settings.folder / path


def _in_a_folder(path: Path, flag: str, args: Namespace, settings: Settings) -> str | None:
    """What `path` is, if it is one of the state folder's, or a document that `ask` reads."""
    if path.is_relative_to(home := real_path(state_folder())):
        is_resumed = flag == "--out" and hasattr(args, "arms")
        kept = _STORED + (_SAVED if path.exists() and not is_resumed else ())
        if any(fnmatch(path.relative_to(home).as_posix(), each) for each in kept):
            return "a file of the state folder"
    if hasattr(args, "question") and path.exists() and settings.document_folders:
        from blockcite.engines.documents.text import READERS

        folders = (real_path(settings.folder / f.expanduser()) for f in settings.document_folders)
        if path.suffix.lower() in READERS and any(map(path.is_relative_to, folders)):
            return "one of your documents"
    return None


def _is_same(a: Path, b: Path) -> bool:
    """Links count. Two new files whose names differ only in case are one on some disks."""
    if a.exists() and b.exists():
        return a.samefile(b)
    return not (a.exists() or b.exists()) and str(real_path(a)).lower() == str(real_path(b)).lower()
