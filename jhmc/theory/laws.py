"""The two limit laws of Section 5, each with `pdf`, `cdf` and `ppf` as in scipy.stats."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from jhmc.model.statistics import Array

# scipy.special is imported where it is used: most commands never need it.


@dataclass(frozen=True)
class StandardNormal:
    """The limit of every scaled error but that of μ at a Feller ratio of 1."""

    def pdf(self, x: ArrayLike) -> Array:
        return np.exp(-np.square(x) / 2) / math.sqrt(2 * math.pi)

    def cdf(self, x: ArrayLike) -> Array:
        from scipy.special import ndtr

        return ndtr(x)

    def ppf(self, p: ArrayLike) -> Array:
        from scipy.special import ndtri

        return ndtri(p)


@dataclass(frozen=True)
class NormalProduct:
    """The law of scale·(ρ/𝒯 + √(1−ρ²)·Z/√𝒯), in (5.9) and (6.6).

    1/𝒯 is a squared normal, so this is a product of two normals with correlation ρ. In polar
    coordinates it is scale·E·(ρ + cos φ), with E exponential and φ uniform on (0, π).
    """

    rho: float
    scale: float = 1.0

    def pdf(self, x: ArrayLike) -> Array:
        """(D.1) in closed form. It is infinite at 0."""
        from scipy.special import k0e

        u = np.asarray(x) / (self.scale * (1 - self.rho**2))
        height = math.pi * self.scale * math.sqrt(1 - self.rho**2)
        return np.exp(self.rho * u - np.abs(u)) * k0e(np.abs(u)) / height

    def cdf(self, x: ArrayLike) -> Array:
        """The distribution function, by quadrature over φ."""
        z = np.asarray(x, dtype=float) / self.scale
        out, up = np.empty_like(z), z > 0
        out[up], out[~up] = 1 - _tail(z[up], self.rho), _tail(-z[~up], -self.rho)
        return out[()]

    def ppf(self, p: ArrayLike) -> Array:
        """The quantile function, by bisection."""
        p = np.asarray(p, dtype=float)
        sign = np.where(p > self.cdf(0.0), 1.0, -1.0)
        low, high = np.full_like(p, -40.0), np.full_like(p, 7.5)
        for _ in range(52):  # bisect log|x|, since the law has a spike at 0
            middle = (low + high) / 2
            further = sign * (p - self.cdf(sign * self.scale * np.exp(middle))) > 0
            low, high = np.where(further, middle, low), np.where(further, high, middle)
        inside = sign * self.scale * np.exp(low)
        return np.select([(p > 0) & (p < 1), p == 0, p == 1], [inside, -np.inf, np.inf], np.nan)[()]


def _tail(z: Array, rho: float) -> Array:
    """P(E·(ρ + cos φ) > z) for z ≥ 0, by the tanh-sinh rule over the φ with ρ + cos φ > 0."""
    edge, step, total = math.acos(-rho), 1 / 16, np.zeros_like(z)
    for t in np.arange(-3.125, 3.13, step):
        u = math.pi / 2 * math.sinh(t)
        gap = edge / (1 + math.exp(2 * u))  # edge − φ, kept apart so that nothing cancels
        size = 2 * math.sin(edge - gap / 2) * math.sin(gap / 2)  # ρ + cos φ
        total += math.cosh(t) / math.cosh(u) ** 2 * np.exp(-z / size)
    return total * edge * step / 4


Law = StandardNormal | NormalProduct
