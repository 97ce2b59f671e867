"""Explaining a transaction as a user does, on endpoints with each kind of trace or with none."""

from dataclasses import dataclass

from blockcite.evm.pasted import Target
from blockcite.report.schema import Report
from blockcite.session import jobs
from tests.support import proxy as f
from tests.support.product import within

ETHER = 10**18


def without(*methods):
    refusal = f.fail(-32601, "the method does not exist")
    return f.whole(f.when(lambda call: call["method"] in methods, refusal))


NO_TRACES = without("debug_traceTransaction", "trace_transaction")
ENDPOINTS = {
    "geth": without("trace_transaction"),
    "parity": without("debug_traceTransaction"),
    "untraced": NO_TRACES,
}


@dataclass
class Told:
    data: dict
    report: Report

    @property
    def conclusion(self):
        return self.report.conclusion

    @property
    def unknown(self):
        return " ".join(self.report.unknown)

    def net(self, token=None):
        rows = (row for row in self.data["net"] if row["token"] == token)
        return {row["address"]: int(row["change"]["raw_amount"]) for row in rows}

    def line(self, name):
        return next(line for line in self.report.evidence if line.name == name)


def profiled(url, receipt, language="en", proves=False, **settings):
    async def work(session):
        task = session.task("profile", language=language)
        chain = await jobs.main_chain(session, task)
        targets = [Target("transaction", receipt["transactionHash"])]
        report = await jobs.profile(session, task, chain, targets, with_proofs=proves)
        (result,) = (each for each in task.results[:1] if each.tool == "explain_transaction")
        assert result.error is None, result.error
        assert len({fact.name for fact in result.facts}) == len(result.facts)
        return Told(result.data, Report.model_validate_json(report.to_json()))

    return within(work, rpc=url, **settings)


def verdict(url, report, offline=False, **settings):
    async def work(session):
        return await jobs.verify(session, session.task("verify"), report, offline=offline)

    return within(work, rpc=url, **settings)


def told(url, receipt, **settings):
    """The profile of a transaction, once `verify` has worded it the same, in both languages."""
    for language in ("zh", "en"):
        found = profiled(url, receipt, language, **settings)
        checked = verdict(url, found.report, **settings)
        assert checked.headline.startswith("Verified"), [x for x in checked.findings if x.exit_code]
    return found
