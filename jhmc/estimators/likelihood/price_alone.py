"""The estimator from the price alone: moments of realised variances.

A realised variance V is the variance plus sampling noise, and (3.11) would read that noise as
fast mean reversion and a large σ. Every moment used here is one in which the noise cancels.
"""

import math

import numpy as np

from jhmc.estimators.likelihood import findings
from jhmc.estimators.likelihood.intervals import Answers
from jhmc.estimators.likelihood.realised import (
    Blocks,
    Periods,
    Returns,
    calendar,
    split,
    variance_ratio,
)
from jhmc.estimators.likelihood.records import Fit, Observations
from jhmc.estimators.likelihood.steps import Mask, Steps, mean_return, threshold
from jhmc.model.statistics import Array

GROUPS = 20  # of the jackknife
MIN_BLOCKS = 3 * GROUPS
# Weaker instruments pull κ and σ up, and a small standard error then comes only by luck.
MIN_SIGNAL, MIN_FORETOLD = 30, 0.05
USUAL_KAPPA = 4.0  # of equity indices; it only sets the first choice of blocks
DYNAMICS = ("kappa", "sigma", "rho", "feller_ratio")


def _past(values: Array) -> Array:
    """For each block, an exponentially weighted mean of the blocks before it."""
    weights = 0.5 ** np.arange(1, 25)
    return np.convolve(values, np.append(0, weights))[: len(values)]


