"""What holds for any data, and whatever is seen of the variance."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import jhmc
from jhmc.errors import InputError
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.models import model
from jhmc.estimators.likelihood.records import JUMP_PARAMETERS, MODEL, Observations
from tests.likelihood.series import MARKET, Sample, says

WALK = np.cumsum(np.random.default_rng(0).normal(0, 0.01, 100))


@settings(max_examples=10)
@given(shift=st.floats(-500, 500), variance=st.booleans())
def test_the_unit_of_the_price_does_not_matter(shift, variance):
    obs = Sample(3, T=3).observations(variance)[1]
    before, after = fit(obs), fit(replace(obs, log_price=obs.log_price + shift))
    assert list(after.estimates) == list(before.estimates)
    for name, estimate in before.estimates.items():
        # The shift rounds the returns, and differences magnify that, most at a far end.
        width = estimate.high - estimate.low if np.isfinite(estimate).all() else estimate.se
        assert tuple(after.estimates[name]) == pytest.approx(tuple(estimate), abs=2.5e-4 * width)


@pytest.mark.parametrize(("variance", "factor"), [(False, 0.7), (False, 1e3), (True, 3)])
def test_the_unit_of_time_only_rescales(variance, factor):
    """Without jumps, which are judged by a trading day, and while the rows are not merged."""
    obs = Sample(3, T=3).observations(variance)[1]
    other = Observations(
        obs.log_price, obs.variance / factor if variance else None, obs.dt * factor
    )
    before, after = fit(obs, jumps="none"), fit(other, jumps="none")
    for name, estimate in before.estimates.items():
        unit = 1 if name in ("rho", "feller_ratio") else factor
        value, *others = np.multiply(after.estimates[name], unit)
        assert value == pytest.approx(estimate.value, abs=1e-3 * estimate.se)
        assert others == pytest.approx(estimate[1:], rel=1e-2)  # differences magnify rounding


@pytest.mark.parametrize("variance", [False, True])
def test_progress_rises_to_one(variance):
    shares = []
    fit(Sample(3, T=3).observations(variance)[0], progress=shares.append)
    assert len(shares) > 20 and shares == sorted(shares) and 0 < shares[0] < 0.1 and shares[-1] == 1


@pytest.mark.parametrize("variance", [False, True])
def test_a_search_that_fails_gives_no_parameter(variance, monkeypatch):
    monkeypatch.setattr(model, "maximise", lambda *arguments: None)
    result = fit(Sample(3, T=3).observations(variance)[0])
    assert list(result.estimates) == ["mean_return"] and says(result, "did not converge")
    assert all("did not converge" in result.withheld[name] for name in (*MODEL, *JUMP_PARAMETERS))
    assert result.log_likelihood is result.states is None


def test_a_study_gets_the_fit_with_every_truth():
    jumps = {"law": "normal", "intensity": 9, "mean": -0.04, "sd": 0.04}
    methods = {"daily": {"observe": "data", "every": 1 / 252}}
    study = {
        "model": MARKET,
        "jumps": jumps,
        "horizons": 4,
        "paths": 2,
        "seed": 1,
        "methods": methods,
    }
    sample, path = jhmc.simulate(study, "run", workers=1).sample(), jhmc.sample_paths(study, 1)[0]
    for name, estimate in fit(Observations(path.log_S, path.Y, 1 / 252)).estimates.items():
        assert sample.estimates[name][0] == pytest.approx(estimate.value)
        assert name in sample.about.truths
    assert sample.about.truths["mean_return"] == pytest.approx(0.08 + 9 * np.expm1(-0.04 + 0.0008))


def awkward(rng, kind, n):
    x = rng.normal(size=n)
    return [
        x,
        x.cumsum(),
        np.round(x.cumsum() / 20),
        rng.standard_cauchy(n).cumsum(),
        1.0 * (np.arange(n) > n // 2),
        np.arange(n) % 2.0,
        np.exp(np.arange(n) * 5 / n),
    ][kind]


ANY_DATA = {
    "seed": st.integers(0, 99),
    "n": st.sampled_from([21, 25, 60, 400, 3000]),
    "price": st.integers(0, 6),
    "variance": st.none() | st.integers(0, 6),
    "size": st.sampled_from([1e-9, 0.01, 300]),
    "dt": st.sampled_from([1e-8, 1 / 1000, 1 / 365, 1 / 12, 50]),
    "gaps": st.sampled_from([0, 0.05, 0.7]),
    "day": st.sampled_from([None, 1, 2, 7, 5000]),
}


@settings(max_examples=16)
@example(seed=4, n=400, price=0, variance=1, size=1e-9, dt=1e-8, gaps=0, day=None)  # all jumps
@given(**ANY_DATA | {"n": st.sampled_from([21, 25, 60, 400])})
def test_any_data_get_finite_numbers_or_reasons(seed, n, price, variance, size, dt, gaps, day):
    finite_numbers_or_reasons(seed, n, price, variance, size, dt, gaps, day)


@pytest.mark.slow
@settings(max_examples=80)
@given(**ANY_DATA)
def test_many_more_data_do(seed, n, price, variance, size, dt, gaps, day):
    finite_numbers_or_reasons(seed, n, price, variance, size, dt, gaps, day)


def finite_numbers_or_reasons(seed, n, price, variance, size, dt, gaps, day):
    rng = np.random.default_rng(seed)
    Y = None if variance is None else size * np.abs(awkward(rng, variance, n))
    clock = None if day is None else np.arange(n - 1) % day
    obs = Observations(size * awkward(rng, price, n), Y, dt, rng.random(n - 1) >= gaps, clock)
    try:
        result = fit(obs)
    except InputError:
        return
    for name in (*MODEL, *JUMP_PARAMETERS):
        assert (name in result.estimates) != (name in result.withheld)
    for e in result.estimates.values():
        assert np.isfinite(e[:2]).all() and e.low < e.value < e.high and e.se > 0
    assert np.isfinite([*result.diagnostics.values(), *result.jump_sizes]).all()
    assert not {"nan", "inf"} & set(" ".join(result.findings).split())
    assert obs.ordinary[result.jump_steps].all()
    assert all(len(x) == n - 1 and not np.isinf(x).any() for x in result.residuals.values())


@pytest.mark.parametrize(
    ("obs", "words"),
    [
        (Observations(WALK[:0], None, 0.1), "at least 20"),
        (Observations(WALK[:20], None, 0.1), "at least 20"),
        (Observations(WALK, None, 0.1, np.zeros(99, bool)), "have 0"),
        (Observations(np.ones(100), None, 0.1), "price is constant"),
        (Observations(np.arange(100) / 10, None, 0.1), "constant rate"),
        (Observations(WALK, np.full(100, 0.04), 0.1), "variance is constant"),
        (Observations(WALK, -np.ones(100), 0.1), "not negative"),
        (Observations(WALK, np.ones(99), 0.1), "need 100"),
        (Observations(np.append(WALK, np.nan), None, 0.1), "finite"),
        (Observations(WALK, WALK**2, 0.1, realised=WALK[1:] ** 2), "not both"),
        (Observations(WALK, None, 0.1, realised=-np.ones(99)), "not negative"),
        (Observations(WALK, None, 0.1, realised=np.full(99, np.nan)), "at least 20 positive"),
        (Observations(1.0 * (np.arange(100) > 50), None, 0.1), "hardly ever moves"),
        (Observations(WALK, None, 0), "step must be"),
    ],
)
def test_refusals(obs, words):
    with pytest.raises(InputError, match=words):
        fit(obs)


def test_without_jumps_a_study_has_no_bias_of_their_intensity():
    methods = {"weekly": {"observe": "data", "every": 1 / 52}}
    study = {"model": MARKET, "horizons": 2, "paths": 2, "seed": 1, "methods": methods}
    rows = jhmc.table(jhmc.simulate(study, "run", workers=1), "bias,no_estimate").rows
    assert [row.measure for row in rows if row.parameter == "intensity"] == ["no_estimate"]
