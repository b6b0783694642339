"""What the figures of a measure share: its rows, and a line along one key for each method."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, LogLocator, NullFormatter

from jhmc.analysis.measures import MEASURES
from jhmc.analysis.summary import Row
from jhmc.config.study import Value
from jhmc.errors import InputError
from jhmc.report.captions import less, measure_title, percent
from jhmc.report.figures.facets import arrange
from jhmc.report.figures.lettering import axis_label, estimate_of, inches, lettered, tick_label
from jhmc.report.figures.page import Page, Panel, new_page
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.series import METHOD_KEYS, Series, along_method_key, swept_like
from jhmc.report.figures.style import GREY
from jhmc.report.names import Names, heading
from jhmc.report.tables import split, table
from jhmc.theory.intervals import Z95
from jhmc.typeset.words import Text

_DODGE = 0.05  # inches between two methods' bars: the width of a marker
_MARGIN = 0.1  # of the range of the values, at each end of an axis
_STEPS = ([1.0], [1.0, 3.0], [1.0, 2.0, 5.0], [1, 1.5, 2, 3, 5, 7], [n / 4 for n in range(4, 40)])
_BARS = ", with bars of ±1.96 Monte Carlo standard errors (MCSEs)"
_OFF_SCALE = "An arrow points to a value that lies beyond the axis."


def measured(request: Request, measure: str) -> list[Row]:
    if measure not in MEASURES and ("," in measure or measure == "all"):
        raise InputError(f"--measure {measure}: a figure shows one measure; name one")
    options = {
        name: getattr(request, name) for name in ("versus", "controls", "alpha", "null", "given")
    }
    rows = table(request.run, measure, request.where, request.parameter, **options).rows
    return [row for row in rows if row.measure == measure.strip()]


def chosen_measure(request: Request) -> str:
    """By default the bias, unless only tests are asked about."""
    if request.measure or request.null:
        return request.measure or "size_adjusted_power"
    samples = list(request.run.samples(request.where))
    outputs = split(request.parameter or [name for s in samples for name in s.outputs])
    tests = {name for s in samples for name in s.tests}
    return "rejection_rate" if {*outputs} <= tests else "bias"


def free_keys(request: Request, rows: list[Row]) -> list[str]:
    """Those that an axis can show by default, best first."""
    varying = Names(rows).varying
    return [k for k in (*request.run.swept, "T") if k in varying and k not in request.panels]


def reference(row: Row) -> float | None:
    """What the measure would ideally be, or for a test what it is under the null."""
    return 0 if row.versus else row.alpha or MEASURES[row.measure].target


def quantity(row: Row, names: Names) -> Text:
    """Such as "Bias of κ̂", or "Coverage for κ"."""
    measure = MEASURES[row.measure]
    name = ("Δ " if row.versus else "") + heading(row.measure)
    if measure.joint == (row.parameter,):  # which needs no saying
        return name
    if measure.joint or measure.over != "" or measure.share:
        return name, " for ", names.label("parameter", row.parameter)
    return name, " of ", estimate_of(row.parameter, names)


def subject(page: Page) -> Text:
    """The start of the title. It also notes what Δ is, since the title may be left out."""
    rows = page.facets.rows
    if rows[0].versus:
        page.remarks.insert(0, f"Δ is a method's measure{less(rows)}.")
    return measure_title(rows[0].measure, rows=rows)


def lines(
    request: Request,
    rows: list[Row],
    x: str,
    log: bool = False,
    beneath: Callable[[Page, Panel], list[float]] = lambda page, panel: [],
) -> Iterator[Drawing]:
    """`log` is for both axes. `beneath` draws more, and gives values that the axis must reach."""
    shares = MEASURES[rows[0].measure].share
    within, series = [x, "method"], None
    if x in METHOD_KEYS:
        rows, series = along_method_key(request.run, rows, x)
        within += swept_like(request.run, x, but_for=request.versus)

    def scale(row: Row) -> object:
        return None if shares else row.parameter

    for facets in arrange(request, rows, within):
        by_method = x != "method" and series is None
        with new_page(request, facets, lambda row: None, scale, legend=by_method) as page:
            shown = {row.keys["method"] for row in facets.rows}
            own = series or [Series("", [method]) for method in page.names.values["method"]]
            own = [line for line in own if shown & {*line.methods}]
            positions = _x_axis(page, x, log, len(own))
            groups: dict[object, list[Panel]] = {}
            for panel in page.panels:
                groups.setdefault(scale(panel.rows[0]), []).append(panel)
            for group in groups.values():
                reached = [value for panel in group for value in beneath(page, panel)]
                _y_axis(group[0].ax, [row for panel in group for row in panel.rows], reached, log)
            for panel in page.panels:
                _draw(page, panel, x, positions, own)
                panel.ax.set_xlabel(axis_label(x, page.names))
                panel.ax.set_ylabel(lettered(quantity(panel.rows[0], page.names)))
            drawing = page.finish((subject(page), _BARS))
        yield drawing


def _draw(
    page: Page, panel: Panel, x: str, positions: dict[Value, float], series: list[Series]
) -> None:
    ax = panel.ax
    if (level := reference(panel.rows[0])) is not None:
        grey = ax.axhline(level, color=GREY, lw=0.6, zorder=1, gid="reference")
        if level:  # a tick may not fall on it
            page.legend[f"nominal {percent(level)}"] = grey
    joined = not any(isinstance(value, str) for value in positions)
    low, high = ax.get_ylim()
    for i, (label, methods) in enumerate(series):
        own = [row for row in panel.rows if row.keys["method"] in methods]
        if not own:
            continue
        own.sort(key=lambda row: positions[row.keys[x]])
        alone = x == "method" or "method" in panel.place
        shift = 0 if alone else (i - (len(series) - 1) / 2) * _dodge(page, positions, len(series))
        at = _shifted(ax, [positions[row.keys[x]] for row in own], shift)
        values = np.array([row.value for row in own])
        reach = Z95 * np.array([row.mcse if math.isfinite(row.value) else math.nan for row in own])
        style = page.style(methods[0]) if joined else page.style(methods[0], linestyle="")
        (line,) = ax.plot(at, values, **style)
        if label:
            line.set_label(label := lettered(label))
            page.legend[label] = line
        else:
            page.shows(methods[0], line)
        ax.vlines(at, values - reach, values + reach, color=style["color"], lw=0.7)
        for position, row in zip(at, own, strict=True):
            arrow = "↑" if row.value > high else "↓" if row.value < low else ""
            if arrow and _OFF_SCALE not in page.remarks:
                page.remarks.append(_OFF_SCALE)
            if text := lettered((arrow, page.notes.of_row(row))):
                y = low if math.isnan(row.value) else min(max(row.value, low), high)
                offset = (1.5, -10 if row.value > high else -1)
                look = {"color": style["color"], "size": 11, "textcoords": "offset points"}
                ax.annotate(text, (position, y), offset, **look)


def _dodge(page: Page, positions: dict[Value, float], count: int) -> float:
    """As a share of the axis. The methods at one value keep clear of the next, and of the ends."""
    places = np.sort(_along(page.panels[0].ax, list(positions.values())))
    room = min(0.6 * np.diff(places).min(initial=1), 2 * places[0])
    return min(_DODGE / page.panel_width, room / count)


def _along(ax: Axes, x: list[float]) -> Any:
    """From 0 at the left end of the axis to 1 at the right."""
    low, high, *scaled = ax.xaxis.get_transform().transform([*ax.get_xlim(), *x])
    return (np.array(scaled) - low) / (high - low)


def _shifted(ax: Axes, x: list[float], share: float) -> Any:
    low, high = ax.get_xlim()
    if ax.get_xscale() == "log":
        return np.array(x) * (high / low) ** share
    return np.array(x) + (high - low) * share


def _x_axis(page: Page, x: str, log: bool, count: int) -> dict[Value, float]:
    """Set it up for `count` lines, in all the panels. Gives the position of each value."""
    ax, values = page.panels[0].ax, page.names.values[x]
    numbers = sorted(value for value in values if not isinstance(value, str))
    positions: dict[Value, float] = {value: value for value in numbers}
    share = _MARGIN * min(max(count / 2.5, 1), 3)  # room for their bars
    if len(numbers) < len(values):
        positions = {value: i for i, value in enumerate(values)}
        ax.set_xlim(-0.5, len(values) - 0.5)
    elif numbers[0] > 0 and (log or numbers[-1] >= 8 * numbers[0]):
        margin = (numbers[-1] / numbers[0]) ** share if numbers[1:] else 2
        ax.set(xscale="log", xlim=(numbers[0] / margin, numbers[-1] * margin))
        ax.minorticks_off()
    else:
        margin = (numbers[-1] - numbers[0]) * share or abs(numbers[0]) or 1
        ax.set_xlim(numbers[0] - margin, numbers[-1] + margin)
    labels = {value: tick_label(x, value, page.names) for value in positions}
    if len(numbers) == len(values):
        labels = _uncrowded(labels, _along(ax, numbers) * page.panel_width)
    ax.set_xticks([positions[value] for value in labels], list(labels.values()))
    return positions


def _uncrowded(labels: dict[Value, str], places: Any) -> dict[Value, str]:
    """Less those that would run into the one before. `places` is in inches."""
    kept, end = {}, -math.inf
    for (value, label), place in zip(labels.items(), places, strict=True):
        if place - inches(label) / 2 >= end:
            kept[value], end = label, place + inches(label) / 2 + 0.05
    return kept


def _y_axis(ax: Axes, rows: list[Row], reached: list[float], log: bool) -> None:
    """Entries that a few paths dominate may be huge, and must not flatten the others."""
    finite = [row for row in rows if math.isfinite(row.value)]
    ends = [*reached, *([] if (level := reference(rows[0])) is None else [level])]
    for row in [row for row in finite if not row.dominated] or finite:
        reach = Z95 * row.mcse if math.isfinite(row.mcse) else 0
        ends += [max(row.value - reach, row.value / 2) if log else row.value - reach]
        ends += [row.value + reach]
    log = log and bool(ends) and min(ends) > 0
    scale = math.log if log else float
    low, high = (scale(end(ends, default=0)) for end in (min, max))
    values = [scale(row.value) for row in finite if row.value > 0 or not log]
    near = [value for value in values if low - 2 * (high - low) <= value <= high + 2 * (high - low)]
    low, high = min([low, *near]), max([high, *near])
    margin = _MARGIN * (high - low) or 0.1 * abs(low) or 1
    if not log:
        ax.set_ylim(low - margin, high + margin)
        return
    ax.set_yscale("log")
    low, high = ax.set_ylim(math.exp(low - margin), math.exp(high + margin))
    for steps in _STEPS:  # within a decade, from the sparsest
        ticks = [
            t
            for t in LogLocator(subs=steps, numticks=99).tick_values(low, high)
            if low <= t <= high
        ]
        if len(ticks) >= 3:
            break
    ax.yaxis.set_major_locator(FixedLocator(ticks, nbins=6))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(NullFormatter())
