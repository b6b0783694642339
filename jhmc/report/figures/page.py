"""One figure: panels on shared axes, under a title and a legend, and above the notes.

The margins are worked out from the text. An automatic layout would draw the figure twice.
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from jhmc.analysis.summary import Row
from jhmc.config.study import Value
from jhmc.report.captions import design
from jhmc.report.figures.facets import Facet, Facets
from jhmc.report.figures.lettering import inches, lettered, wrapped
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.style import StyledFigure, literal, new_figure, series
from jhmc.report.names import Names, Place
from jhmc.report.notes import Notes
from jhmc.typeset.maths import with_maths
from jhmc.typeset.words import Text, joined

Sharing = Callable[[Row], object]  # panels whose rows give the same answer share that axis

# In inches.
_LINE = 0.17  # of 9 pt text
_EDGE = 0.06
_TICKS = 0.11  # a tick mark, and the gap to its label
_HEIGHTS = (1.7, 1.45, 1.25, 1.05, 0.95, 0.9)  # of a panel, by the number of lines of them
_ALONE = (4.2, 2.5)  # the size of a figure's only panel
_NOTE_SIZE = 8  # points


class Panel(NamedTuple):
    ax: Axes
    place: Place
    rows: list[Row]


class Page:
    """A kind draws on `panels`, and adds to `legend` and `remarks`."""

    def __init__(
        self,
        figure: StyledFigure,
        request: Request,
        facets: Facets,
        x: Sharing,
        y: Sharing,
        legend: bool,
    ) -> None:
        self.figure, self.request, self.facets = figure, request, facets
        self.names = Names(facets.rows)
        self.legend: dict[str, Artist] = {}  # by label; it follows the methods
        self.remarks: list[Text] = []
        self.beside = 0.0  # room to the right of each panel, for a colour bar
        self._methods: dict[Value, Artist] = {}
        self._shared: dict[tuple[str, object], Axes] = {}
        self._lines = [[f and self._panel(f, x, y) for f in line] for line in facets.lines]
        self.panels = [panel for line in self._lines for panel in line if panel]
        self._titled = [key for key in self.panels[0].place if key != "parameter"]
        self._legend = legend and "method" not in self._titled
        self.notes = Notes(facets.rows, self.names, ["method"] * self._legend + self._titled)

    @property
    def panel_width(self) -> float:
        """In inches, at the least. It is settled only once the labels are known."""
        return min(self.request.width / len(self.facets.lines[0]) - 0.75, _ALONE[0])

    def style(self, method: Value, **changes: Any) -> dict[str, Any]:
        """The same in every figure of the run, whichever methods it shows."""
        index = list(self.request.run.manifest.jobs[0]).index(str(method))
        return series(index, label=literal(str(method))) | changes

    def shows(self, method: Value, artist: Artist) -> None:
        """Let that artist stand for the method in the legend."""
        self._methods.setdefault(method, artist)

    def finish(self, subject: Text) -> Drawing:
        """`subject` begins the title."""
        request, figure = self.request, self.figure
        room = request.width - 2 * _EDGE
        for panel in self.panels:
            self._entitle(panel)
        heading = self._title(subject, room)
        top = _EDGE + _LINE * len(heading)
        entries = self._entries()
        across = _legend_columns(list(entries), room)
        boxes, bottom = self._boxes(top + 0.05 + _LINE * math.ceil(len(entries) / across))
        notes = [*self.names.abbreviations(), *self.remarks, *self.notes.lines]
        footing = [line for note in notes for line in wrapped(note, room, _NOTE_SIZE)]
        step = _LINE * 0.85
        height = bottom + step * len(footing) + _EDGE

        figure.set_size_inches(request.width, height)
        for panel, (x, y, wide, high) in zip(self.panels, boxes, strict=True):
            box = x / request.width, 1 - (y + high) / height, wide / request.width, high / height
            panel.ax.set_position(box)
        for i, line in enumerate(heading):
            figure.text(0.5, 1 - (_EDGE + _LINE * (i + 0.7)) / height, line, ha="center")
        for i, line in enumerate(footing):
            y = 1 - (bottom + step * (i + 0.85)) / height
            figure.text(_EDGE / request.width, y, line, size=_NOTE_SIZE)
        if entries:
            options = {"ncols": across, "bbox_to_anchor": (0.5, 1 - top / height), **_LEGEND}
            figure.legend(list(entries.values()), list(entries), **options)
        return Drawing(figure, self._fixed())

    def _panel(self, facet: Facet, x: Sharing, y: Sharing) -> Panel:
        groups = ("x", x(facet.rows[0])), ("y", y(facet.rows[0]))
        sharex, sharey = map(self._shared.get, groups)
        ax = self.figure.add_axes((0, 0, 1, 1), sharex=sharex, sharey=sharey)
        for group in groups:
            self._shared.setdefault(group, ax)
        for axis, bins in ((ax.xaxis, 5 if self.panel_width > 1.2 else 3), (ax.yaxis, 5)):
            axis.set_major_locator(
                MaxNLocator(bins, steps=[1, 2, 5, 10], min_n_ticks=bins // 2 + 1)
            )
        return Panel(ax, *facet)

    def _method(self, method: Value) -> str:
        name = self.names.full("method", method)
        if inches(lettered(name)) > self.request.width - 1:
            name = self.names.label("method", method)
        label = lettered((name, self.notes.of_label("method", method)))
        return " " * label.startswith("_") + label  # matplotlib would leave it out

    def _entitle(self, panel: Panel) -> None:
        parts = (
            (self.names.stated(key, value, short=True), self.notes.of_label(key, value))
            for key, value in panel.place.items()
            if key in self._titled
        )
        title = ", ".join(filter(None, [panel.ax.get_title(), lettered(joined(parts))]))
        panel.ax.set_title(title, y=1, pad=4)  # a fixed height saves measuring the axes

    def _title(self, subject: Text, room: float) -> list[str]:
        title = self.request.title
        if not title:
            return []
        if isinstance(title, str):
            return wrapped(with_maths(title), room)
        about = design([self.request.run], self.facets.rows, self.names)
        return wrapped(subject, room) + wrapped(about, room)

    def _entries(self) -> dict[str, Artist]:
        methods = [m for m in self.names.values["method"] if m in self._methods and self._legend]
        if len(self.names.values["method"]) == 1 and not self.legend:
            methods = []
        return {self._method(method): self._methods[method] for method in methods} | self.legend

    def _fixed(self) -> Place:
        fixed = {key: values[0] for key, values in self.names.values.items() if len(values) == 1}
        alone = ["method"] * (len(self.request.run.manifest.jobs[0]) == 1)
        skipped = ("run", "parameter", "measure", *alone)
        return {
            key: value for key, value in fixed.items() if key not in skipped
        } | self.facets.apart

    def _boxes(self, top: float) -> tuple[list[tuple[float, float, float, float]], float]:
        """Each panel's left, top, width and height in inches, and where the last line ends."""
        lines = self._lines
        self._hide_repeats()
        columns = ([panel.ax for panel in column if panel] for column in zip(*lines, strict=True))
        lefts = [max(map(_left_of, axes), default=0) for axes in columns]
        spare = self.request.width - sum(lefts) - 0.1 - _EDGE
        wide, high = spare / len(lefts) - self.beside, _HEIGHTS[len(lines) - 1]
        if len(self.panels) == 1:
            wide = min(wide, _ALONE[0])
            high = wide * _ALONE[1] / _ALONE[0]
        indent = (spare - (wide + self.beside) * len(lefts)) / 2
        boxes = []
        for line in lines:
            axes = [panel.ax for panel in line if panel]
            top += 0.08 + max(_above(ax, wide) for ax in axes)
            for j, panel in enumerate(line):
                if panel:
                    x = indent + sum(lefts[: j + 1]) + j * (wide + self.beside)
                    boxes.append((x, top, wide, high))
            top += high + max(_below(ax, wide) for ax in axes)
        return boxes, top + 0.04

    def _hide_repeats(self) -> None:
        """A label that a neighbour already shows."""
        grid = {(i, j): p.ax for i, line in enumerate(self._lines) for j, p in enumerate(line) if p}
        for (i, j), ax in grid.items():
            left, above, below = (grid.get(at) for at in ((i, j - 1), (i - 1, j), (i + 1, j)))
            if left and left.get_ylabel() == ax.get_ylabel():
                ax.yaxis.label.set_visible(False)
                ax.tick_params(labelleft=not ax.get_shared_y_axes().joined(ax, left))
            if below and below.get_xlabel() == ax.get_xlabel():
                ax.xaxis.label.set_visible(False)
                ax.tick_params(labelbottom=not ax.get_shared_x_axes().joined(ax, below))
            if above and above.get_title() == ax.get_title():
                ax.title.set_visible(False)


