"""What observers of series see of one draw: their own rows, their noise, and the true path."""

import math
from itertools import chain

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jhmc
from jhmc.model.jumps import Normal
from jhmc.model.status import Status
from jhmc.sampling import paths as whole_paths
from jhmc.sampling.grid import Grid
from jhmc.sampling.observers import Data, PriceOnly, UsersObserver
from jhmc.sampling.paths import batches_of_paths, observe
from jhmc.sampling.recording import record
from jhmc.sampling.samplers import OnGrid
from jhmc.sampling.streams import Role, stream
from tests.support import MARKET, z_score

MODEL = jhmc.Model(**MARKET, y0=0.1)
JUMPS = Normal(intensity=4, mean=-0.1, sd=0.01)
LEAPS = Normal(intensity=4, mean=-0.1, sd=0.01, variance_mean=0.05)


def sampler(jumps=LEAPS, scheme="chi2", horizons=(1.2, 6.0), dt=0.01, engine="numpy", model=MODEL):
    return OnGrid(model, horizons, 1, Grid(model, jumps, scheme, dt, 1, engine))


def views(sampler, paths, *observers):
    """By observer, path and horizon."""
    pieces = list(record(sampler, paths, observers, lambda: None))
    return [[list(o.views(sampler, *piece)) for piece in pieces] for o in observers]


@settings(max_examples=10)
@given(st.lists(st.sampled_from([1, 2, 3, 4, 6, 40]), min_size=2, max_size=3))
def test_an_observer_sees_the_same_whoever_shares_its_draw(strides):
    observers = [Data(0.01 * k, noise=0.01 * (i % 2), truth=True) for i, k in enumerate(strides)]
    together = views(sampler(), range(79, 81), *observers)
    for observer, shared in zip(observers, together, strict=True):
        (alone,) = views(sampler(), range(79, 81), observer)
        for a, b in zip(chain(*alone), chain(*shared), strict=True):
            np.testing.assert_equal(a.x, b.x)
            assert a.path.integrated_variance == b.path.integrated_variance
            np.testing.assert_allclose(a.path.jumps, b.path.jumps, rtol=1e-14)


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_coarse_noisy_rows_can_be_some_of_the_fine_ones(engine):
    fine, coarse = Data(0.01, noise=0.5), PriceOnly(0.04, noise=0.5, noise_every=0.01)
    own = sampler(horizons=(12.0,), engine=engine)
    [[a]], [[b]] = views(own, range(3, 4), fine, coarse)
    np.testing.assert_array_equal(b.x.log_price, a.x.log_price[::4])
    np.testing.assert_array_equal(b.x.log_price, coarse.noisy(b.path.log_price, own, 3))
    noise = stream(1, Role.NOISE, 3).normal(0, 0.5, 1201)
    np.testing.assert_array_equal(a.x.log_price, noise + a.path.log_price)


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_the_true_path_is_the_path_that_was_drawn(engine):
    own = sampler(JUMPS, "implicit", engine=engine)
    (seen,) = views(own, range(78, 83), PriceOnly(0.04, noise=0.01, truth=True))
    steps = observe(own.grid, 6, 0.01, range(78, 83), ("Y", "log_S", "J"))
    for by_horizon, whole in zip(seen, steps, strict=True):
        for view, T in zip(by_horizon, own.horizons, strict=True):
            path = view.path
            Y, log_S, J = (x[: round(T / 0.01) + 1] for x in whole.values())
            assert (path.T, path.dt) == (T, 0.04)
            np.testing.assert_array_equal([path.variance, path.log_price], [Y[::4], log_S[::4]])
            np.testing.assert_allclose(path.jumps, np.diff(J[::4]), atol=1e-12)
            np.testing.assert_array_equal(path.variance_jumps, np.zeros(len(path.jumps)))
            assert path.integrated_variance == pytest.approx(0.01 * Y[:-1].sum())
            assert path.jump_count == np.round(np.diff(J) / JUMPS.mean).sum()


