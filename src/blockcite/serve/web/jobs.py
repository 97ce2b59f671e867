"""Work that outlasts a request: it can be watched, cancelled, and can wait for an approval."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from blockcite.runtime import Decision, Result, ToolError
from blockcite.runtime.approvals import Request
from blockcite.runtime.errors import Contradiction, UsageError

MAX_RUNNING = 4
MAX_KEPT = 50

_log = logging.getLogger(__name__)


@dataclass
class Job:
    title: str
    back: str
    """The page that it was started from."""
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    calls: list[Result] = field(default_factory=list)
    progress: str = ""
    asking: "dict[str, tuple[Request, asyncio.Future[Decision]]]" = field(default_factory=dict)
    leads_to: str | None = None
    """The page that shows its result."""
    error: str | None = None
    work: "asyncio.Task[None]" = field(init=False)

    def tell(self, message: str) -> None:
        self.progress = message

    async def ask_person(self, request: Request) -> Decision:
        decided: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        self.asking[request.id] = (request, decided)
        try:
            return await decided
        finally:
            del self.asking[request.id]


class Jobs:
    def __init__(self) -> None:
        self.by_id: dict[str, Job] = {}

    def running(self) -> list[Job]:
        return [job for job in self.by_id.values() if not job.work.done()]

    def start(self, title: str, back: str, work: Callable[[Job], Awaitable[str]]) -> Job:
        if len(self.running()) >= MAX_RUNNING:
            raise UsageError(f"{MAX_RUNNING} tasks are running already; wait, or cancel one")
        for old in [job for job in self.by_id.values() if job.work.done()][:-MAX_KEPT]:
            del self.by_id[old.id]
        job = Job(title, back)
        job.work, self.by_id[job.id] = asyncio.create_task(_run(job, work)), job
        return job

    def answer(self, request_id: str, decision: Decision) -> bool:
        """False if no job is waiting for that request."""
        waiting = [job.asking[request_id][1] for job in self.running() if request_id in job.asking]
        for decided in waiting:
            if not decided.done():
                decided.set_result(decision)
        return bool(waiting)

    async def cancel(self, *jobs: Job) -> None:
        """Returns once their calls are in the audit log."""
        for job in jobs:
            job.work.cancel()
        await asyncio.gather(*(job.work for job in jobs), return_exceptions=True)


async def _run(job: Job, work: Callable[[Job], Awaitable[str]]) -> None:
    try:
        job.leads_to = await work(job)
    except ToolError as error:
        job.error = f"{error.message}. {error.next}"
    except Contradiction as error:
        job.error = f"{error}. No report was written; use another endpoint."
    except (UsageError, OSError) as error:
        job.error = str(error)
    except Exception:
        _log.exception("a task failed")
        job.error = "blockcite failed; its terminal says why"
