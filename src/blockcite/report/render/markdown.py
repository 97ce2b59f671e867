"""A report as Markdown, to paste into a ticket.

Trackers turn more than Markdown into links: bare URLs, @names, #numbers. Backslashes do not stop
that, so a word that is not plainly a word goes into a code span, as all of a stranger's text does.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from blockcite.evm.chains import Chain
from blockcite.report.conclusion import conclusion_parts
from blockcite.report.render import view
from blockcite.report.render.cast import recheck
from blockcite.report.render.words import Words, flag_words, words
from blockcite.report.schema import Evidence, Report
from blockcite.report.shown import as_shown
from blockcite.runtime.facts import Kind
from blockcite.runtime.untrusted import escape

_PLAIN = re.compile(
    r"(?!.*www\.)(\(?(?!0x)([0-9]+\.[0-9]+|[a-z0-9]+([-'/][a-z0-9]+)*)%?)?[().,;:?]*", re.I
)
_WORD = re.compile(r"[!-~]+")
_ADDRESS_IN_WORD = re.compile(r"(\(?)(0x[0-9a-fA-F]+)([).,;:?]*)")


def report_markdown(report: Report, chains: Mapping[int, Chain]) -> str:
    report, t = as_shown(report, chains), words(report.language)
    lines = [f"## {_text(report.question)}", "", f"### {t('Conclusion')}", ""]
    sentences = conclusion_parts(report)
    for sentence in sentences or [[(report.conclusion, None)]]:
        runs = (_cited(t, line, text) if line else _text(text) for text, line in sentence)
        lines.append(_item("".join(runs)))
    if sentences is None:
        lines += ["", f"**{t('This conclusion is not what its evidence prints.')}**"]
    lines += ["", f"### {t('Unknown')}", ""]
    lines += [_item(_text(note)) for note in report.unknown] or [t("Nothing.")]
    for account in view.accounts(report):
        lines += _account(t, account)
    lines += ["", f"### {t('Evidence')}", ""]
    for line in report.evidence:
        lines += _evidence(t, line, chains)
    lines += ["", "---", ""]
    for pin in report.pins:
        place = t("{chain} ({chain_id}), block {block}", **dict(pin))
        lines.append(_item(f"{_text(place)}, {_code(pin.time)}, {_code(pin.block_hash)}"))
    author = t("Worded by {model}; its reasoning is not checked.", model=report.planner)
    lines.append(_item(t("No model was used.") if report.planner == "playbook" else _text(author)))
    lines.append(_item(t("This is the report's own account until `blockcite verify` checks it.")))
    return "\n".join(lines) + "\n"


def _account(t: Words, account: view.Account) -> Iterator[str]:
    if account.holdings:
        yield from ["", f"### {t('Holdings')}: {_code(account.address)}", ""]
        yield from [_row([t("Asset"), t("Amount"), t("Block")]), "|---|--:|--:|"]
    for held in account.holdings:
        asset = [_text(held.line.unit or ""), *(_cited(t, x, x.shown) for x in held.labels)]
        amount = _cited(t, held.line, view.bare_amount(held.line))
        yield _row([" ".join(asset), amount, str(held.line.block)])
    for scan in account.scans:
        yield from ["", f"### {t('Transfers')}: {_code(account.address)}", ""]
        if scan.count:
            yield from [_item(_cited(t, scan.count, scan.count.claim)), ""]
        yield from [_row([t("Block"), t("Counterparty"), t("In"), t("Out")]), "|--:|---|--:|--:|"]
        for move in scan.transfers:
            amount = _cited(t, move.line, move.line.shown) + _flags(t, move.flags)
            sides = [amount, ""] if move.incoming else ["", amount]
            yield _row([str(move.block), _code(move.party), *sides])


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


def _item(text: str) -> str:
    return "- " + re.sub(r"^([0-9]+)([.)])(?![0-9])", r"\1\\\2", text.strip())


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
