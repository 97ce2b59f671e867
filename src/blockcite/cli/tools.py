"""Show the tools, and what they add up to."""

import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from blockcite.cli import _tool_aids
from blockcite.cli._flags import add_role_flag, open_session_for_tools

if TYPE_CHECKING:
    from blockcite.runtime import Role, Tool

_MAX_BYTES = 10_000_000
_QUESTIONS = {
    "writes": "Can write",
    "unattended": "Can write with nobody asked",
    "open_ended": "Open-ended",
    "third_party": "Third-party",
    "injection_entrances": "Fields that strangers can write",
}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", title="actions", metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="a role's tools, as a model reads them")
    surface = actions.add_parser("surface", help="the worst that a role's agent could do")
    surface.add_argument(
        "--check", metavar="FILE", type=Path, help="exit 1 if it has grown beyond this saved --json"
    )
    for action in (listing, surface, *_tool_aids.configure(actions)):
        add_role_flag(action)
        action.add_argument("--tools", metavar="FILE.py:NAME", help="a list of tools of your own")
        action.add_argument("--json", action="store_true", help="print JSON")


async def run(args: Namespace) -> int:
    async with open_session_for_tools(args) as session:
        role, settings = session.role, session.settings
        if "default" in settings.roles:  # which holds for one's own tools too, as in `Agent`
            role = session.role_named(settings.role)
        tools = session.tools_for(role)
        if args.action == "stats":
            return _tool_aids.stats(tools, args)
    if args.action == "lint":
        return await _tool_aids.lint(tools, args)
    return _list(tools, args) if args.action == "list" else _surface(tools, role, args)


def _list(tools: Sequence["Tool"], args: Namespace) -> int:
    from blockcite.cli._output import print_json

    if args.json:
        print_json([t.definition() | {"group": t.group, "effect": t.effect} for t in tools])
        return 0
    for tool in tools:
        print(f"{tool.name}({', '.join(tool.parameters)})  [{tool.group}, {tool.effect}]")
        print(textwrap.indent(textwrap.fill(tool.description, 94), "  "), end="\n\n")
    return 0


def _surface(tools: Sequence["Tool"], role: "Role", args: Namespace) -> int:
    from blockcite.cli._output import print_json, tell
    from blockcite.runtime.errors import UsageError
    from blockcite.runtime.reading import parse_json, read_limited
    from blockcite.runtime.surface import growth, surface

    now = surface(tools, role)
    if args.json:
        print_json(now)
    else:
        print(f"Role {role.name} has {len(now['tools'])} tools.")
        for key, question in _QUESTIONS.items():
            line = f"{question}: {', '.join(now[key]) or 'none'}"
            print(textwrap.fill(line, 96, subsequent_indent="  "))
        for name, limits in now["reach"].items():
            reach = (
                f"any {key}" if values is None else f"{key} {', '.join(values) or 'none'}"
                for key, values in limits.items()
            )
            print(f"{name} reaches: {'; '.join(reach)}")
        print("With its prompt deleted, the worst it could do:", *now["worst_case"], sep="\n  - ")
    if not args.check:
        return 0
    saved = parse_json(read_limited(args.check, _MAX_BYTES, "a saved surface"), args.check)
    try:
        grown = growth(now, saved)
    except ValueError as error:
        raise UsageError(f"{args.check}: {error}") from None
    for line in grown:
        tell(f"GROWN, {line}")
    tell(f"The surface {'has grown beyond' if grown else 'is within'} {args.check}.")
    return int(bool(grown))
