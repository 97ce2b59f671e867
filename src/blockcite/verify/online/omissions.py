"""Holding a report to its calls, made again: it may leave nothing out, and add nothing."""

from collections.abc import Iterator, Sequence

from blockcite.evm.provenance import on_chain
from blockcite.language import Phrase
from blockcite.measures.tokens import Label
from blockcite.measures.transfers import Transfer
from blockcite.report.schema import CallMade, Report
from blockcite.report.schema.verdict import Outcome
from blockcite.runtime import Fact, Result, Status
from blockcite.runtime.gaps import Gap, GapKind, Limit
from blockcite.verify.online.recorded import Due, Recorded, call_key
from blockcite.verify.online.rules import Fault

_BY_THE_SETTINGS = ("get_price", "resolve_name", "find_token")
"""What these are asked and what they note depends on feeds and lists, which a verifier has too."""
_BY_WHAT_WAS_FOUND = ("get_erc20_balance", "calculate")
"""Proofs, or a weaker endpoint, may lead to fewer of these than the report has."""
_SURVEYS = ("get_positions", "inspect_token")
_SUCCESSES = (Status.OK, Status.EMPTY)


def _differs(why: str, reported: object = "nothing", found: object = "nothing") -> Fault:
    return Fault(Outcome.DIFFERS, why, str(reported), str(found))


def additions(report: Report, due: Sequence[Due]) -> Iterator[Fault]:
    """A playbook's sentences are made from its calls and lines, so it may have no others."""
    planned = {call_key(each.result.tool, each.result.arguments) for each in due}
    made = [(call.tool, call.arguments) for call in report.calls]
    for tool, arguments in made + [(line.tool, line.arguments) for line in report.evidence]:
        is_open = tool in (*_BY_THE_SETTINGS, *_BY_WHAT_WAS_FOUND)
        if not is_open and (key := call_key(tool, arguments)) not in planned:
            yield _differs("it has a call that its playbook does not make", key)
    seen = set[object]()
    for line in report.evidence:  # a balance is the same however its call is spelled
        is_open = line.tool in _BY_WHAT_WAS_FOUND
        read = line.measure if is_open else line.arguments
        mark = (call_key(line.tool, read), str(line.arguments.get("block")), line.name)
        if mark in seen:
            yield _differs("it has a line twice", line.claim)
        seen.add(mark)


class Omissions:
    def __init__(self, report: Report, recorded: Recorded) -> None:
        self._report, self._recorded = report, recorded
        self._cited = {(call_key(x.tool, x.arguments), x.name) for x in report.evidence}
        self._held = {(line.measure or {}).get("asset") for line in report.evidence}
        self._has_positions = any(call.tool == "get_positions" for call in report.calls)
        self._unknown = set(report.unknown)
        self._about = {(gap.kind, gap.about) for gap in report.gaps}

    def faults(self, due: Sequence[Due]) -> Iterator[Fault]:
        for each in due:
            result, call = each.result, self._recorded.record_of(each.result)
            if call and not result.error and call.status not in _SUCCESSES:
                why: str = Phrase("a call to {tool} ends otherwise", tool=call.tool)
                yield _differs(why, call.status, result.status)
            elif result.tool in _BY_THE_SETTINGS:
                continue
            elif call:
                yield from self._facts_left_out(call, each)
                yield from self._gaps_left_out(call, each)
            elif self._report.complete:
                why = "it is marked complete, and leaves out a call of its playbook"
                yield _differs(why, found=call_key(result.tool, result.arguments))

    def _facts_left_out(self, call: CallMade, due: Due) -> Iterator[Fault]:
        key = call_key(call.tool, call.arguments)
        for fact in due.facts:
            if (key, fact.name) not in self._cited and self._is_due(call, fact):
                yield _unless_unlike(due.result, _differs("it leaves out a fact", found=fact.claim))

    def _is_due(self, call: CallMade, fact: Fact) -> bool:
        """A call that read less then may give more now. Proofs hold rows that no page listed."""
        if isinstance(fact.measure, Transfer) and not on_chain(fact.origin).has_every_log:
            return False
        is_a_warning = isinstance(fact.measure, Label) and fact.measure.token in self._held
        return bool(call.complete or (is_a_warning and fact.warnings))

    def _gaps_left_out(self, call: CallMade, due: Due) -> Iterator[Fault]:
        read = on_chain(due.result.origin)
        if not call.complete or fell_short(due.result, call):
            return
        if read.covered != call.covered:
            why = Phrase("{tool} scans other blocks", tool=call.tool)
            yield _differs(why, call.covered, read.covered)
        for gap in due.gaps:
            if not self._has(gap, is_exact=read.has_every_log or not read.covered):
                fault = _differs("its Unknown leaves out a line", found=gap.text)
                yield _unless_unlike(due.result, fault)

    def _has(self, gap: Gap, *, is_exact: bool) -> bool:
        """A read that fails only now is no gap of the report's."""
        if gap.kind is GapKind.FAILED or (gap.kind is GapKind.CUT_SHORT and not is_exact):
            return True
        if gap.limit is Limit.POSITIONS and self._has_positions:
            return True
        return gap.text in self._unknown if is_exact else (gap.kind, gap.about) in self._about


def _unless_unlike(result: Result, fault: Fault) -> Fault:
    """A call that went by other settings, or read less, may well find something else."""
    unread = result.tool in _SURVEYS and on_chain(result.origin).unread
    return fault._replace(outcome=Outcome.UNCHECKED, why=unread) if unread else fault


def fell_short(result: Result, call: CallMade | None) -> bool:
    """Whether a call that was made again read less than its record says, and so shows nothing."""
    if result.error:
        return (
            call is None or call.status is not result.status or result.status is Status.UNAVAILABLE
        )
    if (read := on_chain(result.origin)).search and read.unread:
        return True
    is_short = any(gap.kind is GapKind.NOT_SCANNED for gap in result.gaps)
    return is_short and (call is None or read.covered != call.covered)
