"""The files that a command is to write, checked before its work and not after."""

from argparse import Namespace
from collections.abc import Iterator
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
_STORED = ("*.db", "*.db-wal", "*.db-shm", "lab/*.db", "trusted/*", "transfers/*/*")


def check_outputs(args: Namespace, settings: Settings | None) -> None:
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
            if source.exists() and _is_same(path, source):
                raise UsageError(f"{flag} would overwrite {path}, {what}; name a new file")
        check_writable(path)


def _inputs(args: Namespace, settings: Settings | None) -> Iterator[tuple[str, Path]]:
    for name, what in _INPUTS.items():
        if path := getattr(args, name, None):
            yield what, path
    if tools := getattr(args, "tools", None):
        yield "the file given with --tools", Path(tools.rpartition(":")[0])
    for flag in ("arms", "questions"):
        for name in (name for names in getattr(args, flag, None) or () for name in names):
            if name.lower().endswith(".toml"):
                yield f"a file given with --{flag}", Path(name)
    home = state_folder()
    yield from (("the settings", path) for path in (Path(FILE_NAME), home / FILE_NAME))
    if settings:
        for path in (settings.lock, *settings.labels, *settings.token_lists):
            yield "a file that the settings use", settings.folder / path
    yield from (
        ("a file of the state folder", path) for each in _STORED for path in home.glob(each)
    )


def _is_same(a: Path, b: Path) -> bool:
    """Links count. Two new files whose names differ only in case are one on some disks."""
    if a.exists() and b.exists():
        return a.samefile(b)
    return not (a.exists() or b.exists()) and str(real_path(a)).lower() == str(real_path(b)).lower()
