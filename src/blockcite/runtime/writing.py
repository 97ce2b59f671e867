"""Writing a file in one step, so that a reader finds the old one or the new, and never a part."""

import errno
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")


def write_whole(path: Path, content: bytes | str | Iterable[str]) -> None:
    """Text is written as UTF-8. If it fails, whatever was at `path` is as it was."""
    pieces = [content] if isinstance(content, bytes | str) else content
    encoded = (piece.encode() if isinstance(piece, str) else piece for piece in pieces)
    try:
        if is_stream(path):
            with path.open("ab") as stream:
                stream.writelines(encoded)
        else:
            _replace(real_path(path), encoded)
    except OSError as error:  # it would name the draft, or no file at all
        raise OSError(error.errno, error.strerror, str(path)) from None


def is_stream(path: Path) -> bool:
    """A pipe or a device, which holds nothing to lose, and must not be replaced."""
    return path.as_posix().startswith(_STREAMS) or (path.exists() and not path.is_file())


def real_path(path: Path) -> Path:
    """Without links. Unlike `Path.resolve`, it raises nothing for a loop of them."""
    return Path(os.path.realpath(path))


def check_writable(path: Path) -> None:
    """Renaming needs only the folder's permission, so the file's own is asked for here."""
    real = real_path(path)
    if not all(os.access(each, os.W_OK) for each in (real.parent, real) if each.exists()):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(path))


def _replace(path: Path, pieces: Iterable[bytes]) -> None:
    check_writable(path)
    draft = path.with_name(f".blockcite-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)  # before a private file's content is in it
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
