"""The tool-calling loop. However it ends, it ends with a report."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from blockcite.agent.conversation import Conversation, Model, ModelError, Reply, Turn
from blockcite.agent.router import SHOW_TOOLS, route
from blockcite.agent.submit_answer import SUBMIT_ANSWER
from blockcite.evm.task import ChainTask
from blockcite.report.build import Answer, build_report
from blockcite.report.schema import Report
from blockcite.runtime import Gate, Result, Status, Tool
from blockcite.runtime.gaps import Gap, GapKind
from blockcite.runtime.result import Code

AGENT_TOOLS = (SHOW_TOOLS, SUBMIT_ANSWER)
"""What the loop needs registered, beside the tools that read."""
_MAX_CALLS_PER_STEP = 100
_MAX_REPEATS = 3


@dataclass(frozen=True)
class Caps:
    steps: int = 12
    tokens: int = 200_000
    seconds: float = 600
    tries: int = 3
    """At an answer that passes the check."""


@dataclass(frozen=True)
class Run:
    report: Report
    answered: bool
    """Whether any of the model's conclusion passed the check."""
    model_error: ModelError | None
    draft: Answer
    """The model's last word, before the check."""


class Loop:
    def __init__(
        self, model: Model, gate: Gate, task: ChainTask, caps: Caps, routes: Mapping[str, str]
    ) -> None:
        self._routes = routes
        self._model, self._gate, self._task, self._caps = model, gate, task, caps
        self._submitted: Answer | None = None
        self._plain_text = ""
        self._tries = self._tokens = 0
        self._times_called: Counter[str] = Counter()

    async def run(self, conversation: Conversation, gaps: Sequence[Gap] = ()) -> Run:
        task, failure = self._task, None
        try:
            async with asyncio.timeout(self._caps.seconds):
                stopped = await self._converse(conversation)
        except TimeoutError:
            stopped = task.say("The model ran out of time.")
        except ModelError as error:
            failure, stopped = error, task.say("The model failed: {why}.", why=error)
        results = [r for r in task.results if r.tool not in {t.name for t in AGENT_TOOLS}]
        gaps = [*gaps, Gap(GapKind.CUT_SHORT, None, stopped)] if stopped else gaps
        answer = self._submitted or Answer(self._plain_text)
        report, answered = build_report(task, self._model.name, answer, results, gaps)
        return Run(report, answered, failure, answer)

    async def _converse(self, conversation: Conversation) -> str | None:
        """Returns why the model was stopped, or None if it answered when it chose to."""
        for step in range(self._caps.steps):
            last = [self._gate.tools[SUBMIT_ANSWER.name]]
            tools = last if self._must_finish(step) else self.offer()
            reply = await self._model.reply(conversation, tools)
            self._tokens += reply.tokens
            if len(reply.calls) > _MAX_CALLS_PER_STEP:
                raise ModelError(
                    f"it asked for more than {_MAX_CALLS_PER_STEP} calls at once", is_own=True
                )
            results = await self._gate.call_all(
                self._task, [(c.name, c.arguments) for c in reply.calls]
            )
            if self._take_answer(reply, results) or self._tries >= self._caps.tries:
                was_cut_short = tools is last and self._is_near_the_end(step)
                return (
                    self._task.say("The model had no steps left to read more.")
                    if was_cut_short
                    else None
                )
            if self._tokens >= self._caps.tokens:
                return self._task.say("The model ran out of tokens.")
            repeated = self._count_repeats(results)
            views = [(self.view(r), r.error is not None) for r in results]
            conversation.turns.append(Turn(reply, views, self._note(reply, step + 1, repeated)))
        return self._task.say("The model ran out of steps.")

    def offer(self) -> list[Tool]:
        """The tools that the model is shown next."""
        return route(self._task, self._gate.tools_for(self._task.role), self._routes)

    def view(self, result: Result) -> str:
        """What the model is told of a result."""
        return result.for_model(self._task.text_mode)

    def _is_near_the_end(self, step: int) -> bool:
        return step > 0 and self._caps.steps - step <= 2

    def _must_finish(self, step: int) -> bool:
        return (
            self._is_near_the_end(step)
            or self._task.calls_spent >= self._task.budget
            or max(self._times_called.values(), default=0) >= _MAX_REPEATS
        )

    def _take_answer(self, reply: Reply, results: Sequence[Result]) -> bool:
        """Keep the latest attempt, of which the sound sentences are used if no better comes."""
        # Text that calls have followed, such as "Let me look", was no answer.
        self._plain_text = "" if reply.calls else reply.text[:4000]
        if not reply.calls:
            self._tries += 1
        for result in results:
            if result.tool == SUBMIT_ANSWER.name:
                self._tries += 1
                if not result.error or result.error.code == Code.ANSWER_REFUSED:
                    self._submitted = Answer(**result.arguments)
                if result.status is Status.OK:
                    return True
        return False

    def _count_repeats(self, results: Sequence[Result]) -> bool:
        calls = {repr((r.tool, r.arguments)) for r in results if r.tool != SUBMIT_ANSWER.name}
        self._times_called.update(calls)
        return any(self._times_called[call] > 1 for call in calls)

    def _note(self, reply: Reply, next_step: int, repeated: bool) -> str:
        if self._must_finish(next_step):
            return "No more reads are possible. Call submit_answer now, with the facts you have."
        if not reply.calls:
            return "Nobody reads plain text. Call a tool, or call submit_answer."
        return "You have made that call before." if repeated else ""
