"""The values that θ or κ could have, from 0 to ∞, laid along an axis that is easy to search."""

import math
from typing import Protocol

import numpy as np

from jhmc.estimators.calibrated import roots
from jhmc.estimators.calibrated.roots import Quadratic, Tested
from jhmc.model.statistics import Array


class Candidates(Protocol):
    """The values of a parameter for each path, along an axis x on which r falls smoothly."""

    q: Quadratic

    def __init__(self, q: Quadratic) -> None: ...

    def reaching(self, r: float) -> Array:
        """The x at which the signed root is r, or the end of the axis if it never is."""

    def test(self, x: Array) -> Tested: ...

    def value(self, x: Array) -> Array: ...


class KappaCandidates:
    """x is κ itself."""

    def __init__(self, q: Quadratic) -> None:
        self.q = q

    def reaching(self, r: float) -> Array:
        return np.maximum(self.q.kappa - r * self.q.sd_kappa, 0)

    def test(self, x: Array) -> Tested:
        return roots.for_kappa(self.q, x)

    def value(self, x: Array) -> Array:
        return x


class ThetaCandidates:
    """x² is the angle from the half line of θ = 0 to θ's, in the plane of κ/sd_kappa and c/sd_c.

    Within a right angle of the MLE's direction, r is the MLE's distance times the sine of the
    angle between them. The square is for θ near 0, where the critical values move like √θ.
    """

    def __init__(self, q: Quadratic) -> None:
        self.q = q
        self._unit = q.sd_c / q.sd_kappa
        self._zero = -np.arctan(q.m / self._unit)  # angles are 0 at θ = m, and π/2 at θ = ∞

    def reaching(self, r: float) -> Array:
        q, distance = self.q, roots.distance_from_no_drift(self.q)
        direction = np.arctan2(q.c / q.sd_c, q.kappa / q.sd_kappa)
        turn = np.arcsin(r / np.maximum(distance, abs(r) + 1e-300))
        turn[distance < abs(r)] = math.copysign(math.inf, r)
        return self._x(direction - turn)

    def position(self, theta: float) -> Array:
        return self._x(np.arctan((theta - self.q.m) / self._unit))

    def test(self, x: Array) -> Tested:
        return roots.for_theta(self.q, self._theta(x))

    def value(self, x: Array) -> Array:
        return np.select([x == 0, x >= self._x(math.inf)], [0, math.inf], self._theta(x))

    def _x(self, angle: Array | float) -> Array:
        return np.sqrt(np.clip(angle, self._zero, math.pi / 2) - self._zero)

    def _theta(self, x: Array) -> Array:
        angle = np.minimum(self._zero + x**2, math.pi / 2)  # whose tangent is finite in floats
        return np.maximum(self.q.m + self._unit * np.tan(angle), 1e-12 * self.q.m)  # and never 0
