"""Calling a job's estimator on what is observed, and keeping what comes of each path."""

import threading
from collections.abc import Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from jhmc.config.job import Job
from jhmc.errors import InputError
from jhmc.estimators.contract import RNG
from jhmc.estimators.options import takes_rng
from jhmc.estimators.outputs import as_columns, check_name
from jhmc.estimators.registry import from_users_frame, is_built_in, summary
from jhmc.model.statistics import STATISTICS, Statistics
from jhmc.model.status import Status
from jhmc.sampling.observers import View
from jhmc.sampling.streams import Role, stream
from jhmc.store.chunks import EVENT, Chunk
from jhmc.theory.mle import Drift

# Paths of `Statistics` that share a generator. It divides every sampler's block, so that such a
# group is always whole, and no number depends on the chunks. Changing it changes those numbers.
RNG_GROUP = 80

_one_at_a_time = threading.Lock()  # a user's function need not be safe on threads


class Outcomes:
    """Of one job, for some paths and every horizon."""

    def __init__(self, job: Job, paths: range) -> None:
        self.job, self.paths, self.estimator = job, paths, job.estimator
        self.status = np.zeros((len(job.horizons), len(paths)), np.uint8)
        self.columns: dict[str, Any] = {}  # shaped like `status`
        self.outputs: dict[str, None] = {}
        self.reasons: dict[str, int] = {}
        self.first_error: BaseException | None = None
        self._options: dict[str, Any] = job.method.options or {}
        self._may_change_options = any(isinstance(v, list | dict) for v in self._options.values())
        self._takes_rng = takes_rng(job.estimator)
        self._known = job.method.known(job.model, job.model.y0)
        self._turn = nullcontext() if is_built_in(job.estimator.function) else _one_at_a_time

    def add(self, h: int, paths: range, view: View) -> None:
        """`paths` are those of the view. Any beyond this chunk are left out."""
        x, Y_0, status = view
        if isinstance(x, Statistics):
            self._add_many(h, paths, x, status)
        elif status:
            self.status[h, paths.start - self.paths.start] = status
        else:
            self._add_one(h, paths.start, x, Y_0)

    def chunk(self, key: str, seconds: float) -> Chunk:
        columns = {"status": self.status} | self.columns
        horizons = [{k: x[h] for k, x in columns.items()} for h in range(len(self.status))]
        names = {
            "outputs": np.array([*self.outputs], str),
            "reasons": np.array([*self.reasons], str),
        }
        return Chunk.of(key, self.paths, horizons, {"seconds": seconds} | names)

    def _add_one(self, h: int, path: int, x: Any, Y_0: float) -> None:
        at = h, path - self.paths.start
        known = self._known if self._known.y0 == Y_0 else self._known._replace(y0=Y_0)
        try:
            result = self._call(x, known, path)
        except (Exception, SystemExit) as error:
            return self._raised(at, error)
        columns = self._checked(result, None)
        for name, value in columns.items():
            if value - value != 0 and self._faulty(name, value):  # the first test is the quick one
                return self._fail(at, Status.NOT_FINITE, f"{name} was {value}")
        self._keep(at, result, columns)

    def _add_many(self, h: int, paths: range, x: Statistics, status: Any) -> None:
        first, last = max(paths.start, self.paths.start), min(paths.stop, self.paths.stop)
        given = slice(first - paths.start, last - paths.start)
        here = slice(first - self.paths.start, last - self.paths.start)
        self.status[h, here] = status[given]
        failed = status[given] != Status.OK
        for name in (*STATISTICS, "Y_0"):
            if (values := getattr(x, name)) is not None:
                column = self._column(name)[h, here]
                column[:] = values[given]
                column[failed] = np.nan
        if self.estimator.recomputed:
            return
        groups = [(first, last)]
        if self._takes_rng:
            groups = [(p, p + RNG_GROUP) for p in range(first - first % RNG_GROUP, last, RNG_GROUP)]
        for start, stop in groups:
            among = slice(start - paths.start, stop - paths.start)
            self._estimate(h, paths, x, among.start + np.flatnonzero(status[among] == Status.OK))

    def _estimate(self, h: int, paths: range, whole: Statistics, index: Any) -> None:
        """On the paths of `whole` at `index`. An exception is traced to its paths by halving."""
        if not index.size:
            return
        place = index + (paths.start - self.paths.start)
        inside = (place >= 0) & (place < len(self.paths))
        x = _taken(whole, index)
        known = self._known if x.Y_0 is None else self._known._replace(y0=x.Y_0.copy())
        try:
            result = self._call(x, known, paths[index[0]])
        except (Exception, SystemExit) as error:
            if index.size == 1:
                return self._raised((h, place[inside]), error)
            for half in np.array_split(index, 2):
                self._estimate(h, paths, whole, half)
            return
        columns = self._checked(result, index.size)
        for name, values in columns.items():
            for value in ("nan", "inf") if not np.isfinite(values).all() else ():
                faulty = self._faulty(name, values) & (np.isnan(values) == (value == "nan"))
                self._fail((h, place[inside & faulty]), Status.NOT_FINITE, f"{name} was {value}")
                inside &= ~faulty
        if self.estimator.events:
            events = self.estimator.events(x, known, self.job.model)
            columns |= {EVENT + name: values for name, values in events.items()}
        kept = slice(None) if inside.all() else inside
        self._keep((h, place[kept]), result, {k: values[kept] for k, values in columns.items()})

    def _call(self, x: Any, known: Any, path: int) -> Any:
        options = deepcopy(self._options) if self._may_change_options else self._options
        if self._takes_rng:
            options = options | {RNG: stream(self.job.seed, Role.ESTIMATOR, path)}
        with self._turn:
            result = self.estimator.function(x, known, **options)
        return result._asdict() if isinstance(result, Drift) else result  # as `jhmc.mle` gives

    def _checked(self, result: Any, paths: int | None) -> dict[str, Any]:
        columns = as_columns(result, self.estimator.name, paths)
        for name in result:
            if name not in self.outputs:
                if not is_built_in(self.estimator.function):
                    check_name(name, self.estimator.name)
                self.outputs[name] = None
        return columns

    def _faulty(self, name: str, values: Any) -> Any:
        """An interval's end may be infinite. So may a value, if its estimator says so."""
        may_be_infinite = self.estimator.unbounded or name not in self.outputs
        return np.isnan(values) if may_be_infinite else ~np.isfinite(values)

    def _keep(self, at: Any, result: Mapping[str, Any], columns: dict[str, Any]) -> None:
        for name, values in columns.items():
            self._column(name)[at] = values
        if not result.keys() <= columns.keys():
            self.status[at] = Status.WITHHELD

    def _raised(self, at: Any, error: BaseException) -> None:
        if isinstance(error, MemoryError):  # no fault of the path's, so it must not be stored
            raise error
        if isinstance(error, InputError):
            return self._fail(at, Status.NO_FIT, str(error)[:200])
        self.first_error = self.first_error or from_users_frame(from_users_frame(error))
        self._fail(at, Status.RAISED, summary(error))

    def _fail(self, at: Any, status: Status, reason: str) -> None:
        if np.size(at[1]):
            self.status[at] = status
            self._column("reason")[at] = self.reasons.setdefault(reason, len(self.reasons) + 1)

    def _column(self, name: str) -> Any:
        if name not in self.columns:
            self.columns[name] = np.full(self.status.shape, np.nan)
        return self.columns[name]


def _taken(s: Statistics, index: Any) -> Statistics:
    """Copies, so that no function can change what another sees."""
    arrays = {name: x[index] for name, x in vars(s).items() if isinstance(x, np.ndarray)}
    return replace(s, **arrays)
