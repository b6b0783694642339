"""Calling a job's estimator on what is observed, and keeping what comes of each path."""

import logging
import math
import time
from collections.abc import Mapping
from contextlib import nullcontext
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from jhmc.config.job import Job
from jhmc.errors import InputError
from jhmc.estimators.contract import PATH, RNG, Test, parameters
from jhmc.estimators.observer import NotObserved
from jhmc.estimators.outputs import (
    INTEGRATED_VARIANCE,
    JUMP_COUNT,
    PARTS,
    SECONDS,
    TRUTH,
    WARNING,
    as_columns,
    bound_truth,
    check_name,
)
from jhmc.model.sample_path import TruePath
from jhmc.model.statistics import STATISTICS, Statistics
from jhmc.model.status import Status
from jhmc.plugins.code import from_users_frame, summary
from jhmc.sampling.observers import View
from jhmc.sampling.streams import Role, stream
from jhmc.store.chunks import EVENT, Chunk
from jhmc.text import printable
from jhmc.theory.mle import Drift

# Paths of `Statistics` that share a generator. It divides every sampler's block, so that such a
# group is always whole, and no number depends on the chunks. Changing it changes those numbers.
RNG_GROUP = 80

# An output of one of these names has that column as its truth.
_TRUE_BY_NAME = {"integrated_variance": INTEGRATED_VARIANCE, "jump_count": JUMP_COUNT}

At = tuple[int, Any]  # a horizon, and the place in the chunk of a path or of several

log = logging.getLogger(__name__)
_warned_of: set[tuple[str, str]] = set()  # in this process: each estimator's kinds of warning


