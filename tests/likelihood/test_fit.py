"""What holds for any data, and for either estimator."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jhmc.errors import InputError
from jhmc.estimators.likelihood.fit import fit
from jhmc.estimators.likelihood.records import Observations
from jhmc.model.parameters import PARAMETERS

WALK = np.cumsum(np.random.default_rng(0).normal(0, 0.01, 100))


@given(shift=st.floats(-500, 500), variance=st.booleans())
def test_the_unit_of_the_price_does_not_matter(daily, shift, variance):
    obs = daily.observations(variance)[1]
    before, after = fit(obs), fit(replace(obs, log_price=obs.log_price + shift))
    assert list(after.estimates) == list(before.estimates)
    for name, estimate in before.estimates.items():
        assert after.estimates[name] == pytest.approx(estimate, rel=1e-6)


@given(factor=st.floats(1e-3, 1e3))
def test_the_unit_of_time_only_rescales(daily, factor):
    obs = daily.observations()[1]
    before, after = (
        fit(obs),
        fit(Observations(obs.log_price, obs.variance / factor, obs.dt * factor)),
    )
    for name, estimate in before.estimates.items():
        unit = 1 if name in ("rho", "feller_ratio") else factor
        assert np.multiply(after.estimates[name], unit) == pytest.approx(estimate, rel=1e-6)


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


@settings(max_examples=300)
@given(
    seed=st.integers(0, 99),
    n=st.sampled_from([21, 25, 60, 400, 3000]),
    price=st.integers(0, 6),
    variance=st.none() | st.integers(0, 6),
    size=st.sampled_from([1e-9, 0.01, 300]),
    dt=st.sampled_from([1e-8, 1 / 1000, 1 / 365, 1 / 12, 50]),
    gaps=st.sampled_from([0, 0.05, 0.7]),
    day=st.sampled_from([None, 1, 2, 7, 5000]),
)
def test_any_data_get_finite_numbers_or_reasons(seed, n, price, variance, size, dt, gaps, day):
    rng = np.random.default_rng(seed)
    Y = None if variance is None else size * np.abs(awkward(rng, variance, n))
    clock = None if day is None else np.arange(n - 1) % day
    obs = Observations(size * awkward(rng, price, n), Y, dt, rng.random(n - 1) >= gaps, clock)
    try:
        result = fit(obs)
    except InputError:
        return
    for name in (*PARAMETERS, "feller_ratio"):
        assert (name in result.estimates) != (name in result.withheld)
    for e in result.estimates.values():
        assert np.isfinite(e).all() and e.low < e.value < e.high and e.se > 0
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
        (Observations(WALK, None, 0), "step must be"),
    ],
)
def test_refusals(obs, words):
    with pytest.raises(InputError, match=words):
        fit(obs)