@pytest.mark.parametrize("jumps", [None, Normal(intensity=0.5, sd=0, variance_mean=0.1)])
def test_the_integrated_variance_has_its_exact_mean_even_on_long_steps(jumps):
    batches = batches_of_paths(Grid(MODEL, jumps, "chi2", 0.5, 1), [0.5, 1], 0.5, range(40_000))
    area, count = np.concatenate([[b.integrated_variance, b.jump_count] for b in batches], axis=-1)
    level = 0.04 + (0.5 * 0.1 / 4 if jumps else 0)
    for T, one in zip([0.5, 1], area, strict=True):
        exact = level * T + (0.1 - level) * -math.expm1(-4 * T) / 4
        assert z_score(one, exact) < 4.5 < z_score(one, 1.03 * exact)
    assert z_score(count[1], 0.5) < 4.5 if jumps else not count.any()


def test_the_squared_returns_less_the_jumps_measure_the_true_integrated_variance():
    (seen,) = views(sampler(horizons=(1.0,), dt=1e-4), range(80), Data(2e-4, truth=True))
    paths = [view.path for (view,) in seen]
    realised = np.array([np.sum((np.diff(p.log_price) - p.jumps) ** 2) for p in paths])
    ratios = realised / [p.integrated_variance for p in paths]
    assert z_score(ratios, 1) < 4.5
    assert ratios.std() < 0.04 < 0.2 < realised.std() / realised.mean()
    rises = np.concatenate([np.diff(p.variance) - p.variance_jumps for p in paths])
    assert abs(rises).max() < 0.03 < 0.1 < max(p.variance_jumps.max() for p in paths)


def test_paths_too_long_to_hold_a_block_of_are_the_same_paths(monkeypatch):
    def drawn():
        (seen,) = views(sampler(), range(75, 86), Data(0.02, truth=True))
        return [
            (v.x, v.path.jumps, v.path.jump_count, v.path.integrated_variance) for *_, v in seen
        ]

    whole_blocks = drawn()
    monkeypatch.setattr(whole_paths, "_MOST_VALUES", 4000)
    np.testing.assert_equal(drawn(), whole_blocks)


def test_paths_can_be_given_their_own_starts():
    grid, starts = Grid(MODEL, LEAPS, "chi2", 0.01, 1), np.linspace(0.01, 0.2, 20)
    starts[13] = MODEL.y0
    (own,) = batches_of_paths(grid, 1, 0.1, range(70, 90), starts=starts)
    np.testing.assert_array_equal(own.variance[:, 0], starts)
    np.testing.assert_array_equal(
        own.log_price[13], next(observe(grid, 1, 0.1, range(83, 84)))["log_S"]
    )


def test_a_users_observer_has_its_own_copy_and_a_generator_keyed_to_the_path():
    def vandal(path, rng):
        for array in (path.log_price, path.variance, path.jumps, path.variance_jumps):
            array += 1
        return rng.random(len(path.log_price))

    plain = Data(0.04, truth=True)
    users, after = views(sampler(), range(78, 82), UsersObserver(0.04, function=vandal), plain)
    (alone,) = views(sampler(), range(78, 82), plain)
    for user, a, b in zip(chain(*users), chain(*after), chain(*alone), strict=True):
        np.testing.assert_equal(a.x, b.x)
        for path in (user.path, a.path):
            np.testing.assert_equal([path.log_price, path.jumps], [b.x.log_price, b.path.jumps])
    for path, (early, late) in zip(range(78, 82), users, strict=True):
        np.testing.assert_array_equal(late.x, stream(1, Role.OBSERVER, path).random(151))
        np.testing.assert_array_equal(early.x, late.x[:31])


def test_a_users_observer_never_gets_a_failed_path():
    model = jhmc.Model(**MARKET | {"sigma": 0.6})
    observer = UsersObserver(0.04, function=lambda path, rng: path.variance.min())
    (seen,) = views(sampler(None, "truncated", (1.2,), model=model), range(80), observer)
    assert {view.status for (view,) in seen} == {Status.OK, Status.NONPOSITIVE_Y}
    assert all(view.x is None if view.status else view.x >= 0 for (view,) in seen)
