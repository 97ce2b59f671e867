"""One address's statement, whole: read once, and then given out in pages."""

import asyncio
from dataclasses import dataclass, replace
from functools import cached_property

from blockcite.evm.assets import Asset
from blockcite.evm.chains import NATIVE
from blockcite.evm.flags import Flag
from blockcite.evm.protocols.erc20 import Emitter, read_emitter
from blockcite.evm.reader import Reader
from blockcite.evm.source import Unprovable
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Block
from blockcite.ledger import poisoning
from blockcite.ledger.accounts import Account, Grade, read_accounts
from blockcite.ledger.dating import dated_and_priced
from blockcite.ledger.ledger import Ledger, Price, Search, read_ledger
from blockcite.ledger.movement import Kind, Movement, Seen
from blockcite.ledger.token_history import MOST_TOKENS
from blockcite.tools.money import searching
from blockcite.tools.money.searching import Used


@dataclass(frozen=True)
class Statement:
    reader: Reader
    asked_from: int
    ledger: Ledger
    search: Search
    accounts: list[Account]
    emitters: dict[Address, Emitter]
    opening: Block

    @property
    def is_cut(self) -> bool:
        return _is_cut(self.ledger, self.asked_from)

    @property
    def is_scanned(self) -> bool:
        scanned = self.ledger.scanned
        return scanned.from_block <= max(self.asked_from, 1) and not scanned.only_tokens

    @cached_property
    def rows(self) -> list[Movement]:
        return [each for each in self.ledger.movements if each.kind is not Kind.UNEXPLAINED]

    @cached_property
    def count(self) -> int:
        return sum(each.block >= self.ledger.first for each in self.rows)

    @cached_property
    def prices(self) -> dict[tuple[Address | None, int], Price]:
        return {(price.token, price.block): price for price in self.ledger.prices}

    @cached_property
    def unreconciled(self) -> list[Address]:
        """Tokens with movements in the period, and no balances to hold them to."""
        real = (m for m in self.rows if m.amount and m not in self._forged)
        moved = (m.token for m in real if m.token and m.block >= self.ledger.first)
        return [token for token in dict.fromkeys(moved) if token not in self._assets_read]

    def asset(self, token: Address | None) -> Asset:
        emitter = self.emitters.get(token) if token else None
        return Asset.of(self.reader.chain, token, emitter.decimals if emitter else None)

    def flags(self, movement: Movement) -> tuple[Flag, ...]:
        is_forged = movement in self._forged
        is_counted = movement.block >= self.ledger.first and movement.token in self._assets_read
        checks = {
            Flag.FORGED: is_forged,
            Flag.UNRECONCILED: not (is_counted or is_forged),
            Flag.SELF_TRANSFER: movement.sender == movement.recipient,
        }
        return (
            *(flag for flag, raised in checks.items() if raised),
            *searching.how_seen(movement),
            *poisoning.flags_of(movement, self.ledger.holder, self._fakes, self._twins),
        )

    @cached_property
    def used(self) -> Used:
        return Used(
            traces=any(each.seen is Seen.IN_TRACE for each in self.rows),
            leads=self.search.had_leads,
            first=self.ledger.first,
            priced=tuple(sorted({price.token or NATIVE for price in self.ledger.prices})),
        )

    def lacking(self, used: Used | None) -> str | None:
        """Why this may differ from an honest earlier statement that had those means."""
        if used is None or not self.reader.pin.source.has_every_log:
            return None
        if (
            used.traces
            and self.search.lacks_traces
            and self.accounts[0].grade is not Grade.UNEXPLAINED
        ):
            return searching.NO_TRACES
        if used.leads and not self.search.had_leads and self.accounts[0].grade is Grade.RECONCILED:
            return searching.NO_LEADS
        if not self.is_scanned:
            return "it may rest on an indexer's leads to tokens, for blocks that were not scanned"
        if not self.reader.chain.feeds.keys() >= set(used.priced):
            return "it rests on a price feed that these settings lack"
        return None

    @cached_property
    def _forged(self) -> set[Movement]:
        return set(self.ledger.forged)

    @cached_property
    def _assets_read(self) -> set[Address | None]:
        return {account.token for account in self.accounts}

    @cached_property
    def _fakes(self) -> set[Address]:
        return {token for token, emitter in self.emitters.items() if emitter.is_imitation}

    @cached_property
    def _twins(self) -> set[Address]:
        liars = self._fakes.union(each.token for each in self._forged if each.token)
        return poisoning.look_alikes(self.rows[::-1], self.ledger.holder, liars)


def claim_key(holder: Address, first: int, last: int) -> str:
    return f"statement:{holder}:{first}:{last}"


async def read_statement(
    task: ChainTask, reader: Reader, holder: Address, first: int, used: Used | None
) -> Statement:
    async def read() -> Statement:
        ledger, search = await _ledger(task, reader, holder, first, used)
        moved = (each.token for each in ledger.movements if each.token)
        most = len(ledger.tokens) + MOST_TOKENS
        tokens = list(dict.fromkeys([*ledger.tokens, *moved]))[:most]
        dated = ledger.scanned.opening_blocks if task.dates_early else ()
        _, _, accounts, emitters = await asyncio.gather(
            reader.fetch_headers(dated),
            reader.pin.source.confirm(reader.pin.block),
            read_accounts(reader, ledger, is_cut=_is_cut(ledger, first)),
            asyncio.gather(*(read_emitter(reader, token, holder) for token in tokens)),
        )
        known = dict(zip(tokens, emitters, strict=True))
        opening = await reader.header(ledger.first - 1)
        return Statement(reader, first, ledger, search, accounts, known, opening)

    return await searching.once(reader, ("statement", holder, first, used), read)


async def _ledger(
    task: ChainTask, reader: Reader, holder: Address, first: int, used: Used | None
) -> tuple[Ledger, Search]:
    if not reader.pin.source.has_every_log:
        claim = searching.claimed(reader, claim_key(holder, first, reader.block.number), Ledger)
        if claim.holder != holder or any(
            holder not in (m.sender, m.recipient) for m in claim.movements
        ):
            raise Unprovable("the movements in its proofs are not all of this address")
        return claim, Search()
    means = searching.means_for(task, used)
    if used and (cited := task.cited_leads.get((reader.chain.id, holder))):
        means = replace(means, **vars(cited))
    ledger, search = await read_ledger(reader, holder, first, means, task.on_progress)
    priced = [each for each in reader.chain.feeds if used is None or each in used.priced]
    return await dated_and_priced(reader.pin, ledger, priced, task.on_progress), search


def _is_cut(ledger: Ledger, asked_from: int) -> bool:
    return ledger.first > max(asked_from, 1)
