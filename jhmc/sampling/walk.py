"""A batch of paths that advances over a grid, in either loop."""

from collections.abc import Sequence

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.grid import Grid, Tick
from jhmc.sampling.jump_slabs import SLAB, Listener, slabs
from jhmc.sampling.loops import batched, compiled
from jhmc.sampling.loops.body import Body
from jhmc.sampling.loops.martingale_terms import MartingaleTally, Weights, own_normal, standardised
from jhmc.sampling.loops.terms import BLOCK, Tally
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.streams import Role, Variate

BATCH = {"numpy": 50 * BLOCK, "numba": BLOCK}  # the paths that each loop takes at a time
_DRAWS_AHEAD = 128_000  # of each variate: enough to hide the calls, few enough to stay in cache

_B = Variate(Role.B, "standard_normal")
_SMALL_JUMPS = Variate(Role.SMALL_JUMPS, "standard_normal")


class Walk:
    """The paths of `blocks`, or the first `width` of them, with the sums of a tally.

    `values` has a column for each path. Its rows are Y, the tally's sums, and those of `controls`.
    The `listeners` hear of every jump, and `Y_0` overrides the model's start.
    """

    def __init__(
        self,
        grid: Grid,
        blocks: range,
        tally: Tally,
        tick: Tick,
        *,
        width: int | None = None,
        controls: MartingaleTally | None = None,
        listeners: Sequence[Listener] = (),
        Y_0: Array | None = None,
    ) -> None:
        engine = compiled if grid.engine == "numba" else batched
        paths, seed, scheme = len(blocks) * BLOCK, grid.seed, SCHEMES[grid.scheme]
        self.grid, self._tick, self._width, self._done = grid, tick, width or paths, 0
        self.recipe = recipe = scheme.recipe(grid.model, grid.dt)
        self._weights = Weights.of(grid.model, grid.dt)
        innovation = own_normal if scheme.has_dw else standardised
        leaps = tally.prices and grid.variance_jumps is not None
        self._loop = engine.loop(
            Body(recipe.step, recipe.log_return, tally, innovation, controls, leaps)
        )

        variates = (*recipe.variates, _B) if tally.prices else recipe.variates
        assert len(variates) <= 6, "lengthen `compiled.column`"
        self._sources = [engine.source(variate, seed, blocks) for variate in variates]
        self._draws = np.empty((len(variates), max(_DRAWS_AHEAD // paths, 1), paths))

        self._jumps: Array = np.zeros((3, 1, paths))
        self._slabs = None
        if grid.jumps and tally.prices:
            self._slabs = slabs(
                grid,
                blocks,
                tally.jump_layers,
                lambda: engine.source(_SMALL_JUMPS, seed, blocks),
                listeners,
                tick,
            )

        self.Y_0 = grid.starts(blocks) if Y_0 is None else Y_0
        self._state = np.zeros((2 + tally.sums + (controls.sums if controls else 0), paths))
        self._state[0], self._state[1] = np.sqrt(self.Y_0), self.Y_0
        self.values = self._state[1:]
        self._snapshots: Array = np.empty((0, 0, 0))
        self._snapshot_rows, self._every = np.empty(0, np.intp), 2**62

    def watch(self, rows: Sequence[int], every: int, series: Array) -> None:
        """Fill `series` with those rows of `values`, now and after `every` so many steps.

        Its shape is (rows, paths, times), and its paths are the last of those that move.
        """
        self._series, self._snapshot_rows, self._every = series, np.array(rows) + 1, every
        # The loops fill a small array across the paths, which is then turned while it is in cache.
        times, paths = self._draws.shape[1:]
        self._snapshots = np.empty((len(rows), times // every + 1, paths))
        self._watched = slice(self._width - series.shape[1], self._width)
        series[:, :, 0] = self._state[self._snapshot_rows, self._watched]

    def at_horizons(self, horizons: Sequence[float]) -> Array:
        """Walk on, and give `values` at each horizon, with the shape (horizons, rows, paths)."""
        out = np.empty((len(horizons), *self.values.shape))
        for row, T in zip(out, horizons, strict=True):
            self.advance_to(self.grid.steps(T))
            row[:] = self.values
        return out

    def advance_to(self, end: int) -> None:
        """Walk on to step `end`."""
        while (start := self._done) < end:
            self._tick()
            stop = min(end, start + self._draws.shape[1])
            if self._slabs:
                if start % SLAB == 0:
                    self._jumps = next(self._slabs)
                stop = min(stop, start - start % SLAB + SLAB)
            for row, fill in enumerate(self._sources):
                fill(self._draws[row, : stop - start])
            self._loop(
                self.recipe.constants,
                self.recipe.return_constants,
                self._weights,
                self._state,
                self._width,
                self._draws,
                self._jumps,
                start,
                stop,
                self._snapshots,
                self._snapshot_rows,
                self._every,
            )
            first, last = start // self._every, stop // self._every
            if last > first:
                taken = self._snapshots[:, : last - first, self._watched]
                self._series[:, :, first + 1 : last + 1] = taken.swapaxes(1, 2)
            self._done = stop
