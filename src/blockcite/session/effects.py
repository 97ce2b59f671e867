"""What the working folder's files would do: send data, read elsewhere, or start a command."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from blockcite.agent.providers.table import PROVIDERS
from blockcite.runtime.errors import UsageError
from blockcite.runtime.writing import real_path
from blockcite.session.settings import Settings

if TYPE_CHECKING:
    from blockcite.foreign.target import Target

_KEYS = tuple(dict.fromkeys(key for each in PROVIDERS.values() for key in each.key_variables))
_ALWAYS_NAMED = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")


def files_in_use(settings: Settings, *, with_every_key: bool = False) -> dict[Path, list[str]]:
    """The working folder's files, and their effects. A key that is not set is not sent."""
    found = {}
    if settings.file and settings.is_from_working_folder:
        keys = list(_KEYS) if with_every_key else _keys_in_reach(settings)
        found[settings.file] = list(dict.fromkeys(_of_settings(settings, keys)))
    if is_working_folders_lock(settings) and os.path.isfile(settings.lock_file):  # noqa: PTH113
        linked = () if settings.is_in_file("lock") else _outside(settings, [settings.lock])
        found[settings.lock_file.absolute()] = [*linked, *_of_lock(settings.lock_file)]
    return found


def _keys_in_reach(settings: Settings) -> list[str]:
    """Another provider's key counts only with its model, so that earlier trust still holds."""
    provider = PROVIDERS.get((settings.model or "").partition(":")[0])
    named = (*_ALWAYS_NAMED, *(provider.key_variables if provider else ()))
    return [key for key in _KEYS if key in named and os.environ.get(key)]


def is_working_folders_lock(settings: Settings) -> bool:
    """One that `--lock` names is the person's choice. With no settings, it is looked for here."""
    is_chosen = "lock" in settings.model_fields_set and not settings.is_in_file("lock")
    return not is_chosen and (settings.file is None or settings.is_from_working_folder)


def _of_settings(settings: Settings, keys: list[str]) -> Iterator[str]:
    if settings.base_url and settings.is_in_file("base_url"):
        yield from (f"send {key} to {_server(settings.base_url)}" for key in keys)
    if settings.database:
        variable, views = settings.database.dsn_env, ", ".join(settings.database.views)
        yield f"connect to a database with your {variable}, and read {views}"
    yield from _of_hints(settings)
    named = [*settings.labels, *settings.token_lists, *settings.abis]
    named += [settings.lock] if settings.is_in_file("lock") else []
    named += [folder.expanduser() for folder in settings.document_folders]
    yield from _outside(settings, named)


def _of_hints(settings: Settings) -> Iterator[str]:
    if settings.sourcify_url and settings.is_in_file("sourcify"):
        yield f"send the addresses of contracts to {_server(settings.sourcify_url)}"
    for chain in settings.chain_table().values() if settings.is_in_file("chains") else ():
        if indexer := chain.indexer:
            yield f"send addresses and transaction hashes to {_server(indexer.url)}"
            if indexer.key_env:
                yield f"send your {indexer.key_env} to {_server(indexer.url)}"


def _outside(settings: Settings, paths: list[Path]) -> Iterator[str]:
    for path in paths:
        if not (real := real_path(settings.folder / path)).is_relative_to(
            real_path(settings.folder)
        ):
            yield f"read {real}, which is outside its folder"


def _of_lock(path: Path) -> list[str]:
    from blockcite.foreign.lock import read_lock

    with suppress(UsageError, OSError):  # it then starts nothing, and whatever needs it says why
        servers = read_lock(path).values()
        return [effect for pinned in servers for effect in of_server(pinned.target, path)]
    return []


def of_server(target: "Target", lock: Path) -> Iterator[str]:
    variables = ", ".join(target.variables())
    if target.command:
        given = f", and give it your {variables}" if variables else ""
        yield f"start {json.dumps(shlex.join(target.command))} in {real_path(lock.parent)}{given}"
    elif variables:
        yield f"send your {variables} to {_server(target.url or '')}"


def _server(url: str) -> str:
    """Without the path, which may hold a key, and a user's name, which may pose as the host."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return url
