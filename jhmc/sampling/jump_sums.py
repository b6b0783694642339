"""Sums over each path's jumps, by horizon or by row. They listen as the jumps are drawn."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.jump_slabs import SLAB, Arrivals
from jhmc.sampling.loops.terms import BLOCK

OfEachJump = Callable[[Arrivals], Any]

_STEPS = np.arange(SLAB)


def one(jumps: Arrivals) -> float:
    return 1.0


def drawn(jumps: Arrivals) -> Array:
    return jumps.drawn


def drawn_squared(jumps: Arrivals) -> Array:
    return jumps.drawn * jumps.drawn


def size(jumps: Arrivals) -> Array:
    return jumps.sizes


def leap(jumps: Arrivals) -> Array | float:
    return jumps.leaps.size if jumps.leaps else 0.0


def leap_area(jumps: Arrivals) -> Array | float:
    return jumps.leaps.area if jumps.leaps else 0.0


class ByHorizon:
    """Some functions of a jump, summed up to the steps `ends`, for `paths` in whole blocks."""

    def __init__(self, terms: Sequence[OfEachJump], ends: Sequence[int], paths: range) -> None:
        self._terms, self._ends, self._paths = terms, np.array(ends), paths
        # There is one stretch more, since a slab may pass the last end.
        self._sums = np.zeros((len(terms), len(ends) + 1, len(paths)))

    def __call__(self, jumps: Arrivals) -> None:
        # A table by step is much quicker than a search and a remainder for each jump.
        stretches = self._ends.searchsorted(jumps.first_step + _STEPS, "right")
        column = jumps.first_path - self._paths.start
        shifts = stretches * len(self._paths) + (column - _STEPS * BLOCK)
        cells = jumps.cells + shifts.take(jumps.cells // BLOCK)
        for sums, term in zip(self._sums, self._terms, strict=True):
            np.add.at(sums.reshape(-1), cells, term(jumps))

    @property
    def sums(self) -> Array:
        """With the shape (terms, horizons, paths)."""
        return self._sums[:, :-1].cumsum(axis=1)


class ByRow:
    """A function of a jump, summed between one row and the next, for `paths`."""

    def __init__(self, term: OfEachJump, paths: range, steps: int, every: int) -> None:
        self._term, self._first, self._every = term, paths.start, every
        self.sums: Array = np.broadcast_to(0.0, (len(paths), steps // every))  # no memory, as yet

    def __call__(self, jumps: Arrivals) -> None:
        if not self.sums.flags.writeable:
            self.sums = np.zeros(self.sums.shape)
        steps, paths = np.divmod(jumps.cells, BLOCK)
        paths += jumps.first_path - self._first
        rows = (steps + jumps.first_step) // self._every
        inside = (paths >= 0) & (paths < len(self.sums)) & (rows < self.sums.shape[1])
        cells = paths * self.sums.shape[1] + rows
        terms = np.broadcast_to(self._term(jumps), cells.shape)
        np.add.at(self.sums.reshape(-1), cells[inside], terms[inside])
