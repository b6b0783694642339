"""The look that all figures share, and saving them."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from jhmc.errors import InputError, unknown
from jhmc.files import Inputs, replacing

# With no date in it, the same figure is the same file.
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 2}},  # more would take longer than the drawing
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}
FORMATS = tuple(_SAVING)
WIDTH = 6.8  # inches: a journal's text width, so that 9 pt prints as 9 pt
RED = "#d7191c"  # theory, and marks
GREY = "#707070"  # reference lines

_COLOURS = ("#1f3b63", "#c27400", "#1b8a6b", "#8e5fb0", "#555555", "#56a8d9", "#8c510a")
_DASHES = ("-", "--", "-.", ":", (0, (6, 1.5, 1, 1.5, 1, 1.5)))
_MARKERS = "os^Dvx+*"

_RC: Any = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "jhmc",  # else its ids are random
    "axes.formatter.useoffset": False,
    "text.hinting": "no_hinting",  # so that text is as wide at any resolution
    "timezone": "UTC",  # which is no part of a style, so that `rcdefaults` leaves it
}


def series(index: int, **changes: Any) -> dict[str, Any]:
    """Colour, dashes and marker of a series. Any one of the three tells it from the others."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
    } | changes


def literal(text: str) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


class StyledFigure(Figure):
    """It keeps its style whenever it is drawn, and shows in a notebook without pyplot."""

    def draw(self, renderer: Any) -> None:
        with _styled():
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        with _styled():
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png", dpi=120)
        return picture.getvalue()


class RepeatableLayout(ConstrainedLayoutEngine):
    """The solver's last bits vary from call to call, and would give one figure several files."""

    def execute(self, fig: Figure) -> None:
        super().execute(fig)
        for ax in fig.axes:
            if ax.get_in_layout():
                ax.set_position(Bbox(ax.get_position(original=True).get_points().round(5)))
                ax.set_in_layout(True)  # which setting a position turns off


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # so that no matplotlibrc changes a figure
        matplotlib.rcParams.update(_RC)
        # A name in a script that the fonts lack shows as boxes, which says it well enough.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@contextmanager
def new_figure(height: float, **options: Any) -> Iterator[StyledFigure]:
    """A figure in the house style. Draw it inside the `with` block."""
    with _styled():
        yield StyledFigure(figsize=(WIDTH, height), **options)


def save(figure: Figure, path: Path, overwrite: bool = False, inputs: Inputs = ()) -> Path:
    """Write `figure` in the format that the suffix of `path` names."""
    suffix = path.suffix.lower().lstrip(".")
    if suffix not in FORMATS:
        raise InputError(f"{path}: {unknown('picture format', suffix, FORMATS)}")
    with replacing(path, overwrite, inputs) as temporary:
        figure.savefig(temporary, format=suffix, **_SAVING[suffix])
    return path
