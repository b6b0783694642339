"""Paths as someone would observe them: the variance and the log price at regular times."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.loops.terms import BLOCK
from jhmc.sampling.streams import batches
from jhmc.sampling.walk import BATCH, Grid, Tick, Walk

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
    reaches Y < 0, Y and log_S are NaN from the next step on.
    """
    n, k = grid.steps(T), grid.steps(every)
    most = max(1, min(BATCH[grid.engine], _MOST_VALUES // (len(series) * (n // k + 1))))
    for blocks, wanted in batches(paths, BLOCK, most):
        with np.errstate(all="ignore"):
            seen = _record(Walk(grid, blocks, tick, prices=True), n, k, wanted, series)
        for p in range(wanted.stop - wanted.start):
            # Copies, so that a path kept by the caller does not keep its whole batch.
            yield {name: values[p].copy() for name, values in seen.items()}
        del seen


def _record(walk: Walk, n: int, k: int, wanted: slice, series: Sequence[str]) -> dict[str, Array]:
    model, paths = walk.grid.model, wanted.stop - wanted.start
    origin = {"Y": walk.state[0, wanted].copy(), "log_S": math.log(model.s0), "L": 0.0, "J": 0.0}
    seen = {name: np.zeros((paths, n // k + 1)) for name in series}
    for slab in walk.slabs([n]):
        # The slab's steps fall into the observations from `first` on; `cuts` is where each begins.
        first = slab.start // k + 1
        cuts = np.maximum(np.arange((first - 1) * k, slab.stop, k) - slab.start, 0)
        for name, values in seen.items():
            into = values[:, first : first + cuts.size]
            if name == "Y":
                into[:] = slab.Y[np.append(cuts[1:], -1), wanted].T
            else:
                moves = {"log_S": slab.X, "L": slab.L, "J": slab.J}[name]
                into += np.add.reduceat(moves[:, wanted], cuts).T
    for name, values in seen.items():
        values[:, 0] = origin[name]
        if name != "Y":
            np.cumsum(values, axis=1, out=values)
    return seen
