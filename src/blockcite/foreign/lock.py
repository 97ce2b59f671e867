"""The lock file: for each server, how to reach it and what a person saw it list."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from blockcite.foreign.listing import Listing, public_name, readable
from blockcite.foreign.target import Target
from blockcite.runtime.errors import UsageError
from blockcite.runtime.tool import describe_errors

MAX_LOCK_BYTES = 32_000_000


class Pinned(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    target: Target
    listing: Listing


class _Lock(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    servers: dict[str, Pinned]


def check_server_name(name: str) -> None:
    # With no underscore in it, two servers cannot spell the same NAME__tool.
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]{0,23}", name):
        raise UsageError("a server's name is a letter, then at most 23 letters, digits and hyphens")


def check_names(name: str, listing: Listing) -> None:
    check_server_name(name)
    if len({public_name(name, tool) for tool in listing.tools}) < len(listing.tools):
        raise UsageError(f"two tools of {name} would get the same name, so it cannot be pinned")


def read_lock(path: Path) -> dict[str, Pinned]:
    if path.stat().st_size > MAX_LOCK_BYTES:
        raise UsageError(f"{path} is longer than {MAX_LOCK_BYTES} bytes, so it is no lock file")
    try:
        servers = _Lock.model_validate_json(path.read_bytes()).servers
    except ValidationError as error:
        raise UsageError(
            f"{path} is not a lock file of format 1 ({describe_errors(error)}). "
            "Restore it, or delete it and run `blockcite mcp pin` again"
        ) from None
    for name, pinned in servers.items():
        check_names(name, pinned.listing)
    return servers


def write_lock(path: Path, servers: Mapping[str, Pinned]) -> None:
    """A reader finds the old file or the new one, never a part of either."""
    lock = _Lock(format=1, servers=dict(servers))
    text = readable(json.loads(lock.model_dump_json(exclude_defaults=True)))
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            print(text, file=file, flush=True)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
