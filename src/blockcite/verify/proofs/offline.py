"""Checking a report with no endpoint: the same tools again, on what its proofs establish."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from blockcite.evm.chains import Chain
from blockcite.evm.flags import Flag
from blockcite.evm.source import Unprovable
from blockcite.evm.task import ChainTask
from blockcite.evm.values import keccak
from blockcite.language import Phrase
from blockcite.ledger.accounts import Grade
from blockcite.local.replay import Preimages
from blockcite.measures.ledgers import Found, StatementGrade
from blockcite.measures.markets import ScannedShare
from blockcite.measures.transfers import ScanTotal, Transfer
from blockcite.report.schema import Evidence, Report
from blockcite.report.schema.proofs import ChainProofs, from_hex
from blockcite.report.schema.verdict import Finding, Outcome, Verdict
from blockcite.runtime import Fact, Gate
from blockcite.runtime.errors import Contradiction
from blockcite.runtime.provenance import Basis
from blockcite.verify.online import verify
from blockcite.verify.online.recorded import Playbook
from blockcite.verify.proofs.anchors import Anchors, check_anchors
from blockcite.verify.proofs.witness import Witness


async def verify_offline(
    report: Report,
    gate: Gate,
    task: ChainTask,
    known: Mapping[int, Chain],
    anchors: Anchors | None = None,
    strict: bool = False,
    playbook: Playbook | None = None,
) -> Verdict:
    """`known` may hold any chain, as none is contacted; only `anchors.online` uses the task's."""
    stored = report.proofs.preimages if report.proofs else {}
    pairs = [(from_hex(key), from_hex(item)) for key, item in stored.items()]
    preimages = Preimages(pair for pair in pairs if keccak(pair[1]) == pair[0])
    damaged = len(pairs) - len(preimages)
    witnesses = witnesses_of(
        report, report.proofs.chains if report.proofs else [], preimages, known
    )
    verdict, rests_on = await replay_report(report, gate, task, witnesses, playbook)
    findings = verdict.findings
    if damaged:
        why = Phrase("{damaged} do not, and were not used", damaged=damaged)
        findings.append(Finding("proofs", Outcome.UNPROVEN, "each proof matches its hash", why))

    needed = {(pin.chain_id, pin.block) for pin in report.pins}.union(*rests_on.values())
    blocks = await check_anchors(witnesses, needed, task, anchors)
    marked = {line.id for line in report.evidence if line.proof == "proven"}
    for index, found in enumerate(findings):
        if found.outcome is Outcome.PROVEN and (open_ := rests_on[found.id] & blocks.unvouched):
            why = Phrase(
                "it rests on block {block}, whose hash was not confirmed", block=min(open_)[1]
            )
            fact = task.facts[found.id]
            past = fact.basis not in (Basis.STATE, Basis.DERIVED) and _may_go_unproven(fact)
            found = replace(found, outcome=Outcome.UNPROVEN, why=why, tolerated=past)
        elif found.tolerated and found.id in marked:  # a mark can only count against a file
            why = Phrase("{why}, though it is marked proven", why=found.why)
            found = replace(found, why=why, tolerated=False)
        findings[index] = replace(found, tolerated=False) if strict else found
    history = [found.id for found in findings if found.tolerated]
    notes: list[str] = []
    if history:
        notes.append(Phrase("Unproven history: {lines}.", lines=", ".join(history)))
    if report.proofs is None:
        notes.append("This report holds no proofs. Make one that does with --prove.")
    notes += [*verdict.notes, *blocks.notes]
    return replace(verdict, findings=blocks.findings + findings, notes=notes)


async def check_marks(
    verdict: Verdict, report: Report, gate: Gate, task: ChainTask, known: Mapping[int, Chain]
) -> Verdict:
    """An endpoint can bear out a line's value. Only the report's proofs can bear out its mark."""
    offline = await verify_offline(report, gate, task, known)
    by_id = {found.id: found for found in offline.findings}
    marked = {line.id for line in report.evidence if line.proof == "proven"}

    def judged(found: Finding) -> Finding:
        if found.exit_code or found.id not in marked or by_id[found.id].outcome is Outcome.PROVEN:
            return found
        why = "it is marked proven, and the report's proofs do not show it"
        return replace(found, outcome=Outcome.DIFFERS, why=why, reported="proven", found="unproven")

    return replace(verdict, findings=list(map(judged, verdict.findings)))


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


class Replayed(NamedTuple):
    verdict: Verdict
    rests_on: dict[str, set[tuple[int, int]]]
    """For each fact, the (chain, block) pairs whose hashes it rests on."""


