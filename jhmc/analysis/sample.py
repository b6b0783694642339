"""A sample: the stored paths of one method at one horizon, in one cell."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jhmc.config.method import Method
from jhmc.config.study import Cell, Value
from jhmc.errors import InputError
from jhmc.estimators.outputs import PARTS, as_columns
from jhmc.estimators.registry import built_in
from jhmc.model.parameters import DRIFT, Model
from jhmc.model.statistics import STATISTICS, Array, Statistics
from jhmc.model.status import Status
from jhmc.store.chunks import EVENT, ChunkFile, Columns
from jhmc.store.manifest import About

if TYPE_CHECKING:
    from jhmc.analysis.run import Run

_STATISTICS = (*STATISTICS, "Y_0")
_AT_ONCE = 12_000  # paths whose arrays fit the processor's cache, where arithmetic is twice as fast


@dataclass(repr=False)
class Sample:
    """Every array has an entry for each stored path, which is NaN where the path has no value."""

    run: "Run"
    cell: Cell
    name: str  # of the method
    method: Method
    T: float
    job: str
    jobs: dict[str, str]  # of all the cell's methods

    def __repr__(self) -> str:
        return f"Sample({self.keys}, {self.done:,} paths, outputs {', '.join(self.outputs)})"

    @property
    def keys(self) -> dict[str, Value]:
        """What tells it from the run's other samples."""
        return {**self.cell.values, "method": self.name, "T": self.T}

    @property
    def model(self) -> Model:
        return self.cell.setting.model

    @property
    def about(self) -> About:
        return self.run.manifest.about[self.job]

    @property
    def planned(self) -> int:
        return self.cell.setting.paths

    @cached_property
    def done(self) -> int:
        """The paths that are stored, failed ones included."""
        return sum(len(paths) for paths, _ in self._files)

    @property
    def index(self) -> Any:
        """The number of each stored path."""
        return np.concatenate([np.arange(0), *(np.arange(p.start, p.stop) for p, _ in self._files)])

    @cached_property
    def outputs(self) -> list[str]:
        """What its estimator gives. If every path failed, the drift, so that tables can say so."""
        if self.about.recomputed:
            return list(DRIFT)
        found = (name for _, file in self._files for name in file.contents.outputs)
        return list(dict.fromkeys(found) or DRIFT)

    @cached_property
    def stored_columns(self) -> dict[str, None]:
        return dict.fromkeys(name for _, file in self._files for name in file.contents.columns)

    def has(self, column: str) -> bool:
        if not self.about.recomputed:
            return column in self.stored_columns
        return column in self._recomputable

    @cached_property
    def estimates(self) -> dict[str, Array]:
        """By output."""
        return self.columns(self.outputs)

    @cached_property
    def events(self) -> dict[str, Any]:
        """By name, whether each is true of each path."""
        known = self._recomputable if self.about.recomputed else self.stored_columns
        columns = self.columns([name for name in known if name.startswith(EVENT)])
        return {name.removeprefix(EVENT): values == 1 for name, values in columns.items()}

    def interval(self, name: str) -> tuple[Array, Array]:
        """The ends of that output's 95% intervals."""
        low, high = self.columns([f"{name}_low", f"{name}_high"]).values()
        return low, high

    def statistics(self) -> Statistics:
        """(Y_T, I1, ..., I5), and from a stationary start Y_0."""
        return Statistics(self.T, **self.columns(self._statistics))

    def statistics_in_pieces(self) -> Iterator[Statistics]:
        return (Statistics(self.T, **columns) for _, columns in self.pieces(self._statistics))

    @property
    def _statistics(self) -> tuple[str, ...]:
        if self.method.observer.gives != "statistics":
            raise InputError(f"`observe: {self.method.observe}` stores only its estimates")
        return _STATISTICS if self.model.stationary else STATISTICS

    def columns(self, names: Collection[str]) -> dict[str, Array]:
        """In one pass over the chunks."""
        found: dict[str, Array] = {name: np.empty(self.done) for name in names}
        done = 0
        for paths, columns in self.pieces(names):
            for name, values in found.items():
                values[done : done + len(paths)] = columns[name]
            done += len(paths)
        return found

    def pieces(self, names: Collection[str]) -> Iterator[tuple[range, Columns]]:
        """Those columns, some thousands of paths at a time."""
        recomputing = self.about.recomputed and not {*names} <= {"status", *_STATISTICS}
        events = any(name.startswith(EVENT) for name in names)
        for paths, file in self._files:
            whole = self._read(file, paths, [*names, *_STATISTICS * recomputing])
            for first in range(0, len(paths), _AT_ONCE):
                some = slice(first, first + _AT_ONCE)
                columns = {name: values[some] for name, values in whole.items()}
                columns |= self._recomputed(columns, events) if recomputing else {}
                blank = np.broadcast_to(np.nan, len(paths[some]))
                yield paths[some], {name: columns.get(name, blank) for name in names}

    @cached_property
    def failures(self) -> dict[tuple[Status, str], int]:
        """How many paths failed for each reason. The text is the estimator's, and may be empty."""
        counts: Counter[tuple[Status, str]] = Counter()
        for paths, file in self._files:
            columns = self._read(file, paths, ["status", "reason"])
            status = columns["status"]
            failed = (status != Status.OK) & (status != Status.WITHHELD)
            if failed.any():
                reason = np.nan_to_num(columns.get("reason", np.zeros(len(paths)))).astype(int)
                texts = ["", *file.contents.reasons]
                pairs, sizes = np.unique(
                    [status[failed], reason[failed]], axis=1, return_counts=True
                )
                for (code, index), size in zip(pairs.T.tolist(), sizes.tolist(), strict=True):
                    counts[Status(code), texts[index]] += size
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

    @property
    def failed(self) -> int:
        return sum(self.failures.values())

    def of_method(self, name: str) -> "Sample":
        """Another method's sample, in the same cell and at the same horizon."""
        method = self.cell.setting.methods[name]
        return replace(self, name=name, method=method, job=self.jobs[name])

    def without_grid(self) -> "Sample | None":
        """The same estimator's sample in continuous time, if the run has one."""
        method, job = self.method.without_grid(), self.about.gridfree
        return replace(self, method=method, job=job) if method and job else None

    @cached_property
    def _files(self) -> list[tuple[range, ChunkFile]]:
        """A job may have more paths than this cell asks of it."""
        files = self.run.stored(self.job).chunks
        wanted = ((range(f.paths.start, min(f.paths.stop, self.planned)), f) for f in files)
        return [(paths, file) for paths, file in wanted if paths]

    def _read(self, file: ChunkFile, paths: range, names: list[str]) -> Columns:
        read = file.read(self.cell.setting.horizons.index(self.T), dict.fromkeys(names))
        return {name: values[: len(paths)] for name, values in read.items()}

    def _recomputed(self, columns: Columns, events: bool) -> Columns:
        s = Statistics(self.T, **{name: columns[name] for name in _STATISTICS if name in columns})
        estimator = built_in(self.about.estimator)
        known = self.method.known(self.model, s.start(self.model))
        with np.errstate(all="ignore"):
            found = as_columns(estimator.function(s, known), estimator.name, len(s.Y_T))
            if events and estimator.events:
                for name, event in estimator.events(s, known, self.model).items():
                    found[EVENT + name] = event
        return found

    @cached_property
    def _recomputable(self) -> Collection[str]:
        return self._recomputed(dict.fromkeys(_STATISTICS, np.empty(0)), events=True).keys()


def parts(name: str) -> list[str]:
    """The columns that an output may have."""
    return [name, *(name + part for part in PARTS)]
