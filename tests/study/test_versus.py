"""Paired differences between methods."""

import numpy as np
import pytest

import jhmc
from tests.support import MARKET, config

MEASURES = "bias,relative_error,coverage,sd,rmse,median_error,model_se"


def test_paired_mcses_match_the_spread_over_100_seeds():
    methods = {"right": {}, "wrong": {"assume": {"rho": -0.3}}}
    run = jhmc.simulate(config(MARKET, 40, 1000, sweep={"seed": range(100)}, **methods), "run")
    paired = jhmc.table(run, MEASURES, parameter="kappa", versus="right").rows
    alone = jhmc.table(run, MEASURES, parameter="kappa").rows
    for name in MEASURES.split(","):
        values, mcses = np.array([(r.value, r.mcse) for r in paired if r.measure == name]).T
        # The log of an sd from 100 values has a standard error of 0.071.
        assert abs(np.log(values.std(ddof=1) / np.sqrt(np.mean(mcses**2)))) < 4.5 * 0.071, name
        if name in ("bias", "rmse"):
            unpaired = np.sqrt(2 * np.mean([r.mcse**2 for r in alone if r.measure == name]))
            assert np.log(unpaired / values.std(ddof=1)) > 4.5 * 0.071


def test_it_is_over_the_paths_that_both_methods_have():
    def some(x, known, low, high):
        return {"theta": np.where((low < x.Y_T) & (high > x.Y_T), x.I1 / x.T + high, np.nan)}

    ranges = {"a": {"low": 0.02, "high": 1}, "b": {"low": 0, "high": 0.06}}
    methods = {name: {"estimator": some, "options": given} for name, given in ranges.items()}
    run = jhmc.simulate(config(MARKET, 5, 500, **methods), "run")
    gap = np.subtract(*(run.sample(method=name).estimates["theta"] for name in "ab"))
    (row,) = jhmc.table(run, "bias", versus="b").records()
    assert (row["method"], row["n"]) == ("a", np.isfinite(gap).sum())
    assert (row["value"], row["mcse"]) == pytest.approx((0.94, 0), abs=1e-12)
    assert row.keys() == jhmc.table(run, "bias").records()[0].keys()
    with pytest.raises(jhmc.InputError, match="unknown method 'c'"):
        jhmc.table(run, versus="c")
