"""Crises, crashes, stale prices and gaps: what real markets do and the model's paths do not."""

from dataclasses import replace

import numpy as np
import pytest

import jhmc
from benchmarks.slow import series
from benchmarks.slow.audit import audit
from benchmarks.slow.likelihood import evaluate, make_grid
from jhmc.errors import InputError
from jhmc.estimators.likelihood.calendar.periods import Periods
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.inference.hidden import passes
from jhmc.estimators.likelihood.maximiser import search
from jhmc.estimators.likelihood.maximiser.space import Parameters
from jhmc.estimators.likelihood.models import grid
from jhmc.estimators.likelihood.models.hidden import HiddenModel
from jhmc.estimators.likelihood.parts import variance
from jhmc.estimators.likelihood.records import Observations
from tests.likelihood.series import FIVE, MARKET, Sample, covers, off

DAY = 1 / 252
TRUTH = Sample(1).truths | {"intensity": 3, "jump_mean": -0.04, "jump_sd": 0.04}


def closes(log_price, **options):
    return fit(Observations(np.asarray(log_price), None, DAY), **options)


def with_returns(change, k=0, T=10):
    returns = np.diff(Sample(3, T=T).paths[k]["log_S"])
    change(returns)
    return np.append(0, np.cumsum(returns))


def arch_closes(name, column):
    return pytest.importorskip(f"arch.data.{name}").load()[column]


@pytest.mark.parametrize("seed", [1, 4, 7])
def test_no_interval_collapses_in_a_crisis(seed):
    result = closes(series.draw("crisis", seed), states=False)
    assert set(FIVE) <= set(result.estimates)
    for name in ("mu", "rho"):
        value, se, low, high = result.estimates[name]
        assert 1.5 < (value - low) / se < 2.5 and 1.5 < (high - value) / se < 2.5, name


def test_the_grid_follows_a_crisis_beyond_the_variances_own_law(monkeypatch):
    returns = np.diff(Sample(3, T=3).paths[0]["log_S"])
    returns[300:500] *= 12 ** np.sin(np.linspace(0, np.pi, 200))
    model = HiddenModel(Periods(DAY, returns), passes(False))
    p = Parameters(TRUTH | {"sigma": 0.6})
    wide = evaluate(returns, DAY, make_grid(3.0, DAY, (0.6, 0.6), 0.7, 4), p).log_likelihood
    assert model.log_likelihood(p) == pytest.approx(wide, abs=0.3)
    assert model.evaluate(p.columns(), None).steps.sum() == pytest.approx(wide, abs=1)
    monkeypatch.setattr(grid, "PRESSED", np.inf)
    assert model.evaluate(p.columns(), None).steps.sum() < wide - 5


@pytest.mark.parametrize("paths", [12, pytest.param(60, marks=pytest.mark.slow)])
def test_a_start_in_a_crisis_biases_nothing(paths, monkeypatch):
    config = {
        "model": MARKET | {"y0": 0.4},
        "horizons": 5,
        "seed": 2,
        "paths": paths,
        "methods": {"daily": {"observe": "price_only", "every": DAY}},
    }
    prices = [path.log_S for path in jhmc.sample_paths(config, paths)]
    fits = [closes(each, states=False, intervals=paths > 12) for each in prices]
    assert off(fits, "theta", 0.04) < 4 and off(fits, "kappa", 4) < 4
    if paths > 12:
        assert covers(fits, "kappa", 4)
        return
    monkeypatch.setattr(variance, "UNUSUAL_START", 0.0)
    stationary = [closes(each, states=False, intervals=False).parameters for each in prices]
    assert np.mean([p["theta"] for p in stationary]) > 0.05


def test_a_pair_of_crashes_has_its_own_size():
    returns = np.diff(Sample(1, T=10, jumps=None).paths[0]["log_S"])
    returns[[700, 1900]] = -0.22, -0.38
    result = closes(np.append(0, np.cumsum(returns)), states=False)
    value, _, low, high = result.estimates["jump_mean"]
    assert value == pytest.approx(-0.30, abs=0.015) and low < -0.4 and high > -0.2
    assert list(result.jump_steps) == [700, 1900]


@pytest.mark.slow
@pytest.mark.parametrize(("with_variance", "paths"), [(False, 30), (True, 100)])
def test_the_intervals_of_a_few_crashes_cover(with_variance, paths):
    data = Sample(paths, jumps=(0.2, -0.3, 0.1))
    fits = [fit(obs, states=False) for obs in data.observations(with_variance)]
    fits = [f for f in fits if "jump_mean" in f.estimates]
    assert (
        len(fits) > 0.85 * paths
        and covers(fits, "jump_mean", -0.3)
        and covers(fits, "jump_sd", 0.1)
    )
    assert off(fits, "jump_mean", -0.3) < 4 < off(fits, "jump_mean", -0.22)


def test_a_stale_stretch_is_named_and_left_out():
    def stale(returns):
        returns[:400] *= np.random.default_rng(0).random(400) < 0.15

    log_price = with_returns(stale, T=6)
    dates = np.busday_offset("2015-01-05", np.arange(len(log_price)))
    result = fit(Observations(log_price, None, DAY, dates=dates))
    finding = result.findings[result.finding_keys.index("stale_stretch")]
    assert "from 2015-01-0" in finding and "to 2016-07" in finding and "--from" in finding
    later = closes(log_price[400:])
    assert all(off([result], name, later.estimates[name].value) < 0.3 for name in FIVE)


