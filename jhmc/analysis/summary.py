"""A run's measures as tidy rows, computed one sample at a time."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby
from typing import Any

import numpy as np

from jhmc.analysis import flags, mcse
from jhmc.analysis.errors import Errors, has_values
from jhmc.analysis.flags import Flag
from jhmc.analysis.mcse import Measured
from jhmc.analysis.measures import MEASURES, PAPER, Measure, measure_names
from jhmc.analysis.run import Run
from jhmc.analysis.sample import Sample
from jhmc.analysis.selection import Where, conditions
from jhmc.config.study import Value
from jhmc.errors import InputError, unknown
from jhmc.model.status import Status

_INSTEAD_OF_WIDTH = ("median_width", "unbounded")


@dataclass(frozen=True)
class Row:
    run: str
    keys: dict[str, Value]  # the swept keys, `method` and `T`
    parameter: str  # an output, or several with commas
    measure: str
    value: float  # NaN where no path is usable
    mcse: float
    n: int  # the paths behind the value
    done: int  # the paths stored, failed ones included
    planned: int
    flags: tuple[Flag, ...]
    failures: dict[tuple[Status, str], int]  # as `Sample.failures`
    source: tuple[object, ...]  # equal in cells where a method has the very same paths
    label: str | None = None  # the output's own symbol, as LaTeX
    versus: str | None = None  # the method whose value is taken from this one's

    @property
    def dominated(self) -> bool:
        return flags.DOMINATED in self.flags

    @property
    def codes(self) -> list[str]:
        """Its flags, and what its counts show, as CSV and JSON name them."""
        codes = [flag.code for flag in self.flags] + ["partial"] * (self.done < self.planned)
        if self.n < self.done:
            codes += ["survivors", *sorted({status.name.lower() for status, _ in self.failures})]
        return codes


def default_measures(run: Run) -> list[str]:
    """What `simulate` prints: the config's, or else the paper's and what its outputs need."""
    if named := run.cells[0].setting.measures:
        return list(named)
    samples = list(run.samples(run.cells[0].values))
    names = list(PAPER)
    if any(
        not s.about.truths.get(name)
        for s in samples
        for name in s.outputs
        if not s.about.recomputed
    ):
        names += ["mean", "sd"]
    if any(s.method.every for s in samples):  # whether the intervals hold is the first question
        names += ["sd", "coverage"]
    return measure_names(names)


def summarise(
    run: Run, measures: str | Iterable[str] = PAPER, where: Where = (), versus: str | None = None
) -> list[Row]:
    """With `versus`, each other method's measure less that one's, over the paths both have."""
    names, where = measure_names(measures), conditions(where)
    if versus is None:
        return [row for sample in run.samples(where) for row in _rows(sample, names)]
    if versus not in (methods := run.manifest.jobs[0]):
        raise InputError(f"--versus: {unknown('method', versus, methods)}")
    if len(methods) == 1:
        raise InputError(f"--versus needs another method to compare, and {run.name} has only one")
    others = (sample for sample in run.samples(where) if sample.name != versus)
    return [row for s in others for row in _paired_rows(s, s.of_method(versus), names)]


def _entries(s: Sample, names: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each output, then each set of several, with the measures that apply to it."""
    joint = dict.fromkeys(of for name in names for of in MEASURES[name].joint)
    for outputs in (*s.outputs, *(of for of in joint if {*of.split(",")} <= {*s.outputs})):
        own = [name for name in names if _applies(MEASURES[name], s, outputs)]
        if "interval_width" in own and _unbounded(s, outputs):
            own = list(dict.fromkeys([*own, *_INSTEAD_OF_WIDTH]))
        if own:
            yield outputs, own


def _applies(measure: Measure, s: Sample, outputs: str) -> bool:
    fits = outputs in measure.joint if measure.joint else outputs in s.outputs
    return fits and {*outputs.split(",")} <= {*s.outputs} and bool(measure.applies(s, outputs))


def _unbounded(s: Sample, name: str) -> bool:
    return not s.about.recomputed and bool(np.isinf(s.interval(name)).any())


Among = Callable[[str, str | None], Any]  # from outputs and a measure's `over`, to some paths


