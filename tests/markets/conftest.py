import pytest

from blockcite.report.answer import Answer
from blockcite.report.build import build_report
from blockcite.verify.online import verify
from tests.support.product import LOCAL, call, within


class Market:
    """The product pointed at anvil. `chain` is laid over `local`, as a user's settings are."""

    def __init__(self, anvil):
        self.url, self.chain = anvil.url, {}

    @property
    def settings(self):
        return {"rpc": self.url, "chains": {"local": self.chain}}

    def read(self, tool, **arguments):
        arguments = {"chain_id": LOCAL, "block": "latest", **arguments}
        return call(tool, arguments, **self.settings).to_json()

    def report(self, *calls, calculate=None):
        """A report that cites every fact of these calls. `calculate` names facts in braces."""

        async def work(session):
            task, at = session.task("test"), {"chain_id": LOCAL, "block": "latest"}
            results = [await session.gate.call(task, tool, at | given) for tool, given in calls]
            if calculate:
                expression = calculate.format_map({f.name: f.id for f in task.facts.values()})
                given = {"expression": expression}
                results.append(await session.gate.call(task, "calculate", given))
            assert all(result.status == "ok" for result in results), results
            answer = Answer("It is {f1}.", list(task.facts))
            return build_report(task, "playbook", answer, results, [])[0]

        return within(work, **self.settings)

    def verify(self, report):
        async def work(session):
            return await verify(report, session.gate, session.task("verify"))

        return within(work, **self.settings)


@pytest.fixture
def market(anvil):
    return Market(anvil)
