"""The model's closed forms, and those of `chi2`'s own paths, as checks on the schemes."""

import numpy as np
from scipy import integrate, stats

from jhmc.sampling.returns import BothEnds


def characteristic(m, T, u, v=0.0):
    """E exp(iu·log(S_T/S_0) + iv·Y_T) without jumps, from Heston's Riccati equations."""
    iu, iv, half = 1j * np.asarray(u), 1j * np.asarray(v), m.sigma**2 / 2
    b = m.kappa - m.rho * m.sigma * iu
    d = np.sqrt(b * b - m.sigma**2 * (iu * iu - iu))
    limit = (iu * iu - iu) / (b + d)
    spread = 1 + half * (iv - limit) * np.expm1(-d * T) / d
    slope = limit + (iv - limit) * np.exp(-d * T) / spread
    level = iu * m.mu * T + m.theta * m.kappa * limit * T - m.feller_ratio * np.log(spread)
    return _from_the_start(m, level, slope)


def chi2_characteristic(m, T, steps, u, v=0.0, weights=BothEnds.bridge):
    """The same for `chi2`, with no sampling error: its steps are affine, as the model is."""
    h, iu = T / steps, 1j * np.asarray(u)
    c, s = weights(m, h), m.sigma**2 * -np.expm1(-m.kappa * h) / (4 * m.kappa)
    level, slope, square = 0, 1j * np.asarray(v), iu * iu / 2
    for _ in range(steps):
        end = slope + iu * c.with_y_next + square * c.noise
        level += iu * c.level - m.feller_ratio * np.log(1 - 2 * s * end)
        slope = iu * c.with_y + square * c.noise
        slope += np.exp(-m.kappa * h) * end / (1 - 2 * s * end)
    return _from_the_start(m, level, slope)


def _from_the_start(m, level, slope):
    if m.stationary:
        return np.exp(level - m.feller_ratio * np.log(1 - slope * m.theta / m.feller_ratio))
    return np.exp(level + slope * m.y0)


def law_of_y(m, T):
    if m.stationary:
        return stats.gamma(m.feller_ratio, scale=m.theta / m.feller_ratio)
    s = m.sigma**2 * -np.expm1(-m.kappa * T) / (4 * m.kappa)
    return stats.ncx2(2 * m.feller_ratio, m.y0 * np.exp(-m.kappa * T) / s, scale=s)


def call(m, T):
    """E(S_T − S_0)⁺ where μ = 0, by Lewis's integral."""

    def integrand(u):
        return characteristic(m, T, u - 0.5j).real / (u * u + 0.25)

    return m.s0 * (1 - integrate.quad(integrand, 0, np.inf, limit=500)[0] / np.pi)
