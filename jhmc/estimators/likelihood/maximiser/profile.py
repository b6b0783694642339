"""The profile likelihood of t = weights·(x − x̂), and where its signed root reaches a value."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jhmc.estimators.likelihood.maximiser.search import Optimum, Point, bfgs
from jhmc.model.statistics import Array

NEAR_ROOT = 0.3  # from this near an end, Newton's step goes the rest of the way
# What the other parameters could still gain, in log likelihood. Under the first, the curvature at
# the optimum is trusted to tell it. Else the profile is bent, and they climb to within the second.
REGULAR, SETTLED = 0.15, 0.01
FAR = 0.8  # in any coordinate: there the curvature is not trusted either
TRIES, CLIMBS = 12, 15  # of values of t for one end, and of BFGS steps at each


class OnProfile(NamedTuple):
    distance: float  # |t|
    x: Array
    root: float  # its size
    power: float  # of the distance, as which the root grows here


class Profile:
    def __init__(self, optimum: Optimum, weights: Array) -> None:
        self.optimum, variance = optimum, weights @ optimum.covariance @ weights
        self._weights = weights
        self.se = math.sqrt(variance)
        self.path = optimum.covariance @ weights / variance  # how x moves with t, at first
        self.across: Array = optimum.covariance - variance * np.outer(self.path, self.path)
        # A regular end shows the other where to look: the profile runs near x̂ + path·t + bend·t²,
        # and its root near exp(skew·t)·t/se.
        self._bend: Array = np.zeros(len(weights))
        self._skew = 0.0

    def end(self, root: float, limit: float) -> float:
        """The t at this signed root. Infinite if that is beyond `limit`, or is not found."""
        side, target = math.copysign(1, root), abs(root)
        room, inverse, grid = side * limit, self.across, self.optimum.grid
        distance = target * self.se * math.exp(np.clip(-self._skew * root * self.se, -0.3, 0.3))
        distance = min(distance, 2 * FAR / np.abs(self.path).max())
        inside, outside = 0.0, math.inf
        # A point this high is well inside the interval, however much higher it could climb.
        enough = self.optimum.value - max(target - 2 * NEAR_ROOT, 0) ** 2 / 2
        visited = [OnProfile(0.0, self.optimum.x, 0.0, 1.0)]
        for attempt in range(TRIES if room > 0 else 0):
            distance = min(distance, room)
            start = self.optimum.objective.at(self._guess(visited, side, distance), grid)
            if start.value == -math.inf:
                distance, visited = (inside + distance) / 2, visited[:1]
                continue
            point, inverse = bfgs(self.optimum.objective, start, inverse, REGULAR, CLIMBS, enough)
            here = self._settle(point, inverse, side, distance)
            regular = attempt == 0 and point is start and distance * np.abs(self.path).max() < FAR
            if not regular and abs(here.root - target) < 2 * NEAR_ROOT:
                point, inverse = bfgs(
                    self.optimum.objective, point, inverse, SETTLED, CLIMBS, enough
                )
                here = self._settle(point, inverse, side, distance)
            grid = point.grid
            visited.append(here)
            guess = distance * (target / here.root) ** (1 / np.clip(here.power, 0.3, 3))
            if abs(here.root - target) < NEAR_ROOT * min(here.power, 1) or outside < 1.02 * inside:
                if attempt < 2:
                    t = side * distance
                    self._bend = (here.x - self.optimum.x - t * self.path) / t**2
                    self._bend /= max(1, 2 * np.abs(self._bend * t * t).max())
                    self._skew = math.log(here.root * self.se / distance) / t
                return side * min(guess, outside)
            if here.root > target:
                outside = distance
            elif distance == room:
                break
            else:
                inside = distance
            if not inside < guess < outside:
                guess = (inside + min(outside, 4 * distance)) / 2
            distance = min(guess, 2.5 * inside, inside + 3 * FAR) if inside else guess
        return side * outside

    def _guess(self, visited: list[OnProfile], side: float, distance: float) -> Array:
        """Of x: on the line through the two nearest points that are known to be on the profile."""
        if len(visited) == 1:
            return self.optimum.x + side * distance * self.path + distance**2 * self._bend
        one, other = sorted(visited, key=lambda each: abs(each.distance - distance))[:2]
        share = (distance - one.distance) / (other.distance - one.distance or math.inf)
        x = one.x + max(share, -2) * (other.x - one.x)
        return np.asarray(x + (side * distance - self._weights @ (x - self.optimum.x)) * self.path)

    def _settle(self, point: Point, inverse: Array, side: float, distance: float) -> OnProfile:
        """By a step of Newton's in the other parameters, if they are near enough for one."""
        rest = inverse @ point.gradient
        if point.gradient @ rest / 2 > REGULAR:
            rest *= 0
        value = point.value + float(point.gradient @ rest) / 2
        root = math.sqrt(max(2 * (self.optimum.value - value), 1e-4))
        power = -side * distance * float(point.gradient @ self.path) / root**2
        return OnProfile(distance, point.x + rest, root, power)


def interval(
    optimum: Optimum, weights: Array, roots: Sequence[float], limits: Sequence[float]
) -> list[float]:
    """The t at each signed root. A rival maximum that is high enough takes the end further."""
    profile = Profile(optimum, weights)
    ends = [profile.end(root, limit) for root, limit in zip(roots, limits, strict=True)]
    for rival in optimum.rivals:
        profile, offset = Profile(rival, weights), float(weights @ (rival.x - optimum.x))
        for k, (root, limit) in enumerate(zip(roots, limits, strict=True)):
            if (left := root**2 - 2 * (optimum.value - rival.value)) > NEAR_ROOT**2:
                end = offset + profile.end(math.copysign(math.sqrt(left), root), limit - offset)
                ends[k] = max(ends[k], end) if root > 0 else min(ends[k], end)
    return ends
