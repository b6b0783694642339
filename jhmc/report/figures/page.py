"""One figure: panels on shared axes, under a title and a legend, and above the notes."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from jhmc.analysis.summary import Row
from jhmc.config.study import Value
from jhmc.report.captions import design
from jhmc.report.figures.facets import Facet, Facets
from jhmc.report.figures.lettering import inches, lettered, wrapped
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.style import RepeatableLayout, StyledFigure, literal, new_figure, series
from jhmc.report.names import Names, Place
from jhmc.report.notes import Notes
from jhmc.typeset.maths import with_maths
from jhmc.typeset.words import Text, joined

Sharing = Callable[[Row], object]  # panels whose rows give the same answer share that axis

# In inches.
_LINE = 0.17  # of 9 pt text
_EDGE = 0.06
_HEIGHTS = (1.85, 1.6, 1.4, 1.2, 1.1, 1.05)  # of a panel, by the number of lines of them
_ALONE = (4.8, 2.6)  # the size of a figure's only panel
_LABELS = 0.55  # about what the labels of an axis take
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
        self._methods: dict[Value, Artist] = {}
        self._shared: dict[tuple[str, object], Axes] = {}
        grid = figure.add_gridspec(len(facets.lines), len(facets.lines[0]))
        self._lines = [
            [facet and self._panel(facet, grid[i, j], x, y) for j, facet in enumerate(line)]
            for i, line in enumerate(facets.lines)
        ]
        self.panels = [panel for line in self._lines for panel in line if panel]
        self._titled = [key for key in self.panels[0].place if key != "parameter"]
        self._legend = legend and "method" not in self._titled
        carriers = ["method", *self._titled] if self._legend else self._titled
        self.notes = Notes(facets.rows, self.names, carriers, request.question)

    @property
    def panel_width(self) -> float:
        """In inches, at the least. It is settled only once the labels are known."""
        return min(self.request.width / len(self.facets.lines[0]) - 0.75, _ALONE[0] - _LABELS)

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
        self._hide_repeats()
        heading, entries = self._title(subject, room), self._entries()
        across = _legend_columns(list(entries), room)
        notes = [*self.names.abbreviations(), *self.remarks, *self.notes.lines]
        footing = [line for note in notes for line in wrapped(note, room, _NOTE_SIZE)]

        # From the top: the title, the legend, the panels and the notes.
        legend_from = _EDGE + _LINE * len(heading)
        panels_from = legend_from + _LINE * math.ceil(len(entries) / across) + 0.05
        wide, high = self._size_of_panels()
        notes_from, step = panels_from + high, 0.85 * _LINE
        height = notes_from + step * len(footing) + _EDGE
        figure.set_size_inches(request.width, height)
        share = wide / request.width
        box = (1 - share) / 2, 1 - notes_from / height, share, high / height
        figure.set_layout_engine(RepeatableLayout(rect=box, w_pad=_EDGE, hspace=0, wspace=0))
        for i, line in enumerate(heading):
            figure.text(0.5, 1 - (_EDGE + _LINE * (i + 0.7)) / height, line, ha="center")
        for i, line in enumerate(footing):
            y = 1 - (notes_from + step * (i + 0.85)) / height
            figure.text(_EDGE / request.width, y, line, size=_NOTE_SIZE)
        if entries:
            anchor = 0.5, 1 - legend_from / height
            figure.legend(
                [*entries.values()], [*entries], ncols=across, bbox_to_anchor=anchor, **_LEGEND
            )
        return Drawing(figure, self._fixed())

    def _panel(self, facet: Facet, spec: SubplotSpec, x: Sharing, y: Sharing) -> Panel:
        groups = ("x", x(facet.rows[0])), ("y", y(facet.rows[0]))
        sharex, sharey = map(self._shared.get, groups)
        ax = self.figure.add_subplot(spec, sharex=sharex, sharey=sharey)
        for group in groups:
            self._shared.setdefault(group, ax)
        for axis, bins in ((ax.xaxis, 5 if self.panel_width > 1.2 else 3), (ax.yaxis, 5)):
            axis.set_major_locator(_ticks(bins))
            axis.set_major_formatter(_PowerOfTen())
        return Panel(ax, *facet)

    def _method(self, method: Value) -> str:
        name = self.names.full("method", method)
        if inches(lettered(name)) > self.request.width - 1:
            name = self.names.label("method", method)
        label = lettered((name, self.notes.of_label("method", method)))
        return f" {label}" if label.startswith("_") else label  # matplotlib would leave it out

    def _entitle(self, panel: Panel) -> None:
        parts = (
            (self.names.stated(key, value, short=True), self.notes.of_label(key, value))
            for key, value in panel.place.items()
            if key in self._titled
        )
        title = ", ".join(filter(None, [panel.ax.get_title(), lettered(joined(parts))]))
        if inches(title) > self.panel_width + 0.4:
            title = re.sub(r"(?<=\$), |, (?=\$)", ",\n", title)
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
        skipped = ["run", "parameter", "measure"]
        if len(self.request.run.manifest.jobs[0]) == 1:
            skipped.append("method")
        return {
            key: value for key, value in fixed.items() if key not in skipped
        } | self.facets.apart

    def _size_of_panels(self) -> tuple[float, float]:
        """The width and the height of them all, with their labels."""
        wide, high = self.request.width, _HEIGHTS[len(self._lines) - 1]
        if len(self.panels) == 1:
            wide = min(wide, _ALONE[0])
            high = wide * _ALONE[1] / _ALONE[0]
        below = (
            max(_room_below(panel.ax, self.panel_width + 0.2) for panel in line if panel)
            for line in self._lines
        )
        return wide, high * len(self._lines) + sum(below)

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


class _PowerOfTen(ScalarFormatter):
    """It writes ×10⁻⁵ for 1e-5. matplotlib's own option would set every tick as mathematics."""

    def get_offset(self) -> str:
        offset = super().get_offset().replace("−", "-")
        return re.sub(r"^1e(-?\d+)$", r"$\\times10^{\1}$", offset)


def _ticks(bins: int) -> MaxNLocator:
    return MaxNLocator(bins, steps=[1, 2, 5, 10], min_n_ticks=bins // 2 + 1)


def _legend_columns(labels: list[str], room: float) -> int:
    """As many as fit. A legend fills its columns first."""
    widths = [inches(label) + 0.56 for label in labels]
    for rows in range(1, len(labels)):
        across = math.ceil(len(labels) / rows)
        if sum(column.max() for column in np.array_split(widths, across)) <= room:
            return across
    return 1


def _room_below(ax: Axes, wide: float) -> float:
    """What the labels of the x axis need. Crowded numbers are thinned, and names are turned."""
    if not ax.xaxis.label.get_visible():
        return 0.0
    labels = ax.get_xticklabels()
    widths = [inches(label.get_text()) for label in labels]
    if isinstance(ax.xaxis.get_major_locator(), MaxNLocator):
        if 5 * max(widths, default=0) > wide:
            ax.xaxis.set_major_locator(_ticks(3))
        return _LABELS
    if sum(widths) + 0.04 * len(widths) <= 1.1 * wide:
        return _LABELS
    slanted = max(widths) < 0.9  # a longer one would reach beyond the figure's edge
    for label in labels:
        label.set(rotation=40 if slanted else 90, ha="right", va="center", rotation_mode="anchor")
    return _LABELS + max(widths) * (0.65 if slanted else 1)