async def replay_report(
    report: Report,
    gate: Gate,
    task: ChainTask,
    witnesses: dict[int, Witness],
    playbook: Playbook | None = None,
) -> Replayed:
    chains = {chain_id: witness.chain for chain_id, witness in witnesses.items()}
    offline = task.fork(
        chains=chains, connect=lambda chain: witnesses[chain.id], pins={}, over_rate="allow"
    )
    verdict = await verify(
        report, gate, offline, leeway=_as_far_as_history_allows, playbook=playbook
    )
    lines = {line.id: line for line in report.evidence}
    found = {finding.id: finding for finding in verdict.findings if finding.id in lines}
    rests_on: dict[str, set[tuple[int, int]]] = {}
    for line in sorted(lines.values(), key=lambda line: int(line.id[1:])):  # inputs come first
        finding, rests_on[line.id] = found[line.id], set()
        if finding.outcome is not Outcome.HOLDS:
            continue
        fact, inputs = task.facts[line.id], [task.facts[source] for source in line.inputs]
        parts = [_through(found[each.id], finding) for each in inputs if not _is_constant(each)]
        rests_on[line.id].update(*(rests_on[source] for source in line.inputs))
        if fact.basis is not Basis.DERIVED and line.chain_id in witnesses:
            assert line.chain_id and line.block is not None
            own, blocks = _judge(finding, fact, witnesses[line.chain_id])
            pinned = offline.pins[line.chain_id].block.number
            rests_on[line.id] |= {(line.chain_id, n) for n in (pinned, line.block, *blocks)}
            parts.append(own)
        elif fact.basis is not Basis.DERIVED:  # it is no reading of a chain, and stays as it is
            parts.append(finding)
        found[line.id] = max(parts, key=_weakness, default=finding)
    # With no node to ask there are no reorgs, and what cannot be checked is unproven.
    renamed = {Outcome.REORG: Outcome.DIFFERS, Outcome.UNCHECKED: Outcome.UNPROVEN}
    findings = [found.get(f.id, f) for f in verdict.findings if f.id != "pin" or f.exit_code]
    findings = [replace(f, outcome=renamed.get(f.outcome, f.outcome)) for f in findings]
    return Replayed(replace(verdict, findings=findings), rests_on)


def _is_constant(fact: Fact) -> bool:
    return fact.basis is Basis.DERIVED and not fact.inputs


def _through(source: Finding, derived: Finding) -> Finding:
    """What one input's standing means for a fact that was worked out from it."""
    why = Phrase("it rests on {source}", source=source.id) if source.why else ""
    return replace(source, id=derived.id, claim=derived.claim, why=why)


def _judge(finding: Finding, fact: Fact, witness: Witness) -> tuple[Finding, set[int]]:
    """A fact that the replay repeated is proven, unless it also rests on a claim."""
    try:
        return replace(finding, outcome=Outcome.PROVEN), witness.prove(fact)
    except Unprovable as gap:
        is_tolerated = _may_go_unproven(fact)
        unproven = replace(finding, outcome=Outcome.UNPROVEN, why=gap.message)
        return replace(unproven, tolerated=is_tolerated), set()
    except Contradiction as contradiction:
        return replace(finding, outcome=Outcome.DIFFERS, why=str(contradiction)), set()


def _may_go_unproven(fact: Fact) -> bool:
    """Other history may. That nothing is missing is claimed only to be proven."""
    return not (isinstance(fact.measure, StatementGrade) and fact.value == Grade.COMPLETE)


def _weakness(finding: Finding) -> tuple[bool, bool, bool]:
    return (
        finding.exit_code == 1,
        finding.outcome is Outcome.UNPROVEN,
        finding.outcome is Outcome.HOLDS,
    )


def _as_far_as_history_allows(line: Evidence, fact: Fact) -> Fact:
    """A report holds only some of a scan's logs, so its totals and flags may go beyond them."""
    measure = fact.measure
    if isinstance(measure, Found):  # the report holds all that its search found
        return fact
    if isinstance(measure, ScanTotal) and _is_a_number(line.value):
        is_more = Fraction(line.value) > Fraction(fact.value)
        return replace(fact, value=line.value) if is_more else fact
    if isinstance(measure, ScannedShare) and _is_a_number(line.value):
        return replace(fact, value=line.value, partial=line.partial)
    # A transfer's other flags follow from its own log and from state.
    if isinstance(measure, Transfer) and isinstance(saved := line.meaning(), Transfer):
        differing = set(saved.flags) ^ set(measure.flags)
        if differing == {Flag.LOOK_ALIKE_ADDRESS}:
            return replace(fact, measure=replace(measure, flags=saved.flags), basis=Basis.SCANNED)
    return fact


def _is_a_number(value: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,99}(\.[0-9]{1,99})?", value))
