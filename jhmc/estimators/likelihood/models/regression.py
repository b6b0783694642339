"""A first look at an observed variance, which assumes only that its drift is linear.

Over a step from y, it moves by (a − by)h + e, where b = (1 − exp(−κh))/h and a = θb. Weighted
least squares gives the search its start, and the residuals e show whether the model fits.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from jhmc.estimators.likelihood.calendar.transitions import Transitions
from jhmc.estimators.likelihood.records import Mask
from jhmc.model.statistics import Array

FALSE_JUMPS = 0.01  # in a whole series


class Regression(NamedTuple):
    theta: float
    kappa: float
    sigma: float
    level: Array  # var(e)/σ²
    z: Array  # e over its sd
    root: Array  # the same for the move of √Y, times σ

    def jumps(self, sigma: float) -> Mask:
        """The steps on which the variance moved by more than a diffusion with this σ can."""
        limit = max(5, -NormalDist().inv_cdf(FALSE_JUMPS / len(self.z) / 2))
        # Near 0, z has a long upper tail under the model itself. The move of √Y has none.
        return (np.abs(self.z) > limit) & (np.abs(self.root) > (limit - 0.5) * sigma)


def regress(data: Transitions) -> Regression:
    y, dy, h = data.y, data.y_next - data.y, data.mean_h
    n, length = len(y), data.h / h + 0 * y
    mean = float(np.mean(y + dy / 2))
    least = dy @ dy / (40 * n * mean)
    level = length * (y + mean / 4)
    for _ in range(3):
        w = length / level
        centre = (w * length) @ y / (w @ length)
        lever = w * (centre - y)
        bh = lever @ dy / (lever @ (length * (centre - y)))
        ah = w @ dy / (w @ length) + bh * centre
        phi = min(max(1 - bh, 0.01), 1 - 0.1 / n)
        # Unlike the paper's weights 1/y, these stay finite where the variance reaches 0.
        level = length * (phi * y + length * max(ah, least) / 2)
    e = dy - (ah - bh * y) * length
    kappa = -np.log(phi) / h
    level *= (1 - phi) / kappa
    sigma = np.sqrt(np.sum(e * e / level) / (n - 2))
    z = e / (sigma * np.sqrt(level))

    root = np.sqrt(data.y_next) - np.sqrt(np.maximum(data.y_next - e, 0))
    root *= 2 / np.sqrt(length * (1 - phi) / kappa)
    theta = np.clip(ah / bh, mean / 3, 3 * mean) if ah > 0 and bh > 0 else mean
    return Regression(float(theta), float(kappa), float(sigma), level, z, root)
