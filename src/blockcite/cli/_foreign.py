"""`mcp pin`, `mcp diff` and `mcp gateway`: other people's MCP servers, held to a lock file."""

from argparse import ArgumentParser, _SubParsersAction


def configure(actions: "_SubParsersAction[ArgumentParser]") -> None:
    """Add the three actions to `blockcite mcp`."""
