"""The playbook's sentences on what an address holds in its wallet."""

from collections.abc import Iterator
from typing import NamedTuple

from blockcite.agent.playbooks.profile.dossier import Dossier, Item, point, some_of
from blockcite.evm import well_known
from blockcite.language import Language, Say, listed, speaker
from blockcite.measures.balances import Balance, ItemCount, NftCount
from blockcite.measures.positions import Position
from blockcite.measures.tokens import Label
from blockcite.report.schema import CallMade, Evidence
from blockcite.runtime import Status

_SPAM_NAMED = 3


def holdings(language: Language, found: Dossier) -> Iterator[str]:
    say = speaker(language)
    items = [held.item for held in in_wallet(say, found) if not held.is_spam]
    missing = list(_what_was_not_read(say, found))
    has_nothing = all(line.value == "0" for line, _ in found.facts("get_native_balance", Balance))
    is_a_token_or_pool = found.call("get_token_metadata") or found.call("get_pool_reserves")
    if is_a_token_or_pool and has_nothing and len(items) == 1 and not missing:
        return
    amounts = some_of(language, items)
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


def spam(language: Language, found: Dossier) -> Iterator[str]:
    say = speaker(language)
    if items := [(held.item[0], False) for held in in_wallet(say, found) if held.is_spam]:
        yield say(
            "It also holds likely spam: {items}.", items=some_of(language, items, _SPAM_NAMED)
        )


class Held(NamedTuple):
    line: Evidence
    token: str | None
    item: Item
    is_spam: bool = False


def in_wallet(say: Say, found: Dossier) -> Iterator[Held]:
    """Without the tokens that only stand for a position."""
    labels = found.facts("get_holdings", Label)
    symbols = {label.token: line for line, label in labels if label.getter == "symbol"}
    with_flags = [(line, label) for line, label in labels if line.text and line.text.flags]
    flagged = {label.token for line, label in with_flags if line.fact().warnings}
    positions = [position for _, position in found.facts("get_positions", Position)]
    spammy = {position.asset.token for position in positions if position.is_spam}
    receipts = {position.via for position in positions}
    for line, _ in found.facts("get_native_balance", Balance):
        yield Held(line, None, (point(line), False))
    for line, balance in found.facts("get_erc20_balance", Balance):
        amount, token = point(line), balance.asset.token
        if token and (symbol := symbols.get(token)):
            amount = say("{amount} (calling itself {symbol})", amount=amount, symbol=point(symbol))
        if line.value != "0" and token not in receipts:
            yield Held(line, token, (amount, token in flagged), token in spammy)
    for line, count in found.facts("get_holdings", NftCount):
        if count.collection not in receipts:
            yield Held(line, count.collection, (point(line), count.collection in flagged))
    for line, items in found.facts("get_holdings", ItemCount):
        yield Held(line, items.collection, (point(line), False))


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
