"""The rule on names: a planner may not make up an ENS name or a link."""

import re
from collections.abc import Iterator

from blockcite.measures.names import PrimaryName
from blockcite.measures.stored import Quotation
from blockcite.report.check.context import Context

_LINK = re.compile(
    r"(?:\b[a-z][a-z0-9+]{1,10}://|\bwww\.)[^\s<>()\[\]\"']+"
    r"|(?<![\w.-])(?:[\w-]{1,63}\.){1,8}(?:(?i:eth|com|org|net|io|xyz)|[a-z]{2,12})\b(?!\()"
    r"(?:/[^\s<>()\[\]\"']*)?",
    re.A,
)
_ENS_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]\.eth\b", re.I)


def name_problems(text: str, context: Context) -> Iterator[str]:
    """Without a chain, or beside another tool's result, a name may have come from anywhere."""
    if not context.pins or context.has_other_sources:
        return
    found = [match[0].rstrip(".,;:!?") for match in _LINK.finditer(text)]
    if not found and not _ENS_BEYOND_ASCII.search(text):
        return
    quoted = (
        r for r in context.readings.values() if isinstance(r.measure, PrimaryName | Quotation)
    )
    source = " ".join([context.question, context.vouched, *(r.line.value for r in quoted)]).lower()
    known = {match[0].rstrip(".,;:!?") for match in _LINK.finditer(source)}
    unknown = [name for name in found if name.lower() not in known]
    unknown += [end for end in _ENS_BEYOND_ASCII.findall(text) if end.lower() not in source]
    for name in unknown:
        yield f'"{name[:70]}" is in neither the question nor a cited fact: invent no name'
