from dataclasses import replace

import numpy as np
import pytest

from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, Observations
from tests.likelihood.series import FIVE, SMALL, Sample, off, says


@pytest.fixture(scope="module")
def small_jumps():
    data = Sample(16, jumps=SMALL)
    return data, [fit(obs) for obs in data.observations(variance=False)]


def test_small_jumps_bias_nothing(small_jumps):
    data, fits = small_jumps
    for name, truth in (data.truths | dict(zip(JUMP_PARAMETERS, SMALL, strict=True))).items():
        assert off(fits, name, truth) < 4, name
    assert off(fits, "mu", 0.08 - 0.12) > 5  # what a threshold makes of them
    assert all(f.no_jumps.rejected for f in fits)
    for f, path in zip(fits, data.paths, strict=True):
        assert off([f], "mean_variance", path["Y"].mean()) < 4.5
        assert f.no_jumps.statistic == pytest.approx(
            2 * (f.log_likelihood - f.no_jumps.log_likelihood)
        )


def test_the_states_are_calibrated(small_jumps):
    data, fits = small_jumps

    def joined(name):
        return np.concatenate([getattr(f.states, name)[1:] for f in fits])

    Y = np.concatenate([path["Y"][1:] for path in data.paths])
    jumps = np.concatenate([np.diff(path["J"]) for path in data.paths])
    inside = (joined("variance_low") < Y) & (joined("variance_high") > Y)
    assert inside.mean() == pytest.approx(0.95, abs=0.02)
    assert np.std(joined("smoothed_variance") - Y) < 0.9 * np.std(joined("variance") - Y)
    assert np.mean(np.abs(joined("residual")) > 2.576) == pytest.approx(0.01, abs=0.0015)
    likely = joined("jump_probability") > 0.5
    assert np.mean(jumps[likely] != 0) == pytest.approx(
        joined("jump_probability")[likely].mean(), abs=0.05
    )
    sizes = np.concatenate([f.jump_sizes for f in fits])
    real = jumps[likely] != 0
    raw = np.concatenate([np.diff(path["log_S"]) for path in data.paths])[likely]
    assert (
        abs(np.mean((sizes - jumps[likely])[real])) < abs(np.mean((raw - jumps[likely])[real])) / 2
    )


def test_the_forecast_runs_from_today_to_the_long_run(small_jumps):
    f = small_jumps[1][0]
    p = {name: estimate.value for name, estimate in f.estimates.items()}
    for name, years in {"day": 1 / 252, "month": 1 / 12, "year": 1}.items():
        fade = np.exp(-p["kappa"] * np.linspace(0, years, 10_000)).mean()
        variance = p["theta"] + (f.states.variance[-1] - p["theta"]) * fade
        variance += p["intensity"] * (p["jump_mean"] ** 2 + p["jump_sd"] ** 2)
        assert f.expected_volatility[name] == pytest.approx(variance**0.5, rel=1e-4)


def test_without_jumps_no_sizes_are_given():
    data = Sample(8, T=10, jumps=None)
    fits = [fit(obs, states=False) for obs in data.observations(variance=False)]
    quiet = [f for f in fits if not f.no_jumps.rejected]
    assert len(quiet) >= 7
    assert all("no jumps" in f.withheld["jump_sd"] and not len(f.jump_steps) for f in quiet)
    assert all(off(fits, name, truth) < 4 for name, truth in data.truths.items())


def test_a_constant_variance_has_no_dynamics():
    walks = np.random.default_rng(0).normal(0, 0.2 / np.sqrt(252), (6, 1500)).cumsum(axis=1)
    fits = [fit(Observations(walk, None, 1 / 252), states=False) for walk in walks]
    assert sum(not {"kappa", "sigma", "rho"} & set(f.estimates) for f in fits) >= 5
    assert off([f for f in fits if "theta" in f.estimates], "theta", 0.04) < 4


def test_a_variance_that_is_mostly_near_zero_is_not_guessed_at():
    result = fit(Sample(1, T=10, feller_ratio=0.1).observations(variance=False)[0], states=False)
    assert "near 0" in result.withheld["rho"] and "theta" in result.estimates


def test_what_the_price_does_in_a_gap_is_not_a_step():
    obs = Sample(3, T=3).observations(variance=False)[0]
    ordinary = np.arange(len(obs.log_price) - 1) % 50 != 7
    leaps = np.append(0, np.cumsum(0.3 * ~ordinary))
    before = fit(replace(obs, ordinary=ordinary))
    after = fit(replace(obs, ordinary=ordinary, log_price=obs.log_price + leaps))
    for name in FIVE:
        assert after.estimates[name] == pytest.approx(before.estimates[name], rel=1e-3)
    assert np.array_equal(np.isnan(after.states.log_density[1:]), ~ordinary)
    assert ordinary[after.jump_steps].all()


def test_noise_in_daily_prices_is_named():
    obs = Sample(16, jumps=SMALL).observations(variance=False)[0]
    noise = np.random.default_rng(0).normal(0, 0.007, len(obs.log_price))
    assert says(fit(replace(obs, log_price=obs.log_price + noise), states=False), "microstructure")


@pytest.mark.parametrize(
    ("name", "others"),
    [
        # From a separate implementation, with its standard errors.
        (
            "sp500",
            {
                "theta": (0.043, 0.005),
                "kappa": (5.1, 0.6),
                "sigma": (0.6, 0.03),
                "rho": (-0.86, 0.02),
            },
        ),
        (
            "wti",
            {
                "theta": (0.138, 0.014),
                "kappa": (2.7, 0.5),
                "sigma": (0.61, 0.04),
                "intensity": (3.3, 0.6),
            },
        ),
    ],
)
def test_real_prices(name, others):
    frame = pytest.importorskip(f"arch.data.{name}").load().dropna()
    price = frame["Adj Close" if name == "sp500" else "DCOILWTICO"].to_numpy()
    result = fit(Observations(np.log(price), None, 1 / 252))
    for key, (value, se) in others.items():
        assert abs(result.estimates[key].value - value) < se, key
    assert result.no_jumps.rejected == (name == "wti")
    assert says(result, "quote mean_return") == (name == "sp500")


def test_jumps_that_only_the_penalty_keeps_from_shrinking_get_no_sizes():
    price = pytest.importorskip("arch.data.nasdaq").load()["Adj Close"].to_numpy()
    result = fit(Observations(np.log(price), None, 1 / 252), states=False)
    assert result.no_jumps.rejected and set(FIVE) <= set(result.estimates)
    assert all("no larger than" in result.withheld[name] for name in JUMP_PARAMETERS)
