"""The shape of an answer: its lines, sentences and tables, and the placeholders in them."""

import re
from collections.abc import Iterable, Iterator

from blockcite.runtime.untrusted import strip_hidden

Edit = tuple[int, int, str]
"""A span of a text, and what replaces it."""

PLACEHOLDER = re.compile(r"\{(f[0-9]{1,9})\}")
BLANK = "\ufffc"
# Without 0x it takes a letter to make hex: a long run of digits is a number.
HEX = re.compile(
    r"0[xX][0-9a-fA-F]{3,}(?:(?:\.{2,}|…)[0-9a-fA-F]*)?|\b(?=[0-9]*[a-fA-F])[0-9a-fA-F]{40,}\b"
)
LIST_MARK = re.compile(r" {0,6}(?:[-*+•] |[0-9]{1,2}(?:[.)] |、))")
_SENTENCE = re.compile(
    rf"(?: {{0,6}}\|.*|(?:{LIST_MARK.pattern})?.+?(?:[.!?](?: |$)|[。！？]|$))\n*", re.M
)
_GOES_ON = re.compile(r"Th(?:at|is) is (?:the|its) ")
_MOST_COLUMNS = 40
_RULE = re.compile(r"[|: -]*-[|: -]*")


def tidy(text: str) -> str:
    """Its lines, without the invisible characters that could split a number in two."""
    lines = []
    for line in text.splitlines():
        words = strip_hidden(" ".join(line.split())).replace(BLANK, "").split()
        is_nested = words and line.startswith("  ") and LIST_MARK.match(line)
        lines.append("  " * bool(is_nested) + " ".join(words))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def split_sentences(text: str) -> list[str]:
    """Joined, they are the tidied text again. A table's row is one, and so is a list's item."""
    return _SENTENCE.findall(text)


def cells_of(row: str) -> list[str] | None:
    """None if it is no row of a Markdown table, and no cells for the rule beneath the headings."""
    if not (row := row.strip()).startswith("|") or row.count("|") > _MOST_COLUMNS:
        return None
    return [] if _RULE.fullmatch(row) else [cell.strip() for cell in row.strip("|").split("|")]


def in_full(sentences: list[str]) -> Iterator[tuple[int, str]]:
    """What each sentence says, by its index, with the words that its place lends it.

    A list's item follows the line that introduces it, and "That is" the sentence before. A table's
    cell follows its column's heading and the cells of its row that hold no value.
    """
    lead, headings = "", list[str]()
    for index, sentence in enumerate(map(str.strip, sentences)):
        if (cells := cells_of(sentence)) is None:
            mark, headings = LIST_MARK.match(sentence), []
            if mark and lead:
                yield index, f"{lead}, {sentence[mark.end() :]}"
            elif index and _GOES_ON.match(sentence) and not PLACEHOLDER.search(sentence):
                yield index, f"{sentences[index - 1].rstrip().rstrip('.。')}, {sentence}"
            else:
                yield index, sentence
            is_lead = sentence.rstrip("*").endswith((":", "：")) or sentence.startswith("#")
            if is_lead or not mark:
                lead = PLACEHOLDER.sub("", sentence).rstrip(":：*") if is_lead else ""
        elif not headings:
            headings = cells
            yield index, ", ".join(cells)
        else:
            row = " ".join(cell for cell in cells if not PLACEHOLDER.search(cell))
            for heading, cell in zip(headings + [""] * len(cells), cells, strict=False):
                if PLACEHOLDER.search(cell) or len(cell.split()) > 1:
                    yield index, f"{row} {PLACEHOLDER.sub('', heading)} {cell}"


def blank(pattern: re.Pattern[str], text: str, filler: str = BLANK) -> str:
    """Every other character keeps its place."""
    return pattern.sub(lambda found: filler * len(found[0]), text)


def edited(text: str, edits: Iterable[Edit]) -> str:
    """With each span replaced. Spans do not overlap."""
    parts, position = [], 0
    for start, end, replacement in sorted(edits):
        parts += [text[position:start], replacement]
        position = max(position, end)
    return "".join([*parts, text[position:]])


def hex_in(text: str) -> list[str]:
    """Its addresses and hashes, in order and in lower case."""
    return [found.lower() for found in HEX.findall(text)]
