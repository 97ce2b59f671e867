"""The playbook's sentences on whether a token can be sold, its pools and its holders."""

from collections import defaultdict
from collections.abc import Iterator

from blockcite.agent.playbooks.profile.dossier import Dossier, Item, point, some_of
from blockcite.evm.round_trip import End
from blockcite.evm.values import Address
from blockcite.language import Language, listed, speaker
from blockcite.measures import markets
from blockcite.measures.markets import Mark
from blockcite.report.findings import FULL_STOP

_TOOL = "inspect_token"
_DUST = "0.00"
"""Under a hundredth of a percent, as the shares that every V2 pair locks at its start."""
_NEARLY_ALL = ("99", "100")
_HOLDERS_NAMED, _POOLS_NAMED, _SHARE_HOLDERS_NAMED = 5, 3, 3


def sell_test(language: Language, found: Dossier) -> Iterator[str]:
    say, tests = speaker(language), found.facts(_TOOL, markets.SellTest)
    if found.call(_TOOL) and not tests:
        yield say("Whether it can be sold is unknown, as that could not be simulated.")
    for line, test in tests:
        if not (test.pool and line.value in tuple(End) and End(line.value).outcome != "unknown"):
            yield say("Whether it can be sold is unknown: {why}.", why=point(line))
            continue
        names = {"pool": test.pool, "outcome": point(line)}
        text = say("In a simulation at this block, in pool {pool}, {outcome}", **names)
        for loss, _ in found.facts(_TOOL, markets.RoundTripLoss):
            text = say("{text}, at a loss of {loss}", text=text, loss=point(loss))
        for reason, _ in found.facts(_TOOL, markets.SellRefusal):
            text = say("{text}, with the words {reason}", text=text, reason=point(reason))
        if line.value == End.SOLD:
            text = say("{text}; that is evidence, and no verdict of safety", text=text)
        yield text + FULL_STOP[language]


def pools(language: Language, found: Dossier) -> Iterator[str]:
    say, sides = speaker(language), defaultdict[tuple[Address, str], list[str]](list)
    for line, depth in found.facts(_TOOL, markets.Depth):
        sides[depth.pool, depth.version].append(point(line))
    values = {each.pool: line for line, each in found.facts(_TOOL, markets.DepthValue)}
    listings = {each.token: line for line, each in found.facts(_TOOL, markets.ListedShare)}
    for (pool, version), amounts in list(sides.items())[:_POOLS_NAMED]:
        names = {"version": version, "pool": pool, "amounts": listed(language, amounts)}
        text = say("Uniswap {version} pool {pool} holds {amounts}", **names)
        if pool in values:
            text = say("{text}, the latter worth {worth}", text=text, worth=point(values[pool]))
        if shares := _shares(language, found, pool, _SHARE_HOLDERS_NAMED):
            text = say("{text}; of its shares, {holders}", text=text, holders=shares)
        if shares and pool in listings and not listings[pool].value.startswith(_NEARLY_ALL):
            text = say(
                "{text}; the holders listed have only {share} of them, and others have the rest",
                text=text,
                share=point(listings[pool]),
            )
        yield text + FULL_STOP[language]
    if len(sides) > _POOLS_NAMED:
        yield say("More pools are in the evidence.")


def holders(language: Language, found: Dossier) -> Iterator[str]:
    say, call = speaker(language), found.call(_TOOL)
    for together, listing in found.facts(_TOOL, markets.ListedShare):
        if listing.token != together.arguments.get("token"):
            continue
        text = say("No holder was found")
        if shares := _shares(language, found, listing.token, _HOLDERS_NAMED):
            yield say("Of the largest holders found, {holders}.", holders=shares)
            text = say("The holders listed have {share} of its supply", share=point(together))
        scans = found.facts(_TOOL, markets.ScannedShare)
        if not (scans and call and call.covered):
            yield say("{text}; its transfers could not be scanned for others.", text=text)
            continue
        yield say(
            "{text}, and the transfers in blocks {first} to {last} account for {share}.",
            text=text,
            first=call.covered.from_block,
            last=call.covered.to_block,
            share=point(scans[0][0]),
        )


def _shares(language: Language, found: Dossier, token: Address, most: int) -> str:
    say, items = speaker(language), list[Item]()
    for line, share in found.facts(_TOOL, markets.SupplyShare):
        who = say("{who} ({kind})", who=share.holder, kind=share.mark.words(say))
        who = share.holder if share.mark is Mark.ACCOUNT else who
        if share.token == token and not (items and line.value.startswith(_DUST)):
            items.append((say("{who} has {share}", who=who, share=point(line)), False))
    return some_of(language, items, most)
