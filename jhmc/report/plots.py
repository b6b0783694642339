"""`figures` and `plot`: a run's figures of one kind, and what their files are called."""

import gc
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jhmc.analysis.run import REFERENCE, RESULTS, Run, Runs, open_runs, selected
from jhmc.analysis.selection import Where, conditions
from jhmc.config.study import show
from jhmc.errors import InputError, unknown
from jhmc.report.figures.kinds import KINDS, kind_named
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.style import FORMATS, WIDTH, StyledFigure, save
from jhmc.report.names import Place, short_keys
from jhmc.report.tables import Several, split
from jhmc.theory.limits import SCALINGS, Scaling
from jhmc.typeset.maths import unset_latex, with_maths

_WIDTHS = (3, 20)  # inches: from one column of a journal to a poster
_SWEEP_AFTER = 8  # figures: each holds megabytes of pixels in reference cycles
_LONGEST_NAME = 180  # characters; most file systems allow 255

log = logging.getLogger(__name__)


def figures(runs: Runs = None, kind: str = "histogram", **options: Any) -> list[StyledFigure]:
    """What `plot` would save, as matplotlib figures to edit. It writes nothing.

        (figure,) = jhmc.figures("results/feller", "coverage", parameter="kappa", title=False)
        figure.axes[0].set_ylim(0.8, 1)
        figure.savefig("coverage.pdf")

    It takes the options of `plot`, but for `out`, `format` and `overwrite`. The figures do not
    belong to pyplot, so they need no closing; a notebook shows one that ends a cell.
    """
    return [drawing.figure for _, drawing in _drawings(runs, kind, **options)]


def plot(
    runs: Runs = None,
    kind: str = "histogram",
    *,
    out: str | os.PathLike[str] | None = None,
    format: str = "png",
    overwrite: bool = False,
    **options: Any,
) -> list[Path]:
    """Save figures of stored runs, and return the files. `figures` gives them unsaved.

        jhmc.plot("results/feller", "sweep", measure="bias", x="feller_ratio", format="pdf")

    runs: A `Run`, a folder or several. By default, all under results/.
    kind: `histogram`, `qq` and `scatter` give a figure for each cell and horizon. `rmse` and
        `coverage` run along T, `sweep` shows a `measure` along the key `x`, and `heatmap` over
        `x` and `y`; each is one figure, with a panel for each value of the other keys.
    out, format: A folder, by default the run's own; and png, pdf or svg.
    overwrite: Replace a file that jhmc did not write, or that has changed since.
    where: Keeps these values of `T`, `method` or a swept key, as in {"T": 300}.
    parameter: Keeps these outputs. With only one, a histogram or qq of all cells is one figure.
    panels: Keys to have a panel for each value. The last runs across.
    versus: A method, whose measure or estimate is taken from each other one's.
    scaling: "random" for (5.3) and (5.9), in a histogram or qq.
    title: False for none, or your own. By default it states the model.
    width: In inches; by default 6.8. Text is 9 pt at any width.
    """
    if format not in FORMATS:
        raise InputError(unknown("format", format, FORMATS))
    if out is not None and Path(out).suffix.lstrip(".") in FORMATS:
        raise InputError(f"--out {out}: name a folder, and choose the type of file with --format")
    written: list[Path] = []
    for request, (figure, fixed) in _drawings(runs, kind, **options):
        folder = _folder(request.run, out)
        prefix = f"{request.run.name}-" * (folder != request.run.folder)  # runs may share it
        base = stem = _stem(prefix, kind, options, fixed)
        taken = {path.stem.lower() for path in written if path.parent == folder}
        for count in range(2, len(taken) + 2):
            stem = f"{base}-{count}" if stem.lower() in taken else stem
        written.append(save(figure, folder / f"{stem}.{format}", overwrite))
        if len(written) % _SWEEP_AFTER == 0:
            gc.collect()
    return written


def _drawings(
    runs: Runs,
    kind: str,
    *,
    where: Where = (),
    parameter: Several | None = None,
    panels: Several | None = None,
    versus: str | None = None,
    title: bool | str = True,
    width: float = WIDTH,
    scaling: Scaling = "deterministic",
    measure: str | None = None,
    x: str | None = None,
    y: str | None = None,
) -> Iterator[tuple[Request, Drawing]]:
    _check(kind, scaling, versus, width, {"measure": measure, "x": x, "y": y})
    if isinstance(title, str) and (typed := unset_latex(with_maths(title))):
        log.warning(f"The title will show {' and '.join(typed)} as typed.")
    where, drawn = conditions(where), False
    for run in selected(open_runs(runs), where):
        request = Request(
            run,
            where,
            parameter,
            versus,
            [name if name == "parameter" else _key(run, name) for name in split(panels or ())],
            title,
            width,
            scaling,
            measure,
            x and _key(run, x),
            y and _key(run, y),
        )
        for drawing in kind_named(kind).draw(request):
            drawn = True
            yield request, drawing
    if not drawn and scaling == "random":
        raise InputError(
            "--scaling random needs a Feller ratio of at least 1, and a method that is the MLE "
            "with no `assume`; leave the option out"
        )
    if not drawn:
        both = f"both a method and {versus} give" if versus else "one method gives"
        raise InputError(f"nothing to draw: choose with --parameter what {both}")


def _check(kind: str, scaling: str, versus: str | None, width: float, own: dict[str, Any]) -> None:
    for name, given, valid in (("kind", kind, KINDS), ("scaling", scaling, SCALINGS)):
        if given not in valid:
            raise InputError(unknown(name, given, valid))
    for option, value in (own | {"scaling": scaling == "random"}).items():
        if value and option not in kind_named(kind).OPTIONS:
            takers = [other for other in KINDS if option in kind_named(other).OPTIONS]
            raise InputError(f"--{option} goes with --kind {' or '.join(takers)}")
    if versus is not None and scaling == "random":
        raise InputError("--versus draws differences as they are; leave out --scaling")
    if not _WIDTHS[0] <= width <= _WIDTHS[1]:
        raise InputError(f"--width is in inches, from {_WIDTHS[0]} to {_WIDTHS[1]}")


def _key(run: Run, name: str) -> str:
    key = run.known_key(name)
    return "T" if key == "horizons" else key


def _folder(run: Run, out: str | os.PathLike[str] | None) -> Path:
    if out is not None:
        return Path(out)
    saved = REFERENCE.resolve() in run.folder.resolve().parents  # never written by default
    return RESULTS / "plots" if saved else run.folder


def _stem(prefix: str, kind: str, options: dict[str, Any], fixed: Place) -> str:
    """Such as plot-sweep-bias-kappa-along-sigma-T300."""
    leads = {"measure": "", "parameter": "", "x": "along-", "y": "and-", "panels": "by-"}
    parts = [f"{prefix}plot", kind]
    for option, lead in (leads | {"versus": "versus-"}).items():
        if value := options.get(option):
            parts.append(lead + "-".join(split(value)))
    parts += ["random"] * (options.get("scaling") == "random")
    short = short_keys(fixed) | {"method": "", "parameter": ""}
    parts += [f"{short[key]}{show(value)}" for key, value in fixed.items()]
    return re.sub(r"[^A-Za-z0-9._+-]", "_", "-".join(parts))[:_LONGEST_NAME]
