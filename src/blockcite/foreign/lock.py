"""The lock file: for each server, how to reach it and what a person saw it list."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from blockcite.foreign.listing import Listing, public_name, readable
from blockcite.foreign.target import Target
from blockcite.runtime.errors import UsageError
from blockcite.runtime.reading import FailsFast, check_json_size, read_limited
from blockcite.runtime.tool import describe_errors
from blockcite.runtime.writing import write_whole

MAX_LOCK_BYTES = 32_000_000
MAX_LOCK_VALUES = 300_000


class Pinned(FailsFast, BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    target: Target
    listing: Listing


class _Lock(FailsFast, BaseModel):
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
    content = read_limited(path, MAX_LOCK_BYTES, "a lock file")
    check_json_size(content, path, MAX_LOCK_VALUES)
    try:
        servers = _Lock.model_validate_json(content).servers
    except ValidationError as error:
        raise UsageError(
            f"{path} is not a lock file of format 1 ({describe_errors(error)}). "
            "Restore it, or delete it and run `blockcite mcp pin` again"
        ) from None
    for name, pinned in servers.items():
        check_names(name, pinned.listing)
    return servers


def write_lock(path: Path, servers: Mapping[str, Pinned]) -> None:
    lock = _Lock(format=1, servers=dict(servers))
    write_whole(path, readable(json.loads(lock.model_dump_json(exclude_defaults=True))) + "\n")
