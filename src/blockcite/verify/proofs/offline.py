"""Checking a report with no endpoint: the same tools again, on what its proofs establish."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from fractions import Fraction

from blockcite.evm.chains import Chain
from blockcite.evm.source import Unprovable
from blockcite.evm.task import ChainTask
from blockcite.evm.values import keccak
from blockcite.local.replay import Preimages
from blockcite.report.schema import Evidence, Report
from blockcite.report.schema.proofs import ChainProofs, from_hex
from blockcite.report.schema.verdict import Finding, Outcome, Verdict
from blockcite.runtime import Fact, Gate
from blockcite.runtime.errors import Contradiction
from blockcite.verify.online import verify
from blockcite.verify.proofs.anchors import Anchors, check_anchors
from blockcite.verify.proofs.witness import Witness

_FLAGS = re.compile(r"(?: \[([a-z_, ]+)\])?$")
_FLAG_OF_HISTORY = "look_alike_address"
"""A transfer's other flags follow from its own log and from state."""


async def verify_offline(
    report: Report,
    gate: Gate,
    task: ChainTask,
    known: Mapping[int, Chain],
    anchors: Anchors | None = None,
    strict: bool = False,
) -> Verdict:
    """`known` may hold any chain, as none is contacted; only `anchors.online` uses the task's."""
    stored = report.proofs.preimages if report.proofs else {}
    pairs = [(from_hex(key), from_hex(item)) for key, item in stored.items()]
    preimages = Preimages(pair for pair in pairs if keccak(pair[1]) == pair[0])
    damaged = len(pairs) - len(preimages)
    witnesses = witnesses_of(
        report, report.proofs.chains if report.proofs else [], preimages, known
    )
    findings, rests_on = await replay_report(report, gate, task, witnesses)
    if damaged:
        claim, why = "each proof matches its hash", f"{damaged} do not, and were not used"
        findings.append(Finding("proofs", Outcome.UNPROVEN, claim, why))

    needed = {(pin.chain_id, pin.block) for pin in report.pins}.union(*rests_on.values())
    blocks = await check_anchors(witnesses, needed, task, anchors)
    marked = {line.id for line in report.evidence if line.proof == "proven"}
    for index, found in enumerate(findings):
        if found.outcome is Outcome.PROVEN and (open_ := rests_on[found.id] & blocks.unvouched):
            why = f"it rests on block {min(open_)[1]}, whose hash was not confirmed"
            past = _is_about_the_past(task, found.id)
            found = replace(found, outcome=Outcome.UNPROVEN, why=why, tolerated=past)
        elif found.tolerated and found.id in marked:  # a mark can only count against a file
            found = replace(found, why=f"{found.why}, though it is marked proven", tolerated=False)
        findings[index] = replace(found, tolerated=False) if strict else found
    history = [found.id for found in findings if found.tolerated]
    notes = [f"Unproven history: {', '.join(history)}."] if history else []
    if report.proofs is None:
        notes.append("This report holds no proofs. Make one that does with --prove.")
    return Verdict(blocks.findings + findings, notes + blocks.notes)


def witnesses_of(
    report: Report,
    proofs: Collection[ChainProofs],
    preimages: Preimages,
    known: Mapping[int, Chain],
) -> dict[int, Witness]:
    preimages.distrust()
    by_chain = {part.chain_id: part for part in proofs}
    chains = [known[pin.chain_id] for pin in report.pins if pin.chain_id in known]
    return {chain.id: Witness(chain, preimages, by_chain.get(chain.id)) for chain in chains}


async def replay_report(
    report: Report, gate: Gate, task: ChainTask, witnesses: dict[int, Witness]
) -> tuple[list[Finding], dict[str, set[tuple[int, int]]]]:
    """Findings, and for each fact the (chain, block) pairs whose hashes it rests on."""
    chains = {chain_id: witness.chain for chain_id, witness in witnesses.items()}
    offline = replace(task, chains=chains, connect=lambda chain: witnesses[chain.id], pins={})
    offline.facts = task.facts
    verdict = await verify(report, gate, offline, _as_far_as_history_allows)
    lines = {line.id: line for line in report.evidence}
    found = {finding.id: finding for finding in verdict.findings if finding.id in lines}
    rests_on: dict[str, set[tuple[int, int]]] = {}
    for line in sorted(lines.values(), key=lambda line: int(line.id[1:])):  # inputs come first
        finding, rests_on[line.id] = found[line.id], set()
        if finding.outcome is Outcome.HOLDS and line.inputs:
            rests_on[line.id].update(*(rests_on[source] for source in line.inputs))
            weakest = max((found[source] for source in line.inputs), key=_weakness)
            why = f"it rests on {weakest.id}" if weakest.why else ""
            # Code may also have used a result that is no fact, and so has no proof.
            if weakest.outcome is not Outcome.PROVEN or task.facts[line.id].basis != ("uncited",):
                finding = replace(weakest, id=line.id, claim=line.claim, why=why)
        elif finding.outcome is Outcome.HOLDS and line.chain_id in witnesses:
            assert line.chain_id and line.block is not None
            finding, blocks = _judge(finding, task.facts[line.id], witnesses[line.chain_id])
            pinned = offline.pins[line.chain_id].block.number
            rests_on[line.id] = {(line.chain_id, n) for n in (pinned, line.block, *blocks)}
        found[line.id] = finding
    # With no node to ask there are no reorgs, and what cannot be checked is unproven.
    renamed = {Outcome.REORG: Outcome.DIFFERS, Outcome.UNCHECKED: Outcome.UNPROVEN}
    findings = [found.get(f.id, f) for f in verdict.findings if f.id != "pin" or f.exit_code]
    findings = [replace(f, outcome=renamed.get(f.outcome, f.outcome)) for f in findings]
    return findings, rests_on


def _judge(finding: Finding, fact: Fact, witness: Witness) -> tuple[Finding, tuple[int, ...]]:
    """A fact that the replay repeated is proven, unless it also rests on a claim."""
    try:
        return replace(finding, outcome=Outcome.PROVEN), witness.prove(fact.basis)
    except Unprovable as gap:
        return replace(finding, outcome=Outcome.UNPROVEN, why=gap.message, tolerated=True), ()
    except Contradiction as contradiction:
        return replace(finding, outcome=Outcome.DIFFERS, why=str(contradiction)), ()


def _weakness(finding: Finding) -> tuple[bool, bool, bool]:
    return (
        finding.exit_code == 1,
        finding.outcome is Outcome.UNPROVEN,
        finding.outcome is Outcome.PROVEN,
    )


def _is_about_the_past(task: ChainTask, fact_id: str) -> bool:
    return bool(task.facts[fact_id].basis)


def _as_far_as_history_allows(line: Evidence, fact: Fact) -> Fact:
    """A report holds only some of a scan's logs, so its totals and flags may go beyond them."""
    if fact.basis == ("history",) and re.fullmatch(r"[0-9]{1,99}(\.[0-9]{1,99})?", line.value):
        return (
            replace(fact, value=line.value) if Fraction(line.value) > Fraction(fact.value) else fact
        )
    if fact.basis[:1] == ("log",):
        (theirs, said), (ours, found) = _flags(line.claim), _flags(fact.wording)
        if said ^ found == {_FLAG_OF_HISTORY}:
            wording = fact.wording.removesuffix(ours) + theirs
            return replace(fact, wording=wording, basis=("history",))
    return fact


def _flags(sentence: str) -> tuple[str, set[str]]:
    """The flags that end a sentence, as written and as a set."""
    end = _FLAGS.search(sentence[-200:])
    assert end
    return end[0], set(end[1].split(", ")) if end[1] else set()
