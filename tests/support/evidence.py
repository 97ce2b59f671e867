"""One call's facts as a saved report, and what `verify` makes of it."""

from blockcite.report.answer import Answer
from blockcite.report.build import build_report
from blockcite.report.schema import Report
from blockcite.verify.online import verify
from tests.support.product import within


def report_of(tool, arguments, language="en", **settings):
    async def work(session):
        task = session.task("test", language=language)
        result = await session.gate.call(task, tool, arguments)
        assert len({fact.name for fact in result.facts}) == len(result.facts) > 0
        return build_report(task, "a test", Answer("{f1}", list(task.facts)), [result], [])[0]

    return Report.model_validate_json(within(work, **settings).to_json())


def verdict_on(report, **settings):
    return within(lambda w: verify(report, w.gate, w.task("verify")), **settings)
