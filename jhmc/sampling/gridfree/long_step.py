"""One step: from X to X′, with the integrals A and H on the way."""

import math
from typing import NamedTuple

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.gridfree.bridge import Bridge
from jhmc.sampling.gridfree.tables import StepTable


class StepNoise(NamedTuple):
    """The independent draws that a step takes, with one of each for a path."""

    push: Array  # normal, for X′
    score: Array  # normal, for H
    shock: Array  # normal, for A
    coin: Array  # uniform, for A
    chi_squared: Array  # with 2F − 1 degrees of freedom, for X′

    @classmethod
    def draw(cls, rng: np.random.Generator, F: float, size: int) -> "StepNoise":
        # The draws of fixed cost come first, so that the cells of a sweep share them.
        push, score, shock = rng.standard_normal((3, size))
        coin = rng.random(size)
        # numpy's gamma sampler is several times slower at the critical case's shape.
        chi_squared = rng.standard_normal(size) ** 2 if F == 1 else rng.chisquare(2 * F - 1, size)
        return cls(push, score, shock, coin, chi_squared)


class LongStep:
    """A step of length h, for paths whose ζ lies between `low` and `high`."""

    def __init__(self, F: float, h: float, low: float, high: float, coarseness: int = 1) -> None:
        self._bridge = Bridge.over(h)
        self._table = StepTable.build(F - 1, self._bridge, low, high, coarseness)

    def take(self, root_X: Array, noise: StepNoise) -> tuple[Array, Array, Array]:
        """From √X, draw √X′, then H given both ends, then A given all three: (√X′, A, H)."""
        h = self._bridge.h
        s = -math.expm1(-h)
        radial = math.sqrt(s) * noise.push + math.exp(-h / 2) * root_X
        root_end = np.sqrt(radial**2 + s * noise.chi_squared)

        zeta = np.log(root_X * root_end) + self._bridge.C
        H, mean, variance = self._table.look_up(zeta, noise.score)

        more_mean, more_variance = self._bridge.tilt_moments(root_X, root_end)
        mean, variance = mean + more_mean, variance + more_variance
        return root_end, h**2 / H + inverse_gaussian(mean, variance, noise.shock, noise.coin), H


def inverse_gaussian(mean: Array, variance: Array, normal: Array, uniform: Array) -> Array:
    """An inverse Gaussian draw. Unlike `Generator.wald`, it subtracts nothing."""
    w = variance / 2 * (normal / mean) ** 2
    q = 1 + w + np.sqrt(w * (w + 2))
    return np.where(uniform * (1 + q) < q, mean / q, mean * q)
