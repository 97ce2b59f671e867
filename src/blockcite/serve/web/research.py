"""What the page's forms set going: a profile, a question, a follow-up, a verification."""

import re
from collections import OrderedDict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from blockcite.agent.ask import StaleReport
from blockcite.agent.usage import Usage
from blockcite.evm.chains import Chain
from blockcite.evm.pasted import Target, is_name, parse_pasted
from blockcite.evm.task import ChainTask
from blockcite.language import Language
from blockcite.report.schema import Report
from blockcite.report.schema.verdict import Verdict
from blockcite.report.store import ReportStore
from blockcite.runtime.errors import UsageError
from blockcite.serve.web.jobs import MAX_KEPT, Job, Jobs
from blockcite.session import jobs
from blockcite.session.session import Session

T = TypeVar("T")

# The store's owners. A report from a file is kept apart, so that it is always shown as one.
MADE, OPENED = "web page", "web page, from a file"
MAX_TARGETS = 200
_NO_MODEL = (
    "a question needs a model: start `blockcite web` with --model. "
    "An address, a transaction's hash or an ENS name needs none"
)


@dataclass(frozen=True)
class Check:
    verdict: Verdict
    offline: bool


@dataclass(frozen=True)
class Asked:
    """How the model fared."""

    usage: Usage
    trouble: list[str]


@dataclass(frozen=True)
class Order:
    text: str
    chain: Chain
    language: Language
    with_proofs: bool


class Research:
    def __init__(self, session: Session) -> None:
        self.session, self.store, self.jobs = session, ReportStore(session.home), Jobs()
        self.checks: OrderedDict[str, Check] = OrderedDict()
        """By report id, in memory only: a verdict in a file would be one more claim."""
        self.asked: OrderedDict[str, Asked] = OrderedDict()
        """Likewise."""

    def find(self, report_id: str) -> tuple[Path, str] | None:
        """A report's file, and its owner."""
        found = ((self.store.find(owner, report_id), owner) for owner in (MADE, OPENED))
        return next(((path, owner) for path, owner in found if path), None)

    def start(self, order: Order, earlier: tuple[str, Report] | None = None) -> Job:
        """`earlier` is a report's id and the report, whose pin is kept."""
        targets = _targets(order.text, order.chain, bool(self.session.settings.model))
        back = f"reports/{earlier[0]}" if earlier else ""
        return self.jobs.start(order.text, back, partial(self._answer, order, targets, earlier))

    def verify(self, report_id: str, report: Report, offline: bool) -> Job:
        async def work(job: Job) -> str:
            task = self._task(job, role=self.session.person())
            verdict = await jobs.verify(self.session, task, report, offline=offline)
            return self._keep(report_id, Check(verdict, offline))

        return self.jobs.start(report.question, f"reports/{report_id}", work)

    async def _answer(
        self, order: Order, targets: list[Target], earlier: tuple[str, Report] | None, job: Job
    ) -> str:
        session, chain_id = self.session, order.chain.id
        before = earlier[1] if earlier else None
        task = self._task(job, language=order.language, approver=job.ask_person)
        asked = None
        if targets:
            if before:
                await _pin_as(before, task, chain_id)
            report = await jobs.profile(
                session,
                task,
                order.chain,
                targets,
                with_proofs=order.with_proofs,
                may_repin=not before,
            )
        else:
            if not before:
                await task.pin(chain_id)
            try:
                run = await jobs.ask(
                    session, task, order.text, earlier=before, with_proofs=order.with_proofs
                )
            except StaleReport as stale:
                assert earlier
                self._keep(earlier[0], Check(stale.verdict, False))
                raise UsageError("the report cannot be continued, as it does not verify") from None
            report, asked = run.report, Asked(run.usage, run.trouble())
        report_id = self.store.save(MADE, report).stem
        if asked:
            _remember(self.asked, report_id, asked)
        return f"reports/{report_id}"

    def _task(self, job: Job, **fields: Any) -> ChainTask:
        return self.session.task("web", on_result=job.calls.append, on_progress=job.tell, **fields)

    def _keep(self, report_id: str, check: Check) -> str:
        _remember(self.checks, report_id, check)
        return f"reports/{report_id}"


def _remember(kept: OrderedDict[str, T], report_id: str, value: T) -> None:
    kept[report_id] = value
    kept.move_to_end(report_id)
    if len(kept) > MAX_KEPT:
        kept.popitem(last=False)


async def _pin_as(report: Report, task: ChainTask, chain_id: int) -> None:
    task.pin_at = {pin.chain_id: pin.block for pin in report.pins}
    block = (await task.pin(chain_id)).block
    if any(pin.chain_id == chain_id and pin.block_hash != block.hash for pin in report.pins):
        raise UsageError(f"block {block.number} is no longer the report's; start a new report")


def _targets(text: str, chain: Chain, has_model: bool) -> list[Target]:
    """What was pasted, or nothing if it is a question."""
    words = [word for word in re.split(r"[\s,;，、]+", text) if word]
    if not words:
        raise UsageError("type an address or a question")
    if has_model and any(
        not word.isascii() and "." in word and not is_name(word) for word in words
    ):
        return []  # Chinese has no spaces, so a question with a full stop looks like a name
    targets, faults = [], []
    for word in words:
        try:
            targets.append(parse_pasted(word, chain))
        except ValueError as error:
            faults.append((word, f"{word[:100]} {error}"))
    if not faults and len(targets) > MAX_TARGETS:
        raise UsageError(f"the page takes {MAX_TARGETS} addresses; `blockcite profile` takes more")
    if not faults:
        return targets
    # A mistyped address is not a question, and must not reach a model as one.
    if all(re.fullmatch(r"[!-~]*0[xX][0-9A-Za-z.…/#]+", word) for word, _ in faults):
        raise UsageError(faults[0][1])
    if not has_model:
        raise UsageError(_NO_MODEL)
    return []
