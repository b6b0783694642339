"""Tables of runs with `controls: true`."""

import math
from pathlib import Path

import numpy as np
import pytest

import jhmc
from jhmc.analysis.precision import shortfall
from jhmc.sampling import martingales
from tests.support import MARKET, config

CONTROLLED = "bias,relative_error,mean,sd,rmse"
# Table 1's biases from 400,000 paths of a separate program: the value, its MCSE, and the gain.
TABLE_1 = {
    (10, "kappa"): (0.13903, 0.00015, 8),
    (10, "mu"): (0.014502, 0.000009, 5000),
    (100, "theta"): (-0.0002465, 0.0000018, 2500),
    (100, "kappa"): (0.026574, 0.000018, 59),
    (100, "mu"): (0.0019334, 0.0000005, 240_000),
    (300, "theta"): (-0.0000263, 0.0000005, 12_000),
    (300, "kappa"): (0.010504, 0.000007, 119),
    (300, "mu"): (0.0006593, 0.0000001, 2_000_000),
}


def simulate(*arguments, out="run", **keys):
    return jhmc.simulate(config(*arguments, **keys) | {"controls": True}, out, workers=1)


def distance(a, b):
    return abs(a.value - b.value) / math.hypot(a.mcse, b.mcse)


def test_table_1_agrees_with_a_separate_program():
    run = jhmc.simulate("subcritical", "run", overrides={"controls": True}, workers=1)
    rows = {(row.keys["T"], row.parameter): row for row in jhmc.table(run, "bias").rows}
    assert rows.pop((10, "theta")).codes == ["dominated"]
    for key, (value, mcse, gain) in TABLE_1.items():
        row = rows[key]
        assert abs(row.value - value) < 4 * math.hypot(row.mcse, mcse), key
        assert row.gain > gain / 2, key
        assert "controls" in row.codes


def test_only_the_moments_change_and_without_controls_nothing_does():
    run = simulate(MARKET, 20, 2000, free={})
    bare = jhmc.table(jhmc.simulate(config(MARKET, 20, 2000, free={}), "bare", workers=1), "all")
    plain = jhmc.table(run, "all", controls=False)
    assert plain.render("csv").replace("\nrun,", "\nbare,") == bare.render("csv")
    for row, before in zip(jhmc.table(run, "all").rows, plain.rows, strict=True):
        if row.measure in CONTROLLED.split(","):
            assert row.codes == ["controls"]
            assert row.mcse**2 * row.gain == pytest.approx(before.mcse**2)
            assert distance(row, before) < 4.5
        else:
            assert (row.value, row.mcse, row.gain) == (before.value, before.mcse, 1)


def test_an_entry_that_gains_nothing_or_has_few_paths_is_plain():
    def unrelated(x, known, rng):
        return {"noise": rng.normal(size=x.Y_T.size), "level": x.I1}

    methods = {"many": {"estimator": unrelated}, "few": {"estimator": unrelated, "paths": 19}}
    rows = jhmc.table(simulate(MARKET, 5, 1000, **methods), "mean").rows
    assert [(row.keys["method"], row.parameter) for row in rows if row.codes] == [("many", "level")]


def test_a_schemes_own_bias_survives_the_controls():
    model = MARKET | {"sigma": 0.55}
    methods = {"coarse": {"scheme": "symmetrized", "dt": 0.1}, "free": {}}
    controlled, exact = jhmc.table(
        simulate(model, 5, 4000, **methods), "mean", parameter="kappa"
    ).rows
    long = jhmc.simulate(config(model, 5, 400_000, seed=2, m=methods["coarse"]), "long", workers=1)
    (plain,) = jhmc.table(long, "mean", parameter="kappa").rows
    assert {"controls", "grid"} <= {*controlled.codes}
    assert distance(controlled, plain) < 4.5 < distance(exact, plain)


