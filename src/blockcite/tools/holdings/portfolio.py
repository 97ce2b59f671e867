"""A wallet and its positions as one list, in which nothing is counted twice."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from blockcite.evm import abi, well_known
from blockcite.evm.assets import Asset
from blockcite.evm.positions import PROTOCOLS
from blockcite.evm.positions.base import PositionKind, Protocol, Quote, Stake, read_quote
from blockcite.evm.protocols.permit2 import PERMIT2
from blockcite.evm.reader import Reader
from blockcite.evm.shared_read import under_way
from blockcite.evm.source import ChainCode, ReadError, or_error
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.runtime import ToolError
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.tools.holdings.assets import Holding, looks_like_spam
from blockcite.tools.holdings.wallet import Holdings, WalletReading


@dataclass(frozen=True)
class Entry:
    protocol: str
    stake: Stake
    is_spam: bool = False

    @property
    def worth(self) -> Fraction | None:
        return self.stake.quote.worth(self.stake.amount)

    @property
    def is_debt(self) -> bool:
        return self.stake.kind is PositionKind.DEBT


@dataclass
class Portfolio:
    holdings: Holdings
    entries: list[Entry]
    """The largest first, then what has no price, then likely spam."""
    collections: list[Address]
    """Those of its NFTs that are no position, and so have no price."""
    health: dict[str, Fraction]
    gaps: list[Gap]
    has_all_debts: bool
    sought_debts: bool
    """Whether the chain has any lending market that is known."""
    untried: ToolError | None

    @property
    def total(self) -> Fraction | None:
        """None where a debt is not known, or has no price: nothing then bounds it from below."""
        if not self.has_all_debts or any(e.is_debt and e.worth is None for e in self.entries):
            return None
        return sum(filter(None, (entry.worth for entry in self.entries)), Fraction())

    @property
    def unpriced(self) -> list[str]:
        assets = (str(entry.stake.quote.asset) for entry in self.entries if entry.worth is None)
        return list(dict.fromkeys([*assets, *self.collections]))


@dataclass
class PortfolioReading:
    task: ChainTask
    reader: Reader
    holder: Address
    _found: dict[tuple[Address | None, int], Sequence[Stake]] = field(default_factory=dict)
    """By the token that stands for them, and the protocol's place in `PROTOCOLS`."""
    _asked: set[Address] = field(default_factory=set)
    _health: dict[str, Fraction] = field(default_factory=dict)
    _gaps: list[Gap] = field(default_factory=list)
    _has_all_debts: bool = True

    async def read(self, from_block: str) -> Portfolio:
        reader, holder = self.reader, self.holder
        spenders = [PERMIT2[0], *(each.contract(reader.chain) for each in PROTOCOLS if each.spends)]
        reading = WalletReading(
            self.task,
            reader,
            holder,
            usual_spenders=list(filter(None, spenders)),
            meanwhile=self._see_through,
        )
        wallet, balance, coin, _ = await asyncio.gather(
            reading.read(from_block),
            reader.balance(holder),
            read_quote(reader, None),
            asyncio.gather(*map(self._list, PROTOCOLS)),
        )
        claimed = self._first_claims()
        inside = [entry for entry in claimed if entry.stake.is_confirmed or entry.is_debt]
        doubted = {entry.stake.via: entry.stake for entry in claimed if entry not in inside}
        counted = {entry.stake.via for entry in inside}
        counted.update(each.contract(reader.chain) for each in PROTOCOLS)
        plain = [held for held in wallet.holdings.held if held.token not in counted]
        priced = [held.token for held in plain if held.token in reader.chain.feeds]
        read = await asyncio.gather(*(read_quote(reader, token) for token in priced))
        quotes = dict(zip(priced, read, strict=True))
        entries = [self._entry(h, quotes.get(h.token), doubted.get(h.token)) for h in plain]
        entries += [Entry("wallet", Stake(PositionKind.WALLET, coin, balance))] if balance else []
        nfts = [each.collection for each in wallet.holdings.nfts]
        nfts += [each.collection for each in wallet.holdings.items]
        return Portfolio(
            holdings=wallet.holdings,
            entries=sorted([*inside, *entries], key=_rank),
            collections=[collection for collection in nfts if collection not in counted],
            health=self._health,
            gaps=[*wallet.gaps, *sorted(self._gaps, key=str), *self._on_claims(claimed)],
            has_all_debts=self._has_all_debts,
            sought_debts=any(each.lends and each.contract(reader.chain) for each in PROTOCOLS),
            untried=next(filter(None, (entry.stake.untried for entry in claimed)), None),
        )

    async def _list(self, protocol: Protocol) -> None:
        say, holder, title = self.task.say, self.holder, protocol.title
        if not (contract := protocol.contract(self.reader.chain)):
            return
        try:
            listing = await protocol.listed(self.reader, contract, holder)
        except ToolError as error:
            self._note_failure(protocol, error)
            return
        for via in dict.fromkeys(stake.via for stake in listing.stakes):
            self._found[via, PROTOCOLS.index(protocol)] = [
                s for s in listing.stakes if s.via == via
            ]
        if listing.health is not None:
            self._health[protocol.id] = listing.health
        elif any(stake.kind is PositionKind.DEBT for stake in listing.stakes):
            self._gaps.append(note(holder, say("{title} gave no health factor.", title=title)))
        if listing.is_cut_short:
            text = say("Only some of the positions in {title} were read.", title=title)
            self._gaps.append(Gap(GapKind.CUT_SHORT, holder, text))

    def _note_failure(self, protocol: Protocol, error: ToolError) -> None:
        say, title = self.task.say, protocol.title
        if error.code == ChainCode.REORG:
            raise error
        if error.code == ChainCode.NO_CONTRACT:  # as before it was deployed
            text = say("{title} was not asked: {why}.", title=title, why=error.message)
            self._gaps.append(note(self.holder, text))
            return
        why = self.task.quote(error.message)
        text = say("Positions in {title} were not read: {why}.", title=title, why=why)
        self._gaps.append(Gap(GapKind.FAILED, self.holder, text))
        self._has_all_debts &= not protocol.lends

    async def _see_through(self, tokens: Sequence[Address]) -> None:
        """A token with a feed of its own is priced as it is."""
        new = [t for t in tokens if t not in self._asked and t not in self.reader.chain.feeds]
        self._asked.update(new)
        reader = self.reader
        protocols = [each for each in PROTOCOLS if each.signs(reader.chain)]
        asked = {(p, t): reader.shared(_has_signs, p, t) for t in new for p in protocols}
        with under_way(asked.values()):
            signs = {pair: await or_error(read) for pair, read in asked.items()}
        for (_, token), outcome in signs.items():
            if isinstance(outcome, ReadError):
                self._note_unread(token, outcome)
        await asyncio.gather(*(self._behind(*pair) for pair in signs if signs[pair] is True))

    async def _behind(self, protocol: Protocol, token: Address) -> None:
        stakes = await or_error(protocol.behind(self.reader, token, self.holder))
        if isinstance(stakes, ReadError):
            self._note_unread(token, stakes)
        elif stakes:
            self._found.setdefault((token, PROTOCOLS.index(protocol)), stakes)

    def _note_unread(self, token: Address, error: ReadError) -> None:
        why = self.task.quote(error.message)
        text = self.task.say("{token} was not read: {why}.", token=token, why=why)
        self._gaps.append(Gap(GapKind.FAILED, token, text))

    def _first_claims(self) -> list[Entry]:
        by_token: dict[Address | None, list[Entry]] = {}
        for token, place in sorted(self._found, key=lambda key: (key[1], str(key[0]))):
            stakes = self._found[token, place]
            by_token.setdefault(token, [Entry(PROTOCOLS[place].id, stake) for stake in stakes])
        return [entry for entries in by_token.values() for entry in entries]

    def _entry(self, held: Holding, quote: Quote | None, doubted: Stake | None) -> Entry:
        chain, token = self.reader.chain, held.token
        quote = quote or Quote(Asset.of(chain, token, held.balance.decimals))
        stake = Stake(PositionKind.WALLET, quote, int(held.balance.raw_amount))
        if doubted:
            stake = replace(stake, is_confirmed=False, is_simulated=doubted.is_simulated)
        is_suspect = quote.price is None and looks_like_spam(held.symbol, held.name)
        return Entry("wallet", stake, is_suspect and token not in well_known.tokens_of(chain.id))

    def _on_claims(self, claimed: Sequence[Entry]) -> list[Gap]:
        say, gaps = self.task.say, []
        for entry in (entry for entry in claimed if not entry.stake.is_confirmed):
            stake = entry.stake
            names = {"token": stake.via, "asset": stake.quote.asset}
            text = (
                say(
                    "{token} says that it is a debt of {asset}, in a market that is not known.",
                    **names,
                )
                if entry.is_debt
                else say(
                    "{token} claims to be a vault of {asset}, and was not shown to hold that or "
                    "to pay it out.",
                    **names,
                )
            )
            why = f" ({self.task.quote(stake.untried.message)})" if stake.untried else ""
            gaps.append(Gap(GapKind.FAILED if why else GapKind.UNPRICED, stake.via, text + why))
        for stake in (entry.stake for entry in claimed if entry.stake.is_confirmed):
            if stake.untried:
                text = say(
                    "Vault {token} holds what it claims, but whether it would pay was not tried: "
                    "{why}.",
                    token=stake.via,
                    why=stake.untried.message,
                )
                gaps.append(note(stake.via, text))
        return gaps


async def _has_signs(reader: Reader, protocol: Protocol, token: Address) -> bool:
    asked = (reader.call(token, getter) for getter in protocol.signs(reader.chain))
    return all(map(abi.address, await asyncio.gather(*asked)))


def _rank(entry: Entry) -> tuple[bool, bool, Fraction | int]:
    worth = entry.worth
    return entry.is_spam, worth is None, -abs(worth) if worth else 0
