"""What one cell of a list is: some entries, a heading, or a chain's name."""

import re
import unicodedata

from blockcite.evm.pasted import is_name
from blockcite.runtime.untrusted import strip_hidden

# Broken addresses match too, so that they are reported and not passed over as a title.
_HEX = r"0x[0-9a-f]{3}|\b0x\w{20}|[0-9a-f]{38}|^\d([.,]\d+)?E\+[3-9]\d$"
HEX = re.compile(_HEX, re.I)
MEANT = re.compile(rf"{_HEX}|\w\.eth\b", re.I)
WHOLE = re.compile(r"[0-9a-f]{40}", re.I)

ADDRESS_HEADING = re.compile(
    r"((wallet|holder|account|eth|evm)[ _]?)?(address|addr)(es)?|wallets?|(钱包)?地址", re.I
)
HASH_HEADING = re.compile(r"((tx|txn|transaction)[ _]?)?hash|tx[ _]?id|交易哈希", re.I)
LABEL_HEADING = re.compile(
    r"((private|public|contact|wallet|account|address)[ _]?)?(label|(name ?)?tag|name)"
    r"|alias|nickname|标签|名称|名字|备注",
    re.I,
)
CHAIN_HEADING = re.compile(
    r"((block)?chain|network)([ _-]?(id|name|\(id\)))?s?|链( ?id)?|公链|网络", re.I
)

_WORD = re.compile(r"[!-+\--:<-{}~]+")  # printable ASCII, but for , ; and |
_FULL_WIDTH = re.compile("[…\uff00-\uffef]+")  # elsewhere, NFKC can make one character eighteen
_BETWEEN = re.compile(r"[\s,;|、]+")
_IN_A_SENTENCE = re.compile(r"^:+|(?:'s|[?!]{1,9})$")
_ONE_ENTRY = re.compile(r"[!-~]+|[0-9a-fx. ]+", re.I)
_JOINS = re.compile(r"and|or|[0-9]{1,4}|[和与及]", re.I)
_ASKS = re.compile(
    r"\?|^\W*(wh(at|o|y|ere|en|ich)|how|explain|show|tell|compare|list|trace|find)\b"
    r"|多少|什么|[谁吗哪查]|解释|比较",
    re.I,
)
_LONGEST_LABEL = 3
"""In words. A longer cell is taken for part of a sentence."""
_PUNCTUATION = "\"'`“”‘’<>()[]{}=*:;,.。?!- "


def entries_in(cell: str) -> list[str]:
    """Its addresses, hashes and names, as typed. A label may stand beside them."""
    plain, words, found = _plain(cell), _words(cell), []
    for word in words:
        if is_name(word):
            found.append(word)
        else:
            pieces = (_IN_A_SENTENCE.sub("", piece) for piece in _WORD.findall(word))
            found += filter(MEANT.search, pieces)
    if not any(map(MEANT.search, found)) and len(found) < len(words):
        found = []  # a title that mentions a website
    is_broken = HEX.search(plain) and not WHOLE.search(plain) and not any(map(is_name, found))
    return [cell] if is_broken else found  # whole, as it may be in groups, or be shortened


def as_a_list(text: str) -> list[str]:
    """Its entries, if it is several and nothing else."""
    entries = entries_in(text)
    return entries if 1 < len(entries) == len(_words(text)) else []


def is_only_a_list(text: str) -> bool:
    """Whether it has entries, perhaps with headings and labels, and asks nothing about them."""
    lines = list(map(_cells_around_entries, unicodedata.normalize("NFC", text).split("\n")))
    rows = sum("\0" in "".join(cells) for cells in lines)
    if rows > 1:  # beside the entries of several rows, any words are their labels
        lines = [cells for cells in lines if "\0" not in "".join(cells) or "?" in "".join(cells)]
    return rows > 0 and all(_asks_nothing(cell) for cells in lines for cell in cells)


def _cells_around_entries(line: str) -> list[str]:
    """With a NUL in the place of each entry."""
    cells = []
    for part in line.split("\t"):
        entries, part = entries_in(part), _plain(part)
        for entry in map(_plain, entries):
            if is_name(entry) or _ONE_ENTRY.fullmatch(entry):  # a broken one comes with its cell
                part = part.replace(entry, "\0")
        cells += re.split(r"[,;|:()、]", part)
    return cells


def _asks_nothing(cell: str) -> bool:
    words = re.findall(r"[\u4e00-\u9fff]{1,2}|\w+", cell)
    is_bare = all(map(_JOINS.fullmatch, words)) if "\0" in cell else len(words) <= _LONGEST_LABEL
    return is_bare and not _ASKS.search(cell)


def _words(text: str) -> list[str]:
    words = (word.strip(_PUNCTUATION) for word in _BETWEEN.split(_plain(text)))
    return [word for word in words if word]


def _plain(text: str) -> str:
    narrow = _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    return strip_hidden(" ".join(narrow.split()))


def as_label(text: str) -> str:
    """On one line, with nothing hidden, and its accents spelled as a keyboard types them."""
    return " ".join(strip_hidden(" ".join(unicodedata.normalize("NFC", text).split())).split())


def is_hex(entry: str) -> bool:
    return not is_name(entry)


def beside(cell: str, entries: list[str]) -> str:
    """What a cell says apart from its one entry."""
    rest = "" if entries[1:] else cell.replace("".join(entries), "")
    rest = rest.strip(_PUNCTUATION + "：（）")
    return rest + ")" if rest.count("(") > rest.count(")") else rest
