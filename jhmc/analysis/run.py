"""A stored run, read one sample at a time: a sample is one cell, method and horizon."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jhmc.config.setting import Method
from jhmc.config.study import Cell, Value, as_value, show
from jhmc.errors import InputError, unknown
from jhmc.model.parameters import Model
from jhmc.model.statistics import STATISTICS, Array, Statistics
from jhmc.runner.draw import FITTED, Status
from jhmc.store.chunks import Stock, take_stock
from jhmc.store.manifest import FILE, read_manifest
from jhmc.theory.intervals import standard_errors, wald_intervals
from jhmc.theory.mle import Drift, mle

RESULTS = Path("results")
REFERENCE = RESULTS / "reference"

Where = Mapping[str, Any] | Iterable[str]  # {"T": 300} or ["T=300", "method=paper"]

_KEEP = 1_000_000  # paths of a sample that stay in memory between measures


class Part:
    """One chunk's paths at one horizon. Everything is NaN where a path failed."""

    def __init__(self, paths: range, T: float, model: Model, columns: dict[str, Any]) -> None:
        self.paths, self.T, self.model, self.columns = paths, T, model, columns
        self.status: NDArray[np.uint8] = columns["status"]

    @cached_property
    def statistics(self) -> Statistics:
        return Statistics(self.T, *(self.columns[name] for name in STATISTICS))

    def estimate(self, name: str) -> Array:
        if name not in self.columns:
            self._keep(mle(self.statistics, self.model), "")
        return self.columns[name]

    def se(self, name: str) -> Array:
        if f"{name}_se" not in self.columns:
            self._keep(standard_errors(self.statistics, self.model), "_se")
        return self.columns[f"{name}_se"]

    def interval(self, name: str) -> tuple[Array, Array]:
        """At 95%: the discrete estimators' own, or else Wald's."""
        if f"{name}_low" not in self.columns:
            low, high = wald_intervals(self.statistics, self.model)
            self._keep(low, "_low")
            self._keep(high, "_high")
        return self.columns[f"{name}_low"], self.columns[f"{name}_high"]

    def _keep(self, values: Drift, suffix: str) -> None:
        """Under the names that the discrete estimators' stored columns have."""
        self.columns |= {name + suffix: x for name, x in values._asdict().items()}


@dataclass
class Sample:
    """The stored paths of one method at one horizon, in one cell."""

    run: "Run"
    cell: Cell
    name: str  # of the method
    T: float
    job: str

    @property
    def keys(self) -> dict[str, Value]:
        """What tells it from the run's other samples."""
        return {**self.cell.values, "method": self.name, "T": self.T}

    @property
    def model(self) -> Model:
        return self.cell.setting.model

    @property
    def method(self) -> Method:
        return self.cell.setting.methods[self.name]

    @property
    def planned(self) -> int:
        return self.cell.setting.paths

    @cached_property
    def done(self) -> int:
        """The paths that are stored, failed ones included."""
        return self.planned - sum(map(len, self.run.stock(self.job).missing(self.planned)))

    def parts(self) -> Iterable[Part]:
        return self._kept if self.done <= _KEEP else self._read()

    def collect(self, column: Callable[[Part], NDArray[Any]]) -> Array:
        """A value for each stored path, computed chunk by chunk."""
        out, done = np.empty(self.done), 0
        for part in self.parts():
            out[done : done + len(part.paths)] = column(part)
            done += len(part.paths)
        return out

    def usable(self, name: str, column: Callable[[Part], NDArray[Any]]) -> Array:
        """As `collect`, for the paths that have an estimate of `name`."""
        values, keep = self.collect(column), ~np.isnan(self.estimates[name])
        return values if keep.all() else values[keep]

    def statistics(self) -> Statistics:
        """(Y_T, I1, ..., I5) of every stored path."""
        if self.method.discrete:
            raise InputError(f"`observe: {self.method.observe}` stores only its estimates")
        parts = list(self.parts())
        rows = (np.concatenate([[], *(p.columns[key] for p in parts)]) for key in STATISTICS)
        return Statistics(self.T, *rows)

    @property
    def estimates(self) -> dict[str, Array]:
        """By parameter, for every stored path; NaN where there is none."""
        return self._first_pass[0]

    @property
    def counts(self) -> dict[Status, int]:
        return self._first_pass[1]

    @property
    def failed(self) -> int:
        return self.done - self.counts[Status.OK] - self.counts[Status.WITHHELD]

    @cached_property
    def _first_pass(self) -> tuple[dict[str, Array], dict[Status, int]]:
        estimates: dict[str, Array] = {name: np.empty(self.done) for name in self.method.parameters}
        counts, done = np.zeros(len(Status), int), 0
        for part in self.parts():
            for name, out in estimates.items():
                out[done : done + len(part.paths)] = part.estimate(name)
            counts += np.bincount(part.status, minlength=len(Status))
            done += len(part.paths)
        return estimates, dict(zip(Status, counts.tolist(), strict=True))

    @cached_property
    def _kept(self) -> list[Part]:
        return list(self._read())

    def _read(self) -> Iterator[Part]:
        names = ("status", *(FITTED if self.method.discrete else STATISTICS))
        for chunk in self.run.stock(self.job).chunks:
            if paths := range(chunk.paths.start, min(chunk.paths.stop, self.planned)):
                read = chunk.read(self.cell.setting.horizons.index(self.T), names)
                columns = {name: values[: len(paths)] for name, values in read.items()}
                yield Part(paths, self.T, self.model, columns)


