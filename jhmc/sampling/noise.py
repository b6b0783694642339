"""Noise on the observed log prices."""

from typing import NamedTuple

from jhmc.model.statistics import Array
from jhmc.sampling.grid import Grid
from jhmc.sampling.loops import compiled
from jhmc.sampling.streams import Role, Variate, stream

_NORMAL = Variate(Role.NOISE, "standard_normal")
_WORTH_COMPILING = 1000  # draws of a path; with fewer, entering compiled code costs more


class Noise(NamedTuple):
    """Independent normal errors, at times `every` apart."""

    sd: float
    every: float

    def of_path(self, grid: Grid, T: float, path: int) -> Array:
        """From time 0 to T. They are keyed to the path, so a longer T keeps the first ones."""
        size = round(T / self.every) + 1
        if grid.engine == "numba" and size >= _WORTH_COMPILING:
            errors = compiled.draw(_NORMAL, grid.seed, path, size)
        else:
            errors = stream(grid.seed, Role.NOISE, path).standard_normal(size)
        errors *= self.sd
        return errors
