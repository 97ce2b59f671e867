"""`--prove` on a profile of 20 tokens, 50 ms added to each request, and `verify --offline`."""

from statistics import median

from benchmarks.harness import far_away, ms, timed
from benchmarks.profile import holder_of_20_tokens
from blockcite.agent.playbooks.profile import profile
from blockcite.evm.values import Address
from blockcite.report.answer import Answer
from blockcite.report.build import build_report
from blockcite.report.schema import Report
from blockcite.report.schema.verdict import Outcome
from blockcite.verify.proofs.offline import verify_offline
from blockcite.verify.proofs.prove import prove
from tests.support.anvil import run_anvil
from tests.support.product import LOCAL, within


def proven_profile(url, holder, count):
    """The report, and the requests and rounds that its proofs took."""

    async def work(session):
        task = session.task("benchmark")
        chain = await session.pin_main_chain(task)
        report = await profile(session.gate, task, chain.id, [Address.parse(holder)], None)
        count()
        return await prove(report, session.gate, task), count()

    return within(work, rpc=url)


def hundred_balances(node, tokens):
    """Each is a call of its own, with its own run of the EVM."""
    at = {"chain_id": LOCAL, "block": "latest"}
    pairs = [{"holder": h, "token": t} for h in node.accounts[1:6] for t in tokens]

    async def work(session):
        task = session.task("benchmark", max_calls=len(pairs))
        calls = [("get_erc20_balance", at | pair) for pair in pairs]
        results = await session.gate.call_all(task, calls)
        report, _ = build_report(task, "playbook", Answer("{f1}", list(task.facts)), results, [])
        return await prove(report, session.gate, task)

    return within(work, rpc=node.url).to_json()


def count_proven(text):
    report = Report.model_validate_json(text)
    verdict = within(lambda w: verify_offline(report, w.gate, w.task("benchmark"), w.known))
    assert verdict.exit_code == 0
    return sum(finding.outcome is Outcome.PROVEN for finding in verdict.findings)


def run():
    with run_anvil() as node, far_away(node.url, 0.05) as (url, count):
        holder, runs = holder_of_20_tokens(node), {}
        for when in ("first run on the endpoint", "second run", "third run"):
            report, runs[when] = proven_profile(url, holder, count)
        tokens = [x.arguments["token"] for x in report.evidence if x.tool == "get_erc20_balance"]
        balances = hundred_balances(node, tokens)
    for when, (requests, rounds) in runs.items():
        yield f"{when}: {rounds} more rounds, {requests} HTTP requests (at most 4)", rounds <= 4
    size, lines = len(report.to_json().encode()), len(report.evidence)
    share = f"{count_proven(report.to_json())} of {lines} facts proven"
    yield f"{size / 1000:,.0f} kB for the whole report, {share} (under 1 MB)", size < 10**6
    assert count_proven(balances) == 100
    took = median(timed(lambda: count_proven(balances))[0] for _ in range(5))
    yield f"100 token balances verified offline in {ms(took)} (under 1 s)", took < 1
