"""From a task and its planner's answer to a report. Code, not the planner, words the evidence."""

from collections.abc import Container, Sequence
from dataclasses import replace

from blockcite.evm.task import ChainTask
from blockcite.language import Say
from blockcite.report.answer import Answer, Standing, context_of, review
from blockcite.report.check import fill
from blockcite.report.check.context import Context
from blockcite.report.conclusion import placeholders
from blockcite.report.findings import findings_of
from blockcite.report.schema import EDITION, Recipe, Report, Unknown
from blockcite.report.unknown import gaps_of
from blockcite.runtime import Result, Status
from blockcite.runtime.gaps import Gap, note

NO_ANSWER = Recipe(name="findings")


def build_report(
    task: ChainTask,
    planner: str,
    answer: Answer,
    results: Sequence[Result],
    gaps: Sequence[Gap],
    *,
    needs_facts: bool = True,
) -> tuple[Report, bool]:
    """Only sentences that pass the check reach the report. Also returns whether they answer."""
    checked, gaps = review(task, answer, needs_facts), list(gaps)
    if checked.has_lost_sentences:
        gaps.append(note(None, task.say("Sentences that failed the answer check were dropped.")))
    if checked.standing >= Standing.DECLINED:
        sound = checked.sound
        if checked.standing is Standing.DECLINED:  # what was read before it gave up is worth having
            main = [result.facts[0].id for result in results if result.facts]
            sound = replace(sound, evidence=sound.evidence or main)
        cited = context_of(task, sound, results).cited
        gaps += gaps_of(task, [_as_far_as_it_bears(result, cited) for result in results])
        return assemble(task, planner, sound, results, gaps), True

    is_unsupported = bool(answer.conclusion.strip()) and not task.facts
    if checked.standing is Standing.UNSUPPORTED and task.facts:
        gaps.append(note(None, task.say("The model's answer was unsupported: it cited no fact.")))
    findings = Answer(no_answer(task.say, is_unsupported), list(task.facts))
    gaps += gaps_of(task, results)
    report = assemble(task, planner, findings, results, gaps, recipe=NO_ANSWER)
    if is_unsupported and checked.sound.conclusion:
        context = context_of(task, checked.sound, results)
        words = fill(checked.sound.conclusion, context, {}, task.say)
        report = report.model_copy(update={"unsupported": words})
    return report, False


def _as_far_as_it_bears(result: Result, cited: Container[str]) -> Result:
    """Its notes go if it is not cited, unless it has no fact to cite, or is empty."""
    is_bare = not result.facts or result.status is Status.EMPTY
    if is_bare or any(fact.id in cited for fact in result.facts):
        return result
    return replace(result, gaps=[gap for gap in result.gaps if gap.kind.is_incomplete])


def no_answer(say: Say, is_unsupported: bool) -> str:
    if is_unsupported:
        return say("The model's answer is unsupported: it rests on nothing that was read.")
    return say("There is no checked answer. The evidence lists what was read.")


def assemble(
    task: ChainTask,
    planner: str,
    answer: Answer,
    results: Sequence[Result],
    gaps: Sequence[Gap],
    *,
    recipe: Recipe | None = None,
    context: Context | None = None,
) -> Report:
    """`answer` has passed the check, or else code worded it by `recipe`.

    `context` is what `context_of` gives for it, if the caller has that already.
    """
    context = context or context_of(task, answer, results)
    shown = placeholders(context.cited, context.pins, task.say)
    notes = [note(None, fill(text, context, shown, task.say)) for text in answer.unknown]
    gaps, evidence = list(dict.fromkeys([*notes, *gaps])), list(context.cited.values())
    report = Report(
        question=task.question,
        language=task.language,
        planner=planner,
        conclusion=fill(answer.conclusion, context, shown, task.say),
        template=answer.conclusion,
        evidence=evidence,
        unknown=list(dict.fromkeys(gap.text for gap in gaps)),
        calls=list(context.calls),
        pins=list(context.pins),
        audit_head=task.audit_head,
        complete=not any(gap.kind.is_incomplete for gap in gaps)
        and not any(line.partial for line in evidence),
        gaps=[Unknown(kind=gap.kind, about=gap.about, text=gap.text) for gap in gaps],
        edition=EDITION,
        recipe=recipe,
    )
    as_saved = context if context.trusts_question else None  # which a saved report's always does
    return report.model_copy(update={"findings": findings_of(report, as_saved)})
