"""Addresses as a person types or pastes them: one, several, or some among other words."""

import re
from pathlib import Path
from typing import NamedTuple

from blockcite.evm.chains import Chain
from blockcite.evm.pasted import Target, parse_pasted
from blockcite.evm.values import Address
from blockcite.language import Phrase
from blockcite.runtime.errors import UsageError
from blockcite.session.lists import on_chain, parse_list
from blockcite.session.lists.cells import as_a_list, entries_in
from blockcite.session.lists.rows import with_plain_line_ends

TYPED = Path("the text")
"""What messages call it, in place of a file's name."""
_IN_GROUPS = re.compile(r"0x ?(?:[0-9a-f]{4} ){9}[0-9a-f]{4}(?! ?[0-9a-f]{4})", re.I)


class Typed(NamedTuple):
    targets: list[Target]
    labels: dict[Address, str]
    notes: list[str]
    """On the lines that were not read."""


def read_typed(text: str, chain: Chain) -> Typed:
    """One entry is read as it stands, and anything else as a file with that text would be."""
    text = ungrouped(text)
    try:
        return Typed([parse_pasted(each, chain) for each in as_a_list(text) or [text]], {}, [])
    except ValueError as error:
        if entries_in(text) in ([], [text.strip()]) and "\n" not in text.strip():
            raise UsageError(Phrase("{text} {fault}", text=text[:100], fault=str(error))) from None
    found = parse_list(with_plain_line_ends(text), TYPED)
    return Typed(*on_chain(found, chain), found.notes())


def ungrouped(text: str) -> str:
    """With each address whole that a wallet has shown in groups of four."""
    return _IN_GROUPS.sub(lambda found: "".join(found[0].split()), text)