@contextmanager
def new_page(
    request: Request, facets: Facets, x: Sharing, y: Sharing, legend: bool = True
) -> Iterator[Page]:
    with new_figure(1) as figure:
        yield Page(figure, request, facets, x, y, legend)


_LEGEND: dict[str, Any] = {
    "loc": "upper center",
    "borderaxespad": 0,
    "borderpad": 0.2,
    "handlelength": 2.6,
    "handletextpad": 0.4,
    "columnspacing": 1.4,
    "labelspacing": 0.25,  # so that a row takes no more than _LINE
}


def _legend_columns(labels: list[str], room: float) -> int:
    """As many as fit. A legend fills its columns first."""
    widths = [inches(label) + 0.56 for label in labels]
    for rows in range(1, len(labels)):
        across = math.ceil(len(labels) / rows)
        if sum(column.max() for column in np.array_split(widths, across)) <= room:
            return across
    return 1


def _tick_labels(axis: Axis) -> list[str]:
    """Those that show."""
    if not axis.majorTicks[0].label1.get_visible():
        return []
    low, high = sorted(axis.get_view_interval())
    ticks = axis.get_majorticklocs()
    labels = axis.get_major_formatter().format_ticks(list(ticks))
    return [label for tick, label in zip(ticks, labels, strict=True) if low <= tick <= high]


