"""The log return over one step, without its jumps: (1.6) in the two forms that schemes take.

Each function takes Y and √Y at the start, Y at the end, the normal z that drove Y, an independent
normal b, and its constants.
"""

import math
from typing import NamedTuple

import numpy as np

from jhmc.model.parameters import Model
from jhmc.sampling.arithmetic import Real


class LeftPoint(NamedTuple):
    drift: float
    half_step: float
    with_w: float
    with_b: float

    @classmethod
    def of(cls, m: Model, h: float) -> "LeftPoint":
        return cls(m.mu * h, h / 2, m.rho * math.sqrt(h), math.sqrt((1 - m.rho**2) * h))

    def area(self, steps: Real, y: Real, y_next: Real) -> Real:
        """What stands for ∫Y over so many steps, from the sums of Y at their starts and ends."""
        return 2 * self.half_step * y


def left_point(y: Real, root: Real, y_next: Real, z: Real, b: Real, c: LeftPoint) -> Real:
    """(μ − Y/2)h + √Y(ρΔW + √(1−ρ²)ΔB), as in Section 6. It is of first order in h."""
    return c.drift - c.half_step * y + c.with_w * (root * z) + c.with_b * root * b


class BothEnds(NamedTuple):
    level: float
    with_y: float
    with_y_next: float
    noise: float  # its variance, over Y + Y′
    least_area: float  # A, where both ends are 0
    area_slope: float  # of A in Y + Y′

    @classmethod
    def trapezoid(cls, m: Model, h: float) -> "BothEnds":
        """Andersen's central weights, without his martingale correction."""
        return cls.weighted(m, h, w=1.0)

    @classmethod
    def bridge(cls, m: Model, h: float) -> "BothEnds":
        """The weight that makes A's mean exact. The trapezoid's error in it is divided by σ."""
        x = m.kappa * h / 2
        return cls.weighted(m, h, w=math.tanh(x) / x)

    @classmethod
    def weighted(cls, m: Model, h: Real, w: Real) -> "BothEnds":
        leverage = m.rho / m.sigma
        with_area = leverage * m.kappa - 0.5
        return cls(
            level=(m.mu - leverage * m.theta * m.kappa + with_area * (1 - w) * m.theta) * h,
            with_y=with_area * w * h / 2 - leverage,
            with_y_next=with_area * w * h / 2 + leverage,
            noise=(1 - w * m.rho**2) * h / 2,
            least_area=(1 - w) * m.theta * h,
            area_slope=w * h / 2,
        )

    def area(self, steps: Real, y: Real, y_next: Real) -> Real:
        """What stands for ∫Y over so many steps, from the sums of Y at their starts and ends."""
        return steps * self.least_area + self.area_slope * (y + y_next)


def both_ends(y: Real, root: Real, y_next: Real, z: Real, b: Real, c: BothEnds) -> Real:
    """μh − A/2 + (ρ/σ)(Y′ − Y − θκh + κA) + √((1 − wρ²)·h(Y + Y′)/2)·b, of second order in h.

    A = h·(w(Y + Y′)/2 + (1 − w)θ) stands for ∫Y over the step. The third term is ρ∫√Y dW, from the
    equation of Y. The ends of the step explain a share w of its variance; the rest joins the noise.
    """
    return c.level + c.with_y * y + c.with_y_next * y_next + np.sqrt(c.noise * (y + y_next)) * b
