"""The Hartman–Watson function ϑ, defined by I_m(z) = ∫exp(−m²t/2)·ϑ(z,t) dt.

Yor's real integral for ϑ cancels catastrophically for small t. We use

    ϑ(z,t) = (2π³t³)^(−1/2) · Im ∫ w·exp(φ(w)) dw,    φ(w) = z·cosh w − w²/(2t),

from a real or imaginary w0 to ∞ + iπ, along the path cosh(w/2) = c·(1 + iu), u > 0. If w0 is
the saddle of φ, the integrand is close to a Gaussian in u, and the midpoint rule converges
geometrically.
"""

import math
from typing import NamedTuple

import numpy as np

from jhmc.model.statistics import Array

_NODES = 22
_FALL = 38.0  # the path ends where exp(z·cosh w) has fallen by e^−38
_LEAST_MU = 4.0  # keeps the path clear of the integrand's branch point


class LogTheta(NamedTuple):
    """ℓ = log ϑ(z,t), and its first two derivatives in ζ = log z."""

    value: Array
    slope: Array
    curvature: Array


def log_theta(zeta: Array, log_t: Array) -> LogTheta:
    """Evaluate ℓ, ℓ′ and ℓ″. It takes logs since z underflows on a long step."""
    log_c = np.maximum(_saddle(-zeta - log_t), (math.log(_LEAST_MU / 2) - zeta) / 2)
    mu = 2 * np.exp(zeta + 2 * log_c)  # z·(1 + cosh w0)
    half_w0, tanh0 = _half_angle(log_c)
    axis = np.where(log_c < 0, 1j, 1)
    w0, tanh0, t = 2 * axis * half_w0, axis * tanh0, np.exp(log_t)

    # Every change from w0 is formed without a subtraction: the moments of A are what is left
    # when terms of size z cancel, so they need all the digits.
    du = np.sqrt(_FALL / mu) / _NODES
    iu = np.multiply.outer(1j * (np.arange(_NODES) + 0.5), du)
    rise = iu * (2 + iu)  # (1 + iu)² − 1
    root = np.sqrt(tanh0**2 + rise)  # sinh(w/2)/c
    gain = iu + rise / (root + tanh0)  # (e^(w/2) − e^(w0/2))/c
    dw = 4 * np.arctanh(gain / (2 + 2 * tanh0 + gain))  # w − w0
    dq = mu * rise  # q − q0, where q = z·cosh w
    weight = (w0 + dw) / root * np.exp(dq - dw * (2 * w0 + dw) / (2 * t))

    total = weight.real.sum(axis=0)
    mean_dq = (weight * dq).real.sum(axis=0) / total
    variance_q = (weight * dq**2).real.sum(axis=0) / total - mean_dq**2
    q0 = mu - np.exp(zeta)
    phi0 = q0 - (w0**2).real / (2 * t)
    value = phi0 + np.log(2 * du * total) - (math.log(2 * math.pi**3) + 3 * log_t) / 2
    return LogTheta(value, q0 + mean_dq, q0 + mean_dq + variance_q)


def _half_angle(log_c: Array) -> tuple[Array, Array]:
    """|w/2| and |tanh(w/2)| where cosh(w/2) = c. Both are imaginary if c < 1."""
    tanh = np.sqrt(np.abs(np.expm1(-2 * log_c)) + 1e-100)  # so that their ratio is 1 at c = 1
    return np.where(log_c < 0, np.arctan(tanh), log_c + np.log1p(tanh)), tanh


def _saddle(y: Array) -> Array:
    """log cosh(w/2) where log(sinh(w)/w) = y, by Newton's method."""
    log_c = y / 2
    for _ in range(5):
        half_w, tanh = _half_angle(log_c)
        slope = 1 + np.abs(1 - tanh / half_w) / tanh**2
        # The true slope is between 1 and 2. Near c = 1 its formula is rounding noise.
        log_c = log_c - (2 * log_c + np.log(tanh / half_w) - y) / np.clip(slope, 1, 2)
    return log_c
