"""A batch of paths that advances over a grid, in either loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from jhmc.model.jumps import JumpLaw
from jhmc.model.parameters import Model
from jhmc.model.statistics import Array
from jhmc.sampling.loops import batched
from jhmc.sampling.loops.terms import BLOCK, Coefficients, Loop, Streams, return_constants
from jhmc.sampling.schemes import SCHEMES
from jhmc.sampling.streams import Role, starts, stream

Engine = Literal["numpy", "numba"]
Tick = Callable[[], None]  # called often; it raises to abandon the work

BATCH = {"numpy": 50 * BLOCK, "numba": BLOCK}  # the paths that each loop takes at a time
SLAB = 512  # steps whose jumps are drawn together; changing it changes every jump
_JUMPS_AT_ONCE = 500_000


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


class Slab(NamedTuple):
    """The steps from `start` to `stop` (rows) of a batch of paths (columns)."""

    start: int
    stop: int
    Y: Array  # at both ends of every step, so with one row more
    X: Array  # log returns, jumps included
    J: Array  # the sum of the log jumps
    L: Array  # ΔL


class Walk:
    def __init__(self, grid: Grid, blocks: range, tick: Tick, *, prices: bool) -> None:
        self.grid, self.blocks, self.tick = grid, blocks, tick
        self.scheme = scheme = SCHEMES[grid.scheme]
        model, shape = grid.model, scheme.gamma_shape
        self.coefficients = Coefficients(
            scheme.constants(model, grid.dt),
            return_constants(model, grid.dt),
            shape(model) if shape else 0.0,
        )
        self.streams = [
            Streams(
                stream(grid.seed, Role.W, block),
                stream(grid.seed, Role.CHI2, block) if shape else None,
                stream(grid.seed, Role.B, block) if prices else None,
            )
            for block in blocks
        ]
        self.state = np.zeros((6, len(blocks) * BLOCK))
        self.state[0] = self.Y_0 = starts(model, grid.seed, blocks, BLOCK)

    def advance(self, n: int) -> None:
        """Take n steps, keeping nothing but the sums."""
        stride = 4_000_000 // self.state.shape[1]  # some tens of milliseconds between ticks
        for first in range(0, n, stride):
            self._loop(min(stride, n - first), None, None)

    def slabs(self, ends: Sequence[int]) -> Iterator[Slab]:
        """Walk to the last of `ends`, in slabs that stop at each of them."""
        paths, jumps = self.state.shape[1], self._jumps()
        for first in range(0, ends[-1], SLAB):
            J, L, drift = next(jumps)
            last = min(first + SLAB, ends[-1])
            for start, stop in pairwise([first, *(e for e in ends if first < e < last), last]):
                Y, X = np.empty((stop - start + 1, paths)), np.empty((stop - start, paths))
                Y[0] = self.state[0]
                self._loop(stop - start, Y[1:], X)
                rows = slice(start - first, stop - first)
                if self.grid.jumps:
                    X += J[rows] + drift if drift else J[rows]
                yield Slab(start, stop, Y, X, J[rows], L[rows])

    def integrals(self) -> Array:
        """Y, I1, I2, the sum form of I3, ∫√Y dW and ∫dW/√Y, so far."""
        h = self.grid.dt
        return self.state * np.array([1, h, h, 1, h**0.5, h**0.5])[:, None]

    def _loop(self, n: int, Y: Array | None, X: Array | None) -> None:
        self.tick()
        loop: Loop = batched.loop
        if self.grid.engine == "numba":
            from jhmc.sampling.loops import compiled

            loop = compiled.loop
        loop(self.scheme, self.coefficients, self.streams, self.state, n, Y, X)

    def _jumps(self) -> Iterator[tuple[Array, Array, float]]:
        """For slab after slab: each step's ΣJ and ΔL, and the drift of L in one step."""
        law, h, paths = self.grid.jumps, self.grid.dt, self.state.shape[1]
        J, L = np.zeros((SLAB, paths)), np.zeros((SLAB, paths))
        while law is None:
            yield J, L, 0.0
        rngs = [stream(self.grid.seed, Role.JUMPS, block) for block in self.blocks]
        duration, drift = SLAB * BLOCK * h, law.drift() * h
        parts = int(law.rate() * duration / _JUMPS_AT_ONCE) + 1
        while True:
            J.fill(0.0)
            L.fill(drift)
            for index, rng in enumerate(rngs):
                for _ in range(parts):
                    self.tick()
                    sizes = law.draw(rng, duration / parts)
                    # Given their number, jumps fall uniformly over the steps and paths.
                    cells = rng.integers(SLAB * BLOCK, size=sizes.size)
                    if len(rngs) > 1:
                        cells += cells // BLOCK * (paths - BLOCK) + index * BLOCK
                    np.add.at(J.ravel(), cells, sizes)
                    np.add.at(L.ravel(), cells, np.expm1(sizes))
            yield J, L, drift
