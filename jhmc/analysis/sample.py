"""A sample: the stored paths of one method at one horizon, in one cell."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from jhmc.analysis.jobs import StoredJobs
from jhmc.config.method import Method
from jhmc.config.study import Cell, Value
from jhmc.errors import InputError, unknown
from jhmc.estimators.outputs import PARTS, TRUTH, WARNING, as_columns
from jhmc.estimators.registry import built_in
from jhmc.model.parameters import DRIFT, Model
from jhmc.model.statistics import STATISTICS, Array, Statistics
from jhmc.model.status import Status
from jhmc.store.chunks import EVENT, ChunkFile, Columns
from jhmc.store.manifest import About

Mask = np.ndarray[Any, np.dtype[np.bool_]]  # true or false of each stored path
Failures = dict[tuple[Status, str], int]

_STATISTICS = (*STATISTICS, "Y_0")
_AT_ONCE = 12_000  # paths whose arrays fit the processor's cache, where arithmetic is twice as fast


@dataclass(repr=False)
class Sample:
    """The stored paths of one method at one horizon, in one cell of a study.

    `Run.sample` and `Run.samples` give these. Every array has an entry for each stored path,
    which is NaN where the path has no value.

    Attributes:
        run_name: The name of its run.
        cell: The swept `values`, and the resolved `setting`.
        name: The name of its method.
        method: That method's keys.
        T: The horizon.
        planned: How many paths it has once the run is finished.
        job: The key under which its chunks are stored.
    """

    run_name: str
    cell: Cell
    name: str
    method: Method
    T: float
    planned: int
    job: str
    _cell_jobs: dict[str, str]  # the key of each of the cell's methods
    _jobs: StoredJobs
    _within: list[range] | None = None  # the only paths that count, if not all that are planned
    _most_held: int = 2**25  # estimates; `estimate` reads any more an output at a time
    _last: dict[str, Array] = field(default_factory=dict, init=False)  # the one that it read

    def __repr__(self) -> str:
        return f"Sample({self.keys}, {self.done:,} paths, outputs {', '.join(self.outputs)})"

    @property
    def keys(self) -> dict[str, Value]:
        """What tells it from the run's other samples: the swept keys, `method` and `T`."""
        return {**self.cell.values, "method": self.name, "T": self.T}

    @property
    def model(self) -> Model:
        """The true model."""
        return self.cell.setting.model

    @property
    def about(self) -> About:
        """What the run records of its estimator, such as the fixed `truths`."""
        return self._jobs.about[self.job]

    @cached_property
    def done(self) -> int:
        """How many paths are stored, failed ones included."""
        return sum(map(len, self.ranges))

    @property
    def ranges(self) -> list[range]:
        """The numbers of the stored paths, as a range for each chunk."""
        return [paths for paths, _ in self._files]

    @property
    def index(self) -> Any:
        """The number of each stored path."""
        return np.concatenate([np.arange(0), *(np.arange(r.start, r.stop) for r in self.ranges)])

    @cached_property
    def outputs(self) -> list[str]:
        """What its estimator gives. If every path failed, the drift, so that tables can say so."""
        if self.about.recomputed:
            return list(DRIFT)
        names = (name for _, file in self._files for name in file.contents.outputs)
        return list(dict.fromkeys(names) or DRIFT)

    @cached_property
    def tests(self) -> list[str]:
        """The outputs that are tests, and whose `estimates` are p-values."""
        return list(dict.fromkeys(name for _, file in self._files for name in file.contents.tests))

    @cached_property
    def estimates(self) -> dict[str, Array]:
        """Each output's values, by its name."""
        return self.columns(self.outputs)

    def estimate(self, name: str) -> Array:
        """One of the `estimates`, with no need to hold all those of a very large sample.

        Args:
            name: The output.

        Returns:
            Its value on each path.
        """
        if len(self.outputs) * self.done <= self._most_held:
            return self.estimates[name]
        if name not in self._last:
            self._last = {name: self.column(name)}
        return self._last[name]

    def has_truth(self, name: str) -> bool:
        """Whether an output has a true value.

        Args:
            name: The output.

        Returns:
            True for a fixed truth, and for one that varies by path.
        """
        fixed = name in self.about.truths
        return name not in self.tests and (fixed or name + TRUTH in self.stored_columns)

    def truth(self, name: str) -> Array | float | None:
        """An output's true value.

        Args:
            name: The output.

        Returns:
            A number, an array if it varies by path, or None if the output has no truth.
        """
        if not self.has_truth(name):
            return None
        varies = name + TRUTH in self.stored_columns
        return self.column(name + TRUTH) if varies else self.about.truths[name]

    def errors(self, name: str) -> Array:
        """An output's errors.

        Args:
            name: The output.

        Returns:
            The estimate minus the truth, on each path.

        Raises:
            InputError: If the output has no truth.
        """
        if name not in self.outputs:
            raise InputError(unknown("output", name, self.outputs))
        if (truth := self.truth(name)) is None:
            raise InputError(f"{name} has no truth; give it one with @jhmc.estimator(truths=...)")
        return self.estimate(name) - truth

    def interval(self, name: str) -> tuple[Array, Array]:
        """An output's 95% intervals.

        Args:
            name: The output.

        Returns:
            The lower ends and the upper ends.
        """
        low, high = self.columns([f"{name}_low", f"{name}_high"]).values()
        return low, high

    def statistics(self) -> Statistics:
        """The sufficient statistics, of a method that observes `brownian` or `prices`.

        Returns:
            Y_T and I1 to I5 of each path, and from a stationary start Y_0.
        """
        return Statistics(self.T, **self.columns(self._statistics))

    def statistics_in_pieces(self) -> Iterator[Statistics]:
        """The same as `statistics`, for a sample that is too large to hold.

        Returns:
            The statistics of some thousands of paths at a time.
        """
        return (Statistics(self.T, **columns) for _, columns in self.pieces(self._statistics))

    @cached_property
    def failures(self) -> Failures:
        """How many paths failed, by their status and the estimator's message, if it gave one."""
        return self.failures_among(None)

    @property
    def failed(self) -> int:
        """How many paths failed."""
        return sum(self.failures.values())

    def failures_among(self, paths: Mask | None) -> Failures:
        """The `failures` of some paths.

        Args:
            paths: Whether each stored path counts. None counts them all.

        Returns:
            The counts, with the commonest reason first.
        """
        counts: Counter[tuple[Status, str]] = Counter()
        for file, columns in self._by_chunk(["status", "reason"], paths):
            status = columns["status"]
            failed = (status != Status.OK) & (status != Status.WITHHELD)
            if failed.any():
                reason = np.nan_to_num(columns.get("reason", np.zeros(status.size))).astype(int)
                texts = ["", *file.contents.reasons]
                pairs, sizes = np.unique(
                    [status[failed], reason[failed]], axis=1, return_counts=True
                )
                for (code, index), size in zip(pairs.T.tolist(), sizes.tolist(), strict=True):
                    counts[Status(code), texts[index]] += size
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

    @property
    def records_warnings(self) -> bool:
        """False for a run that jhmc 0.2 or earlier began, which did not store them."""
        return not self.about.recomputed and all("warnings" in f.members for _, f in self._files)

    def warnings(self, paths: Mask | None = None) -> dict[str, int]:
        """What the estimator warned of. Only the first warning on each path is stored.

        Args:
            paths: Whether each stored path counts. None counts them all.

        Returns:
            From each text to the number of paths that gave it, with the commonest first.
        """
        counts: Counter[str] = Counter()
        for file, columns in self._by_chunk([WARNING], paths):
            for number, text in enumerate(file.contents.warnings, 1):
                counts[text] += int(np.count_nonzero(columns.get(WARNING) == number))
        return dict((+counts).most_common())

    @cached_property
    def stored_columns(self) -> dict[str, None]:
        """The names of the columns in its chunks."""
        return dict.fromkeys(name for _, file in self._files for name in file.contents.columns)

    def has(self, column: str) -> bool:
        """Whether a column is stored, or can be recomputed.

        Args:
            column: Its name, such as "kappa_se".

        Returns:
            True if `column` can give it.
        """
        recomputed = self.about.recomputed and column in self._recomputable
        return recomputed or column in self.stored_columns

    def column(self, name: str) -> Array:
        """One of the `columns`.

        Args:
            name: Its name.

        Returns:
            Its value on each path.
        """
        return self.columns([name])[name]

    def columns(self, names: Collection[str]) -> dict[str, Array]:
        """Read some columns, in one pass over the chunks.

        Args:
            names: Outputs, their parts such as "kappa_se", or statistics.

        Returns:
            An array for each name, which is all NaN if the sample has no such column.
        """
        whole: dict[str, Array] = {name: np.empty(self.done) for name in names}
        start = 0
        for paths, piece in self.pieces(names):
            for name, values in whole.items():
                values[start : start + len(paths)] = piece[name]
            start += len(paths)
        return whole

    def pieces(self, names: Collection[str]) -> Iterator[tuple[range, Columns]]:
        """The same as `columns`, for a sample that is too large to hold.

        Args:
            names: The columns.

        Returns:
            The numbers of some thousands of paths at a time, with their columns.
        """
        derived = [name for name in names if name not in ("status", *_STATISTICS)]
        recomputing = self.about.recomputed and derived
        for paths, file in self._files:
            chunk = self._read(file, paths, [*names, *_STATISTICS] if recomputing else names)
            for first in range(0, len(paths), _AT_ONCE):
                some = slice(first, first + _AT_ONCE)
                columns = {name: values[some] for name, values in chunk.items()}
                if recomputing:
                    columns |= self._recomputed(columns, derived)
                blank = np.broadcast_to(np.nan, len(paths[some]))
                yield paths[some], {name: columns.get(name, blank) for name in names}

    def part(self, paths: range) -> "Sample":
        """Cut it to some of its paths.

        Args:
            paths: Their numbers.

        Returns:
            The sample of those paths.
        """
        within = list(_overlaps(_joined(self.ranges), [paths]))
        return replace(self, planned=len(paths), _within=within)

    def shared_with(self, other: "Sample") -> "Sample":
        """Cut it to the paths that another sample has stored too.

        Args:
            other: Any sample.

        Returns:
            The sample of those paths.
        """
        within = list(_overlaps(_joined(self.ranges), _joined(other.ranges)))
        planned, share = min(self.planned, other.planned), Sample._most_held // 2
        return replace(self, planned=planned, _within=within, _most_held=share)

    def of_method(self, name: str) -> "Sample":
        """Find another method's sample.

        Args:
            name: The method.

        Returns:
            Its sample in the same cell and at the same horizon.
        """
        method, planned = self.cell.setting.methods[name], self.cell.paths(name)
        job = self._cell_jobs[name]
        return replace(self, name=name, method=method, planned=planned, job=job, _within=None)

    def without_grid(self) -> "Sample | None":
        """Find the sample that shows what its time grid does.

        Returns:
            The same estimator's sample in continuous time, or None if the run has none.
        """
        method, job = self.method.without_grid(), self.about.gridfree
        return replace(self, method=method, job=job) if method and job else None

    def controls(self) -> "Sample | None":
        """Find its paths' control variates.

        Returns:
            A sample whose `stored_columns` are the controls, or None unless every path has them.
        """
        if not (self.cell.setting.controls and self.about.controls):
            return None
        controls = replace(self, job=self.about.controls).shared_with(self)
        return controls if controls.done == self.done else None

    @property
    def _statistics(self) -> tuple[str, ...]:
        if self.method.observer.gives != "statistics":
            raise InputError(f"`observe: {self.method.observe}` stores only its estimates")
        return _STATISTICS if self.model.stationary else STATISTICS

    @cached_property
    def _files(self) -> list[tuple[range, ChunkFile]]:
        """A job may have more paths than this cell asks of it."""
        wanted = [range(self.planned)] if self._within is None else self._within
        chunks = self._jobs.stored(self.job).chunks
        return [(paths, file) for file in chunks for paths in _overlaps([file.paths], wanted)]

    def _read(self, file: ChunkFile, paths: range, names: Iterable[str]) -> Columns:
        read = file.read(self.cell.setting.horizons.index(self.T), dict.fromkeys(names))
        start = paths.start - file.paths.start
        return {name: values[start : start + len(paths)] for name, values in read.items()}

    def _by_chunk(self, names: list[str], mask: Mask | None) -> Iterator[tuple[ChunkFile, Columns]]:
        start = 0
        for paths, file in self._files:
            some = slice(None) if mask is None else mask[start : start + len(paths)]
            yield file, {name: x[some] for name, x in self._read(file, paths, names).items()}
            start += len(paths)

    def _recomputed(self, stored: Columns, names: Collection[str]) -> Columns:
        s = Statistics(self.T, **{name: stored[name] for name in _STATISTICS if name in stored})
        estimator = built_in(self.about.estimator)
        known = self.method.known(self.model, s.start(self.model))
        with np.errstate(all="ignore"):
            if estimator.values_alone and {*names} <= {*self.outputs}:
                return dict(estimator.values_alone(s, known))
            columns = as_columns(estimator.function(s, known), estimator.name, len(s.Y_T))
            if estimator.events and any(name.startswith(EVENT) for name in names):
                for name, event in estimator.events(s, known, self.model).items():
                    columns[EVENT + name] = event
        return columns

    @cached_property
    def _recomputable(self) -> Collection[str]:
        return self._recomputed(dict.fromkeys(_STATISTICS, np.empty(0)), [EVENT]).keys()


def parts(name: str) -> list[str]:
    """The columns that an output may have."""
    return [name, *(name + part for part in (*PARTS, TRUTH))]


def _overlaps(first: list[range], second: list[range]) -> Iterator[range]:
    overlaps = (range(max(a.start, b.start), min(a.stop, b.stop)) for a in first for b in second)
    return filter(None, overlaps)


def _joined(ranges: list[range]) -> list[range]:
    """The same paths, in as few ranges as will hold them."""
    joined: list[range] = []
    for paths in ranges:
        start = joined.pop().start if joined and joined[-1].stop == paths.start else paths.start
        joined.append(range(start, paths.stop))
    return joined
