"""The flags of the commands that serve MCP."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from blockcite.serve.mcp import Options

HOST, PORT = "127.0.0.1", 8750


def port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 5 and int(text) < 65_536):
        raise ArgumentTypeError("must be a number from 0 to 65535")
    return int(text)


def add_serving_flags(parser: ArgumentParser) -> None:
    """`--role` is not among them: it comes with `add_role_flag` or `add_chain_flags`."""
    transport = parser.add_mutually_exclusive_group()
    transport.add_argument("--http", action="store_true", help="streamable HTTP, not stdio")
    transport.add_argument("--transport", choices=["stdio", "http"], help="the same, by name")
    parser.add_argument("--host", help=f"the address to bind, {HOST} unless given")
    parser.add_argument("--port", type=port, help=f"{PORT} unless given; 0 takes a free one")
    parser.add_argument("--groups", metavar="A,B", help="serve only these groups of tools")
    parser.add_argument(
        "--text", choices=["withhold", "fence"], help="strangers' text is fenced unless set"
    )


def serving_options(args: Namespace) -> "Options":
    from blockcite.runtime.errors import UsageError
    from blockcite.serve.mcp import Options

    http = args.http or args.transport == "http"
    if not http and (args.host is not None or args.port is not None):
        raise UsageError("--host and --port need --http")
    address = (args.host or HOST, PORT if args.port is None else args.port)
    return Options(address if http else None, group_names(args))


def group_names(args: Namespace) -> frozenset[str] | None:
    return None if args.groups is None else frozenset(args.groups.replace(",", " ").split())
