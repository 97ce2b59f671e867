"""A wallet's contents and approvals. Lists and logs say where to look, and each is read."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence, Sized
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from blockcite.evm import well_known
from blockcite.evm.positions import PROTOCOLS
from blockcite.evm.reader import Reader
from blockcite.evm.shared_read import under_way
from blockcite.evm.source import ChainCode, ReadError, or_error
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address, Coverage, Log
from blockcite.ledger.history import History
from blockcite.ledger.spans import Span
from blockcite.runtime.gaps import Gap, GapKind, Limit, note
from blockcite.tools.gaps import no_decimals
from blockcite.tools.holdings.approvals import (
    Approval,
    Operator,
    Permit,
    read_approval,
    read_operator,
    read_permit,
)
from blockcite.tools.holdings.assets import (
    Collection,
    Holding,
    Item,
    read_collection,
    read_item,
    read_token,
)
from blockcite.tools.holdings.known import Known, keep_held, sweep_known
from blockcite.tools.scans import busiest_tokens, first_block, scan, scan_gaps

MAX_EACH = 100
"""Of collections, of ERC-1155 items, and of each kind of approval."""

Found = Holding | Collection | Item | Approval | Operator | None
Key = tuple[str, Address, object]
"""What is read, from which contract, and of which spender or id."""
Read = Callable[[], Awaitable[Found]]
Meanwhile = Callable[[Sequence[Address]], Awaitable[object]]


@dataclass(frozen=True)
class Holdings:
    covered: Coverage
    complete: bool
    tokens: list[Holding] = field(default_factory=list)
    nfts: list[Collection] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    permits: list[Permit] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)

    @property
    def held(self) -> list[Holding]:
        return [holding for holding in self.tokens if holding.balance.raw_amount != "0"]

    def add(self, found: Found) -> bool:
        """Returns whether it was something, and so was kept."""
        match found:
            case Holding():
                self.tokens.append(found)
            case Collection() if found.count != "0":
                self.nfts.append(found)
            case Item() if found.count != "0":
                self.items.append(found)
            case Permit() if found.allowance.raw_amount != "0":
                self.permits.append(found)
            case Approval() if found.allowance.raw_amount != "0":
                self.approvals.append(found)
            case Operator() if found.approved:
                self.operators.append(found)
            case _:
                return False
        return True


@dataclass(frozen=True)
class Wallet:
    holdings: Holdings
    gaps: list[Gap]
    is_empty: bool


async def _nothing(tokens: Sequence[Address]) -> None:
    pass


@dataclass
class WalletReading:
    task: ChainTask
    reader: Reader
    holder: Address
    is_early: bool = False
    """Whether to read as for reports up to edition 3."""
    usual_spenders: Sequence[Address] = ()
    """Each trusted token that is held is asked about these, so an approval is found at any age."""
    meanwhile: Meanwhile = _nothing
    """Is given tokens that may be held as soon as they are known, so that it shares their round."""
    _logs: dict[Key, Log] = field(default_factory=dict)

    async def read(self, from_block: str) -> Wallet:
        """Lists are read beside the scan, which a node's state may not outlast."""
        (known, listed), (history, logged) = await asyncio.gather(
            self._by_lists(), self._by_logs(from_block)
        )
        outcomes, task = listed | logged, self.task
        errors = [outcome for outcome in outcomes.values() if isinstance(outcome, ReadError)]
        if errors and len(errors) == len(outcomes):
            raise errors[0]
        data = Holdings(history.covered, history.complete and not (errors or known.gaps))
        gaps = scan_gaps(task, history) + known.gaps + _limits(task, history, known)
        for key, found in outcomes.items():
            if found is None or isinstance(found, ReadError):
                why = task.quote(found.message) if found else task.say("it gave no answer")
                text = task.say("{token} was not read: {why}.", token=key[1], why=why)
                gaps.append(Gap(GapKind.FAILED if found else GapKind.NOTE, key[1], text))
            elif data.add(found) and key in self._logs:
                self.reader.keep([self._logs[key]])
        gaps += [no_decimals(task, h.token) for h in data.tokens if h.balance.decimals is None]
        data.tokens.sort(key=known.rank)
        others = (data.nfts, data.items, data.approvals, data.permits, data.operators)
        is_empty = data.complete and None not in outcomes.values() and not any([data.held, *others])
        return Wallet(data, list(dict.fromkeys(gaps)), is_empty)

    async def _by_lists(self) -> tuple[Known, dict[Key, Found | ReadError]]:
        reader, holder = self.reader, self.holder
        known = await sweep_known(self.task, reader, holder)

        async def read() -> dict[Key, Found | ReadError]:
            trusted = [h.token for h in await keep_held(reader, holder, known) if h.listed_as]
            tokens, approvals = await asyncio.gather(
                _settled(self._tokens(known.tokens)), _settled(self._usual_approvals(trusted))
            )
            return tokens | {key: found for key, found in approvals.items() if found}

        outcomes, _ = await asyncio.gather(read(), self.meanwhile(list(known.tokens)))
        return known, outcomes

    async def _by_logs(self, from_block: str) -> tuple[History, dict[Key, Found | ReadError]]:
        reader, holder, history = self.reader, self.holder, await self._history(from_block)
        tokens = busiest_tokens(reader, history)
        reads = self._tokens(tokens)
        for collection in sorted(history.collections)[:MAX_EACH]:
            reads["nfts", collection, None] = partial(read_collection, reader, collection, holder)

        def add(key: Key, log: Log, read: Read) -> None:
            reads[key], self._logs[key] = read, log

        for (token, raw), log in islice(history.approvals.items(), MAX_EACH):
            spender = Address.of(raw)
            approval = partial(read_approval, reader, token, holder, spender, self.is_early)
            add(("approval", token, spender), log, approval)
        for (token, spender), log in islice(history.permits.items(), MAX_EACH):
            permit = partial(read_permit, reader, log.address, token, holder, spender)
            add(("permit", token, spender), log, permit)
        for (collection, raw), log in islice(history.operators.items(), MAX_EACH):
            operator = partial(read_operator, reader, collection, holder, Address.of(raw))
            add(("operator", collection, raw), log, operator)
        for (collection, item), log in islice(history.items.items(), MAX_EACH):
            add(
                ("item", collection, item),
                log,
                partial(read_item, reader, collection, item, holder),
            )
        outcomes, _ = await asyncio.gather(_settled(reads), self.meanwhile(tokens))
        return history, outcomes

    def _tokens(self, tokens: Sequence[Address]) -> dict[Key, Read]:
        return {
            ("token", t, None): partial(read_token, self.reader, t, self.holder) for t in tokens
        }

    def _usual_approvals(self, tokens: Sequence[Address]) -> dict[Key, Read]:
        reader, holder = self.reader, self.holder
        return {
            ("approval", token, spender): partial(
                read_approval, reader, token, holder, spender, False
            )
            for token in tokens
            for spender in self.usual_spenders
        }

    async def _history(self, from_block: str) -> History:
        """An endpoint that serves no logs can still give the balances of the known tokens."""
        reader, holder = self.reader, self.holder
        try:
            with reader.as_hints():
                return await scan(
                    self.task, reader, holder, None, from_block, of_all_assets=not self.is_early
                )
        except ReadError as error:
            if error.code == ChainCode.REORG or not self._can_do_without_logs:
                raise
            first, last = first_block(reader, from_block), reader.block.number
            wanted = Span(address=holder, token=None, from_block=first, to_block=last)
            return History(wanted, stopped_by=error)

    @property
    def _can_do_without_logs(self) -> bool:
        chain = self.reader.chain
        has_protocols = any(each.contract(chain) for each in PROTOCOLS)
        return bool(chain.symbols or has_protocols or well_known.tokens_of(chain.id))


