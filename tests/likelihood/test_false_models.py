"""The fit from prices alone, held to a slow likelihood where the model is false.

`python -m benchmarks.false_models` does the same on 200 series and on every window of real prices.
"""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("numba")

from benchmarks.slow import audit, series
from benchmarks.slow.likelihood import evaluate, make_grid
from benchmarks.slow.series import DAY

POINT = {"theta": 0.05, "kappa": 3.0, "mu": 0.02, "sigma": 0.7, "rho": -0.6}  # F = 0.6
POINT |= {"intensity": 2.0, "jump_mean": -0.03, "jump_sd": 0.05}


def test_the_slow_likelihood_depends_on_no_grid_and_has_its_own_slope():
    returns = np.diff(series.draw("crisis_at_start", 0))[:400]
    returns[100:120] = np.nan
    grid, finer = (make_grid(top, DAY, (0.7, 0.7), 0.6, 3, x) for top, x in [(3, 1.1), (4, 2)])
    nearby = [POINT | {name: value * (1 + 1e-6)} for name, value in POINT.items()]
    value, changes, _ = evaluate(returns, DAY, grid, POINT, nearby)
    assert evaluate(returns, DAY, finer, POINT).log_likelihood == pytest.approx(value, abs=0.003)
    differences = [evaluate(returns, DAY, grid, p).log_likelihood - value for p in nearby]
    assert changes == pytest.approx(differences, abs=1e-8)


def assert_agrees(report):
    assert len(report.ends) >= 2
    assert report.misses() == {}
    assert report.unchecked == []


def test_a_fit_through_a_crisis_agrees_with_the_slow_one():
    assert_agrees(audit.audit(series.draw("crisis", 0), names=("kappa", "rho")))


def test_the_check_sees_a_moved_estimate_and_a_short_interval(monkeypatch):
    def spoiled(obs, fit=audit.fit):
        result = fit(obs)
        value, se, _, high = kappa = result.estimates["kappa"]
        kappa = kappa._replace(value=value + 0.3 * se, high=high - 0.5 * se)
        return replace(result, estimates={"kappa": kappa})

    monkeypatch.setattr(audit, "fit", spoiled)
    assert audit.audit(series.draw("crisis", 0)).misses().keys() == {"kappa", "kappa high"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", series.KINDS)
def test_each_false_model(kind):
    assert_agrees(audit.audit(series.draw(kind, 3)))


@pytest.mark.slow
@pytest.mark.parametrize("window", ["S&P 500 2000-2009", "NASDAQ 1999-2008", "WTI 1994-2003"])
def test_real_prices(window):
    report = audit.audit(series.real_windows()[window], from_afar=True)
    assert_agrees(report)
    assert report.far_gain < 0.1
