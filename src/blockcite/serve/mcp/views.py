"""Results and reports as a client gets them. Its model may read any field, so all are masked."""

import re
from typing import Any

from blockcite.evm.task import ChainTask
from blockcite.report.render.text import report_text
from blockcite.report.schema import Report
from blockcite.report.shown import as_shown
from blockcite.runtime import Fact, Result
from blockcite.runtime.untrusted import TextMode, with_each_text


def result_view(result: Result, task: ChainTask) -> dict[str, Any]:
    view: dict[str, Any] = _masked(result.to_json(), task.text_mode)
    pins = [
        {"chain_id": chain_id, "block_number": pin.block.number, "block_hash": pin.block.hash}
        for chain_id, pin in task.pins.items()
    ]
    return view | {"facts": [_fact(fact, task.text_mode) for fact in result.facts], "pins": pins}


def _fact(fact: Fact, mode: TextMode) -> dict[str, Any]:
    value = fact.text.for_model(mode) if fact.text else fact.value
    return fact.to_json() | {"claim": fact.claim_for_model(mode), "value": value}


def _masked(value: Any, mode: TextMode) -> Any:
    """Unlike the runtime's `mask` this keeps the shape, which the output schema promises."""
    return with_each_text(
        value, lambda text: {"untrusted_text": text.for_model(mode), "flags": list(text.flags)}
    )


def report_view(report: Report, mode: TextMode) -> str:
    lines = as_shown(report).evidence
    masks = {line.shown: line.text.for_model(mode) for line in lines if line.text}
    if not masks:
        return report_text(report)
    quoted = re.compile("|".join(map(re.escape, sorted(masks, key=len, reverse=True))))
    return quoted.sub(lambda found: masks[found[0]], report_text(report))