class _Measurer:
    """One sample's measures of one output. It keeps what several of them need."""

    def __init__(self, s: Sample, outputs: str, among: Among | None = None) -> None:
        self.sample, self.outputs = s, outputs
        self._among = among or partial(has_values, s)
        self._errors: dict[bytes, Errors] = {}
        self._by_part: dict[str | None, Errors] = {}

    def errors(self, name: str) -> Errors:
        if (part := MEASURES[name].over) not in self._by_part:
            among = self._among(self.outputs, part)  # nearly always the same paths for each part
            e = Errors(self.sample, self.outputs, among)
            self._by_part[part] = self._errors.setdefault(among.tobytes(), e)
        return self._by_part[part]

    def measure(self, name: str) -> Measured:
        e = self.errors(name)
        with np.errstate(all="ignore"):  # infinite values give infinite means, which are flagged
            return MEASURES[name].function(e) if e.values.size else mcse.NOTHING

    def flags(
        self, name: str, measured: Measured, dominated: Callable[[str], bool]
    ) -> Iterator[Flag]:
        s, measure, e = self.sample, MEASURES[name], self.errors(name)
        if e.values.size > 1 and not math.isfinite(measured.value):
            yield flags.INFINITE
        elif measure.moment and e.values.size and any(map(dominated, e.names)):
            yield flags.DOMINATED
        if measure.limit:
            yield from flags.limit_flags(s)
        if name in s.about.flags:
            yield flags.BY_CODE[s.about.flags[name]]


def _rows(s: Sample, names: list[str]) -> Iterator[Row]:
    shared, twin = tuple(flags.sample_flags(s)), s.without_grid()
    dominated = cache(lambda output: Errors(s, output).dominated)
    for outputs, own in _entries(s, names):
        measurer, without_grid = _Measurer(s, outputs), twin and _Measurer(twin, outputs)
        for name in own:
            measured = measurer.measure(name)
            found = list(measurer.flags(name, measured, dominated))
            if without_grid and _applies(MEASURES[name], without_grid.sample, outputs):
                found += [flags.GRID] * flags.moved(measured, without_grid.measure(name))
            yield Row(
                run=s.run.name,
                keys=s.keys,
                parameter=outputs,
                measure=name,
                value=measured.value,
                mcse=measured.mcse,
                n=measurer.errors(name).values.size,
                done=s.done,
                planned=s.planned,
                flags=(*found, *shared),
                failures=s.failures,
                source=(s.job, s.name, s.T, s.planned),
                label=s.about.labels.get(outputs),
            )


def _paired_rows(s: Sample, base: Sample, names: list[str]) -> Iterator[Row]:
    _, mine, theirs = np.intersect1d(s.index, base.index, assume_unique=True, return_indices=True)

    def both(index: Any, outputs: str, part: str | None) -> Any:
        return index[has_values(s, outputs, part)[mine] & has_values(base, outputs, part)[theirs]]

    alone = {(row.parameter, row.measure): row for row in _rows(base, names)}
    for outputs, rows in groupby(_rows(s, names), key=lambda row: row.parameter):
        a = _Measurer(s, outputs, partial(both, mine))
        b = _Measurer(base, outputs, partial(both, theirs))
        for row in rows:
            if (other := alone.get((outputs, row.measure))) is None:
                continue
            measured = _difference(a, b, row.measure)
            yield replace(
                row,
                value=measured.value,
                mcse=measured.mcse,
                n=a.errors(row.measure).values.size,
                done=mine.size,
                flags=tuple(dict.fromkeys([*row.flags, *other.flags])),
                failures=dict(Counter(row.failures) + Counter(other.failures)),
                source=(*row.source, base.job),
                versus=base.name,
            )


def _difference(a: _Measurer, b: _Measurer, name: str) -> Measured:
    first, second = a.measure(name), b.measure(name)
    with np.errstate(all="ignore"):
        measured = mcse.difference(first, second)
    x, y = a.errors(name).values, b.errors(name).values
    if not (MEASURES[name].share and first.pull and second.pull):
        return measured
    # Two shares differ by the paths on which they disagree. That may be none, by chance or not.
    disagree = first.pull().astype(float) - second.pull()
    if not disagree.any() and np.allclose(x, y, 1e-12, 0, equal_nan=True):
        return Measured(0.0, 0.0)
    spread = max(float(disagree.std()) / math.sqrt(x.size), mcse.share(np.zeros(x.size)).mcse)
    return Measured(measured.value, spread)
