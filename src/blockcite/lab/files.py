"""The lab's data files: those that come with it, and users' copies."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from blockcite.runtime.errors import UsageError
from blockcite.runtime.tool import describe_errors

DATA = Path(__file__).parent / "data"
MAX_BYTES = 1_000_000


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


Loaded = TypeVar("Loaded", bound=Table)


def locate(kind: str, name: str) -> Path:
    """`name` is a file's path, or the name of one that comes with the lab."""
    if name.lower().endswith(".toml"):
        return Path(name)
    built_in = {path.stem: path for path in sorted((DATA / kind).glob("*.toml"))}
    if name.lower() not in built_in:
        raise UsageError(f"--{kind}: {name} is no .toml file, and none of: {', '.join(built_in)}")
    return built_in[name.lower()]


def load(shape: type[Loaded], path: Path) -> Loaded:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is larger than {MAX_BYTES} bytes")
    try:
        return shape.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        raise UsageError(f"{path}: {describe_errors(error)}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as that") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not TOML: {error}") from None
