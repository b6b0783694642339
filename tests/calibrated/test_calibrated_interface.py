"""What callers rely on: shapes, failed paths, open ends, units, and tables that never vary."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.calibrated_coverage import Case
from jhmc.errors import InputError
from jhmc.estimators.calibrated import tables
from jhmc.estimators.calibrated.inference import (
    boundary_p_value,
    calibrated_intervals,
    ends_and_estimates,
)
from jhmc.model.parameters import Known
from jhmc.model.statistics import STATISTICS, Statistics
from jhmc.theory.intervals import wald_intervals
from jhmc.theory.mle import mle

CASE = Case(2, 3, 0.5, "stationary")
MODEL = CASE.model


@pytest.fixture(scope="module")
def s():
    return CASE.draw(3000, seed=1)


def some(s, paths):
    return Statistics(s.T, *(getattr(s, name)[paths] for name in (*STATISTICS, "Y_0")))


def everything(s, model):
    return np.array([*np.concatenate(ends_and_estimates(s, model)), boundary_p_value(s, model)])


def test_a_path_s_result_does_not_depend_on_the_others(s):
    whole = everything(s, MODEL)
    for paths in (slice(7, 8), slice(None, None, -3), slice(0), 5):
        np.testing.assert_array_equal(everything(some(s, paths), MODEL), whole[:, paths])


def test_threads_build_the_tables_once_and_a_rebuild_gives_the_same_bits(s, monkeypatch):
    before = np.array(calibrated_intervals(s, MODEL))
    tables._interval_tables.cache_clear()
    builds, simulate = [], tables.simulate_nodes
    monkeypatch.setattr(
        tables, "simulate_nodes", lambda *a, **k: builds.append(a) or simulate(*a, **k)
    )
    chunks = [some(s, slice(k, k + 1000)) for k in range(0, 3000, 1000)]
    with ThreadPoolExecutor(3) as pool:
        parts = list(pool.map(lambda chunk: calibrated_intervals(chunk, MODEL), chunks))
    np.testing.assert_array_equal(np.concatenate(parts, axis=-1), before)
    calibrated_intervals(replace(s, T=s.T / 2), Known(1.0, -MODEL.rho, 3.0), 0.9)
    assert len(builds) == 1


def test_only_sigma_rho_and_the_start_are_read(s):
    known = Known(MODEL.sigma, MODEL.rho, s.Y_0)
    np.testing.assert_array_equal(everything(replace(s, Y_0=None), known), everything(s, MODEL))


def test_plain_numbers_give_numbers(s):
    one = Statistics(s.T, *(float(getattr(s, name)[0]) for name in STATISTICS))
    known = Known(MODEL.sigma, MODEL.rho, float(s.Y_0[0]))
    low, high = calibrated_intervals(one, known)
    assert all(isinstance(x, float) for x in (*low, *high, boundary_p_value(one, known)))


def test_mu_is_as_the_mle_has_it(s):
    low, estimate, high = ends_and_estimates(s, MODEL, 0.9)
    wald_low, wald_high = wald_intervals(s, MODEL, 0.9)
    expected = [wald_low.mu, mle(s, MODEL).mu, wald_high.mu]
    np.testing.assert_allclose([low.mu, estimate.mu, high.mu], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, math.nan) for name in STATISTICS),
        ("I2", math.inf),
        ("I2", -1),
        ("I1", 0),
        ("Y_0", 0),
        ("Y_T", -1),
    ],
)
def test_a_failed_path_is_nan_and_spoils_no_other(s, name, value):
    few = some(s, np.arange(3))
    expected = everything(few, MODEL)
    getattr(few, name)[1], expected[:, 1] = value, np.nan
    np.testing.assert_array_equal(everything(few, MODEL), expected)


@pytest.mark.parametrize(
    ("known", "level", "message"),
    [
        (Known(1, 0.5, 1), 95, "between 0 and 1"),
        (Known(1, 1, 1), 0.95, "rho = 1"),
        (Known(0, 0.5, 1), 0.95, "sigma = 0"),
        (Known(1, 0.5, "stationary"), 0.95, "each path's Y_0"),
    ],
)
def test_bad_arguments_are_refused(s, known, level, message):
    with pytest.raises(InputError, match=message):
        calibrated_intervals(replace(s, Y_0=None), known, level)


def test_open_ends_are_exactly_zero_and_infinity(s):
    low, estimate, high = ends_and_estimates(s, MODEL)
    assert 0.5 < np.mean(high.theta == math.inf) < 1
    assert 0.5 < np.mean(low.kappa == 0) < 1
    assert np.mean(low.theta == 0) > 0.1
    assert high.theta[np.isfinite(high.theta)].max() < 1e6
    negative = mle(s, MODEL).kappa < 0
    assert negative.any()
    assert (estimate.kappa[negative] == 0).all()


def test_intervals_widen_with_the_level(s):
    ends = np.array([calibrated_intervals(s, MODEL, level) for level in (0.5, 0.9, 0.95, 0.999)])
    assert (ends[1:, 0] <= ends[:-1, 0]).all()
    assert (ends[1:, 1] >= ends[:-1, 1]).all()


def test_a_change_of_units_changes_only_the_units(s):
    time, level = 252.0, 1e-3  # they multiply T and Y
    price = (time * level) ** 0.5
    scaled = Statistics(
        s.T * time,
        *(s.Y_T * level, s.I1 * level * time, s.I2 * time / level, s.I3),
        *(s.I4 * price, s.I5 * price / level, s.Y_0 * level),
    )
    known = Known(MODEL.sigma * (level / time) ** 0.5, MODEL.rho, None)
    units = np.array([*[level, 1 / time, price / time] * 3, 1])[:, None]
    np.testing.assert_allclose(everything(scaled, known) / units, everything(s, MODEL), 1e-6, 1e-9)


def powers(low, high):
    return st.floats(low, high).map(lambda power: 10**power)


@given(powers(0, 4), powers(-2, 6), powers(-5, 2), powers(-1, 1), st.floats(1e-3, 1 - 1e-9))
def test_every_path_gets_an_ordered_interval(F, kappa_T, start, wrong_sigma, level):
    case = Case(F, max(kappa_T, F * max(1, start) / 1e4), 0.5, start)  # within the sampler's limits
    s, model = case.draw(200, seed=1), case.model
    known = Known(model.sigma * wrong_sigma, model.rho, model.y0)
    low, estimate, high = np.array(ends_and_estimates(s, known, level))
    assert ((low <= estimate) & (estimate <= high)).all()
    assert (low[:2] >= 0).all()
    assert np.isfinite(high[1]).all()
    p = boundary_p_value(s, known)
    assert ((p >= 0) & (p <= 1)).all()
