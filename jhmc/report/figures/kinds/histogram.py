"""The density of each output's errors, under the limit law where there is one."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import to_rgba

from jhmc.analysis.summary import Row
from jhmc.model.statistics import Array
from jhmc.report.captions import percent
from jhmc.report.figures.distributions import (
    LIMIT,
    UNIFORM,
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

_P_VALUE_EDGES = np.linspace(0, 1, 21)
_AT_ONCE = 16_000

Range = tuple[float, float]


def draw(request: Request) -> Iterator[Drawing]:
    return by_output(request, "Histograms", _draw)


def _draw(page: Page, selection: Selection) -> None:
    groups: dict[object, list[Panel]] = {}
    for panel in page.panels:
        groups.setdefault(selection.scale(panel.rows[0]), []).append(panel)
    counts = []
    for panels in groups.values():
        counts += _draw_alike(page, panels, selection)
    outside(page, counts)


def _draw_alike(page: Page, panels: list[Panel], selection: Selection) -> list[tuple[Row, int]]:
    """Panels that share their axes. Gives the count of each row's values that lie outside them."""
    ranges = {id(row): _range(selection.of(row)) for panel in panels for row in panel.rows}
    ends = [end for own in ranges.values() for end in own or ()]
    low, high = min(ends, default=-1), max(ends, default=1)
    counts, peak = [], 0.0
    for panel in panels:
        ax, first = panel.ax, selection.of(panel.rows[0])
        for row in panel.rows:
            own = ranges[id(row)] or (low, high)
            edges = _P_VALUE_EDGES if first.of_test else _edges(row.n, own[1] - own[0], low, high)
            inside, beyond = _counts(selection.of(row).x, edges, low, high)
            # Over all the paths, so that those outside the range do not inflate it.
            density = inside / max(row.n, 1) / np.diff(edges)
            style = page.style(method := row.keys["method"])
            style = {"ls": style["linestyle"], "ec": style["color"], "label": style["label"]}
            filled = method == page.names.values["method"][0] or "method" in panel.place
            style |= {"fill": filled, "fc": to_rgba(style["ec"], 0.17 if filled else 0)}
            style["zorder"] = 2 if filled else 3
            page.shows(method, ax.stairs(density, edges, lw=0.9, **style))
            counts.append((row, beyond))
            peak = max(peak, density.max())
        if law := first.law:
            grid = np.linspace(low, high, 600)
            limit = law.pdf(np.where(grid, grid, 1e-9))
            (page.legend[LIMIT],) = ax.plot(grid, limit, color=RED, lw=1.3, label=LIMIT)
            peak = max(peak, float(law.pdf((high - low) / 200)))  # (D.1) is infinite at 0
        elif first.of_test:
            page.legend[UNIFORM] = ax.axhline(1, color=RED, lw=0.8, label=UNIFORM)
            alpha = page.request.alpha
            page.legend[f"{percent(alpha)} level"] = ax.axvline(alpha, color=GREY, lw=0.6)
        elif first.centred:
            ax.axvline(0, color=GREY, lw=0.6, zorder=1, gid="reference")
        ax.set_xlabel(selection.label(page, panel.rows[0]), size=10 if first.formula else 9)
        ax.set_ylabel("Density")
        mark(page, panel)
    panels[0].ax.set(xlim=(low, high), ylim=(0, 1.08 * peak or 1))
    return counts


def _edges(paths: int, spread: float, low: float, high: float) -> Array:
    """Of bins that cover the range, with 0 in the middle of one."""
    width = max(spread / np.clip(2.5 * paths ** (1 / 3), 10, 120), (high - low) / 400)
    return width * (np.arange(np.floor(low / width - 0.5), np.ceil(high / width + 0.5)) + 0.5)


def _counts(x: Array, edges: Array, low: float, high: float) -> tuple[Array, int]:
    """How many values are in each bin, and how many outside the range. A NaN is in neither."""
    inside, beyond = np.zeros(edges.size - 1), 0
    for start in range(0, x.size, _AT_ONCE):
        # Sorting a piece that fits the cache is three times as fast as np.histogram.
        ordered = np.sort(x[start : start + _AT_ONCE])
        below = ordered.searchsorted([*edges[:-1], low])
        through = ordered.searchsorted([edges[-1], high, np.inf], side="right")
        inside += np.diff(below[:-1], append=through[0])
        beyond += int(below[-1] + through[2] - through[1])
    return inside, beyond


def _range(values: PathValues) -> Range | None:
    """The bulk of both the sample and its limit law."""
    if values.of_test:
        return 0, 1
    ends = list(bulk(values.x) or ())
    if law := values.law:
        reach = 3.6 * (law.scale if isinstance(law, NormalProduct) else 1.0)
        ends += [-reach, reach]
    return (min(ends), max(ends)) if ends else None
