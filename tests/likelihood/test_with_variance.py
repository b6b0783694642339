from dataclasses import replace

import numpy as np
import pytest

from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.models import observed
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, Observations
from tests.likelihood.series import FIVE, SMALL, Sample, covers, off, says


def fitted(data):
    return [fit(obs, states=False) for obs in data.observations(variance=True)]


def daily(k=0):
    return Sample(6).observations(variance=True)[k]


def test_intervals_cover_the_truth_with_small_jumps():
    data = Sample(70, T=10, jumps=SMALL)
    fits, truths = fitted(data), data.truths | dict(zip(JUMP_PARAMETERS, SMALL, strict=True))
    truths |= {"feller_ratio": 2, "theta_variance_only": 0.04, "kappa_variance_only": 4}
    truths["mean_return"] = 0.08 + 15 * np.expm1(-0.015 + 0.02**2 / 2)
    for name, truth in truths.items():
        assert covers(fits, name, truth), name
        assert not covers(fits, name, truth + 2.5 * fits[0].estimates[name].se), name
    assert np.mean([bool(f.findings) for f in fits]) < 0.1


def test_long_steps_are_not_taken_for_short_ones():
    data = Sample(10, T=100, every=1 / 12, jumps=None, kappa=11)
    fits = fitted(data)
    assert all(off(fits, name, truth) < 4 for name, truth in data.truths.items())
    assert off(fits, "kappa", 12 * -np.expm1(-11 / 12)) > 10  # what an Euler step would give


def test_the_skew_of_a_long_steps_return_is_not_taken_for_jumps(monkeypatch):
    data = Sample(1, T=600, every=1 / 12, jumps=None, kappa=11, rho=-0.8, feller_ratio=3.5)
    (result,) = fitted(data)
    assert not result.no_jumps.rejected and off([result], "rho", -0.8) < 4
    monkeypatch.setattr(observed, "LONG_STEP", np.inf)  # the normal law alone
    assert fitted(data)[0].no_jumps.rejected


def test_rows_beyond_the_variances_memory_give_a_bound_and_no_jumps():
    fits = fitted(Sample(6, T=100, every=1, jumps=None, kappa=20, feller_ratio=0.5))
    for name in ("kappa", "sigma", "rho"):  # one fit in 20 or so finds a memory by chance
        assert sum("κ is at least" in f.withheld.get(name, "") for f in fits) >= 4, name
    assert all("too far apart" in f.withheld["intensity"] for f in fits)
    assert off(fits, "theta", 0.04) < 4 and off(fits, "feller_ratio", 0.5) < 4


@pytest.mark.parametrize("digits", [300, 8])
def test_a_variance_that_reaches_zero(digits):
    data = Sample(4, T=10, kappa=1, feller_ratio=0.05)
    series = [replace(o, variance=np.round(o.variance, digits)) for o in data.observations(True)]
    assert all(obs.variance.min() < 1e-30 for obs in series)
    fits = [fit(obs, states=False) for obs in series]
    for name in ("mu", "sigma", "rho", "feller_ratio"):
        assert off(fits, name, getattr(data.model, name)) < 4, name
    assert off(fits, "sigma", 0.85 * data.model.sigma) > 5
    assert not any(len(f.variance_jump_steps) for f in fits)


def test_standard_error_is_that_of_the_papers_information():
    obs = Sample(1, T=200, jumps=None, feller_ratio=8).observations(variance=True)[0]
    Y, estimates = obs.variance[:-1], fit(obs).estimates
    I1, I2 = Y.sum() * obs.dt, (1 / Y).sum() * obs.dt
    D = I1 - 200**2 / I2
    assert estimates["kappa"].se == pytest.approx(0.2 * np.sqrt(0.51 / D), rel=0.05)
    assert estimates["kappa_variance_only"].se == pytest.approx(0.2 / np.sqrt(D), rel=0.05)
    assert estimates["mu"].se == pytest.approx(I2**-0.5, rel=0.05)


