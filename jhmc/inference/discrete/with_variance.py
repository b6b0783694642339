"""The estimator from price and variance: (3.11), remade for steps of a finite length h.

Over a step from y, the variance moves by (a − by)h + e, where b = (1 − exp(−κh))/h and a = θb.
That is exact for any h. The return x = Δlog S + h(Y + Y′)/4 is μh + u, plus the jumps. Both e
and u have variances in proportion to one level, which replaces the paper's Y in the weights.
"""

from typing import NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.inference.discrete import findings
from jhmc.inference.discrete.intervals import Answers
from jhmc.inference.discrete.records import Fit
from jhmc.inference.discrete.steps import (
    Mask,
    Steps,
    mean_return,
    threshold,
    time_of_day,
    typical_size,
)
from jhmc.model.statistics import Array

ROUNDS = 3  # of weights, jumps and drift in turn


class Line:
    """Weighted least squares on (1, −y): the drift of the variance over one step."""

    def __init__(self, y: Array, w: Array) -> None:
        self.w, self.total = w, w.sum()
        self.centre = w @ y / self.total
        centred = self.centre - y
        self.lever = w * centred
        self.spread = self.lever @ centred

    def fit(self, target: Array) -> tuple[float, float]:
        """(ah, bh)."""
        bh = self.lever @ target / self.spread
        return self.w @ target / self.total + bh * self.centre, bh

    def errors(self, residual: Array) -> tuple[Array, Array]:
        """Each step's share in the errors of the weighted mean, and of bh."""
        return self.w * residual / self.total, self.lever * residual / self.spread


class Solution(NamedTuple):
    line: Line
    ah: float
    bh: float
    mu_h: float
    beta: float  # the slope of e on u, ρσ in (3.11)
    x: Array  # with the expected return in place of each jump
    surprise: Array  # each return less what the variance's move predicts
    jumps: Mask
    smallest_jump: float  # that would be found on an average step


def _level(y: Array, ah: float, bh: float, least: float) -> Array:
    """var(e | y), scaled to be θ at y = θ. Unlike y, it stays away from 0."""
    phi = min(max(1 - bh, 0.0), 1.0)
    return y * (2 * phi / (1 + phi)) + max(ah, least) / (1 + phi)


