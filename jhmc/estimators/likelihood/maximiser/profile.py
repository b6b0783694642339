"""The profile likelihood of t = weights·(x − x̂), and where its signed root reaches a value."""

import math

import numpy as np

from jhmc.estimators.likelihood.maximiser.search import Optimum, bfgs
from jhmc.model.statistics import Array

# A point this near an end, in the root and in the log likelihood that the other parameters could
# still gain, is taken the rest of the way by Newton's step, with an error of about 0.02 se.
NEAR_ROOT, NEAR_PROFILE = 0.35, 0.25
TRIES, CLIMBS = 10, 6  # of values of t for one end, and of BFGS steps at each


class Profile:
    def __init__(self, optimum: Optimum, weights: Array) -> None:
        self.optimum, variance = optimum, weights @ optimum.covariance @ weights
        self.se = math.sqrt(variance)
        # The profile runs near x̂ + path·t + bend·t², and its root near exp(skew·t)·t/se.
        self.path = optimum.covariance @ weights / variance
        self.bend: Array = np.zeros(len(weights))
        self.skew = 0.0
        self.across: Array = optimum.covariance - variance * np.outer(self.path, self.path)
        self.regular = False  # whether the last end lay where it was first sought

    def end(self, root: float, limit: float) -> float:
        """The t at this signed root. Infinite if that is beyond `limit`, or is not found."""
        side, target = math.copysign(1, root), abs(root)
        room, inverse = side * limit, self.across
        t = target * self.se * math.exp(np.clip(-self.skew * root * self.se, -0.3, 0.3))
        if self.regular and t < room:
            # The other end showed the profile's bend, so its value alone will do here.
            reached = self._root(
                self.optimum.objective.at(self._x(side * t), self.optimum.grid, False).value
            )
            if abs(reached - target) < NEAR_ROOT / 2:
                return side * _newton(t, reached, 1 + math.log(reached * self.se / t), target)
        t = min(t, 1.5 / np.abs(self.path).max())
        inside, outside = 0.0, math.inf
        for attempt in range(TRIES if room > 0 else 0):
            t = min(t, room)
            start = self.optimum.objective.at(self._x(side * t), self.optimum.grid)
            if start.value == -math.inf:
                t, self.bend = (inside + t) / 2, 0 * self.bend
                continue
            point, inverse = bfgs(
                self.optimum.objective, start, inverse, NEAR_PROFILE, limit=CLIMBS
            )
            rest = inverse @ point.gradient
            if point.gradient @ rest / 2 > NEAR_PROFILE:
                rest *= 0
            reached = self._root(point.value + float(point.gradient @ rest) / 2)
            self.bend = (point.x + rest - self.optimum.x - side * t * self.path) / t**2
            power = -side * t * float(point.gradient @ self.path) / reached**2
            guess = _newton(t, reached, power, target)
            if abs(reached - target) < NEAR_ROOT * min(power, 1) or outside < 1.02 * inside:
                self.regular = attempt == 0 and point is start
                self.skew = math.log(reached * self.se / t) / (side * t)
                return side * min(guess, outside)
            if reached > target:
                outside = t
            elif t == room:
                break
            else:
                inside = t
            t = guess if inside < guess < outside else (inside + min(outside, 4 * t)) / 2
            t = min(t, 2.5 * inside) if inside else t
        self.bend = 0 * self.bend
        return side * outside

    def _x(self, t: float) -> Array:
        return self.optimum.x + t * self.path + t * t * self.bend

    def _root(self, value: float) -> float:
        return math.sqrt(max(2 * (self.optimum.value - value), 1e-12))


def _newton(t: float, root: float, power: float, target: float) -> float:
    """Where the root reaches `target`, if it grows as t to this power."""
    return float(t * (target / root) ** (1 / max(power, 0.3)))
