"""Opening a session with the tools that its settings call for."""

from collections.abc import Collection, Sequence

from blockcite.runtime import Tool
from blockcite.runtime.errors import UsageError
from blockcite.session.session import Session
from blockcite.session.settings import Settings, state_folder
from blockcite.tools import read_tool


def open_session(
    settings: Settings,
    more_tools: Sequence[Tool] = (),
    *,
    servers: Collection[str] = (),
    gateway: bool = False,
) -> Session:
    """It has every built-in tool, `more_tools`, and those of the lock file's servers.

    The default role gains the `servers` named. With `gateway`, roles keep only servers' tools.
    """
    from blockcite.session.toolbox import built_in_tools  # it loads every tool

    tools = built_in_tools(settings, state_folder())
    for taken in sorted({t.name for t in tools} & {t.name for t in more_tools}):
        raise UsageError(f"a built-in tool is called {taken} already; give yours another name")
    if not (servers or gateway or settings.lock_file.exists()):
        return Session(settings, [*tools, *more_tools])
    from blockcite.session.servers import ServerSession  # the MCP client is slow to import

    return ServerSession(settings, [*tools, *more_tools], servers, gateway)


def open_session_for(name: str, settings: Settings, more_tools: Sequence[Tool] = ()) -> Session:
    """For one call. It has that tool alone, unless there are names to check against the others."""
    names_others = more_tools or settings.roles or settings.lock_file.exists()
    if not names_others and (tool := read_tool(name)):
        return Session(settings, [tool])
    return open_session(settings, more_tools)
