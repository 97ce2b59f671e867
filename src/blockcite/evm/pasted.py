"""An address, transaction or name, however a person pasted it."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from blockcite.evm.chains import Chain, known_chains
from blockcite.evm.values import Address
from blockcite.runtime.untrusted import strip_hidden

MAX_LENGTH = 500
_HEX = r"0[xX][0-9a-fA-F]+"
# Where a form names its chain: CAIP-10 and CAIP-19, ERC-3770, ERC-7828.
_PREFIXED = re.compile(rf"(?:eip155:(\d+)(?::|/erc\d+:)|([a-z][\w-]*):)(?={_HEX})", re.I | re.A)
_SUFFIXED = re.compile(r"@(?:eip155:)?([\w-]+)(?:#[0-9a-fA-F]{8})?$")
_NAME = re.compile(r"(?:[^\s./:@]+\.)+(?:eth|com|org|xyz|box|id)", re.I)


class Target(NamedTuple):
    kind: Literal["address", "transaction", "name"]
    value: str


def parse_pasted(pasted: str, chain: Chain) -> Target:
    """Raises `ValueError`, in words that follow the text, if it is unclear or for another chain."""
    if len(pasted) > MAX_LENGTH:
        raise ValueError("is too long to be an address")
    if _NAME.fullmatch(name := _SUFFIXED.sub("", pasted.strip())):
        _check_chain(_SUFFIXED.findall(pasted.strip()), chain)
        return Target("name", name)
    text = "".join(strip_hidden(unicodedata.normalize("NFKC", pasted)).split())
    text = text.strip("\"'`“”‘’<>()[]=,;.")
    named = [a or b for a, b in _PREFIXED.findall(text)] + _SUFFIXED.findall(text)
    if "/" in _PREFIXED.sub("", text):
        named += _explorers_of(text, chain)
        found = set(re.findall(_HEX, text))
        if len(found) != 1:
            raise ValueError(f"is a link with {len(found)} addresses in it; paste just the one")
        text = found.pop()
    _check_chain(named, chain)
    return _bare(_SUFFIXED.sub("", _PREFIXED.sub("", text)))


def _bare(text: str) -> Target:
    digits = re.sub("^0[xX]", "", text)
    if re.fullmatch(r"[0-9]([.,][0-9]+)?E\+[0-9]+", text, re.I):
        raise ValueError("is what a spreadsheet made of an address; format the column as text")
    if "..." in text:
        raise ValueError("is shortened; copy the whole address")
    if not re.fullmatch(r"[0-9a-fA-F]+", digits):
        raise ValueError("is no address, transaction hash or ENS name; a symbol is not enough")
    if len(digits) == 64:
        return Target("transaction", f"0x{digits.lower()}")
    if len(digits) != 40:
        raise ValueError(f"has {len(digits)} hex digits, and an address has 40")
    return Target("address", Address.parse(f"0x{digits}"))


def _explorers_of(link: str, chain: Chain) -> list[str]:
    def host(url: str) -> str:
        return (urlsplit(url if "//" in url else f"//{url}").hostname or "").removeprefix("www.")

    chains = [c for c in (chain, *known_chains()) if c.explorer and host(c.explorer) == host(link)]
    return [other.name for other in chains[:1]]


def _check_chain(names: Iterable[str], chain: Chain) -> None:
    for name in names:
        if chain.is_called(name):
            continue
        other = next((known for known in known_chains() if known.is_called(name)), None)
        if other is None:
            raise ValueError(f"names chain {name}, which is not known, and this is {chain.name}")
        raise ValueError(f"is on {other.name}, not on {chain.name}; give --chain {other.name}")


def check_prefixes(question: str, chain: Chain) -> None:
    """In free text any word may precede a colon, so only a known chain's name counts."""
    names = [a or b for a, b in _PREFIXED.findall(question)]
    for link in re.findall(rf"https?://[\w./-]{{1,200}}/{_HEX}", question):
        names += _explorers_of(link, chain)
    _check_chain(
        (n for n in names if n.isdigit() or any(c.is_called(n) for c in known_chains())), chain
    )
