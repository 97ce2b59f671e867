"""The operator's ABI files and folders, which the setting `abis` names."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from blockcite.evm.abi.json_abi import entries_in, signatures_in
from blockcite.evm.abi.signatures import Signature
from blockcite.language import Phrase
from blockcite.runtime import Status, ToolError
from blockcite.runtime.errors import UsageError
from blockcite.runtime.reading import parse_json, read_limited
from blockcite.runtime.untrusted import escape
from blockcite.runtime.writing import real_path

MAX_FILE_BYTES = 20_000_000
MAX_VALUES = 1_000_000
MAX_LINES = 100_000
MAX_SIGNATURES = 50_000
MAX_FOLDER_BYTES = 500_000_000
MAX_FOLDER_ENTRIES = 20_000
MAX_FOLDER_DEPTH = 16

_SUFFIXES = (".json", ".abi")
_PASSED_OVER = re.compile(r"\..*|build-info|node_modules|.*\.dbg\.json", re.S)
_MEANT_AS_JSON = re.compile(r'^[ \t]*[\[{"]', re.M)
"""On any line, so that a comment or a Markdown fence above it is blamed as a fault of JSON."""
_COMMENT = re.compile(r"(#|//).*")
_NO_ABI = "holds no ABI: no array of entries, artifact, metadata, getabi reply or declarations"


def read_abis(paths: Iterable[Path]) -> list[Signature]:
    """Each signature once, in the order of the paths. A `ToolError` names a faulty file."""
    found: dict[Signature, None] = {}
    for path in paths:
        try:
            for signatures in _of_folder(path) if path.is_dir() else [_of_named_file(path)]:
                found |= dict.fromkeys(signatures)
                if len(found) > MAX_SIGNATURES:
                    message = Phrase("brings the signatures to over {most:,}", most=MAX_SIGNATURES)
                    raise _unusable(path.name, message)
        except OSError as error:
            name = Path(error.filename or path).name
            raise _unusable(name, Phrase("cannot be read: {cause}", cause=error.strerror)) from None
    return list(found)


def _of_named_file(path: Path) -> list[Signature]:
    if not path.is_file():
        raise _unusable(path.name, "is missing, or is neither a file nor a folder")
    if (signatures := _of_file(path, path.name)) is None:
        raise _unusable(path.name, _NO_ABI)
    return signatures


def _of_folder(folder: Path) -> Iterator[list[Signature]]:
    """Build tools keep other JSON among their artifacts, so here that is no fault."""
    root = real_path(folder)
    # A link that leads out is not followed: trust was given for the folder.
    files = [path for path in _files_in(root) if real_path(path).is_relative_to(root)]
    if sum(path.stat().st_size for path in files) > MAX_FOLDER_BYTES:
        message = Phrase("holds more than {most} MB of JSON", most=MAX_FOLDER_BYTES // 10**6)
        raise _unusable(root.name, message)
    has_abi = False
    for path in files:
        if (found := _of_file(path, path.relative_to(root.parent).as_posix())) is not None:
            has_abi = True
            yield found
    if not has_abi:
        raise _unusable(root.name, "is a folder with no ABI in a .json or .abi file")


def _files_in(root: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    seen = 0
    for parent, folders, names in os.walk(root, onerror=fail):
        if (seen := seen + len(folders) + len(names)) > MAX_FOLDER_ENTRIES:
            message = Phrase("holds more than {most:,} files and folders", most=MAX_FOLDER_ENTRIES)
            raise _unusable(root.name, message)
        if len(Path(parent).relative_to(root).parts) > MAX_FOLDER_DEPTH:
            message = Phrase("has folders nested over {most} deep", most=MAX_FOLDER_DEPTH)
            raise _unusable(root.name, message)
        folders[:] = sorted(name for name in folders if not _PASSED_OVER.fullmatch(name))
        paths = (Path(parent, name) for name in sorted(names) if not _PASSED_OVER.fullmatch(name))
        yield from (path for path in paths if path.suffix.lower() in _SUFFIXES and path.is_file())


def _of_file(path: Path, name: str) -> list[Signature] | None:
    """None if it is JSON of another kind."""
    try:
        content = read_limited(path, MAX_FILE_BYTES, "an ABI file")
    except UsageError:
        message = Phrase("is larger than {most} MB", most=MAX_FILE_BYTES // 10**6)
        raise _unusable(name, message) from None
    try:
        text = content.decode(json.detect_encoding(content))
        if not text.strip():
            raise _unusable(name, "is empty")
        if _MEANT_AS_JSON.search(text):
            entries = entries_in(parse_json(content, "it", MAX_VALUES))
            return None if entries is None else list(signatures_in(entries))
        if max(map(text.count, "\r\n")) > MAX_LINES or sum(map(text.count, "(,")) > MAX_VALUES:
            raise ValueError(f"it has more than {MAX_LINES:,} lines or {MAX_VALUES:,} values")
        lines = (_COMMENT.sub("", line) for line in re.split(r"\r\n?|\n", text))
        return list(signatures_in(lines, called="line"))
    except UnicodeError:
        raise _unusable(name, "is not UTF-8 text; save it as UTF-8") from None
    except (UsageError, ValueError) as error:
        raise _unusable(name, Phrase("is faulty: {error}", error=str(error))) from None


def _unusable(name: str, why: str) -> ToolError:
    """No whole path is given, because errors are repeated in reports."""
    advice = "Do not retry. The operator must fix it, or abis in blockcite.toml."
    message = Phrase("abis: {name} {why}", name=escape(name), why=why)
    return ToolError(Status.UNAVAILABLE, "abi_file", message, advice)
