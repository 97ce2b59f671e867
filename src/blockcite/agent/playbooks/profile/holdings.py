"""The playbook's sentences on what an address holds and lets others spend."""

from collections.abc import Iterator, Sequence

from blockcite.agent.playbooks.profile.dossier import Dossier, point
from blockcite.evm import well_known
from blockcite.language import Language, Say, listed, speaker
from blockcite.measures.balances import Allowance, Balance, NftCount
from blockcite.measures.tokens import Label
from blockcite.report.schema import CallMade
from blockcite.runtime import Status

MOST_NAMED = 12
"""In one sentence. Beyond these it names only those that carry a warning."""

Item = tuple[str, bool]
"""Its words, and whether it carries a warning."""


def holdings(language: Language, found: Dossier) -> Iterator[str]:
    say, items = speaker(language), list(_held(speaker(language), found))
    missing = list(_what_was_not_read(say, found))
    has_nothing = all(line.value == "0" for line, _ in found.facts("get_native_balance", Balance))
    is_a_token_or_pool = found.call("get_token_metadata") or found.call("get_pool_reserves")
    if is_a_token_or_pool and has_nothing and len(items) == 1 and not missing:
        return
    amounts = _some_of(language, items)
    if not items:
        yield say("What it holds is not known: {why}.", why=listed(language, missing))
    elif missing:
        yield say(
            "It holds at least {amounts}; {why}.", amounts=amounts, why=listed(language, missing)
        )
    elif (scan := found.call("get_holdings")) and scan.covered and scan.covered.from_block > 1:
        yield say(
            "It holds {amounts}; {what} were sought only in blocks {first} to {last}.",
            amounts=amounts,
            what=say("approvals and little-known tokens")
            if _has_well_known(scan)
            else say("unlisted tokens and approvals"),
            first=scan.covered.from_block,
            last=scan.covered.to_block,
        )
    else:
        yield say("It holds {amounts}.", amounts=amounts)


def _held(say: Say, found: Dossier) -> Iterator[Item]:
    labels = found.facts("get_holdings", Label)
    symbols = {label.token: line for line, label in labels if label.getter == "symbol"}
    flagged = {label.token for line, label in labels if line.fact().warnings}
    yield from ((point(line), False) for line, _ in found.facts("get_native_balance", Balance))
    for line, balance in found.facts("get_erc20_balance", Balance):
        amount, token = point(line), balance.asset.token
        if token and (symbol := symbols.get(token)):
            amount = say("{amount} (calling itself {symbol})", amount=amount, symbol=point(symbol))
        if line.value != "0":
            yield amount, token in flagged
    for line, count in found.facts("get_holdings", NftCount):
        yield point(line), count.collection in flagged


def _what_was_not_read(say: Say, found: Dossier) -> Iterator[str]:
    if not found.facts("get_native_balance", Balance):
        yield say("its coin could not be read")
    scan = found.call("get_holdings")
    if scan is None or scan.status not in (Status.OK, Status.EMPTY):
        yield say("its tokens could not be read")
    elif not scan.complete:
        yield _why_incomplete(say, scan)
    elif any(c.tool == "get_erc20_balance" and c.status is not Status.OK for c in found.calls):
        yield say("some of its tokens were not read")


def _has_well_known(scan: CallMade) -> bool:
    chain_id = scan.argument("chain_id")
    return isinstance(chain_id, int) and bool(well_known.tokens_of(chain_id))


def _why_incomplete(say: Say, scan: CallMade) -> str:
    covered = scan.covered
    if covered is None or covered.from_block > covered.to_block:
        return say("no logs could be scanned, so other tokens and approvals were not sought")
    if covered.only_tokens:
        if _has_well_known(scan):
            return say("logs could not be scanned for other tokens")
        return say("only trusted tokens were read, as others could not be scanned for")
    if str(covered.from_block) != scan.argument("from_block"):
        return say(
            "the scan for other tokens and approvals stopped early, at block {n}",
            n=covered.from_block,
        )
    return say("some of its tokens were not read")


def approvals(language: Language, found: Dossier) -> Iterator[str]:
    say = speaker(language)
    items = [
        (say("{who} spend {amount}", who=given.spender, amount=point(line)), given.unlimited)
        for line, given in found.facts("get_holdings", Allowance)
    ]
    scan, spenders = found.call("get_holdings"), _some_of(language, items)
    if items and scan and scan.complete:
        yield say("Standing approvals let {spenders}.", spenders=spenders)
    elif items:
        yield say("Standing approvals let {spenders}, and there may be more.", spenders=spenders)


def _some_of(language: Language, items: Sequence[Item]) -> str:
    say = speaker(language)
    named = [words for n, (words, is_flagged) in enumerate(items) if n < MOST_NAMED or is_flagged]
    text = listed(language, named)
    return text if len(named) == len(items) else say("{some}, and more in the evidence", some=text)
