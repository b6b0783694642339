"""A measure over two keys, with a panel for each method."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.colors import Normalize

from jhmc.analysis.summary import Row
from jhmc.config.study import Value
from jhmc.errors import InputError
from jhmc.report.figures.facets import arrange
from jhmc.report.figures.lettering import axis_label, inches, lettered, tick_label
from jhmc.report.figures.page import Page, Panel, new_page
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.trends import (
    chosen_measure,
    free_keys,
    measured,
    quantity,
    reference,
    subject,
)
from jhmc.report.rounding import power_of
from jhmc.typeset.numbers import entry, places_for, times_ten

OPTIONS = ("measure", "x", "y", "null")

_SIZE = 7.5  # points, of the numbers in the cells


def draw(request: Request) -> Iterator[Drawing]:
    rows = measured(request, chosen_measure(request))
    free = free_keys(request, rows)
    y = request.y or next((key for key in free if key != request.x), None)
    x = request.x or next((key for key in free if key != y), None)
    if x not in rows[0].keys or y not in rows[0].keys or x == y:
        raise InputError(
            f"{request.run.name}: a heat map needs two keys that vary; name them with --x and --y"
        )
    for facets in arrange(request, rows, within=[x, y]):
        with new_page(request, facets, lambda row: None, lambda row: None, legend=False) as page:
            _draw(page, x, y)
            drawing = page.finish(subject(page))
        yield drawing


def _draw(page: Page, x: str, y: str) -> None:
    rows, lines = page.facets.rows, page.facets.lines
    xs, ys = (_ordered(page.names.values[key]) for key in (x, y))
    alike = {
        name: [r for r in rows if r.parameter == name] for name in page.names.values["parameter"]
    }
    texts = {id(row): text for own in alike.values() for row, text in _numbers(own)}
    cell = (page.panel_width + 0.15) / len(xs)
    tall_enough = len(ys) <= (16 if len(page.panels) == 1 else 10 if len(lines) <= 2 else 7)
    written = tall_enough and max(inches(text, _SIZE) for text in texts.values()) + 0.08 <= cell
    for panel in page.panels:
        norm = _norm(alike[panel.rows[0].parameter])
        cells = {(ys.index(row.keys[y]), xs.index(row.keys[x])): row for row in panel.rows}
        shades = np.full((len(ys), len(xs)), np.nan)
        for (i, j), row in cells.items():
            shades[i, j] = (
                min(_shade(row), norm.vmax or 0) if math.isinf(row.value) else _shade(row)
            )
            text = texts[id(row)] if written or not math.isfinite(row.value) else ""
            if text := text + lettered(page.notes.of_row(row)):
                colour = "white" if row.n and norm(shades[i, j]) > 0.6 else "black"
                panel.ax.text(j, i, text, ha="center", va="center", size=_SIZE, color=colour)
        edges = (np.arange(len(values) + 1) - 0.5 for values in (xs, ys))
        mesh = panel.ax.pcolormesh(*edges, shades, cmap="Blues", norm=norm, lw=0.1, ec="face")
        if not written:
            bar = page.figure.colorbar(mesh, cax=panel.ax.inset_axes((1.03, 0, 0.04, 1)))
            bar.ax.tick_params(labelsize=7)
            level = reference(rows[0])
            bar.set_label("value" if level is None else f"distance from {level:g}", size=8)
        _label(page, panel, {x: xs, y: ys}, written)
        first = panel.rows[0]
        power = times_ten(power_of(_trusted(alike[first.parameter])) if written else 0)
        panel.ax.set_title(lettered((quantity(first, page.names), power)), y=1, pad=4)
    level = reference(rows[0])
    darker = "larger" if level is None else f"further from {level:g}"
    errors = [row.mcse for row in rows if math.isfinite(row.mcse) and not row.dominated]
    aside = ", but for those marked †" if any(row.dominated for row in rows) else ""
    largest = f" The largest MCSE is {max(errors):.2g}{aside}." if any(errors) else ""
    page.remarks.append(f"Darker is {darker}.{largest}")


def _label(page: Page, panel: Panel, axes: dict[str, list[Value]], written: bool) -> None:
    ax = panel.ax
    for axis, (key, values), most in zip((ax.xaxis, ax.yaxis), axes.items(), (5, 8), strict=True):
        step = 1 if written or isinstance(values[0], str) else math.ceil(len(values) / most)
        labels = [tick_label(key, value, page.names) for value in values[::step]]
        axis.set_ticks(range(0, len(values), step), labels)
        axis.set_label_text(axis_label(key, page.names))


def _ordered(values: list[Value]) -> list[Value]:
    return values if any(isinstance(value, str) for value in values) else sorted(values)


def _trusted(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.dominated] or rows


def _numbers(rows: list[Row]) -> Iterator[tuple[Row, str]]:
    """To the first digit of a typical MCSE."""
    trusted = _trusted(rows)
    unit = 10.0 ** power_of(trusted)
    errors = [row.mcse / unit for row in trusted if 0 < row.mcse < math.inf]
    typical = 3 * float(np.median(errors)) if errors else 0
    places = places_for([[(row.value / unit, typical) for row in trusted]])
    for row in rows:
        rough = row.dominated and 100 <= abs(row.value / unit) < math.inf
        text = entry(row.value / unit, 0, 0 if rough else places, exact=True).value
        yield row, text.replace("-", "−")


def _shade(row: Row) -> float:
    """Shading by distance keeps its order in greyscale; a diverging map would not."""
    return row.value if (level := reference(row)) is None else abs(row.value - level)


def _norm(rows: list[Row]) -> Normalize:
    shades = [_shade(row) for row in rows if math.isfinite(row.value) and not row.dominated] or [0]
    noise = float(np.median([row.mcse for row in rows if 0 < row.mcse < math.inf] or [1e-6]))
    least = min(shades) if reference(rows[0]) is None else 0
    # Differences of a few MCSEs must stay pale, or noise would look like structure.
    return Normalize(least, max(*shades, least + 30 * noise), clip=True)
