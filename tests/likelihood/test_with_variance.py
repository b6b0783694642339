from dataclasses import replace

import numpy as np
import pytest

from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.parameters import PARAMETERS


def says(result, words):
    return any(words in finding for finding in result.findings)


@pytest.mark.parametrize(
    "changes",
    [{}, {"feller_ratio": 1}, {"theta": 0.09, "kappa": 8, "rho": 0.3, "feller_ratio": 5}],
    ids=str,
)
def test_intervals_cover_the_truth(sample, covers, changes):
    data = sample(400, **changes)
    fits = [fit(obs) for obs in data.observations()]
    assert not any(f.withheld for f in fits)
    truths = {name: getattr(data.model, name) for name in (*PARAMETERS, "feller_ratio")}
    truths["theta_variance_only"], truths["kappa_variance_only"] = truths["theta"], truths["kappa"]
    truths["mean_return"] = 0.08 + 3 * np.expm1(-0.04 + 0.04**2 / 2)
    for name, truth in truths.items():
        assert covers(fits, name, truth), name
        assert not covers(fits, name, truth + 2 * fits[0].estimates[name].se), name
    alarms = np.mean([any("Feller" not in text for text in f.findings) for f in fits])
    assert alarms < 0.07


def test_long_steps_are_not_taken_for_short_ones(sample, covers):
    fits = [fit(obs) for obs in sample(400, T=100, every=1 / 12, jumps=False).observations()]
    for name, truth in {"kappa": 4, "sigma": 0.4, "rho": -0.7}.items():
        assert covers(fits, name, truth), name
    assert not covers(fits, "kappa", 12 * -np.expm1(-4 / 12))  # what an Euler step would give
    assert says(fits[0], "this far apart")


def test_standard_error_is_that_of_the_papers_information(sample):
    obs = sample(1, T=200, jumps=False, feller_ratio=8).observations()[0]
    Y, estimates = obs.variance[:-1], fit(obs).estimates
    I1, I2 = Y.sum() * obs.dt, (1 / Y).sum() * obs.dt
    D = I1 - 200**2 / I2
    assert estimates["kappa"].se == pytest.approx(0.2 * np.sqrt(0.51 / D), rel=0.04)
    assert estimates["kappa_variance_only"].se == pytest.approx(0.2 / np.sqrt(D), rel=0.04)
    assert estimates["mu"].se == pytest.approx(I2**-0.5, rel=0.04)


def test_jumps_are_found_with_their_sizes(daily):
    misses, false, large, errors = 0, 0, 0, []
    for path, obs in zip(daily.paths[:50], daily.observations(), strict=False):
        result, true = fit(obs), np.diff(path["J"])
        big = np.flatnonzero(np.abs(true) > 0.08)
        large, misses = large + len(big), misses + len(np.setdiff1d(big, result.jump_steps))
        at = true[result.jump_steps]
        false += np.sum(at == 0)
        errors += list((result.jump_sizes - at)[at != 0])
        assert np.array_equal(
            np.flatnonzero(np.isnan(result.residuals["price"])), result.jump_steps
        )
    assert misses < 0.02 * large
    assert false < 50 * 2 + 4 * np.sqrt(50 * 2)  # the threshold allows two a path
    assert np.std(errors) < np.sqrt(0.04 / 252)  # better than the raw return


def test_risk_premium_spoils_only_the_joint_kappa(daily, covers):
    fits = [
        fit(replace(o, log_price=o.log_price + np.append(0, np.cumsum(8 * o.variance[:-1] * o.dt))))
        for o in daily.observations()[:200]
    ]
    assert covers(fits, "kappa_variance_only", 4)
    assert not covers(fits, "kappa", 4)
    assert np.mean([says(f, "risk premium") for f in fits]) > 0.8


def with_noise(Y):
    return Y * np.random.default_rng(0).lognormal(0, 0.3, len(Y))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (np.sqrt, "a volatility given as a variance"),
        (lambda Y: Y / 252, "the variance is a year's"),
        (lambda Y: np.roll(Y, 1), "one row late"),
        (lambda Y: np.roll(Y, -1), "one row early"),
        (lambda Y: np.repeat(Y[::5], 5)[: len(Y)], "filled forward"),
        (with_noise, "measured with noise"),
        (lambda Y: np.convolve(Y, np.ones(20) / 20)[: len(Y)], "rolling mean"),
    ],
)
def test_a_wrong_variance_is_named(daily, spoil, words):
    obs = daily.observations()[0]
    assert says(fit(replace(obs, variance=spoil(obs.variance))), words)
    assert not says(fit(obs), words)


def test_reversed_rows_are_named(daily):
    obs = daily.observations()[0]
    result = fit(Observations(obs.log_price[::-1], obs.variance[::-1], obs.dt))
    assert says(result, "reverse order")


def test_a_variance_jump_gets_no_price_jump(daily):
    obs = daily.observations()[0]
    Y = obs.variance.copy()
    Y[1001:] += 0.2 * np.exp(-4 * obs.dt * np.arange(len(Y) - 1001))
    result = fit(replace(obs, variance=Y))
    assert list(result.variance_jump_steps) == [1000]
    assert 1000 not in result.jump_steps
    assert says(result, "the variance jumps")


def test_sp500_and_vix():
    sp500, vix = (pytest.importorskip(f"arch.data.{name}").load() for name in ("sp500", "vix"))
    rows = sp500.join(vix, how="inner").dropna()
    log_price, Y = np.log(rows["Adj Close"].to_numpy()), (rows["vix"].to_numpy() / 100) ** 2
    result = fit(Observations(log_price, Y, 1 / 252))
    # From a separate implementation of a close method, with its standard errors.
    others = [(0.0263, 0.004), (9.6, 2.4), (0.038, 0.046), (0.563, 0.079), (-0.83, 0.01)]
    for name, (value, se) in zip(PARAMETERS, others, strict=True):
        assert abs(result.estimates[name].value - value) < se, name
    assert says(result, "the variance jumps") and says(result, "implied volatility")
    assert "2018-02-05" in rows.index[result.variance_jump_steps + 1].strftime("%Y-%m-%d")
    assert np.all(result.jump_sizes * np.diff(log_price)[result.jump_steps] > 0)
