"""The lab's data files: those that come with it, and users' copies."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from blockcite.runtime.errors import UsageError
from blockcite.runtime.reading import FailsFast, read_toml
from blockcite.runtime.tool import describe_errors

DATA = Path(__file__).parent / "data"


class Table(FailsFast, BaseModel):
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
    try:
        return shape.model_validate(read_toml(path))
    except ValidationError as error:
        raise UsageError(f"{path}: {describe_errors(error)}") from None
