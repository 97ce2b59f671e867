"""Tool contracts for any agent: declare typed functions, and call them through one gate."""

from blockcite.runtime.approvals import Approver, Decision, Request, ask_in_terminal
from blockcite.runtime.facts import Fact
from blockcite.runtime.gate import Gate
from blockcite.runtime.rates import Rate
from blockcite.runtime.result import Output, Result, Status, ToolError
from blockcite.runtime.roles import Role
from blockcite.runtime.task import Task
from blockcite.runtime.tool import Tool, tool
from blockcite.runtime.untrusted import Untrusted

__all__ = [
    "Approver",
    "Decision",
    "Fact",
    "Gate",
    "Output",
    "Rate",
    "Request",
    "Result",
    "Role",
    "Status",
    "Task",
    "Tool",
    "ToolError",
    "Untrusted",
    "ask_in_terminal",
    "tool",
]
