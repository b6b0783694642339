"""Each rule that no other test needs is switched off in turn, and must move an estimate."""

from dataclasses import replace

import numpy as np
import pytest

from jhmc.estimators.likelihood.calendar import intraday, steps
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.inference import observed as observed_fit
from jhmc.estimators.likelihood.models import hidden, observed
from tests.likelihood.series import Sample

pytestmark = pytest.mark.slow


def low_feller_ratio(variance):
    return Sample(1, T=10, feller_ratio=0.3 if variance else 0.5).observations(variance)[0]


def minutes(noise):
    obs = Sample(1, T=2, every=1 / (252 * 390)).observations(False)[0]
    errors = np.random.default_rng(0).normal(0, noise, len(obs.log_price))
    return replace(obs, log_price=obs.log_price + errors)


@pytest.mark.parametrize(
    ("module", "name", "off", "rows", "estimate"),
    [
        (observed, "MOST_RELATIVE_VARIANCE", np.inf, lambda: low_feller_ratio(True), "sigma"),
        (observed_fit, "CENSORED_BELOW", 1e-200, lambda: low_feller_ratio(True), "feller_ratio"),
        (hidden, "MESH_NEAR_ZERO", 1.0, lambda: low_feller_ratio(False), "rho"),
        (intraday, "MOST_BARS", 10_000, lambda: minutes(3e-4), "rho"),
        (intraday, "NOISE_SHOWN", 0, lambda: minutes(0), "mean_variance"),
    ],
)
def test_it_matters(module, name, off, rows, estimate, monkeypatch):
    value, se, _, _ = fit(rows(), states=False, intervals=False).estimates[estimate]
    monkeypatch.setattr(module, name, off)
    assert (
        abs(fit(rows(), states=False, intervals=False).estimates[estimate].value - value) > se / 4
    )


def test_a_few_days_make_no_pattern_out_of_chance(monkeypatch):
    moves, clock = np.random.default_rng(0).normal(size=3 * 390), np.tile(np.arange(390), 3)
    assert steps.time_of_day(moves, clock).std() < 0.25
    monkeypatch.setattr(steps, "PATTERN_SAMPLE", 1)
    assert steps.time_of_day(moves, clock).std() > 0.4
