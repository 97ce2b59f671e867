"""ERC-20 getters, read without trusting the token to be well made."""

import asyncio
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from blockcite.evm import abi
from blockcite.evm.chains import Chain
from blockcite.evm.flags import Flag
from blockcite.evm.reader import Reader
from blockcite.evm.shared_read import under_way
from blockcite.evm.source import or_error
from blockcite.evm.values import ZERO_ADDRESS, Address
from blockcite.runtime.untrusted import Untrusted, strip_hidden

MAX_DECIMALS = 77
"""A uint256 has 78 digits. Tokens that state 10000 exist, and `10**d` must stay cheap."""
UNLIMITED = 2**255
"""Wallets ask for the largest number, and some tokens count down from it."""
_FEWEST_BITS = 96
ERC721 = bytes.fromhex("80ac58cd")
NO_SUCH_FUNCTION = "blockciteAsksForNothing()"
_ASCII_TWINS = str.maketrans("1l|0", "iiio")

EmitterKind = Literal["token", "nft", "other"]


class Emitter(NamedTuple):
    """What stands behind logs that are shaped like ERC-20 transfers."""

    kind: EmitterKind
    decimals: int | None
    is_imitation: bool


async def read_emitter(reader: Reader, contract: Address, holder: Address) -> Emitter:
    return (await read_emitters(reader, [contract], holder))[contract]


async def read_emitters(
    reader: Reader, contracts: Iterable[Address], holder: Address
) -> dict[Address, Emitter]:
    asked = {contract: reader.shared(_as_a_token, contract) for contract in contracts}
    with under_way(asked.values()):
        found = {contract: await read for contract, read in asked.items()}
    odd = [contract for contract, emitter in found.items() if emitter.decimals is None]
    kinds = await asyncio.gather(*(_kind_of(reader, contract, holder) for contract in odd))
    return found | {c: found[c]._replace(kind=kind) for c, kind in zip(odd, kinds, strict=True)}


async def _kind_of(reader: Reader, contract: Address, holder: Address) -> EmitterKind:
    """Of one that states no decimals."""
    is_nft, (balance, _) = await asyncio.gather(
        supports(reader, contract, ERC721), read_balance(reader, contract, holder)
    )
    return "nft" if is_nft else "other" if balance is None else "token"


async def _as_a_token(reader: Reader, contract: Address) -> Emitter:
    decimals, fake = await asyncio.gather(
        read_decimals(reader, contract), is_imitation(reader, contract)
    )
    return Emitter("token", decimals, fake)


async def read_emitter_soon(
    reader: Reader, contract: Address, holder: Address, rounds: Literal[1, 2]
) -> Emitter:
    """The same in few rounds: whatever an odd token may need is asked for at once."""
    getters = ["decimals()"] + ["symbol()"] * (contract not in reader.chain.symbols)
    usual = [reader.call(contract, getter) for getter in getters]
    if rounds == 2:
        decimals, *symbols = await asyncio.gather(*usual)
        has_text = all(abi.text(each) and abi.uint(each) not in (0, 1) for each in symbols)
        if has_text and (abi.uint(decimals) or 0) in range(2, MAX_DECIMALS + 1):
            return await read_emitter(reader, contract, holder)
    odd = ("DECIMALS()", "SYMBOL()", "totalSupply()", NO_SUCH_FUNCTION)
    await asyncio.gather(
        *usual,
        *(reader.call(contract, getter) for getter in odd),
        *(reader.call(contract, "balanceOf(address)", each) for each in (holder, ZERO_ADDRESS)),
        supports(reader, contract, ERC721),
        return_exceptions=True,
    )
    return await read_emitter(reader, contract, holder)


def read_decimals(reader: Reader, token: Address) -> asyncio.Future[int | None]:
    """None where the token states none that can be used. Never a guess of 18."""
    return reader.shared(_decimals, token)


async def _decimals(reader: Reader, token: Address) -> int | None:
    for getter in ("decimals()", "DECIMALS()"):
        decimals = abi.uint(await reader.call(token, getter))
        # A fallback that returns a bool makes every getter read 0 or 1, and some NFTs state 0.
        if decimals in (0, 1) and any(
            await asyncio.gather(
                is_fallback(reader, token, getter), supports(reader, token, ERC721)
            )
        ):
            continue
        if decimals is not None:
            return decimals if decimals <= MAX_DECIMALS else None
    return None


async def read_balance(
    reader: Reader, token: Address, holder: Address
) -> tuple[int | None, int | None]:
    """The raw balance and the decimals. The balance is None if this is no ERC-20 token."""
    asked = reader.call(token, "balanceOf(address)", holder)  # under way from here
    try:
        decimals, raw = await read_decimals(reader, token), abi.uint(await asked)
    finally:
        asked.cancel()
    if raw is not None and decimals is None and await only_looks_fungible(reader, token):
        return None, None
    if raw == 1 and await _always_true(reader, token):
        return None, None
    return raw, decimals


