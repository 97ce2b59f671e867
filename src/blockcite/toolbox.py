"""Every built-in tool. A role decides which of them a model is shown."""

from pathlib import Path

from blockcite.runtime import Tool
from blockcite.settings import Settings
from blockcite.tools import READ_TOOLS
from blockcite.tools.create_todo import todo_tool
from blockcite.tools.sources import document_tools


def built_in_tools(settings: Settings, home: Path) -> list[Tool]:
    return [
        *READ_TOOLS,
        todo_tool(home),
        *document_tools(home),
    ]
