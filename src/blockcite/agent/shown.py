"""The tools that one conversation shows, from step to step.

They stand at its very beginning. To change them costs a server its cache of all that follows,
and makes Anthropic's refuse the thinking that is sent back.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from blockcite.agent.conversation import Listing, ToolCall
from blockcite.agent.router import ROUTER, SHOW_TOOLS, Room, route, size_of
from blockcite.runtime import Result, Task, Tool, tool

MAX_FIXED_BYTES = 16_000
_MAX_FIXED_TOOLS = 128
_MAX_NAMES = 200


@tool(effect="read", group=ROUTER)
async def call_shown_tool(
    name: str, arguments: Annotated[str, Field(description="a JSON object")]
) -> None:
    """Calls a tool that show_tools has described."""
    # It is never registered: the gate is given the call that it holds.


class ShownTools:
    def __init__(
        self, task: Task, tools: Sequence[Tool], routes: Mapping[str, str], listing: Listing
    ) -> None:
        self._task, self._tools, self._routes, self._listing = task, tools, routes, listing
        self._listed = self._fixed() if listing is Listing.FIXED else route(task, tools, routes)
        self._known = {each.name for each in self._listed}

    def now(self) -> list[Tool]:
        return self._listed

    def after(self, results: Sequence[Result], *, was_sent_back: bool) -> None:
        """A short list changes only for a model that asked for tools, or whose answer failed."""
        lacks_tools = was_sent_back or any(result.tool == SHOW_TOOLS.name for result in results)
        if self._listing is Listing.NARROWED or (self._listing is Listing.SHORT and lacks_tools):
            self._listed = route(self._task, self._tools, self._routes)

    def meant(self, call: ToolCall) -> tuple[str, object]:
        """The name and arguments that the gate is given for a call."""
        if call.name == call_shown_tool.name and call_shown_tool in self._listed:
            try:
                held = call.arguments
                held = json.loads(held) if isinstance(held, str) else held
                return str(held["name"]), held.get("arguments", {})
            except (ValueError, LookupError, TypeError, RecursionError):
                pass  # the gate refuses it as it stands
        return call.name, call.arguments

    def described(self, result: Result) -> str | None:
        """What `show_tools` answers where the list cannot change: the tools' definitions."""
        if self._listing is not Listing.FIXED or result.tool != SHOW_TOOLS.name or result.error:
            return None
        wish = result.arguments["group"]
        left = [t for t in self._tools if wish in (t.group, t.name) and t.name not in self._known]
        page: list[Tool] = []
        while left and (not page or size_of([*page, left[0]]) <= MAX_FIXED_BYTES):
            page.append(left.pop(0))
        self._known |= {each.name for each in page}
        view = {
            "tools": [each.definition() for each in page],
            "not_yet_described": [each.name for each in left[:_MAX_NAMES]],
            "next": f"Call these with {call_shown_tool.name}. show_tools also takes a tool's name."
            if page
            else "That names no group or tool which you do not have already.",
        }
        return json.dumps(view, ensure_ascii=False)

    def _fixed(self) -> list[Tool]:
        """All of them, or else those that the question calls for and as many more as fit."""
        every = [each for each in self._tools if each.name != SHOW_TOOLS.name]
        if len(every) <= _MAX_FIXED_TOOLS and size_of(every) <= MAX_FIXED_BYTES:
            return every
        room = Room(_MAX_FIXED_TOOLS - 1, MAX_FIXED_BYTES - size_of([call_shown_tool]), fill=True)
        return [*route(self._task, self._tools, self._routes, room), call_shown_tool]
