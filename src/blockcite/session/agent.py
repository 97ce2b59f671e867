"""The agent as a library: your own tools, behind the same gate, loop and answer check."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from blockcite.agent.loop import AGENT_TOOLS
from blockcite.agent.prompt import Brief
from blockcite.runtime import Approver, Role, Tool, ask_in_terminal
from blockcite.session import jobs
from blockcite.session.model_report import ModelReport
from blockcite.session.session import Session
from blockcite.session.trust import trusted_settings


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
        self._settings = trusted_settings(model=model, base_url=base_url, role=named)
        # With no role from anywhere, it has all of its tools. Their writes still need approval.
        from_settings = self._settings.role or "default" in self._settings.roles
        self._role = role if isinstance(role, Role) else None if from_settings else Role()
        self._tools, self._brief = [*tools, *AGENT_TOOLS], Brief(instructions, routes or {})
        self._approver, self._name, self._home = approver, name, home

    async def ask(self, question: str) -> ModelReport:
        """One task. If the model fails, the report says so, and lists what was read."""
        async with Session(self._settings, self._tools, self._home, self._role) as session:
            task = session.task(self._name, approver=self._approver)
            run = await jobs.ask(session, task, question, brief=self._brief)
        return ModelReport.delivered(run.report, run)
