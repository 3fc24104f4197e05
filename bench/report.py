"""Turns results into the tables and the chart of the performance page and the README."""

import math
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path
from statistics import geometric_mean

from peers import Cases
from targets import PLACES, Figures, best_by_hand, select

COLUMNS = {
    "constant": "`__constant__`",
    "pointer": "Pointer",
    "best": "Best by hand",
    "plain": "Plain",
    "known": "`known`",
    "tuned": "`tuned`",
}
# The heads of the other tables' columns, in their order. The baselines come first.
VARIANTS = {
    "raw": "Raw launch",
    "bare": "Raw launch",
    "new_buffer": "Raw, new buffer",
    "driver": "`cuLaunchKernel` from C",
    "cudaMemcpyToSymbol": "`cudaMemcpyToSymbol`",
    "locked_symbol": "Locked symbol",
    "hand_constant": "Constant by hand",
    "hand_global": "Global by hand",
    "hand_shared": "Shared by hand",
    "hand_parameter": "Parameters by hand",
    "raw_kernel": "`RawKernel`",
    "ndimage": "`ndimage`",
    "torch_operator": "`torch.add`",
    "triton": "Triton",
    "cupy": "CuPy",
    "cupy_by_value": "CuPy, by value",
    "cupy_symbol": "CuPy, symbol",
    "cupy_asarray": "CuPy, `asarray`",
    "torch_non_blocking": "PyTorch, `non_blocking`",
    "nvrtc": "NVRTC",
    "without": "Without the library",
    "library": "With it",
    "plain": "Plain",
    "with_cupy": "CuPy's arrays",
    "with_torch": "PyTorch's tensors",
    "pointer": "With a pointer",
    "span": "With a span",
    "kernel": "Your own kernel",
    "program": "`opencl::program`",
    "fresh": "New values",
    "lease": "Lease",
    "bind": "`bind`",
    "after_a_graph": "`bind`, after a graph",
    **{name: f"`{name}`" for name in (*PLACES, "baked", "known_extents", "known", "tuned")},
    "microseconds": "Time",
    "launches": "Launches",
}
UNITS = {"s": 1e6, "ms": 1e3, "µs": 0.0}  # Each with the least time that is shown in it.
BARS = {"best": ("Best by hand, with templates", "#E69F00"), "tuned": ("tuned", "#0072B2")}


