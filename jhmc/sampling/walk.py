"""A batch of paths that advances over a grid, in either loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from jhmc.model.jumps import JumpLaw
from jhmc.model.parameters import Model
from jhmc.model.statistics import Array
from jhmc.sampling.jump_slabs import SLAB, slabs
from jhmc.sampling.loops import batched, compiled
from jhmc.sampling.loops.terms import BLOCK, Tally
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.streams import Role, Variate, starts, stream

Engine = Literal["numpy", "numba"]
Tick = Callable[[], None]  # called often; it raises to abandon the work

BATCH = {"numpy": 50 * BLOCK, "numba": BLOCK}  # the paths that each loop takes at a time
_DRAWS_AHEAD = 128_000  # of each variate: enough to hide the calls, few enough to stay in cache

_B = Variate(Role.B, "standard_normal")
_SMALL_JUMPS = Variate(Role.SMALL_JUMPS, "standard_normal")
_NOTHING = np.empty((0, 0, 0))


@dataclass(frozen=True)
class Grid:
    """All that decides the paths on a grid, and the loop that makes them."""

    model: Model
    jumps: JumpLaw | None
    scheme: str
    dt: float
    seed: int
    engine: Engine = "numpy"

    def steps(self, T: float) -> int:
        return round(T / self.dt)


class Walk:
    """The paths of `blocks`, or the first `width` of them, with the sums of a tally."""

    def __init__(
        self, grid: Grid, blocks: range, tally: Tally, tick: Tick, width: int | None = None
    ) -> None:
        engine = compiled if grid.engine == "numba" else batched
        paths, seed = len(blocks) * BLOCK, grid.seed
        self.grid, self._tick, self._width, self._done = grid, tick, width or paths, 0
        self._recipe = recipe = SCHEMES[grid.scheme].recipe(grid.model, grid.dt)
        self._loop = engine.loop(recipe, tally)

        variates = (*recipe.variates, _B) if tally.prices else recipe.variates
        self._sources = [engine.source(variate, seed, blocks) for variate in variates]
        self._draws = np.empty((len(variates), max(_DRAWS_AHEAD // paths, 1), paths))

        self._jumps: Array = np.zeros((3, 1, paths))
        self._slabs = None
        if grid.jumps and tally.prices:
            self._slabs = slabs(
                grid.jumps,
                grid.dt,
                tally.jump_layers,
                [stream(seed, Role.JUMPS, block) for block in blocks],
                lambda: engine.source(_SMALL_JUMPS, seed, blocks),
                tick,
            )

        self.Y_0 = starts(grid.model, seed, blocks, BLOCK)
        self._state = np.zeros((2 + tally.sums, paths))
        self._state[0], self._state[1] = np.sqrt(self.Y_0), self.Y_0
        self.values = self._state[1:]  # Y, and then the sums

    def advance_to(self, end: int, seen: Array = _NOTHING, every: int | None = None) -> None:
        """Walk on to step `end`. After `every` steps, the first rows of `values` go into `seen`.

        Its shape is (rows, paths, times), and its paths are the last of those that move.
        """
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
                self._recipe.constants,
                self._recipe.return_constants,
                self._state,
                self._width,
                self._draws,
                self._jumps,
                start,
                stop,
                seen,
                every or end + 1,
            )
            self._done = stop
