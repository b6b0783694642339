"""A time grid, with all that decides the paths on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from jhmc.model.jumps import CompoundPoisson, JumpLaw
from jhmc.model.parameters import Model
from jhmc.model.statistics import Array
from jhmc.sampling.loops.terms import BLOCK
from jhmc.sampling.streams import Role, starts, stream
from jhmc.sampling.variance_jumps import VarianceJumps, past_leaps

Engine = Literal["numpy", "numba"]
Tick = Callable[[], None]  # called often; it raises to abandon the work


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

    @property
    def variance_jumps(self) -> VarianceJumps | None:
        law = self.jumps
        if not (isinstance(law, CompoundPoisson) and law.moves_variance):
            return None
        return VarianceJumps(law.intensity, law.variance_mean or 0.0, law.variance_slope or 0.0)

    def starts(self, blocks: range) -> Array | float:
        """Y_0: the model's own, or for each path a draw of the stationary law."""
        Y_0 = starts(self.model, self.seed, blocks, BLOCK)
        if not (self.model.stationary and (law := self.variance_jumps)):
            return Y_0
        rngs = (stream(self.seed, Role.PAST_JUMPS, block) for block in blocks)
        past = [past_leaps(rng, self.model, law, BLOCK) for rng in rngs]
        return Y_0 + np.concatenate(past)
