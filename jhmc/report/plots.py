"""Which figures a run gives for each kind of plot, and what their files are called."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

from jhmc.analysis.run import REFERENCE, RESULTS, Run, Runs, open_runs, selected
from jhmc.analysis.sample import Sample
from jhmc.analysis.selection import Where, conditions
from jhmc.analysis.summary import Row
from jhmc.config.study import Value, show
from jhmc.errors import InputError, unknown
from jhmc.report.figures import distributions, trends
from jhmc.report.figures.panels import words
from jhmc.report.figures.style import FORMATS
from jhmc.report.tables import short_keys, table
from jhmc.theory.limits import SCALINGS, Scaling

DISTRIBUTIONS = {
    "histogram": distributions.histogram,
    "qq": distributions.qq,
    "scatter": distributions.scatter,
}
KINDS = (*DISTRIBUTIONS, "rmse", "coverage", "sweep", "heatmap")
MOST_LINES = 8  # in a panel; beyond that, the keys are spread over several figures

Namer = Callable[[dict[str, Value]], Path]


def plot(
    runs: Runs = None,
    kind: str = "histogram",
    *,
    out: str | os.PathLike[str] | None = None,
    format: str = "png",
    where: Where = (),
    scaling: Scaling = "deterministic",
    measure: str | None = None,
    parameter: str | None = None,
    x: str | None = None,
    y: str | None = None,
) -> list[Path]:
    """Draw figures of stored runs into the folder `out` (by default each run's own).

    `histogram`, `qq` and `scatter` give a figure for each cell and horizon. `rmse` and `coverage`
    run along T. `sweep` draws `measure` along the key `x`, and `heatmap` over `x` and `y`.
    """
    choices = {"kind": KINDS, "format": FORMATS, "scaling": SCALINGS}
    for (name, valid), given in zip(choices.items(), (kind, format, scaling), strict=True):
        if given not in valid:
            raise InputError(unknown(name, given, valid))
    takes = {
        "scaling": (scaling == "random", ("histogram", "qq")),
        "measure": (measure, ("sweep", "heatmap")),
        "parameter": (parameter, KINDS[3:]),
        "x": (x, ("coverage", "sweep", "heatmap")),
        "y": (y, ("heatmap",)),
    }
    for option, (used, kinds) in takes.items():
        if used and kind not in kinds:
            raise InputError(f"--{option} goes with --kind {' or '.join(kinds)}")
    if out is not None and Path(out).suffix.lstrip(".") in FORMATS:
        raise InputError(f"--out {out}: name a folder, and choose the type of file with --format")
    where, written = conditions(where), list[Path]()
    for run in selected(open_runs(runs), where):
        details = [
            measure,
            parameter,
            x and f"along-{x}",
            y and f"and-{y}",
            scaling == "random" and scaling,
        ]
        stem = "-".join(["plot", kind, *(detail for detail in details if detail)])
        namer = _namer(run, out, stem, format)
        if kind in DISTRIBUTIONS:
            written += _distributions(run, kind, where, scaling, namer)
        else:
            name = (measure or "bias") if kind in ("sweep", "heatmap") else kind
            rows = table(run, [name], where, parameter).rows
            own = [row for row in rows if row.measure == rows[0].measure]
            written += _trends(run, kind, own, x, y, namer)
    if not written:
        raise InputError(
            f"--kind {kind} with {scaling} scaling needs the MLE or its limit law here"
        )
    return written


def _namer(run: Run, out: str | os.PathLike[str] | None, stem: str, format: str) -> Namer:
    saved = REFERENCE.resolve() in run.folder.resolve().parents  # never written by default
    folder = Path(out) if out is not None else RESULTS / "plots" if saved else run.folder
    prefix = f"{run.name}-" if folder != run.folder else ""  # runs may share that folder
    taken: set[str] = set()

    def name(keys: dict[str, Value]) -> Path:
        short = short_keys(keys)
        parts = (f"-{'' if k == 'method' else short[k]}{show(v)}" for k, v in keys.items())
        base = text = re.sub(r"[^A-Za-z0-9._+-]", "_", prefix + stem + "".join(parts))[:180]
        while text.lower() in taken:
            text = f"{base}-{len(taken)}" if text == base else f"{text}_"
        taken.add(text.lower())
        return folder / f"{text}.{format}"

    return name


def _distributions(
    run: Run, kind: str, where: Where, scaling: Scaling, name: Namer
) -> Iterator[Path]:
    def able(s: Sample) -> bool:
        no_theory = kind == "qq" and s.model.feller_ratio < 1
        return not (no_theory or (scaling == "random" and not s.about.recomputed))

    for _, in_cell in groupby(filter(able, run.samples(where)), key=lambda s: id(s.cell)):
        by_horizon: dict[float, list[Sample]] = {}
        for sample in in_cell:
            by_horizon.setdefault(sample.T, []).append(sample)
        for T in list(by_horizon):
            samples = by_horizon.pop(T)
            keys = {**samples[0].cell.values, "T": T}
            title = f"{words({'method': run.name, **keys})}, {samples[0].planned:,} paths"
            DISTRIBUTIONS[kind](samples, path := name(keys), title, scaling)
            yield path


def _trends(
    run: Run, kind: str, rows: list[Row], x: str | None, y: str | None, name: Namer
) -> Iterator[Path]:
    sizes = {key: len({row.keys[key] for row in rows}) for key in rows[0].keys}
    free = [key for key in (*run.swept, "T") if sizes[key] > 1]
    x, y = (None if key is None else run.known_key(key) for key in (x, y))
    if kind == "heatmap":
        y = y or next((key for key in free if key != x), None)
        x = x or next((key for key in free if key != y), None)
        if x is None or y is None or x == y:
            raise InputError(
                f"{run.name}: a heat map needs two keys that vary; name them with --x and --y"
            )
        together = [x, y]
    else:
        x = x or (free[0] if kind == "sweep" and free else "T")
        together, lines = [x], 1
        for key in ("method", "T", *run.swept) if kind != "rmse" else ("method",):
            if key != x and (key == "method" or lines * sizes[key] <= MOST_LINES):
                together, lines = [*together, key], lines * sizes[key]
    figures: dict[tuple[tuple[str, Value], ...], list[Row]] = {}
    for row in rows:
        apart = (
            (k, v)
            for k, v in row.keys.items()
            if k not in together or (sizes[k] == 1 and k not in (x, y, "method"))
        )
        figures.setdefault(tuple(apart), []).append(row)
    for apart_keys, own in figures.items():
        keys = dict(apart_keys)
        title = f"Run {words({'method': run.name})}{', ' * bool(keys)}{words(keys)}."
        path = name({k: v for k, v in keys.items() if k != "method" or sizes[k] > 1})
        if kind == "heatmap":
            assert y is not None
            trends.heatmap(own, path, title, x, y)
        else:
            model = next(run.samples(own[0].keys)).model if kind == "rmse" else None
            trends.lines(own, path, title, x, model)
        yield path
