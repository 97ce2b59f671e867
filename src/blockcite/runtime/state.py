"""Where the records that processes share are kept: in a state folder, or in a team's PostgreSQL."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Self

from blockcite.runtime.database import Place
from blockcite.runtime.errors import UsageError

if TYPE_CHECKING:
    from blockcite.runtime.postgres import Postgres


def shared_dsn() -> str:
    """Empty for one person, who has no server."""
    return os.environ.get("BLOCKCITE_STATE_DSN", "").strip()


class State:
    def __init__(self, home: Path | None, dsn: str = "") -> None:
        """With neither, all is kept in memory."""
        self.home = home
        self.server = _server_at(dsn) if dsn else None

    @classmethod
    def as_set(cls, home: Path) -> Self:
        """The folder `home`, unless the environment names a server."""
        return cls(home, shared_dsn())

    def place(self, name: str) -> Place:
        if self.server:
            return self.server.place(name)
        return self.home and self.home / f"{name}.db"

    def close(self) -> None:
        if self.server:
            self.server.close()


def _server_at(dsn: str) -> "Postgres":
    try:
        from blockcite.runtime.postgres import Postgres
    except ImportError:
        raise UsageError(
            'BLOCKCITE_STATE_DSN needs the extra `postgres`: pip install ".[postgres]"'
        ) from None
    return Postgres(dsn)
