"""The numbers that a fit reports, each with its standard error and 95% interval."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from jhmc.estimators.contract import Estimate
from jhmc.estimators.likelihood.maximiser.profile import interval
from jhmc.estimators.likelihood.maximiser.search import Optimum
from jhmc.estimators.likelihood.maximiser.space import Coordinate
from jhmc.estimators.likelihood.parts.part import Part
from jhmc.estimators.likelihood.parts.variance import SquareRoot, feller_ratio
from jhmc.model.statistics import Array


def sandwich_variance(influence: Array) -> float:
    """The variance of a sum of steps' shares. A wrong model may correlate them (Newey–West)."""
    width = max(1, round(len(influence) ** (1 / 3)))
    sums = np.convolve(influence, np.ones(width))
    return max(float(sums @ sums) / width, float(influence @ influence))


class Output:
    """One whose estimate is known at once. A held parameter's has only a value."""

    room = (math.inf, math.inf)  # between it and each of its limits, in its coordinate
    open_ends = (False, False)  # of its interval: where the data do not close it

    def __init__(self, estimate: Estimate) -> None:
        self._estimate, self.held = estimate, estimate.se is None

    @property
    def estimate(self) -> Estimate:
        return self._estimate


class Profiled(Output):
    """coordinate.value(x), where x moves as weights·(the optimum's x).

    Its profile is followed only once its interval is asked for.
    """

    def __init__(
        self, optimum: Optimum, coordinate: Coordinate, weights: Array, x: float, part: Part
    ) -> None:
        self._optimum, self._coordinate, self._weights, self._x = optimum, coordinate, weights, x
        self._plain = np.float64(weights @ optimum.covariance @ weights)
        # Never narrower than the model's own: in a short series the sandwich is the noisier.
        variance = max(float(self._plain), sandwich_variance(optimum.influence @ weights))
        super().__init__(
            Estimate(float(coordinate.value(x)), float(coordinate.slope(x)) * variance**0.5)
        )
        self.room, self.with_interval = (x - coordinate.low, coordinate.high - x), True
        self.roots = np.multiply(part.roots(coordinate.name, optimum, weights), 1.0)
        self.roots *= np.sqrt(variance / self._plain)

    @cached_property
    def _ends(self) -> list[float]:
        limits = (-self.room[0], self.room[1])
        return interval(self._optimum, self._weights, self.roots.tolist(), limits)

    @property
    def open_ends(self) -> tuple[bool, bool]:  # type: ignore[override]
        """Without an interval, the curvature's ends stand in for the profile's."""
        if self.with_interval:
            return math.isinf(self._ends[0]), math.isinf(self._ends[1])
        below, above = np.abs(self.roots) * np.sqrt(self._plain) > self.room
        return bool(below), bool(above)

    @property
    def estimate(self) -> Estimate:
        return self.profiled if self.with_interval else self._estimate

    @property
    def profiled(self) -> Estimate:
        low, high = (float(self._coordinate.value(self._x + end)) for end in self._ends)
        return self._estimate._replace(low=low, high=high)


def outputs_of(optimum: Optimum, parts: Iterable[Part], names: Iterable[str]) -> dict[str, Output]:
    """Of those parameters that the model has."""
    space, owners = optimum.space, {name: part for part in parts for name in part.names}
    outputs: dict[str, Output] = {}
    for name in names:
        if name in space.held:
            outputs[name] = Output(Estimate(space.held[name]))
        elif name in space.names:
            k = space.names.index(name)
            weights = np.eye(len(optimum.x))[k]
            outputs[name] = Profiled(
                optimum, space.coordinates[k], weights, optimum.x[k], owners[name]
            )
    return outputs


def feller_output(optimum: Optimum, variance: SquareRoot) -> Output:
    ratio, weights = (
        float(feller_ratio(optimum.parameters)),
        optimum.with_slope(lambda p: np.log(feller_ratio(p)))[1].round(),
    )
    if not weights.any():
        return Output(Estimate(ratio))
    coordinate = Coordinate("feller_ratio", "exp", ratio, low=-6, high=6)
    return Profiled(optimum, coordinate, weights, 0.0, variance)
