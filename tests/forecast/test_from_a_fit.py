"""Forecasts and scenarios as users get them, against each other and against the true paths."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jhmc
from benchmarks.forecasts import CASES, LEVELS, MARKET, breaches, log_prices

DAY = 1 / 252


def filtered(log_price, parameters, **others):
    return jhmc.estimate(log_price, log=True, dt=DAY, fix=parameters, trust_units=True, **others)


@cache
def one_fit(case="Market"):
    return filtered(log_prices(CASES[case], 1, 300, seed=3)[0], CASES[case])


def errors_of_share(below, p):
    return abs(np.mean(below) - p) / np.sqrt(p * (1 - p) / len(below))


def agree(forecast, returns):
    """Whether a sample has the forecast's mean, sd, quantiles and shortfalls, within 4.5 errors."""

    def errors_of_mean(values, mean):
        return abs(values.mean() - mean) / stats.sem(values)

    variance = forecast.volatility**2 * forecast.years
    errors = [
        errors_of_mean(returns, forecast.mean),
        errors_of_mean((returns - forecast.mean) ** 2, variance),
        errors_of_mean(np.exp(returns), np.exp(forecast.mean_return * forecast.years)),
    ]
    for p in (0.002, 0.01, 0.05, 0.9):
        quantile = forecast.quantile(p)
        beyond = np.minimum(returns - quantile, 0) / p
        errors.append(errors_of_share(returns < quantile, p))
        errors.append(errors_of_mean(quantile + beyond, forecast.shortfall(p)))
    return max(errors) < 4.5


@pytest.mark.parametrize("case", CASES)
def test_scenarios_have_the_law_of_the_forecast(case):
    result = one_fit(case)
    prices = result.scenarios(steps=20, paths=40_000, seed=1)
    returns = np.log(prices / prices[:, :1])
    for steps in (1, 10, 20):
        assert agree(result.forecast(steps), returns[:, steps])
    assert not agree(result.forecast(9), returns[:, 10])


def test_the_forecast_mixes_over_the_variance_and_does_not_take_its_mean():
    parameters = CASES["No jumps, F = 0.5"]
    result = one_fit("No jumps, F = 0.5")
    log_price = result.observations.log_price
    mean = np.maximum(result.states["variance"], 1e-6)
    known = filtered(log_price, parameters | {"scale": 1}, variance=mean)
    assert result.forecast(1).volatility == pytest.approx(known.forecast(1).volatility, rel=0.01)
    assert result.forecast(1).quantile(1e-4) < 1.1 * known.forecast(1).quantile(1e-4)


@pytest.mark.parametrize("case", CASES)
def test_one_step_ahead_agrees_with_the_states_residuals(case):
    log_price = log_prices(CASES[case], 1, 300, seed=4)[0]
    residuals = filtered(log_price, CASES[case]).states["residual"]
    for row in 100 + np.argsort(residuals[100:])[[0, 2, 10, 100, -10, -1]]:
        forecast = filtered(log_price[:row], CASES[case]).forecast(1)
        place = forecast.cdf(log_price[row] - log_price[row - 1])
        assert stats.norm.ppf(place) == pytest.approx(residuals[row], abs=0.02)


@pytest.mark.parametrize(("dt", "allowed"), [(DAY, 0.03), (1 / 12, 0.15)])
def test_so_it_does_beside_an_observed_variance(dt, allowed):
    """A normal law for the step, which has no skew, is off by several times as much."""
    held = MARKET | {"intensity": 0, "scale": 1}
    config = {"model": MARKET, "horizons": [600 * dt], "paths": 2, "seed": 1}
    (path,) = jhmc.sample_paths(config, every=dt)

    def up_to(row):
        return jhmc.estimate(path.log_S[:row], path.Y[:row], log=True, dt=dt, fix=held)

    residuals = up_to(None).states["residual"]
    for row in 100 + np.argsort(residuals[100:])[[0, 2, 10, 250, -10, -1]]:
        place = up_to(row).forecast(1).cdf(path.log_S[row] - path.log_S[row - 1])
        assert stats.norm.ppf(place) == pytest.approx(residuals[row], abs=allowed)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_quantiles_are_breached_at_their_rates(case):
    levels, series = np.array(LEVELS), 600
    error = np.sqrt(levels * (1 - levels) / series)
    assert (np.abs(breaches(CASES[case], series, seed=7) - levels) < 4 * error).all()


