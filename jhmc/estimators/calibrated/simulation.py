"""The likelihoods of grid-free paths at the lattice's nodes, by randomised quasi-Monte Carlo.

The points are a Korobov rule with a fresh random shift for each node. Against independent draws
that halves the variance of a tail quantile in three steps, and divides it by 25 or more in one.
A shift only rotates each coordinate's values, so a node draws 21 numbers and not 170,000.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri

from jhmc.estimators.calibrated import lattice
from jhmc.estimators.calibrated.roots import Quadratic
from jhmc.model.statistics import Array
from jhmc.sampling.gridfree.long_step import LongStep, StepNoise
from jhmc.sampling.gridfree.reach import zeta_range
from jhmc.sampling.streams import Role, stream

POINTS = 8191  # a prime
_GENERATOR = 1567  # of all for this prime, the least weighted P2 error in 21 dimensions
_MOST_STEPS = 4  # with five coordinates each, and one more for B
_COARSENESS = 3  # of the sampler's tables


class Node(NamedTuple):
    """A model, and the likelihoods of paths drawn from it."""

    F: float
    kappa: float
    q: Quadratic


def simulate_nodes(rho: float, shape: lattice.Shape, shifts: int) -> Iterator[Node]:
    """Every node in order, with `shifts` × POINTS paths. No study's seed has any part in them."""
    rng = stream(0, Role.ESTIMATOR, 0)
    for F in lattice.feller_ratios(shape[0]):
        rule = ShiftedRule(F, rho, rng)
        for kappa in lattice.KAPPAS:
            for q in rule.likelihoods(kappa, lattice.starts(shape[2], F, kappa), shifts):
                yield Node(F, kappa, q)


def _steps(kappa: float) -> int:
    """Enough to put each tail of r within about 0.1% of the sampler's default."""
    if kappa > 100:
        return 1
    return _MOST_STEPS if kappa > 4 else 3


class ShiftedRule:
    """Paths at one Feller ratio."""

    def __init__(self, F: float, rho: float, rng: np.random.Generator) -> None:
        self._F, self._rho, self._rng = F, rho, rng
        # Up through the even ranks and down through the odd, which makes the integrand periodic.
        uniform = (np.r_[0:POINTS:2, POINTS - 2 : 0 : -2] + 0.5) / POINTS
        normal, chi_squared = ndtri(uniform), 2 * gammaincinv(F - 0.5, uniform)
        step = StepNoise(normal, normal, normal, uniform, chi_squared)
        self._coordinates = [
            values[np.arange(2 * POINTS) * pow(_GENERATOR, d, POINTS) % POINTS]
            for d, values in enumerate([normal, *step * _MOST_STEPS])
        ]

    def likelihoods(self, kappa: float, starts: Array, shifts: int) -> Iterator[Quadratic]:
        """For each y0/θ in ascending `starts`, those of `shifts` × POINTS paths."""
        F, steps = self._F, _steps(kappa)
        h = kappa / steps
        reach = [zeta_range(F, 2 * F * start, 0, h, steps) for start in starts[[0, -1]]]
        step = LongStep(F, h, float(np.min(reach)), float(np.max(reach)), _COARSENESS)
        for start in starts:
            parts = [self._draw(step, steps, kappa, 2 * F * start) for _ in range(shifts)]
            yield Quadratic(*map(np.concatenate, zip(*parts, strict=True)))

    def _draw(self, step: LongStep, steps: int, kappa: float, X0: float) -> Quadratic:
        rho = self._rho
        offsets = self._rng.integers(POINTS, size=len(self._coordinates))
        own, *noise = (c[k : k + POINTS] for c, k in zip(self._coordinates, offsets, strict=True))
        root_X = np.full(POINTS, math.sqrt(X0))
        A, H = np.zeros((2, POINTS))
        for k in range(steps):
            root_X, more_A, more_H = step.take(root_X, StepNoise(*noise[5 * k : 5 * k + 5]))
            A += more_A
            H += more_H

        # From the sampler's units to this package's.
        y0, Y_T, I1, I2 = X0 / (2 * kappa), root_X**2 / (2 * kappa), A / (2 * kappa**2), 2 * H
        m = 1 / I2
        c = 1 + m * np.log(Y_T / y0)  # I3/I2, by (3.13)
        D = I1 - m
        sd_kappa = np.sqrt(2 * (1 - rho**2) / D)
        # (3.11), by (3.12): κ̂ errs by 1 − ρ² of what it would at ρ = 0, and by a normal from B.
        error = (c - (Y_T - y0)) / D - kappa
        estimate = kappa + (1 - rho**2) * error + rho * sd_kappa * own
        return Quadratic(np.full(POINTS, y0), m, c, np.sqrt(2 * m), estimate, sd_kappa)