def test_jumps_are_found_with_their_sizes():
    missed, errors, residuals = [], [], []
    for k, path in enumerate(Sample(6).paths):
        result, true = fit(daily(k)), np.diff(path["J"])
        missed += list(~np.isin(np.flatnonzero(np.abs(true) > 0.08), result.jump_steps))
        errors += list(result.jump_sizes - true[result.jump_steps])
        residuals += list(result.states.residual[1:])
        assert np.array_equal(
            np.flatnonzero(np.isnan(result.residuals["price"])), result.jump_steps
        )
    assert np.mean(missed) < 0.05
    assert np.std(errors) < np.sqrt(0.04 / 252)  # better than the raw return
    assert [np.mean(residuals), np.std(residuals)] == pytest.approx([0, 1], abs=0.025)


def test_risk_premium_spoils_only_the_joint_kappa():
    series = Sample(6).observations(variance=True)
    premia = (np.append(0, np.cumsum(10 * o.variance[:-1] * o.dt)) for o in series)
    fits = [fit(replace(o, log_price=o.log_price + x)) for o, x in zip(series, premia, strict=True)]
    assert off(fits, "kappa_variance_only", 4) < 4 < off(fits, "kappa", 4)
    assert sum(says(f, "risk premium") for f in fits) >= 5


def test_a_scaled_variance_moves_only_its_own_parameters():
    before, after = fit(daily()), fit(replace(daily(), variance=daily().variance / 0.76**2))
    for name, factor in {"theta": 0.76**-2, "sigma": 1 / 0.76, "kappa": 1, "rho": 1}.items():
        assert off([after], name, factor * before.estimates[name].value) < 0.5, name
    assert says(after, "implied volatility")
    assert after.expected_volatility == pytest.approx(before.expected_volatility, rel=0.02)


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
def test_a_wrong_variance_is_named(spoil, words):
    assert says(fit(replace(daily(), variance=spoil(daily().variance))), words)
    assert not says(fit(daily()), words)


def test_reversed_rows_are_named():
    obs = daily()
    assert says(fit(Observations(obs.log_price[::-1], obs.variance[::-1], obs.dt)), "reverse order")


def test_a_variance_jump_gets_no_price_jump_and_spares_rho():
    obs = daily()
    Y = obs.variance.copy()
    Y[1001:] += 0.2 * np.exp(-4 * obs.dt * np.arange(len(Y) - 1001))
    result = fit(replace(obs, variance=Y))
    assert list(result.variance_jump_steps) == [1000]
    assert 1000 not in result.jump_steps
    assert says(result, "the variance jumps")
    assert off([result], "rho", -0.7) < 4


def test_the_log_likelihood_of_a_misfit_is_still_a_density():
    obs = daily()
    Y = obs.variance.copy()
    Y[-1] += 0.05
    before, after = fit(obs, states=False), fit(replace(obs, variance=Y), states=False)
    assert len(after.variance_jump_steps) == 1
    # One leap, and a normal law for the exact one, cost little. A stray term would add 0.4 a step.
    assert -0.1 < (after.log_likelihood - before.log_likelihood) / len(Y) < 0


def test_sp500_and_vix():
    sp500, vix = (pytest.importorskip(f"arch.data.{name}").load() for name in ("sp500", "vix"))
    rows = sp500.join(vix, how="inner").dropna()
    log_price, Y = np.log(rows["Adj Close"].to_numpy()), (rows["vix"].to_numpy() / 100) ** 2
    result = fit(Observations(log_price, Y, 1 / 252))
    # From a weighted regression that assumes no law, with its standard errors.
    others = [(0.0253, 0.0034), (11.1, 2.4), (0.033, 0.048), (0.565, 0.078), (-0.8364, 0.0094)]
    for name, (value, se) in zip(FIVE, others, strict=True):
        assert abs(result.estimates[name].value - value) < se, name
        assert result.estimates[name].se > 0.8 * se, name
    assert says(result, "the variance jumps") and says(result, "implied volatility")
    assert "2018-02-05" in rows.index[result.variance_jump_steps + 1].strftime("%Y-%m-%d")
    assert np.all(result.jump_sizes * np.diff(log_price)[result.jump_steps] > 0)