class Run:
    """A run's folder, opened for reading. It may be partial, or still being written."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self.manifest = read_manifest(self.folder)
        self.name = self.folder.resolve().name
        self.cells = self.manifest.study.cells
        self.swept = tuple(self.cells[0].values)
        self.keys = (*self.swept, "method", "T")  # which tell its samples apart
        self.stocks: dict[str, Stock] = {}

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def discrete(self) -> bool:
        """Whether any of its methods uses the estimators for real data."""
        return any(m.discrete for cell in self.cells for m in cell.setting.methods.values())

    def stock(self, job: str) -> Stock:
        """Checksums are verified the first time that a job is read."""
        if job not in self.stocks:
            self.stocks[job] = take_stock(self.folder, job)
        return self.stocks[job]

    def samples(self, where: Where = ()) -> Iterator[Sample]:
        """By cell, then method, then horizon. `where` picks by swept key, `method` and `T`."""
        wanted = self._wanted(where)
        for cell, jobs in zip(self.cells, self.manifest.jobs, strict=True):
            for name, job in jobs.items():
                for T in cell.setting.horizons:
                    sample = Sample(self, cell, name, T, job)
                    if all(any(_same(sample.keys[k], v) for v in values) for k, values in wanted):
                        yield sample

    def sample(self, where: Where = (), **more: Any) -> Sample:
        """The one sample that matches, as in `run.sample(method="paper", T=300)`."""
        found = list(self.samples([*conditions(where), *conditions(more)]))
        if len(found) != 1:
            keys = ", ".join(self.keys)
            raise InputError(f"{len(found)} samples match, not one; choose by {keys}")
        return found[0]

    def key(self, name: str) -> str | None:
        """A swept key, `method` or `T` in full, from its name or its last parts."""
        found = [name] if name in self.keys else [k for k in self.keys if k.endswith(f".{name}")]
        if len(found) > 1:
            raise InputError(f"{name} could be {' or '.join(found)}; write it in full")
        return found[0] if found else None

    def known_key(self, name: str) -> str:
        """As `key`, but a name that this run does not have is an error."""
        if (key := self.key(name)) is None:
            raise InputError(f"{self.name}: {unknown('key', name, self.keys)}")
        return key

    def _wanted(self, where: Where) -> list[tuple[str, list[str]]]:
        wanted: dict[str, list[str]] = {}
        for condition in conditions(where):
            name, _, value = condition.partition("=")
            wanted.setdefault(self.known_key(name.strip()), []).append(value.strip())
        return list(wanted.items())


def conditions(where: Where) -> list[str]:
    """As KEY=VALUE. A key that comes several times may have any of its values."""
    if isinstance(where, Mapping):
        listed = {k: v if isinstance(v, list | tuple) else [v] for k, v in where.items()}
        return [f"{key}={value}" for key, values in listed.items() for value in values]
    found = [where] if isinstance(where, str) else list(where)
    for condition in found:
        if "=" not in condition:
            raise InputError(f"--where {condition}: expected KEY=VALUE, such as T=300")
    return found


def _same(have: Value, text: str) -> bool:
    if isinstance(have, str) or isinstance(want := as_value(text), str):
        return have == text
    return have == want or (isinstance(have, float) and math.isclose(have, want, rel_tol=1e-9))


Runs = Run | str | os.PathLike[str] | Iterable[Run | str | os.PathLike[str]] | None


def open_runs(runs: Runs = None) -> list[Run]:
    """Open runs, or folders of runs. With none: all under `results/`, or else the reference."""
    given = [runs] if isinstance(runs, Run | str | os.PathLike) else list(runs or ())
    if not given:
        found = [p for p in _runs_in(RESULTS) if REFERENCE not in p.parents] or _runs_in(REFERENCE)
        if not found:
            raise InputError("no runs under results/; make one with `jhmc simulate CONFIG`")
        given = list(found)
    opened: list[Run] = []
    for run in given:
        if isinstance(run, Run):
            opened.append(run)
            continue
        folder = RESULTS / run if not Path(run).exists() and (RESULTS / run).exists() else Path(run)
        opened += map(Run, [folder] if (folder / FILE).exists() else _runs_in(folder) or [folder])
    names = [run.name for run in opened]
    for run in opened:
        if names.count(run.name) > 1:
            run.name = run.folder.as_posix()
    return opened


def _runs_in(folder: Path) -> list[Path]:
    return sorted(path.parent for depth in ("*", "*/*") for path in folder.glob(f"{depth}/{FILE}"))


def selected(runs: list[Run], where: Where) -> list[Run]:
    """The runs that have a sample matching `where`. It is an error if there is none."""
    where = conditions(where)
    able = [r for r in runs if all(r.key(c.partition("=")[0].strip()) for c in where)] or runs[:1]
    if found := [run for run in able if next(run.samples(where), None)]:
        return found
    run = able[0]
    has: dict[str, dict[str, None]] = {}
    for sample in run.samples():
        for key, value in sample.keys.items():
            has.setdefault(key, {})[show(value)] = None
    choices = "; ".join(f"{key} = {', '.join(list(values)[:12])}" for key, values in has.items())
    raise InputError(f"nothing matches {' and '.join(where)}. {run.name} has {choices}")
