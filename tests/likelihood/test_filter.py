"""The filter against slow, obvious ones, and every gradient against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.hidden.first_guess import hidden_space
from jhmc.estimators.likelihood.hidden.intraday_jumps import JumpLikelihood
from jhmc.estimators.likelihood.hidden.likelihood import FINE, HiddenLikelihood, Periods
from jhmc.estimators.likelihood.maximum.search import Objective
from jhmc.estimators.likelihood.observed.likelihood import Misfit, ObservedLikelihood, Transitions
from jhmc.estimators.likelihood.parameters import Coordinate, Space, jump_coordinates
from tests.likelihood.series import Sample

H = 1 / 252


def space_at(**values):
    """A space whose origin has these values."""
    plain = ("rho", "mu", "jump_mean")
    return Space(
        Coordinate(name, "plain", start=x) if name in plain else Coordinate(name, "exp", x)
        for name, x in values.items()
    )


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
    """Every pair of 120 nodes, and the plain approximation of the step's mean variance."""
    F, phi = 2 * theta * kappa / sigma**2, np.exp(-kappa * H)
    c, x = sigma**2 * (1 - phi) / (4 * kappa), (np.arange(120) + 0.5) * 0.0055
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

    law = stats.gamma.pdf(x * x, F, scale=theta / F) * x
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
    assert states.variance == pytest.approx(slow["variance"], rel=0.04)
    assert states.smoothed_variance[:-1] == pytest.approx(slow["smoothed"], rel=0.04)
    assert states.smoothed_variance[:-1] != pytest.approx(slow["variance"][:-1], rel=0.2)
    assert [states.variance_low[-1], states.variance_high[-1]] == pytest.approx(
        slow["band"], rel=0.04
    )


def particle_filter(returns, theta, kappa, sigma, rho, mu, intensity, jump_mean, jump_sd):
    """It draws the variance within each step, so it shares none of the filter's approximations."""
    rng, size, parts = np.random.default_rng(1), 10_000, 4
    F, phi = 2 * theta * kappa / sigma**2, np.exp(-kappa * H / parts)
    c, n = sigma**2 * (1 - phi) / (4 * kappa), np.arange(3)[:, None]
    y, total = rng.gamma(F, theta / F, size), 0.0
    for r in returns:
        path = [y]
        for _ in range(parts):
            path.append(c * rng.noncentral_chisquare(2 * F, path[-1] * phi / c))
        integral = np.trapezoid(path, dx=H / parts, axis=0)
        mean = mu * H - integral / 2 + rho / sigma * (path[-1] - y + kappa * (integral - theta * H))
        sd = np.sqrt((1 - rho**2) * integral + n * jump_sd**2)
        weights = stats.poisson.pmf(range(3), intensity * H) @ stats.norm.pdf(
            r, mean + n * jump_mean, sd
        )
        total += np.log(weights.mean())
        points = (np.arange(size) + rng.random()) / size
        y = path[-1][np.searchsorted(np.cumsum(weights) / weights.sum(), points)]
    return total


@pytest.mark.parametrize("F", [2, 0.5])
def test_the_likelihood_is_a_particle_filters(F):
    returns = np.diff(Sample(1, T=1, feller_ratio=F).paths[0]["log_S"])
    likelihood, sigma = HiddenLikelihood(Periods(H, returns), False, FINE), np.sqrt(0.32 / F)
    right, wrong = (space_at(**market(sigma, rho)) for rho in (-0.7, 0.0))
    right, wrong = (likelihood(s, s.start, False, None).steps.sum() for s in (right, wrong))
    # Over seeds, the particle filter's sd is about 0.1 here, and 0.2 at the lower F.
    assert abs(right - particle_filter(returns, **market(sigma))) < 0.8 < abs(right - wrong) / 2


def hidden(kind, compiled=False):
    rng, path = (
        np.random.default_rng(0),
        Sample(1, T=1, feller_ratio=0.5 if kind == "low" else 2).paths[0],
    )
    returns, realised = np.diff(path["log_S"]), path["Y"][1:] * H * rng.gamma(30, 1 / 30, 252)
    returns[[5, 6]] = realised[[6, 9]] = np.nan
    periods = Periods(H, returns)
    if kind == "realised":
        periods = replace(periods, realised=realised, excess=np.log1p(returns**2 / 1e-4))
    if kind == "intraday":
        nights = rng.normal(size=252)
        periods = Periods(H, returns, realised + 1e-5, 1 / 3, 1e-5, 1e-6, None, nights, 0.98)
    space = hidden_space(periods, jumps=kind != "intraday")
    return Objective(HiddenLikelihood(periods, compiled, FINE), space)


def observed(kind):
    rng, path = np.random.default_rng(0), Sample(1, T=1, feller_ratio=0.5).paths[0]
    y, lengths = path["Y"], H * np.array({"uneven": [1.0, 0.7], "long": [21.0]}.get(kind, [1.0]))
    data = Transitions(
        y[:-1], y[1:], np.diff(path["log_S"]), lengths, rng.integers(len(lengths), size=252)
    )
    misfit, more = None, {"scale": 0.9}
    if kind == "misfit":
        misfit, more = (
            Misfit(H * (y[:-1] + 0.001), rng.normal(0, 0.8, 252)),
            more | {"calm_sigma": 0.7},
        )
    likelihood = ObservedLikelihood(data, np.quantile(y, 0.1), rng.random(252) < 0.9, misfit)
    return Objective(likelihood, space_at(**market(0.8), **more))


def within_days():
    returns = np.random.default_rng(0).standard_t(4, 30_000) / 1000
    likelihood = JumpLikelihood(returns, np.full(30_000, 1e-6), H / 78, 100)
    return Objective(likelihood, Space(jump_coordinates(0.02, H / 78, H, 1.5, returns[:3])))


@pytest.mark.parametrize(
    "make",
    [
        *(lambda kind=kind: hidden(kind) for kind in ("plain", "low", "realised", "intraday")),
        *(lambda kind=kind: observed(kind) for kind in ("plain", "uneven", "long", "misfit")),
        within_days,
    ],
)
def test_the_gradient_is_the_likelihoods(make):
    objective = make()
    x = objective.space.start + 0.03
    point, nudges = objective.at(x), 1e-4 * np.eye(len(x))
    values = [[objective.at(x + s * e, point, False).value for e in nudges] for s in (1, -1)]
    slow = np.subtract(*values) / 2e-4
    # Its own differences are one-sided, which costs 1e-6 of a curvature of up to 1e4.
    assert point.gradient == pytest.approx(slow, rel=5e-3, abs=0.02)
    assert np.abs(slow).max() > 1


@pytest.mark.parametrize("kind", ["plain", "realised"])
def test_the_compiled_passes_are_numpys(kind):
    pytest.importorskip("numba")
    slow, fast = (hidden(kind, compiled) for compiled in (False, True))
    slow, fast = slow.at(slow.space.start), fast.at(fast.space.start)
    assert fast.steps == pytest.approx(slow.steps, abs=1e-10)
    assert fast.gradient == pytest.approx(slow.gradient, abs=1e-7)


def test_the_engines_give_one_fit():
    pytest.importorskip("numba")
    obs = Sample(3, T=3).observations(variance=False)[1]
    slow, fast = fit(obs, compiled=False), fit(obs, compiled=True)
    assert fast.estimates == fit(obs, compiled=True).estimates
    for name, estimate in slow.estimates.items():
        assert fast.estimates[name] == pytest.approx(estimate, abs=1e-6 * estimate.se), name
