"""Checking a report: make each cited call again at its block, and compare what code words."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from blockcite.engines.sandbox.calls import Replay
from blockcite.evm.chains import Chain, known_chains
from blockcite.evm.task import ChainTask
from blockcite.evm.values import iso_time
from blockcite.report.build import placeholders
from blockcite.report.check import PLACEHOLDER, Context, fill, problems, tidy
from blockcite.report.schema import Evidence, PinnedBlock, Report
from blockcite.report.schema.verdict import Finding, Outcome, Verdict
from blockcite.runtime import Fact, Gate, Result, Status, ToolError

_COMPARED = ("value", "claim", "shown", "unit", "kind", "subject", "inputs", "partial", "covered")
_DERIVED = ("calculate", "run_code")
_MAX_PROGRAMS = 50
_REFUTING = {"block_after_pin", "no_contract", "wrong_kind", "not_found"}


Allowance = Callable[[Evidence, Fact], Fact]
"""Given a line and its fact as read anew, the fact to compare the line with."""


async def verify(
    report: Report, gate: Gate, task: ChainTask, allow: Allowance | None = None
) -> Verdict:
    """Afterwards `task` has the report's pins, and its facts as read anew, under their old ids."""
    task.pin_at = {pin.chain_id: pin.block for pin in report.pins}
    task.chains = _as_listed(task, report)
    pins = await asyncio.gather(*(_check_pin(task, pin) for pin in report.pins))
    pin_findings = {pin.chain_id: finding for pin, finding in zip(report.pins, pins, strict=True)}

    # A report says which calls to make, so they get a budget and rights of their own.
    scratch = replace(
        task, language=report.language, speaks_for_person=True, max_calls=len(report.evidence)
    )
    scratch.facts = task.facts
    for line in report.evidence:
        task.facts.reserve(line.id)
    calls: defaultdict[str, list[Evidence]] = defaultdict(list)
    for line in report.evidence:
        if line.tool not in _DERIVED:
            calls[repr((line.tool, line.arguments, line.covered, line.extent))].append(line)
    made: dict[str, Result] = {}
    """By a line's id, the result of its call."""

    async def read_again(lines: list[Evidence]) -> list[Finding]:
        line = lines[0]
        tool = gate.tools.get(line.tool)
        if tool is None or tool.effect != "read" or tool.third_party:  # a file must start no action
            why = f"this blockcite has no read-only tool of its own called {line.tool[:64]}"
            return [Finding(x.id, Outcome.UNCHECKED, x.claim, why) for x in lines]
        if line.chain_id is None and "chain_id" not in line.arguments:
            own = replace(scratch, extent=line.extent)
            own.facts = task.facts
            result = await gate.call(own, line.tool, line.arguments)
            made.update((x.id, result) for x in lines)
            return [_compare(scratch, x, result, False) for x in lines]
        pin = pin_findings.get(line.chain_id or 0)
        if pin is None or line.arguments.get("chain_id", line.chain_id) != line.chain_id:
            return [
                Finding(x.id, Outcome.DIFFERS, x.claim, "its chain is not pinned") for x in lines
            ]
        if pin.outcome is Outcome.UNCHECKED:
            return [Finding(x.id, pin.outcome, x.claim, pin.why) for x in lines]
        claimed = [
            Fact("", x.value, x.unit, x.kind, x.subject, x.name, partial=x.partial) for x in lines
        ]
        own = replace(scratch, coverage=line.covered, extent=line.extent, claimed=claimed)
        result = await gate.call(own, line.tool, line.arguments)
        made.update((x.id, result) for x in lines)
        return [_compare(scratch, x, result, pin.outcome is Outcome.REORG, allow) for x in lines]

    found = {
        f.id: f for group in await asyncio.gather(*map(read_again, calls.values())) for f in group
    }
    programs = _Programs(gate, scratch, made, task.max_calls)
    for line in sorted(report.evidence, key=lambda line: int(line.id[1:])):
        if line.id not in found:
            found[line.id] = _unsupported(line, found) or await (
                programs.check(line)
                if line.tool == "run_code"
                else _calculate_again(gate, scratch, line)
            )
    lines = [_excused(found[line.id], line, report, task) for line in report.evidence]
    return Verdict([*pins, *lines, _check_conclusion(report)])


