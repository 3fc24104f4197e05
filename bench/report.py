"""Turns results into the tables and charts of the performance page."""

import math
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path

from peers import Cases
from targets import Targets, select

COLOURS = {"template_constant": "#E69F00", "tuned": "#0072B2"}


def table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heads, ["---", *["---:"] * (len(heads) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def figures_table(cases: Cases) -> str:
    """Baselines that are written by hand come first."""
    names = sorted(
        {name for each in cases.values() for name in each},
        key=lambda name: (not name.startswith(("hand", "template")), name),
    )
    rows = (
        [case, *(number(each[name]) if name in each else "" for name in names)]
        for case, each in cases.items()
    )
    return table(["Case", *names], rows)


def targets_table(cases: Cases) -> str:
    rows = (
        [
            each.claim,
            f"{'at least' if each.faster else 'at most'} {each.bound:g}",
            f"{each.figure:.2f}",
            "met" if each.met else "**missed**",
        ]
        for each in Targets(cases).all
    )
    return table(["Comparison", "Target", "Figure", ""], rows)


def chart(title: str, cases: Cases) -> str:
    """Speed-ups over `hand_constant` as bars on a log scale. Losses point left."""
    left, octave, step = 330, 62, 11
    bars = [
        (case, [(name, each["hand_constant"] / each[name]) for name in COLOURS if name in each])
        for case, each in cases.items()
    ]
    octaves = math.ceil(math.log2(max(gain for _, gains in bars for _, gain in gains)))
    height = 84 + sum(step * len(gains) + 8 for _, gains in bars)
    parts = [f'<text x="10" y="22" font-size="15" font-weight="bold">{escape(title)}</text>']
    for index, name in enumerate(sorted({name for _, gains in bars for name, _ in gains})):
        parts.append(f'<text x="{10 + 150 * index}" y="44" fill="{COLOURS[name]}">■ {name}</text>')
    for power in range(-1, octaves + 1):
        x = left + octave * power
        parts.append(
            f'<path d="M{x} 66V{height - 8}" stroke="{"#333" if power == 0 else "#ddd"}"/>'
        )
        parts.append(f'<text x="{x}" y="60" text-anchor="middle">{2**power:g}×</text>')
    y = 74
    for case, gains in bars:
        parts.append(f'<text x="10" y="{y + step * len(gains) // 2 + 4}">{escape(case)}</text>')
        for name, gain in gains:
            end = left + octave * math.log2(gain)
            parts.append(
                f'<path d="M{left} {y + 5}H{end:.1f}" stroke="{COLOURS[name]}" stroke-width="9"/>'
            )
            parts.append(
                f'<text x="{max(end, left) + 4:.1f}" y="{y + 9}" font-size="10">{gain:.2f}</text>'
            )
            y += step
        y += 8
    size = f'width="{left + octave * octaves + 50}" height="{height}" font-size="12"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


def write(page: Path, machine: str, cases: Cases) -> None:
    """Fills each `<!-- NAME -->` ... `<!-- end -->`. Most names are prefixes of cases."""
    special = {"machine": f"Measured on an {machine}.", "targets": targets_table(cases)}

    def fill(match: re.Match[str]) -> str:
        name = match[1]
        body = special.get(name) or figures_table(select(cases, name))
        return f"<!-- {name} -->\n{body}\n<!-- end -->"

    page.write_text(re.sub(r"<!-- (.+?) -->\n(?s:.*?)<!-- end -->", fill, page.read_text()))
    title = f"Speed-up over hand-written __constant__, {machine.split(',')[0]}"
    for name in ("uniform", "workload"):
        (page.parent / f"performance/{name}.svg").write_text(
            chart(title, select(cases, f"{name}/"))
        )
