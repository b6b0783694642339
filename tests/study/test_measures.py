import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import jhmc
from jhmc.analysis.errors import Errors
from jhmc.analysis.measures import MEASURES
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations
from tests.support import CRITICAL, PAPER, SUBCRITICAL, config


def errors(estimates, truth):
    sample = SimpleNamespace(estimate={"mu": np.array(estimates)}.get)
    sample.truth, sample.has_truth = {"mu": truth}.get, {"mu"}.__contains__
    return Errors(sample, "mu")


def measure(name, e):
    return MEASURES[name].function(e)


def test_measures_by_hand():
    e = errors([-1, -2, -3, -4, -10, math.nan], truth=-3)
    assert e.x.size == 5
    assert measure("bias", e)[:2] == pytest.approx((-1, 1.58114), abs=1e-5)
    assert measure("relative_error", e)[:2] == pytest.approx((1 / 3, 1.58114 / 3), abs=1e-5)
    wanted = {"rmse": 3.31662, "sd": 3.53553, "median_error": 0, "q25": -1, "q75": 1}
    wanted |= {"mean_abs_relative_error": 11 / 15, "median_abs_relative_error": 1 / 3}
    assert {name: measure(name, e).value for name in wanted} == pytest.approx(wanted, abs=1e-5)


def test_a_true_value_of_zero_has_no_relative_measure():
    run = jhmc.simulate(config(PAPER | {"mu": 0}), "run")
    assert {row.parameter for row in jhmc.table(run).rows} == {"theta", "kappa"}


@pytest.mark.parametrize("name", ["bias", "sd", "rmse", "median_error", "q05", "q95"])
def test_an_mcse_is_the_spread_of_its_measure_under_skewed_errors(name):
    draws = np.random.default_rng(1).gamma(2, size=(1000, 2000))
    values, mcses = np.array([measure(name, errors(x, 1.0))[:2] for x in draws]).T
    tolerance = 4.5 / math.sqrt(2 * len(draws))
    assert mcses.mean() / values.std() == pytest.approx(1, abs=tolerance)
    if name == "sd":  # what normal theory would give is too small here
        assert values.mean() / math.sqrt(2 * 2000) / values.std() < 1 - tolerance


def test_one_huge_error_dominates():
    x = np.random.default_rng(1).normal(size=1000)
    assert not errors(x, 1.0).dominated
    assert errors([*x, 100], 1.0).dominated


def test_the_table_agrees_with_direct_computation():
    m, run = CRITICAL, jhmc.simulate(config(CRITICAL, 50, 20_000, free={}), "run")
    s = run.sample().statistics()
    found = {(r.measure, r.parameter): r.value for r in jhmc.table(run, "all").rows}
    (theta, kappa, mu), (low, high) = jhmc.mle(s, m), jhmc.wald_intervals(s, m)
    wanted = {
        ("coverage", "kappa"): np.mean((low.kappa < m.kappa) & (m.kappa < high.kappa)),
        ("interval_width", "mu"): np.mean(high.mu - low.mu),
        ("model_se", "mu"): np.mean(s.I2**-0.5),
        ("ks", "mu"): stats.kstest(50 * (mu - m.mu), jhmc.limit_law(m, "mu").cdf).statistic,
        ("ks", "kappa"): stats.kstest(jhmc.scaled_errors(s, m).kappa, "norm").statistic,
        ("covariance", "theta,mu"): 50**1.5 * np.cov(theta, mu)[0, 1],
        ("limit_covariance", "mu,mu"): 10,
        ("rejection_rate", "theta,kappa"): np.mean(
            2500 * (theta * kappa - 1) / (2 * s.I1) > 3.841459
        ),
        ("outside", "theta,kappa"): np.mean((theta <= 0) | (kappa <= 0)),
        ("below_boundary", "theta,kappa"): np.mean(theta * kappa < 1),
        ("critical_ellipse_coverage", "theta,kappa"): jhmc.in_critical_ellipse(s, m).mean(),
    }
    assert {key: found[key] for key in wanted} == pytest.approx(wanted, rel=1e-9)


def test_measures_that_do_not_hold_are_not_given():
    given = {r.measure for r in jhmc.table(jhmc.simulate(config(SUBCRITICAL), "run"), "all").rows}
    tests, of_calls = {"rejection_rate", "size_adjusted_power"}, {"warned", "seconds"}
    assert set(MEASURES) - given == {"critical_ellipse_coverage", *tests, *of_calls}


def test_failed_paths_are_counted_at_each_horizon(jhmc_cli):
    methods = {"euler": {"scheme": "truncated", "dt": 0.1}, "paper": {"dt": 0.1}}
    run = jhmc.simulate(config(CRITICAL, [2, 300], 400, **methods), "run")
    n = {(r.keys["method"], r.keys["T"]): r.n for r in jhmc.table(run).rows}
    assert 0 == n["euler", 300] < n["euler", 2] < n["paper", 2] == n["paper", 300] == 400
    text = " ".join(str(jhmc.table(run, "all")).split())
    assert "0 of 400" in text
    assert "reached Y ≤ 0. Only the survivors count" in text
    for kind in ("histogram", "qq", "scatter", "rmse", "coverage"):
        figure = jhmc.plot(run, kind, format="svg")[-1].read_text(encoding="utf-8")
        assert re.search(r"\b0 of 400", figure)

    only = ["--set", "methods={euler: {scheme: truncated, dt: 0.1}}", "--set", "paths=50"]
    status, _, error = jhmc_cli("simulate", "critical", *only)
    assert status == 1
    assert "no path is usable" in error


def test_a_study_of_data_uses_the_estimator_of_jhmc_estimate_on_the_shared_paths(jhmc_cli):
    run = jhmc.simulate("market", "run", overrides={"paths": 3})
    paths = jhmc.sample_paths("market", 3)
    assert run.sample(method="prices").statistics().Y_T[2] == paths[2].Y[-1]
    assert jhmc_cli("paths", "market", "--out", "paths.csv", "--paths", 3)[0] == 0
    for method, options in [("data", {}), ("price_only", {"price_only": True})]:
        fitted = jhmc.estimate_files("paths.csv", path=2, **options).fit.estimates
        stored = run.sample(method=method).estimates
        variance = None if options else paths[2].Y
        direct = fit(Observations(paths[2].log_S, variance, 1 / 252), states=False).estimates
        assert {k: v[2] for k, v in stored.items()} == pytest.approx(
            {k: direct[k].value for k in stored}
        )
        # Reading the file moves a last bit, which moves where the search stops.
        for name, values in stored.items():
            assert values[2] == pytest.approx(fitted[name].value, abs=1e-3 * fitted[name].se)
