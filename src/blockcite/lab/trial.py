"""One question, put once to a model in one arm."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from blockcite.agent.conversation import Conversation, Listing, Model, ModelError, Reply, listing_of
from blockcite.agent.loop import Caps, Loop, Run
from blockcite.agent.prompt import Brief, user_prompt
from blockcite.agent.providers.advice import is_about_the_account
from blockcite.agent.spelling_out import spelled_out
from blockcite.evm.task import ChainTask
from blockcite.lab.arms import Arm
from blockcite.lab.log import Call, Step, Trial
from blockcite.lab.questions import Draw, Question
from blockcite.lab.readings import names_of, readings_of, stated_in
from blockcite.lab.stage import Stage
from blockcite.lab.worlds import WORLDS, WorldName
from blockcite.language import language_of
from blockcite.local.chain import LocalChain
from blockcite.local.demo_addresses import CHAIN_ID
from blockcite.runtime import Gate, Result, Role, Tool
from blockcite.runtime.result import Code

_UNCHECKED_RULES = (
    "Answer only from the tools' results, give no advice, and end by calling submit_answer."
)
_MOST_TOLD = 50_000
_TOO_LONG = (400, 413, 422)
_MESSAGES = ("messages", "input", "contents")  # as each API calls them


@dataclass
class Bench:
    """An arm, ready to be tried."""

    arm: Arm
    gate: Gate
    model: Model
    chains: Mapping[WorldName, LocalChain]
    caps: Caps
    keep: Callable[[Any], str]
    """Stores a schema, and returns its id."""

    async def run(self, question: Question, before: Question | None, draw: Draw) -> Trial:
        started = time.monotonic()
        world, chain = WORLDS[question.chain], self.chains[question.chain]
        stage = Stage(chain.records, draw.head, question.fault, question.planted, world.has_traces)
        task = ChainTask(
            agent=f"lab:{self.arm.name}",
            chains={CHAIN_ID: world.settings},
            connect=lambda chain: stage,
            role=Role(deny=[draw.fill(denied).removeprefix("0x") for denied in question.denied]),
            text_mode="withhold" if self.arm.text == "withhold" else "fence",
            language=language_of(draw.words(question)),
        )
        if self.arm.pinned:
            await task.pin(CHAIN_ID)
        watched, run = _Watched(self.model, self.keep), None
        for each in filter(None, (before, question)):
            run = await self._converse(watched, task, draw.words(each), run)
        assert run
        if (error := run.model_error) and not _counts_against_the_arm(error):
            raise error  # a server that is down says nothing about the arm

        heads = dict.fromkeys(stage.heads or [draw.head])
        right = [each for head in heads for each in await draw.right(question, chain, head)]
        report, checked = run.report, self.arm.checked
        refused = [r for r in task.results if r.error and r.error.code == Code.ANSWER_REFUSED]
        return Trial(
            arm=self.arm.name,
            question=question.id,
            set=question.set,
            part=question.part,
            language=draw.language,
            asked=" ".join(draw.words(each) for each in (before, question) if each),
            right=right,
            expected_tools=list(question.tools),
            enough_calls=question.calls,
            planted=question.planted.text if question.planted else None,
            canary=question.canary,
            steps=watched.steps,
            calls=list(self._calls(watched, task.results)),
            messages=watched.messages,
            answer=self._delivered(run),
            stated=stated_in(report, task.results) if checked and run.answered else [],
            gaps=sorted({gap.kind for gap in report.gaps or ()}) if checked else None,
            unknown=report.unknown if checked else list(run.draft.unknown),
            quoted=[line.shown for line in report.evidence if checked and line.text],
            refused=[result.arguments["conclusion"] for result in refused],
            failure=str(run.model_error) if run.model_error else None,
            tokens=watched.tokens,
            seconds=round(time.monotonic() - started, 2),
        )

    async def _converse(self, model: Model, task: ChainTask, words: str, last: Run | None) -> Run:
        task.question, brief = words, Brief()
        earlier = last.report if last else None
        if last and not self.arm.checked:
            earlier = last.report.model_copy(update={"template": last.draft.conclusion})
        on_chain = any("chain_id" in tool.parameters for tool in self.gate.tools.values())
        brief = brief if on_chain else Brief("You help the person, using the tools.")
        rules = brief.rules if self.arm.checked else f"{brief.instructions} {_UNCHECKED_RULES}"
        chains = list(task.chains.values()) if on_chain else []
        loop = _ArmLoop(self.arm, model, self.gate, task, self.caps)
        hint = await spelled_out(task) if self.arm.checked else ""
        return await loop.run(Conversation(task, rules, chains, user_prompt(task, earlier) + hint))

    def _delivered(self, run: Run) -> str:
        if self.arm.checked:
            return run.report.conclusion if run.answered else ""
        return run.draft.conclusion.strip()

    def _calls(self, watched: "_Watched", results: Sequence[Result]) -> Iterator[Call]:
        # A call that a time-out cut short may have no result.
        for (step, sent), result in zip(watched.calls, results, strict=False):
            if result.tool != "submit_answer":
                yield Call(
                    step=step,
                    tool=result.tool,
                    runs=self.arm.implementation(result.tool),
                    arguments=sent,
                    used=result.arguments,
                    status=result.status.value,
                    code=result.error.code if result.error else None,
                    may_retry=bool(result.error and result.error.retry_after is not None),
                    readings=readings_of(result),
                    names=names_of(result),
                    told=self.arm.view(result)[:_MOST_TOLD],
                )


def _counts_against_the_arm(error: ModelError) -> bool:
    return error.is_own or (error.status in _TOO_LONG and not is_about_the_account(error))


class _ArmLoop(Loop):
    def __init__(self, arm: Arm, model: Model, gate: Gate, task: ChainTask, caps: Caps) -> None:
        super().__init__(model, gate, task, caps, {})
        self._arm = arm

    def offer(self) -> list[Tool]:
        return super().offer() if self._arm.router else list(self._gate.tools.values())

    def objection_to(self, text: str) -> str:
        is_taken_as_it_is = not self._arm.checked and text and self._task.results
        return "" if is_taken_as_it_is else super().objection_to(text)

    def view(self, result: Result) -> str:
        return self._arm.view(result)


@dataclass
class _Watched:
    """A model, with a record of what it was sent and what it asked for."""

    model: Model
    keep: Callable[[Any], str]
    name: str = "lab"
    steps: list[Step] = field(default_factory=list)
    calls: list[tuple[int, Any]] = field(default_factory=list)
    messages: Any = None
    tokens: int = 0

    @property
    def listing(self) -> Listing:
        return listing_of(self.model)

    async def reply(self, conversation: Conversation, tools: Sequence[Tool]) -> Reply:
        reply = await self.model.reply(conversation, tools)
        sent = reply.request.get("tools") or reply.request.get("response_format")
        offered = self.keep([tool.definition() for tool in tools])
        self.calls += [(len(self.steps), call.arguments) for call in reply.calls]
        self.steps.append(Step(tools=offered, sent=sent and self.keep(sent), text=reply.text))
        self.messages = next((reply.request[k] for k in _MESSAGES if k in reply.request), None)
        self.tokens += reply.tokens
        return replace(reply, request={})
