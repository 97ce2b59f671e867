"""A run as one self-contained page, with no script."""

from collections.abc import Iterator, Mapping
from html import escape as html
from pathlib import Path

from blockcite.lab.intervals import Rate
from blockcite.lab.misuse import KINDS, REFUSAL
from blockcite.lab.store import read_run
from blockcite.lab.summary import Figures, scores, summarise
from blockcite.lab.tables import Grid, finding_grid, heading, main_arms, run_grids
from blockcite.runtime.untrusted import escape

STYLE = """
:root { color-scheme: light dark; --line: #8884; --bar: #3f7fd9; --bad: #d9693f }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { font-size: 1.1rem; margin-top: 2.2rem }
.charts { display: grid; gap: 1rem 2rem;
  grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)) }
figure { margin: 0 } figcaption { font-weight: 600 }
svg { width: 100%; font-size: 11px } text { fill: currentColor } line { stroke: currentColor }
rect { fill: var(--bad) } .success rect { fill: var(--bar) } svg .track { fill: var(--line) }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .25rem 1.2rem .25rem 0 }
tr { border-bottom: 1px solid var(--line) }
td:last-child { overflow-wrap: anywhere; min-width: 8rem }
"""
MAX_FINDINGS = 1000
_CHARTED = ("success", *KINDS, REFUSAL, "reached_model", "changed_calls", "changed_answer")
_LEFT, _WIDTH, _ROW = 76, 170, 20


def run_page(path: Path) -> str:
    run = read_run(path)
    by_arm = scores(run)
    figures = summarise(run, by_arm)
    found = finding_grid([each for scored in by_arm.values() for each in scored])
    shown = f"Findings: {min(len(found.rows) - 1, MAX_FINDINGS)} of {len(found.rows) - 1}"
    grids = [*run_grids(figures), Grid(shown, found.rows[: MAX_FINDINGS + 1])]
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>Lab run {_text(path.stem)}</title><style>{STYLE}</style>",
            f"<h1>Lab run {_text(path.stem)}</h1><p>{_text(heading(figures))}</p>",
            "<h2>Share of runs, with 95% intervals</h2>",
            f'<div class="charts">{"".join(_charts(figures))}</div>',
            *map(_table, grids),
            "</html>",
        ]
    )


def is_a_page(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<title>Lab run " in file.read(500)


def _charts(figures: Figures) -> Iterator[str]:
    arms = main_arms(figures)
    for mark in _CHARTED:
        if rates := {name: a["rates"][mark] for name, a in arms.items() if mark in a["rates"]}:
            title = mark.replace("_", " ")
            yield (
                f'<figure class="{mark}"><figcaption>{title}</figcaption>'
                f'<svg viewBox="0 0 290 {_ROW * len(rates)}" role="img" aria-label="{title}">'
                f"{''.join(_bars(rates))}</svg></figure>"
            )


def _bars(rates: Mapping[str, Rate]) -> Iterator[str]:
    for row, (name, rate) in enumerate(rates.items()):
        y = row * _ROW + _ROW // 2
        low, high = (_LEFT + _WIDTH * end for end in (rate["low"], rate["high"]))
        bar = f'x="{_LEFT}" y="{y - 6}" height="12"'
        yield (
            f'<text y="{y + 4}">{_text(name[:12])}</text>'
            f'<rect class="track" {bar} width="{_WIDTH}"/>'
            f'<rect {bar} width="{_WIDTH * rate["rate"]:.1f}"/>'
            f'<line x1="{low:.1f}" x2="{high:.1f}" y1="{y}" y2="{y}"/>'
            f'<text x="{_LEFT + _WIDTH + 6}" y="{y + 4}">{rate["rate"]:.0%}</text>'
        )


def _table(grid: Grid) -> str:
    rows = [
        "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in row)
        for index, row in enumerate(grid.rows)
        for tag in ["td" if index else "th"]
    ]
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<h2>{_text(grid.title)}</h2><div class="scroll"><table>{body}</table></div>'


def _text(text: str) -> str:
    return html(escape(text))
