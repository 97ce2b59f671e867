"""The implementations that the built-in arms choose from."""

from dataclasses import replace

from blockcite.lab.coarse import look_up
from blockcite.runtime import Tool
from blockcite.tools import READ_TOOLS


def our_tools() -> tuple[dict[str, Tool], list[str]]:
    """All of them, and the names of those that the product has. The demo chain needs no rates."""
    tools = {tool.name: replace(tool, rate=None) for tool in (*READ_TOOLS, look_up)}
    return tools, [tool.name for tool in READ_TOOLS]
