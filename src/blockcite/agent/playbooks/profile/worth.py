"""The playbook's sentences on what a wallet is worth, owes and has in protocols."""

from collections import defaultdict
from collections.abc import Iterator

from blockcite.agent.playbooks.profile.dossier import Dossier, Item, point, some_of
from blockcite.agent.playbooks.profile.holdings import in_wallet
from blockcite.evm.positions.base import PositionKind
from blockcite.language import Language, listed, speaker
from blockcite.measures.positions import AssetShare, HealthFactor, Position, PositionValue, Worth
from blockcite.report.findings import FULL_STOP

_TOOL = "get_positions"
_UNPRICED_NAMED, _SHARES_NAMED = 3, 5


def worth(language: Language, found: Dossier) -> Iterator[str]:
    say, call = speaker(language), found.call(_TOOL)
    if call is None:
        return
    priced = {value.key for _, value in found.facts(_TOOL, PositionValue)}
    debts = [p for _, p in found.facts(_TOOL, Position) if p.kind is PositionKind.DEBT]
    unpriced, totals = _unpriced(language, found), found.facts(_TOOL, Worth)
    if any(debt.key not in priced for debt in debts):
        yield say("It has no dollar total, as a debt has no price.")
    elif not totals:
        yield say("It has no dollar total, and may have debts that could not be read.")
    elif priced:
        total = point(totals[0][0])
        text = say("What was found is worth {total}", total=total)
        text = say("{text}, after debt", text=text) if debts else text
        if unpriced:
            left_out = some_of(language, unpriced, _UNPRICED_NAMED)
            text = say("{text}; there is no price for {items}", text=text, items=left_out)
        yield text + FULL_STOP[language]
    elif unpriced:
        yield say("Nothing that was found has a dollar price.")
    if (shares := found.facts(_TOOL, AssetShare))[1:]:
        parts = some_of(language, [(point(line), False) for line, _ in shares], _SHARES_NAMED)
        yield say("Its priced assets are {parts}.", parts=parts)


def _unpriced(language: Language, found: Dossier) -> list[Item]:
    values = [value for _, value in found.facts(_TOOL, PositionValue)]
    keys = {value.key for value in values}
    priced = {value.asset.token for value in values if value.kind is PositionKind.WALLET}
    say = speaker(language)
    held = [x for x in in_wallet(say, found) if x.token not in priced and x.line.value != "0"]
    items = [
        point(line)
        for line, position in found.facts(_TOOL, Position)
        if position.kind is not PositionKind.WALLET and position.key not in keys
    ]
    items += [point(each.line) for each in held if not each.is_spam]
    items += [say("the tokens that are likely spam")] if any(each.is_spam for each in held) else []
    return [(words, False) for words in items]


def debts(language: Language, found: Dossier) -> Iterator[str]:
    say = speaker(language)
    health = {factor.protocol: line for line, factor in found.facts(_TOOL, HealthFactor)}
    for position, amounts in _grouped(language, found, {PositionKind.DEBT}):
        names = {"market": position.market(say), "amounts": listed(language, amounts)}
        if position.is_confirmed and (line := health.get(position.protocol)):
            yield say(
                "Its debt to {market} is {amounts}, with a health factor of {health}.",
                health=point(line),
                **names,
            )
        else:
            yield say("Its debt to {market} is {amounts}.", **names)


def positions(language: Language, found: Dossier) -> Iterator[str]:
    say = speaker(language)
    kinds = set(PositionKind) - {PositionKind.DEBT, PositionKind.WALLET}
    for position, each in _grouped(language, found, kinds):
        amounts = some_of(language, [(amount, False) for amount in each])
        names = {"market": position.market(say), "amounts": amounts}
        yield {
            PositionKind.SUPPLIED: say("It has supplied {amounts} to {market}.", **names),
            PositionKind.LIQUIDITY: say("Its liquidity in {market} comes to {amounts}.", **names),
            PositionKind.FEES: say("It has yet to collect {amounts} from {market}.", **names),
            PositionKind.VAULT: say("Its shares in {market} vaults come to {amounts}.", **names),
        }[position.kind]
    for _, position in found.facts(_TOOL, Position):
        if position.kind is PositionKind.WALLET and not position.is_confirmed:
            yield say(
                "Token {token} claims to be a vault, but its assets could not be confirmed, and "
                "are not counted.",
                token=position.asset,
            )
    call, scan = found.call(_TOOL), found.call("get_holdings")
    if call and not call.complete and scan and scan.complete:
        yield say("Not all of its positions and prices could be read.")


def _grouped(
    language: Language, found: Dossier, kinds: set[PositionKind]
) -> list[tuple[Position, list[str]]]:
    """For each kind of position in each market, one of them and the amounts of all."""
    groups = defaultdict[tuple[str, int], list[tuple[Position, str]]](list)
    for line, position in found.facts(_TOOL, Position):
        if position.kind in kinds:
            key = position.market(speaker(language)), list(PositionKind).index(position.kind)
            groups[key].append((position, point(line)))
    return [(each[0][0], [amount for _, amount in each]) for _, each in sorted(groups.items())]
