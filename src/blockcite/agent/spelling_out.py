"""A question's tokens, period and functions in the tools' terms, which a small model misses."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from blockcite.evm.clock import block_at, first_block_from
from blockcite.evm.reader import Pin
from blockcite.evm.source import ReadError
from blockcite.evm.task import ChainTask
from blockcite.report.check.sense.vocabulary import TIME_ZONE
from blockcite.report.check.stretches import stretches_in
from blockcite.report.check.times import periods_in

_FUNCTION = re.compile(
    r"\b[a-z]\w{0,60}\((?:(?:address|u?int\d+|bytes\d+|bool),? ?){0,8}\)(?! ?\(| returns \()", re.A
)
_MOST_FUNCTIONS = 5


async def spelled_out(task: ChainTask) -> str:
    if len(task.pins) != 1:
        return ""
    (pin,) = task.pins.values()
    words = set(re.findall(r"[a-z0-9.]*[a-z0-9]", task.question.lower()))
    lines = [
        f'For {symbol}, token is "{token}".'
        for symbol, token in pin.chain.tokens.items()
        if symbol.lower() in words
    ]
    lines += map(_function, _FUNCTION.findall(task.question)[:_MOST_FUNCTIONS])
    with suppress(ReadError):  # the model can still call find_block
        lines.append(await _period(task, pin))
    return "".join(f"\n{line}" for line in lines if line)


def _function(call: str) -> str:
    arguments = "arguments is []" if call.endswith("()") else "arguments lists its inputs"
    return f'For {call}, {arguments}, and function is "{call}(uint256)", or has another type last.'


async def _period(task: ChainTask, pin: Pin) -> str:
    question, now = task.question, pin.block.timestamp
    periods = [period for period in periods_in(question) if period.is_to_now]
    if len(periods) == 1:  # also "last month", which is taken for 30 days
        (period,) = periods
        start = now - round(period.length.total_seconds())
        reader = await task.reader(pin.chain.id)
        first = min(await first_block_from(reader, start + 1), pin.block.number)
        return f'For the {question[period.start : period.end]}, from_block is "{first}".'

    stretches = stretches_in(question, datetime.fromtimestamp(now, UTC))
    if periods or TIME_ZONE.search(question) or len(stretches) != 1:
        return ""
    if not (begins := (stretch := stretches[0]).first):
        return ""
    reader = await task.reader(pin.chain.id)
    ends = int(stretch.after.timestamp()) - 1 if stretch.after else now
    first = await first_block_from(reader, int(begins.timestamp()))
    last = await block_at(reader, ends)
    if not last or last.timestamp < begins.timestamp():  # no block was made in it
        return ""
    task.blocks_given.add((pin.chain.id, last.number))
    named = question[stretch.start : stretch.end]
    return f'For {named}, from_block is "{first}" and to_block is "{last.number}".'
