"""Intraday rows, and realised variances that were made from them."""

from dataclasses import replace

import numpy as np
import pytest

from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations
from tests.likelihood.series import FIVE, Sample, off, says

BARS = np.array([6, 3, 2, *[1] * 14, 2, 3])  # in ticks
TICKS, OPEN, DAYS = 50, 0.6, 1260  # to a day; the session's share of them


def ticks():
    return Sample(4, T=DAYS / 252, every=1 / (252 * TICKS))


@pytest.fixture(scope="module")
def sessions():
    """Cut from paths that run on through the night, with short days and missing bars."""
    rng, series = np.random.default_rng(0), []
    for path in ticks().paths:
        day, slot = np.divmod(np.arange(DAYS * (len(BARS) + 1)), len(BARS) + 1)
        short = (rng.random(DAYS) < 0.03)[day] & (slot > 10)
        rows = np.flatnonzero(~short & (rng.random(len(day)) > 0.03))
        day, slot = day[rows], slot[rows]
        tick = day * TICKS + np.append(0, np.cumsum(BARS))[slot]
        ordinary = (np.diff(rows) == 1) & (np.diff(day) == 0)
        Y = OPEN * path["Y"][tick]  # a year's, where a year is 252 sessions
        series.append(
            Observations(path["log_S"][tick], Y, 1 / (252 * len(BARS)), ordinary, slot[:-1])
        )
    return series


def test_sessions_from_the_price_alone(sessions):
    fits = [fit(replace(obs, variance=None)) for obs in sessions]
    truths = {"theta": 0.04 * OPEN, "kappa": 4, "mu": 0.08 * OPEN, "sigma": 0.4 * OPEN**0.5}
    for name, truth in (truths | {"rho": -0.7, "intensity": 3 * OPEN}).items():
        assert off(fits, name, truth) < 4, name
    assert off(fits, "sigma", 0.4) > 4 and off(fits, "rho", -0.7 * OPEN**0.5) > 4
    assert np.mean([f.diagnostics["overnight_share"] for f in fits]) == pytest.approx(0.4, abs=0.05)
    for f, obs in zip(fits, sessions, strict=True):
        assert says(f, "trading hours") and obs.ordinary[f.jump_steps].all()
        assert len(f.states.rows) == DAYS + 1
        assert np.corrcoef(f.states.variance, obs.variance[f.states.rows])[0, 1] > 0.9


def test_sessions_with_the_variance(sessions):
    fits = [fit(obs) for obs in sessions]
    for name, truth in {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4}.items():
        assert off(fits, name, truth * OPEN) < 4, name
    assert off(fits, "rho", -0.7) < 4 < off(fits, "sigma", 0.4 * OPEN**0.5)
    assert all(says(f, "trading hours") for f in fits)


def test_a_few_rows_a_day_are_summed():
    data, fits = ticks(), []
    for path in data.paths[:2]:
        slot = np.tile(np.arange(4), DAYS)
        price = path["log_S"][np.repeat(np.arange(DAYS), 4) * TICKS + 10 * slot]
        fits.append(fit(Observations(price, None, 1 / (252 * 3), slot[:-1] < 3, slot[:-1])))
    for name, truth in {"theta": 0.04 * OPEN, "kappa": 4, "rho": -0.7}.items():
        assert off(fits, name, truth) < 4, name
    assert len(fits[0].states.rows) == DAYS + 1


@pytest.mark.parametrize("variance", [False, True])
def test_microstructure_noise_is_taken_out(variance):
    rng, fits, data = np.random.default_rng(0), [], ticks()
    for obs, path in zip(data.observations(variance)[:3], data.paths, strict=False):
        noisy = obs.log_price + rng.normal(0, 0.001, len(obs.log_price))
        fits.append(result := fit(replace(obs, log_price=noisy), states=False))
        large = np.flatnonzero(np.abs(np.diff(path["J"])) > 0.06)
        if variance:  # the steps are whole days, in which the diffusion can hide a jump
            large = large[np.abs(np.diff(noisy[::TICKS]))[large // TICKS] > 0.06]
        assert len(large) and np.isin(large // TICKS, result.jump_steps // TICKS).all()
        if not variance:
            level, inflated = path["Y"].mean(), path["Y"].mean() + 2e-6 / data.dt
            assert (
                off([result], "mean_variance", level) < 4 < off([result], "mean_variance", inflated)
            )
            assert says(result, "is taken out")
    assert all(off(fits, name, truth) < 4 for name, truth in data.truths.items())


def test_a_realised_variance_without_the_night_sharpens_the_fit():
    data, fits, plain = ticks(), [], []
    for path in data.paths[:2]:
        realised = (np.diff(path["log_S"]) ** 2).reshape(DAYS, TICKS)[:, 15:].sum(axis=1)
        realised[::20] = np.nan
        obs = Observations(path["log_S"][::TICKS], None, 1 / 252)
        plain.append(fit(obs, states=False))
        fits.append(fit(replace(obs, realised=realised)))
        assert fits[-1].diagnostics["realised_scale"] == pytest.approx(0.7, abs=0.1)
        sharp, blunt = (each[-1].estimates["sigma"] for each in (fits, plain))
        assert sharp.se / sharp.value < 0.6 * blunt.se / blunt.value
    assert all(off(fits, name, data.truths[name]) < 4 for name in FIVE)


@pytest.mark.parametrize("rows", [60, 2000])
def test_a_few_days_still_give_their_variance(rows):
    path = Sample(1, T=1 / 12, every=1 / (252 * 390), jumps=None).paths[0]
    result = fit(Observations(path["log_S"][:rows], None, 1 / (252 * 390)))
    assert off([result], "mean_variance", path["Y"][:rows].mean()) < 4
