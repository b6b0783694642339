"""Two outputs against each other, path by path, or one against a truth that varies by path."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from jhmc.analysis.sample import Sample
from jhmc.analysis.summary import Row
from jhmc.errors import InputError
from jhmc.estimators.outputs import TRUTH
from jhmc.model.statistics import Array
from jhmc.report.figures.distributions import Selection, bulk, mark, outside, selections
from jhmc.report.figures.facets import arrange
from jhmc.report.figures.page import Page, new_page
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.style import RED
from jhmc.report.tables import split
from jhmc.typeset.words import listed, visible

OPTIONS = ()

_MOST = 3000  # paths; more would be a blot
_MOST_METHODS = 2  # in one panel


def draw(request: Request) -> Iterator[Drawing]:
    pair = _pair(request)
    for selection in selections(replace(request, parameter=pair), "estimates"):
        by_sample: dict[int, list[Row]] = {}
        for row in selection.rows:
            by_sample.setdefault(id(selection.of(row).sample), []).append(row)
        rows = [row for own in by_sample.values() if len(own) == 2 for row in own]
        if not rows:
            continue
        lacking = {own[0].keys["method"]: None for own in by_sample.values() if len(own) < 2}
        few = len({row.keys["method"] for row in rows}) <= _MOST_METHODS
        for facets in arrange(
            request, rows, within=["parameter", "method"] if few else ["parameter"]
        ):
            with new_page(request, facets, lambda row: None, lambda row: None) as page:
                _draw(page, selection)
                if lacking:
                    methods = listed(visible(str(method)) for method in lacking)
                    page.remarks.append(("Only one of the two outputs is given by ", methods, "."))
                drawing = page.finish(selection.subject(page, "Scatter plot"))
            yield drawing


def _pair(request: Request) -> list[str]:
    samples = list(request.run.samples(request.where))
    if request.parameter is not None:
        pair = split(request.parameter)
    elif any({"theta", "kappa"} <= {*sample.outputs} for sample in samples):
        pair = ["theta", "kappa"]
    else:
        pair = max((sample.outputs for sample in samples), key=len)[:2]
    if len(pair) == 1 and any(sample.has(pair[0] + TRUTH) for sample in samples):
        pair = [pair[0] + TRUTH, pair[0]]
    if len({*pair}) != 2 or len(pair) != 2:
        raise InputError(
            "a scatter plot needs --parameter to name two outputs, or one whose truth "
            "varies by path"
        )
    return pair


def _truths(sample: Sample, rows: Iterable[Row], paths: Any) -> dict[str, float]:
    """Of those outputs that have one. One that varies is averaged over those paths."""
    truths = {row.parameter: sample.truth(row.parameter) for row in rows}
    return {
        name: float(np.nanmean(truth[paths])) if isinstance(truth, np.ndarray) else truth
        for name, truth in truths.items()
        if truth is not None and (paths.size or np.isscalar(truth))
    }


def _draw(page: Page, selection: Selection) -> None:
    clouds: list[tuple[Row, Array]] = []
    truths = []
    for panel in page.panels:
        # The rows come in pairs: a sample's first output, then its second.
        pairs = list(zip(panel.rows[::2], panel.rows[1::2], strict=True))
        own: dict[str, float] = {}
        for pair in pairs:
            x, y = (selection.of(row).x for row in pair)
            first = np.flatnonzero(~(np.isnan(x) | np.isnan(y)))[:_MOST]
            xy = np.array([x[first], y[first]])
            method = pair[0].keys["method"]
            style = page.style(method, linestyle="", mfc="none", mew=0.4, ms=2.4, alpha=0.6)
            panel.ax.plot(*xy, **style)
            page.shows(method, Line2D([], [], **page.style(method, linestyle="", mfc="none")))
            clouds.append((pair[0], xy))
            own |= _truths(selection.of(pair[0]).sample, pair, first)
        truth = [0 if row.versus else own.get(row.parameter, np.nan) for row in pairs[0]]
        x_name, y_name = (row.parameter for row in pairs[0])
        if x_name == y_name + TRUTH and not page.request.versus:
            diagonal = panel.ax.axline((0, 0), slope=1, color=RED, lw=0.8, label="no error")
            page.legend["no error"] = diagonal
        elif np.isfinite(truth).all():
            sample = selection.of(pairs[0][0]).sample
            varies = sample.has(x_name + TRUTH) or sample.has(y_name + TRUTH)
            label = "no difference" if page.request.versus else "mean truth" if varies else "truth"
            style = {"color": RED, "mec": "white", "ms": 9, "label": label}
            (page.legend[label],) = panel.ax.plot(truth[:1], truth[1:], "P", **style)
            truths.append(truth)
        panel.ax.set_xlabel(selection.label(page, pairs[0][0]))
        panel.ax.set_ylabel(selection.label(page, pairs[0][1]))
        mark(page, panel)
    everything = np.concatenate([xy for _, xy in clouds], axis=1)
    ends = np.array([*np.array([bulk(x) or (-1, 1) for x in everything]).T, *truths])
    low, high = ends.min(axis=0), ends.max(axis=0)
    low, high = low - (high - low) / 40, high + (high - low) / 40
    page.panels[0].ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    if any(row.n > _MOST for row, _ in clouds):
        page.remarks.append(f"The first {_MOST:,} paths are shown.")
    counts = [(row, int(((low > xy.T) | (high < xy.T)).any(axis=1).sum())) for row, xy in clouds]
    outside(page, counts, of_outputs=False)
