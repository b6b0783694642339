"""The density of each output's errors, under the limit law where there is one."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import to_rgba

from jhmc.analysis.summary import Row
from jhmc.model.statistics import Array
from jhmc.report.figures.distributions import (
    LIMIT,
    PathValues,
    Selection,
    bulk,
    by_output,
    mark,
    outside,
)
from jhmc.report.figures.page import Page, Panel
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.style import GREY, RED
from jhmc.theory.laws import NormalProduct

OPTIONS = ("scaling",)

Range = tuple[float, float]


def draw(request: Request) -> Iterator[Drawing]:
    return by_output(request, "Histograms", _draw)


def _draw(page: Page, selection: Selection) -> None:
    groups: dict[object, list[Panel]] = {}
    for panel in page.panels:
        groups.setdefault(selection.scale(panel.rows[0]), []).append(panel)
    outside(page, [n for group in groups.values() for n in _draw_alike(page, group, selection)])


def _draw_alike(page: Page, panels: list[Panel], selection: Selection) -> list[tuple[Row, int]]:
    """Panels that share their axes. Gives the count of each row's values that lie outside them."""
    ranges = {id(row): _range(selection.of(row)) for panel in panels for row in panel.rows}
    ends = [end for own in ranges.values() for end in own or ()]
    low, high = min(ends, default=-1), max(ends, default=1)
    counts, peak = [], 0.0
    for panel in panels:
        ax, first = panel.ax, selection.of(panel.rows[0])
        for row in panel.rows:
            x, own = selection.of(row).found, ranges[id(row)] or (low, high)
            edges, density = _density(x, own[1] - own[0], low, high)
            style = page.style(method := row.keys["method"])
            style = {"ls": style["linestyle"], "ec": style["color"], "label": style["label"]}
            filled = method == page.names.values["method"][0] or "method" in panel.place
            style |= {"fill": filled, "fc": to_rgba(style["ec"], 0.17 * filled)}
            page.shows(method, ax.stairs(density, edges, lw=0.9, zorder=3 - filled, **style))
            counts.append((row, int(np.count_nonzero((x < low) | (x > high)))))
            peak = max(peak, density.max())
        if law := first.law:
            grid = np.linspace(low, high, 600)
            density = law.pdf(np.where(grid, grid, 1e-9))
            (page.legend[LIMIT],) = ax.plot(grid, density, color=RED, lw=1.3, label=LIMIT)
            peak = max(peak, float(law.pdf((high - low) / 200)))  # (D.1) is infinite at 0
        elif first.centred:
            ax.axvline(0, color=GREY, lw=0.6, zorder=1, gid="reference")
        ax.set_xlabel(selection.label(page, panel.rows[0]), size=10 if first.formula else 9)
        ax.set_ylabel("Density")
        mark(page, panel)
    panels[0].ax.set(xlim=(low, high), ylim=(0, 1.08 * peak or 1))
    return counts


def _density(x: Array, spread: float, low: float, high: float) -> tuple[Array, Array]:
    """Edges that cover the range with 0 in the middle of a bin, and the density in each bin."""
    width = max(spread / np.clip(2.5 * x.size ** (1 / 3), 10, 120), (high - low) / 400)
    edges = width * (np.arange(np.floor(low / width - 0.5), np.ceil(high / width + 0.5)) + 0.5)
    inside = np.histogram(x, edges.size - 1, (edges[0], edges[-1]))[0]
    # Over all the paths, so that those outside the range do not inflate it.
    return edges, inside / max(x.size, 1) / width


def _range(values: PathValues) -> Range | None:
    """The bulk of both the sample and its limit law."""
    ends = list(bulk(values.x) or ())
    if law := values.law:
        reach = 3.6 * (law.scale if isinstance(law, NormalProduct) else 1.0)
        ends += [-reach, reach]
    return (min(ends), max(ends)) if ends else None
