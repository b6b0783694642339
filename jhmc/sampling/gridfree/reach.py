"""How far ζ can range over some steps. It comes from the law of X, never from a sample."""

import math

import numpy as np

from jhmc.model.statistics import Array
from jhmc.sampling.gridfree.bridge import log_coupling

_RARITY = 28.0  # X passes a bound with probability below e^−28, or 7e-13


def zeta_range(
    F: float, X0: float | None, start: float, h: float, steps: int
) -> tuple[float, float]:
    """Bounds on ζ for `steps` steps of length h from the time `start`.

    X0 is None for a stationary start, which is as if X had begun infinitely long ago.
    """
    t = start + h * np.arange(steps + 1)
    log_X = np.log(_bounds(F, 0.0, t + np.inf) if X0 is None else _bounds(F, X0, t))
    low, high = (log_X[:, :-1] + log_X[:, 1:]) / 2 + log_coupling(h)
    return float(low.min()), float(high.max())


def _bounds(F: float, X0: float, t: Array) -> tuple[Array, Array]:
    """X at time t is s times a noncentral χ² with 2F degrees of freedom."""
    s, memory = -np.expm1(-t), X0 * np.exp(-t)
    mean = 2 * F * s + memory
    spread = 2 * np.sqrt(_RARITY * s * (mean + memory))  # Chernoff's bound, on either side
    # Near zero, use P(χ² < 2x) ≤ x^F/Γ(F + 1) instead.
    near_zero = 2 * s * math.exp((math.lgamma(F + 1) - _RARITY) / F)
    return np.maximum(mean - spread, near_zero), mean + spread + 2 * _RARITY * s
