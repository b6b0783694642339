"""For one step length: H, and the moments of A − h²/H, over ζ and the normal score of H."""

import math
from typing import Any

import numpy as np

from jhmc.errors import RunError
from jhmc.model.statistics import Array
from jhmc.sampling.gridfree.bridge import Bridge
from jhmc.sampling.gridfree.hartman_watson import log_theta
from jhmc.sampling.gridfree.interpolation import interpolate

MAX_SCORE = 7.0  # a normal passes ±7 with probability 3e-12
_SCORES = np.linspace(-MAX_SCORE, MAX_SCORE, 225)
_FALL = 34.0  # H is followed until the density of log H has fallen by e^−34
_NODES = 56  # values of H at which ϑ is evaluated, for each ζ
_CELLS = 768  # over which the density of H is summed


class StepTable:
    """log H and `Bridge.level_moments`, at evenly spaced ζ from `low` to `high`.

    For a large F each moment is close to a steep parabola in ζ, with its floor where Y settles.
    So look-up is quadratic in ζ, and of the moments themselves: their logs have a sharp notch.
    """

    def __init__(self, low: float, high: float, knots: Array, rows: int) -> None:
        """Spread `knots`, of shape (ζ, 3, score), over enough rows for a fast look-up."""
        self._recipe = low, high, knots, rows
        self._low, self._per_zeta, self._rows = low, (rows - 1) / (high - low), rows
        fine = interpolate(knots, np.linspace(0, 1, rows)[:, None, None])
        self._values = fine.transpose(1, 0, 2).reshape(3, -1)

    def __reduce__(self) -> tuple[Any, ...]:
        return StepTable, self._recipe  # the knots are several times smaller than the rows

    @classmethod
    def build(
        cls, nu: float, bridge: Bridge, low: float, high: float, coarseness: int = 1
    ) -> "StepTable":
        """Most of the work is ϑ. With a `coarseness` of n it is evaluated at n times fewer ζ."""
        # Interpolation errs by F times a power of the spacing.
        knots = max(40, math.ceil((high - low) * (1 + nu) ** (1 / 6) / 0.2))
        zeta = np.linspace(low, high, knots // coarseness)
        rows = max(128, math.ceil((high - low) * (1 + nu) ** (1 / 4) / 0.08))
        return cls(low, high, _knots(nu, bridge, zeta), rows)

    def look_up(self, zeta: Array, score: Array) -> tuple[Array, Array, Array]:
        """H, and the two level moments. All are NaN outside the table."""
        columns = len(_SCORES)
        x = (zeta - self._low) * self._per_zeta
        y = (score + MAX_SCORE) * ((columns - 1) / (2 * MAX_SCORE))
        outside = ~((x >= 0) & (x < self._rows - 1) & (y >= 0) & (y < columns - 1))
        x[outside] = y[outside] = 0
        row, column = np.minimum(np.floor(x), self._rows - 3), np.floor(y)
        corner = (row * columns + column).astype(np.intp)
        x -= row
        y -= column
        x[outside] = np.nan
        bend = (x - 1) / 2

        def read(values: Array) -> Array:
            first, second, third = (
                _blend(line.take(corner), line[1:].take(corner), y)
                for line in (values, values[columns:], values[2 * columns :])
            )
            third -= second
            second -= first
            return first + x * _blend(second, third, bend)  # Newton's form of the parabola

        log_H, mean, variance = map(read, self._values)
        return np.exp(log_H), mean, variance


def _blend(a: Array, b: Array, share: Array) -> Array:
    """a + share·(b − a), written over b: this is the sampler's inner loop."""
    b -= a
    b *= share
    b += a
    return b


class _LawOfH:
    """The density of H given each ζ, on an axis v with log H = mode + width·sinh v.

    The sinh serves both a peak of width 1e-5 and, at ν = 0, a tail that passes 1e25.
    """

    def __init__(self, nu: float, zeta: Array) -> None:
        self.zeta = zeta
        n = np.hypot(nu, 1 / (1 + np.abs(zeta)))
        log_ratio = np.log(n) - zeta
        asinh = np.arcsinh(np.exp(np.minimum(log_ratio, 30))) + np.maximum(log_ratio - 30, 0)
        self.mode = np.log(asinh / n)  # both are only approximate
        self.width = (1 + 3 * np.exp(zeta) + nu * asinh) ** -0.5
        self.pull = nu**2 * np.exp(self.mode) / 2

    def offset(self, v: Array) -> Array:
        """log H − mode."""
        return self.width * np.sinh(v)

    def log_density(self, offset: Array, ell: Array) -> Array:
        """Of log H, up to a constant: log(H·exp(−ν²H/2)·ϑ(z,H))."""
        return ell + offset - self.pull * np.expm1(offset)

    def support(self) -> Array:
        """The v on each side at which the density has become negligible, by bisection."""

        def height(v: Array) -> Array:
            offset = self.offset(v)
            return self.log_density(offset, log_theta(self.zeta, self.mode + offset).value)

        inner = np.zeros((2, len(self.zeta)))
        outer = inner + np.array([[-3.5], [6.0]])
        floor = height(inner) - _FALL
        for _ in range(8):
            middle = (inner + outer) / 2
            inside = height(middle) > floor
            inner, outer = np.where(inside, middle, inner), np.where(inside, outer, middle)
        return outer


def _knots(nu: float, bridge: Bridge, zeta: Array) -> Array:
    law = _LawOfH(nu, zeta)
    left, right = law.support()

    def v(where: Array) -> Array:
        return left + where * (right - left)

    offset = law.offset(v(np.linspace(0, 1, _NODES)[:, None]))
    ell = log_theta(zeta, law.mode + offset)
    moments = np.stack(bridge.level_moments(zeta, np.exp(law.mode + offset), ell), axis=1)
    if not np.all(moments > 0):
        raise RunError(
            f"the grid-free table lost its precision at a Feller ratio of {1 + nu:g} and "
            f"κ·step = {bridge.h:g}. Please report this, and use a grid meanwhile"
        )

    # Only ℓ is interpolated, less its steep tangent. The factor exp(−ν²H/2) is applied in each
    # cell, since for small ν it cuts the tail off between two nodes.
    centres = (np.arange(_CELLS)[:, None] + 0.5) / _CELLS
    fine = law.offset(v(centres))
    fine_ell = interpolate(ell.value - law.pull * offset, centres) + law.pull * fine
    log_density = law.log_density(fine, fine_ell)
    where = _quantiles(np.exp(log_density - log_density.max(axis=0)) * np.cosh(v(centres)))

    log_H = law.mode + law.offset(v(where))
    moments = np.exp(interpolate(np.log(moments), where[:, None]))
    return np.concatenate([log_H[:, None], moments], axis=1).T.copy()


def _quantiles(mass: Array) -> Array:
    """Where in [0, 1] each column of cell masses reaches each normal score."""
    mass = mass + 1e-300
    # Log odds, summed from both ends, keep both tails' digits and are nearly linear.
    odds = np.log(mass.cumsum(axis=0)[:-1]) - np.log(mass[::-1].cumsum(axis=0)[-2::-1])
    tail = np.log([math.erfc(score / math.sqrt(2)) for score in _SCORES])
    edges = np.arange(1, len(mass)) / len(mass)
    return np.stack([np.interp(tail[::-1] - tail, column, edges) for column in odds.T], axis=1)