def _moments(columns: Array, w: Array) -> tuple[Array, Array]:
    """Weighted means and covariances of the columns, indexed last by the sample.

    Sample 0 is the whole, and each of the others leaves out one of GROUPS stretches of time.
    """
    count, n = columns.shape
    size = -(-n // GROUPS)
    edges = np.arange(GROUPS + 1) * n // GROUPS
    at = edges[:-1, None] + np.arange(size)
    root = np.sqrt(w)
    padded = np.zeros((n + 1, count + 1))
    padded[:n, 0], padded[:n, 1:] = root, (columns * root).T
    groups = padded[np.where(at < edges[1:, None], at, n)]
    sums = groups.transpose(0, 2, 1) @ groups
    whole = sums.sum(axis=0)
    sums = np.concatenate([whole[None], whole - sums]).transpose(1, 2, 0)
    mean = sums[0, 1:] / sums[0, 0]
    return mean, sums[1:, 1:] / sums[0, 0] - mean[:, None] * mean


def _runs(b: Blocks, k: int) -> Mask:
    """For each block but the last k, whether it and the next k were all seen."""
    return np.convolve(b.seen > 0, np.ones(k + 1), "valid") > k + 0.5


def _dynamics(b: Blocks, k: int) -> dict[str, Array]:
    """The estimates on the whole sample, and then on each sample of the jackknife."""
    h, seen, n = b.h, b.seen > 0, len(b.V) - k
    level = np.average(b.V, weights=b.seen)
    V = np.where(seen, b.V - level, 0)
    R = np.where(seen, b.R - np.average(b.R, weights=b.seen), 0)
    Z, Q = _past(V), _past(R)
    ahead = np.convolve(V, np.ones(k) / k, "valid")[1:]
    whole = _runs(b, k)
    columns = np.array([V[:n], V[1 : n + 1], V[k:], ahead, Z[:n], Q[:n], R[:n], b.N[:n]])[:, whole]
    now, after, far, mean_ahead, z, q, r, night = range(8)
    plain_mean, plain = _moments(columns[:3], np.ones(columns.shape[1]))
    mean, cov = _moments(columns, 1 / (columns[z] + 1.25 * level))

    # Past variances and returns foretell the variance, and know nothing of V's noise.
    on_z = cov[q, q] * cov[z, now] - cov[z, q] * cov[q, now]
    on_q = cov[z, z] * cov[q, now] - cov[z, q] * cov[z, now]
    foretold = on_z * cov[z, now] + on_q * cov[q, now]
    phi = (on_z * cov[z, after] + on_q * cov[q, after]) / foretold
    explained = foretold / (cov[now, now] * (cov[z, z] * cov[q, q] - cov[z, q] ** 2))
    kappa, theta = -np.log(phi) / h, level + plain_mean[now]
    g = (1 - phi) / (kappa * h)

    def unexplained(later: int, decay: Array) -> tuple[Array, Array]:
        """The spread of a forecast's error, and the part of it that each unit of σ² gives."""
        spread = plain[later, later] - 2 * decay * plain[now, later] + decay**2 * plain[now, now]
        unit = theta * g**2 * (1 - decay**2) / (2 * kappa * phi)
        return spread / (1 + decay**2), unit / (1 + decay**2)

    (D_1, G_1), (D_k, G_k) = unexplained(after, phi), unexplained(far, phi**k)
    sigma = np.sqrt((D_k - D_1) / (G_k - G_1))

    P = (1 - phi**k) / (k * (1 - phi))
    shock = sigma * np.sqrt(h * (level + mean[now])) * P * g

    def leverage(move: int, size: Array) -> Array:
        return (cov[move, mean_ahead] - P * phi**2 * cov[move, z]) / (shock * size)

    rho = leverage(r, g * np.sqrt(h * (level + mean[now])))
    if b.N.any():
        # If a share f of the variance's move comes overnight, days show ρ√(1 − f) and nights ρ√f.
        rho = np.copysign(np.hypot(rho, leverage(night, np.sqrt(cov[night, night]))), rho)
    return {
        "theta": theta,
        "kappa": kappa,
        "sigma": sigma,
        "rho": rho,
        "feller_ratio": 2 * theta * kappa / sigma**2,
        "foretold": explained,  # the share of V's variance
        "signal": explained * columns.shape[1],  # χ² with 2 degrees of freedom if Y is constant
    }


def _jackknife(samples: Array) -> float:
    return np.sqrt((len(samples) - 2) * samples[1:].var())


def _block_length(dt: float, kappa: float) -> float:
    """The h at which V's sampling noise is about as large as the variance's own move."""
    return math.sqrt(1.6 * dt / kappa)


def _samples(periods: Periods, dt: float, k: int) -> dict[str, Array] | None:
    """`_dynamics` on blocks that suit the data, or None if there are too few blocks."""
    samples, kappa = None, USUAL_KAPPA
    for _ in range(2):
        blocks = periods.blocks(_block_length(dt, kappa))
        if len(blocks.V) < MIN_BLOCKS or np.count_nonzero(_runs(blocks, k)) < MIN_BLOCKS:
            break
        samples = _dynamics(blocks, k)
        kappa = samples["kappa"][0]
        # Blocks are changed only for a κ far from the usual: tuning them to noise costs coverage.
        if not samples["foretold"][0] > MIN_FORETOLD:
            kappa = 0.0
        elif not (0 < kappa < USUAL_KAPPA / 4 or kappa > USUAL_KAPPA * 2.5):
            break
        kappa = max(kappa, USUAL_KAPPA / 16)
    return samples


def _report(answers: Answers, samples: dict[str, Array], theta: float, years: float) -> None:
    value = {name: x[0] for name, x in samples.items()}
    se = {name: _jackknife(x) for name, x in samples.items()}
    if not (value["signal"] > MIN_SIGNAL and value["foretold"] > MIN_FORETOLD):
        answers.withhold(findings.NO_SIGMA, *DYNAMICS)
    elif not se["kappa"] < value["kappa"] / 2:
        answers.withhold(findings.NO_REVERSION, *DYNAMICS)
    elif not math.isfinite(se["sigma"]):
        answers.withhold(findings.NO_SIGMA, "sigma", "rho", "feller_ratio")
    else:
        # The jackknife misses the memory between its stretches; the model's formula, V's noise.
        se["theta"] = max(se["theta"], value["sigma"] * np.sqrt(theta / years) / value["kappa"])
    if not abs(value["rho"]) < 1:
        answers.withhold(findings.NO_CORRELATION, "rho")
    answers.give("theta", theta, se["theta"], GROUPS - 1, "log")
    answers.give("kappa", value["kappa"], se["kappa"], GROUPS - 1)
    answers.give("sigma", value["sigma"], se["sigma"], GROUPS - 1, "log")
    answers.give("rho", value["rho"], se["rho"], GROUPS - 1, "correlation")
    answers.give("feller_ratio", value["feller_ratio"], se["feller_ratio"], GROUPS - 1, "log")


def _mu(returns: Returns, theta: float, dt: float) -> tuple[float, float]:
    """μ and its standard error."""
    # Stricter than for the jumps that are reported: one that stays in biases μ, while losing
    # both tails of the diffusion alike does not.
    limit = threshold(len(returns.jumps), false_alarms=5, least=3.25)
    kept = np.abs(returns.standardised) < limit
    time = returns.exposure @ kept * dt
    return float(returns.diffusion @ kept / time + theta / 2), float(np.sqrt(theta / time))


def fit_price_alone(obs: Observations, steps: Steps) -> Fit:
    dt, n, years = obs.dt, steps.n, steps.n * obs.dt
    days = calendar(obs, steps)
    block = max(days.length, round(_block_length(dt, USUAL_KAPPA) / dt))
    returns = split(steps.returns, steps.clock, reach=min(max(20, 2 * block), n))
    periods = Periods(returns, days, dt)
    r, time = returns.diffusion, returns.exposure.sum() * dt
    theta = r @ r / time

    answers = Answers()
    least, k = (5, 6) if days.length > 1 else (10, 4)
    if len(periods.nights) * periods.h < 0.97 * least:  # a calendar year may have under 252 days
        answers.withhold(findings.too_short(least), "theta", *DYNAMICS)
    elif (samples := _samples(periods, dt, k)) is None:
        answers.withhold(findings.TOO_FEW, "theta", *DYNAMICS)
    else:
        _report(answers, samples, theta, years)
    answers.give("mu", *_mu(returns, theta, dt), n - 1)
    answers.give("mean_return", *mean_return(steps.returns, dt), n - 1)
    squares = r * r
    answers.give("mean_variance", theta, np.sqrt(2 / 3 * squares @ squares) / time, n - 1, "log")

    ratio, ratio_se = variance_ratio(r)
    diagnostics = {"years": years, "variance_ratio": ratio, "variance_ratio_se": ratio_se}
    diagnostics["smallest_jump"] = returns.limit * np.sqrt(theta * dt)
    if days.nights is not None:
        overnight = periods.nights @ periods.nights / (len(days.nights) - 1)
        diagnostics["overnight_share"] = overnight / (overnight + theta * periods.h)
    result = Fit(
        answers.in_order(),
        answers.withheld,
        jump_steps=steps.numbers(np.flatnonzero(returns.jumps)),
        jump_sizes=steps.returns[returns.jumps],
        variance_jump_steps=np.empty(0, dtype=np.intp),
        residuals={"price": steps.spread(returns.standardised, returns.jumps)},
        diagnostics=diagnostics,
    )
    result.findings.extend(findings.price_alone(result, steps))
    return result
