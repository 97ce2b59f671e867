"""An address, transaction or name, however a person pasted it."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, NamedTuple
from urllib.parse import unquote

from blockcite.evm.chain_names import is_known, named_by_link, other_chain
from blockcite.evm.chains import Chain
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.runtime.untrusted import strip_hidden

MAX_LENGTH = 500
_HEX = r"0[xX][0-9a-fA-F]+"
# Where a form names its chain: CAIP-10 and CAIP-19, ERC-3770, ERC-7828.
_PREFIXED = re.compile(rf"(?:eip155:(\d+)(?::|/erc\d+:)|([a-z][\w-]*):)(?={_HEX})", re.I | re.A)
_SUFFIXED = re.compile(r"@(?:eip155:)?([\w-]+)(?:#[0-9a-fA-F]{8})?$")
# ERC-681, as in a wallet's QR code. Its scheme is `ethereum` on every chain.
_PAYMENT = re.compile(rf"ethereum:(?:pay-)?({_HEX})(@[0-9]+)(?:[/?](?!.*0x).*)?", re.I)
# Any dotted string may be an ENS name, as DNS names are imported. Its end tells how likely it is.
_NAME = re.compile(r"(?:[^\s./:@]+\.)+([a-z0-9-]+|[^\x00-\x7f\s\u3000-\u303f\uff00-\uffef]+)", re.I)
_USUAL_ENDS = ("eth", "com", "org", "xyz", "box", "id")
_PLAUSIBLE_END = re.compile(r"(?!(md|addr|address|label|hash|chain)$)[a-z]{2,24}|xn--[a-z0-9-]+")
_NUMBER_OR_FILE = re.compile(
    r"\d+(e-?\d+)?|[ct]sv|txt|jsonl?|xlsx?|pdf|png|jpe?g|svg|html?|toml|log"
)
_WORD = re.compile(r"[\w\u00c0-\u052f-]++(?:\.[\w\u00c0-\u052f-]++)*+", re.A)
_QUOTES = "\"'`“”‘’<>()[]=,;."


class Target(NamedTuple):
    kind: Literal["address", "transaction", "name"]
    value: str


def _end_of_name(text: str) -> str:
    """Empty if the text can be no name."""
    found = len(text) <= MAX_LENGTH and _NAME.fullmatch(_SUFFIXED.sub("", text))
    return found[1] if found and not _NUMBER_OR_FILE.fullmatch(found[1].lower()) else ""


def has_usual_end(text: str) -> bool:
    return _end_of_name(text).lower() in _USUAL_ENDS


def is_name(text: str) -> bool:
    """Whether a word among others is meant as an ENS name, and is no `J.Smith` or `USDC.e`."""
    return has_usual_end(text) or bool(_PLAUSIBLE_END.fullmatch(_end_of_name(text)))


def names_in(question: str) -> list[str]:
    return list(filter(is_name, _WORD.findall(question)))


def parse_pasted(pasted: str, chain: Chain) -> Target:
    """Raises `ValueError`, in words that follow the text, if it is unclear or for another chain."""
    if len(pasted) > MAX_LENGTH:
        raise ValueError("is too long to be an address")
    plain = pasted.strip().strip(_QUOTES)
    if _end_of_name(plain) and (name := _SUFFIXED.sub("", plain)) not in chain.tokens:
        _check_chain(_SUFFIXED.findall(plain), chain)
        return Target("name", name)
    text = "".join(strip_hidden(unicodedata.normalize("NFKC", pasted)).split())
    text = unquote(text.strip(_QUOTES))
    if payment := _PAYMENT.fullmatch(text):
        text = payment[1] + payment[2]
    named = [a or b for a, b in _PREFIXED.findall(text)] + _SUFFIXED.findall(text)
    if "/" in _PREFIXED.sub("", text):
        named += named_by_link(text[max(text.find("http"), 0) :], chain)
        found = set(re.findall(_HEX, text))
        found = {each for each in found if len(each) > 18} or found  # a chain's id may be in hex
        if len(found) != 1:
            message = Phrase(
                "is a link with {count} addresses in it; paste just the one", count=len(found)
            )
            raise ValueError(message)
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
        raise ValueError(Phrase("has {count} hex digits, and an address has 40", count=len(digits)))
    return Target("address", Address.parse(f"0x{digits}"))


def _check_chain(names: Iterable[str], chain: Chain) -> None:
    for name in names:
        if why := other_chain(name, chain):
            raise ValueError(why)


def check_prefixes(question: str, chain: Chain) -> None:
    """In free text any word may precede a colon, so only a known chain's name counts."""
    question = re.sub(rf"(?i)ethereum:(?={_HEX}@[0-9])", "", unquote(question))
    names = [a or b for a, b in _PREFIXED.findall(question)]
    names += re.findall(r"[0-9a-fA-F]{40}@(?:eip155:)?([\w-]+)", question)
    names = [name for name in names if name.isdigit() or is_known(name)]
    for link in re.findall(rf"https?://[\w./#?&=:-]{{1,200}}{_HEX}[\w/?&=-]{{0,200}}", question):
        names += named_by_link(link, chain)
    _check_chain(names, chain)
