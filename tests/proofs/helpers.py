"""Making proven reports, as JSON, and checking them with no endpoint."""

import json

from blockcite.report.answer import Answer
from blockcite.report.build import build_report
from blockcite.report.schema import Report
from blockcite.verify.proofs.anchors import Anchors
from blockcite.verify.proofs.offline import verify_offline
from blockcite.verify.proofs.prove import prove
from tests.support.product import LOCAL, within


def at_pin(tool, **arguments):
    return tool, {"chain_id": LOCAL, "block": "latest"} | arguments


def coins(address, **more):
    return at_pin("get_native_balance", address=address, **more)


def balance(holder, token, **more):
    return at_pin("get_erc20_balance", holder=holder, token=token, **more)


def transfers(address, token="any", cursor="start"):
    span = {"from_block": 0, "to_block": "latest", "cursor": cursor}
    return "list_recent_transfers", {"chain_id": LOCAL, "address": address, "token": token} | span


def explain(receipt):
    return "explain_transaction", {"chain_id": LOCAL, "tx_hash": receipt["transactionHash"]}


def proven(url, *calls, **chain):
    """A report that cites every fact of these calls. `chain` is laid over `local`."""

    async def work(session):
        task = session.task("test", speaks_for_person=True)
        results = [await session.gate.call(task, *call) for call in calls]
        assert [result.error for result in results if result.error] == []
        answer = Answer("It is {f1}.", list(task.facts))
        report = build_report(task, "playbook", answer, results, [])[0]
        return await prove(report, session.gate, task)

    return json.loads(within(work, rpc=url, chains={"local": chain}).to_json())


def offline(report, trust=(), strict=False, **chain):
    async def work(session):
        task, anchors = session.task("verify"), Anchors(trust) if trust else None
        task.connect = None  # so that reaching for any endpoint is a crash
        loaded = Report.model_validate(report)
        return await verify_offline(loaded, session.gate, task, session.known, anchors, strict)

    return within(work, chains={"local": chain})


def gaps(report):
    """By fact name, why a line is unproven."""
    return {x["name"]: x["unproven_because"] for x in report["evidence"] if x["proof"] != "proven"}


def outcomes(verdict):
    return {f.id: f.outcome.value for f in verdict.findings if f.id.startswith("f")}


def assert_agree(report, code, **chain):
    """The verifier ends with this code, and finds each line as `--prove` marked it."""
    verdict = offline(report, **chain)
    assert outcomes(verdict) == {line["id"]: line["proof"] for line in report["evidence"]}
    assert verdict.exit_code == code
    return verdict
