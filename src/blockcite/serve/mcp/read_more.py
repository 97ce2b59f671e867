"""`read_more`: the next part of a result that was too long for a client."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from blockcite.runtime import Rate, tool
from blockcite.runtime.toolset import CORE
from blockcite.serve.mcp.parts import Part
from blockcite.serve.mcp.task import CallerTask


@tool(effect="read", group=CORE, rate=Rate(calls=600, seconds=60))
async def read_more(task: CallerTask, cursor: Annotated[str, Field(max_length=40)]) -> Part:
    """Gives the next part of a result that was cut for length; cursor is its cut.next_cursor.
    Reads nothing again, and spends no budget.
    """
    return task.keep.shelf.part_at(cursor)


READ_MORE = replace(read_more, budgeted=False)
