"""The work itself: from a job and a range of paths to the numbers that a run stores."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jhmc.errors import InputError
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.parameters import PARAMETERS
from jhmc.model.statistics import STATISTICS, Array, Statistics
from jhmc.sampling import integrals
from jhmc.sampling.gridfree import sampler as gridfree
from jhmc.sampling.loops import terms
from jhmc.sampling.paths import observe
from jhmc.sampling.streams import Role, batches, starts, stream
from jhmc.sampling.walk import BATCH, Engine, Tick
from jhmc.store.jobs import Job
from jhmc.theory.mle import mle

FITTED = tuple(name + part for name in PARAMETERS for part in ("", "_se", "_low", "_high"))


class Status(IntEnum):
    """What became of a path at a horizon. A path that fails is counted, and never redrawn."""

    OK = 0
    NONPOSITIVE_Y = 1
    NOT_FINITE = 2
    NO_FIT = 3  # the estimator for discrete data refused the path
    WITHHELD = 4  # it gave some parameters, and found that the data cannot identify the others


class Drawn(NamedTuple):
    values: Array  # (horizons, columns, paths); NaN where a path failed
    status: NDArray[np.uint8]  # (horizons, paths)


def columns(job: Job) -> tuple[str, ...]:
    return FITTED if job.method.discrete else STATISTICS


def block_size(job: Job) -> int:
    return terms.BLOCK if job.method.on_grid else gridfree.BLOCK


class Sampler:
    """A job that is ready to run. It is made once, tables and all, and sent to every worker."""

    def __init__(self, job: Job, engine: Engine) -> None:
        self.job, self.engine = job, engine
        self._gridfree = None
        if not job.method.on_grid:
            self._gridfree = gridfree.GridFree(job.model, job.horizons, job.method.steps)

    def draw(self, paths: range, tick: Tick = lambda: None) -> Drawn:
        with np.errstate(all="ignore"):  # a failure shows in `status`
            return (self._fitted if self.job.method.discrete else self._statistics)(paths, tick)

    def _statistics(self, paths: range, tick: Tick) -> Drawn:
        job, block = self.job, block_size(self.job)
        values = np.empty((len(job.horizons), len(STATISTICS), len(paths)))
        status = np.zeros((len(job.horizons), len(paths)), np.uint8)
        done = 0
        for blocks, wanted in batches(paths, block, max(block, BATCH[self.engine])):
            part = self._batch(blocks, tick)[..., wanted]
            values[..., done : done + part.shape[-1]] = part
            done += part.shape[-1]
        for T, rows, state in zip(job.horizons, values, status, strict=True):
            s = Statistics(T, *rows)
            finite = np.isfinite(rows).all(axis=0) & np.isfinite(mle(s, job.model)).all(axis=0)
            state[~(finite & (s.D > 0))] = Status.NOT_FINITE
            if job.method.on_grid:
                state[~(s.Y_T > 0) | np.isinf(s.I2)] = Status.NONPOSITIVE_Y
            rows[:, state != Status.OK] = np.nan
        return Drawn(values, status)

    def _batch(self, blocks: range, tick: Tick) -> Array:
        job = self.job
        if self._gridfree:
            Y_0 = starts(job.model, job.seed, blocks, gridfree.BLOCK)
            drawn = self._gridfree.draw(stream(job.seed, Role.W, blocks.start), Y_0, tick)
            return integrals.from_gridfree(
                drawn, job.model, Y_0, job.horizons, job.seed, blocks.start
            )
        source = (
            integrals.from_prices if job.method.observe == "prices" else integrals.from_brownian
        )
        return source(job.grid(self.engine), job.horizons, job.method.i3 == "ito", blocks, tick)

    def _fitted(self, paths: range, tick: Tick) -> Drawn:
        job, every = self.job, self.job.method.every
        assert every is not None
        values = np.full((len(job.horizons), len(PARAMETERS), 4, len(paths)), np.nan)
        status = np.zeros((len(job.horizons), len(paths)), np.uint8)
        series = ("Y", "log_S") if job.method.observe == "data" else ("log_S",)
        seen = observe(job.grid(self.engine), job.horizons[-1], every, paths, series, tick)
        for p, path in enumerate(seen):
            for h, T in enumerate(job.horizons):
                tick()
                rows = {name: x[: round(T / every) + 1] for name, x in path.items()}
                status[h, p] = _fit_into(values[h, :, :, p], rows, every)
        return Drawn(values.reshape(len(job.horizons), len(FITTED), -1), status)


def _fit_into(out: Array, rows: dict[str, Array], every: float) -> Status:
    if np.isnan(rows["log_S"][-1]) or ("Y" in rows and not rows["Y"].min() > 0):
        return Status.NONPOSITIVE_Y
    try:
        estimates = fit(Observations(rows["log_S"], rows.get("Y"), every)).estimates
    except InputError:
        return Status.NO_FIT
    for row, name in zip(out, PARAMETERS, strict=True):
        row[:] = estimates.get(name, np.nan)
    given = [name in estimates for name in PARAMETERS]
    return Status.OK if all(given) else Status.WITHHELD if any(given) else Status.NO_FIT
