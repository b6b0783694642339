"""The mean and variance of A over one step, given both ends and H.

With λ = g²/2, C(λ) = log(g/sinh(gh)) and K(λ) = g·coth(gh), the Laplace transform of A is
proportional to exp(C − K·(X + X′)/2)·ϑ(√(XX′)·e^C, H). Its logarithm's derivatives in λ, at
g = 1/2, are the cumulants of A.
"""

import math
from decimal import Context, Decimal, localcontext
from typing import NamedTuple

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.gridfree.hartman_watson import LogTheta


def log_coupling(h: float) -> float:
    """C at g = 1/2, so that ζ = log √(XX′) + C."""
    return -h / 2 - math.log(-math.expm1(-h))


class Bridge(NamedTuple):
    """A step's length, C, and the first and second derivatives of C and K."""

    h: float
    C: float
    C1: float
    C2: float
    K1: float
    K2: float

    @classmethod
    def over(cls, h: float) -> "Bridge":
        # These forms cancel to order h⁴. Spare digits are simpler than four series.
        with localcontext(Context(prec=100)):
            g = Decimal("0.5")
            x = g * Decimal(h)
            decay = (-2 * x).exp()
            coth, csch2 = (1 + decay) / (1 - decay), 4 * decay / (1 - decay) ** 2
            C1 = (1 - x * coth) / g**2
            C2 = (x * coth + x**2 * csch2 - 2) / g**4
            K1 = (coth - x * csch2) / g
            K2 = (2 * x**2 * csch2 * coth - x * csch2 - coth) / g**3
        return cls(h, log_coupling(h), float(C1), float(C2), float(K1), float(K2))

    def level_moments(self, zeta: Array, H: Array, ell: LogTheta) -> tuple[Array, Array]:
        """The mean and variance of A − h²/H if both ends were at the level √(XX′)."""
        level = np.exp(zeta - self.C)
        mean = self.K1 * level - self.C1 * (1 + ell.slope) - self.h**2 / H
        variance = -self.K2 * level + self.C2 * (1 + ell.slope) + self.C1**2 * ell.curvature
        return mean, variance

    def tilt_moments(self, root_X: Array, root_end: Array) -> tuple[Array, Array]:
        """What unequal ends add to those, since (X + X′)/2 = √(XX′) + (√X − √X′)²/2."""
        gap = (root_X - root_end) ** 2
        return self.K1 / 2 * gap, -self.K2 / 2 * gap
