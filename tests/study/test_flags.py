"""A flag is on the entries that it bears on, and on no others."""

from pathlib import Path

import numpy as np
import pytest

import jhmc
from jhmc.analysis import flags
from tests.support import MARKET, PAPER, config

FORMAT_1 = Path(__file__).parent / "stored" / "format-1"


def codes(run, measures, **options):
    records = jhmc.table(run, measures, **options).records()
    return {(r["method"], r["parameter"], r["measure"]): r["flags"].split() for r in records}


def test_an_entry_that_the_grid_moves_is_flagged_in_every_format():
    model = MARKET | {"sigma": 0.01, "y0": 0.4}
    run = jhmc.simulate(config(model, 20, 400, daily={"dt": "1/252"}, free={}), "run")
    found = codes(run, "coverage")
    assert found["daily", "kappa", "coverage"] == ["grid"]
    assert found["daily", "mu", "coverage"] == found["free", "kappa", "coverage"] == []
    for format in ("text", "markdown", "latex"):
        shown = " ".join(jhmc.table(run, "coverage").render(format).split())
        assert shown.count("The time grid moves") == 1, format
    assert "grid" in codes(run, "coverage", versus="daily")["free", "kappa", "coverage"]


def test_a_fine_grid_is_not_flagged_whatever_the_feller_ratio():
    model = {"theta": 2, "kappa": 0.5, "mu": 0, "rho": 0.5, "feller_ratio": 2}
    run = jhmc.simulate(config(model, 10, 300, fine={"dt": 0.002}), "run")
    assert not any("grid" in found for found in codes(run, "bias,sd,coverage").values())


def test_a_users_estimator_is_compared_with_itself():
    def inverse(x, known):
        return {"harmonic": x.T / x.I2, "theta": x.I1 / x.T}

    model = MARKET | {"sigma": 0.55}
    run = jhmc.simulate(
        config(model, 20, 500, m={"dt": 0.05, "scheme": "chi2", "estimator": inverse}), "run"
    )
    assert codes(run, "median") == {
        ("m", "harmonic", "median"): ["grid"],
        ("m", "theta", "median"): [],
    }


def test_a_run_with_no_comparison_says_so():
    found = codes(FORMAT_1, "median_error", where={"T": 2, "dt": 0.1}, parameter="mu")
    assert {key[0]: value for key, value in found.items()} == {
        "free": ["jumps_unseen"],
        "grid": ["jumps_unseen", "grid_unchecked"],
        "prices": ["grid_unchecked"],
        "data": ["inexact"],
    }


def test_only_paths_that_are_worse_than_the_default_are_called_inexact():
    default = {"observe": "data", "every": 0.25, "estimator": lambda x, known: {"theta": 1}}
    changes = {"finer": {"dt": 0.001}, "coarser": {"dt": 0.25}, "euler": {"scheme": "symmetrized"}}
    methods = {"default": default} | {name: default | keys for name, keys in changes.items()}
    found = codes(jhmc.simulate(config(MARKET, 1, 5, **methods), "run"), "bias")
    assert [key[0] for key, flagged in found.items() if flagged] == ["coarser", "euler"]


def test_no_note_is_dropped_or_misplaced_in_a_large_sweep():
    ratios = np.linspace(1.5, 30, 20).tolist()
    run = jhmc.simulate(config(PAPER, 10, 50, sweep={"model.feller_ratio": ratios}, free={}), "run")
    for row in jhmc.table(run, "ks,bias,rejection_rate").rows:
        early = row.measure == "ks" and (row.keys["model.feller_ratio"] - 1) * 5 < 50
        assert (flags.EARLY in row.flags) == early
        assert ("asymptotic" in row.codes) == (row.measure == "rejection_rate")


@pytest.mark.parametrize("paths", [1, 20])
def test_a_share_of_0_or_1_has_a_positive_mcse(paths):
    run = jhmc.simulate(config(PAPER, 300, paths, free={}), "run")
    for row in jhmc.table(run, "outside,rejection_rate").rows:
        assert row.value in (0, 1)
        assert 0.4 / paths < row.mcse < 2 / paths


def test_unbounded_intervals_count_and_give_the_median_width():
    def open_ended(x, known):
        return {"theta": jhmc.Estimate(0.04, low=0, high=np.where(x.Y_T > 0.06, np.inf, 1.0))}

    run = jhmc.simulate(config(MARKET, 5, 200, m={"estimator": open_ended}), "run")
    rows = {row.measure: row for row in jhmc.table(run, "coverage,interval_width").rows}
    assert (rows["coverage"].value, rows["coverage"].n, rows["median_width"].value) == (1, 200, 1)
    assert rows["unbounded"].value == (run.sample().statistics().Y_T > 0.06).mean() > 0
    assert rows["interval_width"].codes == ["infinite"]