def _excused(finding: Finding, line: Evidence, report: Report, task: ChainTask) -> Finding:
    """The report's trusted list may have been longer than ours, and so have named more units."""
    pin = next((pin for pin in report.pins if pin.chain_id == line.chain_id), None)
    chain, fresh = task.chains.get(line.chain_id or 0), task.facts.get(line.id)
    if not (finding.outcome is Outcome.DIFFERS and pin and chain and fresh):
        return finding
    lacking = [t for t in pin.listed if t not in chain.symbols and t in (fresh.unit or "")]
    if not lacking or fresh.value != line.value:
        return finding
    why = f"its unit comes from listing {lacking[0]} as trusted, and these settings do not"
    return replace(finding, outcome=Outcome.UNCHECKED, why=why)


def _as_listed(task: ChainTask, report: Report) -> dict[int, Chain]:
    """Our chains, each with only the tokens that the report's trusted list had too."""
    chains = dict(task.chains)
    for pin in report.pins:
        if chain := chains.get(pin.chain_id):
            listed = {
                symbol: token for symbol, token in chain.tokens.items() if token in pin.listed
            }
            chains[chain.id] = chain.replace(tokens=listed)
    return chains


async def _check_pin(task: ChainTask, pinned: PinnedBlock) -> Finding:
    claim = f"block {pinned.block} of {pinned.chain} is {pinned.block_hash}"
    try:
        pin = await task.pin(pinned.chain_id)
    except ToolError as error:
        return Finding("pin", Outcome.UNCHECKED, claim, f"{error.message}. {error.next}")
    if pin.block.hash != pinned.block_hash:
        why = "that hash is not canonical: a reorg, or another chain with the same id"
        return Finding("pin", Outcome.REORG, claim, why, pinned.block_hash, pin.block.hash)
    if pinned.time != (time := iso_time(pin.block.timestamp)):
        return Finding("pin", Outcome.DIFFERS, claim, "its time differs", pinned.time, time)
    others = (chain for chain in known_chains() if chain.id != pinned.chain_id)
    if any(chain.is_called(pinned.chain) for chain in others):
        return Finding(
            "pin", Outcome.DIFFERS, claim, "its chain differs", pinned.chain, pin.chain.name
        )
    return Finding("pin", Outcome.HOLDS, claim)


def _unsupported(line: Evidence, found: dict[str, Finding]) -> Finding | None:
    for source in line.inputs:
        if source not in found:
            why = f"it rests on {source}, which is no earlier line of the report"
            return Finding(line.id, Outcome.DIFFERS, line.claim, why)
        if found[source].outcome is not Outcome.HOLDS:
            return Finding(line.id, found[source].outcome, line.claim, f"it rests on {source}")
    return None


async def _calculate_again(gate: Gate, task: ChainTask, line: Evidence) -> Finding:
    return _compare(task, line, await gate.call(task, line.tool, line.arguments), False)


class _Programs:
    """Runs each of a report's programs once, on its inputs as they were just read again."""

    def __init__(self, gate: Gate, task: ChainTask, made: dict[str, Result], calls: int) -> None:
        self._gate, self._task, self._made, self._calls = gate, task, made, calls
        self._runs: dict[str, Result] = {}

    async def check(self, line: Evidence) -> Finding:
        task, key = self._task, repr((line.arguments, line.inputs))
        if not ((tool := self._gate.tools.get(line.tool)) and tool.group == "sandbox"):
            return Finding(line.id, Outcome.UNCHECKED, line.claim, "there is no sandbox here")
        if key not in self._runs:
            if len(self._runs) >= _MAX_PROGRAMS:
                why = f"only a report's first {_MAX_PROGRAMS} programs are run"
                return Finding(line.id, Outcome.UNCHECKED, line.claim, why)
            own = replace(task, extent=self._replay(line), max_calls=self._calls)
            own.facts = task.facts
            self._runs[key] = await self._gate.call(own, line.tool, line.arguments)
        finding = _compare(task, line, self._runs[key], False)
        places = (self._made[i].provenance or {} for i in line.inputs if i in self._made)
        if finding.exit_code and any(
            p.get("source") == "proofs" and ("covered" in p or "extent" in p) for p in places
        ):
            why = "its code read a scan, of whose logs the report may hold only some"
            return Finding(line.id, Outcome.UNCHECKED, line.claim, why)
        return finding

    def _replay(self, line: Evidence) -> Replay:
        """Facts take the report's ids. One that the line's inputs omit stays, and so shows."""
        cited = {(id(self._made.get(i)), self._task.facts[i].name): i for i in line.inputs}
        results = {id(self._made[i]): self._made[i] for i in line.inputs if i in self._made}

        def renamed(key: int, fact: Fact) -> Fact:
            facts, known = self._task.facts, cited.get((key, fact.name))
            assert fact.origin
            return facts[known] if known else facts.issue(fact, fact.origin)

        return Replay(
            [replace(r, facts=[renamed(key, f) for f in r.facts]) for key, r in results.items()]
        )