def _solve(y: Array, dy: Array, raw: Array, ybar: Array, pattern: Array | None) -> Solution:
    limit = threshold(len(y), false_alarms=2, least=3.5)
    sigma2_h = dy @ dy / ybar.sum()
    # A step that starts and ends near 0 still gathers variance on the way.
    room = np.sqrt(ybar + sigma2_h / 6)
    if pattern is not None:
        room *= np.sqrt(pattern)
    ah, bh = Line(y, 1 / (y + ybar.mean() / 4)).fit(dy)
    mu_h = np.median(raw[:: max(1, len(y) // 500)])
    scaled = (raw - mu_h) / room
    jumps = np.abs(scaled) > 5 * typical_size(scaled)
    for _ in range(ROUNDS):
        line = Line(y, 1 / _level(y, ah, bh, sigma2_h / 40))
        e, u = dy - ah + bh * y, raw - mu_h
        u[jumps] = 0
        we = line.w * e
        we[jumps] = 0
        ee, eu, uu = we @ e, we @ u, (line.w * u) @ u
        surprise = raw - mu_h - eu / ee * e
        scaled = np.abs(surprise / room)
        calm = np.where(jumps, 0, scaled)
        cut = limit * np.sqrt(calm @ calm / (len(y) - np.count_nonzero(jumps)))
        jumps = scaled > cut
        x = raw.copy()
        x[jumps] -= surprise[jumps]
        mu_h = line.w @ x / line.total
        beta = eu / uu if uu > 0 else 0.0
        ah, bh = line.fit(dy - beta * (x - mu_h))
    return Solution(line, ah, bh, float(mu_h), float(beta), x, surprise, jumps, cut * room.mean())


def _norm(shares: Array) -> float:
    """The standard error of an estimate, from the steps' uncorrelated shares in its error."""
    return np.float64(np.sqrt(shares @ shares * len(shares) / (len(shares) - 3)))


class Drift:
    """θ and κ from (ah, bh), with each step's share in the errors of log θ and of bh."""

    def __init__(self, line: Line, ah: float, bh: float, d_mean: Array, d_bh: Array) -> None:
        self.ah, self.bh, self.d_bh = ah, bh, d_bh
        self.d_log_theta = d_mean / ah + d_bh * (line.centre / ah - 1 / bh)

    def report(self, answers: Answers, h: float, theta: str, kappa: str) -> None:
        df, log_se = len(self.d_bh) - 3, _norm(self.d_log_theta)
        if not self.bh < 1:
            answers.withhold(findings.NO_MEMORY, kappa)
        if not (self.ah > 0 and self.bh > 0 and log_se < 1):
            answers.withhold(findings.NO_LEVEL, theta)
        answers.give(theta, self.ah / self.bh, self.ah / self.bh * log_se, df, "log")
        answers.give(kappa, -np.log1p(-self.bh) / h, _norm(self.d_bh) / ((1 - self.bh) * h), df)


def fit_with_variance(variance: Array, h: float, steps: Steps) -> Fit:
    y, y_next = steps.of(variance[:-1]), steps.of(variance[1:])
    dy, ybar, n = y_next - y, (y + y_next) / 2, steps.n
    if np.ptp(y) <= 1e-12 * y.max() or np.ptp(dy) <= 1e-12 * y.max():
        raise InputError(
            "the variance is constant, or changes at a constant rate; check its column, or leave "
            "it out to estimate from the price alone"
        )
    raw = steps.returns + ybar * (h / 2)
    pattern = None
    if steps.clock is not None:
        pattern = time_of_day(raw / np.sqrt(ybar + ybar.mean() / 100), steps.clock)
    line, ah, bh, mu_h, beta, x, surprise, jumps, smallest = _solve(y, dy, raw, ybar, pattern)

    e, u = dy - ah + bh * y, x - mu_h
    d_mu_h = line.w * u / line.total
    d_mean, d_bh = line.errors(e - beta * u)
    joint = Drift(line, ah, bh, d_mean + beta * d_mu_h, d_bh)
    ah_alone, bh_alone = line.fit(dy)
    alone = Drift(line, ah_alone, bh_alone, *line.errors(dy - ah_alone + bh_alone * y))

    # var(e) = σ²h·level·g(1 + φ)/2, and e's correlation with u is ρ·√(2g/(1 + φ)).
    phi, kappa_h = 1 - bh, -np.log1p(-bh)
    g = bh / kappa_h
    root_w = np.sqrt(line.w)
    z, q = e * root_w, u * root_w
    e_size = np.sqrt(z @ z / (n - 2))
    z /= e_size
    sigma = e_size / np.sqrt(h * g * (1 + phi) / 2)
    z2 = z * z
    through_kappa = (1 / kappa_h - 2 * phi**2 / (1 - phi**2)) / (2 * phi)  # ∂log σ/∂bh
    d_log_sigma = (z2 - z2.mean()) / (2 * n) + through_kappa * d_bh
    q[jumps] = 0
    calm_z = np.where(jumps, 0, z)
    calm = n - np.count_nonzero(jumps)
    u_size = np.sqrt(q @ q / calm)
    q /= u_size
    calm_z /= np.sqrt(calm_z @ calm_z / calm)
    q2, correlation, fading = q * q, calm_z @ q / calm, np.sqrt(2 * g / (1 + phi))
    d_correlation = (calm_z * q - correlation / 2 * (calm_z * calm_z + q2)) / calm
    feller = 2 * ah / (g * h * sigma**2)
    d_log_feller = joint.d_log_theta + d_bh / (phi * kappa_h) - 2 * d_log_sigma

    answers, df = Answers(), n - 3
    if not bh < 1:
        answers.withhold(findings.NO_MEMORY, "sigma", "rho", "feller_ratio")
    if not (ah > 0 and bh > 0):
        answers.withhold(findings.NO_LEVEL, "feller_ratio")
    if not abs(correlation / fading) < 1:
        answers.withhold(findings.NO_CORRELATION, "rho")
    joint.report(answers, h, "theta", "kappa")
    answers.give("mu", mu_h / h, _norm(d_mu_h) / h, df)
    answers.give("sigma", sigma, sigma * _norm(d_log_sigma), df, "log")
    answers.give("rho", correlation / fading, _norm(d_correlation) / fading, df, "atanh")
    answers.give("feller_ratio", feller, feller * _norm(d_log_feller), df, "log")
    answers.give("mean_return", *mean_return(steps.returns, h), df)
    alone.report(answers, h, "theta_variance_only", "kappa_variance_only")

    # The variance has its own time-of-day pattern, which is no sign of jumps.
    z_pattern = 1.0 if steps.clock is None else np.sqrt(time_of_day(z, steps.clock))
    if pattern is not None:
        z /= z_pattern
        q /= np.sqrt(pattern)
        z2 = z * z
    kurtosis = n * (z2 @ z2) / z2.sum() ** 2
    leaps = _too_large(z, z_pattern * e_size, y_next, e)
    # A price that merely failed to follow a wild variance did not jump. Where the variance is
    # known to jump, a smaller move of it is enough to doubt the price's.
    at = np.flatnonzero(jumps)
    price_move = np.abs(raw[at] - mu_h) * root_w[at] / u_size
    wild = 2.0 if kurtosis > findings.MISFIT_KURTOSIS else 4.5
    leaps[at] |= np.abs(z[at]) > np.maximum(price_move, wild)
    diagnostics = {
        "years": n * h,
        "scale": u_size / np.sqrt(h),
        "scale_se": u_size / np.sqrt(h) * np.sqrt((q2 @ q2 / calm - 1) / (4 * calm)),
        "smallest_jump": smallest,
        "kurtosis": kurtosis,
        "risk_premium_z": (bh_alone - bh) / _norm(alone.d_bh - d_bh),
        "correlation_variance_late": q[:-1] @ z[1:] / n,
        "correlation_variance_early": q[1:] @ z[:-1] / n,
        "variance_autocorrelation": z[:-1] @ z[1:] / z2.sum(),
        "variance_unchanged": 1 - np.count_nonzero(dy) / n,
    }
    price_jumps = jumps & ~leaps
    result = Fit(
        answers.estimates,
        answers.withheld,
        jump_steps=steps.numbers(price_jumps),
        jump_sizes=surprise[price_jumps],
        variance_jump_steps=steps.numbers(leaps),
        residuals={"price": steps.spread(q, jumps), "variance": steps.spread(z)},
        diagnostics=diagnostics,
    )
    result.findings.extend(findings.with_variance(result, steps))
    return result


def _too_large(z: Array, size: Array | float, y_next: Array, e: Array) -> Mask:
    """The steps on which the variance moved by more than its diffusion can. `size` is σ√h."""
    limit = threshold(len(z), false_alarms=0.01, least=5)
    large = np.abs(z) > limit
    at = np.flatnonzero(large)
    # Near 0, z has a long upper tail under the model itself. The move of √Y has none.
    root = np.sqrt(y_next[at]) - np.sqrt(np.maximum(y_next[at] - e[at], 0))
    large[at] = 2 * np.abs(root) / np.broadcast_to(size, z.shape)[at] > limit - 0.5
    return large
