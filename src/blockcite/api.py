"""The agent as a library: your own tools, behind the same gate, loop and answer check."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from blockcite.agent.ask import ask
from blockcite.agent.loop import AGENT_TOOLS
from blockcite.agent.prompt import Brief
from blockcite.report.schema import Report
from blockcite.runtime import Approver, Role, Tool, ask_in_terminal
from blockcite.session.session import Session
from blockcite.session.settings import load_settings, state_folder
from blockcite.tools.core.calculate import calculate
from blockcite.tools.documents.sources import document_tools
from blockcite.tools.sql.query_database import database_tool
from blockcite.tools.todo.create_todo import todo_tool

__all__ = ["Agent", "calculate", "database_tool", "source_tools", "todo_tool"]


class Agent:
    """What is not given here comes from the environment and `blockcite.toml`."""

    def __init__(
        self,
        tools: Sequence[Tool],
        *,
        instructions: str = "You help the person, using the tools.",
        model: str | None = None,
        base_url: str | None = None,
        role: Role | str | None = None,
        routes: Mapping[str, str] | None = None,
        approver: Approver | None = ask_in_terminal,
        name: str = "agent",
        home: Path | None = None,
    ) -> None:
        """`routes` maps a group of tools to a regular expression for the questions that need it."""
        named = role if isinstance(role, str) else None
        self._settings = load_settings(model=model, base_url=base_url, role=named)
        # With no role from anywhere, it has all of its tools. Their writes still need approval.
        from_settings = self._settings.role or "default" in self._settings.roles
        self._role = role if isinstance(role, Role) else None if from_settings else Role()
        self._tools, self._brief = [*tools, *AGENT_TOOLS], Brief(instructions, routes or {})
        self._approver, self._name, self._home = approver, name, home

    async def ask(self, question: str) -> Report:
        """One task. If the model fails, the report says so, and lists what was read."""
        async with Session(self._settings, self._tools, self._home, self._role) as session:
            task = session.task(self._name, approver=self._approver)
            if any("chain_id" in tool.parameters for tool in self._tools):
                await session.pin_main_chain(task)
            model, caps = session.model(), session.caps()
            run = await ask(model, session.gate, task, question, caps, brief=self._brief)
            return run.report


def source_tools(home: Path | None = None) -> list[Tool]:
    """`search_sources`, `read_source` and `quote_source`, over the folders of the task's role.

    Their index is kept in `home`, by default the state folder.
    """
    return document_tools(home or state_folder())
