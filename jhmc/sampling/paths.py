"""Whole paths on a grid: the variance and the log price at regular times."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from jhmc.model.statistics import Array
from jhmc.sampling import jump_sums, martingales
from jhmc.sampling.grid import Grid, Tick
from jhmc.sampling.jump_slabs import Listener
from jhmc.sampling.loops import terms
from jhmc.sampling.loops.martingale_terms import OF_ROWS
from jhmc.sampling.martingales import Columns
from jhmc.sampling.streams import batches, paths_of
from jhmc.sampling.walk import BATCH, Walk

SERIES = ("Y", "log_S", "L", "J")

_ROW_OF = {"Y": 0, "log_S": 1, "L": 4, "J": 5}  # in a walk's `values`
_ENDS_OF_Y = slice(2, 4)  # likewise: the sums of Y at the starts and at the ends of the steps
_WITHIN_STEPS = {"jumps": jump_sums.size, "variance_jumps": jump_sums.leap}

_MOST_VALUES = 64_000_000  # held at once: 512 MB


@dataclass
class Batch:
    """Some whole paths, with rows `every` apart."""

    paths: range
    every: float
    series: dict[str, Array]  # each with the shape (paths, times)
    integrated_variance: Array  # (horizons, paths)
    jump_count: NDArray[np.int64]  # likewise
    controls: dict[float, Columns] = field(default_factory=dict)  # by the spacing that they are for

    @property
    def log_price(self) -> Array:
        return self.series["log_S"]

    @property
    def variance(self) -> Array:
        return self.series["Y"]

    def copy(self, place: int, rows: slice, name: str) -> Array:
        """One path's series at some evenly spaced rows, from the first."""
        series = self.series[name][place]
        if name not in _WITHIN_STEPS:
            return series[rows].copy()
        sums = series[: rows.stop - 1]
        return sums.copy() if rows.step == 1 else sums.reshape(-1, rows.step).sum(axis=1)


def batches_of_paths(
    grid: Grid,
    T: float | Sequence[float],
    every: float,
    paths: range,
    series: Sequence[str] = ("Y", "log_S"),
    tick: Tick = lambda: None,
    *,
    starts: Array | None = None,
    controls_for: Sequence[float] = (),
) -> Iterator[Batch]:
    """Yield `paths` in batches, at the times 0, every, ..., T.

    Where a scheme reaches Y < 0, Y and log_S are NaN from the next step on. Y = 0 is no failure:
    `qe` gives it.

    Args:
        grid: What decides the paths.
        T: The horizon, or several in ascending order.
        every: The time between rows, which is a multiple of `dt`.
        paths: Which paths.
        series: Any of Y, log_S, L and J (the running sum of the log jumps). Also `jumps` and
            `variance_jumps`, which are sums between one row and the next, and so one shorter.
        tick: Called often.
        starts: Y_0 of each of `paths`, in place of the model's.
        controls_for: The spacings, all multiples of `every`, whose control variates are wanted.
    """
    horizons = list(T) if isinstance(T, Sequence) else [T]
    rows = grid.steps(horizons[-1]) // grid.steps(every) + 1
    held = len(series) + (3 if controls_for else 0)
    most = max(1, min(BATCH[grid.engine], _MOST_VALUES // (held * rows)))
    for blocks, wanted in batches(paths, terms.BLOCK, most):
        Y_0 = None
        if starts is not None:
            Y_0 = np.full(len(blocks) * terms.BLOCK, grid.model.theta)
            first = blocks.start * terms.BLOCK + wanted.start - paths.start
            Y_0[wanted] = starts[first : first + wanted.stop - wanted.start]
        yield _batch(grid, horizons, every, blocks, wanted, series, tick, Y_0, controls_for)


@np.errstate(all="ignore")
def _batch(
    grid: Grid,
    horizons: Sequence[float],
    every: float,
    blocks: range,
    wanted: slice,
    series: Sequence[str],
    tick: Tick,
    Y_0: Array | None,
    controls_for: Sequence[float],
) -> Batch:
    """Walk the paths of `blocks`, and keep those that are `wanted`."""
    covered = paths_of(blocks, terms.BLOCK)
    paths, ends, stride = covered[wanted], [grid.steps(T) for T in horizons], grid.steps(every)

    of_each_jump = [jump_sums.one, jump_sums.leap_area] if grid.variance_jumps else [jump_sums.one]
    totals = jump_sums.ByHorizon(of_each_jump, ends, covered)
    within_steps = {
        name: jump_sums.ByRow(term, paths, ends[-1], stride)
        for name, term in _WITHIN_STEPS.items()
        if name in series
    }
    listeners: list[Listener] = [totals, *within_steps.values()]
    if controls_for:
        of_jumps = martingales.JumpControls(grid, horizons, covered)
        listeners.append(of_jumps.listener)

    tally = terms.WHOLE_PATH if {"L", "J"} & set(series) else terms.LOG_PRICE
    controls = OF_ROWS if controls_for else None
    walk = Walk(
        grid,
        blocks,
        tally,
        tick,
        width=wanted.stop,
        controls=controls,
        listeners=listeners,
        Y_0=Y_0,
    )
    walk.values[_ROW_OF["log_S"]] = math.log(grid.model.s0)
    watched = {name: _ROW_OF[name] for name in series if name in _ROW_OF}
    innovations = range(len(walk.values))[-3:] if controls_for else ()  # as `of_rows` has them
    snapshots = np.empty((len(watched) + len(innovations), len(paths), ends[-1] // stride + 1))
    walk.watch([*watched.values(), *innovations], stride, snapshots)
    values = walk.at_horizons(horizons)[..., wanted]

    arrays: dict[str, Array] = dict(zip(watched, snapshots, strict=False))
    arrays |= {name: listener.sums for name, listener in within_steps.items()}
    jump_count, *leap_area = totals.sums[..., wanted]
    steps, (y, y_next) = np.array(ends)[:, None], values[:, _ENDS_OF_Y].swapaxes(0, 1)
    area = walk.recipe.return_constants.area(steps, y, y_next) + sum(leap_area)
    batch = Batch(paths, every, arrays, area, jump_count.astype(np.int64))

    if controls_for:
        sums = values[:, 1 + tally.sums :]
        shared = martingales.with_products(*martingales.on_grid(grid, horizons, sums))
        others = martingales.of_start(grid.model, walk.Y_0, grid.variance_jumps)
        others |= of_jumps.columns()
        shared |= {name: column[..., wanted] for name, column in others.items()}
        for spacing in controls_for:
            rows = snapshots[-3:, :, :: round(spacing / every)]
            squares = martingales.of_rows(grid, horizons, rows, spacing, sum_of_y=sums[:, 2])
            batch.controls[spacing] = shared | squares
    return batch


def observe(
    grid: Grid,
    T: float,
    every: float,
    paths: range,
    series: Sequence[str] = ("Y", "log_S"),
    tick: Tick = lambda: None,
) -> Iterator[dict[str, Array]]:
    """Yield the series of `batches_of_paths`, one path at a time."""
    for batch in batches_of_paths(grid, T, every, paths, series, tick):
        for p in range(len(batch.paths)):
            # Copies, so that a path kept by the caller does not keep its whole batch.
            yield {name: batch.series[name][p].copy() for name in series}
        del batch
