"""Checking a report: make each cited call again at its block, and compare the facts."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from blockcite.evm.provenance import ChainProvenance
from blockcite.evm.task import ChainTask
from blockcite.language import Phrase
from blockcite.report.schema import Evidence, Report
from blockcite.report.schema.verdict import Finding, Outcome, Verdict
from blockcite.report.shown import as_shown
from blockcite.runtime import Fact, Gate, Result, Tool
from blockcite.runtime.result import Earlier
from blockcite.verify.online.format1 import as_format1
from blockcite.verify.online.leads import cited_leads
from blockcite.verify.online.matching import Matcher
from blockcite.verify.online.pins import (
    as_listed,
    check_pin,
    check_times,
    is_early,
    other_names,
    shorter_lists,
)
from blockcite.verify.online.recorded import Playbook, Recorded, call_key
from blockcite.verify.online.rules import (
    NO_FAULT,
    Case,
    Fault,
    call_fault,
    fact_fault,
    missing_fact,
)
from blockcite.verify.online.words import check_words

_MAX_PROGRAMS = 50

Leeway = Callable[[Evidence, Fact], Fact]
"""Given a line and its fact as read anew, the fact to compare the line with."""


async def verify(
    report: Report,
    gate: Gate,
    task: ChainTask,
    *,
    leeway: Leeway | None = None,
    playbook: Playbook | None = None,
) -> Verdict:
    """Afterwards `task` has the report's pins, and its facts as read anew, under their old ids."""
    return await _Rereading(report, gate, task, leeway=leeway).verdict(playbook)


async def take_up(report: Report, gate: Gate, task: ChainTask) -> Verdict:
    """Verify a report that `task` is to build on. Its facts must then be as they are today."""
    if report.format > 1:
        return await verify(report, gate, task)
    verdict = await verify(report, gate, replace(task))
    await _Rereading(report, gate, task, compares=False).verdict()
    return verdict


