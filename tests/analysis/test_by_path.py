"""Truths that vary by path, `given`, oracles, warnings and times."""

import time
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jhmc
from jhmc.analysis.given import parse_given
from tests.support import MARKET, config, exported

ROWS, NOISE = 78, 0.001
DAY = {"observe": "price_only", "every": 1 / 252 / ROWS}
JUMPS = {"law": "normal", "intensity": 100, "sd": 0.01}
TRUTHS = {
    "iv": lambda path: path.integrated_variance,
    "jumped": lambda path: np.square(path.jumps).sum(),
}


@jhmc.estimator(truths=TRUTHS)
def realised(x, known):
    r = np.diff(x.log_price)
    variance, bipower = r @ r, np.pi / 2 * np.abs(r[1:] * r[:-1]).sum()
    se = np.sqrt(2 / 3 * np.sum(r**4))
    return {"iv": jhmc.Estimate(variance, se), "jumped": variance - bipower}


def day(paths, model=MARKET | {"y0": "stationary"}, **more):
    return config(model, 1 / 252, paths, **more)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    clean = DAY | {"estimator": realised}
    study = day(3000, jumps=JUMPS, clean=clean, noisy=clean | {"noise": NOISE, "paths": 2000})
    return jhmc.simulate(study, tmp_path_factory.mktemp("day") / "run", workers=1)


def test_the_bias_of_realised_variance_is_2n_times_the_variance_of_the_noise(run):
    clean, noisy = jhmc.table(run, "bias", parameter="iv", given="jump_count==0").rows
    assert abs(noisy.value - 2 * ROWS * NOISE**2) < 4.5 * noisy.mcse
    assert abs(noisy.value - ROWS * NOISE**2) > 4.5 * noisy.mcse
    assert abs(clean.value) < 4.5 * clean.mcse
    (paired,) = jhmc.table(run, "bias", parameter="iv", versus="clean").rows
    assert abs(paired.value - 2 * ROWS * NOISE**2) < 4.5 * paired.mcse
    assert (paired.n, paired.paired, paired.codes) == (2000, True, [])


def test_every_measure_takes_a_truth_that_varies(run):
    columns = exported(run)
    clean = columns["method"] == "clean"
    iv, truth, low, high = (columns[f"iv{part}"][clean] for part in ("", "_truth", "_low", "_high"))
    error = iv - truth
    wanted = {
        "bias": error.mean(),
        "sd": error.std(ddof=1),
        "rmse": np.sqrt(np.mean(error**2)),
        "relative_error": abs(np.mean(error / truth)),
        "median_abs_relative_error": np.median(abs(error / truth)),
        "mean_abs_relative_error": np.mean(abs(error / truth)),
        "mean": iv.mean(),
        "median": np.median(iv),
        "q95": np.quantile(error, 0.95),
        "below_truth": np.mean(iv < truth),
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "miss_above": np.mean(low > truth),
    }
    rows = jhmc.table(run, list(wanted), {"method": "clean"}, "iv").rows
    assert {row.measure: row.value for row in rows} == pytest.approx(wanted, rel=1e-9)


def test_a_relative_measure_needs_a_truth_that_is_never_0(run):
    def outputs(**options):
        return {row.parameter for row in jhmc.table(run, "relative_error", **options).rows}

    assert (outputs(), outputs(given="jump_count>0")) == ({"iv"}, {"iv", "jumped"})


def test_given_keeps_the_paths_that_meet_every_condition(run):
    sample = run.sample(method="clean")
    kept = (sample.truth("jumped") > 0) & (sample.estimates["iv"] <= 2e-4)
    kept &= sample.truth("iv") > 5e-5
    conditions = ["jump_count >= 1", "iv<=2e-4", "integrated_variance>5e-5"]
    (row,) = jhmc.table(run, "bias", {"method": "clean"}, "iv", given=conditions).rows
    assert (row.n, row.eligible, row.done, row.codes) == (kept.sum(), kept.sum(), 3000, [])
    assert row.value == pytest.approx(sample.errors("iv")[kept].mean())
    (none,) = jhmc.table(run, "bias", {"method": "clean"}, "iv", given="iv<0").rows
    assert (none.n, np.isnan(none.value)) == (0, True)


