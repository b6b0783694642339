"""The Bessel function in the variance's law, and the moments of the Bessel law."""

import numpy as np
from scipy.special import gammaln

from jhmc.estimators.likelihood.parts.part import LOG_2PI
from jhmc.model.statistics import Array

SERIES_BELOW = 14.0  # of √(ν² + z²); from there on Debye's expansion is good to 1e-5
_ORDERS = np.arange(1.0, 27.0)  # the terms of the series that z < 14 needs


def bessel(nu: Array, z: Array) -> tuple[Array, Array, Array]:
    """log(I_ν(z)·exp(−z)/(z/2)^ν), and the mean and variance of the Bessel law with (ν, z).

    Rows are nearby parameters, and `nu` is a column. scipy's `ive` takes 30 times as long, and
    gives nothing at z = 0 or for a large ν.
    """
    square = z * z
    R = np.sqrt(square + nu * nu)
    small = np.flatnonzero(R[0] < SERIES_BELOW)
    R[:, small] = SERIES_BELOW
    u = 1 / R
    q = square * u * u
    # Debye's expansion (DLMF 10.41.3) of the logarithm, in q = z²/R².
    series = (16 + q * (1464 - q * (6630 - q * 5525))) * (u / 5760)
    series = ((series - q * (1 / 4 - q * (5 / 16))) * u + (q * (5 / 24) - 1 / 12)) * u
    total = R + nu
    log_value = nu * nu / (R + z) - nu * np.log(total / 2) + (np.log(u) - LOG_2PI) / 2 + series
    mean = square / (2 * total) + q * (u * (1 / 4 - q * (5 / 16)) - 1 / 4)
    variance = R * q / 4
    if len(small):
        ratios = square[:, None, small] / (4 * _ORDERS * (_ORDERS + nu))[..., None]
        terms = np.cumprod(ratios, axis=1)
        total = 1 + terms.sum(axis=1)
        log_value[:, small] = np.log(total) - gammaln(nu + 1) - z[:, small]
        mean[:, small] = first = _ORDERS @ terms / total
        variance[:, small] = _ORDERS**2 @ terms / total - first**2
    return log_value, mean, variance
