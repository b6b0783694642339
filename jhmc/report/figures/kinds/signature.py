"""A signature plot: the mean estimate against the time between observations, and its truth."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from jhmc.analysis.summary import Row
from jhmc.errors import InputError
from jhmc.report.figures.page import Page, Panel
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.style import RED
from jhmc.report.figures.trends import lines, measured

OPTIONS = ("measure", "null")

_TRUTH = "mean truth"


def draw(request: Request) -> Iterator[Drawing]:
    if not any(sample.method.every for sample in request.run.samples(request.where)):
        raise InputError("a signature plot needs methods that observe a series, with `every`")
    rows = measured(request, request.measure or "mean")
    biases: list[Row] = []
    if rows[0].measure == "mean" and not request.versus:
        with suppress(InputError):  # no output has a truth
            biases = measured(request, "bias")
    bias: dict[object, float] = {(row.source, row.parameter): row.value for row in biases}
    return lines(request, rows, "every", beneath=partial(_truth, bias))


def _truth(bias: dict[object, float], page: Page, panel: Panel) -> list[float]:
    """The mean of a truth that varies by path is the mean estimate less its bias."""
    truths = sorted(
        (row.keys["every"], row.value - bias[row.source, row.parameter])
        for row in panel.rows
        if (row.source, row.parameter) in bias
    )
    if not truths:
        return []
    every, values = zip(*truths, strict=True)
    marks = "_" if len({*every}) == 1 else "-"
    (page.legend[_TRUTH],) = panel.ax.plot(
        every, values, marks, color=RED, lw=0.6, ms=14, label=_TRUTH
    )
    return [value for value in values if math.isfinite(value)]
