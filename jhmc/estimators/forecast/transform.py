"""K(u) = log E exp(u·R) for the log return R, which an affine model has in closed form.

Given the variance y at the start it is A + B·y. docs/methods/forecasts.md has the equations.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log1p  # numpy's loses the digits of a small complex number

from jhmc.estimators.forecast.origin import Dynamics
from jhmc.estimators.likelihood.records import Mask, VarianceLaw
from jhmc.model.statistics import Array

Complex = Any  # an array of complex numbers


class Riccati(NamedTuple):
    """B′ = source/2 − beta·B + σ²B²/2 from B(0) = 0, solved up to some time."""

    source: Complex  # u² − u
    beta: Complex  # κ − ρσu
    root: Complex  # of the discriminant
    limit: Complex  # of B, as the time grows
    decayed: Complex  # ∫exp(−root·t) dt
    bend: Complex  # σ²·limit·decayed/2

    @classmethod
    def solve(cls, p: Dynamics, years: float, u: Complex) -> "Riccati":
        source, beta = u * (u - 1), p.kappa - p.rho * p.sigma * u
        root = np.sqrt(beta**2 - p.sigma**2 * source)
        # Each form avoids the cancellation that the other has.
        limit = np.where(beta.real > 0, source / (beta + root), (beta - root) / p.sigma**2)
        decayed = -np.expm1(-root * years) / root
        return cls(source, beta, root, limit, decayed, p.sigma**2 * limit * decayed / 2)

    @property
    def B(self) -> Complex:
        return self.source * self.decayed / (2 * (1 + self.bend))


class Transform(NamedTuple):
    dynamics: Dynamics
    variance: VarianceLaw
    years: float

    def __call__(self, u: Complex) -> Complex:
        """K(u), less the drift's term u·μ·years, and up to a multiple of 2πi."""
        A, B = self.coefficients(u)
        nodes, weights = self.variance
        exponents = B[..., None] * nodes + np.log(weights)
        largest = exponents.real.max(axis=-1)
        return A + largest + np.log(np.exp(exponents - largest[..., None]).sum(axis=-1))

    def coefficients(self, u: Complex) -> tuple[Complex, Complex]:
        p, years, m = self.dynamics, self.years, self.dynamics.variance_jump_mean
        riccati = Riccati.solve(p, years, u)
        B, log_bend = riccati.B, log1p(riccati.bend)
        A = p.kappa * p.theta * (riccati.limit * years - 2 * log_bend / p.sigma**2)
        if p.intensity:
            log_price_jump = u * p.jump_mean + (u * p.jump_sd) ** 2 / 2
            A += p.intensity * years * np.expm1(log_price_jump)
            if m:
                # ∫mB/(1 − mB) dt. Each of the two logarithms stays on its principal branch.
                slope = p.sigma**2 * riccati.limit - m * riccati.source
                area = (years - 2 * (log_bend + log1p(-m * B)) / slope) / (slope + 2 * riccati.root)
                A += p.intensity * np.exp(log_price_jump) * m * riccati.source * area
        return A, B

    def is_finite(self, a: Array) -> Mask:
        """Whether E exp(a·R) is finite, for real a. The formula goes on past its explosion."""
        riccati = Riccati.solve(self.dynamics, self.years, a + 0j)
        turning = np.abs(riccati.root.imag)
        before_pole = np.where(
            turning > 0,
            turning * self.years / 2 < np.arctan2(turning, -riccati.beta.real),
            riccati.bend.real > -1,
        )
        return before_pole & (self.dynamics.variance_jump_mean * riccati.B.real < 1)

    def moments(self) -> tuple[float, float]:
        """The mean, less the drift's μ·years, and the variance: K's first two derivatives at 0."""
        nodes, weights = self.variance
        p = self.dynamics
        rate = p.theta + float(weights @ nodes) + p.intensity * (p.jump_mean**2 + p.jump_sd**2)
        # So small a step leaves out nothing, and an imaginary one loses few digits.
        step = 1e-4 / max(math.sqrt(rate * self.years), p.sigma * self.years, abs(p.jump_mean))
        A, B = self.coefficients(np.array([1j * step]))
        (K,) = A + log1p(np.expm1(B[:, None] * nodes) @ weights)
        return K.imag / step, -2 * K.real / step**2