async def _settled(reads: dict[Key, Read]) -> dict[Key, Found | ReadError]:
    begun = {key: asyncio.ensure_future(read()) for key, read in reads.items()}
    with under_way(begun.values()):
        return {key: await or_error(read) for key, read in begun.items()}


def _limits(task: ChainTask, history: History, known: Known) -> list[Gap]:
    holder = history.address
    text = task.say(
        "Not searched for: approvals of single NFTs, credit delegations, and signatures that are "
        "not yet on the chain."
    )
    gaps, covered = [note(holder, text, Limit.OTHER_ASSETS)], history.covered
    if known.checked and (covered.from_block or covered.only_tokens):
        text = task.say(
            "{count} well-known tokens were asked for a balance, whether or not they left a log.",
            count=known.checked,
        )
        gaps.append(note(holder, text, Limit.OLDER_ASSETS))
    if 0 < covered.from_block <= covered.to_block and not covered.only_tokens:
        first = covered.from_block
        text = (
            task.say(
                "Other assets, and approvals, with no log since block {first} were not found.",
                first=first,
            )
            if known.checked
            else task.say(
                "Unlisted assets and approvals with no log since block {first} were not found.",
                first=first,
            )
        )
        gaps.append(note(holder, text, Limit.OLDER_ASSETS))
    lists: tuple[Sized, ...] = (
        history.approvals,
        history.permits,
        history.operators,
        history.items,
    )
    if max(len(history.collections), *map(len, lists)) > MAX_EACH:
        text = task.say(
            "Only {most} collections, items and approvals each were read.", most=MAX_EACH
        )
        gaps.append(Gap(GapKind.CUT_SHORT, holder, text))
    return gaps
