"""The estimator from price and variance: (3.11), remade for steps of a finite length h.

Over a step from y, the variance moves by (a − by)h + e, where b = (1 − exp(−κh))/h and a = θb.
That is exact for any h. The return x = Δlog S + h(Y + Y′)/4 is μh + u, plus the jumps. Both e
and u have variances in proportion to one level, which replaces the paper's Y in the weights.
"""

from typing import NamedTuple

import numpy as np

from jhmc.errors import InputError
from jhmc.estimators.likelihood import findings
from jhmc.estimators.likelihood.intervals import Answers
from jhmc.estimators.likelihood.records import Fit
from jhmc.estimators.likelihood.steps import (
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
    u: Array  # at a jump, what the variance's move predicts
    jumps: Mask
    sizes: Array  # of the jumps
    smallest_jump: float  # that would be found on an average step
    pattern: Array | float  # the sd of u at each step's time of day, over the day's


def _level(y: Array, ah: float, bh: float, least: float) -> Array:
    """var(e | y), scaled to be θ at y = θ. Unlike y, it stays away from 0."""
    phi = min(max(1 - bh, 0.0), 1.0)
    return y * (2 * phi / (1 + phi)) + max(ah, least) / (1 + phi)


def _solve(y: Array, dy: Array, h: float, steps: Steps) -> Solution:
    n, ybar = len(y), y + dy / 2
    x = steps.returns + ybar * (h / 2)
    limit = threshold(n, false_alarms=2, least=3.5)
    sigma2_h = dy @ dy / ybar.sum()
    ah, bh = Line(y, 1 / (y + ybar.mean() / 4)).fit(dy)
    # A step that starts and ends near 0 still gathers variance on the way.
    room = np.sqrt(ybar + sigma2_h / 6, out=ybar)
    pattern: Array | float = 1.0
    if steps.clock is not None:
        pattern = np.sqrt(time_of_day(x / room, steps.clock))
        room *= pattern
    mu_h = np.median(x[:: max(1, n // 500)])
    scaled = np.abs(x - mu_h) / room
    jumps = scaled > 5 * typical_size(scaled)
    for _ in range(ROUNDS):
        line = Line(y, 1 / _level(y, ah, bh, sigma2_h / 40))
        e, u = bh * y + dy - ah, x - mu_h
        w = np.where(jumps, 0, line.w)
        uu = (w * u) @ u
        w *= e
        ee, eu = w @ e, w @ u
        e *= eu / ee  # now the return that the variance's move predicts
        scaled = np.abs(u - e) / room
        calm = scaled[~jumps]
        cut = limit * np.sqrt(calm @ calm / len(calm))
        jumps = scaled > cut
        sizes = u[jumps] - e[jumps]
        u[jumps] = e[jumps]
        shift = line.w @ u / line.total
        u -= shift
        mu_h, beta = mu_h + shift, eu / uu if uu > 0 else 0.0
        ah, bh = line.fit(dy - beta * u)
    smallest = cut * room.mean()
    return Solution(line, ah, bh, float(mu_h), float(beta), u, jumps, sizes, smallest, pattern)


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


class Drifts(NamedTuple):
    joint: Drift
    alone: Drift  # from the variance alone
    mu_h_se: float


def _drifts(s: Solution, y: Array, dy: Array, e: Array) -> Drifts:
    line, u = s.line, s.u
    d_mu_h = line.w * u / line.total
    d_mean, d_bh = line.errors(e - s.beta * u)
    d_mean += s.beta * d_mu_h
    ah, bh = line.fit(dy)
    alone = Drift(line, ah, bh, *line.errors(dy - ah + bh * y))
    return Drifts(Drift(line, s.ah, s.bh, d_mean, d_bh), alone, _norm(d_mu_h))


def _standardise(values: Array, count: int) -> float:
    """Scale the values in place to a mean square of 1 over `count`; return the divisor."""
    size = np.float64(np.sqrt(values @ values / count))
    values /= size
    return size


def _report_sigma(answers: Answers, joint: Drift, z: Array, e_size: float, h: float) -> None:
    """σ, from var(e) = σ²h·level·g(1 + φ)/2, and the Feller ratio."""
    n, phi, kappa_h = len(z), 1 - joint.bh, -np.log1p(-joint.bh)
    g = joint.bh / kappa_h
    sigma = e_size / np.sqrt(h * g * (1 + phi) / 2)
    through_kappa = (1 / kappa_h - 2 * phi**2 / (1 - phi**2)) / (2 * phi)  # ∂log σ/∂bh
    d_log_sigma = (z * z - z @ z / n) / (2 * n) + through_kappa * joint.d_bh
    answers.give("sigma", sigma, sigma * _norm(d_log_sigma), n - 3, "log")
    feller = 2 * joint.ah / (g * h * sigma**2)
    d_log_feller = joint.d_log_theta + joint.d_bh / (phi * kappa_h) - 2 * d_log_sigma
    answers.give("feller_ratio", feller, feller * _norm(d_log_feller), n - 3, "log")


def _report_rho(answers: Answers, bh: float, z: Array, q: Array, jumps: Mask, calm: int) -> None:
    """ρ, from the steps with no jump, on which e and u have correlation ρ·√(2g/(1 + φ))."""
    z = np.where(jumps, 0, z)
    _standardise(z, calm)
    correlation, fading = z @ q / calm, np.sqrt(2 * bh / (-np.log1p(-bh) * (2 - bh)))
    se = _norm(z * q - correlation / 2 * (z * z + q * q)) / calm
    if not abs(correlation / fading) < 1:
        answers.withhold(findings.NO_CORRELATION, "rho")
    answers.give("rho", correlation / fading, se / fading, len(z) - 3, "atanh")


def _kurtosis(values: Array, count: int) -> float:
    squares = values * values
    return float(count * (squares @ squares) / squares.sum() ** 2)


def fit_with_variance(variance: Array, h: float, steps: Steps) -> Fit:
    y, y_next = steps.of(variance[:-1]), steps.of(variance[1:])
    dy, n = y_next - y, steps.n
    if min(np.ptp(y), np.ptp(dy)) <= 1e-12 * y.max():
        raise InputError(
            "the variance is constant, or changes at a constant rate; check its column, or leave "
            "it out to estimate from the price alone"
        )
    s = _solve(y, dy, h, steps)
    e = dy - s.ah + s.bh * y
    joint, alone, mu_h_se = _drifts(s, y, dy, e)
    root_w, calm = np.sqrt(s.line.w), n - int(np.count_nonzero(s.jumps))
    z, q = e * root_w, s.u * root_w
    q[s.jumps] = 0
    e_size, u_size = _standardise(z, n - 2), _standardise(q, calm)

    answers = Answers()
    if not s.bh < 1:
        answers.withhold(findings.NO_MEMORY, "sigma", "rho", "feller_ratio")
    if not (s.ah > 0 and s.bh > 0):
        answers.withhold(findings.NO_LEVEL, "feller_ratio")
    joint.report(answers, h, "theta", "kappa")
    answers.give("mu", s.mu_h / h, mu_h_se / h, n - 3)
    _report_sigma(answers, joint, z, e_size, h)
    _report_rho(answers, s.bh, z, q, s.jumps, calm)
    answers.give("mean_return", *mean_return(steps.returns, h), n - 1)
    alone.report(answers, h, "theta_variance_only", "kappa_variance_only")

    scale = u_size / np.sqrt(h)
    scale_se = scale * np.sqrt((_kurtosis(q, calm) - 1) / (4 * calm))
    z_pattern: Array | float = 1.0
    if steps.clock is not None:  # a busy time of day is no sign of a misfit
        z_pattern = np.sqrt(time_of_day(z, steps.clock))
        z /= z_pattern
        q /= s.pattern
    kurtosis = _kurtosis(z, n)
    leaps = _too_large(z, z_pattern * e_size, y_next, e)
    at = np.flatnonzero(s.jumps)
    sized = ~leaps[at]
    if kurtosis > findings.MISFIT_KURTOSIS:
        # A price that merely failed to follow a wild variance did not jump.
        sized &= np.abs(s.u[at] + s.sizes) * root_w[at] / u_size > np.abs(z[at])

    result = Fit(
        answers.in_order(),
        answers.withheld,
        jump_steps=steps.numbers(at[sized]),
        jump_sizes=s.sizes[sized],
        variance_jump_steps=steps.numbers(np.flatnonzero(leaps)),
        residuals={"price": steps.spread(q, s.jumps), "variance": steps.spread(z)},
        diagnostics={
            "years": n * h,
            "scale": scale,
            "scale_se": scale_se,
            "kurtosis": kurtosis,
            "smallest_jump": s.smallest_jump,
            "risk_premium_z": (alone.bh - s.bh) / _norm(alone.d_bh - joint.d_bh),
            "correlation_variance_late": float(q[:-1] @ z[1:] / n),
            "correlation_variance_early": float(q[1:] @ z[:-1] / n),
            "variance_autocorrelation": float(z[:-1] @ z[1:] / (z @ z)),
            "variance_unchanged": 1 - int(np.count_nonzero(dy)) / n,
        },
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
