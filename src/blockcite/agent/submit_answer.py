"""The tool with which a model ends its work. Like any other, it passes the gate and is audited."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from blockcite.report.answer import Answer, answer_problems, as_meant
from blockcite.runtime import Status, Task, ToolError, tool
from blockcite.runtime.result import Code
from blockcite.runtime.toolset import CORE
from blockcite.tools.parameters import Part

MAX_PROBLEMS = 8
MAX_CONCLUSION = 4000


@tool(effect="read", group=CORE)
async def submit_answer(
    task: Task,
    conclusion: Annotated[str, Field(max_length=MAX_CONCLUSION), Part.CONCLUSION],
    evidence: Annotated[list[str], Field(max_length=500, description="fact ids"), Part.CITED],
    unknown: Annotated[
        list[Annotated[str, Field(max_length=500)]], Field(max_length=20), Part.UNKNOWN
    ],
) -> str:
    """Ends the task. Write the conclusion in the asker's language, with no number in it, in digits
    or words: put {f1} where a value goes, and code prints it with its unit. Example: "It holds
    {f1}." List in unknown what you could not learn. If the question is unclear, ask back instead.
    """
    if found := answer_problems(task, as_meant(task, Answer(conclusion, evidence, unknown))):
        message, fix = "; ".join(found[:MAX_PROBLEMS]), "Correct this and submit again."
        raise ToolError(Status.INVALID_ARGUMENT, Code.ANSWER_REFUSED, message, fix)
    return "accepted"


SUBMIT_ANSWER = replace(submit_answer, budgeted=False)
