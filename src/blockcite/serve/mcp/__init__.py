"""A session's gate as an MCP server, for clients of either protocol generation."""

import os
from dataclasses import dataclass

from mcp.server.stdio import stdio_server

from blockcite.runtime import Role, Tool
from blockcite.runtime.errors import UsageError
from blockcite.serve.mcp.callers import Caller
from blockcite.serve.mcp.check_answer import CHECK_ANSWER
from blockcite.serve.mcp.read_more import READ_MORE
from blockcite.serve.mcp.server import build_server
from blockcite.serve.process import collect_often
from blockcite.session.session import Session

__all__ = ["Options", "check_groups", "serve", "server_tools"]


@dataclass(frozen=True)
class Options:
    http: tuple[str, int] | None = None
    """The host and port to bind. None is stdio."""
    groups: frozenset[str] | None = None


def server_tools() -> list[Tool]:
    """What a session needs beside its own tools to be served. A gateway needs only `READ_MORE`."""
    return [CHECK_ANSWER, READ_MORE]


async def serve(session: Session, options: Options) -> None:
    """Serve what each caller's role grants, until stdin closes or the process is stopped."""
    session.gate.audit.check_takes_records()  # now, and not at a client's first call
    collect_often()

    def caller(name: str, role: Role, is_local: bool) -> Caller:
        narrowed, is_shared = _narrowed(session, role, options), options.http is not None
        return Caller(session, f"mcp:{name}", narrowed, is_local, is_shared=is_shared)

    if options.http is None:
        check_groups(session, [session.role], options.groups)
        server = build_server(caller(f"stdio-{os.urandom(4).hex()}", session.role, True))
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
        return

    from blockcite.serve.mcp.http import serve_http, token_digests

    tokens = session.settings.mcp.tokens
    roles = {n: session.role_named(t.role) if t.role else session.role for n, t in tokens.items()}
    check_groups(session, [*roles.values()] or [session.role], options.groups)
    callers: dict[str | None, Caller] = {
        digest: caller(f"token-{name}", roles[name], False)
        for digest, name in token_digests(tokens).items()
    }
    callers = callers or {None: caller("loopback", session.role, True)}
    await serve_http(callers, *options.http, session)


def _narrowed(session: Session, role: Role, options: Options) -> Role:
    """What is not listed cannot be called either."""
    if options.groups is None:
        return role
    granted = session.tools_for(role)
    names = frozenset(tool.name for tool in granted if tool.group in {"core", *options.groups})
    return role.model_copy(update={"tools": names})


def check_groups(session: Session, roles: list[Role], groups: frozenset[str] | None) -> None:
    granted = {tool.group for role in roles for tool in session.tools_for(role)}
    if missing := (groups or frozenset()) - granted:
        raise UsageError(
            f"--groups: the role has no tool in {', '.join(sorted(missing))}. It has: "
            f"{', '.join(sorted(granted))}. A tool that writes needs a --role that grants it"
        )