def _left_of(ax: Axes) -> float:
    ticks = max(map(inches, _tick_labels(ax.yaxis)), default=0)
    return _EDGE + _TICKS + ticks + (_LINE + 0.07) * ax.yaxis.label.get_visible()


def _above(ax: Axes, wide: float) -> float:
    """A title that is wider than its panel breaks at its commas."""
    title = ax.get_title() if ax.title.get_visible() else ""
    if inches(title) > wide + 0.1:
        ax.title.set_text(title := re.sub(r"(?<=\$), |, (?=\$)", ",\n", title))
    return _LINE * len(title.splitlines()) or 0.1 * bool(
        ax.yaxis.get_major_formatter().get_offset()
    )


def _below(ax: Axes, wide: float) -> float:
    """Tick labels that would run into each other are turned."""
    labels = _tick_labels(ax.xaxis)
    longest = max(map(inches, labels), default=0)
    ticks = _LINE * bool(labels)
    if sum(inches(label) + 0.04 for label in labels) > wide * 1.1:
        slanted = longest < 0.9  # a longer one would reach beyond the figure's edge
        for label in ax.get_xticklabels():
            label.set(
                rotation=40 if slanted else 90, ha="right", va="center", rotation_mode="anchor"
            )
        ticks = longest * (0.65 if slanted else 1) + 0.1
    tall = 2.3 if r"\frac" in ax.get_xlabel() else 1.25
    return 0.06 + ticks + _LINE * tall * ax.xaxis.label.get_visible()