async def read_plain_balances(
    reader: Reader, pairs: Sequence[tuple[Address, Address]]
) -> list[tuple[int, int] | None]:
    """As `read_balance` for each token and holder. None wherever that would ask any further."""
    tokens = list(dict.fromkeys(token for token, _ in pairs))
    getter = abi.selector("balanceOf(address)")
    replies, stated = await asyncio.gather(
        reader.call_many([(token, getter + holder.word) for token, holder in pairs]),
        asyncio.gather(*(or_error(read_decimals(reader, token)) for token in tokens)),
    )
    decimals = {t: each for t, each in zip(tokens, stated, strict=True) if isinstance(each, int)}
    raws = (None if reply is None else abi.uint(reply) for reply in replies)
    return [
        None if raw is None or raw == 1 or token not in decimals else (raw, decimals[token])
        for (token, _), raw in zip(pairs, raws, strict=True)
    ]


async def _always_true(reader: Reader, token: Address) -> bool:
    """Whether a balance of 1 is a fallback's `true`: then the zero address has it too."""
    replies = await asyncio.gather(
        reader.call(token, "balanceOf(address)", ZERO_ADDRESS),
        reader.call(token, NO_SUCH_FUNCTION),
    )
    return all(abi.uint(reply) == 1 for reply in replies)


async def is_unlimited(reader: Reader, token: Address, allowance: int) -> bool:
    """A token that stores only 96 bits, as UNI and COMP do, has a supply that fits in them."""
    if allowance >= UNLIMITED:
        return True
    if not is_all_ones(allowance):
        return False
    supply = abi.uint(await reader.call(token, "totalSupply()"))
    return supply is not None and supply <= allowance


def is_all_ones(amount: int) -> bool:
    return amount.bit_length() >= _FEWEST_BITS and not amount & (amount + 1)


async def only_looks_fungible(reader: Reader, contract: Address) -> bool:
    """NFT collections answer `balanceOf` and `totalSupply` too, and so does a catch-all."""
    is_nft, supply, no_supply, no_balance = await asyncio.gather(
        supports(reader, contract, ERC721),
        reader.call(contract, "totalSupply()"),
        is_fallback(reader, contract, "totalSupply()"),
        is_fallback(reader, contract, "balanceOf(address)", ZERO_ADDRESS),
    )
    return is_nft or (no_supply and no_balance and abi.uint(supply) is not None)


def read_label(reader: Reader, token: Address, field: str) -> asyncio.Future[Untrusted | None]:
    """The token's `name` or `symbol`, flagged if it passes for a listed token or the coin."""
    return reader.shared(_label, token, field)


async def _label(reader: Reader, token: Address, field: str) -> Untrusted | None:
    for getter in (f"{field}()", f"{field.upper()}()"):
        reply = await reader.call(token, getter)
        if abi.uint(reply) in (0, 1) and await is_fallback(reader, token, getter):
            continue
        if label := abi.text(reply):
            chain = reader.chain
            if not chain.is_own_symbol(token) and imitates(label.untrusted_text, chain):
                return replace(label, flags=(Flag.IMITATES_KNOWN_SYMBOL.value, *label.flags))
            return label
    return None


async def is_imitation(reader: Reader, token: Address) -> bool:
    """Whether an unlisted token's symbol passes for a listed one, or for the native coin."""
    symbol = None if token in reader.chain.symbols else await read_label(reader, token, "symbol")
    return symbol is not None and Flag.IMITATES_KNOWN_SYMBOL in symbol.flags


async def is_fallback(reader: Reader, to: Address, getter: str, *args: Address) -> bool:
    """Whether a function that does not exist gives the same reply as this one."""
    reply, nonsense = await asyncio.gather(
        reader.call(to, getter, *args), reader.call(to, NO_SUCH_FUNCTION)
    )
    return reply == nonsense


async def supports(reader: Reader, contract: Address, interface: bytes) -> bool:
    """ERC-165: yes to this interface, and no to the one that nobody may support."""
    wanted, invalid = await asyncio.gather(
        reader.call(contract, "supportsInterface(bytes4)", interface),
        reader.call(contract, "supportsInterface(bytes4)", b"\xff" * 4),
    )
    return abi.uint(wanted) == 1 and abi.uint(invalid) == 0


def imitates(text: str, chain: Chain) -> bool:
    # NFKD opens ligatures, but it also turns some twins, such as the lunate sigma, into non-twins.
    spellings = {_letters(unicodedata.normalize(form, text)) for form in ("NFD", "NFKD")}
    return any(
        len(seen) == len(symbol) and all(map(_passes_for, seen, symbol))
        for seen in spellings
        for symbol in (chain.coin, *chain.tokens)
    )


def _letters(text: str) -> str:
    """Without spaces, accents and whatever draws nothing."""
    return "".join(c for c in strip_hidden(text) if unicodedata.category(c)[0] not in "MZ")


def _passes_for(char: str, latin: str) -> bool:
    twins = [unicodedata.normalize("NFKD", char)]
    if not char.isascii():
        # NFKD leaves Cyrillic, Armenian and Cherokee letters alone. The table is slow to load.
        from confusable_homoglyphs.confusables import confusables_data

        twins += [twin["c"] for twin in confusables_data.get(char, ())]
    return _folded(latin) in map(_folded, twins)


def _folded(letter: str) -> str:
    return letter.lower().translate(_ASCII_TWINS)
