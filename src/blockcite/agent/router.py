"""Which tools a model is shown at a step. Every further tool makes a wrong choice likelier.

Showing is no permission: the gate alone decides what may be called.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from blockcite.runtime import Task, Tool, tool
from blockcite.runtime.toolset import CORE, Toolset

ROUTER = Toolset("router")
_WRAPPING = 40  # what a provider's format adds around each tool
_MAX_MENU = 2000


@tool(effect="read", group=ROUTER)
async def show_tools(group: Annotated[str, Field(description="a group's name")]) -> str:
    """Shows another group of tools at the next step, when none of these can answer."""
    return "If that is a group, its tools are now shown. Those that do not fit are still listed."


SHOW_TOOLS = replace(show_tools, budgeted=False)


@dataclass(frozen=True)
class Room:
    """How much may be shown at once."""

    tools: int
    schema_bytes: int
    fill: bool = False
    """Whether what is left of it goes to groups that the question does not call for."""


SHORT_LIST = Room(8, 7000)


@dataclass
class _Group:
    toolset: Toolset
    tools: list[Tool]
    page: int = 0
    """Of a group that is too large to show at once, the part whose turn it is."""

    @property
    def name(self) -> str:
        return self.toolset.name

    def has(self, name: str) -> bool:
        return any(each.name == name for each in self.tools)


def route(
    task: Task,
    tools: Iterable[Tool],
    routes: Mapping[str, str] | None = None,
    room: Room = SHORT_LIST,
) -> list[Tool]:
    """The core tools, and as many groups as fit. The model can ask for the others.

    `routes` give a group its cues, over those that its toolset declares.
    """
    return _Router(task, list(tools), routes or {}, room).offer()


def size_of(tools: Sequence[Tool]) -> int:
    """The bytes that they take in a request."""
    return len(json.dumps([each.definition() for each in tools])) + _WRAPPING * len(tools)


class _Router:
    def __init__(
        self, task: Task, tools: list[Tool], routes: Mapping[str, str], room: Room
    ) -> None:
        self._question, self._room = task.question, room
        self._answered = [result for result in task.results if not result.error]
        self._core = [each for each in tools if each.group == CORE.name]
        self._switch = [each for each in tools if each.group == ROUTER.name]
        self._others = [each for each in tools if each.group not in (CORE.name, ROUTER.name)]
        self._groups: dict[str, _Group] = {}
        for each in self._others:
            self._groups.setdefault(each.group, _Group(Toolset(each.group), [])).tools.append(each)
        for name, group in self._groups.items():
            declared = next(filter(None, (each.toolset for each in group.tools)), group.toolset)
            group.toolset = replace(declared, name=name, cues=routes.get(name, declared.cues))
        self._pages = {name: self._paged(group) for name, group in self._groups.items()}

    def offer(self) -> list[Tool]:
        asked: list[_Group] = []
        for wish in (r.arguments["group"] for r in self._answered if r.tool == show_tools.name):
            if group := self._turn_to(wish, asked):
                asked.insert(0, group)
        return self._with_the_rest(self._fitting(asked))

    def _turn_to(self, wish: str, asked: list[_Group]) -> _Group | None:
        """The group that a model asked for, by its name or a tool's, at a page that it lacks."""
        if group := self._groups.get(wish):
            pages = self._pages[wish]
            if len(pages) > 1 and _names(self._fitting(asked)) >= _names(pages[group.page]):
                group.page = (group.page + 1) % len(pages)
            return group
        for group in self._groups.values():
            for number, page in enumerate(self._pages[group.name]):
                if wish in _names(page):
                    group.page = number
                    return group
        return None

    def _fitting(self, asked: list[_Group]) -> list[Tool]:
        """The most needed group is always shown, even if one tool of it is over the limit."""
        shown: list[Tool] = []
        for group in self._by_need(asked):
            more = [*shown, *self._pages[group.name][group.page]]
            shown = more if not shown or self._fits(more) else shown
        return shown

    def _by_need(self, asked: list[_Group]) -> list[_Group]:
        """Those that the model asked for, then those still unused, so that each gets its turn."""
        groups = sorted(self._groups.values(), key=lambda group: group.toolset.rank)
        cued = [
            g
            for g in groups
            if g.toolset.cues is not None and re.search(g.toolset.cues, self._question, re.I)
        ]
        uncued = [
            g for g in groups if g.toolset.cues is None
        ]  # the operator added these on purpose
        fallback = [g for g in groups if g.toolset.is_fallback] or groups
        spare = groups if self._room.fill else []
        wanted = {g.name: g for g in (*asked, *cued, *uncued, *(() if cued else fallback), *spare)}

        def has_had_its_turn(group: _Group) -> bool:
            is_used = any(group.has(result.tool) for result in self._answered)
            return is_used and not (asked and group is asked[0])

        return sorted(wanted.values(), key=has_had_its_turn)

    def _paged(self, group: _Group) -> list[list[Tool]]:
        """One page if all of it fits. Otherwise the tools that the question names come first."""
        if self._fits(group.tools):
            return [group.tools]
        words = set(re.findall(r"[^\W_]+", self._question.lower()))
        pages: list[list[Tool]] = []
        for each in sorted(
            group.tools, key=lambda t: -len(words & set(re.split("[_-]", t.name.lower())))
        ):
            if pages and self._fits([*pages[-1], each]):
                pages[-1].append(each)
            else:
                pages.append([each])
        return pages

    def _fits(self, shown: Sequence[Tool]) -> bool:
        tools = self._with_the_rest(shown)
        return len(tools) <= self._room.tools and size_of(tools) <= self._room.schema_bytes

    def _with_the_rest(self, shown: Sequence[Tool]) -> list[Tool]:
        """In a fixed order, so that a server's prompt cache holds from step to step."""
        names = _names(shown)
        ordered = [each for group in self._groups.values() for each in group.tools]
        hidden: dict[str, list[str]] = {}
        for each in (each for each in ordered if each.name not in names):
            hidden.setdefault(each.group, []).append(each.name)
        switch = [
            replace(t, description=f"{t.description} Groups: {_menu(hidden)}.")
            for t in self._switch
            if hidden
        ]
        return [*(each for each in ordered if each.name in names), *switch, *self._core]


def _menu(hidden: Mapping[str, list[str]]) -> str:
    menu = "; ".join(f"{group} ({', '.join(names)})" for group, names in hidden.items())
    if len(menu) <= _MAX_MENU:
        return menu
    return "; ".join(f"{group} ({len(names)} more)" for group, names in hidden.items())


def _names(tools: Iterable[Tool]) -> set[str]:
    return {each.name for each in tools}