class _Rereading:
    def __init__(
        self,
        report: Report,
        gate: Gate,
        task: ChainTask,
        *,
        leeway: Leeway | None = None,
        compares: bool = True,
    ) -> None:
        task.pin_at = {pin.chain_id: pin.block for pin in report.pins}
        self._on_lists = shorter_lists(task.chains, report.pins)
        task.chains = as_listed(task, report)
        self._unlisted = {
            pin.chain_id: sorted(set(pin.listed).difference(task.chains[pin.chain_id].symbols))
            for pin in report.pins
            if pin.chain_id in task.chains
        }
        self._report, self._gate, self._leeway, self._compares = report, gate, leeway, compares
        self._is_format1 = compares and report.format == 1
        self._shown = {line.id: line for line in as_shown(report, task.chains).evidence}
        self._owner = task
        # A report says which calls to make, so they get a budget and rights of their own.
        self._task = task.fork(
            language=report.language,
            speaker=report.say if self._is_format1 else None,
            speaks_for_person=True,
            sweeps=not is_early(report),
            reads_holdings=any(line.tool == "get_positions" for line in report.evidence),
            cited_leads=cited_leads(report),
            over_rate="allow" if task.over_rate == "allow" else "wait",
        )
        self._pins: dict[int, Finding] = {}
        self._found: dict[str, Finding] = {}
        self._sources: dict[str, tuple[Result, Fact]] = {}
        """By a line's id, the result of its call and the fact in it."""
        self._programs = 0

    async def verdict(self, playbook: Playbook | None = None) -> Verdict:
        report = self._report
        pins = await asyncio.gather(*(check_pin(self._owner, pin) for pin in report.pins))
        self._pins = {pin.chain_id: found for pin, found in zip(report.pins, pins, strict=True)}
        calls: defaultdict[str, list[Evidence]] = defaultdict(list)
        for line in sorted(report.evidence, key=lambda line: int(line.id[1:])):
            self._task.facts.reserve(line.id)
            call = (line.tool, line.arguments, line.covered, line.extent, line.inputs)
            calls[repr(call)].append(line)
        readings = [lines for lines in calls.values() if not self._is_derived(lines[0])]
        await asyncio.gather(*map(self._check, readings))
        for lines in calls.values():  # in order, so that inputs come first
            if self._is_derived(lines[0]):
                await self._check(lines)
        findings = [*pins, *(self._found[line.id] for line in report.evidence)]
        # Words are rebuilt from the evidence, which is of no use unless that holds.
        is_sound = all(finding.outcome is Outcome.HOLDS for finding in findings)
        made = {call_key(r.tool, r.arguments): r for r, _ in self._sources.values() if is_sound}
        recorded = Recorded(report, self._gate, self._task, made)
        chains = self._task.chains.values()
        words = await check_words(report, recorded, list(made.values()), chains, playbook)
        times, undated = await check_times(self._owner, report.pins if is_sound else ())
        renamed = other_names(self._owner, report.pins)
        return Verdict(
            [*findings, *times, *words.findings],
            [*self._notes(), *words.notes, *undated, *renamed, *self._on_lists],
            is_rebuilt=words.is_rebuilt and not renamed,
            complete=report.complete,
            has_evidence=bool(report.evidence),
        )

    def _is_derived(self, line: Evidence) -> bool:
        tool = self._gate.tools.get(line.tool)
        return bool(line.inputs or (tool and tool.open_ended))

    async def _check(self, lines: list[Evidence]) -> None:
        """The lines of one call."""
        tool, faults = self._gate.tools.get(lines[0].tool), list[Fault | None]()
        if fault := self._obstacle(lines, tool):
            faults = [fault] * len(lines)
        elif tool:
            result = await self._replay(tool, lines)
            matcher = Matcher(result.facts)
            faults = [self._compare(line, result, matcher.find(line), tool) for line in lines]
        for line, fault in zip(lines, faults, strict=True):
            self._found[line.id] = (fault or NO_FAULT).finding(line.id, self._shown[line.id].claim)

    def _obstacle(self, lines: list[Evidence], tool: Tool | None) -> Fault | None:
        """Why a call is not made again."""
        line = lines[0]
        for source in line.inputs:
            if source not in self._found or int(source[1:]) >= int(line.id[1:]):
                why = Phrase(
                    "it rests on {source}, which is no earlier line of the report", source=source
                )
                return Fault(Outcome.DIFFERS, why)
            if (outcome := self._found[source].outcome) is not Outcome.HOLDS:
                return Fault(outcome, Phrase("it rests on {source}", source=source))
        if tool is None or tool.effect != "read" or tool.third_party:  # a file must start no action
            why = Phrase(
                "this blockcite has no read-only tool of its own called {tool}", tool=line.tool[:64]
            )
            return Fault(Outcome.UNCHECKED, why)
        self._programs += tool.open_ended
        if tool.open_ended and self._programs > _MAX_PROGRAMS:
            why = Phrase("only a report's first {most} programs are run", most=_MAX_PROGRAMS)
            return Fault(Outcome.UNCHECKED, why)
        if line.chain_id is None and "chain_id" not in line.arguments:
            return None
        pin = self._pins.get(line.chain_id or 0)
        if pin is None or line.arguments.get("chain_id", line.chain_id) != line.chain_id:
            return Fault(Outcome.DIFFERS, "its chain is not pinned")
        return Fault(pin.outcome, pin.why) if pin.outcome is Outcome.UNCHECKED else None

    async def _replay(self, tool: Tool, lines: list[Evidence]) -> Result:
        line = lines[0]
        earlier = Earlier(ChainProvenance(covered=line.covered, extent=line.extent))
        if tool.replay:
            claimed = [self._shown[each.id].fact() for each in lines]
            earlier = replace(earlier, facts=claimed, inputs=self._inputs(line))
        # Only a call that works from the report's facts shares their ids.
        task = self._task.fork() if self._is_derived(line) else replace(self._task)
        return await self._gate.replay(task, line.tool, line.arguments, earlier)

    def _inputs(self, line: Evidence) -> list[Result]:
        """Their facts take the report's ids. One that the line omits stays, and so shows."""
        facts, sources = self._task.facts, [self._sources[each] for each in line.inputs]
        cited = {id(fact): each for each, (_, fact) in zip(line.inputs, sources, strict=True)}

        def renamed(fact: Fact) -> Fact:
            assert fact.origin
            known = cited.get(id(fact))
            return facts[known] if known else facts.issue(self._in_its_format(fact), fact.origin)

        results = {id(result): result for result, _ in sources}.values()
        return [replace(result, facts=list(map(renamed, result.facts))) for result in results]

    def _compare(
        self, line: Evidence, result: Result, fact: Fact | None, tool: Tool
    ) -> Fault | None:
        pin = self._pins.get(line.chain_id or 0)
        case = Case(
            line=line,
            result=result,
            is_pin_replaced=bool(pin and pin.outcome is Outcome.REORG),
            unlisted_here=self._unlisted.get(line.chain_id or 0, ()),
            inputs=[self._sources[each][0] for each in line.inputs] if tool.open_ended else [],
        )
        if fault := call_fault(case):
            return fault
        if fact is None:
            return missing_fact(case, self._shown[line.id].fact())
        self._sources[line.id] = result, fact
        if self._leeway and (allowed := self._leeway(self._shown[line.id], fact)) is not fact:
            fact = allowed.worded(self._task.say)
        fact = self._task.facts.adopt(self._in_its_format(fact).but(id=line.id))
        return fact_fault(case, fact) if self._compares else None

    def _in_its_format(self, fact: Fact) -> Fact:
        return as_format1(fact, self._task.say) if self._is_format1 else fact

    def _notes(self) -> Sequence[str]:
        reworded = [
            line.id
            for line in self._report.evidence
            if line.claim != self._shown[line.id].claim and not self._found[line.id].exit_code
        ]
        note = Phrase(
            "The file words {lines} differently. Only the figures in its words were "
            "checked; this verdict and `blockcite report` word each line from its data.",
            lines=", ".join(reworded),
        )
        return [note] if reworded else []