def test_a_planted_wrong_control_is_caught(monkeypatch):
    def with_a_wrong_bracket(of_w, of_b, right=martingales.with_products):
        first, both, second = of_w.brackets
        return right(of_w._replace(brackets=(first, both, 1.2 * second)), of_b)

    monkeypatch.setattr(martingales, "with_products", with_a_wrong_bracket)
    run = simulate(MARKET, 20, 4000, free={})
    plain = jhmc.table(run, "bias", controls=False).rows
    for row, before in zip(jhmc.table(run, "bias").rows, plain, strict=True):
        assert (row.value, row.codes) == (before.value, ["controls_refused"])


def test_controls_that_are_not_all_stored_are_not_used():
    run = simulate(MARKET, 20, 500, free={})
    for file in Path("run", "chunks", run.sample().about.controls).iterdir():
        file.unlink()
    assert [row.codes for row in jhmc.table("run", "bias").rows] == [[], [], []]


@pytest.mark.slow
def test_controlled_mcses_are_the_spread_over_200_seeds():
    """Alone, given a condition, and between methods that have different numbers of paths."""
    methods = {"right": {"paths": 600}, "wrong": {"assume": {"rho": -0.3}}}
    run = simulate(MARKET, 40, 400, sweep={"seed": range(200)}, **methods)
    asked = {"measures": "bias,sd,rmse", "where": {"method": "wrong"}, "parameter": "kappa"}
    for options in ({}, {"given": "integrated_variance<1.75"}, {"versus": "right"}):
        rows = jhmc.table(run, **asked, **options).rows
        plain = jhmc.table(run, **asked, **options, controls=False).rows
        for name in ("bias", "sd", "rmse"):
            values, mcses = np.array([(r.value, r.mcse) for r in rows if r.measure == name]).T
            averages = np.array([r.value for r in plain if r.measure == name])
            # The log of an sd from 200 values has a standard error of 0.05.
            assert abs(np.log(np.std((values - values.mean()) / mcses))) < 4.5 * 0.05
            assert np.log(averages.std() / values.std()) > 4.5 * 0.05
            moves = values - averages
            assert abs(moves.mean()) < 4.5 * moves.std() / np.sqrt(200)


def test_an_entry_that_misses_its_target_is_flagged():
    targets = {"bias": {"kappa": 1e-4, "mu": 0.01}, "coverage": 0.05}
    run = jhmc.simulate(config(MARKET, 20, 300, free={}) | {"precision": targets}, "run", workers=1)
    rows = jhmc.table(run, "bias,coverage,sd").rows
    (missed,) = (row for row in rows if "imprecise" in row.codes)
    assert (missed.measure, missed.parameter, missed.n) == ("bias", "kappa", 300)
    assert shortfall(run.sample(), targets) == pytest.approx((missed.mcse / 1e-4) ** 2)


def test_a_target_is_not_met_by_a_handful_of_values():
    def rare(x, known):
        return {"theta": np.where(x.Y_T > 0.13, x.I1 / x.T, np.nan)}

    study = config(MARKET, 20, 100_000, m={"estimator": rare}) | {"precision": {"bias": 1}}
    (row,) = jhmc.table(jhmc.simulate(study, "run", workers=1), "bias").rows
    assert 30 <= row.n < 60


@pytest.mark.parametrize("name", ["seconds", "size_adjusted_power", "bais"])
def test_some_measures_can_have_no_target(name):
    with pytest.raises(jhmc.InputError, match=name):
        jhmc.simulate(config() | {"precision": {name: 0.1}}, "run")
    assert not Path("run").exists()


def test_a_sample_that_is_too_large_to_hold_gives_the_same_table(monkeypatch):
    simulate(MARKET, 20, 20_000, right={}, wrong={"assume": {"rho": -0.3}})
    asked = {"measures": "bias,rmse,coverage,median", "versus": "right", "given": "kappa<5"}
    held = jhmc.table("run", **asked).render("csv")
    monkeypatch.setattr("jhmc.analysis.controls._MOST_HELD", 0)
    monkeypatch.setattr("jhmc.Sample._most_held", 0)
    assert jhmc.table("run", **asked).render("csv") == held
