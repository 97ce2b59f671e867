"""A report as Markdown, to paste into a ticket.

Trackers turn more than Markdown into links: bare URLs, @names, #numbers. Backslashes do not stop
that, so a word that is not plainly a word goes into a code span, as all of a stranger's text does.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from blockcite.evm.chains import Chain
from blockcite.report.conclusion import Runs
from blockcite.report.render import view
from blockcite.report.render.blocks import Block, Line, Table
from blockcite.report.render.cast import recheck
from blockcite.report.render.digest import sections
from blockcite.report.render.names import NO_LABELS, SHORT_HEX, Labels
from blockcite.report.render.prose import Prose
from blockcite.report.render.words import Words, flag_words, words
from blockcite.report.schema import Evidence, Report
from blockcite.report.shown import as_shown
from blockcite.runtime.facts import Kind
from blockcite.runtime.untrusted import escape

_PLAIN = re.compile(
    r"(?!.*www\.)(\(?(?!0x)(-?[0-9]+(,[0-9]{3})*(\.[0-9]+)?|[a-z0-9]+([-'/][a-z0-9]+)*)%?)?[().,;:?]*",
    re.I,
)
_WORD = re.compile(r"(?:[!-~]|(?<=[0-9a-fA-F])…)+")
_ADDRESS_IN_WORD = re.compile(rf"(\(?)({SHORT_HEX}|0x[0-9a-fA-F]+)([).,;:?]*)")


def report_markdown(report: Report, chains: Mapping[int, Chain], labels: Labels = NO_LABELS) -> str:
    report, t = as_shown(report, chains), words(report.language)
    prose = Prose(report, chains, labels)
    lines = [f"## {_text(prose.text(report.question))}"]
    for section in sections(report, prose):
        lines += ["", f"### {_text(section.title)}", ""]
        lines += [f"**{section.warning}**", ""] if section.warning else []
        lines += _blocks(t, section.blocks)
    lines += ["", f"### {t('Evidence')}", ""]
    for line in report.evidence:
        lines += _evidence(t, line, chains)
    lines += ["", "---", ""]
    for pin in report.pins:
        place = t("{chain} ({chain_id}), block {block}", **dict(pin))
        lines.append(f"- {_unnumbered(_text(place))}, {_code(pin.time)}, {_code(pin.block_hash)}")
    lines.append(f"- {_unnumbered(_text(view.author_of(report, t)))}")
    lines.append("- " + t("This is the report's own account until `blockcite verify` checks it."))
    return "\n".join(lines) + "\n"


def _blocks(t: Words, blocks: Sequence[Block]) -> Iterator[str]:
    """Every line is an item of a list, as trackers would run the lines of a paragraph together."""
    for before, block in zip([None, *blocks], blocks, strict=False):
        if before and (isinstance(before, Table) or isinstance(block, Table)):
            yield ""
        if isinstance(block, Line):
            mark = re.sub(r"[*+•]", "-", block.mark.replace("、", ". ")) or "- "
            yield mark + _unnumbered(_runs(t, block.runs))
        else:
            yield _row([_runs(t, cell) for cell in block.headings])
            yield _row(["--:" if n in block.numbers else "---" for n in range(len(block.headings))])
            yield from (_row([_runs(t, cell) for cell in row]) for row in block.rows)


def _runs(t: Words, runs: Runs) -> str:
    return "".join(_cited(t, line, text) if line else _text(text) for text, line in runs)


def _evidence(t: Words, line: Evidence, chains: Mapping[int, Chain]) -> Iterator[str]:
    before, shown, after = line.claim.partition(line.shown or line.claim or " ")
    is_text = line.kind == Kind.TEXT and shown
    claim = (
        _text(before) + _stranger(t, line, shown) + _text(after) if is_text else _text(line.claim)
    )
    source = [_code(line.tool)]
    if line.block is not None:
        source.append(t("chain {chain_id}, block {block}", **dict(line)))
    if line.proof:
        source.append(t("marked proven") if line.proof == "proven" else t("unproven"))
    links = view.explorer_links(line, chains)
    source += [f"[{kind}]({url})" for kind, url in links.items()]
    yield f"- **{line.id}** {claim} — {', '.join(source)}"
    again = recheck(line)
    yield from (f"  - `{command}`" for command in (again.script if again else ()))


def _cited(t: Words, line: Evidence, text: str) -> str:
    return f"{_stranger(t, line, text) if line.kind == Kind.TEXT else _text(text)} \\[{line.id}\\]"


def _stranger(t: Words, line: Evidence, printed: str) -> str:
    quoted, flags, rest = view.strangers_text(line, printed)
    return _code(quoted) + _flags(t, flags) + _text(rest)


def _flags(t: Words, flags: Sequence[str]) -> str:
    known = flag_words(t)
    return f" (⚠ {', '.join(known.get(f) or _code(f) for f in flags)})" if flags else ""


def _unnumbered(text: str) -> str:
    return re.sub(r"^([0-9]+)([.)])(?![0-9])", r"\1\\\2", text.strip())


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(text: str) -> str:
    def guarded(word: re.Match[str]) -> str:
        if address := _ADDRESS_IN_WORD.fullmatch(word[0]):
            return address[1] + _code(address[2]) + address[3]
        return word[0] if len(word[0]) < 400 and _PLAIN.fullmatch(word[0]) else _code(word[0])

    return _WORD.sub(guarded, escape(text))


def _code(text: str) -> str:
    """The two characters that could end a span or a table's cell are spelled out, as JSON would."""
    spelled = escape(text).replace("`", "\\u0060").replace("|", "\\u007c")
    return f"`{spelled}`" if spelled else ""
