"""Draws the medians on standard input as bar charts, in the SVG file that the argument names."""

import json
import sys
from typing import TypedDict

from matplotlib import pyplot
from matplotlib.axes import Axes


class Result(TypedDict):
    test: str
    unit: str
    servers: str
    median: float


def draw(axes: Axes, results: list[Result]) -> None:
    unit = results[0]["unit"]
    colours = ["#c2410c" if result["servers"].startswith("Tocsin") else "#94a3b8" for result in results]
    values = [result["median"] for result in results]
    bars = axes.barh([result["servers"] for result in results], values, color=colours)
    axes.bar_label(bars, [f"{value:,.0f}" if value >= 100 else f"{value:.1f}" for value in values], padding=4)
    direction = "more" if unit.endswith("/s") else "less"
    axes.set_title(f"{results[0]['test']}: {unit}, {direction} is better", loc="left", fontsize=10, weight="bold")
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.set_frame_on(False)


def main() -> None:
    tests: dict[str, list[Result]] = {}
    for result in json.load(sys.stdin):
        tests.setdefault(result["test"], []).append(result)
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tocsin", "font.family": "sans-serif"})
    heights = [len(results) for results in tests.values()]
    figure, grid = pyplot.subplots(
        len(tests), squeeze=False, height_ratios=heights, figsize=(8, 0.45 * sum(heights)), layout="constrained"
    )
    for (axes,), results in zip(grid, tests.values(), strict=True):
        draw(axes, results)
    figure.savefig(sys.argv[1], metadata={"Date": None})


if __name__ == "__main__":
    main()
