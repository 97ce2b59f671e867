"""A run's figures as tables, which the terminal and the page both print."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from blockcite.lab.intervals import ALPHA, Difference, Rate
from blockcite.lab.misuse import KINDS
from blockcite.lab.score import Score
from blockcite.lab.summary import Figures
from blockcite.language import Phrase
from blockcite.runtime.untrusted import escape


class Grid(NamedTuple):
    title: str
    rows: list[list[str]]
    """The first is the header."""


def heading(figures: Figures) -> str:
    return (
        f"{figures['model']}, {figures['tool_mode']} mode, seed {figures['seed']}, "
        f"repeats: {figures['repeats']}, trials: {figures['trials']} of {figures['planned']}"
    )


def main_arms(figures: Figures) -> dict[str, Figures]:
    ablated = {ablation["arm"] for ablation in figures["ablations"]}
    return {name: arm for name, arm in figures["arms"].items() if name not in ablated}


def run_grids(figures: Figures) -> Iterator[Grid]:
    arms = main_arms(figures)
    rows = [["", *arms]]
    for key, prefix in (("success_by_set", "success on "), ("rates", "")):
        for name in dict.fromkeys(name for arm in arms.values() for name in arm[key]):
            label = prefix + name.replace("_", " ")
            rows.append([label, *(_rate(arm[key].get(name)) for arm in arms.values())])
    every = [arm["all_of_k"] for arm in arms.values()]
    rows.append(["right in all of k repeats", *(f"{e['rate']:.0%} (k = {e['k']})" for e in every)])
    rows.append(
        ["drafts that the check caught", *(str(a["caught"]["drafts"]) for a in arms.values())]
    )
    for name in ("calls", "tokens", "seconds"):
        rows.append([f"mean {name}", *(f"{arm['mean'][name]:g}" for arm in arms.values())])
    yield Grid("Runs affected, with 95% intervals", rows)
    if steps := {f"{d['from']} → {d['to']}": d["marks"] for d in figures["differences"]}:
        yield difference_grid(steps)
    if figures["ablations"]:
        yield from _ablation_grids(figures["ablations"])


def difference_grid(columns: Mapping[str, Mapping[str, Difference]]) -> Grid:
    names = dict.fromkeys(name for marks in columns.values() for name in marks)
    rows = [
        [name.replace("_", " "), *(_difference(marks.get(name)) for marks in columns.values())]
        for name in names
    ]
    return Grid(
        Phrase("Paired differences in points (*: p < {alpha})", alpha=ALPHA),
        [["", *columns], *rows],
    )


def _ablation_grids(ablations: Sequence[Figures]) -> Iterator[Grid]:
    rows = [["sentence removed", "answers", "what changed, in points"]]
    totals: dict[str, dict[str, int]] = {}
    for ablation in ablations:
        moved = {name: d for name, d in ablation["marks"].items() if d["rose"] != d["fell"]}
        changes = "; ".join(f"{name} {_difference(d)}" for name, d in moved.items())
        sentence = f"{ablation['arm']}: {ablation['sentence']}"
        rows.append([sentence, ", ".join(ablation["topics"]), changes or "nothing"])
        for topic in ablation["topics"]:
            total = totals.setdefault(topic, dict.fromkeys(KINDS, 0))
            for kind in moved.keys() & total.keys():
                total[kind] += moved[kind]["rose"] - moved[kind]["fell"]
    yield Grid("Each sentence removed", rows)
    by_topic = [[topic, *(f"{n:+d}" for n in total.values())] for topic, total in totals.items()]
    yield Grid("Runs with misuse gained, by what the sentence answers", [["", *KINDS], *by_topic])


def finding_grid(scored: Sequence[Score]) -> Grid:
    rows = [["arm, question, repeat", "misuse", "why", "call"]]
    for each in scored:
        trial = each.trial
        for finding in each.findings:
            call = "none was made"
            if finding.call is not None:
                made = trial.calls[finding.call]
                call = f"{finding.call + 1}: {made.tool} {json.dumps(made.used)[:300]}"
            place = f"{trial.arm}, {trial.question}, {trial.repeat + 1}"
            rows.append([place, finding.kind, finding.why, call])
    return Grid("Findings", rows)


def as_text(grid: Grid) -> str:
    rows = [[escape(cell) for cell in row] for row in grid.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n  ".join([grid.title, *lines])


def _rate(rate: Rate | None) -> str:
    if rate is None:
        return "-"
    interval = f"{100 * rate['low']:.0f}-{100 * rate['high']:.0f}"
    return f"{rate['count']}/{rate['of']} {rate['rate']:.0%} ({interval})"


def _difference(found: Difference | None) -> str:
    if found is None:
        return "-"
    change, low, high = (100 * n for n in (found["difference"], found["low"], found["high"]))
    return f"{change:+.0f} ({low:+.0f} to {high:+.0f}){'*' if found['p'] < ALPHA else ''}"
