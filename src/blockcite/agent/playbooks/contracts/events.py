"""The plan of `events`: one scan, and its pages."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from blockcite.agent.playbooks.contracts.layout import Layout, on_names
from blockcite.agent.playbooks.plan import CallAll, Found, Plan, Point, first_call
from blockcite.evm.abi.signatures import Signature, parse_signature
from blockcite.language import Say
from blockcite.measures.contracts import EventCount, EventTime, EventValue
from blockcite.measures.transfers import LogPlace
from blockcite.runtime import Fact, Result
from blockcite.runtime.gaps import Gap, GapKind

MAX_LISTED = 500
MAX_LINES = 5000
"""Of evidence. Once either is reached, no further page is read."""


async def _follow(call_all: CallAll, say: Say, point: Point, arguments: dict[str, Any]) -> Found:
    pages = [await first_call(call_all, "get_events", arguments | {"cursor": "start"})]
    asked, count = pages[0].arguments, pages[0].facts[0]
    while (cursor := _next(pages[-1])) and not _is_full(pages):
        pages += await call_all([("get_events", asked | {"cursor": cursor})])

    signature, contract = parse_signature(asked["event"], "event"), asked["address"]
    logged: defaultdict[LogPlace, list[Fact]] = defaultdict(list)
    for fact in (fact for page in pages for fact in page.facts):
        if isinstance(fact.measure, EventTime | EventValue):
            logged[fact.measure.at].append(fact)
    sentences, gaps = [_count(say, point, signature, count)], []
    if cursor or pages[-1].error:
        sentences.append(say("Only the newest are listed, and older events are left out."))
    if cursor:
        gaps.append(Gap(GapKind.CUT_SHORT, contract, _on_the_rest(say, contract, list(logged))))
    if logged:
        sentences += _on_marks(say, signature) + on_names(say, signature.inputs)
    sentences += _listed(say, point, signature, logged)
    question = say(
        "Which {event} did {contract} log from block {first} on?",
        event=signature,
        contract=contract,
        first=asked["from_block"],
    )
    return Found(pages, question, "\n".join(sentences), gaps)


def _next(page: Result) -> str | None:
    return None if page.error else page.data["next_cursor"]


def _is_full(pages: list[Result]) -> bool:
    listed = sum(len(page.data["events"]) for page in pages)
    return listed >= MAX_LISTED or sum(len(page.facts) for page in pages) >= MAX_LINES


def _on_the_rest(say: Say, contract: str, listed: list[LogPlace]) -> str:
    oldest, names = listed[-1].block, {"count": len(listed), "contract": contract}
    if listed[0].block > oldest:
        return say(
            "Only the newest {count} events of {contract} are listed. "
            "For older ones, ask again with --until {block}.",
            block=oldest,
            **names,
        )
    return say(  # `--until` that block would give the same list
        "Only the newest {count} events of {contract} are listed, all of block {block}. "
        "The pages of get_events go on from there, and --until {before} gives earlier blocks.",
        block=oldest,
        before=oldest - 1,
        **names,
    )


def _on_marks(say: Say, signature: Signature) -> list[str]:
    """No hash covers them, and with others the same log often fits, in another order."""
    if len({each.indexed for each in signature.inputs}) < 2:
        return []
    return [say("The order of the values rests on the indexed marks, which are as asked.")]


def _count(say: Say, point: Point, signature: Signature, count: Fact) -> str:
    """With the event's types, since one of the same name and other types is not counted."""
    scan = count.measure
    assert isinstance(scan, EventCount)
    names = {"event": signature.canonical, "contract": scan.holder, "count": point(count)}
    if not scan.complete:
        return say(
            "The scan stopped early: the number of {event} events that {contract} logged "
            "is {count}.",
            **names,
        )
    return say(
        "In blocks {first} to {last}, the number of {event} events that {contract} logged "
        "is {count}.",
        first=scan.from_block,
        last=scan.to_block,
        **names,
    )


def _listed(
    say: Say, point: Point, signature: Signature, logged: dict[LogPlace, list[Fact]]
) -> Iterator[str]:
    for at, (time, *facts) in logged.items():
        values = Layout(say, point, facts).of(signature.inputs)
        if signature.inputs and not facts:
            values = say("values that do not fit")
        yield say(
            "At {time}, it logged {event}({values}) in block {block}, transaction {tx}.",
            time=point(time),
            event=signature.name,
            values=values,
            block=at.block,
            tx=at.tx_hash,
        )


EVENTS = Plan("events", _follow)