def _compare(
    task: ChainTask,
    line: Evidence,
    result: Result,
    pin_replaced: bool,
    allow: Allowance | None = None,
) -> Finding:
    # A canonical pin fixes every block beneath it, so only a replaced one can excuse a mismatch.
    mismatch = Outcome.REORG if pin_replaced else Outcome.DIFFERS

    def finding(
        outcome: Outcome, why: str, reported: object = None, found: object = None
    ) -> Finding:
        both = (None, None) if reported is found is None else (str(reported), str(found))
        return Finding(line.id, outcome, line.claim, why, *both)

    if error := result.error:
        if error.code == "reorg":
            return finding(Outcome.REORG, error.message)
        refuted = result.status is Status.INVALID_ARGUMENT or error.code in _REFUTING
        return finding(mismatch if refuted else Outcome.UNCHECKED, error.message)
    place = result.provenance or {}
    if (line.chain_id, line.block) != (place.get("chain_id"), place.get("block_number")):
        return finding(Outcome.DIFFERS, "its block differs", line.block, place.get("block_number"))
    if line.block_hash != place.get("block_hash"):
        why = f"block {line.block} has another hash"
        return finding(mismatch, why, line.block_hash, place.get("block_hash"))
    covered = place.get("covered") if any(fact.partial for fact in result.facts) else None
    if covered and line.covered and covered["from_block"] > line.covered.from_block:
        return finding(Outcome.UNCHECKED, f"the scan reached only block {covered['from_block']}")
    if covered and line.covered and covered["only_tokens"] and not line.covered.only_tokens:
        return finding(Outcome.UNCHECKED, "the endpoint scans named tokens only")
    fact = next((fact for fact in result.facts if fact.name == line.name), None)
    # A tool says `unread` where this source lacks something that the report's source may have had.
    unread = place.get("unread")
    if fact is None and place.get("source") == "proofs" and "covered" in place:
        # A tool that carries on past one token's failed read gives the reason in a note.
        token = re.search(r"0x\w{40}", line.name)
        notes = (note for note in result.unknown if unread and token and token[0] in note)
        why = next(notes, "the report lacks the logs or proofs that lead to it")
        return finding(Outcome.UNCHECKED, why.removesuffix("."))
    if fact is None and unread:
        return finding(Outcome.UNCHECKED, unread)
    if fact is None:
        return finding(Outcome.DIFFERS, "the call gives no such fact", line.value, "nothing")
    fact = allow(line, fact) if allow else fact
    fresh = Evidence.of(task.facts.adopt(replace(fact, id=line.id)))
    for field in _COMPARED:
        if getattr(line, field) != getattr(fresh, field) and not (unread and field == "covered"):
            return finding(
                Outcome.DIFFERS, f"its {field} differs", getattr(line, field), getattr(fresh, field)
            )
    return finding(Outcome.HOLDS, "")


def _check_conclusion(report: Report) -> Finding:
    """The conclusion must be its template, filled from the evidence, and nothing more."""
    context = Context(report.question, {line.id: line for line in report.evidence})
    claim, template = "its numbers all come from the evidence", tidy(report.template)
    if faults := problems(template, context):
        return Finding(
            "conclusion", Outcome.DIFFERS, claim, f"it fails the answer check: {faults[0]}"
        )
    shown = placeholders(context.cited, report.pins, report.language)
    why = "it is not what its template prints"
    # Measured first: a small file can point at one long value a million times.
    if sum(len(shown[i]) for i in PLACEHOLDER.findall(template)) > len(report.conclusion) + 10**6:
        return Finding("conclusion", Outcome.DIFFERS, claim, why)
    if report.conclusion != (filled := fill(template, context, shown, report.language)):
        return Finding("conclusion", Outcome.DIFFERS, claim, why, report.conclusion, filled)
    return Finding("conclusion", Outcome.HOLDS, claim)
