"""Each output's quantiles against the limit law's, the normal's, or for a test the uniform's."""

from collections.abc import Iterator

import numpy as np

from jhmc.analysis.mcse import quantile
from jhmc.report.figures.distributions import LIMIT, UNIFORM, Selection, by_output, mark
from jhmc.report.figures.lettering import estimate_of, lettered
from jhmc.report.figures.page import Page, Panel
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.style import RED
from jhmc.theory.laws import StandardNormal

OPTIONS = ("scaling",)

_LEVELS = 1 / (1 + np.exp(-np.linspace(-6.9, 6.9, 47)))  # from 0.1% to 99.9%
_P_VALUE_LEVELS = np.linspace(0.01, 0.99, 50)
_BEYOND = "Infinite quantiles are not shown."


def draw(request: Request) -> Iterator[Drawing]:
    return by_output(request, "Quantiles", _draw)


def _draw(page: Page, selection: Selection) -> None:
    for panel in page.panels:
        _draw_panel(page, panel, selection)


def _draw_panel(page: Page, panel: Panel, selection: Selection) -> None:
    ax, first = panel.ax, panel.rows[0]
    law, of_test = selection.of(first).law, selection.of(first).of_test
    levels = _P_VALUE_LEVELS if of_test else _LEVELS
    expected = levels if of_test else (law or StandardNormal()).ppf(levels)
    if law or of_test:
        label = UNIFORM if of_test else LIMIT
        (page.legend[label],) = ax.plot(expected, expected, color=RED, label=label)
    for row in panel.rows:
        x = np.sort(selection.of(row).present)
        reached = np.minimum(levels, 1 - levels) * x.size >= 1
        quantiles = np.array([quantile(x, p, x).value for p in levels[reached]])
        style = page.style(method := row.keys["method"], linestyle="", mfc="none", mew=0.7)
        page.shows(method, *ax.plot(expected[reached], quantiles, **style))
        if not np.isfinite(quantiles).all() and _BEYOND not in page.remarks:
            page.remarks.append(_BEYOND)
    ax.set_xlabel("Uniform quantile" if of_test else "Standard normal quantile")
    if law:
        ax.set_xlabel("Quantile of the limit law")
        ax.set_ylabel(lettered(("Normalised error of ", estimate_of(first.parameter, page.names))))
    else:
        ax.set_ylabel(selection.label(page, first))
    mark(page, panel)