def test_paths_that_failed_are_counted_where_they_may_meet_the_condition():
    def fragile(x, known, path):
        if path.jump_count == 1:
            raise ValueError("one jump")
        return {"jump_count": path.jump_count + 10}

    run = jhmc.simulate(day(300, jumps=JUMPS, m=DAY | {"estimator": fragile}), "run", workers=1)
    failed = run.sample().failed
    for condition, lost in [("path.jump_count>1", 0), ("output.jump_count>11", failed)]:
        (row,) = jhmc.table(run, "mean", given=condition).rows
        assert (row.eligible - row.n, sum(row.failures.values())) == (lost, lost)
        assert row.codes == (["oracle", "survivors", "raised"] if lost else ["oracle"])
    with pytest.raises(jhmc.InputError, match=r"Write path\.jump_count"):
        jhmc.table(run, "mean", given="jump_count>0")


@pytest.mark.parametrize(
    "text", ["iv", "iv=0", "iv!=0", "iv>", ">1", "0<iv<1", "iv>nan", "iv>__import__('os')", "", 3]
)
def test_a_condition_that_cannot_be_read_is_refused(run, text):
    with pytest.raises(jhmc.InputError, match="expected a name, one of"):
        jhmc.table(run, "bias", given=text)


def test_a_condition_names_something_that_is_stored(run):
    with pytest.raises(jhmc.InputError, match="did you mean 'jump_count'"):
        jhmc.table(run, "bias", given="jumps_count>0")
    free = jhmc.simulate(config(MARKET, 5, 100, free={}), "free", workers=1)
    with pytest.raises(jhmc.InputError, match="observer of series"):
        jhmc.table(free, "bias", given="jump_count>0")
    row = jhmc.table(free, "bias", given="integrated_variance>0.2").rows[0]
    assert 0 < row.n == np.sum(free.sample().statistics().I1 > 0.2) < 100


@given(
    st.from_regex(r"[a-zκ][a-z_0-9 ]{0,8}[a-z]", fullmatch=True),
    st.sampled_from(["<", "<=", "==", ">=", ">"]),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from(["", " "]),
)
def test_a_condition_is_read_back_as_it_was_written(name, comparison, number, space):
    text = space.join(["", name, comparison, repr(number), ""])
    assert parse_given(text) == [(name, comparison, number)]


def test_warnings_and_times_are_measures():
    def fussy(x, known):
        start = time.process_time()
        while time.process_time() < start + 0.001:
            pass
        if x.log_price[-1] > x.log_price[0]:
            warnings.warn("it rose", stacklevel=1)
        return {"gain": x.log_price[-1] - x.log_price[0]}

    run = jhmc.simulate(day(60, m=DAY | {"estimator": fussy}), "run", workers=1)
    rose = int(np.sum(run.sample().estimates["gain"] > 0))
    warned, seconds = jhmc.table(run, "warned,seconds").rows
    assert 0 < warned.value == rose / 60 < 1
    ((text, paths),) = warned.warnings.items()
    assert ("it rose" in text, paths) == (True, rose)
    assert seconds.value > 0.0009
    assert jhmc.table(run, "warned", given="gain<0").rows[0].warnings == {}
    assert "seconds" not in {row.measure for row in jhmc.table(run, "all").rows}


def test_only_methods_that_see_the_same_paths_are_called_paired():
    methods = {"a": {"dt": 0.1}, "b": {"dt": 0.1, "i3": "sum"}, "c": {"dt": 0.05}, "d": {}}
    run = jhmc.simulate(config(MARKET, 5, 50, **methods), "run", workers=1)
    rows = jhmc.table(run, "bias", parameter="kappa", versus="a").rows
    assert {row.keys["method"]: row.paired for row in rows} == {"b": True, "c": False, "d": False}


@pytest.mark.slow
def test_the_mcses_of_measures_by_path_are_their_spread_over_200_seeds():
    @jhmc.estimator(truths=TRUTHS)
    def wary(x, known):
        if x.log_price[-1] > x.log_price[0] + 0.01:
            warnings.warn("it rose", stacklevel=1)
        return realised(x, known)

    study = day(200, jumps=JUMPS, sweep={"seed": range(200)}, m=DAY | {"estimator": wary})
    run = jhmc.simulate(study | {"controls": True}, "run", workers=1)
    names = ["bias", "rmse", "median_abs_relative_error", "coverage", "warned"]
    rows = jhmc.table(run, names, parameter="iv", given="jump_count==0").rows
    for name in names:
        values, mcses = np.transpose([(r.value, r.mcse) for r in rows if r.measure == name])
        ratio = values.std() / np.sqrt(np.mean(mcses**2))
        # The log of an sd from 200 values has a standard error of 0.05.
        assert abs(np.log(ratio)) < 4.5 * 0.05, name
