"""What an endpoint can do, learned from its replies and remembered for a day."""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from blockcite.runtime.writing import write_whole

ALL_METHODS = "*"
_LIFETIME = 24 * 3600


@dataclass
class Traits:
    format: int = 1
    learned_at: float = field(default_factory=time.time)
    batch_size: int | None = None
    """The most requests that one batch may hold, if a limit was met."""
    burst: int = 0
    """The most calls that it was seen to serve in one second."""
    rates: dict[str, Any] = field(default_factory=dict)
    """The `Rate` of each method that has a limit of its own, and under `*` that of the others."""
    log_addresses: int | None = None
    """The most contracts that one log request may name, if a limit was met."""
    log_span: int | None = None
    """The most blocks that one log request may span, if a limit was met."""
    log_depth: int = 0
    """How many blocks back it was seen to serve logs."""
    logs_whole: int = 0
    """The longest list of logs that was checked and found not to be cut short."""
    logs_cut_at: int | None = None
    """The length at which a list of logs was found to be cut short with no error."""
    needs_address: bool = False
    refuses_all_blocks: bool = False
    """Whether one log request for the whole history failed, or was slow."""
    rejects_hash: bool = False


def traits_path(folder: Path, url: str) -> Path:
    """Named by a hash, because a URL may hold a key."""
    return folder / f"{hashlib.sha256(url.encode()).hexdigest()[:32]}.json"


def load_traits(path: Path) -> Traits:
    with suppress(OSError, ValueError, TypeError):  # only a cache: what is lost is learned again
        traits = Traits(**json.loads(path.read_bytes()))
        if traits.format == Traits.format and time.time() - traits.learned_at < _LIFETIME:
            return traits
    return Traits()


def save_traits(path: Path, traits: Traits) -> None:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, json.dumps(asdict(traits)))
