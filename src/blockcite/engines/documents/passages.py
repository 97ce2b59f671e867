"""Working with a document's text, in English and Chinese: parts, words, snippets, quotations."""

import re
import unicodedata

from blockcite.runtime.untrusted import strip_hidden

PART = 4000
SNIPPET = 200

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_WIDE = f"{_HAN}\u3001-\u303f\uff01-\uff60"
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# One character for one, so that a match's place holds in the source's own spelling.
_LOOK_ALIKES = str.maketrans("‘’“”‐‑–—，：；（）％⟦⟧", "''\"\"----,:;()%[]")
_LETTER = rf"[^\W_{_HAN}]"
_HAN_NUMERAL = "[零〇一二两三四五六七八九十百千万亿]"
_INSIDE_A_WORD = re.compile(
    rf"""(?<={_LETTER}){_LETTER} | (?<={_LETTER})['’]t\b
    | (?<=\d)(?:[.,^]\d|[%％万亿千百]) | (?<=\d[.,^])\d | (?<=(?<!\w)[-−.])\d
    | (?<={_HAN_NUMERAL}){_HAN_NUMERAL}""",
    re.X,
)
_COMMON = re.compile(
    "a|an|and|are|be|can|do|does|for|how|i|in|is|it|many|much|my|of|on|or|s|the|to|what|when|which"
    "|who|with|的|了|是|在|有|和|吗|呢|我|什么|多少|怎么|如何"
)


def split(text: str) -> list[str]:
    """Parts of at most `PART` characters, cut at a paragraph's or a sentence's end if possible."""
    parts, start = [], 0
    while len(text) - start > PART:
        ends = (text.rfind(m, start + PART // 2, start + PART) for m in ("\n\n", *"\n。 "))
        end = next((end + 1 for end in ends if end > 0), start + PART)
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


def flatten(text: str) -> str:
    """As a reader sees it, whatever the layout. Chinese wraps anywhere, and adds no space."""
    visible = unicodedata.normalize("NFC", strip_hidden(" ".join(text.split())))
    return re.sub(f"(?<=[{_WIDE}]) (?=[{_WIDE}])", "", " ".join(visible.split())).translate(
        _LIGATURES
    )


def words(text: str) -> list[str]:
    plain, found = unicodedata.normalize("NFKC", flatten(text)).casefold(), []
    for chinese, other in re.findall(f"([{_HAN}]+)|({_LETTER}+)", plain):
        if other:
            found.append(other)
        else:
            import rjieba

            found += rjieba.cut_for_search(chinese)
    return found


def search_terms(query: str) -> list[str]:
    terms = list(dict.fromkeys(words(query)))
    return [term for term in terms if not _COMMON.fullmatch(term)] or terms


def snippet(text: str, terms: list[str]) -> str:
    """The stretch that holds the most of the terms."""
    text = flatten(text)
    stems = "|".join(re.escape(term[: max(4, len(term) - 3)]) for term in terms)
    places = [(m.start(), m[0].lower()) for m in re.finditer(stems, text, re.I)][:200]
    lead = SNIPPET // 5

    def terms_from(first: int) -> int:
        return len({stem for at, stem in places if first <= at < first + SNIPPET - 2 * lead})

    start = max(max((at for at, _ in places), key=terms_from, default=0) - lead, 0)
    end = start + SNIPPET
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def find_quotation(text: str, quotation: str) -> str | None:
    """The source's own spelling of it. It may not cut a word or a number: 5 is not in 50."""
    text, wanted = flatten(text), flatten(quotation).translate(_LOOK_ALIKES)
    folded = text.translate(_LOOK_ALIKES)
    start = folded.find(wanted) if any(char.isalnum() for char in wanted) else -1
    while start >= 0:
        end = start + len(wanted)
        if not (_INSIDE_A_WORD.match(text, start) or _INSIDE_A_WORD.match(text, end)):
            return text[start:end]
        start = folded.find(wanted, start + 1)
    return None
