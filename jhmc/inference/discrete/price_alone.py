"""The estimator from the price alone: moments of realised variances.

A realised variance V is the variance plus sampling noise, and (3.11) would read that noise as
fast mean reversion and a large σ. Every moment used here is one in which the noise cancels.
"""

import numpy as np

from jhmc.inference.discrete import findings
from jhmc.inference.discrete.intervals import Answers
from jhmc.inference.discrete.realised import Blocks, Periods, calendar, split, variance_ratio
from jhmc.inference.discrete.records import Fit, Observations
from jhmc.inference.discrete.steps import Steps, mean_return
from jhmc.model.statistics import Array

GROUPS = 20  # of the jackknife
DYNAMICS = ("kappa", "sigma", "rho", "feller_ratio")


def _past(values: Array, keep: float) -> Array:
    """For each block, an exponentially weighted mean of the blocks before it."""
    weights = (1 - keep) * keep ** np.arange(24)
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


def _dynamics(b: Blocks, k: int) -> dict[str, Array]:
    """The estimates on the whole sample, and then on each sample of the jackknife."""
    h, seen, n = b.h, b.seen > 0, len(b.V) - k
    level = np.average(b.V, weights=b.seen)
    V = np.where(seen, b.V - level, 0)
    R = np.where(seen, b.R - np.average(b.R, weights=b.seen), 0)
    Z, Q = _past(V, 0.5), _past(R, 0.5)
    ahead = np.convolve(V, np.ones(k) / k, "valid")[1:]
    whole = np.convolve(seen, np.ones(k + 1), "valid") > k + 0.5
    columns = np.array([V[:n], V[1 : n + 1], V[k:], ahead, Z[:n], Q[:n], R[:n], b.N[:n]])[:, whole]
    now, after, far, mean_ahead, z, q, r, night = range(8)
    plain_mean, plain = _moments(columns[:3], np.ones(columns.shape[1]))
    mean, cov = _moments(columns, 1 / (columns[z] + 1.25 * level))

    # Past variances and returns foretell the variance, and know nothing of V's noise.
    on_z = cov[q, q] * cov[z, now] - cov[z, q] * cov[q, now]
    on_q = cov[z, z] * cov[q, now] - cov[z, q] * cov[z, now]
    phi = (on_z * cov[z, after] + on_q * cov[q, after]) / (on_z * cov[z, now] + on_q * cov[q, now])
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
    feller = 2 * theta * kappa / sigma**2
    return {"theta": theta, "kappa": kappa, "sigma": sigma, "rho": rho, "feller_ratio": feller}


def _jackknife(samples: Array) -> float:
    return np.sqrt((len(samples) - 2) * samples[1:].var())


def fit_price_alone(obs: Observations, steps: Steps) -> Fit:
    dt, n, years = obs.dt, steps.n, steps.n * obs.dt
    days = calendar(obs, steps)
    intraday = days.length > 1
    periods = max(1, round(np.sqrt(0.4 / dt) / days.length))
    returns = split(steps.returns, steps.clock, max(20, 2 * periods * days.length))
    sums = Periods(returns, days, dt)
    blocks = sums.blocks(periods)
    r, time = returns.diffusion, returns.exposure.sum() * dt
    theta = r @ r / time

    answers = Answers()
    least = 5 if intraday else 10
    if years < 0.97 * least or np.count_nonzero(blocks.seen) < 4 * GROUPS:
        answers.withhold(f"from the price alone it takes {least} years of data", "theta", *DYNAMICS)
    else:
        samples = _dynamics(blocks, 6 if intraday else 4)
        value = {name: x[0] for name, x in samples.items()}
        se = {name: _jackknife(x) for name, x in samples.items()}
        if not se["kappa"] < value["kappa"] / 2:
            answers.withhold("the price shows too little of the variance's moves", *DYNAMICS)
        if not abs(value["rho"]) < 1:
            answers.withhold(findings.NO_CORRELATION, "rho")
        answers.give("theta", theta, se["theta"], GROUPS - 1, "log")
        answers.give("kappa", value["kappa"], se["kappa"], GROUPS - 1)
        answers.give("mu", r.sum() / time + theta / 2, np.sqrt(theta / time), n - 1)
        answers.give("sigma", value["sigma"], se["sigma"], GROUPS - 1)
        answers.give("rho", value["rho"], se["rho"], GROUPS - 1)
        answers.give("feller_ratio", value["feller_ratio"], se["feller_ratio"], GROUPS - 1, "log")
    answers.give("mu", r.sum() / time + theta / 2, np.sqrt(theta / time), n - 1)
    answers.give("mean_return", *mean_return(steps.returns, dt), n - 1)

    ratio, ratio_se = variance_ratio(r)
    diagnostics = {"years": years, "variance_ratio": ratio, "variance_ratio_se": ratio_se}
    if days.nights is not None:
        overnight = sums.sums[3] @ sums.sums[3] / (len(days.nights) - 1)
        diagnostics["overnight_share"] = overnight / (overnight + theta * sums.h)
    result = Fit(
        answers.estimates,
        answers.withheld,
        jump_steps=steps.numbers(returns.jumps),
        jump_sizes=steps.returns[returns.jumps],
        variance_jump_steps=np.empty(0, dtype=np.intp),
        residuals={"price": steps.spread(returns.standardised, returns.jumps)},
        diagnostics=diagnostics,
    )
    result.findings.extend(findings.price_alone(result, steps))
    return result