def test_a_scale_multiplies_the_variance_that_was_given():
    config = {"model": MARKET, "horizons": [2], "paths": 2, "seed": 1}
    (path,) = jhmc.sample_paths(config, every=DAY)
    true = MARKET | {"intensity": 0, "scale": 1}
    too_high = true | {"theta": 4 * true["theta"], "sigma": 2 * true["sigma"], "scale": 0.5}
    plain, scaled = (
        filtered(path.log_S, true, variance=path.Y),
        filtered(path.log_S, too_high, variance=4 * path.Y),
    )
    assert scaled.forecast(20).quantile(0.01) == pytest.approx(plain.forecast(20).quantile(0.01))
    assert scaled.scenarios(5, 3, seed=1) == pytest.approx(plain.scenarios(5, 3, seed=1))


@pytest.mark.parametrize("observed", [False, True])
def test_a_forecast_from_intraday_rows_includes_the_nights(observed):
    """A day is 40 steps, of which the first 14 pass overnight. The other 26 are 15 minutes each."""
    days, model = 1260, MARKET | {"kappa": 12, "sigma": 0.6}
    (path,) = jhmc.sample_paths(
        {"model": model, "horizons": [5], "paths": 2, "seed": 2}, every=DAY / 40
    )
    rows = (40 * np.arange(days)[:, None] + np.arange(14, 41)).ravel()
    times = pd.bdate_range("2015-01-05", periods=days).to_numpy()[:, None]
    times = (times + pd.to_timedelta(570 + 15 * np.arange(27), "min").to_numpy()).ravel()
    variance = pd.Series(0.65 * path.Y[rows], times) if observed else None  # the session's own
    result = jhmc.estimate(pd.Series(np.exp(path.log_S[rows]), times), variance)

    night, day, year = result.forecast(1), result.forecast(27), result.forecast(27 * 252)
    assert night.years == pytest.approx(0.35 * DAY, rel=0.12)
    assert (day.years, year.years) == pytest.approx((DAY, 1))
    assert year.volatility == pytest.approx(np.sqrt(path.Y.mean()), rel=0.07)
    assert day.volatility == pytest.approx(np.sqrt(path.Y[-1]), rel=0.05 if observed else 0.2)
    returns = np.log(result.scenarios(30, 10_000, seed=1)) - path.log_S[-1]
    for steps in (1, 5, 30):
        assert agree(result.forecast(steps), returns[:, steps])


def test_a_seed_repeats_the_scenarios_and_more_paths_extend_them():
    result = one_fit()
    prices = result.scenarios(steps=5, paths=200, seed=1)
    assert prices.shape == (200, 6)
    assert prices[:, 0] == pytest.approx(np.exp(result.observations.log_price[-1]))
    assert len(np.unique(prices[:, 1])) == 200
    np.testing.assert_array_equal(result.scenarios(5, 30, seed=1), prices[:30])
    assert result.scenarios(5, 1)[0, 1] != result.scenarios(5, 1)[0, 1]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda r: r.forecast(0), "steps must be a whole number"),
        (lambda r: r.forecast(1 / 12), "steps must be a whole number"),
        (lambda r: r.forecast(10**400), "at most 1,000 years"),
        (lambda r: r.scenarios(10, paths=-1), "paths must be a whole number"),
        (lambda r: r.scenarios(10, paths=5, seed="a"), "seed must be a whole number"),
        (lambda r: r.scenarios(252, paths=10**7), "draw them in parts"),
    ],
)
def test_bad_requests_are_refused(call, words):
    with pytest.raises(jhmc.InputError, match=words):
        call(one_fit())
