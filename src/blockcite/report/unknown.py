"""What a report lists as unknown, from the results of its calls."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from blockcite.evm.task import ADDRESS_NOT_NAMED
from blockcite.runtime import Result, Status, Task
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.result import Code, ToolError


def gaps_of(task: Task, results: Sequence[Result]) -> Iterator[Gap]:
    made_good = {repr((r.tool, r.arguments)) for r in results if not r.error}
    for result in results:
        if error := result.error:
            kind = GapKind.NOTE if repr((result.tool, result.arguments)) in made_good else error.gap
            yield _failure(task, result, error, kind)
        else:
            yield from result.gaps


def addresses_asked(result: Result) -> list[str]:
    """The addresses and hashes among a call's arguments."""
    given = result.arguments.values() if isinstance(result.arguments, dict) else ()
    return [each for each in given if re.fullmatch(r"0x[0-9a-fA-F]{40,64}", str(each))]


def partly_read(task: Task, result: Result) -> Result:
    """With a gap that makes its call, and so the report, incomplete."""
    text = task.say("The model read only a part of what {tool} gave.", tool=result.tool)
    gap = Gap(GapKind.CUT_SHORT, next(iter(addresses_asked(result)), None), text)
    return replace(result, gaps=[gap, *result.gaps])


def _failure(task: Task, result: Result, error: ToolError, kind: GapKind) -> Gap:
    """A refused call's name and arguments are the model's own words, so they are not repeated."""
    if error.code == Code.UNKNOWN_TOOL:
        return note(None, task.say("A call to a tool that does not exist was refused."))
    if error.code == Code.AUDIT:  # which also replaces the results of refused calls
        return Gap(
            kind, None, task.say("A result was withheld, as the audit log could not be written.")
        )
    if error.code == ADDRESS_NOT_NAMED:
        text = task.say("A call to {tool} was refused: nobody named its address.", tool=result.tool)
        return note(None, text)
    if result.status is Status.INVALID_ARGUMENT or not isinstance(result.arguments, dict):
        return note(None, task.say("A call to {tool} was refused as malformed.", tool=result.tool))
    about = addresses_asked(result)
    text = task.say(
        "{tool}({about}) gave {status}: {why}.",
        tool=result.tool,
        about=", ".join(about) or "…",
        status=result.status.value,
        why=task.quote(error.message) if error.gap is GapKind.FAILED else error.message,
    )
    return Gap(kind, next(iter(about), None), text)
