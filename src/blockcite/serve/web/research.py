"""What the page's forms set going: a profile, a question, a statement, a trace, a check."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from blockcite.agent.ask import StaleReport
from blockcite.agent.loop import Run
from blockcite.evm.chains import Chain
from blockcite.evm.task import ChainTask
from blockcite.language import Language, Phrase
from blockcite.report.render.checks import Check, Method
from blockcite.report.render.words import said
from blockcite.report.schema import Report
from blockcite.runtime.errors import UsageError
from blockcite.serve.web import trouble
from blockcite.serve.web.jobs import Job, Jobs, Wait, WatchedModel
from blockcite.serve.web.orders import Kind, Order
from blockcite.serve.web.saved import MADE, Notes, Saved, SavedReports
from blockcite.session import jobs, money
from blockcite.session.lists.typed import Typed
from blockcite.session.session import Session

_NO_ANSWER = "The model gave no answer that passed the check."
_WORDS_UNREAD = "No model is set, so only the addresses in the text were read, and not its words."


class Research:
    def __init__(self, session: Session) -> None:
        self.session, self.reports, self.jobs = session, SavedReports(session.reports), Jobs()

    def chains(self) -> list[Chain]:
        """Those that the role may read."""
        return list(self.session.task("web").chains.values())

    def start(self, order: Order, language: Language) -> Job:
        """Raises `UsageError` for what is wrong with the order itself, before any work."""
        chain = next((chain for chain in self.chains() if str(chain.id) == order.chain), None)
        if chain is None:
            raise UsageError("that chain is not on the allow-list; add its endpoint under Settings")
        typed = order.read(chain, has_model=bool(self.session.settings.model))
        job = Job(order.text, chain.id, language, order, order.parent)
        return self.jobs.start(job, partial(self._make, order, chain, typed))

    def verify(
        self, saved: Saved, report: Report, methods: Sequence[Method], hashes: Sequence[str] = ()
    ) -> Job:
        async def work(job: Job) -> str:
            for method in methods:
                job.wait_for(Wait.NODE if method is Method.SOURCE else Wait.PROOFS)
                verdict = await jobs.verify(
                    self.session,
                    self._task(job, role=self.session.person()),
                    report,
                    offline=method is not Method.SOURCE,
                    trusted_hashes=hashes if method is Method.TRUSTED else (),
                )
                self.reports.add_check(saved, Check.of(verdict, method))
            return f"reports/{saved.id}"

        chain_id = report.pins[0].chain_id if report.pins else None
        return self.jobs.start(Job(report.question, chain_id, report_id=saved.id), work)

    async def _make(self, order: Order, chain: Chain, typed: Typed | None, job: Job) -> str:
        task = self._task(job, language=job.language, approver=job.ask_person)
        parent = self.reports.find(order.parent)
        if order.parent and not parent:
            raise UsageError("the report that this follows up is no longer kept")
        earlier = parent.load() if parent else None
        await _pin(task, chain, earlier)
        notes, of_model = Notes(order=order), list[str]()
        if typed:
            report = await self._by_playbook(order, chain, typed, task)
            is_a_list = order.is_a_list
            notes.labels = typed.labels if is_a_list else {}
            unread = [_WORDS_UNREAD] if order.kind is Kind.LOOK and not is_a_list else []
            notes.remarks = list(map(said, unread + typed.notes))
        else:
            run = await self._by_model(order, task, job, parent, earlier)
            report, notes.usage = run.report, said(str(run.usage))
            of_model = run.trouble() or ([] if run.answered or job.requests else [_NO_ANSWER])
        job.trouble = notes.trouble = trouble.of_report(report, job.calls, of_model)
        if notes.trouble and not (report.evidence or report.unsupported or self.written_by(job)):
            raise trouble.NotDone(notes.trouble)
        return f"reports/{self.reports.save(MADE, report, notes).id}"

    async def _by_playbook(
        self, order: Order, chain: Chain, typed: Typed, task: ChainTask
    ) -> Report:
        session, with_proofs = self.session, bool(order.prove)
        values = [target.value for target in typed.targets]
        if order.kind is Kind.STATEMENT:
            return await money.statement(
                session,
                task,
                values,
                since=order.opening,
                until=order.until or None,
                timezone=order.timezone or None,
                with_proofs=with_proofs,
                chain=chain,
            )
        if order.kind is Kind.TRACE:
            return await money.trace(
                session,
                task,
                values[0],
                since=order.opening or None,
                until=order.until or None,
                hops=int(order.hops or 3),
                with_proofs=with_proofs,
                chain=chain,
            )
        return await jobs.profile(
            session, task, chain, typed.targets, with_proofs=with_proofs, may_repin=not order.parent
        )

    async def _by_model(
        self, order: Order, task: ChainTask, job: Job, parent: Saved | None, earlier: Report | None
    ) -> Run:
        try:
            return await jobs.ask(
                self.session,
                task,
                order.text,
                earlier=earlier,
                with_proofs=bool(order.prove),
                model=WatchedModel(self.session.model(), job),
            )
        except StaleReport as stale:
            assert parent
            self.reports.add_check(parent, check := Check.of(stale.verdict, Method.SOURCE))
            if check.has_failed:
                raise UsageError("the report cannot be continued, as it does not verify") from None
            lines = [mark.why for mark in check.faults() if mark.id == "pin"]
            raise trouble.NotDone(trouble.Trouble(lines=lines, is_the_nodes=True)) from None

    def written_by(self, job: Job) -> list[str]:
        """The tools that have changed something, whatever becomes of the job."""
        tools, ran = self.session.gate.tools, (call.tool for call in job.calls if not call.error)
        return [name for name in dict.fromkeys(ran) if tools[name].effect != "read"]

    def _task(self, job: Job, **fields: Any) -> ChainTask:
        return self.session.task(
            "web", id=job.id, on_result=job.add, on_progress=job.tell, **fields
        )


async def _pin(task: ChainTask, chain: Chain, earlier: Report | None) -> None:
    """Before all else, so that a node that is down is named as the cause."""
    pins = {pin.chain_id: pin for pin in earlier.pins} if earlier else {}
    task.pin_at = {chain_id: pin.block for chain_id, pin in pins.items()}
    block = (await task.pin(chain.id)).block
    if chain.id in pins and pins[chain.id].block_hash != block.hash:
        why = Phrase(
            "block {block} is no longer the report's; start a new report", block=block.number
        )
        raise UsageError(why)
