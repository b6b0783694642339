"""Drawing paths once, for all the observers and control variates that need them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling import integrals
from jhmc.sampling.controls import ControlCollector
from jhmc.sampling.grid import Tick
from jhmc.sampling.martingales import Columns
from jhmc.sampling.observers import KeptPath, Observer, grid_of
from jhmc.sampling.paths import batches_of_paths, observe
from jhmc.sampling.samplers import Sampler
from jhmc.sampling.streams import batches, paths_of

Recorded = tuple[range, Any]  # some paths, and what was kept of them for the observers' `views`

_TOGETHER = 4000  # paths of statistics in a view; with fewer, numpy's own overhead shows


def record(
    sampler: Sampler,
    paths: range,
    observers: Sequence[Observer],
    tick: Tick,
    controls: Sequence[ControlCollector] = (),
) -> Iterator[Recorded]:
    """Pieces that cover `paths`, in order. They may reach beyond it, to whole blocks.

    All the observers, and those of `controls`, have an equal `recording`. The controls are complete
    once the last piece has come, and are the same with any `observers` or with none.
    """
    first = observers[0] if observers else controls[0].observer
    if first.gives == "series":
        return _series(sampler, paths, observers, tick, controls)
    return _statistics(sampler, paths, first, tick, controls)


def _statistics(
    sampler: Sampler,
    paths: range,
    observer: Observer,
    tick: Tick,
    controls: Sequence[ControlCollector],
) -> Iterator[Recorded]:
    for blocks, _ in batches(paths, sampler.block, max(sampler.block, _TOGETHER)):
        covered = paths_of(blocks, sampler.block)
        columns: Columns | None = {} if controls else None
        with np.errstate(all="ignore"):  # a failure shows in the path's status
            if observer.sees_prices:
                grid = grid_of(sampler)
                drawn = integrals.from_prices(grid, sampler.horizons, blocks, tick, columns)
            else:
                drawn = sampler.integrals(blocks, tick, columns)
            if observer.noise:
                _add_noise(drawn, sampler, covered, observer, tick)
        for collector in controls:
            collector.add(covered, columns or {})
        yield covered, (drawn, sampler.starts(blocks))


def _add_noise(
    drawn: Array, sampler: Sampler, paths: range, observer: Observer, tick: Tick
) -> None:
    """Noise is keyed to its path, so I4 and I5 are summed again, one whole path at a time."""
    grid, horizons = grid_of(sampler), sampler.horizons
    ends = [grid.steps(T) - 1 for T in horizons]
    whole = observe(grid, horizons[-1], grid.dt, paths, ("Y", "log_S", "L"), tick)
    for p, path in enumerate(whole):
        log_price = observer.noisy(path["log_S"], sampler, paths[p])
        gains = np.expm1(np.diff(log_price)) - np.diff(path["L"])
        drawn[:, 4, p] = gains.cumsum()[ends]
        drawn[:, 5, p] = (gains / path["Y"][:-1]).cumsum()[ends]


def _series(
    sampler: Sampler,
    paths: range,
    observers: Sequence[Observer],
    tick: Tick,
    controls: Sequence[ControlCollector],
) -> Iterator[Recorded]:
    grid, controlled = grid_of(sampler), [collector.observer for collector in controls]
    every = grid.dt * math.gcd(*(grid.steps(o.spacing) for o in (*observers, *controlled)))
    series = ["Y", "log_S"] if observers else []
    if any(observer.needs_truth for observer in observers):
        series += ["jumps", "variance_jumps"]
    spacings = [observer.spacing for observer in controlled]
    for batch in batches_of_paths(
        grid, sampler.horizons, every, paths, series, tick, controls_for=spacings
    ):
        for collector in controls:
            collector.add(batch.paths, batch.controls[collector.observer.spacing])
        for place, path in enumerate(batch.paths if observers else ()):
            yield range(path, path + 1), KeptPath(batch, path, place, {})
        del batch
