"""The plan of `statement`: every page of each address, and a sentence for each asset."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from blockcite.agent.playbooks.plan import CallAll, Found, Plan, Point, first_call
from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.language import Phrase, Say
from blockcite.ledger.accounts import Grade
from blockcite.measures.blocks import BlockTime
from blockcite.measures.ledgers import (
    MovementCount,
    PeriodBalance,
    PeriodTotal,
    StatementGrade,
    StatementRow,
    UnexplainedChange,
    grade_words,
)
from blockcite.runtime import Fact, Result, Status, ToolError

MAX_LINES = 25_000
"""Of evidence. A longer report could not be loaded whole to be verified."""
_MOST_INTERNAL = 20


async def _follow(call_all: CallAll, say: Say, point: Point, arguments: dict[str, Any]) -> Found:
    addresses, asked = arguments["address"], {**arguments, "cursor": "start"}
    firsts = await call_all([("get_statement", asked | {"address": each}) for each in addresses])
    for error in filter(None, (page.error for page in firsts)):
        raise error
    books, lines = [], 0
    for page in firsts:
        books.append(pages := [page])
        lines += len(page.facts)
        while cursor := pages[-1].data["next_cursor"]:
            pages.append(await first_call(call_all, page.tool, page.arguments | {"cursor": cursor}))
            if (lines := lines + len(pages[-1].facts)) > MAX_LINES:
                message = Phrase(
                    "the statement has more than {most:,} movements and dollar values",
                    most=MAX_LINES,
                )
                raise ToolError(
                    Status.UNAVAILABLE, "too_busy", message, "Ask for a shorter period."
                )
    sections = [" ".join(_Wording(say, point, pages).sentences()) for pages in books]
    results = [page for pages in books for page in pages]
    sections += _internal(say, point, results, addresses)
    grades = {
        f.measure.grade for r in firsts for f in r.facts if isinstance(f.measure, StatementGrade)
    }
    meanings = (grade_words(say, grade) for grade in Grade if grade in grades)
    sections.append(
        " ".join(
            say("The grade {name} means that {meaning}.", name=n, meaning=m) for n, m in meanings
        )
    )
    question = say(
        "What came in and went out of {addresses} from block {first} on?",
        addresses=", ".join(addresses),
        first=arguments["from_block"],
    )
    return Found(results, question, "\n".join(sections))


class _Wording:
    def __init__(self, say: Say, point: Point, pages: Sequence[Result]) -> None:
        self._say, self._point, self._first = say, point, pages[0]
        facts = (fact for page in pages for fact in page.facts)
        self._rows = [fact.measure for fact in facts if isinstance(fact.measure, StatementRow)]

    def sentences(self) -> Iterator[str]:
        yield from self._period()
        by_asset: defaultdict[Asset, list[Fact]] = defaultdict(list)
        for fact in self._first.facts:
            measure = fact.measure
            if isinstance(
                measure, PeriodBalance | PeriodTotal | StatementGrade | UnexplainedChange
            ):
                by_asset[measure.asset].append(fact)
        for asset, facts in by_asset.items():
            yield from self._asset(asset, facts)
        yield from self._warnings()

    def _period(self) -> Iterator[str]:
        say, point, (count, *others) = self._say, self._point, self._first.facts
        scan, data = count.measure, self._first.data
        assert isinstance(scan, MovementCount)
        start, end = (point(fact) for fact in others if isinstance(fact.measure, BlockTime))
        asked = max(int(self._first.arguments["from_block"]), 1)
        yield say(
            "For {address} in blocks {first} to {last}, after {start} and up to {end}, "
            "the number of movements, fees included, is {count}.",
            address=scan.holder,
            first=scan.from_block,
            last=scan.to_block,
            start=start,
            end=end,
            count=point(count),
        )
        if scan.from_block > asked:
            yield say(
                "That is only the end of the period that was asked for: the blocks before could "
                "not be reconciled, and are in no total."
            )
        if data["covered"]["from_block"] > asked or data["covered"]["only_tokens"]:
            yield say("Not all logs could be scanned, so unlisted tokens may be missing.")

    def _asset(self, asset: Asset, facts: Sequence[Fact]) -> Iterator[str]:
        say, point = self._say, self._point
        drifts = [fact for fact in facts if isinstance(fact.measure, UnexplainedChange)]
        parts = {fact.name.partition(":")[0]: fact for fact in facts if fact not in drifts}
        names = {part: point(fact) for part, fact in parts.items()}
        if asset.token and all(fact.value == "0" for fact in facts if fact.is_numeric):
            return
        if not (drifts or any(row.asset == asset for row in self._rows)):
            yield say(
                "It began and ended with {closing}, with no movement found; that is {grade}.",
                **names,
            )
        elif asset.token is None:
            yield say(
                "It began with {opening}, received {inflow}, sent {outflow}, paid {fees} in fees "
                "and ended with {closing}; that is {grade}.",
                **names,
            )
        else:
            yield say(
                "It began with {opening}, received {inflow}, sent {outflow} and ended with "
                "{closing}; that is {grade}.",
                **names,
            )
        if "unexplained" in names:
            yield say("No movement explains a change of {change}.", change=names["unexplained"])
        for fact in drifts:
            drift = fact.measure
            assert isinstance(drift, UnexplainedChange)
            yield say(
                "A change of {change} with no movement arose in blocks {first} to {last}.",
                change=point(fact),
                first=drift.from_block,
                last=drift.to_block,
            )

    def _warnings(self) -> Iterator[str]:
        say, flags = self._say, {flag for row in self._rows for flag in row.flags}
        if any(row.is_net for row in self._rows):
            yield say(
                "Some of its coin is known only as a block's net change, with no other party named."
            )
        if Flag.SELF_TRANSFER in flags:
            yield say("What it sent to itself counts as both received and sent.")
        if Flag.FORGED in flags:
            yield say("Beware: some transfers in its logs moved no balance; they are in no total.")
        if Flag.UNRECONCILED in flags:
            yield say("Movements that no balance could bear out are listed, and are in no total.")
        if Flag.IMITATES_KNOWN_SYMBOL in flags:
            yield say(
                "Beware: a token among these imitates a trusted token, and is not that token."
            )
        if Flag.LOOK_ALIKE_ADDRESS in flags:
            yield say("Beware: some are with an address that imitates another in its history.")


def _internal(
    say: Say, point: Point, pages: Sequence[Result], addresses: Collection[str]
) -> list[str]:
    """Each once, from its sender's side."""
    facts = (fact for page in pages for fact in page.facts)
    rows = ((fact, row) for fact in facts if isinstance(row := fact.measure, StatementRow))
    sentences = [
        say(
            "Internal, and in the totals of both: {a} sent {amount} to {b} in block {block}.",
            a=row.sender,
            amount=point(fact),
            b=row.recipient,
            block=row.block,
        )
        for fact, row in rows
        if row.is_among(addresses) and row.sender == row.holder and fact.value != "0"
        if Flag.UNRECONCILED not in row.flags
    ]
    if sentences[_MOST_INTERNAL:]:
        sentences[_MOST_INTERNAL:] = [say("The ledger marks more movements as internal.")]
    return [" ".join(sentences)] if sentences else []


STATEMENT = Plan("statement", _follow, takes_several=True)
