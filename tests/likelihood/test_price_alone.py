from dataclasses import replace

import numpy as np
import pytest

import jhmc
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.price_alone import GROUPS, _moments
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.parameters import PARAMETERS

NAMES = (*PARAMETERS, "feller_ratio")


@pytest.mark.parametrize(
    "changes", [{}, {"kappa": 0.5, "T": 200, "every": 1 / 100, "jumps": False}], ids=str
)
def test_intervals_cover_the_truth(sample, covers, changes):
    data = sample(400 if not changes else 200, **changes)
    fits = [fit(obs) for obs in data.observations(variance=False)]
    assert np.mean([bool(f.withheld) for f in fits]) < 0.2
    assert np.mean([bool(f.findings) for f in fits]) < 0.05
    for name in NAMES:
        truth = getattr(data.model, name)
        assert covers(fits, name, truth), name
        se = np.median([f.estimates[name].se for f in fits if name in f.estimates])
        assert not covers(fits, name, truth - 2 * se), name


def test_a_constant_variance_has_no_dynamics(daily):
    rng = np.random.default_rng(0)
    for _ in range(100):
        walk = np.cumsum(rng.normal(0, 0.2 / np.sqrt(252), 5041))
        result = fit(replace(daily.observations(False)[0], log_price=walk))
        assert set(result.withheld) == {"kappa", "sigma", "rho", "feller_ratio"}
        theta = result.estimates["theta"]
        assert abs(theta.value - 0.04) < 5 * 0.04 * np.sqrt(2 / 5040)


def test_a_short_series_gives_only_its_means(sample, covers):
    data = sample(400, T=2, jumps=False)
    fits = [fit(obs) for obs in data.observations(variance=False)]
    assert list(fits[0].estimates) == ["mu", "mean_return", "mean_variance"]
    assert "10 years" in fits[0].withheld["kappa"]
    own = [
        f.estimates["mean_variance"].low < p["Y"].mean() < f.estimates["mean_variance"].high
        for f, p in zip(fits, data.paths, strict=True)
    ]
    assert abs(np.mean(own) - 0.95) < 4 * np.sqrt(0.95 * 0.05 / 400)
    assert not covers(fits, "mean_variance", 0.04)  # it is not θ


def test_many_jumps_at_the_limit_of_detection_are_named():
    method = {"observe": "price_only", "every": 0.01, "dt": 0.005}
    for path in jhmc.sample_paths("jumps", 3, overrides={"methods.paper": method}):
        result = fit(Observations(path.log_S, None, 0.01))
        assert any("inflate θ" in finding for finding in result.findings)


def test_noise_in_the_price_is_named(daily):
    obs = daily.observations(variance=False)[0]
    noise = np.random.default_rng(0).normal(0, 0.007, len(obs.log_price))
    result = fit(replace(obs, log_price=obs.log_price + noise))
    assert any("microstructure" in finding for finding in result.findings)


def test_missing_rows_are_neither_jumps_nor_variance(daily, errors):
    rng, fits, whole = np.random.default_rng(0), [], daily.observations(variance=False)[:200]
    for obs in whole:
        rows = np.flatnonzero(rng.random(len(obs.log_price)) > 0.15)
        ordinary = np.diff(rows) == 1
        fits.append(fit(replace(obs, log_price=obs.log_price[rows], ordinary=ordinary)))
        assert ordinary[fits[-1].jump_steps].all()
        assert np.isnan(fits[-1].residuals["price"][~ordinary]).all()
    theta = np.mean([fit(obs).estimates["theta"].value for obs in whole])
    assert errors(fits, "theta", theta) < 4
    assert errors(fits, "theta", theta / 0.85) > 4  # as if every step were ordinary


def test_jackknife_moments_match_a_plain_loop():
    rng = np.random.default_rng(0)
    columns, w = rng.normal(size=(3, 113)), rng.random(113)
    mean, cov = _moments(columns, w)
    for sample in range(GROUPS + 1):
        left_out = range((sample - 1) * 113 // GROUPS, sample * 113 // GROUPS) if sample else []
        kept = np.setdiff1d(np.arange(113), left_out)
        x = columns[:, kept]
        assert mean[:, sample] == pytest.approx(np.average(x, axis=1, weights=w[kept]))
        assert cov[..., sample] == pytest.approx(np.cov(x, aweights=w[kept], ddof=0))
