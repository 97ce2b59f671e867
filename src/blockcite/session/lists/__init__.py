"""A list of addresses, as people and wallets save it. Each entry is read, or its line is named."""

import re
from pathlib import Path
from typing import NamedTuple

from blockcite.evm.chain_names import other_chain
from blockcite.evm.chains import Chain
from blockcite.evm.pasted import Target, has_usual_end, parse_pasted
from blockcite.evm.values import Address
from blockcite.language import Phrase, joined
from blockcite.runtime.errors import UsageError
from blockcite.runtime.reading import parse_json
from blockcite.session.lists.cells import as_label
from blockcite.session.lists.entries import AddressList
from blockcite.session.lists.from_json import read_json
from blockcite.session.lists.from_rows import read_tables
from blockcite.session.lists.rows import MAX_CELLS, read_text, rows_of

MAX_LABEL = 60
_MAX_NOTES = 500
_FENCE = re.compile(r"^```\w* *$", re.M)
_JSON = re.compile(r'\A[\s\[]*+\{|\A\s*+\[\s*+\[\s*+"|^[ \[]*+\{\s*+"', re.M)
"""An array of plain strings reads as text does, even as Python prints it."""
_BETWEEN_JSON_LINES = re.compile(r"\}(?= *+\n\s*+\{)")


class Chosen(NamedTuple):
    targets: list[Target]
    labels: dict[Address, str]


def read_list(path: Path) -> AddressList:
    return parse_list(read_text(path), path)


def parse_list(text: str, path: Path) -> AddressList:
    found = AddressList(path)
    if text.count("\0") > len(text) // 4:
        message = Phrase("{path} is not UTF-8 text; save it as text or CSV in UTF-8", path=path)
        raise UsageError(message)
    if is_json(text := _FENCE.sub("", text)):
        if _BETWEEN_JSON_LINES.search(text):
            text = f"[{_BETWEEN_JSON_LINES.sub('},', text)}]"
        read_json(parse_json(text.encode(), path, MAX_CELLS), text, found)
    else:
        read_tables(rows_of(text, path), found)
    if not found.entries:
        lines: str = joined(" ", ["", *found.notes()])
        lines = lines if len(lines) <= _MAX_NOTES else lines[:_MAX_NOTES]
        message = Phrase(
            "{path} holds no address; it must be text, CSV or JSON in UTF-8.{lines}",
            path=path,
            lines=lines,
        )
        raise UsageError(message)
    return found


def is_json(text: str) -> bool:
    return bool(_JSON.search(text))


def on_chain(found: AddressList, chain: Chain) -> Chosen:
    """The entries for `chain`. Those that the file gives for another join what was skipped."""
    chosen = Chosen([], {})
    for line, text, label, named in found.entries:
        if named and (why := other_chain(named, chain)):
            found.skipped[Phrase("not read: it {why}", why=why)].append(line)
            continue
        try:
            target = parse_pasted(text, chain)
        except ValueError as error:
            why = Phrase("{text} {fault}", text=text[:100], fault=str(error))
            raise UsageError(joined(": ", [found.place([line]), why])) from None
        if target.kind == "name" and not (chain.ens_resolver or has_usual_end(target.value)):
            why = Phrase("not read: if it is a name, {chain} has no ENS", chain=chain.name)
            found.skipped[why].append(line)
            continue
        chosen.targets.append(target)
        label = as_label(label or "")
        if label and target.kind == "address":
            chosen.labels.setdefault(Address.parse(target.value), label[:MAX_LABEL])
    if not chosen.targets:
        message = Phrase(
            "{path} has nothing for {chain}. {notes}",
            path=found.path,
            chain=chain.name,
            notes=joined(" ", found.notes()),
        )
        raise UsageError(message)
    return chosen._replace(targets=list(dict.fromkeys(chosen.targets)))
