"""An arm: one way of presenting the same tool implementations to a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from blockcite.agent.router import SHOW_TOOLS
from blockcite.agent.submit_answer import SUBMIT_ANSWER
from blockcite.lab.files import Table, load, locate
from blockcite.lab.lint import sentences, topics_of
from blockcite.lab.log import Removed
from blockcite.lab.loose import UNCHECKED_ANSWER, loosen, view
from blockcite.runtime import Result, Tool
from blockcite.runtime.errors import UsageError

ToolName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Shown(Table):
    runs: str | None = None
    """The implementation, where the tool is shown under another name."""
    description: str | None = None
    defaults: Mapping[str, JsonValue] = {}


class Arm(Table):
    format: Literal[1] = 1
    name: str = ""
    """The file's name, unless it is given."""
    about: str = ""
    checked: bool = True
    """Facts and the answer check. Without them the model sees `data`, and types its numbers."""
    pinned: bool = True
    raw_amounts: bool = False
    whole_amounts: bool = Field(default=False, exclude_if=lambda is_set: not is_set)
    """Without the check, an amount is shown both raw and converted, unless one of these is set."""
    router: bool = True
    text: Literal["withhold", "fence", "raw"] = "withhold"
    only_listed: bool = False
    tools: Mapping[ToolName, Shown] = {}
    defaults: Mapping[str, JsonValue] = {}
    """By parameter, for every tool that has it."""
    parameter_notes: bool = True
    reword: Mapping[str, str] = {}
    """Phrases to replace in every description."""
    removed: Removed | None = None

    def view(self, result: Result) -> str:
        """What the model is told of a result."""
        if self.whole_amounts:
            return view(result, self.text, ("raw_amount", "decimals"))
        return view(result, self.text, ("amount",) if self.raw_amounts else ())

    def implementation(self, name: str) -> str:
        return (name in self.tools and self.tools[name].runs) or name

    def build(self, available: Mapping[str, Tool], usual: Sequence[str]) -> list[Tool]:
        """Its tools. Unless `only_listed`, it has each `usual` one that it does not mention."""
        mentioned = {self.implementation(name) for name in self.tools}
        others = [] if self.only_listed else [name for name in usual if name not in mentioned]
        names = [*self.tools, *others]
        rank = {name: index for index, name in enumerate(available)}
        for name in (name for name in names if self.implementation(name) not in rank):
            raise UsageError(
                f"arm {self.name}: no tool is called {self.implementation(name)}. "
                f"There are: {', '.join(available)}"
            )
        names.sort(key=lambda name: rank[self.implementation(name)])
        originals = [available[self.implementation(name)] for name in names]
        for phrase in (p for p in self.reword if all(p not in t.description for t in originals)):
            raise UsageError(f'arm {self.name}, reword: no description has "{phrase}"')
        tools = [self._show(name, tool) for name, tool in zip(names, originals, strict=True)]
        last = SUBMIT_ANSWER if self.checked else UNCHECKED_ANSWER
        return [*tools, *([SHOW_TOOLS] if self.router else []), last]

    def _show(self, name: str, tool: Tool) -> Tool:
        shown = self.tools.get(name, Shown())
        description = " ".join((shown.description or tool.description).split())
        for old, new in self.reword.items():
            description = description.replace(old, new)
        if self.removed and self.removed.tool == name:
            description = " ".join(s for s in sentences(description) if s != self.removed.sentence)
        for unknown in sorted(shown.defaults.keys() - tool.parameters.keys()):
            raise UsageError(f"arm {self.name}: {name} has no parameter {unknown}")
        defaults = {
            p: v for p, v in {**self.defaults, **shown.defaults}.items() if p in tool.parameters
        }
        tool = replace(tool, name=name, description=description)
        if self.checked and self.pinned and self.parameter_notes and not defaults:
            return tool
        return loosen(tool, defaults, self.parameter_notes, self.pinned, self.checked)

    def ablations(self, tools: Sequence[Tool]) -> Iterator["Arm"]:
        """One arm for each sentence of these tools, which lacks that sentence."""
        for tool in tools:
            for number, sentence in enumerate(sentences(tool.description), 1):
                topics = topics_of(sentence)
                removed = Removed(base=self.name, tool=tool.name, sentence=sentence, topics=topics)
                name = f"{self.name}/{tool.name}-{number}"
                yield self.model_copy(update={"name": name, "removed": removed})


def load_arms(names: Sequence[str]) -> list[Arm]:
    arms = []
    for path in (locate("arms", name) for name in names):
        arm = load(Arm, path)
        arms.append(arm.model_copy(update={"name": arm.name or path.stem}))
        if arm.checked and arm.raw_amounts:
            raise UsageError(f"{path}: raw_amounts needs checked = false, as facts are converted")
        if arm.raw_amounts and arm.whole_amounts:
            raise UsageError(f"{path}: set raw_amounts or whole_amounts, and not both")
    if len({arm.name for arm in arms}) < len(arms):
        raise UsageError("--arms: two arms share a name")
    return arms
