"""What every part of a model has."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from jhmc.estimators.likelihood.maximiser.search import Optimum
from jhmc.estimators.likelihood.maximiser.space import Coordinate, Parameters
from jhmc.model.statistics import Array
from jhmc.theory.intervals import Z95

LOG_2PI = math.log(2 * math.pi)


class Part:
    declared: ClassVar[tuple[Coordinate, ...]] = ()  # its parameters, before any data are seen
    coordinates: Sequence[Coordinate] = ()  # the same, with units and starts that suit the data
    other_guesses: Sequence[Mapping[str, float]] = ()  # where there may be other maxima

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(c.name for c in self.coordinates)

    def cost(self, p: Parameters) -> Any:
        """A penalty on its parameters together, beyond each one's prior."""
        return 0.0

    def roots(self, name: str, optimum: Optimum, weights: Array) -> tuple[float, float]:
        """The profile's signed roots at which the 95% interval of `name`, weights·x, ends."""
        return -Z95, Z95
