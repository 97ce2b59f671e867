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
    if any(debt.is_confirmed and debt.key not in priced for debt in debts):
        yield say("It has no dollar total, as a debt has no price.")
    elif any(not debt.is_confirmed for debt in debts):
        yield say("It has no dollar total, as it may have a debt that could not be confirmed.")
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
        if not totals[0][1].sought_debts:
            yield say("Debts were not sought, as no lending market is known on this chain.")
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
        if not position.is_confirmed:
            yield say(
                "A token that it holds claims a debt of {amounts} to {market}; any token can claim "
                "that.",
                **names,
            )
        elif not (line := health.get(position.protocol)):
            yield say("Its debt to {market} is {amounts}; its health factor is unknown.", **names)
        else:
            text = say(
                "Its debt to {market} is {amounts}, with a health factor of {health}",
                health=point(line),
                **names,
            )
            if line.value.startswith("0"):
                text = say("{text}, so it can be liquidated", text=text)
            yield text + FULL_STOP[language]


def positions(language: Language, found: Dossier) -> Iterator[str]:
    say = speaker(language)
    kinds = set(PositionKind) - {PositionKind.DEBT, PositionKind.WALLET}
    for position, each in _grouped(language, found, kinds):
        amounts = some_of(language, [(amount, False) for amount in each])
        names = {"market": position.market(say), "amounts": amounts}
        by = say("a simulated withdrawal") if position.is_simulated else say("their own count")
        yield {
            PositionKind.SUPPLIED: say("It has supplied {amounts} to {market}.", **names),
            PositionKind.LIQUIDITY: say("Its liquidity in {market} comes to {amounts}.", **names),
            PositionKind.FEES: say("It has yet to collect {amounts} from {market}.", **names),
            PositionKind.VAULT: say(
                "Its shares in {market} vaults come to {amounts}, by {what}.", what=by, **names
            ),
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
    groups = defaultdict[tuple[str, int, bool], list[tuple[Position, str]]](list)
    for line, position in found.facts(_TOOL, Position):
        if position.kind in kinds:
            place = list(PositionKind).index(position.kind)
            key = position.market(speaker(language)), place, position.is_simulated
            groups[key].append((position, point(line)))
    return [(each[0][0], [amount for _, amount in each]) for _, each in sorted(groups.items())]
