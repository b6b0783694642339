"""A test's size and power, against closed forms."""

import numpy as np
import pytest
from scipy import stats

import jhmc
from jhmc.analysis.power import PValues, size_adjusted_power
from tests.support import CRITICAL, MARKET, PAPER, config

SHIFT = 1.5  # of the statistic under the alternative
POWER = stats.norm.sf(stats.norm.isf(0.05) - SHIFT)


def z_tests(x, known, rng, shift=0.0):
    z = rng.normal(shift, size=x.Y_T.size)
    return {
        "exact": jhmc.Test(stats.norm.sf(z)),
        "oversized": jhmc.Test(stats.norm.sf(2 * z)),
        "z": z,
    }


def study(paths, shifts=(0, SHIFT), **methods):
    sweep = {"methods.m.options.shift": list(shifts)}
    return config(MARKET, 1, paths, sweep=sweep, m={"estimator": z_tests}, **methods)


def entries(run, measures, shift, **options):
    rows = jhmc.table(run, measures, {"shift": shift}, **options).rows
    return {row.parameter: row for row in rows}


def distance(row, expected):
    return abs(row.value - expected) / row.mcse


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return jhmc.simulate(study(20_000), tmp_path_factory.mktemp("tests") / "run", workers=1)


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.2])
def test_an_exact_test_has_its_size(run, alpha):
    size = entries(run, "rejection_rate", 0, alpha=alpha)
    assert size.keys() == {"exact", "oversized"}
    assert size["exact"].alpha == alpha
    assert distance(size["exact"], alpha) < 4.5 < distance(size["oversized"], alpha)


def test_a_test_of_the_wrong_size_has_the_adjusted_power_of_the_right_one(run):
    adjusted = entries(run, "size_adjusted_power", SHIFT, null="shift=0")
    raw = entries(run, "rejection_rate", SHIFT)
    assert distance(adjusted["oversized"], POWER) < 4.5 < distance(raw["oversized"], POWER)
    assert adjusted["oversized"].value == adjusted["exact"].value
    assert adjusted["exact"].codes == []
    under_null = entries(run, "size_adjusted_power", 0, null={"shift": 0})["oversized"]
    assert (under_null.value, under_null.mcse) == (0.05, 0)


def test_a_test_has_no_measures_of_an_estimate(run):
    rows = jhmc.table(run, "all", parameter="exact").rows
    assert {row.measure for row in rows} == {"rejection_rate", "no_estimate", "warned"}


@pytest.mark.parametrize(("correlation", "null_paths"), [(0, 1000), (1, 1000), (0.8, 400)])
def test_the_mcse_of_adjusted_power_is_its_spread_over_400_seeds(correlation, null_paths):
    z, other = np.random.default_rng(1).normal(size=(2, 400, 1000))
    shifted = SHIFT + correlation * z + np.sqrt(1 - correlation**2) * other
    paths = np.arange(1000)
    values, mcses = np.transpose(
        [
            size_adjusted_power(PValues(paths, p), PValues(paths[:null_paths], null), 0.05)[:2]
            for p, null in zip(
                stats.norm.sf(shifted), stats.norm.sf(z[:, :null_paths]), strict=True
            )
        ]
    )
    tolerance = 4.5 / np.sqrt(2 * 400)
    assert abs(np.log(np.sqrt(np.mean(mcses**2)) / values.std())) < tolerance
    binomial = np.sqrt(POWER * (1 - POWER) / 1000)  # which leaves out the critical value's noise
    assert np.log(values.std() / binomial) > tolerance


def test_tied_p_values_reject_by_the_chance_that_gives_the_size():
    paths = np.arange(1000)
    null, alternative = (np.where(paths < zeros, 0.0, 0.5) for zeros in (200, 800))
    power = size_adjusted_power(PValues(paths, alternative), PValues(paths, null), 0.05)
    assert power.value == pytest.approx(0.8 * 0.05 / 0.2)


def test_a_null_with_few_paths_is_flagged():
    for paths, has_value in [(10, False), (100, True)]:
        run = jhmc.simulate(study(paths), f"run{paths}", workers=1)
        row = entries(run, "size_adjusted_power", SHIFT, null="shift=0")["exact"]
        assert (row.codes, np.isfinite(row.value)) == (["small_null"], has_value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"null": "shift=7"}, "names no cell.* = 0, 1.5"),
        ({"null": "shfit=0"}, "unknown swept key 'shfit'"),
        ({"null": "T=1"}, "unknown swept key 'T'"),
        ({"null": "shift"}, "expected KEY=VALUE"),
        ({"null": {"shift": [0, SHIFT]}}, "one value"),
        ({}, "needs the cell in which the hypothesis holds"),
        ({"null": "shift=0", "alpha": 5}, "between 0 and 1"),
        ({"null": "shift=0", "alpha": "0.05"}, "between 0 and 1"),
    ],
)
def test_a_bad_null_or_level_is_refused(run, options, message):
    with pytest.raises(jhmc.InputError, match=message):
        jhmc.table(run, "size_adjusted_power", **options)


def test_the_test_of_the_boundary_takes_a_level_and_a_null():
    model = {key: value for key, value in PAPER.items() if key != "sigma"} | {"feller_ratio": 1}
    sweep = {"model.feller_ratio": [1, 1.2]}
    run = jhmc.simulate(config(model, 30, 4000, sweep=sweep, free={}), "run", workers=1)
    null, alternative = (
        jhmc.boundary_statistic(sample.statistics(), sample.model) for sample in run.samples()
    )
    assert run.sample(feller_ratio=1).model.sigma == pytest.approx(CRITICAL.sigma)
    both = "rejection_rate,size_adjusted_power"
    table = jhmc.table(run, both, {"feller_ratio": 1.2}, alpha=0.1, null="feller_ratio=1")
    raw, adjusted = table.rows
    assert raw.value == np.mean(alternative > stats.chi2.isf(0.1, 1))
    assert adjusted.value == np.mean(alternative > np.sort(null)[-401])


@pytest.mark.slow
def test_the_mcses_of_tests_are_their_spread_over_200_seeds():
    """The two methods' tests are correlated, and so are the null's cell and the other."""

    def from_the_path(x, known, rng, noise):
        z = (x.I4 - 0.08 * x.T) / np.sqrt(x.I1) + rng.normal(0, noise, x.I1.size)
        return {"drift": jhmc.Test(stats.norm.sf(z))}

    methods = {
        name: {"estimator": from_the_path, "options": {"noise": noise}}
        for name, noise in [("sharp", 0.2), ("blunt", 1.0)]
    }
    sweep = {"seed": range(200), "model.mu": [0.08, 0.25]}
    run = jhmc.simulate(config(MARKET, 4, 800, sweep=sweep, **methods), "run", workers=1)
    for name in ("rejection_rate", "size_adjusted_power"):
        for versus in (None, "sharp"):
            where = {"mu": 0.25, "method": "blunt"}
            rows = jhmc.table(run, name, where, versus=versus, null="mu=0.08").rows
            values, mcses = np.transpose([(row.value, row.mcse) for row in rows])
            ratio = values.std() / np.sqrt(np.mean(mcses**2))
            # The log of an sd from 200 values has a standard error of 0.05.
            assert abs(np.log(ratio)) < 4.5 * 0.05, (name, versus)
