"""The playbook's sentences on who may spend what, and what each could take now."""

from collections import defaultdict
from collections.abc import Iterator

from blockcite.agent.playbooks.profile.dossier import MOST_NAMED, Dossier, Item, point, some_of
from blockcite.evm.protocols.permit2 import PERMIT2
from blockcite.evm.values import Address
from blockcite.language import Language, speaker
from blockcite.measures.balances import Allowance, NftOperator
from blockcite.measures.positions import Exposure, Takeable
from blockcite.report.findings import FULL_STOP


def approvals(language: Language, found: Dossier) -> Iterator[str]:
    """A sentence for each spender, from whoever could take the most."""
    say, given = speaker(language), defaultdict[Address, list[Item]](list)
    operators = set[Address]()
    for tool in ("get_holdings", "get_positions"):
        for line, allowance in found.facts(tool, Allowance):
            given[allowance.spender].append((point(line), allowance.unlimited))
        for line, operator in found.facts(tool, NftOperator):
            given[operator.spender].append((point(line), True))
            operators.add(operator.spender)
    exposures = {each.spender: line for line, each in found.facts("get_positions", Exposure)}
    takes = defaultdict[Address, list[Item]](list)
    for line, takeable in found.facts("get_positions", Takeable):
        takes[takeable.spender].append((point(line), False))
    valued = found.call("get_positions")
    spenders = [each for each in dict.fromkeys([*exposures, *takes, *given]) if each in given]
    named = [s for n, s in enumerate(spenders) if n < MOST_NAMED or any(w for _, w in given[s])]
    for spender in named:
        amounts = some_of(language, given[spender])
        text = say("Standing approvals let {who} spend {amounts}", who=spender, amounts=amounts)
        if spender in takes:
            now = some_of(language, takes[spender])
            text = say("{text}; it could now take up to {amounts}", text=text, amounts=now)
        elif valued and valued.complete and spender not in operators:
            text = say("{text}; that reaches nothing now", text=text)
        if spender in exposures:
            worth = point(exposures[spender])
            text = say("{text}; that puts {worth} within its reach", text=text, worth=worth)
        if spender in PERMIT2:
            text = say(
                "{text}, but Permit2 acts only on a further approval or signature", text=text
            )
        yield text + FULL_STOP[language]
    if len(named) < len(spenders):
        yield say("More spenders are in the evidence.")
    if named and not ((scan := found.call("get_holdings")) and scan.complete):
        yield say("There may be more approvals than were found.")
