"""A zip plot: each path's interval, from the nearest to the truth up to the furthest."""

from collections.abc import Iterator

import numpy as np
from matplotlib.lines import Line2D

from jhmc.errors import InputError
from jhmc.model.statistics import Array
from jhmc.report.figures.distributions import Selection, bulk, mark, selections
from jhmc.report.figures.facets import arrange
from jhmc.report.figures.lettering import lettered
from jhmc.report.figures.page import Page, Panel, new_page
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.style import GREY, RED

OPTIONS = ()

_MOST = 1000  # intervals in a panel, which is more than its dots
_LOOKS = {"covers the truth": "#a9b8ce", "misses it": RED}  # light and dark in greyscale too
_TITLE = "95% intervals, ranked by their distance from the truth"


def draw(request: Request) -> Iterator[Drawing]:
    if request.versus:
        raise InputError("a zip plot has a panel for each method; leave out --versus")
    drawn = False
    for selection in selections(request, "intervals"):
        for facets in arrange(request, selection.rows, within=[]):
            with new_page(request, facets, selection.scale, lambda row: None) as page:
                _draw(page, selection)
                drawing = page.finish(_TITLE)
            drawn = True
            yield drawing
    if not drawn:
        raise InputError(
            "a zip plot needs an output with a truth and an interval, as jhmc.Estimate gives"
        )


def _draw(page: Page, selection: Selection) -> None:
    ends = [_ranked(panel, selection) for panel in page.panels]
    alike: dict[object, list[float]] = {}
    for panel, own in zip(page.panels, ends, strict=True):
        alike.setdefault(selection.scale(panel.rows[0]), [0.0]).extend(
            bulk(own.T.ravel()) or (-1, 1)
        )
    for panel, own in zip(page.panels, ends, strict=True):
        reach = alike[selection.scale(panel.rows[0])]
        panel.ax.set(xlim=(min(reach), max(reach)), ylim=(0, 100))
        _draw_panel(page, panel, own)
    for label, colour in _LOOKS.items():
        page.legend[label] = Line2D([], [], color=colour, lw=3)
    page.legend["nominal 95%"] = Line2D([], [], color="black", lw=0.6, ls="--")
    if any(own.shape[1] > _MOST for own in ends):
        page.remarks.append(f"A panel shows {_MOST:,} intervals, at evenly spaced ranks.")


def _ranked(panel: Panel, selection: Selection) -> Array:
    """The lower and the upper ends less the truth, in the order in which they are drawn."""
    (row,) = panel.rows
    sample, errors = selection.of(row).sample, selection.of(row).x
    ends = np.array(sample.interval(row.parameter)) - np.asarray(sample.truth(row.parameter))
    kept = ~(np.isnan(errors) | np.isnan(ends).any(axis=0))
    (low, high), errors = ends[:, kept], errors[kept]
    # In units of the interval's reach towards the truth. For Wald's interval that is |z|/1.96.
    with np.errstate(all="ignore"):
        distance = np.abs(errors / (errors - np.where(errors > 0, low, high)))
    misses = (low > 0) | (high < 0)
    order = np.lexsort([np.nan_to_num(distance, nan=1), misses])
    return np.array([low[order], high[order]])


def _draw_panel(page: Page, panel: Panel, ends: Array) -> None:
    ax, paths = panel.ax, ends.shape[1]
    misses = (ends[0] > 0) | (ends[1] < 0)
    count = min(paths, _MOST)
    heights = (np.arange(count) + 0.5) / max(count, 1)
    ranks = (heights * paths).astype(int)
    low, high = ends[:, ranks].clip(*ax.get_xlim())
    width = float(np.clip(90 / max(count, 1), 0.3, 2))
    for (label, colour), own in zip(_LOOKS.items(), (~misses[ranks], misses[ranks]), strict=True):
        ax.hlines(100 * heights[own], low[own], high[own], color=colour, lw=width, label=label)
    ax.axvline(0, color=GREY, lw=0.6, gid="reference")
    ax.axhline(95, color="black", lw=0.6, ls="--")
    if paths:
        card = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        covered = f"{1 - misses.mean():.1%} cover"
        ax.text(0.03, 0.04, covered, transform=ax.transAxes, size=8, bbox=card)
    output = page.names.label("parameter", panel.rows[0].parameter)
    ax.set_xlabel(lettered(("Interval for ", output, ", less the truth")))
    ax.set_ylabel("Rank, in percent")
    mark(page, panel)