def test_a_price_that_is_stale_throughout_is_refused_or_fitted_without_its_repeats():
    def stale(share):
        fresh = np.random.default_rng(0).random(1261) > share
        prices = Sample(3, T=5).paths[0]["log_S"]
        return prices[np.maximum.accumulate(np.where(fresh, np.arange(1261), 0))]

    with pytest.raises(InputError, match="unchanged on 7"):
        closes(stale(0.75))
    result = closes(stale(0.3), states=False)
    assert "repeated_prices" in result.finding_keys
    assert all(off([result], name, TRUTH[name]) < 4 for name in FIVE)


def test_a_higher_maximum_with_only_the_crashes_as_jumps_is_found(monkeypatch):
    log_price = series.draw("crashes", 118)
    both_starts = closes(log_price, states=False, intervals=False)
    monkeypatch.setattr(search, "RIVAL_BEHIND", -np.inf)
    one_start = closes(log_price, states=False, intervals=False)
    assert both_starts.log_likelihood > one_start.log_likelihood + 0.5


@pytest.mark.slow
def test_a_far_end_of_a_short_series_is_the_slow_profiles():
    log_price = np.log(arch_closes("wti", "DCOILWTICO")[2000:2750].dropna().to_numpy())
    report = audit(log_price, names=("theta",))
    assert len(report.ends) == 2 and not report.misses()


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", [{"T": 2}, {"T": 20, "every": 1 / 12, "jumps": None}], ids=["two years", "monthly"]
)
def test_what_a_short_series_gives_covers(case):
    data = Sample(40, **case)
    fits = [fit(obs, states=False) for obs in data.observations(False)]
    for name in ("kappa", "sigma", "rho"):
        given = [f for f in fits if name in f.estimates]
        assert len(given) >= 20 and covers(given, name, data.truths[name]), name


def test_a_gap_has_its_own_length():
    obs = Sample(3, T=3).observations(False)[0]
    kept = np.r_[:301, 321 : len(obs.log_price)]
    lengths = np.diff(kept)
    gap = Observations(obs.log_price[kept], None, DAY, lengths == 1, lengths=lengths)
    variance = fit(gap, fix=TRUTH).states.variance
    expected = 0.04 + (variance[300] - 0.04) * np.exp(-4 * 21 * DAY)
    assert variance[301] == pytest.approx(expected, rel=2e-3)
    assert fit(replace(gap, lengths=None), fix=TRUTH).states.variance[301] != pytest.approx(
        expected, rel=0.02
    )


def test_missing_days_of_intraday_rows_have_their_own_length():
    prices = Sample(1, T=1, every=DAY / 12).paths[0]["log_S"]
    rows = np.r_[: 100 * 12, 140 * 12 : 252 * 12]
    day, slot = np.divmod(rows, 12)
    dates = np.busday_offset("2021-01-04", day) + (10 * 60 + 30 * slot).astype("m8[m]")
    obs = Observations(prices[rows], None, DAY / 11, np.diff(day) == 0, slot[:-1], dates=dates)
    held = fit(obs, intervals=False).parameters | {"kappa": 1.0}
    widths = []
    for each in (obs, replace(obs, dates=None)):
        # With the first day after the gap left out, its state is a forecast across the gap.
        skipped = (day[:-1] == 140) & (slot[:-1] > 0)
        states = fit(replace(each, skipped=skipped), fix=held).states
        widths.append((states.variance_high - states.variance_low)[101])
    assert widths[0] > 2 * widths[1]


def outlier(returns):
    returns[1000] = 0.09


def echo(returns):
    returns[1:] += 0.15 * returns[:-1]


def aftershocks(returns):
    returns[1000] = -0.22
    returns[1001:1041] *= 1 + 5 * 0.9 ** np.arange(40)


@pytest.mark.parametrize(
    ("spoil", "held", "key"),
    [
        (outlier, {"jump_mean": -0.04, "jump_sd": 0.01}, "tails"),
        (echo, {}, "correlated_returns"),
        (aftershocks, {}, "variance_jumps"),
    ],
)
def test_each_misfit_of_the_residuals_has_a_finding(spoil, held, key):
    assert key in closes(with_returns(spoil), fix=held, intervals=False).finding_keys
    clean = closes(with_returns(lambda returns: None), intervals=False)
    assert not clean.findings and len(clean.checked) >= 4


def test_noise_beside_an_observed_variance_has_a_finding():
    for obs in Sample(3, T=10).observations(variance=True):
        noise = np.random.default_rng(0).normal(0, 0.002, len(obs.log_price))
        assert "price_noise" in fit(replace(obs, log_price=obs.log_price + noise)).finding_keys
        assert "price_noise" not in fit(obs).finding_keys


@pytest.mark.slow
@pytest.mark.parametrize("with_variance", [False, True])
def test_true_series_seldom_have_a_finding(with_variance):
    fits = [fit(obs, intervals=False) for obs in Sample(100, T=5).observations(with_variance)]
    keys = [key for f in fits for key in f.finding_keys]
    # At a rate of 1%, over 5 of 100 has a chance of 1 in 2000.
    assert max(map(keys.count, keys), default=0) <= 5


@pytest.mark.parametrize("first", [2007, 2008, 2009])
def test_a_bull_markets_drift_is_reported_in_each_window(first):
    price = arch_closes("sp500", "Adj Close")[str(first) : str(first + 9)]
    result = closes(np.log(price.to_numpy()), intervals=False, states=False)
    assert result.estimates["mu"].value < 0 < result.estimates["mean_return"].value
    assert "drift" in result.finding_keys
