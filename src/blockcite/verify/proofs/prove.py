"""Adding proofs to a finished report. It keeps what an offline check uses, and nothing else."""

import asyncio
from dataclasses import replace

from blockcite.evm.task import ChainTask
from blockcite.language import Phrase
from blockcite.measures.ledgers import Found
from blockcite.report.schema import Evidence, Report
from blockcite.report.schema.proofs import ChainProofs, Proofs, from_hex, to_hex
from blockcite.report.schema.verdict import Finding, Outcome
from blockcite.runtime import Fact, Gate, Result
from blockcite.runtime.errors import Contradiction
from blockcite.runtime.provenance import Basis
from blockcite.runtime.result import Code
from blockcite.verify.proofs.collect import MAX_LINK, Collector, Collectors
from blockcite.verify.proofs.offline import replay_report, witnesses_of
from blockcite.verify.proofs.witness import Witness


async def prove(
    report: Report, gate: Gate, task: ChainTask, early: Collectors | None = None
) -> Report:
    """`task` is the one that made the report. Raises `Contradiction` if its endpoint lied.

    `early` holds the proofs that were fetched while the task ran.
    """
    early = early or Collectors()
    preimages = early.preimages
    collectors = {chain_id: early.of(pin) for chain_id, pin in task.pins.items()}
    chains = await asyncio.gather(
        *(
            collector.collect([task.facts[x.id] for x in report.evidence if x.chain_id == chain_id])
            for chain_id, collector in collectors.items()
        )
    )
    preimages.used.clear()
    witnesses = witnesses_of(report, chains, preimages, task.chains)
    rehearsal = _quiet(task)
    verdict, rests_on = await replay_report(report, gate, rehearsal, witnesses)
    findings = [finding for finding in verdict.findings if finding.id != "conclusion"]
    for finding in findings:
        if finding.outcome is Outcome.DIFFERS:
            message = Phrase(
                'the proofs contradict "{claim}": {why}', claim=finding.claim, why=finding.why
            )
            raise Contradiction(message)

    needed = {(pin.chain_id, pin.block) for pin in report.pins}.union(*rests_on.values())
    chains = [_trimmed(part, witnesses[part.chain_id], needed) for part in chains]
    by_id = {finding.id: finding for finding in findings}
    evidence = [
        _marked(x, by_id[x.id], task.facts[x.id], collectors.get(x.chain_id or 0))
        for x in report.evidence
    ]
    kept = {to_hex(key): to_hex(preimages[key]) for key in sorted(preimages.used)}
    proofs = Proofs(chains=chains, preimages=kept)
    return report.model_copy(update={"evidence": evidence, "proofs": proofs})


def _quiet(task: ChainTask) -> ChainTask:
    """A rehearsal's calls are no news to anyone, unless they could not be recorded."""

    def on_result(result: Result) -> None:
        if result.error and result.error.code == Code.AUDIT:
            task.on_result(result)

    return replace(task, on_result=on_result, on_progress=lambda message: None)


def _trimmed(proofs: ChainProofs, witness: Witness, needed: set[tuple[int, int]]) -> ChainProofs:
    numbers = [number for chain_id, number in needed if chain_id == proofs.chain_id]
    top = max(numbers, default=0)
    near = min((number for number in numbers if top - number <= MAX_LINK), default=top)
    used = witness.preimages.used
    used.update(from_hex(b.hash) for n, b in witness.headers.items() if near <= n <= top)
    kept = {
        "headers": [block_hash for block_hash in proofs.headers if from_hex(block_hash) in used],
        "logs": [log for log in proofs.logs if log.parsed() in witness.served],
        "transactions": [tx for tx in proofs.transactions if tx.hash in witness.served],
        "insides": {h: each for h, each in proofs.insides.items() if h in witness.served},
        "trials": {key: each for key, each in proofs.trials.items() if key in witness.served},
    }
    return proofs.model_copy(update=kept)


def _marked(line: Evidence, finding: Finding, fact: Fact, collector: Collector | None) -> Evidence:
    if finding.outcome is Outcome.PROVEN:
        return line.model_copy(update={"proof": "proven"})
    why = finding.why or "it is not a reading of a chain"
    could_be_proven = fact.basis in (Basis.STATE, Basis.INCLUDED) or not finding.tolerated
    if collector and could_be_proven and not line.inputs:
        obstacle = collector.obstacles.get("history" if finding.tolerated else "state")
        if isinstance(fact.measure, Found):  # it may need both
            obstacle = next(iter(collector.obstacles.values()), None)
        why = Phrase("{why} ({cause})", why=why, cause=obstacle) if obstacle else why
    return line.model_copy(update={"proof": "unproven", "unproven_because": why})
