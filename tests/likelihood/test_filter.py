"""The filter against slow, obvious ones, and every gradient against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from jhmc.estimators.likelihood.calendar.intraday import Bars
from jhmc.estimators.likelihood.calendar.periods import Periods
from jhmc.estimators.likelihood.calendar.transitions import Transitions
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.inference.hidden import passes
from jhmc.estimators.likelihood.maximiser.search import Objective
from jhmc.estimators.likelihood.maximiser.space import Parameters
from jhmc.estimators.likelihood.models.bars import BarModel
from jhmc.estimators.likelihood.models.hidden import HiddenModel
from jhmc.estimators.likelihood.models.observed import JointModel, Misfit, VarianceModel
from jhmc.estimators.likelihood.options import ABSENT
from jhmc.estimators.likelihood.parts.variance import SquareRoot
from tests.likelihood.series import Sample

H = 1 / 252


def market(sigma=0.4, rho=-0.7):
    return {
        "theta": 0.04,
        "kappa": 4,
        "sigma": sigma,
        "rho": rho,
        "mu": 0.08,
        "intensity": 3,
        "jump_mean": -0.04,
        "jump_sd": 0.04,
    }


def dense_filter(returns, theta, kappa, sigma, rho, mu, intensity, jump_mean, jump_sd):
    """Every pair of 160 nodes, and the plain approximation of the step's mean variance."""
    F, phi = 2 * theta * kappa / sigma**2, np.exp(-kappa * H)
    c, x = sigma**2 * (1 - phi) / (4 * kappa), (np.arange(160) + 0.5) * 0.0055
    a, b = x[:, None], x[None, :]
    moves = stats.ncx2.pdf(b * b, 2 * F, a * a * phi / c, scale=c) * b
    moves /= moves.sum(axis=1, keepdims=True)
    level = (a * a + a * b + b * b) / 3 + sigma**2 * H / 24
    mean = (mu - level / 2) * H + rho / sigma * (b * b - a * a - kappa * (theta - level) * H)
    n = np.arange(4)[:, None, None]
    weight = stats.poisson.pmf(n, intensity * H) * moves
    mean, sd = mean + n * jump_mean, np.sqrt((1 - rho**2) * level * H + n * jump_sd**2)

    def terms(r):
        return weight * np.exp(-(((r - mean) / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))

    law = 0.9 * stats.gamma.pdf(x * x, F, scale=theta / F) * 2 * x
    law += 0.1 * stats.halfcauchy.pdf(x, scale=np.sqrt(theta))
    laws, out = [law / law.sum()], {"log_density": [], "residual": [], "jump_probability": []}
    for t, r in enumerate(returns):
        law = laws[-1] @ terms(r).sum(axis=0)
        out["log_density"].append(np.log(law.sum()))
        if t % 10 == 0:
            below = laws[-1] @ (weight * stats.norm.cdf(r, mean, sd)).sum(axis=(0, 2))
            out["residual"].append(stats.norm.ppf(below))
        laws.append(law / law.sum())
    later, smoothed = np.ones(len(x)), []
    for r, law in zip(returns[::-1], laws[-2::-1], strict=True):
        parts = terms(r) @ later
        later = parts.sum(axis=0)
        out["jump_probability"].insert(0, 1 - parts[0] @ law / (later @ law))
        smoothed.insert(0, (law * later) @ x**2 / (later @ law))
        later /= later.max()
    ends = np.interp([0.025, 0.975], np.cumsum(laws[-1]), x + 0.0055 / 2) ** 2
    return out | {"variance": np.array(laws) @ x**2, "smoothed": smoothed, "band": ends}


def test_a_fit_reports_the_dense_filters_likelihood_and_states():
    obs = Sample(3, T=3).observations(variance=False)[2]
    result = fit(obs)
    states, p = result.states, {name: result.estimates[name].value for name in market()}
    slow = dense_filter(np.diff(obs.log_price), **p)
    assert result.log_likelihood == pytest.approx(sum(slow["log_density"]), abs=0.3)
    assert states.log_density[1:] == pytest.approx(slow["log_density"], abs=0.1)
    assert states.residual[1::10] == pytest.approx(slow["residual"], abs=0.03)
    assert states.jump_probability[1:] == pytest.approx(slow["jump_probability"], abs=0.06)
    # At first the start's tail counts, and each grid cuts that off in its own place.
    assert states.variance[5:] == pytest.approx(slow["variance"][5:], rel=0.04)
    assert states.smoothed_variance[:-1] == pytest.approx(slow["smoothed"], rel=0.04)
    assert states.smoothed_variance[:-1] != pytest.approx(slow["variance"][:-1], rel=0.2)
    assert [states.variance_low[-1], states.variance_high[-1]] == pytest.approx(
        slow["band"], rel=0.04
    )


def particle_filter(returns, p, size=10_000, parts=4):
    """It draws the variance within each step, so it shares none of the filter's approximations.

    A quarter of the particles jump on each step, and their weights allow for that.
    """
    rng, p, dt = np.random.default_rng(1), Parameters(p), H / parts
    F, phi, m = (
        2 * p.theta * p.kappa / p.sigma**2,
        np.exp(-p.kappa * dt),
        p.get("variance_jump_mean", 0),
    )
    c, level = p.sigma**2 * (1 - phi) / (4 * p.kappa), p.theta + p.intensity * m / p.kappa
    y, total = rng.gamma(F, level / F, size), 0.0
    y[: size // 10] = level * rng.standard_cauchy(size // 10) ** 2
    chance = -np.expm1(-p.intensity * H)
    for r in returns:
        jumped, when = (
            rng.random(size) < 0.25,
            rng.integers(parts, size=size) + rng.integers(2, size=size),
        )
        rise, first, integral = jumped * rng.exponential(m, size), y, 0.0
        for part in range(parts):
            before = y + rise * (when == part)
            y = c * rng.noncentral_chisquare(2 * F, before * phi / c)
            integral += (before + y) * dt / 2
        y = y + rise * (when == parts)
        shock = (y - first - rise + p.kappa * (integral - p.theta * H)) / p.sigma
        mean = p.mu * H - integral / 2 + p.rho * shock + jumped * p.jump_mean
        sd = np.sqrt((1 - p.rho**2) * integral + jumped * p.jump_sd**2)
        weights = np.where(jumped, chance / 0.25, (1 - chance) / 0.75) / sd
        weights *= np.exp(-(((r - mean) / sd) ** 2) / 2) / np.sqrt(2 * np.pi)
        total += np.log(weights.mean())
        points = (np.arange(size) + rng.random()) / size
        y = y[np.searchsorted(np.cumsum(weights) / weights.sum(), points)]
    return total


@pytest.mark.parametrize("F", [2, 0.5])
def test_the_likelihood_is_a_particle_filters(F):
    returns = np.diff(Sample(1, T=1, feller_ratio=F).paths[0]["log_S"])
    model, sigma = HiddenModel(Periods(H, returns), passes(False)), np.sqrt(0.32 / F)
    right, wrong = (model.log_likelihood(market(sigma, rho)) for rho in (-0.7, 0.0))
    # Over seeds, the particle filter's sd is about 0.1 here, and 0.2 at the lower F.
    assert abs(right - particle_filter(returns, market(sigma))) < 0.8 < abs(right - wrong) / 2


def objective_of(model, jumps="price"):
    return Objective(model.evaluate, model.space(ABSENT[jumps]))


def hidden(kind, compiled=False):
    rng = np.random.default_rng(0)
    path = Sample(1, T=1, feller_ratio=0.5 if kind == "low" else 2).paths[0]
    returns, realised = np.diff(path["log_S"]), path["Y"][1:] * H * rng.gamma(30, 1 / 30, 252)
    returns[[5, 6]] = realised[[6, 9]] = np.nan
    periods = Periods(H, returns)
    if kind == "realised":
        periods = replace(periods, realised=realised, excess=np.log1p(returns**2 / 1e-4))
    if kind == "intraday":
        periods = Periods(H, returns, realised + 1e-5, 1e-5, 1e-6, None, rng.normal(size=252), 0.98)
    jumps = {"intraday": "none", "both": "both"}.get(kind, "price")
    return objective_of(HiddenModel(periods, passes(compiled)), jumps)


def observed(kind):
    rng, path = np.random.default_rng(0), Sample(1, T=1, feller_ratio=0.5).paths[0]
    y, lengths = path["Y"], H * np.array({"uneven": [1.0, 0.7], "long": [21.0]}.get(kind, [1.0]))
    which = rng.integers(len(lengths), size=252)
    data = Transitions(y[:-1], y[1:], np.diff(path["log_S"]), lengths, which)
    misfit = Misfit(H * (y[:-1] + 0.001), rng.normal(0, 0.8, 252)) if kind == "misfit" else None
    alone = VarianceModel(data, SquareRoot(0.04, 4, 0.8, H, 252), np.quantile(y, 0.1), misfit)
    return objective_of(JointModel(alone, Parameters(market(0.8)), rng.random(252) < 0.1))


def within_days():
    returns, index = np.random.default_rng(0).standard_t(4, 30_000) / 1000, np.arange(30_000)
    return objective_of(BarModel(Bars(returns, np.ones(30_000), index, index // 78, H / 78, 78)))


HIDDEN = ("plain", "low", "realised", "intraday", "both")


@pytest.mark.parametrize(
    "make",
    [
        *(lambda kind=kind: hidden(kind) for kind in HIDDEN),
        *(lambda kind=kind: observed(kind) for kind in ("plain", "uneven", "long", "misfit")),
        within_days,
    ],
)
def test_the_gradient_is_the_likelihoods(make):
    objective = make()
    x = objective.space.start + 0.03
    point, nudges = objective.at(x), 1e-4 * np.eye(len(x))
    values = [[objective.at(x + s * e, point.grid, False).value for e in nudges] for s in (1, -1)]
    slow = np.subtract(*values) / 2e-4
    # Its own differences are one-sided, which costs 1e-6 of a curvature of up to 1e4.
    assert point.gradient == pytest.approx(slow, rel=5e-3, abs=0.02)
    assert np.abs(slow).max() > 1


@pytest.mark.parametrize("kind", HIDDEN)
def test_the_compiled_passes_are_numpys(kind):
    pytest.importorskip("numba")
    slow, fast = (hidden(kind, compiled) for compiled in (False, True))
    slow, fast = slow.at(slow.space.start), fast.at(fast.space.start)
    assert fast.steps == pytest.approx(slow.steps, abs=1e-10)
    assert fast.gradient == pytest.approx(slow.gradient, abs=5e-6)  # less the nodes of no weight


def test_the_engines_give_one_fit():
    pytest.importorskip("numba")
    obs = Sample(3, T=3).observations(variance=False)[1]
    slow, fast = fit(obs, compiled=False), fit(obs, compiled=True)
    assert fast.estimates == fit(obs, compiled=True).estimates
    for name, estimate in slow.estimates.items():
        # The compiled passes drop the nodes of no weight, and differences magnify that.
        assert fast.estimates[name].value == pytest.approx(estimate.value, abs=1e-5 * estimate.se)
        width = estimate.high - estimate.low
        assert tuple(fast.estimates[name]) == pytest.approx(tuple(estimate), abs=2.5e-4 * width)
