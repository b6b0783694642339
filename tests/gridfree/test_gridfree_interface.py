"""What callers rely on: steps, refusals, streams, pickling and light imports."""

import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import gammainccinv, gammaincinv

from jhmc.errors import InputError
from jhmc.model.parameters import Model
from jhmc.sampling.gridfree.sampler import BLOCK, GridFree, sample_gridfree
from jhmc.sampling.gridfree.steps import MAX_STEPS, choose_steps
from jhmc.sampling.streams import Role, stream


def model(F=1.0, start=0.5):
    return Model(theta=2, kappa=0.5, mu=0, rho=0.5, feller_ratio=F, y0=2 * start)


def powers(low, high):
    return st.floats(low, high).map(lambda power: 10**power)


@pytest.mark.parametrize(
    ("horizons", "steps", "expected"),
    [
        ([300], None, (1,)),
        ([30_000], None, (1,)),
        ([10, 100, 300], None, (8, 18, 1)),
        ([300, 300.5], None, (1, 1)),
        ([10, 100], 3, (3, 3)),
    ],
)
def test_steps(horizons, steps, expected):
    assert choose_steps(model(), horizons, steps) == expected


@pytest.mark.parametrize(
    ("parameters", "horizons", "steps", "message"),
    [
        (model(F=0.999), [1], None, "Feller ratio.*chi2"),
        (model(F=1e7), [1], None, "Feller ratio.*chi2"),
        (model(start=1e5), [1], None, "y0/theta.*chi2"),
        (model(F=5000), [1e-5], None, "hardly moves.*Lengthen.*chi2"),
        (model(), [300, 300 + 1e-9], None, "hardly moves"),
        (model(), [5e-324], None, "too short"),
        (model(F=5000), [1], MAX_STEPS, "fewer steps"),
        (model(F=1e6), [1e5], 1, "at least 5,"),
        (model(), [1e300], None, "too long"),
        *[(model(), bad, None, "ascending") for bad in ([], [0], [2, 1], [1, 1], [math.nan])],
        *[(model(), [1], bad, "whole number") for bad in (0, 1.5, MAX_STEPS + 1)],
    ],
)
def test_refusals_name_the_cause(parameters, horizons, steps, message):
    with pytest.raises(InputError, match=message):
        choose_steps(parameters, horizons, steps)


@pytest.mark.parametrize(("paths", "seed"), [(0, 1), (2.5, 1), (10, -1), (10, None)])
def test_bad_paths_and_seeds_are_refused(paths, seed):
    with pytest.raises(InputError, match="at least"):
        sample_gridfree(model(), 300, paths, seed=seed)


@given(powers(0, 6), powers(-6, 2.99), powers(-4, 6))
def test_nothing_is_refused_where_y_moves_enough(F, start, length):
    assume(F * max(1, start) / length <= 1e4)
    assert choose_steps(model(F, start), [2 * length])[0] <= 100


@given(powers(0, 6), powers(-6, 2.99), powers(-6, 7), powers(-5, 1), st.sampled_from([None, 1, 3]))
def test_whatever_is_accepted_draws_possible_paths(F, start, T, more, steps):
    horizons = np.array([T, T * (1 + more)])
    try:
        assume(sum(choose_steps(model(F, start), horizons.tolist(), steps)) < 100)
    except InputError:
        assume(False)
    drawn = GridFree(model(F, start), horizons.tolist(), steps).draw(stream(1, Role.W, 0))
    Y_T, I1, I2 = drawn.transpose(1, 0, 2)
    assert (Y_T > 0).all()
    assert (horizons[:, None] ** 2 < I1 * I2).all()  # Cauchy–Schwarz
    assert (drawn[1, 1:] >= drawn[0, 1:]).all()


@given(powers(0, 5), powers(-2, 6))
def test_the_tables_reach_rare_stationary_starts(F, T):
    assume(F / T <= 5e3)
    stationary = Model(theta=2, kappa=0.5, mu=0, rho=0.5, feller_ratio=F, y0="stationary")
    # The gamma law's quantiles at 1e-7 and 1 − 1e-7, which only a huge sample would reach.
    Y_0 = np.repeat([gammaincinv(F, 1e-7), gammainccinv(F, 1e-7)], BLOCK // 2) * 2 / F
    assert np.isfinite(GridFree(stationary, [T]).draw(stream(1, Role.W, 0), Y_0)).all()


def test_block_k_comes_from_stream_k_so_more_paths_keep_the_first():
    few = np.array(sample_gridfree(model(), 300, 10, seed=5))
    many = np.array(sample_gridfree(model(), 300, BLOCK + 7, seed=5))
    np.testing.assert_array_equal(few, many[:, :10])
    second = GridFree(model(), [300]).draw(stream(5, Role.W, 1))
    np.testing.assert_array_equal(many[:, BLOCK:], second[0, :, :7])


def test_threads_and_pickled_copies_draw_the_same_bits():
    sampler = GridFree(model(), [10, 100, 300])
    stored = pickle.dumps(sampler)
    assert len(stored) < 3e6
    with ThreadPoolExecutor(3) as pool:
        shared = list(pool.map(sampler.draw, [stream(1, Role.W, k) for k in range(3)]))
    copy = pickle.loads(stored)
    np.testing.assert_array_equal(shared, [copy.draw(stream(1, Role.W, k)) for k in range(3)])


def test_steps_that_differ_only_by_rounding_share_a_table():
    even = GridFree(model(), [0.1 * k for k in range(1, 31)], steps=1)
    one = GridFree(model(), [3], steps=30)
    assert len(pickle.dumps(even)) < 1.1 * len(pickle.dumps(one))


def test_the_sampler_never_imports_scipy():
    code = (
        "import sys; from jhmc.sampling.gridfree.sampler import Model, sample_gridfree;"
        "sample_gridfree(Model(theta=2, kappa=1, mu=0, sigma=1, rho=0), 300, 1, seed=1);"
        "sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
