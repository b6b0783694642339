"""What a step adds to the martingales that serve as control variates. Both loops call these.

Each term is a weight that is known at the step's start, times an innovation whose mean is exactly 0
under the scheme: e for Y, and b for the price's own noise. Both have the variance 1.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jhmc.model.parameters import Model
from jhmc.sampling.arithmetic import Real
from jhmc.sampling.loops.terms import Terms
from jhmc.sampling.schemes import Moments


class Weights(NamedTuple):
    floor: float  # ε of the weight g = √Y/(Y + ε), which is a bounded 1/√Y
    rho: float
    rho_bar: float
    moments: Moments

    @classmethod
    def of(cls, m: Model, h: float) -> "Weights":
        # The higher the Feller ratio, the less 1/√Y needs a bound, and the more a bound loses.
        floor = m.theta / 20 / max(m.feller_ratio, 1) ** 2
        return cls(floor, m.rho, math.sqrt(1 - m.rho**2), Moments.of(m, h))


def own_normal(y: Real, y_next: Real, z: Real, k: Weights) -> Real:
    """e for a scheme that is driven by ΔW."""
    return z


def standardised(y: Real, y_next: Real, z: Real, k: Weights) -> Real:
    """e for a scheme whose step has the exact mean and variance."""
    c = k.moments
    return (y_next - (c.inflow + c.decay * y)) / np.sqrt(c.least + c.slope * y)


class MartingaleTally(NamedTuple):
    terms: Callable[[Real, Real, Real, Weights], Terms]
    sums: int


def weights(root: Real, k: Weights) -> tuple[Real, Real]:
    """g and √Y. Where a scheme has failed √Y is NaN, and weights of 0 stop the martingales."""
    root = np.fmax(root, 0.0)
    return root / (root * root + k.floor), root


def of_y(root: Real, e: Real, b: Real, k: Weights) -> Terms:
    """The terms of the three brackets, and of M1 and M2."""
    g, root = weights(root, k)
    return g * g, g * root, root * root, g * e, root * e


def of_prices(root: Real, e: Real, b: Real, k: Weights) -> Terms:
    """Those of `of_y`, and the terms of M3 and M4."""
    g, alive = weights(root, k)
    return of_y(root, e, b, k) + (g * b, alive * b)  # noqa: RUF005  (numba cannot unpack)


def of_rows(root: Real, e: Real, b: Real, k: Weights) -> Terms:
    """Those of `of_prices`, and three innovations whose sums over a row are squared later."""
    _, alive = weights(root, k)
    return of_prices(root, e, b, k) + (e, b, alive * (k.rho * e + k.rho_bar * b))  # noqa: RUF005


OF_Y = MartingaleTally(of_y, sums=5)
OF_PRICES = MartingaleTally(of_prices, sums=7)
OF_ROWS = MartingaleTally(of_rows, sums=10)
