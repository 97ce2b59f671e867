"""Settings in the working folder may be a stranger's. They are named, and the person decides.

A yes is kept in the state folder, under the file's hash, with the effects that were shown.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from blockcite.runtime.errors import UsageError
from blockcite.runtime.reading import read_toml
from blockcite.runtime.terminal import confirm_now
from blockcite.runtime.writing import write_whole
from blockcite.session.effects import files_in_use
from blockcite.session.notices import warn
from blockcite.session.settings import FILE_NAME, Settings, load_settings, state_folder

Effects = Mapping[Path, Sequence[str]]
"""By file, what it would do."""
QUESTION = "Trust this, until the content changes? [y/N] "
_MOST_KEYS = 12


def trusted_settings(**flags: Any) -> Settings:
    """`load_settings`, as every front end takes them."""
    settings = load_settings(**flags)
    in_use = files_in_use(settings)
    for path in in_use:
        sets = (
            f" It sets {_keys(settings)}." if path == settings.file and settings.file_keys else ""
        )
        warn(f"Using {path}, from the working folder.{sets}")
    untrusted = {
        path: effects
        for path, effects in in_use.items()
        if effects and set(effects) - accepted(path)
    }
    if untrusted:
        _decide(untrusted, settings)
    return settings


def _keys(settings: Settings) -> str:
    keys = [key[:60] for key in settings.file_keys]
    return ", ".join(keys[:_MOST_KEYS]) + (" and more" if keys[_MOST_KEYS:] else "")


def _decide(untrusted: Effects, settings: Settings) -> None:
    warn(*described(untrusted))
    answer = confirm_now(QUESTION)
    if answer:
        for path, effects in untrusted.items():
            try:
                remember(path, effects)
            except OSError as error:
                warn(f"That holds for this run only: {error.filename}: {error.strerror}.")
    elif answer is not None:
        raise UsageError("the working folder is not trusted, so nothing was done")
    elif settings.refuse_untrusted or _state_folder_refuses():
        raise UsageError("the working folder is not trusted. If it is yours, run `blockcite trust`")
    else:
        warn(
            "Warning: the working folder is not trusted, and is used as nobody can be asked. "
            "`blockcite trust` ends this warning; --refuse-untrusted stops such a run."
        )


def _state_folder_refuses() -> bool:
    """The working folder's file takes the place of this one, but not of this key."""
    path = state_folder() / FILE_NAME
    return path.is_file() and read_toml(path).get("refuse_untrusted", False) is not False


def described(files: Effects) -> list[str]:
    return [
        line
        for path, effects in files.items()
        for line in (f"{path.name} would:", *(f"  - {effect}" for effect in effects))
    ]


def accepted(path: Path) -> set[str]:
    """The effects that the person has allowed a file with this content."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # they are then asked again
        record = json.loads(_record_of(path).read_bytes())
        return set(record["effects"]) if record["format"] == 1 else set()
    return set()


def remember(path: Path, effects: Iterable[str]) -> None:
    state_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    (record := _record_of(path)).parent.mkdir(exist_ok=True)
    fields = {"format": 1, "file": str(path), "effects": sorted(accepted(path).union(effects))}
    write_whole(record, json.dumps(fields, indent=2) + "\n")


def forget(path: Path) -> None:
    _record_of(path).unlink(missing_ok=True)


def _record_of(path: Path) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return state_folder() / "trusted" / f"{digest}.json"