@dataclass(slots=True)
class _Call:
    """What came of one call of the estimator."""

    result: Any = None
    error: BaseException | None = None
    seconds: float = 0.0
    truths: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class Outcomes:
    """Of one job, for some paths and every horizon."""

    def __init__(self, job: Job, paths: range) -> None:
        self.job, self.paths, self.estimator = job, paths, job.estimator
        self.status = np.zeros((len(job.horizons), len(paths)), np.uint8)
        self.columns: dict[str, Any] = {}  # shaped like `status`
        self.outputs: dict[str, None] = {}
        self.is_test: dict[str, bool] = {}  # of each output that has had a value
        self.reasons: dict[str, int] = {}
        self.warnings: dict[str, int] = {}
        self.first_error: BaseException | None = None
        self._options: dict[str, Any] = job.method.options or {}
        self._may_change_options = any(isinstance(v, list | dict) for v in self._options.values())
        self._takes_rng = RNG in parameters(job.estimator.function)
        self._draws = self._takes_rng
        self._known = job.method.known(job.model, job.model.y0)
        self._code = None if job.holds_controls else job.estimator.code
        self._truths = {
            name: bound_truth(job.estimator, name, job.model, job.jumps)
            for name in job.estimator.path_truths
        }

    def add(self, h: int, paths: range, view: View) -> None:
        """`paths` are those of the view. Any beyond this chunk are left out."""
        x, Y_0, status, true_path = view.x, view.Y_0, view.status, view.path
        if isinstance(x, Statistics):
            return self._add_many(h, paths, x, status)
        at = h, paths.start - self.paths.start
        if true_path is not None:
            self._column(JUMP_COUNT)[at] = true_path.jump_count
            self._column(INTEGRATED_VARIANCE)[at] = true_path.integrated_variance
        if status:
            self.status[at] = status
        elif not isinstance(x, NotObserved):
            self._add_one(at, paths.start, x, Y_0, true_path)
        elif x.error:
            self._raised(at, x.error, f"{x.reason}: ")
        else:
            self._fail(at, Status.NOT_FINITE, x.reason)

    def chunk(self, key: str, seconds: float) -> Chunk:
        columns = {"status": self.status} | self.columns
        for name, column in _TRUE_BY_NAME.items():
            if name in self.outputs and name not in self.estimator.truths and column in columns:
                columns[name + TRUTH] = columns[column]
        horizons = [{k: x[h] for k, x in columns.items()} for h in range(len(self.status))]
        texts = {
            "outputs": list(self.outputs),
            "tests": [name for name, is_test in self.is_test.items() if is_test],
            "reasons": list(self.reasons),
            "warnings": list(self.warnings),
        }
        arrays = {name: np.array(values, str) for name, values in texts.items()}
        return Chunk.of(key, self.paths, horizons, {"seconds": seconds} | arrays)

    def _add_one(self, at: At, path: int, x: Any, Y_0: float, true_path: TruePath | None) -> None:
        if self.estimator.needs_regular_rows and x.times is not None:
            raise InputError(
                f"estimator {self.estimator.name} needs regular rows, and observer "
                f"{self.job.method.observe} gives `times`. Fill in a regular grid there, as from "
                "the last price before each row, or take an estimator of your own"
            )
        known = self._known if self._known.y0 == Y_0 else self._known._replace(y0=Y_0)
        call = self._call(x, known, path, true_path)
        self._note(at, call, 1)
        if call.error:
            return self._raised(at, call.error)
        columns = self._checked(call.result, None)
        for name, value in columns.items():
            if value - value != 0 and self._faulty(name, value):  # the first test is the quick one
                return self._fail(at, Status.NOT_FINITE, f"{name} was {value}")
        for name, truth in call.truths.items():
            if name in self.outputs:
                columns[name + TRUTH] = truth
                if not math.isfinite(truth):  # as a mean jump's is, on a path with no jump
                    columns[name + TRUTH] = math.nan
                    for part in ("", *PARTS):
                        columns.pop(name + part, None)
        self._keep(at, call.result, columns)

    def _add_many(self, h: int, paths: range, x: Statistics, status: Any) -> None:
        first, last = max(paths.start, self.paths.start), min(paths.stop, self.paths.stop)
        in_view = slice(first - paths.start, last - paths.start)
        in_chunk = slice(first - self.paths.start, last - self.paths.start)
        self.status[h, in_chunk] = status[in_view]
        failed = status[in_view] != Status.OK
        for name in (*STATISTICS, "Y_0"):
            if (values := getattr(x, name)) is not None:
                column = self._column(name)[h, in_chunk]
                column[:] = values[in_view]
                column[failed] = np.nan
        if self.estimator.recomputed:
            return

        def estimate(start: int, stop: int, grouped: bool) -> None:
            among = slice(start - paths.start, stop - paths.start)
            usable = among.start + np.flatnonzero(status[among] == Status.OK)
            self._estimate(h, paths, x, usable, grouped)

        if not self._draws:
            estimate(first, last, grouped=False)
        if self._draws:  # perhaps found only just now
            for start in range(first - first % RNG_GROUP, last, RNG_GROUP):
                estimate(start, start + RNG_GROUP, grouped=True)

    def _estimate(self, h: int, paths: range, whole: Statistics, index: Any, grouped: bool) -> None:
        """On the paths of `whole` at `index`. An exception is traced to its paths by halving."""
        if not index.size:
            return
        place = index + (paths.start - self.paths.start)
        inside = (place >= 0) & (place < len(self.paths))
        x = _taken(whole, index)
        known = self._known if x.Y_0 is None else self._known._replace(y0=x.Y_0.copy())
        watch = self._code.noting_draws() if self._code and not grouped else nullcontext([False])
        with watch as drew:
            call = self._call(x, known, paths[index[0]])
        if drew[-1]:  # so it must be called on the groups, each with its own seed
            self._draws = True
            return
        if call.error and index.size > 1:
            for half in np.array_split(index, 2):
                self._estimate(h, paths, whole, half, grouped)
            return
        self._note((h, place[inside]), call, index.size)
        if call.error:
            return self._raised((h, place[inside]), call.error)
        columns = self._checked(call.result, index.size)
        for name, values in columns.items():
            for value in ("nan", "inf") if not np.isfinite(values).all() else ():
                faulty = self._faulty(name, values) & (np.isnan(values) == (value == "nan"))
                self._fail((h, place[inside & faulty]), Status.NOT_FINITE, f"{name} was {value}")
                inside &= ~faulty
        if self.estimator.events:
            events = self.estimator.events(x, known, self.job.model)
            columns |= {EVENT + name: values for name, values in events.items()}
        kept = slice(None) if inside.all() else inside
        columns = {name: values[kept] for name, values in columns.items()}
        self._keep((h, place[kept]), call.result, columns)

    def _call(self, x: Any, known: Any, path: int, true_path: TruePath | None = None) -> _Call:
        keywords = deepcopy(self._options) if self._may_change_options else self._options
        if self._takes_rng:
            keywords = keywords | {RNG: stream(self.job.seed, Role.ESTIMATOR, path)}
        if self.estimator.oracle:
            keywords = keywords | {PATH: copy(true_path)}
        call = _Call()
        run = partial(self._run, call, x, known, keywords, true_path)
        if self._code:
            self._code.call((self.job.seed, int(Role.ESTIMATOR), path), run, call.warnings)
        else:
            run()
        return call

    def _run(
        self, call: _Call, x: Any, known: Any, keywords: dict[str, Any], true_path: TruePath | None
    ) -> None:
        began = time.thread_time()
        try:
            result = self.estimator.function(x, known, **keywords)
            call.result = result._asdict() if isinstance(result, Drift) else result  # of `jhmc.mle`
        except MemoryError:  # no fault of the path's, so it must not be stored
            raise
        except (Exception, SystemExit) as error:
            call.error = from_users_frame(error)
        call.seconds = time.thread_time() - began
        for name, truth in self._truths.items():
            call.truths[name] = truth(copy(true_path))

    def _note(self, at: At, call: _Call, paths: int) -> None:
        """What holds of a call whether or not it gave values."""
        self._column(SECONDS)[at] = call.seconds / paths
        for text in call.warnings:
            self._column(WARNING)[at] = self.warnings.setdefault(text, len(self.warnings) + 1)
            if (kind := (self.estimator.name, text.partition(":")[0])) not in _warned_of:
                _warned_of.add(kind)
                log.warning(
                    f"Estimator {self.estimator.name} gave {printable(text)}. The measure "
                    "`warned` counts the paths on which it warns."
                )

    def _checked(self, result: Any, paths: int | None) -> dict[str, Any]:
        columns = as_columns(result, self.estimator.name, paths)
        for name, output in result.items():
            if name not in self.outputs:
                if self._code:
                    check_name(name, self.estimator.name, result)
                self.outputs[name] = None
            is_test = isinstance(output, Test)
            if output is not None and self.is_test.setdefault(name, is_test) != is_test:
                raise InputError(
                    f"estimator {self.estimator.name} gave {name!r} as a jhmc.Test on some paths "
                    "only; to withhold it, give None"
                )
        return columns

    def _faulty(self, name: str, values: Any) -> Any:
        """An interval's end may be infinite. So may a value, if its estimator says so."""
        may_be_infinite = self.estimator.unbounded or name not in self.outputs
        return np.isnan(values) if may_be_infinite else ~np.isfinite(values)

    def _keep(self, at: At, result: Mapping[str, Any], columns: dict[str, Any]) -> None:
        for name, values in columns.items():
            self._column(name)[at] = values
        if not result.keys() <= columns.keys():
            self.status[at] = Status.WITHHELD

    def _raised(self, at: At, error: BaseException, lead: str = "") -> None:
        if isinstance(error, InputError):
            return self._fail(at, Status.NO_FIT, f"{lead}{' '.join(map(str, error.args))}"[:200])
        self.first_error = self.first_error or error
        self._fail(at, Status.RAISED, lead + summary(error))

    def _fail(self, at: At, status: Status, reason: str) -> None:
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
