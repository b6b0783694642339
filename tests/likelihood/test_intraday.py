"""Sessions cut from a path that runs on through the night, with longer bars at both ends."""

from dataclasses import replace

import numpy as np
import pytest

from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations

BARS = np.array([6, 3, 2, *[1] * 14, 2, 3])  # in ticks
TICKS, OPEN = 50, 0.6  # to a day; the session's share of them
DT = 1 / (252 * len(BARS))


@pytest.fixture(scope="module")
def sessions(sample):
    data = sample(60, T=10, every=1 / (252 * TICKS), substeps=2, jumps=False)
    rng, days, series = np.random.default_rng(0), 2520, []
    for path in data.paths:
        day, slot = np.divmod(np.arange(days * (len(BARS) + 1)), len(BARS) + 1)
        short = (rng.random(days) < 0.03)[day] & (slot > 10)
        rows = np.flatnonzero(~short & (rng.random(len(day)) > 0.03))
        day, slot = day[rows], slot[rows]
        tick = day * TICKS + np.append(0, np.cumsum(BARS))[slot]
        ordinary = (np.diff(rows) == 1) & (np.diff(day) == 0)
        Y = OPEN * path["Y"][tick]  # a year's, where a year is 252 sessions
        series.append(Observations(path["log_S"][tick], Y, DT, ordinary, slot[:-1]))
    return series


def test_from_the_price_alone(sessions, errors, covers):
    fits = [fit(replace(obs, variance=None)) for obs in sessions]
    truths = {"theta": 0.04 * OPEN, "mu": 0.08 * OPEN, "sigma": 0.4 * OPEN**0.5, "rho": -0.7}
    for name, truth in (truths | {"kappa": 4, "feller_ratio": 2}).items():
        assert covers(fits, name, truth), name
    assert errors(fits, "theta", truths["theta"]) < 4 < errors(fits, "theta", 0.04)
    assert errors(fits, "rho", -0.7) < 4 < errors(fits, "rho", -0.7 * OPEN**0.5)
    assert np.mean([f.diagnostics["overnight_share"] for f in fits]) == pytest.approx(0.4, abs=0.03)
    assert all(len(f.findings) == 1 and "trading hours" in f.findings[0] for f in fits)
    assert np.mean([len(f.jump_steps) for f in fits]) < 5


def test_from_price_and_variance(sessions, covers):
    fits = [fit(obs) for obs in sessions]
    truths = {"theta": 0.04, "kappa": 4, "mu": 0.08, "sigma": 0.4}
    for name, truth in truths.items():
        assert covers(fits, name, truth * OPEN), name
    assert covers(fits, "rho", -0.7) and not covers(fits, "sigma", 0.4)
    assert all(any("trading hours" in text for text in f.findings) for f in fits)
    true = ("trading hours", "series is short")  # κT is 22 in trading time
    misfits = [text for f in fits for text in f.findings if not any(x in text for x in true)]
    assert len(misfits) < 0.15 * len(fits)
    assert np.mean([len(f.jump_steps) for f in fits]) < 5


@pytest.mark.parametrize("variance", [True, False])
def test_the_open_is_full_of_jumps_without_a_clock(sessions, variance):
    obs = sessions[0] if variance else replace(sessions[0], variance=None)
    assert len(fit(replace(obs, clock=None)).jump_steps) > 50


@pytest.mark.parametrize("variance", [True, False])
def test_what_the_price_does_in_a_gap_is_not_a_step(sessions, variance):
    obs = sessions[0] if variance else replace(sessions[0], variance=None)
    gaps = np.random.default_rng(0).normal(0, 0.05, len(obs.ordinary)) * ~obs.ordinary
    before, after = (
        fit(obs),
        fit(replace(obs, log_price=obs.log_price + np.append(0, gaps.cumsum()))),
    )
    assert np.array_equal(before.jump_steps, after.jump_steps)
    for name in ("theta", "kappa", "mu", "sigma", "mean_return"):
        assert after.estimates[name] == pytest.approx(before.estimates[name], rel=1e-6)
