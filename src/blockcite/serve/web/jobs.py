"""Work that outlasts a request: it can be watched, cancelled, and can wait for an approval."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from blockcite.agent.conversation import Conversation, Model, Reply, listing_of
from blockcite.language import Language, Phrase
from blockcite.runtime import Result, Tool
from blockcite.runtime.approvals import Request
from blockcite.runtime.errors import UsageError
from blockcite.serve.web.orders import Order
from blockcite.serve.web.trouble import Trouble, of_error

MAX_RUNNING = 4
MAX_KEPT = 50
"""Of the jobs that failed, and as many of the others."""


class Wait(StrEnum):
    """What a job is waiting for."""

    NODE = "node"
    MODEL = "model"
    PERSON = "person"
    PROOFS = "proofs"


@dataclass
class Job:
    title: str
    chain_id: int | None
    language: Language = "en"
    order: Order | None = None
    """None for a check."""
    report_id: str = ""
    """The report that it checks or follows up."""
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    """It is its task's too, in the audit log."""
    calls: list[Result] = field(default_factory=list)
    progress: str = ""
    waits_for: Wait = Wait.NODE
    requests: dict[str, Request] = field(default_factory=dict)
    """Those that it has put to the person, decided or not."""
    leads_to: str | None = None
    """The page that shows its result."""
    trouble: Trouble | None = None
    work: "asyncio.Task[None]" = field(init=False)
    _began: float = field(default_factory=time.monotonic)
    _heard: float = field(default_factory=time.monotonic)

    @property
    def has_failed(self) -> bool:
        return bool(self.trouble) and not self.leads_to

    def seconds(self) -> tuple[int, int]:
        """Since it last made headway, and since it began."""
        return int(time.monotonic() - self._heard), int(time.monotonic() - self._began)

    def wait_for(self, what: Wait) -> None:
        self.waits_for, self.progress, self._heard = what, "", time.monotonic()

    def tell(self, message: str) -> None:
        self.progress, self._heard = message, time.monotonic()

    def add(self, call: Result) -> None:
        self.calls.append(call)
        if not call.error:
            self._heard = time.monotonic()

    async def ask_person(self, request: Request) -> None:
        """It only shows the request. The gate ends this once anyone has decided, here or not."""
        self.requests[request.id] = request
        self.wait_for(Wait.PERSON)
        try:
            await asyncio.Event().wait()
        finally:
            self.wait_for(Wait.NODE)


class WatchedModel:
    """Tells a job when it is the model that it waits for."""

    def __init__(self, model: Model, job: Job) -> None:
        self.name, self.listing = model.name, listing_of(model)
        self._model, self._job = model, job

    async def reply(self, conversation: Conversation, tools: Sequence[Tool]) -> Reply:
        self._job.wait_for(Wait.MODEL)
        try:
            return await self._model.reply(conversation, tools)
        finally:
            self._job.wait_for(Wait.NODE)


class Jobs:
    def __init__(self) -> None:
        self.by_id: dict[str, Job] = {}

    def running(self) -> list[Job]:
        return [job for job in self.by_id.values() if not job.work.done()]

    def failed(self) -> list[Job]:
        return [job for job in self.by_id.values() if job.has_failed]

    def start(self, job: Job, work: Callable[[Job], Awaitable[str]]) -> Job:
        if len(self.running()) >= MAX_RUNNING:
            why = Phrase("{most} tasks are running already; wait, or cancel one", most=MAX_RUNNING)
            raise UsageError(why)
        others = [old for old in self.by_id.values() if old.work.done() and not old.has_failed]
        for old in others[:-MAX_KEPT] + self.failed()[:-MAX_KEPT]:
            del self.by_id[old.id]
        job.work, self.by_id[job.id] = asyncio.create_task(_run(job, work)), job
        return job

    def alike(self, order: Order, language: Language) -> Job | None:
        """One with this order that is running, or that ended well."""
        same = (j for j in self.by_id.values() if (j.order, j.language) == (order, language))
        return next((j for j in same if not j.trouble and (j.leads_to or not j.work.done())), None)

    def dismiss(self, job_id: str) -> None:
        if (job := self.by_id.get(job_id)) and job.has_failed:
            del self.by_id[job_id]

    async def cancel(self, *jobs: Job) -> None:
        """Returns once their calls are in the audit log."""
        for job in jobs:
            job.work.cancel()
        await asyncio.gather(*(job.work for job in jobs), return_exceptions=True)


async def _run(job: Job, work: Callable[[Job], Awaitable[str]]) -> None:
    try:
        job.leads_to = await work(job)
    except Exception as error:
        job.trouble = of_error(error)
