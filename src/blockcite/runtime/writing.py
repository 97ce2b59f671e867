"""Writing a file in one step, so that a reader finds the old one or the new, and never a part."""

import errno
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import gettempdir

_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")
_CANNOT_RENAME = (errno.EBUSY, errno.EXDEV, errno.EACCES, errno.EPERM, errno.EROFS)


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
    needed = real if real.exists() else real.parent
    if needed.exists() and not os.access(needed, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(path))


def _replace(path: Path, pieces: Iterable[bytes]) -> None:
    check_writable(path)
    is_beside = not path.exists() or os.access(path.parent, os.W_OK)
    folder = path.parent if is_beside else Path(gettempdir())
    draft = folder / f".blockcite-{os.urandom(6).hex()}.tmp"
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)  # before a private file's content is in it
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        try:
            draft.replace(path)
        except OSError as error:
            if not path.exists() or error.errno not in _CANNOT_RENAME:
                raise
            _copy_over(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_over(draft: Path, path: Path) -> None:
    """For a file that is mounted alone, as in a container, or is in a read-only folder.

    What is new at its end goes first, so that a full disk shows while the old content is whole.
    """
    old_size = path.stat().st_size
    with draft.open("rb") as new:
        try:
            with path.open("ab") as file:
                new.seek(old_size)
                shutil.copyfileobj(new, file)
        except OSError:
            os.truncate(path, old_size)
            raise
        with path.open("r+b") as file:
            new.seek(0)
            shutil.copyfileobj(new, file)
            file.truncate()
