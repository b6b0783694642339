"""The control variates of some paths: numbers of each path whose mean is exactly 0."""

import numpy as np

from jhmc.sampling import martingales
from jhmc.sampling.martingales import Columns
from jhmc.sampling.observers import Observer, grid_of
from jhmc.sampling.samplers import Sampler


def control_names(sampler: Sampler, observer: Observer) -> list[str]:
    """In order of importance. The name of a product, and no other, has a `*`."""
    names = [*martingales.FIRST_ORDER]
    if sampler.model.stationary:
        names.append("start")
    if observer.gives == "series":
        names += martingales.ROW_SQUARES
    if observer.sees_prices:
        names += martingales.jump_terms(grid_of(sampler))
    return [*names, *martingales.PRODUCTS]


class ControlCollector:
    """Collects the control variates of `paths`, as `recording.record` draws them.

    They depend on whether the observer sees prices, and on its `every`, and on nothing else of it.
    `columns` has an array (horizons, paths) for each. Single precision halves a run's size, and
    its rounding has no bias.
    """

    def __init__(self, sampler: Sampler, observer: Observer, paths: range) -> None:
        self.observer, self.paths = observer, paths
        shape = len(sampler.horizons), len(paths)
        self.columns: Columns = {
            name: np.empty(shape, np.float32) for name in control_names(sampler, observer)
        }

    def add(self, paths: range, columns: Columns) -> None:
        """`paths` are those of the columns. Any that are not wanted are left out."""
        first, last = max(paths.start, self.paths.start), min(paths.stop, self.paths.stop)
        source = slice(first - paths.start, last - paths.start)
        target = slice(first - self.paths.start, last - self.paths.start)
        for name, column in self.columns.items():
            column[:, target] = columns[name][..., source]