def table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heads, ["---", *["---:"] * (len(heads) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def standard(figures: Figures) -> Figures:
    """The three baselines and the three forms, as far as the case has them."""
    found = {
        "constant": figures.get("hand_constant"),
        "pointer": figures.get("hand_pointer", figures.get("hand_global")),
        "best": best_by_hand(figures),
        "plain": figures.get("plain"),
        "known": figures.get("known", figures.get("known_extents")),
        "tuned": figures.get("tuned"),
    }
    return {name: time for name, time in found.items() if time is not None}


def kernels_table(cases: Cases) -> str:
    rows = {case: standard(each) for case, each in cases.items()}
    names = [name for name in COLUMNS if any(name in each for each in rows.values())]
    return table(
        ["µs", *(COLUMNS[name] for name in names)],
        (
            [case.replace("_", " "), *(number(each.get(name)) for name in names)]
            for case, each in rows.items()
        ),
    )


def figures_table(cases: Cases) -> str:
    names = sorted({name for each in cases.values() for name in each}, key=list(VARIANTS).index)
    least = min(each[name] for each in cases.values() for name in each if name != "launches")
    unit = next(unit for unit, start in UNITS.items() if least >= start)

    def cell(figures: Figures, name: str) -> str:
        if name not in figures:
            return ""
        if name == "launches":
            return f"{figures[name]:,.0f}"
        return number(figures[name] / max(UNITS[unit], 1))

    rows = ([case, *(cell(each, name) for name in names)] for case, each in cases.items())
    return table([unit, *(VARIANTS[name] for name in names)], rows)


def mean_of(cases: Cases) -> Figures:
    rows = [standard(each) for each in cases.values()]
    return {name: geometric_mean(each[name] for each in rows) for name in rows[0]}


def summary(cases: Cases) -> dict[str, Cases]:
    """The rows of the first table, and of the chart."""

    def one(name: str) -> Figures:
        return standard(cases[name])

    lookups = {name: each for name, each in select(cases, "lookups/").items() if "large" in name}
    return {
        "All threads read the same values": {
            "Twelve kernels, geometric mean": mean_of(select(cases, "uniform/")),
            "Small dense layers": one("uniform/dense_layers 12"),
            "FIR filter, 31 taps": one("uniform/fir 31"),
            "Convolution, 3×3": one("workload/convolution/3x3/4096"),
            "Convolution, 7×7": one("workload/convolution/7x7/4096"),
            "Back-projection": one("workload/back-projection"),
        },
        "Threads read at random": {
            "Five lookups, geometric mean": mean_of(lookups),
            "Dequantisation": one("workload/dequantisation"),
            "Particle transport": one("workload/transport"),
        },
    }


def summary_table(cases: Cases) -> str:
    rows = []
    for heading, group in summary(cases).items():
        rows.append([f"**{heading}**", *[""] * len(COLUMNS)])
        rows += [
            [case, *(f"{each['constant'] / each[name]:.2f}" for name in COLUMNS)]
            for case, each in group.items()
        ]
    return table(["Times as fast as `__constant__`", *COLUMNS.values()], rows)


def peer_table(cases: Cases) -> str:
    """A lead over NPP is the product of the kernel's and the library's."""
    rows = (
        [
            case.replace("x", "×").replace("/", " at ") + "²",
            f"{each['npp'] / each['tuned']:.2f}",
            f"{each['npp'] / best_by_hand(each):.2f}",
            f"{best_by_hand(each) / each['tuned']:.2f}",
        ]
        for case, each in select(cases, "workload/convolution/").items()
    )
    heads = ["Times as fast", "`tuned` against NPP", "The kernel's part", "The library's part"]
    return table(heads, rows)


def chart(title: str, groups: dict[str, Cases]) -> str:
    """Each group has a linear scale of its own."""
    left, width, step = 230, 420, 14
    parts = [f'<text x="10" y="22" font-size="15" font-weight="bold">{escape(title)}</text>']
    for index, (label, colour) in enumerate(BARS.values()):
        parts.append(f'<text x="{left + 220 * index}" y="46" fill="{colour}">■ {label}</text>')
    y = 56
    for heading, cases in groups.items():
        parts.append(f'<text x="10" y="{y + 16}" font-weight="bold">{escape(heading)}</text>')
        top = y = y + 26
        most = max(each["constant"] / each[name] for each in cases.values() for name in BARS)
        scale = width / math.ceil(most)
        for case, each in cases.items():
            parts.append(f'<text x="10" y="{y + step + 3}">{escape(case)}</text>')
            for name, (_, colour) in BARS.items():
                gain = each["constant"] / each[name]
                size = f'width="{scale * gain:.1f}" height="{step - 2}"'
                parts.append(f'<rect x="{left}" y="{y}" {size} fill="{colour}"/>')
                parts.append(
                    f'<text x="{left + scale * gain + 4:.1f}" y="{y + 10}">{gain:.1f}×</text>'
                )
                y += step
            y += 8
        parts.append(
            f'<path d="M{left + scale:.1f} {top - 4}V{y - 6}" stroke="#222" stroke-dasharray="3"/>'
        )
    size = f'width="{left + width + 50}" height="{y + 6}" font-size="12" font-family="sans-serif"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size}>',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


def write(docs: Path, machine: str, cases: Cases) -> None:
    """Fills each `<!-- KIND PREFIX -->` ... `<!-- end -->` of the manual."""

    def fill(match: re.Match[str]) -> str:
        kind, _, prefixes = match[1].partition(" ")
        chosen: Cases = {}
        for prefix in prefixes.split("|"):
            chosen |= {
                name or prefix.split("/")[1]: each for name, each in select(cases, prefix).items()
            }
        body = {
            "machine": lambda: f"Measured on an {machine}.",
            "summary": lambda: summary_table(cases),
            "peer": lambda: peer_table(cases),
            "kernels": lambda: kernels_table(chosen),
            "figures": lambda: figures_table(chosen),
        }[kind]()
        return f"<!-- {match[1]} -->\n{body}\n<!-- end -->"

    for page in docs.glob("*.md"):
        page.write_text(re.sub(r"<!-- (.+?) -->\n(?s:.*?)<!-- end -->", fill, page.read_text()))
    title = f"Times as fast as hand-written __constant__, on an {machine.split(',')[0]}"
    (docs / "performance/summary.svg").write_text(chart(title, summary(cases)))
