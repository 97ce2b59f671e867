"""Every built-in tool. A role decides which of them a model is shown."""

import os
from pathlib import Path

from blockcite.runtime import Tool
from blockcite.session.settings import Settings
from blockcite.tools import READ_TOOLS
from blockcite.tools.documents.quote_source import quote_tool
from blockcite.tools.documents.read_source import read_tool
from blockcite.tools.documents.search_sources import search_tool
from blockcite.tools.sandbox.run_code import code_tool
from blockcite.tools.sql.query_database import transfers_tool
from blockcite.tools.sql.query_own_views import database_tool
from blockcite.tools.todo.create_todo import todo_tool


def built_in_tools(settings: Settings, home: Path) -> list[Tool]:
    tools = [
        *READ_TOOLS,
        todo_tool(home),
        _query_tool(settings, home),
        *document_tools(home),
    ]
    return [*tools, code_tool(tools)]


def document_tools(home: Path) -> list[Tool]:
    return [search_tool(home), read_tool(home), quote_tool(home)]


def _query_tool(settings: Settings, home: Path) -> Tool:
    if own := settings.database:
        return database_tool(own.views, postgres=os.environ.get(own.dsn_env, ""), about=own.about)
    return transfers_tool(home)
