"""Where a list names a chain: in a title, in brackets, or under a heading."""

import re

from blockcite.evm.chain_names import id_of, is_known
from blockcite.session.lists.cells import CHAIN_HEADING, entries_in

ABOUT_CHAINS = re.compile(r"chain|network|platform|链", re.I)
"""Such a heading may be over chains, as `Source chain` is, or not, as `Network fee`."""
_AROUND = re.compile(r"^#+ *|^on +| (wallets|addresses)$", re.I)
_DECLARED = re.compile(rf"[#\s-]*(?:{CHAIN_HEADING.pattern}) ?[:：=] ?(?P<chain>.+)", re.I)
_BRACKETED = re.compile(r"[(\[（]([^()\[\]（）]{1,40})")
_EVERY_CHAIN = ("", "all", "any", "evm", "*", "-")
_ALSO_OTHER_WORDS = {
    *("eth", "op", "opt", "arb", "bnb", "avax", "matic", "pol", "ftm", "gno", "xdai", "scr"),
    *("local", "dev", "sep", "era", "ink", "foundry", "erc20", "erc-20"),
}


def chain_in(cell: str) -> str | None:
    """What a cell under a chain's heading names, unless that is every chain."""
    return None if cell.lower() in _EVERY_CHAIN else cell


def bare(text: str) -> str:
    """`Base`, of `## Base wallets`."""
    return _AROUND.sub("", text)


def is_plainly_a_chain(text: str) -> bool:
    """With no heading to say so, `ETH` may be a unit, and 10 an amount."""
    if not is_known(text) or text.lower() in _ALSO_OTHER_WORDS:
        return False
    return not text[0].isdigit() or (id_of(text) != 1 and (id_of(text) or 0) % 5 != 0)


def declared_by(texts: list[str]) -> str | None:
    """By a line such as `Network: Base`, or those two words in cells of their own."""
    if len(texts) == 2 and is_known(texts[1]):
        texts = [": ".join(text.rstrip(":：") for text in texts)]
    said = None if texts[1:] else _DECLARED.fullmatch(texts[0])
    named = said["chain"].strip("\"' ") if said else ""
    return named if is_known(named) or not entries_in(named) else None


def in_brackets(texts: list[str]) -> str | None:
    """As in `Treasury (Base)`. A number there is a count or a year."""
    inside = (each for text in texts for each in _BRACKETED.findall(text))
    return next((x for x in inside if is_plainly_a_chain(x) and not x.isdigit()), None)
