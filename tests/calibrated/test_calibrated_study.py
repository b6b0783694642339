"""`estimator: calibrated` in a study."""

import numpy as np
import pytest
from scipy.stats import chi2

import jhmc

MODEL = {"theta": 2, "kappa": 0.5, "mu": 0.1, "feller_ratio": 1, "rho": 0.5, "y0": "stationary"}
STUDY = {
    "model": MODEL,
    "horizons": [6],
    "paths": 9000,
    "seed": 1,
    "methods": {"wald": {}, "calibrated": {"estimator": "calibrated"}},
}


def test_a_run_holds_what_the_functions_give_and_counts_every_path():
    run = jhmc.simulate(STUDY, "run", workers=2)
    sample = run.sample(method="wald")
    s, model = sample.statistics(), sample.model
    low, high = jhmc.calibrated_intervals(s, model)
    expected = {
        "coverage": np.mean((low.theta <= 2) & (high.theta >= 2)),
        "unbounded": np.mean(np.isinf(high.theta)),
        "rejection_rate": np.mean(jhmc.boundary_p_value(s, model) < 0.05),
    }
    assert expected["unbounded"] > 0.5
    for measure, value in expected.items():
        first, *_ = jhmc.table(run, measure, {"method": "calibrated"}).records()
        assert first["value"] == pytest.approx(value, abs=1e-12)


def test_a_feller_ratio_below_one_is_refused():
    method = {"scheme": "chi2", "dt": 0.01, "estimator": "calibrated"}
    study = STUDY | {"model": MODEL | {"feller_ratio": 0.9}, "methods": {"calibrated": method}}
    with pytest.raises(jhmc.InputError, match="Feller ratio"):
        jhmc.simulate(study, "run")


@pytest.mark.parametrize(
    ("changes", "T", "flagged"),
    [
        ({}, 0.6, {"theta", "kappa", "theta,kappa"}),
        ({}, 3, {"theta"}),
        ({}, 4, set()),
        ({"y0": 100}, 10, {"theta", "kappa"}),
    ],
)
def test_an_entry_is_flagged_where_the_calibration_does_not_hold(changes, T, flagged):
    run = jhmc.simulate(
        STUDY | {"model": MODEL | changes, "horizons": T, "paths": 50}, "run", workers=1
    )
    table = jhmc.table(run, "coverage,rejection_rate")
    marked = {
        (row.keys["method"], row.parameter) for row in table.rows if "uncalibrated" in row.codes
    }
    assert marked == {("calibrated", outputs) for outputs in flagged}
    assert ("The calibration" in str(table)) == bool(flagged)


def test_both_tests_of_the_boundary_take_any_level():
    run = jhmc.simulate(STUDY | {"paths": 2000}, "run", workers=1)
    sample = run.sample(method="wald")
    s, model = sample.statistics(), sample.model
    wald, calibrated = jhmc.table(run, "rejection_rate", alpha=0.1).rows
    assert wald.value == np.mean(jhmc.boundary_statistic(s, model) > chi2(1).ppf(0.9))
    assert calibrated.value == np.mean(jhmc.boundary_p_value(s, model) <= 0.1)
    assert (wald.codes, calibrated.codes) == (["asymptotic"], [])
