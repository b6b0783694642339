"""`figures` and `plot`: a run's figures of one kind, and what their files are called."""

import gc
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jhmc.analysis.errors import ALPHA
from jhmc.analysis.given import Given
from jhmc.analysis.question import Question
from jhmc.analysis.run import REFERENCE, RESULTS, Run, Runs, open_runs, selected
from jhmc.analysis.selection import Where, conditions
from jhmc.config.study import show
from jhmc.errors import InputError, unknown
from jhmc.report.figures.kinds import KINDS, kind_named
from jhmc.report.figures.request import Drawing, Request
from jhmc.report.figures.series import METHOD_KEYS, swept_like
from jhmc.report.figures.style import FORMATS, WIDTH, StyledFigure, save
from jhmc.report.names import Place, short_keys
from jhmc.report.tables import Several, split
from jhmc.theory.limits import SCALINGS, Scaling
from jhmc.typeset.maths import unset_latex, with_maths

_WIDTHS = (3, 20)  # inches: from one column of a journal to a poster
_SWEEP_AFTER = 8  # figures: each holds megabytes of pixels in reference cycles
_LONGEST_NAME = 180  # characters; most file systems allow 255
_COMPARISONS = {"<": "lt", "<=": "le", "==": "eq", ">=": "ge", ">": "gt"}

log = logging.getLogger(__name__)


def figures(runs: Runs = None, kind: str = "histogram", **options: Any) -> list[StyledFigure]:
    """Make the figures that `plot` would save, as matplotlib figures to edit. It writes nothing.

    The figures do not belong to pyplot, so they need no closing. A notebook shows one that ends a
    cell.

    Args:
        runs: A `Run`, a folder, or several of either. By default, all the runs under `results/`.
        kind: The kind of figure, as for `plot`.
        **options: Those of `plot`.

    Returns:
        A list of figures.

    Example:
        >>> model = {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4, "rho": -0.7}
        >>> run = jhmc.simulate({"model": model, "horizons": [10, 40], "paths": 1000}, "study")
        >>> (figure,) = jhmc.figures(run, "coverage", parameter="kappa", title=False)
        >>> _ = figure.axes[0].set_xlabel("Years")
        >>> figure.savefig("coverage.pdf")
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
    """Save figures of stored runs. `figures` gives the same ones unsaved.

    The kinds "histogram", "qq", "scatter" and "zip" show the paths, in a figure for each cell and
    horizon. The others show a measure, in one figure with a panel for each value of the other keys.
    "rmse" and "coverage" run along T, "signature" along the time between observations, "sweep"
    along any key, and "heatmap" over two.

    Args:
        runs: A `Run`, a folder, or several of either. By default, all the runs under `results/`.
        kind: The kind of figure.
        out: The folder to write to. By default, the run's own.
        format: "png", "pdf" or "svg".
        overwrite: Replaces a file that jhmc did not write, or that has changed since.
        **options: Any of those below.

    Keyword Args:
        where, parameter, versus, controls, alpha, null, given: As for `table`. With only one
            `parameter`, the paths of all cells go into one figure.
        measure: What "sweep", "heatmap" or "signature" shows.
        x, y: The keys on the axes of "sweep", "coverage" or "heatmap". For a line, `x` may also
            be "every", "noise" or "dt", where the methods differ in that.
        panels: Keys to have a panel for each value. The last runs across.
        scaling: "random" scales the errors of "histogram" or "qq" as (5.3) and (5.9) do.
        title: Your own title, or False for none. By default it states the study.
        width: In inches, by default 6.8. Text is 9 pt at any width.

    Returns:
        The paths of the files.

    Raises:
        InputError: An option does not suit that kind, or the runs have nothing for it to show.

    Example:
        >>> model = {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4, "rho": -0.7}
        >>> run = jhmc.simulate({"model": model, "horizons": [10, 40], "paths": 1000}, "study")
        >>> [file.name for file in jhmc.plot(run, "sweep", measure="bias", format="pdf")]
        ['plot-sweep-bias.pdf']
    """
    if format not in FORMATS:
        raise InputError(unknown("format", format, FORMATS))
    if out is not None and Path(out).suffix.lstrip(".") in FORMATS:
        raise InputError(f"--out {out}: name a folder, and choose the type of file with --format")
    written: list[Path] = []
    for request, (figure, fixed) in _drawings(runs, kind, **options):
        folder = _folder(request.run, out)
        prefix = "" if folder == request.run.folder else f"{request.run.name}-"  # runs may share it
        base = stem = _stem(prefix, kind, options, request.question, fixed)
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
    controls: bool = True,
    alpha: float = ALPHA,
    null: Where | None = None,
    given: Given = None,
    title: bool | str = True,
    width: float = WIDTH,
    scaling: Scaling = "deterministic",
    measure: str | None = None,
    x: str | None = None,
    y: str | None = None,
) -> Iterator[tuple[Request, Drawing]]:
    _check(kind, scaling, versus, width, {"measure": measure, "x": x, "y": y, "null": null})
    if isinstance(title, str) and (typed := unset_latex(with_maths(title))):
        log.warning(f"The title will show {' and '.join(typed)} as typed.")
    where, drawn = conditions(where), False
    for run in selected(open_runs(runs), where):
        request = Request(
            run=run,
            where=where,
            parameter=parameter,
            versus=versus,
            controls=controls,
            alpha=alpha,
            given=given,
            panels=[key if key == "parameter" else _key(run, key) for key in split(panels or ())],
            title=title,
            width=width,
            scaling=scaling,
            measure=measure,
            x=x and _axis_key(run, x),
            y=y and _key(run, y),
            null=null,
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
    for name, chosen, valid in (("kind", kind, KINDS), ("scaling", scaling, SCALINGS)):
        if chosen not in valid:
            raise InputError(unknown(name, chosen, valid))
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


def _axis_key(run: Run, name: str) -> str:
    """A key of the methods need not be swept, since they may differ in it."""
    unswept = name in METHOD_KEYS and name not in run.swept and len(swept_like(run, name)) != 1
    return name if unswept else _key(run, name)


def _folder(run: Run, out: str | os.PathLike[str] | None) -> Path:
    if out is not None:
        return Path(out)
    saved = REFERENCE.resolve() in run.folder.resolve().parents  # never written by default
    return RESULTS / "plots" if saved else run.folder


def _stem(prefix: str, kind: str, options: dict[str, Any], question: Question, fixed: Place) -> str:
    """Such as plot-sweep-bias-kappa-along-sigma-T300."""
    leads = {"measure": "", "parameter": "", "x": "along-", "y": "and-", "panels": "by-"}
    parts = [f"{prefix}plot", kind]
    for option, lead in (leads | {"versus": "versus-"}).items():
        if value := options.get(option):
            parts.append(lead + "-".join(split(value)))
    if options.get("scaling") == "random":
        parts.append("random")
    parts += _asked(question)
    short = short_keys(fixed) | {"method": "", "parameter": ""}
    parts += [f"{short[key]}{show(value)}" for key, value in fixed.items()]
    return re.sub(r"[^A-Za-z0-9._+-]", "_", "-".join(parts))[:_LONGEST_NAME]


def _asked(question: Question) -> Iterator[str]:
    """So that a figure does not replace one of another question."""
    if not question.controls:
        yield "plain"
    if question.alpha != ALPHA:
        yield f"alpha{show(question.alpha)}"
    if question.null:
        short = short_keys(question.null.values)
        yield from (f"null-{short[key]}{show(x)}" for key, x in question.null.values.items())
    for name, comparison, threshold in question.given:
        yield f"given-{name}-{_COMPARISONS[comparison]}{show(threshold)}"
