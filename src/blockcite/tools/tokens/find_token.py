"""Facts here rest on files that a verifier may lack or hold in another version.

So whatever a claim takes from a list is in its fact's name too: with other lists the fact is
missing, which `unread` excuses, and never different.
"""

import asyncio
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Annotated

from blockcite.evm import abi, token_lists
from blockcite.evm.assets import Asset
from blockcite.evm.flags import Flag
from blockcite.evm.protocols.erc20 import imitates, is_fallback, read_emitter, read_label
from blockcite.evm.reader import Reader
from blockcite.evm.task import ChainTask
from blockcite.evm.token_lists import Listing, closeness
from blockcite.evm.values import Address, Amount, keccak
from blockcite.measures.tokens import (
    Decimals,
    TokenCandidate,
    TokenMatches,
    TotalSupply,
    label_facts,
)
from blockcite.runtime import Fact, Output, Untrusted
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.runtime.provenance import Basis
from blockcite.tools.contract import chain_tool, matching
from blockcite.tools.parameters import (
    ChainId,
    text_parameter,
)
from blockcite.tools.tokens import TOKENS

MAX_CANDIDATES = 8
_MAX_LISTINGS = 20
_UNREAD = "it rests on token lists, and the ones set here do not give it"


def _query(text: str) -> str:
    if re.fullmatch(r"0[xX][0-9a-fA-F]{40}", text):
        raise ValueError("is an address already; pass it to get_token_metadata")
    query = " ".join(text.split()).lstrip("$ ")
    if not 0 < len(query) <= 64 or not query.isprintable():
        raise ValueError("must be a token's symbol or name, of 1 to 64 printable characters")
    return query


Query = Annotated[str, *text_parameter(_query, "symbol or name")]

_WRITTEN = ("name", "symbol", "lists.file", "lists.name", "lists.symbol")


@dataclass(frozen=True)
class ListEntry:
    file: Untrusted
    symbol: Untrusted
    name: Untrusted
    decimals: int


@dataclass(frozen=True)
class Candidate:
    address: Address
    listed_as: str | None
    """The symbol on the trusted list, if the token is on it."""
    lists: list[ListEntry]
    """What the operator's lists say. The fields below are from the chain."""
    has_code: bool
    name: Untrusted | None
    symbol: Untrusted | None
    decimals: int | None
    total_supply: Amount | None
    flags: list[str]


@dataclass(frozen=True)
class Candidates:
    candidates: list[Candidate]
    count: int


@chain_tool(
    TOKENS,
    untrusted=[f"candidates.{f}" for f in _WRITTEN],
    suits=matching(r"find|which token|address of|哪个|查找|^(?!.*0x)"),
)
async def find_token(task: ChainTask, chain_id: ChainId, query: Query) -> Output[Candidates]:
    """Looks a symbol or name up in one chain's trusted list and the user's token lists; it does not
    search the chain. Gives up to 8 candidate addresses with source, decimals, supply (whole tokens,
    at the pin) and warnings. It never picks: if several fit, ask the person. No match is empty; a
    failed read is unavailable. A few reads each. Use for "Which address is USDC?"; for an address
    use get_token_metadata.
    """
    reader = await task.reader(chain_id)
    listings: defaultdict[Address, list[Listing]] = defaultdict(list)
    ranks = await _trusted_matches(reader, query)
    for path in task.token_lists:
        for listing in await asyncio.to_thread(token_lists.search, path, chain_id, query):
            listings[listing.address].append(listing)
            ranks[listing.address] = max(ranks[listing.address], listing.closeness)
    # The trusted come first, so that no list can crowd them out.
    matches = sorted(ranks, key=lambda t: (t not in reader.chain.symbols, -ranks[t], t))
    candidates = await asyncio.gather(
        *(_candidate(reader, t, listings[t][:_MAX_LISTINGS]) for t in matches[:MAX_CANDIDATES])
    )

    facts = [Fact.of(TokenMatches(), len(matches), Basis.STATE, name=f"count:{_digest(matches)}")]
    facts += [fact for candidate in candidates for fact in _facts(reader, candidate)]
    gaps = [
        note(None, task.say("Only token lists were searched; other tokens may use the same name."))
    ]
    if left_out := len(matches) - len(candidates):
        text = task.say("Matching tokens that were left out: {count}.", count=left_out)
        gaps.append(Gap(GapKind.CUT_SHORT, None, text))
    data, provenance = Candidates(candidates, len(matches)), reader.provenance(unread=_UNREAD)
    return Output(data, facts, provenance, unknown=gaps, empty=not matches)


async def _trusted_matches(reader: Reader, query: str) -> Counter[Address]:
    """The trusted list has symbols only, so names are read from the chain."""
    symbols = reader.chain.symbols
    names = await asyncio.gather(*(read_label(reader, token, "name") for token in symbols))
    ranks = {
        token: closeness(query, symbol, name.untrusted_text if name else "")
        for (token, symbol), name in zip(symbols.items(), names, strict=True)
    }
    return +Counter(ranks)


async def _candidate(reader: Reader, token: Address, listings: list[Listing]) -> Candidate:
    code, emitter, name, symbol, reply, no_supply = await asyncio.gather(
        reader.code(token),
        read_emitter(reader, token, token),
        read_label(reader, token, "name"),
        read_label(reader, token, "symbol"),
        reader.call(token, "totalSupply()"),
        is_fallback(reader, token, "totalSupply()"),
    )
    chain, decimals = reader.chain, emitter.decimals
    raw = None if no_supply or emitter.kind != "token" else abi.uint(reply)
    is_known = chain.is_own_symbol(token)
    listed_as_twin = not is_known and any(imitates(x.symbol[:64], chain) for x in listings)
    flags = {
        Flag.NO_CONTRACT: not code,
        Flag.NOT_A_TOKEN: code and emitter.kind != "token",
        Flag.IMITATES_KNOWN_SYMBOL: emitter.is_imitation or listed_as_twin,
        Flag.LIST_DECIMALS_DIFFER: code and any(x.decimals != decimals for x in listings),
        Flag.LIST_SYMBOL_DIFFERS: symbol
        and any(x.symbol != symbol.untrusted_text for x in listings),
    }
    return Candidate(
        token,
        chain.symbols.get(token),
        [
            ListEntry(
                Untrusted.of(x.file), Untrusted.of(x.symbol), Untrusted.of(x.name), x.decimals
            )
            for x in listings
        ],
        bool(code),
        name,
        symbol,
        decimals,
        None if raw is None else Amount.of(raw, decimals),
        [flag.value for flag, applies in flags.items() if applies],
    )


def _facts(reader: Reader, found: Candidate) -> list[Fact]:
    token = found.address
    candidate = TokenCandidate(token, found.listed_as, tuple(map(Flag, found.flags)))
    name = f"candidate:{token}:{_digest([found.listed_as or '', *found.flags])}"
    facts = [Fact.of(candidate, token, Basis.STATE, name=name)]
    if found.decimals is not None:
        facts.append(
            Fact.of(Decimals(token), found.decimals, Basis.STATE, name=f"decimals:{token}")
        )
    if found.total_supply:
        supply = TotalSupply(Asset.of(reader.chain, token, found.decimals))
        raw = int(found.total_supply.raw_amount)
        facts.append(Fact.of(supply, raw, Basis.STATE, name=f"total_supply:{token}"))
    return facts + label_facts(token, name=found.name, symbol=found.symbol)


def _digest(parts: list[Address] | list[str]) -> str:
    return keccak(" ".join(sorted(parts)).encode())[:8].hex()
