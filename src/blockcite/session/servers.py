"""A session that also has the tools of the lock file's servers."""

import asyncio
from collections.abc import Collection, Mapping, Sequence

from blockcite.foreign.lock import Pinned, read_lock
from blockcite.foreign.server import Server
from blockcite.foreign.tools import tools_of
from blockcite.runtime import Role, Tool
from blockcite.runtime.errors import UsageError
from blockcite.session.session import Session
from blockcite.session.settings import FILE_NAME, ServerSettings, Settings


def pinned_servers(settings: Settings, wanted: Collection[str] = ()) -> Mapping[str, Pinned]:
    """All that the lock file holds, which must include those `wanted`."""
    path = settings.lock_file
    if not path.exists():
        raise UsageError(f"there is no {path}. Make it with `blockcite mcp pin NAME -- COMMAND`")
    servers = read_lock(path)
    for name in sorted(set(wanted).difference(servers)):
        raise UsageError(f"no server is called {name} in {path}. It has: {', '.join(servers)}")
    return servers


class ServerSession(Session):
    def __init__(
        self,
        settings: Settings,
        own: Sequence[Tool],
        granted: Collection[str],
        gateway: bool = False,
    ) -> None:
        """The default role gains the servers `granted`. A `gateway` has those alone, or all."""
        self._servers, self._gateway = [], gateway
        foreign: list[Tool] = []
        servers = pinned_servers(settings, granted)
        granted = granted or (servers if gateway else ())
        for name, pinned in servers.items():
            table = settings.servers.get(name, ServerSettings())
            self._servers.append(Server(name, pinned, settings.lock_file.parent, table.seconds))
            foreign += tools_of(self._servers[-1], table.read_only)
        for name in sorted(settings.servers.keys() - servers.keys()) if granted else ():
            raise UsageError(f"[servers.{name}] in {FILE_NAME} names no pinned server")
        self._foreign = frozenset(tool.name for tool in foreign)
        self._granted = frozenset(tool.name for tool in foreign if tool.third_party in granted)
        super().__init__(settings, [*own, *foreign])
        if granted and not any(t.name in self._granted for t in self.tools_for(self.role)):
            raise UsageError(
                f"role {self.role.name} has no tool of {', '.join(granted)}. A role in "
                f"{FILE_NAME} must list them under `tools`, as NAME__tool"
            )

    def role_named(self, name: str | None) -> Role:
        role = super().role_named(name)
        table = self.settings.roles.get(role.name)
        tools = role.tools or frozenset()
        if table is None:
            tools = tools - self._foreign | self._granted
        elif table.tools is None:  # "the tools that read" never means a stranger's
            tools -= self._foreign
        return role.model_copy(update={"tools": tools & self._granted if self._gateway else tools})

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))
        await super().close()
