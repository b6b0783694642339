"""Paths as someone would observe them: the variance and the log price at regular times."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.loops import terms
from jhmc.sampling.streams import batches
from jhmc.sampling.walk import BATCH, Grid, Tick, Walk

SERIES = ("Y", "log_S", "L", "J")

_MOST_VALUES = 64_000_000  # held at once: 512 MB


def observe(
    grid: Grid,
    T: float,
    every: float,
    paths: range,
    series: Sequence[str] = ("Y", "log_S"),
    tick: Tick = lambda: None,
) -> Iterator[dict[str, Array]]:
    """Yield each path's series at the times 0, every, ..., T. `every` is a multiple of `dt`.

    The series are any of Y, log_S, L and J (the running sum of the log jumps). Where a scheme
    reaches Y < 0, Y and log_S are NaN from the next step on. Y = 0 is no failure: `qe` gives it.
    """
    n, k = grid.steps(T), grid.steps(every)
    kept = 1 + max(map(SERIES.index, series))  # the loops keep the first so many
    most = max(1, min(BATCH[grid.engine], _MOST_VALUES // (kept * (n // k + 1))))
    tally = terms.WHOLE_PATH if kept > 2 else terms.LOG_PRICE
    for blocks, wanted in batches(paths, terms.BLOCK, most):
        walk = Walk(grid, blocks, tally, tick, width=wanted.stop)
        walk.values[1] = math.log(grid.model.s0)
        seen = np.empty((kept, wanted.stop - wanted.start, n // k + 1))
        seen[:, :, 0] = walk.values[:kept, wanted]
        with np.errstate(all="ignore"):
            walk.advance_to(n, seen, k)
        for p in range(seen.shape[1]):
            # Copies, so that a path kept by the caller does not keep its whole batch.
            yield {name: seen[SERIES.index(name), p].copy() for name in series}
        del seen
