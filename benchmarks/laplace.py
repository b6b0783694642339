"""The joint Laplace transform of (Y_T, I1, I2) in closed form, as a check on any sampler."""

import mpmath as mp
import numpy as np

from jhmc.model.parameters import Model
from jhmc.model.statistics import Array


def log_laplace(model: Model, T: float, p: float, u: float, v: float) -> float:
    """log E exp(−p·Y_T − u·I1 − v·I2), for p, u, v ≥ 0."""
    with mp.workdps(40):
        sigma2, b, nu = mp.mpf(model.sigma) ** 2, mp.mpf(model.kappa) / 2, model.feller_ratio - 1
        X0 = 4 * model.y0 / sigma2
        g, m = mp.sqrt(b**2 + u * sigma2 / 2), mp.sqrt(mp.mpf(nu) ** 2 + 8 * v / sigma2)
        c, d = g / mp.sinh(g * T), g * mp.coth(g * T)
        r, k = (b + d) / 2 + p * sigma2 / 4, (nu + m) / 2 + 1
        return float(
            b * (nu + 1) * T
            + (b - d) * X0 / 2
            + (m + 1) * mp.log(c / 2)
            + (m - nu) / 2 * mp.log(X0)
            - k * mp.log(r)
            + log_kummer(k, m + 1, c**2 * X0 / (4 * r))
        )


def log_kummer(a: mp.mpf, b: mp.mpf, x: mp.mpf) -> mp.mpf:
    """log(Γ(a)/Γ(b)·1F1(a; b; x)) for 1 ≤ a ≤ b, summed outward from the largest term.

    mpmath's own 1F1 starts from the first term, which is too slow for a large Feller ratio.
    """
    peak = int(max(0, (x - b + mp.sqrt((x - b) ** 2 + 4 * a * x)) / 2))
    reach = 50 + int(12 * peak**0.5)
    first = max(0, peak - reach)
    j = np.arange(first, peak + reach)
    steps = np.log((float(a) + j) / (float(b) + j) / (j + 1)) + float(mp.log(x))
    log_terms = np.concatenate([[0], steps.cumsum()])
    largest = mp.loggamma(a + peak) - mp.loggamma(b + peak) - mp.loggamma(peak + 1)
    return largest + peak * mp.log(x) + np.log(np.exp(log_terms - log_terms[peak - first]).sum())


def worst_laplace_error(model: Model, T: float, Y_T: Array, I1: Array, I2: Array) -> float:
    """The sample's largest error, in standard errors, over five points scaled to its spread."""
    p, u = 1 / Y_T.std(), 1 / I1.std()
    v = 1 / np.ptp(np.quantile(I2, [0.25, 0.75]))  # I2 may have no variance
    errors = []
    for point in [(p, 0, 0), (0, u, 0), (0, 2 * u, 0), (0, 0, v), (p, u, v)]:
        exponent = point[0] * Y_T + point[1] * I1 + point[2] * I2
        ratio = np.exp(-exponent - log_laplace(model, T, *map(float, point)))
        errors.append(abs(ratio.mean() - 1) / ratio.std() * np.sqrt(len(ratio)))
    return float(np.max(errors))
